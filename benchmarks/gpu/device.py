"""What the GPU suites share."""

from types import ModuleType

from benchmarks.case import Place, Timer, Unavailable
from gpuclust.backend.arrays import Array
from gpuclust.backend.cuda import probe
from gpuclust.bench.families import generate

GPU_TIMER = Timer(Place.GPU, budget=0.2, peers_compile=True)


def working_cupy() -> ModuleType:
    """CuPy. Without a GPU, the case that asks is left out."""
    gpu = probe()
    if gpu.cupy is None:
        raise Unavailable(gpu.detail)
    return gpu.cupy


def rows_on_the_gpu(family: str, n: int, d: int, dtype: str, groups: int = 32) -> Array:
    cupy = working_cupy()
    return cupy.asarray(generate(family, n, d, "float32", groups).astype(dtype, copy=False))
