"""Lloyd's algorithm for a batch of runs: label the rows, move the centres, and repeat.

Each run's progress lives beside its centres and is judged there (`formulas.convergence`). A run
that has ended, or has an empty cluster, halts until the host next looks. So a GPU can replay many
iterations for each wait, and every run still ends at the iteration at which it would have alone.
"""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, to_host
from gpuclust.formulas.convergence import CONVERGED, HAS_EMPTY_CLUSTER, RUNNING, Pace, Progress
from gpuclust.kernels import Replay, can_replay
from gpuclust.kmeans.batch import Batch, Measure, scatter
from gpuclust.kmeans.empty_clusters import fill_empty_clusters
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.sums import Sums

_PER_GRAPH = 4  # iterations
_PER_WAIT = 16  # iterations; those after a run's end are skipped, at the cost of their launches
# Comparisons of coordinates in an iteration. Beyond this the device is busy for longer than the
# host takes to launch the next, and Ctrl-C would have to wait for all that is queued.
_MOST_REPLAYED = 1e11


class Outcome(NamedTuple):
    """How one run ended. Its labels are those of its centres."""

    number: int
    centres: Array  # (k, d)
    sums: Sums  # of this set alone
    figures: np.ndarray  # (figures, k), from the `Measure` that was asked for
    assignments: int  # how often the rows were labelled
    iterations: int  # as scikit-learn counts them
    converged: bool  # whether it is at a fixed point


class Step(NamedTuple):
    """The runs in play when the host looks, and those of them that leave."""

    iteration: int
    numbers: np.ndarray  # (s,)
    centres: Array  # (s, k, d); the next iteration overwrites them
    moved: np.ndarray  # (s,) rows that changed cluster
    ended: list[Outcome]


class Lloyd:
    """Runs from several sets of centres, in fixed buffers."""

    def __init__(
        self, space: Space, centres: Array, sizes: np.ndarray, pace: Pace, watched: bool = False
    ) -> None:
        """Start as a `Batch` does. If `watched`, there is a step for every iteration."""
        self.batch = Batch(space, centres, sizes)
        self._space = space
        self._pace = pace
        self._state = kernels.LloydState(
            progress=space.on_device(self._initial_progress()),
            halted=space.xp.zeros(len(sizes), "int32"),
            next_centres=self.batch.centres.copy(),
            previous_means=self.batch.centres.copy(),
        )
        self.replays = not watched and self._can_replay()
        self._iterations: Replay | None = None  # until one has been launched plainly
        self._measures: dict[Measure, Replay] = {}
        self._queued = 1  # assignments that have been launched
        self._seen = 0  # those of them that the host has waited for
        self._advance(RUNNING)

    def restart(self, centres: Array, sizes: np.ndarray, max_iter: int) -> None:
        """Start new runs of the same shape in the buffers of a batch that `replays`.

        The labels and sums are left: being exact, they end up the same from any beginning.
        """
        self._pace = self._pace._replace(max_iter=max_iter)
        self.batch.sizes = sizes
        self.batch.device_sizes.set(sizes)  # type: ignore[attr-defined]
        self._state.progress.set(self._initial_progress())  # type: ignore[attr-defined]
        self._state.halted.fill(0)
        self._state.next_centres[...] = centres
        self._state.previous_means[...] = centres
        self._queued = self._seen = 0

    def steps(
        self, numbers: np.ndarray, measure: Measure = scatter, measure_waits: bool = False
    ) -> Iterator[Step]:
        """Iterate until every run has ended. The runs are known by `numbers`.

        Each is measured as it leaves. A measure that does not wait for the device can be replayed.
        """
        while True:
            self._queue_iterations()
            progress, figures = self._read(None if measure_waits else measure)
            if HAS_EMPTY_CLUSTER in progress.status.tolist():
                progress = self._fill_empty_clusters(progress)
                figures = None
            # Lists are quicker than arrays here, and a small fit is mostly this bookkeeping.
            statuses = progress.status.tolist()
            running = [s for s, status in enumerate(statuses) if status == RUNNING]
            ended = []
            # With graphs, runs leave together: a halted one costs little, and a new shape a graph.
            if not running or (len(running) < len(statuses) and not self.replays):
                leaving = [s for s, status in enumerate(statuses) if status != RUNNING]
                ended = self._outcomes(leaving, numbers, progress, measure, figures)
            assignments = progress.assignments.tolist()
            moved = progress.moved.astype(int)
            yield Step(int(max(assignments)), numbers, self.batch.centres, moved, ended)
            if not running:
                return
            self._queued = self._seen = int(min(assignments[s] for s in running))
            if ended:
                numbers = numbers[running]
                self._narrow_to(np.array(running))

    def _iterate(self, count: int = 1) -> None:
        for _ in range(count):
            self.batch.centres[...] = self._state.next_centres
            self.batch.relabel(unchanged=self._state.halted if self.replays else None)
            self._advance(RUNNING)

    def _advance(self, turn: int) -> None:
        """Judge the runs whose status is `turn`, and compute their next centres."""
        space = self._space
        batch = self.batch
        if self._queued > self._pace.max_iter and not self.replays:
            best = batch.centres  # all runs stop here, and medians are costly
        else:
            best = space.geometry.best_centres(space, batch.sums, batch.centres)
        # Momentum carries a centre off the sphere, and it must be put back before it is rounded.
        projects = space.geometry.on_sphere and self._pace.use_momentum
        dtype = np.dtype("float64") if projects else space.dtype
        kernels.advance_centres(
            best, batch.labelling, self._state, self._pace, turn, space.box, dtype
        )
        if projects:
            ahead = self._state.next_centres
            carried = Progress(*self._state.progress).momentum[:, None, None] > 0
            projected = space.stored(space.geometry.placed(ahead, best))
            ahead[...] = space.xp.where(carried, projected, ahead)

    def _queue_iterations(self) -> None:
        """Launch what is to run before the host next looks."""
        if not self.replays:
            if self._queued == self._seen:
                self._queued += 1
                self._iterate()
        elif self._iterations is None:
            self._queued += 1
            self._iterate()
            kind = f"Lloyd on {self._space.kind}"
            self._iterations = Replay(kind, self._buffers(), warm=True)
        else:
            while self._queued < min(self._seen + _PER_WAIT, self._pace.max_iter + 1):
                self._queued += _PER_GRAPH
                self._iterations.run(lambda: self._iterate(_PER_GRAPH))

    def _read(self, measure: Measure | None) -> tuple[Progress[np.ndarray], np.ndarray | None]:
        """Wait for the progress. If no run can have more to do, the figures come along with it."""
        table = self._state.progress
        if measure is None or not self.replays or self._queued <= self._pace.max_iter:
            return Progress(*to_host(table).copy()), None
        sets, k, _ = self.batch.centres.shape

        def report() -> Array:
            figures = self.batch.measure(measure)
            return self._space.xp.concatenate([table.reshape(-1), figures.reshape(-1)])

        if measure not in self._measures:
            self._measures[measure] = Replay(f"{type(measure)} on {self._space.kind}", state=[])
        both = to_host(self._measures[measure].run(report))  # type: ignore[arg-type]
        progress = Progress(*both[: table.size].reshape(table.shape))
        return progress, both[table.size :].reshape(sets, -1, k)

    def _fill_empty_clusters(self, progress: Progress[np.ndarray]) -> Progress[np.ndarray]:
        exhausted = fill_empty_clusters(self.batch)
        progress.status[exhausted] = CONVERGED  # every row is on a centre
        self._state.progress[...] = self._space.on_device(np.array(progress))
        self._advance(HAS_EMPTY_CLUSTER)
        return self._read(None)[0]

    def _outcomes(
        self,
        places: list[int],
        numbers: np.ndarray,
        progress: Progress[np.ndarray],
        measure: Measure,
        figures: np.ndarray | None,
    ) -> list[Outcome]:
        """Those of the runs at `places`, whose labels are then final."""
        batch = self.batch
        if figures is None:
            are_all = len(places) == len(numbers)
            chosen = None if are_all else self._space.on_device(np.array(places))
            figures = to_host(batch.measure(measure, chosen))
        batch.keep_labels(places, numbers[places].tolist())
        outcomes = []
        for s, own_figures in zip(places, figures, strict=True):
            k = batch.sizes[s]
            outcome = Outcome(
                number=int(numbers[s]),
                centres=batch.centres[s, :k],
                sums=batch.sums.take((slice(s, s + 1), slice(k))),
                figures=own_figures[..., :k],
                assignments=int(progress.assignments[s]),
                iterations=int(progress.assignments[s] - progress.stopping[s]),
                converged=bool(progress.status[s] == CONVERGED),
            )
            outcomes.append(outcome)
        return outcomes

    def _narrow_to(self, staying: np.ndarray) -> None:
        self.batch.narrow_to(staying)
        listed = self._space.on_device(staying)
        progress, *per_run = self._state
        self._state = kernels.LloydState(
            progress.take(listed, axis=1), *(array[listed] for array in per_run)
        )

    def _initial_progress(self) -> np.ndarray:
        source = self._space.source
        rows = source.shape[0] if source.weights is None else np.count_nonzero(source.weights)
        start = Progress(
            status=RUNNING,
            assignments=0,
            moved=rows,
            streak=0,
            momentum=0,
            stopping=0,
            max_iter=self._pace.max_iter,
        )
        return np.array(start, "float64")[:, None].repeat(len(self.batch.sizes), axis=1)

    def _can_replay(self) -> bool:
        """Whether an iteration is short, and always the same launches with no wait among them."""
        space = self._space
        work = space.source.shape[0] * prod(self.batch.centres.shape)
        return (
            space.source.in_one_block
            and space.geometry.from_sums
            and space.grids.product_errors is None
            and work <= _MOST_REPLAYED
            and can_replay(space.xp)
        )

    def _buffers(self) -> list[Array]:
        """Every array that an iteration writes."""
        (labels,) = self._space.source.map(lambda block: block.state.labels)
        return [labels, self.batch.centres, *self.batch.sums, *self._state]
