"""Distance matrices and the distances of listed pairs. All rows are prepared for their metric."""

from collections.abc import Iterator
from math import isqrt

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, namespace
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import product_error
from gpuclust.kernels.portable.terms import product_squares, ranks

_ENTRY_BYTES = 40  # temporaries per distance
_PRODUCT_FROM = 4  # columns


def pairs(X: Array, Y: Array, metric: Metric, i: Array, j: Array) -> Array:
    """The deciding float64 values between `X[i]` and `Y[j]`, for i (q,) and j (q, c): (q, c).

    A negative j gives infinity.
    """
    xp = namespace(X)
    values = xp.empty(j.shape)
    for tile in memory.tiles(xp, j.shape[1] * (8 * X.shape[1] + _ENTRY_BYTES), len(i)):
        found = ranks(X[i[tile]][:, None], Y[xp.maximum(j[tile], 0)], metric)
        values[tile] = xp.where(j[tile] < 0, xp.inf, found)
    return values


def fill(X: Array, Y: Array, metric: Metric, out: Array) -> None:
    """Write the distances between X (b or 1, n, d) and Y (b or 1, m, d) into `out` (b, n, m).

    If `Y is X`, the result is exactly symmetric with a zero diagonal. Rows in float32 may be
    compared in float32. `out` may be on the host when the rows are not.
    """
    xp = namespace(out)
    for batch, rows, columns, tile in _tiles(X, Y, metric):
        tile = move(tile, xp)
        if Y is X and rows == columns:
            tile = xp.minimum(tile, tile.swapaxes(1, 2))
        out[batch, rows, columns] = tile
        if Y is X:
            out[batch, columns, rows] = tile.swapaxes(1, 2)


def fill_condensed(X: Array, metric: Metric, out: Array) -> None:
    """Write the distances among the rows of X (b, n, d) into `out` (b, n (n - 1) / 2)."""
    xp = namespace(out)
    for batch, rows, columns, tile in _tiles(X, X, metric):
        i = xp.arange(rows.start, rows.stop)[:, None]
        j = xp.arange(columns.start, columns.stop)
        out[batch, condensed_index(X.shape[1], i, j)[i < j]] = move(tile, xp)[:, i < j]


def condensed_index(n: Array, i: Array, j: Array) -> Array:
    """The place of the pair i < j in a condensed matrix of n rows."""
    return (2 * n - 3 - i) * i // 2 + j - 1


def _tiles(X: Array, Y: Array, metric: Metric) -> Iterator[tuple[slice, slice, slice, Array]]:
    """Tiles of the distances; for `Y is X`, only those that reach above the diagonal."""
    xp = namespace(X)
    batches, (n, d), m = max(len(X), len(Y)), X.shape[1:], Y.shape[1]
    entries = memory.tile_items(xp, _ENTRY_BYTES, batches * (n + d) * (m + d))
    side = max(isqrt(entries + d * d) - d, 1)  # leaves room for the centred rows
    height = side if Y is X or m >= side else max(entries // (m + d) - d, side)
    width = side if Y is X or n >= side else max(entries // (n + d) - d, side)
    depth = max(1, entries // ((n + d) * (m + d)))
    for first in range(0, batches, depth):
        batch = slice(first, first + depth)
        left, right = (stack if len(stack) == 1 else stack[batch] for stack in (X, Y))
        for top in range(0, n, height):
            for start in range(top if Y is X else 0, m, width):
                rows, columns = (
                    slice(top, min(top + height, n)),
                    slice(start, min(start + width, m)),
                )
                tile = accurate_ranks(left[:, rows], right[:, columns], metric)
                yield batch, rows, columns, metric.finish(xp, tile, d, metric.power)


def accurate_ranks(X: Array, Y: Array, metric: Metric) -> Array:
    """Ranks (b, n, m) to about 1e-13: by a product where it cancels little, else directly."""
    xp, d = namespace(X), X.shape[-1]
    if not metric.squares or d < _PRODUCT_FROM:
        return ranks(X[:, :, None], Y[:, None], metric)
    squares, norms = product_squares(X, Y)
    norms *= min(0.25, product_error(d) * 2e12)
    batch, i, j = xp.nonzero(squares <= norms)
    if len(i) > squares.size // 4:
        return ranks(X[:, :, None], Y[:, None], metric)
    for part in memory.tiles(xp, 24 * d, len(i)):
        offsets = X[batch[part] % len(X), i[part]].astype("float64")
        offsets = offsets - Y[batch[part] % len(Y), j[part]]
        squares[batch[part], i[part], j[part]] = (offsets * offsets).sum(axis=1)
    return squares
