"""How well each cluster comes back when the rows are resampled (Hennig's bootstrap Jaccard)."""

from collections.abc import Sequence

import numpy as np

from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.kmeans.fit import Fit
from gpuclust.scores.matching import shared_rows
from gpuclust.selection.sweep import quick_sweep


def stability(
    X: Array,
    fits: Sequence[Fit],
    random: np.random.RandomState,
    resamples: int = 20,
    most_rows: int = 5000,
) -> list[np.ndarray]:
    """For each cluster of a sweep's fits, the mean Jaccard index with its best match in a refit.

    Each refit starts afresh on rows drawn with replacement. A cluster that a resample misses
    scores 0 there. Noise can be stable too, so this is no test for structure.
    """
    ks = [len(result.best.centres) for result in fits]
    totals = [np.zeros(k) for k in ks]
    for _ in range(resamples):
        drawn = random.randint(len(X), size=max(min(len(X), most_rows), ks[-1]))
        rows, once = move(drawn, namespace(X)), np.unique(drawn, return_index=True)[1]
        for total, first, again in zip(totals, fits, quick_sweep(X[rows], ks, random), strict=True):
            pair = to_host(first.labels[rows])[once], to_host(again.labels)[once]
            both = shared_rows(*pair, len(total), len(total))
            either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
            total += (both / np.maximum(either, 1)).max(axis=1)
    return [total / resamples for total in totals]
