"""Zero rows: those that are all zeros as the cosine or the correlation metric sees them.

An empty document is one, and under correlation so is any constant row. They have no direction.
So a fit gives them weight 0, and they belong to no cluster.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from gpuclust.backend.arrays import Array, any_true, namespace, to_host
from gpuclust.data.extent import Extent
from gpuclust.data.sources import Block, RowSource
from gpuclust.distance.unit import lacks_direction
from gpuclust.kmeans.geometry import Geometry

T = TypeVar("T")

NO_CLUSTER = -1  # the label of such a row
NO_SIMILARITY = 1.0  # its distance to every centre, as in scikit-learn


def find_zero_rows(source: RowSource, geometry: Geometry) -> np.ndarray:
    """Their numbers, on the host. Those of a stack run on from one problem to the next."""
    if not geometry.on_sphere:
        return np.empty(0, "int64")
    return np.concatenate(list(source.map(_zero_rows, geometry)))


def _zero_rows(block: Block, geometry: Geometry) -> np.ndarray:
    return to_host(places_of(geometry.lacks_direction(block.X).reshape(-1))) + block.start


def places_of(is_zero_row: Array) -> Array:
    """Where the mask is set. It seldom is, and on a GPU a listing takes seconds to compile."""
    xp = namespace(is_zero_row)
    return xp.nonzero(is_zero_row)[0] if any_true(is_zero_row) else xp.empty(0, "int64")


def weightless(source: RowSource, zero_rows: np.ndarray, geometry: Geometry) -> RowSource:
    """The source, with weight 0 for its zero rows, which have these numbers."""
    return _Weightless(source, zero_rows, geometry) if len(zero_rows) else source


def filled_in(block: Block, fill: float, step: Callable[..., Array], *args: object) -> Array:
    """A step that gives the per-row result of another, but `fill` for prepared zero rows."""
    results = step(block, *args).copy()
    results[lacks_direction(block.X)] = fill
    return results


class _Weightless(RowSource):
    """Another source, whose blocks reach each step with the weights of their zero rows at 0."""

    def __init__(self, parent: RowSource, zero_rows: np.ndarray, geometry: Geometry) -> None:
        self._parent = parent
        self._geometry = geometry
        self.xp = parent.xp
        self.stack = parent.stack
        self.shape = parent.shape
        self.dtype = parent.dtype
        self.resident = parent.resident
        self.in_one_block = parent.in_one_block
        self.remote = parent.remote
        self.sparse = parent.sparse
        self.wide = parent.wide
        self.weights = np.ones((*parent.stack, parent.shape[0]))
        if parent.weights is not None:
            self.weights[...] = parent.weights
        self.weights.flat[zero_rows] = 0

    def map(self, step: Callable[..., T], *args: object) -> Iterable[T]:
        return self._parent.map(_Reweighted(step, self._geometry), *args)

    def each(self, step: Callable[..., None], *args: object) -> None:
        self._parent.each(_Reweighted(step, self._geometry), *args)

    def sum(self, step: Callable[..., T], *args: object) -> T:
        return self._parent.sum(_Reweighted(step, self._geometry), *args)

    def take(self, rows: Array) -> Array:
        return self._parent.take(rows)

    def subset(self, rows: Array) -> Array:
        return self._parent.subset(rows)

    @property
    def extent(self) -> Extent:
        return self._parent.extent


@dataclass(frozen=True)
class _Reweighted(Generic[T]):
    """Wraps a step for `_Weightless`."""

    step: Callable[..., T]
    geometry: Geometry

    @property
    def overwrites(self) -> bool:
        return getattr(self.step, "overwrites", False)

    def __call__(self, block: Block, *args: object) -> T:
        state = block.state
        if not state.sphere_weights.size:
            given = 1.0 if block.weights is None else block.weights
            state.sphere_weights = block.xp.where(
                self.geometry.lacks_direction(block.X), 0.0, given
            )
        return self.step(replace(block, weights=state.sphere_weights), *args)
