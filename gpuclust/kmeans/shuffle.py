"""An order of the rows that looks random and needs no memory."""

from math import gcd

import numpy as np

from gpuclust.backend.arrays import Array, Namespace
from gpuclust.data.sources import RowSource

GOLDEN = (5**0.5 - 1) / 2  # its multiples, modulo 1, spread evenly however many are taken

_ATTEMPTS = 1000
_LARGEST_QUOTIENT = 24


class Shuffle:
    """The rows of non-zero weight, in the order (offset + i * stride) mod their number."""

    def __init__(self, source: RowSource, random: np.random.RandomState) -> None:
        weights = source.weights
        self._present = None if weights is None or weights.all() else np.flatnonzero(weights)
        self.size = source.shape[0] if self._present is None else len(self._present)
        self._offset = int(random.random_sample() * self.size)
        self._stride = _even_stride(self.size, random)

    def rows(self, start: int, stop: int, xp: Namespace = np) -> Array:
        """Entries `start:stop` of the order: in `xp`, or on the host if some weight is 0."""
        if self._present is not None:
            xp = np
        first = (self._offset + start * self._stride) % self.size
        rows = (first + xp.arange(stop - start) * self._stride) % self.size
        return rows if self._present is None else self._present[rows]


def _even_stride(n: int, random: np.random.RandomState) -> int:
    """A stride that visits each of n rows once, and is near no simple fraction of n.

    A stride near n / 3, say, would draw every stretch of the order from just three parts of X.
    """
    for _ in range(_ATTEMPTS):
        stride = 1 + int(random.random_sample() * n)
        if gcd(stride, n) == 1 and _largest_quotient(n, stride) <= _LARGEST_QUOTIENT:
            return stride
    return 1


def _largest_quotient(a: int, b: int) -> int:
    """The largest term of the continued fraction of a / b: it is large near a simple fraction."""
    largest = 0
    while b:
        quotient, remainder = divmod(a, b)
        largest = max(largest, quotient)
        a, b = b, remainder
    return largest
