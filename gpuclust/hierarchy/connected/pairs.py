"""A hash table that finds the edge between two clusters. Each bucket is a linked list of edges."""

from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kernels import sequential

NO_EDGE = -1

_GOLDEN = 2_654_435_761  # about 2^32 over the golden ratio, whose multiples spread evenly


class PairTable(NamedTuple):
    ends: Array  # (m, 2): the clusters of each edge, which must not change while it is listed
    first: Array  # by bucket; their number is a power of two
    following: Array  # by edge


def new_table(ends: Array) -> PairTable:
    """A table of all the edges."""
    m = len(ends)
    table = PairTable(ends, np.full(1 << m.bit_length(), NO_EDGE), np.empty(m, "int64"))
    _list_all(table)
    return table


@sequential
def _list_all(table: PairTable) -> None:
    for edge in range(len(table.ends)):
        list_edge(table, edge)


@sequential
def _bucket(table: PairTable, a: int, b: int) -> int:
    return ((min(a, b) * _GOLDEN >> 8) + max(a, b)) & (len(table.first) - 1)


@sequential
def list_edge(table: PairTable, edge: int) -> None:
    bucket = _bucket(table, table.ends[edge, 0], table.ends[edge, 1])
    table.following[edge] = table.first[bucket]
    table.first[bucket] = edge


@sequential
def unlist_edge(table: PairTable, edge: int) -> None:
    bucket = _bucket(table, table.ends[edge, 0], table.ends[edge, 1])
    before = table.first[bucket]
    if before == edge:
        table.first[bucket] = table.following[edge]
        return
    while table.following[before] != edge:
        before = table.following[before]
    table.following[before] = table.following[edge]


@sequential
def edge_between(table: PairTable, a: int, b: int) -> int:
    """The listed edge between two clusters, or `NO_EDGE`."""
    edge = table.first[_bucket(table, a, b)]
    while edge != NO_EDGE:
        one = table.ends[edge, 0]
        other = table.ends[edge, 1]
        if (one == a and other == b) or (one == b and other == a):
            break
        edge = table.following[edge]
    return edge
