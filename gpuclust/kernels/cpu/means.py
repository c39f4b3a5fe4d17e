"""The steps on centres alone, each in one call where array code takes ten."""

from typing import Any

import numpy as np

from gpuclust.backend import threads
from gpuclust.kernels.cpu.jit import loop


@loop
def _divide_sums(rows: Any, weights: Any, narrow: bool, means: Any, start: int, stop: int) -> None:
    for c in range(start, stop):
        total, mean = 0.0, means[c]
        for place in range(weights.shape[1] - 1, -1, -1):
            total += weights[c, place]
        for j in range(len(mean)):
            mean[j] = 0
        for place in range(rows.shape[1] - 1, -1, -1):
            for j in range(len(mean)):
                mean[j] += rows[c, place, j] / (total or 1.0)
        for j in range(len(mean) if narrow else 0):
            mean[j] = np.float32(mean[j])


def divide_sums(rows: np.ndarray, weights: np.ndarray, dtype: np.dtype) -> np.ndarray:
    sets, k, words, d = rows.shape
    rows = np.ascontiguousarray(rows).reshape(-1, words, d)
    weights, means = weights.astype("float64").reshape(sets * k, -1), np.empty((sets * k, d))
    parts = threads.spans(sets * k, words * d)
    threads.run(lambda a, b: _divide_sums(rows, weights, dtype.itemsize == 4, means, a, b), parts)
    return means.reshape(sets, k, d)


@loop
def _headway(new: Any, centres: Any, previous: Any, counts: Any, moved: Any, report: Any) -> None:
    for s in range(len(new)):
        filled, shift, along = 0, 0.0, 0.0
        for c in range(new.shape[1]):
            filled += counts[s, c] > 0
            for j in range(new.shape[2]):
                step = new[s, c, j] - centres[s, c, j]
                shift += step * step
                along += step * (new[s, c, j] - previous[s, c, j])
        report[0, s], report[1, s], report[2, s], report[3, s] = moved[s], filled, shift, along


def headway(
    new: np.ndarray,
    centres: np.ndarray,
    previous: np.ndarray,
    counts: np.ndarray,
    moved: np.ndarray,
) -> np.ndarray:
    report = np.empty((4, len(new)))
    _headway(*map(np.ascontiguousarray, (new, centres, previous, counts, moved)), report)
    return report
