"""`pairwise_distances`: `cdist` under scikit-learn's conventions."""

from typing import Any

import numpy as np

from gpuclust.backend.arrays import Array, as_array, like, to_host
from gpuclust.backend.choice import beside_the_data
from gpuclust.data.checks import as_rows, refuse_non_finite
from gpuclust.distance.matrices import cdist
from gpuclust.formulas.metrics import scipy_name

_BOOLEAN = ("dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_FITTED = {"seuclidean": "V", "mahalanobis": "VI"}  # metrics with a parameter taken from X


@beside_the_data
def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: Any = "euclidean",
    *,
    n_jobs: int | None = None,
    ensure_all_finite: Any = True,
    backend: str = "auto",
    **options: Any,
) -> Any:
    """`cdist(X, Y)`, or without `Y` the exactly symmetric matrix of distances within `X`.

    Metrics and options follow scikit-learn. `metric="precomputed"` returns `X` after checking it.
    `n_jobs` and `ensure_all_finite` are accepted for its sake; `config` sets the threads.
    """
    if metric == "precomputed":
        return like(_checked_precomputed(X, Y), X)
    name, sides = scipy_name(metric), [X] if Y is None or Y is X else [X, Y]
    if name == "euclidean":
        name = "sqeuclidean" if options.pop("squared", False) else name
        options = {
            key: value for key, value in options.items() if not key.endswith("_norm_squared")
        }
    elif name in _BOOLEAN:
        sides = [_checked_booleans(side) for side in sides]
    elif name in _FITTED and _FITTED[name] not in options:
        if len(sides) == 2:
            raise ValueError(
                f"The '{_FITTED[name]}' parameter is required for the {name} metric "
                "when Y is passed."
            )
        covariance = np.atleast_2d(np.cov(to_host(as_rows(X)).T))
        options[_FITTED[name]] = (
            covariance.diagonal().copy() if name == "seuclidean" else np.linalg.inv(covariance).T
        )
    elif callable(name) and np.ndim(X) == 1 and not hasattr(X, "dtype"):  # such as a list of words
        sides = [np.fromiter(side, object)[:, None] for side in sides]
        return cdist(sides[0], sides[-1], lambda a, b: metric(a[0], b[0], **options))
    return like(as_array(cdist(sides[0], sides[-1], name, backend=backend, **options)), X)


def _checked_precomputed(X: Any, Y: Any) -> Array:
    matrix = as_rows(X)
    refuse_non_finite(matrix, "X")
    if matrix.shape[1] != len(matrix if Y is None else Y):
        raise ValueError(
            f"Precomputed distances need a column per row of Y; got shape {matrix.shape}."
        )
    if matrix.min() < 0:
        raise ValueError("Precomputed distances must be non-negative values.")
    return matrix


def _checked_booleans(given: Any) -> Array:
    rows = as_rows(given, batched=True)
    refuse_non_finite(rows, "X")
    return rows != 0
