"""The sweep's K-means, K-medoids and choices of k."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn import cluster, metrics, preprocessing

import gpuclust
from benchmarks.case import Contestant, Prepared
from benchmarks.suites import Options
from benchmarks.suites.kmeans_peers import INTEL, OURS, SKLEARN, faiss_lloyd, lloyd
from benchmarks.suites.sweep_inputs import Call, Entry, Table, imported

# The tasks that are not those of `KMeans`, and that scikit-learn-intelex lacks.
_OTHER_NAMES = {
    "minibatch": "MiniBatchKMeans",
    "partial_fit": "MiniBatchKMeans, partial_fit",
    "seeds": "kmeans_plusplus",
}
_ITERATIONS = 10
_KS = range(2, 11)


def _spaced_rows(X: Any, k: int) -> np.ndarray:
    places = slice(0, X.shape[0] // k * k, X.shape[0] // k)
    return X[places].toarray() if sparse.issparse(X) else np.asarray(X)[places]


def _task(module_name: str, task: str, k: int, X: Any) -> Callable[[], Any]:
    module = import_module(module_name)
    if task == "default":
        return lambda: module.KMeans(k, random_state=1).fit(X)
    if task == "minibatch":
        return lambda: module.MiniBatchKMeans(k, random_state=1).fit(X)
    if task == "partial_fit":
        started = module.MiniBatchKMeans(k, random_state=1).partial_fit(X)
        return partial(started.partial_fit, X)
    if task == "seeds":
        return lambda: module.kmeans_plusplus(X, k, random_state=1)

    from_seeds = partial(module.KMeans, k, init=_spaced_rows(X, k), n_init=1, tol=0)
    if task == "lloyd":
        return lambda: from_seeds(max_iter=_ITERATIONS, random_state=1).fit(X)
    model = from_seeds(max_iter=1).fit(X)
    if task == "one row":
        return partial(model.predict, X[:1])
    if task == "distances" and module_name != OURS:
        return lambda: model.transform(X).min(axis=1)
    return partial(getattr(model, task), X)


def _kmeans(task: str, k: int, table: Table) -> Call:
    """A kind of fit, or a method of a fitted model."""

    def in_module(module_name: str) -> Prepared:
        return Prepared(partial(_task, module_name, task, k))

    peers = {"scikit-learn": in_module(SKLEARN)}
    if task not in _OTHER_NAMES:
        peers["scikit-learn-intelex"] = in_module(INTEL)
    if task == "lloyd" and table.is_float32 and not table.is_sparse:
        peers["faiss"] = imported(
            "faiss", lambda _, X: faiss_lloyd(X, _spaced_rows(X, k), _ITERATIONS, None)
        )
    name = _OTHER_NAMES.get(task, f"KMeans, {task}")
    score = _objective if task == "default" else None
    return Call(f"{name}, {k}", in_module(OURS), peers, score=score)


def _objective(X: Any, model: Any) -> float:
    """WithinSS of a model's labels, in float64."""
    return float(gpuclust.sum_of_squares(X, model.labels_).within.sum())


def _with_either_kmeans(call: Callable[[ModuleType, Any], Any]) -> dict[str, Contestant]:
    return {"scikit-learn": partial(call, cluster), "scikit-learn-intelex": imported(INTEL, call)}


def _unit_rows(X: Any, metric: str) -> Any:
    """The peers' K-means is Euclidean. On these rows it is near to that of the metric."""
    if metric == "correlation":
        X = X - X.mean(axis=1, keepdims=True)
    return X if metric == "euclidean" else preprocessing.normalize(X)


def _by_angle(metric: str, k: int, _: Table) -> Call:
    return Call(
        f"KMeans, default, {k}, {metric}",
        ours=lambda X: gpuclust.KMeans(k, metric=metric, random_state=1).fit(X),
        peers=_with_either_kmeans(
            lambda module, X: module.KMeans(k, random_state=1).fit(_unit_rows(X, metric))
        ),
    )


def _limited(k: int, table: Table) -> Call:
    options = {"size_max": 11 * table.n // (10 * k) + 1, "random_state": 1}

    def peer(module: ModuleType, X: np.ndarray) -> Any:
        return module.KMeansConstrained(k, n_init=1, **options).fit(X)

    return Call(
        f"KMeans, limited sizes, {k}",
        ours=lambda X: gpuclust.KMeans(k, **options).fit(X),
        peers={"k-means-constrained": imported("k_means_constrained", peer)},
    )


def _batch(problems: int, k: int, _: Table) -> Call:
    """The rows are dealt out to the problems."""
    return Call(
        f"batch_kmeans, {problems} problems, {k}",
        ours=lambda X: gpuclust.batch_kmeans(X, k, random_state=1),
        peers=_with_either_kmeans(
            lambda module, X: [module.KMeans(k, random_state=1).fit(rows) for rows in X]
        ),
        convert=lambda X: X[len(X) % problems :].reshape(problems, -1, X.shape[1]),
    )


@contextmanager
def _saved(suffix: str, X: np.ndarray) -> Iterator[tuple[Path, np.ndarray]]:
    """A file of the rows, and some seeds."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, f"rows.{suffix}")
        if suffix == "npy":
            np.save(path, X)
        else:
            pl.DataFrame(X).write_parquet(path)
        yield path, _spaced_rows(X, 16)


def _scan(suffix: str, _: Table) -> Call:
    """Lloyd's algorithm on a file, which the peers load."""

    def loading(module: ModuleType, data: tuple[Path, np.ndarray]) -> Any:
        path, seeds = data
        X = np.load(path) if suffix == "npy" else pl.read_parquet(path).to_numpy(order="c")
        return lloyd(module.__name__, X, seeds, _ITERATIONS)

    return Call(
        f"scan, {suffix}",
        ours=lambda data: lloyd(OURS, gpuclust.scan(data[0]), data[1], _ITERATIONS),
        peers=_with_either_kmeans(loading),
        convert=partial(_saved, suffix),
    )


def _medoids(metric: str, k: int, _: Table) -> Call:
    def fasterpam(kmedoids: ModuleType, X: Any) -> Any:
        matrix = metrics.pairwise_distances(X.astype("float32"), metric=metric)
        return kmedoids.fasterpam(matrix.astype("float32", copy=False), k, random_state=1)

    return Call(
        f"KMedoids, {k}, {metric}",
        ours=lambda X: gpuclust.KMedoids(k, metric=metric, random_state=1).fit(X),
        peers={"FasterPAM": imported("kmedoids", fasterpam)},
    )


def _choose_k(metric: str, _: Table) -> Call:
    """The peers' loop has the same restarts and scores, but no test for groups."""

    def loop(module: ModuleType, X: np.ndarray) -> None:
        X = _unit_rows(X, metric)
        for k in _KS:
            labels = module.KMeans(k, n_init=3, random_state=1).fit_predict(X)
            metrics.silhouette_score(X, labels, sample_size=5000, random_state=1)
            metrics.calinski_harabasz_score(X, labels)
            metrics.davies_bouldin_score(X, labels)

    ours = partial(gpuclust.choose_k, ks=_KS, metric=metric)
    return Call(f"choose_k, {metric}", ours, _with_either_kmeans(loop))


def _fit_entries(options: Options) -> Iterator[Entry]:
    fits = [
        (3, "iris"),
        (10, "digits"),
        (2, "noise 100x1"),
        (5, "blobs 3000x10 frame"),
        (32, "photo"),
        (16, "photo uint8"),
        (2, "blobs 1000000x1"),
        (7, "blobs 300000x20 Fortran"),
        (12, "embeddings 10000x1000"),
        (options.clusters(300), "noise 20000x6 float32"),
        (options.clusters(77), "banking77"),
        (20, "separated 20000x500 float32"),
        (20, "documents 10000x30000"),
        (options.clusters(77), "questions"),
    ]
    for task in ("default", "lloyd"):
        for k, table in fits:
            yield partial(_kmeans, task, k), table
    yield partial(_kmeans, "lloyd", options.clusters(4096)), "embeddings 30000x50 float32"
    yield partial(_by_angle, "cosine", options.clusters(77)), "banking77"
    yield partial(_by_angle, "correlation", 12), "blobs 30000x40"
    yield partial(_limited, 8), "embeddings 4000x12"
    yield partial(_batch, options.clusters(100), 8), "blobs 50000x16 float32"
    for suffix in ("npy", "parquet"):
        yield partial(_scan, suffix), "blobs 400000x16 float32"


def entries(options: Options) -> Iterator[Entry]:
    yield from _fit_entries(options)
    for task in ("predict", "transform", "score", "minibatch", "seeds"):
        yield partial(_kmeans, task, 10), "digits"
        yield partial(_kmeans, task, 20), "blobs 200000x24 float32"
    yield partial(_kmeans, "predict", 20), "documents 20000x30000"
    yield partial(_kmeans, "one row", 8), "noise 8000x64"
    yield partial(_kmeans, "one row", options.clusters(4096)), "noise 8000x64"
    yield partial(_kmeans, "distances", 20), "blobs 50000x24"
    yield partial(_kmeans, "partial_fit", 20), "blobs 50000x24"
    yield partial(_medoids, "euclidean", 10), "digits"
    yield partial(_medoids, "cityblock", 12), "blobs 4000x10"
    yield partial(_medoids, "cosine", options.clusters(77)), "banking77"
    for table in ("iris", "digits", "blobs 300x4", "blobs 4000x6", "separated 2000x400"):
        yield partial(_choose_k, "euclidean"), table
    yield partial(_choose_k, "euclidean"), "embeddings 60000x30 float32"
    yield partial(_choose_k, "cosine"), "banking77"
