"""What exact and mini-batch K-means share: their options, and the seeds that those ask for."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar, TypeAlias

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, to_host
from gpuclust.backend.settings import check_choice, check_count
from gpuclust.data.checks import as_numbers
from gpuclust.data.inputs import Input, OpenInput, RowsLike, open_input
from gpuclust.data.sources import RowSource
from gpuclust.kmeans.fit import KMeansJob
from gpuclust.kmeans.geometry import METRICS_WITH_MEANS
from gpuclust.kmeans.seeding import rounded_seeds
from gpuclust.models.fitted import FittedKMeans, check_metric

# The name of a seeding, the seeds themselves, or `init(X, n_clusters, random_state=...)`.
Init: TypeAlias = str | ArrayLike | Callable[..., ArrayLike]
Seed: TypeAlias = int | RandomState | None


@dataclass(frozen=True, kw_only=True)
class Fitter(ABC):
    """The options of a fit, as a caller gave them. They mean what those of `KMeans` do."""

    n_clusters: int
    init: Init = "k-means++"
    n_init: int | str = "auto"
    tol: float = 0.0
    metric: str = "euclidean"
    backend: str = "auto"

    random_restarts: ClassVar[int]  # what n_init="auto" means for random or drawn seeds

    @abstractmethod
    def fit(self, rows: Input, random: RandomState) -> FittedKMeans:
        """Cluster rows that `opened` gave."""

    @abstractmethod
    def _passes(self) -> int:
        """About how often a fit reads the rows."""

    def opened(
        self, X: RowsLike, sample_weight: ArrayLike | None = None, passes: int | None = None
    ) -> OpenInput:
        """Open X on the backend that suits a whole fit, or else this many passes."""
        check_metric(self.metric, X)
        comparisons = check_count("n_clusters", self.n_clusters) * (passes or self._passes())
        needs_medians = self.metric not in METRICS_WITH_MEANS
        return open_input(
            X, self.backend, comparisons, sample_weight=sample_weight, one_array=needs_medians
        )

    def _restarts(self) -> int:
        if self.n_init != "auto":
            return check_count("n_init", self.n_init)
        if callable(self.init) or (isinstance(self.init, str) and self.init == "random"):
            return self.random_restarts
        return 1

    def _job(self, rows: Input, random: RandomState, max_iter: int, refine: bool) -> KMeansJob:
        """The checked options. Seeds given as an array are run once, and never refined."""
        k = int(self.n_clusters)
        restarts = self._restarts()
        check_enough_rows(rows.source, k)
        if not isinstance(self.tol, Real) or not 0 <= self.tol < np.inf:
            raise ValueError(f"tol must be a number of at least 0; got {self.tol!r}.")
        init: str | Array
        if isinstance(self.init, str):
            init = check_choice("init", self.init, ("k-means++", "random"))
        elif callable(self.init):
            init = _drawn_seeds(self.init, rows, k, restarts, random)
        else:
            if restarts > 1:
                warnings.warn(
                    f"Explicit initial center position passed: one run, not n_init={restarts}.",
                    RuntimeWarning,
                    stacklevel=6,  # the caller of an estimator's `fit`
                )
            init = _checked_seeds(self.init, rows.source, k)[None]
            restarts = 1
            refine = False
        return KMeansJob(
            ks=(k,),
            init=init,
            restarts=restarts,
            max_iter=max_iter,
            tol=float(self.tol),
            random=random,
            refine=refine,
            metric=self.metric,
        )


def check_enough_rows(source: RowSource, k: int) -> None:
    """Refuse more clusters than there are rows that count."""
    if source.weights is None:
        n = source.shape[0]
        which = "rows"
    else:
        n = int(np.count_nonzero(source.weights))
        which = "rows of non-zero weight"
    if n < k:
        raise ValueError(f"Too few {which}: n_samples={n} should be >= n_clusters={k}.")


def _drawn_seeds(
    draw: Callable[..., ArrayLike], rows: Input, k: int, restarts: int, random: RandomState
) -> Array:
    """(restarts, k, d), from the caller's own seeding."""
    X = rows.in_memory()
    if X is None:
        raise ValueError("A callable init needs X in memory. Pass its seeds as an array.")
    drawn = (draw(X, k, random_state=random) for _ in range(restarts))
    return np.array([_checked_seeds(seeds, rows.source, k) for seeds in drawn])


def _checked_seeds(given: ArrayLike, source: RowSource, k: int) -> Array:
    """(k, d) in float64 on the host, rounded as centres are stored."""
    seeds = to_host(as_numbers(given, "init"))
    expected = (k, source.shape[1])
    if seeds.shape != expected:
        raise ValueError(
            f"The shape of the initial centers {seeds.shape} does not match the number of clusters "
            f"and columns, {expected}."
        )
    return rounded_seeds(seeds, source.dtype)
