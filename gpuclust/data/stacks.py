"""A stack of problems as a row source: each set of centres has n rows of its own."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from gpuclust.backend.arrays import Array, cast, move, namespace
from gpuclust.data.copying import gathered
from gpuclust.data.extent import Extent, extents_of
from gpuclust.data.sources import Block, Convert, RowSource, centres_dtype

T = TypeVar("T")


class StackSource(RowSource):
    """Rows (s, n, d) in memory as one block, with host weights (s, n). `shape` is (n, d)."""

    in_one_block = True

    def __init__(self, X: Array, weights: Array | None, first: int = 0) -> None:
        """`first` is the number by which errors name the first of these problems."""
        sets, n, d = X.shape
        self.xp = namespace(X)
        self.stack = (sets,)
        self.shape = n, d
        self.dtype = centres_dtype(X.dtype)
        self.weights = weights
        self._first = first
        self._block = Block(X, None if weights is None else move(weights, self.xp), start=0)
        self._starts = self.xp.arange(0, sets * n, n)  # of each problem, among all rows

    def map(self, step: Callable[..., T], *args: object) -> Iterable[T]:
        return [step(self._block, *args)]

    def take(self, rows: Array) -> Array:
        """`rows` (s, ...) has a line for each problem, with numbers of its own rows."""
        among_all = move(rows, self.xp) + self._starts.reshape(-1, *[1] * (rows.ndim - 1))
        return cast(gathered(self._block.X.reshape(-1, self.shape[1]), among_all), self.dtype)

    def converted(self, convert: Convert) -> RowSource:
        return StackSource(convert(self._block.X, None), self.weights, self._first)

    @cached_property
    def extent(self) -> Extent:
        return extents_of(self._block.X, "X", self._first)


def as_one_problem(block: Block, labels: Array, centres: Array) -> tuple[Block, Array, Array]:
    """A stack as the rows of one set that has all s k clusters. Other blocks stay as they are.

    This serves any step that looks only at the rows of each cluster.
    """
    if block.X.ndim == 2:
        return block, labels, centres
    sets, k, d = centres.shape
    weights = None if block.weights is None else block.weights.reshape(-1)
    first_clusters = block.xp.arange(0, sets * k, k, dtype="int32")[:, None]
    joined = replace(block, X=block.X.reshape(-1, d), weights=weights)
    return joined, (labels + first_clusters).reshape(1, -1), centres.reshape(1, -1, d)
