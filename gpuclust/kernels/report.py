"""`show_config`: what will run, and why."""

import numpy as np

import gpuclust
from gpuclust.backend import memory
from gpuclust.backend.choice import gpu_from
from gpuclust.backend.cuda import Probe, probe
from gpuclust.backend.fallbacks import recorded_fallbacks
from gpuclust.backend.settings import config, resolve_backend, settings
from gpuclust.backend.threads import thread_count
from gpuclust.kernels.dispatch import fallbacks, guarded_kernels, tuned_kernels

_NAME_WIDTH = 13


def show_config() -> None:
    """Print the backend and kernels that a call would use now, and why.

    It looks for a GPU, which starts CUDA if there is one. The GPU kernels are reported as Triton's
    only once one of them has passed its self-check in this process; `gpuclust info --check` runs
    them all. Each fallback to a slower route so far is listed with its reason and remedy.

    See Also
    --------
    config : Change the backend, the kernels, the threads or the memory limit.

    Examples
    --------
    >>> import gpuclust
    >>> with gpuclust.config(backend="numpy", threads=2, memory_limit=10**9):
    ...     gpuclust.show_config()  # doctest: +ELLIPSIS
    gpuclust      ...
    backend       numpy, as asked
    GPU           ...
    threads       2
    memory limit  1.0 GB...
    """
    print(as_lines(configuration()))


def as_lines(facts: dict[str, str]) -> str:
    """Names and values in two columns."""
    width = max(_NAME_WIDTH, *map(len, facts))
    return "\n".join(f"{name:<{width}} {value}" for name, value in facts.items())


def configuration() -> dict[str, str]:
    """The lines of `show_config`."""
    gpu = probe()
    lines = {
        "gpuclust": f"{gpuclust.__version__}, NumPy {np.__version__}",
        "backend": _backend(gpu),
        "GPU": gpu.detail if gpu.cupy else f"none: {gpu.detail}",
        "CPU kernels": _cpu_kernels(),
    }
    if gpu.cupy is not None:
        lines["GPU kernels"] = _gpu_kernels()
    lines["threads"] = str(thread_count())
    lines["memory limit"] = _memory_limit()
    for number, (name, fallback) in enumerate(recorded_fallbacks().items(), start=1):
        lines[f"fallback {number}"] = f"from {name}, because {fallback.reason}. {fallback.remedy}"
    return lines


def has_tuned_kernels(on_gpu: bool) -> bool:
    """Whether `kernels="tuned"` would find any for this side, whatever is set now."""
    with config(kernels="tuned"):
        return bool(tuned_kernels(on_gpu).kernels)


def _backend(gpu: Probe) -> str:
    backend = resolve_backend("auto")
    if backend == "numpy":
        return "numpy, as asked"
    if backend == "cupy":
        return "cupy, as asked" if gpu.cupy else "cupy, as asked, which will fail"
    if gpu.cupy is None:
        return f"auto: numpy, because {gpu.detail}"
    return f"auto: cupy for arrays on the GPU and from {gpu_from():g} comparisons, else numpy"


def _cpu_kernels() -> str:
    family = tuned_kernels(on_gpu=False)
    return "tuned (Numba)" if family.kernels else f"portable, because {family.reason}"


def _gpu_kernels() -> str:
    family = tuned_kernels(on_gpu=True)
    if not family.kernels:
        return f"portable, because {family.reason}"
    have_run = sum(kernel.has_run for kernel in guarded_kernels().values())
    fallen_back = ", ".join(fallbacks())
    if have_run:
        tuned = f"tuned (Triton): {have_run} of {len(family.kernels)} have run"
        return f"{tuned}; portable for {fallen_back}" if fallen_back else tuned
    if fallen_back:
        return f"portable for {fallen_back}; no other has been tried"
    return "not tried yet; `gpuclust info --check` tries them all"


def _memory_limit() -> str:
    limit = settings().memory_limit
    if limit is not None:
        return memory.describe(limit)
    return f"half of what is free, now {memory.describe(memory.free(np) // 2)} on the host"
