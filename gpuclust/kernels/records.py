"""The records that algorithms and kernels hand to each other."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from gpuclust.backend.arrays import Array, namespace

Selection: TypeAlias = Array | slice | tuple[slice, None]  # what `take` indexes each field by


class Points(NamedTuple):
    """The queries of a search, or the columns that they search. Both have the same fields."""

    rows: Array  # (m, d), prepared for the metric
    group: Array | None = None  # int32; points of one group do not find each other
    # Together these two make the cost `centroid_cost` of the rank, in place of the rank itself.
    # Without them the points are plain rows; with them, clusters as in `Centroids`.
    spread: Array | None = None
    inverse_weight: Array | None = None

    def take(self, which: Selection) -> "Points":
        optional = (None if array is None else array[which] for array in self[1:])
        return Points(self.rows[which], *optional)


class KnownLabels(NamedTuple):
    """Labels that a search for the nearest centres may copy, to spare itself some sets."""

    labels: Array  # (s, n) int32
    valid: Array  # (s,) int32: not 0 for a set whose centres are still those of its labels


class Merges(NamedTuple):
    """Each merge names one member of each cluster. None comes before one that it builds on.

    In the rounds, those members are the clusters' numbers, and the union takes that of `kept`.
    """

    kept: Array
    gone: Array
    cost: Array

    def renamed(self, names: Array) -> "Merges":
        return Merges(names[self.kept], names[self.gone], self.cost)

    def take(self, which: Selection) -> "Merges":
        return Merges(self.kept[which], self.gone[which], self.cost[which])


class Pointers(NamedTuple):
    """What is known of each of m clusters' nearest neighbour."""

    nearest: Array  # (m,) int64, and -1 while unknown
    cost: Array  # (m,) of merging with it, and a lower bound on that while it is unknown
    marks: Array  # (m,) int64 scratch space for kernels, which starts as zeros


# The states of a cluster's candidate list, which has two halves.
READ = 0  # the first half is in use, and proved the nearest neighbour when it was last read
EXHAUSTED = 1  # the first half is in use, but all of it lies beyond the radius
JOINED = 2  # both halves are in use, after a merge
OVERFLOWED = 3  # a merge found no free half, so the radius is 0


class CandidateLists(NamedTuple):
    """Each of n clusters lists some rows. Clusters that hold none of them lie beyond its radius."""

    rows: Array  # (n, 2 length) int32, -1 where there is none
    radius: Array  # (n,)
    state: Array  # (n,) int32: one of the four above
    owner: Array  # (n + 1,) int32: each row's cluster, and at the end -1, which -1 thus maps to
    parent: Array  # (n + 1,) int32: the cluster that each was merged into, or itself; likewise


class Shortlist(NamedTuple):
    """The clusters among which q others look for their nearest neighbours."""

    clusters: Array  # (q,) int64; a -1 is skipped, and has no candidates
    candidates: Array  # (q, c) int32, distinct in each row, and -1 where there is none
    radius: Array  # (q,): no other cluster costs less


class Centroids(NamedTuple):
    """Clusters as centroids, of which the cost of a merge is `centroid_cost`.

    A centroid is its cluster's own row plus an offset, which keeps the digits of a tight group far
    from the others. Searches see that sum rounded.
    """

    rows: Array  # (n, d) float64
    offsets: Array  # (n, d)
    origin: Array  # (d,)
    rounded: Array  # (n, d): (rows - origin) + offsets
    errors: Array  # (n,): how far each `rounded` centroid may lie from the true one
    spread: Array  # (n,)
    inverse_weight: Array  # (n,)


class Frontier(NamedTuple):
    """Each row's sorted candidates for an edge of a spanning tree."""

    candidates: Array  # (n, count) int32, -1 where there is none
    costs: Array  # (n, count)
    place: Array  # (n,) int32: the candidates before this one are used up
    radius: Array  # (n,): no row that is not listed costs less


class Edges(NamedTuple):
    """Each component's cheapest candidate outside it; of several, that of the last row."""

    row: Array  # int32
    target: Array  # int32
    cost: Array  # infinite if there is none; the two above then mean nothing
    radius: Array  # the least of its rows'


class ServedRows(NamedTuple):
    """Rows, as some medoids serve them."""

    labels: Array  # int32: the place of the nearest medoid
    nearest: Array  # the distance to it
    second: Array  # the distance to the next nearest; infinite if there is one medoid
    weights: Array

    def take(self, which: Selection) -> "ServedRows":
        return ServedRows(*(values[which] for values in self))


class Groups(NamedTuple):
    """Clusters as runs of `members`, which are row numbers."""

    members: Array  # (n,) int64
    shares: Array  # (n,) what each member's distances are multiplied by
    starts: Array  # (clusters,) int64
    sizes: Array  # (clusters,) int64

    def take(self, which: Selection) -> "Groups":
        return Groups(self.members, self.shares, self.starts[which], self.sizes[which])

    def flat(self) -> tuple[Array, Array, Array]:
        """The members cluster by cluster: their rows, their shares and their clusters' places.

        No cluster may be empty.
        """
        xp = namespace(self.members)
        ends = self.sizes.cumsum()
        position = xp.arange(int(ends[-1]))
        starts_a_cluster = xp.zeros_like(position)
        starts_a_cluster[ends[:-1]] = 1
        cluster = starts_a_cluster.cumsum()
        position += (self.starts + self.sizes - ends)[cluster]
        return self.members[position], self.shares[position], cluster


class Outlines(NamedTuple):
    """What bounds the costs of each of n clusters from below (`formulas.bounds`)."""

    centroids: Array  # (n, d)
    errors: Array  # (n,): twice how far each may lie from the true one, in the metric's norm
    variances: Array  # (n,): zeros unless `counts_variance`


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
    # For a family that changes weights while other threads still read the old ones.
    weights_copy: Array = field(init=False)

    def __post_init__(self) -> None:
        self.weights_copy = self.weights.copy()
