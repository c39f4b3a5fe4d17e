"""Dropping the members of two clusters that are in no farthest pair, for complete linkage.

Take the point halfway between a row of each cluster. The two rows that lie farthest from it are a
good guess at the farthest pair, and rows much nearer to it cannot beat them (`formulas.bounds`).
In a few columns that leaves a handful, so a cost takes time in proportion to the members.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace, to_host
from gpuclust.backend.by_label import places_of_least
from gpuclust.formulas.bounds import can_trim, least_outer_rank, trimming_metric
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.portable import nearby
from gpuclust.kernels.portable.terms import ranks
from gpuclust.kernels.records import Groups

GroupPairs: TypeAlias = Callable[[Array, Metric, Linkage, Groups, Array, Array], Array]

PAIRS_PER_MEMBER = 32  # two clusters are trimmed if they have more pairs than this for each member
_PASSES = 2  # the first midpoint is only a guess, and the second is that of a far pair


def pool_outer_members(
    pool_all: GroupPairs,
    X: Array,
    metric: Metric,
    method: Linkage,
    groups: Groups,
    i: Array,
    j: Array,
) -> Array:
    """`group_pairs`, by a family's version of it that measures every pair of members."""
    xp = namespace(X)
    d = X.shape[1]
    is_narrow = (metric.coordinates or d) in nearby.REACH  # in more columns, most rows are outer
    if not (can_trim(metric, method) and is_narrow):
        return pool_all(X, metric, method, groups, i, j)
    own_sizes = groups.sizes[i][:, None]
    members = own_sizes + groups.sizes[j]
    is_large = (j >= 0) & (own_sizes * groups.sizes[j] > PAIRS_PER_MEMBER * members)
    costs = pool_all(X, metric, method, groups, i, xp.where(is_large, -1, j))

    query, place = xp.nonzero(is_large)
    for part in _parts(members[query, place], member_bytes=32 * d + 96):
        cells = query[part], place[part]
        outer = _outer_members(X, metric, groups.take(i[cells[0]]), groups.take(j[cells]))
        first = xp.arange(len(cells[0]))
        second = (first + len(first)).astype(j.dtype)[:, None]
        costs[cells] = pool_all(X, metric, method, outer, first, second)[:, 0]
    return costs


def _parts(members: Array, member_bytes: int) -> list[slice]:
    """Cut a list of pairs of clusters into runs whose `members` about fill a tile."""
    if not len(members):
        return []
    ends = to_host(members).cumsum()
    room = memory.tile_items(namespace(members), member_bytes, int(ends[-1]))
    _, starts = np.unique((ends - 1) // room, return_index=True)
    stops = [*starts[1:].tolist(), len(ends)]
    return [slice(start, stop) for start, stop in zip(starts.tolist(), stops, strict=True)]


class _Side(NamedTuple):
    """The members that are left of one cluster in each pair."""

    rows: Array
    pair: Array  # that each row is in; it rises
    ends: Array  # for each pair, the row that is thought to be in the farthest pair of rows


def _outer_members(X: Array, metric: Metric, first: Groups, second: Groups) -> Groups:
    """What is left of each of `first`, and then of each of `second`, its partner."""
    xp = namespace(X)
    count = len(first.sizes)
    sides = []
    for clusters in (first, second):
        rows, _, pair = clusters.flat()
        sides.append(_Side(rows, pair, clusters.members[clusters.starts + clusters.sizes // 2]))
    a, b = sides
    for _ in range(_PASSES):
        a, b = _trimmed(X, metric, a, b)
    members = xp.concatenate([a.rows, b.rows])
    bounds = xp.concatenate([a.pair, b.pair + count]).searchsorted(xp.arange(2 * count + 1))
    return Groups(members, xp.ones(len(members)), bounds[:-1], bounds[1:] - bounds[:-1])


def _trimmed(X: Array, metric: Metric, a: _Side, b: _Side) -> tuple[_Side, _Side]:
    xp = namespace(X)
    measure = trimming_metric(metric)
    midpoints = 0.5 * X[a.ends] + 0.5 * X[b.ends]
    a_ranks = ranks(X[a.rows], midpoints[a.pair], measure)
    b_ranks = ranks(X[b.rows], midpoints[b.pair], measure)
    a_outermost = places_of_least(-a_ranks, a.pair, len(midpoints))
    b_outermost = places_of_least(-b_ranks, b.pair, len(midpoints))
    farthest = ranks(X[a.rows[a_outermost]], X[b.rows[b_outermost]], measure)

    def outer(side: _Side, rank: Array, outermost: Array, other_reach: Array) -> _Side:
        least = least_outer_rank(metric, xp, farthest, other_reach, metric.power)
        (kept,) = xp.nonzero(rank >= xp.minimum(least, rank[outermost])[side.pair])
        return _Side(side.rows[kept], side.pair[kept], side.rows[outermost])

    return (
        outer(a, a_ranks, a_outermost, b_ranks[b_outermost]),
        outer(b, b_ranks, b_outermost, a_ranks[a_outermost]),
    )
