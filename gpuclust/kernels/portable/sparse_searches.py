"""Matrices and searches of sparse rows, on either side. Their dense twins specify them.

All are built on two steps. `sparse_fill` gives a tile of ranks, quickly and almost exactly, which
serves as the screen. `sparse_pairs` gives the deciding values of the pairs that it leaves in doubt.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, namespace
from gpuclust.formulas.metrics import SQEUCLIDEAN, Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.contract.sparse import sparse_fill, sparse_pairs
from gpuclust.kernels.dispatch import dispatched
from gpuclust.kernels.portable.distances import condensed_index
from gpuclust.kernels.portable.points import value_hashes
from gpuclust.kernels.portable.search import costs_of, with_column_axis
from gpuclust.kernels.portable.sparse_distances import fill_error
from gpuclust.kernels.portable.sparse_rows import SparseBatch, SparseRows
from gpuclust.kernels.portable.within import pairs_up_to_by
from gpuclust.kernels.records import Points

_ENTRY_BYTES = 64  # temporaries for each entry of a tile, if all of them are in doubt
_LEAST_QUERIES = 64  # that a tile has room for
_BUNDLES = 16  # for each place in a list: see `_costs_within_reach`


@cache
def unfinished(metric: Metric) -> Metric:
    """The metric whose distances are the ranks of this one."""
    if metric.squares:
        return SQEUCLIDEAN
    return replace(metric, name=f"{metric.name} rank", finish=SQEUCLIDEAN.finish)


def rows_of(points: Points) -> SparseRows:
    assert isinstance(points.rows, SparseRows)
    return points.rows


def distance_tile(X: SparseRows, Y: SparseRows, metric: Metric) -> Array:
    """`sparse_fill`, into a new float64 array."""
    tile = namespace(X).empty((len(X), len(Y)))
    sparse_fill(X, Y, metric, tile)
    return tile


def pairs(X: SparseRows, Y: SparseRows, metric: Metric, i: Array, j: Array) -> Array:
    return sparse_pairs(X, Y, SQEUCLIDEAN if metric.squares else metric, i, j)


def fill(X: SparseBatch, Y: SparseBatch, metric: Metric, out: Array) -> None:
    (matrix,) = out
    if namespace(out) is namespace(X):
        sparse_fill(X.rows, Y.rows, metric, matrix)
        return
    # The rows are on a GPU, and the matrix is on the host.
    for rows, strip in _strips(X.rows, Y.rows, metric, out, upper=Y is X):
        if Y is X:  # nothing promises that a part of a matrix is symmetric
            square = strip[:, : len(strip)]
            square[...] = np.minimum(square, square.T)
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
        yield rows, move(strip, namespace(out))


def rank_error(metric: Metric, d: int) -> float:
    """The relative error of a tile's ranks. A metric that only counts has none."""
    return fill_error(d) if metric.power else 0.0


def best_columns(
    queries: Points, columns: Points, metric: Metric, count: int, frame: Frame | None = None
) -> tuple[Array, Array]:
    """With a `frame` or without, the costs are the deciding values."""
    return _best_columns(queries, columns, metric, count)


def sparse_best_columns(
    queries: Points, columns: Points, metric: Metric, count: int
) -> tuple[Array, Array]:
    """The exact search of `best_columns`."""
    xp = namespace(queries.rows)
    q, m = len(queries.rows), len(columns.rows)
    index = xp.full((q, count), -1, dtype="int32")
    costs = xp.full((q, count), xp.inf)
    for part in memory.slabs(xp, _ENTRY_BYTES * min(q, _LEAST_QUERIES), m):
        some_columns = columns.take(part)
        for tile in memory.slabs(xp, _ENTRY_BYTES * (len(some_columns.rows) + count), q):
            query, column, cost = _contenders(queries.take(tile), some_columns, metric, costs[tile])
            _keep_best(index[tile], costs[tile], query, column + part.start, cost)
    return index, costs


_best_columns = dispatched(sparse_best_columns)


def _contenders(
    queries: Points, columns: Points, metric: Metric, listed: Array
) -> tuple[Array, Array, Array]:
    """The pairs that may enter lists with these costs, by rising column, and their own costs."""
    xp = namespace(listed)
    X, Y = rows_of(queries), rows_of(columns)
    # Costs need only the other fields, so numbers stand in for the rows, which are slow to select.
    queries = queries._replace(rows=xp.arange(len(X)))
    columns = columns._replace(rows=xp.arange(len(Y)))
    ranks = distance_tile(Y, X, unfinished(metric))
    rough = costs_of(ranks, with_column_axis(columns), queries)
    slack = 1 + 2 * rank_error(metric, X.shape[1])
    reach = _costs_within_reach(rough, listed.shape[1]) * slack
    limits = xp.minimum(listed[:, -1], xp.nextafter(reach, np.inf)) * slack
    column, query = xp.divmod(xp.flatnonzero(rough < limits), len(X))
    deciding = pairs(X, Y, metric, query, column.astype("int32")[:, None])[:, 0]
    return query, column, costs_of(deciding, queries.take(query), columns.take(column))


def _costs_within_reach(costs: Array, count: int) -> Array:
    """For each query, a low cost that at least `count` of its `costs` (m, q) do not exceed.

    The minima of bundles of costs take one quick pass, and seldom hide any of the least.
    """
    xp = namespace(costs)
    m, q = costs.shape
    if m < count:
        return xp.full(q, np.inf)
    bundles = min(_BUNDLES * count, m)
    minima = costs[: m - m % bundles].reshape(-1, bundles, q).min(axis=0)
    return xp.sort(xp.ascontiguousarray(minima.T), axis=1)[:, count - 1]


def _keep_best(index: Array, costs: Array, query: Array, column: Array, cost: Array) -> None:
    """Merge pairs, whose columns rise, into lists of earlier columns."""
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
    def floors(some_x: SparseRows, some_y: SparseRows) -> Array:
        ranks = distance_tile(some_x, some_y, unfinished(metric))
        ranks *= 1 - rank_error(metric, X.width)
        return ranks

    return pairs_up_to_by(floors, pairs, X, Y, metric, limit, most, width=0)


def row_hashes(X: SparseRows, factors: Array) -> Array:
    """A stored 0 adds nothing. Centred rows are told apart by their stored values alone."""
    xp = namespace(X)
    running = xp.zeros(len(X.values) + 1, "uint64")
    running[1:] = value_hashes(X.values, factors.take(X.columns)).cumsum()
    return running.take(X.starts[1:]) - running.take(X.starts[:-1])
