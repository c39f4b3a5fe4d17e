"""`KMedoids`."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from gpuclust.backend.arrays import Array, UserArray, as_array, cast, like, to_host
from gpuclust.backend.choice import beside_the_data
from gpuclust.data.checks import as_weights
from gpuclust.data.inputs import column_names
from gpuclust.distance.rows import CheckedRows
from gpuclust.distance.sparse import SPARSE_METRICS
from gpuclust.estimators.base import Clusterer
from gpuclust.formulas.metrics import MetricLike, find_metric, scipy_name
from gpuclust.models.fitter import Seed
from gpuclust.models.medoids import SEEDING, FittedKMedoids, KMedoidsFitter


class KMedoids(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """Clusters about k of the rows themselves, the medoids, under any distance.

    It lowers the weighted sum of the distances from each row to its nearest medoid, and ends where
    no swap of a medoid with another row lowers that further. The time grows with the square of the
    number of rows, and no matrix of their distances is needed.

    Parameters
    ----------
    n_clusters : int
        The number of medoids.
    metric : str or callable
        Any that `cdist` takes, or "precomputed". A function must be symmetric. It is given two
        rows, or two items if X is a list of objects such as words.
    metric_params : dict, optional
        The metric's options, such as `{"p": 3}` for "minkowski". The `V` of "seuclidean" and the
        `VI` of "mahalanobis" are estimated from the rows of the fit if they are not given.
    init : "k-medoids++" or array of shape (n_clusters,)
        How the first medoids are drawn, or their row numbers. From given rows there is one run,
        which makes only swaps that lower the sum.
    n_init : int
        Runs from different seeds, of which the best is kept.
    random_state : int, numpy.random.RandomState or None
        The same number gives the same medoids, on either backend.
    backend : {"auto", "numpy", "cupy"}
        The CPU, the GPU, or whichever suits the job.

    Attributes
    ----------
    medoid_indices_ : array of shape (n_clusters,)
        The medoids' row numbers in X, rising.
    cluster_centers_ : array of shape (n_clusters, d), or None
        Those rows. Under "gower" they are a data frame if X was, and None in a loaded model. For
        "precomputed" they are None.
    labels_ : array of shape (n,)
        Always equal to `predict(X)`.
    inertia_ : float
        The weighted sum of the distances to the nearest medoids. They are not squared.
    cluster_sizes_ : array of shape (n_clusters,)
        The rows of non-zero weight in each cluster.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : NumPy array of shape (d,)
        The names of the columns, if X had names.

    See Also
    --------
    KMeans : Far quicker on many rows, for the metrics that have a mean.
    choose_k : Compare numbers of clusters, under any metric.

    Examples
    --------
    >>> import gpuclust
    >>> X = [[0, 0], [1, 0], [3, 0], [10, 5], [11, 5], [15, 5]]
    >>> model = gpuclust.KMedoids(2, metric="cityblock", random_state=0).fit(X)
    >>> model.medoid_indices_.tolist(), model.labels_.tolist(), model.inertia_
    ([1, 4], [0, 0, 0, 1, 1, 1], 8.0)
    """

    medoid_indices_: Array
    cluster_centers_: UserArray
    labels_: Array
    inertia_: float
    cluster_sizes_: Array

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: MetricLike = "euclidean",
        metric_params: Mapping[str, object] | None = None,
        init: str | ArrayLike = SEEDING,
        n_init: int = 1,
        random_state: Seed = None,
        backend: str = "auto",
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.init = init
        self.n_init = n_init
        self.random_state = random_state
        self.backend = backend

    @beside_the_data
    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the medoids of the rows of X. A fit that fails leaves the estimator as it was.

        Parameters
        ----------
        X : array of shape (n, d)
            Or anything else that `cdist` takes under the metric. For "precomputed", the symmetric
            matrix (n, n) of distances.
        y : ignored
            Accepted for the sake of pipelines.
        sample_weight : array of shape (n,), optional
            A row of weight 0 is labelled, but has no influence and is never a medoid.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> import gpuclust
        >>> model = gpuclust.KMedoids(1).fit([[0], [4], [10]], sample_weight=[3, 1, 1])
        >>> model.cluster_centers_.tolist(), model.inertia_
        ([[0.0]], 14.0)
        """
        fitter = KMedoidsFitter(
            n_clusters=self.n_clusters,
            metric=self.metric,
            metric_params=self.metric_params,
            init=self.init,
            n_init=self.n_init,
            backend=self.backend,
        )
        model = fitter.fit(X, check_random_state(self.random_state), sample_weight)
        found = int(np.count_nonzero(model.sizes))
        if found < model.n_clusters:
            warnings.warn(
                f"Number of distinct clusters ({found}) found smaller than n_clusters "
                f"({self.n_clusters}): X has only {found} rows that the metric tells apart.",
                ConvergenceWarning,
                stacklevel=3,  # the caller of `fit`
            )
        return self._adopt(model, X)

    @beside_the_data
    def predict(self, X: ArrayLike) -> Array:
        """Find the nearest medoid of each row, with ties to the lowest index.

        Parameters
        ----------
        X : array of shape (m, d)
            Or anything else that `fit` takes. For "precomputed", the distances (m, n) to the rows
            of the fit.

        Returns
        -------
        int32 array of shape (m,)
            Of the same kind as X.

        Examples
        --------
        >>> import gpuclust
        >>> model = gpuclust.KMedoids(2).fit([[0], [1], [2], [11]])
        >>> model.predict([[5], [6], [7]]).tolist()
        [0, 0, 1]
        """
        rows = self._beside_medoids(X)
        labels, _ = self._fitted.nearest(rows, self.backend)
        return like(labels, X)

    @beside_the_data
    def distances(self, X: ArrayLike) -> Array:
        """Measure how far each row is from its nearest medoid.

        Parameters
        ----------
        X : array of shape (m, d)
            As for `predict`.

        Returns
        -------
        array of shape (m,)
            Of the same kind as X.

        Examples
        --------
        >>> import gpuclust
        >>> model = gpuclust.KMedoids(2).fit([[0], [1], [2], [11]])
        >>> model.distances([[3], [10]]).tolist()
        [2.0, 1.0]
        """
        rows = self._beside_medoids(X)
        _, distances = self._fitted.nearest(rows, self.backend)
        return like(cast(distances, rows.dtype), X)

    @beside_the_data
    def transform(self, X: ArrayLike) -> Array:
        """Measure how far each row is from every medoid.

        Parameters
        ----------
        X : array of shape (m, d)
            As for `predict`.

        Returns
        -------
        array of shape (m, n_clusters)
            Of the same kind as X.

        Examples
        --------
        >>> import gpuclust
        >>> model = gpuclust.KMedoids(2).fit([[0], [1], [2], [11]])
        >>> model.transform([[3], [10]]).tolist()
        [[2.0, 8.0], [9.0, 1.0]]
        """
        rows = self._beside_medoids(X)
        return like(self._fitted.transform(rows, self.backend), X)

    @beside_the_data
    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Score the medoids on some rows. Higher is better.

        Parameters
        ----------
        X : array of shape (m, d)
            As for `predict`.
        y, sample_weight
            As for `fit`.

        Returns
        -------
        float
            Minus the weighted sum of the distances from these rows to their nearest medoids.

        Examples
        --------
        >>> import gpuclust
        >>> gpuclust.KMedoids(2).fit([[0], [1], [2], [11]]).score([[3], [10]])
        -3.0
        """
        rows = self._beside_medoids(X)
        weights, scale = as_weights(sample_weight, len(rows.X))
        _, distances = self._fitted.nearest(rows, self.backend)
        return -float((distances if weights is None else distances * weights).sum()) * scale

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model, without its labels, as JSON that `load_model` reads.

        The file holds the medoids, which are rows of the data. The metric must have a name.

        Parameters
        ----------
        path : str or path
            The file. It is replaced whole or not at all.

        Examples
        --------
        >>> import gpuclust, pathlib, tempfile
        >>> model = gpuclust.KMedoids(2).fit([[0], [1], [2], [11]])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(pathlib.Path(folder, "model.json"))
        ...     gpuclust.load_model(pathlib.Path(folder, "model.json")).inertia_
        2.0
        """
        # These import pydantic, which a fit should not have to wait for.
        from gpuclust.storage.document import write_model
        from gpuclust.storage.medoids import to_stored

        check_is_fitted(self)
        write_model(to_stored(self._fitted, self.get_params()), path)

    def _beside_medoids(self, X: UserArray) -> CheckedRows:
        """X, with its columns checked, as the fitted model compares it."""
        check_is_fitted(self)
        rows = self._fitted.beside_medoids(X)
        self._check_columns(rows.X.shape[1], column_names(X))
        return rows

    def _adopt(self, model: FittedKMedoids, X: UserArray = None) -> Self:
        """Show the model as attributes, with the arrays of X if it is given, or else NumPy's."""
        centres = _shown_centres(model, X)
        labels = None if model.labels is None else like(model.labels, X)
        indices = like(model.indices.copy(), X)
        sizes = like(model.sizes, X)
        # Nothing from here on can fail, so the estimator changes whole or not at all.
        self._fitted = replace(model, labels=None)
        self.medoid_indices_ = indices
        self.cluster_centers_ = centres
        self.inertia_ = model.inertia
        self.cluster_sizes_ = sizes
        self._set_result("labels_", labels)
        self._set_result("scaling_", model.scaling)
        self._remember_columns(model.width, model.columns)
        return self

    @property
    def _n_features_out(self) -> int:
        return len(self.medoid_indices_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = scipy_name(self.metric) in SPARSE_METRICS
        metric = find_metric(self.metric, {})
        tags.input_tags.allow_nan = metric is not None and metric.least_common > 0
        return tags


def _shown_centres(model: FittedKMedoids, X: UserArray) -> UserArray:
    """The medoids as the caller knows them. Those of a mixed table come from the table itself."""
    if model.encoding is None:
        return None if model.centres is None else like(model.centres.copy(), X)
    if X is None:
        return None
    if hasattr(X, "iloc"):
        return X.iloc[model.indices]
    if hasattr(X, "column_names"):  # an Arrow table
        return X.take(model.indices)
    if hasattr(X, "columns"):
        return X[model.indices]
    cells = np.array(X, object) if isinstance(X, list | tuple) else to_host(as_array(X))
    return like(cells[model.indices], X)
