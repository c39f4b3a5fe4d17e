"""One run of Lloyd's algorithm under limits on the clusters' sizes."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.formulas.convergence import Pace
from gpuclust.kmeans.lloyd import Lloyd, Outcome
from gpuclust.kmeans.sizes.batch import LimitedBatch
from gpuclust.kmeans.sizes.limits import SizeLimits
from gpuclust.kmeans.space import Space


def run_limited(
    space: Space,
    seeds: Array,
    number: int,
    pace: Pace,
    limits: SizeLimits,
    run: Callable[[Lloyd, np.ndarray], list[Outcome]],
) -> Outcome:
    """The run of this number from `seeds` (k, d). `run` takes a loop to its end.

    Its labels are the cheapest for its centres, even if it stops short of a fixed point.
    """
    new_batch = partial(LimitedBatch, least=limits.least, most=limits.most(space.source.shape[0]))
    sizes = np.array([len(seeds)])
    # A round may move rows and yet no centre, and the next may still find more to move.
    pace = pace._replace(least_shift=pace.least_shift or -1.0)
    lloyd = Lloyd(space, seeds[None], sizes, pace, watched=True, new_batch=new_batch)
    (outcome,) = run(lloyd, np.array([number]))
    batch = lloyd.batch
    assert isinstance(batch, LimitedBatch)
    batch.finish()
    batch.keep_labels(places=[0], numbers=[number])
    return outcome._replace(sums=batch.sums, scatter=to_host(batch.scatter())[0])
