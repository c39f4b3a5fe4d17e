"""The early work of the default fit: centres near a good optimum, from which Lloyd's loop starts.

1. Draw an even sample of the rows, and `search` it. If it is all the rows, that is all.
2. If the cost is concentrated in a few rows, draw a sample by `importance`, and search that too.
3. Otherwise sharpen the centres on mini-batches, which see many more rows than the sample has.

What is done depends on the rows, the numbers of centres and the random state. It never depends on
the backend, on Numba or on the memory, which only choose how each step is computed.
"""

from collections.abc import Sequence

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kmeans.batch import batches_that_fit, stacked
from gpuclust.kmeans.compiled import small_rows
from gpuclust.kmeans.importance import resampled
from gpuclust.kmeans.sample import Sample, drawn_sample
from gpuclust.kmeans.search import Effort, Seeds, best_of, search, size_of
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.stream import Averages, default_batch_rows, streamed

SAMPLE_ROWS = 24_000
_ROWS_PER_CENTRE = 16  # the fewest in a sample
_AMPLE_PER_CENTRE = 200  # a sample shrinks to a small job, if this many rows remain
STREAMED_PER_CENTRE = 4000  # rows; by then a mean is good to a few percent of its cluster's spread

_FREE_WORK = 6e9  # comparisons of coordinates that any search may spend
_SEARCH_EPOCHS = 8  # what a larger one may spend, in passes over all rows
_WORTH_MORE = 0.003  # of the cost; a breath that gains as much earns another, whatever it spends

# A run for one k gets the best of several searches, if the rows are few, or if the sample is so
# small a share of them that searching costs little beside the passes over all rows.
_TRIES = 3
_TRIES_UP_TO = 8e6  # comparisons of coordinates in a pass over the sample for all runs
_TRIES_FROM = 32  # rows of the source for each row of the sample

# A sample is thin if it has fewer rows per centre than columns, within these bounds.
_ALWAYS_THIN_BELOW = 4 * _ROWS_PER_CENTRE
_NEVER_THIN_FROM = _AMPLE_PER_CENTRE
_THIN_BATCH = 32  # rows per centre in each mini-batch that follows a thin sample
_THIN_STEPS = 24  # the fewest such mini-batches
_MINIBATCH_BYTES_PER_ROW = 8  # that each set may need


def sample_rows(k: int) -> int:
    """The most rows in a sample for k centres."""
    return max(SAMPLE_ROWS, _ROWS_PER_CENTRE * k)


def refined(space: Space, seeds: Sequence[Seeds], random: np.random.RandomState) -> list[Array]:
    """Better centres for each set of seeds. A set given as a number is grown on the sample."""
    k = max(map(size_of, seeds))
    if k == 1:  # any seed leads to the one optimum
        return [space.seeds_at(np.zeros(1, "int64"))] * len(seeds)
    sample = drawn_sample(space, _sample_size(k, space.source.shape[1]), k, random)
    n = sample.stands_for
    has_all_rows = n == len(sample)
    effort = Effort(rows=_SEARCH_EPOCHS * n, work=_FREE_WORK, gain=_WORTH_MORE)
    tries = _tries(sample, seeds)

    def searched(sample: Sample, seeds: Sequence[Seeds]) -> list[Array]:
        polish = has_all_rows and sample.space.has_plain_means
        found = search(sample, [*seeds] * tries, effort, random, polish)
        return [best_of(found[run :: len(seeds)]) for run in range(len(seeds))]

    sets = searched(sample, seeds)
    if has_all_rows:
        return sets
    by_importance = resampled(space, sample, max(sets, key=len), random)
    if by_importance is not None:
        return searched(by_importance, sets)
    # The mini-batches of wide sparse rows would take longer to average than to label.
    if not space.geometry.from_sums or space.source.wide or _is_uneven(space.source.weights, n):
        return sets
    sampled = len(sample)
    del sample  # a large one makes room for the mini-batches
    return _sharpened(space, sets, sampled, n, random)


def _sample_size(k: int, d: int) -> int:
    """`sample_rows`, or fewer if that makes a small job and still leaves ample rows."""
    small = small_rows(d, k)
    return min(sample_rows(k), small) if small >= _AMPLE_PER_CENTRE * k else sample_rows(k)


def _tries(sample: Sample, seeds: Sequence[Seeds]) -> int:
    """How many searches each run gets the best of."""
    ks = [size_of(own) for own in seeds]
    if len(sample) == sample.stands_for:
        are_cheap = len(set(ks)) == 1 and sum(ks) * sample.work_per_centre <= _TRIES_UP_TO
    else:
        are_cheap = len(ks) == 1 and sample.stands_for >= _TRIES_FROM * len(sample)
    return _TRIES if are_cheap else 1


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
    if others:
        shared = _on_shared_minibatches(space, [sets[s] for s in others], n, random)
        sharpened.update(zip(others, shared, strict=True))
    return [sharpened[s] for s in range(len(sets))]


def _on_shared_minibatches(
    space: Space, sets: list[Array], n: int, random: np.random.RandomState
) -> list[Array]:
    """The sets after the same mini-batches, which as many as fit in memory take together."""
    sizes = np.array([len(centres) for centres in sets])
    k = int(sizes.max())
    rows = min(n, STREAMED_PER_CENTRE * k)
    bytes_for_rows = _MINIBATCH_BYTES_PER_ROW * default_batch_rows(rows, k)
    before = random.get_state()
    sharpened = []
    for part in batches_that_fit(space, sizes, bytes_for_rows):
        random.set_state(before)
        centres, own_sizes = stacked(space, [sets[s] for s in part], room=k)
        averages = Averages(centres.reshape(len(part) * k, -1), sizes=space.on_device(own_sizes))
        streamed(space, averages, rows, random, revive=False)
        centres = averages.stored(space).reshape(centres.shape)
        sharpened += [centres[place, :size] for place, size in enumerate(own_sizes)]
    return sharpened
