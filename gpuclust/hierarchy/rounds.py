"""The one loop of rounds, for every linkage in which a merge brings no cluster nearer.

In those, all mutually nearest pairs can merge at once, and a pointer to a cluster that did not
merge stays right.
"""

from math import isqrt
from typing import Any

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.backend.progress import Advance
from gpuclust.formulas.linkages import TIE
from gpuclust.hierarchy.lists import ListStore
from gpuclust.hierarchy.store import Store
from gpuclust.hierarchy.stored import MatrixStore
from gpuclust.hierarchy.tree import Merges, joined
from gpuclust.kernels import compiles_loops, sequential

CHAIN_ROWS = 1200  # up to here, the chain alone beats rounds
WINDOW = 512
_LARGEST = 1e300  # beyond any cost, and unlike infinity it has a tolerance
_SEARCH_BELOW = 0.03  # the share of clusters that a round must merge to put off searching
_WINDOW_BELOW = 0.1  # of WINDOW: the merges that a round must make to be worth its overhead


def chain_rows(most: int) -> int:
    """How many clusters, up to `most`, the chain may take at once."""
    return isqrt(memory.budget(np, 8 * most * most) // 8) if compiles_loops() else 0


def agglomerate(store: Store, advance: Advance) -> list[Merges]:
    """Merge all the clusters of `store`.

    A cluster's `nearest` is -1 while unknown, and its `cost` is then a lower bound.
    """
    xp, m = namespace(store.weights), len(store.weights)
    found: list[Merges] = []
    names, live, finish = xp.arange(m), xp.arange(m), max(chain_rows(CHAIN_ROWS), 1)
    nearest, cost = xp.full(m, -1, "int64"), xp.full(m, -_LARGEST)
    deep = False  # whether the last round needed the chain
    while len(live) > finish:
        levels = []
        if found and isinstance(store, ListStore):
            stale = _unknown(live, nearest, cost, 0 if deep else 1)
            levels = _without_searching(store, stale, live, nearest, cost)
        if not levels:
            urgent = _unknown(live, nearest, cost, 0 if deep else store.eagerness)
            if store.wants_matrix(len(live), urgent):
                store = MatrixStore(store.among(live), store.weights[live], store.method)
                nearest = xp.where(nearest[live] < 0, -1, xp.searchsorted(live, nearest[live]))
                urgent = xp.searchsorted(live, urgent)
                names, cost, live = names[live], cost[live], xp.arange(len(live))
            levels = _by_searching(store, urgent, live, nearest, cost)
        deep = len(levels) > 1
        if len(levels[0].kept):
            store.merge(levels)
            merges = joined(levels)
            live = _after_merges(live, nearest, merges)
            found.append(merges.named(names))
            advance(len(merges.kept))
    found = [joined(found)] if found else []
    if len(live) > 1:
        found.append(store.chain_among(live, np.inf).named(to_host(names[live])))
        advance(len(live) - 1)
    return found


def _unknown(live: Array, nearest: Array, cost: Array, share: float) -> Array:
    """The clusters with no known nearest, among the cheapest `share` or the cheapest two windows.

    The others will not merge soon, and their answers would only go stale.
    """
    unknown, place = nearest[live] < 0, max(int(share * len(live)), 2 * WINDOW)
    if place < len(live):
        costs = cost[live]
        unknown &= costs <= namespace(live).partition(costs, place)[place]
    return live[unknown]


def _without_searching(
    store: ListStore, stale: Array, live: Array, nearest: Array, cost: Array
) -> list[Merges]:
    """The merges that the store can already prove, if they are enough for a round."""
    recalled = store.recall(stale)
    nearest[stale], cost[stale] = recalled[0], namespace(live).maximum(recalled[1], cost[stale])
    merges = _mutual_pairs(live, nearest, cost)
    return [merges] if len(merges.kept) >= _SEARCH_BELOW * len(live) else []


def _by_searching(
    store: Store, urgent: Array, live: Array, nearest: Array, cost: Array
) -> list[Merges]:
    if len(urgent):
        nearest[urgent], cost[urgent] = store.nearest(urgent, live)
    merges = _mutual_pairs(live, nearest, cost)
    if len(merges.kept) >= _WINDOW_BELOW * WINDOW:
        return [merges]
    return _cheapest_merges(store, live, nearest, cost, len(merges.kept)) or [merges]


def _mutual_pairs(live: Array, nearest: Array, cost: Array) -> Merges:
    """Disjoint pairs in which each cluster is a nearest of the other.

    Under ties pointers need not meet, so a pair counts when the cost from a to b is b's least too.
    The cheapest pointer always counts. Overlapping pairs yield by a scrambled priority, which
    merges a fixed share of an evenly spaced line per round.
    """
    xp, b, own = namespace(live), nearest.take(live), cost.take(live)
    least = cost.take(b)
    once = (live < b) | (nearest.take(b) != live) | (least > own + TIE * xp.abs(own))
    counts = (b >= 0) & (own <= least + TIE * xp.abs(least)) & once
    priority = (live * 2654435761 + 2654435761).astype("uint32") * counts  # distinct, or 0
    claim = xp.zeros(len(cost), "uint32")
    claim[live] = priority
    xp.maximum.at(claim, b, priority)
    (wins,) = xp.nonzero(counts & (claim.take(live) == priority) & (claim.take(b) == priority))
    return Merges(live.take(wins), b.take(wins), own.take(wins))


def _after_merges(live: Array, nearest: Array, merges: Merges) -> Array:
    """Drop the pointers that the merges spoiled, and return the clusters that are left."""
    xp = namespace(live)
    state = xp.zeros(len(nearest), "int8")
    state[merges.kept] = 1
    state[merges.gone] = 2
    live = live[state.take(live) != 2]
    pointers = nearest.take(live)
    nearest[live] = xp.where(state.take(live) | state.take(pointers), -1, pointers)
    return live


def _cheapest_merges(
    store: Store, live: Array, nearest: Array, cost: Array, at_least: int
) -> list[Merges]:
    """For deep trees: run the chain on the clusters with the least costs, if that merges more.

    Every cluster outside that window is at least `limit` from all others, so merges up to `limit`
    can be made without it.
    """
    xp, size = namespace(live), min(chain_rows(WINDOW), len(live) - 1)
    if size < 4:
        return []
    order = live[xp.argpartition(cost[live], size)]
    inside, limit = order[:size], float(cost[order[size]])
    partners = nearest[inside[: size // 4]]  # under ties they may lie outside
    inside = xp.unique(xp.concatenate([inside, partners[partners >= 0]]))
    merges = store.chain_among(inside, limit + TIE * abs(limit))
    if len(merges.kept) <= at_least:
        return []
    level = np.empty(len(merges.kept), dtype="int64")
    _levels(merges.kept, merges.gone, np.zeros(len(inside), dtype="int64"), level)
    order, ends = level.argsort(kind="stable"), np.bincount(level).cumsum().tolist()
    merges = Merges(*(move(field, xp) for field in merges.take(order))).named(inside)
    return [merges.take(slice(*span)) for span in zip([0, *ends], ends, strict=False)]


@sequential
def _levels(kept: Any, gone: Any, depth: Any, level: Any) -> None:
    for t in range(len(kept)):
        level[t] = max(depth[kept[t]], depth[gone[t]])
        depth[kept[t]] = level[t] + 1
