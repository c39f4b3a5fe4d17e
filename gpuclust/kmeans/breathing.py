"""Moving centres out of poor local minima: add some where the cost is, then drop the least useful.

The idea is Fritzke's breathing k-means (arXiv 2006.15666).
"""

from collections.abc import Sequence

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.kmeans.lloyd import Pace
from gpuclust.kmeans.sample import Sample, Trial, draw

_GAIN = 1e-4  # the least relative fall in cost that counts as a success
# Chosen on 50 instances with published optima, where many short breaths beat few long ones.
_LEAST_DEPTH, _DEPTH_SHARE, _SHALLOWER = 8, 0.3, 0.75
_ITERATIONS = 3, 10  # after adding, and after dropping
_SETTLED = 0.003  # the share of rows that may still be moving


def breathe(
    sample: Sample, sets: Sequence[Array], passes: float, random: np.random.RandomState
) -> list[Trial]:
    """Improve each set until moves stop helping, or it has had about `passes` of the sample.

    A breath adds and drops `depth` centres, and each failure makes the next one shallower.
    """
    n, stop = len(sample.weights), sample.passes + passes
    momentum = sample.space.geometry.from_sums
    inward, outward = (Pace(most, 0, _SETTLED * n, momentum) for most in _ITERATIONS)
    best = sample.settle(sets, inward)
    current = list(best)
    depths = [
        min(max(_LEAST_DEPTH, int(_DEPTH_SHARE * len(c))), len(c) - 1, n - len(c)) for c in sets
    ]
    while sample.passes < stop and (
        live := [s for s, t in enumerate(best) if depths[s] > 0 and t.cost]
    ):
        more = sample.settle([_added(sample, current[s], depths[s], random) for s in live], inward)
        fewer = [_dropped(sample, t.centres, depths[s]) for s, t in zip(live, more, strict=True)]
        for s, trial in zip(live, sample.settle(fewer, outward), strict=True):
            if trial.cost < best[s].cost * (1 - _GAIN):
                best[s] = trial
            else:
                depths[s] = min(depths[s] - 1, round(_SHALLOWER * depths[s]))
            current[s] = trial
    return best


def _added(sample: Sample, trial: Trial, count: int, random: np.random.RandomState) -> Array:
    """One more centre in each of the `count` dearest clusters, halfway to one of its rows."""
    xp, labels = sample.space.xp, to_host(trial.labels)
    mass = sample.distances(trial.centres, trial.labels) * sample.weights
    within = np.bincount(labels, mass, len(trial.centres))
    dearest = np.argsort(-within, kind="stable")[:count]
    share = np.zeros(len(within))
    share[dearest] = 1 / np.maximum(within[dearest], 1e-290)
    (rows,) = np.nonzero(share[labels])
    rows = rows[labels[rows].argsort(kind="stable")]
    rows = rows[draw(mass[rows] * share[labels[rows]], count, random)]
    own = trial.centres[sample.space.on_device(labels[rows])]
    new = (own + sample.rows(rows)) / 2
    return xp.concatenate([trial.centres, new])


def _dropped(sample: Sample, centres: Array, count: int) -> Array:
    """Without the `count` centres that would be missed least, sparing those that take over rows."""
    k, (index, values) = len(centres), sample.two_nearest(centres)
    use = np.bincount(index[:, 0], (values[:, 1] - values[:, 0]) * sample.weights, k)
    heirs = _heirs(index, k)
    keep, spared = np.ones(k, dtype=bool), set()
    order = np.argsort(use, kind="stable").tolist()
    for c in order:
        if count and c not in spared:
            keep[c], count = False, count - 1
            spared.add(int(heirs[c]))
    keep[[c for c in order if keep[c]][:count]] = False
    return centres[sample.space.on_device(np.flatnonzero(keep))]


def _heirs(index: np.ndarray, k: int) -> np.ndarray:
    """For each centre, the one that is second nearest to most of its rows; -1 if it has none."""
    pairs, counts = np.unique(index[:, 0].astype("int64") * k + index[:, 1], return_counts=True)
    pairs = pairs[np.lexsort((-counts, pairs // k))]
    centres, first = np.unique(pairs // k, return_index=True)
    heirs = np.full(k, -1)
    heirs[centres] = pairs[first] % k
    return heirs
