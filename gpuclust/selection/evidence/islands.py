"""Islands: groups of any shape with empty space around them."""

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.distance.neighbours import nearest

# Fewer would break noise into islands, and more would hide small groups.
_NEIGHBOURS = 8
_NEIGHBOURS_ON_A_LINE = 16  # where one chance gap is enough to part the rows


def islands_of(X: Array) -> Array:
    """A number from 0 for each row's piece of the graph that links every row to its nearest.

    An island has more rows than a row has links, so a stray row joins the nearest island.
    """
    if len(X) <= _NEIGHBOURS_ON_A_LINE:
        return np.zeros(len(X), "int64")
    neighbours, distances = nearest(X, k=_NEIGHBOURS_ON_A_LINE, backend="numpy")
    links = max(_NEIGHBOURS, int(_NEIGHBOURS_ON_A_LINE * _inverse_dimension(distances)))
    return _components(np.arange(len(X)).repeat(links), neighbours[:, :links].ravel(), len(X))


def _inverse_dimension(distances: Array) -> float:
    """About 1 for rows along a line, and 1/2 in a plane, from the distances to their neighbours.

    In d dimensions, twice as many rows lie within 2 ** (1 / d) times the distance.
    """
    inner = distances[:, _NEIGHBOURS // 2 - 1]
    outer = distances[:, _NEIGHBOURS - 1]
    growth = np.divide(outer, inner, out=np.ones(len(inner)), where=inner > 0)
    return min(float(np.log2(np.median(growth))), 1.0)


def _components(first: Array, second: Array, n: int) -> Array:
    """The connected components of n nodes with these edges, numbered from 0."""
    root = np.arange(n)
    while (root[first] != root[second]).any():
        # Hook each tree under the lowest that it touches, and flatten the trees.
        higher = np.maximum(root[first], root[second])
        lower = np.minimum(root[first], root[second])
        np.minimum.at(root, higher, lower)
        while (root[root] != root).any():
            root = root[root]
    return np.unique(root, return_inverse=True)[1]
