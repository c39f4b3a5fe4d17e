"""The gap statistic of Tibshirani, Walther and Hastie (2001)."""

from collections.abc import Sequence

import numpy as np

from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.selection.sweep import quick_sweep, withinss

_COPIES = 20


def gap_statistic(
    X: Array, ks: Sequence[int], within: np.ndarray, random: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray]:
    """How far log WithinSS lies below that of uniform rows in the box of the principal axes.

    Returns the gap and its standard error at each k.
    """
    centred = to_host(X) - to_host(X).mean(axis=0, dtype="float64")
    left, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    sides = np.ptp(left, axis=0) * lengths
    tables = (random.random_sample(left.shape) * sides for _ in range(_COPIES))
    sweeps = (quick_sweep(move(table, namespace(X)), ks, random) for table in tables)
    chance = [[withinss(result) for result in fits] for fits in sweeps]
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(chance)
        return logs.mean(axis=0) - np.log(within), logs.std(axis=0) * (1 + 1 / _COPIES) ** 0.5
