"""The store that keeps every distance."""

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import Linkage
from gpuclust.hierarchy.store import Round, Store
from gpuclust.kernels.records import Pointers, StoredMatrix

_TOO_WIDE = 3  # a matrix with this many columns for each live cluster is worth shrinking
# A GPU reads this many bytes in about the time that the host needs to steer a round. Skipping rows
# of a smaller matrix would save nothing.
_QUICK_ON_A_GPU = 512 << 20


class MatrixStore(Store):
    """Takes over a square matrix of costs, and the weights."""

    def __init__(self, values: Array, weights: Array, method: Linkage) -> None:
        self.method = method
        self.weights = weights
        self._matrix = stored_matrix(values, weights)
        is_quickly_read = namespace(values) is not np and values.nbytes <= _QUICK_ON_A_GPU
        self.urgent_share = 1.0 if is_quickly_read else 0.3

    def find_nearest(self, pointers: Pointers, live: Array, limit: Array) -> None:
        """Find the unknown nearest neighbours of the clusters with a cost of at most `limit`."""
        kernels.point_to_minima(self._matrix, self.method, pointers, live, limit)

    def merge(self, round_: Round) -> None:
        for level in round_.levels:
            kernels.merge_rows(self._matrix, self.method, *round_.merges.take(level))

    def costs_among(self, clusters: Array) -> Array:
        return kernels.submatrix(self._matrix, self.method, clusters)

    def should_shrink(self, live_count: int) -> bool:
        """Whether a copy of the live clusters' part of the matrix would pay, and fit."""
        is_too_wide = _TOO_WIDE * live_count <= len(self.weights)
        return is_too_wide and memory.fits(namespace(self.weights), 8 * live_count**2)


def stored_matrix(values: Array, weights: Array) -> StoredMatrix:
    """A square matrix in which nothing has merged yet."""
    xp = namespace(values)
    m = len(values)
    fill_diagonal(values, xp.inf)
    return StoredMatrix(values, weights, log=xp.empty((m, 5)), applied=xp.zeros(m, "int64"))


def fill_diagonal(square: Array, value: float) -> None:
    """Set the diagonal of a C-contiguous matrix."""
    square.reshape(-1)[:: len(square) + 1] = value
