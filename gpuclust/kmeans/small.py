"""Breathing on a sample so small that a kernel call would cost more than its work.

It is one compiled loop on the host for every backend, and it settles by Hartigan's moves, which
need fewer passes than Lloyd's. Its rows are rounded to float32; the exact Lloyd that follows
makes up for that.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import to_host
from gpuclust.kernels import sequential
from gpuclust.kernels.loops import blend, fill_tiles, find_rivals, new_tiles, padded, squared_gap
from gpuclust.kmeans.breathing import first_depth, next_depth, spare_centres
from gpuclust.kmeans.hartigan import (
    NEARLY,
    SWEEPS,
    Clusters,
    Rows,
    framed,
    new_clusters,
    take_means,
    transfer,
    unframed,
)
from gpuclust.kmeans.sample import Found, Sample, Seeds, size_of

_INWARD, _OUTWARD, _LAST = 3, 5, 100  # the most rounds of moves: after adding, dropping, and all
_SETTLED = 1e-3  # a round that gains less of the cost is the last
_GROWTH = 0.5  # centres added per step on the way to k, as a share of those so far
_FREE_WORK = 1e7  # comparisons of coordinates that take less time than the rest of any fit
_LEAST_PASSES = 50.0  # with few centres, one series of breaths tries too little
_ROW_WORK = 300  # what a pass spends on each row besides, in the same unit
_RESOLVED = 1e-11  # a mean square in the frame, below which float32 may have missed moves


class _Bench(NamedTuple):
    """The rest of what one search works with."""

    tiles: np.ndarray
    unlabelled: np.ndarray  # -1 for each row
    weight: float  # of an average row
    uniform: np.ndarray  # random numbers, used in turn
    narrow: np.ndarray  # the means in float32
    pulls: np.ndarray  # float32: the share of its squared distance that a row adds by joining
    best: np.ndarray  # the best means so far
    figures: np.ndarray  # (2, clusters): the cost of each, and what losing it would add
    whole: np.ndarray  # (3, clusters) int64: scratch
    spent: np.ndarray  # (2,) int64: passes, and random numbers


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
    space, X, ks = (
        sample.space,
        sample.on_host(),
        [size_of(own) for own in seeds],
    )
    rows, tiles = Rows(framed(space, X, "float32"), sample.weights), new_tiles(*X.shape)
    _prepare(tiles, X, (space.origin, space.frame.scale))
    d, weight = X.shape[1], float(sample.weights.sum()) / len(X)
    unlabelled = np.full(len(tiles) * tiles.shape[2], -1, "int32")
    uniform = random.random_sample((len(ks), 4 * max(ks) + 61))
    given = [None if isinstance(own, int) else framed(space, to_host(own)) for own in seeds]

    def task(s: int, _: int) -> tuple[np.ndarray, float]:
        k, room, own = ks[s], 2 * ks[s], given[s]
        clusters = new_clusters(rows, room)
        if own is not None:
            clusters.means[:k] = own
        tables = np.zeros((2, room)), np.zeros((3, room), "int64"), np.zeros(2, "int64")
        narrow = np.empty((room, d), "float32"), np.empty(room, "float32")
        bench = _Bench(tiles, unlabelled, weight, uniform[s], *narrow, padded(k, d), *tables)
        start, least = 1 if own is None else k, _FREE_WORK / (len(X) * (k * (d + 4) + _ROW_WORK))
        return bench.best, _search(
            rows, clusters, bench, (start, k), (max(least, _LEAST_PASSES), float(passes)), finish
        )

    found = threads.run(task, [range(s, s + 1) for s in range(len(ks))])
    if min(cost for _, cost in found) < _RESOLVED * X.size * weight:
        return None
    return [Found(unframed(space, means), cost / space.frame.scale**2) for means, cost in found]


@sequential
def _prepare(tiles: np.ndarray, X: np.ndarray, frame: tuple[np.ndarray, float]) -> None:
    fill_tiles(tiles, X, frame)


@sequential
def _search(
    rows: Rows,
    clusters: Clusters,
    bench: _Bench,
    ks: tuple[int, int],
    passes: tuple[float, float],
    finish: bool,
) -> float:
    """Grow from the first of `ks` to the second, and breathe for the least to the most `passes`.

    Returns the cost of `bench.best`.
    """
    (count, k), within, depth = ks, bench.figures[0], first_depth(ks[1], len(rows.X))
    best, cost = np.inf, 0.0
    while count < k:
        _settle(rows, clusters, bench, count, _INWARD, cost)
        cost = _tally(rows, clusters, within, False)
        count = _add(rows, clusters, bench, count, min(k - count, max(1, int(_GROWTH * count))))
    while True:
        gain = _settle(rows, clusters, bench, k, _OUTWARD, cost)
        cost = _tally(rows, clusters, within, False) - gain
        depth = next_depth(depth, cost, best)
        if cost < best:
            best = cost
            _copy(clusters.means, bench.best, k)
        if depth == 0 and bench.spent[0] < passes[0]:
            depth = first_depth(k, len(rows.X))
        if depth == 0 or best <= 0 or bench.spent[0] >= passes[1]:
            break
        _settle(rows, clusters, bench, _add(rows, clusters, bench, k, depth), _INWARD, cost)
        _drop(rows, clusters, bench, k + depth, depth)
    if finish:
        _copy(bench.best, clusters.means, k)
        gain = _settle(rows, clusters, bench, k, _LAST, cost)
        best = _tally(rows, clusters, within, False) - gain
        _copy(clusters.means, bench.best, k)
    return best


@sequential
def _copy(source: np.ndarray, target: np.ndarray, k: int) -> None:
    for c in range(k):
        blend(target[c], 0.0, source[c], 1.0)


@sequential
def _settle(
    rows: Rows, clusters: Clusters, bench: _Bench, k: int, rounds: int, cost: float
) -> float:
    """Give each row to the nearest of k means, and make rounds of moves from about this `cost`.

    Returns the last round's gain, which `own` and `other` do not show yet.
    """
    (labels, own, rivals, other, _, means, totals), narrow = clusters, bench.narrow
    gain, last = 0.0, rounds == _LAST
    for turn in range(rounds + 1):
        for c in range(k):
            bench.pulls[c] = totals[c] / (totals[c] + bench.weight) if turn else 1
            for j in range(narrow.shape[1]):
                narrow[c, j] = means[c, j]
        known, found = (labels, rivals) if turn else (bench.unlabelled, labels)
        find_rivals(bench.tiles, narrow[:k], bench.pulls, known, (own, found, other))
        bench.spent[0] += 1
        if turn == 0:
            take_means(rows, clusters, k)
            continue
        gain = transfer(rows, clusters, NEARLY if last else 1.0, SWEEPS if last else 1)
        if gain <= (0 if last else _SETTLED * cost):
            break
    return gain


@sequential
def _tally(rows: Rows, clusters: Clusters, sums: np.ndarray, losing: bool) -> float:
    """Each cluster's cost, or what `losing` it would add. Returns their sum."""
    for c in range(len(sums)):
        sums[c] = 0
    for i in range(len(rows.X)):
        cost = clusters.other[i] - clusters.own[i] if losing else clusters.own[i]
        sums[np.uint64(clusters.labels[i])] += rows.weights[i] * cost
    total = 0.0
    for c in range(len(sums)):
        total += sums[c]
    return total


@sequential
def _put_in_order(values: np.ndarray, order: np.ndarray) -> None:
    for a in range(len(values)):
        rank = 0
        for b in range(len(values)):
            rank += (values[b] < values[a]) | ((values[b] == values[a]) & (b < a))
        order[rank] = a


@sequential
def _add(rows: Rows, clusters: Clusters, bench: _Bench, k: int, count: int) -> int:
    """One more mean in each of the `count` dearest clusters, on a row drawn by its cost."""
    within, left, order, new = bench.figures[0], bench.figures[1], bench.whole[1], bench.whole[2]
    _put_in_order(within[:k], order)
    for place in range(k):
        c = order[k - 1 - place]
        left[c], new[c] = np.inf, k + place
        if place < count:
            left[c] = within[c] * bench.uniform[bench.spent[1] % len(bench.uniform)]
            bench.spent[1] += 1
            blend(clusters.means[new[c]], 0.0, clusters.means[c], 1.0)
    for i in range(len(rows.X)):
        own = np.uint64(clusters.labels[i])
        left[own] -= rows.weights[i] * clusters.own[i]
        if left[own] < 0:
            left[own] = np.inf
            blend(clusters.means[new[own]], 0.0, rows.X[i], 1.0)
    return k + count


@sequential
def _drop(rows: Rows, clusters: Clusters, bench: _Bench, k: int, count: int) -> None:
    heirs, order, stays, kept = bench.whole[0], bench.whole[1], bench.whole[2], 0
    for a in range(k):
        least, heirs[a] = np.inf, a
        for b in range(k):
            gap = squared_gap(clusters.means[a], clusters.means[b])
            if gap < least and a != b:
                least, heirs[a] = gap, b
    _tally(rows, clusters, bench.figures[1], True)
    _put_in_order(bench.figures[1, :k], order)
    spare_centres(order[:k], heirs, count, stays)
    for c in range(k):
        if stays[c]:
            blend(clusters.means[kept], 0.0, clusters.means[c], 1.0)
            kept += 1
