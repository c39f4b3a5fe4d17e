"""Triton kernels on CuPy arrays, each with the name and signature of its portable twin."""

from gpuclust.backend.cuda import require_cupy
from gpuclust.kernels.cuda import self_checks
from gpuclust.kernels.cuda.guard import Guarded, Kernel
from gpuclust.kernels.dispatch import CONTRACT, versions_in

_LEAST_CAPABILITY = 80

KERNELS = tuple(versions_in("cuda").values())


def for_this_device() -> dict[str, Guarded]:
    """The kernels by name, none of them tried yet."""
    capability = int(require_cupy().cuda.Device().compute_capability)
    if capability < _LEAST_CAPABILITY:
        raise RuntimeError(
            f"Triton uses tensor cores from compute capability {_LEAST_CAPABILITY / 10}, "
            f"and this card has {capability / 10}"
        )
    return {kernel.__name__: _guarded(kernel) for kernel in KERNELS}


def _guarded(kernel: Kernel) -> Guarded:
    name = kernel.__name__
    check, variant = self_checks.CHECKS[name], self_checks.VARIANTS.get(name)
    return Guarded(kernel, CONTRACT[name], check, variant)
