"""`KMeans` and `kmeans_plusplus`."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from gpuclust.backend.arrays import Array, like, move, namespace, to_host
from gpuclust.backend.choice import running_on
from gpuclust.backend.settings import check_choice, check_count
from gpuclust.data.checks import as_numbers, as_rows, as_weights, refuse_non_finite
from gpuclust.data.sources import ArraySource, RowSource
from gpuclust.distance.matrices import cdist
from gpuclust.estimators.base import Clusterer
from gpuclust.kmeans.fit import Fit, Job, assign, fit, objective
from gpuclust.kmeans.lloyd import Step
from gpuclust.kmeans.seeding import plusplus_rows

_TYPICAL_ITERATIONS = 50  # for judging the size of a job


@contextmanager
def _source(
    rows: Array, weights: np.ndarray | None, backend: str, comparisons: int
) -> Iterator[RowSource]:
    with running_on(backend, rows, rows.size * comparisons) as xp:
        yield ArraySource(move(rows, xp), weights)


def _check_enough_rows(rows: Array, weights: np.ndarray | None, k: int) -> None:
    n = len(rows) if weights is None else np.count_nonzero(weights)
    if n < k:
        which = "" if weights is None else " of non-zero weight"
        raise ValueError(f"Too few rows{which}: n_samples={n} should be >= n_clusters={k}.")


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """Exact K-means, with scikit-learn's interface.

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
        "lloyd" and "elkan" are plain Lloyd from the seeds.
    backend : {"auto", "numpy", "cupy"}

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, d)
    labels_ : array of shape (n,)
        Always equal to `predict(X)`.
    inertia_ : float
    withinss_ : array of shape (n_clusters,)
    betweenss_, totss_ : float
    cluster_sizes_ : array of shape (n_clusters,)
        Rows of non-zero weight.
    restart_inertias_ : array of shape (n_init,)
    n_iter_ : int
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
        self.backend = backend

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "KMeans":
        """Cluster the rows of X. A row of weight 0 is labelled but has no influence."""
        rows = self._rows(X, reset=True)
        weights, scale = as_weights(sample_weight, len(rows))
        job = self._job(rows, weights)
        with _source(
            rows, weights, self.backend, job.ks[0] * job.restarts * _TYPICAL_ITERATIONS
        ) as source:
            self._record(fit(source, job, _print_step if self.verbose else None)[0], X, rows, scale)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """`fit`, then `transform`."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """`fit`, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> Any:
        """The nearest centre of each row, ties to the lowest index."""
        centres, rows = self._centres(), self._rows(X, reset=False)
        with _source(rows, None, self.backend, len(centres)) as source:
            return like(assign(source, centres), X)

    def transform(self, X: Any) -> Any:
        """The Euclidean distance from each row to each centre."""
        check_is_fitted(self)
        rows = self._rows(X, reset=False)
        distances = cdist(rows, self.cluster_centers_, backend=self.backend)
        return like(distances.astype(rows.dtype, copy=False), X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the weighted sum of squared distances to the nearest centres."""
        centres, rows = self._centres(), self._rows(X, reset=False)
        weights, scale = as_weights(sample_weight, len(rows))
        with _source(rows, weights, self.backend, len(centres)) as source:
            return -objective(source, centres) * scale

    def _centres(self) -> np.ndarray:
        check_is_fitted(self)
        return to_host(as_rows(self.cluster_centers_, "cluster_centers_")).astype("float64")

    def _job(self, rows: Array, weights: np.ndarray | None) -> Job:
        k = check_count("n_clusters", self.n_clusters)
        _check_enough_rows(rows, weights, k)
        check_choice("algorithm", self.algorithm, ("auto", "lloyd", "elkan"))
        if not isinstance(self.tol, Real) or not 0 <= self.tol < np.inf:
            raise ValueError(f"tol must be a number of at least 0; got {self.tol!r}.")
        random, init = check_random_state(self.random_state), self.init
        many = callable(init) or (isinstance(init, str) and init == "random")
        restarts = (
            (10 if many else 1) if self.n_init == "auto" else check_count("n_init", self.n_init)
        )
        if isinstance(init, str):
            check_choice("init", init, ("k-means++", "random"))
        elif callable(init):
            drawn = (init(rows, k, random_state=random) for _ in range(restarts))
            init = np.array([_given_seeds(seeds, rows, k) for seeds in drawn])
        else:
            if restarts > 1:
                message = (
                    f"Explicit initial center position passed: one run, not n_init={restarts}."
                )
                warnings.warn(message, RuntimeWarning, stacklevel=3)
            init, restarts = _given_seeds(init, rows, k)[None], 1
        return Job(
            (k,), init, restarts, check_count("max_iter", self.max_iter), float(self.tol), random
        )

    def _record(self, result: Fit, X: Any, rows: Array, weight_scale: float) -> None:
        best = result.best
        self.cluster_centers_ = like(best.centres.astype(rows.dtype), X)
        self.labels_ = like(result.labels, X)
        self.withinss_ = like(best.within * weight_scale, X)
        self.inertia_ = float(best.within.sum() * weight_scale)
        self.totss_ = result.total * weight_scale
        self.betweenss_ = self.totss_ - self.inertia_
        self.cluster_sizes_ = like(best.sums.counts[0].copy(), X)
        self.restart_inertias_ = like(result.inertias * weight_scale, X)
        self.n_iter_, self.converged_ = best.iterations, best.converged
        if (found := int((best.sums.counts > 0).sum())) < self.n_clusters:
            warnings.warn(
                f"Number of distinct clusters ({found}) found smaller than n_clusters "
                f"({self.n_clusters}): X has only {found} distinct rows.",
                ConvergenceWarning,
                stacklevel=3,
            )

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _given_seeds(given: Any, rows: Array, k: int) -> np.ndarray:
    seeds = to_host(as_numbers(given, "init"))
    if seeds.shape != (k, rows.shape[1]):
        raise ValueError(
            f"The shape of the initial centers {seeds.shape} does not match the number of clusters "
            f"and columns, {(k, rows.shape[1])}."
        )
    with np.errstate(over="ignore"):
        seeds = seeds.astype(rows.dtype)
    refuse_non_finite(seeds, f"init, as {rows.dtype},")
    return seeds.astype("float64")


def _print_step(step: Step) -> None:
    print(f"Iteration {step.iteration}: {step.moved.sum()} rows moved in {len(step.names)} run(s).")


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
    rows, k = as_rows(X), check_count("n_clusters", n_clusters)
    weights, _ = as_weights(sample_weight, len(rows))
    _check_enough_rows(rows, weights, k)
    trials = None if n_local_trials is None else check_count("n_local_trials", n_local_trials)
    with _source(rows, weights, backend, 8 * k) as source:
        source.extent.check_power(2)
        (chosen,) = plusplus_rows(source, k, 1, check_random_state(random_state), trials)
        return like(rows[move(chosen, namespace(rows))], X), like(chosen, X)
