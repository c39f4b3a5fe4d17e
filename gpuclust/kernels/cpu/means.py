"""The steps on centres alone, each in one pass where array code takes ten."""

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.convergence import RUNNING, Pace, Progress, Statistics, next_progress
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.portable.means import Labelling, LloydState

_next_progress = traced(next_progress)


def divide_sums(rows: Array, weights: Array, dtype: np.dtype) -> Array:
    sets, k, words, d = rows.shape
    rows = np.ascontiguousarray(rows).reshape(sets * k, words, d)
    weights = weights.astype("float64").reshape(sets * k, -1)
    means = np.empty((sets * k, d))

    def task(start: int, stop: int) -> None:
        divide_words(rows, weights, dtype.itemsize == 4, means, start, stop)

    threads.run(task, threads.spans(sets * k, words * d))
    return means.reshape(sets, k, d)


@loop
def divide_words(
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
    boxes = box.reshape(-1, *box.shape[-2:])
    advance_runs(means, labelling, state, typed_pace(pace), turn, boxes, dtype.itemsize == 4)


def typed_pace(pace: Pace) -> Pace:
    """One type for each field, so that a loop compiles once. The progress has the `max_iter`."""
    return Pace(0, float(pace.least_shift), float(pace.least_moved), bool(pace.use_momentum))


@loop
def advance_runs(
    means: Array,
    labelling: Labelling,
    state: LloydState,
    pace: Pace,
    turn: int,
    boxes: Array,
    to_float32: bool,
) -> None:
    """`boxes` has one for each set, or one for all."""
    sets, k, d = means.shape
    for s in range(sets):
        own = state.progress[:, s]
        before = Progress(own[0], own[1], own[2], own[3], own[4], own[5], own[6])
        if before.status != turn:
            continue

        empty = float(labelling.sizes[s])
        shift = 0.0
        alignment = 0.0
        for c in range(k):
            if labelling.counts[s, c] > 0:
                empty -= 1
            for j in range(d):
                step = means[s, c, j] - labelling.centres[s, c, j]
                shift += step * step
                alignment += step * (means[s, c, j] - state.previous_means[s, c, j])
        statistics = Statistics(float(labelling.moved[s]), empty, shift, alignment)
        after = _next_progress(np, before, statistics, pace, turn)
        for line in range(len(after)):
            own[line] = after[line]
        state.halted[s] = after.status != RUNNING

        box = boxes[s % len(boxes)]
        for c in range(k):
            target = state.next_centres[s, c]
            if state.halted[s]:
                for j in range(d):
                    target[j] = labelling.centres[s, c, j]
                continue
            previous = state.previous_means[s, c]
            carried = after.momentum > 0 and labelling.counts[s, c] > 0
            for j in range(d):
                value = means[s, c, j]
                if carried:
                    value += after.momentum * (value - previous[j])
                    value = min(max(value, box[0, j]), box[1, j])
                    if to_float32:
                        value = np.float32(value)
                target[j] = value
                previous[j] = means[s, c, j]
