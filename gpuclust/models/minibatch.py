"""Fitting K-means from mini-batches: drawn from all rows, or handed over one at a time."""

from dataclasses import dataclass, replace
from math import ceil
from numbers import Real

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import to_host
from gpuclust.backend.settings import check_choice, check_count
from gpuclust.data.inputs import Input
from gpuclust.kmeans.fit import KMeansJob, evaluate
from gpuclust.kmeans.geometry import METRICS_WITH_MEANS
from gpuclust.kmeans.minibatch import Budget, first_centres, learn, minibatch
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.stream import Averages
from gpuclust.models.fitted import FittedKMeans, warn_of_zero_rows
from gpuclust.models.fitter import Fitter

_TYPICAL_PASSES = 3
_EXPECTED_BATCHES = 8  # the first batch is seeded with the effort that a run of this many gets


@dataclass(frozen=True, kw_only=True)
class MiniBatchFitter(Fitter):
    """The options of `MiniBatchKMeans`."""

    max_iter: float
    batch_size: int | None
    compute_labels: bool
    max_no_improvement: int | None
    init_size: int | None
    reassignment_ratio: float

    random_restarts = 3

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, METRICS_WITH_MEANS)
        if not isinstance(self.max_iter, Real) or not 0 < self.max_iter < np.inf:
            raise ValueError(f"max_iter must be a positive number; got {self.max_iter!r}.")
        if self.batch_size is not None:
            check_count("batch_size", self.batch_size)
        if self.init_size is not None:
            check_count("init_size", self.init_size)

    def _passes(self) -> int:
        return _TYPICAL_PASSES

    def fit(self, rows: Input, random: RandomState) -> FittedKMeans:
        job = self._job(rows, random, max_iter=1, refine=True)
        space = _space_of(job, rows)
        averages = minibatch(space, job, self._budget())
        passes_begun = ceil(averages.rows / rows.source.shape[0])
        return replace(self._record(averages, space, rows), n_iter=passes_begun)

    def first_batch(self, rows: Input, random: RandomState) -> FittedKMeans:
        """Find seeds in these rows, and start the centres' running means from them."""
        job = self._job(rows, random, max_iter=1, refine=True)
        space = _space_of(job, rows)
        expected_rows = _EXPECTED_BATCHES * rows.source.shape[0]
        averages = Averages(first_centres(space, job, expected_rows, self._budget().sample_rows))
        learn(space, averages)
        return self._record(averages, space, rows)

    def next_batch(self, rows: Input, model: FittedKMeans) -> FittedKMeans:
        """Add these rows to the running means of `model`."""
        centres = model.float64_centres()
        space = Space(rows.source, self.metric, centres)
        space.dtype = model.centres.dtype  # a float32 batch must not round a float64 model
        masses = np.zeros(model.n_clusters) if model.masses is None else model.masses
        averages = Averages(space.on_device(centres), space.on_device(masses / rows.weight_scale))
        learn(space, averages)
        return replace(
            self._record(averages, space, rows),
            columns=model.columns,
            n_iter=model.n_iter,
            n_steps=(model.n_steps or 0) + averages.steps,
        )

    def _budget(self) -> Budget:
        return Budget(
            epochs=float(self.max_iter),
            may_stop_early=self.max_no_improvement is not None or self.tol != 0,
            batch_rows=None if self.batch_size is None else int(self.batch_size),
            sample_rows=None if self.init_size is None else int(self.init_size),
            revive=self.reassignment_ratio > 0,
        )

    def _record(self, averages: Averages, space: Space, rows: Input) -> FittedKMeans:
        warn_of_zero_rows(len(space.zero_rows), self.metric)
        centres = averages.stored(space)
        model = FittedKMeans(
            centres=to_host(centres).astype(space.dtype),
            metric=self.metric,
            columns=rows.column_names,
            n_steps=averages.steps,
            masses=to_host(averages.masses) * rows.weight_scale,
        )
        if not self.compute_labels:
            return model
        return model.with_labelling(evaluate(space, centres), rows)


def _space_of(job: KMeansJob, rows: Input) -> Space:
    """Given seeds may lie outside the rows, so the space has to know of them."""
    seeds = None if isinstance(job.init, str) else job.init
    space = Space(rows.source, job.metric, seeds)
    space.check_enough_directions(max(job.ks))
    return space
