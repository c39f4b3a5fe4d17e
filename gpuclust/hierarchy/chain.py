"""The nearest-neighbour chain, for a small matrix on the host.

It makes one merge at a time, so it costs the same on any shape of tree.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from gpuclust.formulas.linkages import TIE, Linkage
from gpuclust.hierarchy.tree import Merges
from gpuclust.kernels import formula, sequential

_LAST = np.iinfo(np.int64).max


def chain(
    values: np.ndarray, weights: np.ndarray, method: Linkage, limit: float = np.inf
) -> Merges:
    """Every merge up to a cost of `limit`. Overwrites the symmetric `values`, and `weights`."""
    m = len(values)
    whole, real = np.empty((4, m), dtype="int64"), np.empty((2, m))
    count = _chain_for(method)(values, values.view("int64"), weights, limit, whole, real)
    return Merges(whole[0, :count], whole[1, :count], real[0, :count])


@cache
def _chain_for(method: Linkage) -> Callable[..., int]:
    update = formula(method.update)

    @sequential
    def run(values: Any, bits: Any, weights: Any, limit: float, whole: Any, real: Any) -> int:
        kept, gone, stack, least_key = whole[0], whole[1], whole[2], whole[3]
        costs, links, m = real[0], real[1], len(values)
        for j in range(m):
            least_key[j], values[j, j] = -_LAST, np.inf
        count = depth = start = 0
        while count < m - 1 and (depth or start < m):
            if depth == 0:
                stack[0], links[0], start = start, np.inf, start + 1
                depth = int(least_key[stack[0]] != _LAST)
                continue
            # Floats compare as these integer keys do, and an integer minimum vectorises.
            a, least, b = stack[depth - 1], _LAST, m
            row, keys = values[a], bits[a]
            for j in range(m):
                least = min(least, max(keys[j] ^ (keys[j] >> 63 & _LAST), least_key[j]))
            least ^= least >> 63 & _LAST
            for j in range(m):
                b = min(b, j if (keys[j] == least) & (least_key[j] != _LAST) else m)
            if row[b] > limit:
                depth -= 1
            elif depth == 1 or row[b] + TIE * abs(row[b]) < links[depth - 1]:
                stack[depth], links[depth], depth = b, row[b], depth + 1
            else:
                a, b, h = min(a, stack[depth - 2]), max(a, stack[depth - 2]), links[depth - 1]
                row, other, wa, wb = values[b], values[a], weights[a], weights[b]
                for j in range(m):
                    row[j] = update(np, other[j], row[j], h, wa, wb, weights[j])
                row[b], weights[b], least_key[a] = np.inf, wa + wb, _LAST
                for j in range(m):
                    values[j if least_key[j] != _LAST else b, b] = row[
                        j if least_key[j] != _LAST else b
                    ]
                kept[count], gone[count], costs[count] = b, a, h
                count, depth, start = count + 1, depth - 2, min(start, b)
        return count

    return run
