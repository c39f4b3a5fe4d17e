"""Loops over the stored values of sparse rows, against dense centres."""

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.sparse_panels import Compressed, compressed
from gpuclust.kernels.portable.sparse_centres import CentreSquares, squared_norms
from gpuclust.kernels.portable.sparse_rows import SparseRows, values_per_row
from gpuclust.kernels.portable.sums import statistics_of_no_rows

_STRIP = 32  # columns transposed together


def sparse_product_squares(X: SparseRows, row_squares: Array, centres: Array) -> Array:
    arguments = compressed(X), row_squares, transposed(centres), squared_norms(centres)
    out = np.empty((len(X), len(centres)))

    def task(start: int, stop: int) -> None:
        product_squares(*arguments, start, out[start:stop])

    threads.run(task, threads.spans(len(X), (8 + len(centres)) * values_per_row(X)))
    return out


def sparse_own_squares(
    X: SparseRows, centres: Array, squares: CentreSquares, rows: Array, labels: Array
) -> Array:
    out = np.empty(len(rows))

    def task(start: int, stop: int) -> None:
        part = slice(start, stop)
        _own_squares(compressed(X), centres, squares, rows[part], labels[part], out[part])

    threads.run(task, threads.spans(len(rows), 10 * values_per_row(X)))
    return out


def sparse_statistics(X: SparseRows) -> tuple[Array, Array]:
    statistics = statistics_of_no_rows(X.width)
    counts = np.zeros(X.width, dtype="int64")
    _column_statistics(compressed(X), statistics, counts)
    return statistics, counts


def sparse_add_words(
    X: SparseRows, weights: Array, rows: Array, labels: Array, grid: Array, sign: int, sums: Array
) -> None:
    _add_words(compressed(X), weights, rows, labels, grid, sign, sums)


def transposed(centres: Array) -> Array:
    k, d = centres.shape
    by_column = np.empty((d, k))

    def task(start: int, stop: int) -> None:
        _transpose(centres, by_column, start, stop)

    threads.run(task, threads.spans(d, 4 * k))
    return by_column


@loop
def _transpose(centres: Array, out: Array, start: int, stop: int) -> None:
    """Write some columns of the centres (k, d) as rows of `out` (d, k)."""
    for first in range(start, stop, _STRIP):
        for c in range(len(centres)):
            for j in range(first, min(first + _STRIP, stop)):
                out[j, c] = centres[c, j]


@loop
def product_squares(
    X: Compressed[Array],
    row_squares: Array,
    by_column: Array,
    centre_squares: Array,
    first: int,
    out: Array,
) -> None:
    """Write the squares of the rows from `first` on, given the transposed centres (d, k)."""
    values, columns, starts, _ = X
    for i in range(len(out)):
        totals = out[i]
        for c in range(len(totals)):
            totals[c] = 0
        at = starts[first + i]
        stop = starts[first + i + 1]
        while at + 4 <= stop:  # four values at a time keep the loads busy
            x0, x1, x2, x3 = values[at], values[at + 1], values[at + 2], values[at + 3]
            y0, y1 = by_column[columns[at]], by_column[columns[at + 1]]
            y2, y3 = by_column[columns[at + 2]], by_column[columns[at + 3]]
            for c in range(len(totals)):
                totals[c] += (x0 * y0[c] + x1 * y1[c]) + (x2 * y2[c] + x3 * y3[c])
            at += 4
        for rest in range(at, stop):
            x0 = values[rest]
            y0 = by_column[columns[rest]]
            for c in range(len(totals)):
                totals[c] += x0 * y0[c]
        for c in range(len(totals)):
            totals[c] = (row_squares[first + i] + centre_squares[c]) - 2 * totals[c]


@loop
def _own_squares(
    X: Compressed[Array],
    centres: Array,
    squares: CentreSquares,
    rows: Array,
    labels: Array,
    out: Array,
) -> None:
    for place in range(len(rows)):
        row = rows[place]
        c = labels[place]
        rounder = squares.rounders[c]
        high = squares.high[c]
        low = squares.low[c]
        lacking = squares.non_zeros[c]
        stored = 0.0
        for at in range(X.starts[row], X.starts[row + 1]):
            y = centres[c, X.columns[at]]
            offset = X.values[at] - y
            stored += offset * offset
            word = (y * y + rounder) - rounder
            high -= word
            low -= y * y - word
            if y != 0:
                lacking -= 1
        out[place] = stored + max(high + low, 0.0) if lacking > 0 else stored


@loop
def _column_statistics(X: Compressed[Array], statistics: Array, counts: Array) -> None:
    """Add the stored values to their columns' statistics, and count them."""
    lowest = statistics[0]
    highest = statistics[1]
    least_magnitude = statistics[2]
    total = statistics[3]
    for at in range(len(X.values)):
        j = X.columns[at]
        x = np.float64(X.values[at])
        lowest[j] = min(lowest[j], x)
        highest[j] = max(highest[j], x)
        if x != 0:
            least_magnitude[j] = min(least_magnitude[j], abs(x))
        total[j] += x
        counts[j] += 1


@loop
def _add_words(
    X: Compressed[Array],
    weights: Array,
    rows: Array,
    labels: Array,
    grid: Array,
    sign: int,
    sums: Array,
) -> None:
    """Add `sign` times the words of the listed rows, weighted, to their clusters' sums."""
    for i in rows:
        for at in range(X.starts[i], X.starts[i + 1]):
            j = X.columns[at]
            rest = X.values[at] * weights[i]
            for place in range(len(grid)):
                word = (rest + grid[place, j]) - grid[place, j]
                sums[labels[i], place, j] += sign * word
                rest -= word
