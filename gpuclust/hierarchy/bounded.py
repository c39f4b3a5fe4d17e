"""Complete and average linkage that skip the pairs of rows which cannot matter.

A search pools the costs only of clusters whose centroids are near enough (`formulas.bounds`).
Every pair of rows is still measured in the end, but most only once, to fill the closing matrix.
"""

from math import sqrt

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.bounds import counts_variance
from gpuclust.formulas.linkages import LINKAGES, Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.hierarchy.centroids import rows_as_centroids
from gpuclust.hierarchy.members import MemberStore
from gpuclust.hierarchy.routes import FEW_COLUMNS
from gpuclust.hierarchy.screen import ChordScreen, MemberScreen, can_screen
from gpuclust.hierarchy.tuning import Tuning
from gpuclust.kernels.records import Groups, Merges, Outlines, Shortlist

_COPIES = 6  # of the rows: centroids, their offsets, and what a search takes of them
_NARROW = 32  # columns, up to which bounds rule out most clusters even in noise


def bounds_pay(X: Array, metric: Metric, ordered: bool, tuning: Tuning) -> bool:
    """Whether the metric has bounds, there is room for centroids, and the kernels gain by them."""
    xp = namespace(X)
    on_gpu = xp is not np
    if isinstance(X, kernels.SparseRows):  # whose centroids would be dense
        return False
    has_bounds = metric.normed or (ordered and metric.coordinates)
    if not has_bounds or (on_gpu and len(X) < tuning.rows_for_bounds_on_a_gpu):
        return False
    if not ordered and kernels.searches_by_plan(on_gpu):
        return False
    return memory.is_free(xp, _COPIES * X.nbytes)


class BoundedStore(MemberStore):
    """A `MemberStore` that also keeps each cluster's centroid."""

    def __init__(
        self,
        X: Array,
        weights: Array,
        method: Linkage,
        metric: Metric,
        frame: Frame,
        ordered: bool,
        tuning: Tuning,
    ) -> None:
        super().__init__(X, weights, method, metric, frame, ordered, tuning)
        self._coordinates = self._xp.ascontiguousarray(metric.coordinates_of(X))
        n, d = self._coordinates.shape
        self.urgent_share = 1.0 if ordered else 0.3
        self._ordered = ordered
        self._centroids = rows_as_centroids(self._coordinates, self._xp.zeros(d), np.full(n, 0.5))
        self._bounds_help = True
        self._measured_pairs = 0.0  # by bounded searches
        # Only Numba's bounded search gains by float32, and not in a few columns.
        gains = d > FEW_COLUMNS and not kernels.searches_by_plan(on_gpu=self._xp is not np)
        screens = gains and can_screen(metric, frame)
        self._chords = ChordScreen(self._coordinates, method) if metric.coordinates else None
        self._screen = MemberScreen(X, metric, method, frame) if screens else self._chords

    @staticmethod
    def _list_length(X: Array, ordered: bool, tuning: Tuning) -> int:
        if ordered:
            return tuning.pruned_list_length
        is_narrow = X.shape[1] <= _NARROW
        return tuning.bounded_list_length if is_narrow else tuning.member_list_length

    @property
    def _is_bounded(self) -> bool:
        """A large cluster's centroid is near all others, so no bound spares them its members."""
        return self._bounds_help and not self._large_costs

    def merge_level(self, merges: Merges) -> None:
        super().merge_level(merges)
        # Under average linkage, a centroid's spread is its cluster's variance.
        kernels.join_centroids(self._centroids, LINKAGES["average"], merges, self.weights)

    def _cheapest(
        self, clusters: Array, live: Array, count: int, screen: MemberScreen | None
    ) -> Shortlist:
        if not self._is_bounded or (screen is None and not self._metric.normed):
            return super()._cheapest(clusters, live, count, screen)
        return self._bounded_search(self._groups, clusters, live, count, screen)

    def _bounded_search(
        self, groups: Groups, clusters: Array, live: Array, count: int, screen: MemberScreen | None
    ) -> Shortlist:
        """`cheapest_groups`, on the store's rows or on those of a screen."""
        rows, metric = (self._X, self._metric) if screen is None else (screen.rows, screen.metric)
        outlines = self._outlines(metric)
        if screen is not None:
            outlines = outlines._replace(centroids=outlines.centroids - screen.origin)
        hints = None if self._ordered else self._last_candidates(clusters)
        found, pairs = kernels.cheapest_groups(
            rows, metric, self.method, groups, outlines, clusters, live, count, hints
        )
        measured = float(pairs.sum())
        self._measured_pairs += measured
        if not self._ordered and measured > len(rows) * float(groups.sizes[clusters].sum()):
            # That is more than all pairs of members, as in wide noise. It only gets worse.
            self._bounds_help = False
            self.urgent_share = MemberStore.urgent_share
        return found

    def _last_candidates(self, clusters: Array) -> Array:
        """The other clusters that now hold what these ones last listed."""
        listed = self.lists.owner[self.lists.rows[clusters, : self._length]]
        return self._xp.where(listed == clusters[:, None], -1, listed)

    def _outlines(self, metric: Metric) -> Outlines:
        centroids = self._centroids
        n, d = self._coordinates.shape
        is_counted = counts_variance(metric, self.method)
        return Outlines(
            centroids.rounded,
            # The errors are Euclidean, and no norm of a metric is over sqrt(d) times that one.
            errors=2 * sqrt(d) * centroids.errors,
            variances=centroids.spread if is_counted else self._xp.zeros(n),
        )

    def wants_matrix(self, clusters: Array, urgent: Array) -> bool:
        """Yes if it fits, and searches have cost a good part of filling it."""
        if not self._is_bounded:
            return super().wants_matrix(clusters, urgent)
        if not self._matrix_fits(len(clusters)):
            return False
        rows = float(self._groups.sizes.take(clusters).sum())
        worth = self._tuning.measured_share_before_matrix * rows * rows / 2 + len(clusters) ** 2
        return self._measured_pairs > worth
