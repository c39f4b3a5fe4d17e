"""From merges, as the algorithms find them, to SciPy's linkage matrix."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array, all_to_host, namespace
from gpuclust.kernels import sequential


class Merges(NamedTuple):
    """Each merge names one member of each cluster. None comes before one that it builds on."""

    kept: Array
    gone: Array
    cost: Array

    def named(self, names: Array) -> "Merges":
        return Merges(names[self.kept], names[self.gone], self.cost)

    def take(self, which: Any) -> "Merges":
        return Merges(*(field[which] for field in self))


def joined(parts: Sequence[Merges]) -> Merges:
    """Several lists of merges, all on one side, as one."""
    if len(parts) == 1:
        return parts[0]
    return Merges(*map(namespace(parts[0].cost).concatenate, zip(*parts, strict=True)))


def in_sequence(parts: Sequence[Merges]) -> Merges:
    """Several lists of merges as one, on the host."""
    return joined([Merges(*all_to_host(*part)) for part in parts])


@sequential
def _raise_to_children(kept: Any, gone: Any, cost: Any, level: Any) -> None:
    for t in range(len(cost)):
        cost[t] = level[kept[t]] = max(cost[t], level[kept[t]], level[gone[t]])


def make_monotonic(merges: Merges, n: int) -> None:
    """Lift any merge that rounding left below its parts. `kept` must go on naming its cluster."""
    _raise_to_children(*merges, np.full(n, -np.inf))


@sequential
def _number_clusters(kept: Any, gone: Any, cost: Any, order: Any, parent: Any, Z: Any) -> None:
    """Union-find by size, in which a root holds minus one less its cluster's number."""
    n = len(parent)
    for t in range(n - 1):
        Z[t, 0], Z[t, 1], Z[t, 2] = kept[order[t]], gone[order[t]], cost[order[t]]
    for t in range(n - 1):
        a, b = int(Z[t, 0]), int(Z[t, 1])
        while parent[a] >= 0:
            a = parent[a]
        while parent[b] >= 0:
            b = parent[b]
        first, second = -1 - parent[a], -1 - parent[b]
        size_a = Z[first - n, 3] if first >= n else 1.0
        size_b = Z[second - n, 3] if second >= n else 1.0
        if size_a < size_b:
            a, b = b, a
        parent[a], parent[b] = -1 - (n + t), a
        Z[t, 0], Z[t, 1], Z[t, 3] = min(first, second), max(first, second), size_a + size_b


def linkage_matrix(merges: Merges) -> np.ndarray:
    """Sort the n - 1 merges by cost, and number their clusters."""
    n = len(merges.cost) + 1
    order = merges.cost.argsort()
    rising = merges.cost[order]
    if (rising[1:] == rising[:-1]).any():  # only ties need the slower, stable sort
        order = merges.cost.argsort(kind="stable")
    Z = np.empty((n - 1, 4))
    _number_clusters(*merges, order, np.arange(-1, -1 - n, -1), Z)
    return Z
