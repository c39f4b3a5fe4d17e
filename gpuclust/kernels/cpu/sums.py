"""Reductions over rows. Here the lanes hold neighbouring columns of one row."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.words import cut_word
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import loop, read_only, read_only_or_none
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.scattered_rows import append_rows, prefetch_row
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.values import F64, Number, Value, Variable
from gpuclust.kernels.portable.aligned import VECTOR, padded_zeros
from gpuclust.kernels.portable.sums import join_column_statistics, statistics_of_no_rows

_STRIP = 8  # rows whose statistics are gathered in registers
_SCANNED = 32  # labels compared at once
_BATCH = 2048  # rows handled while their labels and values are in cache
_AHEAD = 12  # moved rows fetched ahead of their turn
_USUAL_WORDS = 2  # the loop over this many is unrolled
_COPIES = 2  # totals per cluster, so that a row need not wait for the last one's addition
_TASK_ROWS_PER_CLUSTER = 32  # with fewer, a task's own sums are not worth allocating
_LONGEST_TASK = 5e8  # cycles
_NO_CLUSTER = -1


def _columns(X: Memory, row: Value, j: Value, streaming: bool = False) -> Value:
    """The next few columns of a row in float64, and zeros past the last."""
    read = X.stream if streaming else X.load
    return ops.cast(read((row, j), VECTOR, first_lanes(X.shape[1] - j, VECTOR)), F64)


@traced
def _weight(weights: Memory | None, row: Value) -> Value:
    return ops.cast(1, F64) if weights is None else weights[row]


def column_statistics(X: Array) -> Array:
    X = read_only(X)
    n, d = X.shape

    def task(start: int, stop: int) -> Array:
        statistics = statistics_of_no_rows(d + VECTOR)
        add_statistics(X[start:stop], statistics)
        return statistics[:, :d]

    parts = threads.run(task, threads.fixed_spans(n, 3 + d / 2))
    return join_column_statistics(np.array(parts))


@loop
def add_statistics(X: Array, statistics: Array) -> None:
    for start in range(0, len(X), _STRIP):
        for j in range(0, X.shape[1], VECTOR):
            _add_to_statistics(X, start, min(start + _STRIP, len(X)), j, statistics)


@traced
def _add_to_statistics(X: Memory, start: Value, stop: Value, j: Value, statistics: Memory) -> None:
    variables = [Variable(statistics.load((line, j), VECTOR)) for line in range(4)]
    lowest, highest, least_magnitude, total = variables
    for row in ops.each(start, stop):
        x = _columns(X, row, j, streaming=True)
        lowest.value = ops.minimum(x, lowest.value)
        highest.value = ops.maximum(x, highest.value)
        magnitude = ops.where(x == 0, np.inf, ops.abs(x))
        least_magnitude.value = ops.minimum(magnitude, least_magnitude.value)
        total.value += x
    for line, variable in enumerate(variables):
        statistics[line, j] = variable.value


class Relabelling(NamedTuple):
    old: Array  # (s, n); not read if `is_first`
    new: Array  # (s, n)
    is_first: bool  # whether the rows were in no cluster


class Changes(NamedTuple):
    """The results of `move_rows`."""

    sums: Array  # (s, k, words, d padded)
    counts: Array  # (s, k)
    moved: Array  # (s,)


def move_rows(
    X: Array, weights: Array | None, old: Array | None, new: Array, k: int, grid: Array
) -> tuple[Array, Array, Array]:
    X = read_only(X)
    weights = read_only_or_none(weights)
    n, d = X.shape
    sets = len(new)
    labels = Relabelling(read_only(new if old is None else old), read_only(new), old is None)
    padded_grid = padded_for_moves(grid)

    def task(start: int, stop: int) -> Changes:
        sums = padded_zeros((sets, k, *grid.shape))
        changes = Changes(sums, np.zeros((sets, k), "int64"), np.zeros(sets, "int64"))
        add_moves(X, weights, labels, padded_grid, start, stop, room_for_moves(), changes)
        return changes

    # Each task has sums of its own, so there are few, unless Ctrl-C would then wait too long.
    cost = sets * (1 + grid.size / (4 if old is None else 64))
    most = max(n // (_TASK_ROWS_PER_CLUSTER * k), int(n * cost / _LONGEST_TASK), 1)
    first, *others = threads.run(task, threads.spans(n, cost, most=most, each=1))
    sums, counts, moved = first
    for other in others:
        sums += other.sums
        counts += other.counts
        moved += other.moved
    return sums[..., :d], counts, moved


def padded_for_moves(grid: Array) -> Array:
    """A grid as `add_moves` reads it, in whole vectors."""
    d = grid.shape[-1]
    padded = np.zeros((*grid.shape[:-1], d + VECTOR))
    padded[..., :d] = grid
    return padded


def room_for_moves() -> Array:
    """The list that `add_moves` works in."""
    return np.empty(_BATCH, dtype="int64")


@loop
def add_moves(
    X: Array,
    weights: Array | None,
    labels: Relabelling,
    grid: Array,
    start: int,
    stop: int,
    listed: Array,
    changes: Changes,
) -> None:
    old, new, is_first = labels
    for first in range(start, stop, _BATCH):
        last = min(first + _BATCH, stop)
        for s in range(len(new)):
            count = 0
            for row in range(first, last, _SCANNED):
                bits = _moved_rows(old[s], new[s], row, last, is_first)
                count = append_rows(listed, count, row, bits)
            for place in range(-_AHEAD, count):
                if place + _AHEAD < count:
                    prefetch_row(X, listed[place + _AHEAD], X.shape[1])
                if place < 0 or _weight(weights, listed[place]) == 0:
                    continue
                row = listed[place]
                source = _NO_CLUSTER if is_first else old[s, row]
                target = new[s, row]
                _move_row(X, row, _weight(weights, row), grid, changes.sums[s], source, target)
                changes.moved[s] += 1
                changes.counts[s, target] += 1
                if source >= 0:
                    changes.counts[s, source] -= 1


@traced
def _moved_rows(old: Memory, new: Memory, start: Value, stop: Value, is_first: Value) -> Value:
    """A bit for each of the next few rows, set if it has changed cluster."""
    inside = first_lanes(stop - start, _SCANNED)
    changed = old.stream(start, _SCANNED, inside) != new.stream(start, _SCANNED, inside)
    return ops.where(is_first, ops.bits(inside), ops.bits(changed))


@traced
def _move_row(
    X: Memory, row: Value, weight: Value, grid: Memory, sums: Memory, source: Value, target: Value
) -> None:
    """Add a row's words to the sums of `target`, and take them from those of `source`, if any."""

    def move(unrolled: bool, has_source: bool) -> None:
        for j in ops.each(0, X.shape[1], VECTOR):
            rest = Variable(_columns(X, row, j) * weight)
            places: Iterable[Number] = (
                range(_USUAL_WORDS) if unrolled else ops.each(0, grid.shape[0])
            )
            for place in places:
                word, rest.value = cut_word(rest.value, grid.load((place, j), VECTOR))
                joined[place, j] = joined.load((place, j), VECTOR) + word
                if has_source:
                    left[place, j] = left.load((place, j), VECTOR) - word

    joined = sums.part(target)
    left = sums.part(source)
    # Four copies of the loop, so that none has a branch in it.
    words = grid.shape[0]
    for unrolled, applies in ((True, words == _USUAL_WORDS), (False, words != _USUAL_WORDS)):
        with ops.when(applies & (source < 0)):
            move(unrolled, has_source=False)
        with ops.when(applies & (source >= 0)):
            move(unrolled, has_source=True)


def scatter(X: Array, weights: Array | None, labels: Array, centres: Array) -> Array:
    X = read_only(X)
    weights = read_only_or_none(weights)
    labels = read_only(labels)
    centres = read_only(centres)
    sets, k, d = centres.shape

    def task(start: int, stop: int) -> Array:
        totals = padded_zeros((sets, k, _COPIES, VECTOR))
        _scatter(X, weights, labels, centres, start, stop, totals)
        return totals.reshape(sets, k, -1).sum(axis=2)

    return np.add.reduce(threads.run(task, threads.fixed_spans(len(X), sets * (4 + d / 4))))


@loop
def _scatter(
    X: Array,
    weights: Array | None,
    labels: Array,
    centres: Array,
    start: int,
    stop: int,
    totals: Array,
) -> None:
    for first in range(start, stop, _BATCH):
        for s in range(len(centres)):
            set_centres = centres[s]
            set_labels = labels[s]
            set_totals = totals[s]
            for row in range(first, min(first + _BATCH, stop)):
                weight = _weight(weights, row)
                _add_squares(X, row, weight, set_centres, set_labels[row], set_totals)


@traced
def _add_squares(
    X: Memory, row: Value, weight: Value, centres: Memory, label: Value, totals: Memory
) -> None:
    """Add a row's weighted squares about its centre to one of that cluster's vectors of totals."""
    squares = Variable(ops.cast(0, F64, VECTOR))
    for j in ops.each(0, X.shape[1], VECTOR):
        offset = _columns(X, row, j, streaming=True) - _columns(centres, label, j)
        squares.value += offset * offset
    copy = row & (_COPIES - 1)
    totals[label, copy] = totals.load((label, copy), VECTOR) + squares.value * weight
