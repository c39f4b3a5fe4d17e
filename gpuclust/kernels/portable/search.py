"""The best few columns for each query, with no full matrix.

Think of the matrix of costs between two sets of points: its rows are the queries, and the points
among which they search are its columns.
"""

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import centroid_cost
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.portable.terms import product_floors, ranks
from gpuclust.kernels.records import Points

_ENTRY_BYTES = 32  # temporaries per cost
_LEAST_QUERIES = 32  # that a tile has room for
_BUNDLE = 32  # a long row is cut into bundles of this many entries, and only a few are sorted


def best_columns(
    queries: Points, columns: Points, metric: Metric, count: int, frame: Frame | None = None
) -> tuple[Array, Array]:
    """Each query's `count` cheapest columns (q, count) int32, and their rising float64 costs.

    With no `frame` the costs are the deciding values, and ties go to the lowest column. With one,
    which needs `metric.squares`, the search may be a screen: the cost at place c is then a lower
    bound for every column not listed before c. Places past the last column hold -1 and infinity.
    """
    xp = namespace(queries.rows)
    q, d = queries.rows.shape
    screens = frame is not None
    index = xp.full((q, count), -1, dtype="int32")
    costs = xp.full((q, count), xp.inf)
    column_bytes = 16 * d + _ENTRY_BYTES * min(q, _LEAST_QUERIES)
    for part in memory.tiles(xp, column_bytes, len(columns.rows)):
        some_columns = columns.take(part)
        for tile in memory.tiles(xp, 16 * d + _ENTRY_BYTES * len(some_columns.rows), q):
            matrix = _cost_matrix(queries.take(tile), some_columns, metric, screens)
            best, least = least_in_rows(matrix, count, stable=not screens)
            if part.start > 0:  # the lists so far go first, so that they win ties
                both = xp.concatenate([index[tile], best + part.start], axis=1)
                places, least = least_in_rows(xp.concatenate([costs[tile], least], axis=1), count)
                (best,) = take_in_rows(places, both)
            index[tile] = xp.where(least < xp.inf, best, -1)
            costs[tile] = least
    return index, costs


def _cost_matrix(queries: Points, columns: Points, metric: Metric, screens: bool) -> Array:
    """The deciding costs, or for a screen, lower bounds on them."""
    if screens:
        found = product_floors(queries.rows, columns.rows)
    else:
        found = ranks(queries.rows[:, None], columns.rows, metric)
    return costs_of(found, with_column_axis(queries), columns)


def with_column_axis(queries: Points) -> Points:
    """The queries with a second axis of length 1, to broadcast against columns."""
    return queries.take((slice(None), None))


def costs_of(rank: Array, a: Points, b: Points) -> Array:
    """The costs between points that broadcast together, given their ranks."""
    xp = namespace(rank)
    costs = rank
    if a.spread is not None:
        costs = centroid_cost(rank, a.spread, b.spread, a.inverse_weight, b.inverse_weight)
    if a.group is not None:
        costs = xp.where(a.group == b.group, xp.inf, costs)
    return costs


def take_in_rows(places: Array, *arrays: Array) -> list[Array]:
    """`take_along_axis` on axis 1, for arrays of one shape. A GPU launches far less for it."""
    q, m = arrays[0].shape
    flat = places + namespace(places).arange(0, q * m, m)[:, None]
    return [array.take(flat) for array in arrays]


def least_in_rows(values: Array, count: int, stable: bool = True) -> tuple[Array, Array]:
    """The places and values of the `count` least entries of each row, padded with infinity.

    Ties go to the lowest place if `stable`.
    """
    xp = namespace(values)
    q, m = values.shape
    if m < count:
        values = xp.concatenate([values, xp.full((q, count - m), xp.inf)], axis=1)
        places, least = least_in_rows(values, count)
        return xp.where(places < m, places, 0), least
    if count == 1:
        places = values.argmin(axis=1)[:, None]
    elif m < 2 * _BUNDLE * count:
        places = xp.argsort(values, axis=1, kind="stable")[:, :count]
    else:
        shortlist = _shortlist(values, count, stable)
        (shortlisted,) = take_in_rows(shortlist, values)
        within, least = least_in_rows(shortlisted, count)
        (places,) = take_in_rows(within, shortlist)
        return places, least
    (least,) = take_in_rows(places, values)
    return places, least


def _shortlist(values: Array, count: int, stable: bool) -> Array:
    """Places that include those of each row's `count` least entries. They rise if `stable`.

    Those entries lie in the `count` bundles with the least minima, or in the tail past the last.
    """
    xp = namespace(values)
    q, m = values.shape
    bundles = m // _BUNDLE
    bundled = values[:, : bundles * _BUNDLE]
    if stable:
        best, _ = least_in_rows(bundled.reshape(q, bundles, _BUNDLE).min(axis=2), count)
        places = xp.sort(best, axis=1)[:, :, None] * _BUNDLE + xp.arange(_BUNDLE)
    else:  # interleaved bundles reduce several times faster
        best, _ = least_in_rows(bundled.reshape(q, _BUNDLE, bundles).min(axis=1), count, stable)
        places = best[:, :, None] + xp.arange(0, _BUNDLE * bundles, bundles)
    tail = xp.arange(bundles * _BUNDLE, m)
    return xp.concatenate([places.reshape(q, -1), xp.broadcast_to(tail, (q, len(tail)))], axis=1)
