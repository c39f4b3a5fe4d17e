"""Mini-batch K-means: a search of a sample, then mini-batches, with no Lloyd's loop at the end."""

from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kmeans import refine, seeding
from gpuclust.kmeans.batch import Batch
from gpuclust.kmeans.fit import KMeansJob
from gpuclust.kmeans.sample import drawn_sample
from gpuclust.kmeans.search import Effort, Seeds, best_of, search
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.stream import Averages, streamed

_SEARCH_SHARE = 0.03  # of the rows that a run sees, what its start may spend on searching
_FREE_WORK = 5e8  # comparisons of coordinates that the start of any run may spend
_ENOUGH_EPOCHS = 3  # for a run that may stop early
_ROWS_PER_SAMPLED = 64  # rows that a run sees for each row of its sample, by default
_LEAST_SAMPLE = 2048  # rows


class Budget(NamedTuple):
    """What a mini-batch fit may spend. None leaves a size to the data."""

    epochs: float
    may_stop_early: bool
    batch_rows: int | None
    sample_rows: int | None
    revive: bool


def minibatch(space: Space, job: KMeansJob, budget: Budget) -> Averages:
    """Start from the best restart on a sample, and learn from mini-batches."""
    (k,) = job.ks
    n = space.source.shape[0]
    rows = budget.epochs * n
    if budget.may_stop_early:
        rows = min(rows, _ENOUGH_EPOCHS * n, refine.STREAMED_PER_CENTRE * k)
    averages = Averages(first_centres(space, job, rows, budget.sample_rows))
    return streamed(
        space, averages, max(int(rows), 1), job.random, budget.batch_rows, budget.revive
    )


def first_centres(space: Space, job: KMeansJob, rows: float, sample_rows: int | None) -> Array:
    """The start of a run that will see this many rows: given seeds, or the best of the restarts."""
    (k,) = job.ks
    if not job.refine:
        return space.on_device(np.asarray(job.init[0]))
    if sample_rows is None:
        sample_rows = max(int(min(refine.sample_rows(k), rows / _ROWS_PER_SAMPLED)), _LEAST_SAMPLE)
    sample = drawn_sample(space, max(sample_rows, 3 * k), k, job.random)
    seeds: list[Seeds]
    if not isinstance(job.init, str):
        seeds = list(space.on_device(job.init))
    elif job.init == "random":
        source = sample.space.source
        drawn = [seeding.random_rows(source, k, job.random) for _ in range(job.restarts)]
        seeds = [sample.space.seeds_at(own) for own in drawn]
    else:
        seeds = [k] * job.restarts
    effort = Effort(rows=_SEARCH_SHARE * rows, work=_FREE_WORK, gain=np.inf)
    return best_of(search(sample, seeds, effort, job.random))


def learn(space: Space, averages: Averages) -> None:
    """Add every row to the running means, forgetting nothing."""
    batch = Batch(space, averages.centres[None], np.array([len(averages.centres)]))
    averages.add(batch.sums, keep=space.on_device(np.ones(1)))
    averages.steps += 1
    averages.rows += space.source.shape[0]
