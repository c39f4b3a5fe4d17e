"""The best few columns for each query, with no full matrix."""

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import centroid_cost
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame, product_error
from gpuclust.kernels.portable.terms import product_squares, ranks
from gpuclust.kernels.records import Points

_ENTRY_BYTES = 32
_FOLD = 32


def best_columns(
    queries: Points, columns: Points, metric: Metric, count: int, frame: Frame | None = None
) -> tuple[Array, Array]:
    """Each query's `count` cheapest columns (q, count) int32, and their rising float64 costs.

    With no `frame` the costs are the deciding values, and ties go to the lowest column. With one,
    which needs `metric.squares`, the search may be a screen: the cost at place c is then a lower
    bound for every column not listed before c. Places past the last column hold -1 and infinity.
    """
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
            found = costs_of(found, asking.take((slice(None), None)), some)
            place, found = least_in_rows(found, count, stable=frame is None)
            if part.start:
                both = xp.concatenate([index[tile], place + part.start], axis=1)
                place, found = least_in_rows(xp.concatenate([cost[tile], found], axis=1), count)
                place = xp.take_along_axis(both, place, axis=1)
            index[tile], cost[tile] = xp.where(found < xp.inf, place, -1), found
    return index, cost


def costs_of(rank: Array, a: Points, b: Points) -> Array:
    xp = namespace(rank)
    if a.spread is not None:
        rank = centroid_cost(rank, a.spread, b.spread, a.inverse_weight, b.inverse_weight)
    return rank if a.group is None else xp.where(a.group == b.group, xp.inf, rank)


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
