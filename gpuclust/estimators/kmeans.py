"""`KMeans` and `kmeans_plusplus`."""

import warnings
from dataclasses import replace
from typing import Any

from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from gpuclust.backend.arrays import like
from gpuclust.backend.choice import beside_the_data
from gpuclust.backend.settings import check_choice, check_count
from gpuclust.data.opening import opened, recognised
from gpuclust.data.sources import RowSource
from gpuclust.estimators.centres import CentreModel, check_enough_rows
from gpuclust.kmeans.fit import TYPICAL_ITERATIONS, fit
from gpuclust.kmeans.lloyd import Step
from gpuclust.kmeans.seeding import plusplus_rows


class KMeans(CentreModel):
    """Exact K-means, with scikit-learn's interface.

    X may be an array, a data frame, a memory map, a sparse matrix, a Dask array or data frame, or
    `.npy` or Parquet files: a path, or a `scan`.

    Parameters
    ----------
    n_clusters : int
    init : {"k-means++", "random"}, array of shape (n_clusters, d) or callable
        A callable is called as `init(X, n_clusters, random_state=...)`.
    n_init : "auto" or int
        Restarts, which run together. "auto" is 10 for "random" or a callable, otherwise 1.
    max_iter : int
    tol : float
        With 0, a run ends when no label changes. A positive value also ends it when the centres'
        squared shifts sum to at most `tol` times the mean variance of the columns.
    verbose : int
        Print a line per iteration.
    random_state : int, numpy.random.RandomState or None
    copy_x : bool
        Accepted for scikit-learn's sake; X is never modified.
    algorithm : {"auto", "lloyd", "elkan"}
        "auto" moves centres out of poor local minima, and on large data does its early work on
        samples; it ends at a fixed point of Lloyd on all rows. "lloyd" and "elkan" are plain Lloyd
        from the seeds, as is "auto" when `init` is an array.
    metric : {"euclidean", "cosine", "cityblock"}
        Cosine gives unit centres, and cityblock medians.
    backend : {"auto", "numpy", "cupy"}

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, d)
    labels_ : array of shape (n,)
        Always equal to `predict(X)`. For Dask input a lazy Dask array, which pickling leaves out.
    inertia_ : float
        The weighted sum of squared, cosine or cityblock distances to the centres.
    withinss_ : array of shape (n_clusters,)
        Squared Euclidean, about the centres; with another metric, about the clusters' means.
    betweenss_, totss_ : float
    cluster_sizes_ : array of shape (n_clusters,)
        Rows of non-zero weight.
    restart_inertias_ : array of shape (n_init,)
    n_iter_ : int
        Iterations on all rows.
    converged_ : bool
        Whether the best run ended at a fixed point.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 0.0,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "auto",
        metric: str = "euclidean",
        backend: str = "auto",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.backend = backend

    @beside_the_data
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "KMeans":
        """Cluster the rows of X. A row of weight 0 is labelled but has no influence."""
        with self._fitting(X := recognised(X), sample_weight) as (source, scale):
            self._fit_rows(X, source, scale)
        return self

    def _passes(self) -> int:
        check_choice("algorithm", self.algorithm, ("auto", "lloyd", "elkan"))
        return TYPICAL_ITERATIONS * self._restarts(when_random=10)

    def _fit_rows(self, X: Any, source: RowSource, scale: float) -> None:
        job = self._job(X, source, check_count("max_iter", self.max_iter), when_random=10)
        job = job if self.algorithm == "auto" else replace(job, refine=False)
        (result,) = fit(source, job, _print_step if self.verbose else None)
        self.cluster_centers_ = like(result.best.centres.astype(source.dtype), X)
        self._record(result, X, source, scale)
        self.restart_inertias_ = like(result.inertias * scale, X)
        self.n_iter_, self.converged_ = result.best.iterations, result.best.converged
        if (found := int((result.best.sums.counts > 0).sum())) < self.n_clusters:
            what = "directions" if self.metric == "cosine" else "rows"
            warnings.warn(
                f"Number of distinct clusters ({found}) found smaller than n_clusters "
                f"({self.n_clusters}): X has only {found} distinct {what}.",
                ConvergenceWarning,
                stacklevel=4,
            )


def fitted_from(centres: Any, X: Any, source: RowSource, backend: str) -> KMeans:
    """`KMeans` from these seeds, of an X that is open already."""
    model = KMeans(len(centres), init=centres, n_init=1, backend=backend)
    model._check_columns(X, source.shape[1], reset=True)
    model._fit_rows(X, source, 1.0)
    return model


def _print_step(step: Step) -> None:
    print(f"Iteration {step.iteration}: {step.moved.sum()} rows moved in {len(step.names)} run(s).")


@beside_the_data
def kmeans_plusplus(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    x_squared_norms: Any = None,
    random_state: Any = None,
    n_local_trials: int | None = None,
    backend: str = "auto",
) -> tuple[Any, Any]:
    """Choose seeds by greedy k-means++, as scikit-learn does. `x_squared_norms` is not needed.

    Returns
    -------
    centers : array of shape (n_clusters, d)
    indices : array of shape (n_clusters,)
    """
    k = check_count("n_clusters", n_clusters)
    trials = None if n_local_trials is None else check_count("n_local_trials", n_local_trials)
    with opened(X, sample_weight, backend, 8 * k) as (source, _):
        check_enough_rows(source, k)
        source.extent.check_power(2)
        (chosen,) = plusplus_rows(source, k, 1, check_random_state(random_state), trials)
        return like(source.take(chosen), X), like(chosen, X)
