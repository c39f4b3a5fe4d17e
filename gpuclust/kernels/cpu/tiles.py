"""The register tile that every CPU kernel is built on.

A tile is (d, lanes): a few rows, transposed so that they lie across the SIMD lanes. A sweep
compares it with `SWEEP` ordinary rows at once, keeping all the totals in registers.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.formulas.operations import Operand
from gpuclust.formulas.rounding import FLOAT32_RUN
from gpuclust.formulas.stages import Pass
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.processor import HAS_AVX512
from gpuclust.kernels.cpu.totals import Totals
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import F32, F64, I64, Number, Value, Variable
from gpuclust.kernels.portable.aligned import aligned

TracedFrame: TypeAlias = tuple[Memory, Value]  # the origin and scale of a `Frame`

# Two registers by eight rows on AVX-512, two by four on AVX2 and four by four on NEON: enough
# independent sums to keep the multipliers busy, and few enough to stay in registers.
TILE_BYTES = 128 if HAS_AVX512 else 64
SWEEP = 8 if HAS_AVX512 else 4
# A difference must wait for its subtraction, so a matrix of squares gains by more sums in flight.
LONG_SWEEP = 8 if HAS_AVX512 else 6
LANES32 = TILE_BYTES // 4
LANES64 = TILE_BYTES // 8
SQUARE = 8  # rows are transposed in squares of this side
_PREFETCH_AHEAD = 6 * SQUARE  # columns, in a listed row


def new_tiles(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Room for tiles. The axis of lanes is added to `shape`."""
    return aligned((*shape, TILE_BYTES // np.dtype(dtype).itemsize), dtype)


def lanes_of(tile: Memory) -> int:
    return TILE_BYTES // tile.itemsize


def holding_rows_of(X: Memory, tile: Memory) -> Memory:
    """The tile as it holds rows of X. Words of bits lie in a float64 tile unconverted."""
    return tile.viewed_as(I64) if X.element == I64 else tile


def sweep_cost(d: int, itemsize: int) -> float:
    """Rough cycles per pair of rows."""
    return (d + 4) * itemsize / 64


def transposed(vectors: list[Value]) -> list[Value]:
    """Transpose a square of vectors by repeated interleaving."""
    side = len(vectors)
    low = [lane // 2 + lane % 2 * side for lane in range(side)]
    high = [place + side // 2 for place in low]
    for _ in range(side.bit_length() - 1):
        halves = zip(vectors[: side // 2], vectors[side // 2 :], strict=True)
        vectors = [ops.shuffle(a, b, order) for a, b in halves for order in (low, high)]
    return vectors


def row_at(listed: Memory | None, place: Value, stop: Value) -> Value:
    """The row number at `place` of a list (None: all rows). The last one repeats past `stop`."""
    place = ops.minimum(place, stop - 1)
    return place if listed is None else listed[place]


@traced
def load_tile(
    tile: Memory,
    X: Memory,
    listed: Memory | None,
    start: Value,
    stop: Value,
    frame: TracedFrame | None,
) -> None:
    """Fill `tile` with the listed rows from `start` on, in the `frame` if there is one."""
    d = X.shape[1]
    tile = holding_rows_of(X, tile)
    for lane in ops.each(0, lanes_of(tile), SQUARE):
        rows = [row_at(listed, start + lane + i, stop) for i in range(SQUARE)]
        for j in ops.each(0, d, SQUARE):
            inside = first_lanes(d - j, SQUARE)
            if listed is None:
                square = [X.stream((row, j), SQUARE, inside) for row in rows]
            else:
                square = [X.load((row, j), SQUARE, inside) for row in rows]
                for row in rows:
                    X.prefetch((row, ops.minimum(j + _PREFETCH_AHEAD, d - 1)))
            if frame is not None:
                origin, scale = frame
                shift = origin.load(j, SQUARE, inside)
                square = [(ops.cast(line, F64) - shift) * scale for line in square]
            columns = transposed([ops.cast(line, tile.element) for line in square])
            for i, column in enumerate(columns):
                with ops.when(j + i < d):
                    tile[j + i, lane] = column


def swept_rows(start: Value, stop: Value, count: int = SWEEP) -> list[Value]:
    """The row numbers of one sweep. The last one repeats past `stop`."""
    return [row_at(None, start + i, stop) for i in range(count)]


def each_sweep(count: Value) -> Iterator[tuple[Value, list[Value]]]:
    """Loop over `count` rows in sweeps: the first row number of each, and all of them.

    The last is a half sweep if that will do, so the body of the `for` is traced twice.
    """
    in_full_sweeps = (count + (SWEEP // 2 - 1)) // SWEEP * SWEEP
    for first in ops.each(0, in_full_sweeps, SWEEP):
        yield first, swept_rows(first, count)
    for first in ops.each(in_full_sweeps, count, SWEEP):
        yield first, swept_rows(first, count, SWEEP // 2)


def sweep(
    add: Callable[[Value, Value, Value], Value],
    initial: list[Value],
    tile: Memory,
    Y: Memory,
    rows: list[Value],
    start: Number,
    stop: Number,
) -> list[Value]:
    """Run `total = add(total, x, y)` over some columns, for the tile and each of `rows` of Y."""
    totals = [Variable(value) for value in initial]
    for j in ops.each(start, stop):
        x = tile.load(j, lanes_of(tile))
        for total, row in zip(totals, rows, strict=True):
            y = ops.cast(Y[row, j], x.element, x.lanes)
            total.value = add(total.value, x, y)
    return [total.value for total in totals]


def tile_ranks(
    metric: Specialised, tile: Memory, Y: Memory, rows: list[Value], deciding: bool
) -> list[Value]:
    """The metric's ranks between the tile and each of `rows` of Y, in the tile's precision.

    `deciding` forbids fused multiply-adds, so that a float64 tile gives the deciding values.
    """
    formula = metric.formula
    # With several totals, the registers hold those of fewer rows.
    most_totals = max(one_pass.totals for one_pass in formula.passes)
    at_once = len(rows) if most_totals == 1 else max(SWEEP // most_totals, 1)
    ranks = []
    for first in range(0, len(rows), at_once):
        some = rows[first : first + at_once]
        known = [metric.p] * len(some)
        for one_pass in formula.passes:
            # Fusing one of two products would make a distance depend on the order of its rows.
            with ops.fused(formula.is_one_sum and not deciding):
                sums = _tile_totals(one_pass, known, tile, Y, some)
            known = [totals.conclude() for totals in sums]
        ranks += known
    return ranks


def _tile_totals(
    one_pass: Pass, known: list[Operand], tile: Memory, Y: Memory, rows: list[Value]
) -> list[Totals]:
    """One pass over the columns. In float32 it is summed in runs, which keeps the error small."""
    first, last = one_pass.span(Y.shape[1])
    floats = F32 if tile.element == F32 else F64
    tile = holding_rows_of(Y, tile)

    def new_totals() -> list[Totals]:
        return [Totals(one_pass, of_row, floats, lanes_of(tile)) for of_row in known]

    def summed(start: Number, stop: Number) -> list[Totals]:
        sums = new_totals()
        for j in ops.each(start, stop):
            x = tile.load(j, lanes_of(tile))
            for totals, row in zip(sums, rows, strict=True):
                totals.add_column(x, Y[row, j])
        return sums

    if floats == F64:
        return summed(first, last)
    sums = new_totals()
    for j in ops.each(first, last, FLOAT32_RUN):
        parts = summed(j, ops.minimum(j + FLOAT32_RUN, last))
        for totals, part in zip(sums, parts, strict=True):
            totals.add_terms(part.values)
    return sums


def tile_squares(tile: Memory, Y: Memory, rows: list[Value], deciding: bool) -> list[Value]:
    """`tile_ranks` for the squared Euclidean distance."""
    return tile_ranks(Specialised(SQEUCLIDEAN, ops.cast(2, F64)), tile, Y, rows, deciding)
