"""Self-checks of the kernels for distances and searches."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda import settings
from gpuclust.kernels.cuda.self_checks.side import OTHERS, ROUNDING, ROWS, WIDEST, Result, Side
from gpuclust.kernels.portable import nearby, search
from gpuclust.kernels.records import Points


def _accuracy(out: Array) -> float:
    return 1e-5 if out.itemsize == 4 else ROUNDING


def _deciding(metric: Metric) -> float:
    """Libraries round a fractional power differently."""
    return 0 if metric.power in (0, 1, 2) else ROUNDING


def fill(side: Side, X: Array, Y: Array, metric: Metric, out: Array) -> Result:
    left, right = side.rows(X, 2, OTHERS, metric=metric), side.rows(Y, 1, 5, metric=metric)
    across, within = (side.xp.empty((2, OTHERS, m), out.dtype) for m in (5, OTHERS))
    side.run(left, right, metric, across)
    side.run(left, left, metric, within)
    return [across, within], _accuracy(out)


def fill_condensed(side: Side, X: Array, metric: Metric, out: Array) -> Result:
    found = side.xp.empty((2, OTHERS * (OTHERS - 1) // 2), out.dtype)
    side.run(side.rows(X, 2, OTHERS, metric=metric), metric, found)
    return [found], _accuracy(out)


def pairs(side: Side, X: Array, Y: Array, metric: Metric, i: Array, j: Array) -> Result:
    rows = side.rows(X, 9, metric=metric), side.rows(Y, 5, metric=metric)
    listed = side.numbers(0, 9, i, OTHERS), side.numbers(-1, 5, j, OTHERS, 3)
    return [side.run(*rows, metric, *listed)], _deciding(metric)


def best_columns(
    side: Side,
    queries: Points,
    columns: Points,
    metric: Metric,
    count: int,
    frame: Frame | None = None,
) -> Result:
    """Lists of one span of the columns and of many are joined by different code."""
    job = queries, columns, metric, min(count, ROWS), frame
    spanned = settings.LEAST_SPAN * (settings.MOST_KEPT // settings.kept(count) + 1)
    found = *_lists(side, *job, 20, ROWS), *_lists(side, *job, 2, spanned)
    return found, 0 if frame else _deciding(metric)


def _lists(
    side: Side,
    queries: Points,
    columns: Points,
    metric: Metric,
    count: int,
    frame: Any,
    q: int,
    m: int,
) -> Any:
    asking, asked = _points(side, queries, q, metric), _points(side, columns, m, metric)
    d = asked.rows.shape[1]
    if frame is None:
        return side.run(asking, asked, metric, count)
    index, floors = map(to_host, side.run(asking, asked, metric, count, side.frame(d)))
    left, right = (Points(*(f if f is None else to_host(f) for f in p)) for p in (asking, asked))
    order, costs = search.best_columns(left, right, metric, m)
    listed = np.where(order[:, None] == index[..., None], costs[:, None], np.inf).min(axis=2)
    return [floors <= costs[:, :count], listed <= floors + 1e-6 * (d + 8) * d]


def best_nearby(
    side: Side, queries: Points, places: Array, columns: Points, metric: Metric, count: int
) -> Result:
    """Just enough rows to be searched by a plan. They are in order along one column."""
    m = (nearby.REACH.get(columns.rows.shape[1], 0) + 1) * nearby.LEAF + 9
    asked, places = _points(side, columns, m, metric), side.put(np.array([0, 1, m - 1]), places)
    asked.rows[:, 0] = side.put(np.arange(m) / 64, columns.rows)
    return [side.run(asked.take(places), places, asked, metric, count)[1]], _deciding(metric)


def _points(side: Side, like: Points, n: int, metric: Metric) -> Points:
    shape = side.between(0, 1, like.spread, n), side.between(0.5, 1, like.inverse_weight, n)
    return Points(side.rows(like.rows, n, metric=metric), side.numbers(0, 9, like.group, n), *shape)


def _list_of(queries: Points, *rest: Any) -> tuple[int, int]:
    count = next(int(value) for value in rest if isinstance(value, int | np.integer))
    return min(queries.rows.shape[1], WIDEST), settings.kept(min(count, 2 * settings.MOST_KEPT))


CHECKS = fill, fill_condensed, pairs, best_columns, best_nearby
VARIANTS: dict[str, Callable[..., Any]] = {"best_columns": _list_of, "best_nearby": _list_of}
