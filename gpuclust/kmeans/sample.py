"""A sample of the rows, on which trying a set of centres is cheap.

Choices are made from values that are the same on every backend.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, cast, to_host
from gpuclust.distance.neighbours import nearest_rows
from gpuclust.kmeans.batch import Sets
from gpuclust.kmeans.seeding import before_any_seed
from gpuclust.kmeans.shuffle import Shuffle
from gpuclust.kmeans.space import Space

_SCREEN_FROM = 8192  # k d, from which `screens_second_nearest`
_SEED_GROWTH = 0.3  # seeds added per round, as a share of those so far

Seeds: TypeAlias = Array | int  # (k, d), or a number that asks for that many


def size_of(seeds: Seeds) -> int:
    """The number of centres."""
    return seeds if isinstance(seeds, int) else len(seeds)


class Candidate(NamedTuple):
    """Centres (k, d), and about their cost on a sample."""

    centres: Array
    cost: float


class Sample:
    """Some rows of a space, in their order and in memory, weighted to stand for them all."""

    def __init__(
        self, whole: Space, numbers: np.ndarray, stands_for: int, weights: np.ndarray | None = None
    ) -> None:
        """The rows `numbers` of the `whole`, which has `stands_for` rows of non-zero weight."""
        source = whole.source
        X = source.all_rows() if len(numbers) == source.shape[0] else source.subset(numbers)
        self.space = whole.of_rows(X, weights)
        self.numbers = numbers
        self.stands_for = stands_for
        self.weights = np.ones(len(numbers)) if weights is None else weights
        (self.block,) = self.space.source.map(lambda block: block)
        self.space.pack()

    def __len__(self) -> int:
        return len(self.numbers)

    def on_host(self) -> np.ndarray:
        """The rows, read-only as a caller's may be, so that loops compile for one kind."""
        rows = to_host(cast(self.block.X, self.space.dtype)).view()
        rows.flags.writeable = False
        return rows

    def labels(self, centres: Array) -> Array:
        """Each row's nearest centre in each set of `centres` (s, k, d)."""
        geometry = self.space.geometry
        return geometry.labels(self.block, geometry.compared(centres), None, self.space.frame)

    def distances(self, centres: Array, labels: Array) -> Array:
        """Each row's deciding value to the centre of its label, (s, n)."""
        geometry = self.space.geometry
        return geometry.distances(self.block, labels, geometry.compared(centres))

    def seeded(self, seeds: Sequence[Seeds], random: np.random.RandomState) -> list[Array]:
        """The sets of seeds, with each that is only a number k replaced by k drawn seeds."""
        uniform = {s: random.random_sample(k) for s, k in enumerate(seeds) if isinstance(k, int)}
        sets = {s: given for s, given in enumerate(seeds) if not isinstance(given, int)}
        for k in {len(own) for own in uniform.values()}:
            alike = [s for s, own in uniform.items() if len(own) == k]
            drawn = self._plusplus(np.array([uniform[s] for s in alike]))
            sets.update(zip(alike, drawn, strict=True))
        return [sets[s] for s in range(len(seeds))]

    def _plusplus(self, uniform: np.ndarray) -> Array:
        """k-means++ in a few rounds, each drawing many seeds from the same distances.

        There is a seed for each of the `uniform` numbers (s, k).
        """
        space = self.space
        xp = space.xp
        sets, k = uniform.shape
        closest = before_any_seed(xp, sets, len(self))
        of_rows = closest[:, : len(self)]
        to_only_seed = xp.zeros((sets, len(self)), "int32")
        masses = xp.minimum(closest, 1.0)  # the first seed is drawn by weight alone
        rounds = _seeding_rounds(k)
        # A round draws one seed from each of equal parts of the mass, so that they seldom coincide.
        by_round = [(np.arange(len(own)) + uniform[:, own]) / len(own) for own in rounds]
        all_shares = space.on_device(np.concatenate(by_round, axis=None))
        found = []
        for own in rounds:
            shares = all_shares[sets * own.start : sets * own.stop].reshape(sets, len(own))
            chunks = kernels.chunk_masses(masses, self.block.weights)
            rows = kernels.draw_rows(masses, self.block.weights, chunks, shares)
            seeds = space.seeds_at(xp.maximum(rows, 0))  # -1: every row is on a seed already
            found.append(seeds)
            if own.stop == k:
                break
            labels = self.labels(seeds) if len(own) > 1 else to_only_seed
            xp.minimum(of_rows, self.distances(seeds, labels), out=of_rows)
            masses = closest
        return xp.concatenate(found, axis=1)


def _seeding_rounds(k: int) -> list[range]:
    """The seeds that each round draws."""
    rounds = []
    done = 0
    while done < k:
        count = min(max(1, int(_SEED_GROWTH * done)), k - done)
        rounds.append(range(done, done + count))
        done += count
    return rounds


def drawn_sample(space: Space, most: int, random: np.random.RandomState) -> Sample:
    """A sample of at most this many rows, none of weight 0."""
    n = space.source.shape[0]
    weights = space.source.weights
    if weights is None:
        if n <= most:
            return Sample(space, np.arange(n), n)
        return Sample(space, np.sort(Shuffle(space.source, random).rows(0, most)), n)
    present = np.flatnonzero(weights)
    n = len(present)
    if n <= most:
        return Sample(space, present, n, weights[present])
    # Priority sampling: a heavy row is sure to be in, and a light one stands for those left out.
    priorities = weights[present] / (1 - random.random_sample(n))
    order = np.argpartition(-priorities, most)
    taken = present[np.sort(order[:most])]
    threshold = priorities[order[most]]
    return Sample(space, taken, n, np.maximum(weights[taken], threshold) * (most / n))


def screens_second_nearest(space: Space, k: int) -> bool:
    """Whether to rule out most of k centres in low precision first, which waits for the device."""
    return space.geometry.metric.squares and k * space.source.shape[1] >= _SCREEN_FROM


def second_nearest(space: Space, X: Array, sets: Sets, labels: Array) -> tuple[Array, Array]:
    """`kernels.second_nearest`, screened where that pays."""
    metric = space.geometry.metric
    if not screens_second_nearest(space, sets.centres.shape[1]):
        return kernels.second_nearest(X, sets.centres, sets.sizes, labels, metric)
    search = partial(nearest_rows, frame=space.frame)
    return kernels.second_nearest_by(search, X, sets.centres, sets.sizes, labels, metric)


def stable_order(sums: np.ndarray) -> np.ndarray:
    """An argsort that ignores the last bits of the sums, as those may depend on the backend."""
    scale = abs(sums).max() or 1
    return (sums / scale).astype("float32").argsort(kind="stable")


def best_of(candidates: Sequence[Candidate]) -> Array:
    """The centres of least cost."""
    costs = np.array([candidate.cost for candidate in candidates])
    return candidates[stable_order(costs)[0]].centres
