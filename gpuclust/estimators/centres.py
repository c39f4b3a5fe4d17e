"""What `KMeans` and `MiniBatchKMeans` share: scikit-learn's interface over a `FittedKMeans`.

An estimator keeps the record as plain attributes, such as `cluster_centers_`, because callers may
set those and pickles hold them. It makes the record again from them when it needs it.
"""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from gpuclust.backend.arrays import Array, as_array, to_host
from gpuclust.backend.choice import beside_the_data
from gpuclust.data.checks import as_rows
from gpuclust.data.inputs import Input, RowsLike
from gpuclust.data.opening import recognised
from gpuclust.estimators.base import Clusterer
from gpuclust.kmeans.geometry import METRICS_WITH_MEANS
from gpuclust.models.fitted import FIGURES, FittedKMeans
from gpuclust.models.fitter import Fitter, Seed

# The figures that, like the centres, are shown as the kind of array that X was.
_GIVEN_LIKE_X = ("withinss", "cluster_sizes", "restart_inertias")


class CentreEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """An estimator that gives each row to its nearest centre."""

    _saved_as: ClassVar[str]  # its name in a model file, which subclasses inherit

    random_state: Seed
    metric: str

    cluster_centers_: Array
    labels_: Array
    inertia_: float
    withinss_: Array
    betweenss_: float
    totss_: float
    cluster_sizes_: Array
    n_iter_: int

    @abstractmethod
    def _fitter(self) -> Fitter:
        """The fitter for the present parameters."""

    def _review(self, model: FittedKMeans) -> None:
        """Warn of whatever is amiss with a new fit."""

    @beside_the_data
    def fit(self, X: RowsLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A fit that fails leaves the estimator as it was.

        Parameters
        ----------
        X : array of shape (n, d)
            Or a data frame, a sparse matrix, a Dask collection, a path or a `scan`.
        y : ignored
            Accepted for the sake of pipelines.
        sample_weight : array of shape (n,), optional
            A row of weight 0 is labelled but has no influence.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> import gpuclust
        >>> model = gpuclust.KMeans(2, init=[[0], [9]])
        >>> model.fit([[0], [4], [10]], sample_weight=[3, 1, 1]).cluster_centers_.tolist()
        [[1.0], [10.0]]
        """
        fitter = self._fitter()
        with fitter.opened(X, sample_weight) as rows:
            self._adopt(self._fit_rows(fitter, rows), rows)
        return self

    @beside_the_data
    def fit_predict(
        self, X: RowsLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Cluster the rows of X, and return their labels.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        int32 array of shape (n,)
            The cluster of each row: its nearest centre, unless sizes are limited.

        Examples
        --------
        >>> import gpuclust
        >>> gpuclust.KMeans(2, init=[[0], [9]]).fit_predict([[0], [2], [10]]).tolist()
        [0, 0, 1]
        """
        X = recognised(X)  # so that files are decoded once, even if they are read twice
        self.fit(X, sample_weight=sample_weight)
        if hasattr(self, "labels_"):
            return self.labels_
        with self._applied_to(X) as (model, rows):  # not `predict`, which would warn again
            return model.predict(rows)

    @beside_the_data
    def fit_transform(
        self, X: RowsLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Cluster the rows of X, and return their distances to the centres.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        array of shape (n, n_clusters)
            What `transform` gives for X.

        Examples
        --------
        >>> import gpuclust
        >>> gpuclust.KMeans(2, init=[[0], [9]]).fit_transform([[0], [2], [10]]).tolist()
        [[1.0, 10.0], [1.0, 8.0], [9.0, 0.0]]
        """
        fitter = self._fitter()
        with fitter.opened(X, sample_weight) as rows:
            model = self._fit_rows(fitter, rows)
            distances = model.transform(rows)
            self._adopt(model, rows)
        return distances

    @beside_the_data
    def predict(self, X: RowsLike) -> Array:
        """Find the nearest centre of each row, with ties to the lowest index.

        Parameters
        ----------
        X : array of shape (n, d)
            Or anything else that `fit` takes.

        Returns
        -------
        int32 array of shape (n,)
            Of the same kind as X, and lazy for a Dask collection. Under the cosine metric, a row of
            zeros gets -1, as does a constant row under correlation.

        Examples
        --------
        >>> import gpuclust
        >>> model = gpuclust.KMeans(2, init=[[0], [9]]).fit([[0], [2], [11]])
        >>> model.predict([[5], [6], [7]]).tolist()
        [0, 0, 1]
        """
        with self._applied_to(X) as (model, rows):
            labels = model.predict(rows)
        model.warn_of_unlabelled(labels)
        return labels

    @beside_the_data
    def distances(self, X: RowsLike) -> Array:
        """Measure how far each row is from its nearest centre, in the model's metric.

        Parameters
        ----------
        X : array of shape (n, d)
            Or anything else that `fit` takes.

        Returns
        -------
        array of shape (n,)
            Of the same kind as X, and lazy for a Dask collection.

        Examples
        --------
        >>> import gpuclust
        >>> model = gpuclust.KMeans(2, init=[[0], [9]]).fit([[0], [2], [11]])
        >>> model.distances([[3], [10]]).tolist()
        [2.0, 1.0]
        """
        with self._applied_to(X) as (model, rows):
            return model.distances(rows)

    @beside_the_data
    def transform(self, X: RowsLike) -> Array:
        """Measure how far each row is from every centre, in the model's metric.

        Parameters
        ----------
        X : array of shape (n, d)
            Or anything else that `fit` takes.

        Returns
        -------
        array of shape (n, n_clusters)
            Of the same kind as X, and lazy for a Dask collection.

        Examples
        --------
        >>> import gpuclust
        >>> model = gpuclust.KMeans(2, init=[[0], [9]]).fit([[0], [2], [11]])
        >>> model.transform([[3], [10]]).tolist()
        [[2.0, 8.0], [9.0, 1.0]]
        """
        with self._applied_to(X) as (model, rows):
            return model.transform(rows)

    @beside_the_data
    def score(self, X: RowsLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Score the centres on some rows. Higher is better.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        float
            Minus the inertia of these rows about their nearest centres.

        Examples
        --------
        >>> import gpuclust
        >>> model = gpuclust.KMeans(2, init=[[0], [9]]).fit([[0], [2], [11]])
        >>> model.score([[3], [10]])
        -5.0
        """
        with self._applied_to(X, sample_weight) as (model, rows):
            return -model.inertia_of(rows)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model, without its labels, as JSON that `load_model` reads.

        Parameters
        ----------
        path : str or path
            The file. It is replaced whole or not at all.

        Examples
        --------
        >>> import gpuclust, pathlib, tempfile
        >>> model = gpuclust.KMeans(2, init=[[0], [9]]).fit([[0], [2], [11]])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(pathlib.Path(folder, "model.json"))
        ...     gpuclust.load_model(pathlib.Path(folder, "model.json")).inertia_
        2.0
        """
        # These import pydantic, which a fit should not have to wait for.
        from gpuclust.storage.document import write_model
        from gpuclust.storage.kmeans import to_stored

        write_model(to_stored(self._model(*FIGURES), self._saved_as, self.get_params()), path)

    def _fit_rows(self, fitter: Fitter, rows: Input) -> FittedKMeans:
        model = fitter.fit(rows, check_random_state(self.random_state))
        self._review(model)
        return model

    @contextmanager
    def _applied_to(
        self, X: RowsLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[tuple[FittedKMeans, Input]]:
        """The fitted model, and X open for it with its columns checked."""
        model = self._model()
        with model.opened(X, self.backend, sample_weight) as rows:
            self._check_columns(rows.width, rows.column_names)
            yield model, rows

    def _adopt(self, model: FittedKMeans, rows: Input | None = None) -> Self:
        """Show the model as attributes, with the arrays of `rows`, or else NumPy's."""
        results = {name: getattr(model, name) for name in ("labels", "scaling", *FIGURES)}
        results["cluster_centers"] = model.centres
        for name in ("cluster_centers", *_GIVEN_LIKE_X):
            if rows is not None and results[name] is not None:
                results[name] = rows.like(results[name])
        # Nothing from here on can fail, so the estimator changes whole or not at all.
        for name, value in results.items():
            self._set_result(f"{name}_", value)
        self._remember_columns(model.width, model.columns)
        return self

    def _model(self, *figures: str) -> FittedKMeans:
        """The record again, with only the named figures, since they may have to leave a GPU."""
        check_is_fitted(self)
        known = {name: getattr(self, f"{name}_", None) for name in figures}
        for name in _GIVEN_LIKE_X:
            if known.get(name) is not None:
                known[name] = to_host(as_array(known[name]))
        centres = to_host(as_rows(self.cluster_centers_, "cluster_centers_"))
        scaling = getattr(self, "scaling_", None)  # only a model that a command saved has one
        return FittedKMeans(centres, self.metric, self._fitted_names(), scaling, **known)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = self.metric in METRICS_WITH_MEANS
        return tags
