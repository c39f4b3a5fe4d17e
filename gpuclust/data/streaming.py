"""Host rows on a GPU that cannot hold them: the first blocks stay there, and the rest go by."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any, TypeVar

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace
from gpuclust.data.copying import copied
from gpuclust.data.parts import Part, PartsSource
from gpuclust.data.sources import Block

T = TypeVar("T")

_BLOCK_BYTES = 128 << 20
_STATE_BYTES = 24  # per row: labels in play and finished, a seeding's distances, and the weight
_SHARE = 0.75  # of free memory; the rest is for the kernels' tiles


class _Slot:
    """A pinned buffer and a device buffer, each with the event after which it may be reused."""

    def __init__(self, xp: Namespace, shape: tuple[int, int], dtype: np.dtype) -> None:
        self._xp, self._rows = xp, xp.empty(shape, dtype)
        pinned = xp.cuda.alloc_pinned_memory(self._rows.nbytes)
        self._pinned = np.frombuffer(pinned, dtype, self._rows.size).reshape(shape)
        # The pool may have handed out memory that work on the current stream still uses.
        self._arrived = self._used = xp.cuda.get_current_stream().record()

    def send(self, rows: np.ndarray, stream: Any) -> None:
        self._arrived.synchronize()
        staged = copied(rows, self._pinned[: len(rows)])
        stream.wait_event(self._used)
        self._rows[: len(rows)].set(staged, stream=stream)
        self._arrived = stream.record()

    def receive(self, count: int) -> Array:
        self._xp.cuda.get_current_stream().wait_event(self._arrived)
        return self._rows[:count]

    def release(self) -> None:
        self._used = self._xp.cuda.get_current_stream().record()


class StreamedSource(PartsSource):
    """Each block is on its way, on a stream of its own, while the one before it is worked on."""

    def __init__(self, parts: Sequence[Part], weights: np.ndarray | None, xp: Namespace) -> None:
        n, first = sum(len(part.rows) for part in parts), parts[0].rows
        stored = first.dtype.newbyteorder("=") if first.itemsize <= 8 else np.dtype("float64")
        free, row_bytes = memory.free(xp), stored.itemsize * first.shape[1]
        advice = "Use backend='numpy', or Dask with several GPUs."
        memory.check_free(xp, 8 * n + 2 * row_bytes, f"Labelling {n:,} rows", advice)
        block_rows = min(max(min(_BLOCK_BYTES, free // 16) // row_bytes, 1), n)
        super().__init__(parts, weights, block_rows)
        self.xp, self._stream = xp, xp.cuda.Stream(non_blocking=True)
        self._slots = [_Slot(xp, (block_rows, first.shape[1]), stored) for _ in range(2)]
        room = (_SHARE * free - _STATE_BYTES * n) // row_bytes - 2 * block_rows
        self._staying = sum(block.start + len(block.X) <= room for block in self.blocks)
        self.resident = self._staying == len(self.blocks)
        for block in self.blocks:
            block.weights = None if block.weights is None else xp.asarray(block.weights)
        for block, sent in zip(self.blocks, self._sent(self.blocks[: self._staying]), strict=False):
            block.X = sent.X.copy()

    def map(self, step: Callable[..., T], *args: Any) -> Iterable[T]:
        yield from (step(block, *args) for block in self.blocks[: self._staying])
        yield from (step(block, *args) for block in self._sent(self.blocks[self._staying :]))

    def take(self, rows: Array) -> Array:
        return self.xp.asarray(super().take(rows))

    def close(self) -> None:
        """Wait for copies under way, whose buffers are about to go back to the pools."""
        self._stream.synchronize()

    def _sent(self, blocks: list[Block]) -> Iterator[Block]:
        """The blocks with their rows on the device, each valid until the next is asked for."""
        turns = list(zip(blocks, cycle(self._slots)))
        for slot in self._slots:
            slot.release()
        for b, (block, slot) in enumerate(turns):
            for coming, its_slot in turns[b + (b > 0) : b + 2]:
                its_slot.send(coming.X, self._stream)
            yield replace(block, X=slot.receive(len(block.X)))
            slot.release()
