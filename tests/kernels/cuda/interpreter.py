"""Running the GPU kernels in Triton's interpreter, on the CuPy stand-in.

Triton reads TRITON_INTERPRET as it is imported, so `start` is given a process of its own.
`label` and `check` also run on a real card, without it.
"""

import os
import sys

import numpy as np

from tests.standin import cupy

_buffers = []  # the address ranges of the running launch's arrays


def start():
    os.environ["TRITON_INTERPRET"] = "1"
    sys.modules.update(cupy=cupy, torch=None)
    from triton.runtime import interpreter

    from gpuclust.kernels.cuda import centres

    centres.launch = _launch
    centres._SETTLING_PROGRAMS = 4  # so that small inputs take several turns
    # The arguments are on the host already, and Triton would use torch to put them there.
    interpreter.GridExecutor._init_args_hst = lambda self, args, kwargs: (args, kwargs)
    interpreter.GridExecutor._restore_args_dev = lambda *args: None
    interpreter._implicit_cvt = _typed
    builder = interpreter.InterpreterBuilder
    builder.create_dot = _truncating_dot
    builder.create_masked_load = _within_bounds(builder.create_masked_load, mask_at=0)
    builder.create_masked_store = _within_bounds(builder.create_masked_store, mask_at=1)
    patch_tensor = interpreter._patch_lang_tensor

    def patch_index_too(
        tensor, scope
    ):  # Triton 3.6 takes int() of a 1-d array, which NumPy refuses
        patch_tensor(tensor, scope)
        scope.set_attr(tensor, "__index__", lambda self: self.handle.data.item())

    interpreter._patch_lang_tensor = patch_index_too


def _launch(kernel, programs, *args, warps=None, stages=None, **constants):
    arrays = [arg._host for arg in args if isinstance(arg, cupy.ndarray)]
    _buffers[:] = map(np.lib.array_utils.byte_bounds, arrays)
    with np.errstate(all="ignore"):
        kernel[(programs,)](*args, **constants)


def _typed(arg):
    """An argument with the type that the real launcher gives it."""
    import triton.language as tl
    from triton.runtime.interpreter import TensorHandle

    from gpuclust.kernels.cuda.launch import triton_type

    kind = tl.str_to_ty(triton_type(arg), None)
    value = arg if isinstance(arg, np.generic) else np.uint64(arg.data.ptr)
    return tl.tensor(TensorHandle(np.array([value]), kind), kind)


def _within_bounds(access, mask_at):
    def checked(self, pointers, *args, **kwargs):
        used = pointers.data[np.broadcast_to(args[mask_at].data, pointers.data.shape).astype(bool)]
        if used.size and not any(a <= used.min() and used.max() < b for a, b in _buffers):
            raise IndexError("the kernel reached outside its arrays")
        return access(self, pointers, *args, **kwargs)

    return checked


def _truncating_dot(self, a, b, sums, *options):
    """The coarsest tensor core that the bound allows for: four products at a time, cut off."""

    def cut(values, largest):
        step = np.ldexp(1.0, np.frexp(largest)[1] - 24)
        return np.trunc(values / step) * step

    left, right, total = (part.data.astype("float64") for part in (a, b, sums))
    for first in range(0, len(right), 4):
        products = left.T[first : first + 4, :, None] * right[first : first + 4, None, :]
        terms = np.concatenate([total[None], products])
        total = cut(terms, abs(terms).max(axis=0)).sum(axis=0)
        total = cut(total, total)
    return type(sums)(total.astype("float32"), sums.dtype)


def label(X, centres, frame, memory_limit=None):
    """The kernel's labels, from host arrays, with whichever module is `cupy`."""
    from gpuclust.backend.cuda import require_cupy
    from gpuclust.backend.settings import config
    from gpuclust.kernels.cuda import KERNELS

    upload = require_cupy().asarray
    frame = frame._replace(origin=upload(frame.origin))
    with config(memory_limit=memory_limit):
        return KERNELS["nearest_centre"](upload(X), upload(centres), frame).get()


def screen(X, centres, frame):
    """The labels of one set before any is settled, and the rows in doubt."""
    from gpuclust.kernels.cuda import centres as module

    doubtful = []

    def launch(kernel, programs, *args, **options):
        if kernel is module._settle:
            doubtful.extend(args[2][0, : int(args[3][0])].tolist())
        else:
            _launch(kernel, programs, *args, **options)

    module.launch = launch
    try:
        return label(X, centres, frame)[0], doubtful
    finally:
        module.launch = _launch


def check():
    from gpuclust.kernels import cuda

    return cuda.check()
