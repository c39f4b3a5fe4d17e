"""Distances between clusters. One side's members lie across the lanes and are pooled last."""

from typing import Any

import numpy as np

from gpuclust.backend import threads
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.distances import metric_token, new_panel, pair_cost
from gpuclust.kernels.cpu.jit import frozen, loop
from gpuclust.kernels.cpu.matrix import mirror
from gpuclust.kernels.cpu.memory import Memory
from gpuclust.kernels.cpu.tiles import LANES64, SWEEP, load_tile, new_tiles, row_at, tile_ranks
from gpuclust.kernels.cpu.tracing import token, traced
from gpuclust.kernels.cpu.values import F64, Value
from gpuclust.kernels.records import Groups

_FEW = 2  # members swept at once against a list of candidates, as most clusters there are small


def _shared_distances(
    formulas: Any, tile: Memory, X: Memory, members: Any, start: Value, stop: Value, count: int
) -> list[Value]:
    """Share times distance from the tile to the next `count` members; 0 past the last."""
    metric, (rows, shares) = formulas[0], members[:2]
    swept = [row_at(rows, start + i, stop) for i in range(count)]
    return [
        metric.formula.finish(ops, rank, X.shape[1], metric.p)
        * ops.where(start + i < stop, shares[row_at(None, start + i, stop)], 0.0)
        for i, rank in enumerate(tile_ranks(metric, tile, X, swept, deciding=False))
    ]


@traced
def _pool(formulas: Any, total: Value, more: Value) -> Value:
    return formulas[1].formula.pool(ops, total, more)


@traced
def _pool_into_lines(
    formulas: Any, tile: Memory, X: Memory, A: Any, span: Any, lines: Memory, at: Value
) -> None:
    """Neighbouring clusters have different lines, so one sweep may serve several."""
    start, stop = span
    for i, more in enumerate(_shared_distances(formulas, tile, X, A, start, stop, SWEEP)):
        line = A[2][row_at(None, start + i, stop)] & (SWEEP - 1)
        lines[line, at] = _pool(formulas, lines.load((line, at), LANES64), more)


@loop
def _group_fill(formulas: Any, X: Any, A: Any, B: Any, task: Any, scratch: Any, out: Any) -> None:
    """Pool the members of A from `start` to `stop`. Their first cluster goes to `head`."""
    (start, stop, firsts), (panel, lines, head) = task, scratch
    cluster_of, (rows, shares, column_of) = A[2], B
    for edge in range(firsts[cluster_of[start]], len(rows), len(panel) * LANES64):
        width = min(len(panel) * LANES64, len(rows) - edge)
        for at in range(0, width, LANES64):
            load_tile(panel[at // LANES64], X, rows, edge + at, len(rows), None)
        for top in range(start, stop, SWEEP):
            skip = max(firsts[cluster_of[top]] - edge, 0) // LANES64 * LANES64
            for at in range(skip, width, LANES64):
                _pool_into_lines(formulas, panel[at // LANES64], X, A, (top, stop), lines, at)
            for member in range(top, min(top + SWEEP, stop)):
                a = cluster_of[member]
                if member + 1 < stop and cluster_of[member + 1] == a:
                    continue
                line, target = lines[a % SWEEP], head if a == cluster_of[start] else out[a]
                for at in range(np.uint64(0), np.uint64(width)):
                    place = np.uint64(edge) + at
                    b = np.uint64(column_of[place])
                    target[b] = _pool(formulas, target[b], line[at] * shares[place])
                    line[at] = 0


def group_fill(X: np.ndarray, metric: Metric, method: Linkage, A: Groups, B: Groups) -> np.ndarray:
    assert method.pool is not None
    d, out, rows = X.shape[1], np.zeros((len(A.sizes), len(B.sizes))), A.flat()
    columns = rows if B is A else B.flat()
    firsts = A.sizes.cumsum() if B is A else np.zeros_like(A.sizes)  # of the columns needed
    fixed = (metric_token(metric), token(method)), frozen(X), rows, columns

    def task(start: int, stop: int) -> np.ndarray:
        panel = new_panel(min(len(columns[0]), 512), d, "float64")
        lines, head = np.zeros((SWEEP, len(panel) * LANES64)), np.zeros(out.shape[1])
        _group_fill(*fixed, (start, stop, firsts), (panel, lines, head), out)
        return head

    parts = threads.fixed_spans(
        len(rows[0]), len(columns[0]) * pair_cost(metric, d, 8), multiple=128
    )
    for part, head in zip(parts, threads.run(task, parts), strict=True):
        first = rows[2][part.start]
        out[first] = method.pool(np, out[first], head)
    if B is A:
        mirror(out)
    return out


@traced
def _pool_members(
    formulas: Any, tile: Memory, X: Memory, groups: Any, a: Value, line: Memory
) -> None:
    start, stop = groups[2][a], groups[2][a] + groups[3][a]

    def some_members(first: Value, state: list[Value]) -> list[Value]:
        (total,) = state
        for more in _shared_distances(formulas, tile, X, groups, first, stop, _FEW):
            total = _pool(formulas, total, more)
        return [total]

    line[0] = ops.fold(start, stop, _FEW, [ops.cast(0, F64, LANES64)], some_members)[0]


@loop
def _group_pairs(
    formulas: Any, X: Any, groups: Any, i: Any, j: Any, out: Any, scratch: Any
) -> None:
    (members, shares, starts, sizes), (tile, line, (rows, places, owners)) = groups, scratch
    for q in range(len(i)):
        left = 0
        for c in range(j.shape[1]):
            out[q, c] = np.inf if j[q, c] < 0 else 0
            left += 0 if j[q, c] < 0 else sizes[j[q, c]]
        count = 0
        for c in range(j.shape[1]):
            if j[q, c] < 0:
                continue
            for place in range(starts[j[q, c]], starts[j[q, c]] + sizes[j[q, c]]):
                rows[count], places[count], owners[count] = members[place], place, c
                count, left = count + 1, left - 1
                if count == LANES64 or left == 0:
                    load_tile(tile, X, rows, 0, count, None)
                    _pool_members(formulas, tile, X, groups, i[q], line)
                    for lane in range(count):
                        more = line[lane] * shares[places[lane]]
                        out[q, owners[lane]] = _pool(formulas, out[q, owners[lane]], more)
                    count = 0


def group_pairs(
    X: np.ndarray, metric: Metric, method: Linkage, groups: Groups, i: np.ndarray, j: np.ndarray
) -> np.ndarray:
    out, d, j = np.empty(j.shape), X.shape[1], frozen(j.astype("int32", copy=False))
    fixed = (metric_token(metric), token(method)), frozen(X), tuple(groups)

    def task(start: int, stop: int) -> None:
        lists = tuple(np.empty((3, LANES64), dtype="int64"))
        scratch = new_tiles((d,), "float64"), np.empty(LANES64), lists
        _group_pairs(*fixed, frozen(i[start:stop]), j[start:stop], out[start:stop], scratch)

    size = groups.sizes[i].mean()
    cost = j.shape[1] * size * (size + 8) * pair_cost(metric, d, 8)
    threads.run(task, threads.spans(len(i), cost))
    return out
