"""Single linkage by Prim's algorithm, on the host.

Each row is joined to the one that entered the tree before it, which gives the same clusters if
tied merges stay in that order.
"""

from typing import Any

import numpy as np

from gpuclust.formulas.metrics import Metric
from gpuclust.hierarchy.tree import Merges
from gpuclust.kernels import sequential
from gpuclust.kernels.loops import LANES, as_argument, first_least, lower_costs, padded


def prim_of_rows(X: np.ndarray, metric: Metric) -> Merges:
    """With no matrix: the rows outside the tree are kept together, and compared as needed."""
    n, d = X.shape
    table, names = padded(d + 1, n + LANES), np.arange(n - 1, -1 - LANES, -1, dtype="int32")
    table[:d, :n], table[d] = X[::-1].T, np.inf
    _prim_of_rows(as_argument(metric), table, names, names[:n].copy())
    order, ranks = names[:n][::-1].astype("int64"), table[d, : n - 1][::-1].copy()
    return Merges(order[:-1], order[1:], metric.finish(np, ranks, d, metric.power))


@sequential
def _prim_of_rows(metric: Any, table: Any, names: Any, places: Any) -> None:
    """The tree grows from the end, where row 0 lies."""
    for count in range(len(places) - 1, 0, -1):
        place, last = places[lower_costs(metric, table, names, count)], count - 1
        for j in range(len(table)):
            table[j, place], table[j, last] = table[j, last], table[j, place]
        places[names[last]], names[place], names[last] = place, names[last], names[place]


def prim_of_matrix(values: np.ndarray) -> Merges:
    order, real = np.zeros(len(values), dtype="int64"), np.full((3, len(values)), np.inf)
    _prim_of_matrix(values, order, real)
    return Merges(order[:-1], order[1:], real[0, 1:])


@sequential
def _prim_of_matrix(values: Any, order: Any, real: Any) -> None:
    costs, best, least = real[0], real[1], real[2]
    for j in range(len(order)):
        least[j] = -np.inf
    for t in range(1, len(order)):
        row, least[order[t - 1]] = values[order[t - 1]], np.inf
        for j in range(len(order)):
            best[j] = max(min(best[j], row[j]), least[j])
        order[t], costs[t] = first_least(best)
