"""The search: grow to k means by splitting the costliest clusters, then breathe.

A breath adds `depth` means, settles them, takes as many away, and settles again (see `breathing`).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import to_host
from gpuclust.kernels import blend, padded, sequential
from gpuclust.kmeans.hartigan import Partition, empty_partition, framed, unframed
from gpuclust.kmeans.sample import Candidate, Sample, Seeds, size_of
from gpuclust.kmeans.schedule import first_depth, next_depth
from gpuclust.kmeans.small.resizing import (
    Scratch,
    add_means,
    drop_means,
    empty_scratch,
    merge_means,
)
from gpuclust.kmeans.small.settling import (
    TO_THE_END,
    Screen,
    TiledRows,
    cluster_costs,
    empty_screen,
    settle,
    tiled_rows,
)

_first_depth = sequential(first_depth)
_next_depth = sequential(next_depth)

_AFTER_ADDING = 2  # the most rounds of moves
_AFTER_REMOVING = 5
_GROWTH = 0.5  # means added per step on the way to k, as a share of those so far
_LEAST_PASSES = 50.0  # until then, breaths whose depth has fallen to 0 start again from the top
_FREE_WORK = 1e7  # comparisons of coordinates that take less time than the rest of any fit
_ROW_WORK = 300  # what a pass spends on each row besides, in the same unit
_OFFSETS = 100  # places in the random numbers at which a breath can start
_STRIDE = 7  # from one breath's offset to the next; it has no factor in common with their number
_RESOLVED = 1e-11  # a mean square in the frame, below which float32 may have missed moves


class _Plan(NamedTuple):
    """What one search starts from, and what it may spend."""

    given: int  # how many means it starts with
    least_passes: float  # over the rows
    most_passes: float
    finish: bool  # whether to end with moves until none pays
    uniform: np.ndarray  # random numbers: k for growing, and the rest for breathing


def row_work(k: int, d: int) -> int:
    """The work of comparing a row with k means, counted in comparisons of coordinates."""
    return k * (d + 4)


def searched(
    sample: Sample,
    seeds: Sequence[Seeds],
    passes: float,
    random: np.random.RandomState,
    finish: bool,
) -> list[Candidate] | None:
    """Better centres for each set of seeds, or None if float32 is too coarse for these rows.

    With `finish`, moves go on until none pays.
    """
    space = sample.space
    n, d = sample.block.X.shape
    tiled = tiled_rows(sample)
    uniform = [random.random_sample(2 * size_of(own) + _OFFSETS) for own in seeds]
    starts = [None if isinstance(own, int) else framed(space, to_host(own)) for own in seeds]

    def search_one(s: int, _: int) -> tuple[np.ndarray, float]:
        k = size_of(seeds[s])
        room = 2 * k  # for the deepest breath
        partition = empty_partition(tiled.rows, room)
        given = 1  # no seed is needed: a lone mean settles on the mean of all rows
        if starts[s] is not None:
            partition.means[:k] = starts[s]
            given = k
        least_passes = max(_FREE_WORK / (n * (row_work(k, d) + _ROW_WORK)), _LEAST_PASSES)
        plan = _Plan(given, least_passes, float(passes), finish, uniform[s])
        best = padded(k, d)
        cost = _search(tiled, partition, empty_screen(room, d), empty_scratch(room), plan, best)
        return best, cost

    found = threads.run(search_one, [range(s, s + 1) for s in range(len(seeds))])
    if min(cost for _, cost in found) < _RESOLVED * d * tiled.rows.weights.sum():
        return None
    return [Candidate(unframed(space, means), cost / space.frame.scale**2) for means, cost in found]


@sequential
def _search(
    tiled: TiledRows,
    partition: Partition,
    screen: Screen,
    scratch: Scratch,
    plan: _Plan,
    best: np.ndarray,
) -> float:
    """Fill `best` with means, and return their cost."""
    rows = tiled.rows
    k = len(best)
    cost = 0.0

    count = plan.given
    while count < k:
        settle(tiled, partition, screen, count, _AFTER_ADDING, cost)
        cost = cluster_costs(rows, partition, scratch.costs)
        more = min(k - count, max(1, int(_GROWTH * count)))
        count = add_means(rows, partition, scratch, count, plan.uniform[count : count + more])

    least_cost = np.inf
    deepest = _first_depth(k, len(rows.X))
    depth = deepest
    breaths = 0
    while True:
        gain = settle(tiled, partition, screen, k, _AFTER_REMOVING, cost)
        cost = cluster_costs(rows, partition, scratch.costs) - gain
        depth = _next_depth(depth, cost, least_cost)
        if cost < least_cost:
            least_cost = cost
            _copy_means(partition.means, best, k)
        if depth == 0 and screen.passes[0] < plan.least_passes:
            depth = deepest
        if depth == 0 or least_cost <= 0 or screen.passes[0] >= plan.most_passes:
            break
        first = k + _STRIDE * breaths % _OFFSETS
        count = add_means(rows, partition, scratch, k, plan.uniform[first : first + depth])
        settle(tiled, partition, screen, count, _AFTER_ADDING, cost)
        if breaths % 2 == 0:  # the two in turn find better optima than either
            merge_means(partition, scratch, count, depth)
        else:
            drop_means(rows, partition, scratch, count, depth)
        breaths += 1

    if plan.finish:
        _copy_means(best, partition.means, k)
        gain = settle(tiled, partition, screen, k, TO_THE_END, cost)
        least_cost = cluster_costs(rows, partition, scratch.costs) - gain
        _copy_means(partition.means, best, k)
    return least_cost


@sequential
def _copy_means(source: np.ndarray, target: np.ndarray, k: int) -> None:
    for c in range(k):
        blend(target[c], 0.0, source[c], 1.0)
