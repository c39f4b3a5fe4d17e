"""Blocks that lie on the workers of a Dask cluster: the client's side.

Per-row state stays on the worker, out of the scheduler's sight. The client logs the steps, and a
worker that lacks a block's state, as after another's death, rebuilds it by running them again.
`worker.py` has the workers' side.
"""

import pickle
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeAlias, TypeVar

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.backend.optional import require
from gpuclust.backend.settings import settings
from gpuclust.data import worker
from gpuclust.data.sources import RowSource, by_block, centres_dtype
from gpuclust.data.worker import Call, Order, StateIsElsewhere

T = TypeVar("T")
# Dask is optional, so its classes are named and not imported.
Client: TypeAlias = Any
Future: TypeAlias = Any
DaskArray: TypeAlias = Any

_USABLE_SHARE = 0.6  # of the workers' memory, for the rows and any copies of them

# A step's result for one block can be as large as the centres, so only some may exist at once.
_PENDING_BYTES = 256 << 20  # of results that are asked for and not yet fetched
_PENDING_PER_THREAD = 2  # results, however large, so that no worker runs out of work
_FETCHED_BYTES = 32 << 20  # of results that are fetched at once
_FETCHED_FIRST = 4  # results, before their size is known


class ClusterSource(RowSource):
    """The blocks of a Dask array, computed once and kept on the workers."""

    remote = True

    def __init__(self, client: Client, array: DaskArray) -> None:
        """`array` has one chunk across."""
        self._client = client
        self._job = uuid.uuid4().hex
        self._stored_dtype = array.dtype
        self._threads = sum(client.nthreads().values())

        futures = _persisted_blocks(client, array)
        self.lengths = list(array.chunks[0])  # of all blocks, empty ones too
        if np.isnan(self.lengths).any():
            self.lengths = client.gather(client.map(len, futures))
        *starts, n = np.cumsum([0, *self.lengths]).tolist()
        self._blocks: dict[int, Future] = {  # by first row
            start: future
            for start, future, length in zip(starts, futures, self.lengths, strict=True)
            if length
        }

        self.xp = np
        self.shape = n, int(array.shape[1])
        self.dtype = centres_dtype(array.dtype)
        self.weights = None
        stored_bytes = n * array.shape[1] * array.itemsize
        self._room = _USABLE_SHARE * _memory_of(client) - stored_bytes
        self.resident = self.has_room(stored_bytes)

        self._log: list[Call] = []  # enough of the calls so far to rebuild a block's state
        self._deferred: list[Call] = []
        self._calls_made = 0

    def has_room(self, nbytes: int) -> bool:
        return nbytes <= self._room

    def each(self, step: Callable[..., None], *args: object) -> None:
        # It goes with the next step that has a result, which saves a round trip.
        self._deferred.append(Call.of(step, args))

    def map(self, step: Callable[..., T], *args: object) -> Iterable[T]:
        calls = [*self._deferred, Call.of(step, args)]
        self._deferred = []
        for call in calls:
            self._add_to_log(call)
        before = self._calls_made
        self._calls_made += len(calls)
        order = Order(self._job, calls, before, self._calls_made, self._stored_dtype, settings())
        from_scratch = order._replace(calls=list(self._log), before=0)
        return self._results(order, from_scratch)

    def _add_to_log(self, call: Call) -> None:
        """Log a call, and keep a long run of a step that `overwrites` from growing the log."""
        last_three = [earlier.step for earlier in self._log[-3:]]
        if last_three == [call.step] * 3 and getattr(call.step, "overwrites", False):
            # The last one stays, as this call's result depends on the state that it left.
            del self._log[-2]
        self._log.append(call)

    def _results(self, order: Order, from_scratch: Order) -> Iterator[Any]:
        """Each block's result, in row order. The workers stay a bounded way ahead."""
        unasked = iter(self._blocks)
        pending: deque[tuple[int, Future]] = deque()
        least_pending = max(_PENDING_PER_THREAD * self._threads, _FETCHED_FIRST)
        most_pending = least_pending
        most_fetched = _FETCHED_FIRST
        largest = 1  # bytes of a result
        while True:
            starts = list(islice(unasked, max(most_pending - len(pending), 0)))
            pending.extend(zip(starts, self._submit(starts, order), strict=True))
            if not pending:
                return
            count = min(most_fetched, len(pending))
            results = self._fetch(dict(pending.popleft() for _ in range(count)), from_scratch)
            largest = max(largest, *map(worker.bytes_in, results))
            most_pending = max(least_pending, _PENDING_BYTES // largest)
            most_fetched = max(1, _FETCHED_BYTES // largest)
            while results:
                yield results.popleft()

    def _fetch(self, futures: dict[int, Future], from_scratch: Order) -> deque[Any]:
        """The results of these blocks, asking again for those whose state has been lost."""
        answers = dict(zip(futures, self._client.gather(list(futures.values())), strict=True))
        lost = [start for start, answer in answers.items() if answer is StateIsElsewhere]
        if lost:
            rebuilt = self._client.gather(self._submit(lost, from_scratch))
            answers.update(zip(lost, rebuilt, strict=True))
        return deque(answers.values())

    def _submit(self, starts: Sequence[int], order: Order) -> list[Future]:
        if not starts:
            return []
        blocks = [self._blocks[start] for start in starts]
        weights: list[Array | None] = [None] * len(starts)
        if order.before == 0 and self.weights is not None:  # later, they are part of the state
            cuts = list(self._blocks)[1:]
            by_start = dict(zip(self._blocks, np.split(self.weights, cuts), strict=True))
            weights = [by_start[start] for start in starts]
        # As bytes, or Dask would search the order's tuples and lists for tasks.
        sent = pickle.dumps(order)
        return self._client.map(
            worker.follow, blocks, starts, weights, sent=sent, key="kmeans", pure=False
        )

    def take(self, rows: Array) -> Array:
        blocks = list(self._blocks.values())
        numbers, places, own_rows = zip(*by_block(np.array(list(self._blocks)), rows), strict=True)
        holders = [blocks[number] for number in numbers]
        futures = self._client.map(worker.listed_rows, holders, own_rows, pure=False)
        found = np.empty((rows.size, self.shape[1]), self.dtype)
        for where, part in zip(places, self._client.gather(futures), strict=True):
            found[where] = part
        return found.reshape(*rows.shape, self.shape[1])

    def close(self) -> None:
        """Free the state on the workers."""
        if self._calls_made and self._client.status == "running":
            self._client.run(worker.forget, self._job, on_error="ignore")


def _persisted_blocks(client: Client, array: DaskArray) -> list[Future]:
    """A future for each block, in row order."""
    distributed = require("distributed", "distributed", "A cluster")
    futures = distributed.futures_of(client.persist(array))
    return sorted(futures, key=lambda future: future.key[1])  # a key is (name, row, column)


def _memory_of(client: Client) -> float:
    """The bytes that the workers have, if each has as little as the smallest."""
    listed = client.scheduler_info()["workers"].values()  # the first few only
    smallest = min((info["memory_limit"] or np.inf for info in listed), default=0)
    return smallest * len(client.nthreads())
