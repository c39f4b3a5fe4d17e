"""The cheapest labels for the rows of a border, among their options."""

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.backend.errors import KernelsDisagree
from gpuclust.kmeans.sizes import paths
from gpuclust.kmeans.sizes.border import Border
from gpuclust.kmeans.sizes.network import by_cluster, new_network

_THINNING = 4  # a sample has one in so many rows
_SAMPLED_FROM = 32  # rows that must move for each cluster, from which a sample saves paths


def cheapest_labels(border: Border, may_lose: Array, may_gain: Array, prices: Array) -> Array:
    """The labels, where each cluster may lose or gain so many rows.

    `prices` may start as anything, and end as those that prove the labels the cheapest. The nearer
    to those they start, the fewer paths it takes.
    """
    k = len(prices)
    counts = np.bincount(border.labels, minlength=k)

    def market_for(labels: Array) -> paths.Market:
        now = np.bincount(labels, minlength=k)
        return paths.new_market(now, counts - may_lose, counts + may_gain, prices)

    labels = border.cheapest(prices)
    market = market_for(labels)
    if np.abs(market.surplus).sum() > _SAMPLED_FROM * k and len(labels) > _THINNING * k:
        # The prices that suit a sample leave only its sampling error to be moved row by row.
        sample = border.take(by_cluster(border.labels, k)[::_THINNING])
        cheapest_labels(sample, may_lose // _THINNING, may_gain // _THINNING, prices)
        labels = border.cheapest(prices)
        market = market_for(labels)
    while market.surplus.any() and _balance(border, labels, market) == paths.NEEDS_ROOM:
        market = market_for(labels)
    return labels


def _balance(border: Border, labels: Array, market: paths.Market) -> int:
    """Follow paths in a new network, in place, until all are done or it has no more room."""
    k = len(market.prices)
    most_options = int(np.diff(border.starts).max())
    room_for_a_path = k * most_options
    network = new_network(border, labels, k, spare=2 * room_for_a_path)
    search = paths.new_search(network)
    status = paths.PAUSED
    while status == paths.PAUSED:
        status = paths.follow_paths(network, border, market, search, room_for_a_path)
    if status == paths.NO_PATH:
        raise KernelsDisagree("labels that keep the size limits were lost")
    return status
