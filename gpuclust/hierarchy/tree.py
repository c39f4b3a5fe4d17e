"""From merges, as the algorithms find them, to SciPy's linkage matrix."""

from collections.abc import Sequence

import numpy as np

from gpuclust.backend.arrays import Array, namespace
from gpuclust.backend.errors import KernelsDisagree
from gpuclust.kernels import sequential
from gpuclust.kernels.records import Merges


def joined(parts: Sequence[Merges]) -> Merges:
    """Concatenate lists of merges, which are all on the host or all on the GPU."""
    xp = namespace(parts[0].cost)
    return Merges(
        kept=xp.concatenate([part.kept for part in parts]),
        gone=xp.concatenate([part.gone for part in parts]),
        cost=xp.concatenate([part.cost for part in parts]),
    )


def no_merges() -> Merges:
    """An empty list, on the host."""
    return Merges(np.empty(0, "int64"), np.empty(0, "int64"), np.empty(0))


def make_monotonic(merges: Merges, n: int) -> None:
    """Raise, in place, each cost that rounding left below that of a merge which it builds on.

    Sorting by cost would otherwise put it first. The merges are of n clusters, and each union goes
    by the number of its `kept` part.
    """
    _lift_to_parts(merges.kept, merges.gone, merges.cost, np.full(n, -np.inf))


@sequential
def _lift_to_parts(kept: Array, gone: Array, cost: Array, last_cost: Array) -> None:
    """`last_cost` is that of the merge that formed each cluster."""
    for t in range(len(cost)):
        cost[t] = max(cost[t], last_cost[kept[t]], last_cost[gone[t]])
        last_cost[kept[t]] = cost[t]


def linkage_matrix(merges: Merges, n: int) -> Array:
    """Sort some merges of n rows by cost, and number their clusters as SciPy does."""
    order = merges.cost.argsort()
    rising = merges.cost[order]
    if (rising[1:] == rising[:-1]).any():  # only ties need the slower, stable sort
        order = merges.cost.argsort(kind="stable")
    Z = np.empty((len(order), 4))
    Z[:, 2] = rising
    parent = ~np.arange(n)  # each row is a root, and a cluster with its own number
    if not _number_clusters(merges.kept.take(order), merges.gone.take(order), parent, Z):
        raise KernelsDisagree("a merge joins a cluster to itself")
    return Z


def linkage_matrices(merges: Merges) -> Array:
    """`linkage_matrix` for a batch of whole trees, whose merges are (b, n - 1)."""
    b, count = merges.cost.shape
    order = merges.cost.argsort(axis=1, kind="stable")
    kept, gone, rising = (np.take_along_axis(field, order, axis=1) for field in merges)
    Z = np.empty((b, count, 4))
    Z[:, :, 2] = rising
    if not _number_each_tree(kept, gone, np.tile(~np.arange(count + 1), (b, 1)), Z):
        raise KernelsDisagree("a merge joins a cluster to itself")
    return Z


@sequential
def _number_each_tree(first_rows: Array, second_rows: Array, parent: Array, Z: Array) -> bool:
    are_trees = True
    for t in range(len(Z)):
        are_trees &= _number_clusters(first_rows[t], second_rows[t], parent[t], Z[t])
    return are_trees


@sequential
def _number_clusters(first_rows: Array, second_rows: Array, parent: Array, Z: Array) -> bool:
    """Fill in the clusters that each merge joins, and its size, by union-find over the rows.

    In place of a parent, a root holds the complement of its cluster's number, which is negative.
    A second array would double the cache misses. Return whether the merges form no cycle.
    """
    n = len(parent)
    for t in range(len(Z)):
        a = first_rows[t]
        b = second_rows[t]
        while parent[a] >= 0:
            a = parent[a]
        while parent[b] >= 0:
            b = parent[b]
        if a == b:
            return False
        cluster_a = ~parent[a]
        cluster_b = ~parent[b]
        size_a = Z[cluster_a - n, 3] if cluster_a >= n else 1.0
        size_b = Z[cluster_b - n, 3] if cluster_b >= n else 1.0
        Z[t, 0] = min(cluster_a, cluster_b)
        Z[t, 1] = max(cluster_a, cluster_b)
        Z[t, 3] = size_a + size_b
        if size_a < size_b:  # the smaller goes under the larger, which keeps paths short
            a, b = b, a
        parent[a] = ~(n + t)
        parent[b] = a
    return True
