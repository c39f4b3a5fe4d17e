"""Running the GPU kernels in Triton's interpreter, on the CuPy stand-in.

Triton reads TRITON_INTERPRET as it is imported, so `start` is given a process of its own.
"""

import os
import sys
from collections import Counter

import numpy as np

from tests.standin import cupy

launches = Counter()  # by kernel
_arrays = []  # the address ranges of the running launch's arguments


def start():
    os.environ["TRITON_INTERPRET"] = "1"
    sys.modules["cupy"] = cupy
    cupy.cuda.Device.compute_capability = "90"
    from triton.language.extra import libdevice
    from triton.runtime import interpreter

    from gpuclust.kernels.cuda import launch, tiles

    launch._queue = _queue
    tiles.PROGRAMS = 4  # so that small inputs take several turns
    libdevice.pow = _power
    # The arguments are on the host already, and Triton would use torch to put them there.
    interpreter.GridExecutor._init_args_hst = lambda self, args, kwargs: (args, kwargs)
    interpreter.GridExecutor._restore_args_dev = lambda *args: None
    interpreter._implicit_cvt = _typed
    interpreter.ReduceOps.generic_reduce = _tree_reduce
    builder = interpreter.InterpreterBuilder
    builder.create_dot = _truncating(builder.create_dot)
    builder.create_masked_load = _within_bounds(builder.create_masked_load, 0, 1)
    builder.create_masked_store = _within_bounds(builder.create_masked_store, 0, 2)
    builder.create_atomic_rmw = _within_bounds(builder.create_atomic_rmw, 1, 3)
    _patch_once(interpreter)


def _patch_once(interpreter):
    """Triton patches its language again at every call, which takes most of its time."""
    import triton.language as tl

    from gpuclust.kernels.cuda import tiles

    for function in (tiles.load, tl.standard.zeros):
        interpreter._patch_lang(function.fn)
    interpreter._patch_lang = lambda function: interpreter._LangPatchScope()
    tl.tensor.__index__ = lambda self: self.handle.data.item()  # 3.6's fails on NumPy 2.4


def _queue(variant, programs, values):
    launches[variant.kernel.fn.__name__] += 1
    arrays = [value._host for value in values if isinstance(value, cupy.ndarray)]
    _arrays[:] = map(np.lib.array_utils.byte_bounds, arrays)
    with np.errstate(all="ignore"):
        variant.kernel[(programs,)](*values, **dict(variant.constants))


def _tensor(data, dtype):
    import triton.language as tl
    from triton.runtime.interpreter import TensorHandle

    return tl.tensor(TensorHandle(data, dtype), tl.block_type(dtype, list(data.shape)))


def _typed(arg):
    """An argument with the type that the real launcher gives it."""
    import triton.language as tl
    from triton.runtime.interpreter import TensorHandle

    from gpuclust.kernels.cuda.launch import triton_type

    if arg is None:
        return None
    pointer = not isinstance(arg, np.generic)
    kind = tl.str_to_ty(triton_type(arg.dtype, pointer), None)
    return tl.tensor(
        TensorHandle(np.array([np.uint64(arg.data.ptr) if pointer else arg]), kind), kind
    )


def _power(base, exponent):
    return _tensor(base.handle.data**exponent.handle.data, base.dtype)


def _tree_reduce(self, tensors):
    """Pairwise, as on a card. Triton's own goes element by element, slowly."""
    while tensors[0].handle.data.shape[self.axis] > 1:
        halves = [
            _tensor(np.split(tensor.handle.data, 2, self.axis)[side], tensor.dtype)
            for side in (1, 0)
            for tensor in tensors
        ]
        tensors = self.combine_fn(*halves)
    return [_tensor(tensor.handle.data.squeeze(self.axis), tensor.dtype) for tensor in tensors]


def _within_bounds(access, pointers_at, mask_at):
    def checked(self, *args, **kwargs):
        pointers = args[pointers_at].data
        used = pointers[np.broadcast_to(args[mask_at].data, pointers.shape).astype(bool)]
        if used.size and not any(a <= used.min() and used.max() < b for a, b in _arrays):
            raise IndexError("the kernel reached outside its arrays")
        return access(self, *args, **kwargs)

    return checked


def _truncating(exact_dot):
    """The coarsest tensor core that the bound allows for: four products at a time, cut off."""

    def cut(values, largest):
        step = np.ldexp(1.0, np.frexp(largest)[1] - 24)
        return np.trunc(values / step) * step

    def dot(self, a, b, sums, *options):
        if a.data.dtype == np.float64:
            return exact_dot(self, a, b, sums, *options)
        left, right, total = (part.data.astype("float64") for part in (a, b, sums))
        for first in range(0, len(right), 4):
            if left[:, first : first + 4].any():
                products = left.T[first : first + 4, :, None] * right[first : first + 4, None, :]
                terms = np.concatenate([total[None], products])
                total = cut(terms, abs(terms).max(axis=0)).sum(axis=0)
                total = cut(total, total)
        return type(sums)(total.astype("float32"), sums.dtype)

    return dot
