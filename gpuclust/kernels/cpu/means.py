"""The steps on centres alone, each in one pass where array code takes ten."""

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.convergence import Pace, Statistics
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.portable.means import Labelling, LloydState, judge_runs


def divide_sums(rows: Array, weights: Array, dtype: np.dtype) -> Array:
    sets, k, words, d = rows.shape
    rows = np.ascontiguousarray(rows).reshape(sets * k, words, d)
    weights = weights.astype("float64").reshape(sets * k, -1)
    means = np.empty((sets * k, d))

    def task(start: int, stop: int) -> None:
        _divide_sums(rows, weights, dtype.itemsize == 4, means, start, stop)

    threads.run(task, threads.spans(sets * k, words * d))
    return means.reshape(sets, k, d)


@loop
def _divide_sums(
    rows: Array, weights: Array, to_float32: bool, means: Array, start: int, stop: int
) -> None:
    for c in range(start, stop):
        total = 0.0
        for word in range(weights.shape[1] - 1, -1, -1):  # the smallest word first
            total += weights[c, word]
        if total == 0:
            total = 1.0
        mean = means[c]
        for j in range(len(mean)):
            mean[j] = 0
        for word in range(rows.shape[1] - 1, -1, -1):
            for j in range(len(mean)):
                mean[j] += rows[c, word, j] / total
        if to_float32:
            for j in range(len(mean)):
                mean[j] = np.float32(mean[j])


def advance_centres(
    means: Array,
    labelling: Labelling,
    state: LloydState,
    pace: Pace,
    turn: int,
    box: Array,
    dtype: np.dtype,
) -> None:
    means = np.ascontiguousarray(means)
    empty, shift, alignment = np.empty((3, len(means)))
    statistics = Statistics(labelling.moved, empty, shift, alignment)
    _measure_steps(means, labelling, state.previous_means, statistics)
    judged, progress = judge_runs(state, statistics, pace, turn)
    _move_centres(means, labelling, state, judged, progress.momentum, box, dtype.itemsize == 4)


@loop
def _measure_steps(
    means: Array, labelling: Labelling, previous_means: Array, statistics: Statistics[Array]
) -> None:
    sets, k, d = means.shape
    for s in range(sets):
        empty = labelling.sizes[s]
        shift = 0.0
        alignment = 0.0
        for c in range(k):
            if labelling.counts[s, c] > 0:
                empty -= 1
            for j in range(d):
                step = means[s, c, j] - labelling.centres[s, c, j]
                shift += step * step
                alignment += step * (means[s, c, j] - previous_means[s, c, j])
        statistics.empty[s] = empty
        statistics.shift[s] = shift
        statistics.alignment[s] = alignment


@loop
def _move_centres(
    means: Array,
    labelling: Labelling,
    state: LloydState,
    judged: Array,
    momentum: Array,
    box: Array,
    to_float32: bool,
) -> None:
    sets, k, d = means.shape
    for s in range(sets):
        if not judged[s]:
            continue
        for c in range(k):
            target = state.next_centres[s, c]
            if state.halted[s]:
                for j in range(d):
                    target[j] = labelling.centres[s, c, j]
                continue
            previous = state.previous_means[s, c]
            carried = momentum[s] > 0 and labelling.counts[s, c] > 0
            for j in range(d):
                value = means[s, c, j]
                if carried:
                    value += momentum[s] * (value - previous[j])
                    value = min(max(value, box[0, j]), box[1, j])
                    if to_float32:
                        value = np.float32(value)
                target[j] = value
                previous[j] = means[s, c, j]
