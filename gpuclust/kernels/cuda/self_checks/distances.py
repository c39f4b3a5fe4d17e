"""Self-checks of the kernels for distances and searches."""

from collections.abc import Callable, Hashable

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.formulas.metrics import CITYBLOCK, EUCLIDEAN, SQEUCLIDEAN, Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda import settings
from gpuclust.kernels.cuda.self_checks.side import (
    FLOAT32_ROUNDING,
    OTHERS,
    ROUNDING,
    ROWS,
    WIDEST,
    Result,
    Side,
    put_in_order,
)
from gpuclust.kernels.portable import nearby, search
from gpuclust.kernels.records import Points

_QUERIES = 9


def _matrix_tolerance(out: Array) -> float:
    return FLOAT32_ROUNDING if out.itemsize == 4 else ROUNDING


def _deciding_tolerance(metric: Metric) -> float:
    """Deciding values must be equal, except that libraries round other powers differently."""
    return 0 if metric.power in (0, 1, 2) else ROUNDING


def fill(side: Side, X: Array, Y: Array, metric: Metric, out: Array) -> Result:
    """Two batches against one, and against themselves if the call's types allow that."""
    left = side.rows(X, 2, OTHERS, metric=metric)
    others = [side.rows(Y, 1, 5, metric=metric)]
    if X.dtype == Y.dtype:
        others.append(left)
    matrices = [side.xp.empty((2, OTHERS, right.shape[1]), out.dtype) for right in others]
    for right, matrix in zip(others, matrices, strict=True):
        side.run(left, right, metric, matrix)
    return matrices, _matrix_tolerance(out)


def fill_condensed(side: Side, X: Array, metric: Metric, out: Array) -> Result:
    condensed = side.xp.empty((2, OTHERS * (OTHERS - 1) // 2), out.dtype)
    side.run(side.rows(X, 2, OTHERS, metric=metric), metric, condensed)
    return [condensed], _matrix_tolerance(out)


def pairs(side: Side, X: Array, Y: Array, metric: Metric, i: Array, j: Array) -> Result:
    """Some of the pairs are absent."""
    values = side.run(
        side.rows(X, 9, metric=metric),
        side.rows(Y, 5, metric=metric),
        metric,
        side.numbers(0, 9, i, OTHERS),
        side.numbers(-1, 5, j, OTHERS, 3),
    )
    return [values], _deciding_tolerance(metric)


def best_columns(
    side: Side,
    queries: Points,
    columns: Points,
    metric: Metric,
    count: int,
    frame: Frame | None = None,
) -> Result:
    """A few queries, among enough columns for two spans.

    Each query lies on a column, where a product cancels and only its error bound keeps it low.
    """
    count = min(count, ROWS)
    asking = _points(side, queries, _QUERIES, metric)
    searched = _points(side, columns, 2 * settings.LEAST_SPAN + 9, metric)
    searched.rows[:_QUERIES] = asking.rows.astype(columns.rows.dtype)
    if asking.spread is not None and searched.spread is not None:
        asking.spread[:] = 0
        searched.spread[:_QUERIES] = 0
    queries = _put(side, asking, like=queries)
    columns = _put(side, searched, like=columns)
    if frame is None:
        return side.run(queries, columns, metric, count), _deciding_tolerance(metric)

    # Screens need not agree with each other, so each side's is held to the deciding values.
    m, d = columns.rows.shape
    index, bounds = map(to_host, side.run(queries, columns, metric, count, side.frame(d)))
    order, costs = search.best_columns(asking, searched, metric, m)
    is_listed = order[:, None, :] == index[:, :, None]
    listed_costs = np.where(is_listed, costs[:, None, :], np.inf).min(axis=2)
    bounds_hold = bounds <= costs[:, :count]
    bounds_are_close = listed_costs <= bounds + 1e-4 * (d + 1)
    return [bounds_hold, bounds_are_close], 0


def best_nearby(
    side: Side, queries: Points, places: Array, columns: Points, metric: Metric, count: int
) -> Result:
    """Just enough rows to be searched by a plan. They are in order along their first column."""
    d = metric.coordinates or columns.rows.shape[1]
    m = (nearby.REACH.get(d, 0) + 1) * nearby.LEAF + 9
    points = _points(side, columns, m, metric)
    put_in_order(points.rows, metric)
    asking = np.array([0, 1, m - 1])
    _, costs = side.run(
        _put(side, points.take(asking), like=queries),
        side.put(asking, places),
        _put(side, points, like=columns),
        metric,
        count,
    )
    return [costs], _deciding_tolerance(metric)


def _points(side: Side, like: Points, n: int, metric: Metric) -> Points:
    """Random points on the host, with the fields of `like`."""
    host = Side(side.run, np)
    host.random = side.random
    return Points(
        rows=host.rows(like.rows, n, metric=metric),
        group=host.numbers(0, 9, like.group, n),
        spread=host.between(0, 1, like.spread, n),
        inverse_weight=host.between(0.5, 1, like.inverse_weight, n),
    )


def _put(side: Side, points: Points, like: Points) -> Points:
    """Host points on a side, in the dtypes of `like`."""
    optional = (
        None if values is None else side.put(values, field)
        for values, field in zip(points[1:], like[1:], strict=True)
    )
    return Points(side.put(points.rows, like.rows), *optional)


def _search_shape(
    queries: Points, columns: Points, metric: Metric, count: int, frame: Frame | None = None
) -> tuple[int, int]:
    """The width, and the length of the lists. All that are too long for Triton count as one."""
    length = settings.list_length(min(count, settings.LONGEST_LIST + 1))
    return min(queries.rows.shape[1], WIDEST), length


def _nearby_shape(
    queries: Points, places: Array, columns: Points, metric: Metric, count: int
) -> tuple[int, int]:
    return _search_shape(queries, columns, metric, count)


def _clusters(d: int) -> Points:
    """Points with all their fields, as Ward's linkage searches them."""
    return Points(np.zeros((1, d)), np.zeros(1, "int32"), np.zeros(1), np.ones(1))


_ROW = np.zeros((1, 9))
_BATCH = np.zeros((1, 1, 9))
_NARROW_BATCH = _BATCH.astype("float32")
_PLACE = np.zeros(1, "int64")

CHECKS = fill, fill_condensed, pairs, best_columns, best_nearby
VARIANTS: dict[str, Callable[..., Hashable]] = {
    "best_columns": _search_shape,
    "best_nearby": _nearby_shape,
}
EXAMPLES = {
    "fill float64": (_BATCH, _BATCH, EUCLIDEAN, _BATCH),
    "fill float32": (_NARROW_BATCH, _NARROW_BATCH, EUCLIDEAN, _NARROW_BATCH),
    "fill_condensed": (_BATCH, CITYBLOCK, _ROW),
    "pairs": (_ROW, _ROW, SQEUCLIDEAN, _PLACE, np.zeros((1, 1), "int32")),
    "best_columns direct": (Points(_ROW), Points(_ROW), CITYBLOCK, 4),
    "best_columns screened": (
        _clusters(32),
        _clusters(32),
        SQEUCLIDEAN,
        16,
        Frame(np.zeros(32), 1.0),
    ),
    "best_nearby": (_clusters(2), _PLACE, _clusters(2), SQEUCLIDEAN, 8),
}
