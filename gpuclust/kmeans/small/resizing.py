"""Adding means to settled clusters, and the two ways of taking some away."""

from typing import NamedTuple

import numpy as np

from gpuclust.kernels import sequential
from gpuclust.kernels.loops import blend, first_least, squared_gap
from gpuclust.kmeans.breathing import spare_centres
from gpuclust.kmeans.hartigan import Clusters, Rows
from gpuclust.kmeans.small.settling import tally


class Scratch(NamedTuple):
    """Each has a place per cluster."""

    costs: np.ndarray
    order: np.ndarray
    partners: np.ndarray
    marks: np.ndarray


def new_scratch(k: int) -> Scratch:
    return Scratch(np.empty(k), *np.empty((3, k), "int64"))


@sequential
def _put_in_order(values: np.ndarray, order: np.ndarray) -> None:
    for a in range(len(values)):
        rank = 0
        for b in range(len(values)):
            rank += (values[b] < values[a]) | ((values[b] == values[a]) & (b < a))
        order[rank] = a


@sequential
def add_means(rows: Rows, clusters: Clusters, scratch: Scratch, k: int, shares: np.ndarray) -> int:
    """One more mean in each of the dearest clusters, on the row at its share of the cluster's cost.

    `scratch.costs` must be the `tally`. Returns the new number of means.
    """
    (left, order, new, _), means = scratch, clusters.means
    _put_in_order(left[:k], order)
    for place in range(k):
        c = order[k - 1 - place]
        if place < len(shares):
            left[c], new[c] = left[c] * shares[place], k + place
            blend(means[new[c]], 0.0, means[c], 1.0)  # stays if the cluster has no cost
        else:
            left[c] = np.inf
    for i in range(len(rows.X)):
        own = np.uint64(clusters.labels[i])
        left[own] -= rows.weights[i] * clusters.own[i]
        if left[own] < 0:
            left[own] = np.inf
            blend(means[new[own]], 0.0, rows.X[i], 1.0)
    return k + len(shares)


@sequential
def _partner(clusters: Clusters, k: int, a: int, ward: bool) -> tuple[int, float]:
    """The nearest other mean, or the cheapest to merge with, and that cost."""
    means, totals, partner, least = clusters.means, clusters.totals, a, np.inf
    for b in range(k):
        cost = squared_gap(means[a], means[b])
        if ward:
            cost *= totals[a] * (totals[b] / max(totals[a] + totals[b], 1e-300))
        if b != a and cost < least:
            partner, least = b, cost
    return partner, least


@sequential
def merge_means(clusters: Clusters, scratch: Scratch, k: int, count: int) -> None:
    """Make Ward's `count` cheapest merges. This suits clusters that lie apart.

    A cost with no partner is a lower bound, as no merge makes another cheaper.
    """
    means, totals, costs, partners = (
        clusters.means,
        clusters.totals,
        scratch.costs,
        scratch.partners,
    )
    for c in range(k):
        partners[c], costs[c] = -1, -1.0
    while count:
        a, _ = first_least(costs[:k])
        b = partners[a]
        if b < 0:
            partners[a], costs[a] = _partner(clusters, k, a, True)
            continue
        share = totals[b] / max(totals[a] + totals[b], 1e-300)
        blend(means[a], 1 - share, means[b], share)
        totals[a], k, count = totals[a] + totals[b], k - 1, count - 1
        for c in range(k + 1):  # the last cluster takes the place of b
            if partners[c] == a or partners[c] == b:
                partners[c] = -1
            elif partners[c] == k:
                partners[c] = b
        blend(means[b], 0.0, means[k], 1.0)
        totals[b], costs[b], partners[b] = totals[k], costs[k], partners[k]


@sequential
def drop_means(rows: Rows, clusters: Clusters, scratch: Scratch, k: int, count: int) -> None:
    """Drop the means that would be missed least. This suits clusters with many neighbours."""
    (use, order, heirs, stays), kept = scratch, 0
    for c in range(k):
        heirs[c], _ = _partner(clusters, k, c, False)
    tally(rows, clusters, use, True)
    _put_in_order(use[:k], order)
    spare_centres(order[:k], heirs, count, stays)
    for c in range(k):
        if stays[c]:
            blend(clusters.means[kept], 0.0, clusters.means[c], 1.0)
            kept += 1
