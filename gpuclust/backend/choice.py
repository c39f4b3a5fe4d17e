"""Choosing NumPy or CuPy for one job."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, gpu_of, owners_stream
from gpuclust.backend.cuda import probe, require_cupy
from gpuclust.backend.settings import resolve_backend

F = TypeVar("F", bound=Callable[..., Any])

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


def beside_the_data(function: F) -> F:
    """Run a public call on the device of its first GPU array, and for PyTorch on its stream."""

    @wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        for given in (*args, *options.values()):
            if (gpu := gpu_of(given)) is not None:
                with require_cupy().cuda.Device(gpu), owners_stream(given):
                    return function(*args, **options)
        return function(*args, **options)

    return call  # type: ignore[return-value]


def _gpu_holds(nbytes: int) -> bool:
    cupy = probe().cupy
    return cupy is not None and 2 * nbytes <= memory.free(cupy)
