"""The bookkeeping of a round of merges: who points at whom, and who is left.

`live` lists the clusters that have not been merged away, in rising order. A `limit` is an array of
one cost, so that it can stay on the device.
"""

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import TIE
from gpuclust.kernels.records import Merges, Pointers

SCRAMBLER = 2654435761  # odd, so that its multiples differ in their last 32 bits

_UNCHANGED = 0
_KEPT = 1
_GONE = 2


def stale_clusters(pointers: Pointers, live: Array, limit: Array) -> Array:
    """The live clusters with no known nearest and a cost of at most `limit`, in order.

    A version may leave a -1 in place of each of the others, so as not to count them.
    """
    unknown = live[pointers.nearest.take(live) < 0]
    return unknown[pointers.cost.take(unknown) <= limit]


def review_pointers(
    pointers: Pointers, live: Array, limit: Array, out: Merges
) -> tuple[Array, Array]:
    """Find the merges that the pointers prove, and the clusters that still lack one.

    The merges are disjoint pairs in which each cluster is a nearest of the other, and go to the
    front of `out` in the order of `gone`. The first result starts with the `stale_clusters`, with
    no gaps. The second holds the number of merges and the number of those clusters.
    """
    xp = namespace(live)
    targets = pointers.nearest.take(live)
    costs = pointers.cost.take(live)
    pairs = _disjoint_pairs(pointers, live, targets, costs)
    out.gone[: len(pairs)] = live.take(pairs)
    out.kept[: len(pairs)] = targets.take(pairs)
    out.cost[: len(pairs)] = costs.take(pairs)
    stale = live[(targets < 0) & (costs <= limit)]
    return stale, xp.asarray([len(pairs), len(stale)], dtype="int64")


def _disjoint_pairs(pointers: Pointers, live: Array, targets: Array, costs: Array) -> Array:
    """The places in `live` of the clusters that merge into their targets.

    Under ties pointers need not meet, so a cluster proposes a merge when its cost is its target's
    least too. The cheapest pointer always does. Overlapping proposals yield by a scrambled
    priority, which merges a fixed share of an evenly spaced line per round.
    """
    xp = namespace(live)
    target_costs = pointers.cost.take(targets)
    is_nearest_to_target = (targets >= 0) & (costs <= target_costs + TIE * xp.abs(target_costs))
    target_proposes_first = (
        (targets < live)
        & (pointers.nearest.take(targets) == live)
        & (target_costs <= costs + TIE * xp.abs(costs))
    )
    (proposals,) = xp.nonzero(is_nearest_to_target & ~target_proposes_first)

    gone = live.take(proposals)
    kept = targets.take(proposals)
    priority = ((gone + 1) * SCRAMBLER).astype("uint32")
    claims = xp.zeros(len(pointers.cost), "uint32")
    claims[gone] = priority
    xp.maximum.at(claims, kept, priority)
    return proposals[(claims.take(kept) == priority) & (claims.take(gone) == priority)]


def drop_merged(pointers: Pointers, live: Array, kept: Array, gone: Array) -> Array:
    """Forget each pointer from or to a cluster that merged, and return the clusters still live.

    `gone` rises. The costs stay, as lower bounds.
    """
    xp = namespace(live)
    fate = xp.full(len(pointers.nearest), _UNCHANGED, "int8")
    fate[kept] = _KEPT
    fate[gone] = _GONE
    live = live[fate.take(live) != _GONE]
    targets = pointers.nearest.take(live)
    spoiled = (fate.take(live) != _UNCHANGED) | (fate.take(targets) != _UNCHANGED)
    pointers.nearest[live] = xp.where(spoiled, -1, targets)
    return live
