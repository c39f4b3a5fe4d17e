"""Lloyd's algorithm for a batch of centre sets."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.kmeans.batch import Batch
from gpuclust.kmeans.sums import Sums


class Outcome(NamedTuple):
    """How one set ended. Its labels are those of its centres."""

    name: int
    centres: Array  # (k, d) float64
    sums: Sums  # of this set alone
    within: np.ndarray  # (k,)
    iterations: int
    converged: bool  # whether it is at a fixed point


class Step(NamedTuple):
    """The sets in play after an assignment, and those of them that ended with it."""

    iteration: int
    names: np.ndarray  # (s,)
    centres: Array  # (s, k, d)
    moved: np.ndarray  # (s,) rows that changed cluster
    ended: list[Outcome]


def lloyd(batch: Batch, names: np.ndarray, max_iter: int, least_shift: float) -> Iterator[Step]:
    """Alternate means and assignments, retiring each set when no label changes.

    A set also stops after `max_iter` updates, or one whose squared shifts sum to `least_shift`
    or less.
    """
    moved = to_host(batch.sums.counts.sum(axis=1))
    stopped = np.zeros(len(names), dtype=bool)
    for iteration in range(1, max_iter + 2):
        refilled, exhausted = batch.fill_empty()
        converged = ((moved == 0) & ~refilled) | exhausted
        done, centres, sums, ended = converged | stopped, batch.centres, batch.sums, []
        if done.any():
            sizes = batch.sizes.tolist()
            within = batch.retire(done, names[done].tolist())
            for s, own in zip(np.flatnonzero(done).tolist(), within, strict=True):
                ending = iteration - int(stopped[s]), bool(converged[s])
                k = sizes[s]
                own_sums = sums.take((slice(s, s + 1), slice(k)))
                ended.append(Outcome(int(names[s]), centres[s, :k], own_sums, own[:k], *ending))
        yield Step(iteration, names, centres, moved, ended)
        if done.all():
            return
        names, means = names[~done], batch.means()
        shift = to_host(((means - batch.centres) ** 2).sum(axis=(1, 2)))
        stopped = (shift <= least_shift) | (iteration == max_iter)
        moved = batch.relabel(means)
