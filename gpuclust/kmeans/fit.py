"""A whole fit: restarts in as few batches as memory allows, and the best of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array, move, to_host
from gpuclust.backend.progress import Advance, progress
from gpuclust.backend.settings import settings
from gpuclust.data.sources import Block, RowSource
from gpuclust.formulas.convergence import Pace
from gpuclust.kmeans import seeding
from gpuclust.kmeans.batch import Batch, batches_that_fit, forget_labels, stacked
from gpuclust.kmeans.lloyd import Lloyd, Outcome, Snapshot
from gpuclust.kmeans.measures import scatter_about
from gpuclust.kmeans.one_column import has_exact_optimum, optimal_centres
from gpuclust.kmeans.refine import refined
from gpuclust.kmeans.sizes.limits import NO_LIMITS, SizeLimits
from gpuclust.kmeans.sizes.run import run_limited
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.sums import Sums
from gpuclust.kmeans.zero_rows import NO_CLUSTER

MAX_ITER = 300  # by default, as in scikit-learn
TYPICAL_ITERATIONS = 50  # for judging the size of a job
_STREAMED_STATE = 1 << 30  # the most bytes for a batch, where the rows stay out of memory
_BYTES_PER_ROW = 16  # that each set of a batch may need, temporaries included

Watch = Callable[[Snapshot], object]


@dataclass(frozen=True)
class KMeansJob:
    """`restarts` runs for each number of clusters. Run r of `ks[i]` has number r len(ks) + i."""

    ks: tuple[int, ...]
    init: str | np.ndarray  # "k-means++", "random", or seeds (runs, max(ks), d)
    restarts: int
    max_iter: int
    tol: float
    random: np.random.RandomState
    refine: bool = False  # whether to look beyond plain Lloyd for a better optimum
    metric: str = "euclidean"
    labelled: bool = True  # whether the fits should bring their labels
    limits: SizeLimits = NO_LIMITS


class Solution(NamedTuple):
    """Centres, and the clusters of their rows."""

    centres: Array  # (k, d) float64
    sums: Sums  # as one set
    within: np.ndarray  # (k,) each cluster's cost in the fit's metric
    iterations: int
    converged: bool  # whether the centres are a fixed point


class Fit(NamedTuple):
    """The best run for one number of clusters."""

    best: Solution
    labels: Array | None  # None if `predict` gives them where the rows are, or if not `labelled`
    inertias: np.ndarray  # of every restart
    total: float  # the sum of squares of the prepared rows
    zero_rows: np.ndarray  # the numbers of the rows that cosine leaves in `NO_CLUSTER`


def fit(source: RowSource, job: KMeansJob, watch: Watch | None = None) -> list[Fit]:
    """Run the job, showing each iteration to `watch`. Returns a fit for each of `job.ks`."""
    space = Space(source, job.metric, None if isinstance(job.init, str) else job.init)
    space.check_enough_directions(max(job.ks))
    job.limits.check_rows(space, job.ks)
    space.pack()
    pace = Pace(
        job.max_iter,
        least_shift=job.tol * _mean_variance(space.source) if job.tol else 0.0,
        use_momentum=job.refine and space.geometry.from_sums,
    )
    leaders, inertias = _best_runs(space, job, pace, watch)
    total = _total_squares(space, leaders[0].sums)
    fits = []
    for which_k, best in sorted(leaders.items()):
        within = _within(space, best)
        solution = Solution(best.centres, best.sums, within, best.iterations, best.converged)
        can_predict = space.source.remote and not job.limits.are_set
        labels = _labels_of(space, best.number) if job.labelled and not can_predict else None
        fits.append(Fit(solution, labels, inertias[which_k :: len(job.ks)], total, space.zero_rows))
    return fits


def evaluate(space: Space, centres: Array) -> Fit:
    """The fit that these centres (k, d) give as they are."""
    batch = Batch(space, centres[None], np.array([len(centres)]))
    within = to_host(batch.scatter())[0] * space.geometry.cost
    batch.keep_labels(places=[0], numbers=[0])
    solution = Solution(centres, batch.sums, within, iterations=0, converged=False)
    total = _total_squares(space, batch.sums)
    labels = None if space.source.remote else _labels_of(space, 0)
    return Fit(solution, labels, within.sum(keepdims=True), total, space.zero_rows)


def _best_runs(
    space: Space, job: KMeansJob, pace: Pace, watch: Watch | None
) -> tuple[dict[int, Outcome], np.ndarray]:
    """The best run for each index of `job.ks`, and every run's inertia. A tie goes to the first.

    Only the best runs' labels stay with the blocks.
    """
    sizes = np.tile(job.ks, job.restarts)
    inertias = np.empty(len(sizes))
    leaders: dict[int, Outcome] = {}
    with progress("K-means", None, "iterations") as advance:
        run = partial(_run, advance=advance, watch=watch)
        for numbers, seeds in _starts(space, job, sizes):
            if job.limits.are_set:
                outcomes = [
                    run_limited(space, own[: sizes[number]], number, pace, job.limits, run)
                    for own, number in zip(seeds, numbers.tolist(), strict=True)
                ]
            else:
                lloyd = Lloyd(space, seeds, sizes[numbers], pace, watched=watch is not None)
                outcomes = run(lloyd, numbers)
                del lloyd  # free its buffers before the next batch allocates its own
            for outcome in outcomes:
                inertias[outcome.number] = _within(space, outcome).sum()
                which_k = outcome.number % len(job.ks)
                leader = leaders.setdefault(which_k, outcome)
                if inertias[outcome.number] < inertias[leader.number] * (1 - seeding.TIE):
                    leaders[which_k] = outcome
            kept = [leader.number for leader in leaders.values()] if job.labelled else []
            space.source.each(forget_labels, kept)
    return leaders, inertias


def _run(lloyd: Lloyd, numbers: np.ndarray, advance: Advance, watch: Watch | None) -> list[Outcome]:
    """The outcomes of a batch's runs, in the order of their numbers."""
    outcomes = []
    shown = 0
    for step in lloyd.steps(numbers):
        outcomes += step.ended
        advance(step.iteration - shown)
        shown = step.iteration
        if watch is not None:
            watch(step)
    return sorted(outcomes, key=lambda outcome: outcome.number)


def _within(space: Space, outcome: Outcome) -> np.ndarray:
    """Each cluster's cost in the fit's metric."""
    return outcome.scatter * space.geometry.cost


def _total_squares(space: Space, sums: Sums) -> float:
    return scatter_about(space.source, sums.overall_mean(), weighted=True)


def _mean_variance(source: RowSource) -> float:
    """What scikit-learn's `tol` is relative to."""
    total = scatter_about(source, move(source.extent.mean, source.xp), weighted=False)
    n, d = source.shape
    return total / (n * d)


def _starts(space: Space, job: KMeansJob, sizes: np.ndarray) -> Iterator[tuple[np.ndarray, Array]]:
    """The numbers and seeds of the runs, in as few batches as memory allows."""
    most_bytes = None
    if not space.source.resident and settings().memory_limit is None:
        most_bytes = _STREAMED_STATE
    # All runs are refined on one sample, so that the batches change no result.
    sets = _refined_seeds(space, job, sizes) if job.refine else None
    bytes_for_rows = _BYTES_PER_ROW * space.source.shape[0]
    for numbers in batches_that_fit(space, sizes, bytes_for_rows, most_bytes):
        if sets is None:
            yield numbers, _plain_seeds(space, job, numbers)
        else:
            yield numbers, stacked(space, [sets[number] for number in numbers])[0]


def _refined_seeds(space: Space, job: KMeansJob, sizes: np.ndarray) -> list[Array]:
    """For each run, centres near a good optimum, or at the best."""
    if has_exact_optimum(space, max(job.ks)):
        centres = optimal_centres(space, job.ks)
        return [centres[k] for k in sizes.tolist()]
    if isinstance(job.init, str) and job.init == "k-means++":  # the search grows its own seeds
        return refined(space, sizes.tolist(), job.random)
    seeds = _plain_seeds(space, job, np.arange(len(sizes)))
    return refined(space, [seeds[number, :k] for number, k in enumerate(sizes)], job.random)


def _plain_seeds(space: Space, job: KMeansJob, numbers: np.ndarray) -> Array:
    """Seeds for the largest k, of which the first few are themselves a seeding for a smaller."""
    k = max(job.ks)
    if not isinstance(job.init, str):
        return space.on_device(job.init[numbers])
    if job.init == "random":
        rows = np.array([seeding.random_rows(space.source, k, job.random) for _ in numbers])
    else:
        rows = seeding.plusplus_rows(space.source, k, len(numbers), job.random)
    return space.seeds_at(rows)


def _labels_of(space: Space, number: int) -> Array:
    return space.per_row(_final_labels, number, if_zero=NO_CLUSTER)


def _final_labels(block: Block, number: int) -> Array:
    return block.state.final_labels.pop(number)
