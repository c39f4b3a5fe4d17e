"""The best few columns per query. Queries lie across the lanes, each with its own sorted list."""

from typing import Any

import numpy as np

from gpuclust.backend import threads
from gpuclust.formulas.linkages import centroid_cost
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame, difference_floor
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.distances import metric_token, pair_cost
from gpuclust.kernels.cpu.jit import frozen, loop
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.tiles import (
    LANES32,
    SWEEP,
    aligned,
    lanes_of,
    load_tile,
    new_tiles,
    swept_rows,
    tile_ranks,
)
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import F64, I32, Value
from gpuclust.kernels.portable import search as by_sorting
from gpuclust.kernels.records import Plan, Points

_MOST_INSERTED = 400  # longer lists are quicker to sort than to keep in order
_SCREEN_FROM = 16  # queries; for fewer, converting the columns costs more than it saves


@traced
def _open_lists(lists: Any, queries: Any, start: Value, stop: Value) -> list[Any]:
    """Empty the lists, and return the lanes' limit, group, spread and lightness."""
    costs, columns, _ = lists
    lanes = lanes_of(costs)
    live = first_lanes(stop - start, lanes)
    limit = ops.where(live, ops.cast(np.inf, costs.element), -1)  # idle lanes accept nothing

    def empty(place: Value, _: Any) -> list[Value]:
        costs[place], columns[place] = limit, ops.cast(-1, I32, lanes)
        return []

    ops.fold(0, costs.shape[0], 1, [], empty)
    return [limit, [limit if f is None else f.load(start, lanes, live) for f in queries[1:]]]


@traced
def _offer(
    metric: Specialised, tile: Memory, own: Any, columns: Any, span: Any, lists: Any, limit: Value
) -> Value:
    """Offer the next few columns to the lists, and return each lane's cost to beat."""
    (Y, group, spread, lightness), (first, stop), (costs, found, offers) = columns, span, lists
    lanes, last, rows = lanes_of(tile), costs.shape[0] - 1, swept_rows(None, first, stop)
    offered = tile_ranks(metric, tile, Y, rows, deciding=tile.element == F64)
    if spread is not None:
        offered = [
            centroid_cost(rank, own[1], spread[row], own[2], lightness[row])
            for rank, row in zip(offered, rows, strict=True)
        ]
    if group is not None:
        offered = [
            ops.where(own[0] == group[row], np.inf, cost)
            for cost, row in zip(offered, rows, strict=True)
        ]

    def insert(i: Value, _: Any) -> list[Value]:
        cost, column = offers.load(i, lanes), ops.cast(first + i, I32, lanes)

        def shift(step: Value, below: list[Value]) -> list[Value]:
            place = last - step
            above = costs.load(place - 1, lanes), found.load(place - 1, lanes)
            passes, enters = cost < above[0], cost < below[0]
            costs[place] = ops.maximum(above[0], ops.minimum(cost, below[0]))
            found[place] = ops.where(passes, above[1], ops.where(enters, column, below[1]))
            return list(above)

        with ops.when(ops.bits(cost < costs.load(last, lanes)) != 0):
            top = ops.fold(0, last, 1, [costs.load(last, lanes), found.load(last, lanes)], shift)
            costs[0], found[0] = ops.minimum(cost, top[0]), ops.where(cost < top[0], column, top[1])
        return []

    least = offered[0]
    for cost in offered[1:]:
        least = ops.minimum(least, cost)
    with ops.when(ops.bits(least < limit) != 0):
        for i, cost in enumerate(offered):
            offers[i] = cost
        ops.fold(0, ops.minimum(stop - first, SWEEP), 1, [], insert)
    return costs.load(last, lanes)


@traced
def _any_above(limit: Value, floor: Value) -> Value:
    return ops.bits(ops.cast(limit, F64) > floor) != 0


@loop
def _search(
    metric: Any, queries: Any, columns: Any, plan: Any, tile: Any, lists: Any, out: Any
) -> None:
    bounds, leaves, floors, leaf = plan
    lanes, m = tile.shape[1], len(columns[0])
    for run in range(len(leaves)):
        for start in range(bounds[run], bounds[run + 1], lanes):
            stop = min(start + lanes, bounds[run + 1])
            load_tile(tile, queries[0], None, start, stop, None)
            limit, own = _open_lists(lists, queries, start, stop)
            for r in range(leaves.shape[1]):
                if leaves[run, r] < 0 or not _any_above(limit, floors[run, r]):
                    break
                end = min((leaves[run, r] + 1) * leaf, m)
                for first in range(leaves[run, r] * leaf, end, SWEEP):
                    limit = _offer(metric, tile, own, columns, (first, end), lists, limit)
            for lane in range(stop - start):
                for place in range(len(lists[0])):
                    out[0][start + lane, place] = lists[1][place, lane]
                    out[1][start + lane, place] = lists[0][place, lane]


def _in_frame(points: Points, frame: Frame) -> Points:
    rows = np.empty(points.rows.shape, dtype="float32")
    _to_frame(frozen(points.rows), frame.origin, frame.scale, rows)
    if points.spread is None or points.lightness is None:
        return Points(rows, points.group)
    spread = (points.spread * frame.scale**2).astype("float32")
    return Points(rows, points.group, spread, points.lightness.astype("float32"))


@loop
def _to_frame(X: Any, origin: Any, scale: float, out: Any) -> None:
    for i in range(len(X)):
        for j in range(X.shape[1]):
            out[i, j] = (X[i, j] - origin[j]) * scale


def best_columns(
    queries: Points,
    columns: Points,
    metric: Metric,
    count: int,
    frame: Frame | None = None,
    plan: Plan | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    q, d = queries.rows.shape
    if count > _MOST_INSERTED and plan is None:
        return by_sorting.best_columns(queries, columns, metric, count, frame)
    if frame is None or plan is not None or q < _SCREEN_FROM:
        return _run_search(queries, columns, metric, count, plan, "float64")
    framed = _in_frame(columns, frame)
    asking = framed if queries is columns else _in_frame(queries, frame)
    index, cost = _run_search(asking, framed, metric, count, None, "float32")
    norm = np.sqrt(np.einsum("ij,ij->i", asking.rows, asking.rows, dtype="float64"))
    leverage = 1 if queries.lightness is None else np.minimum(queries.lightness, 1)[:, None] ** -0.5
    return index, difference_floor(np, cost, norm[:, None], leverage, d) / frame.scale**2


def _run_search(
    queries: Points, columns: Points, metric: Metric, count: int, plan: Plan | None, dtype: str
) -> tuple[np.ndarray, np.ndarray]:
    (q, d), m = queries.rows.shape, len(columns.rows)
    out = np.empty((q, count), dtype="int32"), np.empty((q, count))
    sides = [tuple(None if f is None else frozen(f) for f in side) for side in (queries, columns)]
    cost = pair_cost(metric, d, np.dtype(dtype).itemsize)

    def search(*part: Any) -> None:
        tile, costs, offers = (new_tiles((rows,), dtype) for rows in (d, count, SWEEP))
        lists = costs, aligned(costs.shape, "int32"), offers
        _search(metric_token(metric), *sides, part, tile, lists, out)

    def everywhere(start: int, stop: int) -> None:
        search(np.array([start, stop]), np.zeros((1, 1), dtype="int32"), np.full((1, 1), -1.0), m)

    def planned(start: int, stop: int) -> None:
        assert plan is not None
        search(
            plan.bounds[start : stop + 1],
            plan.leaves[start:stop],
            plan.floors[start:stop],
            plan.leaf,
        )

    if plan is None:
        threads.run(everywhere, threads.spans(q, m * cost + 20 * count * count, LANES32))
    else:
        runs, reach = plan.leaves.shape
        threads.run(planned, threads.spans(runs, max(q / runs, LANES32) * reach * plan.leaf * cost))
    return out


@loop
def _skip_own_group(rows: Any, group: Any, lists: Any, place: Any, target: Any) -> None:
    for row in rows:
        while target[row] >= 0 and group[target[row]] == group[row]:
            place[row] += 1
            target[row] = lists[place[row]]


def skip_own_group(
    rows: np.ndarray, group: np.ndarray, lists: np.ndarray, place: np.ndarray, target: np.ndarray
) -> None:
    def task(start: int, stop: int) -> None:
        _skip_own_group(rows[start:stop], group, lists, place, target)

    threads.run(task, threads.spans(len(rows), 20))
