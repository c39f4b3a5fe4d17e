"""Where a tree's rows and merges lie when it is drawn from left to right.

Nodes are numbered as in SciPy: the rows are 0 to n - 1, and merge t makes node n + t. A place is a
position from the left. The rows below a node have consecutive places.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kernels import sequential


class Layout(NamedTuple):
    """A node covers the places from `start` up to `stop`. Its right child begins at `split`."""

    children: Array  # (n - 1, 2): left and right
    order: Array  # the row at each place
    start: Array  # by node, like the next two
    split: Array  # of a row: its `stop`
    stop: Array

    @property
    def sizes(self) -> Array:
        """The number of rows below each node."""
        return self.stop - self.start


def layout_of(children: Array) -> Layout:
    """The layout of a checked tree. No loop here recurses, since a tree can be n levels deep."""
    n = len(children) + 1
    sizes = np.ones(2 * n - 1, "int64")
    start = np.zeros(2 * n - 1, "int64")
    _place_nodes(children, sizes, start)
    order = np.empty(n, "int64")
    order[start[:n]] = np.arange(n)
    split = np.concatenate([start[:n] + 1, start[children[:, 1]]])
    return Layout(children, order, start, split, start + sizes)


@sequential
def _place_nodes(children: Array, sizes: Array, start: Array) -> None:
    n = len(children) + 1
    for t in range(n - 1):
        sizes[n + t] = sizes[children[t, 0]] + sizes[children[t, 1]]
    for t in range(n - 2, -1, -1):
        left = children[t, 0]
        start[left] = start[n + t]
        start[children[t, 1]] = start[n + t] + sizes[left]
