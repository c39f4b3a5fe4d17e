"""The other K-means libraries, each returning its centres and the iterations that it ran."""

import os
from importlib import import_module
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from gpuclust import KMeans

Result = tuple[Any, ...]  # centres, iterations, and then a note if it chose its seeds


def estimator(module: str, X: np.ndarray, k: int, **options: Any) -> Result:
    kind = KMeans if module == "gpuclust" else import_module(module).KMeans
    model = kind(k, **options).fit(X)
    return model.cluster_centers_, int(model.n_iter_)


def import_faiss(blas: str | None) -> Any:
    """faiss's own OpenBLAS may not know this processor, so it is also timed with a named kernel."""
    if blas:
        os.environ["OPENBLAS_CORETYPE"] = blas
    return import_module("faiss")


def faiss_lloyd(X: np.ndarray, seeds: np.ndarray, iterations: int, blas: str | None) -> Result:
    X, (k, d) = X.astype("float32", copy=False), seeds.shape
    model = import_faiss(blas).Kmeans(d, k, niter=iterations, max_points_per_centroid=len(X))
    model.train(X, init_centroids=seeds.astype("float32"))
    model.index.search(X, 1)
    return model.centroids, len(model.iteration_stats)


def superkmeans(X: np.ndarray, k: int, iterations: int) -> Result:
    """It is approximate, and takes no seeds. Sampling and its hierarchy are turned off."""
    X = X.astype("float32", copy=False)
    whole = {"hierarchical": False, "sampling_fraction": 1.0, "max_points_per_cluster": len(X)}
    kind = import_module("superkmeans").SuperKMeans
    model = kind(k, X.shape[1], iters=iterations, early_termination=False, **whole)
    centres = model.train(X)
    model.assign_training_points(X, centres)
    return centres, len(model.iteration_stats), "its own"


def objective(X: np.ndarray, centres: np.ndarray) -> float:
    """The float64 sum of squares about the nearest centres."""
    origin, total = X.mean(axis=0, dtype="float64"), 0.0
    centres = centres - origin
    for start in range(0, len(X), 4096):
        rows = X[start : start + 4096] - origin
        if X.shape[1] < 16:
            total += cdist(rows, centres, "sqeuclidean").min(axis=1).sum()
        else:
            scores = (centres**2).sum(axis=1) - 2 * rows @ centres.T
            total += ((rows - centres[scores.argmin(axis=1)]) ** 2).sum()
    return float(total)


def score(X: np.ndarray, result: Result) -> dict[str, Any]:
    return dict(
        zip(
            ("objective", "iterations", "seeds"),
            (objective(X, result[0]), *result[1:]),
            strict=False,
        )
    )
