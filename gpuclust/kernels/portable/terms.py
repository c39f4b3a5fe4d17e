"""The two ways in which portable kernels compare rows: term by term, and by a matrix product."""

from math import prod

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, cast, namespace
from gpuclust.formulas.metrics import Metric

_TERM_BYTES = 32  # temporaries per term
_HOST_BLOCK = 1 << 20  # bytes that stay in the second-level cache


def ranks(X: Array, Y: Array, metric: Metric) -> Array:
    """The deciding values between rows (..., d) that broadcast together.

    Only the additions must go column by column. The terms are computed for as many columns at once
    as fit, which leaves a GPU one launch for each column.
    """
    xp = namespace(X)
    d = X.shape[-1]
    shape = np.broadcast_shapes(X.shape, Y.shape)
    X = _columns_first(X, len(shape))
    Y = _columns_first(Y, len(shape))
    total = None
    for block in memory.tiles(xp, _TERM_BYTES * prod(shape[:-1]), d, _HOST_BLOCK):
        terms = metric.term(xp, _in_float64(X[block]), _in_float64(Y[block]), metric.power)
        for j in range(len(terms)):
            total = terms[j] if total is None else metric.combine(xp, total, terms[j])
    return metric.rank(xp, total)


def _columns_first(X: Array, ndim: int) -> Array:
    """A view with `ndim` axes, of which the first was the last."""
    return X[(None,) * (ndim - X.ndim)].transpose(ndim - 1, *range(ndim - 1))


def _in_float64(columns: Array) -> Array:
    if isinstance(columns, np.ndarray):
        return columns.astype("float64", order="C")  # NumPy lays out a result like its operands
    return cast(columns, "float64")


def product_squares(X: Array, Y: Array) -> tuple[Array, Array]:
    """Squared distances (..., n, m) by a float64 product, and |x|^2 + |y|^2 for its error."""
    origin = Y.mean(axis=-2, keepdims=True, dtype="float64")
    X = cast(X, "float64") - origin
    Y = cast(Y, "float64") - origin
    squared_norms = (X * X).sum(axis=-1)[..., :, None] + (Y * Y).sum(axis=-1)[..., None, :]
    squares = (-2 * X) @ Y.swapaxes(-1, -2)
    squares += squared_norms
    return squares, squared_norms
