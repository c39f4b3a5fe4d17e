"""Checking the rows, distances and weights that `linkage` is given."""

import warnings
from collections.abc import Mapping
from math import isqrt
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array, UserArray, any_true, namespace
from gpuclust.backend.optional import if_installed
from gpuclust.data.checks import as_numbers, as_rows, as_weights
from gpuclust.data.extent import extent_of
from gpuclust.data.precomputed import checked_distances, checked_matrix, is_symmetric
from gpuclust.distance.rows import CheckedRows, read_rows
from gpuclust.formulas.metrics import MetricLike
from gpuclust.kernels import SparseRows

_WEIGHT_RANGE = 1e15  # much beyond this ratio, adding the lighter weight would change nothing
_CALLER = 5  # frames up from a warning here, if a public function checks its input itself


class TreeInput(NamedTuple):
    """The rows of a tree, or else their distances."""

    data: Array  # the X of `rows`, or the condensed distances
    n: int  # rows
    rows: CheckedRows | None = None

    @property
    def work(self) -> int:
        """The coordinates that all distances take to compute, by which a backend is chosen."""
        return 0 if self.rows is None else self.rows.work(self.n * self.n)


def with_shape(y: UserArray) -> UserArray:
    """`y` with a `shape` that tells distances, rows and batches apart. Tables stay unread."""
    return y if len(getattr(y, "shape", ())) >= 2 else as_numbers(y, "X")


def checked_input(
    y: UserArray, metric: MetricLike, options: Mapping[str, object], signed: bool, depth: int = 0
) -> TreeInput:
    """Rows, a matrix of distances or condensed ones. `signed` allows negative distances.

    `depth` counts the calls between the public function and this one, for a warning's sake.
    """
    y = with_shape(y)
    if len(y.shape) == 1 and y.size > 0:
        data = checked_distances(y, "The condensed distance matrix", signed)
    elif metric == "precomputed":
        data = _condensed(checked_matrix(as_rows(y, least=2)))
    else:
        rows = read_rows([y], metric, options, least=2)
        _warn_if_distances(rows.X, _CALLER + depth)
        return TreeInput(rows.X, len(rows.X), rows)

    n = (1 + isqrt(1 + 8 * len(data))) // 2
    if n * (n - 1) // 2 != len(data):
        raise ValueError(
            f"A 1D input is a condensed distance matrix, but {len(data)} is not n (n - 1) / 2 for "
            "any n. If it is one column of observations, pass it with .reshape(-1, 1)."
        )
    extremes = np.array([[0], [float(data.min())], [float(data.max())]])
    extent_of(extremes).check_power(2)  # their squares, which Ward takes, must fit float64
    return TreeInput(data, n)


def checked_weights(given: UserArray, n: int) -> tuple[Array | None, float]:
    """Positive host weights of at most 1, and the power of two that they were divided by."""
    weights, scale = as_weights(given, n)
    if weights is not None and weights.min() * _WEIGHT_RANGE < weights.max():
        row = int(weights.argmin())
        raise ValueError(
            f"Row {row} has a weight of {weights[row] * scale:g}, but a tree needs weights that "
            f"are positive and within a factor of {_WEIGHT_RANGE:g}. Leave such rows out."
        )
    return weights, scale


def _condensed(matrix: Array) -> Array:
    """What lies above the diagonal of a matrix of distances, row by row."""
    numbers = namespace(matrix).arange(len(matrix))
    return matrix[numbers[:, None] < numbers]


def _warn_if_distances(X: Array, stacklevel: int) -> None:
    n, d = X.shape
    if n != d or isinstance(X, SparseRows) or X.dtype.kind != "f":
        return
    if any_true(abs(X.diagonal()) > 1e-8):
        return
    if float(X.min()) >= -1e-8 and is_symmetric(X, slack=1e-5 * float(X.max())):
        scipy = if_installed("scipy.cluster.hierarchy")
        warnings.warn(
            "These observations look like a distance matrix: square, symmetric, zero diagonal. "
            "If they are one, pass metric='precomputed'.",
            scipy.ClusterWarning if scipy else UserWarning,
            stacklevel=stacklevel,
        )
