"""The clustering methods, each giving the same record.

They use no estimator, because importing scikit-learn takes longer than most fits.
"""

import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.random import RandomState

import gpuclust
from gpuclust.backend.arrays import Array, UserArray
from gpuclust.data.inputs import RowsLike
from gpuclust.formulas.metrics import find_metric
from gpuclust.kmeans.sizes.limits import NO_LIMITS, SizeLimits
from gpuclust.kmeans.zero_rows import NO_CLUSTER
from gpuclust.models.fitted import FittedKMeans
from gpuclust.models.kmeans import KMeansFitter
from gpuclust.models.medoids import FittedKMedoids
from gpuclust.scores.squares import SumOfSquares, sum_of_squares
from gpuclust.selection.choice import Choice
from gpuclust.selection.chooser import RESTARTS as RESTARTS_FOR_EACH_K
from gpuclust.selection.chooser import Chooser
from gpuclust.tables.text import count

_RESTARTS_FOR_GIVEN_K = 10
_SILHOUETTE_ROWS = 5000  # as in the picture of the silhouettes


@dataclass(frozen=True)
class Clustering:
    """Labels from 0, with their sums of squares. A row that has no direction has the label -1."""

    title: str
    labels: Array
    squares: SumOfSquares | None  # None for gaps, categories, and centres under another metric
    choice: Choice | None = None  # if k was chosen
    tree: Array | None = None  # if the clusters are a cut of one
    metric: str = "euclidean"
    model: FittedKMeans | FittedKMedoids | None = None  # unless they are a cut
    parameters: Mapping[str, object] = field(default_factory=dict)  # of a saved estimator
    inertia: float | None = None  # the sum of the distances, in place of sums of squares
    silhouette: float | None = None  # the mean, likewise

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1 if self.squares is None else len(self.squares.within)


# A function such as `by_kmeans`, with its options bound. It takes the rows, and k or None.
Method: TypeAlias = Callable[[RowsLike, int | None], Clustering]


def configured(backend: str | None) -> AbstractContextManager[None]:
    """The library's configuration for a command: the backend, and progress on a terminal."""
    return gpuclust.config(backend=backend, progress=sys.stderr.isatty())


def by_kmeans(
    X: RowsLike,
    k: int | None,
    *,
    metric: str = "euclidean",
    restarts: int | None = None,
    seed: int = 0,
    ks: range | None = None,
    gap: bool = False,
    limits: SizeLimits = NO_LIMITS,
) -> Clustering:
    """The best of several runs of K-means. Without k or `limits`, `choose_k` picks k."""
    if k is None:
        restarts = restarts or RESTARTS_FOR_EACH_K
        choice, model = _chosen(X, Chooser(ks=ks, metric=metric, n_init=restarts, gap=gap), seed)
        k = choice.best_k
        labels = np.asarray(choice.labels)
    else:
        restarts = restarts or _RESTARTS_FOR_GIVEN_K
        choice = None
        fitter = KMeansFitter(n_clusters=k, metric=metric, n_init=restarts, limits=limits)
        model = _fitted(X, fitter, seed)
        labels = np.asarray(model.labels)
    if isinstance(X, np.ndarray):
        model, labels = _without_empty_clusters(model, labels)
    named = "" if metric == "euclidean" else f"metric: {metric}, "
    title = f"K-means, k={k}{_describe_limits(limits)} ({named}restarts: {restarts}, seed: {seed})"
    parameters = {"n_clusters": model.n_clusters, "n_init": restarts, "random_state": seed}
    parameters |= limits.given()
    clustering = Clustering(title, labels, None, choice, None, metric, model, parameters)
    return _with_figures(clustering, model, X)


def _with_figures(clustering: Clustering, model: FittedKMeans, X: RowsLike) -> Clustering:
    """With sums of squares, or under another metric the figures that suit it."""
    labels = clustering.labels
    if model.metric == "euclidean":
        if isinstance(X, np.ndarray):
            return replace(clustering, squares=sum_of_squares(X, labels))
        return replace(clustering, squares=model.sums_of_squares())
    silhouette = None
    if isinstance(X, np.ndarray):
        silhouette = mean_silhouette(*labelled_rows(X, labels), model.metric)
    parameters = {**clustering.parameters, "metric": model.metric}
    return replace(clustering, parameters=parameters, inertia=model.inertia, silhouette=silhouette)


def labelled_rows(X: UserArray, labels: Array) -> tuple[UserArray, Array]:
    """Without the rows that are in no cluster."""
    is_labelled = labels != NO_CLUSTER
    return (X, labels) if is_labelled.all() else (X[is_labelled], labels[is_labelled])


def _describe_limits(limits: SizeLimits) -> str:
    least, most = limits
    if most is None:
        return f", sizes from {least:,}" if least else ""
    return f", sizes {least:,} to {most:,}" if least else f", sizes up to {most:,}"


def _chosen(X: RowsLike, chooser: Chooser, seed: int) -> tuple[Choice, FittedKMeans]:
    with chooser.opened(X) as rows:
        choice, refitted = chooser.choose(rows, RandomState(seed), refit=True)
    assert refitted is not None
    return choice, refitted.model


def _fitted(X: RowsLike, fitter: KMeansFitter, seed: int) -> FittedKMeans:
    with fitter.opened(X) as rows:
        model = fitter.fit(rows, RandomState(seed))
    if model.n_empty:
        distinct = count(model.n_clusters - model.n_empty, "distinct row")
        warnings.warn(f"{model.n_clusters} clusters cannot be made from {distinct}.", stacklevel=2)
    return model


def _without_empty_clusters(model: FittedKMeans, labels: Array) -> tuple[FittedKMeans, Array]:
    is_used = np.bincount(labels[labels != NO_CLUSTER], minlength=model.n_clusters) > 0
    if is_used.all():
        return model, labels
    new_labels = np.where(labels == NO_CLUSTER, NO_CLUSTER, (is_used.cumsum() - 1)[labels])
    smaller = replace(
        model,
        centres=model.centres[is_used],
        labels=new_labels,
        withinss=model.sums_of_squares().within[is_used],
        cluster_sizes=np.bincount(new_labels[new_labels != NO_CLUSTER]),
    )
    return smaller, new_labels


def save_model(
    path: Path,
    model: FittedKMeans | FittedKMedoids,
    parameters: Mapping[str, object],
    currencies: Sequence[str | None] = (),
) -> None:
    """Write the model as its estimator would, with its columns' currencies if any has one."""
    # These import pydantic, which a run without --save should not have to wait for.
    from gpuclust.storage import kmeans, medoids
    from gpuclust.storage.document import write_model

    stored = (
        kmeans.to_stored(model, "KMeans", parameters)
        if isinstance(model, FittedKMeans)
        else medoids.to_stored(model, parameters)
    )
    if any(currencies):
        stored = stored.model_copy(update={"currencies": list(currencies)})
    write_model(stored, path)


def by_linkage(
    X: UserArray, k: int | None, *, method: str, metric: str, ks: range | None = None, seed: int = 0
) -> Clustering:
    """A hierarchy of rows in memory, cut into k clusters. Without k, `choose_k` picks it."""
    own_metric = find_metric(metric, {})
    allows_gaps = own_metric is not None and own_metric.least_common > 0
    tree = gpuclust.linkage(X, method, metric)
    choice = None
    if k is None:
        choice = gpuclust.choose_k(X, ks, metric=metric, tree=tree, random_state=seed)
        k = choice.best_k
    labels = gpuclust.cut_tree(tree, n_clusters=k)[:, 0]
    title = f"{method.capitalize()} linkage, k={k} (metric: {metric})"
    if not allows_gaps:
        return Clustering(title, labels, sum_of_squares(X, labels), choice, tree, metric)
    silhouette = mean_silhouette(X, labels, metric)
    return Clustering(title, labels, None, choice, tree, metric, silhouette=silhouette)


def mean_silhouette(X: UserArray, labels: Array, metric: str) -> float | None:
    """That of a sample, if there are many rows. None if there are too few clusters, or too many."""
    if not 0 < labels.max() < len(labels) - 1:
        return None
    return gpuclust.silhouette_score(
        X, labels, metric=metric, sample_size=_SILHOUETTE_ROWS, random_state=0
    )
