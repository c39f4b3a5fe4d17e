"""Launching a Triton kernel through CuPy.

Triton's own launcher needs torch or a C compiler, and does not know CuPy's current stream. Once a
kernel is loaded, a launch only queues work, so it can be captured in a CUDA graph.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import triton

from gpuclust.backend.arrays import Array, Namespace
from gpuclust.backend.cuda import require_cupy
from gpuclust.backend.fallbacks import describe_error
from gpuclust.kernels.cuda import compiler
from gpuclust.kernels.cuda.compiler import ALIGNMENT, SCRATCH_POINTERS, Parameter, Variant

_UNASKED_SHARED = 48 << 10  # bytes; a kernel must ask for more shared memory than this
_NO_SCRATCH = (None,) * SCRATCH_POINTERS  # CuPy passes None as a null pointer
_PYTHON_NUMBERS = {int: "int64", float: "float64", bool: "int32"}  # CuPy converts the first two


class Unusable(RuntimeError):
    """A kernel could not be compiled or loaded, and so did not run."""


class Aligned(NamedTuple):
    """An array that the compiler may read 16 bytes at a time."""

    array: Array


class Written(NamedTuple):
    """An array of the caller's that the kernel writes, so that a copy would not do."""

    array: Array


class _Loaded(NamedTuple):
    """A variant of a kernel on one device."""

    function: Callable[..., None]
    block: tuple[int]
    shared_bytes: int


_loaded: dict[Hashable, _Loaded] = {}


def cdiv(count: int, size: int) -> int:
    """`count / size`, rounded up. Triton's own is a slow call on the host."""
    return -(-count // size)


def launch(
    kernel: triton.JITFunction,
    programs: int,
    *args: Any,
    warps: int = 4,
    stages: int = 1,
    registers: int | None = None,
    **constants: Hashable,
) -> None:
    """Queue `programs` instances of `kernel` on the current stream of the current device.

    CuPy arrays are passed as pointers to C-ordered data, NumPy scalars by their dtype, Python
    numbers in 64 bits, a bool as int32, and None as a constant. `constants` are the `tl.constexpr`
    parameters, which come last. No multiply-add is fused unless the kernel asks. Without
    `registers`, the assembler may spill a few to fit more programs on the card.
    """
    if not programs:
        return
    cupy = require_cupy()
    values, types = _unwrapped(args, cupy.ndarray)
    # Hashing is much of a launch's time, so the key is flat, and has the plain function.
    device = cupy.cuda.runtime.getDevice()
    key = (kernel.fn, device, warps, stages, registers, *types, *constants, *constants.values())
    loaded = _loaded.get(key)
    if loaded is None:
        parameters = tuple(map(_parameter, args))
        variant = Variant(kernel, parameters, constants, warps, stages, registers)
        loaded = _loaded[key] = _load(variant, cupy)
    values += _NO_SCRATCH
    loaded.function((programs,), loaded.block, values, loaded.shared_bytes)


def _unwrapped(args: Sequence[Any], array_type: Any) -> tuple[list[Any], list[object]]:
    """The values to pass, and for each argument something that tells its `Parameter` apart."""
    values = []
    types: list[object] = []
    for arg in args:
        kind = type(arg)
        if isinstance(arg, array_type):
            values.append(arg if arg.flags.c_contiguous else arg.copy(order="C"))
            types.append(arg.dtype)
        elif kind is Written or kind is Aligned:
            array = _in_place(arg)
            values.append(array)
            types.append((kind, array.dtype))
        else:
            if arg is not None:
                values.append(np.int32(arg) if kind is bool else arg)
            types.append(kind)
    return values, types


def _in_place(arg: Aligned | Written) -> Array:
    array: Any = arg.array
    if not array.flags.c_contiguous or (type(arg) is Aligned and array.data.ptr % ALIGNMENT):
        raise ValueError("A kernel's output must be C-contiguous, and its float16 halves aligned.")
    return array


def _parameter(arg: Any) -> Parameter | None:
    if arg is None:
        return None
    if isinstance(arg, Aligned | Written):
        return Parameter(arg.array.dtype, is_pointer=True, is_aligned=isinstance(arg, Aligned))
    if isinstance(arg, np.generic):
        return Parameter(arg.dtype, is_pointer=False)
    if type(arg) in _PYTHON_NUMBERS:
        return Parameter(np.dtype(_PYTHON_NUMBERS[type(arg)]), is_pointer=False)
    if isinstance(arg, require_cupy().ndarray):
        return Parameter(arg.dtype, is_pointer=True)
    raise TypeError(f"A kernel cannot take a {type(arg).__name__}.")


def _load(variant: Variant, cupy: Namespace) -> _Loaded:
    """Compile for the current device, and load."""
    try:
        module = cupy.cuda.Module()
        capability = int(cupy.cuda.Device().compute_capability)
        compiled = compiler.compile_for(capability, cupy.cuda.runtime.driverGetVersion(), variant)
        module.load(compiled.cubin)
        function = module.get_function(compiled.name)
        if compiled.shared_bytes > _UNASKED_SHARED:
            attribute = cupy.cuda.driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            cupy.cuda.driver.funcSetAttribute(function.ptr, attribute, compiled.shared_bytes)
    except Exception as error:
        raise Unusable(describe_error(error)) from error
    return _Loaded(function, (compiled.threads,), compiled.shared_bytes)
