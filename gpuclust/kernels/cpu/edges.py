"""Borůvka's pass over the candidates: one loop, where array code takes a dozen."""

from typing import Any

import numpy as np

from gpuclust.backend import threads
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.records import Edges, Frontier


@loop
def _cheapest_edges(frontier: Any, component: Any, edges: Any, start: int, stop: int) -> None:
    (index, costs, places, radius), (rows, targets, best, least_radius) = frontier, edges
    for row in range(np.uint64(start), np.uint64(stop)):
        own, place = np.uint64(component[row]), places[row]
        least_radius[own] = min(least_radius[own], radius[row])
        while place < index.shape[1]:
            target = index[row, np.uint64(place)]
            if target >= 0 and component[np.uint64(target)] != component[row]:
                if costs[row, np.uint64(place)] <= best[own]:
                    rows[own], targets[own], best[own] = row, target, costs[row, np.uint64(place)]
                break
            place = places[row] = place + 1


def cheapest_edges(frontier: Frontier, component: np.ndarray, components: int) -> Edges:
    def task(start: int, stop: int) -> Edges:
        edges = Edges(*np.zeros((2, components), "int32"), *np.full((2, components), np.inf))
        _cheapest_edges(tuple(frontier), component, tuple(edges), start, stop)
        return edges

    n = len(component)
    edges, *later = threads.run(task, threads.spans(n, 30, most=n // components, each=1))
    for other in later:
        cheaper = other.cost <= edges.cost
        for own, better in zip(edges[:3], other, strict=False):
            np.copyto(own, better, where=cheaper)
        np.minimum(edges.radius, other.radius, out=edges.radius)
    return edges
