"""Mini-batches: each centre is a ratio of moving averages, of its rows' sum and of their weight.

The decaying step and the reuse of idle centres follow e-means (arXiv 2611.09501).
"""

from collections.abc import Iterator
from math import cos, pi

import numpy as np

from gpuclust.backend.arrays import Array, namespace, to_host
from gpuclust.backend.progress import progress
from gpuclust.data.sources import Block
from gpuclust.distance.neighbours import nearest_rows
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.formulas.words import join_words
from gpuclust.kernels.records import Points
from gpuclust.kmeans.sample import Shuffle
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.sums import Sums, moved_sums

# Measured on 500k x 96, k=1024: the loss varies by under 0.1% from 40 to 120 steps.
_STEPS, _FIRST_STEP = 80, 0.5
_REVIVE_EVERY, _REVIVE_UNTIL = 3, 0.6  # steps; the share of the run
_IDLE = 0.6  # of the cost of losing a typical row's centre
_SPLIT = 0.1  # of the way to a cluster's farthest row
_TAKEN_BYTES = 32 << 20  # rows are fetched this many at a time, whatever the source


class Averages:
    """One set of centres, each with the weight of the rows that it remembers."""

    def __init__(self, centres: Array, masses: Array | None = None) -> None:
        xp = namespace(centres)
        self.centres, self.masses = centres, xp.zeros(len(centres)) if masses is None else masses
        self.steps = self.rows = 0
        # The weight that each centre has won since it was placed, and what was on offer.
        self._won, self._offered = xp.zeros(len(centres)), xp.zeros(len(centres))

    def update(self, space: Space, block: Block, keep: float) -> Array:
        """`add` these rows, and return their labels."""
        compared = space.geometry.compared(self.centres)[None]
        labels = space.geometry.labels(block, compared, None, space.frame)
        sums = Sums(*moved_sums(block, None, labels, len(self.centres), space.grids)[:-1])
        self.add(sums, len(block.X), keep)
        return labels[0]

    def add(self, sums: Sums, rows: int, keep: float) -> None:
        """Forget all but `keep` of the past, and learn from the clusters' sums over some rows."""
        added, total = join_words(sums.weights)[0, :, 0], join_words(sums.weights.sum(axis=1))[0]
        self.masses, self.steps = keep * self.masses + added, self.steps + 1
        self.rows += rows
        self._won, self._offered = self._won + added, self._offered + total
        share = added / namespace(added).where(added > 0, self.masses, 1)
        self.centres = self.centres + share[:, None] * (sums.means()[0] - self.centres)

    def stored(self, space: Space) -> Array:
        return space.stored(space.geometry.placed(self.centres, space.xp.ones_like(self.centres)))

    def revive(self, space: Space, block: Block, labels: Array) -> None:
        """Use the centres that would hardly be missed to split the dearest clusters of a batch."""
        idle, use = self._idle(space)
        if not len(idle):
            return
        k, own = len(self.centres), to_host(labels)
        costs = to_host(
            space.geometry.distances(block, labels, space.geometry.compared(self.centres))
        )
        costs = costs if block.weights is None else costs * to_host(block.weights)
        within, worst, rows = np.bincount(own, costs, k), np.zeros(k), np.zeros(k, dtype="int64")
        np.maximum.at(worst, own, costs)
        (farthest,) = np.nonzero(costs == worst[own])
        rows[own[farthest]], within[idle] = farthest, 0
        dear = np.argsort(-within, kind="stable")[: min(len(idle), np.count_nonzero(within))]
        offered = len(own) if block.weights is None else float(block.weights.sum())
        gain = within[dear] / offered * 2 / (self.centres.shape[1] + 2)  # a split takes one axis
        pays = np.flatnonzero(use[: len(dear)] < gain)
        idle, dear, rows = map(space.on_device, (idle[pays], dear[pays], rows[dear[pays]]))
        step = _SPLIT * (block.X[rows] - self.centres[dear])
        self.centres[idle] = self.centres[dear] + step
        self.centres[dear] = space.clipped(self.centres[dear] - step)
        self.masses[idle] = self.masses[dear] = self.masses[dear] / 2
        self._won[idle] = self._offered[idle] = 0

    def _idle(self, space: Space) -> tuple[np.ndarray, np.ndarray]:
        """The centres that could join a neighbour for little, cheapest first, and Ward's cost."""
        k, rates = len(self.centres), to_host(self._won / self._offered)
        points = Points(self.centres, space.xp.arange(k, dtype="int32"))
        found = nearest_rows(points, points, SQEUCLIDEAN, 1, space.frame)
        nearest, squares = (to_host(array)[:, 0] for array in found)
        use = squares * rates * rates[nearest] / np.maximum(rates + rates[nearest], 1e-300)
        yields = (rates < rates[nearest]) | ((rates == rates[nearest]) & (np.arange(k) > nearest))
        idle = np.flatnonzero(yields & (use < _IDLE * (use @ rates)))
        idle = idle[use[idle].argsort(kind="stable")]
        return idle, use[idle]


def streamed(
    space: Space,
    centres: Array,
    rows: int,
    random: np.random.RandomState,
    size: int | None = None,
    revive: bool = True,
) -> Averages:
    """The averages after seeing this many rows, in batches of `size`."""
    averages, k, revive = Averages(centres), len(centres), revive and not space.source.wide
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
    source = space.source
    at_once = size * max(1, _TAKEN_BYTES // (8 * size * source.shape[1]))
    while rows > 0:
        order = Shuffle(source, random)
        for first in range(0, min(rows, order.size), at_once):
            taken = order.rows(first, min(first + at_once, rows, order.size))
            X = source.subset(taken)
            weights = None if source.weights is None else space.on_device(source.weights[taken])
            for part in (slice(start, start + size) for start in range(0, len(X), size)):
                yield Block(X[part], None if weights is None else weights[part], 0)
        rows -= order.size
