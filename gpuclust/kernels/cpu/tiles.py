"""The register tile that every CPU kernel is built on.

A tile is (d, lanes): a few rows, transposed so that they lie across the SIMD lanes. `sweep`
compares it with `SWEEP` ordinary rows at once, keeping all the totals in registers.
"""

from collections.abc import Callable
from ctypes import addressof, c_char
from math import prod
from typing import Any

import numba
import numpy as np
from llvmlite import binding

from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import F64, Value

_FEATURES = numba.config.CPU_FEATURES
_FEATURES = binding.get_host_cpu_features().flatten() if _FEATURES is None else _FEATURES
_WIDE = "+avx512f" in _FEATURES
HAS_PAIRED_PRODUCTS = "+avx2" in _FEATURES  # of 16-bit integers, summed into 32 bits

# Two registers by eight rows on AVX-512, two by four on AVX2 and four by four on NEON: enough
# independent sums to keep the multipliers busy, and few enough to stay in registers.
TILE_BYTES = 128 if _WIDE else 64
SWEEP = 8 if _WIDE else 4
LANES32, LANES64 = TILE_BYTES // 4, TILE_BYTES // 8
SQUARE = 8  # rows are transposed in squares of this side
_FLOAT32_RUN = 128  # terms per partial sum, which keeps a float32 total within 1e-5


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An uninitialised array that starts on a cache line."""
    raw = np.empty(prod(shape) * np.dtype(dtype).itemsize + 64, dtype="uint8")
    return np.ndarray(shape, dtype, raw, -addressof(c_char.from_buffer(raw.data)) % 64)


def new_tiles(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Room for tiles; the axis of lanes is added to `shape`."""
    return aligned((*shape, TILE_BYTES // np.dtype(dtype).itemsize), dtype)


def lanes_of(tile: Memory) -> int:
    return TILE_BYTES // tile.itemsize


def transposed(vectors: list[Value]) -> list[Value]:
    """Transpose a square of vectors by repeated interleaving."""
    side = len(vectors)
    low = [lane // 2 + lane % 2 * side for lane in range(side)]
    high = [place + side // 2 for place in low]
    for _ in range(side.bit_length() - 1):
        halves = zip(vectors[: side // 2], vectors[side // 2 :], strict=True)
        vectors = [ops.shuffle(a, b, order) for a, b in halves for order in (low, high)]
    return vectors


def row_at(rows: Memory | None, place: Value, stop: Value) -> Value:
    """The row number at `place` of a list (None: all rows). The last one repeats past `stop`."""
    place = ops.minimum(place, stop - 1)
    return place if rows is None else rows[place]


@traced
def load_tile(
    tile: Memory, X: Memory, rows: Memory | None, start: Value, stop: Value, frame: Any
) -> None:
    """Fill `tile` with the listed rows from `start` on, in the `frame` if there is one."""
    d = X.shape[1]

    def some_rows(lane: Value, _: Any) -> list[Value]:
        picked = [row_at(rows, start + lane + i, stop) for i in range(SQUARE)]

        def some_columns(j: Value, _: Any) -> list[Value]:
            mask = first_lanes(d - j, SQUARE)
            square = [
                (X.stream if rows is None else X.load)((row, j), SQUARE, mask) for row in picked
            ]
            for row in picked if rows is not None else ():
                X.prefetch((row, ops.minimum(j + 6 * SQUARE, d - 1)))
            if frame is not None:
                origin, scale = frame[0].load(j, SQUARE, mask), frame[1]
                square = [(ops.cast(row, F64) - origin) * scale for row in square]
            for i, column in enumerate(transposed([ops.cast(row, tile.element) for row in square])):
                with ops.when(j + i < d):
                    tile[j + i, lane] = column
            return []

        return ops.fold(0, d, SQUARE, [], some_columns)

    ops.fold(0, lanes_of(tile), SQUARE, [], some_rows)


def sweep(
    step: Callable[[Value, Value, Value], Value],
    totals: list[Value],
    tile: Memory,
    Y: Memory,
    rows: list[Value],
    start: Any,
    stop: Any,
) -> list[Value]:
    """Run `total = step(total, x, y)` over the columns, for the tile and each of `rows` of Y."""

    def column(j: Value, totals: list[Value]) -> list[Value]:
        x = tile.load(j, lanes_of(tile))
        others = (ops.cast(Y[row, j], x.element, x.lanes) for row in rows)
        return [step(total, x, y) for total, y in zip(totals, others, strict=True)]

    return ops.fold(start, stop, 1, totals, column)


def tile_ranks(
    metric: Specialised, tile: Memory, Y: Memory, rows: list[Value], deciding: bool
) -> list[Value]:
    """The metric's ranks between the tile and each of `rows` of Y, in the tile's precision."""
    formula, d = metric.formula, Y.shape[1]
    zeros = [ops.cast(0, tile.element, lanes_of(tile))] * len(rows)

    def step(total: Value, x: Value, y: Value) -> Value:
        with ops.fused(not deciding):
            term = ops.cast(formula.term(ops, x, y, metric.p), total.element)
            return formula.combine(ops, total, term)

    def run(j: Value, totals: list[Value]) -> list[Value]:
        part = sweep(step, zeros, tile, Y, rows, j, ops.minimum(j + _FLOAT32_RUN, d))
        return [formula.combine(ops, a, b) for a, b in zip(totals, part, strict=True)]

    if tile.element == F64:
        totals = sweep(step, zeros, tile, Y, rows, 0, d)
    else:
        totals = ops.fold(0, d, _FLOAT32_RUN, zeros, run)
    return [formula.rank(ops, total) for total in totals]


def swept_rows(rows: Memory | None, start: Value, stop: Value) -> list[Value]:
    return [row_at(rows, start + i, stop) for i in range(SWEEP)]


def fold_sweeps(count: Value, state: list[Value], body: Callable[..., list[Value]]) -> list[Value]:
    """Run `state = body(first, rows, state)` over `count` rows, ending in a half sweep."""
    whole = (count + (SWEEP // 2 - 1)) // SWEEP * SWEEP

    def some(width: int) -> Callable[[Value, list[Value]], list[Value]]:
        return lambda first, state: body(first, swept_rows(None, first, count)[:width], state)

    state = ops.fold(0, whole, SWEEP, state, some(SWEEP))
    return ops.fold(whole, count, SWEEP, state, some(SWEEP // 2))


def sweep_cost(d: int, itemsize: int) -> float:
    """Rough cycles per pair of rows."""
    return (d + 4) * itemsize / 64
