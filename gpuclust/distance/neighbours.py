"""`nearest`: each row's nearest rows, exactly, with no full matrix."""

from math import prod
from typing import Any

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, like, namespace
from gpuclust.backend.choice import running_on
from gpuclust.backend.settings import check_count
from gpuclust.data.checks import as_rows
from gpuclust.distance.prepare import batch_shape, check_output, prepared, stacked
from gpuclust.formulas.metrics import NAMES, Metric, find_metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.records import Points

_SPARE = 2  # candidates beyond k, which let a screen prove its answer


def nearest(
    X: Any,
    Y: Any = None,
    k: int = 1,
    metric: str = "euclidean",
    *,
    backend: str = "auto",
    **options: Any,
) -> tuple[Any, Any]:
    """The `k` nearest rows of `Y` for each row of `X`; without `Y`, the nearest other rows of `X`.

    Parameters are as for `cdist`, but only gpuclust's own metrics are available.

    Returns
    -------
    indices, distances : arrays of shape (..., n, k), nearest first, ties to the lowest index.
    """
    sides = [as_rows(X, "X", batched=True)] + ([] if Y is None else [as_rows(Y, "Y", batched=True)])
    batch, (n, d), m = batch_shape(sides[0], sides[-1]), sides[0].shape[-2:], sides[-1].shape[-2]
    if (k := check_count("k", k)) > m - (Y is None):
        raise ValueError(f"k={k}, but there are only {m - (Y is None)} rows to choose from.")
    if (found := find_metric(metric, options)) is None:
        raise ValueError(f"nearest takes the metrics {', '.join(NAMES)}, and no option but p.")
    dtype, count = np.result_type(*(side.dtype for side in sides)), prod(batch)
    with running_on(backend, sides[0], count * n * m * d, sides[-1].nbytes) as xp:
        memory.check_free(xp, 16 * count * n * k, "This list of neighbours", "Ask for fewer.")
        sides, extent = prepared(sides, found, xp)
        check_output(extent, found, dtype)
        left, right = stacked(sides[0], batch), stacked(sides[-1], batch)
        frame = extent.frame(xp) if found.squares else None
        own = xp.arange(n, dtype="int32") if Y is None else None
        indices, distances = xp.empty((count, n, k), "int64"), xp.empty((count, n, k), dtype)
        for b in range(count):
            queries, columns = Points(left[b % len(left)], own), Points(right[b % len(right)], own)
            for part in memory.slabs(xp, 64 * (k + _SPARE) + 4 * d, n):
                indices[b, part], rank = nearest_rows(queries.take(part), columns, found, k, frame)
                distances[b, part] = found.finish(xp, rank, d, found.power)
        return like(indices.reshape(*batch, n, k), X), like(distances.reshape(*batch, n, k), X)


def nearest_rows(
    queries: Points, columns: Points, metric: Metric, k: int, frame: Frame | None
) -> tuple[Array, Array]:
    """The k nearest columns by deciding value, and those values. A `frame` allows a screen."""
    if frame is None:
        return kernels.best_columns(queries, columns, metric, k)
    xp = namespace(queries.rows)
    listed, floors = kernels.best_columns(queries, columns, metric, k + _SPARE, frame)
    listed = xp.sort(listed, axis=1)
    rank = kernels.pairs(queries.rows, columns.rows, metric, xp.arange(len(listed)), listed)
    order = xp.argsort(rank, axis=1, kind="stable")[:, :k]
    index, rank = (xp.take_along_axis(array, order, axis=1) for array in (listed, rank))
    (unproven,) = xp.nonzero(rank[:, -1] >= floors[:, -1])
    if len(unproven):
        index[unproven], rank[unproven] = nearest_rows(
            queries.take(unproven), columns, metric, k, None
        )
    return index, rank
