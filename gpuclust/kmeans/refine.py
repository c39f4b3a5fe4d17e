"""The early work of the default fit: centres near a good optimum, found mostly on samples."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kmeans.breathing import breathe
from gpuclust.kmeans.hartigan import hartigan
from gpuclust.kmeans.rare import with_rare_rows
from gpuclust.kmeans.sample import Sample, Shuffle, Trial
from gpuclust.kmeans.space import GEOMETRIES, Space
from gpuclust.kmeans.stream import streamed

SAMPLE_ROWS = 24_000
ROWS_PER_CENTRE = 16
STREAMED_PER_CENTRE = 4000  # rows; by then a mean is good to a few percent of its cluster's spread
_FREE_WORK = 6e9  # coordinate comparisons that any fit may spend on breathing
_BREATHING_EPOCHS = 8  # what larger fits may spend, in passes over all rows
_SPARE_FROM = 32  # rows per sampled row, from which three tries on the sample cost little
_THIN_BATCH, _THIN_STEPS = 32, 24  # rows per centre, and batches
_MOST_PASSES = 600

Seeds: TypeAlias = Array | int  # a number asks for that many


def drawn_sample(space: Space, most: int, random: np.random.RandomState) -> Sample:
    order = Shuffle(space.source, random)
    return Sample(space, np.sort(order.rows(0, min(order.size, most))), order.size)


def breathed(
    sample: Sample,
    seeds: Sequence[Seeds],
    rows: float,
    random: np.random.RandomState,
    free_work: float = _FREE_WORK,
) -> list[Trial]:
    """Seed where needed, and breathe for about as long as it takes to label this many rows."""
    sets = [sample.seeds(own, random) if isinstance(own, int) else own for own in seeds]
    rows = max(rows, free_work / (max(map(len, sets)) * (sample.block.X.shape[1] + 8)))
    passes = 0 if sample.wide else min(rows / len(sample.weights), _MOST_PASSES)
    return breathe(sample, sets, passes, random)


def refined(space: Space, seeds: Sequence[Seeds], random: np.random.RandomState) -> list[Array]:
    """Better centres for each set of seeds."""
    k = max(own if isinstance(own, int) else len(own) for own in seeds)
    sample = drawn_sample(space, max(SAMPLE_ROWS, ROWS_PER_CENTRE * k), random)
    n = sample.stands_for
    spare = len(seeds) == 1 and isinstance(seeds[0], int) and n >= _SPARE_FROM * len(sample.weights)
    trials = breathed(sample, list(seeds) * (3 if spare else 1), _BREATHING_EPOCHS * n, random)
    trials = [min(trials, key=lambda trial: trial.cost)] if spare else trials
    if len(sample.weights) == n:
        euclidean = space.geometry is GEOMETRIES["euclidean"]
        return [hartigan(sample, trial) if euclidean else trial.centres for trial in trials]
    sets = [trial.centres for trial in trials]
    largest = max(trials, key=lambda trial: len(trial.centres))
    if (fuller := with_rare_rows(space, sample, largest)) is not None:
        return [trial.centres for trial in breathed(fuller, sets, _BREATHING_EPOCHS * n, random)]
    if not space.geometry.from_sums:
        return sets
    return [_sharpened(space, own, sample, random) for own in sets]


def _sharpened(
    space: Space, centres: Array, sample: Sample, random: np.random.RandomState
) -> Array:
    """The centres after mini-batches of all rows.

    On a thin sample of wide rows many centres end up serving one row each. Only then are centres
    revived, which could otherwise undo what breathing found, in batches that can feed them all.
    """
    k = len(centres)
    rows = min(sample.stands_for, STREAMED_PER_CENTRE * k)
    if len(sample.weights) >= k * max(4 * ROWS_PER_CENTRE, centres.shape[1]):
        return streamed(space, centres, rows, random, revive=False).stored(space)
    size = _THIN_BATCH * k
    return streamed(space, centres, max(rows, _THIN_STEPS * size), random, size).stored(space)
