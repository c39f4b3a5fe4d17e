"""The clustering methods, each giving the same record."""

import sys
import warnings
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

import gpuclust
from gpuclust.backend.arrays import to_host
from gpuclust.data.opening import opened
from gpuclust.kmeans.fit import MAX_ITER, TYPICAL_ITERATIONS, Job, fit
from gpuclust.selection.choice import Choice
from gpuclust.selection.choose import RESTARTS
from gpuclust.tables.text import count

_RESTARTS = 10  # for a given k


@dataclass(frozen=True)
class Clustering:
    """Labels from 0, with their sums of squares."""

    title: str
    labels: np.ndarray
    within: np.ndarray
    between: float
    total: float
    choice: Choice | None = None  # if k was chosen
    tree: np.ndarray | None = None
    metric: str = "euclidean"
    model: Any = None  # of K-means on rows that are not in memory


def settings(backend: str | None) -> AbstractContextManager[Any]:
    """The library's configuration for a command: the backend, and progress on a terminal."""
    return gpuclust.config(backend=backend, progress=sys.stderr.isatty())


def by_kmeans(
    X: Any, k: int | None, *, restarts: int | None = None, seed: int = 0, **choosing: Any
) -> Clustering:
    """The best of several runs of K-means. Without k, `choose_k` picks it."""
    restarts, choice, model = restarts or (RESTARTS if k is None else _RESTARTS), None, None
    if k is None:
        refit = not isinstance(X, np.ndarray)
        choice = gpuclust.choose_k(X, n_init=restarts, random_state=seed, refit=refit, **choosing)
        k, model = choice.best_k, choice.best_model
    if isinstance(X, np.ndarray):
        labels = _fitted_labels(X, k, restarts, seed) if choice is None else choice.labels
        within, between, total = gpuclust.sum_of_squares(X, labels)
    else:
        model = model or gpuclust.KMeans(k, n_init=restarts, random_state=seed).fit(X)
        labels, within = np.asarray(model.labels_), model.withinss_
        between, total = model.betweenss_, model.totss_
    title = f"K-means, k={k} (restarts: {restarts}, seed: {seed})"
    return Clustering(title, labels, within, between, total, choice, model=model)


def _fitted_labels(X: np.ndarray, k: int, restarts: int, seed: int) -> np.ndarray:
    """Those of `KMeans`, whose import of scikit-learn takes longer than most fits."""
    random = np.random.RandomState(seed)
    with opened(X, None, "auto", k * restarts * TYPICAL_ITERATIONS) as (source, _):
        (result,) = fit(source, Job((k,), "k-means++", restarts, MAX_ITER, 0.0, random, True))
        labels = to_host(result.labels)
    used = np.bincount(labels) > 0
    if (found := used.sum()) < k:
        message = f"{k} clusters cannot be made from {count(found, 'distinct row')}."
        warnings.warn(message, stacklevel=2)
        return (used.cumsum() - 1)[labels]
    return labels


def by_linkage(
    X: np.ndarray, k: int | None, *, method: str, metric: str, ks: Any = None, seed: int = 0
) -> Clustering:
    """A hierarchy, cut into k clusters. Without k, `choose_k` picks it."""
    tree, choice = gpuclust.linkage(X, method, metric), None
    if k is None:
        choice = gpuclust.choose_k(X, ks, tree=tree, random_state=seed)
        k = choice.best_k
    labels = gpuclust.cut_tree(tree, n_clusters=k)[:, 0]
    within, between, total = gpuclust.sum_of_squares(X, labels)
    title = f"{method.capitalize()} linkage, k={k} (metric: {metric})"
    return Clustering(title, labels, within, between, total, choice, tree, metric)
