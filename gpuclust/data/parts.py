"""Host arrays that are read where they lie, a block at a time: memory maps, and short numbers."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array
from gpuclust.data.copying import gathered
from gpuclust.data.sources import Block, Place, RowSource, by_block, centres_dtype

T = TypeVar("T")

_RESULT_BYTES = 16  # per row, for a step's labels and distances


class Part(NamedTuple):
    """Consecutive rows. The parts of a source have one width and dtype."""

    rows: Array
    place: Place = Place()


class PartsSource(RowSource):
    """Parts, each cut into blocks of `block_rows`, or by default into slabs."""

    resident = False

    def __init__(
        self, parts: Sequence[Part], weights: Array | None, block_rows: int | None = None
    ) -> None:
        first = parts[0].rows
        *starts, n = np.cumsum([0, *(len(part.rows) for part in parts)]).tolist()
        self.xp = np
        self.shape = n, first.shape[1]
        self.dtype = centres_dtype(first.dtype)
        self.weights = weights
        self._parts = parts
        self._starts = np.array(starts)
        if block_rows is None:
            block_rows = memory.slab_items(np, first[0].nbytes + _RESULT_BYTES, n)
        self.blocks = []
        for part, part_start in zip(parts, starts, strict=True):
            for offset in range(0, len(part.rows), block_rows):
                X = part.rows[offset : offset + block_rows]
                start = part_start + offset
                own_weights = None if weights is None else weights[start : start + len(X)]
                self.blocks.append(Block(X, own_weights, start, place=part.place.after(offset)))

    def map(self, step: Callable[..., T], *args: object) -> Iterable[T]:
        return (step(block, *args) for block in self.blocks)

    def take(self, rows: Array) -> Array:
        return self._gathered(rows, self.dtype)

    def minibatch(self, rows: Array) -> Array:
        return self._gathered(rows, self._parts[0].rows.dtype)

    def _gathered(self, rows: Array, dtype: np.dtype) -> Array:
        found = np.empty((rows.size, self.shape[1]), dtype)
        for number, places, own_rows in by_block(self._starts, rows):
            found[places] = gathered(self._parts[number].rows, own_rows)
        return found.reshape(*rows.shape, self.shape[1])
