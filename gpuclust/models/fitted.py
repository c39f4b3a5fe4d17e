"""The record of a fitted K-means model, and what can be computed from it."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, any_true, as_array, to_host
from gpuclust.backend.fallbacks import stack_level_of_user
from gpuclust.backend.settings import check_choice
from gpuclust.data.checks import is_sparse
from gpuclust.data.inputs import Input, OpenInput, PerRow, RowsLike, is_lazy, open_input
from gpuclust.data.opening import with_columns
from gpuclust.data.sources import RowSource
from gpuclust.kmeans.fit import Fit
from gpuclust.kmeans.geometry import GEOMETRIES, METRICS_WITH_MEANS
from gpuclust.kmeans.measures import (
    all_distances,
    assign,
    objective,
    own_distances,
    squares_at,
    sums_of_squares,
)
from gpuclust.kmeans.zero_rows import NO_CLUSTER, weightless
from gpuclust.models.scaling import Scaling
from gpuclust.scores.squares import SumOfSquares

# The fields that describe a fit. A model file saves them under these names, and an estimator
# shows them with a trailing underscore.
FIGURES = (
    "inertia",
    "withinss",
    "betweenss",
    "totss",
    "cluster_sizes",
    "restart_inertias",
    "n_iter",
    "n_steps",
    "masses",
    "converged",
)


@dataclass(frozen=True, eq=False)
class FittedKMeans:
    """Centres under a metric, with whatever is known of the fit that found them.

    Only the centres, the metric and any scaling are needed to predict; None marks what is not
    known. The fields mean what the estimators' attributes do. Every array but `labels` is on the
    host.
    """

    centres: Array  # (k, d), float32 or float64
    metric: str = "euclidean"
    columns: tuple[str, ...] | None = None
    scaling: Scaling | None = None  # if the centres and figures are those of z-scores

    # Of the rows that were labelled last.
    labels: Array | None = None  # in the form that `predict` gives
    inertia: float | None = None
    withinss: Array | None = None
    betweenss: float | None = None
    totss: float | None = None
    cluster_sizes: Array | None = None

    # Of the run.
    n_iter: int | None = None
    converged: bool | None = None
    restart_inertias: Array | None = None

    # Of mini-batches.
    n_steps: int | None = None
    masses: Array | None = None

    @property
    def n_clusters(self) -> int:
        return self.centres.shape[0]

    @property
    def width(self) -> int:
        return self.centres.shape[1]

    @property
    def n_empty(self) -> int:
        """The number of clusters that are known to have no rows."""
        if self.cluster_sizes is None:
            return 0
        return int(np.count_nonzero(self.cluster_sizes == 0))

    def sums_of_squares(self) -> SumOfSquares:
        """Those of the rows that were labelled last."""
        if self.withinss is None or self.betweenss is None or self.totss is None:
            raise ValueError("The model has labelled no rows.")
        return SumOfSquares(self.withinss, self.betweenss, self.totss)

    def opened(
        self, X: RowsLike, backend: str = "auto", sample_weight: ArrayLike | None = None
    ) -> OpenInput:
        """Open X for one of the methods below."""
        check_metric(self.metric, X)
        X = with_columns(X, self.columns)
        return open_input(X, backend, self.n_clusters, sample_weight=sample_weight)

    def predict(self, rows: Input, known: Array | None = None) -> Array:
        """The nearest centre of each row. `known` holds them, if a fit has just found them."""
        compute = partial(assign, centres=self.float64_centres(), metric=self.metric)
        return rows.per_row(self._after_scaling(compute), dtype="int32", known=known)

    def warn_of_unlabelled(self, labels: Array) -> None:
        """Warn of the rows that `predict` has left in no cluster. Lazy labels cannot be counted."""
        if GEOMETRIES[self.metric].on_sphere and not is_lazy(labels):
            unlabelled = as_array(labels) == NO_CLUSTER
            warn_of_zero_rows(int(unlabelled.sum()) if any_true(unlabelled) else 0, self.metric)

    def distances(self, rows: Input, labels: np.ndarray | None = None) -> Array:
        """The distance from each row to its nearest centre, or else to that of its label.

        With `labels`, the rows may not be a Dask collection.
        """
        centres = self.float64_centres()
        compute = partial(own_distances, centres=centres, metric=self.metric, labels=labels)
        return rows.per_row(self._after_scaling(compute), dtype=self._dtype_of_distances)

    def transform(self, rows: Input) -> Array:
        """The distance from each row to each centre."""
        compute = partial(all_distances, centres=self.float64_centres(), metric=self.metric)
        return rows.per_row(
            self._after_scaling(compute), dtype=self._dtype_of_distances, width=self.n_clusters
        )

    def inertia_of(self, rows: Input) -> float:
        """The weighted sum of the rows' costs at their nearest centres."""
        source = rows.source if self.scaling is None else self.scaling.applied_to(rows.source)
        return objective(source, self.float64_centres(), self.metric) * rows.weight_scale

    def _after_scaling(self, compute: PerRow) -> PerRow:
        return compute if self.scaling is None else partial(_on_z_scores, compute, self.scaling)

    @property
    def _dtype_of_distances(self) -> str | None:
        """None where it follows the rows' dtype."""
        return None if self.scaling is None else "float64"

    def float64_centres(self) -> Array:
        """The centres in the precision in which labels are decided."""
        return self.centres.astype("float64")

    def with_labelling(self, result: Fit, rows: Input) -> Self:
        """A copy with the labels of `result`, which has these centres, and their figures."""
        scale = rows.weight_scale
        within, total = _sums_of_squares(result, rows, self.metric)
        return replace(
            self,
            labels=self.predict(rows, known=result.labels),
            inertia=float(result.best.within.sum() * scale),
            withinss=within * scale,
            betweenss=total * scale - float(within.sum() * scale),
            totss=total * scale,
            cluster_sizes=to_host(result.best.sums.counts[0]).copy(),
        )


def _on_z_scores(compute: PerRow, scaling: Scaling, source: RowSource) -> Array:
    return compute(scaling.applied_to(source))


def _sums_of_squares(result: Fit, rows: Input, metric: str) -> tuple[Array, float]:
    """WithinSS of each cluster, and TotalSS. They are squared Euclidean under every metric."""
    if metric == "euclidean":
        return result.best.within, result.total
    source = weightless(rows.source, result.zero_rows, GEOMETRIES[metric])
    if result.labels is None:  # they stay with the rows, on a cluster
        within, total = squares_at(source, result.best.centres, metric)
    else:
        within, total = sums_of_squares(source, result.labels, len(result.best.within))
    return to_host(within), total


def warn_of_zero_rows(count: int, metric: str) -> None:
    """Say how many rows the cosine or correlation metric has left out, if any."""
    if count:
        rows = "1 row is" if count == 1 else f"{count:,} rows are"
        warnings.warn(
            f"{rows} {GEOMETRIES[metric].distance.undefined_for}, which has no direction under the "
            f"{metric} metric. Such a row has no influence on the centres, and gets the label "
            f"{NO_CLUSTER}.",
            stacklevel=stack_level_of_user(),
        )


def check_metric(metric: str, X: RowsLike) -> None:
    """Refuse a metric that K-means does not have for this X."""
    check_choice("metric", metric, GEOMETRIES)
    if metric not in METRICS_WITH_MEANS and is_sparse(X):
        raise ValueError("Sparse X takes 'euclidean', 'cosine' and 'correlation', not 'cityblock'.")
