"""A whole fit: restarts in as few batches as memory allows, and the best of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, namespace
from gpuclust.backend.progress import progress
from gpuclust.data.extent import extent_of
from gpuclust.data.sources import Block, RowSource
from gpuclust.formulas.rounding import Frame
from gpuclust.kmeans import seeding
from gpuclust.kmeans.batch import Batch, pack
from gpuclust.kmeans.lloyd import Outcome, Step, lloyd
from gpuclust.kmeans.sums import grids_for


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


class Fit(NamedTuple):
    """The best run for one number of clusters."""

    best: Outcome
    labels: Array
    inertias: np.ndarray  # of every restart
    total: float


def fit(source: RowSource, job: Job, watch: Callable[[Step], Any] | None = None) -> list[Fit]:
    """Run the job, showing each step to `watch`. Returns a fit for each of `job.ks`."""
    frame = _frame(source, None if isinstance(job.init, str) else job.init)
    source.each(pack, frame)
    least_shift = job.tol * _mean_variance(source) if job.tol else 0.0
    best: dict[int, Outcome] = {}
    sizes = np.tile(job.ks, job.restarts)
    inertias = np.empty(len(sizes))
    with progress("K-means", None, "iterations") as advance:
        for names in _batches(source, sizes):
            batch, ended = Batch(source, frame, _seeds(source, job, names), sizes[names]), []
            for step in lloyd(batch, names, job.max_iter, least_shift):
                ended += step.ended
                advance(1)
                if watch is not None:
                    watch(step)
            for outcome in sorted(ended, key=lambda outcome: outcome.name):
                inertias[outcome.name], place = outcome.within.sum(), outcome.name % len(job.ks)
                leader = best.setdefault(place, outcome)
                if inertias[outcome.name] < inertias[leader.name] * (1 - seeding.TIE):
                    best[place] = outcome
            source.each(_keep_only, [outcome.name for outcome in best.values()])
    total = scatter_about(source, best[0].sums.pooled().means()[0, 0], weighted=True)
    return [
        Fit(
            outcome, source.rows_of(_finished_labels, outcome.name), inertias[i :: len(best)], total
        )
        for i, outcome in sorted(best.items())
    ]


def assign(source: RowSource, centres: np.ndarray) -> Array:
    """The nearest of these float64 centres for each row."""
    return source.rows_of(_labels, move(centres[None], source.xp), _frame(source, centres))


def objective(source: RowSource, centres: np.ndarray) -> float:
    """The weighted sum of squares about each row's nearest centre."""
    return float(source.sum(_objective, move(centres[None], source.xp), _frame(source, centres)))


def scatter_about(source: RowSource, point: Array, weighted: bool) -> float:
    return float(source.sum(_scatter_about, point, weighted))


def _frame(source: RowSource, centres: np.ndarray | None) -> Frame:
    source.extent.check_power(2)
    if centres is None:
        return source.extent.frame(source.xp)
    extent = extent_of(centres, "The centres")
    extent.check_power(2)
    return source.extent.frame(source.xp, extent)


def _mean_variance(source: RowSource) -> float:
    """What scikit-learn's `tol` is relative to."""
    total = scatter_about(source, move(source.extent.mean, source.xp), weighted=False)
    return total / (source.shape[0] * source.shape[1])


def _batches(source: RowSource, sizes: np.ndarray) -> list[np.ndarray]:
    """The names of the runs, in as few batches as memory allows."""
    names = np.arange(len(sizes))
    if len(names) == 1:
        return [names]
    per_set = 16 * source.shape[0] + 40 * int(sizes.max()) * grids_for(source).rows.size
    most = max(1, memory.budget(source.xp, per_set * len(names)) // per_set)
    return np.array_split(names, -(-len(names) // most))


def _seeds(source: RowSource, job: Job, names: np.ndarray) -> Array:
    """(sets, max(ks), d). The first k seeds of a set are themselves a seeding for k."""
    k = max(job.ks)
    if not isinstance(job.init, str):
        return move(job.init[names], source.xp)
    if job.init == "random":
        return source.take(np.array([seeding.random_rows(source, k, job.random) for _ in names]))
    return source.take(seeding.plusplus_rows(source, k, len(names), job.random))


def _keep_only(block: Block, names: list[int]) -> None:
    finished = block.state["finished"]
    if len(finished) > len(names):  # a copy lets go of the batch's other labels
        block.state["finished"] = {name: finished[name].copy() for name in names}


def _finished_labels(block: Block, name: int) -> Array:
    return block.state["finished"].pop(name)


def _labels(block: Block, centres: Array, frame: Frame) -> Array:
    return kernels.nearest_centre(block.X, centres, frame)[0]


def _objective(block: Block, centres: Array, frame: Frame) -> Array:
    labels = _labels(block, centres, frame)[None]
    return kernels.scatter(block.X, block.weights, labels, centres).sum()


def _scatter_about(block: Block, point: Array, weighted: bool) -> Array:
    labels = namespace(point).zeros((1, len(block.X)), dtype="int32")
    weights = block.weights if weighted else None
    return kernels.scatter(block.X, weights, labels, point[None, None]).sum()
