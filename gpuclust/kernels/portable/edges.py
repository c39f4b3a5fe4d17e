"""The passes over all rows' candidates in a round of Borůvka's algorithm."""

from gpuclust.backend.arrays import Array, namespace
from gpuclust.backend.by_label import least_by_label, places_of_least
from gpuclust.kernels.records import Edges, Frontier


def sort_candidates(candidates: Array, costs: Array) -> tuple[Array, Array]:
    """The int32 `candidates` (q, c) and its `costs`, with each row in the order of rising cost.

    No cost is negative, and ties may come in any order.
    """
    xp = namespace(candidates)
    order = xp.argsort(costs, axis=1)
    return xp.take_along_axis(candidates, order, axis=1), xp.take_along_axis(costs, order, axis=1)


def cheapest_edges(frontier: Frontier, component: Array, components: int) -> Edges:
    """Each component's cheapest edge to another, among its rows' candidates.

    `component` is int32. Each row's `place` advances past the candidates in its own component.
    """
    xp = namespace(component)
    n, length = frontier.candidates.shape
    target = xp.full(n, -1, "int32")
    cost = xp.full(n, xp.inf)
    (rows,) = xp.nonzero(frontier.place < length)
    while len(rows):
        place = frontier.place[rows]
        candidate = frontier.candidates[rows, place]
        is_outside = (candidate >= 0) & (component[candidate] != component[rows])
        target[rows] = candidate
        cost[rows] = xp.where(is_outside, frontier.costs[rows, place], xp.inf)
        rows = rows[~is_outside]
        frontier.place[rows] += 1
        rows = rows[frontier.place[rows] < length]
    return least_per_component(target, cost, frontier.radius, component, components)


def least_per_component(
    target: Array, cost: Array, radius: Array, component: Array, components: int
) -> Edges:
    """Reduce each row's cheapest edge, and its radius, over the rows of each component."""
    rows = places_of_least(cost, component, components)
    return Edges(rows, target[rows], cost[rows], least_by_label(radius, component, components))
