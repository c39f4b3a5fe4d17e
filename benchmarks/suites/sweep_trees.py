"""The sweep's trees, and what is done with them."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from io import BytesIO
from types import ModuleType
from typing import Any

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial import distance
from sklearn import cluster, metrics

import gpuclust
from benchmarks.case import Contestant, Prepared
from benchmarks.suites.bits_and_places import jaccard_by_product
from benchmarks.suites.linkage import METHODS
from benchmarks.suites.sweep_inputs import Call, Entry, Table, imported
from benchmarks.suites.tree_tools import WithTree, by_higra, with_neighbours

_MOST_IN_A_MATRIX = 6000  # rows that the peers which store every distance are given
_MOST_IN_A_SEARCH = 25_000
_WIDE = 300  # columns, from which the peers do better to fill their matrix by a product


def _linkage(method: str, metric: str, table: Table) -> Call:
    def by_product(fastcluster: ModuleType, X: Any) -> np.ndarray:
        if table.is_bits:
            matrix = jaccard_by_product(X)
        else:
            matrix = metrics.pairwise_distances(X, metric=metric)
        condensed = distance.squareform(matrix, checks=False)
        return fastcluster.linkage(condensed, method, preserve_input=False)

    def in_fastcluster(function: str) -> Prepared:
        return imported(
            "fastcluster", lambda module, X: getattr(module, function)(X, method, metric)
        )

    peers: dict[str, Contestant] = {}
    if table.d >= _WIDE:
        peers["a product, fastcluster"] = imported("fastcluster", by_product)
    else:
        if table.n <= _MOST_IN_A_MATRIX:
            peers["SciPy"] = partial(hierarchy.linkage, method=method, metric=metric)
            peers["fastcluster"] = in_fastcluster("linkage")
        if method in ("single", "ward") and table.n <= _MOST_IN_A_SEARCH:
            peers["fastcluster, vector"] = in_fastcluster("linkage_vector")
    if method == "single" and metric == "euclidean" and table.d > 1:
        peers["quitefastmst"] = imported(
            "quitefastmst", lambda module, X: module.mst_euclid(np.asarray(X))
        )
    ours = partial(gpuclust.linkage, method=method, metric=metric)
    return Call(f"linkage, {method}, {metric}", ours, peers)


def _condensed(method: str, _: Table) -> Call:
    return Call(
        f"linkage, {method}, condensed",
        ours=partial(gpuclust.linkage, method=method),
        peers={
            "SciPy": partial(hierarchy.linkage, method=method),
            "fastcluster": imported("fastcluster", lambda module, y: module.linkage(y, method)),
        },
        convert=distance.pdist,
    )


def _batch(trees: int, _: Table) -> Call:
    def one_by_one(fastcluster: ModuleType, X: np.ndarray) -> list[np.ndarray]:
        return [fastcluster.linkage(rows, "average") for rows in X]

    return Call(
        f"linkage, average, {trees} batches",
        ours=partial(gpuclust.linkage, method="average"),
        peers={"fastcluster": imported("fastcluster", one_by_one)},
        convert=lambda X: X[len(X) % trees :].reshape(trees, -1, X.shape[1]),
    )


def _connected(method: str, _: Table) -> Call:
    def in_scikit_learn(data: Any) -> Any:
        options = {"linkage": method, "connectivity": data.graph, "compute_full_tree": True}
        return cluster.AgglomerativeClustering(**options).fit(data.X)

    peers: dict[str, Contestant] = {"scikit-learn": in_scikit_learn}
    if method == "ward":
        peers = {"higra": Prepared(by_higra)}
    return Call(
        f"linkage, {method}, connected",
        ours=lambda data: gpuclust.linkage(data.X, method, connectivity=data.graph),
        peers=peers,
        convert=with_neighbours,
    )


def _agglomerative(_: Table) -> Call:
    return Call(
        "AgglomerativeClustering",
        ours=lambda X: gpuclust.AgglomerativeClustering(5).fit(X),
        peers={"scikit-learn": lambda X: cluster.AgglomerativeClustering(5).fit(X)},
    )


def _approximate(table: Table) -> Call:
    def in_two_steps(fastcluster: ModuleType, X: np.ndarray) -> np.ndarray:
        model = cluster.MiniBatchKMeans(min(2000, table.n), random_state=1).fit(X)
        return fastcluster.linkage(model.cluster_centers_, "ward")

    peers: dict[str, Contestant] = {
        "scikit-learn, fastcluster": imported("fastcluster", in_two_steps)
    }
    return Call("approximate_linkage", gpuclust.approximate_linkage, peers)


def _newick_in_scipy(data: WithTree) -> str:
    def text(node: hierarchy.ClusterNode, top: float) -> str:
        if node.is_leaf():
            return f"{node.id}:{top}"
        return f"({text(node.left, node.dist)},{text(node.right, node.dist)}):{top - node.dist}"

    return text(hierarchy.to_tree(data.Z), data.Z[-1, 2]) + ";"


def _new_axes() -> Any:
    return import_module("matplotlib.pyplot").subplots()[1]


def _as_png(draw: Callable[[], Any]) -> bytes:
    pyplot = import_module("matplotlib.pyplot")
    draw()
    picture = BytesIO()
    pyplot.savefig(picture, dpi=100)
    pyplot.close("all")
    return picture.getvalue()


# For each use of a Ward tree: gpuclust's call, and SciPy's.
_USES: dict[str, tuple[Callable[[WithTree], Any], Callable[[WithTree], Any]]] = {
    "cut_tree": (
        lambda data: gpuclust.cut_tree(data.Z, 7),
        lambda data: hierarchy.fcluster(data.Z, 7, "maxclust"),
    ),
    "optimal_leaf_ordering": (
        lambda data: gpuclust.optimal_leaf_ordering(data.Z, data.X),
        lambda data: hierarchy.optimal_leaf_ordering(data.Z, data.X),
    ),
    "cophenetic_correlation": (
        lambda data: gpuclust.cophenetic_correlation(data.Z, data.X),
        lambda data: hierarchy.cophenet(data.Z, distance.pdist(data.X)),
    ),
    "to_newick": (lambda data: gpuclust.to_newick(data.Z), _newick_in_scipy),
    "plot.dendrogram": (
        lambda data: _as_png(
            lambda: gpuclust.plot.dendrogram(data.Z, leaves=len(data.X), ax=_new_axes())
        ),
        lambda data: _as_png(lambda: hierarchy.dendrogram(data.Z, no_labels=True, ax=_new_axes())),
    ),
}


def _use(name: str, _: Table) -> Call:
    ours, in_scipy = _USES[name]
    return Call(name, ours, {"SciPy": in_scipy}, lambda X: WithTree(X, gpuclust.linkage(X, "ward")))


def _clustermap(_: Table) -> Call:
    def in_seaborn(seaborn: ModuleType, X: np.ndarray) -> bytes:
        return _as_png(lambda: seaborn.clustermap(X, method="average"))

    return Call(
        "plot.clustermap",
        ours=lambda X: _as_png(lambda: gpuclust.plot.clustermap(X, method="average")),
        peers={"seaborn": imported("seaborn", in_seaborn)},
    )


def entries() -> Iterator[Entry]:
    generated = ["noise 700x1", "noise 1100x2", "blobs 4000x5 frame", "noise 1500x1000"]
    for method in METHODS:
        for table in ("iris", "digits", *generated, "separated 2500x500 float32"):
            yield partial(_linkage, method, "euclidean"), table
        yield partial(_condensed, method), "blobs 3500x9"
    for method, metric, table in [
        *(("single", "euclidean", f"blobs 200000x{d}") for d in (2, 3, 6)),
        ("single", "euclidean", "separated 100000x6"),
        ("ward", "euclidean", "embeddings 15000x7 float32"),
        ("weighted", "euclidean", "noise 4000x9"),
        ("average", "cityblock", "embeddings 4000x60"),
        ("average", "correlation", "embeddings 4000x60"),
        ("average", "cosine", "banking77"),
        ("complete", "cosine", "questions"),
        ("ward", "euclidean", "documents 3000x30000"),
        ("average", "jaccard", "molecules"),
    ]:
        yield partial(_linkage, method, metric), table
    yield partial(_batch, 30), "blobs 6000x10"
    yield partial(_connected, "ward"), "blobs 20000x8"
    yield partial(_connected, "average"), "noise 8000x3"
    yield _agglomerative, "digits"
    yield _approximate, "blobs 150000x10"
    yield partial(_use, "cut_tree"), "digits"
    yield partial(_use, "cut_tree"), "noise 100000x2"
    yield partial(_use, "optimal_leaf_ordering"), "iris"
    yield partial(_use, "optimal_leaf_ordering"), "blobs 600x12"
    yield partial(_use, "cophenetic_correlation"), "digits"
    yield partial(_use, "cophenetic_correlation"), "blobs 4000x10"
    yield partial(_use, "to_newick"), "noise 20000x3"
    yield partial(_use, "plot.dendrogram"), "blobs 2000x8"
    yield _clustermap, "digits"
