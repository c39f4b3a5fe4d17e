"""Row sources: all that K-means knows of X is a step mapped over its blocks, and listed rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from gpuclust.backend.arrays import Array, Namespace, move, namespace
from gpuclust.data.extent import Extent, extent_of, joined

T = TypeVar("T")


@dataclass
class Block:
    """Some consecutive rows, at least one, and whatever the steps keep for them."""

    X: Array
    weights: Array | None
    start: int
    state: dict[Any, Any] = field(default_factory=dict)


class RowSource(ABC):
    xp: Namespace  # where the steps' arguments and results live
    shape: tuple[int, int]
    dtype: np.dtype
    weights: np.ndarray | None  # on the host

    @abstractmethod
    def map(self, step: Callable[..., T], *args: Any) -> Iterable[T]:
        """`step(block, *args)` for each block, in row order."""

    @abstractmethod
    def take(self, rows: np.ndarray) -> Array:
        """The listed rows in float64, with the shape of `rows` and one more axis."""

    def each(self, step: Callable[..., None], *args: Any) -> None:
        """Run a step for its effect on the blocks' state."""
        for _ in self.map(step, *args):
            pass

    def sum(self, step: Callable[..., Any], *args: Any) -> Any:
        """Add up a step's results, which are arrays or tuples of them."""
        return reduce(_add, self.map(step, *args))

    def rows_of(self, step: Callable[..., Array], *args: Any) -> Array:
        """Join a step's results, which have an entry per row."""
        parts = list(self.map(step, *args))
        return parts[0] if len(parts) == 1 else self.xp.concatenate(parts)

    @cached_property
    def extent(self) -> Extent:
        """The survey of all rows. Taking it refuses NaN and infinity."""
        return joined(list(self.map(_survey)))


def _add(a: Any, b: Any) -> Any:
    return tuple(map(_add, a, b)) if isinstance(a, tuple) else a + b


def _survey(block: Block) -> Extent:
    return extent_of(block.X, "X", block.start)


class ArraySource(RowSource):
    """An array in memory, cut into blocks at the rows `cuts`."""

    def __init__(
        self, X: Array, weights: np.ndarray | None = None, cuts: Sequence[int] = ()
    ) -> None:
        self.xp, self.shape, self.dtype, self.weights = namespace(X), X.shape, X.dtype, weights
        self._X = X
        self._blocks = [
            Block(X[a:b], None if weights is None else move(weights[a:b], self.xp), a)
            for a, b in pairwise([0, *cuts, len(X)])
            if a < b
        ]

    def map(self, step: Callable[..., T], *args: Any) -> Iterable[T]:
        return (step(block, *args) for block in self._blocks)

    def take(self, rows: np.ndarray) -> Array:
        return self._X[move(rows, self.xp)].astype("float64", copy=False)
