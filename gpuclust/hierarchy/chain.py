"""One merge at a time, for a matrix on the host. It costs the same on any shape of tree."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from gpuclust.formulas.linkages import TIE, Linkage
from gpuclust.hierarchy.tree import Merges
from gpuclust.kernels import formula, sequential
from gpuclust.kernels.loops import first_least


def chain(
    values: np.ndarray, weights: np.ndarray, method: Linkage, limit: float = np.inf
) -> Merges:
    """Every merge up to a cost of `limit`, by the nearest-neighbour chain.

    Overwrites the symmetric `values`, and `weights`.
    """
    whole, real = np.zeros((4, len(values)), dtype="int64"), np.empty((4, len(values)))
    count = _chain_for(method)(values, weights, limit, whole, real)
    return Merges(whole[0, :count], whole[1, :count], real[0, :count])


@cache
def _chain_for(method: Linkage) -> Callable[..., int]:
    update = formula(method.update)

    @sequential
    def run(values: Any, weights: Any, limit: float, whole: Any, real: Any) -> int:
        kept, gone, stack, seen = whole[0], whole[1], whole[2], whole[3]
        costs, links, kept_weights, gone_weights = real[0], real[1], real[2], real[3]
        m, count, depth, start = len(values), 0, 0, 0
        while count < m - 1 and (depth or start < m):
            if depth == 0:
                stack[0], links[0], start = start, np.inf, start + 1
                depth = int(weights[stack[0]] > 0)
                continue
            for c in (stack[depth - 1], stack[max(depth - 2, 0)]):
                row = values[c]  # columns are slow to write, so a row catches up when it is read
                row[c] = np.inf
                for t in range(seen[c], count):
                    a, b, wa, wb = (
                        np.uint64(kept[t]),
                        np.uint64(gone[t]),
                        kept_weights[t],
                        gone_weights[t],
                    )
                    row[a], row[b] = (
                        update(np, row[a], row[b], costs[t], wa, wb, weights[c]),
                        np.inf,
                    )
                seen[c] = count
            top = stack[depth - 1]
            nearest, cost = first_least(values[top])
            if cost > limit:
                depth -= 1
            elif depth == 1 or cost + TIE * abs(cost) < links[depth - 1]:
                stack[depth], links[depth], depth = nearest, cost, depth + 1
            else:
                low, high = min(top, stack[depth - 2]), max(top, stack[depth - 2])
                row, other, h, wa, wb = (
                    values[high],
                    values[low],
                    links[depth - 1],
                    weights[high],
                    weights[low],
                )
                for j in range(m):
                    row[j] = update(np, row[j], other[j], h, wa, wb, weights[j])
                kept[count], gone[count], costs[count] = high, low, h
                kept_weights[count], gone_weights[count], weights[high], weights[low] = (
                    wa,
                    wb,
                    wa + wb,
                    0,
                )
                count, depth, start = count + 1, depth - 2, min(start, high)
                row[low], seen[high] = np.inf, count
        return count

    return run
