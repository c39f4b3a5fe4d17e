"""Adding means to settled clusters, and the two ways of taking some away."""

from typing import NamedTuple

import numpy as np

from gpuclust.kernels import blend, first_least, sequential, squared_gap
from gpuclust.kmeans.hartigan import Partition, Rows
from gpuclust.kmeans.schedule import DROPPED, mark_dropped

_mark_dropped = sequential(mark_dropped)

_BY_DISTANCE = False
_BY_WARD = True
_UNKNOWN = -1  # a partner that has yet to be found
_TINY = 1e-300  # stands in for the joint weight of two empty clusters


class Scratch(NamedTuple):
    """Room for the compiled loops, which allocate nothing. Each array has an entry per cluster."""

    costs: np.ndarray
    order: np.ndarray
    partners: np.ndarray
    marks: np.ndarray


def empty_scratch(k: int) -> Scratch:
    return Scratch(np.empty(k), *np.empty((3, k), "int64"))


@sequential
def add_means(
    rows: Rows, partition: Partition, scratch: Scratch, k: int, shares: np.ndarray
) -> int:
    """Add a mean to each of the costliest clusters, one for each random share. Returns the new k.

    It is put on the row at which the cluster's running cost passes that share of the whole, which
    is a draw in proportion to cost. `scratch.costs` must hold the `cluster_costs`.
    """
    means = partition.means
    cost_left = scratch.costs  # to pass before the drawn row; infinite if none is to be drawn
    new_mean = scratch.partners  # the index of the mean that is added to each cluster
    _argsort(scratch.costs[:k], scratch.order)
    for place in range(k):
        c = scratch.order[k - 1 - place]
        if place < len(shares):
            cost_left[c] *= shares[place]
            new_mean[c] = k + place
            blend(means[new_mean[c]], 0.0, means[c], 1.0)  # stays if the cluster has no cost
        else:
            cost_left[c] = np.inf
    for i in range(len(rows.X)):
        own = np.uint64(partition.labels[i])
        cost_left[own] -= rows.weights[i] * partition.own_costs[i]
        if cost_left[own] < 0:
            cost_left[own] = np.inf
            blend(means[new_mean[own]], 0.0, rows.X[i], 1.0)
    return k + len(shares)


@sequential
def merge_means(partition: Partition, scratch: Scratch, k: int, count: int) -> None:
    """Make Ward's `count` cheapest merges. This suits clusters that lie apart.

    No merge makes another cheaper, so a cluster's old cost is a lower bound, and its partner need
    not be found again until that bound is the least.
    """
    means = partition.means
    weights = partition.cluster_weights
    costs = scratch.costs
    partners = scratch.partners
    for c in range(k):
        partners[c] = _UNKNOWN
        costs[c] = -1.0
    wanted = k - count
    while k > wanted:
        a, _ = first_least(costs[:k])
        b = partners[a]
        if b == _UNKNOWN:
            partners[a], costs[a] = _cheapest_partner(partition, k, a, _BY_WARD)
            continue
        share = weights[b] / max(weights[a] + weights[b], _TINY)
        blend(means[a], 1 - share, means[b], share)
        weights[a] += weights[b]

        last = k - 1  # takes the place of b
        for c in range(k):
            if partners[c] == a or partners[c] == b:
                partners[c] = _UNKNOWN
            elif partners[c] == last:
                partners[c] = b
        blend(means[b], 0.0, means[last], 1.0)
        weights[b] = weights[last]
        costs[b] = costs[last]
        partners[b] = partners[last]
        k -= 1


@sequential
def drop_means(rows: Rows, partition: Partition, scratch: Scratch, k: int, count: int) -> None:
    """Drop the `count` means that would be missed least. This suits crowded clusters."""
    losses = scratch.costs
    heirs = scratch.partners
    for c in range(k):
        losses[c] = 0
        heirs[c], _ = _cheapest_partner(partition, k, c, _BY_DISTANCE)
    for i in range(len(rows.X)):
        loss = partition.rival_costs[i] - partition.own_costs[i]
        losses[np.uint64(partition.labels[i])] += rows.weights[i] * loss
    _argsort(losses[:k], scratch.order)
    _mark_dropped(scratch.order[:k], heirs, count, scratch.marks)
    kept = 0
    for c in range(k):
        if scratch.marks[c] != DROPPED:
            blend(partition.means[kept], 0.0, partition.means[c], 1.0)
            kept += 1


@sequential
def _cheapest_partner(partition: Partition, k: int, a: int, by_ward: bool) -> tuple[int, float]:
    """The other mean that is nearest to `a`, or cheapest for Ward to merge with, and the cost."""
    weights = partition.cluster_weights
    partner = a
    least = np.inf
    for b in range(k):
        cost = squared_gap(partition.means[a], partition.means[b])
        if by_ward:
            cost *= weights[a] * (weights[b] / max(weights[a] + weights[b], _TINY))
        if b != a and cost < least:
            partner = b
            least = cost
    return partner, least


@sequential
def _argsort(values: np.ndarray, order: np.ndarray) -> None:
    """A stable sort by counting ranks. Numba's own allocates, and takes seconds to compile."""
    for a in range(len(values)):
        rank = 0
        for b in range(len(values)):
            rank += (values[b] < values[a]) | ((values[b] == values[a]) & (b < a))
        order[rank] = a
