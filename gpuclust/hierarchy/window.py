"""Deep trees, in which few pairs are mutually nearest at once: the chain on a window of clusters.

Every cluster outside the window of the cheapest is at least some limit away from all others. So the
merges up to that limit can be made without it.
"""

import numpy as np

from gpuclust.backend.arrays import Array, all_to_host, move, namespace
from gpuclust.formulas.linkages import TIE
from gpuclust.hierarchy.store import Store
from gpuclust.hierarchy.tuning import chain_capacity
from gpuclust.kernels.records import Merges, Pointers

_LEAST_WINDOW = 4


def chain_on_cheapest(store: Store, pointers: Pointers, live: Array, size: int) -> Merges | None:
    """On the host, the merges among the `size` cheapest clusters; None if the chain cannot run."""
    size = min(chain_capacity(size), len(live) - 1)
    if size < _LEAST_WINDOW:
        return None
    costs = pointers.cost.take(live)
    # CuPy's partition takes seconds to compile, and at this size sorts anyway.
    places = costs.argpartition(size) if namespace(live) is np else costs.argsort()
    chosen = live.take(places[: size + 1])
    cheapest, nearest, cost = all_to_host(
        chosen, pointers.nearest.take(chosen), pointers.cost.take(chosen)
    )
    limit = float(cost[size])  # that of the cheapest cluster outside

    # Under ties the neighbours of the cheapest may lie outside, so some of them are brought in.
    neighbours = nearest[: size // 4]
    window = np.union1d(cheapest[:size], neighbours[neighbours >= 0])
    merges = store.chain_among(move(window, namespace(live)), limit + TIE * abs(limit))
    return merges.renamed(window)
