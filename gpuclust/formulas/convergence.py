"""When a run of Lloyd's algorithm ends, and how far its centres are carried ahead.

The rule has no branches, so that a GPU can apply it between iterations without the host.

Momentum is Nesterov's: a centre goes past its cluster's mean, by a share of how far that mean has
just moved. The share grows while the means keep their direction, and falls when they turn back.
"""

from typing import Any, Generic, NamedTuple, TypeVar

Value = TypeVar("Value")  # a float64 for each run: an array, or a traced value of a kernel

# The status of a run. Its centres move only while it is RUNNING.
RUNNING = 0
HAS_EMPTY_CLUSTER = 1  # it waits for the host to give that cluster a row
CONVERGED = 2  # no label changed
STOPPED = 3  # it reached a limit of its `Pace` first

_MOST_MOMENTUM = 0.98


class Pace(NamedTuple):
    """The limits that stop a run short of a fixed point, and whether it uses momentum."""

    max_iter: int
    least_shift: float = 0.0  # stop once the centres' squared shifts sum to no more than this
    least_moved: float = 0.0  # stop once fewer rows than this change cluster
    use_momentum: bool = False


class Progress(NamedTuple, Generic[Value]):
    """How far each run has come."""

    status: Value
    assignments: Value  # how often the rows have been labelled
    moved: Value  # rows whose label changed the last time; at first, all rows
    streak: Value  # grows while the centres keep their direction, and halves when they turn
    momentum: Value  # the share of the means' last move by which the centres are now past them
    stopping: Value  # 1 if a limit is reached, so that the next labelling is the last
    max_iter: Value  # that of the `Pace`, kept here so that it can change under a CUDA graph


class Statistics(NamedTuple, Generic[Value]):
    """What decides convergence, after a labelling."""

    moved: Value  # rows whose label changed
    empty: Value  # clusters with no row
    shift: Value  # the squared length of the step from the centres to their clusters' means
    alignment: Value  # that step's inner product with the means' last move: < 0 if it turns back


def next_progress(
    ops: Any, before: Progress[Any], found: Statistics[Any], pace: Pace, turn: Any
) -> Progress[Any]:
    """Update the progress of the runs whose status is `turn`, and leave the others as they are.

    `turn` is RUNNING after an iteration has labelled the rows. It is HAS_EMPTY_CLUSTER after the
    host has filled empty clusters, which completes the iteration of the runs that waited for that.
    """
    judged = before.status == turn
    labelled = judged & (before.status == RUNNING)
    assignments = ops.where(labelled, before.assignments + 1, before.assignments)
    moved = ops.where(labelled & (before.assignments > 0), found.moved, before.moved)

    # From a streak of 2 the centres are ahead of the means, and unchanged labels prove nothing.
    converged = labelled & (moved == 0) & (before.streak < 2)
    # Each of these lines overrides those before it.
    status = ops.where(before.stopping > 0, STOPPED, RUNNING)
    status = ops.where(converged, CONVERGED, status)
    status = ops.where(labelled & (found.empty > 0), HAS_EMPTY_CLUSTER, status)
    status = ops.where(judged, status, before.status)
    goes_on = judged & (status == RUNNING)

    # As in scikit-learn, a run at a limit labels the rows once more, to match its last centres.
    at_a_limit = (moved < pace.least_moved) | (found.shift <= pace.least_shift)
    at_a_limit = at_a_limit | (assignments == before.max_iter)
    stopping = ops.where(goes_on & at_a_limit, 1, before.stopping)

    streak = ops.where(found.alignment > 0, before.streak + 1, ops.floor(before.streak / 2))
    # A run that may be about to end drops its momentum, so that it ends on true means.
    streak = ops.where((moved > 0) & ~at_a_limit & pace.use_momentum, streak, 0)
    streak = ops.where(goes_on, streak, before.streak)
    momentum = ops.minimum((streak - 1) / (streak + 1), _MOST_MOMENTUM)
    momentum = ops.where(goes_on & (streak > 1), momentum, 0)
    return Progress(status, assignments, moved, streak, momentum, stopping, before.max_iter)
