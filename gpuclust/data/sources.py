"""Row sources: all that K-means knows of X is a step mapped over its blocks, and listed rows.

A step is a module-level function of a block and arrays of the source's `xp`. What it keeps in
`block.state` must follow from the steps so far, so that running them again rebuilds it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import chain, pairwise
from math import prod
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, is_narrow, move, namespace, to_host
from gpuclust.data.copying import gathered, widened
from gpuclust.data.extent import Extent, extent_of, joined
from gpuclust.kernels import SparseRows

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

_CONVERTED = 48 << 20  # bytes; the converted half of this is small enough for malloc to reuse


class Place(NamedTuple):
    """Where some rows begin, as an error names it."""

    name: str = "X"
    row: int = 0

    def after(self, rows: int) -> "Place":
        return Place(self.name, self.row + rows)


Convert = Callable[[Array, Place | None], Array]  # None: the rows have been checked before


@dataclass
class Block:
    """Some consecutive rows, at least one, and whatever the steps keep for them."""

    X: Array  # or `SparseRows`
    weights: Array | None
    start: int
    state: dict[Any, Any] = field(default_factory=dict)
    place: Place = Place()  # noqa: RUF009

    @property
    def xp(self) -> Namespace:
        return np if isinstance(self.X, SparseRows) else namespace(self.X)


def overwrites(step: F) -> F:
    """Mark a step of which three runs in a row leave the same state without the second."""
    step.overwrites = True  # type: ignore[attr-defined]
    return step


def centres_dtype(stored: np.dtype) -> np.dtype:
    """Float32 for rows of floats that narrow, else float64."""
    return np.dtype("float32" if is_narrow(stored) else "float64")


class RowSource(ABC):
    xp: Namespace  # where the steps' arguments and results live
    shape: tuple[int, int]
    dtype: np.dtype  # of the centres and of `take`; the blocks may be narrower
    weights: np.ndarray | None  # on the host
    resident = True  # whether the blocks stay in memory, so that a packed copy is worth keeping
    remote = False  # whether the blocks are in other processes, where per-row results should stay
    wide = False  # whether the rows are sparse, and too long for a sample of them to be dense

    @abstractmethod
    def map(self, step: Callable[..., T], *args: Any) -> Iterable[T]:
        """`step(block, *args)` for each block, in row order."""

    @abstractmethod
    def take(self, rows: Array) -> Array:
        """The listed rows, with the shape of `rows` and one more axis. The list is on any side."""

    def subset(self, rows: Array) -> Array:
        """The listed rows as the `X` of a block: sparse if the source is `wide`."""
        return self.take(rows)

    def each(self, step: Callable[..., None], *args: Any) -> None:
        """Run a step for its effect on the blocks' state."""
        for _ in self.map(step, *args):
            pass

    def sum(self, step: Callable[..., Any], *args: Any) -> Any:
        """Add up a step's results, which are arrays or tuples of them."""
        return reduce(_add, self.map(step, *args))

    def rows_of(self, step: Callable[..., Array], *args: Any) -> Array:
        """Join a step's results, which have an entry per row."""
        whole, done, n = None, 0, self.shape[0]
        for part in self.map(step, *args):
            if len(part) == n:
                whole = part
                continue
            if whole is None:
                whole = namespace(part).empty((n, *part.shape[1:]), part.dtype)
            whole[done : done + len(part)] = part
            done += len(part)
        return whole

    def has_room(self, nbytes: int) -> bool:
        """Whether this much more fits where the blocks are."""
        return memory.is_free(self.xp, nbytes)

    def converted(self, convert: Convert) -> "RowSource":
        """This source, with `convert` making its rows float64 ones."""
        keep = self.resident and self.has_room(16 * prod(self.shape))
        return _Converted(self, convert, np.dtype("float64"), keep)

    def widened(self) -> "RowSource":
        """This source, with stored numbers of any kind made floats, a slab at a time."""
        return _Converted(self, _floats, self.dtype, keep=False)

    @cached_property
    def extent(self) -> Extent:
        """The survey of all rows. Taking it refuses NaN and infinity."""
        return joined(list(self.map(_column_statistics)))


def _add(a: Any, b: Any) -> Any:
    return tuple(map(_add, a, b)) if isinstance(a, tuple) else a + b


def _column_statistics(block: Block) -> Extent:
    return extent_of(block.X, *block.place)


def _floats(X: Array, _: Place | None) -> Array:
    return widened(X)


def by_block(starts: np.ndarray, rows: Array) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """For each block that holds listed rows: its number, their places in the list and in it."""
    flat = to_host(rows).ravel()
    order = flat.argsort()
    ends = np.append(flat[order].searchsorted(starts), len(flat))
    return [
        (b, order[first:stop], flat[order[first:stop]] - starts[b])
        for b, (first, stop) in enumerate(pairwise(ends.tolist()))
        if first < stop
    ]


class ArraySource(RowSource):
    """An array in memory, cut into blocks at the rows `cuts`."""

    def __init__(
        self,
        X: Array,
        weights: np.ndarray | None = None,
        cuts: Sequence[int] = (),
        place: Place = Place(),  # noqa: B008
    ) -> None:
        self.xp, self.X = Block(X, None, 0).xp, X
        self.shape, self.dtype, self.weights = X.shape, centres_dtype(X.dtype), weights
        self.blocks = [
            Block(X[a:b], self._own_weights(a, b), a, place=place.after(a))
            for a, b in pairwise([0, *cuts, len(X)])
            if a < b
        ]

    def _own_weights(self, start: int, stop: int) -> Array | None:
        return None if self.weights is None else move(self.weights[start:stop], self.xp)

    def map(self, step: Callable[..., T], *args: Any) -> Iterable[T]:
        return (step(block, *args) for block in self.blocks)

    def take(self, rows: Array) -> Array:
        if isinstance(self.X, SparseRows):
            return self.X[rows.ravel()].dense().reshape(*rows.shape, self.shape[1])
        return gathered(self.X, rows).astype(self.dtype, copy=False)


class _Converted(RowSource):
    def __init__(self, parent: RowSource, convert: Convert, dtype: np.dtype, keep: bool) -> None:
        self.xp, self.shape, self.weights = parent.xp, parent.shape, parent.weights
        self.dtype, self.resident, self.remote = dtype, keep, parent.remote
        self._parent, self._convert = parent, convert

    def map(self, step: Callable[..., T], *args: Any) -> Iterable[T]:
        wrapped = _OnConverted(step, self._convert, self.resident)
        return chain.from_iterable(self._parent.map(wrapped, *args))

    def each(self, step: Callable[..., None], *args: Any) -> None:
        self._parent.each(_OnConverted(step, self._convert, self.resident), *args)

    def take(self, rows: Array) -> Array:
        return self._convert(self._parent.take(rows), None).astype(self.dtype, copy=False)


@dataclass(frozen=True)
class _OnConverted:
    """A step on a block's converted rows: kept whole, or else made again a slab at a time."""

    step: Callable[..., Any]
    convert: Convert
    keep: bool

    @property
    def overwrites(self) -> bool:
        return hasattr(self.step, "overwrites") and self.step.overwrites

    def __call__(self, block: Block, *args: Any) -> Any:
        n, d = block.X.shape
        if self.convert not in block.state:
            parts = [slice(0, n)] if self.keep else memory.tiles(block.xp, 16 * d, n, _CONVERTED)
            block.state[self.convert] = [(part, {}) for part in parts]
        results = []
        for part, state in block.state[self.convert]:
            place = block.place.after(part.start)
            rows = state["rows"] if "rows" in state else self.convert(block.X[part], place)
            if self.keep:
                state["rows"] = rows
            weights = None if block.weights is None else block.weights[part]
            own = Block(rows, weights, block.start + part.start, state, place)
            results.append(self.step(own, *args))
        return results
