"""The clustering methods, each giving the same record."""

import sys
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

import gpuclust


@dataclass(frozen=True)
class Clustering:
    """Labels from 0, with their sums of squares."""

    title: str
    labels: np.ndarray
    within: np.ndarray
    between: float
    total: float


def settings(backend: str | None) -> AbstractContextManager[Any]:
    """The library's configuration for a command: the backend, and progress on a terminal."""
    return gpuclust.config(backend=backend, progress=sys.stderr.isatty())


def by_kmeans(X: np.ndarray, k: int, *, restarts: int, seed: int) -> Clustering:
    """The best of several runs of K-means."""
    model = gpuclust.KMeans(n_clusters=k, n_init=restarts, random_state=seed).fit(X)
    title = f"K-means, k={k} (restarts: {restarts}, seed: {seed})"
    return Clustering(title, model.labels_, model.withinss_, model.betweenss_, model.totss_)


def by_linkage(X: np.ndarray, k: int, *, method: str, metric: str) -> Clustering:
    """A hierarchy, cut into k clusters."""
    labels = gpuclust.cut_tree(gpuclust.linkage(X, method, metric), n_clusters=k)[:, 0]
    squares = gpuclust.sum_of_squares(X, labels)
    title = f"{method.capitalize()} linkage, k={k} (metric: {metric})"
    return Clustering(title, labels, squares.within, squares.between, squares.total)
