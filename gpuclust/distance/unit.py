"""Rows of unit length, between which the cosine distance is half the squared distance."""

from typing import TypeVar

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, any_true, cast, namespace, to_host
from gpuclust.kernels import SparseRows

Rows = TypeVar("Rows", Array, SparseRows)

_SHORTEST = 1e-140  # a norm whose square float64 still holds with all its digits
_ALL_ZEROS = "all zeros, or too near that, so its cosine distance is undefined"


def unit_rows(
    X: Rows,
    name: str | None,
    first_row: int = 0,
    problem: str = _ALL_ZEROS,
    out: Array | None = None,
) -> Rows:
    """Dense rows (..., n, d) or sparse rows over their norms, in float64.

    Every backend gives the same bits. A row with no direction raises "Row i of `name` is
    `problem`", where i counts from `first_row`. With no name, nothing is checked and a GPU is not
    waited for. Dense rows go into `out`, if it is given.
    """
    norms = kernels.row_norms(X)
    if name is not None and any_true(norms < _SHORTEST):
        row = first_row + int((to_host(norms) < _SHORTEST).argmax()) % norms.shape[-2]
        raise no_direction(row, name, problem)
    return _divided(X, norms, out)


def no_direction(row: int, name: str, problem: str = _ALL_ZEROS) -> ValueError:
    """The error for a row that a job cannot do without."""
    return ValueError(f"Row {row} of {name} is {problem}. Remove it or use another metric.")


def unit_or_zero_rows(X: Rows) -> Rows:
    """Like `unit_rows`, but a row with no direction becomes all zeros. It never waits for a GPU."""
    norms = kernels.row_norms(X)
    return _divided(X, namespace(norms).where(norms < _SHORTEST, np.inf, norms), None)


def lacks_direction(X: Array) -> Array:
    """Whether each dense or sparse row is all zeros, or too near that to have a direction."""
    return kernels.row_norms(X)[..., 0] < _SHORTEST


def centred_rows(X: Array) -> Array:
    """Dense rows (..., d) less their own means, in float64. Every backend gives the same bits."""
    X = kernels.widen(X, "float64") if kernels.is_short(X.dtype) else cast(X, "float64")
    centred = X - X[..., :1]  # which makes a constant row exactly 0, as its rounded mean would not
    centred -= _row_sums(centred) / X.shape[-1]
    return centred


def _row_sums(X: Array) -> Array:
    """The sums (..., 1), by folding the columns in half. `sum` adds in an order of its own."""
    while (d := X.shape[-1]) > 1:
        half = d // 2
        folded = X[..., :half] + X[..., half : 2 * half]
        if d % 2:
            folded[..., :1] += X[..., -1:]
        X = folded
    return X


def _divided(X: Rows, norms: Array, out: Array | None) -> Rows:
    if isinstance(X, SparseRows):
        return X / norms
    if isinstance(X, np.ndarray):
        if out is None and kernels.is_short(X.dtype):
            return kernels.widen(X, "float64", norms)
        return np.divide(X, norms, out=out)
    widened = cast(X, "float64")  # CuPy's own promotion would flush subnormals
    if out is None and widened is not X:
        out = widened
    return namespace(X).divide(widened, norms, out=out)
