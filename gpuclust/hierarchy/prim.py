"""Single linkage by Prim's algorithm, on a matrix on the host."""

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kernels import first_least, sequential, sequential_or
from gpuclust.kernels.records import Merges


def prim(values: Array) -> Merges:
    """The merges of a symmetric matrix, in the order in which the spanning tree grows.

    Each row is joined to the one that entered the tree before it, as in SciPy, and not to its
    nearest in the tree. That gives the same clusters if tied merges stay in this order.
    """
    n = len(values)
    order = np.zeros(n, dtype="int64")
    costs = np.empty(n - 1)
    _grow_tree(values, np.full(n, np.inf), np.full(n, -np.inf), order, costs)
    return Merges(order[:-1], order[1:], costs)


@sequential
def _grow_tree(values: Array, to_tree: Array, floor: Array, order: Array, costs: Array) -> None:
    """`to_tree` is each row's distance to the tree, which starts as the first row of `order`.

    `floor` is infinite for the rows in the tree and -inf for the others. Taking the maximum with it
    keeps a row from entering twice, with no branch to slow the inner loop.
    """
    for t in range(len(costs)):
        newest = order[t]
        floor[newest] = np.inf
        _draw_nearer(to_tree, values[newest], floor)
        order[t + 1], costs[t] = first_least(to_tree)


def _draw_all_nearer(to_tree: Array, distances: Array, floor: Array) -> None:
    np.maximum(np.minimum(to_tree, distances), floor, out=to_tree)


@sequential_or(_draw_all_nearer)
def _draw_nearer(to_tree: Array, distances: Array, floor: Array) -> None:
    for j in range(len(to_tree)):
        to_tree[j] = max(min(to_tree[j], distances[j]), floor[j])
