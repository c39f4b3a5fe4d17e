"""The two ways to compare sparse rows, from which all their other distance kernels follow.

They serve the metrics for which a column of zeros in both rows adds exactly nothing. Leaving such
columns out therefore changes no deciding value, and these versions make the others dense.
"""

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, cast, namespace
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import product_error
from gpuclust.kernels.portable.distances import accurate_ranks
from gpuclust.kernels.portable.sparse_rows import SparseRows, on_used_columns
from gpuclust.kernels.portable.terms import ranks

_VALUE_BYTES = 80  # temporaries for each stored value of a listed pair
_DENSE_BYTES = 24  # and for each cell of rows that are made dense
_ENTRY_BYTES = 40  # and for each distance
_HOST_TILE = 32 << 20  # bytes


def sparse_pairs(X: SparseRows, Y: SparseRows, metric: Metric, i: Array, j: Array) -> Array:
    """`pairs` for sparse rows, with the very values that their dense copies have."""
    xp = namespace(X)
    found = xp.full(j.shape, xp.inf)
    query, place = xp.nonzero(j >= 0)
    if not len(query):
        return found
    x_rows = i.take(query)
    y_rows = j[query, place]
    lengths = X.lengths.take(x_rows) + Y.lengths.take(y_rows)
    longest = int(lengths.max()) + 1 if X.backgrounds is None else X.width
    by_length = lengths.argsort()  # so that few pairs are padded much
    for tile in memory.tiles(xp, _VALUE_BYTES * longest, len(query), _HOST_TILE):
        some = by_length[tile]
        x, y = _side_by_side(X.take(x_rows.take(some)), Y.take(y_rows.take(some)))
        found[query.take(some), place.take(some)] = ranks(x, y, metric)
    return found


def _side_by_side(X: SparseRows, Y: SparseRows) -> list[Array]:
    """Equally many rows of each, dense in the columns that either of a pair has, and then 0."""
    if X.backgrounds is not None:
        return [X.dense(), Y.dense()]
    xp = namespace(X)
    owners = X.owners(), Y.owners()
    keys = [owner * X.width + side.columns for owner, side in zip(owners, (X, Y), strict=True)]
    union = xp.unique(xp.concatenate(keys))
    starts = xp.searchsorted(union, xp.arange(len(X) + 1) * X.width)
    width = max(int((starts[1:] - starts[:-1]).max()), 1)
    return [
        SparseRows(side.values, union.searchsorted(key) - starts[owner], side.starts, width).dense()
        for side, owner, key in zip((X, Y), owners, keys, strict=True)
    ]


def fill_error(d: int) -> float:
    """A bound on the relative difference between a rank of `sparse_fill` and the deciding one."""
    return 1e-12 + 64 * product_error(d)


def sparse_fill(X: SparseRows, Y: SparseRows, metric: Metric, out: Array) -> None:
    """Write the distances (n, m) into `out`, which is on the same side.

    They are computed in float64, and are exact if the metric only counts. If `Y is X`, the result
    is exactly symmetric with a zero diagonal.
    """
    xp = namespace(X)
    n, m = out.shape
    d = X.width if X.backgrounds is not None else min(X.width, len(X.values) + len(Y.values))
    needed = _DENSE_BYTES * (n + m) * d + _ENTRY_BYTES * n * m
    if max(n, m) == 1 or memory.tile_items(xp, 1, needed, _HOST_TILE) >= needed:
        sides = [X, Y] if X.backgrounds is not None else on_used_columns(X, Y)
        x, y = (side.dense() for side in sides)
        found = accurate_ranks(x[None], y[None], metric)[0]
        if Y is X:  # a product need not be symmetric
            found = xp.minimum(found, found.T)
        out[...] = cast(metric.finish(xp, found, X.width, metric.power), out.dtype)
        return

    first = slice(0, max(n, m) // 2)
    second = slice(first.stop, max(n, m))
    if Y is X:
        top, bottom = X[first], X[second]
        sparse_fill(top, top, metric, out[first, first])
        sparse_fill(top, bottom, metric, out[first, second])
        sparse_fill(bottom, bottom, metric, out[second, second])
        for strip in memory.tiles(xp, 8 * n, first.stop):
            out[second, strip] = out[strip, second].T
    elif n >= m:
        sparse_fill(X[first], Y, metric, out[first])
        sparse_fill(X[second], Y, metric, out[second])
    else:
        sparse_fill(X, Y[first], metric, out[:, first])
        sparse_fill(X, Y[second], metric, out[:, second])
