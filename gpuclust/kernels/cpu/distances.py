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
from gpuclust.kernels.cpu.tracing import Specialised, token, traced
from gpuclust.kernels.cpu.values import Value
from gpuclust.kernels.portable.distances import condensed_index

_PANEL_BYTES = 256 << 10  # tiles that stay in the second-level cache while the rows go by
_LISTED = 32  # pairs whose rows are fetched together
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
def _write_pairs(metric: Specialised, X: Memory, Y: Memory, listed: Any, out: Memory) -> None:
    """Rank the next `SQUARE` listed pairs. Their terms are transposed, to add in column order."""
    (pairs, start, stop), formula, d = listed, metric.formula, X.shape[1]
    lines = [ops.minimum(start + lane, stop - 1) for lane in range(SQUARE)]
    ends = [(X.part(pairs[line, 0]), Y.part(pairs[line, 1])) for line in lines]

    def some_columns(j: Value, state: list[Value]) -> list[Value]:
        (total,), live, terms = state, first_lanes(d - j, SQUARE), []
        for rows in ends:
            for row in rows:
                row.prefetch(ops.minimum(j + 8 * SQUARE, d - 1))
            x, y = (ops.cast(row.load(j, SQUARE, live), ops.F64) for row in rows)
            terms.append(ops.cast(formula.term(ops, x, y, metric.p), ops.F64))
        for term in transposed(terms):  # past the last column, zeros give a term of 0
            total = formula.combine(ops, total, term)
        return [total]

    (total,) = ops.fold(0, d, SQUARE, [ops.cast(0, ops.F64, SQUARE)], some_columns)
    ranks = formula.rank(ops, total)
    for lane, line in enumerate(lines):
        out[pairs[line, 2]] = ops.lane(ranks, lane)


@traced
def _fetch(X: Memory, row: Value) -> None:
    for j in (0, ops.minimum(X.shape[1] - 1, 2 * SQUARE - 1)):
        X.prefetch((row, j))


@loop
def _pairs(metric: Any, X: Any, Y: Any, i: Any, j: Any, out: Any, listed: Any) -> None:
    count, each = 0, j.shape[1]
    for q in range(len(i)):
        _fetch(X, i[q])
        for c in range(each):
            _fetch(Y, j[q, c])
            out[q * each + c] = np.inf
            listed[count, 0], listed[count, 1], listed[count, 2] = i[q], j[q, c], q * each + c
            count += j[q, c] >= 0
            if count == len(listed) or (q == len(i) - 1 and c == each - 1):
                for start in range(0, count, SQUARE):
                    _write_pairs(metric, X, Y, (listed, start, count), out)
                count = 0


def pairs(X: np.ndarray, Y: np.ndarray, metric: Metric, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    out, fixed = np.empty(j.shape), (metric_token(metric), frozen(X), frozen(Y))
    i, j = frozen(i), frozen(j.astype("int32", copy=False))

    def task(start: int, stop: int) -> None:
        listed = np.empty((_LISTED, 3), dtype="int64")
        _pairs(*fixed, i[start:stop], j[start:stop], out[start:stop].ravel(), listed)

    threads.run(task, threads.spans(len(i), j.shape[1] * 8 * pair_cost(metric, X.shape[1], 8)))
    return out
