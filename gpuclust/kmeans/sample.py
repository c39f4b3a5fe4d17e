"""A sample of the rows, on which trying a set of centres is cheap.

Choices are made from values that are the same on every backend.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.data.sources import ArraySource
from gpuclust.distance.neighbours import nearest_rows
from gpuclust.kernels.portable.seeds import draw
from gpuclust.kernels.records import Points
from gpuclust.kmeans.batch import Batch, stacked
from gpuclust.kmeans.lloyd import Outcome, Pace, lloyd
from gpuclust.kmeans.space import Space

_SCREEN_FROM = 8192  # centres times columns
_SEED_GROWTH = 0.3  # seeds added per round, as a share of those so far


Seeds: TypeAlias = Array | int  # a number asks for that many


def size_of(seeds: Seeds) -> int:
    return seeds if isinstance(seeds, int) else len(seeds)


class Trial(NamedTuple):
    """Centres with their labels and cost on a sample."""

    centres: Array
    labels: Array
    within: np.ndarray

    @property
    def cost(self) -> float:
        return float(self.within.sum())


class Found(NamedTuple):
    """Centres, and about their cost on a sample."""

    centres: Array
    cost: float


class Sample:
    """Some rows of a space, in their order and in memory, weighted to stand for them all."""

    def __init__(
        self, whole: Space, numbers: np.ndarray, stands_for: int, weights: np.ndarray | None = None
    ) -> None:
        source = whole.source
        if type(source) is ArraySource and len(numbers) == stands_for == len(source.X):
            self.space = whole.of_rows(source.X, weights)
        else:
            self.space = whole.of_rows(source.subset(numbers), weights)
        self.wide = whole.source.wide
        self.numbers, self.stands_for, self.passes = numbers, stands_for, 0
        self.weights = np.ones(len(numbers)) if weights is None else weights
        (self.block,) = self.space.source.map(lambda block: block)
        self.space.pack()

    def rows(self, which: Array) -> Array:
        return self.space.seeds_at(which)

    def settle(self, sets: Sequence[Array], pace: Pace) -> list[Trial]:
        """Run Lloyd from each set of centres, all in one batch."""
        batch = Batch(self.space, *stacked(self.space, sets))
        ended: dict[int, Outcome] = {}
        for step in lloyd(batch, np.arange(len(sets)), pace):
            ended |= {outcome.name: outcome for outcome in step.ended}
            self.passes += 1
        labels = self.block.state.final_labels
        return [Trial(ended[s].centres, labels[s], ended[s].within) for s in range(len(sets))]

    def on_host(self) -> np.ndarray:
        """The rows, read-only like a caller's may be, so that loops compile for one kind."""
        rows = to_host(self.block.X.astype(self.space.dtype, copy=False)).view()
        rows.flags.writeable = False
        return rows

    def labels(self, centres: Array) -> Array:
        geometry = self.space.geometry
        return geometry.labels(
            self.block, geometry.compared(centres)[None], None, self.space.frame
        )[0]

    def weighted(self, values: Array) -> Array:
        return values if self.block.weights is None else values * self.block.weights

    def distances(self, centres: Array, labels: Array) -> Array:
        """Each row's deciding value to the centre of its label."""
        geometry = self.space.geometry
        return geometry.distances(self.block, labels, geometry.compared(centres))

    def rivals(self, centres: Array, labels: Array) -> tuple[Array, Array]:
        """Each row's nearest centre but for that of its label, and its deciding value to it."""
        return nearest_others(self.space, Points(self.block.X, labels), centres)

    def neighbours(self, centres: Array) -> Array:
        return nearest_others(self.space, None, centres)[0]

    def seeds(self, k: int, random: np.random.RandomState) -> Array:
        """k-means++ in a few rounds, each drawing many seeds from the same distances."""
        space, xp = self.space, self.space.xp
        uniform, n = space.on_device(random.random_sample((1, k))), len(self.weights)
        closest, mass, found, done = xp.full(n, xp.inf), self.weighted(xp.ones(n)), [], 0
        while True:
            count = min(max(1, int(_SEED_GROWTH * done)), k - done)
            shares = (xp.arange(count) + uniform[:, done : done + count]) / count
            found.append(self.rows(draw(mass[None], shares)[0][0]))
            if (done := done + count) == k:
                return xp.concatenate(found)
            labels = self.labels(found[-1]) if count > 1 else xp.zeros(n, "int32")
            closest = xp.minimum(closest, self.distances(found[-1], labels))
            mass = self.weighted(closest)


def nearest_others(space: Space, rows: Points | None, centres: Array) -> tuple[Array, Array]:
    """The nearest centre outside each row's group, and the deciding value. None: of each centre."""
    metric, names = space.geometry.metric, space.xp.arange(len(centres), dtype="int32")
    others = Points(space.geometry.compared(centres), names)
    frame = space.frame if metric.squares and centres.size >= _SCREEN_FROM else None
    index, values = nearest_rows(rows or others, others, metric, 1, frame)
    return index[:, 0], values[:, 0]


def rising(values: np.ndarray) -> np.ndarray:
    """The order of sums whose last bits may depend on the backend, and so are ignored."""
    return (values / (abs(values).max() or 1)).astype("float32").argsort(kind="stable")
