"""The early work of the default fit: centres near a good optimum, found mostly on samples."""

from collections.abc import Sequence

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kernels import compiles_loops
from gpuclust.kmeans.batch import stacked
from gpuclust.kmeans.breathing import breathe
from gpuclust.kmeans.hartigan import polished
from gpuclust.kmeans.outliers import with_rare_rows
from gpuclust.kmeans.sample import Found, Sample, Seeds, rising, size_of
from gpuclust.kmeans.shuffle import Shuffle
from gpuclust.kmeans.small.search import row_work, searched
from gpuclust.kmeans.space import GEOMETRIES, Space
from gpuclust.kmeans.stream import Averages, streamed

SAMPLE_ROWS = 24_000
_ROWS_PER_CENTRE = 16
STREAMED_PER_CENTRE = 4000  # rows; by then a mean is good to a few percent of its cluster's spread
_FREE_WORK = 6e9  # coordinate comparisons that any fit may spend on breathing
_BREATHING_EPOCHS = 8  # what larger fits may spend, in passes over all rows
_SPARE_FROM = 32  # rows per sampled row, from which three tries on the sample cost little
_THIN_BATCH, _THIN_STEPS = 32, 24  # rows per centre, and batches
_MOST_PASSES = 600
_AMPLE = 200  # rows per centre, with which a sample may be cut down to be small
SMALL_WORK = 30_000_000  # comparisons in a pass, up to which one thread beats kernel calls


def sample_rows(k: int) -> int:
    """The most rows in a sample for k centres."""
    return max(SAMPLE_ROWS, _ROWS_PER_CENTRE * k)


def drawn_sample(space: Space, most: int, random: np.random.RandomState) -> Sample:
    n, weights = space.source.shape[0], space.source.weights
    if weights is None:
        rows = np.arange(n) if n <= most else np.sort(Shuffle(space.source, random).rows(0, most))
        return Sample(space, rows, n)
    if len(rows := np.flatnonzero(weights)) <= most:
        return Sample(space, rows, len(rows), weights[rows])
    # Priority sampling: a heavy row is sure to be in, and a light one stands for those left out.
    priorities = weights[rows] / (1 - random.random_sample(len(rows)))
    order = np.argpartition(-priorities, most)
    taken, least = rows[np.sort(order[:most])], priorities[order[most]]
    return Sample(space, taken, len(rows), np.maximum(weights[taken], least) * (most / len(rows)))


def breathed(
    sample: Sample,
    seeds: Sequence[Seeds],
    rows: float,
    random: np.random.RandomState,
    free_work: float = _FREE_WORK,
    finish: bool = False,
) -> list[Found]:
    """Seed where needed, and breathe for about as long as it takes to label this many rows.

    With `finish`, means get Hartigan's moves too.
    """
    (n, d), k = sample.block.X.shape, max(map(size_of, seeds))
    passes = min(max(rows, free_work / (k * (d + 8))) / n, _MOST_PASSES)
    euclidean = sample.space.geometry is GEOMETRIES["euclidean"] and not sample.wide
    small = n * row_work(k, d) <= SMALL_WORK and euclidean and compiles_loops()
    if small and (found := searched(sample, seeds, passes, random, finish)):
        return found
    sets = [sample.seeds(own, random) if isinstance(own, int) else own for own in seeds]
    trials = breathe(sample, sets, 0 if sample.wide else passes, random)
    if finish and euclidean:
        return polished(sample, trials)
    return [Found(trial.centres, trial.cost) for trial in trials]


def refined(space: Space, seeds: Sequence[Seeds], random: np.random.RandomState) -> list[Array]:
    """Better centres for each set of seeds."""
    k = max(map(size_of, seeds))
    if k == 1:  # any seed leads to the one optimum
        return [space.seeds_at(np.zeros(1, "int64"))] * len(seeds)
    most, affordable = sample_rows(k), SMALL_WORK // row_work(k, space.source.shape[1])
    sample = drawn_sample(
        space, min(most, affordable) if affordable >= _AMPLE * k else most, random
    )
    n, whole = sample.stands_for, sample.stands_for == len(sample.weights)
    spare = len(seeds) == 1 and isinstance(seeds[0], int) and n >= _SPARE_FROM * len(sample.weights)
    seeds = list(seeds) * (3 if spare else 1)
    found = breathed(sample, seeds, _BREATHING_EPOCHS * n, random, finish=whole)
    sets = [best_of(found)] if spare else [centres for centres, _ in found]
    if whole:
        return sets
    if (fuller := with_rare_rows(space, sample, max(sets, key=len))) is not None:
        return [centres for centres, _ in breathed(fuller, sets, _BREATHING_EPOCHS * n, random)]
    if not space.geometry.from_sums or _is_uneven(space.source.weights, n):
        return sets
    return _sharpened(space, sets, sample, random)


def _is_uneven(weights: np.ndarray | None, n: int) -> bool:
    """Whether a few of the n rows hold so much of the weight that mini-batches would mislead."""
    return weights is not None and 4 * weights.sum() ** 2 < n * (weights * weights).sum()


def best_of(found: list[Found]) -> Array:
    return found[rising(np.array([cost for _, cost in found]))[0]].centres


def _sharpened(
    space: Space, sets: list[Array], sample: Sample, random: np.random.RandomState
) -> list[Array]:
    """The sets after mini-batches of all rows, which they share.

    On a thin sample of wide rows many centres end up serving one row each. Only then are centres
    revived, which could otherwise undo what breathing found, in batches that can feed them all.
    """
    d, sharp = space.source.shape[1], {}

    def rows(k: int) -> int:
        return min(sample.stands_for, STREAMED_PER_CENTRE * k)

    for s, k in enumerate(map(len, sets)):
        if len(sample.weights) < k * min(max(4 * _ROWS_PER_CENTRE, d), _AMPLE):
            size = _THIN_BATCH * k
            averages = streamed(
                space, Averages(sets[s]), max(rows(k), _THIN_STEPS * size), random, size
            )
            sharp[s] = averages.stored(space)
    if rest := [s for s in range(len(sets)) if s not in sharp]:
        centres, sizes = stacked(space, [sets[s] for s in rest])
        averages = Averages(centres.reshape(-1, d), sizes=space.on_device(sizes))
        streamed(space, averages, rows(centres.shape[1]), random, revive=False)
        together = averages.stored(space).reshape(centres.shape)
        sharp |= {s: together[place, : len(sets[s])] for place, s in enumerate(rest)}
    return [sharp[s] for s in range(len(sets))]
