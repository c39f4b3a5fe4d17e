"""What the GPU suites share."""

from types import ModuleType
from typing import Any

from benchmarks.case import Place, Timer, Unavailable
from gpuclust.backend.cuda import probe
from gpuclust.bench.families import generate

GPU_TIMER = Timer(Place.GPU, budget=0.2, peers_compile=True)


def working_cupy() -> ModuleType:
    gpu = probe()
    if gpu.cupy is None:
        raise Unavailable(gpu.detail)
    return gpu.cupy


def rows_on_the_gpu(family: str, n: int, d: int, dtype: str, groups: int = 32) -> Any:
    cupy = working_cupy()
    return cupy.asarray(generate(family, n, d, "float32", groups).astype(dtype, copy=False))
