"""An order of the rows that looks random and needs no memory."""

from math import gcd

import numpy as np

from gpuclust.backend.arrays import Array, Namespace
from gpuclust.data.sources import RowSource


class Shuffle:
    """The rows of non-zero weight, evenly spread by a fixed stride."""

    def __init__(self, source: RowSource, random: np.random.RandomState) -> None:
        weights = source.weights
        self._present = None if weights is None or weights.all() else np.flatnonzero(weights)
        n = self.size = source.shape[0] if self._present is None else len(self._present)
        self._offset, self._stride = int(random.random_sample() * n), 1
        for _ in range(1000):  # strides near a simple fraction of n would bunch the rows
            stride = 1 + int(random.random_sample() * n)
            if gcd(stride, n) == 1 and _largest_quotient(n, stride) <= 24:
                self._stride = stride
                break

    def rows(self, start: int, stop: int, xp: Namespace = np) -> Array:
        """Some of the order. It is made on the side of `xp` if no row is left out."""
        first = (self._offset + start * self._stride) % self.size
        steps = (xp if self._present is None else np).arange(stop - start)
        rows = (first + steps * self._stride) % self.size
        return rows if self._present is None else self._present[rows]


def _largest_quotient(a: int, b: int) -> int:
    largest = 0
    while b:
        largest, a, b = max(largest, a // b), b, a % b
    return largest
