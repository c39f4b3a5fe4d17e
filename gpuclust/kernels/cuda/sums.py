"""Reductions over rows. Atomic additions here are exact, so their order changes nothing."""

from functools import cache
from math import prod

import triton
import triton.language as tl

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.words import cut_word
from gpuclust.kernels.cuda import tiles
from gpuclust.kernels.cuda.formulas import traced
from gpuclust.kernels.cuda.labelled import sum_by_label
from gpuclust.kernels.cuda.launch import cdiv, launch
from gpuclust.kernels.cuda.settings import next_power_of_two
from gpuclust.kernels.cuda.tiles import INF

_TILE = 512  # coordinates
_JOINED = tl.constexpr(128)  # entries of one program of a kernel that joins partial results
_SCANNED = tl.constexpr(256)  # rows whose labels one program compares
_MOVED = tl.constexpr(16)  # rows that it then reads at once
_SPREAD = 1 << 18  # sums over which a first pass spreads its additions, lest they queue up
_MOST_COPIES = 256
_ROWS_PER_COPY = 4096

_cut_word = traced(cut_word)


@cache
def _tile_shape(d: int) -> dict[str, int]:
    columns = min(next_power_of_two(d), 32)
    return {"ROWS": _TILE // columns, "COLUMNS": columns}


def column_statistics(X: Array) -> Array:
    cupy = namespace(X)
    *stack, n, d = X.shape
    problems = prod(stack)
    tile = _tile_shape(d)
    across = cdiv(d, tile["COLUMNS"])
    parts = min(cdiv(n, 8 * tile["ROWS"]), cdiv(tiles.PROGRAMS, problems * across))
    partial = cupy.empty((problems * parts, 4, d))
    statistics = cupy.empty((4, *stack, d))
    launch(_column_statistics, len(partial) * across, X, n, d, partial, parts, **tile)
    launch(_join_statistics, problems * d, partial, parts, d, statistics, warps=1)
    return statistics


@triton.jit
def _column_statistics(
    X: tl.tensor, n: tl.tensor, d: tl.tensor, partial: tl.tensor, parts: tl.tensor,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    part, across = tiles.split_program(tl.cdiv(d, COLUMNS))
    X += part // parts * n * d  # each problem of a stack has its own parts
    columns = across * COLUMNS + tl.arange(0, COLUMNS)
    # Comparing is exact in the rows' own type, and most cards are far quicker at float32.
    DTYPE: tl.constexpr = tl.float64 if X.dtype.element_ty == tl.float64 else tl.float32
    lowest = tl.full((ROWS, COLUMNS), INF, DTYPE)
    highest = tl.full((ROWS, COLUMNS), -INF, DTYPE)
    least = tl.full((ROWS, COLUMNS), INF, DTYPE)
    total = tl.zeros((ROWS, COLUMNS), tl.float64)
    for first in range(part % parts * ROWS, n, parts * ROWS):
        rows = first + tl.arange(0, ROWS).to(tl.int64)[:, None]
        inside = (rows < n) & (columns < d)[None, :]
        x = tiles.load(X + rows * d + columns[None, :], inside, DTYPE)
        lowest = tl.where(inside & (x < lowest), x, lowest)
        highest = tl.where(inside & (x > highest), x, highest)
        least = tl.where((x != 0) & (tl.abs(x) < least), tl.abs(x), least)
        total += x.to(tl.float64)
    own = partial + part * 4 * d + columns
    tl.store(own, tl.min(lowest, axis=0), mask=columns < d)
    tl.store(own + d, tl.max(highest, axis=0), mask=columns < d)
    tl.store(own + 2 * d, tl.min(least, axis=0), mask=columns < d)
    tl.store(own + 3 * d, tl.sum(total, axis=0), mask=columns < d)


@triton.jit
def _join_statistics(
    partial: tl.tensor, parts: tl.tensor, d: tl.tensor, statistics: tl.tensor
) -> None:
    problem, column = tiles.split_program(d)
    partial += problem * parts * 4 * d
    lowest = tl.full((32,), INF, tl.float64)
    highest = tl.full((32,), -INF, tl.float64)
    least = tl.full((32,), INF, tl.float64)
    total = tl.zeros((32,), tl.float64)
    for first in range(0, parts, 32):
        part = first + tl.arange(0, 32)
        own = partial + part * 4 * d + column
        lowest = tl.minimum(lowest, tl.load(own, mask=part < parts, other=INF))
        highest = tl.maximum(highest, tl.load(own + d, mask=part < parts, other=-INF))
        least = tl.minimum(least, tl.load(own + 2 * d, mask=part < parts, other=INF))
        total += tl.load(own + 3 * d, mask=part < parts, other=0.0)
    statistics += tl.program_id(0)
    line = tl.num_programs(0).to(tl.int64)
    tl.store(statistics, tl.min(lowest))
    tl.store(statistics + line, tl.max(highest))
    tl.store(statistics + 2 * line, tl.min(least))
    tl.store(statistics + 3 * line, tl.sum(total))


def move_rows(
    X: Array, weights: Array | None, old: Array | None, new: Array, k: int, grid: Array
) -> tuple[Array, Array, Array]:
    cupy = namespace(X)
    n, d = X.shape[-2:]
    sets = len(new)
    words = grid.shape[-2]
    # The three results lie end to end, so that one memset clears them all.
    sums_size = sets * k * words * d
    size = sums_size + sets * k + sets
    copies = 1
    if old is None:
        affordable = memory.budget(cupy, 8 * _SPREAD) // (8 * size)
        copies = max(1, min(affordable, n // _ROWS_PER_COPY, _MOST_COPIES))
    totals = cupy.zeros((copies, size), "int64")
    launch(
        _move_rows, sets * cdiv(n, _SCANNED.value),
        X, X.ndim == 3, weights, new if old is None else old, new, old is None, grid, totals,
        n, d, sets, int(k), words, copies, COLUMNS=_tile_shape(d)["COLUMNS"],
    )  # fmt: skip
    if copies > 1:
        launch(_join_copies, cdiv(size, _JOINED.value), totals, copies, size, sums_size)
    sums = totals[0, :sums_size].view("float64").reshape(sets, k, words, d)
    counts = totals[0, sums_size:-sets].reshape(sets, k)
    return sums, counts, totals[0, -sets:]


@triton.jit
def _move_rows(
    X: tl.tensor, is_stack: tl.tensor, weights: tl.tensor,
    old: tl.tensor, new: tl.tensor, first_pass: tl.tensor,
    grid: tl.tensor, totals: tl.tensor, n: tl.tensor, d: tl.tensor,
    sets: tl.tensor, k: tl.tensor, words: tl.tensor, copies: tl.tensor, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    """Find the rows of a tile that moved, and read only those, a few at a time."""
    tile, which_set = tiles.split_program(sets)
    problem = which_set * is_stack
    X += problem * n * d
    grid += problem * words * d
    if weights is not None:
        weights += problem * n
    old += which_set * n
    new += which_set * n
    sums_size = sets * k * words * d
    copy = totals + tile % copies * (sums_size + sets * k + sets)
    sums = copy.to(tl.pointer_type(tl.float64))
    counts = copy + sums_size
    leaving = first_pass == 0

    scanned = tile * _SCANNED + tl.arange(0, _SCANNED)
    moving = scanned < n
    changed = tl.load(old + scanned, mask=moving) != tl.load(new + scanned, mask=moving)
    moving &= changed | ~leaving
    if weights is not None:
        moving &= tl.load(weights + scanned, mask=moving) > 0
    moved_so_far = tl.cumsum(moving.to(tl.int32), axis=0)
    moved = tl.sum(moving.to(tl.int32))
    tl.atomic_add(counts + sets * k + which_set, moved.to(tl.int64), moved > 0, sem="relaxed")

    for first in range(0, moved, _MOVED):
        place = first + tl.arange(0, _MOVED)[:, None]
        present = place < moved
        # Moving row number p comes after all the rows up to which at most p have moved.
        before = (moved_so_far[None, :] <= tl.minimum(place, moved - 1)).to(tl.int32)
        rows = tile * _SCANNED + tl.sum(before, axis=1)[:, None]
        target = which_set * k + tl.load(new + rows)
        source = which_set * k + tl.load(old + rows)
        tl.atomic_add(counts + target, 1, present, sem="relaxed")
        tl.atomic_add(counts + source, -1, present & leaving, sem="relaxed")
        for start in range(0, d, COLUMNS):
            columns = start + tl.arange(0, COLUMNS)[None, :]
            rest = tiles.load(X + rows * d + columns, present & (columns < d), tl.float64)
            if weights is not None:
                rest *= tl.load(weights + rows)
            for line in range(words):
                rounders = tiles.load(grid + line * d + columns, columns < d, tl.float64)
                word, rest = _cut_word(rest, rounders)
                cells = sums + line * d + columns
                tl.atomic_add(cells + target * words * d, word, word != 0, sem="relaxed")
                taken = (word != 0) & leaving
                tl.atomic_add(cells + source * words * d, -word, taken, sem="relaxed")


@triton.jit
def _join_copies(
    totals: tl.tensor, copies: tl.tensor, size: tl.tensor, sums_size: tl.tensor
) -> None:
    """Add all copies into the first: floats up to `sums_size`, and then integers."""
    places = tl.program_id(0).to(tl.int64) * _JOINED + tl.arange(0, _JOINED)
    sums = tl.zeros((_JOINED,), tl.float64)
    counts = tl.zeros((_JOINED,), tl.int64)
    for copy in range(copies):
        bits = tl.load(totals + copy * size + places, mask=places < size, other=0)
        sums += bits.to(tl.float64, bitcast=True)
        counts += bits
    joined = tl.where(places < sums_size, sums.to(tl.int64, bitcast=True), counts)
    tl.store(totals + places, joined, mask=places < size)


def scatter(X: Array, weights: Array | None, labels: Array, centres: Array) -> Array:
    cupy = namespace(X)
    sets, k, d = centres.shape
    n = len(X)
    tile = _tile_shape(d)
    totals = None
    for part in memory.tiles(cupy, 12 * sets, n):
        own_labels = cupy.ascontiguousarray(labels[:, part])
        own_weights = None if weights is None else weights[part]
        squares = cupy.empty(own_labels.shape)
        rows = squares.shape[1]
        launch(
            _squares, sets * cdiv(rows, tile["ROWS"]),
            X[part], own_weights, own_labels, centres, squares, rows, d, sets, k, **tile,
        )  # fmt: skip
        sums = sum_by_label(squares, own_labels, k)
        totals = sums if totals is None else totals + sums
    return cupy.zeros((sets, k)) if totals is None else totals


@triton.jit
def _squares(
    X: tl.tensor, weights: tl.tensor, labels: tl.tensor, centres: tl.tensor, squares: tl.tensor,
    n: tl.tensor, d: tl.tensor, sets: tl.tensor, k: tl.tensor,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    """Each row's weighted squared distance from its centre. Threads share a row's columns."""
    tile, which_set = tiles.split_program(sets)
    places = tile * ROWS + tl.arange(0, ROWS)
    rows = tl.minimum(places, n - 1)
    cluster = which_set * k + tl.load(labels + which_set * n + rows)
    total = tl.zeros((ROWS, COLUMNS), tl.float64)
    for start in range(0, d, COLUMNS):
        columns = start + tl.arange(0, COLUMNS)[None, :]
        x = tiles.load(X + rows[:, None] * d + columns, columns < d, tl.float64)
        gap = x - tiles.load(centres + cluster[:, None] * d + columns, columns < d, tl.float64)
        total += gap * gap
    square = tl.sum(total, axis=1)
    if weights is not None:
        square *= tl.load(weights + rows)
    tl.store(squares + which_set * n + places, square, mask=places < n)
