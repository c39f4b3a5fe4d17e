"""`linkage`."""

import warnings
from math import isqrt, sqrt
from typing import Any

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.backend.optional import if_installed
from gpuclust.backend.settings import check_choice
from gpuclust.data.checks import as_numbers, as_rows, as_weights, refuse_non_finite
from gpuclust.data.extent import extent_of
from gpuclust.distance.handoff import scipy_tree
from gpuclust.distance.matrices import pdist
from gpuclust.distance.prepare import prepared
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.metrics import EUCLIDEAN, find_metric
from gpuclust.hierarchy.build import check_matrix_fits, merges_of_condensed, merges_of_rows
from gpuclust.hierarchy.tree import linkage_matrix

_IN_SCIPY = ("centroid", "median")
_METHODS = (*LINKAGES, *_IN_SCIPY)
_WEIGHT_RANGE = 1e15


@beside_the_data
def linkage(
    y: Any,
    method: str = "single",
    metric: Any = "euclidean",
    optimal_ordering: bool = False,
    *,
    sample_weight: Any = None,
    backend: str = "auto",
    **options: Any,
) -> np.ndarray:
    """Exact hierarchical clustering, with SciPy's interface.

    Parameters
    ----------
    y : array of shape (n, d), or condensed distances of shape (n (n - 1) / 2,)
    method : {"single", "complete", "average", "ward", "weighted", "centroid", "median"}
        From rows, the first four need memory linear in n. The last two run in SciPy.
    metric : str or callable
        As for `cdist`, with its `options`. "precomputed" makes `y` a square distance matrix.
    optimal_ordering : bool
        Have SciPy turn the branches so that neighbouring leaves are close.
    sample_weight : array of shape (n,), optional
        Positive. A weight of 3 acts as three equal rows.
    backend : {"auto", "numpy", "cupy"}

    Returns
    -------
    Z : float64 NumPy array of shape (n - 1, 4)
        Per merge: the two clusters, the height, and the number of rows.
    """
    check_choice("method", method, _METHODS)
    data, n = _checked_input(y, metric)
    weights, scale = _checked_weights(sample_weight, n, method)
    found = find_metric(metric, options)
    if data.ndim == 2 and method in ("ward", *_IN_SCIPY) and found is not EUCLIDEAN:
        raise ValueError(f"Method {method!r} requires the Euclidean metric; got {metric!r}.")
    if data.ndim == 2 and (found is None or method in _IN_SCIPY or optimal_ordering):
        check_matrix_fits(np, n)
        data = pdist(data.astype("float64", copy=False), metric, backend=backend, **options)
        refuse_non_finite(data, f"The {metric} distances")
    if (
        data.ndim == 1
        and method == "ward"
        and (least := float(data.min())) < 0
        and -least > 1e-9 * float(data.max())
    ):
        raise ValueError(f"Ward linkage needs Euclidean distances, but one is {least:g}.")
    if method in _IN_SCIPY:
        Z = scipy_tree("linkage", to_host(data), method)
    else:
        with running_on(backend, data, n * data.size if data.ndim == 2 else 0) as xp:
            data = move(data, xp).astype("float64", copy=False)
            weights = None if weights is None else move(weights, xp)
            if found is None or data.ndim == 1:
                merges = merges_of_condensed(data, n, weights, LINKAGES[method])
            else:
                (rows,), extent = prepared([data], found, xp)
                merges = merges_of_rows(rows, weights, LINKAGES[method], found, extent)
        Z = linkage_matrix(merges)
        if LINKAGES[method].ward and scale != 1:
            Z[:, 2] *= sqrt(scale)
    return scipy_tree("optimal_leaf_ordering", Z, to_host(data)) if optimal_ordering else Z


def _checked_input(y: Any, metric: Any) -> tuple[Array, int]:
    """Rows or condensed distances, and the number of rows."""
    data = as_numbers(y, "X")
    if data.ndim != 1 or data.size == 0:
        data = as_rows(data, least=2)
        if metric != "precomputed":
            _warn_if_distances(data)
            return data, len(data)
        data = _condensed(data)
    n = (1 + isqrt(1 + 8 * len(data))) // 2
    if n * (n - 1) // 2 != len(data):
        raise ValueError(
            f"A 1D input is a condensed distance matrix, but {len(data)} is not n (n - 1) / 2 for "
            "any n. If it is one column of observations, pass it with .reshape(-1, 1)."
        )
    with np.errstate(invalid="ignore"):
        ends = np.array([[0], [float(data.min())], [float(data.max())]])
    if not np.isfinite(ends).all():
        refuse_non_finite(data, "The condensed distance matrix")
    extent_of(ends).check_power(2)
    return data, n


def _is_symmetric(matrix: Array) -> bool:
    xp, n = namespace(matrix), len(matrix)
    slack = 1e-6 * float(xp.abs(matrix[0]).max())
    tiles = memory.tiles(xp, 32 * n, n)
    return all(xp.allclose(matrix[tile], matrix[:, tile].T, atol=slack) for tile in tiles)


def _condensed(matrix: Array) -> Array:
    xp, n = namespace(matrix), len(matrix)
    if matrix.shape != (n, n):
        raise ValueError(f"Distance matrix should be square, got matrix of shape {matrix.shape}.")
    refuse_non_finite(matrix, "The distance matrix")
    if not _is_symmetric(matrix):
        raise ValueError("The distance matrix is not symmetric.")
    return matrix[xp.arange(n)[:, None] < xp.arange(n)]


def _warn_if_distances(X: Array) -> None:
    if (
        X.shape[0] == X.shape[1]
        and not (abs(X.diagonal()) > 1e-8).any()
        and X.min() >= -1e-8
        and _is_symmetric(X)
    ):
        scipy = if_installed("scipy.cluster.hierarchy")
        warnings.warn(
            "These observations look like a distance matrix: square, symmetric, zero diagonal. "
            "If they are one, pass metric='precomputed'.",
            scipy.ClusterWarning if scipy else UserWarning,
            stacklevel=5,
        )


def _checked_weights(given: Any, n: int, method: str) -> tuple[np.ndarray | None, float]:
    weights, scale = as_weights(given, n)
    if weights is None:
        return None, scale
    if method in _IN_SCIPY:
        raise ValueError(f"Method {method!r} takes no sample_weight.")
    if weights.min() * _WEIGHT_RANGE < weights.max():
        row = int(weights.argmin())
        raise ValueError(
            f"Row {row} has a weight of {weights[row] * scale:g}, but a tree needs weights that "
            f"are positive and within a factor of {_WEIGHT_RANGE:g}. Leave such rows out."
        )
    return weights, scale
