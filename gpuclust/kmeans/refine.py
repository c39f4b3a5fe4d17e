"""The early work of the default fit: centres near a good optimum, found mostly on samples."""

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
_AMPLE_PER_CENTRE = 200  # rows with which a sample may be cut down to be small
STREAMED_PER_CENTRE = 4000  # rows; by then a mean is good to a few percent of its cluster's spread

# Work is counted in comparisons of coordinates.
SMALL_WORK = 30_000_000  # in a pass, up to which one compiled loop beats calls of kernels
_FREE_WORK = 6e9  # what any fit may spend on breathing
_BREATHING_EPOCHS = 8  # what larger fits may spend, in passes over all rows
_MOST_PASSES = 600  # over the sample

_TRIES = 3  # searches of the sample for one run, where they cost little beside the rest
_TRIES_FROM = 32  # rows for each that is sampled

_THIN_BATCH = 32  # rows per centre in each mini-batch that follows a thin sample
_THIN_STEPS = 24  # the fewest such batches


def sample_rows(k: int) -> int:
    """The most rows in a sample for k centres."""
    return max(SAMPLE_ROWS, _ROWS_PER_CENTRE * k)


def refined(space: Space, seeds: Sequence[Seeds], random: np.random.RandomState) -> list[Array]:
    """Better centres for each set of seeds."""
    k = max(map(size_of, seeds))
    if k == 1:  # any seed leads to the one optimum
        return [space.seeds_at(np.zeros(1, "int64"))] * len(seeds)
    sample = drawn_sample(space, _sample_size(k, space.source.shape[1]), random)
    n = sample.stands_for
    has_all_rows = n == len(sample)
    allowance = _BREATHING_EPOCHS * n

    if len(seeds) == 1 and isinstance(seeds[0], int) and n >= _TRIES_FROM * len(sample):
        sets = [best_of(search(sample, [k] * _TRIES, allowance, random))]
    else:
        found = search(sample, seeds, allowance, random, finish=has_all_rows)
        sets = [candidate.centres for candidate in found]
    if has_all_rows:
        return sets

    fuller = with_outliers(space, sample, max(sets, key=len))
    if fuller is not None:
        return [candidate.centres for candidate in search(fuller, sets, allowance, random)]
    if not space.geometry.from_sums or _is_uneven(space.source.weights, n):
        return sets
    sampled = len(sample)
    del sample  # a large one makes room for the mini-batches
    return _sharpened(space, sets, sampled, n, random)


def _sample_size(k: int, d: int) -> int:
    small = SMALL_WORK // row_work(k, d)
    return min(sample_rows(k), small) if small >= _AMPLE_PER_CENTRE * k else sample_rows(k)


def search(
    sample: Sample,
    seeds: Sequence[Seeds],
    allowance: float,
    random: np.random.RandomState,
    free_work: float = _FREE_WORK,
    finish: bool = False,
) -> list[Candidate]:
    """Seed where needed, and breathe for about as long as it takes to label `allowance` rows.

    With `finish`, means get Hartigan's moves too.
    """
    if sample.space.source.sparse:  # breathing needs dense rows, so these only settle
        return breathe(sample, sample.seeded(seeds, random), 0, random)
    n, d = sample.block.X.shape
    k = max(map(size_of, seeds))
    passes = min(max(allowance, free_work / (k * (d + 8))) / n, _MOST_PASSES)
    geometry = sample.space.geometry
    about_means = geometry.from_sums and not geometry.on_sphere
    if about_means and n * row_work(k, d) <= SMALL_WORK and compiles_loops():
        found = searched(sample, seeds, passes, random, finish)
        if found is not None:
            return found
    found = breathe(sample, sample.seeded(seeds, random), passes, random)
    return polished(sample, found) if finish and about_means else found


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

    On a thin sample of wide rows many centres end up serving one row each. Only then are centres
    revived, which could otherwise undo what breathing found, in batches that can feed them all.
    """
    d = space.source.shape[1]
    enough_per_centre = min(max(4 * _ROWS_PER_CENTRE, d), _AMPLE_PER_CENTRE)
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
