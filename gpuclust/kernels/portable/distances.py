"""Distance matrices and the distances of listed pairs. All rows are prepared for their metric."""

from collections.abc import Iterator
from math import isqrt
from typing import NamedTuple

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, cast, move, namespace
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.operations import Operand
from gpuclust.formulas.rounding import product_error
from gpuclust.kernels.portable.terms import LISTED_VALUE_BYTES, product_squares, ranks

_ENTRY_BYTES = 40  # temporaries per distance
_PRODUCT_FROM = 4  # columns from which a matrix product is used
_MOST_ERROR = 5e-13  # relative, by its bound, in a square that is taken from a product


def pairs(X: Array, Y: Array, metric: Metric, i: Array, j: Array) -> Array:
    """The deciding float64 values between `X[i]` and `Y[j]`, for i (q,) and j (q, c): (q, c).

    A negative j gives infinity.
    """
    xp = namespace(X)
    values = xp.empty(j.shape)
    pair_bytes = LISTED_VALUE_BYTES * X.shape[1] + _ENTRY_BYTES
    for tile in memory.tiles(xp, j.shape[1] * pair_bytes, len(i)):
        x_rows = X.take(i[tile], axis=0)
        y_rows = Y if len(Y) == 1 else Y.take(xp.maximum(j[tile], 0), axis=0)
        values[tile] = xp.where(j[tile] < 0, xp.inf, ranks(x_rows[:, None], y_rows, metric))
    return values


def fill(X: Array, Y: Array, metric: Metric, out: Array) -> None:
    """Write the distances between X (b or 1, n, d) and Y (b or 1, m, d) into `out` (b, n, m).

    If `Y is X`, the result is exactly symmetric with a zero diagonal. Rows in float32 may be
    compared in float32. `out` may be on the host when the rows are not.
    """
    xp = namespace(out)
    for batches, rows, columns, distances in distance_tiles(X, Y, metric):
        distances = move(distances, xp)
        if Y is X and rows == columns:  # a product need not be symmetric
            distances = xp.minimum(distances, distances.swapaxes(1, 2))
        distances = _for_storing(distances, out)
        out[batches, rows, columns] = distances
        if Y is X:
            out[batches, columns, rows] = distances.swapaxes(1, 2)


def fill_condensed(X: Array, metric: Metric, out: Array) -> None:
    """Write the distances among the rows of X (b, n, d) into `out` (b, n (n - 1) / 2)."""
    xp = namespace(out)
    n = X.shape[1]
    for batches, rows, columns, distances in distance_tiles(X, X, metric):
        i = xp.arange(rows.start, rows.stop)[:, None]
        j = xp.arange(columns.start, columns.stop)
        above = i < j
        places = condensed_index(n, i, j)[above]
        out[batches, places] = _for_storing(move(distances, xp)[:, above], out)


def _for_storing(distances: Array, out: Array) -> Array:
    """CuPy would flush subnormals as it stored them. NumPy can round as it stores."""
    return distances if isinstance(out, np.ndarray) else cast(distances, out.dtype)


def condensed_index(n: Operand, i: Operand, j: Operand) -> Operand:
    """The place of the pair i < j in a condensed matrix of n rows."""
    return (2 * n - 3 - i) * i // 2 + j - 1


class _Tile(NamedTuple):
    batches: slice
    rows: slice
    columns: slice
    distances: Array


def distance_tiles(X: Array, Y: Array, metric: Metric) -> Iterator[_Tile]:
    """Tiles of the distances; for `Y is X`, only those that reach above the diagonal."""
    xp = namespace(X)
    _, n, d = X.shape
    m = Y.shape[1]
    count = max(len(X), len(Y))
    depth, height, width = _tile_shape(xp, count, n, m, d, square=Y is X)
    for first in range(0, count, depth):
        batches = slice(first, first + depth)
        some_x = X if len(X) == 1 else X[batches]
        some_y = Y if len(Y) == 1 else Y[batches]
        for top in range(0, n, height):
            rows = slice(top, min(top + height, n))
            for left in range(top if Y is X else 0, m, width):
                columns = slice(left, min(left + width, m))
                found = accurate_ranks(some_x[:, rows], some_y[:, columns], metric)
                yield _Tile(batches, rows, columns, metric.finish(xp, found, d, metric.power))


def _tile_shape(
    xp: Namespace, batches: int, n: int, m: int, d: int, square: bool
) -> tuple[int, int, int]:
    """The batches, rows and columns of a tile.

    With its centred rows, a tile takes about (rows + d) (columns + d) entries.
    """
    per_batch = (n + d) * (m + d)
    entries = memory.tile_items(xp, _ENTRY_BYTES, batches * per_batch)
    side = square_tile_side(entries, d)
    height = width = side
    if not square and m < side:
        height = max(entries // (m + d) - d, side)
    if not square and n < side:
        width = max(entries // (n + d) - d, side)
    return max(1, entries // per_batch), height, width


def square_tile_side(entries: int, d: int) -> int:
    """The side of a square tile that takes this many entries together with its rows."""
    return max(isqrt(entries + d * d) - d, 1)


def accurate_ranks(X: Array, Y: Array, metric: Metric) -> Array:
    """Ranks (b, n, m) to about 1e-13: by a product where it cancels little, else directly."""
    xp = namespace(X)
    d = X.shape[-1]
    if metric.deciding or not metric.squares or d < _PRODUCT_FROM:
        return ranks(X[:, :, None], Y[:, None], metric)
    squares, thresholds = product_squares(X, Y)
    # Below this share of |x|^2 + |y|^2, a square has cancelled and is summed again directly.
    thresholds *= min(0.25, product_error(d) / _MOST_ERROR)
    batch, i, j = xp.nonzero(squares <= thresholds)
    if len(i) > squares.size // 4:  # too many to gather pair by pair
        return ranks(X[:, :, None], Y[:, None], metric)
    for part in memory.tiles(xp, 24 * d, len(i)):
        x_rows = cast(X[batch[part] % len(X), i[part]], "float64")
        offsets = x_rows - cast(Y[batch[part] % len(Y), j[part]], "float64")
        squares[batch[part], i[part], j[part]] = (offsets * offsets).sum(axis=1)
    return squares
