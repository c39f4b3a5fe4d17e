"""Distance matrices by direct differences, which are accurate and symmetric by construction."""

from typing import Any

import numpy as np

from gpuclust.backend import threads
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import frozen, loop
from gpuclust.kernels.cpu.matrix import mirror
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.tiles import (
    LANES64,
    SWEEP,
    TILE_BYTES,
    lanes_of,
    load_tile,
    new_tiles,
    sweep_cost,
    swept_rows,
    tile_ranks,
)
from gpuclust.kernels.cpu.tracing import Specialised, token, traced
from gpuclust.kernels.cpu.values import Value
from gpuclust.kernels.portable.distances import condensed_index

_PANEL_BYTES = 256 << 10  # tiles that stay in the second-level cache while the rows go by
_MIRROR_FROM = 5  # cycles per pair, from which copying a triangle beats computing it


def new_panel(m: int, d: int, dtype: Any) -> np.ndarray:
    """Room for as many tiles of m rows as are worth holding at once."""
    needed = -(-m * np.dtype(dtype).itemsize // TILE_BYTES)
    return new_tiles((max(1, min(needed, _PANEL_BYTES // (d * TILE_BYTES))), d), dtype)


def metric_token(metric: Metric) -> np.ndarray:
    return token(metric, metric.power)


@traced
def _write_distances(
    metric: Specialised, tile: Memory, X: Memory, out: Memory, place: Any, condensed: Value
) -> None:
    """Write the distances from the rows at `top` to the tile of columns at `left`."""
    top, bottom, left, m = place
    lanes, rows = lanes_of(tile), swept_rows(None, top, bottom)
    inside = first_lanes(m - left, lanes)
    for i, rank in zip(rows, tile_ranks(metric, tile, X, rows, deciding=False), strict=True):
        first = ops.where(condensed, ops.maximum(i + 1 - left, 0), 0)
        mask = inside & (ops.lane_numbers(lanes) >= first)
        at = ops.where(condensed, condensed_index(m, i, left), i * m + left)
        out.store(at, metric.formula.finish(ops, rank, X.shape[1], metric.p), mask)


@loop
def _fill(
    metric: Any, X: Any, Y: Any, out: Any, shape: Any, panel: Any, start: int, stop: int
) -> None:
    """Fill rows `start` to `stop`, counted through all the batches."""
    upper, condensed = shape
    n, m, lanes = X.shape[1], Y.shape[1], panel.shape[2]
    for batch in range(start // n, (stop - 1) // n + 1):
        rows, columns, result = X[batch % len(X)], Y[batch % len(Y)], out[batch]
        first, last = max(start - batch * n, 0), min(stop - batch * n, n)
        for edge in range(first if upper else 0, m, len(panel) * lanes):
            count = min(len(panel), (m - edge + lanes - 1) // lanes)
            for t in range(count):
                load_tile(panel[t], columns, None, edge + t * lanes, m, None)
            for top in range(first, last, SWEEP):
                for t in range(max(top - edge, 0) // lanes if upper else 0, count):
                    place = (top, last, edge + t * lanes, m)
                    _write_distances(metric, panel[t], rows, result, place, condensed)


def _run_fill(
    X: np.ndarray, Y: np.ndarray, metric: Metric, out: np.ndarray, half: bool, condensed: bool
) -> None:
    (m, d), arguments = (
        Y.shape[1:],
        (metric_token(metric), frozen(X), frozen(Y), out, (half, condensed)),
    )

    def task(start: int, stop: int) -> None:
        _fill(*arguments, new_panel(m, d, X.dtype), start, stop)

    cost = m * (pair_cost(metric, d, X.itemsize) + 1)
    threads.run(task, threads.spans(len(out) * X.shape[1], cost, SWEEP))


def pair_cost(metric: Metric, d: int, itemsize: int) -> float:
    """Rough cycles per pair; a general power is a library call per term."""
    return 60 * d if metric.name == "minkowski" else sweep_cost(d, itemsize)


def fill(X: np.ndarray, Y: np.ndarray, metric: Metric, out: np.ndarray) -> None:
    half = Y is X and X.shape[1] > 256 and pair_cost(metric, X.shape[2], X.itemsize) > _MIRROR_FROM
    _run_fill(X, Y, metric, out.reshape(len(out), -1), half, condensed=False)
    for square in out if half else ():
        mirror(square)


def fill_condensed(X: np.ndarray, metric: Metric, out: np.ndarray) -> None:
    _run_fill(X, X, metric, out, half=True, condensed=True)


@traced
def _write_pairs(
    metric: Specialised, tile: Memory, X: Memory, row: Value, out: Memory, at: Value
) -> None:
    (rank,) = tile_ranks(metric, tile, X, [row], deciding=True)
    out.store(at, rank, first_lanes(out.shape[0] - at, LANES64))


@loop
def _pairs(metric: Any, X: Any, Y: Any, i: Any, j: Any, out: Any, tile: Any, listed: Any) -> None:
    for q in range(len(i)):
        count = 0
        for c in range(j.shape[1]):
            listed[count] = j[q, c]
            count += j[q, c] >= 0
        for c in range(0, count, LANES64):
            load_tile(tile, Y, listed, c, count, None)
            _write_pairs(metric, tile, X, i[q], out[q], c)
        for c in range(j.shape[1] - 1, -1, -1):  # spread the results back out over the gaps
            count -= j[q, c] >= 0
            out[q, c] = out[q, count] if j[q, c] >= 0 else np.inf


@traced
def _write_matched(metric: Specialised, tiles: Memory, out: Memory, at: Value) -> None:
    def column(j: Value, total: list[Value]) -> list[Value]:
        x, y = (tiles.load((side, j), LANES64) for side in (0, 1))
        return [metric.formula.combine(ops, total[0], metric.formula.term(ops, x, y, metric.p))]

    (total,) = ops.fold(0, tiles.shape[1], 1, [ops.cast(0, ops.F64, LANES64)], column)
    out.store(at, metric.formula.rank(ops, total), first_lanes(out.shape[0] - at, LANES64))


@loop
def _matched_pairs(metric: Any, X: Any, Y: Any, i: Any, j: Any, out: Any, tiles: Any) -> None:
    for at in range(0, len(i), LANES64):
        load_tile(tiles[0], X, i, at, len(i), None)
        load_tile(tiles[1], Y, j, at, len(i), None)
        _write_matched(metric, tiles, out, at)


def pairs(X: np.ndarray, Y: np.ndarray, metric: Metric, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    out, d = np.empty(j.shape), X.shape[1]
    fixed, j = (metric_token(metric), frozen(X), frozen(Y)), j.astype("int32", copy=False)

    def listed(start: int, stop: int) -> None:
        scratch = new_tiles((d,), "float64"), np.empty(j.shape[1], dtype="int64")
        _pairs(*fixed, frozen(i[start:stop]), frozen(j[start:stop]), out[start:stop], *scratch)

    def matched(start: int, stop: int) -> None:
        lists = frozen(i[start:stop]), frozen(j[start:stop, 0]), out[start:stop].ravel()
        _matched_pairs(*fixed, *lists, new_tiles((2, d), "float64"))

    single = j.shape[1] == 1 and j.min(initial=0) >= 0  # then both sides can lie across the lanes
    cost = (1 if single else max(j.shape[1], LANES64)) * 8 * pair_cost(metric, d, 8)
    threads.run(matched if single else listed, threads.spans(len(i), cost))
    return out
