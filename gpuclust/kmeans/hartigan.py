"""Hartigan's moves: a row changes cluster if that pays once both means have followed it.

They matter where clusters have few rows, as a row then pulls its own centre towards it.
"""

from typing import Any

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, to_host
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.kernels import sequential
from gpuclust.kernels.records import Points
from gpuclust.kmeans.sample import Sample, Trial

_NEARLY = 1.1  # rows this near to a paying move are tried too, as earlier moves shift the means
_ROUNDS, _SWEEPS = 20, 8
_GAIN = 1e-5


def hartigan(sample: Sample, trial: Trial) -> Array:
    """Better centres than those of `trial`, or as good."""
    space, weights, k = sample.space, sample.weights, len(trial.centres)
    labels, cost = to_host(trial.labels).copy(), trial.cost
    centres = sample.means(labels, k)
    for _ in range(_ROUNDS if k > 1 else 0):
        totals = np.bincount(labels, weights, k)
        rows, targets = _promising(sample, centres, labels, totals)
        means, own = to_host(centres).copy(), labels[rows]
        X = to_host(space.source.take(rows)).astype("float64")
        gain = _move(X, weights[rows], own, targets, means, totals)
        labels[rows], centres = own, space.on_device(means)
        if gain <= _GAIN * cost:
            break
    return space.stored(space.clipped(centres))


def _promising(
    sample: Sample, centres: Array, labels: np.ndarray, totals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose best move nearly pays, and where each would go."""
    space, weights = sample.space, sample.weights
    xp, k, own = space.xp, len(totals), space.on_device(labels)
    tiny = 1e-12 * weights.max()
    rows = Points(sample.block.X, own, xp.zeros(len(own)), space.on_device(1 / (weights + tiny)))
    others = Points(
        centres, xp.arange(k, dtype="int32"), xp.zeros(k), space.on_device(1 / (totals + tiny))
    )
    target, joining = (to_host(a)[:, 0] for a in kernels.best_columns(rows, others, SQEUCLIDEAN, 1))
    rest = totals[labels] - weights
    leaving = sample.distances(centres, own) * weights * totals[labels]
    (found,) = np.nonzero(joining * rest < _NEARLY * leaving)
    return found, target[found]


@sequential
def _move(X: Any, weights: Any, labels: Any, targets: Any, means: Any, totals: Any) -> float:
    """Make each move that pays, and may take it back in a later sweep. Returns the fall in cost."""
    gain = 0.0
    for _ in range(_SWEEPS):
        before = gain
        for i in range(len(X)):
            a, b, w = labels[i], targets[i], weights[i]
            if totals[a] <= w * (1 + 1e-9):
                continue
            to_a = to_b = 0.0
            for j in range(X.shape[1]):
                to_a += (X[i, j] - means[a, j]) ** 2
                to_b += (X[i, j] - means[b, j]) ** 2
            saved = w * (to_a * totals[a] / (totals[a] - w) - to_b * totals[b] / (totals[b] + w))
            if saved > 1e-9 * w * to_a:
                totals[a], totals[b], gain = totals[a] - w, totals[b] + w, gain + saved
                for j in range(X.shape[1]):
                    means[a, j] -= (X[i, j] - means[a, j]) * (w / totals[a])
                    means[b, j] += (X[i, j] - means[b, j]) * (w / totals[b])
                labels[i], targets[i] = b, a
        if gain == before:
            break
    return gain
