"""The search of a sample for good centres.

A set grows from one centre to k, by splitting its neediest clusters (`settling`). Then it breathes,
as in Fritzke's breathing k-means (arXiv 2006.15666): a breath adds some centres in the same way,
and takes as many away where they are missed least. That number is its depth, which falls each time
that a breath fails. Lloyd's algorithm settles the centres after every change.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kmeans.batch import batches_that_fit
from gpuclust.kmeans.hartigan import polished
from gpuclust.kmeans.resizing import add_centres, remove_centres
from gpuclust.kmeans.sample import Candidate, Sample, coarse
from gpuclust.kmeans.seeding import TIE
from gpuclust.kmeans.settling import Costs, Keys, SettlingSets, drawn_keys

Seeds: TypeAlias = Array | int  # (k, d), or a number that asks for that many

# Chosen on 50 instances with published optima, where many short breaths beat few long ones.
_GROWTH = 1.5  # the factor by which a set grows at each step
_DOUBLES_UP_TO = 8  # centres, where a step would otherwise add few
_LEAST_DEPTH = 8
_DEPTH_SHARE = 0.3  # of k
_SHALLOWER = 0.65
_LAST_MERGES = 0.25  # of the depth
_SUCCESS = 0.03  # the least gain of a breath that succeeds, as a share of an average cluster's cost

# The most iterations of Lloyd's algorithm.
_WHILE_GROWING = 2
_AFTER_ADDING = 3
_AT_FULL_SIZE = 10

_MOST_PASSES = 600  # over the sample
_BYTES_PER_ROW = 64  # that each set of a batch may need
_HOST_BATCH = 32 << 20  # bytes; the arrays of a larger batch leave the cache


class Effort(NamedTuple):
    """How long a set may search. Whichever field allows the most counts."""

    rows: float  # as long as it takes to label this many
    work: float  # comparisons of coordinates
    gain: float  # as long as one of the last two breaths changed the cost by more than this share


def size_of(seeds: Seeds) -> int:
    """The number of centres."""
    return seeds if isinstance(seeds, int) else len(seeds)


def search(
    sample: Sample,
    seeds: Sequence[Seeds],
    effort: Effort,
    random: np.random.RandomState,
    polish: bool = False,
) -> list[Candidate]:
    """Better centres for each set of seeds. With `polish`, Hartigan's moves follow."""
    space = sample.space
    ks = np.array([size_of(own) for own in seeds])
    keys = drawn_keys(len(sample), len(seeds), random)
    capacities = ks + _first_depths(ks, len(sample))
    most_bytes = _HOST_BATCH if space.xp is np else None
    # A lone centre settles on the mean of all rows, wherever it starts.
    lone_centre = space.seeds_at(np.zeros(1, "int64"))
    starts = [lone_centre if isinstance(own, int) else space.on_device(own) for own in seeds]
    found = {}
    by_size = ks.argsort(kind="stable")  # sets of like sizes waste the least room
    bytes_for_rows = _BYTES_PER_ROW * len(sample)
    for part in batches_that_fit(space, capacities[by_size], bytes_for_rows, most_bytes):
        runs = by_size[part]
        own_keys = Keys(keys.values, keys.starts[runs])
        sets = SettlingSets(sample, [starts[s] for s in runs], capacities[runs].max(), own_keys)
        costs = _grow(sets, ks[runs])
        totals = _breathe(sets, costs, effort)
        if polish:
            totals = polished(sets, totals)
        for s, run in enumerate(runs):
            found[run] = Candidate(_centres_of(sets, s, ks[run]), float(totals[s]))
    return [found[run] for run in range(len(seeds))]


def _grow(sets: SettlingSets, ks: np.ndarray) -> Costs:
    """Bring each set to k centres, or to as many as leave no row in need."""

    def settle(which: np.ndarray) -> Costs:
        is_full = sets.sizes[which] == ks[which]
        return sets.settle_for_adding(which, np.where(is_full, _AT_FULL_SIZE, _WHILE_GROWING))

    costs = settle(np.arange(len(ks)))
    while len(which := np.flatnonzero((sets.sizes < ks) & costs.needs.any(axis=1))):
        sizes = sets.sizes[which]
        counts = _next_sizes(sizes, ks[which]) - sizes
        add_centres(sets, which, costs.needs[which], counts)
        costs.within[which], costs.needs[which] = settle(which)
    return costs


def _next_sizes(sizes: np.ndarray, ks: np.ndarray) -> np.ndarray:
    """The sizes after a step of growth. The steps that are left are of about one factor."""
    steps_left = np.maximum(np.round(np.log(ks / sizes) / np.log(_GROWTH)), 1)
    evenly = np.ceil(coarse(sizes * (ks / sizes) ** (1 / steps_left))).astype("int64")
    return np.maximum(evenly, np.minimum(2 * sizes, np.minimum(ks, _DOUBLES_UP_TO)))


def _breathe(sets: SettlingSets, costs: Costs, effort: Effort) -> np.ndarray:
    """Breathe until that stops helping. Leaves each set at its best, and returns those costs."""
    space = sets.sample.space
    best_centres = sets.centres.copy()
    least_costs = costs.within.sum(axis=1)
    depths = _first_depths(sets.sizes, len(sets.sample))
    recent_changes = np.ones((2, len(depths)))  # of the last drop and merge, as shares of the cost
    which = np.arange(len(depths))
    merge = True  # merging and dropping in turn find better optima than either
    while True:
        has_effort = _has_effort_left(sets, recent_changes.max(axis=0), effort)
        may_go_on = (depths > 0) & (least_costs > 0) & has_effort
        goes_on = may_go_on[which] & costs.needs.any(axis=1)
        which = which[goes_on]
        if len(which) == 0:
            break
        breathe = _split_and_merge if merge else _add_and_drop
        breathe(sets, which, Costs(costs.within[goes_on], costs.needs[goes_on]), depths[which])
        costs = sets.settle_for_adding(which, _AT_FULL_SIZE)

        totals = costs.within.sum(axis=1)
        gains = 1 - totals / least_costs[which]
        # A breath that loses much was too deep, which is no sign that nothing is left to gain.
        recent_changes[int(merge), which] = np.abs(gains)
        merge = not merge
        failed = which[gains * sets.sizes[which] < _SUCCESS]
        depths[failed] = np.minimum(depths[failed] - 1, np.round(_SHALLOWER * depths[failed]))
        is_best = gains > TIE
        if is_best.any():
            least_costs[which[is_best]] = totals[is_best]
            improved = space.on_device(which[is_best])
            best_centres[improved] = sets.centres.take(improved, axis=0)
    sets.centres[...] = best_centres
    return least_costs


def _add_and_drop(sets: SettlingSets, which: np.ndarray, costs: Costs, depths: np.ndarray) -> None:
    """A breath that adds centres where rows lie far out, and drops the least useful."""
    add_centres(sets, which, costs.needs, depths)
    losses = sets.settle_for_dropping(which, _AFTER_ADDING)
    remove_centres(sets, which, losses, depths, merge=False)


def _split_and_merge(
    sets: SettlingSets, which: np.ndarray, costs: Costs, depths: np.ndarray
) -> None:
    """A breath that splits the costliest clusters once each, and merges the nearest.

    Two tight groups under one centre have little need beside a wide cluster, so only this breath
    parts them. A cluster merges once at a time, and a wide one may be in four pieces. So with few
    centres the last merges wait until the others are measured.
    """
    has_few = _DEPTH_SHARE * sets.sizes[which] < _LEAST_DEPTH
    last = np.where(has_few & (depths > 1), np.ceil(_LAST_MERGES * depths), 0).astype("int64")
    add_centres(sets, which, costs.within, depths, once_each=True)
    losses = sets.settle_for_merging(which, _AFTER_ADDING)
    remove_centres(sets, which, losses, depths - last, merge=True)
    if last.any():
        which = which[last > 0]
        remove_centres(sets, which, sets.settle_for_merging(which, 1), last[last > 0], merge=True)


def _first_depths(ks: np.ndarray, n: int) -> np.ndarray:
    """How many centres the first breath adds and takes away, for k centres on n rows."""
    wanted = np.maximum(_LEAST_DEPTH, (_DEPTH_SHARE * ks).astype("int64"))
    possible = np.where(ks > 1, np.clip(n - ks, 0, ks), 0)
    return np.minimum(wanted, possible)


def _has_effort_left(sets: SettlingSets, changes: np.ndarray, effort: Effort) -> np.ndarray:
    """For each set, whether it may take another breath."""
    sample = sets.sample
    passes = sets.comparisons / sets.sizes
    is_cheap = sets.comparisons * sample.work_per_centre < effort.work
    is_short = passes * len(sample) < effort.rows
    return (is_cheap | is_short | (changes > effort.gain)) & (passes < _MOST_PASSES)


def _centres_of(sets: SettlingSets, s: int, k: int) -> Array:
    """The k centres of set s. If there were too few distinct rows for so many, some repeat."""
    size = sets.sizes[s]
    centres = sets.centres[s, :size]
    if size < k:
        centres = centres.take(sets.sample.space.on_device(np.arange(k) % size), axis=0)
    return sets.sample.for_all_rows(centres)


def best_of(candidates: Sequence[Candidate]) -> Array:
    """The centres of least cost; of several, the first."""
    costs = np.array([candidate.cost for candidate in candidates])
    return candidates[int(coarse(costs).argmin())].centres
