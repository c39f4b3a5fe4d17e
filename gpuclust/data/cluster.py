"""Blocks that lie on the workers of a Dask cluster.

Per-row state stays on the worker, out of the scheduler's sight. The client logs the steps, and a
worker that lacks a block's state, as after another's death, rebuilds it by running them again.
"""

import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gpuclust.backend.arrays import Array, gpu_of, move, namespace, to_host
from gpuclust.backend.choice import running_on
from gpuclust.backend.optional import require
from gpuclust.backend.settings import Settings, config, settings
from gpuclust.data.copying import gathered
from gpuclust.data.sources import Block, Place, RowSource, by_block, centres_dtype

T = TypeVar("T")

_GATHERED = 64  # results fetched at once
_USABLE_SHARE = 0.6  # of the workers' memory, for the rows and any copies of them

_held: dict[tuple[str, int], tuple[int, Block]] = {}  # on a worker: steps done, and their state


class _Call(NamedTuple):
    step: Callable[..., Any]
    args: tuple[Any, ...]


class _Order(NamedTuple):
    """Calls that take a block's state from having seen `before` steps to having seen `after`."""

    job: str
    calls: list[_Call]
    before: int
    after: int
    dtype: np.dtype
    settings: Settings


class _StateIsElsewhere:
    """A worker's answer when it cannot follow an order."""


class ClusterSource(RowSource):
    remote = True

    def __init__(self, client: Any, array: Any) -> None:
        """`array` has one chunk across. Its blocks are computed once and stay on the workers."""
        self._client, self._job, self._stored = client, uuid.uuid4().hex, array.dtype
        futures = require("distributed", "distributed", "A cluster").futures_of(
            client.persist(array)
        )
        futures = sorted(futures, key=lambda future: future.key[1])
        self.lengths = list(array.chunks[0])
        if np.isnan(self.lengths).any():
            self.lengths = client.gather(client.map(len, futures))
        *starts, n = np.cumsum([0, *self.lengths]).tolist()
        self._blocks = {
            a: f for a, f, rows in zip(starts, futures, self.lengths, strict=True) if rows
        }
        self.xp, self.shape, self.weights = np, (n, int(array.shape[1])), None
        self.dtype = centres_dtype(array.dtype)
        stored = n * array.shape[1] * array.itemsize
        self._room = _USABLE_SHARE * _memory_of(client) - stored
        self.resident = self.has_room(stored)
        self._log: list[_Call] = []
        self._waiting: list[_Call] = []
        self._done = 0

    def has_room(self, nbytes: int) -> bool:
        return nbytes <= self._room

    def each(self, step: Callable[..., None], *args: Any) -> None:
        self._waiting.append(_Call(step, args))  # goes with the next step, to save a round trip

    def map(self, step: Callable[..., T], *args: Any) -> Iterable[T]:
        calls, self._waiting = [*self._waiting, _Call(step, args)], []
        for call in calls:
            repeats = [earlier.step for earlier in self._log[-3:]] == [call.step] * 3
            if repeats and getattr(call.step, "overwrites", False):
                del self._log[-2]  # this call's result depends on the state that the last left
            self._log.append(call)
        before, self._done = self._done, self._done + len(calls)
        order = _Order(self._job, calls, before, self._done, self._stored, settings())
        return self._answers(order)

    def _answers(self, order: _Order) -> Iterator[Any]:
        starts, replay = list(self._blocks), order._replace(calls=list(self._log), before=0)
        futures = self._submit(starts, order)
        while futures:
            answers = dict(zip(starts, self._client.gather(futures[:_GATHERED]), strict=False))
            del starts[:_GATHERED], futures[:_GATHERED]
            if lost := [a for a, answer in answers.items() if answer is _StateIsElsewhere]:
                answers.update(
                    zip(lost, self._client.gather(self._submit(lost, replay)), strict=True)
                )
            yield from answers.values()

    def _submit(self, starts: list[int], order: _Order) -> list[Any]:
        weights: list[Any] = [None] * len(starts)
        if order.before == 0 and self.weights is not None:
            own = dict(
                zip(self._blocks, np.split(self.weights, list(self._blocks)[1:]), strict=True)
            )
            weights = [own[start] for start in starts]
        blocks, sent = [self._blocks[start] for start in starts], pickle.dumps(order)
        return self._client.map(
            _follow, blocks, starts, weights, sent=sent, key="kmeans", pure=False
        )

    def take(self, rows: Array) -> Array:
        found, blocks = (
            np.empty((rows.size, self.shape[1]), self.dtype),
            list(self._blocks.values()),
        )
        numbers, places, own = zip(*by_block(np.array(list(self._blocks)), rows), strict=True)
        futures = self._client.map(_rows, [blocks[b] for b in numbers], own, pure=False)
        found[np.concatenate(places)] = np.concatenate(self._client.gather(futures))
        return found.reshape(*rows.shape, self.shape[1])

    def close(self) -> None:
        """Free the state on the workers."""
        if self._done and self._client.status == "running":
            self._client.run(_forget, self._job, on_error="ignore")


def _memory_of(client: Any) -> float:
    some = [
        worker["memory_limit"] or np.inf for worker in client.scheduler_info()["workers"].values()
    ]
    return min(some, default=0) * len(client.nthreads())


def _follow(X: Array, start: int, weights: np.ndarray | None, sent: bytes) -> Any:
    """On a worker: make an order's calls on a block, and answer with the result of the last."""
    order, xp = pickle.loads(sent), namespace(X)
    done, block = _held.pop((order.job, start), (0, None))
    if done != order.before and order.before:
        return _StateIsElsewhere
    wanted = order.settings
    with (
        running_on("numpy" if xp is np else "cupy", X, 0),
        config(kernels=wanted.kernels, memory_limit=wanted.memory_limit),
    ):
        if block is None or not order.before:
            block = Block(
                None, _moved(weights, partial(move, xp=xp)), start, place=Place("X", start)
            )
        own = replace(block, X=xp.ascontiguousarray(X, order.dtype))
        for step, args in order.calls:
            result = step(own, *_moved(args, partial(move, xp=xp)))
        _held[order.job, start] = order.after, block
        return _moved(result, to_host)


def _moved(value: Any, to_side: Callable[[Array], Array]) -> Any:
    """`value`, with each array in its tuples and lists moved."""
    if isinstance(value, tuple | list):
        items = [_moved(item, to_side) for item in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    return to_side(value) if isinstance(value, np.ndarray) or gpu_of(value) is not None else value


def _rows(X: Array, rows: np.ndarray) -> np.ndarray:
    with running_on("numpy" if gpu_of(X) is None else "cupy", X, 0):
        return to_host(gathered(X, rows))


def _forget(job: str) -> None:
    for key in list(_held):
        if key[0] == job:
            _held.pop(key, None)
