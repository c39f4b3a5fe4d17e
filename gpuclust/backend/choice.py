"""Choosing NumPy or CuPy for one job."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import ParamSpec, TypeVar

import numpy as np

from gpuclust.backend import cuda, memory
from gpuclust.backend.arrays import Array, Compound, Namespace, gpu_of, owners_stream
from gpuclust.backend.fallbacks import record_fallback
from gpuclust.backend.jobs import job_of
from gpuclust.backend.settings import resolve_backend
from gpuclust.backend.threads import thread_count

P = ParamSpec("P")
T = TypeVar("T")

# A job's work is counted in comparisons of coordinates. None of these was measured on a card.
GPU_WORK = 2e10  # from which a GPU that is ready beats the CPU, transfers included
_WORK_PER_THREAD = 1e10  # that one CPU thread does in a second
_STARTING_SECONDS = 2.0  # to import CuPy and Triton, start CUDA and load compiled kernels
_COMPILING_SECONDS = 8.0  # to compile a job's kernels, the first time on a machine

_SCREENED_SPEED = 20  # of array code that compares by products, over that which goes term by term


def gpu_from() -> float:
    """The work from which "auto" sends rows on the host to the GPU, as things stand.

    GPUCLUST_GPU_FROM is taken as it is. Without it, a job must also be long enough on the CPU to
    make up for whatever the GPU has yet to do before it can start.
    """
    given = os.environ.get("GPUCLUST_GPU_FROM")
    if not given:
        return GPU_WORK + _seconds_until_ready() * _WORK_PER_THREAD * thread_count()
    with suppress(ValueError):
        work = float(given)
        if work >= 0:
            return work
    raise ValueError(f"GPUCLUST_GPU_FROM must be a number of at least 0, or inf; got {given!r}.")


def _seconds_until_ready() -> float:
    seconds = 0.0
    if not cuda.has_probed():
        seconds += _STARTING_SECONDS
    if not _has_compiled_kernels():
        seconds += _COMPILING_SECONDS
    return seconds


def _has_compiled_kernels() -> bool:
    try:
        with os.scandir(cuda.kernel_cache()) as entries:
            return any(entries)
    except OSError:
        return False


@contextmanager
def running_on(
    backend: str, X: Array | Compound, work: float, extra_bytes: int = 0, screened: bool = False
) -> Iterator[Namespace]:
    """Yield the array module for a job on `X`, with the device of `X` current.

    `work` counts coordinate comparisons. `extra_bytes` is what must fit on the GPU beside `X`.
    The work also tells whether the job is worth compiling for. That takes more if it is `screened`
    by matrix products, as array code is quick at those.
    """
    backend = resolve_backend(backend)
    gpu = gpu_of(X)
    if backend == "auto":
        on_gpu = gpu is not None or (_is_large(work) and _gpu_can_take(X.nbytes + extra_bytes))
        backend = "cupy" if on_gpu else "numpy"
    with job_of(work / _SCREENED_SPEED if screened else work):
        if backend == "numpy":
            yield np
        else:
            cupy = cuda.require_cupy()
            with cupy.cuda.Device(gpu):
                yield cupy


def _is_large(work: float) -> bool:
    if work < GPU_WORK and not os.environ.get("GPUCLUST_GPU_FROM"):
        return False  # the usual case, decided without a look at the disk
    return work >= gpu_from()


def _gpu_can_take(nbytes: int) -> bool:
    found = cuda.probe()
    if found.cupy is not None:
        return 2 * nbytes <= memory.free(found.cupy)  # the other half is for working
    if found.detail != cuda.NOT_INSTALLED:  # whoever installed CuPy expects the GPU to be used
        remedy = f"{cuda.REQUIREMENTS} With backend='numpy' there is no warning."
        record_fallback("the GPU", found.detail, remedy)
    return False


def beside_the_data(function: Callable[P, T]) -> Callable[P, T]:
    """Run a public call on the device of its first GPU array, and for PyTorch on its stream."""

    @wraps(function)
    def call(*args: P.args, **options: P.kwargs) -> T:
        for given in (*args, *options.values()):
            gpu = gpu_of(given)
            if gpu is not None:
                with cuda.require_cupy().cuda.Device(gpu), owners_stream(given):
                    return function(*args, **options)
        return function(*args, **options)

    return call
