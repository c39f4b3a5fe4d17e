"""A sample of the rows, on which trying a set of centres is cheap.

Kernels run on the sample's device. What is decided from their results is decided on the host,
from values that are the same on every backend.
"""

from collections.abc import Sequence
from math import gcd
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.data.sources import RowSource
from gpuclust.distance.neighbours import nearest_rows
from gpuclust.kernels.records import Points
from gpuclust.kmeans.batch import Batch
from gpuclust.kmeans.lloyd import Outcome, Pace, lloyd
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.sums import Sums, moved_sums

_SCREEN_FROM = 8192  # centres times columns
_SEED_GROWTH = 0.3  # seeds added per round, as a share of those so far


class Shuffle:
    """The rows of non-zero weight, in an evenly spread order that needs no memory."""

    def __init__(self, source: RowSource, random: np.random.RandomState) -> None:
        weights = source.weights
        self._present = None if weights is None or weights.all() else np.flatnonzero(weights)
        n = self.size = source.shape[0] if self._present is None else len(self._present)
        self._offset, self._stride = int(random.random_sample() * n), 1
        for _ in range(1000):  # strides near a simple fraction of n would bunch the rows
            stride = 1 + int(random.random_sample() * n)
            if gcd(stride, n) == 1 and _largest_quotient(n, stride) <= 24:
                self._stride = stride
                break

    def rows(self, start: int, stop: int) -> np.ndarray:
        first = (self._offset + start * self._stride) % self.size
        rows = (first + np.arange(stop - start) * self._stride) % self.size
        return rows if self._present is None else self._present[rows]


def _largest_quotient(a: int, b: int) -> int:
    largest = 0
    while b:
        largest, a, b = max(largest, a // b), b, a % b
    return largest


class Trial(NamedTuple):
    """Centres with their labels and cost on a sample."""

    centres: Array
    labels: Array
    within: np.ndarray

    @property
    def cost(self) -> float:
        return float(self.within.sum())


class Sample:
    """Listed rows of a space, in memory, with their own weights unless others are given."""

    def __init__(
        self, whole: Space, numbers: np.ndarray, stands_for: int, weights: np.ndarray | None = None
    ) -> None:
        if weights is None and whole.source.weights is not None:
            weights = whole.source.weights[numbers]
        self.space = whole.of_rows(whole.source.subset(numbers), weights)
        self.wide = whole.source.wide
        self.numbers, self.stands_for, self.passes = numbers, stands_for, 0
        self.weights = np.ones(len(numbers)) if weights is None else weights
        (self.block,) = self.space.source.map(lambda block: block)
        self.space.pack()

    def rows(self, which: np.ndarray) -> Array:
        return self.space.seeds_at(which)

    def settle(self, sets: Sequence[Array], pace: Pace) -> list[Trial]:
        """Run Lloyd from each set of centres, all in one batch."""
        batch = Batch(self.space, *stacked(self.space, sets))
        ended: dict[int, Outcome] = {}
        for step in lloyd(batch, np.arange(len(sets)), pace):
            ended |= {outcome.name: outcome for outcome in step.ended}
            self.passes += 1
        labels = self.block.state.pop("finished")
        return [Trial(ended[s].centres, labels[s], ended[s].within) for s in range(len(sets))]

    def means(self, labels: np.ndarray, k: int) -> Array:
        *sums, _ = moved_sums(
            self.block, None, self.space.on_device(labels[None]), k, self.space.grids
        )
        return Sums(*sums).means()[0]

    def distances(self, centres: Array, labels: Array) -> np.ndarray:
        geometry = self.space.geometry
        return to_host(geometry.distances(self.block, labels, geometry.compared(centres)))

    def two_nearest(self, centres: Array) -> tuple[np.ndarray, np.ndarray]:
        """Each row's two nearest centres, and its deciding values to them."""
        space, metric = self.space, self.space.geometry.metric
        frame = space.frame if metric.squares and centres.size >= _SCREEN_FROM else None
        sides = Points(self.block.X), Points(space.geometry.compared(centres))
        index, values = nearest_rows(*sides, metric, 2, frame)
        self.passes += 3
        return to_host(index), to_host(values)

    def seeds(self, k: int, random: np.random.RandomState) -> Array:
        """k-means++ in a few rounds, each drawing many seeds from the same distances."""
        space, chosen = self.space, draw(self.weights, 1, random)
        closest, new = np.full(len(self.weights), np.inf), chosen
        while len(chosen) < k:
            centres = space.geometry.compared(self.rows(new))
            if len(new) == 1:
                labels = space.xp.zeros(len(closest), "int32")
            else:
                (labels,) = space.geometry.labels(self.block, centres[None], None, space.frame)
            closest = np.minimum(
                closest, to_host(space.geometry.distances(self.block, labels, centres))
            )
            count = min(max(1, int(_SEED_GROWTH * len(chosen))), k - len(chosen))
            new = draw(closest * self.weights, count, random)
            chosen = np.concatenate([chosen, new])
        return self.rows(chosen)


def draw(mass: np.ndarray, count: int, random: np.random.RandomState) -> np.ndarray:
    """`count` places in proportion to `mass`, one from each equal share of it."""
    running = mass.cumsum()
    targets = (np.arange(count) + random.random_sample(count)) * (running[-1] / count)
    return np.minimum(running.searchsorted(targets, side="right"), running.argmax())


def stacked(space: Space, sets: Sequence[Array]) -> tuple[Array, np.ndarray]:
    """Sets of centres as the array and sizes of a `Batch`."""
    sizes = np.array([len(centres) for centres in sets])
    padded = space.xp.zeros((len(sets), int(sizes.max()), space.source.shape[1]))
    for s, centres in enumerate(sets):
        padded[s, : len(centres)] = centres
    return padded, sizes
