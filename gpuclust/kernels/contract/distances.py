"""Distance matrices, searches and norms."""

import numpy as np

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.kernels.contract.sparse import row_squares
from gpuclust.kernels.dispatch import dispatched, runs_tuned
from gpuclust.kernels.portable import distances, nearby, nearest, search, sparse_searches, within
from gpuclust.kernels.portable.sparse_rows import AnyRows, SparseRows

fill = dispatched(distances.fill, sparse_searches.fill)
fill_condensed = dispatched(distances.fill_condensed, sparse_searches.fill_condensed)
pairs = dispatched(distances.pairs, sparse_searches.pairs)
best_columns = dispatched(search.best_columns, sparse_searches.best_columns)
best_nearby = dispatched(nearby.best_nearby)
proven_nearest = dispatched(nearest.proven_nearest)
pairs_up_to = dispatched(within.pairs_up_to, sparse_searches.pairs_up_to)
nearby_pairs_up_to = dispatched(within.nearby_pairs_up_to)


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
