"""Remembered distances of large clusters.

One cluster often grows a few rows at a time while all others point at it. Pooling its members
afresh in every round would cost its size each time; here each new member is paid for once.
"""

from collections.abc import Callable
from typing import NamedTuple

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import Linkage
from gpuclust.kernels.portable.groups import pool_runs
from gpuclust.kernels.records import Groups

LEAST_SIZE = 400
_LEAST_SHARE = 1 / 16  # of all rows, which bounds how many clusters are remembered


class _Memory(NamedTuple):
    first: int  # a member, by which its cluster is found again
    covered: Array  # (n,) whether a row was a member
    weight: float
    to_rows: Array  # (n,) the members' pooled distance to each row


class LargeClusters:
    def __init__(self, method: Linkage, fill: Callable[[Groups, Groups], Array]) -> None:
        self._method, self._fill = method, fill
        self._memories: list[_Memory] = []

    def costs(self, groups: Groups, owner: Array, weights: Array) -> dict[int, Array]:
        """For each large cluster, its cost to every cluster by number."""
        xp, n, found = namespace(owner), len(owner), {}
        known = {int(owner[m.first]): m for m in sorted(self._memories, key=lambda m: m.weight)}
        self._memories = []
        for c in xp.nonzero(groups.sizes >= max(LEAST_SIZE, _LEAST_SHARE * n))[0].tolist():
            memory = self._caught_up(known.get(c), groups.take(slice(c, c + 1)), float(weights[c]))
            self._memories.append(memory)
            shared = memory.to_rows[groups.members] * groups.shares
            clusters, pooled = pool_runs(self._method, shared, owner[groups.members])
            found[c] = xp.full(n + 1, xp.inf)  # the last place answers for -1
            found[c][clusters], found[c][c] = pooled, xp.inf
        return found

    def _caught_up(self, old: _Memory | None, cluster: Groups, weight: float) -> _Memory:
        xp, n, (rows, shares, _) = namespace(cluster.members), len(cluster.members), cluster.flat()
        if old is None:
            old = _Memory(int(rows[0]), xp.zeros(n, dtype=bool), 0.0, xp.zeros(n))
        new = ~old.covered[rows]
        if not bool(new.any()):
            return old
        added = Groups(rows[new], shares[new], xp.zeros(1, "int64"), new.sum(keepdims=True))
        singles = Groups(xp.arange(n), xp.ones(n), xp.arange(n), xp.ones(n, "int64"))
        kept = old.to_rows * (old.weight / weight if self._method.averages else 1)
        old.covered[rows] = True
        to_rows = self._method.pool(xp, kept, self._fill(added, singles)[0])  # type: ignore[misc]
        return _Memory(old.first, old.covered, weight, to_rows)
