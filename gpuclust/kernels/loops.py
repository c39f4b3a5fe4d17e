"""The steps that `sequential` functions may call, and the arrays that those steps work on.

`portable/steps.py` specifies each step, and `cpu/steps.py` has its SIMD version. The two give the
same bits.
"""

from numpy.typing import DTypeLike

from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.compiling import compiles_loops, cpu_module, step
from gpuclust.kernels.portable import steps
from gpuclust.kernels.portable.aligned import aligned, padded_zeros

first_least = step(steps.first_least)
squared_gap = step(steps.squared_gap)
blend = step(steps.blend, fused=True)
lower_costs = step(steps.lower_costs)
cheapest_centroid = step(steps.cheapest_centroid, fused=True)
fill_tiles = step(steps.fill_tiles)
find_rivals = step(steps.find_rivals, fused=True)

# The rows in a tile. It suits this processor's SIMD steps, and the plain ones take any number.
LANES: int = cpu_module("tiles").LANES32 if compiles_loops() else 32


def padded(rows: int, columns: int, dtype: DTypeLike = "float64") -> Array:
    """Zeros, with as many more columns as `squared_gap` and `blend` need."""
    return padded_zeros((rows, columns), dtype)


def new_tiles(n: int, d: int) -> Array:
    """Room for n rows as float32 tiles, (tiles, d, LANES)."""
    return aligned((-(-n // LANES), d, LANES), "float32")


def as_argument(metric: Metric) -> Array:
    """A metric as compiled loops pass it on."""
    return cpu_module("distances").metric_token(metric)
