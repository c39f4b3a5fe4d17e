"""`KMeans` and `kmeans_plusplus`."""

import warnings
from typing import Any

from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from gpuclust.backend.arrays import Array
from gpuclust.backend.choice import beside_the_data
from gpuclust.backend.settings import check_count
from gpuclust.data.inputs import RowsLike, open_input
from gpuclust.estimators.centres import CentreEstimator
from gpuclust.kmeans.lloyd import Snapshot
from gpuclust.kmeans.seeding import plusplus_rows
from gpuclust.kmeans.sizes.limits import NO_LIMITS, SizeLimits
from gpuclust.models.fitted import FittedKMeans
from gpuclust.models.fitter import Init, Seed, check_enough_rows
from gpuclust.models.kmeans import KMeansFitter

_TYPICAL_TRIALS = 8  # candidates for each seed, for judging the size of a job


class KMeans(CentreEstimator):
    """Exact K-means, with scikit-learn's interface.

    X may be an array, a data frame, a memory map, a sparse matrix, a Dask array or data frame, or
    `.npy` or Parquet files: a path, or a `scan`.

    Parameters
    ----------
    n_clusters : int
        The number of centres.
    init : {"k-means++", "random"}, array of shape (n_clusters, d) or callable
        How the first centres, or seeds, are chosen. A callable is called as
        `init(X, n_clusters, random_state=...)`.
    n_init : "auto" or int
        Restarts, which run together. "auto" is 10 for "random" or a callable, otherwise 1.
    max_iter : int
        The most iterations of a run on all rows.
    tol : float
        With 0, a run ends when no label changes. A positive value also ends it when the centres'
        squared shifts sum to at most `tol` times the mean variance of the columns.
    verbose : int
        If not 0, print a line per iteration.
    random_state : int, numpy.random.RandomState or None
        The same number gives the same result.
    copy_x : bool
        Accepted for scikit-learn's sake; X is never modified.
    algorithm : {"auto", "lloyd", "elkan"}
        "auto" moves centres out of poor local minima, and on large data does its early work on
        samples; it ends at a fixed point of Lloyd on all rows. For one column it finds the best
        Euclidean clusters exactly. "lloyd" and "elkan" are plain Lloyd from the seeds, as is "auto"
        when `init` is an array.
    metric : {"euclidean", "cosine", "correlation", "cityblock"}
        Cosine gives unit centres, correlation unit centres of mean 0, and cityblock medians. A row
        of zeros under cosine, or a constant row under correlation, has no influence and gets the
        label -1, with a warning.
    size_min, size_max : int, optional
        The fewest and the most rows in a cluster, not counting rows of weight 0. `labels_` are then
        the cheapest for the final centres that keep these limits and leave no cluster empty.
        `predict` still gives the nearest centre.
    backend : {"auto", "numpy", "cupy"}
        The CPU, the GPU, or whichever suits the job.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, d)
        In float32 for rows of floats of at most 32 bits, and otherwise in float64.
    labels_ : array of shape (n,)
        Equal to `predict(X)`, unless sizes are limited. For Dask input a Dask array, which pickling
        leaves out.
    inertia_ : float
        The weighted sum of squared, cosine, correlation or cityblock distances to the centres.
    withinss_ : array of shape (n_clusters,)
        Each cluster's sum of squared Euclidean distances to its centre; with another metric, to
        its mean.
    totss_ : float
        The sum of squared Euclidean distances to the mean of all rows.
    betweenss_ : float
        `totss_` less the sum of `withinss_`.
    cluster_sizes_ : array of shape (n_clusters,)
        The rows of non-zero weight in each cluster.
    restart_inertias_ : array of shape (n_init,)
        The inertia at which each restart ended.
    n_iter_ : int
        Iterations on all rows.
    converged_ : bool
        Whether the best run ended at a fixed point.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : NumPy array of shape (d,)
        The names of the columns, if X had names.

    See Also
    --------
    MiniBatchKMeans : Quicker and approximate, and can learn a batch at a time.
    choose_k : Compare numbers of clusters.
    load_model : Open a model that `save` wrote.

    Examples
    --------
    >>> import gpuclust
    >>> X = [[0, 0], [1, 0], [2, 0], [10, 5], [11, 5], [12, 5]]
    >>> model = gpuclust.KMeans(2, random_state=0).fit(X)
    >>> sorted(model.cluster_centers_.tolist())
    [[1.0, 0.0], [11.0, 5.0]]
    >>> model.inertia_, model.cluster_sizes_.tolist()
    (4.0, [3, 3])

    With a limit, the row at 3 leaves its nearest centre:

    >>> even = gpuclust.KMeans(2, init=[[0], [11]], size_max=3)
    >>> even.fit_predict([[0], [1], [2], [3], [10], [11]]).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    _saved_as = "KMeans"

    restart_inertias_: Array
    converged_: bool

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 0.0,
        verbose: int = 0,
        random_state: Seed = None,
        copy_x: bool = True,
        algorithm: str = "auto",
        metric: str = "euclidean",
        size_min: int | None = None,
        size_max: int | None = None,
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
        self.size_min = size_min
        self.size_max = size_max
        self.backend = backend

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle from a release that had no limits gets none."""
        super().__setstate__(NO_LIMITS._asdict() | state)

    def _fitter(self) -> KMeansFitter:
        return KMeansFitter(
            n_clusters=self.n_clusters,
            init=self.init,
            n_init=self.n_init,
            max_iter=self.max_iter,
            tol=self.tol,
            algorithm=self.algorithm,
            metric=self.metric,
            backend=self.backend,
            limits=SizeLimits(self.size_min, self.size_max),
            watch=_print_step if self.verbose else None,
        )

    def _review(self, model: FittedKMeans) -> None:
        # A fit refills empty clusters, so one stays empty only when the distinct rows run out.
        if model.n_empty:
            found = model.n_clusters - model.n_empty
            what = "directions" if self.metric in ("cosine", "correlation") else "rows"
            warnings.warn(
                f"Number of distinct clusters ({found}) found smaller than n_clusters "
                f"({self.n_clusters}): X has only {found} distinct {what}.",
                ConvergenceWarning,
                stacklevel=5,  # the caller of `fit`
            )


def _print_step(step: Snapshot) -> None:
    runs = len(step.numbers)
    print(f"Iteration {step.iteration}: {step.moved.sum()} rows moved in {runs} run(s).")


@beside_the_data
def kmeans_plusplus(
    X: RowsLike,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    x_squared_norms: ArrayLike | None = None,
    random_state: Seed = None,
    n_local_trials: int | None = None,
    backend: str = "auto",
) -> tuple[Array, Array]:
    """Choose rows as seeds for K-means by greedy k-means++, as scikit-learn does.

    Parameters
    ----------
    X : array of shape (n, d)
        Or anything else that `KMeans` takes.
    n_clusters : int
        The number of seeds.
    sample_weight : array of shape (n,), optional
        A row is drawn in proportion to its weight.
    x_squared_norms : array of shape (n,), optional
        Accepted for scikit-learn's sake, and not needed.
    random_state : int, numpy.random.RandomState or None
        The same number gives the same seeds.
    n_local_trials : int, optional
        The candidates for each seed, of which the best is kept. By default 2 + log(n_clusters).
    backend : {"auto", "numpy", "cupy"}
        The CPU, the GPU, or whichever suits the job.

    Returns
    -------
    centers : array of shape (n_clusters, d)
        The seeds.
    indices : array of shape (n_clusters,)
        Their rows in X.

    See Also
    --------
    KMeans : Takes the seeds as `init`.

    Examples
    --------
    >>> import gpuclust
    >>> centers, indices = gpuclust.kmeans_plusplus([[0], [0], [0], [9]], 2, random_state=0)
    >>> centers.tolist(), indices.tolist()
    ([[0.0], [9.0]], [2, 3])
    """
    k = check_count("n_clusters", n_clusters)
    if n_local_trials is not None:
        n_local_trials = check_count("n_local_trials", n_local_trials)
    random = check_random_state(random_state)
    with open_input(X, backend, _TYPICAL_TRIALS * k, sample_weight=sample_weight) as rows:
        source = rows.source
        check_enough_rows(source, k)
        source.extent.check_power(2)
        (indices,) = plusplus_rows(source, k, 1, random, n_local_trials)
        return rows.like(source.take(indices)), rows.like(indices)
