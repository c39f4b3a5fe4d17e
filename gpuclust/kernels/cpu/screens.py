"""The two screens for the nearest centre: float32, and 16-bit integers at twice its speed.

A packed tile has a line per column (per pair of columns, as integers), then the rows' norms.
An integer row is its direction times `WHOLE_NORM`, rounded, so the products sum without error; a
last line holds the norm of what that rounding lost.
"""

from typing import Any

import numpy as np
from llvmlite import ir

from gpuclust.formulas import rounding
from gpuclust.formulas.rounding import WHOLE_NORM
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.tiles import LANES32, fold_sweeps, load_tile, sweep
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.values import F32, I32, Value


def _row_norms(tile: Memory, d: Value) -> Value:
    def add(j: Value, total: list[Value]) -> list[Value]:
        x = tile.load(j, LANES32)
        return [total[0] + x * x]

    return ops.sqrt(ops.fold(0, d, 1, [ops.cast(0, F32, LANES32)], add)[0])


@traced
def _pack_tile(packed: Memory, scratch: Memory, X: Memory, start: Value, frame: Any) -> None:
    d, floats = X.shape[1], packed if packed.element == F32 else scratch
    load_tile(floats, X, None, start, X.shape[0], frame)
    norms = _row_norms(floats, d)
    if packed.element == F32:
        packed[d] = norms
        return
    norms, lines = ops.maximum(norms, rounding.LEAST_NORM), packed.shape[0] - 2
    factor, floats[d] = WHOLE_NORM / norms, ops.cast(0, F32, LANES32)

    def two_columns(j: Value, lost: list[Value]) -> list[Value]:
        exact = [floats.load(2 * j + i, LANES32) * factor for i in (0, 1)]
        low, high = (ops.floor(value + 0.5) for value in exact)
        packed[j] = (ops.cast(low, I32) & 0xFFFF) | ops.cast(high, I32) * 0x10000
        return [lost[0] + (_square(exact[0] - low) + _square(exact[1] - high))]

    (lost,) = ops.fold(0, lines, 1, [ops.cast(0, F32, LANES32)], two_columns)
    packed[lines], packed[lines + 1] = (ops.reinterpret(v, I32) for v in (norms, ops.sqrt(lost)))


def _square(value: Value) -> Value:
    return value * value


@loop
def pack_rows(X: Any, origin: Any, scale: float, tiles: Any, scratch: Any) -> None:
    for t in range((len(X) + LANES32 - 1) // LANES32):
        _pack_tile(tiles[t], scratch, X, t * LANES32, (origin, scale))


@traced
def _store_factors(
    centres: Memory, c: Value, frame: Any, factors: Memory, squares: Memory
) -> tuple[Value, Value]:
    """Store a centre's factors, square and unit, and return its norm and rounding loss."""
    d, (origin, scale) = centres.shape[1], frame

    def framed(j: Value) -> tuple[Value, Value]:
        live = first_lanes(d - j, 8)
        return (centres.load((c, j), 8, live) - origin.load(j, 8, live)) * scale, live

    def add(j: Value, total: list[Value]) -> list[Value]:
        value, _ = framed(j)
        return [total[0] + value * value]

    square = ops.across(Value.__add__, ops.fold(0, d, 8, [ops.cast(0, ops.F64, 8)], add)[0])
    norm, whole = ops.sqrt(square), factors.element != F32
    norm = ops.maximum(norm, rounding.LEAST_NORM) if whole else norm

    def store(j: Value, lost: list[Value]) -> list[Value]:
        value, live = framed(j)
        exact = value * (WHOLE_NORM / norm if whole else -2)
        factor = ops.floor(exact + 0.5) if whole else exact
        factors.store((c, j), factor, live)
        return [lost[0] + _square(exact - factor)]

    (lost,) = ops.fold(0, d, 8, [ops.cast(0, ops.F64, 8)], store)
    squares[0, c], squares[1, c] = square, norm * (-2 / WHOLE_NORM**2)
    return norm, ops.sqrt(ops.across(Value.__add__, lost))


@loop
def pack_centres(centres: Any, sizes: Any, origin: Any, scale: float, screen: Any) -> None:
    """Per set: factors; squares (infinite past the last) and units; extremes of norm and loss."""
    factors, squares, extremes = screen
    for s in range(len(centres)):
        least, most, worst = np.inf, 0.0, 0.0
        for c in range(sizes[s]):
            norm, lost = _store_factors(centres[s], c, (origin, scale), factors[s], squares[s])
            least, most, worst = min(least, norm), max(most, norm), max(worst, lost)
        for c in range(sizes[s], squares.shape[2]):
            squares[s, 0, c], squares[s, 1, c] = np.inf, 0
        extremes[s, 0], extremes[s, 1], extremes[s, 2] = least, most, worst


def _multiply_add(total: Value, x: Value, y: Value) -> Value:
    if x.is_real:
        with ops.fused():
            return total + x * y
    # Each lane holds two 16-bit numbers. LLVM turns this pattern into one instruction.
    x, y = (ops.cast(ops.reinterpret(v, ir.IntType(16)), I32) for v in (x, y))
    products = x * y
    even, odd = (ops.shuffle(products, products, range(i, products.lanes, 2)) for i in (0, 1))
    return total + (even + odd)


@traced
def screen_tile(tile: Memory, screen: Any, error: Any, labels: Memory, at: Value) -> None:
    """Label a tile's rows, -1 where in doubt."""
    factors, squares, extremes = screen
    (k, lines), whole = factors.shape, tile.element != F32
    norm = ops.reinterpret(tile.load(lines, LANES32), F32)

    def some_centres(first: Value, swept: list[Value], state: list[Value]) -> list[Value]:
        best, second, label = state
        own = [squares[0, first + i] for i in range(len(swept))]
        scores = [ops.cast(0 if whole else square, tile.element, LANES32) for square in own]
        scores = sweep(_multiply_add, scores, tile, factors, swept, 0, lines)
        for i, score in enumerate(scores):
            if whole:
                score = _multiply_add(own[i], ops.cast(score, F32) * norm, squares[1, first + i])
            second = ops.minimum(second, ops.maximum(best, score))
            label = ops.where(score < best, ops.cast(first + i, I32), label)
            best = ops.minimum(score, best)
        return [best, second, label]

    far = ops.cast(np.inf, F32, LANES32)
    best, second, label = fold_sweeps(k, [far, far, ops.cast(0, I32, LANES32)], some_centres)
    reach = ops.minimum(rounding.contender_norm(norm, extremes[0]), extremes[1])
    live = first_lanes(labels.shape[0] - at, LANES32)
    margin = rounding.score_margin(norm, reach, *error)
    if whole:
        lost = ops.reinterpret(tile.load(lines + 1, LANES32), F32)
        margin = margin + rounding.whole_margin(norm, reach, lost, extremes[2])
    labels.store(at, ops.where(second - best <= margin, -1, label), live)
