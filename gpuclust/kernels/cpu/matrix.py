"""The kernels of a stored matrix.

Columns are slow to write. So a merge writes one row and an entry of the log, and every other row
replays the log when it is next read.
"""

from typing import Generic, NamedTuple

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.linkages import Linkage
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.memory import A, Memory, first_lanes
from gpuclust.kernels.cpu.tiles import LANES64, SQUARE, transposed
from gpuclust.kernels.cpu.tracing import Specialised, token, traced
from gpuclust.kernels.cpu.values import F64, I32, I64, Value, Variable
from gpuclust.kernels.portable.distances import condensed_index
from gpuclust.kernels.portable.pointers import stale_clusters
from gpuclust.kernels.records import Pointers, StoredMatrix

_STRIP = 64  # rows mirrored together


def expand(condensed: Array, out: Array) -> None:
    n = len(out)
    condensed = read_only(condensed)
    threads.run(lambda start, stop: _copy_upper(condensed, out, start, stop), threads.spans(n, n))
    mirror(out)


@loop
def _copy_upper(condensed: Array, out: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        for j in range(i + 1, len(out), LANES64):
            _copy_vector(condensed, out, i, j)


@traced
def _copy_vector(condensed: Memory, out: Memory, i: Value, j: Value) -> None:
    n = out.shape[0]
    inside = first_lanes(n - j, LANES64)
    out.store((i, j), condensed.stream(condensed_index(n, i, j), LANES64, inside), inside)


def mirror(values: Array) -> None:
    """Copy the upper triangle of a square array, or of each of a batch, to the lower."""
    n = values.shape[-1]
    squares = values.reshape(-1, n, n)
    strips = -(-n // _STRIP)
    parts = threads.spans(len(squares) * strips, _STRIP * n)
    longest_first = parts[::-1]
    threads.run(lambda start, stop: _mirror(squares, strips, start, stop), longest_first)


@loop
def _mirror(squares: Array, strips: int, start: int, stop: int) -> None:
    """Mirror the strips from `start` to `stop`, counted through all the squares."""
    for strip in range(start, stop):
        values = squares[strip // strips]
        first = strip % strips * _STRIP
        end = min(first + _STRIP, len(values))
        for left in range(0, end, SQUARE):
            for top in range(max(first, left), end, SQUARE):
                _mirror_square(values, top, left)


@traced
def _mirror_square(values: Memory, top: Value, left: Value) -> None:
    """Fill the square at (top, left), below the diagonal, from its mirror image."""
    n = values.shape[0]
    inside = first_lanes(n - top, SQUARE)
    rows_above = [ops.minimum(left + i, n - 1) for i in range(SQUARE)]
    image = [values.load((row, top), SQUARE, inside) for row in rows_above]
    for i, line in enumerate(transposed(image)):
        below_diagonal = first_lanes(top + i - left, SQUARE)
        with ops.when(top + i < n):
            values.store((top + i, left), line, below_diagonal)


class _Matrix(NamedTuple, Generic[A]):
    """A `StoredMatrix` as compiled code takes it. Its log holds only the merges that are made."""

    values: A
    weights: A
    log: A
    applied: A


class _Merge(NamedTuple):
    """An entry of the log."""

    kept: Value
    gone: Value
    cost: Value
    kept_weight: Value
    gone_weight: Value


def _as_record(matrix: StoredMatrix) -> _Matrix[Array]:
    return _Matrix(matrix.values, matrix.weights, matrix.log[: matrix.merges], matrix.applied)


def _row_cost(matrix: StoredMatrix) -> int:
    """Rough cycles to bring a row up to date, and to read it."""
    return matrix.merges + len(matrix.values)


def _read_merge(log: Memory, t: Value) -> _Merge:
    entry = _Merge(*(log[t, column] for column in range(len(_Merge._fields))))
    return entry._replace(kept=ops.cast(entry.kept, I64), gone=ops.cast(entry.gone, I64))


def _to_union(
    method: Specialised, merge: _Merge, to_kept: Value, to_gone: Value, weight: Value
) -> Value:
    """The distance to a merged cluster from one of this `weight`."""
    return method.formula.update(
        ops, to_kept, to_gone, merge.cost, merge.kept_weight, merge.gone_weight, weight
    )


@traced
def _replay(method: Specialised, matrix: _Matrix[Memory], row: Value) -> None:
    """Bring a row up to date with the log."""
    values = matrix.values.part(row)
    weight = matrix.weights[row]
    merges = matrix.log.shape[0]
    for t in ops.each(matrix.applied[row], merges):
        merge = _read_merge(matrix.log, t)
        to_kept = values[merge.kept]
        to_gone = values[merge.gone]
        values[merge.kept] = _to_union(method, merge, to_kept, to_gone, weight)
        values[merge.gone] = np.inf
    matrix.applied[row] = merges


def row_minima(
    matrix: StoredMatrix, method: Linkage, rows: Array, group: Array | None = None
) -> tuple[Array, Array]:
    nearest = np.empty(len(rows), dtype="int64")
    least = np.empty(len(rows))
    specialised = token(method)
    record = _as_record(matrix)

    def task(start: int, stop: int) -> None:
        own = slice(start, stop)
        _row_minima(specialised, record, rows[own], group, nearest[own], least[own])

    threads.run(task, threads.spans(len(rows), _row_cost(matrix)))
    return nearest, least


def point_to_minima(
    matrix: StoredMatrix, method: Linkage, pointers: Pointers, live: Array, limit: Array
) -> None:
    stale = stale_clusters(pointers, live, limit)
    pointers.nearest[stale], pointers.cost[stale] = row_minima(matrix, method, stale)


@loop
def _row_minima(
    method: Array,
    matrix: _Matrix[Array],
    rows: Array,
    group: Array | None,
    nearest: Array,
    least: Array,
) -> None:
    for i in range(len(rows)):
        row = rows[i]
        _replay(method, matrix, row)
        nearest[i], least[i] = first_least(matrix.values[row], group, row)


@traced
def first_least(
    values: Memory, group: Memory | None = None, row: Value | None = None
) -> tuple[Value, Value]:
    """The place and value of the first least entry, outside the `group` of `row` if given."""
    m = values.shape[0]
    best = Variable(ops.cast(np.inf, F64, LANES64))
    best_start = Variable(ops.cast(0, I32, LANES64))  # of the vector in which a lane found its best
    for j in ops.each(0, m, LANES64):
        eligible = first_lanes(m - j, LANES64)
        if group is not None and row is not None:
            eligible = eligible & (group.load(j, LANES64, eligible) != group[row])
        value = ops.where(eligible, values.stream(j, LANES64, eligible), np.inf)
        best_start.value = ops.where(value < best.value, j, best_start.value)
        best.value = ops.minimum(value, best.value)
    return least_lane(best.value, best_start.value, m)


def least_lane(best: Value, best_start: Value, end: Value) -> tuple[Value, Value]:
    """The first place and value of the least, given each lane's and where its vector began."""
    least = ops.across(ops.minimum, best)
    places = ops.where(best == least, best_start + ops.lane_numbers(best.lanes), end)
    return ops.cast(ops.across(ops.minimum, places), I64), least


def merge_rows(matrix: StoredMatrix, method: Linkage, kept: Array, gone: Array, h: Array) -> None:
    """Each new row is made as if its merge came first. It replays the others later, as all do."""
    weights = matrix.weights
    new_entries = matrix.log[matrix.merges : matrix.merges + len(kept)]
    new_entries.T[:] = kept, gone, h, weights[kept], weights[gone]  # the fields of `_Merge`
    specialised = token(method)
    record = _as_record(matrix)

    def task(start: int, stop: int) -> None:
        _merge_rows(specialised, record, new_entries[start:stop])

    threads.run(task, threads.spans(len(kept), 2 * _row_cost(matrix)))
    weights[kept] += weights[gone]
    matrix.merges += len(kept)


@loop
def _merge_rows(method: Array, matrix: _Matrix[Array], entries: Array) -> None:
    for t in range(len(entries)):
        _write_merged_row(method, matrix, entries, t)


@traced
def _write_merged_row(
    method: Specialised, matrix: _Matrix[Memory], entries: Memory, t: Value
) -> None:
    merge = _read_merge(entries, t)
    _replay(method, matrix, merge.kept)
    _replay(method, matrix, merge.gone)
    values = matrix.values
    m = values.shape[1]
    for j in ops.each(0, m, LANES64):
        inside = first_lanes(m - j, LANES64)
        to_kept = values.stream((merge.kept, j), LANES64, inside)
        to_gone = values.stream((merge.gone, j), LANES64, inside)
        weights = matrix.weights.load(j, LANES64, inside)
        values.store((merge.kept, j), _to_union(method, merge, to_kept, to_gone, weights), inside)


def submatrix(matrix: StoredMatrix, method: Linkage, clusters: Array) -> Array:
    out = np.empty((len(clusters), len(clusters)))
    specialised = token(method)
    record = _as_record(matrix)

    def task(start: int, stop: int) -> None:
        _submatrix(specialised, record, clusters, out, start, stop)

    threads.run(task, threads.spans(len(clusters), _row_cost(matrix)))
    return out


@loop
def _submatrix(
    method: Array, matrix: _Matrix[Array], clusters: Array, out: Array, start: int, stop: int
) -> None:
    for i in range(start, stop):
        _replay(method, matrix, clusters[i])
        row = matrix.values[clusters[i]]
        for j in range(len(clusters)):
            out[i, j] = row[np.uint64(clusters[j])]
