"""Reviving idle centres during mini-batches, by using them to split the costliest clusters.

A centre is idle if merging its cluster with the nearest other would add little to the cost.
"""

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, all_to_host, cast
from gpuclust.data.sources import Block
from gpuclust.formulas.words import join_words
from gpuclust.kmeans.batch import Sets
from gpuclust.kmeans.sample import second_nearest, stable_order
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.sums import Sums

_IDLE = 0.6  # a merge is cheap below this share of the mean merge cost, weighted by cluster
_SPLIT = 0.1  # how far a split moves each centre, as a share of the way to the farthest row


class Reviver:
    """Watches one set of centres learn, and moves its idle ones in place."""

    def __init__(self, space: Space, averages: kernels.MovingAverages) -> None:
        self._space = space
        self._averages = averages
        k = len(averages.centres)
        self._sizes = space.on_device(np.array([k]))
        self._own_numbers = space.on_device(np.arange(k, dtype="int32")[None])
        # Since each centre was placed: the weight of the rows that it won, and of all rows seen.
        self._won = space.xp.zeros(k)
        self._offered = space.xp.zeros(k)

    def observe(self, sums: Sums) -> None:
        """Take note of the sums of a mini-batch."""
        self._won += join_words(sums.weights).reshape(-1)
        self._offered += join_words(sums.weights.sum(axis=1))[0]

    def revive(self, block: Block, labels: Array) -> None:
        """Move idle centres into the costliest clusters of a mini-batch, where that pays."""
        space = self._space
        k, d = self._averages.centres.shape
        compared = space.geometry.compared(self._averages.centres[None])
        costs = space.geometry.distances(block, labels, compared)
        if block.weights is not None:
            costs = costs * (block.weights / block.weights.mean())
        sets = Sets(compared, self._sizes)
        nearest, squares = second_nearest(space, compared, sets, self._own_numbers)
        within = kernels.sum_by_label(costs, labels, k)
        within, shares, nearest, squares = all_to_host(
            within[0], self._won / self._offered, nearest[0], squares[0]
        )
        idle, losses = _idle_centres(shares, nearest, squares)
        within[idle] = 0
        costliest = stable_order(-within)[: min(len(idle), np.count_nonzero(within))]
        # A split shrinks a cluster along only one of its d axes. Losses and gains are per row.
        gains = within[costliest] / len(block.X) * 2 / (d + 2)
        paying = np.flatnonzero(losses[: len(costliest)] < gains)
        if len(paying):
            clusters = space.on_device(costliest[paying])
            farthest = kernels.argmax_by_label(costs, labels, k)[0]
            self._split(clusters, space.on_device(idle[paying]), block.X[farthest[clusters]])

    def _split(self, clusters: Array, idle: Array, farthest_rows: Array) -> None:
        """Put an idle centre beside each cluster's own, towards its farthest row."""
        centres, masses = self._averages
        step = _SPLIT * (cast(farthest_rows, "float64") - centres[clusters])
        centres[idle] = centres[clusters] + step
        centres[clusters] = self._space.clipped(centres[clusters] - step)
        masses[idle] = masses[clusters] = masses[clusters] / 2
        self._won[idle] = 0
        self._offered[idle] = 0


def _idle_centres(
    shares: np.ndarray, nearest: np.ndarray, squares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The idle centres, cheapest first, and Ward's cost of merging each with its `nearest` other.

    `shares` are the centres' shares of the weight, and `squares` their squared distances to those.
    """
    other_shares = shares[nearest]
    losses = squares * shares * other_shares / np.maximum(shares + other_shares, 1e-300)
    # Of two neighbours only the lighter gives way, or if they are equal the later.
    is_later = np.arange(len(shares)) > nearest
    gives_way = (shares < other_shares) | ((shares == other_shares) & is_later)
    idle = np.flatnonzero(gives_way & (losses < _IDLE * (losses @ shares)))
    idle = idle[losses[idle].argsort(kind="stable")]
    return idle, losses[idle]
