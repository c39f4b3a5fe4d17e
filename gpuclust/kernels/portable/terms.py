"""The direct float64 evaluation of a metric, on which the other portable kernels fall back."""

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.metrics import Metric


def ranks(X: Array, Y: Array, metric: Metric) -> Array:
    """The deciding values between rows that broadcast together, summed in column order."""
    xp = namespace(X)
    total = None
    for j in range(X.shape[-1]):
        x, y = X[..., j].astype("float64"), Y[..., j].astype("float64")
        term = metric.term(xp, x, y, metric.power)
        total = term if total is None else metric.combine(xp, total, term)
    return metric.rank(xp, total)


def product_squares(X: Array, Y: Array) -> tuple[Array, Array]:
    """Squared distances (..., n, m) by a float64 product, and |x|^2 + |y|^2 for its error."""
    origin = Y.mean(axis=-2, keepdims=True, dtype="float64")
    X, Y = X - origin, Y - origin
    norms = (X * X).sum(axis=-1)[..., :, None] + (Y * Y).sum(axis=-1)[..., None, :]
    squares = (-2 * X) @ Y.swapaxes(-1, -2)
    squares += norms
    return squares, norms
