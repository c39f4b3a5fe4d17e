"""Complete and average linkage along a graph, as scikit-learn defines them.

Only the distances along edges count. A union has the edges of both its parts. Where both had one to
the same neighbour, the two are pooled by the linkage's update, and every other edge keeps its cost.
So a merge visits only the edges of the part that has fewer, and no edge moves over log2(2 m) times.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.backend.progress import Advance
from gpuclust.formulas.linkages import Linkage
from gpuclust.hierarchy.connected.graph import Edges
from gpuclust.hierarchy.connected.heap import (
    SIFT_STEPS,
    STEPS_AT_ONCE,
    Heap,
    drop_top,
    new_heap,
    replace_top,
)
from gpuclust.hierarchy.connected.pairs import (
    NO_EDGE,
    PairTable,
    edge_between,
    list_edge,
    new_table,
    unlist_edge,
)
from gpuclust.kernels import formula, sequential
from gpuclust.kernels.records import Merges


class _Graph(NamedTuple):
    """Each cluster has a linked list of its edges' ends. Those of edge e are 2 e and 2 e + 1."""

    table: PairTable  # of the live edges
    costs: Array  # by edge
    is_live: Array  # by edge
    following: Array  # by end
    first: Array  # by cluster, like the next two
    degree: Array  # the sum of its rows' degrees
    weights: Array


def pooled_merges(
    edges: Edges, costs: Array, weights: Array, method: Linkage, advance: Advance
) -> Merges:
    """All merges, in the order in which they are made. The edges' `costs` are overwritten."""
    n = len(weights)
    m = len(costs)
    ends = np.column_stack(edges)
    graph = _Graph(
        table=new_table(ends),
        costs=costs,
        is_live=np.ones(m, bool),
        following=np.empty(2 * m, "int64"),
        first=np.full(n, NO_EDGE),
        degree=np.bincount(ends.ravel()),
        weights=weights.copy(),
    )
    _attach_all(graph)
    heap = new_heap(costs.copy(), np.arange(m))

    merges = Merges(np.empty(n - 1, "int64"), np.empty(n - 1, "int64"), np.empty(n - 1))
    made = 0
    while made < n - 1:
        before = made
        made = _loop(method)(graph, heap, merges, made)
        advance(made - before)
    return merges


@sequential
def _attach_all(graph: _Graph) -> None:
    for end in range(len(graph.following)):
        _attach(graph, end, graph.table.ends[end // 2, end % 2])


@sequential
def _attach(graph: _Graph, end: int, cluster: int) -> None:
    graph.table.ends[end // 2, end % 2] = cluster
    graph.following[end] = graph.first[cluster]
    graph.first[cluster] = end


@sequential
def _remove(graph: _Graph, edge: int) -> None:
    """The edge stays in the heap and in its clusters' lists, until it is next met there."""
    unlist_edge(graph.table, edge)
    graph.is_live[edge] = False


@sequential
def _move(graph: _Graph, end: int, cluster: int) -> None:
    unlist_edge(graph.table, end // 2)
    _attach(graph, end, cluster)
    list_edge(graph.table, end // 2)


@cache
def _loop(method: Linkage) -> Callable[[_Graph, Heap, Merges, int], int]:
    """The loop, compiled for one linkage."""
    update = formula(method.update)

    @sequential
    def hand_over(graph: _Graph, kept: int, gone: int) -> int:
        """Give the edges of `gone` to `kept`, and return how many were visited."""
        costs = graph.costs
        kept_weight = graph.weights[kept]
        gone_weight = graph.weights[gone]
        visited = 0
        following = graph.first[gone]
        while following != NO_EDGE:
            end = following
            following = graph.following[end]
            visited += 1
            edge = end // 2
            if not graph.is_live[edge]:
                continue
            twin = edge_between(graph.table, kept, graph.table.ends[edge, 1 - end % 2])
            if twin == NO_EDGE:
                _move(graph, end, kept)
                continue
            pooled = update(np, costs[twin], costs[edge], 0.0, kept_weight, gone_weight, 0.0)
            # The cheaper edge stays, since its key in the heap is still a lower bound.
            if costs[twin] <= costs[edge]:
                costs[twin] = max(costs[twin], pooled)
                _remove(graph, edge)
            else:
                costs[edge] = max(costs[edge], pooled)
                _remove(graph, twin)
                _move(graph, end, kept)
        graph.weights[kept] += gone_weight
        graph.degree[kept] += graph.degree[gone]
        return visited

    @sequential
    def merge_some(graph: _Graph, heap: Heap, merges: Merges, made: int) -> int:
        """Go on from `made` merges for a while, and return how many there are then."""
        steps = 0
        while made < len(merges.cost) and steps < STEPS_AT_ONCE:
            steps += SIFT_STEPS
            edge = heap.items[0]
            if not graph.is_live[edge]:
                drop_top(heap)
            elif heap.keys[0] < graph.costs[edge]:
                replace_top(heap, graph.costs[edge], edge)
            else:
                kept = graph.table.ends[edge, 0]
                gone = graph.table.ends[edge, 1]
                if graph.degree[kept] < graph.degree[gone]:
                    kept, gone = gone, kept
                merges.kept[made] = kept
                merges.gone[made] = gone
                merges.cost[made] = graph.costs[edge]
                made += 1
                _remove(graph, edge)
                steps += SIFT_STEPS * hand_over(graph, kept, gone)
        return made

    return merge_some
