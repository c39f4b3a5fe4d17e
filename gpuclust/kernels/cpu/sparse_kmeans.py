"""The screen of sparse rows' nearest centres, whose products never leave the cache."""

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.sparse_centres import transposed, write_products
from gpuclust.kernels.cpu.sparse_panels import Compressed, compressed
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.values import F64, I64, Value, Variable
from gpuclust.kernels.portable.aligned import VECTOR, padded_zeros
from gpuclust.kernels.portable.sparse_centres import squared_norms
from gpuclust.kernels.portable.sparse_kmeans import IN_DOUBT, screen_errors
from gpuclust.kernels.portable.sparse_rows import SparseRows, values_per_row


def sparse_screen(X: SparseRows, centres: Array) -> Array:
    k = len(centres)
    relative, absolute = screen_errors(X.width)
    by_column = transposed(centres)
    # Each |c|^2, less and plus its share of the error. No row is near the centres past the last.
    bounds = np.full((2, by_column.shape[1]), np.inf)
    bounds[:, :k] = np.outer([1 - relative, 1 + relative], squared_norms(centres))
    arguments = compressed(X), by_column, bounds, relative, absolute
    labels = np.empty(len(X), dtype="int32")

    def task(start: int, stop: int) -> None:
        _screen(*arguments, start, stop, padded_zeros((k,)), labels)

    threads.run(task, threads.spans(len(X), (8 + k / 4) * values_per_row(X) + k))
    return labels


@loop
def _screen(
    X: Compressed[Array],
    by_column: Array,
    bounds: Array,
    relative_error: float,
    absolute_error: float,
    start: int,
    stop: int,
    products: Array,
    labels: Array,
) -> None:
    for row in range(start, stop):
        write_products(X, row, by_column, products)
        row_error = relative_error * _row_square(X, row) + absolute_error
        labels[row] = _only_contender(products, bounds, row_error)


@traced
def _row_square(X: Compressed[Memory], row: Value) -> Value:
    stop = X.starts[row + 1]
    squares = Variable(ops.cast(0, F64, VECTOR))
    for at in ops.each(X.starts[row], stop, VECTOR):
        x = ops.cast(X.values.load(at, VECTOR, first_lanes(stop - at, VECTOR)), F64)
        squares.value += x * x
    return ops.sum_of_lanes(squares.value)


@traced
def _only_contender(products: Memory, bounds: Memory, row_error: Value) -> Value:
    """The one centre whose score |c|^2 - 2 x.c may be the least, or else `IN_DOUBT`."""
    width = products.shape[0]

    def scores(bound: int, first: Value) -> Value:
        return bounds.load((bound, first), VECTOR) - products.load(first, VECTOR) * 2

    least = Variable(ops.cast(np.inf, F64, VECTOR))
    for first in ops.each(0, width, VECTOR):
        least.value = ops.minimum(least.value, scores(1, first))
    ceiling = ops.across(ops.minimum, least.value) + row_error * 2

    label = Variable(ops.cast(IN_DOUBT, I64))
    contenders = Variable(ops.cast(0, I64))
    for first in ops.each(0, width, VECTOR):
        bits = ops.bits(scores(0, first) <= ceiling)
        contenders.value += ops.bitwise_count(bits)
        label.value = ops.where(bits != 0, first + ops.lowest_bit(bits), label.value)
    return ops.where(contenders.value == 1, label.value, IN_DOUBT)
