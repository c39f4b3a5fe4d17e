"""`linkage`, which checks the input and decides whether gpuclust or SciPy builds the tree."""

from collections.abc import Callable
from math import inf, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuclust.backend.arrays import Array, UserArray, cast, move, to_host
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.backend.settings import check_choice
from gpuclust.data.checks import refuse_non_finite
from gpuclust.distance.handoff import scipy_tree
from gpuclust.distance.matrices import distance_matrix
from gpuclust.distance.rows import CheckedRows, read_rows
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.metrics import EUCLIDEAN, MetricLike
from gpuclust.hierarchy.batch import are_small, naming_table, small_trees, weights_by_table
from gpuclust.hierarchy.build import check_matrix_fits, merges_of_condensed, merges_of_rows
from gpuclust.hierarchy.connected.build import connected_tree
from gpuclust.hierarchy.inputs import TreeInput, checked_input, checked_weights, with_shape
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
        each get a tree. The rows may be a sparse matrix, which is never made dense.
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
    y = with_shape(y)
    if len(y.shape) == 3:
        return _batch_of_trees(y, sample_weight, request)
    return _one_tree(y, sample_weight, request)


def linkage_below(
    X: UserArray, method: str, metric: MetricLike, height: float, backend: str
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

    def check_metric(self, rows: CheckedRows) -> None:
        if self.method in _EUCLIDEAN_ONLY and rows.metric is not EUCLIDEAN:
            raise ValueError(
                f"Method {self.method!r} requires the Euclidean metric; got {self.metric!r}."
            )

    @property
    def is_plain(self) -> bool:
        """Whether the tree is one of gpuclust's own linkages, with no graph and no ordering."""
        has_extras = self.optimal_ordering or self.connectivity is not None
        return self.method in LINKAGES and not has_extras


def _one_tree(y: UserArray, sample_weight: ArrayLike | None, request: _Request) -> Array:
    method = request.method
    given = checked_input(y, request.metric, request.options, signed=method != "ward", depth=1)
    _, n, rows = given
    if sample_weight is not None and method in _IN_SCIPY:
        raise ValueError(f"Method {method!r} takes no sample_weight.")
    weights, weight_scale = checked_weights(sample_weight, n)
    if rows is not None:
        request.check_metric(rows)
    if request.optimal_ordering:
        check_order_fits(np, n)

    graph = request.connectivity
    if rows is not None and graph is None and (rows.metric is None or method in _IN_SCIPY):
        given = _as_distances(rows, request.backend)

    if graph is not None:
        Z = connected_tree(given, weights, graph, method, request.backend)
    elif method in _IN_SCIPY:
        Z = scipy_tree("linkage", to_host(given.data), method)
    else:
        Z = _own_tree(given, weights, request)
    if method == "ward":  # the only linkage whose heights depend on the scale of the weights
        Z[:, 2] *= sqrt(weight_scale)
    if request.optimal_ordering:
        Z = ordered_tree(Z, given, request.backend)
    return Z


def _as_distances(rows: CheckedRows, backend: str) -> TreeInput:
    """The rows' condensed distances in float64, for what SciPy has a part in."""
    n = len(rows.X)
    check_matrix_fits(np, n)
    widened = rows._replace(sides=[cast(rows.X, "float64")])
    distances = distance_matrix(widened, backend, condensed=True)
    refuse_non_finite(distances, f"The {rows.name} distances")
    return TreeInput(distances, n)


def _own_tree(given: TreeInput, weights: Array | None, request: _Request) -> Array:
    """The linkage matrix, under one of gpuclust's own metrics or of given distances."""
    data, n, rows = given
    method = LINKAGES[request.method]
    ceiling = request.below * _PAST_ROUNDING
    with running_on(request.backend, data, given.work) as xp:
        if rows is None:
            distances = cast(move(data, xp), "float64")
            merges = merges_of_condensed(distances, n, weights, method, ceiling)
        else:
            (X,), metric, extent = rows.prepared(xp).in_precision("float64")
            merges = merges_of_rows(X, weights, method, metric, extent, ceiling)
        if request.below < inf:
            merges = merges.take(merges.cost < request.below)
        return linkage_matrix(merges, n)


def _batch_of_trees(y: UserArray, sample_weight: ArrayLike | None, request: _Request) -> Array:
    """Small trees are built side by side. A large one keeps all threads busy by itself."""
    tables = read_rows([y], request.metric, request.options, batched=True, least=2)
    b, n, _ = tables.X.shape
    each_weight = weights_by_table(sample_weight, b, n)
    if request.metric != "precomputed":
        request.check_metric(tables)
    if tables.metric is not None and request.is_plain:
        method = LINKAGES[request.method]
        if are_small(tables.X, method, tables.metric):
            return small_trees(tables, each_weight, method, request.backend)

    Z = np.empty((b, n - 1, 4))
    for table in range(b):
        with naming_table(table):
            Z[table] = _one_tree(tables.X[table], each_weight[table], request)
    return Z
