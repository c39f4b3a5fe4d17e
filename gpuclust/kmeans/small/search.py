"""The search: grow to k means, then breathe."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import to_host
from gpuclust.kernels import sequential
from gpuclust.kernels.loops import blend, padded
from gpuclust.kmeans.breathing import first_depth, next_depth
from gpuclust.kmeans.hartigan import Clusters, framed, new_clusters, unframed
from gpuclust.kmeans.sample import Found, Sample, Seeds, size_of
from gpuclust.kmeans.small.resizing import Scratch, add_means, drop_means, merge_means, new_scratch
from gpuclust.kmeans.small.settling import (
    TO_THE_END,
    Narrow,
    Table,
    new_narrow,
    settle,
    table_of,
    tally,
)

_INWARD, _OUTWARD = 2, 5  # the most rounds of moves after adding means, and after taking them away
_GROWTH = 0.5  # means added per step on the way to k, as a share of those so far
_LEAST_PASSES = 50.0  # with few means, one series of breaths tries too little
_FREE_WORK = 1e7  # comparisons of coordinates that take less time than the rest of any fit
_ROW_WORK = 300  # what a pass spends on each row besides, in the same unit
_DRAWS = 100  # random numbers beyond the 2 k that growing and one breath can use
_RESOLVED = 1e-11  # a mean square in the frame, below which float32 may have missed moves


class _Plan(NamedTuple):
    given: int  # means to start from
    least_passes: float
    most_passes: float
    finish: bool
    uniform: np.ndarray  # random numbers; each breath starts at another place in them


def row_work(k: int, d: int) -> int:
    """That of comparing a row with k means, in comparisons of coordinates."""
    return k * (d + 4)


def searched(
    sample: Sample,
    seeds: Sequence[Seeds],
    passes: float,
    random: np.random.RandomState,
    finish: bool,
) -> list[Found] | None:
    """Better centres for each set of seeds; None if float32 is too coarse here.

    With `finish`, moves go on until none pays.
    """
    space, table, (n, d) = sample.space, table_of(sample), sample.block.X.shape
    uniform = [random.random_sample(2 * size_of(own) + _DRAWS) for own in seeds]
    given = [None if isinstance(own, int) else framed(space, to_host(own)) for own in seeds]

    def task(s: int, _: int) -> tuple[np.ndarray, float]:
        k, own = size_of(seeds[s]), given[s]
        clusters, best = new_clusters(table.rows, 2 * k), padded(k, d)
        if own is not None:
            clusters.means[:k] = own
        least = max(_FREE_WORK / (n * (row_work(k, d) + _ROW_WORK)), _LEAST_PASSES)
        plan = _Plan(1 if own is None else k, least, float(passes), finish, uniform[s])
        return best, _search(table, clusters, new_narrow(2 * k, d), new_scratch(2 * k), plan, best)

    found = threads.run(task, [range(s, s + 1) for s in range(len(seeds))])
    if min(cost for _, cost in found) < _RESOLVED * d * table.rows.weights.sum():
        return None
    return [Found(unframed(space, means), cost / space.frame.scale**2) for means, cost in found]


@sequential
def _search(
    table: Table,
    clusters: Clusters,
    narrow: Narrow,
    scratch: Scratch,
    plan: _Plan,
    best: np.ndarray,
) -> float:
    """Fill `best` with means, and return their cost."""
    rows, k, count, cost = table.rows, len(best), plan.given, 0.0
    while count < k:
        settle(table, clusters, narrow, count, _INWARD, cost)
        cost = tally(rows, clusters, scratch.costs, False)
        more = min(k - count, max(1, int(_GROWTH * count)))
        count = add_means(rows, clusters, scratch, count, plan.uniform[count : count + more])
    least, depth, breaths = np.inf, first_depth(k, len(rows.X)), 0
    while True:
        gain = settle(table, clusters, narrow, k, _OUTWARD, cost)
        cost = tally(rows, clusters, scratch.costs, False) - gain
        depth = next_depth(depth, cost, least)
        if cost < least:
            least = cost
            _copy(clusters.means, best, k)
        if depth == 0 and narrow.passes[0] < plan.least_passes:
            depth = first_depth(k, len(rows.X))
        if depth == 0 or least <= 0 or narrow.passes[0] >= plan.most_passes:
            break
        first, breaths = k + 7 * breaths % _DRAWS, breaths + 1
        count = add_means(rows, clusters, scratch, k, plan.uniform[first : first + depth])
        settle(table, clusters, narrow, count, _INWARD, cost)
        if breaths % 2:  # the two in turn find better optima than either
            merge_means(clusters, scratch, count, depth)
        else:
            drop_means(rows, clusters, scratch, count, depth)
    if plan.finish:
        _copy(best, clusters.means, k)
        gain = settle(table, clusters, narrow, k, TO_THE_END, cost)
        least = tally(rows, clusters, scratch.costs, False) - gain
        _copy(clusters.means, best, k)
    return least


@sequential
def _copy(source: np.ndarray, target: np.ndarray, k: int) -> None:
    for c in range(k):
        blend(target[c], 0.0, source[c], 1.0)
