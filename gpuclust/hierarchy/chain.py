"""The nearest-neighbour chain: one merge at a time, on the host, at one cost for any tree."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from gpuclust.formulas.linkages import LINKAGES, TIE, Linkage, ward_inverse_weight
from gpuclust.hierarchy.tree import Merges
from gpuclust.kernels import formula, sequential
from gpuclust.kernels.loops import LANES, cheapest_centroid, first_least, padded

CENTROID_COLUMNS = 5  # up to here, comparing centroids afresh beats a matrix


def chain(
    values: np.ndarray, weights: np.ndarray, method: Linkage, limit: float = np.inf
) -> Merges:
    """Every merge up to a cost of `limit`. Overwrites the symmetric `values`, and `weights`."""
    return _run(method, values, None, weights, limit)


def ward_chain(
    X: np.ndarray, offsets: np.ndarray | None, weights: np.ndarray, limit: float = np.inf
) -> Merges:
    """The same for Ward with no matrix, from centroids that are each a row plus an offset."""
    n, d = X.shape
    table = padded(2 * d + 1, n + LANES)
    table[:d, :n], table[0, n:], table[-1], table[-1, :n] = (
        X.T,
        np.inf,
        1,
        ward_inverse_weight(weights),
    )
    table[d:-1, :n] = 0 if offsets is None else offsets.T
    return _run(LINKAGES["ward"], None, table, weights, limit)


def _run(method: Linkage, values: Any, table: Any, weights: np.ndarray, limit: float) -> Merges:
    whole, real = np.zeros((4, len(weights)), dtype="int64"), np.empty((4, len(weights)))
    count = _chain_for(method)(values, table, weights, limit, whole, real)
    return Merges(whole[0, :count], whole[1, :count], real[0, :count])


@sequential
def _join_centroids(table: Any, kept: int, gone: int, share: float) -> None:
    """`share` is that of `gone` in their weight. It is put infinitely far away."""
    d = len(table) // 2
    for j in range(d):
        offsets = table[d + j]
        offsets[kept] += share * (
            (table[j, gone] - table[j, kept]) + (offsets[gone] - offsets[kept])
        )
    table[-1, kept], table[0, gone] = 1 / (1 / table[-1, kept] + 1 / table[-1, gone]), np.inf


@cache
def _chain_for(method: Linkage) -> Callable[..., int]:
    update = formula(method.update)

    @sequential
    def run(values: Any, table: Any, weights: Any, limit: float, whole: Any, real: Any) -> int:
        kept, gone, stack, seen = whole[0], whole[1], whole[2], whole[3]
        costs, links, kept_weights, gone_weights = real[0], real[1], real[2], real[3]
        m, count, depth, start = len(weights), 0, 0, 0
        while count < m - 1 and (depth or start < m):
            if depth == 0:
                stack[0], links[0], start = start, np.inf, start + 1
                depth = int(weights[stack[0]] > 0)
                continue
            top, below = stack[depth - 1], stack[max(depth - 2, 0)]
            if table is not None:
                nearest, cost = cheapest_centroid(table, top, m)
            if values is not None:
                for c in (top, below):  # columns are slow to write, so a row catches up when read
                    row = values[c]
                    for t in range(seen[c], count):
                        a, b = np.uint64(kept[t]), np.uint64(gone[t])
                        wa, wb = kept_weights[t], gone_weights[t]
                        row[a] = update(np, row[a], row[b], costs[t], wa, wb, weights[c])
                        row[b] = np.inf
                    row[c], seen[c] = np.inf, count
                nearest, cost = first_least(values[top])
            if cost > limit:
                depth -= 1
            elif depth == 1 or cost + TIE * abs(cost) < links[depth - 1]:
                stack[depth], links[depth], depth = nearest, cost, depth + 1
            else:
                low, high, h = min(top, below), max(top, below), links[depth - 1]
                wa, wb = weights[high], weights[low]
                if table is not None:
                    _join_centroids(table, high, low, wb / (wa + wb))
                if values is not None:
                    row, other = values[high], values[low]
                    for j in range(m):
                        row[j] = update(np, row[j], other[j], h, wa, wb, weights[j])
                    row[low], seen[high] = np.inf, count + 1
                kept[count], gone[count], costs[count] = high, low, h
                kept_weights[count], gone_weights[count] = wa, wb
                weights[high], weights[low] = wa + wb, 0
                count, depth, start = count + 1, depth - 2, min(start, high)
        return count

    return run
