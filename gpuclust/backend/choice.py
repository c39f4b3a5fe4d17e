"""Choosing NumPy or CuPy for one job."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, gpu_of
from gpuclust.backend.cuda import probe, require_cupy
from gpuclust.backend.settings import resolve_backend

# Coordinate comparisons from which "auto" sends host data to the GPU, unless GPUCLUST_GPU_FROM
# gives the figure that `gpuclust bench` measured. This one is a guess.
GPU_WORK = 2e10


def gpu_from() -> float:
    given = os.environ.get("GPUCLUST_GPU_FROM")
    with suppress(ValueError):
        if (work := float(given or GPU_WORK)) >= 0:
            return work
    raise ValueError(f"GPUCLUST_GPU_FROM must be a number of at least 0, or inf; got {given!r}.")


@contextmanager
def running_on(backend: str, X: Array, work: float, extra_bytes: int = 0) -> Iterator[Namespace]:
    """Yield the array module for a job on `X`, with the device of `X` current.

    `work` counts coordinate comparisons. `extra_bytes` is what must fit on the GPU beside `X`.
    """
    backend, gpu = resolve_backend(backend), gpu_of(X)
    if backend == "auto":
        on_gpu = gpu is not None or (work >= gpu_from() and _gpu_holds(X.nbytes + extra_bytes))
        backend = "cupy" if on_gpu else "numpy"
    if backend == "numpy":
        yield np
    else:
        cupy = require_cupy()
        with cupy.cuda.Device(gpu):
            yield cupy


def _gpu_holds(nbytes: int) -> bool:
    cupy = probe().cupy
    return cupy is not None and 2 * nbytes <= memory.free(cupy)
