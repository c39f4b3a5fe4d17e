"""`pairwise_distances`: `cdist` under scikit-learn's conventions."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, UserArray, as_array, like, to_host
from gpuclust.backend.choice import beside_the_data
from gpuclust.data.checks import as_rows, refuse_non_finite
from gpuclust.data.precomputed import checked_distances, checked_matrix
from gpuclust.distance.handoff import missing_estimate, with_estimate
from gpuclust.distance.matrices import cdist
from gpuclust.formulas.metrics import MetricLike, scipy_name

_BOOLEAN = ("dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")


@beside_the_data
def pairwise_distances(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    metric: MetricLike = "euclidean",
    *,
    n_jobs: int | None = None,
    ensure_all_finite: bool | str = True,
    backend: str = "auto",
    **options: object,
) -> Array:
    """The matrix of distances within `X`, or between `X` and `Y`, as in scikit-learn.

    Parameters
    ----------
    X : array_like or sparse matrix of shape (..., n, d)
        The rows. If `metric` is "precomputed", the distances (n, m), which are checked and
        returned. If it is a function, a list of any objects will do.
    Y : array_like of shape (..., m, d), optional
        Other rows. By default, those of `X`.
    metric : str or callable, default "euclidean"
        As for `cdist`, or "precomputed".
    n_jobs : int, optional
        Accepted for scikit-learn's sake, and ignored. `config` sets the threads.
    ensure_all_finite : bool or str, default True
        Accepted and ignored likewise. Only a function is ever given NaN or infinity.
    backend : {"auto", "numpy", "cupy"}, default "auto"
        Where to compute. "auto" takes the GPU for data that is on it, and for large jobs.
    **options
        The metric's options, as for `cdist`, and `squared` for "euclidean". Without `Y`, the `V`
        of "seuclidean" and the `VI` of "mahalanobis" are estimated from `X` if not given.

    Returns
    -------
    array of shape (..., n, m)
        The same kind of array as `X`. Without `Y` it is exactly symmetric, with a zero diagonal.

    See Also
    --------
    cdist : The same job, under SciPy's conventions.
    pdist : The distances within `X`, in half the memory.

    Examples
    --------
    >>> from gpuclust import pairwise_distances
    >>> pairwise_distances([[0, 0], [3, 4], [0, 4]])
    array([[0., 5., 4.],
           [5., 0., 3.],
           [4., 3., 0.]])
    """
    if metric == "precomputed":
        return like(_checked_precomputed(X, Y), X)
    name = scipy_name(metric)
    sides = [X] if Y is None or Y is X else [X, Y]
    if callable(name) and np.ndim(X) == 1 and not hasattr(X, "dtype"):
        return _between_objects(sides, name, options)

    if name == "euclidean":
        if options.pop("squared", False):
            name = "sqeuclidean"
        # scikit-learn takes the rows' squared norms as a hint, which is of no use here.
        options = {key: options[key] for key in options if not key.endswith("_norm_squared")}
    elif name in _BOOLEAN:
        sides = [_as_booleans(side) for side in sides]
    elif option := missing_estimate(name, options):
        if len(sides) == 2:
            raise ValueError(
                f"The '{option}' parameter is required for the {name} metric when Y is passed."
            )
        options = with_estimate(as_rows(X), name, options)
    distances = cdist(sides[0], sides[-1], name, backend=backend, **options)
    return like(as_array(distances), X)


def _between_objects(
    sides: list[Any], function: Callable[..., float], options: Mapping[str, object]
) -> Array:
    """The distances between the items of lists, such as words. Each becomes a row of one cell."""
    columns = [np.fromiter(side, object)[:, None] for side in sides]
    return cdist(columns[0], columns[-1], lambda a, b: function(a[0], b[0], **options))


def _checked_precomputed(X: UserArray, Y: UserArray | None) -> Array:
    matrix = as_rows(X)
    if matrix.shape[1] != len(matrix if Y is None else Y):
        raise ValueError(
            f"Precomputed distances need a column per row of Y; got shape {matrix.shape}."
        )
    return checked_matrix(matrix) if Y is None else checked_distances(matrix, "X")


def _as_booleans(given: ArrayLike) -> Array:
    rows = as_rows(given, batched=True)
    refuse_non_finite(rows, "X")
    return to_host(rows) != 0  # SciPy has these metrics, and CuPy takes a subnormal for 0
