"""Deep trees, in which few pairs are mutually nearest at once: the chain on a window of clusters.

The window holds the cheapest clusters. No cluster outside it can merge for less than the least cost
outside it, so up to that limit the chain can ignore them all.
"""

import numpy as np

from gpuclust.backend.arrays import Array, all_to_host, move, namespace
from gpuclust.formulas.linkages import TIE
from gpuclust.hierarchy.store import Store
from gpuclust.hierarchy.tuning import chain_capacity
from gpuclust.kernels.records import Merges, Pointers

_LEAST_WINDOW = 4  # clusters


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

    # If many costs tie with the limit, the window could hold no pair of neighbours at all. So the
    # neighbours of a quarter of its clusters are added.
    neighbours = nearest[: size // 4]
    window = np.union1d(cheapest[:size], neighbours[neighbours >= 0])
    merges = store.chain_among(move(window, namespace(live)), limit + TIE * abs(limit))
    return merges.renamed(window)
