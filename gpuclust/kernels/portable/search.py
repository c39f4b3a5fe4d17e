"""The best few columns for each query, with no full matrix."""

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import centroid_cost
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame, product_error
from gpuclust.kernels.portable.terms import product_squares, ranks
from gpuclust.kernels.records import Plan, Points

_ENTRY_BYTES = 32
_FOLD = 32


def best_columns(
    queries: Points,
    columns: Points,
    metric: Metric,
    count: int,
    frame: Frame | None = None,
    plan: Plan | None = None,
) -> tuple[Array, Array]:
    """Each query's `count` cheapest columns (q, count) int32, and their rising float64 costs.

    With no `frame` the costs are the deciding values, and ties go to the lowest column (under a
    `plan`, to any). With one, which needs `metric.squares`, the search may be a screen: the cost
    at place c is then a lower bound for every column not listed before c. A `plan` limits the
    columns that are searched. Places past the last column hold -1 and infinity.
    """
    if plan is not None:
        return _planned(queries, columns, metric, count, plan)
    xp = namespace(queries.rows)
    (q, d), m = queries.rows.shape, len(columns.rows)
    index, cost = xp.full((q, count), -1, dtype="int32"), xp.full((q, count), xp.inf)
    for part in memory.tiles(xp, 16 * d + _ENTRY_BYTES * min(q, 32), m):
        some = columns.take(part)
        for tile in memory.tiles(xp, 16 * d + _ENTRY_BYTES * len(some.rows), q):
            asking = queries.take(tile)
            if frame is None:
                found = ranks(asking.rows[:, None], some.rows, metric)
            else:
                found, norms = product_squares(asking.rows, some.rows)
                found = xp.maximum(found - product_error(d) * norms, 0)
            found = _costs(found, asking.take((slice(None), None)), some)
            place, found = least_in_rows(found, count, stable=frame is None)
            if part.start:
                both = xp.concatenate([index[tile], place + part.start], axis=1)
                place, found = least_in_rows(xp.concatenate([cost[tile], found], axis=1), count)
                place = xp.take_along_axis(both, place, axis=1)
            index[tile], cost[tile] = xp.where(found < xp.inf, place, -1), found
    return index, cost


def _costs(rank: Array, a: Points, b: Points) -> Array:
    xp = namespace(rank)
    if a.spread is not None:
        rank = centroid_cost(rank, a.spread, b.spread, a.lightness, b.lightness)
    return rank if a.group is None else xp.where(a.group == b.group, xp.inf, rank)


def _planned(
    queries: Points, columns: Points, metric: Metric, count: int, plan: Plan
) -> tuple[Array, Array]:
    xp = namespace(queries.rows)
    (q, d), m = queries.rows.shape, len(columns.rows)
    index, cost = xp.empty((q, count), dtype="int32"), xp.empty((q, count))
    run = xp.searchsorted(plan.bounds, xp.arange(q), side="right") - 1
    for tile in memory.tiles(xp, (8 * d + 2 * _ENTRY_BYTES) * plan.leaves.shape[1] * plan.leaf, q):
        listed = plan.leaves[run[tile]].astype("int64")[:, :, None] * plan.leaf
        listed = (listed + xp.arange(plan.leaf)).reshape(len(listed), -1)
        asking = queries.take(tile).take((slice(None), None))
        some = columns.take(xp.clip(listed, 0, m - 1))
        found = _costs(ranks(asking.rows, some.rows, metric), asking, some)
        found = xp.where((listed < 0) | (listed >= m), xp.inf, found)
        place, cost[tile] = least_in_rows(found, count, stable=False)
        index[tile] = xp.where(cost[tile] < xp.inf, xp.take_along_axis(listed, place, axis=1), -1)
    return index, cost


def least_in_rows(values: Array, count: int, stable: bool = True) -> tuple[Array, Array]:
    """The places and values of the `count` least entries of each row, padded with infinity.

    Ties go to the lowest place if `stable`.
    """
    xp = namespace(values)
    q, m = values.shape
    if m < 2 * _FOLD * count:
        place = xp.argsort(values, axis=1, kind="stable")[:, :count]
        found = xp.take_along_axis(values, place, axis=1)
        if m >= count:
            return place, found
        places, values = xp.zeros((q, count), "int64"), xp.full((q, count), xp.inf)
        places[:, :m], values[:, :m] = place, found
        return places, values
    # The least entries lie in the folds with the least minima, or in the unfolded tail.
    folds = m // _FOLD
    whole = values[:, : folds * _FOLD]
    if stable:
        best = xp.sort(least_in_rows(whole.reshape(q, folds, _FOLD).min(axis=2), count)[0], axis=1)
        place = best[:, :, None] * _FOLD + xp.arange(_FOLD)
    else:  # interleaved folds reduce several times faster
        best = least_in_rows(whole.reshape(q, _FOLD, folds).min(axis=1), count, stable)[0]
        place = best[:, :, None] + xp.arange(_FOLD) * folds
    tail = xp.broadcast_to(xp.arange(folds * _FOLD, m), (q, m - folds * _FOLD))
    place = xp.concatenate([place.reshape(q, -1), tail], axis=1)
    within, found = least_in_rows(xp.take_along_axis(values, place, axis=1), count)
    return xp.take_along_axis(place, within, axis=1), found


def skip_own_group(rows: Array, group: Array, lists: Array, place: Array, target: Array) -> None:
    """Advance each of `rows` through `lists` until its target is in another group, or is -1.

    `target[row]` is `lists[place[row]]`, before and after. Every list ends in -1.
    """
    xp, own, found = namespace(rows), group.take(rows), target.take(rows)
    while len(inside := xp.nonzero((group.take(found) == own) & (found >= 0))[0]):
        rows, own = rows.take(inside), own.take(inside)
        ahead = place[rows] = place.take(rows) + 1
        found = target[rows] = lists.take(ahead)
