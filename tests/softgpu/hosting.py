"""Counting whole jobs at full size, with the CPU's kernels doing the heavy work."""

import inspect
from contextlib import ExitStack, contextmanager
from types import FunctionType

import numpy as np

from tests.nested import map_arrays
from tests.softgpu import memory, modes, streams
from tests.softgpu.callers import in_self_check
from tests.softgpu.work import Kind, Work

HEAVY = (
    *("column_statistics", "pack", "nearest_centre", "move_rows", "scatter"),
    *("seed_costs", "add_seeds", "fill", "fill_condensed", "pairs", "best_columns"),
    *("group_fill", "group_pairs", "expand", "merge_rows", "submatrix"),
    *("row_minima", "point_to_minima"),
)


@contextmanager
def hosted(*more, twins=None, but=()):
    """Let the CPU compute the results of the `HEAVY` kernels, and of `more`, by contract name.

    A kernel's CUDA wrapper is still called, and all that it queues is counted. But its Triton
    launches never run, and its CuPy work only if the wrapper goes on to wait for the device. Then
    the kernel's twin is called on NumPy views of the arguments, and what it returns is copied into
    what the wrapper returned. That step is not counted, and a graph records it as it would a
    launch. A wrapper that waits for a Triton kernel's result cannot be hosted; the kernels that it
    calls can.

    Parameters
    ----------
    *more : str
    twins : dict, optional
        Other twins than the CPU's kernels. A key is a contract name, or any plain function that
        queues work. A twin of None computes nothing, for results that only hosted kernels read.
    but : collection of str
        Heavy kernels that are to run on the device after all.
    """
    from gpuclust import kernels
    from gpuclust.kernels import dispatch

    wrappers = dispatch.versions_in("cuda")
    names = [name for name in HEAVY if name in wrappers and name not in but]
    chosen = {name: _twin(kernels, dispatch, name) for name in (*names, *more)} | (twins or {})
    with ExitStack() as stack:
        for key, twin in chosen.items():
            wrapper = wrappers[key] if isinstance(key, str) else key
            stack.enter_context(_diverted(inspect.unwrap(wrapper), twin))
        yield


def _twin(kernels, dispatch, name):
    if name == "pack":
        return None
    portable = dispatch.CONTRACT[name]
    # The CPU's family defers the merges of a stored matrix, which the device's kernels would miss.
    return portable if name == "merge_rows" else getattr(kernels, name)


def _without_pack(wrapper, args, options):
    """Each family packs rows in its own way, so a twin is given none."""
    bound = inspect.signature(wrapper).bind(*args, **options)
    if "packed" not in bound.arguments:
        return args, options
    bound.arguments["packed"] = None
    return bound.args, bound.kwargs


def _forward(*args, _diverted_to, **options):
    return _diverted_to(*args, **options)


@contextmanager
def _diverted(wrapper, twin):
    """Guards and other wrappers hold the function itself, so it is its code that is replaced."""
    before = wrapper.__code__, wrapper.__kwdefaults__
    real = FunctionType(wrapper.__code__, wrapper.__globals__, None, wrapper.__defaults__)
    real.__kwdefaults__ = wrapper.__kwdefaults__

    def call(*args, **options):
        if modes.is_withholding() or in_self_check():
            return real(*args, **options)
        with modes.withholding():
            result = real(*args, **options)
        if twin is not None:
            args, options = _without_pack(real, args, options)
            host_step(twin, *args, into=result, **options)
        return result

    wrapper.__code__ = _forward.__code__
    wrapper.__kwdefaults__ = {"_diverted_to": call}
    try:
        yield
    finally:
        wrapper.__code__, wrapper.__kwdefaults__ = before


def host_step(function, *args, into=None, **options):
    """Queue `function` of NumPy views of the CuPy arrays in the arguments, uncounted.

    Its result is copied to the CuPy arrays in `into`. Like a launch, the step keeps no array alive.
    """
    import cupy

    extents = []

    def view(array):
        if not isinstance(array, cupy.ndarray):
            return array
        if not array.size:
            return np.empty(array.shape, array.dtype)
        reach = ((np.array(array.shape, int) - 1) * np.array(array.strides, int)).tolist()
        before = -sum(min(step, 0) for step in reach)
        extent = array.data.ptr - before, sum(map(abs, reach)) + array.itemsize
        extents.append(extent)
        return np.ndarray(array.shape, array.dtype, memory.view(*extent), before, array.strides)

    inputs, targets = map_arrays(view, ((args, options), into))

    def run():
        for extent in extents:
            memory.check(*extent)
        host_args, host_options = map_arrays(_widened, inputs)
        _copy_into(targets, function(*host_args, **host_options))

    streams.submit(cupy.cuda.get_current_stream().ptr, Work(Kind.HOST_STEP, run))


def _widened(array):
    """In float32, 16-bit floats need no compilation of their own."""
    is_half = array.dtype.name in ("float16", "bfloat16")
    return array.astype("float32") if is_half else array


def _copy_into(target, result):
    if isinstance(target, np.ndarray):
        target[...] = result
    elif isinstance(target, tuple | list):
        for target_part, result_part in zip(target, result, strict=True):
            _copy_into(target_part, result_part)
