"""Loops over the stored values of sparse rows, against dense centres."""

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.memory import Memory
from gpuclust.kernels.cpu.sparse_panels import Compressed, compressed
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.values import F64, I64, Value, Variable
from gpuclust.kernels.portable.aligned import VECTOR, aligned, padded_zeros
from gpuclust.kernels.portable.sparse_centres import CentreSquares, squared_norms
from gpuclust.kernels.portable.sparse_rows import SparseRows, values_per_row
from gpuclust.kernels.portable.sums import statistics_of_no_rows

_STRIP = 32  # columns transposed together
_MOST_LANES = 3 * VECTOR  # centres that meet a row together
_AHEAD = 16  # stored values, whose lines of the centres are fetched before their turn


def sparse_product_squares(X: SparseRows, row_squares: Array, centres: Array) -> Array:
    arguments = compressed(X), row_squares, transposed(centres), squared_norms(centres)
    out = np.empty((len(X), len(centres)))

    def task(start: int, stop: int) -> None:
        _product_squares(*arguments, start, stop, padded_zeros((len(centres),)), out)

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
    """The centres (k, d) as d lines, each in whole vectors that end in zeros."""
    k, d = centres.shape
    by_column = aligned((d, -(-k // VECTOR) * VECTOR), "float64")

    def task(start: int, stop: int) -> None:
        _transpose(centres, by_column, start, stop)

    threads.run(task, threads.spans(d, 4 * k))
    return by_column


@loop
def _transpose(centres: Array, out: Array, start: int, stop: int) -> None:
    for first in range(start, stop, _STRIP):
        for c in range(out.shape[1]):
            for j in range(first, min(first + _STRIP, stop)):
                out[j, c] = centres[c, j] if c < len(centres) else 0.0


@traced
def write_products(X: Compressed[Memory], row: Value, by_column: Memory, out: Memory) -> None:
    """Write a row's products with the `transposed` centres, whose sums stay in registers."""
    width = by_column.shape[1]
    last_value = X.values.shape[0] - 1

    def column_at(at: Value) -> Value:
        return ops.cast(X.columns[at], I64)

    def write(first: Value, lanes: int) -> None:
        # One total for each vector, as LLVM compiles a value of 24 lanes to far slower code.
        totals = {lane: Variable(ops.cast(0, F64, VECTOR)) for lane in range(0, lanes, VECTOR)}
        for at in ops.each(X.starts[row], X.starts[row + 1]):
            column = column_at(at)
            coming = column_at(ops.minimum(at + _AHEAD, last_value))
            x = ops.cast(X.values[at], F64, VECTOR)
            for lane, total in totals.items():
                by_column.prefetch((coming, first + lane))
                total.value += x * by_column.load((column, first + lane), VECTOR)
        for lane, total in totals.items():
            out[first + lane] = total.value

    rest = width // _MOST_LANES * _MOST_LANES
    for first in ops.each(0, rest, _MOST_LANES):
        write(first, _MOST_LANES)
    for lanes in range(VECTOR, _MOST_LANES, VECTOR):
        with ops.when(width - rest == lanes):
            write(rest, lanes)


@loop
def _product_squares(
    X: Compressed[Array],
    row_squares: Array,
    by_column: Array,
    centre_squares: Array,
    start: int,
    stop: int,
    products: Array,
    out: Array,
) -> None:
    for row in range(start, stop):
        write_products(X, row, by_column, products)
        for c in range(len(centre_squares)):
            out[row, c] = (row_squares[row] + centre_squares[c]) - 2 * products[c]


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
            j = np.uint64(X.columns[at])  # an unsigned index spares the test for a negative one
            rest = X.values[at] * weights[i]
            for place in range(len(grid)):
                word = (rest + grid[place, j]) - grid[place, j]
                sums[labels[i], place, j] += sign * word
                rest -= word
