"""Certified candidates: a few near points for each query, and a radius that bounds the rest."""

from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.distance import tuning
from gpuclust.distance.order import prunes
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.records import Points

_QUERIES_PER_PROBE = 32  # with fewer, a wasted screen costs less than probing it first


class Candidates(NamedTuple):
    """The result of a search. No point that a query does not list costs less than its `radius`."""

    columns: Array  # (q, count) int32, -1 where there is none
    costs: Array  # (q, count), rising
    screened: bool  # whether the costs are only a screen's lower bounds

    @property
    def radius(self) -> Array:
        return self.costs[:, -1]


class Searcher:
    """Searches of some rows among themselves, each by the cheapest kernel that will do.

    A search prunes by bounding box, or screens all rows in low precision, or compares all rows in
    float64.
    """

    def __init__(self, metric: Metric, frame: Frame | None, ordered: bool) -> None:
        """`ordered` says that the rows are in `kd_order`, because `prunes` found that it pays."""
        self._metric = metric
        self._frame = frame if metric.squares else None
        self._ordered = ordered
        self._screen_passed_probe = False

    def search(
        self,
        points: Points,
        queries: Array,
        count: int,
        effort: int = 0,
        among: Array | None = None,
    ) -> Candidates:
        """`count` candidates for each of `queries`, which are sorted indices into `points`.

        With an `effort` above 0, nothing is screened. `among` limits the search to some points: it
        is sorted too, and includes the queries. The candidates are then places in `among`.
        """
        columns = points if among is None else _taken(points, among)
        asking = columns if len(queries) == len(columns.rows) else _taken(points, queries)
        screens = effort == 0 and self._should_screen(asking, columns, count)
        if screens:
            index, costs = kernels.best_columns(asking, columns, self._metric, count, self._frame)
        elif self._ordered:
            places = queries if among is None else among.searchsorted(queries)
            index, costs = kernels.best_nearby(asking, places, columns, self._metric, count)
        else:
            index, costs = kernels.best_columns(asking, columns, self._metric, count)
        return Candidates(index, costs, screens)

    def _should_screen(self, asking: Points, columns: Points, count: int) -> bool:
        if self._frame is None:
            return False
        # Pruning paid for short lists of rows, but may not for long ones, or once clusters grow.
        if self._ordered and prunes(asking, columns, self._metric, count):
            return False
        is_small = len(asking.rows) < _QUERIES_PER_PROBE * tuning.SEARCH.screen_probes
        if self._screen_passed_probe or is_small:
            return True
        # Merges only move clusters apart, so a screen that resolves them once goes on doing so.
        self._screen_passed_probe = self._screen_resolves(asking, columns, count)
        return self._screen_passed_probe

    def _screen_resolves(self, asking: Points, columns: Points, count: int) -> bool:
        """Whether float32 tells near rows apart, which it cannot in far-apart tight groups."""
        probes = tuning.SEARCH.screen_probes
        evenly_spaced = np.arange(probes) * (len(asking.rows) // probes)
        sample = kernels.take_points(asking, move(evenly_spaced, namespace(asking.rows)))
        _, floors = kernels.best_columns(sample, columns, self._metric, count, self._frame)
        _, costs = kernels.best_columns(sample, columns, self._metric, count)
        # For each probe, whether the screen's radius reaches past half of its true candidates.
        proves_half = to_host(floors)[:, -1] >= to_host(costs)[:, count // 2]
        return bool(proves_half.mean() > 0.5)


def _taken(points: Points, which: Array) -> Points:
    """The points with these distinct rising numbers, with no copy if that is all of them."""
    return points if len(which) == len(points.rows) else kernels.take_points(points, which)
