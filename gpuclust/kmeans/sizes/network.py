"""The clusters as a graph, in which an edge is the cheapest way to pass a row from one to another.

An edge keeps a heap of the rows in its tail that list its head, keyed by what the move would add to
their cost. Prices change all those moves alike, so they leave the heaps in order. A row that has
left the tail is dropped when it comes to the top.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kernels import sequential
from gpuclust.kmeans.sizes.border import Border
from gpuclust.kmeans.sizes.heaps import NONE, Heaps, new_heaps, pop, push

TAIL = 0  # the end of an edge that a row leaves
HEAD = 1  # and the end that it joins

_ROWS_AT_ONCE = 200_000  # that are entered before Ctrl-C is next seen


class Network(NamedTuple):
    """The edges at each end of which a cluster lies are a linked list."""

    labels: Array  # (m,) where the border's rows now are
    heaps: Heaps
    ends: Array  # (2, edges): each edge's `TAIL` and `HEAD`
    first: Array  # (2, k): the first edge that has each cluster as that end
    following: Array  # (2, edges): the next edge that shares that end
    tops: Array  # (edges,) of their heaps
    costs: Array  # (edges,) the keys of those tops, and infinity for an empty heap
    edge_count: Array  # (1,)
    # One cluster at a time is open, so that its edges can be looked up by their heads.
    opened: Array  # (1,)
    edge_to: Array  # (k,) which may also hold edges of clusters that were open before


def new_network(border: Border, labels: Array, k: int, spare: int) -> Network:
    """The network for these labels, which it then updates, with `spare` more heap entries."""
    entries = len(border.centres) + spare  # a row's own centre takes none, which is more to spare
    edges = min(entries, k * k)
    network = Network(
        labels=labels,
        heaps=new_heaps(entries),
        ends=np.empty((2, edges), "int32"),
        first=np.full((2, k), NONE),
        following=np.empty((2, edges), "int64"),
        tops=np.empty(edges, "int64"),
        costs=np.empty(edges),
        edge_count=np.zeros(1, "int64"),
        opened=np.full(1, NONE),
        edge_to=np.full(k, NONE),
    )
    order = by_cluster(labels, k)  # so that each cluster is opened once
    for start in range(0, len(order), _ROWS_AT_ONCE):
        _enter_rows(network, border, order[start : start + _ROWS_AT_ONCE])
    return network


def by_cluster(labels: Array, k: int) -> Array:
    """The places of the labels in their rising order. NumPy sorts narrow integers by radix."""
    return labels.astype(np.min_scalar_type(k)).argsort(kind="stable")


@sequential
def move_along(network: Network, border: Border, edge: int) -> None:
    """Move an edge's cheapest row. It takes a heap entry for each of its options."""
    heaps = network.heaps
    row = heaps.items[network.tops[edge]]
    tail = network.ends[TAIL, edge]
    network.labels[row] = network.ends[HEAD, edge]
    for option in range(border.starts[row], border.starts[row + 1]):
        if border.centres[option] != tail:
            left = _edge_between(network, tail, border.centres[option])
            top = network.tops[left]
            while top != NONE and network.labels[heaps.items[top]] != tail:
                top = pop(heaps, top)
            network.tops[left] = top
            network.costs[left] = np.inf if top == NONE else heaps.keys[top]
    _enter(network, border, row)


@sequential
def _enter_rows(network: Network, border: Border, rows: Array) -> None:
    for row in rows:
        _enter(network, border, row)


@sequential
def _enter(network: Network, border: Border, row: int) -> None:
    """Put a row in the heaps of the edges from its cluster to its other centres."""
    tail = network.labels[row]
    own_cost = 0.0
    for option in range(border.starts[row], border.starts[row + 1]):
        if border.centres[option] == tail:
            own_cost = border.costs[option]
    for option in range(border.starts[row], border.starts[row + 1]):
        if border.centres[option] != tail:
            edge = _edge_between(network, tail, border.centres[option])
            top = push(network.heaps, network.tops[edge], border.costs[option] - own_cost, row)
            network.tops[edge] = top
            network.costs[edge] = network.heaps.keys[top]


@sequential
def _edge_between(network: Network, tail: int, head: int) -> int:
    """That edge, which is made if there is none."""
    if network.opened[0] != tail:
        network.opened[0] = tail
        edge = network.first[TAIL, tail]
        while edge != NONE:
            network.edge_to[network.ends[HEAD, edge]] = edge
            edge = network.following[TAIL, edge]
    edge = network.edge_to[head]
    if edge != NONE and network.ends[TAIL, edge] == tail:
        return edge

    edge = network.edge_count[0]
    network.edge_count[0] += 1
    network.edge_to[head] = edge
    network.tops[edge] = NONE
    for end in range(2):
        cluster = tail if end == TAIL else head
        network.ends[end, edge] = cluster
        network.following[end, edge] = network.first[end, cluster]
        network.first[end, cluster] = edge
    return edge
