"""Finding out, once and only when asked, whether CuPy can compute here."""

import os
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from gpuclust.backend.fallbacks import describe_error

_OLDEST_CUPY = (14, 1)  # the first with atomics on int64

NOT_INSTALLED = "CuPy is not installed"
REQUIREMENTS = (
    "It needs an NVIDIA card with a working driver (see nvidia-smi) and gpuclust's [cuda12] or "
    "[cuda13] extra, whichever matches the driver."
)


class Probe(NamedTuple):
    """What a process found when it first looked for a GPU."""

    cupy: ModuleType | None  # None if it cannot compute
    detail: str  # the card, or the reason
    process: int


@cache
def _probe() -> Probe:
    try:
        import cupy

        card = _try_card(cupy)
    except Exception as error:  # a broken CUDA install can raise anything
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            return Probe(None, NOT_INSTALLED, os.getpid())
        return Probe(None, f"CuPy cannot use a GPU ({describe_error(error)})", os.getpid())
    return Probe(cupy, f"{card}, CuPy {cupy.__version__}", os.getpid())


def _try_card(cupy: ModuleType) -> str:
    """Compute something, since the import succeeds without a driver. Return the card's name."""
    version = tuple(int(part) for part in cupy.__version__.split(".")[:2])
    if version < _OLDEST_CUPY:
        oldest = ".".join(map(str, _OLDEST_CUPY))
        raise RuntimeError(f"version {cupy.__version__} is older than {oldest}")
    # This takes an allocation, cuBLAS, and one compiled kernel, which most jobs need anyway.
    ones = cupy.ones((2, 2))
    if (ones @ ones).get().tolist() != [[2, 2], [2, 2]]:
        raise RuntimeError("a small matrix product came out wrong")
    return cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()


def probe() -> Probe:
    """CuPy and the card's name, or the reason why there is no usable GPU."""
    found = _probe()
    if found.cupy is not None and found.process != os.getpid():
        reason = "CUDA does not survive a fork; start processes with 'spawn' to use the GPU"
        return Probe(None, reason, found.process)
    return found


def has_probed() -> bool:
    """Whether this process has paid for starting CUDA, or for finding that it cannot."""
    return _probe.cache_info().currsize > 0


def require_cupy() -> ModuleType:
    """CuPy, or an error that says what to do."""
    found = probe()
    if found.cupy is None:
        raise RuntimeError(
            f"The GPU backend is not available: {found.detail}. {REQUIREMENTS} "
            "Use backend='numpy' to run on the CPU."
        )
    return found.cupy


def kernel_cache() -> Path:
    """The folder of our compiled GPU kernels. It lies in Triton's cache, and moves with that."""
    home = os.environ.get("TRITON_HOME") or os.path.expanduser("~")
    folder = os.environ.get("TRITON_CACHE_DIR") or os.path.join(home, ".triton", "cache")
    return Path(folder, "gpuclust")
