"""Searching rows that are in k-d order, where most can be skipped by bounding box."""

from collections.abc import Callable
from typing import NamedTuple

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.backend.by_label import least_by_label
from gpuclust.formulas.metrics import Metric, between_boxes
from gpuclust.kernels.portable.search import best_columns, costs_of, least_in_rows
from gpuclust.kernels.portable.terms import ranks
from gpuclust.kernels.records import Points

LEAF = 128
REACH = {1: 3, 2: 12, 3: 32, 4: 72, 5: 128, 6: 200}  # leaves that usually surround one, by columns
_WIDER = 6

Search = Callable[..., tuple[Array, Array]]


class Plan(NamedTuple):
    """Which leaves of `leaf` consecutive columns each run of queries must search."""

    bounds: Array  # (runs + 1,) int64, into the queries
    leaves: Array  # (runs, r) int32, nearest first, -1 past the last
    floors: Array  # (runs, r): no cost between the run and the leaf is lower
    leaf: int


def best_nearby(
    queries: Points, places: Array, columns: Points, metric: Metric, count: int
) -> tuple[Array, Array]:
    """`best_columns` with no frame, but ties go to any column. The metric must have a `power`.

    It is quick if the columns are in k-d order, and the queries have rising `places` in such an
    order of their own. Groups are not negative.
    """
    return by_plans(best_columns, follow, queries, places, columns, metric, count)


def by_plans(
    search: Search,
    follow: Search,
    queries: Points,
    places: Array,
    columns: Points,
    metric: Metric,
    count: int,
) -> tuple[Array, Array]:
    """Search the leaves around each run of queries, and ever more until the rest are too far."""
    xp, (m, d) = namespace(places), columns.rows.shape
    index, cost = xp.empty((len(places), count), "int32"), xp.empty((len(places), count))
    rest, reach, leaves = xp.arange(len(places)), REACH.get(d, m), None
    while len(rest) and reach * LEAF < m:
        leaves = leaves or _boxes(columns, xp.arange(m) // LEAF, -(-m // LEAF), asking=False)
        asking, home = queries.take(rest), places[rest] // LEAF
        starts = xp.concatenate([xp.ones(1, bool), home[1:] != home[:-1]])
        bounds = xp.concatenate([xp.nonzero(starts)[0], xp.full(1, len(rest), "int64")])
        run = starts.cumsum() - 1
        runs = _boxes(asking, run, len(bounds) - 1, asking=True)
        near, floors = search(runs, leaves, between_boxes(metric), reach + 1)
        plan = Plan(bounds, near[:, :-1].copy(), floors[:, :-1].copy(), LEAF)
        index[rest], cost[rest] = found = follow(asking, columns, metric, count, plan)
        rest, reach = rest[found[1][:, -1] > floors[:, -1][run]], reach * _WIDER
    if len(rest):
        index[rest], cost[rest] = search(queries.take(rest), columns, metric, count)
    return index, cost


def _boxes(points: Points, labels: Array, count: int, asking: bool) -> Points:
    """The points of each label as one, whose cost by `between_boxes` bounds theirs."""
    xp, group, shape = namespace(labels), None, ()

    def least(values: Array) -> Array:
        return least_by_label(values.astype("float64"), labels, count)

    low = xp.stack([least(column) for column in points.rows.T], axis=1)
    high = -xp.stack([least(-column) for column in points.rows.T], axis=1)
    if points.group is not None:  # only boxes that lie wholly in one group exclude each other
        first = least(points.group)
        group = xp.where(first == -least(-points.group), first, -1 - asking).astype("int32")
    if points.spread is not None and points.inverse_weight is not None:
        shape = least(points.spread), -least(-points.inverse_weight)  # type: ignore[assignment]
    return Points(xp.concatenate([high, -low] if asking else [low, -high], axis=1), group, *shape)


def follow(
    queries: Points, columns: Points, metric: Metric, count: int, plan: Plan
) -> tuple[Array, Array]:
    """`best_columns` among the leaves of a plan."""
    xp = namespace(queries.rows)
    (q, d), m = queries.rows.shape, len(columns.rows)
    index, cost = xp.empty((q, count), dtype="int32"), xp.empty((q, count))
    run = xp.searchsorted(plan.bounds, xp.arange(q), side="right") - 1
    for tile in memory.tiles(xp, (8 * d + 64) * plan.leaves.shape[1] * plan.leaf, q):
        listed = plan.leaves[run[tile]].astype("int64")[:, :, None] * plan.leaf
        listed = (listed + xp.arange(plan.leaf)).reshape(len(listed), -1)
        asking = queries.take(tile).take((slice(None), None))
        some = columns.take(xp.clip(listed, 0, m - 1))
        found = costs_of(ranks(asking.rows, some.rows, metric), asking, some)
        found = xp.where((listed < 0) | (listed >= m), xp.inf, found)
        place, cost[tile] = least_in_rows(found, count, stable=False)
        index[tile] = xp.where(cost[tile] < xp.inf, xp.take_along_axis(listed, place, axis=1), -1)
    return index, cost
