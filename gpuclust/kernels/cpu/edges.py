"""Borůvka's pass over the candidates: one loop, where array code takes a dozen."""

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.records import Edges, Frontier

_ROW_COST = 30  # cycles


def cheapest_edges(frontier: Frontier, component: Array, components: int) -> Edges:
    def task(start: int, stop: int) -> Edges:
        edges = Edges(
            row=np.zeros(components, "int32"),
            target=np.zeros(components, "int32"),
            cost=np.full(components, np.inf),
            radius=np.full(components, np.inf),
        )
        _cheapest_edges(frontier, component, edges, start, stop)
        return edges

    # Each task has edges of its own for all components, which pays only if those are few.
    n = len(component)
    parts = threads.spans(n, _ROW_COST, most=n // components, each=1)
    edges, *of_later_rows = threads.run(task, parts)
    for later in of_later_rows:
        is_better = later.cost <= edges.cost
        np.copyto(edges.row, later.row, where=is_better)
        np.copyto(edges.target, later.target, where=is_better)
        np.copyto(edges.cost, later.cost, where=is_better)
        np.minimum(edges.radius, later.radius, out=edges.radius)
    return edges


@loop
def _cheapest_edges(
    frontier: Frontier, component: Array, edges: Edges, start: int, stop: int
) -> None:
    """The indices are unsigned, which spares each access a test for a negative one."""
    length = frontier.candidates.shape[1]
    for row in range(np.uint64(start), np.uint64(stop)):
        own = np.uint64(component[row])
        edges.radius[own] = min(edges.radius[own], frontier.radius[row])
        place = frontier.place[row]
        while place < length:
            target = frontier.candidates[row, np.uint64(place)]
            if target >= 0 and component[np.uint64(target)] != component[row]:
                cost = frontier.costs[row, np.uint64(place)]
                if cost <= edges.cost[own]:
                    edges.row[own] = row
                    edges.target[own] = target
                    edges.cost[own] = cost
                break
            place += 1
            frontier.place[row] = place
