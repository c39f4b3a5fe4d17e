"""The steps in which sparse rows meet dense float64 centres (k, d), behind `sparse_kmeans`.

Their work grows with the stored values, and not with the columns.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, cast, namespace
from gpuclust.backend.by_label import add_by_label, least_by_label
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.words import cut_word
from gpuclust.kernels.portable.groups import pool_runs
from gpuclust.kernels.portable.sparse_rows import SparseRows


class CentreSquares(NamedTuple):
    """Each centre's squared norm, cut into two words so that terms can be taken out of it."""

    rounders: Array  # that cut the high word from a square
    high: Array  # the exact sum of the high words
    low: Array  # the sum of what remains
    non_zeros: Array  # int64: how many terms it has


def squared_norms(centres: Array) -> Array:
    return namespace(centres).einsum("ij,ij->i", centres, centres)


def in_two_words(centres: Array) -> CentreSquares:
    """The high words sum exactly, so |c|^2 keeps its digits when most terms are taken out."""
    xp = namespace(centres)
    k, d = centres.shape
    rounders = xp.ldexp(xp.full(k, 1.5), xp.frexp(squared_norms(centres))[1] + 2)
    squares = CentreSquares(rounders, xp.empty(k), xp.empty(k), xp.empty(k, "int64"))
    for tile in memory.tiles(xp, 32 * d, k, host_bytes=1 << 20):
        some = centres[tile]
        high, low = cut_word(some * some, rounders[tile, None])
        squares.high[tile] = high.sum(axis=1)
        squares.low[tile] = low.sum(axis=1)
        squares.non_zeros[tile] = (some != 0).sum(axis=1)
    return squares


def _by_place(X: SparseRows, rows: Array) -> Iterator[tuple[Array, Array, Array]]:
    """The listed rows' first values, then their second, and so on: whose, where and what."""
    xp = namespace(X)
    whose = xp.arange(len(rows))
    at = X.starts.take(rows)
    stops = X.starts.take(rows + 1)
    while True:
        (going,) = xp.nonzero(at < stops)
        if not len(going):
            return
        whose, at, stops = whose.take(going), at.take(going), stops.take(going)
        yield whose, X.columns.take(at), cast(X.values.take(at), "float64")
        at += 1


def sparse_product_squares(X: SparseRows, row_squares: Array, centres: Array) -> Array:
    """|x|^2 + |c|^2 - 2 x.c for each row and centre, (n, k), given each |x|^2."""
    xp = namespace(X)
    by_column = xp.ascontiguousarray(centres.T)
    products = xp.zeros((len(X), len(centres)))
    for whose, columns, values in _by_place(X, xp.arange(len(X))):
        products[whose] += values[:, None] * by_column.take(columns, axis=0)
    return (row_squares[:, None] + squared_norms(centres)) - 2 * products


def sparse_own_squares(
    X: SparseRows, centres: Array, squares: CentreSquares, rows: Array, labels: Array
) -> Array:
    """The squared distance of each listed row to the centre that is listed with it, in int64.

    The columns that a row lacks add |c|^2, less the centre's squares in those that it has. That is
    accurate, but not in column order.
    """
    xp = namespace(X)
    rounders, high, low, lacking = (field.take(labels) for field in squares)
    stored = xp.zeros(len(rows))
    for whose, columns, values in _by_place(X, rows):
        y = centres[labels.take(whose), columns]
        offsets = values - y
        word, rest = cut_word(y * y, rounders.take(whose))
        stored[whose] += offsets * offsets
        high[whose] -= word
        low[whose] -= rest
        lacking[whose] -= y != 0
    return xp.where(lacking > 0, stored + xp.maximum(high + low, 0.0), stored)


def sparse_statistics(X: SparseRows) -> tuple[Array, Array]:
    """The `column_statistics` of the stored values alone, and how many each column has."""
    xp = namespace(X)
    d = X.width
    values = cast(X.values, "float64")
    columns = X.columns.astype("int64")
    statistics = xp.zeros((4, d))
    statistics[0] = least_by_label(values, columns, d)
    statistics[1] = -least_by_label(-values, columns, d)
    statistics[2] = least_by_label(xp.where(values == 0, np.inf, xp.abs(values)), columns, d)
    order = xp.argsort(columns, kind="stable")  # a GPU's atomic sums would not be reproducible
    used, sums = pool_runs(LINKAGES["average"], values.take(order), columns.take(order))
    statistics[3, used] = sums
    return statistics, add_by_label(xp.ones(len(values)), columns, d)


def sparse_add_words(
    X: SparseRows, weights: Array, rows: Array, labels: Array, grid: Array, sign: int, sums: Array
) -> None:
    """Add `sign` times the words of the listed rows, weighted, to `sums` (k, words, d).

    `weights` and `labels` have an entry for each row of X.
    """
    xp = namespace(X)
    words, d = grid.shape
    for tile in memory.tiles(xp, 80 * len(X.values) // len(X), len(rows)):
        some = X.take(rows[tile])
        owners = rows[tile].take(some.owners())
        rest = cast(some.values, "float64") * weights.take(owners)
        cells = labels.take(owners).astype("int64") * (words * d) + some.columns
        for place in range(words):
            word, rest = cut_word(rest, grid[place].take(some.columns))
            xp.add.at(sums.reshape(-1), cells + place * d, sign * word)
