"""Reading and joining the clusters' candidate lists. No cost here is negative."""

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import TIE, Linkage, merged_radius
from gpuclust.kernels.portable.search import least_in_rows
from gpuclust.kernels.records import (
    EXHAUSTED,
    JOINED,
    OVERFLOWED,
    READ,
    CandidateLists,
    Merges,
    Pointers,
    Shortlist,
)


def listed_clusters(lists: CandidateLists, clusters: Array) -> Shortlist:
    """For each of `clusters`, the others that now hold its listed rows, in any order.

    A -1, and a cluster whose list is known to prove nothing, is left out or becomes a -1.
    """
    xp = namespace(clusters)
    state = lists.state.take(clusters)
    clusters = clusters[(clusters >= 0) & ((state == READ) | (state == JOINED))]
    candidates = lists.owner.take(lists.rows.take(clusters, axis=0))
    candidates.sort(axis=1)
    needless = candidates == clusters.astype("int32")[:, None]
    needless[:, 1:] |= candidates[:, 1:] == candidates[:, :-1]
    return Shortlist(clusters, xp.where(needless, -1, candidates), lists.radius.take(clusters))


def cheapest_in_rows(costs: Array, clusters: Array, live: Array, count: int) -> Shortlist:
    """The `count` cheapest others for each of `clusters`, in any order, from `costs` (q, live).

    The radius is the cost of the last. A cluster's cost to itself means nothing, and may be
    overwritten.
    """
    xp = namespace(costs)
    costs[xp.arange(len(costs)), xp.searchsorted(live, clusters)] = xp.inf
    places, least = least_in_rows(costs, count, stable=False)
    candidates = xp.where(least < xp.inf, live[places], -1).astype("int32")
    return Shortlist(clusters, candidates, least[:, -1].copy())


def read_shortlist(
    lists: CandidateLists, pointers: Pointers, shortlist: Shortlist, costs: Array
) -> None:
    """Make the cheapest candidates their cluster's list, and point to the best if that is proven.

    `costs` (q, c) are infinite where there is no candidate, and c is at least half a list. A
    candidate is proven the nearest if it lies within the radius; of several, any may be chosen.
    Otherwise the radius is a lower bound on the cluster's cost. A cost in `pointers` never falls.
    """
    xp = namespace(costs)
    clusters, candidates, radius = shortlist
    (present,) = xp.nonzero(clusters >= 0)
    if len(present) < len(clusters):
        clusters, candidates, radius = (field[present] for field in shortlist)
        costs = costs[present]

    best = xp.arange(len(clusters)), costs.argmin(axis=1)
    least = costs[best]
    proven = least <= radius * (1 + TIE)
    pointers.nearest[clusters] = xp.where(proven, candidates[best], -1)
    bound = xp.where(proven, least, radius)
    pointers.cost[clusters] = xp.maximum(bound, pointers.cost.take(clusters))

    length = lists.rows.shape[1] // 2
    if candidates.shape[1] > length:
        # Half a list has no room for them all. The radius comes in to the best that is dropped.
        cheapest_dropped = xp.sort(costs, axis=1)[:, length]
        candidates = xp.where(costs < cheapest_dropped[:, None], candidates, -1)
        candidates = xp.sort(candidates, axis=1)[:, -length:]
        radius = xp.minimum(radius, cheapest_dropped)
    lists.rows[clusters, :length] = candidates
    lists.rows[clusters, length:] = -1
    lists.radius[clusters] = radius
    lists.state[clusters] = xp.where(proven, READ, EXHAUSTED)


def join_lists(
    lists: CandidateLists,
    method: Linkage,
    merges: Merges,
    survivors: Array,
    weights: Array,
    least_weight: float,
) -> None:
    """Give each `kept` cluster the list and the weight of its `gone`. No cluster appears twice.

    `survivors` become the parents of the gone: they are the clusters that hold them once the
    round is over. No cluster weighs less than `least_weight`.
    """
    xp = namespace(weights)
    kept, gone, cost = merges
    length = lists.rows.shape[1] // 2
    kept_weights = weights[kept]
    gone_weights = weights[gone]
    radii = lists.radius[kept], lists.radius[gone]
    radius = merged_radius(method, xp, *radii, cost, kept_weights, gone_weights, least_weight)
    overflows = (lists.state[kept] >= JOINED) | (lists.state[gone] >= JOINED)

    lists.rows[kept, length:] = lists.rows[gone, :length]
    lists.radius[kept] = xp.where(overflows, 0.0, radius)
    lists.state[kept] = xp.where(overflows, OVERFLOWED, JOINED)
    lists.parent[gone] = survivors
    weights[kept] = kept_weights + gone_weights


def update_owners(lists: CandidateLists) -> None:
    """Pass each row on to the parent of its owner."""
    lists.owner[:] = lists.parent.take(lists.owner)
