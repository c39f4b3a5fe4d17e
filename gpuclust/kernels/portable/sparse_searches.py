"""Matrices and searches of sparse rows, on either side. Their dense twins specify them.

All are built on two steps. `sparse_fill` gives a tile of ranks, quickly and almost exactly, which
serves as the screen. `sparse_pairs` gives the deciding values of the pairs that it leaves in doubt.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from math import isqrt

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, cast, move, namespace
from gpuclust.formulas.metrics import SQEUCLIDEAN, Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.contract.sparse import sparse_fill, sparse_pairs
from gpuclust.kernels.portable.distances import condensed_index
from gpuclust.kernels.portable.points import value_hashes
from gpuclust.kernels.portable.search import costs_of, least_in_rows, with_column_axis
from gpuclust.kernels.portable.sparse_distances import fill_error
from gpuclust.kernels.portable.sparse_rows import SparseBatch, SparseRows
from gpuclust.kernels.portable.within import pairs_up_to_by
from gpuclust.kernels.records import Points

_ENTRY_BYTES = 64  # temporaries for each entry of a tile, if all of them are in doubt
_HOST_TILE = 64 << 20  # bytes, of which the ranks themselves are few enough to stay in cache


@cache
def _unfinished(metric: Metric) -> Metric:
    """The metric whose distances are the ranks of this one."""
    if metric.squares:
        return SQEUCLIDEAN
    return replace(metric, name=f"{metric.name} rank", finish=SQEUCLIDEAN.finish)


def distance_tile(X: SparseRows, Y: SparseRows, metric: Metric) -> Array:
    """`sparse_fill`, into a new float64 array."""
    tile = namespace(X).empty((len(X), len(Y)))
    sparse_fill(X, Y, metric, tile)
    return tile


def pairs(X: SparseRows, Y: SparseRows, metric: Metric, i: Array, j: Array) -> Array:
    return sparse_pairs(X, Y, SQEUCLIDEAN if metric.squares else metric, i, j)


def fill(X: SparseBatch, Y: SparseBatch, metric: Metric, out: Array) -> None:
    xp = namespace(X)
    (matrix,) = out
    if namespace(out) is xp and matrix.flags.c_contiguous:
        sparse_fill(X.rows, Y.rows, metric, matrix)
        return
    for rows, strip in _strips(X.rows, Y.rows, metric, out, upper=Y is X):
        if Y is X:
            matrix[rows.start :, rows] = strip.T
        matrix[rows, matrix.shape[1] - strip.shape[1] :] = strip


def fill_condensed(X: SparseBatch, metric: Metric, out: Array) -> None:
    xp = namespace(out)
    n = len(X.rows)
    for rows, strip in _strips(X.rows, X.rows, metric, out, upper=True):
        above = strip[xp.arange(len(strip))[:, None] < xp.arange(n - rows.start)]
        first = condensed_index(n, rows.start, rows.start + 1)
        out[0, first : first + len(above)] = above


def _strips(
    X: SparseRows, Y: SparseRows, metric: Metric, out: Array, upper: bool
) -> Iterator[tuple[slice, Array]]:
    """Runs of the matrix's rows, as `out` stores them. If `upper`, they start at the diagonal."""
    xp = namespace(X)
    for rows in memory.slabs(xp, 24 * len(Y), len(X)):
        some = X[rows]
        others = Y[rows.start :] if upper else Y
        strip = xp.empty((len(some), len(others)), out.dtype)
        sparse_fill(some, others, metric, strip)
        if upper:  # nothing promises that a part of a matrix is symmetric
            square = cast(strip[:, : len(some)], "float64")
            strip[:, : len(some)] = cast(xp.minimum(square, square.T), out.dtype)
        yield rows, move(strip, namespace(out))


def floors(X: SparseRows, Y: SparseRows, metric: Metric) -> Array:
    """Lower bounds (n, m) on the deciding values, which lie within `_slack` of them."""
    ranks = distance_tile(X, Y, _unfinished(metric))
    if metric.power:
        ranks *= 1 - fill_error(X.width)
    return ranks


def _slack(metric: Metric, d: int) -> float:
    """The factor from a floor to an upper bound. A metric that only counts is exact."""
    return 1 + 3 * fill_error(d) if metric.power else 1.0


def best_columns(
    queries: Points, columns: Points, metric: Metric, count: int, frame: Frame | None = None
) -> tuple[Array, Array]:
    """The costs are always the deciding values."""
    xp = namespace(queries.rows)
    q, m = len(queries.rows), len(columns.rows)
    index = xp.full((q, count), -1, dtype="int32")
    costs = xp.full((q, count), xp.inf)
    entries = memory.tile_items(xp, _ENTRY_BYTES, q * max(m, count), _HOST_TILE)
    width = max(entries // min(q, isqrt(entries)), 4 * count)
    height = max(entries // min(width, max(m, count)), 1)
    for top in range(0, q, height):
        tile = slice(top, top + height)
        some = queries.take(tile)
        for left in range(0, m, width):
            part = columns.take(slice(left, left + width))
            query, column, cost = _better_than(costs[tile, -1], some, part, metric, count)
            _keep_best(index[tile], costs[tile], query, column + left, cost)
    return index, costs


def _better_than(
    worst: Array, queries: Points, columns: Points, metric: Metric, count: int
) -> tuple[Array, Array, Array]:
    """The pairs that may enter lists whose last costs are `worst`, and their deciding costs."""
    xp = namespace(worst)
    X, Y = queries.rows, columns.rows
    least = floors(X, Y, metric)
    # Costs need only the other fields, so numbers stand in for the rows, which are slow to select.
    queries = queries._replace(rows=xp.arange(len(X)))
    columns = columns._replace(rows=xp.arange(len(Y)))
    if queries.spread is not None:
        least = costs_of(least, with_column_axis(queries), columns)
    limits = worst
    if float(worst.max()) == np.inf:  # then the tile's own best set the limit
        if queries.group is not None:
            least = xp.where(queries.group[:, None] == columns.group, np.inf, least)
        last = least_in_rows(least, count, stable=False)[1][:, -1]
        limits = xp.minimum(worst, xp.nextafter(last * _slack(metric, X.shape[1]), np.inf))
    query, column = xp.divmod(xp.flatnonzero(least < limits[:, None]), len(Y))
    if queries.group is not None:
        (apart,) = xp.nonzero(queries.group.take(query) != columns.group.take(column))
        query, column = query.take(apart), column.take(apart)
    ranks = pairs(X, Y, metric, query, column.astype("int32")[:, None])[:, 0]
    return query, column, costs_of(ranks, queries.take(query), columns.take(column))


def _keep_best(index: Array, costs: Array, query: Array, column: Array, cost: Array) -> None:
    """Merge pairs, which are sorted by query and column, into lists of earlier columns."""
    xp = namespace(costs)
    (better,) = xp.nonzero(cost < costs[:, -1].take(query))
    if not len(better):
        return
    q, count = index.shape
    all_queries = xp.concatenate([xp.arange(q * count) // count, query.take(better)])
    all_columns = xp.concatenate([index.ravel(), column.take(better)])
    all_costs = xp.concatenate([costs.ravel(), cost.take(better)])
    order = xp.argsort(all_costs, kind="stable")
    order = order.take(xp.argsort(all_queries.take(order), kind="stable"))
    firsts = xp.searchsorted(all_queries.take(order), xp.arange(q))
    kept = order.take(firsts[:, None] + xp.arange(count))
    index[...] = all_columns.take(kept)
    costs[...] = all_costs.take(kept)


def pairs_up_to(
    X: SparseRows,
    Y: SparseRows,
    metric: Metric,
    limit: float,
    most: int,
    frame: Frame | None = None,
) -> Array | None:
    return pairs_up_to_by(partial(floors, metric=metric), pairs, X, Y, metric, limit, most, width=0)


def row_hashes(X: SparseRows, factors: Array) -> Array:
    """A stored 0 adds nothing. Centred rows are told apart by their stored values alone."""
    xp = namespace(X)
    running = xp.zeros(len(X.values) + 1, "uint64")
    running[1:] = value_hashes(X.values, factors.take(X.columns)).cumsum()
    return running.take(X.starts[1:]) - running.take(X.starts[:-1])
