"""`linkage`, which checks the input and decides whether gpuclust or SciPy builds the tree."""

from collections.abc import Callable
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuclust.backend.arrays import Array, UserArray, cast, move, to_host
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.backend.settings import check_choice
from gpuclust.data.checks import refuse_non_finite
from gpuclust.distance.handoff import scipy_tree
from gpuclust.distance.matrices import pdist
from gpuclust.distance.prepare import prepared
from gpuclust.formulas.linkages import LINKAGES, Linkage
from gpuclust.formulas.metrics import EUCLIDEAN, Metric, find_metric
from gpuclust.hierarchy.build import check_matrix_fits, merges_of_condensed, merges_of_rows
from gpuclust.hierarchy.inputs import checked_input, checked_weights
from gpuclust.hierarchy.tree import linkage_matrix

# These are not reducible: a merge can bring a cluster nearer, which the chain and rounds rule out.
_IN_SCIPY = ("centroid", "median")
_METHODS = (*LINKAGES, *_IN_SCIPY)
_EUCLIDEAN_ONLY = ("ward", *_IN_SCIPY)


@beside_the_data
def linkage(
    y: UserArray,
    method: str = "single",
    metric: str | Callable[..., float] = "euclidean",
    optimal_ordering: bool = False,
    *,
    sample_weight: ArrayLike | None = None,
    backend: str = "auto",
    **options: Any,
) -> NDArray[np.float64]:
    """Cluster rows hierarchically and exactly, with SciPy's interface.

    Every row starts as a cluster, and the two nearest clusters merge until one is left. Without
    tied distances the tree is SciPy's. With ties it is one of the valid trees.

    Parameters
    ----------
    y : array of shape (n, d) or (n (n - 1) / 2,)
        The rows, or their condensed distances as `pdist` returns them.
    method : {"single", "complete", "average", "ward", "weighted", "centroid", "median"}
        The distance between two clusters: the least, the greatest or the mean between their rows,
        or for Ward the growth in the sum of squares. From rows, these four need no matrix of all
        distances, though complete and average linkage finish on a matrix of the remaining
        clusters, which takes up to 1.4 GB on the host. Weighted linkage (WPGMA) needs the whole
        matrix. So do centroid and median linkage, which run in SciPy.
    metric : str or callable, default "euclidean"
        The distance between two rows, as for `cdist`. With "precomputed", `y` is a square matrix
        of distances. Ward, centroid and median linkage of rows need "euclidean".
    optimal_ordering : bool, default False
        Have SciPy turn the branches so that neighbouring leaves are close. It needs all distances.
    sample_weight : array of shape (n,), optional
        Positive weights. A weight of 3 acts as three equal rows.
    backend : {"auto", "numpy", "cupy"}
        Where to compute: on the CPU, on the GPU, or wherever suits the data.
    **options
        The metric's own arguments, such as `p` for "minkowski".

    Returns
    -------
    Z : float64 NumPy array of shape (n - 1, 4)
        For each merge, by rising height: the two clusters, the height, and the number of rows in
        their union. Clusters below n are single rows, and merge i forms cluster n + i.

    See Also
    --------
    cut_tree : Cut the tree into clusters.
    AgglomerativeClustering : The same, as a scikit-learn estimator.
    pdist : Compute condensed distances.

    Examples
    --------
    >>> from gpuclust import linkage
    >>> X = [[0.0], [1.0], [3.0], [7.0]]
    >>> linkage(X, "complete")
    array([[0., 1., 1., 2.],
           [2., 4., 3., 3.],
           [3., 5., 7., 4.]])
    """
    check_choice("method", method, _METHODS)
    data, n = checked_input(y, precomputed=metric == "precomputed", signed=method != "ward")
    if sample_weight is not None and method in _IN_SCIPY:
        raise ValueError(f"Method {method!r} takes no sample_weight.")
    weights, weight_scale = checked_weights(sample_weight, n)
    own_metric = find_metric(metric, options)  # None for one that only SciPy has

    if data.ndim == 2:
        if method in _EUCLIDEAN_ONLY and own_metric is not EUCLIDEAN:
            raise ValueError(f"Method {method!r} requires the Euclidean metric; got {metric!r}.")
        if own_metric is None or method in _IN_SCIPY or optimal_ordering:
            check_matrix_fits(np, n)
            data = pdist(cast(data, "float64"), metric, backend=backend, **options)
            refuse_non_finite(data, f"The {metric} distances")

    if method in _IN_SCIPY:
        Z = scipy_tree("linkage", to_host(data), method)
    else:
        Z = _own_tree(data, n, weights, LINKAGES[method], own_metric, backend)
    if method == "ward":  # the only linkage whose heights depend on the scale of the weights
        Z[:, 2] *= sqrt(weight_scale)
    if optimal_ordering:
        Z = scipy_tree("optimal_leaf_ordering", Z, to_host(data))
    return Z


def _own_tree(
    data: Array, n: int, weights: Array | None, method: Linkage, metric: Metric | None, backend: str
) -> Array:
    """The linkage matrix of n rows, or of their condensed distances."""
    comparisons = n * data.size if data.ndim == 2 else 0
    with running_on(backend, data, comparisons) as xp:
        data = cast(move(data, xp), "float64")
        if metric is None or data.ndim == 1:
            merges = merges_of_condensed(data, n, weights, method)
        else:
            (rows,), extent = prepared([data], metric, xp)
            merges = merges_of_rows(rows, weights, method, metric, extent)
    return linkage_matrix(merges)
