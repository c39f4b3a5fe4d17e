"""Distance matrices, searches and norms."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from gpuclust.backend.arrays import Array, namespace
from gpuclust.backend.jobs import compile_from_here, in_small_job
from gpuclust.formulas.metrics import SQEUCLIDEAN, Metric
from gpuclust.kernels.contract.sparse import row_squares
from gpuclust.kernels.dispatch import dispatched, leading_array, runs_tuned
from gpuclust.kernels.portable import distance_sums as sums
from gpuclust.kernels.portable import distances, nearby, nearest, search, sparse_searches, within
from gpuclust.kernels.portable.sparse_rows import AnyRows, SparseRows

_fill = dispatched(distances.fill, sparse_searches.fill)
_fill_condensed = dispatched(distances.fill_condensed, sparse_searches.fill_condensed)
pairs = dispatched(distances.pairs, sparse_searches.pairs)
distance_sums = dispatched(sums.distance_sums)
best_columns = dispatched(search.best_columns, sparse_searches.best_columns)
best_nearby = dispatched(nearby.best_nearby)
proven_nearest = dispatched(nearest.proven_nearest)
pairs_up_to = dispatched(within.pairs_up_to, sparse_searches.pairs_up_to)
nearby_pairs_up_to = dispatched(within.nearby_pairs_up_to)


def fill(X: Any, Y: Any, metric: Metric, out: Array) -> None:
    """`portable.distances.fill`, with bits that do not depend on whether it is compiled yet."""
    rows, metric = _reproducible(X, metric)
    _fill(rows, rows if Y is X else _reproducible(Y, metric)[0], metric, out)


def fill_condensed(X: Any, metric: Metric, out: Array) -> None:
    """`portable.distances.fill_condensed`, likewise."""
    _fill_condensed(*_reproducible(X, metric), out)


def _reproducible(X: Any, metric: Metric) -> tuple[Any, Metric]:
    """The rows and the metric for a matrix, whose last bits may break the ties of a tree.

    A small job may run on either family of CPU kernels, so it takes the deciding values, on which
    they agree. They have no such values for sparse rows, and each has its own general power.
    """
    if not in_small_job() or namespace(leading_array(X)) is not np:
        return X, metric
    if not isinstance(X, np.ndarray) or metric.power not in (0, 1, 2):
        compile_from_here()
        return X, metric
    return X.astype("float64") if X.dtype == np.float32 else X, _deciding(metric)


@cache
def _deciding(metric: Metric) -> Metric:
    if metric.deciding:
        return metric
    return replace(metric, name=f"deciding {metric.name}", deciding=True)


def screens_in_integers(X: AnyRows) -> bool:
    """Whether `proven_nearest` has its quick version for these rows."""
    return isinstance(X, np.ndarray) and runs_tuned(False, "proven_nearest")


def row_norms(X: AnyRows) -> Array:
    """The float64 norms (..., 1) of dense rows (..., d) or of sparse rows.

    The squares are summed in column order, so every backend gives the same bits.
    """
    xp = namespace(X)
    if isinstance(X, SparseRows):
        return xp.sqrt(row_squares(X))[:, None]
    rows = X.reshape(-1, X.shape[-1])
    origin = xp.zeros((1, rows.shape[1]))
    to_origin = xp.zeros((len(rows), 1), "int32")
    squares = pairs(rows, origin, SQEUCLIDEAN, xp.arange(len(rows)), to_origin)
    return xp.sqrt(squares).reshape(*X.shape[:-1], 1)
