"""A screen's pass over all rows or over listed ones, and float64 for the rows left in doubt."""

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.rounding import Frame, ScoreError
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.scattered_rows import append_rows
from gpuclust.kernels.cpu.screens import (
    IN_DOUBT,
    PackedCentres,
    Screen,
    new_bounds,
    pack_listed,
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

_CHUNK_BYTES = 256 << 10  # tiles that stay in cache while every set of centres goes by

# So many centres take about as long to compare with a row as it takes to fetch and pack it.
FETCHING = 6 * LANES32
NO_BOUNDS = new_bounds(0)


def screened(
    screen: Screen,
    X: Array,
    packed_centres: PackedCentres[Array],
    sizes: Array,
    score_error: ScoreError,
    frame: Frame,
    packed: dict[str, Array] | None,
    centres: Array | None = None,
    bounds: Array = NO_BOUNDS,
) -> Array:
    """A screen's labels. Given the float64 `centres`, it settles the rows that are `IN_DOUBT`.

    `packed` keeps the rows' tiles for the next call, under the screen's dtype.
    """
    n, d = X.shape
    sets, k, _ = packed_centres.factors.shape
    # Numba is slower to recognise a named tuple than a plain one, and gets these for every chunk.
    error = tuple(score_error)
    origin_and_scale = (frame.origin, frame.scale)
    labels = np.empty((sets, n), dtype="int32")
    chunk = _chunk_rows(screen)

    kept = None  # the tiles of all the rows, if the caller keeps them
    is_packed = packed is not None and screen.dtype in packed
    if packed is not None:
        kept = packed[screen.dtype] if is_packed else screen.new_tiles(n)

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
        packed[screen.dtype] = kept  # only now, as Ctrl-C may leave it half written
    return labels


def screen_listed(
    screen: Screen,
    X: Array,
    listed: Array,
    centres: Array,
    frame: Frame,
    labels: Array,
    bounds: Array,
) -> None:
    """Overwrite the labels (n,) and bounds of some rows, listed in order, by centres (k, d).

    Float64 settles the doubts of float32; those of integers remain.
    """
    if not len(listed):
        return
    k, d = centres.shape
    one_set = read_only(centres[None])
    sizes = np.full(1, k)
    packed_centres = screen.pack_centres(one_set, sizes, frame)
    error = tuple(screen.error(frame))
    origin_and_scale = (frame.origin, frame.scale)

    def task(start: int, stop: int) -> None:
        chunk = min(_chunk_rows(screen), stop - start)
        tiles = screen.new_tiles(chunk)
        scratch = screen.new_scratch()
        found = np.empty((1, chunk), "int32"), new_bounds(chunk)
        for first in range(start, stop, chunk):
            rows = listed[first : min(first + chunk, stop)]
            pack_listed(X, rows, origin_and_scale, tiles, scratch)
            screen_rows(tiles, packed_centres, sizes, error, *found, 0, len(rows), chunk)
            _put(rows, *found, labels, bounds)
        if not screen.integer:
            span = listed[start], listed[stop - 1] + 1
            decide_rows(X, one_set, sizes, labels[None], *span, *room_for_doubts(d))

    cost = (k + FETCHING) * sweep_cost(screen.lines, 2)
    threads.run(task, threads.spans(len(listed), cost, LANES32, each=1))


def _chunk_rows(screen: Screen) -> int:
    return max(_CHUNK_BYTES // ((screen.lines + 1) * TILE_BYTES), 1) * LANES32


@loop
def _put(rows: Array, found: Array, found_bounds: Array, labels: Array, bounds: Array) -> None:
    for place in range(len(rows)):
        row = rows[place]
        labels[row] = found[0, place]
        if row < bounds.shape[1]:
            for line in range(len(bounds)):
                bounds[line, row] = found_bounds[line, place]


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
