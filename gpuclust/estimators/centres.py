"""What `KMeans` and `MiniBatchKMeans` share."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from gpuclust.backend.arrays import Array, like, to_host
from gpuclust.backend.choice import beside_the_data
from gpuclust.backend.settings import check_choice, check_count
from gpuclust.data.checks import as_numbers, as_rows, is_sparse, refuse_non_finite
from gpuclust.data.collections import DaskRows
from gpuclust.data.files import Scan
from gpuclust.data.opening import opened, recognised
from gpuclust.data.sources import RowSource, centres_dtype
from gpuclust.estimators.base import Clusterer
from gpuclust.kmeans.fit import Fit, Job, assign, objective
from gpuclust.kmeans.measures import all_distances, own_distances, squares_at
from gpuclust.kmeans.space import GEOMETRIES
from gpuclust.scores.squares import squares_of


def check_enough_rows(source: RowSource, k: int) -> None:
    n = source.shape[0] if source.weights is None else np.count_nonzero(source.weights)
    if n < k:
        which = "" if source.weights is None else " of non-zero weight"
        raise ValueError(f"Too few rows{which}: n_samples={n} should be >= n_clusters={k}.")


class CentreModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """A model that gives each row to its nearest centre."""

    n_clusters: int
    init: Any
    n_init: int | str
    tol: float
    random_state: Any
    metric: str
    cluster_centers_: Any

    @abstractmethod
    def _passes(self) -> int:
        """Check the parameters, and say about how often a fit will read the rows."""

    @abstractmethod
    def _fit_rows(self, X: Any, source: RowSource, scale: float) -> None:
        """Fit X, which is open as `source`, with weights that were divided by `scale`."""

    def _fitting(
        self, X: Any, sample_weight: Any
    ) -> AbstractContextManager[tuple[RowSource, float]]:
        return self._opened(X, sample_weight, self._passes(), reset=True)

    @beside_the_data
    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """`fit`, then `transform`."""
        if isinstance(X := recognised(X), DaskRows):
            return self.fit(X, sample_weight=sample_weight).transform(X)
        with self._fitting(X, sample_weight) as (source, scale):
            self._fit_rows(X, source, scale)
            return like(all_distances(source, self._centres(), self.metric), X)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """`fit`, and return the labels."""
        X = recognised(X)
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if hasattr(self, "labels_") else self.predict(X)

    def predict(self, X: Any) -> Any:
        """The nearest centre of each row, ties to the lowest index."""
        return self._per_row(X, assign, "int32")

    def distances(self, X: Any) -> Any:
        """The distance from each row to its nearest centre, in the model's metric."""
        return self._per_row(X, own_distances)

    def transform(self, X: Any) -> Any:
        """The distance from each row to each centre, in the model's metric."""
        return self._per_row(X, all_distances, width=len(self._centres()))

    @beside_the_data
    def _per_row(
        self, X: Any, measure: Callable[..., Array], dtype: Any = None, width: int | None = None
    ) -> Any:
        """`measure(source, centres, metric)`; for Dask input, lazily and block by block."""
        compute, X = partial(measure, centres=self._centres(), metric=self.metric), recognised(X)
        if isinstance(X, DaskRows):
            self._check_columns(X, X.width, reset=False)
            return X.lazily(compute, self.backend, dtype or centres_dtype(X.array.dtype), width)
        with self._opened(X, None) as (source, _):
            return like(compute(source), X)

    @beside_the_data
    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of these rows about their nearest centres."""
        centres, X = self._centres(), recognised(X)
        with self._opened(X, sample_weight) as (source, scale):
            return -objective(source, centres, self.metric) * scale

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model, without its labels, as JSON that `load_model` reads."""
        from gpuclust.storage.kmeans import save_kmeans

        check_is_fitted(self)
        save_kmeans(self, path)

    @contextmanager
    def _opened(
        self, X: Any, sample_weight: Any, passes: int = 1, reset: bool = False
    ) -> Iterator[tuple[RowSource, float]]:
        check_choice("metric", self.metric, GEOMETRIES)
        comparisons = passes * check_count("n_clusters", self.n_clusters)
        if (medians := self.metric == "cityblock") and is_sparse(X):
            raise ValueError(
                "Sparse X takes the metrics 'euclidean' and 'cosine', not 'cityblock'."
            )
        with opened(X, sample_weight, self.backend, comparisons, medians and reset) as both:
            source, scale = both
            with self._whole_or_not_at_all() if reset else nullcontext():
                self._check_columns(X, source.shape[1], reset)
                yield source, scale

    def _centres(self) -> np.ndarray:
        check_is_fitted(self)
        return to_host(as_rows(self.cluster_centers_, "cluster_centers_")).astype("float64")

    def _restarts(self, when_random: int) -> int:
        if self.n_init != "auto":
            return check_count("n_init", self.n_init)
        at_random = callable(self.init) or (isinstance(self.init, str) and self.init == "random")
        return when_random if at_random else 1

    def _job(self, X: Any, source: RowSource, max_iter: int, when_random: int) -> Job:
        k, restarts = int(self.n_clusters), self._restarts(when_random)
        check_enough_rows(source, k)
        if not isinstance(self.tol, Real) or not 0 <= self.tol < np.inf:
            raise ValueError(f"tol must be a number of at least 0; got {self.tol!r}.")
        random, init, refine = check_random_state(self.random_state), self.init, True
        if isinstance(init, str):
            check_choice("init", init, ("k-means++", "random"))
        elif callable(init):
            if isinstance(X, Scan | DaskRows):
                raise ValueError("A callable init needs X in memory. Pass its seeds as an array.")
            rows = X if is_sparse(X) else as_rows(X)
            drawn = (init(rows, k, random_state=random) for _ in range(restarts))
            init = np.array([_given_seeds(seeds, source, k) for seeds in drawn])
        else:
            if restarts > 1:
                message = (
                    f"Explicit initial center position passed: one run, not n_init={restarts}."
                )
                warnings.warn(message, RuntimeWarning, stacklevel=5)
            init, restarts, refine = _given_seeds(init, source, k)[None], 1, False
        return Job((k,), init, restarts, max_iter, float(self.tol), random, refine, self.metric)

    def _record(self, result: Fit, X: Any, source: RowSource, weight_scale: float) -> None:
        """Name the figures of a labelling."""
        within, total = result.best.within, result.total
        if self.metric != "euclidean" and source.remote:
            within, total = squares_at(source, result.best.centres, self.metric)
        elif self.metric != "euclidean":
            within, total = squares_of(source, result.labels, len(within))
        self.labels_ = self.predict(X) if isinstance(X, DaskRows) else like(result.labels, X)
        self.inertia_ = float(result.best.within.sum() * weight_scale)
        self.withinss_, self.totss_ = like(within * weight_scale, X), total * weight_scale
        self.betweenss_ = self.totss_ - float(within.sum() * weight_scale)
        self.cluster_sizes_ = like(result.best.sums.counts[0].copy(), X)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = self.metric != "cityblock"
        return tags


def _given_seeds(given: Any, source: RowSource, k: int) -> np.ndarray:
    seeds, shape = to_host(as_numbers(given, "init")), (k, source.shape[1])
    if seeds.shape != shape:
        raise ValueError(
            f"The shape of the initial centers {seeds.shape} does not match the number of clusters "
            f"and columns, {shape}."
        )
    with np.errstate(over="ignore"):
        seeds = seeds.astype(source.dtype)
    refuse_non_finite(seeds, f"init, as {source.dtype},")
    return seeds.astype("float64")
