"""Host arrays that SIMD code can read in whole vectors."""

from ctypes import addressof, c_char
from math import prod

import numpy as np
from numpy.typing import DTypeLike

from gpuclust.backend.arrays import Array

CACHE_LINE = 64  # bytes
VECTOR = 8  # neighbouring columns of a row that are read at once


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An uninitialised array that starts on a cache line."""
    raw = np.empty(prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE, dtype="uint8")
    offset = -addressof(c_char.from_buffer(raw.data)) % CACHE_LINE
    return np.ndarray(shape, dtype, raw, offset)


def padded_zeros(shape: tuple[int, ...], dtype: DTypeLike = "float64") -> Array:
    """Aligned zeros, with the last axis lengthened to a multiple of `VECTOR`."""
    array = aligned((*shape[:-1], -(-shape[-1] // VECTOR) * VECTOR), dtype)
    array.fill(0)
    return array
