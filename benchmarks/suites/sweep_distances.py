"""The sweep's matrices, searches and scores."""

from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree, distance
from sklearn import metrics, neighbors, preprocessing

import gpuclust
from benchmarks.case import Contestant, Prepared
from benchmarks.suites import Options
from benchmarks.suites.bits_and_places import (
    Fingerprints,
    jaccard_by_numkong,
    jaccard_by_product,
    unit_vectors,
)
from benchmarks.suites.kmeans_peers import import_faiss
from benchmarks.suites.sweep_inputs import Call, Entry, Table, imported

_SCIPY_METRICS = (
    *("euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski"),
    *("cosine", "correlation", "hamming", "jaccard"),
)
_NARROW = 8  # columns, up to which a k-d tree is a peer
_WITHIN_RADIUS = 3  # other rows, for a typical row

Pairs = tuple[np.ndarray, np.ndarray]


def _suited_to(metric: str, X: Any) -> Any:
    if metric == "jaccard":
        return X > 0
    if metric == "hamming":
        return X.round()
    return X


def _options_of(metric: str) -> dict[str, Any]:
    return {"metric": metric, "p": 3} if metric == "minkowski" else {"metric": metric}


def _pdist(metric: str, _: Table) -> Call:
    options = _options_of(metric)
    return Call(
        f"pdist, {metric}",
        ours=partial(gpuclust.pdist, **options),
        peers={"SciPy": partial(distance.pdist, **options)},
        convert=partial(_suited_to, metric),
    )


def _cdist(metric: str, table: Table) -> Call:
    options = _options_of(metric)

    def two_sides(X: Any) -> tuple[Any, Any]:
        X = _suited_to(metric, X)
        return X, X[::-1].copy()

    peers = {"scikit-learn": lambda sides: metrics.pairwise_distances(*sides, **options)}
    if _suits_scipy(metric, table):
        peers["SciPy"] = lambda sides: distance.cdist(*sides, **options)
    return Call(
        f"cdist, {metric}", lambda sides: gpuclust.cdist(*sides, **options), peers, two_sides
    )


def _suits_scipy(metric: str, table: Table) -> bool:
    """For wide rows, it is far behind a matrix product."""
    is_product = table.d >= 200 and metric in ("euclidean", "cosine")
    return metric in _SCIPY_METRICS and not (table.is_sparse or is_product)


def _in_numkong(X: np.ndarray) -> Callable[[], np.ndarray]:
    """It gets the bits packed, off the clock, and fills a triangle of float32."""
    return partial(jaccard_by_numkong, Fingerprints(X, np.packbits(X, axis=1)), symmetric=True)


def _pairwise(metric: str, table: Table) -> Call:
    peers: dict[str, Contestant] = {}
    if table.is_bits:
        peers["NumKong, a triangle"] = Prepared(_in_numkong)
        peers["a float32 product"] = jaccard_by_product
    elif metric == "nan_correlation":
        peers["pandas"] = lambda X: 1 - pd.DataFrame(X.T).corr().to_numpy()
    elif metric == "gower":
        peers["gower"] = imported("gower", lambda gower, table: gower.gower_matrix(table))
    else:
        peers["scikit-learn"] = partial(metrics.pairwise_distances, metric=metric)
        if _suits_scipy(metric, table):
            peers["SciPy"] = lambda X: distance.cdist(X, X, metric)
    ours = partial(gpuclust.pairwise_distances, metric=metric)
    return Call(f"pairwise_distances, {metric}", ours, peers)


def _batched(batches: int, _: Table) -> Call:
    return Call(
        f"cdist, {batches} batches",
        ours=lambda X: gpuclust.cdist(X, X),
        peers={
            "SciPy": lambda X: np.stack([distance.cdist(rows, rows) for rows in X]),
            "scikit-learn": lambda X: np.stack([metrics.pairwise_distances(rows) for rows in X]),
        },
        convert=lambda X: np.stack([np.roll(X, shift, axis=0) for shift in range(batches)]),
    )


def _flat_index(faiss: ModuleType, X: np.ndarray, metric: str) -> tuple[Any, np.ndarray]:
    """faiss's exact index of X, and X as its queries. Cosine is the Euclidean of unit rows."""
    if metric == "hamming":
        X = np.packbits(X, axis=1)
        index = faiss.IndexBinaryFlat(8 * X.shape[1])
    else:
        X = preprocessing.normalize(X) if metric == "cosine" else X
        index = faiss.IndexFlatL2(X.shape[1])
    index.add(X)
    return index, X


def _suits_faiss(metric: str, table: Table) -> bool:
    is_dense = table.is_float32 and not table.is_sparse
    return metric == "hamming" or (is_dense and metric in ("euclidean", "cosine"))


def _nearest(k: int, metric: str, table: Table) -> Call:
    """Only scikit-learn leaves each row out of its own neighbours. The others find one more."""

    def in_tree(X: np.ndarray) -> Any:
        X = unit_vectors(X) if metric == "haversine" else X
        return KDTree(X).query(X, k + 1, workers=-1)

    def in_faiss(faiss: ModuleType, X: np.ndarray) -> Any:
        index, queries = _flat_index(faiss, X, metric)
        return index.search(queries, k + 1)

    model = neighbors.NearestNeighbors(n_neighbors=k, metric=metric, n_jobs=-1)
    peers: dict[str, Contestant] = {}
    if metric == "jaccard":
        peers["a float32 product"] = lambda X: jaccard_by_product(X).argpartition(k)
    elif not table.is_bits:
        peers["scikit-learn"] = lambda X: model.fit(X).kneighbors()
    if metric in ("euclidean", "haversine") and table.d <= _NARROW:
        peers["SciPy"] = in_tree
    if _suits_faiss(metric, table):
        peers["faiss"] = imported("faiss", in_faiss)
    return Call(f"nearest, {k}, {metric}", partial(gpuclust.nearest, k=k, metric=metric), peers)


def _with_radius(metric: str, X: Any) -> tuple[Any, float]:
    _, distances = gpuclust.nearest(X[:50], X, _WITHIN_RADIUS + 1, metric)
    return X, float(np.median(distances[:, -1]))


def _pair_finders(metric: str, table: Table) -> dict[str, Callable[[Any, float], Pairs]]:
    """The peers' searches. Some list a pair both ways, and each row with itself."""

    def in_tree(X: np.ndarray, radius: float) -> Pairs:
        tree = KDTree(X, balanced_tree=False, compact_nodes=False)
        return tuple(tree.query_pairs(radius, output_type="ndarray").T)

    def in_scikit_learn(X: Any, radius: float) -> Pairs:
        return neighbors.radius_neighbors_graph(X, radius, metric=metric, n_jobs=-1).nonzero()

    def in_faiss(X: np.ndarray, radius: float) -> Pairs:
        index, queries = _flat_index(import_faiss(None), X, metric)
        squared = 2 * radius if metric == "cosine" else radius**2
        starts, _, others = index.range_search(queries, squared)
        return np.arange(len(X)).repeat(np.diff(starts).astype(int)), others

    def by_product(X: np.ndarray, radius: float) -> Pairs:
        return (jaccard_by_product(X) <= radius).nonzero()

    if table.is_bits:
        return {"a float32 product": by_product}
    if table.d <= _NARROW:
        return {"SciPy": in_tree}
    if _suits_faiss(metric, table):
        return {"faiss": in_faiss, "scikit-learn": in_scikit_learn}
    return {"scikit-learn": in_scikit_learn}


def _first_kept(n: int, pairs: Pairs) -> list[int]:
    """`deduplicate`'s rule, as a loop over the pairs."""
    earlier, later = pairs
    order = np.flatnonzero(earlier < later)
    order = order[earlier[order].argsort()]
    first = list(range(n))
    for i, j in zip(earlier[order].tolist(), later[order].tolist(), strict=True):
        if first[i] == i and first[j] == j:
            first[j] = i
    return first


def _within(function: str, metric: str, table: Table) -> Call:
    """`pairs_within` or `deduplicate`."""

    def peer(find_pairs: Callable[[Any, float], Pairs], data: tuple[Any, float]) -> Any:
        pairs = find_pairs(*data)
        return _first_kept(table.n, pairs) if function == "deduplicate" else pairs

    return Call(
        f"{function}, {metric}",
        ours=lambda data: getattr(gpuclust, function)(data[0], radius=data[1], metric=metric),
        peers={name: partial(peer, find) for name, find in _pair_finders(metric, table).items()},
        convert=partial(_with_radius, metric),
    )


def _with_labels(X: Any) -> tuple[Any, np.ndarray]:
    return X, np.arange(X.shape[0]) % 7


def _score(function: str, _: Table, **options: str) -> Call:
    return Call(
        ", ".join([function, *options.values()]),
        ours=lambda data: getattr(gpuclust, function)(*data, **options),
        peers={"scikit-learn": lambda data: getattr(metrics, function)(*data, **options)},
        convert=_with_labels,
    )


def _sum_of_squares(_: Table) -> Call:
    def in_numpy(data: tuple[np.ndarray, np.ndarray]) -> list[float]:
        X, labels = data
        clusters = [X[labels == label] for label in np.unique(labels)]
        return [len(rows) * rows.var(axis=0).sum() for rows in (*clusters, X)]

    return Call(
        "sum_of_squares",
        ours=lambda data: gpuclust.sum_of_squares(*data),
        peers={"NumPy": in_numpy},
        convert=_with_labels,
    )


def _matrix_entries() -> Iterator[Entry]:
    for metric in _SCIPY_METRICS:
        yield partial(_cdist, metric), "noise 1500x20"
        yield partial(_pdist, metric), "blobs 700x150 float32"
    wide = ["noise 3000x1000", "embeddings 3000x1000 float32"]
    tables = {
        "euclidean": [*wide, "noise 4000x2", "noise 100x50", "separated 2500x500 float32"],
        "cosine": [*wide, "noise 100x50", "banking77", "documents 3000x30000"],
    }
    for metric in tables:
        for table in tables[metric]:
            yield partial(_cdist, metric), table
            yield partial(_pairwise, metric), table
        yield partial(_pairwise, metric), "digits"
    yield partial(_cdist, "euclidean"), "blobs 2000x30 Fortran"
    yield partial(_cdist, "euclidean"), "blobs 2000x30 frame"
    yield partial(_batched, 200), "noise 150x12 float32"
    yield partial(_pairwise, "euclidean"), "questions"
    yield partial(_pairwise, "cityblock"), "questions"
    yield partial(_pairwise, "jaccard"), "molecules"
    yield partial(_pairwise, "haversine"), "towns 2500x2"
    yield partial(_pairwise, "nan_euclidean"), "blobs 2000x40 gaps"
    yield partial(_pairwise, "nan_correlation"), "blobs 1500x40 gaps"
    yield partial(_pairwise, "gower"), "blobs 500x12 mixed"


def _search_entries(options: Options) -> Iterator[Entry]:
    for k, metric, table in [
        (1, "euclidean", "noise 300000x2"),
        (10, "euclidean", "blobs 50000x3"),
        (5, "euclidean", "noise 20000x8"),
        (10, "euclidean", "digits"),
        (options.clusters(100), "euclidean", "noise 10000x40 float32"),
        (10, "euclidean", "separated 6000x400 float32"),
        (5, "cosine", "embeddings 8000x500 float32"),
        (10, "cosine", "banking77"),
        (10, "cosine", "documents 4000x30000"),
        (3, "cityblock", "blobs 6000x30"),
        (10, "jaccard", "molecules"),
        (10, "hamming", "bits 10000x256"),
        (5, "haversine", "towns 30000x2"),
        (10, "euclidean", "photo"),
    ]:
        yield partial(_nearest, k, metric), table
    for function in ("pairs_within", "deduplicate"):
        yield partial(_within, function, "euclidean"), "noise 100000x3"
        yield partial(_within, function, "euclidean"), "separated 6000x400 float32"
        yield partial(_within, function, "cosine"), "banking77"
        yield partial(_within, function, "cosine"), "questions"
        yield partial(_within, function, "jaccard"), "molecules"


def _score_entries() -> Iterator[Entry]:
    for table in ("iris", "digits", "noise 4000x600", "separated 3000x400 float32"):
        yield partial(_score, "silhouette_score"), table
    for table in ("banking77", "questions"):
        yield partial(_score, "silhouette_score", metric="cosine"), table
    yield partial(_score, "silhouette_samples"), "blobs 6000x9 frame"
    for function in ("calinski_harabasz_score", "davies_bouldin_score"):
        yield partial(_score, function), "digits"
        yield partial(_score, function), "noise 500000x10 float32"
    yield _sum_of_squares, "digits"
    yield _sum_of_squares, "blobs 400000x12"


def entries(options: Options) -> list[Entry]:
    return [*_matrix_entries(), *_search_entries(options), *_score_entries()]
