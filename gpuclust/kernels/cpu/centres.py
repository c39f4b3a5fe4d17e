"""The nearest centre: a float32 screen, then float64 for the rows that it leaves in doubt."""

from typing import Any

import numpy as np

from gpuclust.backend import threads
from gpuclust.formulas import rounding
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import frozen, loop
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.tiles import (
    LANES32,
    LANES64,
    SWEEP,
    load_tile,
    new_tiles,
    sweep,
    sweep_cost,
    swept_rows,
    tile_ranks,
)
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import F32, F64, I32, Value

_CHUNK_BYTES = 256 << 10  # tiles that stay in cache while every set of centres goes by


@traced
def _store_norms(tile: Memory) -> None:
    """Put the rows' norms in the tile's spare last line."""
    d = tile.shape[0] - 1

    def add(j: Value, total: list[Value]) -> list[Value]:
        x = tile.load(j, LANES32)
        return [total[0] + x * x]

    tile[d] = ops.sqrt(ops.fold(0, d, 1, [ops.cast(0, F32, LANES32)], add)[0])


@loop
def _pack(X: Any, origin: Any, scale: float, tiles: Any) -> None:
    for t in range((len(X) + LANES32 - 1) // LANES32):
        load_tile(tiles[t], X, None, t * LANES32, len(X), (origin, scale))
        _store_norms(tiles[t])


def _room(rows: int, d: int) -> np.ndarray:
    return new_tiles((-(-rows // LANES32), d + 1), "float32")


def pack(X: np.ndarray, frame: Frame) -> np.ndarray:
    X, tiles = frozen(X), _room(*X.shape)

    def task(start: int, stop: int) -> None:
        _pack(X[start:stop], frame.origin, frame.scale, tiles[start // LANES32 :])

    threads.run(task, threads.spans(len(X), 4 + X.shape[1], LANES32))
    return tiles


@loop
def _frame_centres(
    centres: Any, sizes: Any, origin: Any, scale: float, factors: Any, squares: Any, extremes: Any
) -> None:
    """Per set: -2 c, |c|^2 (infinite past the last centre), and the least and largest |c|."""
    for s in range(len(centres)):
        least, most = np.inf, 0.0
        for c in range(squares.shape[1]):
            squares[s, c] = np.inf
        for c in range(sizes[s]):
            total = 0.0
            for j in range(centres.shape[2]):
                value = (centres[s, c, j] - origin[j]) * scale
                factors[s, c, j] = -2 * value
                total += value * value
            squares[s, c] = total
            least, most = min(least, total), max(most, total)
        extremes[s, 0], extremes[s, 1] = np.sqrt(least), np.sqrt(most)


@traced
def _screen(tile: Memory, screen: Any, error: Any, labels: Memory, at: Value) -> Value:
    """Label a tile's rows, and return the lanes left in doubt as bits."""
    factors, squares, extremes = screen
    k, d = factors.shape

    def step(total: Value, x: Value, y: Value) -> Value:
        with ops.fused():
            return total + x * y

    def some_centres(first: Value, state: list[Value]) -> list[Value]:
        best, second, label = state
        scores = [ops.cast(squares[first + i], F32, LANES32) for i in range(SWEEP)]
        scores = sweep(step, scores, tile, factors, swept_rows(None, first, k), 0, d)
        for i, score in enumerate(scores):
            second = ops.minimum(second, ops.maximum(best, score))
            label = ops.where(score < best, ops.cast(first + i, I32), label)
            best = ops.minimum(score, best)
        return [best, second, label]

    far = ops.cast(np.inf, F32, LANES32)
    best, second, label = ops.fold(0, k, SWEEP, [far, far, ops.cast(0, I32, LANES32)], some_centres)
    norm, live = tile.load(d, LANES32), first_lanes(labels.shape[0] - at, LANES32)
    reach = ops.minimum(rounding.contender_norm(norm, extremes[0]), extremes[1])
    labels.store(at, label, live)
    return ops.bits((second - best <= rounding.score_margin(norm, reach, *error)) & live)


@traced
def _decide(tile: Memory, centres: Memory, rows: Memory, span: Any, labels: Memory) -> None:
    """Label a tile of listed rows by their deciding values."""
    k, metric = centres.shape[0], Specialised(SQEUCLIDEAN, ops.cast(2, F64))

    def some_centres(first: Value, state: list[Value]) -> list[Value]:
        best, label = state
        swept = swept_rows(None, first, k)
        for c, rank in zip(swept, tile_ranks(metric, tile, centres, swept, True), strict=True):
            best, label = ops.minimum(rank, best), ops.where(rank < best, ops.cast(c, I32), label)
        return [best, label]

    state = [ops.cast(np.inf, F64, LANES64), ops.cast(0, I32, LANES64)]
    label = ops.fold(0, k, SWEEP, state, some_centres)[1]
    for lane in range(LANES64):
        labels[rows[ops.minimum(span[0] + lane, span[1] - 1)]] = ops.lane(label, lane)


_lowest_bit = traced(ops.lowest_bit)


@loop
def _label(
    X: Any, tiles: Any, sets: Any, screen: Any, error: Any, labels: Any, span: Any, scratch: Any
) -> None:
    """Label the rows in `span`, whose tiles start at `tiles[0]`."""
    (start, stop, chunk), (tile, doubtful), (centres, sizes) = span, scratch, sets
    for first in range(start, stop, chunk):
        for s in range(len(centres)):
            count, own = 0, (screen[0][s][: sizes[s]], screen[1][s], screen[2][s])
            for at in range(first, min(first + chunk, stop), LANES32):
                lanes = _screen(tiles[(at - start) // LANES32], own, error, labels[s], at)
                while lanes:
                    doubtful[count] = at + _lowest_bit(lanes)
                    count, lanes = count + 1, lanes & (lanes - 1)
            for at in range(0, count, LANES64):
                load_tile(tile, X, doubtful, at, count, None)
                _decide(tile, centres[s][: sizes[s]], doubtful, (at, count), labels[s])


def nearest_centre(
    X: np.ndarray,
    centres: np.ndarray,
    frame: Frame,
    packed: np.ndarray | None = None,
    sizes: np.ndarray | None = None,
) -> np.ndarray:
    X, centres = frozen(X), frozen(centres)
    (n, d), (sets, k, _) = X.shape, centres.shape
    screen = tuple(
        np.empty(shape, dtype="float32") for shape in (centres.shape, (sets, k + SWEEP), (sets, 2))
    )
    sizes = np.full(sets, k) if sizes is None else sizes
    _frame_centres(centres, sizes, frame.origin, frame.scale, *screen)
    labels = np.empty((sets, n), dtype="int32")
    fixed = (centres, sizes), screen, tuple(rounding.score_error(d, frame.scale)), labels
    chunk = max(_CHUNK_BYTES // (4 * (d + 1) * LANES32), 1) * LANES32
    # Doubtful rows are settled a tile at a time, so a lone set gathers them over more rows.
    chunk = max(chunk, 8192) if sets == 1 else chunk

    def task(start: int, stop: int) -> None:
        scratch = new_tiles((d,), "float64"), np.empty(chunk, dtype="int64")
        if packed is not None:
            _label(X, packed[start // LANES32 :], *fixed, (start, stop, chunk), scratch)
            return
        step = min(chunk, max(_CHUNK_BYTES * 4 // (d * LANES32), 1) * LANES32)
        tiles = _room(min(step, stop - start), d)
        for first in range(start, stop, step):
            last = min(first + step, stop)
            _pack(X[first:last], frame.origin, frame.scale, tiles)
            _label(X, tiles, *fixed, (first, last, chunk), scratch)

    threads.run(task, threads.spans(n, sets * (k + SWEEP) * sweep_cost(d, 2), LANES32))
    return labels
