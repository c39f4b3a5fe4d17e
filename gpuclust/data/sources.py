"""Row sources: all that K-means knows of X is a step mapped over its blocks, and listed rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import chain, pairwise
from math import prod
from typing import Any, TypeVar

import numpy as np

from gpuclust.backend import memory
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
    resident = True  # whether the blocks stay in memory, so that a packed copy is worth keeping

    @abstractmethod
    def map(self, step: Callable[..., T], *args: Any) -> Iterable[T]:
        """`step(block, *args)` for each block, in row order."""

    @abstractmethod
    def take(self, rows: np.ndarray) -> Array:
        """The listed rows, with the shape of `rows` and one more axis."""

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

    def converted(self, convert: Callable[[Array, int], Array]) -> "RowSource":
        """This source, with `convert(rows, first row's number)` making its rows float64 ones."""
        return _Converted(self, convert)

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
        self.blocks = [
            Block(X[a:b], None if weights is None else move(weights[a:b], self.xp), a)
            for a, b in pairwise([0, *cuts, len(X)])
            if a < b
        ]

    def map(self, step: Callable[..., T], *args: Any) -> Iterable[T]:
        return (step(block, *args) for block in self.blocks)

    def take(self, rows: np.ndarray) -> Array:
        return self._X.take(move(rows, self.xp), axis=0)


class _Converted(RowSource):
    def __init__(self, parent: RowSource, convert: Callable[[Array, int], Array]) -> None:
        self.xp, self.shape, self.weights = parent.xp, parent.shape, parent.weights
        self.dtype, self._parent, self._convert = np.dtype("float64"), parent, convert
        self.resident = parent.resident and memory.is_free(self.xp, 16 * prod(self.shape))

    def map(self, step: Callable[..., T], *args: Any) -> Iterable[T]:
        found = self._parent.map(_on_converted, self._convert, self.resident, step, args)
        return chain.from_iterable(found)

    def take(self, rows: np.ndarray) -> Array:
        return self._convert(self._parent.take(rows), 0)


def _on_converted(
    block: Block, convert: Callable[..., Array], keep: bool, step: Callable[..., T], args: tuple
) -> list[T]:
    """Run a step on the block's converted rows: kept whole, or else made again a slab at a time."""
    n, d = block.X.shape
    if convert not in block.state:
        parts = [slice(0, n)] if keep else memory.slabs(namespace(block.X), 16 * d, n)
        block.state[convert] = [(part, {}) for part in parts]
    results = []
    for part, state in block.state[convert]:
        start = block.start + part.start
        rows = state["rows"] if "rows" in state else convert(block.X[part], start)
        if keep:
            state["rows"] = rows
        weights = None if block.weights is None else block.weights[part]
        results.append(step(Block(rows, weights, start, state), *args))
    return results
