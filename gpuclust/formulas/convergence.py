"""When a run of Lloyd's algorithm ends, and how far its centres are carried ahead.

The rule is a formula so that a GPU can apply it between iterations, with no word from the host.
"""

from typing import Any, Generic, NamedTuple, TypeVar

Value = TypeVar("Value")  # a float64 for each run: an array, or a traced value of a kernel

# The status of a run. Its centres move only while it is RUNNING.
RUNNING = 0
HAS_EMPTY_CLUSTER = 1  # it waits for the host to give that cluster a row
CONVERGED = 2  # no label changed
STOPPED = 3  # by a limit of its `Pace`

_MOST_MOMENTUM = 0.98


class Pace(NamedTuple):
    """When a run stops short of a fixed point, and whether it may hurry there."""

    max_iter: int
    least_shift: float = 0.0  # of the centres' squared shifts, summed
    least_moved: float = 0.0  # rows
    use_momentum: bool = False


class Progress(NamedTuple, Generic[Value]):
    """How far each run has come."""

    status: Value
    assignments: Value  # how often the rows have been labelled
    moved: Value  # rows whose label changed the last time; at first, all rows
    streak: Value  # grows while the centres keep their direction, and halves when they turn
    momentum: Value  # the share of their last step that has just been added to the centres
    stopping: Value  # 1 if a limit is reached, so that the next labelling is the last
    max_iter: Value


class Statistics(NamedTuple, Generic[Value]):
    """What decides convergence, after a labelling. The step leads from centres to their means."""

    moved: Value  # rows whose label changed
    empty: Value  # clusters with no row
    shift: Value  # the squared length of the step
    alignment: Value  # its inner product with the way from the previous means to these


def next_progress(
    ops: Any, before: Progress[Any], found: Statistics[Any], pace: Pace, turn: Any
) -> Progress[Any]:
    """Judge the runs whose status is `turn`, and leave the others as they are.

    It is the turn of RUNNING after a labelling, and of HAS_EMPTY_CLUSTER after those are filled.
    """
    judged = before.status == turn
    labelled = judged & (before.status == RUNNING)
    assignments = ops.where(labelled, before.assignments + 1, before.assignments)
    moved = ops.where(labelled & (before.assignments > 0), found.moved, before.moved)

    # From a streak of 2 the centres are ahead of the means, and unchanged labels prove nothing.
    converged = labelled & (moved == 0) & (before.streak < 2)
    status = ops.where(before.stopping > 0, STOPPED, RUNNING)
    status = ops.where(converged, CONVERGED, status)
    status = ops.where(labelled & (found.empty > 0), HAS_EMPTY_CLUSTER, status)
    status = ops.where(judged, status, before.status)
    goes_on = judged & (status == RUNNING)

    at_a_limit = (moved < pace.least_moved) | (found.shift <= pace.least_shift)
    at_a_limit = at_a_limit | (assignments == before.max_iter)
    stopping = ops.where(goes_on & at_a_limit, 1, before.stopping)

    streak = ops.where(found.alignment > 0, before.streak + 1, ops.floor(before.streak / 2))
    streak = ops.where((moved > 0) & ~at_a_limit & pace.use_momentum, streak, 0)
    streak = ops.where(goes_on, streak, before.streak)
    momentum = ops.minimum((streak - 1) / (streak + 1), _MOST_MOMENTUM)
    momentum = ops.where(goes_on & (streak > 1), momentum, 0)
    return Progress(status, assignments, moved, streak, momentum, stopping, before.max_iter)
