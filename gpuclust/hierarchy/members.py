"""The searching store for complete and average linkage with any metric."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, namespace
from gpuclust.distance.candidates import Searcher
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.hierarchy.large import GroupFill, LargeClusters
from gpuclust.hierarchy.lists import ListStore
from gpuclust.hierarchy.routes import rows_best_in_a_matrix
from gpuclust.hierarchy.screen import MemberScreen, can_screen
from gpuclust.hierarchy.store import Round
from gpuclust.hierarchy.tuning import Tuning
from gpuclust.kernels.records import Groups, Merges, Points, Shortlist

_FEWEST_TO_JUDGE_SCREEN = 16  # clusters in one search


class MemberStore(ListStore):
    """Keeps each cluster's rows. Costs are distances, pooled over all pairs of members.

    The costs of a large cluster are not pooled afresh, but read from `LargeClusters`.
    """

    urgent_share = 0.1  # low, as a search compares each member with every row
    pooling: Linkage | None = None  # what pools the members' distances, if not the method itself

    def __init__(
        self,
        X: Array,
        weights: Array,
        method: Linkage,
        metric: Metric,
        frame: Frame | None,
        ordered: bool,
        tuning: Tuning,
    ) -> None:
        """`ordered` says that the rows are in `kd_order`. With no `frame`, nothing is screened."""
        xp = namespace(X)
        super().__init__(xp, weights, method, self._list_length(X, ordered, tuning))
        self._X = X
        self._row_weights = move(weights, xp)
        self._metric = metric
        self._searcher = Searcher(metric, frame, ordered)
        self._tuning = tuning
        self._pooling = self.pooling or method
        self._fill = partial(kernels.group_fill, X, metric, self._pooling)
        self._large = LargeClusters(len(X), tuning.large_cluster, self._pooling, self._fill)
        self._large_costs: dict[int, Array] = {}
        self._groups = self._regrouped()
        self._searched_rows = 0  # counted from the round in which a matrix first fitted
        self._screen = None
        if xp is not np and frame is not None and can_screen(metric, frame):
            self._screen = MemberScreen(X, metric, method, frame)
        self._last_screened = 0  # the number of clusters in the last screened search

    @staticmethod
    def _list_length(X: Array, ordered: bool, tuning: Tuning) -> int:
        return tuning.member_list_length

    @property
    def _owner(self) -> Array:
        return self.lists.owner[:-1]

    def _regrouped(self) -> Groups:
        return kernels.group_members(self._owner, self._pooling, self._row_weights, self.weights)

    def wants_matrix(self, clusters: Array, urgent: Array) -> bool:
        """Yes if it fits, and either it is small or searches have cost a good part of filling it.

        Each call adds the `urgent` clusters' rows to the tally of those searched for.
        """
        n = len(self._X)
        if not self._matrix_fits(len(clusters)):
            return False
        if self._tuning.rows_per_cluster_before_matrix * len(clusters) < n:
            return True
        self._searched_rows += int(self._groups.sizes.take(urgent).sum())
        return self._searched_rows > self._tuning.searched_share_before_matrix * n

    def _matrix_fits(self, count: int) -> bool:
        needed = 8 * count * count
        is_modest = self._xp is not np or needed <= self._tuning.closing_matrix_bytes
        is_dense = not isinstance(self._X, kernels.SparseRows)
        is_best = is_dense and count < rows_best_in_a_matrix(self._metric, self._X.shape[1])
        return (is_modest or is_best) and memory.fits(self._xp, needed)

    def merge_level(self, merges: Merges) -> None:
        # The members are regrouped only once a round, in `merge`.
        self._large.note_level()

    def merge(self, round_: Round) -> None:
        super().merge(round_)
        self._groups = self._regrouped()
        self._large_costs = self._large.costs(self._groups, self._owner, self.weights)

    def costs(self, clusters: Array, candidates: Array) -> Array:
        xp = self._xp
        own = clusters[:, None]
        to_pool = candidates  # with -1, which the kernel skips, for each pair with a large cluster
        for large in self._large_costs:
            to_pool = xp.where((candidates == large) | (own == large), -1, to_pool)
        costs = kernels.group_pairs(
            self._X, self._metric, self._pooling, self._groups, clusters, to_pool
        )
        for large, known in self._large_costs.items():
            costs = xp.where(own == large, known[candidates], costs)
            costs = xp.where(candidates == large, known[own], costs)
        return costs

    def costs_among(self, clusters: Array) -> Array:
        return self._costs_between(clusters, clusters, self._fill)

    def shortlist(self, clusters: Array, live: Array, count: int, effort: int) -> Shortlist:
        n, d = self._X.shape
        if len(live) == n:  # every cluster is still one row, so a search of the rows will do
            found = self._searcher.search(self._single_rows(), clusters, count, effort)
            radius = self._metric.finish(self._xp, found.radius, d, self._metric.power)
            return Shortlist(clusters, found.columns, radius)

        # Give up a screen that leaves most clusters unproven, as in tight groups far apart.
        most_are_unproven = effort > 0 and 2 * len(clusters) > self._last_screened
        if most_are_unproven and self._last_screened >= _FEWEST_TO_JUDGE_SCREEN:
            self._screen = None
        if effort > 0 or self._screen is None:
            return self._cheapest(clusters, live, count, screen=None)
        self._last_screened = len(clusters)
        screened = self._cheapest(clusters, live, count, self._screen)
        return screened._replace(radius=self._screen.floor(screened.radius))

    def _single_rows(self) -> Points:
        """The clusters as points, before any has merged."""
        return Points(self._X, self._owner)

    def _cheapest(
        self, clusters: Array, live: Array, count: int, screen: MemberScreen | None
    ) -> Shortlist:
        """The `count` cheapest of the `live` clusters for each of `clusters`."""
        xp = self._xp
        fill = self._fill if screen is None else screen.fill
        parts = []
        for slab in memory.slabs(xp, 8 * len(live), len(clusters)):
            costs = self._costs_between(clusters[slab], live, fill)
            parts.append(kernels.cheapest_in_rows(costs, clusters[slab], live, count))
        if len(parts) == 1:
            return parts[0]
        candidates = xp.concatenate([part.candidates for part in parts])
        return Shortlist(clusters, candidates, xp.concatenate([part.radius for part in parts]))

    def _costs_between(self, rows: Array, columns: Array, fill: GroupFill) -> Array:
        """The costs from the clusters `rows` to the clusters `columns`."""
        row_groups = self._groups_to_pool(rows)
        column_groups = row_groups if columns is rows else self._groups_to_pool(columns)
        costs = fill(row_groups, column_groups)
        for place, known in self._large_among(columns):
            costs[:, place] = known[rows]
        for place, known in self._large_among(rows):
            costs[place] = known[columns]
        return costs

    def _groups_to_pool(self, clusters: Array) -> Groups:
        """These clusters, with each large one cut to a single member, as its costs are known."""
        groups = self._groups.take(clusters)
        for place, _ in self._large_among(clusters):
            groups.sizes[place] = 1
        return groups

    def _large_among(self, clusters: Array) -> Iterator[tuple[int, Array]]:
        """The place of each large cluster in a list, and its costs to all clusters."""
        for large, known in self._large_costs.items():
            (places,) = self._xp.nonzero(clusters == large)
            for place in places.tolist():
                yield place, known
