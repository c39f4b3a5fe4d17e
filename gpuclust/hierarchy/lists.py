"""The base of the stores that keep no matrix: a certified list of candidates per cluster."""

from abc import abstractmethod
from collections.abc import Sequence

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import TIE, Linkage, merged_radius
from gpuclust.hierarchy.store import Store
from gpuclust.hierarchy.tree import Merges

_LENGTHS = 16, 8  # where a search compares all rows, and where it prunes


def list_length(ordered: bool) -> int:
    return _LENGTHS[ordered]


class ListStore(Store):
    """Each cluster lists some rows. All clusters that hold none of them lie beyond its radius."""

    def __init__(self, weights: Array, method: Linkage, length: int) -> None:
        xp, n = namespace(weights), len(weights)
        self.method, self.weights, self.length = method, weights.copy(), length
        self._least_weight = float(weights.min())
        self.owner = xp.arange(n + 1, dtype="int32")  # each row's cluster; -1 maps to itself
        self.owner[-1] = -1
        self._lists = xp.full((n, 2 * length), -1, "int32")  # a merge fills the second half
        self._radius = xp.zeros(n)
        self._doubled = xp.zeros(n, dtype=bool)  # whether the second half is in use
        self._spent = xp.ones(n, dtype=bool)  # whether the list is known to prove nothing

    @abstractmethod
    def costs(self, clusters: Array, listed: Array) -> Array:
        """The costs from `clusters` (q,) to `listed` (q, c), infinite for -1.

        Each row's least is accurate. The others may be lower bounds.
        """

    @abstractmethod
    def search(self, clusters: Array, live: Array, count: int, effort: int) -> tuple[Array, Array]:
        """`count` near clusters for each of `clusters`, and a radius for the rest."""

    @abstractmethod
    def join(self, merges: Merges) -> None:
        """Update whatever `costs` works from, before the weights change."""

    def recall(self, clusters: Array) -> tuple[Array, Array]:
        """What `nearest` would say, where no search is needed; elsewhere -1 and a lower bound."""
        xp = namespace(clusters)
        nearest, cost = xp.full(len(clusters), -1, "int64"), self._radius[clusters]
        (usable,) = xp.nonzero(~self._spent[clusters])
        for part in memory.tiles(xp, 64 * self.length, len(usable)):
            some = clusters[usable[part]]
            nearest[usable[part]], cost[usable[part]] = self._read(some, self._current(some))
        return nearest, cost

    def nearest(self, clusters: Array, live: Array) -> tuple[Array, Array]:
        xp, effort = namespace(clusters), 0
        nearest, cost = xp.full(len(clusters), -1, "int64"), xp.empty(len(clusters))
        unproven = xp.arange(len(clusters))
        while len(unproven):
            count = min(self.length * 4 ** max(effort - 1, 0), max(len(live), self.length))
            for slab in memory.slabs(xp, 16 * count, len(unproven)):
                places = unproven[slab]
                listed, self._radius[clusters[places]] = self.search(
                    clusters[places], live, count, effort
                )
                for part in memory.tiles(xp, 32 * count, len(places)):
                    some = places[part]
                    nearest[some], cost[some] = self._read(clusters[some], listed[part])
            (unproven,), effort = xp.nonzero(nearest < 0), effort + 1
        return nearest, cost

    def _current(self, clusters: Array) -> Array:
        """The clusters that now hold the listed rows, each once."""
        xp = namespace(clusters)
        listed = self.owner.take(self._lists.take(clusters, axis=0))
        listed.sort(axis=1)
        repeats = listed == clusters.astype("int32")[:, None]
        repeats[:, 1:] |= listed[:, 1:] == listed[:, :-1]
        return xp.where(repeats, -1, listed)

    def _read(self, clusters: Array, listed: Array) -> tuple[Array, Array]:
        """Keep the best of `listed`, and answer as `nearest` does."""
        xp, length = namespace(clusters), self.length
        costs, rows = self.costs(clusters, listed), xp.arange(len(clusters))
        best, radius = costs.argmin(axis=1), self._radius[clusters]
        nearest, cost = listed[rows, best], costs[rows, best]
        proven = cost <= radius * (1 + TIE)
        if listed.shape[1] > length:  # the radius comes in to the best candidate that is dropped
            cut = xp.sort(costs, axis=1)[:, length]
            listed = xp.sort(xp.where(costs < cut[:, None], listed, -1), axis=1)[:, -length:]
            self._radius[clusters] = xp.minimum(radius, cut)
        self._lists[clusters, :length], self._lists[clusters, length:] = listed, -1
        self._spent[clusters], self._doubled[clusters] = ~proven, False
        return xp.where(proven, nearest, -1), xp.where(proven, cost, radius)

    def merge(self, levels: Sequence[Merges]) -> None:
        """A list has room for one merge between readings. After more, it proves nothing."""
        self._join_lists(levels[0])
        for merges in levels:
            self.join(merges)
            self.weights[merges.kept] += self.weights[merges.gone]
        xp = namespace(self.weights)
        parent = xp.arange(len(self.owner), dtype="int32")
        parent[-1] = -1
        for kept, gone, _ in reversed(levels):
            parent[gone] = parent[kept]
        self.owner = parent.take(self.owner)
        if len(levels) > 1:
            again = xp.concatenate([merges.kept for merges in levels[1:]])
            self._radius[again], self._spent[again] = 0, True

    def _join_lists(self, merges: Merges) -> None:
        xp, length, (kept, gone, cost) = namespace(self.weights), self.length, merges
        radii, weights = ((own[kept], own[gone]) for own in (self._radius, self.weights))
        radius = merged_radius(xp, self.method, radii, cost, weights, self._least_weight)
        spent = self._doubled[kept] | self._doubled[gone]
        self._radius[kept], self._spent[kept] = xp.where(spent, 0.0, radius), spent
        self._lists[kept, length:], self._doubled[kept] = self._lists[gone, :length], True
