"""Searching rows that are in k-d order, where most can be skipped by bounding box.

The columns are cut into leaves of consecutive rows, and the queries into runs that lie close
together. Each run searches the leaves nearest to it. A query's answer stands if it is no farther
than the first leaf that was left out, and the other queries try again with more leaves.
"""

from collections.abc import Callable
from typing import NamedTuple

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, cast, namespace
from gpuclust.backend.by_label import least_by_label
from gpuclust.formulas.metrics import Metric, between_boxes
from gpuclust.kernels.portable.search import (
    best_columns,
    costs_of,
    least_in_rows,
    take_in_rows,
    with_column_axis,
)
from gpuclust.kernels.portable.terms import LISTED_VALUE_BYTES, ranks
from gpuclust.kernels.records import Points

LEAF = 128  # rows
# The leaves of a first try, by the rows' width: about as many as surround one leaf.
REACH = {1: 3, 2: 12, 3: 32, 4: 72, 5: 128, 6: 200}
_WIDER = 6  # times as many leaves on each new try

# The group of a box whose points are in several. The two differ, so they exclude nothing.
MIXED_LEAF = -1
MIXED_RUN = -2


class Plan(NamedTuple):
    """Which leaves of `leaf` consecutive columns each run of queries must search."""

    bounds: Array  # (runs + 1,) int64, into the queries
    leaves: Array  # (runs, r) int32, nearest first, -1 past the last
    floors: Array  # (runs, r): no cost between the run and the leaf is lower
    leaf: int


class Versions(NamedTuple):
    """A family's own versions of `boxes`, `best_columns` and `search_by_plan`."""

    boxes: Callable[..., Points]
    search: Callable[[Points, Points, Metric, int], tuple[Array, Array]]
    search_by_plan: Callable[[Points, Points, Metric, int, Plan], tuple[Array, Array]]


def best_nearby(
    queries: Points, places: Array, columns: Points, metric: Metric, count: int
) -> tuple[Array, Array]:
    """`best_columns` with no frame, but ties go to any column. The metric `has_boxes`.

    It is quick if the columns are in k-d order, and the queries have rising `places` in such an
    order of their own. Groups are not negative.
    """
    return best_nearby_by(
        Versions(boxes, best_columns, search_by_plan), queries, places, columns, metric, count
    )


def best_nearby_by(
    versions: Versions, queries: Points, places: Array, columns: Points, metric: Metric, count: int
) -> tuple[Array, Array]:
    """`best_nearby`, with a family's own versions of its parts."""
    xp = namespace(places)
    m = len(columns.rows)
    index = xp.empty((len(places), count), "int32")
    costs = xp.empty((len(places), count))
    unproven = xp.arange(len(places))
    reach = REACH.get(metric.coordinates or columns.rows.shape[1], m)

    def boxes_of(points: Points, bounds: Array, of_queries: bool) -> Points:
        located = points._replace(rows=metric.coordinates_of(points.rows))
        return versions.boxes(located, bounds, of_queries=of_queries)

    leaves = None
    while len(unproven) and reach * LEAF < m:
        if leaves is None:
            leaf_bounds = xp.minimum(xp.arange(0, m + LEAF, LEAF), m)
            leaves = boxes_of(columns, leaf_bounds, of_queries=False)
        asking = queries.take(unproven)
        run, bounds = _runs(places[unproven] // LEAF)
        runs = boxes_of(asking, bounds, of_queries=True)
        near, floors = versions.search(runs, leaves, between_boxes(metric), reach + 1)
        plan = Plan(bounds, near[:, :-1].copy(), floors[:, :-1].copy(), LEAF)
        best, least = versions.search_by_plan(asking, columns, metric, count, plan)
        index[unproven] = best
        costs[unproven] = least
        first_left_out = floors[:, -1]
        unproven = unproven[least[:, -1] > first_left_out[run]]
        reach *= _WIDER
    if len(unproven):
        asking = queries.take(unproven)
        index[unproven], costs[unproven] = versions.search(asking, columns, metric, count)
    return index, costs


def _runs(keys: Array) -> tuple[Array, Array]:
    """Cut sorted keys into runs of equal ones: each key's run, and the runs' bounds."""
    xp = namespace(keys)
    is_first = xp.concatenate([xp.ones(1, bool), keys[1:] != keys[:-1]])
    bounds = xp.concatenate([xp.nonzero(is_first)[0], xp.full(1, len(keys), "int64")])
    return is_first.cumsum() - 1, bounds


def _run_of_each(bounds: Array, n: int) -> Array:
    xp = namespace(bounds)
    return xp.searchsorted(bounds, xp.arange(n), side="right") - 1


def boxes(points: Points, bounds: Array, of_queries: bool) -> Points:
    """The bounding box of each run of points, as a point of 2 d coordinates.

    The cost by `between_boxes`, from a box of queries to a box of columns, is a floor for their
    points. So the search for the nearest leaves is an ordinary `best_columns`.
    """
    xp = namespace(bounds)
    count = len(bounds) - 1
    labels = _run_of_each(bounds, len(points.rows))

    def least(values: Array) -> Array:
        return least_by_label(cast(values, "float64", copy=True), labels, count)

    def greatest(values: Array) -> Array:
        return -least_by_label(-cast(values, "float64"), labels, count)

    low = xp.stack([least(column) for column in points.rows.T], axis=1)
    high = xp.stack([greatest(column) for column in points.rows.T], axis=1)
    corners = xp.concatenate([high, -low] if of_queries else [low, -high], axis=1)
    group = None
    if points.group is not None:
        lowest = least(points.group)
        mixed = MIXED_RUN if of_queries else MIXED_LEAF
        group = xp.where(lowest == greatest(points.group), lowest, mixed).astype("int32")
    if points.spread is None or points.inverse_weight is None:
        return Points(corners, group)
    return Points(corners, group, least(points.spread), greatest(points.inverse_weight))


def search_by_plan(
    queries: Points, columns: Points, metric: Metric, count: int, plan: Plan
) -> tuple[Array, Array]:
    """`best_columns` among the leaves of a plan."""
    xp = namespace(queries.rows)
    q, d = queries.rows.shape
    m = len(columns.rows)
    index = xp.empty((q, count), dtype="int32")
    costs = xp.empty((q, count))
    run = _run_of_each(plan.bounds, q)
    pair_bytes = LISTED_VALUE_BYTES * d + 64
    for tile in memory.tiles(xp, pair_bytes * plan.leaves.shape[1] * plan.leaf, q):
        leaves = plan.leaves[run[tile]].astype("int64")
        listed = (leaves[:, :, None] * plan.leaf + xp.arange(plan.leaf)).reshape(len(leaves), -1)
        asking = with_column_axis(queries.take(tile))
        searched = columns.take(xp.clip(listed, 0, m - 1))
        matrix = costs_of(ranks(asking.rows, searched.rows, metric), asking, searched)
        matrix = xp.where((listed < 0) | (listed >= m), xp.inf, matrix)
        places, least = least_in_rows(matrix, count, stable=False)
        (best,) = take_in_rows(places, listed)
        index[tile] = xp.where(least < xp.inf, best, -1)
        costs[tile] = least
    return index, costs
