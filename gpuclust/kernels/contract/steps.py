"""Sequential loops, the steps that they may call, and the arrays that those steps work on.

`portable/steps.py` specifies each step, and `cpu/steps.py` has its SIMD version. The two give the
same bits. A loop calls a step by its bare name, so import it as `from gpuclust.kernels import ...`.
"""

from numpy.typing import DTypeLike

from gpuclust.backend.arrays import Array
from gpuclust.kernels.compiling import step
from gpuclust.kernels.portable import steps
from gpuclust.kernels.portable.aligned import padded_zeros

first_least = step(steps.first_least)
squared_gap = step(steps.squared_gap)
blend = step(steps.blend)
cheapest_centroid = step(steps.cheapest_centroid)

LANES = 32  # a step compares this many rows at once, or on some processors a divisor of it


def padded(rows: int, columns: int, dtype: DTypeLike = "float64") -> Array:
    """Zeros, with as many more columns as `squared_gap` and `blend` need."""
    return padded_zeros((rows, columns), dtype)
