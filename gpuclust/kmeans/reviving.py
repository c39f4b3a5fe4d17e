"""Using the centres that mini-batches would hardly miss to split the costliest clusters."""

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, all_to_host, cast
from gpuclust.data.sources import Block
from gpuclust.formulas.words import join_words
from gpuclust.kmeans.batch import Sets
from gpuclust.kmeans.sample import second_nearest, stable_order
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.sums import Sums

_IDLE = 0.6  # of the cost of losing a typical row's centre
_SPLIT = 0.1  # of the way to a cluster's farthest row


class Reviver:
    """Watches one set of centres learn, and moves its idle ones in place."""

    def __init__(self, space: Space, averages: kernels.MovingAverages) -> None:
        self._space = space
        self._averages = averages
        k = len(averages.centres)
        self._sizes = space.on_device(np.array([k]))
        self._own_numbers = space.on_device(np.arange(k, dtype="int32")[None])
        # The weight that each centre has won since it was placed, and what was on offer.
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
        within, rates, nearest, squares = all_to_host(
            within[0], self._won / self._offered, nearest[0], squares[0]
        )
        idle, losses = _idle_centres(rates, nearest, squares)
        within[idle] = 0
        costliest = stable_order(-within)[: min(len(idle), np.count_nonzero(within))]
        gains = within[costliest] / len(block.X) * 2 / (d + 2)  # a split takes in one axis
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
    rates: np.ndarray, nearest: np.ndarray, squares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The centres that could join their `nearest` for little, cheapest first, and Ward's cost.

    `rates` are the centres' shares of the weight, and `squares` their squared distances to those.
    """
    other_rates = rates[nearest]
    losses = squares * rates * other_rates / np.maximum(rates + other_rates, 1e-300)
    # Of two neighbours only the lighter gives way, or if they are equal the later.
    is_later = np.arange(len(rates)) > nearest
    gives_way = (rates < other_rates) | ((rates == other_rates) & is_later)
    idle = np.flatnonzero(gives_way & (losses < _IDLE * (losses @ rates)))
    idle = idle[losses[idle].argsort(kind="stable")]
    return idle, losses[idle]
