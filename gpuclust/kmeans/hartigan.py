"""Hartigan's moves: a row changes cluster if that pays once both means have followed it.

They matter where clusters have few rows, as a row then pulls its own centre towards it. Each move
depends on the last, so they are made on the host.
"""

from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, all_to_host, to_host
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.formulas.rounding import frame_rows
from gpuclust.kernels import sequential
from gpuclust.kernels.loops import LANES, blend, padded, squared_gap
from gpuclust.kernels.records import Points
from gpuclust.kmeans.sample import Found, Sample, Trial
from gpuclust.kmeans.space import Space

NEARLY = 1.1  # rows this near to a paying move are tried too, as earlier moves shift the means
SWEEPS = 8
_ROUNDS = 20
_GAIN = 1e-5
_ROUNDING = 1e-9  # a smaller share of a cluster's weight, or of a row's cost, counts as none

_frame_rows = sequential(frame_rows)


class Rows(NamedTuple):
    """Host rows in a frame."""

    X: np.ndarray  # `padded`
    weights: np.ndarray  # positive


class Clusters(NamedTuple):
    """A partition of `Rows`. What it holds for each row runs on to the end of a tile."""

    labels: np.ndarray  # int32
    own: np.ndarray  # float32: about the squared distance to the row's mean
    rivals: np.ndarray  # int32: the other cluster that the row could join for least
    other: np.ndarray  # float32: about what that would cost, per unit of weight
    listed: np.ndarray  # int32 scratch
    means: np.ndarray  # `padded`
    totals: np.ndarray  # each cluster's weight


def framed(space: Space, X: np.ndarray, dtype: str = "float64") -> np.ndarray:
    """Rows or centres in the frame of the space, and `padded`."""
    rows = padded(len(X), X.shape[1], dtype)
    _frame_rows(X, space.origin, space.frame.scale, rows)
    return rows


def unframed(space: Space, means: np.ndarray) -> Array:
    """`framed` means as the space stores centres."""
    centres = means[:, : len(space.origin)] / space.frame.scale + space.origin
    return space.stored(space.clipped(space.on_device(centres)))


def rows_of(sample: Sample, X: np.ndarray, dtype: str) -> Rows:
    """`X` is the sample's rows. A lighter weight than this would have no reciprocal."""
    return Rows(framed(sample.space, X, dtype), np.maximum(sample.weights, 1e-290))


def new_clusters(rows: Rows, k: int) -> Clusters:
    length = -(-len(rows.X) // LANES) * LANES
    whole, real = np.zeros((3, length), "int32"), np.zeros((2, length), "float32")
    means = padded(k, rows.X.shape[1])
    return Clusters(whole[0], real[0], whole[1], real[1], whole[2], means, np.zeros(k))


def polished(sample: Sample, trials: list[Trial]) -> list[Found]:
    """For each trial, better centres or as good. Kernels find the rivals."""
    rows = rows_of(sample, sample.on_host(), "float64")
    return [_polished(sample, rows, trial) for trial in trials]


def _polished(sample: Sample, rows: Rows, trial: Trial) -> Found:
    space, n, k, centres = sample.space, len(rows.X), len(trial.centres), trial.centres
    clusters, cost = new_clusters(rows, k), trial.cost
    clusters.labels[:n] = to_host(trial.labels)
    for _ in range(_ROUNDS if k > 1 else 0):
        take_means(rows, clusters, k)
        own, clusters.rivals[:n], other = _with_rivals(sample, centres, clusters)
        unit = max(own.max(), 1e-290)  # so that float32 holds what matters
        clusters.own[:n], clusters.other[:n] = own / unit, np.minimum(other, 1e9 * unit) / unit
        gain = transfer(rows, clusters, NEARLY, SWEEPS) / space.frame.scale**2
        centres, cost = unframed(space, clusters.means), cost - gain
        if gain <= _GAIN * cost:
            break
    return Found(centres, cost)


def _with_rivals(sample: Sample, centres: Array, clusters: Clusters) -> list[np.ndarray]:
    """`own`, `rivals` and `other`. Joining costs a row what Ward's merge would."""
    space, xp, n, k = sample.space, sample.space.xp, len(sample.weights), len(centres)
    weights, totals = (
        w + _ROUNDING * sample.weights.max() for w in (sample.weights, clusters.totals)
    )
    rows = Points(
        sample.block.X,
        space.on_device(clusters.labels[:n]),
        xp.zeros(n),
        space.on_device(1 / weights),
    )
    others = Points(centres, xp.arange(k, dtype="int32"), xp.zeros(k), space.on_device(1 / totals))
    rivals, joining = kernels.best_columns(rows, others, SQEUCLIDEAN, 1)
    *found, joining = all_to_host(
        sample.distances(centres, rows.group), rivals[:, 0], joining[:, 0]
    )
    return [*found, joining / weights]


@sequential
def take_means(rows: Rows, clusters: Clusters, k: int) -> None:
    """Set the first k means and totals from the labels. An empty cluster keeps its mean."""
    (X, weights), means, totals = rows, clusters.means, clusters.totals
    for c in range(k):
        totals[c] = 0
    for i in range(len(X)):
        own = np.uint64(clusters.labels[i])
        blend(means[own], 1.0 if totals[own] else 0.0, X[i], weights[i])
        totals[own] += weights[i]
    for c in range(k):
        blend(means[c], 1 / totals[c] if totals[c] else 1.0, means[c], 0.0)


@sequential
def transfer(rows: Rows, clusters: Clusters, nearly: float, sweeps: int) -> float:
    """Make each move to a rival that pays; a later sweep may take it back. Returns the gain."""
    (X, weights), (labels, own, rivals, other, listed, means, totals) = rows, clusters
    count, gain = 0, 0.0
    for i in range(len(X)):
        total, listed[np.uint64(count)] = totals[np.uint64(labels[i])], i
        count += other[i] * (total - weights[i]) < nearly * own[i] * total
    for _ in range(sweeps):
        before = gain
        for place in range(count):
            row = np.uint64(listed[place])
            a, b, w = np.uint64(labels[row]), np.uint64(rivals[row]), weights[row]
            if totals[a] <= w * (1 + _ROUNDING):
                continue
            out, into = w / (totals[a] - w), w / (totals[b] + w)
            leaving = squared_gap(X[row], means[a]) * (1 + out)
            saved = leaving - squared_gap(X[row], means[b]) * (1 - into)
            if saved > _ROUNDING * leaving:
                blend(means[a], 1 + out, X[row], -out)
                blend(means[b], 1 - into, X[row], into)
                totals[a], totals[b], gain = totals[a] - w, totals[b] + w, gain + w * saved
                labels[row], rivals[row] = b, a
        if gain == before:
            break
    return gain
