"""Lloyd's algorithm for a batch of centre sets. An iteration waits for the device once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kmeans.batch import Batch
from gpuclust.kmeans.sums import Sums

_MOMENTUM = 0.98  # the most of a centre's last step that is added to its next


class Pace(NamedTuple):
    """When a set stops short of a fixed point, and whether it may hurry there."""

    max_iter: int
    least_shift: float = 0.0  # of the centres' squared shifts, summed
    least_moved: float = 0.0  # rows
    momentum: bool = False


class Outcome(NamedTuple):
    """How one set ended. Its labels are those of its centres."""

    name: int
    centres: Array  # (k, d) float64
    sums: Sums  # of this set alone
    within: np.ndarray  # (k,) in the fit's metric
    iterations: int
    converged: bool  # whether it is at a fixed point


class Step(NamedTuple):
    """The sets in play after an assignment, and those of them that ended with it."""

    iteration: int
    names: np.ndarray  # (s,)
    centres: Array  # (s, k, d)
    moved: np.ndarray  # (s,) rows that changed cluster
    ended: list[Outcome]


def lloyd(batch: Batch, names: np.ndarray, pace: Pace) -> Iterator[Step]:
    """Alternate centres and assignments, retiring each set when no label changes."""
    stopped, streak = np.zeros(len(names), dtype=bool), np.zeros(len(names), dtype=int)
    previous = batch.centres
    for iteration in range(1, pace.max_iter + 2):
        last = iteration > pace.max_iter
        best, (moved, filled, shift, along) = batch.look(previous, last)
        converged = (moved == 0) & (streak < 2)
        if np.count_nonzero(filled < batch.sizes):
            refilled, exhausted = batch.fill_empty()
            converged = (converged & ~refilled) | exhausted
            best, (_, _, shift, along) = batch.look(previous, last)
        done, centres, ended = converged | stopped, batch.centres, []
        if np.count_nonzero(done):
            ended = _retired(batch, names, done, iteration - stopped, converged)
        yield Step(iteration, names, centres, moved.astype(int), ended)
        if len(ended) == len(names):
            return
        if ended:
            staying = batch.space.on_device(np.flatnonzero(~done))
            best, previous = best[staying], previous[staying]
            names, streak, moved, shift, along = (
                figures[~done] for figures in (names, streak, moved, shift, along)
            )
        stopped = (moved < pace.least_moved) | (shift <= pace.least_shift)
        stopped |= iteration == pace.max_iter
        if pace.momentum:
            streak = np.where(along > 0, streak + 1, streak // 2) * ((moved > 0) & ~stopped)
            best, previous = _ahead(batch, best, previous, streak), best
        batch.relabel(best)


def _ahead(batch: Batch, centres: Array, previous: Array, streak: np.ndarray) -> Array:
    """Centres carried further along their way, the more the longer they have kept to it."""
    if not np.count_nonzero(streak > 1):
        return centres
    space, push = batch.space, np.minimum(np.maximum(streak - 1, 0) / (streak + 1), _MOMENTUM)
    push = space.on_device(push[:, None, None])
    ahead = space.clipped(centres + push * (centres - previous))
    return space.xp.where(push > 0, space.stored(space.geometry.placed(ahead, centres)), centres)


def _retired(
    batch: Batch, names: np.ndarray, done: np.ndarray, iterations: np.ndarray, converged: np.ndarray
) -> list[Outcome]:
    centres, sums, sizes = batch.centres, batch.sums, batch.sizes.tolist()
    within, ended = batch.retire(done, names[done].tolist()), []
    for s, own in zip(done.nonzero()[0].tolist(), within, strict=True):
        k, ending = sizes[s], (int(iterations[s]), bool(converged[s]))
        own_sums = sums.take((slice(s, s + 1), slice(k)))
        ended.append(Outcome(int(names[s]), centres[s, :k], own_sums, own[:k], *ending))
    return ended
