"""Compiling a kernel with Triton and launching it through CuPy.

Triton's own launcher needs torch or a C compiler, and does not know CuPy's current stream.
"""

import threading
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from gpuclust.backend.arrays import Array, Namespace, namespace

_WARP = 32
_ALIGNMENT = 16  # bytes in the widest load
_UNASKED_SHARED = 48 << 10  # a kernel must ask for more shared memory than this
_SCRATCH = (np.uint64(0), np.uint64(0))  # Triton appends two pointers to every kernel's parameters
_SCALARS = {int: np.int64, bool: np.int32, float: np.float64}
_TRITON_KINDS = {"f": "fp", "i": "i", "u": "u", "V": "bf"}  # NumPy files bfloat16 under void
_compiling = threading.Lock()


class Unusable(RuntimeError):
    """A kernel could not be compiled or loaded, and so did not run."""


class Aligned(NamedTuple):
    """An array that the compiler may read 16 bytes at a time."""

    array: Array


class Written(NamedTuple):
    """An array of the caller's that the kernel writes, so that a copy would not do."""

    array: Array


class Variant(NamedTuple):
    """All that one compilation of a kernel depends on, but for the card."""

    kernel: Any
    dtypes: tuple[tuple[np.dtype, bool] | None, ...]  # per argument, with whether it is a pointer
    aligned: tuple[int, ...]
    constants: tuple[tuple[str, Any], ...]
    warps: int
    stages: int
    registers: int | None


def cdiv(count: int, size: int) -> int:
    """As Triton's, which on the host is a slow call."""
    return -(-count // size)


def launch(
    kernel: Any,
    programs: int,
    *args: Any,
    warps: int = 4,
    stages: int = 1,
    registers: int | None = None,
    **constants: Any,
) -> None:
    """Queue `programs` instances of `kernel` on the current stream of the current device.

    CuPy arrays are passed as pointers to C-ordered data, NumPy scalars by their dtype, Python
    numbers in 64 bits, and None as a constant. `constants` are the `tl.constexpr` parameters,
    which come last. No multiply-add is fused unless the kernel asks. Without `registers`, the
    assembler may spill a few to fit more programs on the card.
    """
    values: list[Any] = []
    dtypes, aligned = [], []
    for arg in args:
        kind, pointer = type(arg), False
        if kind in _SCALARS:
            arg = _SCALARS[kind](arg)
        elif arg is not None and not isinstance(arg, np.generic):
            if kind is Aligned:
                aligned.append(len(values))
            arg, pointer = _contiguous(arg), True
        values.append(arg)
        dtypes.append(None if arg is None else (arg.dtype, pointer))
    if programs:
        fixed = tuple(dtypes), tuple(aligned), tuple(constants.items())
        _queue(Variant(kernel, *fixed, warps, stages, registers), programs, values)


def _contiguous(arg: Any) -> Array:
    if not isinstance(arg, tuple):
        return arg if arg.flags.c_contiguous else arg.copy(order="C")
    (array,) = arg
    if not array.flags.c_contiguous or (type(arg) is Aligned and array.data.ptr % _ALIGNMENT):
        raise ValueError("A kernel's output must be C-contiguous, and its float16 halves aligned.")
    return array


def _queue(variant: Variant, programs: int, values: list[Any]) -> None:
    cupy = namespace(values[0])
    function, threads, shared = _load(cupy, cupy.cuda.runtime.getDevice(), variant)
    passed = [value for value in values if value is not None]
    function((programs,), (threads,), (*passed, *_SCRATCH), shared_mem=shared)


def triton_type(dtype: np.dtype, pointer: bool) -> str:
    return f"{'*' * pointer}{_TRITON_KINDS[dtype.kind]}{8 * dtype.itemsize}"


@cache
def _load(cupy: Namespace, device: int, variant: Variant) -> tuple[Any, int, int]:
    """The function on this device, its threads per program and its bytes of shared memory."""
    try:
        module, driver = cupy.cuda.Module(), cupy.cuda.driver
        compiled = compile_for(int(cupy.cuda.Device(device).compute_capability), variant)
        needs = compiled.metadata
        module.load(compiled.asm["cubin"])
        function = module.get_function(needs.name)
        if needs.shared > _UNASKED_SHARED:
            attribute = driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            driver.funcSetAttribute(function.ptr, attribute, needs.shared)
    except Exception as error:
        raise Unusable(f"{type(error).__name__}: {error}") from error
    return function, _WARP * needs.num_warps, needs.shared


def compile_for(capability: int, variant: Variant) -> Any:
    """Compile for a compute capability such as 90. This needs no GPU."""
    given = dict(zip(variant.kernel.arg_names, variant.dtypes, strict=False))
    constants = {name: None for name in given if given[name] is None} | dict(variant.constants)
    source = ASTSource(
        variant.kernel,
        signature={
            name: "constexpr" if name in constants else triton_type(*given[name])
            for name in variant.kernel.arg_names
        },
        constexprs=constants,
        attrs={(place,): [["tt.divisibility", _ALIGNMENT]] for place in variant.aligned},
    )
    target = GPUTarget("cuda", capability, _WARP)
    shape = {"num_warps": variant.warps, "num_stages": variant.stages, "maxnreg": variant.registers}
    options = shape | {"enable_fp_fusion": False}
    with _compiling:
        try:
            compiled = triton.compile(source, target, options)
        except OSError:  # Triton compiles only into its cache, which is in the home folder
            with TemporaryDirectory() as folder, triton.knobs.cache.scope():
                triton.knobs.cache.dir = folder
                compiled = triton.compile(source, target, options)
    _check_launchable(compiled)
    return compiled


def _check_launchable(compiled: Any) -> None:
    """Refuse what `launch` would get wrong: on a GPU that corrupts memory rather than raising."""
    needs = compiled.metadata
    passed = sum(kind != "constexpr" for kind in compiled.src.signature.values()) + len(_SCRATCH)
    ptx = compiled.asm["ptx"]
    declared = ptx.partition(f".entry {needs.name}(")[2].partition(")")[0].count(".param ")
    if declared != passed or needs.global_scratch_size or needs.profile_scratch_size:
        raise RuntimeError(
            f"Triton {triton.__version__} compiled {needs.name} to take scratch memory or "
            "parameters that gpuclust does not pass"
        )
