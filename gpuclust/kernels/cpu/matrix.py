"""The stored matrix. A merge writes one row; other rows replay the log when they are next read."""

from typing import Any

import numpy as np

from gpuclust.backend import threads
from gpuclust.formulas.linkages import Linkage
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import frozen, loop
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.tiles import LANES64, SQUARE, transposed
from gpuclust.kernels.cpu.tracing import Specialised, token, traced
from gpuclust.kernels.cpu.values import F64, I32, I64, Value
from gpuclust.kernels.portable.distances import condensed_index
from gpuclust.kernels.records import StoredMatrix

_STRIP = 64  # rows mirrored together


@traced
def _mirror_square(values: Memory, top: Value, left: Value) -> None:
    """Fill the square at (top, left), below the diagonal, from its mirror image."""
    n = values.shape[0]
    mask = first_lanes(n - top, SQUARE)
    above = [values.load((ops.minimum(left + i, n - 1), top), SQUARE, mask) for i in range(SQUARE)]
    for i, line in enumerate(transposed(above)):
        with ops.when(top + i < n):
            values.store((top + i, left), line, first_lanes(top + i - left, SQUARE))


@loop
def _mirror(values: Any, start: int, stop: int) -> None:
    for strip in range(start, stop, _STRIP):
        end = min(strip + _STRIP, stop)
        for left in range(0, end, SQUARE):
            for top in range(max(strip, left), end, SQUARE):
                _mirror_square(values, top, left)


def mirror(values: np.ndarray) -> None:
    """Copy the upper triangle of a square array to the lower."""
    parts = threads.spans(len(values), len(values), _STRIP)
    threads.run(lambda start, stop: _mirror(values, start, stop), parts[::-1])


def expand(condensed: np.ndarray, out: np.ndarray) -> None:
    n = len(out)

    def task(start: int, stop: int) -> None:
        _copy_upper(frozen(condensed), out, start, stop)

    threads.run(task, threads.spans(n, n))
    mirror(out)


@traced
def _copy_line(condensed: Memory, out: Memory, i: Value, j: Value) -> None:
    mask = first_lanes(out.shape[0] - j, LANES64)
    out.store((i, j), condensed.stream(condensed_index(out.shape[0], i, j), LANES64, mask), mask)


@loop
def _copy_upper(condensed: Any, out: Any, start: int, stop: int) -> None:
    for i in range(start, stop):
        for j in range(i + 1, len(out), LANES64):
            _copy_line(condensed, out, i, j)


@traced
def _replay(method: Specialised, state: Any, row: Value) -> None:
    """Bring a row up to date with the first `merges` entries of the log."""
    values, weights, log, applied, merges = state
    weight = weights[row]

    def one_merge(t: Value, _: Any) -> list[Value]:
        a, b = (ops.cast(log[t, field], I64) for field in (0, 1))
        pair = (log[t, field] for field in (2, 3, 4))
        values[row, a] = method.formula.update(ops, values[row, a], values[row, b], *pair, weight)
        values[row, b] = np.inf
        return []

    ops.fold(applied[row], merges, 1, [], one_merge)
    applied[row] = merges


@traced
def first_least(
    values: Memory, group: Memory | None = None, row: Any = None
) -> tuple[Value, Value]:
    """The first least entry, outside the group of `row` if there are groups."""
    m = values.shape[0]

    def some_columns(j: Value, state: list[Value]) -> list[Value]:
        live = first_lanes(m - j, LANES64)
        if group is not None:
            live = live & (group.load(j, LANES64, live) != group[row])
        value = ops.where(live, values.stream(j, LANES64, live), np.inf)
        return [ops.minimum(value, state[0]), ops.where(value < state[0], j, state[1])]

    state = [ops.cast(np.inf, F64, LANES64), ops.cast(0, I32, LANES64)]
    best, at = ops.fold(0, m, LANES64, state, some_columns)
    return least_lane(best, at, m)


def least_lane(best: Value, at: Value, end: Value) -> tuple[Value, Value]:
    """The first place and value of the least, given each lane's and where its vector began."""
    least = ops.across(ops.minimum, best)
    places = ops.where(best == least, at + ops.lane_numbers(best.lanes), end)
    return ops.cast(ops.across(ops.minimum, places), I64), least


@loop
def _row_minima(method: Any, state: Any, rows: Any, group: Any, nearest: Any, least: Any) -> None:
    for i in range(len(rows)):
        _replay(method, state, rows[i])
        nearest[i], least[i] = first_least(state[0][rows[i]], group, rows[i])


def _state(matrix: StoredMatrix) -> tuple[Any, ...]:
    return matrix.values, matrix.weights, matrix.log, matrix.applied, matrix.merges


def row_minima(
    matrix: StoredMatrix, method: Linkage, rows: np.ndarray, group: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    nearest, least = np.empty(len(rows), dtype="int64"), np.empty(len(rows))
    fixed = token(method), _state(matrix)

    def task(start: int, stop: int) -> None:
        _row_minima(*fixed, rows[start:stop], group, nearest[start:stop], least[start:stop])

    threads.run(task, threads.spans(len(rows), len(matrix.values) + matrix.merges))
    return nearest, least


@traced
def _join_rows(method: Specialised, state: Any, t: Value) -> None:
    values, weights, log = state[:3]
    a, b = (ops.cast(log[t, field], I64) for field in (0, 1))
    pair = [log[t, field] for field in (2, 3, 4)]
    for row in (a, b):
        _replay(method, state, row)

    def some_columns(j: Value, _: Any) -> list[Value]:
        live = first_lanes(values.shape[1] - j, LANES64)
        to_a, to_b = (values.stream((row, j), LANES64, live) for row in (a, b))
        joined = method.formula.update(ops, to_a, to_b, *pair, weights.load(j, LANES64, live))
        values.store((a, j), joined, live)
        return []

    ops.fold(0, values.shape[1], LANES64, [], some_columns)


@loop
def _merge_rows(method: Any, state: Any, start: int, stop: int) -> None:
    for t in range(start, stop):
        _join_rows(method, state, state[4] + t)


def merge_rows(
    matrix: StoredMatrix, method: Linkage, kept: np.ndarray, gone: np.ndarray, h: np.ndarray
) -> None:
    # Each new row is made as if its merge came first. It replays the others later, like any row.
    weights, fixed = matrix.weights, (token(method), _state(matrix))
    logged = matrix.log[matrix.merges : matrix.merges + len(kept)]
    logged.T[:] = kept, gone, h, weights[kept], weights[gone]
    parts = threads.spans(len(kept), 2 * (len(weights) + matrix.merges))
    threads.run(lambda start, stop: _merge_rows(*fixed, start, stop), parts)
    weights[kept] += weights[gone]
    matrix.merges += len(kept)


@loop
def _submatrix(method: Any, state: Any, clusters: Any, out: Any, start: int, stop: int) -> None:
    for i in range(start, stop):
        _replay(method, state, clusters[i])
        row = state[0][clusters[i]]
        for j in range(len(clusters)):
            out[i, j] = row[np.uint64(clusters[j])]


def submatrix(matrix: StoredMatrix, method: Linkage, clusters: np.ndarray) -> np.ndarray:
    out = np.empty((len(clusters), len(clusters)))
    fixed = token(method), _state(matrix), clusters, out
    parts = threads.spans(len(clusters), len(matrix.values) + matrix.merges)
    threads.run(lambda start, stop: _submatrix(*fixed, start, stop), parts)
    return out
