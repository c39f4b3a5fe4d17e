"""Row sources: one interface to X, whether it is an array, a file or a Dask collection.

A source holds its rows in blocks. K-means can do two things with it: run a step on every block, and
`take` listed rows. A step is a function `step(block, *args)`, whose array arguments are in the
source's `xp`. As it may be sent to a Dask worker, it must be defined at module level. And what it
keeps in `block.state` must depend only on the steps so far, because a block that is lost with its
worker is rebuilt by running them again.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import chain, pairwise
from math import prod
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, cast, is_narrow, move, namespace, to_host
from gpuclust.data.copying import gathered, readable
from gpuclust.data.extent import Extent, extent_of, joined
from gpuclust.kernels import SparseRows

T = TypeVar("T")
AnyStep = TypeVar("AnyStep", bound=Callable[..., Any])

_SLAB_BYTES = 48 << 20  # half of this is the converted rows: few enough for malloc to reuse


class Place(NamedTuple):
    """Where some rows begin, as an error names it."""

    name: str = "X"
    row: int = 0

    def after(self, rows: int) -> "Place":
        return Place(self.name, self.row + rows)


# Converts some rows. Given their place, it also checks them, and names that place in its errors.
Convert: TypeAlias = Callable[[Array, Place | None], Array]


def nothing() -> Array:
    """The value of a field of `BlockState` that is not in use."""
    return np.empty(0)


@dataclass
class BlockState:
    """What the steps keep for the n rows of a block. There are s sets of centres in play."""

    labels: Array = field(default_factory=nothing)  # (s, n) int32
    final_labels: dict[int, Array] = field(default_factory=dict)  # (n,), by the run's number
    packed: object = None  # what `kernels.pack` made of the rows
    closest: Array = field(default_factory=nothing)  # k-means++: distances to the seeds so far
    masses: Array = field(default_factory=nothing)  # k-means++: their sums over chunks of rows
    column_order: Array = field(default_factory=nothing)  # medians: each column's argsort
    sphere_weights: Array = field(default_factory=nothing)  # the weights, with 0 for zero rows
    slabs: dict[Convert, list["_Slab"]] = field(default_factory=dict)  # of each conversion


@dataclass
class Block:
    """Some consecutive rows, at least one, and whatever the steps keep for them."""

    X: Array  # `SparseRows` pass for an array: the kernels of K-means take either
    weights: Array | None
    start: int  # the number of the first row in the source
    state: BlockState = field(default_factory=BlockState)
    place: Place = field(default_factory=Place)

    @property
    def xp(self) -> Namespace:
        return namespace(self.X)


def overwrites(step: AnyStep) -> AnyStep:
    """Mark a step whose next call overwrites all that this one leaves in `block.state`.

    The log from which lost blocks are rebuilt then keeps only the ends of a long series of calls.
    """
    step.overwrites = True  # type: ignore[attr-defined]
    return step


def centres_dtype(stored: np.dtype) -> np.dtype:
    """The dtype of the centres: float32 for rows of float32 or narrower floats, else float64."""
    return np.dtype("float32" if is_narrow(stored) else "float64")


class RowSource(ABC):
    """Rows in blocks, wherever they lie."""

    xp: Namespace  # where the steps' arguments and results live
    shape: tuple[int, int]
    dtype: np.dtype  # of the centres and of `take`; the blocks may be narrower
    weights: np.ndarray | None  # on the host
    stack: tuple[int, ...] = ()  # (s,) if each set has its own rows (`stacks`): their leading axis
    resident = True  # whether the blocks stay in memory, so that a packed copy is worth keeping
    in_one_block = False  # whether they are resident, in this process, and only one
    remote = False  # whether the blocks are in other processes, where per-row results should stay
    sparse = False
    wide = False  # whether the rows are sparse, and too long for a sample of them to be dense

    @abstractmethod
    def map(self, step: Callable[..., T], *args: object) -> Iterable[T]:
        """`step(block, *args)` for each block, in row order. It may be lazy: consume it all."""

    @abstractmethod
    def take(self, rows: Array) -> Array:
        """The rows with these numbers, (*rows.shape, d). `rows` may be on the host or a device."""

    def subset(self, rows: Array) -> Array:
        """The listed rows as the `X` of a block: sparse if the source is `wide`."""
        return self.take(rows)

    def minibatch(self, rows: Array) -> Array:
        """A `subset` that is read only once, so that short rows are not worth widening."""
        return self.subset(rows)

    def all_rows(self) -> Array:
        """The `subset` of all rows, which need not be a copy."""
        return self.subset(np.arange(self.shape[0]))

    def each(self, step: Callable[..., None], *args: object) -> None:
        """Run a step for its effect on the blocks' state."""
        for _ in self.map(step, *args):
            pass

    def sum(self, step: Callable[..., T], *args: object) -> T:
        """Add up a step's results as they arrive. They are arrays, or records of arrays."""
        return total(self.map(step, *args))

    def rows_of(self, step: Callable[..., Array], *args: object) -> Array:
        """Join a step's results, which have an entry per row."""
        n = self.shape[0]
        result = nothing()
        done = 0
        for part in self.map(step, *args):
            if len(part) == n or self.stack:
                result = part
                continue
            if done == 0:
                result = namespace(part).empty((n, *part.shape[1:]), part.dtype)
            result[done : done + len(part)] = part
            done += len(part)
        return result

    def has_room(self, nbytes: int) -> bool:
        """Whether this much more fits where the blocks are."""
        return memory.is_free(self.xp, nbytes)

    def converted(self, convert: Convert) -> "RowSource":
        """This source with its rows converted to float64 by `convert`, once if there is room."""
        keep = self.resident and self.has_room(16 * prod(self.shape))
        return _Converted(self, convert, np.dtype("float64"), keep)

    def in_slabs(self) -> "RowSource":
        """This source a slab at a time, made floats only if the kernels cannot read it.

        No copy is kept. And where a step itself widens short rows, that copy is small.
        """
        return _InSlabs(self, _readable, self.dtype, keep=False)

    def dense(self) -> "RowSource":
        """This source, with sparse rows made dense, a slab at a time."""
        return _Converted(self, dense_rows, self.dtype, keep=False) if self.sparse else self

    @cached_property
    def extent(self) -> Extent:
        """The range of all rows. Taking it refuses NaN and infinity."""
        return joined(list(self.map(_extent)))


def total(results: Iterable[T]) -> T:
    """The sum of arrays, or of records field by field. No more than two are held at once."""
    return reduce(_add, results)


def _add(a: Any, b: Any) -> Any:
    if not isinstance(a, tuple):
        return a + b
    fields = map(_add, a, b)
    return a._make(fields) if hasattr(a, "_make") else tuple(fields)


def _extent(block: Block) -> Extent:
    return extent_of(block.X, *block.place)


def _readable(X: Array, _: Place | None) -> Array:
    return readable(X)


def dense_rows(X: Array, _: Place | None = None) -> Array:
    """Dense or sparse rows as an array."""
    return X.dense() if isinstance(X, SparseRows) else X


def by_block(starts: np.ndarray, rows: Array) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """Group row numbers by block, given the number of each block's first row.

    For each block that has any: its index, their indices in `rows`, and their indices in the block.
    """
    listed = to_host(rows).ravel()
    order = listed.argsort()
    bounds = np.append(listed[order].searchsorted(starts), len(listed))
    return [
        (block, order[first:stop], listed[order[first:stop]] - starts[block])
        for block, (first, stop) in enumerate(pairwise(bounds.tolist()))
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
        self.X = X
        self.xp = namespace(X)
        self.shape = X.shape
        self.dtype = centres_dtype(X.dtype)
        self.weights = weights
        self.sparse = isinstance(X, SparseRows)
        self.blocks = [
            Block(X[start:stop], self._weights_of(start, stop), start, place=place.after(start))
            for start, stop in pairwise([0, *cuts, len(X)])
            if start < stop
        ]
        self.in_one_block = len(self.blocks) == 1

    def _weights_of(self, start: int, stop: int) -> Array | None:
        return None if self.weights is None else move(self.weights[start:stop], self.xp)

    def map(self, step: Callable[..., T], *args: object) -> Iterable[T]:
        return (step(block, *args) for block in self.blocks)

    def sum(self, step: Callable[..., T], *args: object) -> T:
        return step(self.blocks[0], *args) if self.in_one_block else super().sum(step, *args)

    def take(self, rows: Array) -> Array:
        if isinstance(self.X, SparseRows):
            return self.X[rows.ravel()].dense().reshape(*rows.shape, self.shape[1])
        return cast(gathered(self.X, rows), self.dtype)

    def all_rows(self) -> Array:
        return super().all_rows() if self.sparse else self.X


class _Converted(RowSource):
    """Another source's rows after a conversion: kept whole, or else made again for each step."""

    def __init__(self, parent: RowSource, convert: Convert, dtype: np.dtype, keep: bool) -> None:
        self.xp = parent.xp
        self.shape = parent.shape
        self.dtype = dtype
        self.weights = parent.weights
        self.resident = keep
        self.in_one_block = keep and parent.in_one_block
        self.remote = parent.remote
        self._parent = parent
        self._convert = convert

    def map(self, step: Callable[..., T], *args: object) -> Iterable[T]:
        # A worker cannot answer with a generator.
        collect: Callable[[Iterator[T]], Iterable[T]] = iter
        if self.remote:
            collect = list
        return chain.from_iterable(self._parent.map(self._on_slabs(step, collect), *args))

    def each(self, step: Callable[..., None], *args: object) -> None:
        self._parent.each(self._on_slabs(step, _exhaust), *args)

    def sum(self, step: Callable[..., T], *args: object) -> T:
        return self._parent.sum(self._on_slabs(step, total), *args)

    def take(self, rows: Array) -> Array:
        if self._parent.sparse:
            nbytes = 24 * rows.size * self.shape[1]
            advice = "The metrics 'euclidean' and 'cosine' keep the rows sparse."
            memory.check_free(self.xp, nbytes, "A dense sample of the sparse rows", advice)
        return cast(self._convert(self._parent.take(rows), None), self.dtype)

    def _on_slabs(self, step: Callable[..., Any], collect: Callable[..., T]) -> "_OnSlabs[T]":
        return _OnSlabs(step, collect, self._convert, self.resident)


class _InSlabs(_Converted):
    """A conversion that changes no value."""

    def minibatch(self, rows: Array) -> Array:
        return readable(self._parent.minibatch(rows))


def _exhaust(results: Iterator[None]) -> None:
    for _ in results:
        pass


@dataclass
class _Slab:
    """The part of a block that is converted at once."""

    rows: slice
    state: BlockState = field(default_factory=BlockState)
    checked: bool = False
    kept: Array | None = None  # the converted rows


@dataclass(frozen=True)
class _OnSlabs(Generic[T]):
    """Wraps a step so that it sees each converted slab of a block as a block of its own."""

    step: Callable[..., Any]
    collect: Callable[..., T]  # makes the block's result from an iterator of the slabs'
    convert: Convert
    keep: bool

    @property
    def overwrites(self) -> bool:
        return getattr(self.step, "overwrites", False)

    def __call__(self, block: Block, *args: object) -> T:
        slabs = self._slabs(block)
        return self.collect(self.step(self._as_block(block, slab), *args) for slab in slabs)

    def _slabs(self, block: Block) -> list[_Slab]:
        if self.convert not in block.state.slabs:
            n, d = block.X.shape
            parts = [slice(0, n)] if self.keep else memory.tiles(block.xp, 16 * d, n, _SLAB_BYTES)
            block.state.slabs[self.convert] = [_Slab(part) for part in parts]
        return block.state.slabs[self.convert]

    def _as_block(self, block: Block, slab: _Slab) -> Block:
        place = block.place.after(slab.rows.start)
        X = slab.kept
        if X is None:
            # A check waits for the device, so the rows get only one.
            X = self.convert(block.X[slab.rows], None if slab.checked else place)
            slab.checked = True
        if self.keep:
            slab.kept = X
        weights = None if block.weights is None else block.weights[slab.rows]
        return Block(X, weights, block.start + slab.rows.start, slab.state, place)
