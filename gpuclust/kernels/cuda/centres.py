"""The nearest centre: screened on tensor cores, and settled in float64 where that leaves doubt."""

from typing import Any

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas import rounding
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda import halves
from gpuclust.kernels.cuda.launch import jit_formula, launch

# Tiles that compile without spilling registers. They have not been tuned on a card.
_ROWS = tl.constexpr(128)
_CENTRES = tl.constexpr(64)
_SCREEN_WARPS = 8
_WIDEST_TILE = 64
_WIDE_TILE = 32  # the step through rows that are wider than `_WIDEST_TILE`
_DOUBTS = tl.constexpr(16)
_SETTLING_PROGRAMS = 2048

_INF = tl.constexpr(float("inf"))
_NO_LABEL = tl.constexpr(2**31 - 1)
_contender_norm = jit_formula(rounding.contender_norm)
_score_margin = jit_formula(rounding.score_margin)


def nearest_centre(X: Array, centres: Array, frame: Frame, packed: Any = None) -> Array:
    """For each of s sets of float64 centres (s, k, d), the nearest to each row: (s, n) int32.

    The labels are those of the portable kernel. Nothing here waits for the device.
    """
    cupy = namespace(X)
    (n, d), (sets, k, _) = X.shape, centres.shape
    columns = max(16, triton.next_power_of_2(d)) if d <= _WIDEST_TILE else _WIDE_TILE
    tiles = triton.cdiv(k, _CENTRES.value)
    sizes = np.int32(sets), np.int32(k), np.int32(d)
    with X.device:
        X, centres, origin = map(cupy.ascontiguousarray, (X, centres, frame.origin))
        framing = origin, np.float64(frame.scale)
        padded = sets, tiles * _CENTRES.value, triton.cdiv(d, columns) * columns
        high, low = cupy.empty((2, *padded), dtype="float16")
        prepared = high, low, cupy.empty(padded[:2], dtype="float32")
        launch(_prepare, sets * tiles, centres, *prepared, *framing, *sizes, COLUMNS=columns)
        by_column = cupy.ascontiguousarray(centres.transpose(0, 2, 1))
        labels = cupy.empty((sets, n), dtype="int32")
        for part in memory.tiles(cupy, 4 * sets, n):  # short enough for int32 row numbers
            m = part.stop - part.start
            doubts = cupy.empty((sets, m), dtype="int32"), cupy.zeros(sets, dtype="int32")
            job = X[part], labels[:, part], *doubts, np.int64(n), np.int32(m), *sizes
            launch(
                _screen,
                sets * triton.cdiv(m, _ROWS.value),
                *(*job, *prepared, *framing, *halves.score_error(d, frame.scale)),
                warps=_SCREEN_WARPS,
                stages=1 if d > columns else 2,  # a second stage makes wide rows spill
                COLUMNS=columns,
                WIDE=d > columns,
                D_MULTIPLE=1 if d % 4 else 4,
            )
            each = min(triton.cdiv(m, _DOUBTS.value), triton.cdiv(_SETTLING_PROGRAMS, sets))
            launch(_settle, sets * each, *job, by_column)
    return labels


@triton.jit
def _prepare(
    centres: tl.tensor, high: tl.tensor, low: tl.tensor, squares: tl.tensor,
    origin: tl.tensor, scale: tl.tensor,
    sets: tl.tensor, k: tl.tensor, d: tl.tensor, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    """Split a tile of centres into halves, padded to whole tiles. Padding is infinitely far."""
    in_set, tile = _set_and_tile(sets)
    index = tile * _CENTRES + tl.arange(0, _CENTRES)
    slots = in_set * _round_up(k, _CENTRES) + index
    starts = centres + (in_set * k + index) * d
    square = tl.zeros((_CENTRES,), tl.float32)
    for start in range(0, d, COLUMNS):
        columns = start + tl.arange(0, COLUMNS)
        framed = halves.load_framed(starts, index < k, columns, d, origin, scale)
        square += tl.sum(framed * framed, axis=1)
        tile_high, tile_low = halves.split(framed)
        places = slots[:, None] * _round_up(d, COLUMNS) + columns[None, :]
        tl.store(high + places, tile_high)
        tl.store(low + places, tile_low)
    tl.store(squares + slots, tl.where(index < k, square, _INF))


@triton.jit
def _screen(
    X: tl.tensor, labels: tl.tensor, doubts: tl.tensor, doubt_counts: tl.tensor,
    labels_stride: tl.tensor, n: tl.tensor, sets: tl.tensor, k: tl.tensor, d: tl.tensor,
    high: tl.tensor, low: tl.tensor, squares: tl.tensor, origin: tl.tensor, scale: tl.tensor,
    floor: tl.tensor, relative: tl.tensor, deciding: tl.tensor, absolute: tl.tensor,
    COLUMNS: tl.constexpr, WIDE: tl.constexpr, D_MULTIPLE: tl.constexpr,
) -> None:  # fmt: skip
    """Label a tile of rows by their best scores in one set, and list the rows left in doubt."""
    in_set, tile = _set_and_tile(sets)
    d = d // D_MULTIPLE * D_MULTIPLE  # shows the compiler that every row is aligned
    rows = tile * _ROWS + tl.arange(0, _ROWS)
    starts, present, columns = X + rows.to(tl.int64) * d, rows < n, tl.arange(0, COLUMNS)
    framed = halves.load_framed(starts, present, columns, d, origin, scale)
    row_square = tl.sum(framed * framed, axis=1)
    if WIDE:
        for start in range(COLUMNS, d, COLUMNS):
            part = halves.load_framed(starts, present, start + columns, d, origin, scale)
            row_square += tl.sum(part * part, axis=1)

    best, second = tl.full((_ROWS,), _INF, tl.float32), tl.full((_ROWS,), _INF, tl.float32)
    label = tl.zeros((_ROWS,), tl.int32)
    least, most = tl.full((_CENTRES,), _INF, tl.float32), tl.zeros((_CENTRES,), tl.float32)
    for first in range(0, k, _CENTRES):
        index = first + tl.arange(0, _CENTRES)
        slots = in_set * _round_up(k, _CENTRES) + index
        places = slots[None, :] * _round_up(d, COLUMNS) + columns[:, None]
        main = tl.zeros((_ROWS, _CENTRES), tl.float32)
        cross = tl.zeros((_ROWS, _CENTRES), tl.float32)
        if WIDE:
            for start in range(0, d, COLUMNS):
                part = halves.load_framed(starts, present, start + columns, d, origin, scale)
                at = places + start
                main, cross = halves.multiply(part, high + at, low + at, main, cross)
        else:  # the rows stay on the chip
            main, cross = halves.multiply(framed, high + places, low + places, main, cross)
        square = tl.load(squares + slots)
        scores = square[None, :] - 2 * halves.total(main, cross)
        best, second, label = _keep_best_two(scores, index, best, second, label)
        least, most = tl.minimum(least, square), tl.maximum(most, tl.where(index < k, square, 0.0))

    norm = tl.sqrt(row_square) + floor
    reach = _contender_norm(norm, tl.sqrt(tl.min(least)) + floor)
    reach = tl.minimum(reach, tl.sqrt(tl.max(most)) + floor)
    certain = second - best > _score_margin(norm, reach, relative, deciding, absolute)
    tl.store(labels + in_set * labels_stride + rows, label, mask=present)
    _append(doubts + in_set * n, doubt_counts + in_set, rows, present & ~certain)


@triton.jit
def _settle(
    X: tl.tensor, labels: tl.tensor, doubts: tl.tensor, doubt_counts: tl.tensor,
    labels_stride: tl.tensor, n: tl.tensor, sets: tl.tensor, k: tl.tensor, d: tl.tensor,
    by_column: tl.tensor,
) -> None:  # fmt: skip
    """Relabel the listed rows by the deciding sum. A set's programs share its list in turns."""
    in_set, turn = _set_and_tile(sets)
    count = tl.load(doubt_counts + in_set)
    for taken in range(turn * _DOUBTS, count, tl.num_programs(0) // sets * _DOUBTS):
        places = taken + tl.arange(0, _DOUBTS)
        rows = tl.load(doubts + in_set * n + tl.minimum(places, count - 1)).to(tl.int64)
        best, label = tl.full((_DOUBTS,), _INF, tl.float64), tl.zeros((_DOUBTS,), tl.int32)
        for first in range(0, k, _CENTRES):
            # The last centre fills the last tile, under its own index.
            index = tl.minimum(first + tl.arange(0, _CENTRES), k - 1)
            sums = tl.zeros((_DOUBTS, _CENTRES), tl.float64)
            for column in range(d):
                x = tl.load(X + rows[:, None] * d + column).to(tl.float64)
                difference = x - tl.load(by_column + (in_set * d + column) * k + index[None, :])
                sums += difference * difference
            lowest, found = _lowest(sums, index)
            best, label = tl.minimum(best, lowest), tl.where(lowest < best, found, label)
        tl.store(labels + in_set * labels_stride + rows, label, mask=places < count)


@triton.jit
def _set_and_tile(sets: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """Neighbouring programs take the same tile, so that all but one find it in the cache."""
    return (tl.program_id(0) % sets).to(tl.int64), tl.program_id(0) // sets


@triton.jit
def _round_up(size: tl.tensor, STEP: tl.constexpr) -> tl.tensor:
    return tl.cdiv(size, STEP) * STEP


@triton.jit
def _lowest(values: tl.tensor, index: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """Each row's lowest value, and the lowest index that has it."""
    lowest = tl.min(values, axis=1)
    return lowest, tl.min(tl.where(values == lowest[:, None], index[None, :], _NO_LABEL), axis=1)


@triton.jit
def _keep_best_two(
    scores: tl.tensor, index: tl.tensor, best: tl.tensor, second: tl.tensor, label: tl.tensor
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    lowest, found = _lowest(scores, index)
    runner_up = tl.min(tl.where(index[None, :] == found[:, None], _INF, scores), axis=1)
    second = tl.minimum(tl.minimum(second, runner_up), tl.maximum(best, lowest))
    return tl.minimum(best, lowest), second, tl.where(lowest < best, found, label)


@triton.jit
def _append(items: tl.tensor, length: tl.tensor, values: tl.tensor, chosen: tl.tensor) -> None:
    """Add the chosen values to a list that other programs are adding to."""
    ones = chosen.to(tl.int32)
    count = tl.sum(ones)
    if count > 0:
        start = tl.atomic_add(length, count, sem="relaxed")
        tl.store(items + start + tl.cumsum(ones, axis=0) - 1, values, mask=chosen)
