"""The costs of swaps. The lanes hold neighbouring candidates.

It runs on the caller's thread, as its tile of distances lies in that thread's cache.
"""

from gpuclust.backend.arrays import Array
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.records import ServedRows


def add_swap_costs(distances: Array, rows: ServedRows, costs: Array) -> None:
    _add_swap_costs(distances, rows.labels, rows.nearest, rows.second, rows.weights, costs)


@loop
def _add_swap_costs(
    distances: Array, labels: Array, nearest: Array, second: Array, weights: Array, costs: Array
) -> None:
    shared = costs[-1]
    for row in range(len(distances)):
        line = distances[row]
        extra = costs[labels[row]]
        to_nearest = nearest[row]
        to_second = second[row]
        weight = weights[row]
        for candidate in range(len(line)):
            with_own_medoid = min(line[candidate], to_nearest)
            without_it = min(line[candidate], to_second)
            shared[candidate] += with_own_medoid * weight
            extra[candidate] += (without_it - with_own_medoid) * weight
