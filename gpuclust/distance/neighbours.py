"""`nearest`: each row's nearest rows, exactly, with no full matrix."""

from collections.abc import Generator, Iterator
from math import prod
from typing import Any

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, like, namespace
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.backend.settings import check_count
from gpuclust.data.checks import as_rows
from gpuclust.distance.order import kd_order, prunes
from gpuclust.distance.prepare import batch_shape, check_output, prepared, stacked
from gpuclust.formulas.metrics import NAMES, Metric, find_metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.records import Points

_SPARE = 2  # candidates beyond k, which let a screen prove its answer
_PRUNE_FROM = 2000  # queries that repay sorting the rows into leaves
_PRUNE_UP_TO, _LONGEST = 128, 400  # neighbours, and columns in a list
_WIDENINGS = 3  # ever longer lists for the rows with ties, before the rest search everything


@beside_the_data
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
        indices, distances = xp.empty((count, n, k), "int64"), xp.empty((count, n, k), dtype)
        for b in range(count):
            pair = left[b % len(left)], None if Y is None else right[b % len(right)]
            for rows, index, rank in _search(*pair, found, k, frame):
                indices[b, rows], distances[b, rows] = index, found.finish(xp, rank, d, found.power)
        return like(indices.reshape(*batch, n, k), X), like(distances.reshape(*batch, n, k), X)


def _search(
    X: Array, Y: Array | None, metric: Metric, k: int, frame: Frame | None
) -> Iterator[tuple[Array, Array, Array]]:
    """Some rows of X, with their nearest and the deciding values, until all are answered."""
    xp, (n, d) = namespace(X), X.shape
    own = xp.arange(n, dtype="int32") if Y is None else None
    queries, columns, rest = Points(X, own), Points(X if Y is None else Y, own), xp.arange(n)
    if n >= _PRUNE_FROM and k <= _PRUNE_UP_TO and prunes(queries, columns, metric, max(k, 8)):
        rest = yield from _pruned(X, Y, metric, k)
    for part in memory.slabs(xp, 64 * (k + _SPARE) + 12 * d, len(rest)):
        yield rest[part], *nearest_rows(queries.take(rest[part]), columns, metric, k, frame)


def _pruned(
    X: Array, Y: Array | None, metric: Metric, k: int
) -> Generator[tuple[Array, Array, Array], None, Array]:
    """Answer the rows that have few ties, and return the others."""
    xp, order = namespace(X), kd_order(X)
    names = order if Y is None else kd_order(Y)
    queries = Points(X.take(order, axis=0), order.astype("int32") if Y is None else None)
    columns = queries if Y is None else Points(Y.take(names, axis=0))
    rest, count = xp.arange(len(X)), k + 1
    for _ in range(_WIDENINGS):
        unproven = [rest[:0]]
        for rows in (rest[part] for part in memory.slabs(xp, 64 * count, len(rest))):
            index, rank = kernels.best_nearby(queries.take(rows), rows, columns, metric, count)
            proven = rank[:, k - 1] < rank[:, -1]
            unproven.append(rows[~proven])
            index, rank = names.take(index[proven]), rank[proven]
            (tied,) = xp.nonzero((rank[:, 1 : k + 1] == rank[:, :k]).any(axis=1))
            index[tied, :k], _ = _in_order(index[tied], rank[tied], k)
            yield order.take(rows[proven]), index[:, :k], rank[:, :k]
        rest, count = xp.concatenate(unproven), min(4 * count + 8, _LONGEST)
    return order.take(rest)


def _in_order(index: Array, rank: Array, k: int) -> tuple[Array, Array]:
    """The first k of each row by rank, ties to the lowest index."""
    xp = namespace(index)
    for key in range(2):
        order = xp.argsort((index, rank)[key], axis=1, kind="stable")[:, : k if key else None]
        index, rank = (xp.take_along_axis(array, order, axis=1) for array in (index, rank))
    return index, rank


def nearest_rows(
    queries: Points, columns: Points, metric: Metric, k: int, frame: Frame | None
) -> tuple[Array, Array]:
    """The k nearest columns by deciding value, and those values. A `frame` allows a screen."""
    if frame is None:
        return kernels.best_columns(queries, columns, metric, k)
    xp = namespace(queries.rows)
    listed, floors = kernels.best_columns(queries, columns, metric, k + _SPARE, frame)
    rank = kernels.pairs(queries.rows, columns.rows, metric, xp.arange(len(listed)), listed)
    index, rank = _in_order(listed, rank, k)
    (unproven,) = xp.nonzero(rank[:, -1] >= floors[:, -1])
    if len(unproven):
        index[unproven], rank[unproven] = nearest_rows(
            queries.take(unproven), columns, metric, k, None
        )
    return index, rank
