"""Rows rounded to 8 or 16 bits, whose products bound distances several times faster than floats.

Each row is moved into a frame and rounded to whole multiples of its own unit. Its loss is the norm
of what that took away. Integer products sum without error, so the distance between two rounded rows
is known, and by the triangle inequality the true one is within the sum of their losses.

A rounded row is a line of int32: its coordinates, four or two to an entry, and then its figures.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.rounding import INTEGER_NORM, UNIT32, Frame
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.processor import HAS_BYTE_PRODUCTS
from gpuclust.kernels.cpu.products import BYTE_BIAS, multiply_add_bytes, multiply_add_pairs
from gpuclust.kernels.cpu.tiles import LANES32, load_tile, sweep, swept_rows
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.values import F32, F64, I32, Value, Variable, output
from gpuclust.kernels.portable.aligned import VECTOR, aligned

_COLUMNS_IN_BYTES = range(16, 2**15)  # in fewer, near rows are nearer than 8 bits can tell

# The figures at the end of a rounded row. The first three are the bits of a float32.
_FIGURES = 4
_SQUARE, _UNIT, _LOSS, _OFFSET = range(_FIGURES)

# Squared norms are lowered, and losses raised, by more than the few float32 steps that
# use them can round. Below the two least values, those steps could underflow.
_LOWERED = 1 - 32 * UNIT32
_RAISED = 1 + 64 * UNIT32
_LEAST_UNIT = 2.0**-40
_LEAST_LOSS = 2.0**-60


def integer_types(d: int) -> tuple[str, ...]:
    """The types to which this processor can round rows of d columns, the quickest first."""
    return ("int8", "int16") if HAS_BYTE_PRODUCTS and d in _COLUMNS_IN_BYTES else ("int16",)


def rounded_bytes(d: int, dtype: str) -> int:
    """The size of a rounded row."""
    return 4 * (-(-d * np.dtype(dtype).itemsize // 4) + _FIGURES)


def screen_cost(rows: Array) -> float:
    """Rough cycles per pair of rounded rows."""
    return (rows.shape[1] * rows.itemsize + 16) / 100


def round_rows(X: Array, listed: Array, d: int, frame: Frame, dtype: str) -> Array:
    """The first d columns of the listed rows of X, rounded.

    The result has this `dtype`, so that the loops that read it are compiled for it.
    """
    lines = aligned((len(listed), rounded_bytes(d, dtype) // 4), "int32")
    rounded = lines.view(dtype)
    X = read_only(X)

    def task(start: int, stop: int) -> None:
        _round_rows(X, listed[start:stop], d, frame, rounded[start:stop])

    threads.run(task, threads.spans(len(listed), 2 * d + 100))
    return rounded


@loop
def _round_rows(X: Array, listed: Array, d: int, frame: Frame, rounded: Array) -> None:
    for place in range(len(listed)):
        following = X[listed[min(place + 1, len(listed) - 1)]]
        _round_row(X[listed[place]], following, d, frame, rounded[place])


@traced
def _round_row(row: Memory, following: Memory, d: Value, frame: Frame, out: Memory) -> None:
    """Write one rounded row, and fetch the `following` one."""
    origin: Memory = frame.origin  # type: ignore[assignment]

    def framed(j: Value) -> Value:
        inside = first_lanes(d - j, VECTOR)
        coordinates = ops.cast(row.load(j, VECTOR, inside), F64)
        return (coordinates - origin.load(j, VECTOR, inside)) * frame.scale

    largest, squares, integer_sum, integer_squares, squared_loss = (
        Variable(ops.cast(0, F64, VECTOR)) for _ in range(5)
    )
    for j in ops.each(0, d, VECTOR):
        exact = framed(j)
        largest.value = ops.maximum(largest.value, ops.abs(exact))
        squares.value += exact * exact
    # Each coordinate must fit the type, and a product of two rows 32 bits.
    for_coordinates = ops.across(ops.maximum, largest.value) / (2 ** (8 * out.itemsize - 1) - 1)
    for_products = ops.sqrt(ops.sum_of_lanes(squares.value)) / INTEGER_NORM
    unit = ops.maximum(ops.maximum(for_coordinates, for_products), _LEAST_UNIT)
    unit = ops.cast(ops.cast(unit, F32), F64)

    # The zeros past the last column may reach into the figures, which are written afterwards.
    for j in ops.each(0, d, VECTOR):
        following.prefetch(j)
        exact = framed(j)
        integers = ops.floor(exact * (1 / unit) + 0.5)
        out[j] = ops.cast(integers, I32)
        integer_sum.value += integers
        integer_squares.value += integers * integers
        lost = exact - integers * unit
        squared_loss.value += lost * lost

    square = ops.sum_of_lanes(integer_squares.value) * unit * unit
    float64_error = for_products * (INTEGER_NORM * 2.0**-48)
    loss = ops.sqrt(ops.sum_of_lanes(squared_loss.value)) + float64_error + _LEAST_LOSS
    floats = out.viewed_as(F32)
    first = floats.shape[0] - _FIGURES
    floats[first + _SQUARE] = square * _LOWERED
    floats[first + _UNIT] = unit
    floats[first + _LOSS] = loss * _RAISED
    out.viewed_as(I32)[first + _OFFSET] = ops.sum_of_lanes(integer_sum.value) * -BYTE_BIAS


def new_panel(rows: Array, tiles: int) -> Array:
    """Room for some tiles of these rounded rows."""
    return aligned((tiles, rows.shape[1] * rows.itemsize // 4, LANES32), "int32")


@traced
def load_queries(tile: Memory, rows: Memory, start: Value, stop: Value) -> None:
    """Fill a tile with the rounded rows from `start` on."""
    load_tile(tile, rows.viewed_as(I32), None, start, stop, None)
    if rows.itemsize == 1 and BYTE_BIAS:
        # Flipping the top bits adds the bias, which the other row's offset takes away again.
        top_bits = ops.cast(0x80808080 - 2**32, I32, LANES32)
        for line in ops.each(0, tile.shape[0] - _FIGURES):
            tile[line] = Value(output.builder.xor(tile.load(line, LANES32).ir, top_bits.ir))


class Screened(NamedTuple):
    """A tile of rounded queries against one rounded column."""

    square: Value  # at most the squared distance between the rounded rows
    loss: Value  # the sum of their losses
    norms: Value  # the sum of their squared norms

    def may_be_within(self, radius: Value) -> Value:
        """False where the true distance is surely beyond `radius`, and where that is NaN."""
        reach = radius + self.loss
        return self.square <= reach * reach

    def floor(self) -> Value:
        """A lower bound on the true distance."""
        return ops.sqrt(ops.maximum(self.square, 0.0)) - self.loss

    def ceiling(self, share: Value) -> Value:
        """An upper bound on it, if no more than this `share` of the loss lies along the pair."""
        return ops.sqrt(self.square + self.norms * (2 - 2 * _LOWERED)) + self.loss * share


def screen_sweep(tile: Memory, columns: Memory, start: Value, stop: Value) -> list[Screened]:
    """Screen a tile of queries against a sweep of rounded columns. The last repeats past `stop`."""
    lines = tile.shape[0] - _FIGURES
    swept = swept_rows(start, stop)
    integers = columns.viewed_as(I32)
    floats = columns.viewed_as(F32)
    if columns.itemsize == 1:
        offsets = [ops.cast(integers[row, lines + _OFFSET], I32, LANES32) for row in swept]
        products = sweep(multiply_add_bytes, offsets, tile, integers, swept, 0, lines)
    else:
        zeros = [ops.cast(0, I32, LANES32)] * len(swept)
        products = sweep(multiply_add_pairs, zeros, tile, integers, swept, 0, lines)

    own = tile.viewed_as(F32)
    twice_unit = own.load(lines + _UNIT, LANES32) * 2
    screened = []
    for row, product in zip(swept, products, strict=True):
        norms = own.load(lines + _SQUARE, LANES32) + floats[row, lines + _SQUARE]
        with ops.fused():
            square = norms - ops.cast(product, F32) * twice_unit * floats[row, lines + _UNIT]
        loss = own.load(lines + _LOSS, LANES32) + floats[row, lines + _LOSS]
        screened.append(Screened(square, loss, norms))
    return screened
