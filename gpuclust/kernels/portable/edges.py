"""The pass over all rows' candidates in a round of Borůvka's algorithm."""

from gpuclust.backend.arrays import Array, namespace
from gpuclust.backend.by_label import least_by_label, places_of_least
from gpuclust.kernels.records import Edges, Frontier


def cheapest_edges(frontier: Frontier, component: Array, components: int) -> Edges:
    """Advance each row's `place` past the candidates in its own int32 component, and report."""
    xp, (n, length) = namespace(component), frontier.index.shape
    target, cost, rows = xp.full(n, -1, "int32"), xp.full(n, xp.inf), xp.arange(n)
    while len(rows := rows[frontier.place[rows] < length]):
        place = frontier.place[rows]
        found = frontier.index[rows, place]
        usable = (found >= 0) & (component[found] != component[rows])
        target[rows], cost[rows] = found, xp.where(usable, frontier.costs[rows, place], xp.inf)
        rows = rows[~usable]
        frontier.place[rows] += 1
    return least_per_component(target, cost, frontier.radius, component, components)


def least_per_component(
    target: Array, cost: Array, radius: Array, component: Array, components: int
) -> Edges:
    rows = places_of_least(cost, component, components)
    return Edges(rows, target[rows], cost[rows], least_by_label(radius, component, components))
