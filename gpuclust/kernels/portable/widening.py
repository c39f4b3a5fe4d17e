"""Short numbers, which have 8 or 16 bits, and copies of them as floats.

Float32 holds each of them exactly. So a kernel that is given short rows has the results that it
would have for the same rows in float32.
"""

import numpy as np
from numpy.typing import DTypeLike

from gpuclust.backend.arrays import Array, cast

_SHORT = frozenset(["bool", "int8", "uint8", "int16", "uint16", "float16", "bfloat16"])


def is_short(dtype: np.dtype) -> bool:
    """Whether these are short numbers, in the processor's byte order."""
    return dtype.itemsize <= 2 and dtype.isnative and dtype.name in _SHORT


def widen(X: Array, dtype: DTypeLike, divisors: Array | None = None) -> Array:
    """Short rows (..., d) as float32 or float64, and over their float64 `divisors` (..., 1)."""
    return cast(X if divisors is None else cast(X, "float64") / divisors, dtype)
