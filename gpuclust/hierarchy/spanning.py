"""Single linkage: a minimum spanning tree by Borůvka's rounds over certified candidates."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, all_to_host, move, namespace
from gpuclust.backend.progress import Advance
from gpuclust.distance.candidates import Candidates, Searcher
from gpuclust.formulas.metrics import Metric
from gpuclust.hierarchy.stored import MatrixStore
from gpuclust.hierarchy.tree import Merges
from gpuclust.kernels import sequential
from gpuclust.kernels.records import Frontier, Points

# (rows, each row's component, effort) -> candidates in other components, with their costs
Search = Callable[[Array, Array, int], Candidates]

_SEARCH_BELOW = 0.7  # the share of components with a proven edge that puts off searching


def searching_rows(X: Array, metric: Metric, searcher: Searcher, count: int) -> Search:
    def search(rows: Array, component: Array, effort: int) -> Candidates:
        xp, found = namespace(X), searcher.search(Points(X, component), rows, count, effort)
        if found.costs is not None:
            return found
        costs = kernels.pairs(X, X, metric, rows, found.index)
        order = xp.argsort(costs, axis=1)
        index, costs = (xp.take_along_axis(a, order, axis=1) for a in (found.index, costs))
        return Candidates(index, costs, found.radius)

    return search


def searching_matrix(store: MatrixStore) -> Search:
    def search(rows: Array, component: Array, effort: int) -> Candidates:
        nearest, cost = kernels.row_minima(store.matrix, store.method, rows, component)
        return Candidates(nearest.astype("int32")[:, None], cost[:, None], cost.copy())

    return search


def spanning_tree(
    xp: Namespace, n: int, count: int, search: Search, advance: Advance
) -> list[Merges]:
    """Join each component to its nearest, wherever the radii of its rows prove which that is."""
    lists = xp.empty((n, count), "int32"), xp.empty((n, count))
    frontier, found = Frontier(*lists, xp.empty(n, "int32"), xp.empty(n)), []
    component, components, effort = xp.arange(n, dtype="int32"), n, 0
    asking = xp.arange(n)
    while components > 1:
        for part in memory.slabs(xp, 12 * count, len(asking)):
            frontier = _refilled(frontier, asking[part], search(asking[part], component, effort))
        edges = kernels.cheapest_edges(frontier, component, components)
        (joining,) = xp.nonzero((edges.cost <= edges.radius) & (edges.cost < xp.inf))
        if len(joining) < _SEARCH_BELOW * components:
            limits = edges.cost.copy()
            limits[xp.bincount(component).argmax()] = -xp.inf  # the others will find the largest
            if len(rest := xp.nonzero(frontier.radius < limits.take(component))[0]):
                asking, effort = rest, effort + 1 if 0 < len(asking) < n else 0
                continue
        merges = Merges(*(field.take(joining) for field in edges[:3]))
        a, b = all_to_host(joining, component.take(merges.gone))
        renamed, needed = _join(a, b, components)
        found.append(merges.take(move(np.flatnonzero(needed), xp)))
        component = move(renamed, xp).take(component)
        components, asking = components - len(found[-1].cost), asking[:0]
        advance(len(found[-1].cost))
    return found


def _refilled(frontier: Frontier, rows: Array, found: Candidates) -> Frontier:
    frontier.place[rows] = 0
    if len(rows) == len(frontier.place):
        return Frontier(found.index, found.costs, frontier.place, found.radius)
    frontier.index[rows], frontier.costs[rows], frontier.radius[rows] = found
    return frontier


def _join(a: np.ndarray, b: np.ndarray, components: int) -> tuple[np.ndarray, np.ndarray]:
    """New component numbers, and which of the edges a-b close no cycle (only ties can)."""
    parent, needed = np.arange(components, dtype="int32"), np.empty(len(a), dtype=bool)
    _union(a, b, parent, needed)
    return parent, needed


@sequential
def _union(first: Any, second: Any, parent: Any, needed: Any) -> None:
    for t in range(len(first)):
        a, b = first[t], second[t]
        while parent[a] != a:
            parent[a] = parent[parent[a]]
            a = parent[a]
        while parent[b] != b:
            parent[b] = parent[parent[b]]
            b = parent[b]
        needed[t], parent[max(a, b)] = a != b, min(a, b)
    count = 0
    for a in range(len(parent)):  # a parent comes before its children, so it is renamed first
        root = parent[a] == a
        parent[a] = count if root else parent[parent[a]]
        count += root
