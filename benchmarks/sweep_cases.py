"""The sweep's cases: a name, and a function that makes gpuclust's call and the peers' calls."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from typing import Any

import fastcluster
import numpy as np
import pandas as pd
import quitefastmst
from scipy.cluster import hierarchy
from scipy.spatial import KDTree, distance
from sklearn import cluster, datasets, metrics, neighbors

import gpuclust
from gpuclust.bench.families import generate
from gpuclust.formulas.metrics import NAMES

Calls = tuple[Callable[[], Any], dict[str, Callable[[], Any]]]
_FORMS = {"": np.asarray, "Fortran": np.asfortranarray, "frame": pd.DataFrame}


@cache
def _real(name: str) -> np.ndarray:
    if name == "photo":
        return datasets.load_sample_image("china.jpg").reshape(-1, 3).astype("float64")
    return getattr(datasets, f"load_{name}")().data


def _rows(spec: str) -> Any:
    """From words such as "noise 1000x8 float32 Fortran", or "digits"."""
    kind, *rest = spec.split()
    if not rest:
        return _real(kind)
    (n, d), dtype = map(int, rest[0].split("x")), "float32" if "float32" in rest else "float64"
    return _FORMS[rest[-1] if rest[-1] in _FORMS else ""](generate(kind, n, d, dtype, 12, seed=88))


def _matrix(function: str, metric: str, spec: str) -> Calls:
    X, options = _rows(spec), {"p": 3} if metric == "minkowski" else {}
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


def _nearest(k: int, metric: str, spec: str) -> Calls:
    X = _rows(spec)
    model = neighbors.NearestNeighbors(n_neighbors=k, metric=metric, n_jobs=-1)
    peers = {"scikit-learn": lambda: model.fit(X).kneighbors()}
    if metric == "euclidean" and X.shape[1] <= 8:
        peers["SciPy"] = lambda: KDTree(X).query(X, k + 1, workers=-1)
    return lambda: gpuclust.nearest(X, k=k, metric=metric), peers


def _kmeans(how: str, k: int, spec: str) -> Calls:
    X = _rows(spec)
    seeds = np.asarray(X)[:: len(X) // k][:k]
    lloyd = {"init": seeds, "n_init": 1, "max_iter": 10, "tol": 0}

    def call(module: Any) -> Callable[[], Any]:
        if how in ("default", "lloyd"):
            return lambda: module.KMeans(
                k, random_state=1, **(lloyd if how == "lloyd" else {})
            ).fit(X)
        if how == "minibatch":
            return lambda: module.MiniBatchKMeans(k, random_state=1).fit(X)
        if how == "seeds":
            return lambda: module.kmeans_plusplus(X, k, random_state=1)
        model = module.KMeans(k, **(lloyd | {"max_iter": 1})).fit(X)
        return (
            partial(model.predict, X[:1]) if how == "one row" else partial(getattr(model, how), X)
        )

    peers = {"scikit-learn": call(cluster)}
    if how not in ("minibatch", "seeds"):
        peers["scikit-learn-intelex"] = call(import_module("sklearnex.cluster"))
    return call(gpuclust), peers


def _linkage(method: str, metric: str, spec: str) -> Calls:
    X = distance.pdist(_rows(spec)) if metric == "condensed" else _rows(spec)
    metric, peers = "euclidean" if metric == "condensed" else metric, {}
    if X.ndim == 1 or len(X) <= 5000:
        peers["SciPy"] = lambda: hierarchy.linkage(X, method, metric)
        peers["fastcluster"] = lambda: fastcluster.linkage(X, method, metric)
    if X.ndim == 2 and method in ("single", "ward") and len(X) <= 20_000:
        peers["fastcluster, vector"] = lambda: fastcluster.linkage_vector(X, method, metric)
    if X.ndim == 2 and X.shape[1] > 1 and (method, metric) == ("single", "euclidean"):
        peers["quitefastmst"] = lambda: quitefastmst.mst_euclid(np.asarray(X))
    return lambda: gpuclust.linkage(X, method, metric), peers


def _same_call(name: str, module: Any, spec: str) -> Calls:
    X = _rows(spec)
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


def _listed() -> Iterator[tuple[Any, ...]]:
    for metric in NAMES:
        yield _matrix, "cdist", metric, "noise 1500x20"
        yield _matrix, "pdist", metric, "blobs 700x150 float32"
    for metric in ("euclidean", "cosine"):
        for spec in (
            "noise 3000x1000",
            "embeddings 3000x1000 float32",
            "noise 4000x2",
            "noise 100x50",
        ):
            if spec != "noise 4000x2" or metric == "euclidean":
                yield from ((_matrix, f, metric, spec) for f in ("cdist", "pairwise_distances"))
        yield _matrix, "pairwise_distances", metric, "digits"
    yield from ((_matrix, "cdist", "euclidean", f"blobs 2000x30 {f}") for f in ("Fortran", "frame"))
    for k, spec in [
        (1, "noise 300000x2"),
        (10, "blobs 50000x3"),
        (5, "noise 20000x8"),
        (10, "digits"),
    ]:
        yield _nearest, k, "euclidean", spec
    yield _nearest, 100, "euclidean", "noise 10000x40 float32"
    yield _nearest, 5, "cosine", "embeddings 8000x500 float32"
    yield _nearest, 3, "cityblock", "blobs 6000x30"
    fits = [
        (3, "iris"),
        (10, "digits"),
        (2, "noise 100x1"),
        (5, "blobs 3000x10 frame"),
        (32, "photo"),
    ]
    fits += [(2, "blobs 1000000x1"), (7, "blobs 300000x20 Fortran"), (12, "embeddings 10000x1000")]
    fits += [(300, "noise 20000x6 float32")]
    for how in ("default", "lloyd"):
        yield from ((_kmeans, how, k, spec) for k, spec in fits)
    yield _kmeans, "lloyd", 4096, "embeddings 30000x50 float32"
    for how in ("predict", "transform", "score", "minibatch", "seeds"):
        yield from (
            (_kmeans, how, k, s) for k, s in [(10, "digits"), (20, "blobs 200000x24 float32")]
        )
    yield from ((_kmeans, "one row", k, "noise 5000x64") for k in (8, 4096))
    for method in ("single", "complete", "average", "ward"):
        for spec in (
            "iris",
            "digits",
            "noise 700x1",
            "noise 1100x2",
            "blobs 4000x5 frame",
            "noise 1500x1000",
        ):
            yield _linkage, method, "euclidean", spec
        yield _linkage, method, "condensed", "blobs 3500x9"
    yield from ((_linkage, "single", "euclidean", f"blobs 200000x{d}") for d in (2, 3, 6))
    yield _linkage, "ward", "euclidean", "embeddings 15000x7 float32"
    yield _linkage, "weighted", "euclidean", "noise 4000x9"
    yield from (
        (_linkage, "average", m, "embeddings 4000x60") for m in ("cityblock", "correlation")
    )
    yield from ((_same_call, "cut_tree", hierarchy, s) for s in ("digits", "noise 100000x2"))
    yield _same_call, "AgglomerativeClustering", cluster, "digits"
    yield from (
        (_same_call, "silhouette_score", metrics, s) for s in ("iris", "digits", "noise 4000x600")
    )
    for name in ("calinski_harabasz_score", "davies_bouldin_score"):
        yield from ((_same_call, name, metrics, s) for s in ("digits", "noise 500000x10 float32"))


def cases() -> Iterator[tuple[str, Callable[[], Calls]]]:
    for make, *arguments in _listed():
        words = [str(a) for a in arguments if isinstance(a, str | int)]
        family = [] if make in (_matrix, _same_call) else [make.__name__.strip("_")]
        yield ", ".join(family + words), partial(make, *arguments)
