"""Getting checked rows ready for a metric's kernels."""

from collections.abc import Callable, Sequence
from math import prod
from typing import TypeVar

import numpy as np

from gpuclust.backend import memory, threads
from gpuclust.backend.arrays import Array, Namespace, move, namespace
from gpuclust.data.extent import Extent, extent_of, joined
from gpuclust.formulas.metrics import Metric

T = TypeVar("T")

_PART = 120_000  # numbers


def batch_shape(X: Array, Y: Array) -> tuple[int, ...]:
    """The leading axes of a result for X (..., n, d) and Y (..., m, d)."""
    if X.shape[-1] != Y.shape[-1]:
        raise ValueError(
            f"X and Y must have the same number of columns; got {X.shape[-1]} and {Y.shape[-1]}."
        )
    try:
        return X.shape[:-2] if X.shape[:-2] == Y.shape[:-2] else _broadcast(X, Y)
    except ValueError:
        raise ValueError(
            f"The batch axes of X and Y do not match: {X.shape[:-2]} and {Y.shape[:-2]}."
        ) from None


def _broadcast(X: Array, Y: Array) -> tuple[int, ...]:
    return np.broadcast_shapes(X.shape[:-2], Y.shape[:-2])


def stacked(X: Array, batch: tuple[int, ...]) -> Array:
    """X with one batch axis, of length 1 or that of the whole `batch`."""
    if prod(X.shape[:-2]) not in (1, prod(batch)):
        xp = namespace(X)
        X = xp.ascontiguousarray(xp.broadcast_to(X, batch + X.shape[-2:]))
    return X.reshape(-1, *X.shape[-2:])


def prepared(sides: Sequence[Array], metric: Metric, xp: Namespace) -> tuple[list[Array], Extent]:
    """X, and maybe Y, on the side of `xp` and in one dtype as the metric compares them."""
    dtype = np.result_type(*(side.dtype for side in sides))
    sides = [move(side, xp).astype(dtype, copy=False) for side in sides]
    extent = joined([extent_of(side, name) for side, name in zip(sides, "XY", strict=False)])
    if metric.prepare is not None:
        sides = [
            _by_parts(metric.prepare, side, name) for side, name in zip(sides, "XY", strict=False)
        ]
        return sides, joined([extent_of(side) for side in sides])
    extent.check_power(metric.power)
    return sides, extent


def in_parts(task: Callable[[int, int], T], rows: Array) -> list[T]:
    """`task(start, stop)` over the rows: on the host on all threads, in cache-sized parts."""
    xp = namespace(rows)
    parts = memory.tiles(xp, 8 * rows.shape[1], len(rows), 8 * _PART)
    spans = [range(part.start, part.stop) for part in parts]
    return threads.run(task, spans) if xp is np else [task(span.start, span.stop) for span in spans]


def _by_parts(prepare: Callable[[Array, str], Array], X: Array, name: str) -> Array:
    """`prepare(X, name)`; on the host, a few rows at a time so that they stay in cache."""
    if namespace(X) is not np or X.size < 4 * _PART:
        return prepare(X, name)
    rows, out = X.reshape(-1, X.shape[-1]), np.empty(X.shape)

    def task(start: int, stop: int) -> None:
        out.reshape(rows.shape)[start:stop] = prepare(rows[start:stop], name)

    try:
        in_parts(task, rows)
    except ValueError:
        pass  # it named a row of its part; the whole names the right one
    else:
        return out
    return prepare(X, name)


def check_output(extent: Extent, metric: Metric, dtype: np.dtype) -> None:
    """Refuse distances that a float32 result cannot hold."""
    if dtype == np.float32 and extent.largest.max() > 1e15:
        low, high, total = *extent.figures[:2], 0.0
        for term in metric.term(np, low, high, metric.power):
            total = metric.combine(np, total, term)
        if metric.finish(np, total, len(low), metric.power) > float(np.finfo(dtype).max):
            raise ValueError("These distances overflow float32. Pass the data as float64.")
