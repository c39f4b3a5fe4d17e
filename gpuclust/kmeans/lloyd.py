"""Lloyd's algorithm for a batch of centre sets."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array, all_to_host, to_host
from gpuclust.kmeans.batch import Batch
from gpuclust.kmeans.sums import Sums

_MOMENTUM = 0.96  # on noise and on blobs, 3 to 4 times fewer iterations than with none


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
    moved = to_host(batch.sums.counts.sum(axis=1))
    stopped, streak = np.zeros(len(names), dtype=bool), np.zeros(len(names), dtype=int)
    previous = batch.centres
    for iteration in range(1, pace.max_iter + 2):
        refilled, exhausted = batch.fill_empty()
        converged = ((moved == 0) & ~refilled & (streak < 2)) | exhausted
        done, centres = converged | stopped, batch.centres
        ended = _retired(batch, names, done, iteration - stopped, converged) if done.any() else []
        yield Step(iteration, names, centres, moved, ended)
        if done.all():
            return
        if ended:
            previous = previous[batch.space.on_device(np.flatnonzero(~done))]
            names, moved, streak = names[~done], moved[~done], streak[~done]
        centres = batch.best_centres()
        step = centres - batch.centres
        shift = (step * step).sum(axis=(1, 2))
        stopped = (moved < pace.least_moved) | (iteration == pace.max_iter)
        if pace.momentum:
            heading = centres - previous
            short, along = all_to_host(shift, (step * heading).sum(axis=(1, 2)))
            onward = (along > 0) & (moved > 0) & ~stopped & (short > pace.least_shift)
            streak, previous = (streak + 1) * onward, centres
            centres = _ahead(batch, centres, heading, streak)
        moved, shift = batch.relabel(centres, shift)
        stopped |= shift <= pace.least_shift


def _ahead(batch: Batch, centres: Array, heading: Array, streak: np.ndarray) -> Array:
    """Centres carried further along their way, the more the longer they have kept to it."""
    space = batch.space
    push = np.minimum(np.maximum(streak - 1, 0) / (streak + 1), _MOMENTUM)
    if not push.any():
        return centres
    ahead = centres + space.on_device(push[:, None, None]) * heading
    ahead = space.stored(space.geometry.placed(space.clipped(ahead), centres))
    return space.xp.where(space.on_device(push[:, None, None] > 0), ahead, centres)


def _retired(
    batch: Batch, names: np.ndarray, done: np.ndarray, iterations: np.ndarray, converged: np.ndarray
) -> list[Outcome]:
    centres, sums, sizes = batch.centres, batch.sums, batch.sizes.tolist()
    within, ended = batch.retire(done, names[done].tolist()), []
    for s, own in zip(np.flatnonzero(done).tolist(), within, strict=True):
        k, ending = sizes[s], (int(iterations[s]), bool(converged[s]))
        own_sums = sums.take((slice(s, s + 1), slice(k)))
        ended.append(Outcome(int(names[s]), centres[s, :k], own_sums, own[:k], *ending))
    return ended
