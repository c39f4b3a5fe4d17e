"""Ward's linkage along a graph.

A cluster keeps the number of one of its rows, and also has a node, as in the linkage matrix: the
later it was formed, the higher. An edge belongs to its end with the higher node. A union thus takes
over all its edges, which are just those whose costs have changed, and its neighbours only lose
edges. So the heap needs one entry for each cluster, with the cost that its cheapest edge last had.

Ties go to the lowest nodes, as in scikit-learn. That also keeps the clusters of a flat region of
a picture about equal, where one that grew alone would pass over its long border at every merge.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.backend.progress import Advance
from gpuclust.formulas import linkages
from gpuclust.hierarchy.connected.forest import root_of
from gpuclust.hierarchy.connected.graph import Adjacency
from gpuclust.hierarchy.connected.heap import (
    SIFT_STEPS,
    STEPS_AT_ONCE,
    Heap,
    drop_top,
    new_heap,
    precedes,
    replace_top,
)
from gpuclust.kernels import formula, sequential
from gpuclust.kernels.records import Merges

_NO_NODE = np.iinfo("int32").max  # of a cluster that is gone, or in place of a neighbour's
_ROW, _OFFSET = range(2)  # a centroid is their sum, which keeps it accurate far from the origin

_centroid_cost = formula(linkages.centroid_cost)
_ward_inverse_weight = formula(linkages.ward_inverse_weight)


class _Clusters(NamedTuple):
    centroids: Array  # (n, 2, d)
    weights: Array
    inverse_weights: Array
    parent: Array  # for `root_of`
    node: Array
    cheapest: Array  # the node at the other end of each cluster's cheapest edge
    of_node: Array  # (2 n - 1,) the cluster that has, or had, each node


class _Lists(NamedTuple):
    """Each cluster's neighbours when it was formed. Some may since have merged."""

    entries: Array  # all the lists, in order of their clusters' nodes, and then room for more
    start: Array
    stop: Array
    used: Array  # (1,) entries
    listed_for: Array  # the node whose list each cluster was last added to


def ward_merges(X: Array, weights: Array, graph: Adjacency, advance: Advance) -> Merges:
    """All merges of host rows, in the order in which they are made, and their squared heights."""
    n, d = X.shape
    clusters = _Clusters(
        centroids=np.zeros((n, 2, d)),
        weights=weights.copy(),
        inverse_weights=linkages.ward_inverse_weight(weights),
        parent=np.arange(n, dtype="int32"),
        node=np.arange(n, dtype="int32"),
        cheapest=np.empty(n, "int32"),
        of_node=np.arange(2 * n - 1, dtype="int32"),
    )
    clusters.centroids[:, _ROW] = X
    lists = _Lists(
        entries=np.empty(2 * graph.nnz, "int32"),  # the live lists never take more than half
        start=graph.indptr[:-1].astype("int64"),
        stop=graph.indptr[1:].astype("int64"),
        used=np.array([graph.nnz]),
        listed_for=np.zeros(n, "int32"),
    )
    lists.entries[: graph.nnz] = graph.indices

    costs = np.empty(n)
    done = 0
    while done < n:
        done = _price_rows(clusters, lists, costs, done)
    owners = np.flatnonzero(clusters.cheapest != _NO_NODE)
    heap = new_heap(costs[owners], owners)

    merges = Merges(np.empty(n - 1, "int64"), np.empty(n - 1, "int64"), np.empty(n - 1))
    made = 0
    while made < n - 1:
        before = made
        made = _merge_some(clusters, lists, heap, merges, made)
        advance(made - before)
    return merges


@sequential
def _price_rows(clusters: _Clusters, lists: _Lists, costs: Array, row: int) -> int:
    """Find the cheapest edges of some rows from `row` on, and return the next row."""
    steps = 0
    while row < len(costs) and steps < STEPS_AT_ONCE:
        costs[row] = _find_cheapest(clusters, lists, row)
        steps += (lists.stop[row] - lists.start[row]) * clusters.centroids.shape[2]
        row += 1
    return row


@sequential
def _merge_some(clusters: _Clusters, lists: _Lists, heap: Heap, merges: Merges, made: int) -> int:
    """Go on from `made` merges for a while, and return how many there are then."""
    n, _, d = clusters.centroids.shape
    steps = 0
    while made < n - 1 and steps < STEPS_AT_ONCE:
        steps += SIFT_STEPS
        own = clusters.of_node[heap.items[0]]
        if clusters.node[own] != heap.items[0]:
            drop_top(heap)
            continue
        other = clusters.of_node[clusters.cheapest[own]]
        if clusters.node[other] == clusters.cheapest[own]:
            if clusters.weights[own] < clusters.weights[other]:
                own, other = other, own
            merges.kept[made] = own
            merges.gone[made] = other
            merges.cost[made] = heap.keys[0]
            _join_lists(clusters, lists, own, other, n + made)
            _join_centroids(clusters, own, other, n + made)
            made += 1
        cost = _find_cheapest(clusters, lists, own)
        steps += (lists.stop[own] - lists.start[own]) * d
        if clusters.cheapest[own] == _NO_NODE:
            drop_top(heap)
        else:
            replace_top(heap, cost, clusters.node[own])
    return made


@sequential
def _find_cheapest(clusters: _Clusters, lists: _Lists, own: int) -> float:
    """Note the cheapest of the edges that belong to a cluster, and return its cost."""
    centroids = clusters.centroids
    inverse_weights = clusters.inverse_weights
    least = np.inf
    cheapest = _NO_NODE
    for entry in range(lists.start[own], lists.stop[own]):
        other = lists.entries[entry]
        if clusters.node[other] >= clusters.node[own]:
            continue
        squared = 0.0
        for j in range(centroids.shape[2]):
            between_rows = centroids[other, _ROW, j] - centroids[own, _ROW, j]
            gap = between_rows + (centroids[other, _OFFSET, j] - centroids[own, _OFFSET, j])
            squared += gap * gap
        cost = _centroid_cost(squared, 0.0, 0.0, inverse_weights[own], inverse_weights[other])
        if precedes(cost, clusters.node[other], least, cheapest):
            least = cost
            cheapest = clusters.node[other]
    clusters.cheapest[own] = cheapest
    return least


@sequential
def _join_centroids(clusters: _Clusters, kept: int, gone: int, node: int) -> None:
    """Make `kept` the union, under a new node."""
    centroids = clusters.centroids
    weight = clusters.weights[kept] + clusters.weights[gone]
    share = clusters.weights[gone] / weight
    for j in range(centroids.shape[2]):
        between_rows = centroids[gone, _ROW, j] - centroids[kept, _ROW, j]
        gap = between_rows + (centroids[gone, _OFFSET, j] - centroids[kept, _OFFSET, j])
        centroids[kept, _OFFSET, j] += share * gap
    clusters.weights[kept] = weight
    clusters.inverse_weights[kept] = _ward_inverse_weight(weight)
    clusters.node[kept] = node
    clusters.node[gone] = _NO_NODE
    clusters.of_node[node] = kept


@sequential
def _join_lists(clusters: _Clusters, lists: _Lists, kept: int, gone: int, node: int) -> None:
    """Give `kept` a new list, which has each neighbour of either cluster once."""
    longest = lists.stop[kept] - lists.start[kept] + lists.stop[gone] - lists.start[gone]
    if lists.used[0] + longest > len(lists.entries):
        _compact(clusters, lists, node)
    clusters.parent[gone] = kept
    lists.listed_for[kept] = node  # so that the union is not its own neighbour
    used = lists.used[0]
    for part in (kept, gone):
        for entry in range(lists.start[part], lists.stop[part]):
            neighbour = root_of(clusters.parent, lists.entries[entry])
            lists.entries[used] = neighbour
            used += lists.listed_for[neighbour] != node  # or else the next one overwrites it
            lists.listed_for[neighbour] = node
    lists.start[kept] = lists.used[0]
    lists.stop[kept] = used
    lists.used[0] = used


@sequential
def _compact(clusters: _Clusters, lists: _Lists, nodes: int) -> None:
    """Move the lists of the live clusters to the front."""
    used = 0
    for node in range(nodes):
        cluster = clusters.of_node[node]
        if clusters.node[cluster] == node:
            old_entries = range(lists.start[cluster], lists.stop[cluster])
            lists.start[cluster] = used
            for entry in old_entries:
                lists.entries[used] = lists.entries[entry]
                used += 1
            lists.stop[cluster] = used
    lists.used[0] = used
