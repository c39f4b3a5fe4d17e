"""Certified candidates: a few near points for each query, and a radius that bounds the rest."""

from typing import NamedTuple

from gpuclust import kernels
from gpuclust.backend.arrays import Array, namespace
from gpuclust.distance.order import prunes
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.records import Points

_PROBE = 64  # queries on which the screen is tried before it is trusted with many


class Candidates(NamedTuple):
    index: Array  # (q, count) int32, -1 where there is none
    costs: Array | None  # (q, count) rising deciding values, unless the search was a screen
    radius: Array  # (q,): no point that is not listed costs less


class Searcher:
    """Searches of some rows among themselves, as cheap as will do."""

    def __init__(self, metric: Metric, frame: Frame, ordered: bool) -> None:
        """`ordered` says that the rows are in `kd_order`."""
        self._metric, self._frame, self._ordered = (
            metric,
            frame if metric.squares else None,
            ordered,
        )

    def search(self, points: Points, queries: Array, count: int, effort: int = 0) -> Candidates:
        """Candidates for the rising row numbers `queries`. With `effort`, nothing is screened."""
        asking = points if len(queries) == len(points.rows) else points.take(queries)
        near = self._ordered and prunes(asking, points, self._metric, count)
        screens = not near and effort == 0 and self._screen_serves(asking, points, count)
        if self._ordered and not screens:
            index, costs = kernels.best_nearby(asking, queries, points, self._metric, count)
            return Candidates(index, costs, costs[:, -1].copy())
        frame = self._frame if screens else None
        index, costs = kernels.best_columns(asking, points, self._metric, count, frame)
        return Candidates(index, costs if frame is None else None, costs[:, -1].copy())

    def _screen_serves(self, asking: Points, points: Points, count: int) -> bool:
        """Whether float32 resolves near rows, which it cannot in far-apart tight groups."""
        if self._frame is None or len(asking.rows) < 32 * _PROBE:
            return self._frame is not None
        xp = namespace(points.rows)
        sample = asking.take(xp.arange(_PROBE) * (len(asking.rows) // _PROBE))
        floors = kernels.best_columns(sample, points, self._metric, count, self._frame)[1]
        costs = kernels.best_columns(sample, points, self._metric, count)[1]
        return bool((floors[:, -1] >= costs[:, count // 2]).mean() > 0.5)
