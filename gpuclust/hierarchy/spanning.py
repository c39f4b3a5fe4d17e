"""Single linkage: a minimum spanning tree by Borůvka's rounds over certified candidates.

Each row keeps a sorted list of candidates, and a radius beyond which all other rows lie. The
cheapest listed edge out of a component is its cheapest of all if no row of it has a smaller radius.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, all_to_host, move, namespace
from gpuclust.backend.errors import KernelsDisagree
from gpuclust.backend.progress import Advance
from gpuclust.distance.candidates import Searcher
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.metrics import Metric
from gpuclust.hierarchy.matrix_store import stored_matrix
from gpuclust.hierarchy.tree import joined, no_merges
from gpuclust.kernels import sequential
from gpuclust.kernels.records import Edges, Frontier, Merges, Points

# search(rows, component, effort) gives the `candidates`, `costs` and `radius` of a `Frontier` for
# those rows. It lists only rows of other components, and may screen only at an effort of 0.
Search: TypeAlias = Callable[[Array, Array, int], tuple[Array, Array, Array]]

_PROVEN_SHARE = 0.7  # if this share of the components has a proven edge, a round does not search
_MOST_EFFORT = 2  # a search with an effort of 1 already proves an edge for every row


def spanning_tree_of_rows(
    X: Array, metric: Metric, searcher: Searcher, count: int, advance: Advance, ceiling: float
) -> Merges:
    """The tree's edges up to `ceiling`, on the host. Costs are the metric's ranks."""

    def search(rows: Array, component: Array, effort: int) -> tuple[Array, Array, Array]:
        found = searcher.search(Points(X, component), rows, count, effort)
        radius = found.radius.copy()
        if not found.screened:
            return found.columns, found.costs, radius
        # A screen gives only lower bounds, so compute the candidates' true costs.
        costs = kernels.pairs(X, X, metric, rows, found.columns)
        candidates, costs = kernels.sort_candidates(found.columns, costs)
        return candidates, costs, radius

    return _Forest(namespace(X), len(X), count, search, ceiling).grow(advance)


def spanning_tree_of_matrix(values: Array, advance: Advance, ceiling: float) -> Merges:
    """The tree's edges up to `ceiling`, on the host. The diagonal of `values` is overwritten."""
    xp = namespace(values)
    matrix = stored_matrix(values, weights=xp.ones(len(values)))

    def search(rows: Array, component: Array, effort: int) -> tuple[Array, Array, Array]:
        nearest, cost = kernels.row_minima(matrix, LINKAGES["single"], rows, component)
        return nearest.astype("int32")[:, None], cost[:, None], cost.copy()

    return _Forest(xp, len(values), 1, search, ceiling).grow(advance)


class _Forest:
    """The components of n rows, which start alone. A search lists `count` candidates."""

    def __init__(self, xp: Namespace, n: int, count: int, search: Search, ceiling: float) -> None:
        self._ceiling = ceiling
        self._xp = xp
        self._search = search
        self._frontier = Frontier(
            candidates=xp.empty((n, count), "int32"),
            costs=xp.empty((n, count)),
            place=xp.empty(n, "int32"),
            radius=xp.empty(n),
        )
        self._component = xp.arange(n, dtype="int32")  # each row's, numbered from 0 with no gaps
        self._sizes = np.ones(n, "int32")  # each component's rows, on the host

    def grow(self, advance: Advance) -> Merges:
        """Join the components until one is left, or no edge up to the ceiling."""
        self._refill(self._xp.arange(len(self._component)), effort=0)
        found = []
        while len(self._sizes) > 1:
            edges, proven = self._proven_edges()
            if not len(proven) and self._ceiling < np.inf:
                break
            found.append(self._join(edges, proven))
            advance(len(found[-1].cost))
        if not found:
            return no_merges()
        rows, targets, costs = all_to_host(*joined(found))
        return Merges(rows.astype("int64"), targets.astype("int64"), costs)

    def _proven_edges(self) -> tuple[Edges, Array]:
        """Each component's cheapest listed edge, and those components in which it is proven."""
        xp = self._xp
        components = len(self._sizes)
        beyond = np.nextafter(self._ceiling, np.inf)  # the least cost that is not wanted
        for effort in range(_MOST_EFFORT + 1):
            edges = kernels.cheapest_edges(self._frontier, self._component, components)
            (proven,) = xp.nonzero((edges.cost <= edges.radius) & (edges.cost < beyond))
            if len(proven) >= _PROVEN_SHARE * components:
                return edges, proven
            # Search again from each row whose radius could hide a cheaper edge. Skip the largest
            # component, which is the costliest to search from: the others' edges will reach it.
            limits = xp.minimum(edges.cost, beyond)
            limits[int(self._sizes.argmax())] = -xp.inf
            (doubtful,) = xp.nonzero(self._frontier.radius < limits.take(self._component))
            if not len(doubtful):
                return edges, proven
            self._refill(doubtful, effort)
        raise KernelsDisagree(f"exact searches left the nearest of {len(doubtful):,} rows in doubt")

    def _refill(self, rows: Array, effort: int) -> None:
        """Give these rows new candidates."""
        n, count = self._frontier.candidates.shape
        for slab in memory.slabs(self._xp, 12 * count, len(rows)):
            some = rows[slab]
            candidates, costs, radius = self._search(some, self._component, effort)
            frontier = self._frontier
            frontier.place[some] = 0
            if len(some) == n:  # which spares a copy
                self._frontier = Frontier(candidates, costs, frontier.place, radius)
            else:
                frontier.candidates[some] = candidates
                frontier.costs[some] = costs
                frontier.radius[some] = radius

    def _join(self, edges: Edges, joining: Array) -> Merges:
        """Add the edges of the `joining` components, but for those that close a cycle of ties."""
        xp = self._xp
        merges = Merges(edges.row, edges.target, edges.cost).take(joining)
        first, second = all_to_host(joining, self._component.take(merges.gone))
        parent = np.arange(len(self._sizes), dtype="int32")
        is_needed = np.empty(len(first), dtype=bool)
        _unite(first, second, parent, is_needed)
        needed = np.flatnonzero(is_needed)
        if not len(needed):
            raise KernelsDisagree(f"a round joined none of {len(parent):,} components")

        sizes = np.zeros(len(parent) - len(needed), "int32")
        _renumber(parent, self._sizes, sizes)
        self._sizes = sizes
        self._component = move(parent, xp).take(self._component)
        return merges.take(move(needed, xp))


@sequential
def _root(parent: Array, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]  # halving the path keeps later ones short
        node = parent[node]
    return node


@sequential
def _unite(first: Array, second: Array, parent: Array, is_needed: Array) -> None:
    """Union-find over some edges, in which a parent always has a lower number than its child."""
    for t in range(len(first)):
        a = _root(parent, first[t])
        b = _root(parent, second[t])
        is_needed[t] = a != b
        parent[max(a, b)] = min(a, b)


@sequential
def _renumber(parent: Array, sizes: Array, new_sizes: Array) -> None:
    """Replace each node's parent by a number for its root, from 0 up, and add up the sizes."""
    roots = 0
    for node in range(len(parent)):
        if parent[node] == node:
            parent[node] = roots
            roots += 1
        else:
            parent[node] = parent[parent[node]]  # the parent came earlier, and has its number
        new_sizes[parent[node]] += sizes[node]
