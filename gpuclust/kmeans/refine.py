"""The early work of the default fit: centres near a good optimum, from which Lloyd's loop starts.

1. Draw a sample of the rows, and `search` it for good centres. If it is all the rows, that is all.
2. If the sample missed outliers that deserve centres, add them to it and search again.
3. Otherwise sharpen the centres on mini-batches, which see many more rows than the sample has.
"""

from collections.abc import Sequence

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kernels import compiles_loops
from gpuclust.kmeans.batch import stacked
from gpuclust.kmeans.breathing import breathe
from gpuclust.kmeans.hartigan import polished
from gpuclust.kmeans.outliers import with_outliers
from gpuclust.kmeans.sample import Candidate, Sample, Seeds, best_of, drawn_sample, size_of
from gpuclust.kmeans.small.search import row_work, searched
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.stream import Averages, streamed

SAMPLE_ROWS = 24_000
_ROWS_PER_CENTRE = 16  # the fewest in a sample
_AMPLE_PER_CENTRE = 200  # a sample shrinks to suit the compiled search, if this many rows remain
STREAMED_PER_CENTRE = 4000  # rows; by then a mean is good to a few percent of its cluster's spread

# Work is counted in comparisons of coordinates: about n k d for a pass over n rows.
SMALL_WORK = 30_000_000  # in a pass, up to which one compiled loop beats calls of kernels
_FREE_WORK = 6e9  # what any fit may spend on breathing
_BREATHING_EPOCHS = 8  # what larger fits may spend, in passes over all rows
_MOST_PASSES = 600  # over the sample

# A lone run gets the best of several searches, if the sample is so small a share of the rows that
# they cost little beside the passes over all rows.
_TRIES = 3
_TRIES_FROM = 32  # rows of the source for each row of the sample

# A sample is thin if it has fewer rows per centre than columns, within these bounds.
_ALWAYS_THIN_BELOW = 4 * _ROWS_PER_CENTRE
_NEVER_THIN_FROM = _AMPLE_PER_CENTRE
_THIN_BATCH = 32  # rows per centre in each mini-batch that follows a thin sample
_THIN_STEPS = 24  # the fewest such mini-batches


def sample_rows(k: int) -> int:
    """The most rows in a sample for k centres."""
    return max(SAMPLE_ROWS, _ROWS_PER_CENTRE * k)


def refined(space: Space, seeds: Sequence[Seeds], random: np.random.RandomState) -> list[Array]:
    """Better centres for each set of seeds. A set given as a number is seeded on the sample."""
    k = max(map(size_of, seeds))
    if k == 1:  # any seed leads to the one optimum
        return [space.seeds_at(np.zeros(1, "int64"))] * len(seeds)
    sample = drawn_sample(space, _sample_size(k, space.source.shape[1]), random)
    n = sample.stands_for
    has_all_rows = n == len(sample)
    row_budget = _BREATHING_EPOCHS * n

    if len(seeds) == 1 and isinstance(seeds[0], int) and n >= _TRIES_FROM * len(sample):
        sets = [best_of(search(sample, [k] * _TRIES, row_budget, random))]
    else:
        found = search(sample, seeds, row_budget, random, finish=has_all_rows)
        sets = [candidate.centres for candidate in found]
    if has_all_rows:
        return sets

    fuller = with_outliers(space, sample, max(sets, key=len))
    if fuller is not None:
        return [candidate.centres for candidate in search(fuller, sets, row_budget, random)]
    if not space.geometry.from_sums or _is_uneven(space.source.weights, n):
        return sets
    sampled = len(sample)
    del sample  # a large one makes room for the mini-batches
    return _sharpened(space, sets, sampled, n, random)


def _sample_size(k: int, d: int) -> int:
    """`sample_rows`, or fewer if that allows the compiled search and still leaves ample rows."""
    small = SMALL_WORK // row_work(k, d)
    return min(sample_rows(k), small) if small >= _AMPLE_PER_CENTRE * k else sample_rows(k)


def search(
    sample: Sample,
    seeds: Sequence[Seeds],
    row_budget: float,
    random: np.random.RandomState,
    free_work: float = _FREE_WORK,
    finish: bool = False,
) -> list[Candidate]:
    """Seed where needed, and breathe for about as long as it takes to label `row_budget` rows.

    It may always spend `free_work`, if that is more. With `finish`, Hartigan's moves follow.
    """
    if sample.space.source.sparse:  # breathing needs dense rows, so these only get a few iterations
        return breathe(sample, sample.seeded(seeds, random), 0, random)
    n, d = sample.block.X.shape
    k = max(map(size_of, seeds))
    work_per_row = k * (d + 8)  # keeping the nearest centre counts as a few more columns
    passes = min(max(row_budget, free_work / work_per_row) / n, _MOST_PASSES)
    geometry = sample.space.geometry
    plain_means = geometry.from_sums and not geometry.on_sphere
    if plain_means and n * row_work(k, d) <= SMALL_WORK and compiles_loops():
        found = searched(sample, seeds, passes, random, finish)
        if found is not None:
            return found
    found = breathe(sample, sample.seeded(seeds, random), passes, random)
    return polished(sample, found) if finish and plain_means else found


def _is_uneven(weights: np.ndarray | None, n: int) -> bool:
    """Whether a few of the n rows hold so much of the weight that mini-batches would mislead."""
    if weights is None:
        return False
    # Kish's effective number of rows is under a quarter of n.
    return bool(4 * weights.sum() ** 2 < n * (weights * weights).sum())


def _sharpened(
    space: Space, sets: list[Array], sampled: int, n: int, random: np.random.RandomState
) -> list[Array]:
    """The sets, which were found on `sampled` of the n rows, after mini-batches of them all.

    On a thin sample many centres end up serving one row each. Such a set gets mini-batches large
    enough to reach all its centres, and its idle centres are revived. Other sets are not revived,
    as that could undo what breathing found.
    """
    d = space.source.shape[1]
    enough_per_centre = min(max(_ALWAYS_THIN_BELOW, d), _NEVER_THIN_FROM)
    sharpened = {}
    for s, centres in enumerate(sets):
        k = len(centres)
        if sampled < k * enough_per_centre:
            batch_rows = _THIN_BATCH * k
            rows = max(min(n, STREAMED_PER_CENTRE * k), _THIN_STEPS * batch_rows)
            averages = streamed(space, Averages(centres), rows, random, batch_rows)
            sharpened[s] = averages.stored(space)
    others = [s for s in range(len(sets)) if s not in sharpened]
    if others:  # these share their mini-batches
        centres, sizes = stacked(space, [sets[s] for s in others])
        averages = Averages(centres.reshape(-1, d), sizes=space.on_device(sizes))
        rows = min(n, STREAMED_PER_CENTRE * centres.shape[1])
        streamed(space, averages, rows, random, revive=False)
        centres = averages.stored(space).reshape(centres.shape)
        for place, s in enumerate(others):
            sharpened[s] = centres[place, : sizes[place]]
    return [sharpened[s] for s in range(len(sets))]
