"""Getting checked rows ready for a metric's kernels."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from math import prod
from typing import TypeVar

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory, threads
from gpuclust.backend.arrays import Array, Namespace, cast, move, namespace, to_host
from gpuclust.data.checks import without_gaps
from gpuclust.data.extent import Extent, extent_of, joined
from gpuclust.distance.gaps import check_common_columns, suggesting_metrics
from gpuclust.distance.unit import unit_rows
from gpuclust.formulas.metrics import Metric

T = TypeVar("T")

_PART = 120_000  # numbers that stay in cache through several NumPy calls
_SAFE_MAGNITUDES = 1e-100, 1e100  # between these, no row's squared norm under- or overflows
_FLOAT32_SAFE = 1e15  # up to here, no distance overflows float32
_WIDEST_EXPONENT = 400  # of magnitudes whose differences can be squared and summed


def batch_shape(X: Array, Y: Array) -> tuple[int, ...]:
    """The leading axes of a result for X (..., n, d) and Y (..., m, d)."""
    if X.shape[-1] != Y.shape[-1]:
        raise ValueError(
            f"X and Y must have the same number of columns; got {X.shape[-1]} and {Y.shape[-1]}."
        )
    x_batch = X.shape[:-2]
    y_batch = Y.shape[:-2]
    if x_batch == y_batch:
        return x_batch
    try:
        return np.broadcast_shapes(x_batch, y_batch)
    except ValueError:
        raise ValueError(
            f"The batch axes of X and Y do not match: {x_batch} and {y_batch}."
        ) from None


def stacked(X: Array, batch: tuple[int, ...]) -> Array:
    """X with one batch axis, of length 1 or that of the whole `batch`."""
    if X.ndim == 2:
        return X[None]
    if prod(X.shape[:-2]) not in (1, prod(batch)):
        xp = namespace(X)
        X = xp.ascontiguousarray(xp.broadcast_to(X, batch + X.shape[-2:]))
    return X.reshape(-1, *X.shape[-2:])


def prepared(sides: Sequence[Array], metric: Metric, xp: Namespace) -> tuple[list[Array], Extent]:
    """X, and maybe Y, as the metric compares them: in `xp` and in one dtype. Also their extent."""
    if metric.least_common:
        return _prepared_with_gaps(sides, metric, xp)
    dtype = np.result_type(*(side.dtype for side in sides))
    named = {name: cast(move(side, xp), dtype) for name, side in zip("XY", sides, strict=False)}
    with suggesting_metrics():
        extent = joined([extent_of(side, name) for name, side in named.items()])
    if metric.prepare is None and not metric.unit_length:
        extent.check_power(metric.power)
        return list(named.values()), extent
    extreme = is_extreme(extent)
    ready = [_prepared_in_parts(side, metric, name, extreme) for name, side in named.items()]
    return ready, joined([extent_of(side) for side in ready])


def is_extreme(extent: Extent) -> bool:
    """Whether squares may under- or overflow."""
    lowest, highest = _SAFE_MAGNITUDES
    return bool(extent.least.min() < lowest or extent.largest.max() > highest)


def _prepared_with_gaps(
    sides: Sequence[Array], metric: Metric, xp: Namespace
) -> tuple[list[Array], Extent]:
    """`prepared` in float64, for a metric that allows gaps. In the extent they count as 0."""
    ready = [cast(metric.prepare(side) if metric.prepare else side, "float64") for side in sides]
    named = zip(ready, "XY", strict=False)
    extent = joined([extent_of(without_gaps(side), name) for side, name in named])
    if metric.undefined_for != "constant":
        extent.check_power(2)
    elif is_extreme(extent):
        ready = [_in_safe_range(to_host(side)) for side in ready]
    check_common_columns(ready, metric, xp)
    return [move(side, xp) for side in ready], extent


def _in_safe_range(X: Array) -> Array:
    """Each row times a power of two, which changes no correlation.

    A value that is 2 ** 800 times smaller than its row's largest becomes 0.
    """
    _, exponents = np.frexp(np.abs(without_gaps(X)).max(axis=-1, keepdims=True))
    X = np.ldexp(X, _WIDEST_EXPONENT - exponents)
    X[np.abs(X) < 2.0**-_WIDEST_EXPONENT] = 0
    return X


def _prepared_in_parts(X: Array, metric: Metric, name: str, extreme: bool) -> Array:
    """`prepared_rows`, which for a large array on the host runs on cache-sized parts."""
    if namespace(X) is np and X.size >= 4 * _PART:
        rows = X.reshape(-1, X.shape[-1])
        out = np.empty(rows.shape)

        def task(start: int, stop: int) -> None:
            part = out[start:stop]
            part[...] = rows[start:stop]  # which brings it into the cache
            # NumPy skips this second copy if the rows were prepared in place.
            part[...] = prepared_rows(part, metric, name, extreme, out=part)

        # An error here counts rows from the start of its part. The call below names the right one.
        with suppress(ValueError):
            in_parts(task, rows)
            return out.reshape(X.shape)
    return prepared_rows(X, metric, name, extreme)


def prepared_rows(
    X: Array, metric: Metric, name: str, extreme: bool, out: Array | None = None, first_row: int = 0
) -> Array:
    """`extreme` says that squares may under- or overflow. The result may be put in `out`."""
    if metric.prepare is not None:
        X = metric.prepare(X)
    if not metric.unit_length:
        return X
    if extreme:  # scaling a row by a power of two changes no digit of its direction
        xp = namespace(X)
        _, exponents = xp.frexp(xp.abs(X).max(axis=-1, keepdims=True))
        X = xp.ldexp(X, -exponents)
    problem = f"{metric.undefined_for}, so its {metric.name} distance is undefined"
    return unit_rows(X, name, first_row, problem, out)


def in_parts(task: Callable[[int, int], T], rows: Array) -> list[T]:
    """`task(start, stop)` over the rows: on the host on all threads, in cache-sized parts."""
    xp = namespace(rows)
    parts = list(memory.tiles(xp, 8 * rows.shape[1], len(rows), host_bytes=8 * _PART))
    if xp is np:
        return threads.run(task, [range(part.start, part.stop) for part in parts])
    return [task(part.start, part.stop) for part in parts]


def check_output(extent: Extent, metric: Metric, dtype: np.dtype) -> None:
    """Refuse distances that a float32 result cannot hold."""
    if dtype != np.float32 or extent.largest.max() <= _FLOAT32_SAFE:
        return
    lowest, highest = extent.lowest[None], extent.highest[None]
    if metric.least_common:  # the widest column may be the only one that two rows share
        widest = (highest - lowest).argmax()
        lowest, highest = lowest[:, widest, None], highest[:, widest, None]
    first = np.zeros(1, "int64")
    rank = kernels.pairs(lowest, highest, metric, first, first[None])[0, 0]
    diameter = metric.finish(np, rank, len(extent.lowest), metric.power)
    if diameter > float(np.finfo(dtype).max):
        raise ValueError("These distances overflow float32. Pass the data as float64.")
