"""A whole fit: restarts in as few batches as memory allows, and the best of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, namespace
from gpuclust.backend.progress import progress
from gpuclust.backend.settings import settings
from gpuclust.data.sources import Block, RowSource
from gpuclust.formulas.rounding import Frame
from gpuclust.kmeans import seeding
from gpuclust.kmeans.batch import Batch, stacked
from gpuclust.kmeans.lloyd import Outcome, Pace, Step, lloyd
from gpuclust.kmeans.refine import refined, sample_rows
from gpuclust.kmeans.space import Geometry, Space

MAX_ITER = 300  # by default, as in scikit-learn
TYPICAL_ITERATIONS = 50  # for judging the size of a job
_STREAMED_STATE = 1 << 30  # bytes for runs that go together, where the rows stay out of memory


@dataclass(frozen=True)
class Job:
    """`restarts` runs for each number of clusters. Run r of `ks[i]` is named r len(ks) + i."""

    ks: tuple[int, ...]
    init: str | np.ndarray  # "k-means++", "random", or seeds (runs, max(ks), d)
    restarts: int
    max_iter: int
    tol: float
    random: np.random.RandomState
    refine: bool = False  # whether to look beyond plain Lloyd for a better optimum
    metric: str = "euclidean"
    labelled: bool = True  # whether the fits should bring their labels


class Fit(NamedTuple):
    """The best run for one number of clusters."""

    best: Outcome
    labels: Array  # None if the source is remote, or the job is not `labelled`
    inertias: np.ndarray  # of every restart
    total: float  # the sum of squares of the prepared rows


def fit(source: RowSource, job: Job, watch: Callable[[Step], Any] | None = None) -> list[Fit]:
    """Run the job, showing each step to `watch`. Returns a fit for each of `job.ks`."""
    space = Space(source, job.metric, None if isinstance(job.init, str) else job.init)
    space.pack()
    job = replace(job, refine=False) if source.wide else job  # refining needs a dense sample
    source, hurry = space.source, job.refine and space.geometry.from_sums
    pace = Pace(job.max_iter, job.tol * _mean_variance(source) if job.tol else 0.0, momentum=hurry)
    best: dict[int, Outcome] = {}
    sizes = np.tile(job.ks, job.restarts)
    inertias = np.empty(len(sizes))
    with progress("K-means", None, "iterations") as advance:
        for names, seeds in _starts(space, job, sizes):
            batch, ended = Batch(space, seeds, sizes[names]), []
            for step in lloyd(batch, names, pace):
                ended += step.ended
                advance(1)
                if watch is not None:
                    watch(step)
            for outcome in sorted(ended, key=lambda outcome: outcome.name):
                inertias[outcome.name], place = outcome.within.sum(), outcome.name % len(job.ks)
                leader = best.setdefault(place, outcome)
                if inertias[outcome.name] < inertias[leader.name] * (1 - seeding.TIE):
                    best[place] = outcome
            source.each(_keep_only, [outcome.name for outcome in best.values() if job.labelled])
    total = scatter_about(source, best[0].sums.pooled().means()[0, 0], weighted=True)
    labels = {i: _labels_of(source, best[i].name) for i in best if job.labelled}
    return [Fit(best[i], labels.get(i), inertias[i :: len(best)], total) for i in sorted(best)]


def evaluate(space: Space, centres: Array) -> Fit:
    """The fit that these centres (k, d) give as they are."""
    batch, done = Batch(space, centres[None], np.array([len(centres)])), np.array([True])
    sums, (within,) = batch.sums, batch.retire(done, [0])
    total = scatter_about(space.source, sums.pooled().means()[0, 0], weighted=True)
    labels = _labels_of(space.source, 0)
    return Fit(
        Outcome(0, centres, sums, within, 0, False), labels, within.sum(keepdims=True), total
    )


def assign(source: RowSource, centres: np.ndarray, metric: str = "euclidean") -> Array:
    """The nearest of these float64 centres for each row."""
    space = Space(source, metric, centres)
    compared = space.geometry.compared(space.on_device(centres[None]))
    return space.source.rows_of(_labels, space.geometry, compared, space.frame)


def objective(source: RowSource, centres: np.ndarray, metric: str = "euclidean") -> float:
    """The weighted sum of each row's cost at its nearest centre."""
    space = Space(source, metric, centres)
    compared = space.geometry.compared(space.on_device(centres[None]))
    return float(space.source.sum(_objective, space.geometry, compared, space.frame))


def scatter_about(source: RowSource, point: Array, weighted: bool) -> float:
    return float(source.sum(_scatter_about, point, weighted))


def _mean_variance(source: RowSource) -> float:
    """What scikit-learn's `tol` is relative to."""
    total = scatter_about(source, move(source.extent.mean, source.xp), weighted=False)
    return total / (source.shape[0] * source.shape[1])


def _starts(space: Space, job: Job, sizes: np.ndarray) -> Iterator[tuple[np.ndarray, Array]]:
    """The names and seeds of the runs, in as few batches as memory allows.

    Runs that are refined together share a sample, so only the sample's size may part them then.
    """
    n, most = space.source.shape[0], None
    if not space.source.resident and settings().memory_limit is None:
        most = _STREAMED_STATE
    seeded = (min(n, sample_rows(max(job.ks))), None) if job.refine else (n, most)
    for names in _batches(space, sizes, *seeded):
        seeds, parts = _seeds(space, job, names), _batches(space, sizes[names], n, most)
        for part in parts:
            yield names[part], seeds[int(part[0]) : int(part[-1]) + 1]


def _batches(space: Space, sizes: np.ndarray, rows: int, most: int | None) -> list[np.ndarray]:
    """Places in `sizes`, in batches whose state for this many rows fits the budget, and `most`."""
    places = np.arange(len(sizes))
    if len(places) == 1:
        return [places]
    per_set = 16 * rows + 40 * int(sizes.max()) * space.grids.rows.size
    wanted = per_set * len(places)
    together = max(1, memory.budget(space.xp, min(wanted, most or wanted)) // per_set)
    return np.array_split(places, -(-len(places) // together))


def _seeds(space: Space, job: Job, names: np.ndarray) -> Array:
    """(sets, k, d), where k is the most that any of these runs has."""
    ks = [job.ks[name % len(job.ks)] for name in names.tolist()]
    if job.refine and isinstance(job.init, str) and job.init == "k-means++":
        return stacked(space, refined(space, ks, job.random))[0]
    if not isinstance(job.init, str):
        seeds = space.on_device(job.init[names])
    elif job.init == "random":
        drawn = [seeding.random_rows(space.source, max(job.ks), job.random) for _ in names]
        seeds = space.seeds_at(np.array(drawn))
    else:  # the first k seeds of a set are themselves a seeding for k
        seeds = space.seeds_at(
            seeding.plusplus_rows(space.source, max(job.ks), len(ks), job.random)
        )
    if not job.refine:
        return seeds
    return stacked(space, refined(space, [seeds[s, :k] for s, k in enumerate(ks)], job.random))[0]


def _keep_only(block: Block, names: list[int]) -> None:
    finished = block.state.final_labels
    if len(finished) > len(names):  # a copy lets go of the batch's other labels
        block.state.final_labels = {name: finished[name].copy() for name in names}


def _labels_of(source: RowSource, name: int) -> Array:
    return None if source.remote else source.rows_of(_finished_labels, name)


def _finished_labels(block: Block, name: int) -> Array:
    return block.state.final_labels.pop(name)


def _labels(block: Block, geometry: Geometry, centres: Array, frame: Frame) -> Array:
    return geometry.labels(block, centres, None, frame)[0]


def _objective(block: Block, geometry: Geometry, centres: Array, frame: Frame) -> Array:
    labels = geometry.labels(block, centres, None, frame)
    return geometry.scatter(block, labels, centres).sum() * geometry.cost


def _scatter_about(block: Block, point: Array, weighted: bool) -> Array:
    labels = namespace(point).zeros((1, len(block.X)), dtype="int32")
    weights = block.weights if weighted else None
    return kernels.scatter(block.X, weights, labels, point[None, None]).sum()
