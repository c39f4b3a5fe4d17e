"""The base of the stores that keep no matrix: a certified list of candidates per cluster.

A search gives a cluster a list of near clusters, and a radius beyond which all others lie. A merged
cluster inherits both from its parts. So while its best candidate is within the radius, its nearest
neighbour is known without another search.
"""

from abc import abstractmethod

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, move
from gpuclust.formulas.linkages import Linkage
from gpuclust.hierarchy.store import Round, Store
from gpuclust.kernels.records import CandidateLists, Merges, Pointers, Shortlist

_LENGTHENING = 4  # each effort above 1 lists this many times more candidates


class ListStore(Store):
    """Starts with one cluster for each row. Each needs a `search` before its list can be read."""

    def __init__(self, xp: Namespace, weights: Array, method: Linkage, length: int) -> None:
        """`weights` are on the host. A search lists `length` candidates."""
        n = len(weights)
        self.method = method
        self.weights = move(weights.copy(), xp)
        self._xp = xp
        self._length = length
        self._least_weight = float(weights.min())
        # The last entry maps -1, which stands for no candidate, to itself.
        identity = np.append(np.arange(n, dtype="int32"), np.int32(-1))
        self.lists = CandidateLists(
            rows=xp.empty((n, 2 * length), "int32"),
            radius=xp.empty(n),
            state=xp.empty(n, "int32"),
            owner=move(identity.copy(), xp),
            parent=move(identity, xp),
        )

    @abstractmethod
    def costs(self, clusters: Array, candidates: Array) -> Array:
        """The costs from `clusters` (q,) to their `candidates` (q, c), infinite for -1.

        A cost that is not its cluster's least may be given as any floor above that least.
        """

    @abstractmethod
    def shortlist(self, clusters: Array, live: Array, count: int, effort: int) -> Shortlist:
        """Search the `live` clusters for `count` candidates for each of `clusters`."""

    @abstractmethod
    def merge_level(self, merges: Merges) -> None:
        """Update what `costs` works from for one level of merges, before the weights change."""

    def wants_matrix(self, clusters: Array, urgent: Array) -> bool:
        """Whether a stored matrix of these `clusters` beats searching for the `urgent` ones."""
        return False

    def read_lists(self, pointers: Pointers, clusters: Array) -> None:
        """Point each of `clusters` at its nearest, where its list proves which that is."""
        for tile in memory.tiles(self._xp, 64 * self._length, len(clusters)):
            shortlist = kernels.listed_clusters(self.lists, clusters[tile])
            if len(shortlist.clusters):
                self._point_to_cheapest(pointers, shortlist)

    def search(self, pointers: Pointers, clusters: Array, live: Array, effort: int) -> None:
        """Give `clusters` new lists, and point each at its nearest where those prove it.

        Rounding can leave a nearest neighbour unproven. An `effort` of 1 then searches in float64,
        and each further one lists more candidates.
        """
        count = self._candidate_count(effort, len(live))
        for slab in memory.slabs(self._xp, 16 * count, len(clusters)):
            found = self.shortlist(clusters[slab], live, count, effort)
            for tile in memory.tiles(self._xp, 32 * count, len(found.clusters)):
                part = Shortlist(found.clusters[tile], found.candidates[tile], found.radius[tile])
                self._point_to_cheapest(pointers, part)

    def is_exhaustive(self, effort: int, live_count: int) -> bool:
        """Whether a search with this effort lists every cluster, and so must prove the nearest."""
        return effort > 0 and self._candidate_count(effort, live_count) >= live_count

    def _candidate_count(self, effort: int, live_count: int) -> int:
        wanted = self._length * _LENGTHENING ** max(effort - 1, 0)
        return max(min(wanted, live_count), self._length)

    def _point_to_cheapest(self, pointers: Pointers, shortlist: Shortlist) -> None:
        costs = self.costs(shortlist.clusters, shortlist.candidates)
        kernels.read_shortlist(self.lists, pointers, shortlist, costs)

    def merge(self, round_: Round) -> None:
        for level in round_.levels:
            merges = round_.merges.take(level)
            survivors = round_.survivors[level]
            self.merge_level(merges)
            kernels.join_lists(
                self.lists, self.method, merges, survivors, self.weights, self._least_weight
            )
        kernels.update_owners(self.lists)
