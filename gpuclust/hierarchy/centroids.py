"""The searching store for linkages with a closed form: Ward, and average of squared distances."""

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, all_to_host, move, namespace
from gpuclust.distance.candidates import Searcher
from gpuclust.formulas.linkages import Linkage, centroid_error, ward_inverse_weight
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.formulas.rounding import Frame
from gpuclust.hierarchy.chain import chain_on_centroids
from gpuclust.hierarchy.lists import ListStore
from gpuclust.kernels.records import Centroids, Merges, Points, Shortlist

_CHAINED_COLUMNS = 5  # up to here, the chain is faster on Ward's centroids than on their matrix


class CentroidStore(ListStore):
    """Keeps a centroid for each cluster. Costs are `centroid_cost`, in squared distance."""

    urgent_share = 1.0  # every stale cluster is searched for

    def __init__(
        self, X: Array, weights: Array, method: Linkage, frame: Frame, ordered: bool, length: int
    ) -> None:
        """`ordered` says that the rows are in `kd_order`. A search lists `length` candidates."""
        xp = namespace(X)
        n, d = X.shape
        super().__init__(xp, weights, method, length)
        inverse_weight = np.full(n, 0.5) if method.averages else ward_inverse_weight(weights)
        self._centroids = rows_as_centroids(X, frame.origin, inverse_weight)
        # Each centroid is in a group of its own, so that it does not find itself.
        self._points = Points(
            rows=self._centroids.rounded,
            group=move(np.arange(n, dtype="int32"), xp),
            spread=self._centroids.spread,
            inverse_weight=self._centroids.inverse_weight,
        )
        # The rounded centroids are measured from the frame's origin already.
        self._searcher = Searcher(SQEUCLIDEAN, Frame(xp.zeros(d), frame.scale), ordered)

    def costs(self, clusters: Array, candidates: Array) -> Array:
        return kernels.centroid_costs(self._centroids, clusters, candidates)

    def shortlist(self, clusters: Array, live: Array, count: int, effort: int) -> Shortlist:
        found = self._searcher.search(self._points, clusters, count, effort, among=live)
        return kernels.centroid_shortlist(
            self._centroids, clusters, live, found.columns, found.costs
        )

    def merge_level(self, merges: Merges) -> None:
        kernels.join_centroids(self._centroids, self.method, merges, self.weights)

    def costs_among(self, clusters: Array) -> Array:
        return kernels.centroid_matrix(self._centroids, clusters)

    def chain_among(self, clusters: Array, limit: float) -> Merges:
        d = self._centroids.rows.shape[1]
        if not self.method.ward or d > _CHAINED_COLUMNS:
            return super().chain_among(clusters, limit)
        rows, offsets, weights = all_to_host(
            self._centroids.rows.take(clusters, axis=0).ravel(),
            self._centroids.offsets.take(clusters, axis=0).ravel(),
            self.weights.take(clusters),
        )
        return chain_on_centroids(rows.reshape(-1, d), offsets.reshape(-1, d), weights, limit)


def rows_as_centroids(X: Array, origin: Array, inverse_weight: Array) -> Centroids:
    """Each row as a cluster of its own. `inverse_weight` is on the host."""
    xp = namespace(X)
    rounded = X - origin
    return Centroids(
        rows=X,
        offsets=xp.zeros(X.shape),
        origin=origin,
        rounded=rounded,
        errors=centroid_error(kernels.row_norms(rounded)[:, 0], 0.0),
        spread=xp.zeros(len(X)),
        inverse_weight=move(inverse_weight, xp),
    )
