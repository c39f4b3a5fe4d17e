"""From rows and their graph to the linkage matrix."""

import numpy as np

from gpuclust.backend.arrays import Array, UserArray, cast, to_host
from gpuclust.backend.choice import running_on
from gpuclust.backend.jobs import job_of
from gpuclust.backend.progress import progress
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.hierarchy.connected.forest import root_of
from gpuclust.hierarchy.connected.graph import Edges, checked_graph, edges_of, in_one_piece
from gpuclust.hierarchy.connected.pooled import pooled_merges
from gpuclust.hierarchy.connected.ward import ward_merges
from gpuclust.hierarchy.distances import distances_of
from gpuclust.hierarchy.inputs import TreeInput
from gpuclust.hierarchy.tree import linkage_matrix
from gpuclust.kernels import SparseRows, sequential
from gpuclust.kernels.records import Merges

_METHODS = ("single", "complete", "average", "ward")
_WORK_PER_ROW = 200_000  # comparisons that array code makes while the plain loops merge a row


def connected_tree(
    given: TreeInput, weights: Array | None, connectivity: UserArray, method: str, backend: str
) -> Array:
    """The linkage matrix of n checked rows, or of their condensed distances, along a graph.

    Its merges are in the order in which they were made. Under Ward, their heights may fall.
    """
    data, n, rows = given
    if method not in _METHODS:
        raise ValueError(f"Method {method!r} takes no connectivity. Use {', '.join(_METHODS)}.")
    if method == "ward" and rows is None:
        raise ValueError("With connectivity, Ward needs the rows themselves, not their distances.")
    if method == "ward" and isinstance(data, SparseRows):
        raise TypeError(
            "With connectivity, Ward keeps a dense centroid for each row, so X cannot be sparse. "
            "Use .toarray(), or another method."
        )
    graph = checked_graph(connectivity, n)
    weights = np.ones(n) if weights is None else weights

    with (
        job_of(_WORK_PER_ROW * n),
        running_on(backend, data, work=0) as xp,  # as only the host can do it
        progress("linkage", n - 1, "merges") as advance,
    ):
        distances = distances_of(given, xp)
        graph = in_one_piece(graph, distances)
        if method == "ward":
            merges = ward_merges(to_host(cast(data, "float64")), weights, graph, advance)
            merges = merges._replace(cost=np.sqrt(merges.cost))
        else:
            edges = edges_of(graph)
            costs = distances.pairs(edges.first, edges.second)
            if method == "single":
                merges = _spanning_tree(edges, costs, n)
            else:
                merges = pooled_merges(edges, costs, weights, LINKAGES[method], advance)

    Z = linkage_matrix(merges._replace(cost=np.arange(n - 1.0)), n)  # which keeps their order
    Z[:, 2] = merges.cost
    return Z


def _spanning_tree(edges: Edges, costs: Array, n: int) -> Merges:
    """Single linkage, by Kruskal's algorithm."""
    rising = costs.argsort(kind="stable")
    chosen = np.empty(n - 1, "int64")
    _choose_edges(edges, rising, np.arange(n), chosen)
    return Merges(edges.first[chosen], edges.second[chosen], costs[chosen])


@sequential
def _choose_edges(edges: Edges, rising: Array, parent: Array, chosen: Array) -> None:
    """Take each edge in turn, unless its rows are joined already."""
    count = 0
    for edge in rising:
        a = root_of(parent, edges.first[edge])
        b = root_of(parent, edges.second[edge])
        if a != b:
            parent[max(a, b)] = min(a, b)
            chosen[count] = edge
            count += 1
