"""The gap statistic of Tibshirani, Walther and Hastie (2001)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.selection.sweep import quick_sweep, withinss

_COPIES = 20  # of the reference data


class Gap(NamedTuple):
    """The statistic and its standard error, at each k."""

    statistic: Array
    error: Array


def gap_statistic(X: Array, ks: Sequence[int], within: Array, random: RandomState) -> Gap:
    """How far log WithinSS lies below that of uniform rows in the box of the principal axes."""
    rows = to_host(X)
    centred = rows - rows.mean(axis=0, dtype="float64")
    unit_scores, singular_values, _ = np.linalg.svd(centred, full_matrices=False)
    box_sides = np.ptp(unit_scores, axis=0) * singular_values
    reference_within = []
    for _ in range(_COPIES):
        reference = random.random_sample(unit_scores.shape) * box_sides
        fits = quick_sweep(move(reference, namespace(X)), ks, random)
        reference_within.append([withinss(result) for result in fits])
    with np.errstate(divide="ignore", invalid="ignore"):  # WithinSS may be 0
        logs = np.log(reference_within)
        gap = logs.mean(axis=0) - np.log(within)
        error = logs.std(axis=0) * (1 + 1 / _COPIES) ** 0.5
    return Gap(gap, error)
