"""The searching store for complete and average linkage with any metric."""

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.distance.candidates import Searcher
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.hierarchy.lists import ListStore
from gpuclust.hierarchy.tree import Merges
from gpuclust.kernels.portable.search import least_in_rows
from gpuclust.kernels.records import Groups, Points

_LENGTH = 32  # searching members is dear, so their lists are long
HOST_MATRIX = 1300 << 20  # bytes: the most that the closing matrix takes on the host, at any n


class MemberStore(ListStore):
    """Costs are distances, pooled over the clusters' rows."""

    eagerness = 0.25

    def __init__(
        self, X: Array, weights: Array, method: Linkage, metric: Metric, searcher: Searcher
    ) -> None:
        super().__init__(weights, method, _LENGTH)
        self._X, self._row_weights, self._metric, self._searcher = X, weights, metric, searcher
        self._groups: Groups | None = None

    def wants_matrix(self, live: int) -> bool:
        """Filling the matrix costs less than searching again, once the first lists are spent."""
        xp, needed = namespace(self._X), 8 * live * live
        if live == len(self._X) or (xp is np and needed > HOST_MATRIX):
            return False
        return memory.fits(xp, needed)

    def join(self, merges: Merges) -> None:
        self._groups = None

    @property
    def groups(self) -> Groups:
        if self._groups is None:
            xp, owner, n = namespace(self._X), self.owner[:-1], len(self._X)
            members = xp.sort(owner.astype("int64") << 32 | xp.arange(n)) & (2**32 - 1)
            sizes, shares = xp.bincount(owner, minlength=n), xp.ones(n)
            if self.method.averages:
                shares = self._row_weights[members] / self.weights[owner[members]]
            self._groups = Groups(members, shares, sizes.cumsum() - sizes, sizes)
        return self._groups

    def costs(self, clusters: Array, listed: Array) -> Array:
        return kernels.group_pairs(
            self._X, self._metric, self.method, self.groups, clusters, listed
        )

    def among(self, clusters: Array) -> Array:
        groups = self.groups.take(clusters)
        return kernels.group_fill(self._X, self._metric, self.method, groups, groups)

    def search(self, clusters: Array, live: Array, count: int, effort: int) -> tuple[Array, Array]:
        xp, (n, d) = namespace(live), self._X.shape
        if len(live) == n:
            points = Points(self._X, self.owner[:-1])
            listed, _, radius = self._searcher.search(points, clusters, count, effort)
            return listed, self._metric.finish(xp, radius, d, self._metric.power)
        listed, radius = xp.empty((len(clusters), count), "int32"), xp.empty(len(clusters))
        everyone, own = self.groups.take(live), xp.searchsorted(live, clusters)
        for part in memory.slabs(xp, 8 * len(live), len(clusters)):
            asking = self.groups.take(clusters[part])
            costs = kernels.group_fill(self._X, self._metric, self.method, asking, everyone)
            costs[xp.arange(len(costs)), own[part]] = xp.inf
            places, costs = least_in_rows(costs, count, stable=False)
            listed[part], radius[part] = xp.where(costs < xp.inf, live[places], -1), costs[:, -1]
        return listed, radius
