"""Hartigan's moves: a row changes cluster if that pays once both means have followed it.

They matter where clusters have few rows, as a row then pulls its own centre towards it. Each move
depends on the last, so they are made on the host. A row is only tried in its rival: the other
cluster that it could join for least.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend import threads
from gpuclust.backend.arrays import all_to_host, cast, to_host
from gpuclust.kernels import InverseWeights, blend, padded, sequential, squared_gap
from gpuclust.kmeans.sample import Sample
from gpuclust.kmeans.settling import SettlingSets

_LLOYD_FIRST = 30  # the most iterations before the moves, as they are cheaper
_NEARLY = 1.1  # moves within this factor of paying are tried too, as earlier ones shift the means
_SWEEPS = 8  # over those rows, before the rivals are found again
_MOST_ROUNDS = 20
_LEAST_GAIN = 1e-5  # of the cost, for another round
_ROUNDING = 1e-9  # a smaller share of a cluster's weight, or of a row's cost, counts as none
_TINY = 1e-290  # has a reciprocal, with room to spare


class _Partitions(NamedTuple):
    """The clusters of a sample under s sets of centres, on the host."""

    sizes: np.ndarray  # (s,)
    labels: np.ndarray  # (s, n) int32
    means: np.ndarray  # (s, k, d), `padded`, and measured from the origin of the rows
    weights: np.ndarray  # (s, k)


class _Moves(NamedTuple):
    """The moves that are worth trying, set after set."""

    starts: np.ndarray  # (s + 1,) of each set's moves
    rows: np.ndarray
    rivals: np.ndarray


def polished(sets: SettlingSets, costs: np.ndarray) -> np.ndarray:
    """Improve the centres of sets with these costs by Hartigan's moves. Returns the new costs."""
    sample = sets.sample
    space = sample.space
    (which,) = np.nonzero((sets.sizes > 1) & (costs > 0))
    if len(which) == 0:
        return costs
    within, weights, means = sets.settle(which, _LLOYD_FIRST)
    left = within.sum(axis=1)
    listed = space.on_device(which)
    # Near the rows, so that far from 0 no digits are lost, and the same however they are blocked.
    origin = np.clip(0, space.extent.lowest, space.extent.highest)
    X = _padded_from(origin, to_host(cast(sample.block.X, "float64")))
    labels = to_host(sets.labels.take(listed, axis=0))
    means = _padded_from(origin, np.where(weights[..., None] > 0, to_host(means), origin))
    partitions = _Partitions(sets.sizes[which], labels, means, weights.copy())

    moving = np.arange(len(which))
    for _ in range(_MOST_ROUNDS):
        moves = _promising_moves(sample, partitions, moving, origin)
        gains = np.zeros(len(moving))
        task = partial(_make_moves, X, sample.weights, partitions, moving, moves, gains)
        threads.run(task, threads.spans(len(moving), len(moves.rows) * X.shape[1] / len(moving)))
        left[moving] -= gains
        moving = moving[gains > _LEAST_GAIN * abs(left[moving])]
        if len(moving) == 0:
            break
    sets.centres[listed] = space.clipped(space.on_device(means[..., : len(origin)] + origin))
    costs = costs.copy()
    costs[which] = left
    return costs


def _padded_from(origin: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points (..., d) measured from the origin, and `padded`."""
    *shape, d = points.shape
    measured = padded(points.size // d, d).reshape(*shape, -1)
    np.subtract(points, origin, out=measured[..., :d])
    return measured


def _promising_moves(
    sample: Sample, partitions: _Partitions, moving: np.ndarray, origin: np.ndarray
) -> _Moves:
    """In the sets `moving`, the rows whose move to their rival pays or nearly does."""
    space = sample.space
    own_labels = partitions.labels[moving]
    cluster_weights = partitions.weights[moving]
    centres = space.on_device(partitions.means[moving, :, : len(origin)] + origin)
    sizes = space.on_device(partitions.sizes[moving])
    labels = space.on_device(own_labels)
    inverse_weights = InverseWeights(
        rows=space.on_device(1 / np.maximum(sample.weights, _TINY)),
        clusters=space.on_device(1 / np.maximum(cluster_weights, _TINY)),
    )
    # A GPU's tuned search is `best_columns`.
    on_gpu = partial(kernels.find_rivals_by, kernels.best_columns)
    find_rivals = kernels.find_rivals if space.xp is np else on_gpu
    rivals, joining = find_rivals(sample.block.X, centres, sizes, labels, inverse_weights)
    squares = space.geometry.distances(sample.block, labels, centres)
    rivals, joining, squares = all_to_host(rivals.ravel(), joining.ravel(), squares.ravel())

    # Leaving a cluster of weight W saves a row of weight w its square times w W / (W - w).
    totals = np.take_along_axis(cluster_weights, own_labels, axis=1)
    saved = squares.reshape(totals.shape) * (_NEARLY * sample.weights) * totals
    (places,) = np.nonzero(joining * (totals - sample.weights).ravel() < saved.ravel())
    n = len(sample)
    return _Moves(places.searchsorted(n * np.arange(len(moving) + 1)), places % n, rivals[places])


@sequential
def _make_moves(
    X: np.ndarray,
    weights: np.ndarray,
    partitions: _Partitions,
    moving: np.ndarray,
    moves: _Moves,
    gains: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """In the sets `moving[start:stop]`, make each move that pays, and add up the falls in cost.

    Once a row has moved, its old cluster is its rival, so a later sweep may take the move back.
    `blend(a, p, b, q)` sets a to p a + q b.
    """
    for line in range(start, stop):
        labels = partitions.labels[moving[line]]
        means = partitions.means[moving[line]]
        cluster_weights = partitions.weights[moving[line]]
        for _ in range(_SWEEPS):
            gain_before = gains[line]
            for move in range(moves.starts[line], moves.starts[line + 1]):
                row = moves.rows[move]
                own = labels[row]
                rival = moves.rivals[move]
                x = X[row]
                weight = weights[row]
                if cluster_weights[own] <= weight * (1 + _ROUNDING):  # it is all of its cluster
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
                    moves.rivals[move] = own
                    gains[line] += weight * saved
            if gains[line] == gain_before:
                break
