"""Remembered distances of large clusters.

One cluster often grows a few rows at a time while all others point at it. Pooling its members
afresh in every round would cost its size each time; here each new member is paid for once.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from gpuclust import kernels
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import Linkage
from gpuclust.kernels.records import Groups

GroupFill: TypeAlias = Callable[[Groups, Groups], Array]  # `group_fill` for given rows

_LEAST_SHARE = 1 / 16  # of all rows, which bounds how many clusters are remembered


class _Remembered(NamedTuple):
    """A large cluster as it was when it was last looked at."""

    member: int  # any one, by which the cluster that now holds them all is found
    is_member: Array  # (n,)
    weight: float
    to_rows: Array  # (n,) the members' pooled distance to each row


class LargeClusters:
    """The clusters that have at least `least_size` members, and `_LEAST_SHARE` of the n rows."""

    def __init__(self, n: int, least_size: float, method: Linkage, fill: GroupFill) -> None:
        self._n = n
        self._least_size = max(least_size, _LEAST_SHARE * n)
        self._method = method
        self._fill = fill
        self._remembered: list[_Remembered] = []
        # No cluster has more members. While this is small, the sizes need not leave the device.
        self._size_bound = 1

    def note_level(self) -> None:
        """Allow for one more level of merges, which at most doubles the largest size."""
        self._size_bound = min(2 * self._size_bound, self._n)

    def costs(self, groups: Groups, owner: Array, weights: Array) -> dict[int, Array]:
        """For each large cluster, its costs to all clusters (n + 1,), indexed by their numbers.

        The last cost is infinite, and serves a candidate of -1.
        """
        if self._size_bound >= self._least_size:
            self._size_bound = int(groups.sizes.max())
        if self._size_bound < self._least_size:
            return {}

        # If remembered clusters have merged, the dict keeps the last and so the heaviest of them,
        # which leaves the fewest members to add.
        by_weight = sorted(self._remembered, key=lambda old: old.weight)
        earlier = {int(owner[old.member]): old for old in by_weight}
        (large,) = namespace(owner).nonzero(groups.sizes >= self._least_size)
        current = {}
        for cluster in large.tolist():
            members = groups.take(slice(cluster, cluster + 1))
            weight = float(weights[cluster])
            current[cluster] = self._caught_up(earlier.get(cluster), members, weight)
        self._remembered = list(current.values())
        return {
            cluster: self._to_clusters(cluster, remembered.to_rows, groups, owner)
            for cluster, remembered in current.items()
        }

    def _caught_up(self, old: _Remembered | None, cluster: Groups, weight: float) -> _Remembered:
        """Add the distances of the members that have joined since `old`."""
        xp = namespace(cluster.members)
        n = self._n
        rows, shares, _ = cluster.flat()
        if old is None:
            old = _Remembered(int(rows[0]), xp.zeros(n, dtype=bool), 0.0, xp.zeros(n))
        (new,) = xp.nonzero(~old.is_member[rows])
        if not len(new):
            return old

        newcomers = Groups(
            rows[new], shares[new], starts=xp.zeros(1, "int64"), sizes=xp.full(1, len(new), "int64")
        )
        each_row = Groups(xp.arange(n), xp.ones(n), starts=xp.arange(n), sizes=xp.ones(n, "int64"))
        from_newcomers = self._fill(newcomers, each_row)[0]
        from_old = old.to_rows
        if self._method.averages:  # the old members' shares of the weight have shrunk
            from_old = from_old * (old.weight / weight)
        old.is_member[rows] = True
        to_rows = self._method.pooled(xp, from_old, from_newcomers)
        return _Remembered(old.member, old.is_member, weight, to_rows)

    def _to_clusters(self, cluster: int, to_rows: Array, groups: Groups, owner: Array) -> Array:
        """Pool a cluster's distances to the rows over each other cluster's members."""
        xp = namespace(owner)
        weighted = to_rows[groups.members] * groups.shares
        others, pooled = kernels.pool_runs(self._method, weighted, owner[groups.members])
        costs = xp.full(self._n + 1, xp.inf)
        costs[others] = pooled
        costs[cluster] = xp.inf
        return costs
