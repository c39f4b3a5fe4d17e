"""For each kind of job in the sweep, gpuclust's call and those of its peers."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial import KDTree, distance
from sklearn import cluster, metrics, neighbors

import gpuclust
from benchmarks.case import Contestant, Prepared
from benchmarks.suites.kmeans_peers import INTEL, OURS, SKLEARN, faiss_lloyd


class Table(NamedTuple):
    """What a job may know of its input before that is made."""

    n: int
    d: int
    dtype: str = "float64"


class SweepCall(NamedTuple):
    name: str
    ours: Contestant
    peers: dict[str, Contestant]
    convert: Callable[[Any], Any] = lambda X: X  # from the rows to what the contestants take


def _from(module: str, function: str, *arguments: Any) -> Prepared:
    """A peer's `function(input, *arguments)`. Its package is imported only when it is timed."""
    return Prepared(lambda X: partial(getattr(import_module(module), function), X, *arguments))


def _suited_to(metric: str, X: Any) -> Any:
    if metric == "jaccard":
        return X > 0
    if metric == "hamming":
        return X.round()
    return X


def _options_of(metric: str) -> dict[str, Any]:
    return {"metric": metric, "p": 3} if metric == "minkowski" else {"metric": metric}


def pdist(metric: str, _: Table) -> SweepCall:
    options = _options_of(metric)
    return SweepCall(
        f"pdist, {metric}",
        ours=partial(gpuclust.pdist, **options),
        peers={"SciPy": partial(distance.pdist, **options)},
        convert=partial(_suited_to, metric),
    )


def matrix(function: str, metric: str, table: Table) -> SweepCall:
    """`cdist` of two arrays, or `pairwise_distances` of one array with itself."""
    options = _options_of(metric)

    def two_sides(X: Any) -> tuple[Any, Any]:
        X = _suited_to(metric, X)
        return X, X[::-1].copy() if function == "cdist" else X

    peers = {"scikit-learn": lambda sides: metrics.pairwise_distances(*sides, **options)}
    if table.d < 200 or metric not in ("euclidean", "cosine"):  # otherwise far behind a product
        peers["SciPy"] = lambda sides: distance.cdist(*sides, **options)
    ours = getattr(gpuclust, function)
    return SweepCall(
        f"{function}, {metric}", lambda sides: ours(*sides, **options), peers, two_sides
    )


def batched(batches: int, _: Table) -> SweepCall:
    return SweepCall(
        f"batched, {batches}",
        ours=lambda X: gpuclust.cdist(X, X),
        peers={
            "SciPy": lambda X: np.stack([distance.cdist(rows, rows) for rows in X]),
            "scikit-learn": lambda X: np.stack([metrics.pairwise_distances(rows) for rows in X]),
        },
        convert=lambda X: np.stack([np.roll(X, shift, axis=0) for shift in range(batches)]),
    )


def nearest(k: int, metric: str, table: Table) -> SweepCall:
    model = neighbors.NearestNeighbors(n_neighbors=k, metric=metric, n_jobs=-1)
    peers: dict[str, Contestant] = {"scikit-learn": lambda X: model.fit(X).kneighbors()}
    # These two count each row as its own nearest neighbour.
    if metric == "euclidean" and table.d <= 8:
        peers["SciPy"] = lambda X: KDTree(X).query(X, k + 1, workers=-1)
    if metric == "euclidean" and table.dtype == "float32":
        peers["faiss"] = Prepared(lambda X: partial(import_module("faiss").knn, X, X, k + 1))
    return SweepCall(
        f"nearest, {k}, {metric}", partial(gpuclust.nearest, k=k, metric=metric), peers
    )


def _spaced_rows(X: Any, k: int) -> np.ndarray:
    return np.asarray(X)[:: len(X) // k][:k]


def _kmeans_call(module_name: str, task: str, k: int, X: Any) -> Callable[[], Any]:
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
        return lambda: from_seeds(max_iter=10, random_state=1).fit(X)
    model = from_seeds(max_iter=1).fit(X)
    if task == "one row":
        return partial(model.predict, X[:1])
    if task == "distances" and module_name != OURS:
        return lambda: model.transform(X).min(axis=1)
    return partial(getattr(model, task), X)


def kmeans(task: str, k: int, table: Table) -> SweepCall:
    """A kind of fit, or a method of a fitted model."""

    def in_module(module_name: str) -> Prepared:
        return Prepared(partial(_kmeans_call, module_name, task, k))

    peers = {"scikit-learn": in_module(SKLEARN)}
    if task not in ("minibatch", "partial_fit", "seeds"):
        peers["scikit-learn-intelex"] = in_module(INTEL)
    if task == "lloyd" and table.dtype == "float32":
        peers["faiss"] = Prepared(partial(_faiss_call, k))
    return SweepCall(f"kmeans, {task}, {k}", in_module(OURS), peers)


def _faiss_call(k: int, X: np.ndarray) -> Callable[[], Any]:
    import_module("faiss")
    return partial(faiss_lloyd, X, _spaced_rows(X, k), 10, None)


def linkage(method: str, metric: str, table: Table) -> SweepCall:
    peers: dict[str, Contestant] = {}
    if table.n <= 6000:
        peers["SciPy"] = _from("scipy.cluster.hierarchy", "linkage", method, metric)
        peers["fastcluster"] = _from("fastcluster", "linkage", method, metric)
    if method in ("single", "ward") and table.n <= 25_000:
        peers["fastcluster, vector"] = _from("fastcluster", "linkage_vector", method, metric)
    if method == "single" and metric == "euclidean" and table.d > 1:
        spanning_tree = _from("quitefastmst", "mst_euclid")
        peers["quitefastmst"] = Prepared(lambda X: spanning_tree.prepare(np.asarray(X)))
    ours = partial(gpuclust.linkage, method=method, metric=metric)
    return SweepCall(f"linkage, {method}, {metric}", ours, peers)


def condensed_linkage(method: str, _: Table) -> SweepCall:
    return SweepCall(
        f"linkage, {method}, condensed",
        ours=partial(gpuclust.linkage, method=method),
        peers={
            "SciPy": partial(hierarchy.linkage, method=method),
            "fastcluster": _from("fastcluster", "linkage", method),
        },
        convert=distance.pdist,
    )


def cut_tree(_: Table) -> SweepCall:
    return SweepCall(
        "cut_tree",
        ours=lambda Z: gpuclust.cut_tree(Z, 7),
        peers={"SciPy": lambda Z: hierarchy.fcluster(Z, 7, "maxclust")},
        convert=lambda X: gpuclust.linkage(X, "ward"),
    )


def agglomerative(_: Table) -> SweepCall:
    return SweepCall(
        "AgglomerativeClustering",
        ours=lambda X: gpuclust.AgglomerativeClustering(5).fit(X),
        peers={"scikit-learn": lambda X: cluster.AgglomerativeClustering(5).fit(X)},
    )


def _with_labels(X: Any) -> tuple[Any, np.ndarray]:
    return X, np.arange(len(X)) % 7


def score(function: str, _: Table) -> SweepCall:
    return SweepCall(
        function,
        ours=lambda data: getattr(gpuclust, function)(*data),
        peers={"scikit-learn": lambda data: getattr(metrics, function)(*data)},
        convert=_with_labels,
    )


def sum_of_squares(_: Table) -> SweepCall:
    def in_numpy(data: tuple[np.ndarray, np.ndarray]) -> list[float]:
        X, labels = data
        clusters = [X[labels == label] for label in np.unique(labels)]
        return [len(rows) * rows.var(axis=0).sum() for rows in (*clusters, X)]

    return SweepCall(
        "sum_of_squares",
        ours=lambda data: gpuclust.sum_of_squares(*data),
        peers={"NumPy": in_numpy},
        convert=_with_labels,
    )


def choose_k(_: Table) -> SweepCall:
    """The peers' loop has the same restarts and scores, but no test for structure."""

    def loop(module: ModuleType, X: np.ndarray) -> None:
        for k in range(2, 11):
            labels = module.KMeans(k, n_init=3, random_state=1).fit_predict(X)
            metrics.silhouette_score(X, labels, sample_size=5000, random_state=1)
            metrics.calinski_harabasz_score(X, labels)
            metrics.davies_bouldin_score(X, labels)

    return SweepCall(
        "choose_k",
        ours=lambda X: gpuclust.choose_k(X, range(2, 11)),
        peers={
            "scikit-learn": partial(loop, cluster),
            "scikit-learn-intelex": Prepared(lambda X: partial(loop, import_module(INTEL), X)),
        },
    )


def approximate_linkage(table: Table) -> SweepCall:
    def in_two_steps(X: np.ndarray) -> np.ndarray:
        model = cluster.MiniBatchKMeans(min(2000, table.n), random_state=1).fit(X)
        return import_module("fastcluster").linkage(model.cluster_centers_, "ward")

    peers = {"scikit-learn, fastcluster": in_two_steps}
    return SweepCall("approximate_linkage", gpuclust.approximate_linkage, peers)
