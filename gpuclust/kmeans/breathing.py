"""Moving centres out of poor local minima: add some where the cost is, then drop the least useful.

The idea is Fritzke's breathing k-means (arXiv 2006.15666). Rows stay on their device, and only
figures per cluster come to the host.
"""

from collections.abc import Sequence

import numpy as np

from gpuclust.backend.arrays import Array, all_to_host
from gpuclust.backend.by_label import add_by_label, places_of_least
from gpuclust.kernels import sequential
from gpuclust.kmeans.lloyd import Pace
from gpuclust.kmeans.sample import Sample, Trial, rising

_GAIN = 1e-4  # the least relative fall in cost that counts as a success
# Chosen on 50 instances with published optima, where many short breaths beat few long ones.
_LEAST_DEPTH, _DEPTH_SHARE, _SHALLOWER = 8, 0.3, 0.75
_ITERATIONS = 3, 10  # after adding, and after dropping
_SETTLED = 0.003  # the share of rows that may still be moving
_OFFSETS = 1024  # ways in which one set of random numbers is laid over the rows


@sequential
def first_depth(k: int, n: int) -> int:
    """How many centres the first breath adds and drops."""
    return max(min(max(_LEAST_DEPTH, int(_DEPTH_SHARE * k)), k, n - k), 0) * (k > 1)


@sequential
def next_depth(depth: int, cost: float, best: float) -> int:
    """Each failure makes the next breath shallower."""
    return depth if cost < best * (1 - _GAIN) else min(depth - 1, int(_SHALLOWER * depth + 0.5))


@sequential
def spare_centres(order: np.ndarray, heirs: np.ndarray, count: int, stays: np.ndarray) -> None:
    """Mark with 0 the first `count` centres in `order`, but if possible not the heirs of those."""
    for c in order:
        stays[c] = 1
    for most in (1, 2):
        for c in order:
            if count and 0 < stays[c] <= most:
                stays[heirs[c]] = 2 if stays[heirs[c]] else 0
                stays[c], count = 0, count - 1


def breathe(
    sample: Sample, sets: Sequence[Array], passes: float, random: np.random.RandomState
) -> list[Trial]:
    """Improve each set until moves stop helping, or it has had about `passes` of the sample."""
    n, stop = len(sample.weights), sample.passes + passes
    momentum = sample.space.geometry.from_sums
    inward, outward = (Pace(most, 0, _SETTLED * n, momentum) for most in _ITERATIONS)
    best = sample.settle(sets, inward)
    current, depths = list(best), [first_depth(len(centres), n) for centres in sets]
    luck = sample.space.on_device(1 / random.standard_exponential(n + _OFFSETS))
    while sample.passes < stop and (
        live := [s for s, t in enumerate(best) if depths[s] > 0 and t.cost]
    ):
        counts, first = [depths[s] for s in live], random.randint(_OFFSETS)
        more = [_added(sample, current[s], depths[s], luck[first : first + n]) for s in live]
        fewer = _dropped(sample, sample.settle(more, inward), counts)
        for s, trial in zip(live, sample.settle(fewer, outward), strict=True):
            current[s], depths[s] = trial, next_depth(depths[s], trial.cost, best[s].cost)
            if trial.cost < best[s].cost * (1 - _GAIN):
                best[s] = trial
    return best


def _added(sample: Sample, trial: Trial, count: int, luck: Array) -> Array:
    """One more centre in each of the `count` dearest clusters, halfway to a row drawn by its cost.

    The row with most cost times `luck` wins a race of exponential clocks, which is such a draw.
    """
    space, centres = sample.space, trial.centres
    costs = sample.weighted(sample.distances(centres, trial.labels))
    dearest = space.on_device(rising(-trial.within)[:count])
    rows = places_of_least(-costs * luck, trial.labels, len(centres))[dearest]
    return space.xp.concatenate([centres, (centres[dearest] + sample.rows(rows)) / 2])


def _dropped(sample: Sample, trials: list[Trial], counts: list[int]) -> list[Array]:
    """Each set without the centres that would be missed least, but for their nearest neighbours."""
    figures = []
    for centres, labels, _ in trials:
        gaps = sample.rivals(centres, labels)[1] - sample.distances(centres, labels)
        figures += [add_by_label(sample.weighted(gaps), labels, len(centres))]
        figures += [sample.neighbours(centres)]
    sample.passes += 3
    found, fewer = iter(all_to_host(*figures)), []
    for trial, count, use, heirs in zip(trials, counts, found, found, strict=True):
        stays = np.empty(len(use), "int64")
        spare_centres(rising(use), heirs.astype("int64"), count, stays)
        fewer.append(trial.centres[sample.space.on_device(np.flatnonzero(stays))])
    return fewer
