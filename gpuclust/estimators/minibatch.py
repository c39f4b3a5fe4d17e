"""`MiniBatchKMeans`."""

from math import ceil
from numbers import Real
from typing import Any

import numpy as np

from gpuclust.backend.arrays import like, to_host
from gpuclust.backend.choice import beside_the_data
from gpuclust.backend.settings import check_choice, check_count
from gpuclust.data.checks import as_rows
from gpuclust.data.opening import recognised
from gpuclust.data.sources import RowSource
from gpuclust.estimators.centres import CentreModel
from gpuclust.kmeans.fit import evaluate
from gpuclust.kmeans.minibatch import Budget, first_centres, learn, minibatch
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.stream import Averages

_RESULTS = ("labels_", "inertia_", "withinss_", "betweenss_", "totss_", "cluster_sizes_")


class MiniBatchKMeans(CentreModel):
    """Approximate K-means from samples of the rows, with scikit-learn's interface.

    The centres are not a fixed point of Lloyd, and a cluster may be empty. Labels are exact.

    Parameters
    ----------
    n_clusters, init, random_state, backend
        As for `KMeans`.
    max_iter : float
        The most passes over the rows. It may be a fraction.
    batch_size : int, optional
        By default it grows with the job, for about 80 batches.
    compute_labels : bool
        Whether to label all rows at the end, and set the figures that need labels.
    tol, max_no_improvement
        With 0 and None, all `max_iter` passes are made. Otherwise the run ends after 3 passes or
        4,000 rows per cluster: its steps shrink on a schedule, so its length is set beforehand.
    init_size : int, optional
        The rows of the sample on which the first centres are found.
    n_init : "auto" or int
        Restarts on that sample. "auto" is 3 for "random" or a callable, otherwise 1.
    reassignment_ratio : float
        With 0, centres that serve almost nothing are left where they are.
    verbose : int
        Accepted for scikit-learn's sake; `config(progress=True)` shows progress.
    metric : {"euclidean", "cosine"}

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, withinss_, betweenss_, totss_, cluster_sizes_
        As for `KMeans`. After `partial_fit`, all but the centres describe the last batch.
    masses_ : NumPy array of shape (n_clusters,)
        The weight behind each centre, against which `partial_fit` weighs new rows.
    n_iter_, n_steps_ : int
        Passes begun, and batches seen.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: float = 100,
        batch_size: int | None = None,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Any = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        metric: str = "euclidean",
        backend: str = "auto",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.metric = metric
        self.backend = backend

    @beside_the_data
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "MiniBatchKMeans":
        """Find centres for the rows of X."""
        with self._fitting(X := recognised(X), sample_weight) as (source, scale):
            self._fit_rows(X, source, scale)
        return self

    def _passes(self) -> int:
        self._budget()
        return 3

    def _fit_rows(self, X: Any, source: RowSource, scale: float) -> None:
        job = self._job(X, source, 1, when_random=3)
        space = Space(source, self.metric, None if isinstance(job.init, str) else job.init)
        averages = minibatch(space, job, self._budget())
        self.n_steps_, self.n_iter_ = 0, ceil(averages.rows / source.shape[0])
        self._keep(averages, space, X, source, scale)

    @beside_the_data
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "MiniBatchKMeans":
        """Add one batch to the centres' running means. The first needs `n_clusters` rows."""
        X, first, budget = recognised(X), not hasattr(self, "cluster_centers_"), self._budget()
        with self._opened(X, sample_weight, reset=first) as (source, scale):
            if first:
                job = self._job(X, source, 1, when_random=3)
                space = Space(source, self.metric, None if isinstance(job.init, str) else job.init)
                averages = Averages(
                    first_centres(space, job, 8 * source.shape[0], budget.sample_rows)
                )
                self.n_steps_ = 0
            else:
                centres, masses = self._centres(), np.asarray(self.masses_) / scale
                space = Space(source, self.metric, centres)
                space.dtype = as_rows(self.cluster_centers_).dtype  # whatever this batch has
                averages = Averages(space.on_device(centres), space.on_device(masses))
            learn(space, averages)
            self._keep(averages, space, X, source, scale)
        return self

    def _budget(self) -> Budget:
        check_choice("metric", self.metric, ("euclidean", "cosine"))
        if not isinstance(self.max_iter, Real) or not 0 < self.max_iter < np.inf:
            raise ValueError(f"max_iter must be a positive number; got {self.max_iter!r}.")
        batch, sample = (
            None if getattr(self, name) is None else check_count(name, getattr(self, name))
            for name in ("batch_size", "init_size")
        )
        early = self.max_no_improvement is not None or self.tol != 0
        return Budget(float(self.max_iter), early, batch, sample, self.reassignment_ratio > 0)

    def _keep(
        self, averages: Averages, space: Space, X: Any, source: RowSource, scale: float
    ) -> None:
        centres = averages.stored(space)
        self.cluster_centers_ = like(centres.astype(space.dtype), X)
        self.masses_, self.n_steps_ = (
            to_host(averages.masses) * scale,
            self.n_steps_ + averages.steps,
        )
        for name in _RESULTS:
            self.__dict__.pop(name, None)
        if self.compute_labels:
            self._record(evaluate(space, centres), X, source, scale)
