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
        raise ValueError(f"Row {row} of {name} is {problem}. Remove it or use another metric.")
    if isinstance(X, SparseRows):
        return X / norms
    if isinstance(X, np.ndarray):
        return np.divide(X, norms, out=out)
    widened = cast(X, "float64")  # CuPy's own promotion would flush subnormals
    if out is None and widened is not X:
        out = widened
    return namespace(X).divide(widened, norms, out=out)
