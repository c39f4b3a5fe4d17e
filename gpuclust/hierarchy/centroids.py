"""The searching store for linkages with a closed form: Ward, and average of squared distances."""

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace, to_host
from gpuclust.distance.candidates import Searcher
from gpuclust.formulas.linkages import TIE, Linkage, centroid_cost, ward_inverse_weight
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.formulas.rounding import UNIT64, Frame
from gpuclust.hierarchy.chain import CENTROID_COLUMNS, ward_chain
from gpuclust.hierarchy.lists import ListStore, list_length
from gpuclust.hierarchy.tree import Merges
from gpuclust.kernels.records import Points


class CentroidStore(ListStore):
    """Costs are in squared distance.

    A centroid is its own row plus an offset, which keeps the digits of a tight group far from the
    others. Kernels see that sum rounded, and `_blur` bounds what the rounding can do to a distance.
    """

    eagerness = 1.0

    def __init__(
        self, X: Array, weights: Array, method: Linkage, frame: Frame, ordered: bool
    ) -> None:
        super().__init__(weights, method, list_length(ordered))
        xp = namespace(X)
        self._X, self._origin, self._offsets = X, frame.origin, xp.zeros(X.shape)
        self._searcher = Searcher(
            SQEUCLIDEAN, Frame(xp.zeros_like(frame.origin), frame.scale), ordered
        )
        self._rounded = X - frame.origin
        self._blur = _blur(self._rounded)
        self._spread = xp.zeros(len(X))
        self._inverse_weight = (
            xp.full(len(X), 0.5) if method.averages else ward_inverse_weight(weights)
        )

    def wants_matrix(self, live: int, urgent: Array) -> bool:
        return False

    def join(self, merges: Merges) -> None:
        kept, gone, _ = merges
        total = self.weights[kept] + self.weights[gone]
        share, step = self.weights[gone] / total, self._between(gone, kept)
        offsets = self._offsets[kept] = self._offsets[kept] + share[:, None] * step
        rounded = self._rounded[kept] = (self._X[kept] - self._origin) + offsets
        self._blur[kept] = _blur(rounded) + _blur(offsets)
        if self.method.averages:
            rest, moved = self.weights[kept] / total, share * _squares(step)
            self._spread[kept] = rest * (self._spread[kept] + moved) + share * self._spread[gone]
        else:
            self._inverse_weight[kept] = ward_inverse_weight(total)

    def _between(self, a: Array, b: Array) -> Array:
        rows, offsets = (
            own.take(a, axis=0) - own.take(b, axis=0) for own in (self._X, self._offsets)
        )
        return rows + offsets

    def _cost(self, squared: Array, a: Array, b: Array) -> Array:
        if self.method.averages:
            return centroid_cost(squared, self._spread[a], self._spread[b], 0.5, 0.5)
        return centroid_cost(squared, 0, 0, self._inverse_weight[a], self._inverse_weight[b])

    def _sharpen(self, squared: Array, a: Array, listed: Array, wanted: Array) -> None:
        """Recompute the `wanted` entries of `squared`, between a (q,) and `listed` (q, c)."""
        xp = namespace(squared)
        rows, places = divmod(xp.flatnonzero(wanted), wanted.shape[1])
        for part in memory.tiles(xp, 40 * self._X.shape[1], len(rows)):
            i, j = rows[part], places[part]
            squared[i, j] = _squares(self._between(a[i], listed[i, j]))

    def costs(self, clusters: Array, listed: Array) -> Array:
        xp, own = namespace(clusters), clusters[:, None]
        squared = kernels.pairs(self._rounded, self._rounded, SQEUCLIDEAN, clusters, listed)
        blur = 2 * self._blur[own]  # a centroid near enough to matter is blurred about as much
        if len(cells := xp.flatnonzero(squared < (blur / TIE) ** 2)):
            rows = xp.unique(cells // listed.shape[1])
            squared[rows] = self._bounded(squared[rows], clusters[rows], listed[rows], blur[rows])
        return self._cost(squared, own, listed)

    def _bounded(self, squared: Array, clusters: Array, listed: Array, blur: Array) -> Array:
        """`squared`, with each blurred entry a lower bound, or exact if it may be the least."""
        xp, own, blurred = namespace(squared), clusters[:, None], squared < (blur / TIE) ** 2
        distance = xp.sqrt(squared)
        most = self._cost((distance + blur) ** 2, own, listed).min(axis=1, keepdims=True)
        squared = xp.where(blurred, xp.maximum(distance - blur, 0) ** 2, squared)
        self._sharpen(
            squared, clusters, listed, blurred & (self._cost(squared, own, listed) <= most)
        )
        return squared

    def among(self, clusters: Array) -> Array:
        xp = namespace(clusters)
        middle = clusters[len(clusters) // 2 :][:1]  # a window is often local
        rows = self._between(clusters, middle)
        squared, stack = xp.empty((len(clusters), len(clusters))), rows[None]
        kernels.fill(stack, stack, SQEUCLIDEAN, squared[None])
        squared.reshape(-1)[:: len(clusters) + 1] = xp.inf
        blur = _blur(rows) + _blur(self._offsets[clusters])
        blurred = squared < (2 * blur[:, None] / TIE) ** 2
        self._sharpen(squared, clusters, xp.broadcast_to(clusters, squared.shape), blurred)
        return self._cost(squared, clusters[:, None], clusters)

    def chain_among(self, clusters: Array, limit: float) -> Merges:
        if not self.method.ward or self._X.shape[1] > CENTROID_COLUMNS:
            return super().chain_among(clusters, limit)
        X, offsets, weights = (to_host(a[clusters]) for a in (self._X, self._offsets, self.weights))
        return ward_chain(X, offsets, weights, limit)

    def search(self, clusters: Array, live: Array, count: int, effort: int) -> tuple[Array, Array]:
        xp, names = namespace(live), live.astype("int32")
        rows = self._rounded.take(live, axis=0)
        points = Points(rows, names, self._spread.take(live), self._inverse_weight.take(live))
        index, _, radius = self._searcher.search(points, live.searchsorted(clusters), count, effort)
        listed = xp.where(index < 0, -1, names.take(index))
        blur = 2 * self._blur[clusters] / xp.sqrt(self._inverse_weight[clusters])
        return listed, xp.maximum(xp.sqrt(radius) - blur, 0) ** 2


def _squares(rows: Array) -> Array:
    return namespace(rows).einsum("ij,ij->i", rows, rows)


def _blur(rows: Array) -> Array:
    return 2 * UNIT64 * namespace(rows).sqrt(_squares(rows))
