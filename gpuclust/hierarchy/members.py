"""The searching store for complete and average linkage with any metric."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.distance.candidates import Searcher
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.hierarchy.large import LargeClusters
from gpuclust.hierarchy.lists import ListStore
from gpuclust.hierarchy.tree import Merges
from gpuclust.kernels import least_in_rows
from gpuclust.kernels.records import Groups, Points

_LENGTH = 32  # searching members is dear, so their lists are long
_SEARCH_SHARE = 0.05
HOST_MATRIX = 1300 << 20  # bytes: the most that the closing matrix takes on the host, at any n


class MemberStore(ListStore):
    """Costs are distances, pooled over the clusters' rows."""

    eagerness = 0.1

    def __init__(
        self, X: Array, weights: Array, method: Linkage, metric: Metric, searcher: Searcher
    ) -> None:
        super().__init__(weights, method, _LENGTH)
        self._X, self._row_weights, self._metric, self._searcher = X, weights, metric, searcher
        self._fill = partial(kernels.group_fill, X, metric, method)
        self._large = LargeClusters(method, self._fill)
        self._searched = 0  # rows, since a matrix would have fitted

    def wants_matrix(self, live: int, urgent: Array) -> bool:
        """Yes once it fits, and searches would have cost a good part of what filling it does."""
        xp, n, needed = namespace(self._X), len(self._X), 8 * live * live
        if live == n or (xp is np and needed > HOST_MATRIX) or not memory.fits(xp, needed):
            return False
        self._searched += int(self.groups.sizes[urgent].sum())
        return self._searched > _SEARCH_SHARE * n or 10 * live < n

    def join(self, merges: Merges) -> None:
        for name in ("groups", "_from_large"):
            self.__dict__.pop(name, None)

    @cached_property
    def groups(self) -> Groups:
        xp, owner, n = namespace(self._X), self.owner[:-1], len(self._X)
        members = xp.sort(owner.astype("int64") << 32 | xp.arange(n)) & (2**32 - 1)
        sizes, shares = xp.bincount(owner, minlength=n), xp.ones(n)
        if self.method.averages:
            shares = self._row_weights[members] / self.weights[owner[members]]
        return Groups(members, shares, sizes.cumsum() - sizes, sizes)

    @cached_property
    def _from_large(self) -> dict[int, Array]:
        return self._large.costs(self.groups, self.owner[:-1], self.weights)

    def costs(self, clusters: Array, listed: Array) -> Array:
        xp, own, rest = namespace(listed), clusters[:, None], listed
        for c in self._from_large:
            rest = xp.where((listed == c) | (own == c), -1, rest)
        found = kernels.group_pairs(self._X, self._metric, self.method, self.groups, clusters, rest)
        for c, costs in self._from_large.items():
            found = xp.where(listed == c, costs[own], xp.where(own == c, costs[listed], found))
        return found

    def among(self, clusters: Array) -> Array:
        groups = self._without_large(clusters)
        found = self._fill(groups, groups)
        for place, costs in self._large_among(clusters):
            found[place] = found[:, place] = costs[clusters]
        return found

    def _large_among(self, clusters: Array) -> Iterator[tuple[int, Array]]:
        for c, costs in self._from_large.items():
            for place in namespace(clusters).nonzero(clusters == c)[0].tolist():
                yield place, costs

    def _without_large(self, clusters: Array) -> Groups:
        """These clusters, each large one cut to a single member as its costs are known."""
        groups = self.groups.take(clusters)
        for place, _ in self._large_among(clusters):
            groups.sizes[place] = 1
        return groups

    def search(self, clusters: Array, live: Array, count: int, effort: int) -> tuple[Array, Array]:
        xp, (n, d) = namespace(live), self._X.shape
        if len(live) == n:
            points = Points(self._X, self.owner[:-1])
            listed, _, radius = self._searcher.search(points, clusters, count, effort)
            return listed, self._metric.finish(xp, radius, d, self._metric.power)
        listed, radius = xp.empty((len(clusters), count), "int32"), xp.empty(len(clusters))
        everyone, own = self._without_large(live), xp.searchsorted(live, clusters)
        for part in memory.slabs(xp, 8 * len(live), len(clusters)):
            costs = self._fill(self._without_large(clusters[part]), everyone)
            for place, known in self._large_among(live):
                costs[:, place] = known[clusters[part]]
            for place, known in self._large_among(clusters[part]):
                costs[place] = known[live]
            costs[xp.arange(len(costs)), own[part]] = xp.inf
            places, costs = least_in_rows(costs, count, stable=False)
            listed[part], radius[part] = xp.where(costs < xp.inf, live[places], -1), costs[:, -1]
        return listed, radius
