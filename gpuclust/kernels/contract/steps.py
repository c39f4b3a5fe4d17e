"""Sequential loops, the steps that they may call, and the arrays that those steps work on.

`portable/steps.py` specifies each step, and `cpu/steps.py` has its SIMD version. The two give the
same bits. A loop calls a step by its bare name, so import it as `from gpuclust.kernels import ...`.
"""

from numpy.typing import DTypeLike

from gpuclust.backend.arrays import Array
from gpuclust.kernels.compiling import compiles_loops, cpu_module, step
from gpuclust.kernels.portable import steps
from gpuclust.kernels.portable.aligned import aligned, padded_zeros

first_least = step(steps.first_least)
squared_gap = step(steps.squared_gap)
blend = step(steps.blend, fused=True)
cheapest_centroid = step(steps.cheapest_centroid, fused=True)
fill_tiles = step(steps.fill_tiles)
find_rivals = step(steps.find_rivals, fused=True)

LANES = 32  # a step compares this many rows at once, or on some processors a divisor of it


def padded(rows: int, columns: int, dtype: DTypeLike = "float64") -> Array:
    """Zeros, with as many more columns as `squared_gap` and `blend` need."""
    return padded_zeros((rows, columns), dtype)


def new_tiles(n: int, d: int) -> Array:
    """Room for n rows as float32 tiles, (tiles, d, lanes), where the lanes divide `LANES`."""
    # The SIMD steps need this processor's number of lanes, and the plain ones take any.
    lanes = cpu_module("tiles").LANES32 if compiles_loops() else LANES
    return aligned((-(-n // lanes), d, lanes), "float32")
