"""How well each cluster comes back when the rows are resampled (Hennig's bootstrap Jaccard)."""

from collections.abc import Sequence

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array, move, namespace
from gpuclust.kmeans.fit import Fit
from gpuclust.scores.matching import shared_rows
from gpuclust.selection.sweep import labels_of, quick_sweep


def stability(
    X: Array,
    fits: Sequence[Fit],
    random: RandomState,
    resamples: int = 20,
    most_rows: int = 5000,
) -> list[Array]:
    """For each cluster of a sweep's fits, the mean Jaccard index with its best match in a refit.

    Each refit starts afresh on rows drawn with replacement. A cluster that a resample misses
    scores 0 there. Noise can be stable too, so this is no test for structure.
    """
    ks = [len(result.best.centres) for result in fits]
    labellings = [labels_of(result) for result in fits]
    size = max(min(len(X), most_rows), ks[-1])
    totals = [np.zeros(k) for k in ks]
    for _ in range(resamples):
        drawn = random.randint(len(X), size=size)
        refits = quick_sweep(X[move(drawn, namespace(X))], ks, random)
        # A row counts once, however often it was drawn.
        distinct_rows, first_draws = np.unique(drawn, return_index=True)
        for total, labels, refit in zip(totals, labellings, refits, strict=True):
            new_labels = labels_of(refit)[first_draws]
            total += _best_jaccard(labels[distinct_rows], new_labels, k=len(total))
    return [total / resamples for total in totals]


def _best_jaccard(first: Array, second: Array, k: int) -> Array:
    """For each cluster of `first`, its highest Jaccard index with a cluster of `second`."""
    intersections = shared_rows(first, second, k, k)
    unions = intersections.sum(axis=1, keepdims=True) + intersections.sum(axis=0) - intersections
    return (intersections / np.maximum(unions, 1)).max(axis=1)
