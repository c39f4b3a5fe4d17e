"""Distance matrices by direct differences, which are accurate and symmetric by construction."""

from functools import lru_cache
from math import lcm
from typing import Generic, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.halting import is_halted, run_tiles
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.memory import A, Memory, first_lanes
from gpuclust.kernels.cpu.scattered_rows import prefetch_row
from gpuclust.kernels.cpu.tiles import (
    LONG_SWEEP,
    SQUARE,
    SWEEP,
    TILE_BYTES,
    lanes_of,
    load_tile,
    new_tiles,
    sweep_cost,
    swept_rows,
    tile_ranks,
    transposed,
)
from gpuclust.kernels.cpu.totals import Totals
from gpuclust.kernels.cpu.tracing import Specialised, token, traced
from gpuclust.kernels.cpu.values import F64, Value
from gpuclust.kernels.portable.distances import condensed_index

_PANEL_BYTES = 256 << 10  # tiles that stay in the second-level cache while the rows go by
_BAND = lcm(SWEEP, LONG_SWEEP)  # rows that meet a tile together
_POWER_COST = 60  # cycles for a general power, which is a library call

# Above these, copying a triangle beats computing it.
_MIRROR_ROWS = 256
_MIRROR_COST = 5  # cycles per pair

_QUEUED = 32  # pairs whose rows are fetched together
_FETCHED_EARLY = 2 * SQUARE  # columns of a queued row; the rest are fetched as it is read
_PREFETCH_AHEAD = 8 * SQUARE  # columns by which that fetching leads


def metric_token(metric: Metric) -> Array:
    """The argument that makes a loop compile for this metric."""
    return token(metric, metric.power)


@lru_cache(maxsize=64)
def pair_cost(metric: Metric, d: int, itemsize: int) -> float:
    """Rough cycles per pair of rows."""
    if metric.name == "minkowski":
        return _POWER_COST * d
    cost = 0.0
    for one_pass in metric.passes:
        first, last = one_pass.span(d)
        cost += one_pass.totals * sweep_cost(last - first, itemsize)
    return cost


def new_panel(m: int, d: int, dtype: DTypeLike) -> Array:
    """Room for a panel: as many of the tiles of m rows as stay in the cache together."""
    needed = -(-m * np.dtype(dtype).itemsize // TILE_BYTES)
    fitting = _PANEL_BYTES // (d * TILE_BYTES)
    return new_tiles((max(1, min(needed, fitting)), d), dtype)


def fill(X: Array, Y: Array, metric: Metric, out: Array) -> None:
    b, n, d = X.shape
    is_large = b * n * n > _MIRROR_ROWS**2
    mirrored = Y is X and is_large and pair_cost(metric, d, X.itemsize) > _MIRROR_COST
    _fill_on_threads(X, Y, metric, out.reshape(len(out), -1), upper=mirrored, condensed=False)


def fill_condensed(X: Array, metric: Metric, out: Array) -> None:
    _fill_on_threads(X, X, metric, out, upper=True, condensed=True)


def _fill_on_threads(
    X: Array, Y: Array, metric: Metric, out: Array, upper: bool, condensed: bool
) -> None:
    """`out` has one line per batch. With `upper`, tiles below the diagonal are not computed."""
    _, m, d = Y.shape
    X = read_only(X)
    Y = read_only(Y)
    specialised = metric_token(metric)

    def task(halt: Array, start: int, stop: int) -> None:
        panel = new_panel(m, d, X.dtype)
        _fill(specialised, X, Y, out, upper, condensed, panel, start, stop, halt)

    cost = m * (pair_cost(metric, d, X.itemsize) + 1)
    run_tiles(task, len(out) * X.shape[1], cost, _BAND)


@loop
def _fill(
    metric: Array,
    X: Array,
    Y: Array,
    out: Array,
    upper: bool,
    condensed: bool,
    panel: Array,
    start: int,
    stop: int,
    halt: Array,
) -> None:
    """Fill rows `start` to `stop`, counted through all batches, a panel of columns at a time."""
    n = X.shape[1]
    m = Y.shape[1]
    lanes = panel.shape[2]
    for batch in range(start // n, (stop - 1) // n + 1):
        rows = X[batch % len(X)]
        columns = Y[batch % len(Y)]
        result = out[batch]
        first = max(start - batch * n, 0)
        last = min(stop - batch * n, n)
        for edge in range(first if upper else 0, m, len(panel) * lanes):
            if is_halted(halt):
                return
            tiles = min(len(panel), (m - edge + lanes - 1) // lanes)
            for t in range(tiles):
                load_tile(panel[t], columns, None, edge + t * lanes, m, None)
            for top in range(first, last, _BAND):
                bottom = min(top + _BAND, last)
                skipped = max(top - edge, 0) // lanes if upper else 0
                for t in range(skipped, tiles):
                    left = edge + t * lanes
                    tile = panel[t]
                    _write_distances(metric, rows, top, bottom, tile, left, m, result, condensed)
                    if upper and not condensed:
                        for row in range(top, bottom, SWEEP):
                            _mirror_tile(row, bottom, left, min(left + lanes, m), m, result)


@traced
def _write_distances(
    metric: Specialised,
    X: Memory,
    top: Value,
    bottom: Value,
    tile: Memory,
    left: Value,
    m: Value,
    out: Memory,
    condensed: Value,
) -> None:
    """Write the distances from a band of rows to the tile at `left`, of m columns."""
    formula = metric.formula
    lanes = lanes_of(tile)
    inside = first_lanes(m - left, lanes)
    count = LONG_SWEEP if formula.squares else SWEEP  # other terms need the registers
    for first in ops.each(top, bottom, count):
        rows = swept_rows(first, bottom, count)
        for i, rank in zip(rows, tile_ranks(metric, tile, X, rows, formula.deciding), strict=True):
            first_lane = ops.where(condensed, ops.maximum(i + 1 - left, 0), 0)  # past the diagonal
            wanted = inside & (ops.lane_numbers(lanes) >= first_lane)
            place = ops.where(condensed, condensed_index(m, i, left), i * m + left)
            out.store(place, formula.finish(ops, rank, X.shape[1], metric.p), wanted)


@traced
def _mirror_tile(
    top: Value, bottom: Value, left: Value, right: Value, n: Value, out: Memory
) -> None:
    """Copy a sweep's distances to a tile across the diagonal, while they are in the cache."""
    rows = swept_rows(top, bottom)
    swept = first_lanes(bottom - top, SWEEP)
    for j in ops.each(left, right, SWEEP):
        inside = first_lanes(right - j, SWEEP)
        square = [out.load(i * n + j, SWEEP, inside) for i in rows]
        for offset, line in enumerate(transposed(square)):
            with ops.when(j + offset < right):
                out.store((j + offset) * n + top, line, swept)
                out.prefetch((j + offset) * n + top + 2 * SWEEP)


class _Queue(NamedTuple, Generic[A]):
    """Pairs whose rows are on their way into the cache."""

    x_rows: A
    y_rows: A
    places: A  # in the flat result


def pairs(X: Array, Y: Array, metric: Metric, i: Array, j: Array) -> Array:
    out = np.empty(j.shape)
    specialised = metric_token(metric)
    X = read_only(X)
    Y = read_only(Y)
    i = read_only(i)
    j = read_only(j.astype("int32", copy=False))

    def task(start: int, stop: int) -> None:
        queue = _Queue(*np.empty((3, _QUEUED), dtype="int64"))
        _pairs(specialised, X, Y, i[start:stop], j[start:stop], out[start:stop].ravel(), queue)

    cost = j.shape[1] * 8 * pair_cost(metric, X.shape[1], 8)
    threads.run(task, threads.spans(len(i), cost))
    return out


@loop
def _pairs(
    metric: Array, X: Array, Y: Array, i: Array, j: Array, out: Array, queue: _Queue[Array]
) -> None:
    early = min(X.shape[1], _FETCHED_EARLY)
    count = 0
    for q in range(len(i)):
        prefetch_row(X, i[q], early)
        for c in range(j.shape[1]):
            prefetch_row(Y, j[q, c], early)
            place = q * j.shape[1] + c
            out[place] = np.inf
            queue.x_rows[count] = i[q]
            queue.y_rows[count] = j[q, c]
            queue.places[count] = place
            if j[q, c] >= 0:  # or else the next pair overwrites this one
                count += 1
            if count == _QUEUED or place == len(out) - 1:
                for start in range(0, count, SQUARE):
                    _write_pairs(metric, X, Y, queue, start, count, out)
                count = 0


@traced
def _write_pairs(
    metric: Specialised,
    X: Memory,
    Y: Memory,
    queue: _Queue[Memory],
    start: Value,
    stop: Value,
    out: Memory,
) -> None:
    """Rank the next `SQUARE` queued pairs."""
    entries = swept_rows(start, stop, SQUARE)
    x_rows = [X.part(queue.x_rows[entry]) for entry in entries]
    y_rows = [Y.part(queue.y_rows[entry]) for entry in entries]
    ranks = pair_ranks(metric, x_rows, y_rows)
    for lane, entry in enumerate(entries):
        out[queue.places[entry]] = ops.lane(ranks, lane)


def pair_ranks(metric: Specialised, x_rows: list[Memory], y_rows: list[Memory]) -> Value:
    """The deciding values of `SQUARE` pairs. They are transposed, to add in column order."""
    (d,) = x_rows[0].shape

    def square(rows: list[Memory], j: Value, inside: Value) -> list[Value]:
        for row in rows:
            row.prefetch(ops.minimum(j + _PREFETCH_AHEAD, d - 1))
        return [row.load(j, SQUARE, inside) for row in rows]

    known = metric.p
    for one_pass in metric.formula.passes:
        totals = Totals(one_pass, known, F64, SQUARE)
        first, last = one_pass.span(d)
        for j in ops.each(first, last, SQUARE):
            inside = first_lanes(last - j, SQUARE)
            xs = square(x_rows, j, inside)
            ys = square(y_rows, j, inside)
            if metric.formula.is_one_sum:
                # Transposing the terms is half the work. The zeros past the end add nothing.
                terms = [totals.terms_of(x, y)[0] for x, y in zip(xs, ys, strict=True)]
                for term in transposed(terms):
                    totals.add_terms((term,))
            else:
                for column, (x, y) in enumerate(zip(transposed(xs), transposed(ys), strict=True)):
                    with ops.when(j + column < last):
                        totals.add_column(x, y)
        known = totals.conclude()
    return known
