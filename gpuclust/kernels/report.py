"""`show_config`: what will run, and why."""

import numpy as np

import gpuclust
from gpuclust.backend import memory
from gpuclust.backend.choice import gpu_from
from gpuclust.backend.cuda import probe
from gpuclust.backend.settings import resolve_backend, settings
from gpuclust.backend.threads import thread_count
from gpuclust.kernels.dispatch import fallbacks, tuned_kernels


def configuration() -> dict[str, str]:
    """The lines of `show_config`."""
    backend, gpu = resolve_backend("auto"), probe()
    if backend == "numpy":
        runs = "numpy, as asked"
    elif backend == "cupy":
        runs = "cupy, as asked" + ("" if gpu.cupy else ", which will fail")
    elif gpu.cupy is None:
        runs = f"auto: numpy, because {gpu.detail}"
    else:
        runs = f"auto: cupy for arrays on the GPU and from {gpu_from():g} comparisons, else numpy"
    lines = {
        "gpuclust": f"{gpuclust.__version__}, NumPy {np.__version__}",
        "backend": runs,
        "GPU": gpu.detail if gpu.cupy else f"none: {gpu.detail}",
        "CPU kernels": _family("Numba", on_gpu=False),
    }
    if gpu.cupy is not None:
        lines["GPU kernels"] = _family("Triton", on_gpu=True)
        lines |= {name: f"portable, because {reason}" for name, reason in fallbacks().items()}
    limit = settings().memory_limit
    lines["threads"] = str(thread_count())
    lines["memory limit"] = (
        memory.describe(limit)
        if limit
        else f"half of what is free, now {memory.describe(memory.free(np) // 2)} on the host"
    )
    return lines


def _family(compiler: str, on_gpu: bool) -> str:
    found, reason = tuned_kernels(on_gpu)
    return f"tuned ({compiler})" if found else f"portable, because {reason}"


def show_config() -> None:
    """Print the backend and kernels that a call would use now, and why."""
    for name, value in configuration().items():
        print(f"{name:<13} {value}")
