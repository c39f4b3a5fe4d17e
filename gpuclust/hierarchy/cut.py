"""`cut_tree`, and the checks of a linkage matrix."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, to_host
from gpuclust.data.checks import as_numbers, refuse_non_finite
from gpuclust.kernels import sequential


def cut_tree(
    Z: ArrayLike, n_clusters: ArrayLike | None = None, height: ArrayLike | None = None
) -> NDArray[np.int64]:
    """Cut a tree into clusters, in time linear in the size of the result.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)
        A linkage matrix, as `linkage` or SciPy returns it.
    n_clusters : int or sequence of int, optional
        The number of clusters of each cut, from 1 to n.
    height : float or sequence of float, optional
        The height of each cut. Merges below it are made. With neither this nor `n_clusters`, the
        result has every cut from n clusters down to 1.

    Returns
    -------
    labels : int64 NumPy array of shape (n, cuts)
        Each row's cluster in each cut. Clusters are numbered from 0 in order of their first row.

    See Also
    --------
    linkage : Build the tree.
    AgglomerativeClustering : Build and cut it in one estimator.

    Examples
    --------
    >>> from gpuclust import cut_tree, linkage
    >>> Z = linkage([[0.0], [1.0], [3.0], [7.0]])
    >>> cut_tree(Z, n_clusters=[2, 3]).T
    array([[0, 0, 0, 1],
           [0, 0, 1, 2]])
    >>> cut_tree(Z, height=2.5).ravel()
    array([0, 0, 0, 1])
    """
    children, heights = checked_tree(Z)
    n = len(children) + 1
    if n_clusters is not None and height is not None:
        raise ValueError("Give n_clusters or height, not both.")
    # A cut makes the merges whose key is below its limit. The key is a merge's row in Z for a cut
    # by count, and its height for a cut by height.
    if height is None:
        keys = np.arange(n - 1.0)
        limits = n - _checked_counts(n_clusters, n)
    else:
        keys = subtree_heights(children, heights)
        limits = _checked_heights(height)

    memory.check_free(np, 8 * n * len(limits), "This table of cuts", "Ask for fewer cuts.")
    labels = np.empty((len(limits), n), dtype="int64")
    top = np.empty(2 * n - 1, dtype="int64")
    label_of_top = np.empty_like(top)
    for limit, out in zip(limits, labels, strict=True):
        _cut(children, keys, limit, top, label_of_top, out)
    return labels.T


def _checked_counts(n_clusters: ArrayLike | None, n: int) -> Array:
    if n_clusters is None:
        return np.arange(n, 0, -1.0)
    counts = np.ravel(n_clusters)
    if counts.dtype.kind not in "iuf" or ((counts < 1) | (counts > n) | (counts % 1 != 0)).any():
        raise ValueError(f"n_clusters must be whole numbers from 1 to {n}; got {n_clusters!r}.")
    return counts.astype("float64")


def _checked_heights(height: ArrayLike) -> Array:
    heights = to_host(as_numbers(height, "height")).astype("float64").ravel()
    if np.isnan(heights).any():
        raise ValueError("height must not be NaN.")
    return heights


def checked_tree(Z: ArrayLike) -> tuple[Array, Array]:
    """The int64 children (n - 1, 2) and the heights of a valid linkage matrix."""
    matrix = to_host(as_numbers(Z, "Z")).astype("float64", copy=False)
    if matrix.ndim != 2 or matrix.shape[1] != 4 or len(matrix) == 0:
        raise ValueError(f"Z must be a linkage matrix, of shape (n - 1, 4); got {matrix.shape}.")
    refuse_non_finite(matrix, "Z")
    n = len(matrix) + 1
    named = matrix[:, :2]
    own_numbers = np.arange(n, 2 * n - 1)[:, None]
    is_unknown = (named < 0) | (named >= own_numbers) | (named != np.floor(named))
    if is_unknown.any():
        row = is_unknown.any(axis=1).argmax()
        raise ValueError(f"Row {row} of Z names a cluster that does not exist yet.")
    children = np.ascontiguousarray(named, dtype="int64")
    uses = np.bincount(children.ravel())
    if uses.max() > 1:
        raise ValueError(f"Z merges cluster {uses.argmax()} more than once.")
    return children, matrix[:, 2].copy()


def check_leaves(children: Array, n: int) -> None:
    """Refuse a tree that is not one of n rows."""
    if len(children) + 1 != n:
        raise ValueError(f"The tree has {len(children) + 1:,} leaves, but there are {n:,} rows.")


def checked_names(names: Collection[object], n: int) -> list[str]:
    """The names of a tree's n leaves, as text."""
    if isinstance(names, str):
        raise TypeError(f"Give a name for each of the tree's {n:,} leaves, not a single text.")
    if len(names) != n:
        raise ValueError(f"The tree has {n:,} leaves, but {len(names):,} names were given.")
    return [str(name) for name in (names.tolist() if hasattr(names, "tolist") else names)]


def subtree_heights(children: Array, heights: Array) -> Array:
    """The greatest height at or below each merge: centroid and median heights can fall."""
    heights = heights.copy()
    _lift_to_children(children, heights)
    return heights


@sequential
def _lift_to_children(children: Array, heights: Array) -> None:
    n = len(children) + 1
    for t in range(n - 1):
        for side in range(2):
            child = children[t, side]
            if child >= n:
                heights[t] = max(heights[t], heights[child - n])


@sequential
def _cut(
    children: Array, keys: Array, limit: float, top: Array, label_of_top: Array, labels: Array
) -> None:
    """Label the rows after the merges whose key is below `limit`.

    A node's `top` is the highest node of its cluster, which is passed down from the root.
    """
    n = len(labels)
    for node in range(2 * n - 1):
        top[node] = node
        label_of_top[node] = -1
    for t in range(n - 2, -1, -1):
        if keys[t] < limit:
            top[children[t, 0]] = top[n + t]
            top[children[t, 1]] = top[n + t]
    clusters = 0
    for row in range(n):
        if label_of_top[top[row]] < 0:
            label_of_top[top[row]] = clusters
            clusters += 1
        labels[row] = label_of_top[top[row]]
