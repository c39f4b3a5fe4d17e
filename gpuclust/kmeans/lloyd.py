"""Lloyd's algorithm for a batch of runs: label the rows, move the centres, and repeat.

Each run's progress is kept on the same side as its centres, where a kernel applies the stopping
rule (`formulas.convergence`). A run that has ended, or has an empty cluster, is halted: further
iterations leave it as it is. So the host may make many iterations before it next reads the
progress, and each run still ends exactly where it would have alone. They are made in one of three
ways, all with the same result:

- plainly, by a call of each kernel, with the progress read after every iteration;
- on a GPU, as replays of a CUDA graph of those calls;
- for a small job on the CPU, by one compiled loop over the same kernels (`compiled`).
"""

from collections.abc import Callable, Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, known_all_false, overwrite, to_host
from gpuclust.formulas.convergence import (
    CONVERGED,
    HAS_EMPTY_CLUSTER,
    RUNNING,
    STOPPED,
    Pace,
    Progress,
)
from gpuclust.kernels import Replay, can_replay
from gpuclust.kmeans.batch import Batch
from gpuclust.kmeans.compiled import can_compile, iterate_compiled
from gpuclust.kmeans.empty_clusters import fill_empty_clusters
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.sums import Sums

_ITERATIONS_PER_GRAPH = 4
_ITERATIONS_PER_WAIT = 16  # those after a run's end are skipped, at the cost of their launches
# The greatest n s k d that is replayed. Beyond it an iteration takes the device longer than the
# host needs to launch the next, and Ctrl-C would have to wait for all that is queued.
_MOST_REPLAYED_WORK = 1e11
_MOST_REPLAYED_LABELS = 30_000_000  # likewise for n s, where there is little to compare

# Computes some numbers ("figures") for each cluster of a batch, (sets, figures, k).
Measure = Callable[[], Array]


class Outcome(NamedTuple):
    """How one run ended. Its labels are those of its centres."""

    number: int
    centres: Array  # (k, d)
    sums: Sums  # of this set alone
    scatter: np.ndarray  # (k,) each cluster's weighted sum of deciding values
    iterations: int  # as scikit-learn counts them
    converged: bool  # whether it is at a fixed point


class Snapshot(NamedTuple):
    """The batch as the host finds it each time that it reads the progress."""

    iteration: int
    numbers: np.ndarray  # (s,) of the runs that are in the batch
    centres: Array  # (s, k, d); the next iteration overwrites them
    moved: np.ndarray  # (s,) rows that changed cluster
    ended: list[Outcome]  # of those that now leave it


class Lloyd:
    """Lloyd's algorithm from several sets of centres at once.

    The state is updated in place, as a CUDA graph needs. `replays` says whether graphs are used.
    """

    def __init__(
        self,
        space: Space,
        centres: Array,
        sizes: np.ndarray,
        pace: Pace,
        watched: bool = False,
        new_batch: Callable[[Space, Array, np.ndarray], Batch] = Batch,
    ) -> None:
        """Label the rows by the first `sizes[s]` centres of each set s, which it then overwrites.

        If `watched`, iterations are made plainly, so that `steps` yields after each. A
        `new_batch` that labels the rows by a rule of its own must be watched.
        """
        self.batch = new_batch(space, centres, sizes)
        self._space = space
        self._pace = pace
        self._next_and_previous = space.xp.empty((2, *centres.shape))  # one copy fills both
        self._next_and_previous[...] = self.batch.centres
        self._state = kernels.LloydState(
            progress=space.on_device(self._initial_progress(np.full(len(sizes), pace.max_iter))),
            halted=space.xp.zeros(len(sizes), "int32"),
            next_centres=self._next_and_previous[0],
            previous_means=self._next_and_previous[1],
        )
        self.replays = not watched and self._can_replay()
        self._is_compiled = not watched and can_compile(self.batch)
        # Runs that have ended then cost little, and to drop those of a stack would copy its rows.
        self._keeps_ended = self.replays or self._is_compiled or bool(space.source.stack)
        self._iteration_graph: Replay | None = None  # until one has been launched plainly
        self._measure_graphs: dict[str, Replay] = {}
        self._queued = 1  # labellings of the rows that have been launched
        self._seen = 0  # those of them that the host has waited for
        self._advance(RUNNING)

    def restart(self, max_iter: np.ndarray) -> None:
        """Start new runs, each with its own `max_iter`, from the batch's present centres and sizes.

        A set with a `max_iter` of 0 rests, and must be as its last run left it. The buffers stay,
        and so the graphs do. The old labels and sums need no reset: the sums are exact, so moving
        rows from the old labels to the new gives the same bits as summing afresh.
        """
        batch = self.batch
        state = self._state
        self._pace = self._pace._replace(max_iter=int(max_iter.max()))
        self._keeps_ended = True
        overwrite(batch.device_sizes, batch.sizes)
        overwrite(state.progress, self._initial_progress(max_iter))
        overwrite(state.halted, (max_iter == 0).astype("int32"))
        self._next_and_previous[...] = batch.centres
        self._queued = self._seen = 0

    def finish(self, measure: Measure, waits: bool) -> tuple[Progress[np.ndarray], np.ndarray]:
        """Iterate until every run has ended, with none leaving. Returns the figures of `measure`.

        Unless it `waits` for the device, which cannot be captured, it may be replayed too. Several
        runs over the same rows must have been started by `restart`.
        """
        while True:
            progress, figures = self._next_progress(None if waits else measure)
            if RUNNING not in progress.status.tolist():
                return progress, to_host(measure()) if figures is None else figures

    def steps(self, numbers: np.ndarray) -> Iterator[Snapshot]:
        """Iterate until every run has ended. The runs are known by `numbers`."""
        while True:
            progress, figures = self._next_progress(self._scatter)
            # Lists are quicker than arrays here, and a small fit is mostly this bookkeeping.
            statuses = progress.status.tolist()
            running = [s for s, status in enumerate(statuses) if status == RUNNING]
            ended = []
            if not running or (len(running) < len(statuses) and not self._keeps_ended):
                leaving = [s for s, status in enumerate(statuses) if status != RUNNING]
                ended = self._outcomes(leaving, numbers, progress, figures)
            iteration = int(max(progress.assignments.tolist()))
            moved = progress.moved.astype(int)
            yield Snapshot(iteration, numbers, self.batch.centres, moved, ended)
            if not running:
                return
            if ended:
                numbers = numbers[running]
                self._narrow_to(np.array(running))

    def _scatter(self) -> Array:
        return self.batch.scatter()[:, None]

    def _next_progress(
        self, measure: Measure | None
    ) -> tuple[Progress[np.ndarray], np.ndarray | None]:
        """Make some iterations, and return what `_read` does, with no cluster left empty."""
        self._queue_iterations()
        progress, figures = self._read(measure)
        if HAS_EMPTY_CLUSTER in progress.status.tolist():
            progress = self._fill_empty_clusters(progress)
            figures = None
        # Iterations that were queued while a run was halted did nothing, and do not count.
        so_far = progress.assignments[progress.status == RUNNING].tolist()
        self._queued = self._seen = int(min(so_far, default=0))
        return progress, figures

    def _iterate(self, count: int = 1) -> None:
        for _ in range(count):
            self.batch.centres[...] = self._state.next_centres
            self.batch.relabel(unchanged=self._state.halted if self._keeps_ended else None)
            self._advance(RUNNING)

    def _advance(self, turn: int) -> None:
        """Apply the stopping rule to the runs whose status is `turn`; set their next centres."""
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
            self._project_carried(best)

    def _project_carried(self, best: Array) -> None:
        """Put the centres that momentum has carried ahead of the `best` back on the sphere."""
        space = self._space
        carried = Progress(*self._state.progress).momentum[:, None, None] > 0
        if known_all_false(carried):
            return
        ahead = self._state.next_centres
        projected = space.stored(space.geometry.placed(ahead, best))
        ahead[...] = space.xp.where(carried, projected, ahead)

    def _queue_iterations(self) -> None:
        """Launch the iterations that are to run before the host next reads the progress."""
        if self._is_compiled:
            iterate_compiled(self.batch, self._state, self._pace, _ITERATIONS_PER_WAIT)
        elif not self.replays:
            if self._queued == self._seen:  # not at first, when the seeds' labelling is unread
                self._queued += 1
                self._iterate()
        elif self._iteration_graph is None:  # kernels must have run once before they are captured
            self._queued += 1
            self._iterate()
            kind = f"Lloyd on {self._space.kind}"
            self._iteration_graph = Replay(kind, self._buffers(), warm=True)
        else:
            while self._queued < min(self._seen + _ITERATIONS_PER_WAIT, self._pace.max_iter + 1):
                self._queued += _ITERATIONS_PER_GRAPH
                self._iteration_graph.run(lambda: self._iterate(_ITERATIONS_PER_GRAPH))

    def _read(self, measure: Measure | None) -> tuple[Progress[np.ndarray], np.ndarray | None]:
        """Wait for the progress, and return it with the figures of `measure` or with None.

        Once `max_iter` iterations are queued the figures are about to be needed, and so one graph
        sends both, which saves a wait.
        """
        table = self._state.progress
        if measure is None or not self.replays or self._queued <= self._pace.max_iter:
            return Progress(*to_host(table).copy()), None
        sets, k, _ = self.batch.centres.shape

        def report() -> Array:
            return self._space.xp.concatenate([table.reshape(-1), measure().reshape(-1)])

        kind = f"{measure.__qualname__} on {self._space.kind}"
        if kind not in self._measure_graphs:
            self._measure_graphs[kind] = Replay(kind, state=[])
        both = to_host(self._measure_graphs[kind].run(report))  # type: ignore[arg-type]
        progress = Progress(*both[: table.size].reshape(table.shape))
        return progress, both[table.size :].reshape(sets, -1, k)

    def _fill_empty_clusters(self, progress: Progress[np.ndarray]) -> Progress[np.ndarray]:
        """Fill them, complete the iteration of the runs that waited, and read the progress anew."""
        exhausted = fill_empty_clusters(self.batch)
        progress.status[exhausted] = CONVERGED  # every row is on a centre
        # `_advance` skips these runs, but replays for the others still copy their next centres.
        if exhausted.any():
            ended = self._space.on_device(np.flatnonzero(exhausted))
            self._state.next_centres[ended] = self.batch.centres[ended]
        self._state.progress[...] = self._space.on_device(np.array(progress))
        self._advance(HAS_EMPTY_CLUSTER)
        return self._read(None)[0]

    def _outcomes(
        self,
        places: list[int],
        numbers: np.ndarray,
        progress: Progress[np.ndarray],
        figures: np.ndarray | None,
    ) -> list[Outcome]:
        """The outcomes of the runs at `places`. Their labels are kept with the blocks."""
        batch = self.batch
        if figures is None:
            are_all = len(places) == len(numbers)
            chosen = None if are_all else self._space.on_device(np.array(places))
            figures = to_host(batch.scatter(chosen))[:, None]
        batch.keep_labels(places, numbers[places].tolist())
        outcomes = []
        for s, own_figures in zip(places, figures, strict=True):
            k = batch.sizes[s]
            outcome = Outcome(
                number=int(numbers[s]),
                centres=batch.centres[s, :k],
                sums=batch.sums.take((slice(s, s + 1), slice(k))),
                scatter=own_figures[0, :k],
                iterations=int(progress.assignments[s] - progress.stopping[s]),
                converged=bool(progress.status[s] == CONVERGED),
            )
            outcomes.append(outcome)
        return outcomes

    def _narrow_to(self, staying: np.ndarray) -> None:
        """Go on with only the runs at these places."""
        self.batch.narrow_to(staying)
        listed = self._space.on_device(staying)
        self._next_and_previous = self._next_and_previous.take(listed, axis=1)
        progress = self._state.progress.take(listed, axis=1)
        halted = self._state.halted[listed]
        self._state = kernels.LloydState(progress, halted, *self._next_and_previous)

    def _initial_progress(self, max_iter: np.ndarray) -> np.ndarray:
        """A table with a line for each field of `Progress`, and a column for each run."""
        source = self._space.source
        rows = source.shape[0] if source.weights is None else (source.weights > 0).sum(axis=-1)
        start = Progress(*np.zeros((len(Progress._fields), len(max_iter))))
        start.status[:] = np.where(max_iter > 0, RUNNING, STOPPED)
        start.moved[:] = rows
        start.max_iter[:] = max_iter
        return np.array(start)

    def _can_replay(self) -> bool:
        """Whether an iteration is short, and always the same launches with no wait among them."""
        space = self._space
        work = space.source.shape[0] * prod(self.batch.centres.shape)
        return (
            space.source.in_one_block
            and space.geometry.from_sums  # medians wait for the device
            and not space.source.sparse  # as do sparse rows
            and space.grids.product_errors is None  # and so does listing the rows that moved
            and work <= _MOST_REPLAYED_WORK
            and space.source.shape[0] * len(self.batch.sizes) <= _MOST_REPLAYED_LABELS
            and can_replay(space.xp)
        )

    def _buffers(self) -> list[Array]:
        """Every array that an iteration writes."""
        (labels,) = self._space.source.map(lambda block: block.state.labels)
        return [labels, self.batch.centres, *self.batch.sums, *self._state]
