"""Finding out, once and only when asked, whether CuPy can compute here."""

import os
from functools import cache
from typing import Any, NamedTuple


class Probe(NamedTuple):
    cupy: Any  # None if it cannot compute
    detail: str  # the card, or the reason
    process: int


@cache
def _probe() -> Probe:
    try:
        import cupy

        if tuple(map(int, cupy.__version__.split(".")[:2])) < (14, 1):  # for int64 atomics
            raise RuntimeError(f"version {cupy.__version__} is older than 14.1")
        # An import succeeds without a driver, so try an allocation, a kernel and cuBLAS.
        ones = cupy.ones((2, 2), dtype="float32")
        if float(((ones + ones) @ ones).sum()) != 16:
            raise RuntimeError("a small matrix product came out wrong")
        card = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    except Exception as error:
        absent = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        reason = "CuPy is not installed" if absent else f"CuPy cannot use a GPU ({cause})"
        return Probe(None, reason, os.getpid())
    return Probe(cupy, f"{card}, CuPy {cupy.__version__}", os.getpid())


def probe() -> Probe:
    """CuPy and the card's name, or the reason why there is no usable GPU."""
    found = _probe()
    if found.cupy is not None and found.process != os.getpid():
        reason = "CUDA does not survive a fork; start processes with 'spawn' to use the GPU"
        return Probe(None, reason, found.process)
    return found


def require_cupy() -> Any:
    """CuPy, or an error that says what to do."""
    found = probe()
    if found.cupy is None:
        raise RuntimeError(
            f"The GPU backend is not available: {found.detail}. It needs an NVIDIA card with a "
            "working driver (see nvidia-smi) and gpuclust's [cuda12] or [cuda13] extra, whichever "
            "matches the driver. Use backend='numpy' to run on the CPU."
        )
    return found.cupy
