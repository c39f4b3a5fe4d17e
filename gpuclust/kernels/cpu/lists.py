"""Sorted lists of the best columns. Queries lie across the lanes, each with its own list."""

from typing import Any

import numpy as np

from gpuclust.formulas.linkages import centroid_cost
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import frozen
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.tiles import SWEEP, aligned, lanes_of, new_tiles, swept_rows, tile_ranks
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import F64, I32, Value
from gpuclust.kernels.records import Points

MOST_INSERTED = 400  # longer lists are quicker to sort than to keep in order


def fields_of(points: Points) -> tuple[np.ndarray | None, ...]:
    return tuple(None if field is None else frozen(field) for field in points)


def new_lists(count: int, dtype: str) -> tuple[np.ndarray, ...]:
    """The costs, their columns, and room for the costs on offer."""
    costs = new_tiles((count,), dtype)
    return costs, aligned(costs.shape, "int32"), new_tiles((SWEEP,), dtype)


@traced
def open_lists(lists: Any, queries: Any, start: Value, stop: Value) -> list[Any]:
    """Empty the lists, and return the lanes' limit, group, spread and inverse_weight."""
    costs, columns, _ = lists
    lanes = lanes_of(costs)
    live = first_lanes(stop - start, lanes)
    limit = ops.where(live, ops.cast(np.inf, costs.element), -1)  # idle lanes accept nothing

    def empty(place: Value, _: Any) -> list[Value]:
        costs[place], columns[place] = limit, ops.cast(-1, I32, lanes)
        return []

    ops.fold(0, costs.shape[0], 1, [], empty)
    return [limit, [limit if f is None else f.load(start, lanes, live) for f in queries[1:]]]


def costs_of(offered: list[Value], own: Any, fields: Any, rows: list[Value]) -> list[Value]:
    """Ranks as costs, given the lanes' own group, spread and inverse_weight, and those of `rows`."""
    group, spread, inverse_weight = fields
    if spread is not None:
        offered = [
            centroid_cost(rank, own[1], spread[row], own[2], inverse_weight[row])
            for rank, row in zip(offered, rows, strict=True)
        ]
    if group is not None:
        offered = [
            ops.where(own[0] == group[row], np.inf, cost)
            for cost, row in zip(offered, rows, strict=True)
        ]
    return offered


@traced
def offer(
    metric: Specialised, tile: Memory, own: Any, columns: Any, span: Any, lists: Any, limit: Value
) -> Value:
    """Offer the next few columns to the lists, and return each lane's cost to beat."""
    Y, (first, stop), (costs, found, offers) = columns[0], span, lists
    lanes, last, rows = lanes_of(tile), costs.shape[0] - 1, swept_rows(None, first, stop)
    offered = tile_ranks(metric, tile, Y, rows, deciding=tile.element == F64)
    offered = costs_of(offered, own, columns[1:], rows)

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
def close_lists(lists: Any, start: Value, stop: Value, out: Any) -> None:
    def one_query(query: Value, _: Any) -> list[Value]:
        def one_place(place: Value, _: Any) -> list[Value]:
            out[0][query, place] = lists[1][place, query - start]
            out[1][query, place] = lists[0][place, query - start]
            return []

        return ops.fold(0, lists[0].shape[0], 1, [], one_place)

    ops.fold(start, stop, 1, [], one_query)
