"""Hartigan's moves: a row changes cluster if that pays once both means have followed it.

They matter where clusters have few rows, as a row then pulls its own centre towards it. Each move
depends on the last, so they are made on the host. A row is only tried in its rival: the other
cluster that it could join for least.

`blend(a, p, b, q)` sets a to p a + q b. The compiled loops index with unsigned numbers, which
spares Numba a test for negative ones.
"""

from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, all_to_host, to_host
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.formulas.rounding import frame_rows
from gpuclust.kernels import LANES, blend, padded, sequential, squared_gap
from gpuclust.kernels.records import Points
from gpuclust.kmeans.sample import Candidate, Sample
from gpuclust.kmeans.space import Space

NEARLY = 1.1  # moves within this factor of paying are tried too, as earlier ones shift the means
SWEEPS = 8  # over those rows, before the rivals are found again
_MOST_ROUNDS = 20
_LEAST_GAIN = 1e-5  # of the cost, for another round
_ROUNDING = 1e-9  # a smaller share of a cluster's weight, or of a row's cost, counts as none
_TINY = 1e-290  # has a reciprocal, with room to spare
_FAR = 1e9  # times the greatest own cost: no move pays, and float32 still holds it

_frame_rows = sequential(frame_rows)


class Rows(NamedTuple):
    """Host rows in a frame."""

    X: np.ndarray  # `padded`
    weights: np.ndarray  # positive


class Partition(NamedTuple):
    """The clusters of some `Rows`. The per-row arrays are padded to a multiple of `LANES`."""

    labels: np.ndarray  # int32
    own_costs: np.ndarray  # float32: about the squared distance to the row's mean
    rivals: np.ndarray  # int32
    rival_costs: np.ndarray  # float32: about what joining the rival costs, per unit of weight
    movers: np.ndarray  # int32: room to list the rows that may move
    means: np.ndarray  # `padded`
    cluster_weights: np.ndarray


def framed(space: Space, X: np.ndarray, dtype: str = "float64") -> np.ndarray:
    """Rows or centres in the frame of the space, and `padded`."""
    rows = padded(len(X), X.shape[1], dtype)
    _frame_rows(X, space.origin, space.frame.scale, rows)
    return rows


def unframed(space: Space, means: np.ndarray) -> Array:
    """`framed` means as the space stores centres."""
    centres = means[:, : len(space.origin)] / space.frame.scale + space.origin
    return space.stored(space.clipped(space.on_device(centres)))


def framed_rows(sample: Sample, X: np.ndarray, dtype: str) -> Rows:
    """The sample as the compiled loops take it, from its rows `X` on the host."""
    return Rows(framed(sample.space, X, dtype), np.maximum(sample.weights, _TINY))


def empty_partition(rows: Rows, k: int) -> Partition:
    """Room for k clusters."""
    length = -(-len(rows.X) // LANES) * LANES
    return Partition(
        labels=np.zeros(length, "int32"),
        own_costs=np.zeros(length, "float32"),
        rivals=np.zeros(length, "int32"),
        rival_costs=np.zeros(length, "float32"),
        movers=np.zeros(length, "int32"),
        means=padded(k, rows.X.shape[1]),
        cluster_weights=np.zeros(k),
    )


def polished(sample: Sample, candidates: list[Candidate]) -> list[Candidate]:
    """Each candidate after Hartigan's moves, which leave it better or as good."""
    rows = framed_rows(sample, sample.on_host(), "float64")
    return [_polished(sample, rows, candidate) for candidate in candidates]


def _polished(sample: Sample, rows: Rows, candidate: Candidate) -> Candidate:
    centres, cost = candidate
    k = len(centres)
    if k == 1:
        return candidate
    partition = empty_partition(rows, k)
    partition.labels[: len(sample)] = to_host(sample.labels(centres[None])[0])
    for _ in range(_MOST_ROUNDS):
        take_means(rows, partition, k)
        _find_rivals(sample, centres, partition)
        gain = make_moves(rows, partition, NEARLY, SWEEPS) / sample.space.frame.scale**2
        centres = unframed(sample.space, partition.means)
        cost -= gain
        if gain <= _LEAST_GAIN * cost:
            break
    return Candidate(centres, cost)


def _find_rivals(sample: Sample, centres: Array, partition: Partition) -> None:
    """Fill in the rivals and both costs. Joining a cluster costs a row what Ward's merge would."""
    space = sample.space
    xp = space.xp
    n = len(sample)
    k = len(centres)
    lightest = _ROUNDING * sample.weights.max()
    row_weights = sample.weights + lightest
    cluster_weights = partition.cluster_weights + lightest
    labels = space.on_device(partition.labels[:n])
    rows = Points(sample.block.X, labels, xp.zeros(n), space.on_device(1 / row_weights))
    numbers = xp.arange(k, dtype="int32")
    clusters = Points(centres, numbers, xp.zeros(k), space.on_device(1 / cluster_weights))
    rivals, merge_costs = kernels.best_columns(rows, clusters, SQEUCLIDEAN, 1)
    own_costs, rivals, merge_costs = all_to_host(
        sample.distances(centres[None], labels[None])[0], rivals[:, 0], merge_costs[:, 0]
    )
    unit = max(own_costs.max(), _TINY)  # only the costs' ratios matter, and float32 must hold them
    partition.rivals[:n] = rivals
    partition.own_costs[:n] = own_costs / unit
    partition.rival_costs[:n] = np.minimum(merge_costs / row_weights, _FAR * unit) / unit


@sequential
def take_means(rows: Rows, partition: Partition, k: int) -> None:
    """Set the first k means and weights from the labels. An empty cluster keeps its mean."""
    means = partition.means
    cluster_weights = partition.cluster_weights
    for c in range(k):
        cluster_weights[c] = 0
    for i in range(len(rows.X)):
        own = np.uint64(partition.labels[i])
        kept = 1.0 if cluster_weights[own] else 0.0  # the first row replaces the old mean
        blend(means[own], kept, rows.X[i], rows.weights[i])
        cluster_weights[own] += rows.weights[i]
    for c in range(k):
        if cluster_weights[c]:
            blend(means[c], 1 / cluster_weights[c], means[c], 0.0)


@sequential
def make_moves(rows: Rows, partition: Partition, nearly: float, sweeps: int) -> float:
    """Make each move to a rival that pays, and return the fall in cost.

    A row is tried if its costs come within a factor `nearly` of paying. Once it has moved, its old
    cluster is its rival, so a later sweep may take the move back.
    """
    labels, own_costs, rivals, rival_costs, movers, means, cluster_weights = partition
    # Leaving a cluster of weight W saves a row of weight w its own cost times W / (W - w).
    count = 0
    for i in range(len(rows.X)):
        weight = cluster_weights[np.uint64(labels[i])]
        movers[np.uint64(count)] = i  # overwritten unless it is counted: a branch would be slower
        count += rival_costs[i] * (weight - rows.weights[i]) < nearly * own_costs[i] * weight

    gain = 0.0
    for _ in range(sweeps):
        gain_before = gain
        for place in range(count):
            row = np.uint64(movers[place])
            own = np.uint64(labels[row])
            rival = np.uint64(rivals[row])
            x = rows.X[row]
            weight = rows.weights[row]
            if cluster_weights[own] <= weight * (1 + _ROUNDING):  # the row is all of its cluster
                continue
            # Each mean would move by this share of its gap to the row.
            recoil = weight / (cluster_weights[own] - weight)
            pull = weight / (cluster_weights[rival] + weight)
            saved_by_leaving = squared_gap(x, means[own]) * (1 + recoil)
            saved = saved_by_leaving - squared_gap(x, means[rival]) * (1 - pull)
            if saved > _ROUNDING * saved_by_leaving:
                blend(means[own], 1 + recoil, x, -recoil)
                blend(means[rival], 1 - pull, x, pull)
                cluster_weights[own] -= weight
                cluster_weights[rival] += weight
                labels[row] = rival
                rivals[row] = own
                gain += weight * saved
        if gain == gain_before:
            break
    return gain
