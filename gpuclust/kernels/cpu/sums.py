"""Reductions over rows. Here the lanes hold neighbouring columns of one row."""

from typing import Any

import numpy as np

from gpuclust.backend import threads
from gpuclust.formulas.words import cut_word
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import frozen, loop
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.tiles import aligned
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.values import F64, Value
from gpuclust.kernels.portable.sums import join_column_statistics

_LANES = 8
_SCAN = 32  # labels compared at once
_BATCH = 2048  # rows handled while their labels and values are in cache
_TURNS = 2  # totals per cluster, so that a row need not wait for the last one's addition
_AHEAD = 12  # moved rows fetched ahead of their turn


def _zeros(*shape: int) -> np.ndarray:
    """Zeros whose last axis is padded to whole vectors."""
    array = aligned((*shape[:-1], -(-shape[-1] // _LANES) * _LANES), "float64")
    array.fill(0)
    return array


def _columns(X: Memory, row: Value, j: Value, in_order: bool = False) -> Value:
    read = X.stream if in_order else X.load
    return ops.cast(read((row, j), _LANES, first_lanes(X.shape[1] - j, _LANES)), F64)


@traced
def _statistics_of_rows(X: Memory, start: Value, stop: Value, j: Value, found: Memory) -> None:
    def row(i: Value, state: list[Value]) -> list[Value]:
        x = _columns(X, i, j, in_order=True)
        least = ops.minimum(ops.where(x == 0, np.inf, ops.abs(x)), state[2])
        return [ops.minimum(x, state[0]), ops.maximum(x, state[1]), least, state[3] + x]

    state = [found.load((line, j), _LANES) for line in range(4)]
    for line, value in enumerate(ops.fold(start, stop, 1, state, row)):
        found[line, j] = value


@loop
def _column_statistics(X: Any, found: Any) -> None:
    for start in range(0, len(X), 8):
        for j in range(0, X.shape[1], _LANES):
            _statistics_of_rows(X, start, min(start + 8, len(X)), j, found)


_NOTHING_SEEN = np.array([[np.inf], [-np.inf], [np.inf], [0]])


def column_statistics(X: np.ndarray) -> np.ndarray:
    X, d = frozen(X), X.shape[1]

    def task(start: int, stop: int) -> np.ndarray:
        found = _NOTHING_SEEN.repeat(d + _LANES, axis=1)
        _column_statistics(X[start:stop], found)
        return found[:, :d]

    return join_column_statistics(
        np.array(threads.run(task, threads.fixed_spans(len(X), 3 + d / 2)))
    )


@traced
def _list_moved(old: Memory, new: Memory, at: Value, stop: Value) -> Value:
    live = first_lanes(stop - at, _SCAN)
    return ops.bits(old.stream(at, _SCAN, live) != new.stream(at, _SCAN, live))


@traced
def _move_row(X: Memory, row: Value, weight: Value, grid: Memory, sums: Memory, ends: Any) -> None:
    """Add a row's words to one cluster, and take them from another unless that is -1."""
    source, target = ends

    def move(words: int | None, signed: list[tuple[Memory, int]]) -> None:
        def some_columns(j: Value, _: Any) -> list[Value]:
            def one_word(place: Any, state: list[Value]) -> list[Value]:
                word, rest = cut_word(state[0], grid.load((place, j), _LANES))
                for own, sign in signed:
                    own[place, j] = own.load((place, j), _LANES) + word * sign
                return [rest]

            state = [_columns(X, row, j) * weight]
            for place in range(words or 0):
                state = one_word(place, state)
            ops.fold(words or 0, words or grid.shape[0], 1, state, one_word)
            return []

        ops.fold(0, X.shape[1], _LANES, [], some_columns)

    for words, chosen in ((2, grid.shape[0] == 2), (None, grid.shape[0] != 2)):  # two is usual
        with ops.when(chosen & (source < 0)):
            move(words, [(sums.part(target), 1)])
        with ops.when(chosen & (source >= 0)):
            move(words, [(sums.part(target), 1), (sums.part(source), -1)])


@traced
def _fetch_row(X: Memory, row: Value) -> None:
    def line(j: Value, _: Any) -> list[Value]:
        X.prefetch((row, j))
        return []

    X.prefetch((row, X.shape[1] - 1))
    ops.fold(0, X.shape[1], 64 // X.itemsize, [], line)


@traced
def _weight(weights: Memory | None, row: Value) -> Value:
    return ops.cast(1, F64) if weights is None else weights[row]


_lowest_bit = traced(ops.lowest_bit)


@loop
def _move_rows(
    X: Any, weights: Any, labels: Any, grid: Any, span: Any, listed: Any, out: Any
) -> None:
    (old, new, fresh), (sums, counts, moved) = labels, out
    for start in range(span[0], span[1], _BATCH):
        stop = min(start + _BATCH, span[1])
        for s in range(len(new)):
            count = 0
            for at in range(start, stop, _SCAN):
                lanes = _list_moved(old[s], new[s], at, stop)
                lanes = (1 << min(stop - at, _SCAN)) - 1 if fresh else lanes
                while lanes:
                    listed[count] = at + _lowest_bit(lanes)
                    count, lanes = count + 1, lanes & (lanes - 1)
            for i in range(-_AHEAD, count):
                if i + _AHEAD < count:
                    _fetch_row(X, listed[i + _AHEAD])
                if i < 0 or _weight(weights, listed[i]) == 0:
                    continue
                row = listed[i]
                source, target = -1 if fresh else old[s, row], new[s, row]
                _move_row(X, row, _weight(weights, row), grid, sums[s], (source, target))
                counts[s, target] += 1
                counts[s, max(source, 0)] -= source >= 0
                moved[s] += 1


def move_rows(
    X: np.ndarray,
    weights: np.ndarray | None,
    old: np.ndarray | None,
    new: np.ndarray,
    k: int,
    grid: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    (n, d), sets = X.shape, len(new)
    labels = frozen(new if old is None else old), frozen(new), old is None
    padded = np.zeros((len(grid), d + _LANES))
    padded[:, :d] = grid
    fixed = frozen(X), None if weights is None else frozen(weights), labels, padded

    def task(start: int, stop: int) -> tuple[np.ndarray, ...]:
        out = _zeros(sets, k, *grid.shape), np.zeros((sets, k), "int64"), np.zeros(sets, "int64")
        _move_rows(*fixed, (start, stop), np.empty(_BATCH, dtype="int64"), out)
        return out

    cost = sets * (1 + grid.size / (4 if old is None else 64))
    most = max(n // (32 * k), int(n * cost / 5e8), 1)  # each task has its own sums
    (sums, counts, moved), *others = threads.run(task, threads.spans(n, cost, most=most, each=1))
    for more in others:
        sums, counts, moved = sums + more[0], counts + more[1], moved + more[2]
    return sums[..., :d], counts, moved


@traced
def _add_squares(
    X: Memory, row: Value, weight: Value, centres: Memory, label: Value, totals: Memory
) -> None:
    def some_columns(j: Value, total: list[Value]) -> list[Value]:
        offset = _columns(X, row, j, in_order=True) - _columns(centres, label, j)
        return [total[0] + offset * offset]

    (squares,) = ops.fold(0, X.shape[1], _LANES, [ops.cast(0, F64, _LANES)], some_columns)
    place = label, row & (_TURNS - 1)
    totals[place] = totals.load(place, _LANES) + squares * weight


@loop
def _scatter(X: Any, weights: Any, labels: Any, centres: Any, span: Any, totals: Any) -> None:
    for start in range(span[0], span[1], _BATCH):
        for s in range(len(centres)):
            own, label, total = centres[s], labels[s], totals[s]
            for row in range(start, min(start + _BATCH, span[1])):
                _add_squares(X, row, _weight(weights, row), own, label[row], total)


def scatter(
    X: np.ndarray, weights: np.ndarray | None, labels: np.ndarray, centres: np.ndarray
) -> np.ndarray:
    sets, k, d = centres.shape
    fixed = frozen(X), None if weights is None else frozen(weights), frozen(labels), frozen(centres)

    def task(start: int, stop: int) -> np.ndarray:
        totals = _zeros(sets, k, _TURNS, _LANES)
        _scatter(*fixed, (start, stop), totals)
        return totals.reshape(sets, k, -1).sum(axis=2)

    return np.add.reduce(threads.run(task, threads.fixed_spans(len(X), sets * (4 + d / 4))))
