"""Reductions over rows. Atomic additions here are exact, so their order changes nothing."""

from functools import cache

import triton
import triton.language as tl

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.words import cut_word
from gpuclust.kernels.cuda import tiles
from gpuclust.kernels.cuda.formulas import traced
from gpuclust.kernels.cuda.launch import cdiv, launch
from gpuclust.kernels.cuda.tiles import INF
from gpuclust.kernels.portable.sums import join_column_statistics, sum_by_label

_ENTRIES = 512  # coordinates in a tile
_SCANNED = tl.constexpr(256)  # rows whose labels one program compares
_MOVED = tl.constexpr(16)
_SPREAD = 1 << 18  # sums over which a first pass spreads its additions, lest they queue up
_MOST_COPIES = 256

_word = traced(lambda rest, rounder: cut_word(rest, rounder)[0])


@cache
def _tile(d: int) -> dict[str, int]:
    columns = min(triton.next_power_of_2(d), 32)
    return {"ROWS": _ENTRIES // columns, "COLUMNS": columns}


def column_statistics(X: Array) -> Array:
    (n, d), tile = X.shape, _tile(X.shape[1])
    across = cdiv(d, tile["COLUMNS"])
    turns = min(cdiv(n, 8 * tile["ROWS"]), cdiv(tiles.PROGRAMS, across))
    parts = namespace(X).empty((turns, 4, d))
    launch(_column_statistics, turns * across, X, n, d, parts, turns, **tile)
    return join_column_statistics(parts)


def move_rows(
    X: Array, weights: Array | None, old: Array | None, new: Array, k: int, grid: Array
) -> tuple[Array, Array, Array]:
    cupy, (n, d), sets, words = namespace(X), X.shape, len(new), len(grid)
    size = sets * k * words * d
    spare = min(memory.budget(cupy, 8 * _SPREAD) // (8 * size), _MOST_COPIES)
    copies = max(spare, 1) if old is None else 1
    sums, tallies = cupy.zeros((copies, size)), cupy.zeros((copies, sets * k + sets), "int64")
    job = X, weights, old, new, grid, sums, tallies, n, d, sets, int(k), words, copies
    launch(_move_rows, sets * cdiv(n, _SCANNED.value), *job, COLUMNS=_tile(d)["COLUMNS"])
    sums, tallies = (part[0] if copies == 1 else part.sum(axis=0) for part in (sums, tallies))
    return sums.reshape(sets, k, words, d), tallies[:-sets].reshape(sets, k), tallies[-sets:]


def scatter(X: Array, weights: Array | None, labels: Array, centres: Array) -> Array:
    cupy, (sets, k, d), tile = namespace(X), centres.shape, _tile(X.shape[1])
    totals = cupy.zeros(sets * k)
    for part in memory.tiles(cupy, 64 * sets, len(X)):
        m = part.stop - part.start
        squares, clusters = cupy.empty(sets * m), cupy.empty(sets * m, "int64")
        job = X[part], None if weights is None else weights[part], labels[:, part], centres
        programs = sets * cdiv(m, tile["ROWS"])
        launch(_squares, programs, *job, squares, clusters, m, d, sets, k, **tile)
        totals += sum_by_label(squares, clusters, sets * k)
    return totals.reshape(sets, k)


@triton.jit
def _column_statistics(
    X: tl.tensor, n: tl.tensor, d: tl.tensor, parts: tl.tensor, turns: tl.tensor,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    turn, across = tiles.split_program(tl.cdiv(d, COLUMNS))
    columns = across * COLUMNS + tl.arange(0, COLUMNS)
    low, total = tl.full((ROWS, COLUMNS), INF, tl.float64), tl.zeros((ROWS, COLUMNS), tl.float64)
    high, least = -low, low
    for first in range(turn * ROWS, n, turns * ROWS):
        rows = first + tl.arange(0, ROWS).to(tl.int64)[:, None]
        inside = (rows < n) & (columns < d)[None, :]
        x = tiles.load(X + rows * d + columns[None, :], inside, tl.float64)
        low, high = tl.where(inside & (x < low), x, low), tl.where(inside & (x > high), x, high)
        least = tl.where((x != 0) & (tl.abs(x) < least), tl.abs(x), least)
        total += x
    places, inside_row = parts + turn * 4 * d + columns, columns < d
    tl.store(places, tl.min(low, axis=0), mask=inside_row)
    tl.store(places + d, tl.max(high, axis=0), mask=inside_row)
    tl.store(places + 2 * d, tl.min(least, axis=0), mask=inside_row)
    tl.store(places + 3 * d, tl.sum(total, axis=0), mask=inside_row)


@triton.jit
def _move_rows(
    X: tl.tensor, weights: tl.tensor, old: tl.tensor, new: tl.tensor, grid: tl.tensor,
    sums: tl.tensor, tallies: tl.tensor, n: tl.tensor, d: tl.tensor,
    sets: tl.tensor, k: tl.tensor, words: tl.tensor, copies: tl.tensor, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    """Find the rows of a tile that moved, and read only those, a few at a time."""
    tile, in_set = tiles.split_program(sets)
    scanned, copy = tile * _SCANNED + tl.arange(0, _SCANNED), tile % copies
    moving, base = scanned < n, in_set * n
    if old is not None:
        before = tl.load(old + base + scanned, mask=moving)
        moving &= before != tl.load(new + base + scanned, mask=moving)
    if weights is not None:
        moving &= tl.load(weights + scanned, mask=moving) > 0
    rank, count = tl.cumsum(moving.to(tl.int32), axis=0), tl.sum(moving.to(tl.int32))
    own_tallies, own_sums = tallies + copy * sets * (k + 1), sums + copy * sets * k * words * d
    tl.atomic_add(own_tallies + sets * k + in_set, count.to(tl.int64), count > 0, sem="relaxed")
    for first in range(0, count, _MOVED):
        turn = first + tl.arange(0, _MOVED)[:, None]
        ahead = (rank[None, :] <= tl.minimum(turn, count - 1)).to(tl.int32)
        rows, present = tile * _SCANNED + tl.sum(ahead, axis=1)[:, None], turn < count
        to = in_set * k + tl.load(new + base + rows)
        tl.atomic_add(own_tallies + to, 1, present, sem="relaxed")
        if old is not None:
            away = in_set * k + tl.load(old + base + rows)
            tl.atomic_add(own_tallies + away, -1, present, sem="relaxed")
        for start in range(0, d, COLUMNS):
            columns = start + tl.arange(0, COLUMNS)[None, :]
            rest = tiles.load(X + rows * d + columns, present & (columns < d), tl.float64)
            if weights is not None:
                rest *= tl.load(weights + rows)
            for place in range(words):
                word = _word(rest, tiles.load(grid + place * d + columns, columns < d, tl.float64))
                rest -= word
                cells = own_sums + place * d + columns
                tl.atomic_add(cells + to * words * d, word, word != 0, sem="relaxed")
                if old is not None:
                    tl.atomic_add(cells + away * words * d, -word, word != 0, sem="relaxed")


@triton.jit
def _squares(
    X: tl.tensor, weights: tl.tensor, labels: tl.tensor, centres: tl.tensor,
    squares: tl.tensor, clusters: tl.tensor, n: tl.tensor, d: tl.tensor,
    sets: tl.tensor, k: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    """Each row's weighted squared distance from its centre, and that centre's place among all."""
    tile, in_set = tiles.split_program(sets)
    places = tile * ROWS + tl.arange(0, ROWS)
    rows, total = tl.minimum(places, n - 1), tl.zeros((ROWS, COLUMNS), tl.float64)
    cluster = in_set * k + tl.load(labels + in_set * n + rows)
    for start in range(0, d, COLUMNS):
        columns = start + tl.arange(0, COLUMNS)[None, :]
        x = tiles.load(X + rows[:, None] * d + columns, columns < d, tl.float64)
        gap = x - tiles.load(centres + cluster[:, None] * d + columns, columns < d, tl.float64)
        total += gap * gap
    square = tl.sum(total, axis=1)
    if weights is not None:
        square *= tl.load(weights + rows)
    tl.store(squares + in_set * n + places, square, mask=places < n)
    tl.store(clusters + in_set * n + places, cluster, mask=places < n)
