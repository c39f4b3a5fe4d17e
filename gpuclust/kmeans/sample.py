"""A sample of the rows, on which trying a set of centres is cheap.

Choices are made from values that are the same on every backend, and for any blocks of rows.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, cast, to_host
from gpuclust.distance.neighbours import nearest_rows
from gpuclust.kernels import SparseRows
from gpuclust.kmeans.batch import Sets
from gpuclust.kmeans.compiled import small_rows
from gpuclust.kmeans.shuffle import Shuffle
from gpuclust.kmeans.space import Space

_SCREEN_FROM = 8192  # k d, from which `screens_second_nearest`
_COARSE_BITS = 24

# What labelling costs, in comparisons of coordinates.
_PAIR_WORK = 8  # keeping the nearest centre, for each row and centre
_STORED_VALUE_WORK = 16  # a value of a sparse row with a centre
_WIDE_CENTRE_WORK = 500  # a coordinate of a centre, which matters where the rows are sparse


class Candidate(NamedTuple):
    """Centres (k, d), and about their weighted sum of deciding values on a sample."""

    centres: Array
    cost: float


class Sample:
    """Some rows of a space, in their order and in memory, weighted to stand for them all."""

    def __init__(
        self,
        whole: Space,
        numbers: np.ndarray,
        stands_for: int,
        k: int,
        weights: np.ndarray | None = None,
    ) -> None:
        """The rows `numbers` of the `whole`, which has `stands_for` rows of non-zero weight.

        They are for up to k centres. A small job is done sooner by the host than by launches.
        """
        source = whole.source
        X = source.all_rows() if len(numbers) == source.shape[0] else source.subset(numbers)
        is_small = len(X) <= small_rows(X.shape[1], k)
        if whole.xp is not np and is_small and kernels.runs_tuned(on_gpu=False):
            X = to_host(cast(X, source.dtype))
        self._whole = whole
        self.space = whole.of_rows(X, weights)
        self.stands_for = stands_for
        self.weights = np.ones(len(numbers)) if weights is None else weights
        (self.block,) = self.space.source.map(lambda block: block)
        self.space.pack()

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def work_per_centre(self) -> float:
        """What each centre adds to an iteration, in comparisons of coordinates."""
        X = self.block.X
        n, d = X.shape
        if isinstance(X, SparseRows):
            return _PAIR_WORK * n + _STORED_VALUE_WORK * len(X.values) + _WIDE_CENTRE_WORK * d
        return n * (d + _PAIR_WORK)

    def for_all_rows(self, centres: Array) -> Array:
        """Centres of this sample as the whole space stores them, and on its side."""
        return self._whole.on_device(self.space.stored(centres))


def drawn_sample(space: Space, most: int, k: int, random: np.random.RandomState) -> Sample:
    """An even sample for k centres, of at most this many rows, none of weight 0."""
    n = space.source.shape[0]
    weights = space.source.weights
    if weights is None:
        if n <= most:
            return Sample(space, np.arange(n), n, k)
        return Sample(space, np.sort(Shuffle(space.source, random).rows(0, most)), n, k)
    present = np.flatnonzero(weights)
    n = len(present)
    if n <= most:
        return Sample(space, present, n, k, weights[present])
    # Priority sampling: a heavy row is sure to be in, and a light one stands for those left out.
    priorities = weights[present] / (1 - random.random_sample(n))
    order = np.argpartition(-priorities, most)
    taken = present[np.sort(order[:most])]
    threshold = priorities[order[most]]
    return Sample(space, taken, n, k, np.maximum(weights[taken], threshold) * (most / n))


def screens_second_nearest(space: Space, k: int) -> bool:
    """Whether to rule out most of k centres in low precision first, which waits for the device."""
    return space.geometry.metric.squares and k * space.source.shape[1] >= _SCREEN_FROM


def second_nearest(space: Space, X: Array, sets: Sets, labels: Array) -> tuple[Array, Array]:
    """`kernels.second_nearest`, screened where that pays. X is rows (n, d), or points (s, n, d)."""
    metric = space.geometry.metric
    if not isinstance(X, SparseRows):
        X = X.reshape(-1, *X.shape[-2:])
        if screens_second_nearest(space, sets.centres.shape[1]):
            search = partial(nearest_rows, frame=space.frame)
            return kernels.second_nearest_by(search, X, sets.centres, sets.sizes, labels, metric)
    return kernels.second_nearest(X, sets.centres, sets.sizes, labels, metric)


def coarse(sums: np.ndarray) -> np.ndarray:
    """Sums without their last bits, which may depend on the backend and on the blocks of rows."""
    fractions, exponents = np.frexp(sums)
    return np.ldexp(np.rint(fractions * 2.0**_COARSE_BITS), exponents - _COARSE_BITS)


def stable_order(sums: np.ndarray) -> np.ndarray:
    """An argsort of `coarse` sums along the last axis, with ties in their order."""
    return coarse(sums).argsort(kind="stable")
