"""Rows of zeros under the cosine metric, such as empty documents.

They have no direction. So a fit gives them weight 0, and they belong to no cluster.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.data.extent import Extent
from gpuclust.data.sources import Block, RowSource
from gpuclust.distance.unit import lacks_direction, rows_without_direction

T = TypeVar("T")

NO_CLUSTER = -1  # the label of such a row
NO_SIMILARITY = 1.0  # its cosine distance to every centre, as in scikit-learn


def find_zero_rows(source: RowSource) -> np.ndarray:
    """Their numbers, on the host."""
    return np.concatenate(list(source.map(_zero_rows)))


def _zero_rows(block: Block) -> np.ndarray:
    return to_host(rows_without_direction(block.X)) + block.start


def weightless(source: RowSource, zero_rows: np.ndarray) -> RowSource:
    """The source, with weight 0 for its rows of zeros, which have these numbers."""
    return _Weightless(source, zero_rows) if len(zero_rows) else source


def filled_in(block: Block, fill: float, step: Callable[..., Array], *args: object) -> Array:
    """A step that gives the per-row result of another, but `fill` for each row of zeros."""
    results = step(block, *args).copy()
    results[rows_without_direction(block.X)] = fill
    return results


class _Weightless(RowSource):
    """Another source, whose blocks reach each step with the weights of their zero rows at 0."""

    def __init__(self, parent: RowSource, zero_rows: np.ndarray) -> None:
        self._parent = parent
        self.xp = parent.xp
        self.shape = parent.shape
        self.dtype = parent.dtype
        self.resident = parent.resident
        self.in_one_block = parent.in_one_block
        self.remote = parent.remote
        self.sparse = parent.sparse
        self.wide = parent.wide
        self.weights = np.ones(parent.shape[0]) if parent.weights is None else parent.weights.copy()
        self.weights[zero_rows] = 0

    def map(self, step: Callable[..., T], *args: object) -> Iterable[T]:
        return self._parent.map(_Reweighted(step), *args)

    def each(self, step: Callable[..., None], *args: object) -> None:
        self._parent.each(_Reweighted(step), *args)

    def sum(self, step: Callable[..., T], *args: object) -> T:
        return self._parent.sum(_Reweighted(step), *args)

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

    @property
    def overwrites(self) -> bool:
        return getattr(self.step, "overwrites", False)

    def __call__(self, block: Block, *args: object) -> T:
        state = block.state
        if not state.cosine_weights.size:
            given = 1.0 if block.weights is None else block.weights
            state.cosine_weights = block.xp.where(lacks_direction(block.X), 0.0, given)
        return self.step(replace(block, weights=state.cosine_weights), *args)
