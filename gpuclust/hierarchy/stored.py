"""The store that keeps every distance."""

from collections.abc import Sequence

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import Linkage
from gpuclust.hierarchy.store import Store
from gpuclust.hierarchy.tree import Merges
from gpuclust.kernels.records import StoredMatrix

_SHRINK = 3  # the matrix is copied without its dead clusters when this many times too wide


class MatrixStore(Store):
    eagerness = 0.3

    def __init__(self, values: Array, weights: Array, method: Linkage) -> None:
        xp, m = namespace(values), len(values)
        values[xp.arange(m), xp.arange(m)] = xp.inf
        self.method, self.weights = method, weights
        self.matrix = StoredMatrix(values, weights, xp.empty((m, 5)), xp.zeros(m, "int64"))

    def nearest(self, clusters: Array, live: Array) -> tuple[Array, Array]:
        return kernels.row_minima(self.matrix, self.method, clusters)

    def merge(self, levels: Sequence[Merges]) -> None:
        for merges in levels:
            kernels.merge_rows(self.matrix, self.method, *merges)

    def among(self, clusters: Array) -> Array:
        return kernels.submatrix(self.matrix, self.method, clusters)

    def wants_matrix(self, live: int, urgent: Array) -> bool:
        too_wide = _SHRINK * live <= len(self.weights)
        return too_wide and memory.fits(namespace(self.weights), 8 * live * live)
