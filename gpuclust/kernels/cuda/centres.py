"""The nearest centre, in three stages. Each lists the rows that it leaves to the next."""

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas import rounding
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda import halves, tiles
from gpuclust.kernels.cuda.formulas import rank_of, traced
from gpuclust.kernels.cuda.halves import Halves
from gpuclust.kernels.cuda.launch import cdiv, launch
from gpuclust.kernels.cuda.settings import SCREENS, least_centres
from gpuclust.kernels.cuda.tiles import INF
from gpuclust.kernels.records import KnownLabels

_LISTED = tl.constexpr(64)
_SETTLED = tl.constexpr(16)
_CENTRES = tl.constexpr(64)
_CONTENDERS = tl.constexpr(4)
_NORMS = tl.constexpr(256)

_contender_norm = traced(rounding.contender_norm)
_score_margin = traced(rounding.score_margin)


def pack(X: Array, frame: Frame) -> Halves | None:
    needed = len(X) * (4 * halves.width(X.shape[1]) + 4)
    return halves.split(X, frame) if memory.is_free(namespace(X), 2 * needed) else None


def nearest_centre(
    X: Array,
    centres: Array,
    frame: Frame,
    packed: Halves | None = None,
    sizes: Array | None = None,
    known: KnownLabels | None = None,
) -> Array:
    cupy, (n, d), (sets, k, _) = namespace(X), X.shape, centres.shape
    sizes = cupy.full(sets, k, dtype="int64") if sizes is None else sizes
    width, deciding = halves.width(d), rank_of(SQEUCLIDEAN)
    split = halves.split(centres.reshape(-1, d), frame).arguments()
    coarse, fine = (halves.score_error(d, frame.scale, e) for e in (halves.COARSE, halves.FINE))
    labels, tile = cupy.empty((sets, n), dtype="int32"), SCREENS[least_centres(k)]
    # A part is short enough for int32 row numbers.
    for part in memory.tiles(cupy, 8 * sets + (0 if packed else 4 * width + 4), n):
        m, rows = part.stop - part.start, X[part]
        own = (packed.take(part) if packed else halves.split(rows, frame)).arguments()
        lists, lengths = cupy.empty((2, sets, m), "int32"), cupy.zeros((2, sets), "int32")
        job = labels.reshape(-1)[part.start :], n, lists, lengths, m, sets, np.int32(k), sizes
        copied = (known.labels.reshape(-1)[part.start :], known.valid) if known else (None, None)
        launch(
            _screen, sets * cdiv(m, tile.rows), *job, *own, *split, *coarse, *copied,
            warps=tile.warps, stages=tile.stages, ROWS=tile.rows, CENTRES=tile.centres,
            **halves.shape(d, halves.COARSE),
        )  # fmt: skip
        exact = rows, centres, np.int32(d)
        launch(
            _shortlist, sets * cdiv(m, _LISTED.value), *job, *own, *split, *fine, *exact,
            stages=2, **halves.shape(d, halves.FINE), **deciding,
        )  # fmt: skip
        turns = min(cdiv(m, _SETTLED.value), cdiv(tiles.PROGRAMS, sets))
        launch(_settle, sets * turns, *job, *exact, **deciding)
    return labels


@triton.jit
def _screen(
    labels: tl.tensor, n: tl.tensor, lists: tl.tensor, lengths: tl.tensor, m: tl.tensor,
    sets: tl.tensor, k: tl.tensor, sizes: tl.tensor,
    high: tl.tensor, low: tl.tensor, squares: tl.tensor,
    centre_high: tl.tensor, centre_low: tl.tensor, centre_squares: tl.tensor,
    floor: tl.tensor, relative: tl.tensor, deciding: tl.tensor, absolute: tl.tensor,
    known_labels: tl.tensor, known_valid: tl.tensor,
    ROWS: tl.constexpr, CENTRES: tl.constexpr, WIDTH: tl.constexpr, STEP: tl.constexpr,
) -> None:  # fmt: skip
    """Label all rows by coarse scores. Neighbouring programs share a tile of rows in the cache."""
    tile, in_set = tiles.split_program(sets)
    size, places = tl.load(sizes + in_set).to(tl.int32), tile * ROWS + tl.arange(0, ROWS)
    if known_labels is not None:  # noqa: SIM102 - this test is made when compiling
        if tl.load(known_valid + in_set) != 0:
            known = tl.load(known_labels + in_set * n + places, mask=places < m)
            tl.store(labels + in_set * n + places, known, mask=places < m)
            return
    rows = tl.minimum(places, m - 1)
    held, best = halves.hold(high, low, rows, WIDTH, STEP), tl.full((ROWS,), INF, tl.float32)
    second, label = best, tl.zeros((ROWS,), tl.int32)
    for first in range(0, size, CENTRES):
        index, slots, square = _centre_tile(centre_squares, in_set * k, first, size, CENTRES)
        scores = halves.scores(held, centre_high, None, slots, square, WIDTH, STEP)
        entries = scores, tl.full(scores.shape, INF, tl.float32), index.broadcast_to(scores.shape)
        least, runner_up, name = tl.reduce(entries, 1, _best_two)
        best, second, label = _best_two(best, second, label, least, runner_up, name)
    own = centre_squares + in_set * k
    margin = _margin(tl.load(squares + rows), own, size, floor, relative, deciding, absolute)
    tl.store(labels + in_set * n + places, label, mask=places < m)
    _append(lists + in_set * m, lengths + in_set, rows, (places < m) & ~(second - best > margin))


@triton.jit
def _shortlist(
    labels: tl.tensor, n: tl.tensor, lists: tl.tensor, lengths: tl.tensor, m: tl.tensor,
    sets: tl.tensor, k: tl.tensor, sizes: tl.tensor,
    high: tl.tensor, low: tl.tensor, squares: tl.tensor,
    centre_high: tl.tensor, centre_low: tl.tensor, centre_squares: tl.tensor,
    floor: tl.tensor, relative: tl.tensor, deciding: tl.tensor, absolute: tl.tensor,
    X: tl.tensor, centres: tl.tensor, d: tl.tensor,
    WIDTH: tl.constexpr, STEP: tl.constexpr, ADD: tl.constexpr, RANK: tl.constexpr,
) -> None:  # fmt: skip
    """Keep the listed rows' best few fine scores, and decide among those within the margin."""
    tile, in_set = tiles.split_program(sets)
    size, length = tl.load(sizes + in_set).to(tl.int32), tl.load(lengths + in_set)
    if tile * _LISTED < length:
        places, base = tile * _LISTED + tl.arange(0, _LISTED), in_set * k
        rows = tl.load(lists + in_set * m + tl.minimum(places, length - 1)).to(tl.int64)
        held = halves.hold(high, low, rows, WIDTH, STEP)
        kept, names = tiles.no_entries(_LISTED, _CONTENDERS, tl.float32)
        for first in range(0, size, _CENTRES):
            index, slots, square = _centre_tile(centre_squares, base, first, size, _CENTRES)
            scores = halves.scores(held, centre_high, centre_low, slots, square, WIDTH, STEP)
            kept, names = tiles.keep(kept, names, scores, index)
        own = centre_squares + base
        margin = _margin(tl.load(squares + rows), own, size, floor, relative, deciding, absolute)
        close = kept - tl.min(kept, axis=1)[:, None] <= margin[:, None]
        count, sums = tl.sum(close.to(tl.int32), axis=1), tl.zeros(kept.shape, tl.float64)
        if tiles.any_of(count > 1):
            x, y = X + rows[:, None] * d, centres + (base + names) * d
            contested = close & (count > 1)[:, None]
            sums = tiles.ranks(sums, x.broadcast_to(y.shape), 1, y, 1, d, contested, ADD, RANK)
        _, label = tiles.lowest(tl.where(close, sums, INF), names)
        tl.store(labels + in_set * n + rows, label, mask=places < length)
        crowded = (places < length) & (count == _CONTENDERS)
        _append(lists + (sets + in_set) * m, lengths + sets + in_set, rows, crowded)


@triton.jit
def _settle(
    labels: tl.tensor, n: tl.tensor, lists: tl.tensor, lengths: tl.tensor, m: tl.tensor,
    sets: tl.tensor, k: tl.tensor, sizes: tl.tensor, X: tl.tensor, centres: tl.tensor, d: tl.tensor,
    ADD: tl.constexpr, RANK: tl.constexpr,
) -> None:  # fmt: skip
    """Compare the rows that are left with every centre. A set's programs take them in turns."""
    turn, in_set = tiles.split_program(sets)
    size, length = tl.load(sizes + in_set).to(tl.int32), tl.load(lengths + sets + in_set)
    for taken in range(turn * _SETTLED, length, tl.num_programs(0) // sets * _SETTLED):
        places = taken + tl.arange(0, _SETTLED)
        rows = tl.load(lists + (sets + in_set) * m + tl.minimum(places, length - 1)).to(tl.int64)
        best, label = tl.full((_SETTLED,), INF, tl.float64), tl.zeros((_SETTLED,), tl.int32)
        for first in range(0, size, _CENTRES):
            index = tl.minimum(first + tl.arange(0, _CENTRES), size - 1)[None, :]
            x, y = X + rows[:, None] * d, centres + (in_set * k + index) * d
            sums = tl.zeros((_SETTLED, _CENTRES), tl.float64)
            least, name = tiles.lowest(tiles.ranks(sums, x, 1, y, 1, d, None, ADD, RANK), index)
            best, label = tl.minimum(best, least), tl.where(least < best, name, label)
        tl.store(labels + in_set * n + rows, label, mask=places < length)


@triton.jit
def _centre_tile(
    squares: tl.tensor, base: tl.tensor, first: tl.tensor, size: tl.tensor, CENTRES: tl.constexpr
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Labels, places among all sets' centres, and squared norms, infinite past a set's end."""
    index = first + tl.arange(0, CENTRES)
    square = tl.load(squares + base + index, mask=index < size, other=INF)
    return index[None, :], base + tl.minimum(index, size - 1), square


@triton.jit
def _best_two(
    best: tl.tensor, second: tl.tensor, label: tl.tensor,
    other_best: tl.tensor, other_second: tl.tensor, other_label: tl.tensor,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:  # fmt: skip
    """A tie may get either label: its gap is zero, so a later stage decides it."""
    second = tl.minimum(tl.minimum(second, other_second), tl.maximum(best, other_best))
    return tl.minimum(best, other_best), second, tl.where(other_best < best, other_label, label)


@triton.jit
def _margin(
    row_squares: tl.tensor, centre_squares: tl.tensor, size: tl.tensor,
    floor: tl.tensor, relative: tl.tensor, deciding: tl.tensor, absolute: tl.tensor,
) -> tl.tensor:  # fmt: skip
    """A centre that scores more than this above a row's best is not its nearest."""
    least, most = tl.full((_NORMS,), INF, tl.float32), tl.zeros((_NORMS,), tl.float32)
    for first in range(0, size, _NORMS):
        square = tl.load(centre_squares + tl.minimum(first + tl.arange(0, _NORMS), size - 1))
        least, most = tl.minimum(least, square), tl.maximum(most, square)
    norm = tl.sqrt(row_squares) + floor
    reach = _contender_norm(norm, tl.sqrt(tl.min(least)) + floor)
    reach = tl.minimum(reach, tl.sqrt(tl.max(most)) + floor)
    return _score_margin(norm, reach, relative, deciding, absolute)


@triton.jit
def _append(items: tl.tensor, length: tl.tensor, rows: tl.tensor, chosen: tl.tensor) -> None:
    """Add the chosen rows to a list that other programs are adding to."""
    ones = chosen.to(tl.int32)
    count = tl.sum(ones)
    if count > 0:
        start = tl.atomic_add(length, count, sem="relaxed")
        tl.store(items + start + tl.cumsum(ones, axis=0) - 1, rows.to(tl.int32), mask=chosen)
