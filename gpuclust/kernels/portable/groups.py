"""Distances between clusters, pooled over their members."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.portable.distances import accurate_ranks, square_tile_side
from gpuclust.kernels.portable.terms import ranks
from gpuclust.kernels.portable.trimming import pool_outer_members
from gpuclust.kernels.records import Groups

_LOW_32_BITS = 2**32 - 1

Measure: TypeAlias = Callable[[Array, Array], Array]  # distances, from two arrays of row numbers


def group_members(owner: Array, method: Linkage, row_weights: Array, weights: Array) -> Groups:
    """The rows of each cluster number from 0 to n, in rising order, given each row's int32 `owner`.

    A member's share is its part of its cluster's weight if the method averages, and otherwise 1.
    The start of an empty cluster means nothing.
    """
    xp = namespace(owner)
    n = len(owner)
    # Sorting each owner joined to its row is several times faster than a stable argsort.
    keys = xp.sort((owner.astype("int64") << 32) | xp.arange(n))
    members = keys & _LOW_32_BITS
    clusters = keys >> 32
    if xp is np:
        sizes = np.bincount(owner, minlength=n)
    else:  # CuPy's `bincount` takes over a kilobyte for each bin
        bounds = xp.searchsorted(clusters, xp.arange(n + 1))
        sizes = bounds[1:] - bounds[:-1]
    shares = row_weights[members] / weights[clusters] if method.averages else xp.ones(n)
    return Groups(members, shares, sizes.cumsum() - sizes, sizes)


def group_fill(X: Array, metric: Metric, method: Linkage, first: Groups, second: Groups) -> Array:
    """`method.pool` of share times share times distance, for each of `first` with each of `second`.

    If `second is first` the result is symmetric, and its diagonal means nothing. Float32 rows may
    be compared in float32, as in `fill`, but the distances are pooled in float64.
    """
    d = X.shape[1]

    def distances(rows: Array, columns: Array) -> Array:
        (tile,) = accurate_ranks(X[rows][None], X[columns][None], metric)
        return metric.finish(namespace(X), tile, d, metric.power)

    return pool_tiles_by(distances, d, method, first, second)


def pool_tiles_by(
    distances: Measure, d: int, method: Linkage, first: Groups, second: Groups
) -> Array:
    """`group_fill`, given a tile's `distances`, which may copy d numbers for each row."""
    xp = namespace(first.members)
    out = xp.zeros((len(first.sizes), len(second.sizes)))
    rows, row_shares, row_clusters = first.flat()
    columns, column_shares, column_clusters = second.flat()
    entries = memory.tile_items(xp, 48, (len(rows) + d) * (len(columns) + d))
    side = square_tile_side(entries, d)
    for top in range(0, len(rows), side):
        i = slice(top, top + side)
        for left in range(top if second is first else 0, len(columns), side):
            j = slice(left, left + side)
            tile = distances(rows[i], columns[j])
            a, tile = pool_runs(method, tile * row_shares[i, None], row_clusters[i])
            b, tile = pool_runs(method, tile.T * column_shares[j, None], column_clusters[j])
            out[a[:, None], b] = method.pooled(xp, out[a[:, None], b], tile.T)
    if second is first:
        _mirror(out)
    return out


def _mirror(values: Array) -> None:
    """Copy what is above the diagonal to below it."""
    xp = namespace(values)
    n = len(values)
    for tile in memory.tiles(xp, 24 * n, n):
        below = xp.arange(n) < xp.arange(tile.start, tile.stop)[:, None]
        values[tile] = xp.where(below, values[:, tile].T, values[tile])


def group_pairs(
    X: Array, metric: Metric, method: Linkage, groups: Groups, i: Array, j: Array
) -> Array:
    """`group_fill` for listed pairs of clusters, i (q,) and j (q, c). Negative j give infinity.

    No cluster is twice in i. An i may be -1 if all its j are.
    """
    return pool_outer_members(pool_all_members, X, metric, method, groups, i, j)


def pool_all_members(
    X: Array, metric: Metric, method: Linkage, groups: Groups, i: Array, j: Array
) -> Array:
    """`group_pairs`, by measuring every pair of members."""
    d = X.shape[1]

    def distances(rows: Array, others: Array) -> Array:
        return metric.finish(namespace(X), ranks(X[rows], X[others], metric), d, metric.power)

    return pool_listed_by(distances, d, method, groups, i, j)


def pool_listed_by(
    distances: Measure, d: int, method: Linkage, groups: Groups, i: Array, j: Array
) -> Array:
    """`pool_all_members`, given listed pairs' `distances`, which may copy d numbers a row."""
    xp = namespace(j)
    out = xp.full(j.shape, xp.inf)
    query, place = xp.nonzero(j >= 0)
    if not len(query):
        return out
    first = groups.take(i[query])
    second = groups.take(j[query, place])
    pooled = xp.zeros(len(query))
    # The pairs of members of all the pairs of clusters are numbered in one sequence.
    ends = (first.sizes * second.sizes).cumsum()
    for tile in memory.tiles(xp, 16 * d + 96, int(ends[-1])):
        numbers = xp.arange(tile.start, tile.stop)
        pair = xp.searchsorted(ends, numbers, side="right")
        within = ends[pair] - 1 - numbers
        a = first.starts[pair] + within // second.sizes[pair]
        b = second.starts[pair] + within % second.sizes[pair]
        measured = distances(groups.members[a], groups.members[b])
        shared = measured * groups.shares[a] * groups.shares[b]
        pair, shared = pool_runs(method, shared, pair)
        pooled[pair] = method.pooled(xp, pooled[pair], shared)
    out[query, place] = pooled
    return out


def pool_runs(method: Linkage, values: Array, labels: Array) -> tuple[Array, Array]:
    """The distinct sorted `labels`, and for each the pool of its rows of `values`.

    Rows are pooled as a binary tree, which keeps a sum accurate. `values` is overwritten.
    """
    xp = namespace(values)
    remaining = xp.arange(len(labels))
    place_in_run = remaining - xp.searchsorted(labels, labels)
    step = 1
    while True:
        is_odd = (place_in_run[remaining] & step) != 0
        leaving = remaining[is_odd]
        if not len(leaving):
            return labels[remaining], values[remaining]
        values[leaving - step] = method.pooled(xp, values[leaving - step], values[leaving])
        remaining = remaining[~is_odd]
        step *= 2
