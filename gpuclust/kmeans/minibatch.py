"""The default fit's work on samples, alone: quick, and not a fixed point."""

from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kmeans import refine, seeding
from gpuclust.kmeans.batch import Batch
from gpuclust.kmeans.fit import Job
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.stream import Averages, streamed

_SAMPLE_SHARE = 0.03  # of the rows that a run sees, what goes to its start
_FREE_WORK = 5e8  # coordinate comparisons that the start of any run may spend
_ENOUGH_EPOCHS = 3


class Budget(NamedTuple):
    epochs: float
    may_stop_early: bool
    batch_rows: int | None
    sample_rows: int | None
    revive: bool


def minibatch(space: Space, job: Job, budget: Budget) -> Averages:
    (k,), n = job.ks, space.source.shape[0]
    rows = budget.epochs * n
    if budget.may_stop_early:
        rows = min(rows, _ENOUGH_EPOCHS * n, refine.STREAMED_PER_CENTRE * k)
    start = first_centres(space, job, rows, budget.sample_rows)
    return streamed(
        space, Averages(start), max(int(rows), 1), job.random, budget.batch_rows, budget.revive
    )


def first_centres(space: Space, job: Job, rows: float, sample_rows: int | None) -> Array:
    """Given seeds as they are; otherwise the best of the restarts on a sample."""
    (k,) = job.ks
    if not job.refine:
        return space.on_device(np.asarray(job.init[0]))
    most = sample_rows or int(min(refine.sample_rows(k), rows / 64))
    sample = refine.drawn_sample(space, max(most, 3 * k, 0 if sample_rows else 2048), job.random)
    if not isinstance(job.init, str):
        seeds = list(space.on_device(job.init))
    elif job.init == "random":
        drawn = (
            seeding.random_rows(sample.space.source, k, job.random) for _ in range(job.restarts)
        )
        seeds = [sample.rows(own) for own in drawn]
    else:
        seeds = [k] * job.restarts
    found = refine.breathed(sample, seeds, _SAMPLE_SHARE * rows, job.random, _FREE_WORK)
    return refine.best_of(found)


def learn(space: Space, averages: Averages) -> None:
    """Add every row to the running means, forgetting nothing."""
    batch = Batch(space, averages.centres[None], np.array([len(averages.centres)]))
    averages.add(batch.sums, space.source.shape[0], keep=1.0)
