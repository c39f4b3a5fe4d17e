"""Host rows on a GPU that cannot hold them: the first blocks stay there, and the rest go by."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, move
from gpuclust.data.copying import copied
from gpuclust.data.parts import Part, PartsSource
from gpuclust.data.sources import Block

T = TypeVar("T")
_Stream: TypeAlias = Any  # CuPy's, which has no type stubs

_BLOCK_BYTES = 128 << 20
_LEAST_BLOCKS = 16  # that must fit in free memory
_SLOTS = 2  # one is worked on while the other is filled
_LABEL_BYTES = 8  # per row, without which no job can run
_STATE_BYTES = 24  # per row: labels in play and finished, a seeding's distances, and the weight
_USABLE_SHARE = 0.75  # of free memory; the rest is for the kernels' tiles


class _Slot:
    """The way of a block to the GPU: a page-locked host buffer, and a buffer on the device.

    Each has an event, after which it may be written again.
    """

    def __init__(self, cupy: Namespace, shape: tuple[int, int], dtype: np.dtype) -> None:
        self._cupy = cupy
        self._on_device = cupy.empty(shape, dtype)
        pinned = cupy.cuda.alloc_pinned_memory(self._on_device.nbytes)
        self._on_host = np.frombuffer(pinned, dtype, self._on_device.size).reshape(shape)
        # The pool may have handed out memory that work on the current stream still uses.
        self._used = cupy.cuda.get_current_stream().record()
        self._arrived = self._used

    def send(self, rows: Array, copy_stream: _Stream) -> None:
        """Start copying host rows here, once the last ones have arrived and been used."""
        self._arrived.synchronize()
        staged = copied(rows, self._on_host[: len(rows)])
        copy_stream.wait_event(self._used)
        self._on_device[: len(rows)].set(staged, stream=copy_stream)
        self._arrived = copy_stream.record()

    def receive(self, count: int) -> Array:
        """The rows that were sent. Work on the current stream will wait for them."""
        self._cupy.cuda.get_current_stream().wait_event(self._arrived)
        return self._on_device[:count]

    def release(self) -> None:
        """Let the rows be overwritten once the work that is queued now has run."""
        self._used = self._cupy.cuda.get_current_stream().record()


class StreamedSource(PartsSource):
    """Each block is on its way, on a stream of its own, while the one before it is worked on."""

    def __init__(self, parts: Sequence[Part], weights: Array | None, xp: Namespace) -> None:
        n = sum(len(part.rows) for part in parts)
        d = parts[0].rows.shape[1]
        dtype = _device_dtype(parts[0].rows.dtype)
        row_bytes = d * dtype.itemsize
        advice = "Use backend='numpy', or Dask with several GPUs."
        least_bytes = _LABEL_BYTES * n + _SLOTS * row_bytes
        memory.check_free(xp, least_bytes, f"Labelling {n:,} rows", advice)

        free = memory.free(xp)
        block_bytes = min(_BLOCK_BYTES, free // _LEAST_BLOCKS)
        block_rows = min(max(block_bytes // row_bytes, 1), n)
        super().__init__(parts, weights, block_rows)
        self.xp = xp
        self._copy_stream = xp.cuda.Stream(non_blocking=True)
        self._slots = [_Slot(xp, (block_rows, d), dtype) for _ in range(_SLOTS)]
        for block in self.blocks:
            if block.weights is not None:
                block.weights = move(block.weights, xp)

        spare_bytes = _USABLE_SHARE * free - _STATE_BYTES * n
        staying_rows = spare_bytes // row_bytes - _SLOTS * block_rows
        self._staying = [b for b in self.blocks if b.start + len(b.X) <= staying_rows]
        self._passing = self.blocks[len(self._staying) :]
        self.resident = not self._passing
        for sent, block in zip(self._sent(self._staying), self._staying, strict=True):
            block.X = sent.X.copy()

    def map(self, step: Callable[..., T], *args: object) -> Iterable[T]:
        for block in self._staying:
            yield step(block, *args)
        for block in self._sent(self._passing):
            yield step(block, *args)

    def take(self, rows: Array) -> Array:
        return move(super().take(rows), self.xp)

    def minibatch(self, rows: Array) -> Array:
        return self.take(rows)

    def close(self) -> None:
        """Wait for copies under way, whose buffers are about to go back to the pools."""
        self._copy_stream.synchronize()

    def _sent(self, blocks: list[Block]) -> Iterator[Block]:
        """The blocks with their rows on the device, each valid until the next is asked for."""
        if not blocks:
            return
        for slot in self._slots:
            slot.release()  # an earlier pass may have been given up part of the way
        self._slots[0].send(blocks[0].X, self._copy_stream)
        for number, block in enumerate(blocks):
            if number + 1 < len(blocks):
                next_slot = self._slots[(number + 1) % _SLOTS]
                next_slot.send(blocks[number + 1].X, self._copy_stream)
            slot = self._slots[number % _SLOTS]
            yield replace(block, X=slot.receive(len(block.X)))
            slot.release()


def _device_dtype(stored: np.dtype) -> np.dtype:
    """A GPU has one byte order, and no long double."""
    return stored.newbyteorder("=") if stored.itemsize <= 8 else np.dtype("float64")
