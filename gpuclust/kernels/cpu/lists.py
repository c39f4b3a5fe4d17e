"""Sorted lists of the best columns. Queries lie across the lanes, each with its own list."""

from typing import Generic, NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.linkages import centroid_cost
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import read_only, read_only_or_none
from gpuclust.kernels.cpu.memory import A, Memory, first_lanes
from gpuclust.kernels.cpu.tiles import SWEEP, lanes_of, new_tiles, swept_rows, tile_ranks
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import F64, I32, Value, Variable
from gpuclust.kernels.portable.aligned import aligned
from gpuclust.kernels.records import Points

MOST_INSERTED = 400  # longer lists are quicker to sort than to keep in order


class Attributes(NamedTuple, Generic[A]):
    """The optional fields of `Points`, which turn a rank into a cost."""

    group: A | None
    spread: A | None
    inverse_weight: A | None


class LoopPoints(NamedTuple, Generic[A]):
    """`Points`, as the loops take them."""

    rows: A
    attributes: Attributes[A]


class Lists(NamedTuple, Generic[A]):
    """The lists of a tile of queries, cheapest first."""

    costs: A  # (count, lanes)
    columns: A  # (count, lanes) int32
    offered: A  # (SWEEP, lanes): room for the costs of one sweep


class Found(NamedTuple, Generic[A]):
    """The result of a search, for all queries."""

    columns: A  # (q, count) int32
    costs: A  # (q, count) float64


def loop_points(points: Points) -> LoopPoints[Array]:
    attributes = Attributes(
        read_only_or_none(points.group),
        read_only_or_none(points.spread),
        read_only_or_none(points.inverse_weight),
    )
    return LoopPoints(read_only(points.rows), attributes)


def new_lists(count: int, dtype: str) -> Lists[Array]:
    costs = new_tiles((count,), dtype)
    return Lists(costs, aligned(costs.shape, "int32"), new_tiles((SWEEP,), dtype))


def new_found(q: int, count: int) -> Found[Array]:
    return Found(np.empty((q, count), dtype="int32"), np.empty((q, count)))


@traced
def empty_lists(lists: Lists[Memory], queries: Value) -> Value:
    """Empty the lists for a tile of this many queries, and return each lane's cost to beat."""
    lanes = lanes_of(lists.costs)
    infinity = ops.cast(np.inf, lists.costs.element)
    limit = ops.where(first_lanes(queries, lanes), infinity, -1)  # idle lanes accept nothing
    for place in ops.each(0, lists.costs.shape[0]):
        lists.costs[place] = limit
        lists.columns[place] = ops.cast(-1, I32, lanes)
    return limit


@traced
def tile_attributes(
    tile: Memory, attributes: Attributes[Memory], start: Value, stop: Value
) -> Attributes[Value]:
    """Those of the tile's queries, which begin at `start`, across the lanes."""
    lanes = lanes_of(tile)
    inside = first_lanes(stop - start, lanes)
    loaded = [None if array is None else array.load(start, lanes, inside) for array in attributes]
    return Attributes(*loaded)


def cost_of(rank: Value, own: Attributes[Value], others: Attributes[Memory], row: Value) -> Value:
    """The costs between the lanes' queries and one `row` of the others, given their ranks."""
    cost = rank
    if others.spread is not None and others.inverse_weight is not None:
        spread = others.spread[row]
        inverse_weight = others.inverse_weight[row]
        cost = centroid_cost(rank, own.spread, spread, own.inverse_weight, inverse_weight)
    if own.group is not None and others.group is not None:
        cost = ops.where(own.group == others.group[row], np.inf, cost)
    return cost


@traced
def offer(
    metric: Specialised,
    tile: Memory,
    own: Attributes[Value],
    columns: LoopPoints[Memory],
    start: Value,
    stop: Value,
    lists: Lists[Memory],
    limit: Value,
) -> Value:
    """Offer a sweep of columns to the lists, and return each lane's new cost to beat."""
    lanes = lanes_of(tile)
    last = lists.costs.shape[0] - 1
    swept = swept_rows(start, stop)
    ranks = tile_ranks(metric, tile, columns.rows, swept, deciding=tile.element == F64)
    costs = [
        cost_of(rank, own, columns.attributes, column)
        for rank, column in zip(ranks, swept, strict=True)
    ]
    least = costs[0]
    for cost in costs[1:]:
        least = ops.minimum(least, cost)
    # Once the lists hold good costs, this is rare.
    # The costs then go through memory, so that one copy of `_insert` serves.
    with ops.when(ops.any_lane(least < limit)):
        for i, cost in enumerate(costs):
            lists.offered[i] = cost
        for place in ops.each(0, ops.minimum(stop - start, SWEEP)):
            cost = lists.offered.load(place, lanes)
            with ops.when(ops.any_lane(cost < lists.costs.load(last, lanes))):
                _insert(lists, cost, ops.cast(start + place, I32, lanes))
    return lists.costs.load(last, lanes)


def _insert(lists: Lists[Memory], cost: Value, column: Value) -> None:
    """One step of an insertion sort in every lane, with no branch. Ties keep the earlier column."""
    lanes = cost.lanes
    last = lists.costs.shape[0] - 1
    old_cost = Variable(lists.costs.load(last, lanes))
    old_column = Variable(lists.columns.load(last, lanes))
    for step in ops.each(0, last):
        # A place takes the entry before it if the new one goes further up, or else the new one
        # if that is cheaper than its old one.
        place = last - step
        cost_before = lists.costs.load(place - 1, lanes)
        column_before = lists.columns.load(place - 1, lanes)
        cheaper = ops.where(cost < old_cost.value, column, old_column.value)
        lists.costs[place] = ops.maximum(cost_before, ops.minimum(cost, old_cost.value))
        lists.columns[place] = ops.where(cost < cost_before, column_before, cheaper)
        old_cost.value = cost_before
        old_column.value = column_before
    lists.costs[0] = ops.minimum(cost, old_cost.value)
    lists.columns[0] = ops.where(cost < old_cost.value, column, old_column.value)


@traced
def copy_lists(lists: Lists[Memory], start: Value, stop: Value, out: Found[Memory]) -> None:
    """Write out the lists of the queries from `start` to `stop`."""
    for query in ops.each(start, stop):
        for place in ops.each(0, lists.costs.shape[0]):
            out.columns[query, place] = lists.columns[place, query - start]
            out.costs[query, place] = lists.costs[place, query - start]
