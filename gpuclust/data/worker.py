"""Blocks that lie on the workers of a Dask cluster: the workers' side. See `cluster.py`."""

import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array, gpu_of, move, to_host
from gpuclust.backend.choice import running_on
from gpuclust.backend.settings import Settings, config
from gpuclust.data.copying import gathered
from gpuclust.data.sources import Block, Place


class Call(NamedTuple):
    """A step, with its arguments as they were when it was asked for."""

    step: Callable[..., Any]
    pickled_args: bytes

    @classmethod
    def of(cls, step: Callable[..., Any], args: tuple[object, ...]) -> "Call":
        """Pickling copies the arrays, which the caller may update in place afterwards."""
        return cls(step, pickle.dumps(args))


class Order(NamedTuple):
    """Calls that take a block's state from having seen `before` calls to having seen `after`."""

    job: str
    calls: list[Call]
    before: int
    after: int
    dtype: np.dtype  # of the stored rows
    settings: Settings


class StateIsElsewhere:
    """A worker's answer when it does not hold the state that an order starts from."""


class _Held(NamedTuple):
    calls_seen: int
    block: Block  # without its rows, which Dask keeps and may spill to disk


_held: dict[tuple[str, int], _Held] = {}  # by job and first row


def follow(X: Array, start: int, weights: Array | None, sent: bytes) -> object:
    """Make a pickled order's calls on a block, and answer with the result of the last."""
    order: Order = pickle.loads(sent)
    # Taken out while it changes, so that a call that fails leaves no half-updated state.
    held = _held.pop((order.job, start), None)
    with (
        running_on(_backend_of(X), X, work=0) as xp,
        config(kernels=order.settings.kernels, memory_limit=order.settings.memory_limit),
    ):
        to_this_side = partial(move, xp=xp)
        if order.before == 0:
            no_rows = np.empty((0, 0))
            block = Block(no_rows, _moved(weights, to_this_side), start, place=Place("X", start))
        elif held is not None and held.calls_seen == order.before:
            block = held.block
        else:
            return StateIsElsewhere
        with_rows = replace(block, X=xp.ascontiguousarray(X, order.dtype))  # shares the state
        for call in order.calls:
            args = _moved(pickle.loads(call.pickled_args), to_this_side)
            result = call.step(with_rows, *args)
        _held[order.job, start] = _Held(order.after, block)
        return _moved(result, to_host)


def listed_rows(X: Array, rows: Array) -> Array:
    """Some rows of a block, on the host."""
    with running_on(_backend_of(X), X, work=0):
        return to_host(gathered(X, rows))


def forget(job: str) -> None:
    """Drop the state of a job's blocks."""
    for key in list(_held):
        if key[0] == job:
            _held.pop(key, None)


def bytes_in(value: object) -> int:
    """The size of the arrays in a result."""
    if isinstance(value, tuple | list):
        return sum(map(bytes_in, value))
    return getattr(value, "nbytes", 0)


def _backend_of(X: Array) -> str:
    return "numpy" if gpu_of(X) is None else "cupy"


def _moved(value: Any, to_side: Callable[[Array], Array]) -> Any:
    """`value`, with each array in its tuples and lists moved."""
    if isinstance(value, tuple | list):
        items = [_moved(item, to_side) for item in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    if isinstance(value, np.ndarray) or gpu_of(value) is not None:
        return to_side(value)
    return value
