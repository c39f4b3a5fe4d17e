"""Fitting exact K-means."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from numpy.random import RandomState

from gpuclust.backend.arrays import to_host
from gpuclust.backend.settings import check_choice, check_count
from gpuclust.data.inputs import Input
from gpuclust.kmeans.fit import MAX_ITER, TYPICAL_ITERATIONS, fit
from gpuclust.kmeans.lloyd import Snapshot
from gpuclust.kmeans.sizes.limits import NO_LIMITS, SizeLimits
from gpuclust.models.fitted import FittedKMeans, warn_of_zero_rows
from gpuclust.models.fitter import Fitter


@dataclass(frozen=True, kw_only=True)
class KMeansFitter(Fitter):
    """The options of `KMeans`. `watch` is shown each iteration."""

    max_iter: int = MAX_ITER
    algorithm: str = "auto"
    limits: SizeLimits = NO_LIMITS
    watch: Callable[[Snapshot], None] | None = None

    random_restarts = 10

    def __post_init__(self) -> None:
        check_choice("algorithm", self.algorithm, ("auto", "lloyd", "elkan"))
        check_count("max_iter", self.max_iter)
        self.limits.check()

    def _passes(self) -> int:
        return TYPICAL_ITERATIONS * self._restarts()

    def fit(self, rows: Input, random: RandomState) -> FittedKMeans:
        job = self._job(rows, random, int(self.max_iter), refine=self.algorithm == "auto")
        (result,) = fit(rows.source, replace(job, limits=self.limits), self.watch)
        warn_of_zero_rows(len(result.zero_rows), self.metric)
        model = FittedKMeans(
            centres=to_host(result.best.centres).astype(rows.source.dtype),
            metric=self.metric,
            columns=rows.column_names,
            n_iter=result.best.iterations,
            converged=result.best.converged,
            restart_inertias=result.inertias * rows.weight_scale,
        )
        model = model.with_labelling(result, rows)
        if self.limits.are_set and result.labels is not None:  # `predict` could not find these
            return replace(model, labels=rows.held(result.labels))
        return model
