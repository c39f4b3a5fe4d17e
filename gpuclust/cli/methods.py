"""The clustering methods, each giving the same record."""

import sys
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

import gpuclust
from gpuclust.selection.choice import Choice
from gpuclust.selection.choose import RESTARTS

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
    model: Any = None  # of K-means


def settings(backend: str | None) -> AbstractContextManager[Any]:
    """The library's configuration for a command: the backend, and progress on a terminal."""
    return gpuclust.config(backend=backend, progress=sys.stderr.isatty())


def by_kmeans(
    X: Any, k: int | None, *, restarts: int | None = None, seed: int = 0, **choosing: Any
) -> Clustering:
    """The best of several runs of K-means. Without k, `choose_k` picks it."""
    restarts = restarts or (RESTARTS if k is None else _RESTARTS)
    if k is None:
        choice = gpuclust.choose_k(X, n_init=restarts, random_state=seed, **choosing)
        model = choice.best_model
    else:
        choice, model = None, gpuclust.KMeans(k, n_init=restarts, random_state=seed).fit(X)
    title = f"K-means, k={model.n_clusters} (restarts: {restarts}, seed: {seed})"
    squares = model.withinss_, model.betweenss_, model.totss_
    return Clustering(title, np.asarray(model.labels_), *squares, choice, model=model)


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
