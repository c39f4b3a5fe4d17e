"""Compiling a kernel with Triton and launching it through CuPy.

Triton's own launcher needs torch or a C compiler, and does not know CuPy's current stream.
"""

import threading
from collections.abc import Callable
from functools import cache
from tempfile import TemporaryDirectory
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from gpuclust.backend.arrays import Namespace, namespace

_WARP = 32
_ALIGNMENT = 16  # bytes in the widest load
_UNASKED_SHARED = 48 << 10  # a kernel must ask for more shared memory than this
_SCRATCH = (np.uint64(0), np.uint64(0))  # Triton appends two pointers to every kernel's parameters
_TRITON_KINDS = {"f": "fp", "i": "i", "u": "u"}
_compiling = threading.Lock()


class Variant(NamedTuple):
    """All that one compilation of a kernel depends on, but for the card."""

    kernel: Any
    types: tuple[str, ...]  # of the run-time arguments, in Triton's notation
    aligned: tuple[int, ...]  # the positions of pointers that allow the widest loads
    constants: tuple[tuple[str, Any], ...]
    warps: int
    stages: int


def jit_formula(formula: Callable[..., Any]) -> Any:
    """Make a function of `gpuclust.formulas` that uses only operators callable from a kernel."""
    # Triton evaluates annotations, and refuses any global name that is not its own.
    names = {"__name__": formula.__module__, "tl": tl, "Any": tl.tensor}
    return triton.jit(FunctionType(formula.__code__, names))


def launch(
    kernel: Any, programs: int, *args: Any, warps: int = 4, stages: int = 2, **constants: Any
) -> None:
    """Queue `programs` instances of `kernel` on the current stream of the first array's device.

    `args` are CuPy arrays, passed as pointers, and NumPy scalars, whose dtypes type the parameters.
    `constants` are the `tl.constexpr` parameters, which come last. No multiply-add is fused.
    """
    cupy, device = namespace(args[0]), args[0].device
    aligned = tuple(
        place
        for place, arg in enumerate(args)
        if not isinstance(arg, np.generic) and arg.data.ptr % _ALIGNMENT == 0
    )
    types = tuple(map(triton_type, args))
    variant = Variant(kernel, types, aligned, tuple(constants.items()), warps, stages)
    with device:
        function, threads, shared = _load(cupy, device.id, variant)
        function((programs,), (threads,), (*args, *_SCRATCH), shared_mem=shared)


def triton_type(arg: Any) -> str:
    pointer = "" if isinstance(arg, np.generic) else "*"
    return f"{pointer}{_TRITON_KINDS[arg.dtype.kind]}{8 * arg.dtype.itemsize}"


@cache
def _load(cupy: Namespace, device: int, variant: Variant) -> tuple[Any, int, int]:
    """The function on this device, its threads per program and its bytes of shared memory."""
    module, driver = cupy.cuda.Module(), cupy.cuda.driver
    compiled = compile_for(int(cupy.cuda.Device(device).compute_capability), variant)
    needs = compiled.metadata
    module.load(compiled.asm["cubin"])
    function = module.get_function(needs.name)
    if needs.shared > _UNASKED_SHARED:
        attribute = driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        driver.funcSetAttribute(function.ptr, attribute, needs.shared)
    return function, _WARP * needs.num_warps, needs.shared


def compile_for(capability: int, variant: Variant) -> Any:
    """Compile for a compute capability such as 90. This needs no GPU."""
    types = variant.types + ("constexpr",) * len(variant.constants)
    source = ASTSource(
        variant.kernel,
        signature=dict(zip(variant.kernel.arg_names, types, strict=True)),
        constexprs=dict(variant.constants),
        attrs={(place,): [["tt.divisibility", _ALIGNMENT]] for place in variant.aligned},
    )
    target = GPUTarget("cuda", capability, _WARP)
    options = {"num_warps": variant.warps, "num_stages": variant.stages, "enable_fp_fusion": False}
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
