"""`optimal_leaf_ordering`, which turns a tree's branches so that neighbouring leaves are close."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuclust.backend.arrays import Array, Namespace, UserArray, to_host
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.data.checks import as_numbers
from gpuclust.formulas.metrics import MetricLike
from gpuclust.hierarchy.build import check_matrix_fits
from gpuclust.hierarchy.cut import check_leaves, checked_tree
from gpuclust.hierarchy.distances import distances_of
from gpuclust.hierarchy.inputs import TreeInput, checked_input
from gpuclust.hierarchy.layout import layout_of
from gpuclust.hierarchy.paths import best_turns


@beside_the_data
def optimal_leaf_ordering(
    Z: ArrayLike,
    y: UserArray,
    metric: MetricLike = "euclidean",
    *,
    backend: str = "auto",
    **options: object,
) -> NDArray[np.float64]:
    """Turn a tree's branches so that the distances between neighbouring leaves add up to the least.

    The result is the best of all the orders that the tree allows. For n rows, that takes time in
    proportion to n³, and a matrix of 8 n² bytes.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)
        A linkage matrix, as `linkage` or SciPy returns it.
    y : array of shape (n, d) or (n (n - 1) / 2,)
        The rows, or their condensed distances as `pdist` returns them.
    metric : str or callable, default "euclidean"
        The distance between two rows, as for `linkage`, "precomputed" included.
    backend : {"auto", "numpy", "cupy"}
        Where to compute: on the CPU, on the GPU, or wherever suits the data.
    **options
        The metric's own arguments, such as `p` for "minkowski".

    Returns
    -------
    float64 NumPy array of shape (n - 1, 4)
        A copy of Z in which some merges have their two clusters swapped. The last merge never has.

    See Also
    --------
    linkage : Builds a tree, and with `optimal_ordering=True` orders it too.
    gpuclust.plot.clustermap : Draws the rows in this order.

    Examples
    --------
    >>> from gpuclust import linkage, optimal_leaf_ordering, to_newick
    >>> X = [[1], [0], [5], [3.5]]
    >>> Z = linkage(X)
    >>> to_newick(Z)
    '((0:1.0,1:1.0):1.5,(2:1.5,3:1.5):1.0);'
    >>> to_newick(optimal_leaf_ordering(Z, X))
    '((1:1.0,0:1.0):1.5,(3:1.5,2:1.5):1.0);'
    """
    return ordered_tree(Z, checked_input(y, metric, options, signed=True), backend)


def ordered_tree(Z: ArrayLike, given: TreeInput, backend: str) -> Array:
    """`optimal_leaf_ordering` for checked rows or distances."""
    n = given.n
    children, _ = checked_tree(Z)
    check_leaves(children, n)
    layout = layout_of(children)
    check_order_fits(np, n)
    work = given.work + n**3 // 6
    with running_on(backend, given.data, work, extra_bytes=8 * n * n) as xp:
        check_order_fits(xp, n)
        distances = distances_of(given, xp)
        is_turned = best_turns(distances, layout)
    ordered = to_host(as_numbers(Z, "Z")).astype("float64")
    ordered[is_turned, :2] = children[is_turned, ::-1]
    return ordered


def check_order_fits(xp: Namespace, n: int) -> None:
    """Refuse at once a tree that is too large to order."""
    advice = "An optimal leaf order needs it. Order the tree of a sample, or of K-means centres."
    check_matrix_fits(xp, n, advice)
