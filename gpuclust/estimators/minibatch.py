"""`MiniBatchKMeans`."""

from typing import Self

from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from gpuclust.backend.arrays import Array
from gpuclust.backend.choice import beside_the_data
from gpuclust.data.inputs import RowsLike
from gpuclust.data.opening import with_columns
from gpuclust.estimators.centres import CentreEstimator
from gpuclust.models.fitter import Init, Seed
from gpuclust.models.minibatch import MiniBatchFitter


class MiniBatchKMeans(CentreEstimator):
    """Approximate K-means from samples of the rows, with scikit-learn's interface.

    The centres are not a fixed point of Lloyd, and a cluster may be empty. Labels are exact.

    Parameters
    ----------
    n_clusters : int
        The number of centres.
    init : {"k-means++", "random"}, array of shape (n_clusters, d) or callable
        As for `KMeans`.
    max_iter : float
        The most passes over the rows. It may be a fraction.
    batch_size : int, optional
        The rows in a batch. By default it grows with the job, for about 80 batches.
    verbose : int
        Accepted for scikit-learn's sake; `config(progress=True)` shows progress.
    compute_labels : bool
        Whether to label all rows at the end, and set the figures that need labels.
    random_state : int, numpy.random.RandomState or None
        The same number gives the same result.
    tol : float
        Any value but 0 lets the run end early, as `max_no_improvement` does.
    max_no_improvement : int or None
        With None, and `tol` 0, all `max_iter` passes are made. Otherwise the run ends after 3
        passes or 4,000 rows per cluster: its steps shrink on a schedule, so its length is set
        beforehand.
    init_size : int, optional
        The rows of the sample on which the first centres are found.
    n_init : "auto" or int
        Restarts on that sample. "auto" is 3 for "random" or a callable, otherwise 1.
    reassignment_ratio : float
        With 0, centres that serve almost nothing are left where they are.
    metric : {"euclidean", "cosine", "correlation"}
        The last two give unit centres. A row of zeros under cosine, or a constant row under
        correlation, has no influence and gets the label -1.
    backend : {"auto", "numpy", "cupy"}
        The CPU, the GPU, or whichever suits the job.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, d)
        Running means of the rows that each centre has won.
    labels_ : array of shape (n,)
        As for `KMeans`. After `partial_fit`, this and the next five describe the last batch.
    inertia_ : float
        The weighted sum of squared, cosine or correlation distances to the centres.
    withinss_ : array of shape (n_clusters,)
        As for `KMeans`.
    totss_ : float
        As for `KMeans`.
    betweenss_ : float
        `totss_` less the sum of `withinss_`.
    cluster_sizes_ : array of shape (n_clusters,)
        The rows of non-zero weight in each cluster.
    masses_ : NumPy array of shape (n_clusters,)
        The weight behind each centre, against which `partial_fit` weighs new rows.
    n_iter_ : int
        The passes that `fit` began.
    n_steps_ : int
        The batches seen.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : NumPy array of shape (d,)
        The names of the columns, if X had names.

    See Also
    --------
    KMeans : Ends at a fixed point on all rows.

    Examples
    --------
    >>> import numpy as np
    >>> import gpuclust
    >>> X = np.random.default_rng(0).normal(size=(2000, 2))
    >>> X[:500] += 20
    >>> model = gpuclust.MiniBatchKMeans(2, random_state=0).fit(X)
    >>> sorted(model.cluster_sizes_.tolist())
    [500, 1500]
    """

    _saved_as = "MiniBatchKMeans"

    masses_: Array
    n_steps_: int

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        max_iter: float = 100,
        batch_size: int | None = None,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Seed = None,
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
    def partial_fit(
        self, X: RowsLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add one batch of rows to the centres' running means.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`. The first batch needs at least `n_clusters` rows.

        Returns
        -------
        self
            The updated estimator.

        Examples
        --------
        >>> import gpuclust
        >>> model = gpuclust.MiniBatchKMeans(2, init=[[0], [10]])
        >>> model.partial_fit([[1], [9]]).cluster_centers_.tolist()
        [[1.0], [9.0]]
        >>> model.partial_fit([[3]]).cluster_centers_.tolist()
        [[2.0], [9.0]]
        """
        fitter = self._fitter()
        X = with_columns(X, self._fitted_names())
        with fitter.opened(X, sample_weight, passes=1) as rows:
            if self.__sklearn_is_fitted__():
                self._check_columns(rows.width, rows.column_names)
                model = fitter.next_batch(rows, self._model("masses", "n_steps", "n_iter"))
            else:
                model = fitter.first_batch(rows, check_random_state(self.random_state))
            return self._adopt(model, rows)

    def _fitter(self) -> MiniBatchFitter:
        return MiniBatchFitter(
            n_clusters=self.n_clusters,
            init=self.init,
            max_iter=self.max_iter,
            batch_size=self.batch_size,
            compute_labels=self.compute_labels,
            tol=self.tol,
            max_no_improvement=self.max_no_improvement,
            init_size=self.init_size,
            n_init=self.n_init,
            reassignment_ratio=self.reassignment_ratio,
            metric=self.metric,
            backend=self.backend,
        )
