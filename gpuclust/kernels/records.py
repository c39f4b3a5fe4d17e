"""The records that algorithms and kernels hand to each other."""

from dataclasses import dataclass
from typing import NamedTuple

from gpuclust.backend.arrays import Array, namespace


class Points(NamedTuple):
    """One side of a search. Both sides have the same optional fields."""

    rows: Array  # (m, d), prepared for the metric
    group: Array | None = None  # int32; points of one group do not find each other
    spread: Array | None = (
        None  # with `inverse_weight`, makes the cost `centroid_cost`, not the rank
    )
    inverse_weight: Array | None = None

    def take(self, which: Array) -> "Points":
        return Points(*(None if field is None else field[which] for field in self))


class KnownLabels(NamedTuple):
    """Labels that a search for the nearest centres may copy, to spare itself some sets."""

    labels: Array  # (s, n) int32
    valid: Array  # (s,) int32: not 0 for a set whose centres are still those of its labels


class Frontier(NamedTuple):
    """Each row's sorted candidates for an edge of a spanning tree."""

    index: Array  # (n, count) int32, -1 where there is none
    costs: Array  # (n, count)
    place: Array  # (n,) int32: the candidates before this one are used up
    radius: Array  # (n,): no row that is not listed costs less


class Edges(NamedTuple):
    """Each component's cheapest candidate outside it; of several, that of the last row."""

    row: Array  # int32
    target: Array  # int32
    cost: Array  # infinite if there is none; the two above then mean nothing
    radius: Array  # the least of its rows'


class Groups(NamedTuple):
    """Clusters as runs of `members`, which are row numbers."""

    members: Array  # (n,) int64
    shares: Array  # (n,) what each member's distances are multiplied by
    starts: Array  # (clusters,) int64
    sizes: Array  # (clusters,) int64

    def take(self, which: Array) -> "Groups":
        return Groups(self.members, self.shares, self.starts[which], self.sizes[which])

    def flat(self) -> tuple[Array, Array, Array]:
        """The members cluster by cluster: their rows, their shares and their clusters' places."""
        xp, ends = namespace(self.members), self.sizes.cumsum()
        position = xp.arange(int(ends[-1]))
        cluster = xp.zeros_like(position)
        cluster[ends[:-1]] = 1
        cluster = cluster.cumsum()
        position += (self.starts + self.sizes - ends)[cluster]
        return self.members[position], self.shares[position], cluster


@dataclass
class StoredMatrix:
    """Linkage distances among m clusters. The diagonal and merged-away columns are infinite.

    Columns are slow to write, so a kernel family may log each merge and update a row only when it
    next reads it. Only kernels may read `values` once a merge is made.
    """

    values: Array  # (m, m) float64
    weights: Array  # (m,) float64
    log: Array  # (m, 5) float64: kept, gone, their distance, their two weights
    applied: Array  # (m,) int64: the merges that each row has seen
    merges: int = 0
