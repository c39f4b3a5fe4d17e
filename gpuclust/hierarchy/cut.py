"""`cut_tree`."""

from typing import Any

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import to_host
from gpuclust.data.checks import as_numbers, refuse_non_finite
from gpuclust.kernels import sequential


def cut_tree(Z: Any, n_clusters: Any = None, height: Any = None) -> np.ndarray:
    """Cut a tree into clusters, in time linear in the size of the result.

    Parameters
    ----------
    Z : linkage matrix of shape (n - 1, 4)
    n_clusters : int or sequence of int, optional
    height : float or sequence of float, optional
        Merges below this height are made. With neither, every cut from n clusters down to 1.

    Returns
    -------
    int64 array of shape (n, cuts), with clusters numbered from 0 in order of their first row.
    """
    children, heights = checked_tree(Z)
    n = len(children) + 1
    if n_clusters is not None and height is not None:
        raise ValueError("Give n_clusters or height, not both.")
    if height is None:
        counts = np.arange(n, 0, -1) if n_clusters is None else np.ravel(n_clusters)
        if (
            counts.dtype.kind not in "iuf"
            or ((counts < 1) | (counts > n) | (counts % 1 != 0)).any()
        ):
            raise ValueError(f"n_clusters must be whole numbers from 1 to {n}; got {n_clusters!r}.")
        keys, limits = np.arange(n - 1.0), n - counts.astype("float64")
    else:
        keys, limits = subtree_heights(children, heights), to_host(as_numbers(height, "height"))
        limits = limits.astype("float64").ravel()
        if np.isnan(limits).any():
            raise ValueError("height must not be NaN.")
    memory.check_free(np, 8 * n * len(limits), "This table of cuts", "Ask for fewer cuts.")
    labels = np.empty((len(limits), n), dtype="int64")
    top, number = np.empty((2, 2 * n - 1), dtype="int64")
    for limit, out in zip(limits, labels, strict=True):
        _cut(children, keys, limit, top, number, out)
    return labels.T


def checked_tree(Z: Any) -> tuple[np.ndarray, np.ndarray]:
    """The int64 children (n - 1, 2) and the heights of a valid linkage matrix."""
    Z = to_host(as_numbers(Z, "Z")).astype("float64", copy=False)
    if Z.ndim != 2 or Z.shape[1] != 4 or len(Z) == 0:
        raise ValueError(f"Z must be a linkage matrix, of shape (n - 1, 4); got {Z.shape}.")
    refuse_non_finite(Z, "Z")
    n, pairs = len(Z) + 1, Z[:, :2]
    bad = (pairs < 0) | (pairs >= np.arange(n, 2 * n - 1)[:, None]) | (pairs != np.floor(pairs))
    if bad.any():
        raise ValueError(f"Row {bad.argmax() // 2} of Z names a cluster that does not exist yet.")
    children = np.ascontiguousarray(pairs, dtype="int64")
    if (uses := np.bincount(children.ravel())).max() > 1:
        raise ValueError(f"Z merges cluster {uses.argmax()} more than once.")
    return children, Z[:, 2].copy()


def subtree_heights(children: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The greatest height at or below each merge: centroid and median heights can fall."""
    heights = heights.copy()
    _lift(children, heights)
    return heights


@sequential
def _lift(children: Any, heights: Any) -> None:
    n = len(children) + 1
    for t in range(n - 1):
        for side in range(2):
            if children[t, side] >= n:
                heights[t] = max(heights[t], heights[children[t, side] - n])


@sequential
def _cut(children: Any, keys: Any, limit: float, top: Any, number: Any, labels: Any) -> None:
    """Make the merges whose key is below `limit`, passing each cluster's top node downwards."""
    n = len(labels)
    for node in range(2 * n - 1):
        top[node], number[node] = node, -1
    for t in range(n - 2, -1, -1):
        if keys[t] < limit:
            top[children[t, 0]] = top[children[t, 1]] = top[n + t]
    count = 0
    for row in range(n):
        if number[top[row]] < 0:
            number[top[row]], count = count, count + 1
        labels[row] = number[top[row]]
