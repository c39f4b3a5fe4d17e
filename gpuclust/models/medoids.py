"""The record of a fitted K-medoids model, and the fitter that makes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, UserArray, as_array, cast, move, namespace, to_host
from gpuclust.backend.choice import running_on
from gpuclust.backend.settings import check_choice, check_count
from gpuclust.data.checks import as_rows, as_weights
from gpuclust.data.inputs import column_names
from gpuclust.data.mixed import Encoding
from gpuclust.data.precomputed import checked_distances
from gpuclust.distance.matrices import distance_matrix
from gpuclust.distance.neighbours import nearest_in_batches
from gpuclust.distance.prepare import batch_shape
from gpuclust.distance.rows import CheckedRows, read_rows
from gpuclust.formulas.metrics import MetricLike
from gpuclust.medoids.distances import handed_over
from gpuclust.medoids.fit import best_of_runs, opened
from gpuclust.medoids.reading import kept_rows, read_for_medoids
from gpuclust.medoids.search import from_medoids
from gpuclust.models.scaling import Scaling

SEEDING = "k-medoids++"


@dataclass(frozen=True, eq=False)
class FittedKMedoids:
    """Medoids, and how to compare other rows with them. Its arrays are on the host."""

    indices: Array  # rising: the medoids' numbers among the rows of the fit
    centres: Array | None  # those rows, encoded if there is an `encoding`; None if precomputed
    width: int  # of the rows that it takes
    metric: MetricLike
    options: Mapping[str, object]  # the metric's, with any that were estimated from the rows
    encoding: Encoding | None = None  # of a mixed table
    columns: tuple[str, ...] | None = None
    scaling: Scaling | None = None  # of a model that a command fitted with --scale

    # What the fit found for its own rows. A saved model has no labels.
    labels: Array | None = None
    costs: Array = field(default_factory=lambda: np.empty(0))  # each cluster's part of the inertia
    sizes: Array = field(default_factory=lambda: np.empty(0, "int64"))

    @property
    def n_clusters(self) -> int:
        return len(self.indices)

    @property
    def inertia(self) -> float:
        return float(self.costs.sum())

    def beside_medoids(self, X: UserArray) -> CheckedRows:
        """[X, the medoids], as the methods below take them; or [X] for given distances."""
        if self.centres is None:
            return read_for_medoids([X], self.metric, self.options)
        if self.encoding is not None:
            rows = read_rows([X], self.metric, self.options, encoding=self.encoding)
            return rows._replace(sides=[rows.X, self.centres])
        if self.scaling is not None:
            X = self.scaling.z_scores(to_host(as_rows(X)))
        return read_for_medoids([X, self.centres], self.metric, self.options)

    def nearest(self, rows: CheckedRows, backend: str) -> tuple[Array, Array]:
        """On the host, each row's label, with ties to the lowest, and its float64 distance."""
        n = len(rows.X)
        if rows.metric is not None:
            batch_shape(rows.X, rows.Y)  # which refuses another width
            with running_on(backend, rows.X, rows.work(n * self.n_clusters)) as xp:
                found = nearest_in_batches(rows.prepared(xp), (), 1, np.dtype("float64"))
            labels, distances = (to_host(values).ravel() for values in found)
            return labels.astype("int32"), distances
        labels = np.empty(n, "int32")
        distances = np.empty(n)
        rows = self._checked(rows)
        for tile in memory.tiles(np, 16 * self.n_clusters, n):
            to_all = to_host(cast(self._given_or_handed_over(rows, tile), "float64"))
            labels[tile] = to_all.argmin(axis=1)
            distances[tile] = to_all.min(axis=1)
        return labels, distances

    def transform(self, rows: CheckedRows, backend: str) -> Array:
        """The distances (n, k) to all the medoids."""
        if rows.metric is not None:
            return distance_matrix(rows, backend)
        found = self._given_or_handed_over(self._checked(rows), slice(0, len(rows.X)))
        return cast(found, rows.dtype)

    def with_labels(self, rows: CheckedRows, weights: Array, backend: str) -> "FittedKMedoids":
        """With the results for the rows of the fit."""
        labels, distances = self.nearest(rows, backend)
        costs = np.bincount(labels, distances * weights, self.n_clusters)
        sizes = np.bincount(labels[weights > 0], minlength=self.n_clusters)
        return replace(self, labels=labels, costs=costs, sizes=sizes)

    def _checked(self, rows: CheckedRows) -> CheckedRows:
        if self.centres is None:
            return rows._replace(sides=[checked_distances(rows.X, "X")])
        batch_shape(rows.X, rows.Y)
        return rows

    def _given_or_handed_over(self, rows: CheckedRows, tile: slice) -> Array:
        if self.centres is None:
            return rows.X[tile].take(move(self.indices, namespace(rows.X)), axis=1)
        some = rows._replace(sides=[rows.X[tile], rows.Y])
        return handed_over(some, np.arange(tile.start, tile.stop), self.indices)


@dataclass(frozen=True, kw_only=True)
class KMedoidsFitter:
    """The options of `KMedoids`, and all its work but naming the results."""

    n_clusters: int
    metric: MetricLike = "euclidean"
    metric_params: Mapping[str, object] | None = None
    init: str | ArrayLike = SEEDING
    n_init: int = 1
    backend: str = "auto"

    def __post_init__(self) -> None:
        check_count("n_clusters", self.n_clusters)
        check_count("n_init", self.n_init)
        if isinstance(self.init, str):
            check_choice("init", self.init, [SEEDING])
        if not isinstance(self.metric_params, Mapping | None):
            raise ValueError(f"metric_params must be a dict or None; got {self.metric_params!r}.")

    def read(self, X: UserArray) -> CheckedRows:
        return read_for_medoids([X], self.metric, dict(self.metric_params or {}))

    def fit(
        self, X: UserArray, random: RandomState, sample_weight: ArrayLike | None = None
    ) -> FittedKMedoids:
        """The model, with the labels of X."""
        names = column_names(X)
        rows = self.read(X)
        n = len(rows.X)
        k = int(self.n_clusters)
        weights, scale = as_weights(sample_weight, n)
        weights = np.ones(n) if weights is None else weights
        counted = np.flatnonzero(weights)
        if len(counted) < k:
            which = "rows" if len(counted) == n else "rows of non-zero weight"
            raise ValueError(
                f"Too few {which}: n_samples={len(counted)} should be >= n_clusters={k}."
            )
        given = None if isinstance(self.init, str) else _places_among(counted, self.init, k)
        with opened(rows, counted, self.backend) as distances:
            if given is None:
                best = best_of_runs(k, int(self.n_init), weights[counted], distances, random)
            else:
                best = from_medoids(given, weights[counted], distances)
        model = self._with_medoids(rows, np.sort(counted[best.medoids]), names)
        rows = rows if model.centres is None else model.beside_medoids(X)
        return model.with_labels(rows, weights * scale, self.backend)

    def _with_medoids(
        self, rows: CheckedRows, indices: Array, names: tuple[str, ...] | None
    ) -> FittedKMedoids:
        centres = None if self.metric == "precomputed" else kept_rows(rows, indices)
        width = rows.X.shape[1]
        return FittedKMedoids(
            indices, centres, width, self.metric, rows.options, rows.encoding, names
        )


def _places_among(counted: Array, init: ArrayLike, k: int) -> Array:
    """The places of the first medoids among the rising numbers of the rows that count."""
    numbers = to_host(as_array(init))
    if numbers.shape != (k,) or numbers.dtype.kind not in "iu" or len(set(numbers)) < k:
        raise ValueError(
            f"init must be {SEEDING!r}, or the numbers of n_clusters={k} different rows; got "
            f"{np.array2string(numbers, threshold=20)}."
        )
    is_counted = np.isin(numbers, counted)
    if not is_counted.all():
        raise ValueError(
            f"init names row {numbers[~is_counted][0]}, which is not in X or has a weight of 0."
        )
    return counted.searchsorted(numbers)
