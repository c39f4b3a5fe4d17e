"""For each kind of case in the sweep, gpuclust's call and those of its peers."""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

import faiss
import fastcluster
import numpy as np
import pandas as pd
import quitefastmst
from scipy.cluster import hierarchy
from scipy.spatial import KDTree, distance
from sklearn import cluster, datasets, metrics, neighbors

import gpuclust
from benchmarks.kmeans_peers import faiss_lloyd
from gpuclust.bench.families import generate

Calls = tuple[Callable[[], Any], dict[str, Callable[[], Any]]]
Make = Callable[[], Any]
_FORMS = {"": np.asarray, "Fortran": np.asfortranarray, "frame": pd.DataFrame}


@cache
def _real(name: str) -> np.ndarray:
    if name == "photo":
        return datasets.load_sample_image("china.jpg").reshape(-1, 3).astype("float64")
    return getattr(datasets, f"load_{name}")().data


def rows(spec: str, seed: int) -> Any:
    """From words such as "noise 1000x8 float32 Fortran", or "digits"."""
    kind, *rest = spec.split()
    if not rest:
        return _real(kind)
    (n, d), dtype = map(int, rest[0].split("x")), "float32" if "float32" in rest else "float64"
    return _FORMS[rest[-1] if rest[-1] in _FORMS else ""](
        generate(kind, n, d, dtype, 12, seed=seed)
    )


def matrix(function: str, metric: str, make: Make) -> Calls:
    X, options = make(), {"p": 3} if metric == "minkowski" else {}
    X = X > 0 if metric == "jaccard" else X.round() if metric == "hamming" else X
    Y = X[::-1].copy()
    if function == "pdist":
        peers = {"SciPy": lambda: distance.pdist(X, metric, **options)}
        return lambda: gpuclust.pdist(X, metric, **options), peers
    sides = (X, Y) if function == "cdist" else (X, X)
    peers = {"scikit-learn": lambda: metrics.pairwise_distances(*sides, metric, **options)}
    if X.shape[1] < 200 or metric not in ("euclidean", "cosine"):
        peers["SciPy"] = lambda: distance.cdist(*sides, metric, **options)
    return lambda: getattr(gpuclust, function)(*sides, metric, **options), peers


def nearest(k: int, metric: str, make: Make) -> Calls:
    X = make()
    model = neighbors.NearestNeighbors(n_neighbors=k, metric=metric, n_jobs=-1)
    peers = {"scikit-learn": lambda: model.fit(X).kneighbors()}
    if metric == "euclidean" and X.shape[1] <= 8:
        peers["SciPy"] = lambda: KDTree(X).query(X, k + 1, workers=-1)
    if metric == "euclidean" and X.dtype == np.float32:
        peers["faiss"] = lambda: faiss.knn(X, X, k + 1)
    return lambda: gpuclust.nearest(X, k=k, metric=metric), peers


def kmeans(how: str, k: int, make: Make) -> Calls:
    X = make()
    seeds = np.asarray(X)[:: len(X) // k][:k]
    lloyd = {"init": seeds, "n_init": 1, "max_iter": 10, "tol": 0}

    def call(module: Any) -> Callable[[], Any]:
        if how in ("default", "lloyd"):
            return lambda: module.KMeans(
                k, random_state=1, **(lloyd if how == "lloyd" else {})
            ).fit(X)
        if how == "minibatch":
            return lambda: module.MiniBatchKMeans(k, random_state=1).fit(X)
        if how == "partial_fit":
            return partial(module.MiniBatchKMeans(k, random_state=1).partial_fit(X).partial_fit, X)
        if how == "seeds":
            return lambda: module.kmeans_plusplus(X, k, random_state=1)
        model = module.KMeans(k, **(lloyd | {"max_iter": 1})).fit(X)
        if how == "distances" and module is not gpuclust:
            return lambda: model.transform(X).min(axis=1)
        return (
            partial(model.predict, X[:1]) if how == "one row" else partial(getattr(model, how), X)
        )

    peers = {"scikit-learn": call(cluster)}
    if how not in ("minibatch", "partial_fit", "seeds"):
        peers["scikit-learn-intelex"] = call(import_module("sklearnex.cluster"))
    if how == "lloyd" and seeds.dtype == np.float32:
        peers["faiss"] = lambda: faiss_lloyd(X, seeds, 10, None)
    return call(gpuclust), peers


def linkage(method: str, metric: str, make: Make) -> Calls:
    X = distance.pdist(make()) if metric == "condensed" else make()
    metric, peers = "euclidean" if metric == "condensed" else metric, {}
    if X.ndim == 1 or len(X) <= 6000:
        peers["SciPy"] = lambda: hierarchy.linkage(X, method, metric)
        peers["fastcluster"] = lambda: fastcluster.linkage(X, method, metric)
    if X.ndim == 2 and method in ("single", "ward") and len(X) <= 25_000:
        peers["fastcluster, vector"] = lambda: fastcluster.linkage_vector(X, method, metric)
    if X.ndim == 2 and X.shape[1] > 1 and (method, metric) == ("single", "euclidean"):
        peers["quitefastmst"] = lambda: quitefastmst.mst_euclid(np.asarray(X))
    return lambda: gpuclust.linkage(X, method, metric), peers


def same_call(name: str, module: Any, make: Make) -> Calls:
    X = make()
    labels = np.arange(len(X)) % 7
    if name == "cut_tree":
        Z = gpuclust.linkage(X, "ward")
        return lambda: gpuclust.cut_tree(Z, 7), {
            "SciPy": lambda: hierarchy.fcluster(Z, 7, "maxclust")
        }
    if name == "AgglomerativeClustering":
        ours, theirs = (partial(getattr(m, name)(5).fit, X) for m in (gpuclust, module))
    else:
        ours, theirs = (partial(getattr(m, name), X, labels) for m in (gpuclust, module))
    return ours, {"scikit-learn": theirs}


def batched(batches: int, make: Make) -> Calls:
    X = make()
    X = np.stack([np.roll(X, shift, axis=0) for shift in range(batches)])
    peers = {
        "SciPy": lambda: np.stack([distance.cdist(rows, rows) for rows in X]),
        "scikit-learn": lambda: np.stack([metrics.pairwise_distances(rows) for rows in X]),
    }
    return lambda: gpuclust.cdist(X, X), peers


def sum_of_squares(make: Make) -> Calls:
    X = make()
    labels = np.arange(len(X)) % 7

    def in_numpy() -> Any:
        parts = (X[labels == label] for label in np.unique(labels))
        return [len(part) * part.var(axis=0).sum() for part in (*parts, X)]

    return lambda: gpuclust.sum_of_squares(X, labels), {"NumPy": in_numpy}


def choose_k(make: Make) -> Calls:
    """The peers' loop has the same restarts and scores, but no test for structure."""
    X = make()

    def loop(module: Any) -> None:
        for k in range(2, 11):
            labels = module.KMeans(k, n_init=3, random_state=1).fit_predict(X)
            metrics.silhouette_score(X, labels, sample_size=5000, random_state=1)
            metrics.calinski_harabasz_score(X, labels)
            metrics.davies_bouldin_score(X, labels)

    intel = import_module("sklearnex.cluster")
    peers = {"scikit-learn": partial(loop, cluster), "scikit-learn-intelex": partial(loop, intel)}
    return lambda: gpuclust.choose_k(X, range(2, 11)), peers


def approximate_linkage(make: Make) -> Calls:
    X = make()

    def in_two_steps() -> Any:
        model = cluster.MiniBatchKMeans(2000, random_state=1).fit(X)
        return fastcluster.linkage(model.cluster_centers_, "ward")

    return lambda: gpuclust.approximate_linkage(X), {"scikit-learn, fastcluster": in_two_steps}
