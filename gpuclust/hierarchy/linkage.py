"""`linkage`, which checks the input and decides whether gpuclust or SciPy builds the tree."""

from collections.abc import Callable
from math import inf, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuclust.backend.arrays import Array, UserArray, cast, move, to_host
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.backend.settings import check_choice
from gpuclust.data.checks import as_numbers, check_shape, refuse_non_finite
from gpuclust.distance.handoff import scipy_tree
from gpuclust.distance.matrices import pdist
from gpuclust.distance.prepare import prepared
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.metrics import EUCLIDEAN, Metric, MetricLike, find_metric
from gpuclust.hierarchy.batch import are_small, naming_table, small_trees, weights_by_table
from gpuclust.hierarchy.build import check_matrix_fits, merges_of_condensed, merges_of_rows
from gpuclust.hierarchy.connected.build import connected_tree
from gpuclust.hierarchy.distances import comparisons_in
from gpuclust.hierarchy.inputs import checked_input, checked_weights
from gpuclust.hierarchy.leaf_order import check_order_fits, ordered_tree
from gpuclust.hierarchy.tree import linkage_matrix

# These are not reducible: a merge can bring a cluster nearer, which the chain and rounds rule out.
_IN_SCIPY = ("centroid", "median")
_METHODS = (*LINKAGES, *_IN_SCIPY)
_EUCLIDEAN_ONLY = ("ward", *_IN_SCIPY)
# A search goes on to this multiple of a threshold, so that rounding hides no merge below it.
_PAST_ROUNDING = 1 + 1e-9


@beside_the_data
def linkage(
    y: UserArray,
    method: str = "single",
    metric: str | Callable[..., float] = "euclidean",
    optimal_ordering: bool = False,
    *,
    sample_weight: ArrayLike | None = None,
    connectivity: UserArray | None = None,
    backend: str = "auto",
    **options: Any,
) -> NDArray[np.float64]:
    """Cluster rows hierarchically and exactly, with SciPy's interface.

    Every row starts as a cluster, and the two nearest clusters merge until one is left. Without
    tied distances the tree is SciPy's. With ties it is one of the valid trees.

    Parameters
    ----------
    y : array of shape (n, d), (n (n - 1) / 2,) or (b, n, d)
        The rows, or their condensed distances as `pdist` returns them, or a batch of b tables that
        each get a tree.
    method : {"single", "complete", "average", "ward", "weighted", "centroid", "median"}
        The distance between two clusters: the least, the greatest or the mean between their rows,
        or for Ward the growth in the sum of squares. From rows, these four need no matrix of all
        distances, though complete and average linkage finish on a matrix of the remaining
        clusters, which takes up to 0.7 GB on the host, and use the whole one where it fits and is
        faster. Weighted linkage (WPGMA) needs the whole matrix. So do centroid and median
        linkage, which run in SciPy.
    metric : str or callable, default "euclidean"
        The distance between two rows, as for `cdist`. With "precomputed", `y` is a square matrix
        of distances. Ward, centroid and median linkage of rows need "euclidean".
    optimal_ordering : bool, default False
        Turn the branches so that neighbouring leaves are close, as `optimal_leaf_ordering` does.
        It needs the whole matrix.
    sample_weight : array of shape (n,), or (b, n) for a batch, optional
        Positive weights. A weight of 3 acts as three equal rows.
    connectivity : sparse or dense array of shape (n, n), optional
        Merge only clusters that hold neighbours: rows i and j whose entry (i, j) or (j, i) is not
        zero. As in scikit-learn, single, complete and average linkage then measure only between
        neighbours, and a graph in several pieces is joined at their closest rows, with a warning.
        Ward needs the rows themselves, and its heights may fall. Other methods take no graph.
    backend : {"auto", "numpy", "cupy"}
        Where to compute: on the CPU, on the GPU, or wherever suits the data.
    **options
        The metric's own arguments, such as `p` for "minkowski".

    Returns
    -------
    Z : float64 NumPy array of shape (n - 1, 4), or (b, n - 1, 4) for a batch
        For each merge, from first to last: the two clusters, the height, and the number of rows
        in their union. Clusters below n are single rows, and merge i forms cluster n + i.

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
    >>> linkage([X, [[0.0], [2.0], [6.0], [14.0]]], "complete")[:, :, 2]
    array([[ 1.,  3.,  7.],
           [ 2.,  6., 14.]])
    """
    check_choice("method", method, _METHODS)
    request = _Request(method, metric, options, optimal_ordering, backend, connectivity)
    data = as_numbers(y, "X")
    if data.ndim == 3:
        return _batch_of_trees(data, sample_weight, request)
    return _one_tree(data, sample_weight, request)


def linkage_below(
    X: Array, method: str, metric: MetricLike, height: float, backend: str
) -> NDArray[np.float64]:
    """The rows of `linkage` whose heights are below `height`, with no work on the others."""
    return _one_tree(X, None, _Request(method, metric, {}, False, backend, below=height))


class _Request(NamedTuple):
    """The arguments of `linkage`, but for the data."""

    method: str
    metric: MetricLike
    options: dict[str, Any]
    optimal_ordering: bool
    backend: str
    connectivity: UserArray | None = None
    below: float = inf  # the height from which merges are left out

    def own_metric(self, of_rows: bool) -> Metric | None:
        """None for a metric that only SciPy has. `of_rows` says that it has to be computed."""
        own = find_metric(self.metric, self.options)
        if of_rows and self.method in _EUCLIDEAN_ONLY and own is not EUCLIDEAN:
            raise ValueError(
                f"Method {self.method!r} requires the Euclidean metric; got {self.metric!r}."
            )
        return own

    @property
    def is_plain(self) -> bool:
        """Whether the tree is one of gpuclust's own linkages, with no graph and no ordering."""
        has_extras = self.optimal_ordering or self.connectivity is not None
        return self.method in LINKAGES and not has_extras


def _one_tree(y: Array, sample_weight: ArrayLike | None, request: _Request) -> Array:
    method = request.method
    metric = request.metric
    data, n = checked_input(
        y, precomputed=metric == "precomputed", signed=method != "ward", depth=1
    )
    if sample_weight is not None and method in _IN_SCIPY:
        raise ValueError(f"Method {method!r} takes no sample_weight.")
    weights, weight_scale = checked_weights(sample_weight, n)
    own_metric = request.own_metric(of_rows=data.ndim == 2)
    if request.optimal_ordering:
        check_order_fits(np, n)

    graph = request.connectivity
    if data.ndim == 2 and graph is None and (own_metric is None or method in _IN_SCIPY):
        check_matrix_fits(np, n)
        data = pdist(cast(data, "float64"), metric, backend=request.backend, **request.options)
        refuse_non_finite(data, f"The {metric} distances")

    if graph is not None:
        Z = connected_tree(
            data, n, weights, graph, method, metric, request.options, request.backend
        )
    elif method in _IN_SCIPY:
        Z = scipy_tree("linkage", to_host(data), method)
    else:
        Z = _own_tree(data, n, weights, own_metric, request)
    if method == "ward":  # the only linkage whose heights depend on the scale of the weights
        Z[:, 2] *= sqrt(weight_scale)
    if request.optimal_ordering:
        Z = ordered_tree(Z, data, n, metric, request.options, request.backend)
    return Z


def _own_tree(
    data: Array, n: int, weights: Array | None, metric: Metric | None, request: _Request
) -> Array:
    """The linkage matrix of n rows, or of their condensed distances."""
    method = LINKAGES[request.method]
    ceiling = request.below * _PAST_ROUNDING
    with running_on(request.backend, data, comparisons_in(data, n)) as xp:
        data = cast(move(data, xp), "float64")
        if metric is None or data.ndim == 1:
            merges = merges_of_condensed(data, n, weights, method, ceiling)
        else:
            (rows,), extent = prepared([data], metric, xp)
            merges = merges_of_rows(rows, weights, method, metric, extent, ceiling)
    if request.below < inf:
        merges = merges.take(merges.cost < request.below)
    return linkage_matrix(merges, n)


def _batch_of_trees(X: Array, sample_weight: ArrayLike | None, request: _Request) -> Array:
    """Small trees are built side by side. A large one keeps all threads busy by itself."""
    check_shape(X.shape, batched=True, least=2)
    b, n, _ = X.shape
    each_weight = weights_by_table(sample_weight, b, n)
    metric = request.own_metric(of_rows=request.metric != "precomputed")
    if metric is not None and request.is_plain:
        method = LINKAGES[request.method]
        if are_small(X, method, metric):
            return small_trees(X, each_weight, method, metric, request.backend)

    Z = np.empty((b, n - 1, 4))
    for table in range(b):
        with naming_table(table):
            Z[table] = _one_tree(X[table], each_weight[table], request)
    return Z
