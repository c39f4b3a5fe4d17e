"""Host arrays that are read where they lie, a block at a time: memory maps, and narrow numbers."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array
from gpuclust.data.copying import gathered
from gpuclust.data.sources import Block, Place, RowSource, by_block, centres_dtype

T = TypeVar("T")


class Part(NamedTuple):
    """Consecutive rows. The parts of a source have one width and dtype."""

    rows: Array
    place: Place = Place()


class PartsSource(RowSource):
    resident = False

    def __init__(
        self, parts: Sequence[Part], weights: np.ndarray | None, block_rows: int | None = None
    ) -> None:
        first, self._arrays = parts[0].rows, [part.rows for part in parts]
        *starts, n = np.cumsum([0, *map(len, self._arrays)]).tolist()
        self.xp, self.shape, self.weights = np, (n, first.shape[1]), weights
        self.dtype, self._starts = centres_dtype(first.dtype), np.array(starts)
        step = block_rows or next(memory.slabs(np, first[0].nbytes + 16, n)).stop
        self.blocks = [
            Block(rows[at : at + step], None, start + at, place=place.after(at))
            for (rows, place), start in zip(parts, starts, strict=True)
            for at in range(0, len(rows), step)
        ]
        if weights is not None:
            for block in self.blocks:
                block.weights = weights[block.start : block.start + len(block.X)]

    def map(self, step: Callable[..., T], *args: Any) -> Iterable[T]:
        return (step(block, *args) for block in self.blocks)

    def take(self, rows: Array) -> Array:
        found = np.empty((rows.size, self.shape[1]), self.dtype)
        for part, places, own in by_block(self._starts, rows):
            found[places] = gathered(self._arrays[part], own)
        return found.reshape(*rows.shape, self.shape[1])
