"""Mini-batches: each centre is a ratio of moving averages, of its rows' sum and of their weight.

The decaying step and the reuse of idle centres follow e-means (arXiv 2611.09501).
"""

from collections.abc import Iterator
from math import cos, pi

import numpy as np

from gpuclust.backend.arrays import Array, all_to_host, namespace
from gpuclust.backend.by_label import add_by_label, places_of_least
from gpuclust.backend.progress import progress
from gpuclust.data.sources import Block
from gpuclust.formulas.words import join_words
from gpuclust.kmeans.sample import nearest_others, rising
from gpuclust.kmeans.shuffle import Shuffle
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.sums import Sums, moved_sums

# Measured on 500k x 96, k=1024: the loss varies by under 0.1% from 40 to 120 steps.
_STEPS, _FIRST_STEP = 80, 0.5
_REVIVE_EVERY, _REVIVE_UNTIL = 3, 0.6  # steps; the share of the run
_IDLE = 0.6  # of the cost of losing a typical row's centre
_SPLIT = 0.1  # of the way to a cluster's farthest row
_TAKEN_BYTES = 32 << 20  # rows are fetched this many at a time, whatever the source


class Averages:
    """Centres, each with the weight of the rows that it remembers."""

    def __init__(
        self, centres: Array, masses: Array | None = None, sizes: Array | None = None
    ) -> None:
        """With `sizes`, the centres are the sets of a `Batch`, laid end to end."""
        xp, self._sizes = namespace(centres), sizes
        self.centres, self.masses = centres, xp.zeros(len(centres)) if masses is None else masses
        self.k = len(centres) // (1 if sizes is None else len(sizes))
        self.steps = self.rows = 0
        # The weight that each centre has won since it was placed, and what was on offer.
        self._won, self._offered = xp.zeros(len(centres)), xp.zeros(len(centres))

    def update(self, space: Space, block: Block, keep: float) -> Array:
        """`add` these rows, and return their labels."""
        sets = space.geometry.compared(self.centres).reshape(-1, self.k, block.X.shape[1])
        labels = space.geometry.labels(block, sets, self._sizes, space.frame)
        sums = Sums(*moved_sums(block, None, labels, self.k, space.grids)[:-1])
        self.add(sums, len(block.X), keep)
        return labels[0]

    def add(self, sums: Sums, rows: int, keep: float) -> None:
        """Forget all but `keep` of the past, and learn from the clusters' sums over some rows."""
        added, total = join_words(sums.weights).reshape(-1), join_words(sums.weights.sum(axis=1))[0]
        self.masses, self.steps = keep * self.masses + added, self.steps + 1
        self.rows += rows
        self._won, self._offered = self._won + added, self._offered + total
        share = added / namespace(added).where(added > 0, self.masses, 1)
        self.centres = self.centres + share[:, None] * (
            sums.means().reshape(self.centres.shape) - self.centres
        )

    def stored(self, space: Space) -> Array:
        return space.stored(space.geometry.placed(self.centres, space.xp.ones_like(self.centres)))

    def revive(self, space: Space, block: Block, labels: Array) -> None:
        """Use the centres that would hardly be missed to split the dearest clusters of a batch."""
        geometry, k, weights = space.geometry, len(self.centres), block.weights
        costs = geometry.distances(block, labels, geometry.compared(self.centres))
        costs = costs if weights is None else costs * (weights / weights.mean())
        nearest, squares = nearest_others(space, None, self.centres)
        figures = add_by_label(costs, labels, k), self._won / self._offered, nearest, squares
        within, rates, nearest, squares = all_to_host(*figures)
        idle, use = _idle(rates, nearest, squares)
        within[idle] = 0
        dear = rising(-within)[: min(len(idle), np.count_nonzero(within))]
        gain = (
            within[dear] / len(labels) * 2 / (self.centres.shape[1] + 2)
        )  # a split takes one axis
        if not len(pays := np.flatnonzero(use[: len(dear)] < gain)):
            return
        idle, dear = space.on_device(idle[pays]), space.on_device(dear[pays])
        step = _SPLIT * (block.X[places_of_least(-costs, labels, k)[dear]] - self.centres[dear])
        self.centres[idle] = self.centres[dear] + step
        self.centres[dear] = space.clipped(self.centres[dear] - step)
        self.masses[idle] = self.masses[dear] = self.masses[dear] / 2
        self._won[idle] = self._offered[idle] = 0


def _idle(rates: np.ndarray, nearest: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, ...]:
    """The centres that could join their `nearest` for little, cheapest first, and Ward's cost."""
    others, later = rates[nearest], np.arange(len(rates)) > nearest
    use = squares * rates * others / np.maximum(rates + others, 1e-300)
    yields = (rates < others) | ((rates == others) & later)
    idle = np.flatnonzero(yields & (use < _IDLE * (use @ rates)))
    idle = idle[use[idle].argsort(kind="stable")]
    return idle, use[idle]


def streamed(
    space: Space,
    averages: Averages,
    rows: int,
    random: np.random.RandomState,
    size: int | None = None,
    revive: bool = True,
) -> Averages:
    """Show `averages` this many rows, in batches of `size`. Only a single set can be revived."""
    k, revive = averages.k, revive and not space.source.wide
    size = size or max(rows // _STEPS, 2 * k, 1024)
    first_step = _FIRST_STEP * min(1, _STEPS * size / rows)
    every = _REVIVE_EVERY * max(1, rows // (_STEPS * size), 2 * k // size)
    with progress("mini-batches", rows, "rows") as advance:
        for block in _batches(space, rows, size, random):
            done = averages.rows / rows
            labels = averages.update(space, block, 1 - first_step * (1 + cos(pi * done)) / 2)
            if revive and k > 2 and averages.steps % every == 0 and done < _REVIVE_UNTIL:
                averages.revive(space, block, labels)
            advance(len(block.X))
    return averages


def _batches(space: Space, rows: int, size: int, random: np.random.RandomState) -> Iterator[Block]:
    source, xp = space.source, space.xp if space.source.weights is None else np
    at_once = size * max(1, _TAKEN_BYTES // (8 * size * source.shape[1]))
    while rows > 0:
        order = Shuffle(source, random)
        for first in range(0, min(rows, order.size), at_once):
            taken = order.rows(first, min(first + at_once, rows, order.size), xp)
            X = source.subset(taken)
            weights = None if source.weights is None else space.on_device(source.weights[taken])
            for part in (slice(start, start + size) for start in range(0, len(X), size)):
                yield Block(X[part], None if weights is None else weights[part], 0)
        rows -= order.size
