"""The nearest centre: the cheapest screen first, and float64 for the rows still in doubt.

Large jobs start with the integer screen, and pass its doubtful rows to the float32 one. Others
start with float32. `screens` has both. A repeated search of packed rows skips many (`drift`).
"""

from dataclasses import dataclass, field

import numpy as np

from gpuclust.backend import memory, threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.rounding import SPARE, Frame, ScoreError
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.drift import LastSearch, bounds_pay, search_again
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.processor import HAS_PAIRED_PRODUCTS
from gpuclust.kernels.cpu.scattered_rows import append_rows
from gpuclust.kernels.cpu.screens import (
    IN_DOUBT,
    PackedCentres,
    Screen,
    add_prices,
    new_bounds,
    pack_rows,
    screen_tile,
)
from gpuclust.kernels.cpu.tiles import (
    LANES32,
    LANES64,
    SWEEP,
    TILE_BYTES,
    load_tile,
    new_tiles,
    row_at,
    sweep_cost,
    swept_rows,
    tile_squares,
)
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.values import F64, I32, Value, Variable
from gpuclust.kernels.records import KnownLabels

_CHUNK_BYTES = 256 << 10  # tiles that stay in cache while every set of centres goes by

# Where the integer screen pays.
_INTEGER_COLUMNS = range(24, 8192)  # fewer gain nothing, and more round too much
_INTEGER_FROM = 2048  # centres times columns
_INTEGER_ROWS = 256  # rows that a call must exceed
_MOST_DOUBTS = 0.4  # the share of the rows that it may leave to float32

NO_BOUNDS = new_bounds(0)


@dataclass
class PackedRows:
    """What is kept of some rows from one search to the next."""

    tiles: dict[str, Array] = field(default_factory=dict)  # of each screen that has run, by dtype
    last_search: LastSearch | None = None
    defeats_integers: bool = False  # whether that screen has left too many rows in doubt


def pack(X: Array, frame: Frame) -> PackedRows:
    return PackedRows()  # which screen to pack for depends on the centres, so a search does it


def nearest_centre(
    X: Array,
    centres: Array,
    frame: Frame,
    packed: PackedRows | None = None,
    sizes: Array | None = None,
    known: KnownLabels | None = None,
) -> Array:
    X = read_only(X)
    centres = read_only(centres)
    sets, k, d = centres.shape
    if sizes is None:
        sizes = np.full(sets, k)
    if packed is None or sets > 1 or not bounds_pay(len(X), sizes[0], d):
        return _search(X, centres, sizes, frame, packed, NO_BOUNDS, _integers_pay(len(X), k, d))

    def search(listed: Array | None, some: Array, bounds: Array) -> Array:
        rows = X if listed is None else read_only(X.take(listed, axis=0))
        kept = packed if listed is None else None
        integer = _integers_pay(len(rows), k, d) and not packed.defeats_integers
        one_set = read_only(some[None])
        return _search(rows, one_set, np.array([len(some)]), frame, kept, bounds, integer)[0]

    last = packed.last_search
    packed.last_search = None  # Ctrl-C may leave it half overwritten
    labels, packed.last_search = search_again(search, len(X), centres[0, : sizes[0]], frame, last)
    return labels[None]


def _search(
    X: Array,
    centres: Array,
    sizes: Array,
    frame: Frame,
    packed: PackedRows | None,
    bounds: Array,
    integer: bool,
) -> Array:
    """The labels by each set, from the `integer` screen or from the float32 one onwards.

    A row for which `bounds` has room gets them from the last screen that it goes through.
    """
    sets, _, d = centres.shape
    in_floats = Screen(d, integer=False)
    if not integer or (packed is not None and packed.defeats_integers):
        return _label(in_floats, X, centres, sizes, frame, packed, bounds)

    labels = _label(Screen(d, integer=True), X, centres, sizes, frame, packed, bounds)
    doubts = 0
    for s in range(sets):
        doubtful = np.flatnonzero(labels[s] == IN_DOUBT)
        doubts += len(doubtful)
        own = slice(s, s + 1)
        for part in memory.tiles(np, 8 * d, len(doubtful)):
            listed = doubtful[part]
            rows = read_only(X.take(listed, axis=0))
            tighter = new_bounds(listed.searchsorted(bounds.shape[1]))
            labels[s, listed] = _label(
                in_floats, rows, centres[own], sizes[own], frame, None, tighter
            )
            bounds[:, listed[: tighter.shape[1]]] = tighter
    if packed is not None and doubts > _MOST_DOUBTS * labels.size:
        packed.defeats_integers = True
        packed.tiles.clear()
    return labels


def screen_priced(
    X: Array,
    centres: Array,
    prices: Array,
    lead: float,
    frame: Frame,
    packed: PackedRows | None = None,
) -> Array:
    k, d = centres.shape
    screen = Screen(d, integer=_integers_pay(len(X), k, d))
    sizes = np.full(1, k)
    framed_lead = lead * frame.scale**2
    packed_centres = screen.pack_centres(read_only(centres[None]), sizes, frame)
    add_prices(packed_centres, prices * frame.scale**2, framed_lead)
    error = screen.error(frame)
    # A margin is twice the error of a score.
    error = error._replace(absolute=error.absolute + SPARE * framed_lead / 2)
    return _screened(screen, read_only(X), packed_centres, sizes, error, frame, packed)[0]


def _integers_pay(n: int, k: int, d: int) -> bool:
    large = n > _INTEGER_ROWS and k * d >= _INTEGER_FROM
    return HAS_PAIRED_PRODUCTS and d in _INTEGER_COLUMNS and large


def _label(
    screen: Screen,
    X: Array,
    centres: Array,
    sizes: Array,
    frame: Frame,
    packed: PackedRows | None,
    bounds: Array,
) -> Array:
    """Labels by one screen. Float64 settles the doubts of float32; those of integers remain."""
    packed_centres = screen.pack_centres(centres, sizes, frame)
    deciding = None if screen.integer else centres
    error = screen.error(frame)
    return _screened(screen, X, packed_centres, sizes, error, frame, packed, deciding, bounds)


def _screened(
    screen: Screen,
    X: Array,
    packed_centres: PackedCentres[Array],
    sizes: Array,
    score_error: ScoreError,
    frame: Frame,
    packed: PackedRows | None,
    centres: Array | None = None,
    bounds: Array = NO_BOUNDS,
) -> Array:
    """A screen's labels. Given the float64 `centres`, it settles the rows that are `IN_DOUBT`."""
    n, d = X.shape
    sets, k, _ = packed_centres.factors.shape
    # Numba is slower to recognise a named tuple than a plain one, and gets these for every chunk.
    error = tuple(score_error)
    origin_and_scale = (frame.origin, frame.scale)
    labels = np.empty((sets, n), dtype="int32")
    chunk = max(_CHUNK_BYTES // ((screen.lines + 1) * TILE_BYTES), 1) * LANES32

    kept = None  # the tiles of all the rows, if the caller keeps them
    is_packed = packed is not None and screen.dtype in packed.tiles
    if packed is not None:
        kept = packed.tiles[screen.dtype] if is_packed else screen.new_tiles(n)

    def task(start: int, stop: int) -> None:
        if kept is None:
            tiles = screen.new_tiles(min(chunk, stop - start))
            scratch = screen.new_scratch()
            for first in range(start, stop, chunk):
                last = min(first + chunk, stop)
                pack_rows(X[first:last], origin_and_scale, tiles, scratch)
                screen_rows(tiles, packed_centres, sizes, error, labels, bounds, first, last, chunk)
        else:
            tiles = kept[start // LANES32 :]
            if not is_packed:
                pack_rows(X[start:stop], origin_and_scale, tiles, screen.new_scratch())
            screen_rows(tiles, packed_centres, sizes, error, labels, bounds, start, stop, chunk)
        if centres is not None:
            decide_rows(X, centres, sizes, labels, start, stop, *room_for_doubts(d))

    cost = sets * (k + SWEEP) * sweep_cost(screen.lines, 2)
    threads.run(task, threads.spans(n, cost, LANES32))
    if packed is not None and kept is not None:
        packed.tiles[screen.dtype] = kept  # only now, as Ctrl-C may leave it half written
    return labels


@loop
def screen_rows(
    tiles: Array,
    centres: PackedCentres[Array],
    sizes: Array,
    error: tuple[float, ...],
    labels: Array,
    bounds: Array,
    start: int,
    stop: int,
    chunk: int,
) -> None:
    """Screen the rows from `start` to `stop`, whose tiles begin at `tiles[0]`."""
    for first in range(start, stop, chunk):
        for s in range(len(sizes)):
            factors = centres.factors[s][: sizes[s]]
            one_set = PackedCentres(factors, centres.terms[s], centres.extremes[s])
            for row in range(first, min(first + chunk, stop), LANES32):
                tile = tiles[(row - start) // LANES32]
                screen_tile(tile, one_set, error, labels[s], bounds, row)


def room_for_doubts(d: int) -> tuple[Array, Array]:
    """The tile and the list that `decide_rows` works in."""
    return new_tiles((d,), "float64"), np.empty(LANES32 + LANES64, dtype="int64")


@loop
def decide_rows(
    X: Array,
    centres: Array,
    sizes: Array,
    labels: Array,
    start: int,
    stop: int,
    tile: Array,
    listed: Array,
) -> None:
    """List the rows in doubt, and settle them whenever they fill a tile, and at the end."""
    for s in range(len(sizes)):
        count = 0
        for row in range(start, stop, LANES32):
            count = append_rows(listed, count, row, _rows_in_doubt(labels[s], row, stop))
            at_end = row + LANES32 >= stop
            while count >= LANES64 or (count > 0 and at_end):
                first = max(count - LANES64, 0)
                load_tile(tile, X, listed, first, count, None)
                _decide_tile(tile, centres[s][: sizes[s]], listed, first, count, labels[s])
                count = first


@traced
def _rows_in_doubt(labels: Memory, start: Value, stop: Value) -> Value:
    """A bit for each of the next few rows, set if it is in doubt."""
    return ops.bits(labels.load(start, LANES32, first_lanes(stop - start, LANES32)) == IN_DOUBT)


@traced
def _decide_tile(
    tile: Memory, centres: Memory, listed: Memory, start: Value, stop: Value, labels: Memory
) -> None:
    """Label the tile, which holds the rows `listed[start:stop]`, by their deciding values."""
    k = centres.shape[0]
    best = Variable(ops.cast(np.inf, F64, LANES64))
    label = Variable(ops.cast(0, I32, LANES64))
    for first in ops.each(0, k, SWEEP):
        swept = swept_rows(first, k)
        squares = tile_squares(tile, centres, swept, deciding=True)
        for c, square in zip(swept, squares, strict=True):
            label.value = ops.where(square < best.value, ops.cast(c, I32), label.value)
            best.value = ops.minimum(square, best.value)
    for lane in range(LANES64):
        labels[row_at(listed, start + lane, stop)] = ops.lane(label.value, lane)
