"""Triton kernels on CuPy arrays, each with the name and signature of its portable version.

A file that has a namesake in `portable/` holds kernels, and that namesake specifies them. A kernel
is a Python function that launches `@triton.jit` functions. A launch runs many programs, which are
CUDA's thread blocks, and each program works on a tile.

Running
    `guard` trusts a kernel only once it has passed its case in `self_checks/`. `launch` queues it,
    `compiler` builds it, and `settings` has the tile sizes and what each card is good at.
Shared parts
    `formulas` turns metrics and linkages into Triton. `tiles` and `items` have common steps.
    `halves` screens on tensor cores, and `lower_bounds` in float32 where float64 is slow.
Parts of one kernel
    `centres_stages` serves `centres`, the `search_*` files `search`, and `pooling` `groups`.
"""

from gpuclust.backend.cuda import require_cupy
from gpuclust.kernels.cuda import self_checks
from gpuclust.kernels.cuda.guard import Guarded
from gpuclust.kernels.dispatch import CONTRACT, Kernel, versions_in

# Triton's atomics name their memory order, which PTX allows from sm_70. Below sm_80 it compiles a
# matrix product to ordinary arithmetic, so the kernels that use tensor cores choose for themselves.
_LEAST_CAPABILITY = 70

KERNELS = tuple(versions_in("cuda").values())


def for_this_device() -> dict[str, Guarded]:
    """The kernels by name, none of them checked yet, or an `ImportError` that says why not."""
    capability = int(require_cupy().cuda.Device().compute_capability)
    if capability < _LEAST_CAPABILITY:
        raise ImportError(
            f"Triton needs compute capability {_LEAST_CAPABILITY / 10}, "
            f"and this card has {capability / 10}"
        )
    return {kernel.__name__: _guarded(kernel) for kernel in KERNELS}


def _guarded(kernel: Kernel) -> Guarded:
    name = kernel.__name__
    return Guarded(kernel, CONTRACT[name], self_checks.CHECKS[name], self_checks.VARIANTS.get(name))
