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
    table, order = padded(d + 1, n + LANES), np.arange(n)
    table[:d, :n], table[d] = X.T, np.inf
    _prim_of_rows(as_argument(metric), table, order)
    order, ranks = order[::-1].copy(), table[d, : n - 1][::-1].copy()
    return Merges(order[:-1], order[1:], metric.finish(np, ranks, d, metric.power))


@sequential
def _prim_of_rows(metric: Any, table: Any, order: Any) -> None:
    """The tree grows from the end. The table's last line is the costs."""
    for count in range(len(order) - 1, 0, -1):
        place, _ = lower_costs(metric, table[:-1], count, table[-1])
        for j in range(len(table)):
            table[j, place], table[j, count - 1] = table[j, count - 1], table[j, place]
        order[place], order[count - 1] = order[count - 1], order[place]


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
