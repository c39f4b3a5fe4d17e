"""Successive shortest paths: the prices and moves that bring each cluster to its quota.

Every row is at its cheapest centre throughout, prices included, so no edge is shorter than 0. A
cluster with a row too many finds the nearest that can take one, by Dijkstra's algorithm. The
clusters on the way raise their prices until that path costs nothing, and a row moves along each of
its edges. A cluster with a row too few does the same against the edges, and lowers the prices.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kernels import sequential
from gpuclust.kmeans.sizes.border import Border
from gpuclust.kmeans.sizes.heaps import NONE, Heaps, new_heaps, pop, push
from gpuclust.kmeans.sizes.network import HEAD, TAIL, Network, move_along

# Why `follow_paths` returns.
BALANCED = 0
PAUSED = 1  # so that Ctrl-C is seen
NEEDS_ROOM = 2  # the network's heaps are too full for the next path
NO_PATH = 3  # which cannot be, if some labels keep the limits

_STEPS_AT_ONCE = 20_000_000
_STEPS_OF_A_PATH = 500  # besides one for each edge that its search looks at


class Market(NamedTuple):
    """What the k clusters ask of the border's rows.

    A quota is `most` while the price is above 0, and `least` while it is below.
    """

    least: Array
    most: Array
    prices: Array
    quotas: Array
    surplus: Array  # rows above the quota


def new_market(counts: Array, least: Array, most: Array, prices: Array) -> Market:
    """The market of clusters that have these counts at these prices, which it then updates."""
    quotas = np.where(prices > 0, most, np.where(prices < 0, least, counts.clip(least, most)))
    return Market(least, most, prices, quotas, counts - quotas)


class Search(NamedTuple):
    """What Dijkstra's algorithm works in."""

    distances: Array  # (k,) infinite between searches
    via: Array  # (k,) the edge by which each cluster was reached
    frontier: Heaps  # of the clusters; its entries also list all that were reached


def new_search(network: Network) -> Search:
    k = len(network.edge_to)
    return Search(np.full(k, np.inf), np.empty(k, "int64"), new_heaps(len(network.tops) + 1))


@sequential
def follow_paths(
    network: Network, border: Border, market: Market, search: Search, room: int
) -> int:
    """Move rows until no cluster has a surplus or a lack. A path may take `room` heap entries."""
    steps = 0
    is_balanced = False
    while not is_balanced:
        is_balanced = True
        for source in range(len(market.surplus)):  # in turn, so that the prices rise together
            if market.surplus[source] == 0:
                continue
            if network.heaps.used[0] + room > len(network.heaps.keys):
                return NEEDS_ROOM
            is_balanced = False
            sign = 1 if market.surplus[source] > 0 else -1
            end, length, looked_at = _shortest_path(network, market, search, source, sign)
            if end == NONE:
                return NO_PATH
            _change_prices(market, search, length, sign)
            _move_rows(network, border, search, source, end, sign)
            if sign * market.surplus[end] < 0:
                market.surplus[end] += sign
            else:
                market.quotas[end] += sign
                market.prices[end] = 0  # which it is already, but for rounding
            market.surplus[source] -= sign
            steps += _STEPS_OF_A_PATH + looked_at
            if steps > _STEPS_AT_ONCE:
                return PAUSED
        steps += len(market.surplus)
    return BALANCED


@sequential
def _cost_of_ending(market: Market, cluster: int, sign: int) -> float:
    """What it adds to a path that this cluster takes a row, or for a `sign` of -1 gives one."""
    if sign * market.surplus[cluster] < 0:
        return 0.0
    limit = market.most[cluster] if sign > 0 else market.least[cluster]
    if market.quotas[cluster] == limit:
        return np.inf
    return max(-sign * market.prices[cluster], 0.0)  # a quota changes only at a price of 0


@sequential
def _shortest_path(
    network: Network, market: Market, search: Search, source: int, sign: int
) -> tuple[int, float, int]:
    """Where the path ends, its length, and how many edges were looked at."""
    near, far = (TAIL, HEAD) if sign > 0 else (HEAD, TAIL)
    frontier = search.frontier
    frontier.used[0] = 0
    top = push(frontier, NONE, 0.0, source)
    search.distances[source] = 0
    length = _cost_of_ending(market, source, sign)
    end = source if length < np.inf else NONE
    looked_at = 0
    while top != NONE and frontier.keys[top] < length:
        distance = frontier.keys[top]
        cluster = frontier.items[top]
        top = pop(frontier, top)
        if distance > search.distances[cluster]:  # it was reached again, by a shorter way
            continue
        edge = network.first[near, cluster]
        while edge != NONE:
            other = network.ends[far, edge]
            step = network.costs[edge] + sign * (market.prices[other] - market.prices[cluster])
            reached = distance + max(step, 0.0)  # rounding may leave a step just below 0
            if reached < min(search.distances[other], length):
                search.distances[other] = reached
                search.via[other] = edge
                top = push(frontier, top, reached, other)
                ended = reached + _cost_of_ending(market, other, sign)
                if ended < length:
                    length = ended
                    end = other
            edge = network.following[near, edge]
            looked_at += 1
    return end, length, looked_at


@sequential
def _change_prices(market: Market, search: Search, length: float, sign: int) -> None:
    """Make the path that was found cost nothing, and forget the distances."""
    for entry in range(search.frontier.used[0]):
        cluster = search.frontier.items[entry]
        market.prices[cluster] += sign * max(length - search.distances[cluster], 0.0)
        search.distances[cluster] = np.inf


@sequential
def _move_rows(
    network: Network, border: Border, search: Search, source: int, end: int, sign: int
) -> None:
    """Move a row along each edge of the path."""
    near = TAIL if sign > 0 else HEAD
    cluster = end
    while cluster != source:
        edge = search.via[cluster]
        move_along(network, border, edge)
        cluster = network.ends[near, edge]
