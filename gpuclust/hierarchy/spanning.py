"""Single linkage: a minimum spanning tree by Borůvka's rounds over certified candidates."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, least_by_label, move, namespace, to_host
from gpuclust.backend.progress import Advance
from gpuclust.distance.candidates import Candidates, Searcher
from gpuclust.formulas.metrics import Metric
from gpuclust.hierarchy.stored import MatrixStore
from gpuclust.hierarchy.tree import Merges
from gpuclust.kernels import sequential
from gpuclust.kernels.records import Points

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
        return Candidates(nearest[:, None], cost[:, None], cost)

    return search


class _Frontier:
    """Each row's sorted candidates, and its first one that lies in another component."""

    def __init__(self, xp: Namespace, n: int, count: int) -> None:
        self._index, self._costs = xp.full((n, count + 1), -1, "int32"), xp.empty((n, count))
        self._place = xp.zeros(n, "int64")  # in the flattened index
        self.target, self.radius = xp.full(n, -1, "int32"), xp.full(n, -xp.inf)

    def refill(self, rows: Array, found: Candidates) -> None:
        where = slice(None) if len(rows) == len(self.target) else rows
        self._index[where, :-1], self._costs[where] = found.index, found.costs
        self._place[where], self.target[where] = rows * self._index.shape[1], found.index[:, 0]
        self.radius[where] = found.radius

    def skip_own(self, rows: Array, component: Array) -> None:
        """Move these rows on to their next candidates in other components."""
        kernels.skip_own_group(rows, component, self._index.reshape(-1), self._place, self.target)

    def edges(self) -> tuple[Array, Array]:
        """The rows that still have a candidate, and its cost."""
        (rows,) = namespace(self.target).nonzero(self.target >= 0)
        return rows, self._costs.take(self._place.take(rows) - rows)


def spanning_tree(
    xp: Namespace, n: int, count: int, search: Search, advance: Advance
) -> list[Merges]:
    """Join each component to its nearest, wherever the radii of its rows prove which that is."""
    frontier, found = _Frontier(xp, n, count), []
    component, components, effort = xp.arange(n, dtype="int32"), n, 0
    asking = xp.arange(n)
    while components > 1:
        for part in memory.slabs(xp, 12 * count, len(asking)):
            frontier.refill(asking[part], search(asking[part], component, effort))
        rows, costs = frontier.edges()
        own = component.take(rows)
        best = least_by_label(costs, own, components)
        (doubting,) = xp.nonzero(frontier.radius < best.take(component))
        proven = best < xp.inf
        proven[component.take(doubting)] = False
        (joining,) = xp.nonzero(proven)
        if len(joining) < _SEARCH_BELOW * components:
            # The largest component can wait for the others to find it.
            largest = xp.bincount(component).argmax()
            if len(rest := doubting[component.take(doubting) != largest]):
                asking, effort = rest, effort + 1 if len(asking) and len(asking) < n else 0
                continue
        chosen = xp.zeros(components, "int32")
        (cheapest,) = xp.nonzero(costs == best.take(own))
        xp.maximum.at(chosen, own.take(cheapest), rows.take(cheapest).astype("int32"))
        edges = Merges(chosen[joining], frontier.target[chosen[joining]], best[joining])
        renamed, needed = _join(to_host(joining), to_host(component[edges.gone]), components)
        found.append(edges.take(move(needed, xp)))
        component = move(renamed, xp).take(component)
        frontier.skip_own(rows, component)
        components, asking = components - len(found[-1].cost), asking[:0]
        advance(len(found[-1].cost))
    return found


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
