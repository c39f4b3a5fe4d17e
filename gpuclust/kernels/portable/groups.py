"""Distances between clusters, pooled over their members."""

from math import isqrt

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.portable.distances import accurate_ranks
from gpuclust.kernels.portable.terms import ranks
from gpuclust.kernels.records import Groups


def group_fill(X: Array, metric: Metric, method: Linkage, A: Groups, B: Groups) -> Array:
    """`method.pool` of share times share times distance, for each cluster of A with each of B.

    If `B is A` the result is symmetric, and its diagonal means nothing.
    """
    xp, d = namespace(X), X.shape[1]
    out = xp.zeros((len(A.sizes), len(B.sizes)))
    (rows, row_shares, row_in), (columns, column_shares, column_in) = A.flat(), B.flat()
    side = max(
        isqrt(memory.tile_items(xp, 48, (len(rows) + d) * (len(columns) + d)) + d * d) - d, 1
    )
    for top in range(0, len(rows), side):
        for left in range(top if B is A else 0, len(columns), side):
            i, j = slice(top, top + side), slice(left, left + side)
            tile = accurate_ranks(X[rows[i]][None], X[columns[j]][None], metric)[0]
            tile = metric.finish(xp, tile, d, metric.power) * row_shares[i, None]
            a, tile = pool_runs(method, tile, row_in[i])
            b, tile = pool_runs(method, tile.T * column_shares[j, None], column_in[j])
            out[a[:, None], b] = method.pool(xp, out[a[:, None], b], tile.T)  # type: ignore[misc]
    if B is A:
        for part in memory.tiles(xp, 24 * len(out), len(out)):
            below = xp.arange(len(out)) < xp.arange(part.start, part.stop)[:, None]
            out[part] = xp.where(below, out[:, part].T, out[part])
    return out


def group_pairs(
    X: Array, metric: Metric, method: Linkage, groups: Groups, i: Array, j: Array
) -> Array:
    """The same for listed pairs of clusters, i (q,) and j (q, c). Negative j give infinity."""
    xp, d = namespace(X), X.shape[1]
    out = xp.full(j.shape, xp.inf)
    query, place = xp.nonzero(j >= 0)
    if not len(query):
        return out
    A, B = groups.take(i[query]), groups.take(j[query, place])
    ends, pooled = (A.sizes * B.sizes).cumsum(), xp.zeros(len(query))
    for part in memory.tiles(xp, 16 * d + 96, int(ends[-1])):
        position = xp.arange(part.start, part.stop)
        pair = xp.searchsorted(ends, position, side="right")
        position = ends[pair] - 1 - position
        a, b = A.starts[pair] + position // B.sizes[pair], B.starts[pair] + position % B.sizes[pair]
        found = ranks(X[groups.members[a]], X[groups.members[b]], metric)
        found = metric.finish(xp, found, d, metric.power) * groups.shares[a] * groups.shares[b]
        pair, found = pool_runs(method, found, pair)
        pooled[pair] = method.pool(xp, pooled[pair], found)  # type: ignore[misc]
    out[query, place] = pooled
    return out


def pool_runs(method: Linkage, values: Array, labels: Array) -> tuple[Array, Array]:
    """The distinct sorted `labels`, and their rows of `values` pooled pairwise, in place."""
    xp = namespace(values)
    rank = xp.arange(len(labels)) - xp.searchsorted(labels, labels)
    place, step = xp.arange(len(labels)), 1
    while len(leaving := place[rank[place] % (2 * step) == step]):
        values[leaving - step] = method.pool(xp, values[leaving - step], values[leaving])  # type: ignore[misc]
        place, step = place[rank[place] % (2 * step) == 0], 2 * step
    return labels[place], values[place]
