"""Agglomeration in rounds of reciprocal nearest neighbours, for every reducible linkage.

In such a linkage a merge brings no cluster nearer. So all mutually nearest pairs can merge at once,
and a pointer to a cluster that did not merge stays right. A round finds the nearest neighbours of
the urgent clusters, merges the pairs that point at each other, and marks as stale the pointers to
and from those. When few clusters are left, the chain finishes the tree.

Under a ceiling, a cluster whose cost is known to lie above it is never looked at again. The live
clusters that may still merge are the active ones.

The host only steers. It waits for the device once after each attempt to find neighbours, to read
how many pairs there are and how many clusters still need a search.
"""

from itertools import count
from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.backend.errors import KernelsDisagree
from gpuclust.backend.progress import Advance
from gpuclust.hierarchy.lists import ListStore
from gpuclust.hierarchy.log import MergeLog
from gpuclust.hierarchy.matrix_store import MatrixStore
from gpuclust.hierarchy.store import Round, Store
from gpuclust.hierarchy.tree import joined, make_monotonic
from gpuclust.hierarchy.tuning import Tuning, chain_capacity
from gpuclust.hierarchy.window import chain_on_cheapest
from gpuclust.kernels.records import Merges, Pointers

_BELOW_ANY_COST = -1e300  # finite, as adding a relative tolerance to -inf would give NaN


def agglomerate(store: Store, tuning: Tuning, advance: Advance, ceiling: float) -> Merges:
    """Make all of the store's merges up to a cost of `ceiling`, and return them on the host.

    A few may be costlier, where that showed only in the round that made them.
    """
    n = len(store.weights)
    rounds = _Rounds(store, tuning, ceiling)
    idle_rounds = 0
    while not rounds.can_finish():
        merged = rounds.run_one()
        advance(merged)
        idle_rounds = 0 if merged else idle_rounds + 1
        # A round merges nothing only if all the clusters that it looked at proved costlier than
        # their lower bounds. That can happen to a cluster twice: when its list is read, and when it
        # is searched for. So three idle passes over all the clusters mean that the loop is stuck.
        if idle_rounds > 3 * (len(rounds.active) // rounds.fewest_urgent + 1):
            raise KernelsDisagree(f"{idle_rounds} rounds in a row merged none of the clusters")
    merges = rounds.finish()
    advance(len(rounds.live) - 1)
    make_monotonic(merges, n)
    return merges


class _Review(NamedTuple):
    """What the pointers show."""

    pairs: int  # the number of mutually nearest pairs, which are drafted in the log
    urgent: Array  # the cheap clusters that have no pointer yet


class _Rounds:
    """The state between rounds."""

    def __init__(self, store: Store, tuning: Tuning, ceiling: float) -> None:
        xp = namespace(store.weights)
        m = len(store.weights)
        self._xp = xp
        self._tuning = tuning
        self._store = store
        self._ceiling = ceiling
        self._chain_capacity = chain_capacity(tuning.chain_rows)
        self._log = MergeLog(xp, m)
        self._start_from(np.full(m, -1, "int64"), move(np.full(m, _BELOW_ANY_COST), xp))
        # A round looks at no fewer clusters than this, so that a window's neighbours are known.
        self.fewest_urgent = 2 * tuning.window
        self._is_first = True
        # Whether the last round's merges built on each other, which is the sign of a deep tree.
        self._is_deep = False
        # Cost limits stay on the device. Under these two, all that may merge are urgent, or none.
        self._highest_limit = move(np.array([ceiling]), xp)
        self._lowest_limit = move(np.array([-np.inf]), xp)

    def _start_from(self, nearest: Array, cost: Array) -> None:
        """Make all of the store's clusters live, with these pointers. `nearest` is on the host."""
        xp = self._xp
        m = len(cost)
        self.live = move(np.arange(m), xp)  # CuPy would first compile its own `arange`
        self.active = self.live
        self._pointers = Pointers(move(nearest, xp), cost, marks=xp.zeros(m, "int64"))

    def can_finish(self) -> bool:
        """Whether the active clusters are few enough for the chain."""
        return len(self.active) <= max(min(self._chain_capacity, self._store.most_chained), 1)

    def run_one(self) -> int:
        """Run a round, and return the number of its merges."""
        round_ = self._find_merges()
        self._is_first = False
        self._is_deep = len(round_.levels) > 1
        merged = len(round_.merges.kept)
        if merged:
            self._store.merge(round_)
            kept = round_.merges.kept
            self.live = kernels.drop_merged(self._pointers, self.live, kept, round_.sorted_gone)
        self.active = self.live
        if self._ceiling < np.inf:
            self.active = self.live[self._pointers.cost.take(self.live) <= self._ceiling]
        return merged

    def finish(self) -> Merges:
        """Leave the active clusters to the chain, and return all the merges."""
        merges = self._log.merges()
        if len(self.active) <= 1:
            return merges
        last = self._store.chain_among(self.active, self._ceiling)
        return joined([merges, last.renamed(self._log.original_numbers(self.active))])

    def _find_merges(self) -> Round:
        if isinstance(self._store, MatrixStore):
            return self._merges_from_matrix(self._store)
        assert isinstance(self._store, ListStore)
        return self._merges_from_lists(self._store)

    def _merges_from_matrix(self, store: MatrixStore) -> Round:
        if store.should_shrink(len(self.active)):
            store = self._move_to_matrix()
        return self._pairs_or_window(self._read_matrix(store))

    def _merges_from_lists(self, store: ListStore) -> Round:
        """Read the stale clusters' lists, and search only if those prove too few pairs."""
        if self._is_first:  # no cluster has a list yet
            return self._pairs_or_window(self._search(store, self.live, self._highest_limit))

        stale = kernels.stale_clusters(self._pointers, self.active, self._cost_limit(share=1))
        store.read_lists(self._pointers, stale)
        limit = self._cost_limit(store.urgent_share)
        pairs, urgent = self._review(limit)
        if pairs >= self._tuning.merged_share_without_search * len(self.active):
            return Round.of_pairs(self._log.accept_draft(pairs))
        if store.wants_matrix(self.active, urgent):
            pairs = self._read_matrix(self._move_to_matrix())
        elif len(urgent):
            pairs = self._search(store, urgent, limit)
        return self._pairs_or_window(pairs)

    def _read_matrix(self, store: MatrixStore) -> int:
        """Find the urgent clusters' neighbours, and return the number of pairs."""
        store.find_nearest(self._pointers, self.active, self._cost_limit(store.urgent_share))
        return self._review(self._lowest_limit).pairs

    def _search(self, store: ListStore, urgent: Array, limit: Array) -> int:
        """Search until no cluster up to `limit` lacks a pointer, and return the number of pairs."""
        for effort in count():
            store.search(self._pointers, urgent, self.live, effort)
            pairs, urgent = self._review(limit)
            if not len(urgent):
                return pairs
            if store.is_exhaustive(effort, len(self.live)):
                break
        raise KernelsDisagree(
            f"a search of all {len(self.live):,} clusters left {len(urgent):,} with no nearest"
        )

    def _review(self, limit: Array) -> _Review:
        """Draft the pairs, and list the stale clusters up to `limit`. This waits for the device."""
        draft = self._log.draft()
        stale, counts = kernels.review_pointers(self._pointers, self.active, limit, draft)
        pairs, stale_count = to_host(counts).tolist()
        return _Review(pairs, stale[:stale_count])

    def _cost_limit(self, share: float) -> Array:
        """The highest cost among the cheapest `share` of the clusters, as an array of one.

        In a deep tree only the very cheapest will merge soon, whatever the share.
        """
        place = self.fewest_urgent
        if not self._is_deep:
            place = max(place, int(share * len(self.active)))
        if place >= len(self.active):
            return self._highest_limit
        costs = self._pointers.cost.take(self.active)
        costs.partition(place)
        return costs[place : place + 1]

    def _pairs_or_window(self, pairs: int) -> Round:
        """The drafted pairs, unless they are few and the chain can merge more."""
        if pairs < self._tuning.few_merges:
            size = self._tuning.window
            merges = chain_on_cheapest(self._store, self._pointers, self.active, size)
            if merges is not None and len(merges.kept) > pairs:
                return self._log.accept_sequence(merges)
        return Round.of_pairs(self._log.accept_draft(pairs))

    def _move_to_matrix(self) -> MatrixStore:
        """Go on with a new matrix of the active clusters, which numbers them from 0 again."""
        active = self.active
        weights = self._store.weights.take(active)
        self._store = MatrixStore(self._store.costs_among(active), weights, self._store.method)
        numbers = to_host(active)
        self._log.renumber(numbers)
        old_nearest = to_host(self._pointers.nearest)
        new_numbers = np.full(len(old_nearest) + 1, -1)  # the last is for a pointer of -1
        new_numbers[numbers] = np.arange(len(numbers))
        self._start_from(new_numbers[old_nearest[numbers]], self._pointers.cost.take(active))
        return self._store
