"""The nearest centre: the cheapest screen first, and float64 for the rows still in doubt."""

from typing import Any

import numpy as np

from gpuclust.backend import memory, threads
from gpuclust.formulas import rounding
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import frozen, loop
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.screens import pack_centres, pack_rows, screen_tile
from gpuclust.kernels.cpu.tiles import (
    HAS_PAIRED_PRODUCTS,
    LANES32,
    LANES64,
    SWEEP,
    load_tile,
    new_tiles,
    sweep_cost,
    swept_rows,
    tile_ranks,
)
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import F64, I32, Value
from gpuclust.kernels.records import KnownLabels

_CHUNK_BYTES = 256 << 10  # tiles that stay in cache while every set of centres goes by
_WHOLE_COLUMNS = range(24, 8192)  # fewer gain nothing from integers, more round too much
_WHOLE_FROM = 2048  # centres times columns

Packed = dict[str, np.ndarray]


def pack(X: np.ndarray, frame: Frame) -> Packed:
    return {}  # which screen to pack for depends on the centres, so the first call does it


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
def _screen_rows(tiles: Any, screen: Any, sizes: Any, error: Any, labels: Any, span: Any) -> None:
    """Screen the rows in `span`, whose tiles start at `tiles[0]`."""
    start, stop, chunk = span
    for first in range(start, stop, chunk):
        for s in range(len(sizes)):
            own = (screen[0][s][: sizes[s]], screen[1][s], screen[2][s])
            for at in range(first, min(first + chunk, stop), LANES32):
                screen_tile(tiles[(at - start) // LANES32], own, error, labels[s], at)


@traced
def _in_doubt(labels: Memory, at: Value, stop: Value) -> Value:
    return ops.bits(labels.load(at, LANES32, first_lanes(stop - at, LANES32)) < 0)


@loop
def _decide_rows(X: Any, centres: Any, sizes: Any, labels: Any, span: Any, scratch: Any) -> None:
    tile, rows = scratch
    for s in range(len(sizes)):
        count = 0
        for at in range(span[0], span[1], LANES32):
            lanes = _in_doubt(labels[s], at, span[1])
            while lanes:
                rows[count] = at + _lowest_bit(lanes)
                count, lanes = count + 1, lanes & (lanes - 1)
            while count >= LANES64 or (count > 0 and at + LANES32 >= span[1]):
                first = max(count - LANES64, 0)
                load_tile(tile, X, rows, first, count, None)
                _decide(tile, centres[s][: sizes[s]], rows, (first, count), labels[s])
                count = first


def nearest_centre(
    X: np.ndarray,
    centres: np.ndarray,
    frame: Frame,
    packed: Packed | None = None,
    sizes: np.ndarray | None = None,
    known: KnownLabels | None = None,
) -> np.ndarray:
    X, centres, (sets, k, d) = frozen(X), frozen(centres), centres.shape
    sizes = np.full(sets, k) if sizes is None else sizes
    if not (HAS_PAIRED_PRODUCTS and d in _WHOLE_COLUMNS and k * d >= _WHOLE_FROM and len(X) > 256):
        return _label(X, centres, sizes, frame, packed, "float32")
    labels = _label(X, centres, sizes, frame, packed, "int32")
    for s in range(sets):
        doubtful, own = np.flatnonzero(labels[s] < 0), slice(s, s + 1)
        for part in memory.tiles(np, 8 * d, len(doubtful)):
            rows = frozen(X.take(doubtful[part], axis=0))
            labels[s, doubtful[part]] = _label(
                rows, centres[own], sizes[own], frame, None, "float32"
            )
    return labels


def _label(
    X: np.ndarray,
    centres: np.ndarray,
    sizes: np.ndarray,
    frame: Frame,
    packed: Packed | None,
    dtype: str,
) -> np.ndarray:
    """Labels by one screen. Float64 settles what float32 cannot; the integer screen leaves -1."""
    (n, d), (sets, k, _), whole = X.shape, centres.shape, dtype == "int32"
    lines = (d + 1) // 2 if whole else d
    factors = np.zeros((sets, k, 2 * lines), "int16") if whole else np.empty(centres.shape, dtype)
    rest = np.empty((sets, 2, k + SWEEP), "float32"), np.empty((sets, 3), "float32")
    pack_centres(centres, sizes, frame.origin, frame.scale, (factors, *rest))
    error = (rounding.whole_score_error if whole else rounding.score_error)(d, frame.scale)
    labels = np.empty((sets, n), dtype="int32")
    fixed = (factors.view(dtype), *rest), sizes, tuple(error), labels
    chunk = max(_CHUNK_BYTES // (4 * (lines + 1) * LANES32), 1) * LANES32
    kept = None if packed is None else packed.get(dtype)
    tiles = (
        new_tiles((-(-n // LANES32), lines + 1 + whole), dtype)
        if kept is None and packed is not None
        else kept
    )

    def task(start: int, stop: int) -> None:
        if kept is not None:
            _screen_rows(kept[start // LANES32 :], *fixed, (start, stop, chunk))
        else:
            scratch = new_tiles((d + 1,), "float32")
            room = new_tiles((-(-min(chunk, stop - start) // LANES32), lines + 1 + whole), dtype)
            step = chunk if tiles is None else stop - start
            for first in range(start, stop, step):
                own = room if tiles is None else tiles[first // LANES32 :]
                last = min(first + step, stop)
                pack_rows(X[first:last], frame.origin, frame.scale, own, scratch)
                _screen_rows(own, *fixed, (first, last, chunk))
        if not whole:
            lists = new_tiles((d,), "float64"), np.empty(LANES32 + LANES64, dtype="int64")
            _decide_rows(X, centres, sizes, labels, (start, stop), lists)

    threads.run(task, threads.spans(n, sets * (k + SWEEP) * sweep_cost(lines, 2), LANES32))
    if packed is not None and tiles is not None:
        packed[dtype] = tiles
    return labels
