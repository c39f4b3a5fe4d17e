"""Many problems, each with rows of its own, as the runs of one Lloyd loop.

The problems are taken in as few stacks as memory allows. A problem that is large enough to keep
the threads busy, or that has no room beside another, is read as `KMeans` would read it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory, threads
from gpuclust.backend.arrays import Array, Namespace, cast, move, namespace, to_host
from gpuclust.backend.jobs import MANY_ROWS, compile_from_here
from gpuclust.backend.progress import progress
from gpuclust.data.checks import as_numbers
from gpuclust.data.copying import kernels_read
from gpuclust.data.local import local_source
from gpuclust.data.parts import Part
from gpuclust.data.sources import Block, Place, RowSource, centres_dtype
from gpuclust.data.stacks import StackSource
from gpuclust.formulas.convergence import CONVERGED, Pace
from gpuclust.kmeans import seeding
from gpuclust.kmeans.compiled import small_rows
from gpuclust.kmeans.geometry import GEOMETRIES
from gpuclust.kmeans.lloyd import Lloyd
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.zero_rows import NO_CLUSTER

# On the CPU a thread takes whole problems, if they are small jobs. Where the rows are too narrow
# for the integer screen, which a stack lacks, that pays for larger ones too.
_NARROW_BELOW = 24  # columns
_NARROW_FACTOR = 10
_MOST_ROWS_FOR_A_THREAD = 250_000  # with few centres, more would keep Ctrl-C waiting
_PROBLEMS_PER_THREAD = 8  # the fewest in a stack, so that the threads end at about the same time
_MOST_STACKED_ROWS = 2**31 - 1  # which keeps the numbers of all rows and clusters in 32 bits

# What a problem may need, temporaries included.
_BYTES_PER_ROW = 128
_BYTES_PER_CELL = 16
_BYTES_PER_CONVERTED_CELL = 64  # with unit rows, or the sort keys of medians
_BYTES_PER_CENTRE_CELL = 256


@dataclass(frozen=True)
class StackJob:
    """`restarts` runs for each of the b problems of X."""

    X: Array  # (b, n, d), as it is stored
    weights: np.ndarray | None  # (b, n)
    k: int
    init: str | np.ndarray  # "k-means++", "random", or float64 seeds (b, k, d)
    restarts: int
    max_iter: int
    use_momentum: bool
    metric: str
    random: np.random.RandomState


class Solutions(NamedTuple):
    """A run of each of several problems. The first two are beside X, and the rest on the host."""

    centres: Array  # (b, k, d)
    labels: Array  # (b, n)
    inertias: np.ndarray
    iterations: np.ndarray
    converged: np.ndarray
    clusters_found: np.ndarray  # those that have rows
    zero_rows: np.ndarray  # how many each problem has


def fit_each(job: StackJob, xp: Namespace) -> Solutions:
    """The best run of each problem, computed on `xp`. A tie goes to the first."""
    b = len(job.X)
    together = _problems_together(job, xp)
    best = None
    with progress("K-means", job.restarts * b, "problems") as advance:
        # Random numbers are drawn in this order, so the size of a stack changes no result.
        for _ in range(job.restarts):
            parts = []
            for first in range(0, b, together):
                parts.append(_run(job, slice(first, min(first + together, b)), xp))
                advance(len(parts[-1].inertias))
            found = _joined(parts)
            best = found if best is None else _better(best, found)
    assert best is not None
    return best


def _problems_together(job: StackJob, xp: Namespace) -> int:
    """How many problems a stack holds."""
    b, n, d = job.X.shape
    per_cell = _BYTES_PER_CELL if job.metric == "euclidean" else _BYTES_PER_CONVERTED_CELL
    per_problem = n * (_BYTES_PER_ROW + per_cell * d) + _BYTES_PER_CENTRE_CELL * job.k * d
    wanted = min(b, _MOST_STACKED_ROWS // n)
    if xp is np:
        most_rows = small_rows(d, job.k) * (_NARROW_FACTOR if d < _NARROW_BELOW else 1)
        if b * n > MANY_ROWS:  # which no call for a single problem would show
            compile_from_here()
        is_tuned = kernels.runs_tuned(False, "nearest_centre")
        if n > min(most_rows, _MOST_ROWS_FOR_A_THREAD) or not is_tuned:
            return 1
        for_threads = _PROBLEMS_PER_THREAD * threads.thread_count()
        wanted = min(wanted, max(for_threads, memory.slab_items(np, per_problem, b)))
    most = max(1, memory.budget(xp, wanted * per_problem) // per_problem)
    stacks = -(-b // most)
    return -(-b // stacks)


@contextmanager
def _opened(job: StackJob, problems: slice, xp: Namespace) -> Iterator[RowSource]:
    X = job.X[problems]
    weights = None if job.weights is None else job.weights[problems]
    if len(X) > 1:
        yield StackSource(_readable(X, xp), weights, problems.start)
        return
    part = Part(X[0], Place(f"X[{problems.start}]"))
    own_weights = None if weights is None else weights[0]
    needs_medians = not GEOMETRIES[job.metric].from_sums
    with local_source([part], own_weights, xp.__name__, job.k, needs_medians) as source:
        yield source


def _readable(X: Array, xp: Namespace) -> Array:
    """A stack on the side of `xp`, as the kernels there take it."""
    if kernels_read(X.dtype, on_gpu=xp is not np):
        return xp.ascontiguousarray(move(X, xp))
    return move(as_numbers(X, "X"), xp)


def _run(job: StackJob, problems: slice, xp: Namespace) -> Solutions:
    """One run of each of these problems."""
    sets = problems.stop - problems.start
    given = None if isinstance(job.init, str) else job.init[problems]
    with _opened(job, problems, xp) as source:
        space = Space(source, job.metric, given)
        _check_enough_rows(space, job.k, problems.start)
        space.pack()
        seeds = _drawn_seeds(space, job, sets) if given is None else space.on_device(given.copy())
        pace = Pace(job.max_iter, use_momentum=job.use_momentum and space.geometry.from_sums)
        lloyd = Lloyd(space, seeds, np.full(sets, job.k), pace)
        batch = lloyd.batch
        ended, scatter = lloyd.finish(lambda: batch.scatter()[:, None], waits=True)
        labels = space.per_row(_labels, if_zero=NO_CLUSTER).reshape(sets, -1)
    side = namespace(job.X)
    return Solutions(
        centres=move(cast(batch.centres, centres_dtype(job.X.dtype)), side),
        labels=move(labels, side),
        inertias=(scatter[:, 0] * space.geometry.cost).sum(axis=1),
        iterations=(ended.assignments - ended.stopping).astype("int64"),
        converged=ended.status == CONVERGED,
        clusters_found=np.count_nonzero(to_host(batch.sums.counts), axis=1),
        zero_rows=np.bincount(space.zero_rows // source.shape[0], minlength=sets),
    )


def _check_enough_rows(space: Space, k: int, first: int) -> None:
    """Refuse a problem in which fewer than k rows count."""
    if space.source.weights is None:
        return
    counts = np.count_nonzero(np.atleast_2d(space.source.weights), axis=1)
    if counts.min() < k:
        left_out = "rows of weight 0"
        if len(space.zero_rows):
            left_out += f" and rows that are {space.geometry.distance.undefined_for}"
        raise ValueError(
            f"Too few rows in X[{first + counts.argmin()}]: n_samples={counts.min()} should be >= "
            f"n_clusters={k}. That leaves out {left_out}."
        )


def _drawn_seeds(space: Space, job: StackJob, sets: int) -> Array:
    source = space.source
    if job.init == "k-means++":
        return space.seeds_at(seeding.plusplus_rows(source, job.k, sets, job.random))
    rows = [seeding.random_rows(source, job.k, job.random, problem) for problem in range(sets)]
    return space.seeds_at(np.array(rows))


def _labels(block: Block) -> Array:
    """With the shape of the block's rows."""
    return block.state.labels.reshape(block.X.shape[:-1])


def _joined(parts: list[Solutions]) -> Solutions:
    if len(parts) == 1:
        return parts[0]
    return Solutions(
        *(namespace(field[0]).concatenate(field) for field in zip(*parts, strict=True))
    )


def _better(best: Solutions, found: Solutions) -> Solutions:
    """`best`, with the runs of `found` that have a lower inertia put in."""
    improved = np.flatnonzero(found.inertias < best.inertias * (1 - seeding.TIE))
    for kept, new in zip(best, found, strict=True):
        listed = move(improved, namespace(kept))
        kept[listed] = new[listed]
    return best
