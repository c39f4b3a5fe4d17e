"""Trees along a graph, the optimal leaf order, and the cophenetic correlation."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from math import isqrt
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

import gpuclust
from benchmarks.case import Case, Prepared, close, thousands
from benchmarks.suites import Options
from gpuclust.bench.families import generate

_NEIGHBOURS = 10


class _Connected(NamedTuple):
    X: np.ndarray
    graph: sparse.csr_array


class WithTree(NamedTuple):
    X: np.ndarray
    Z: np.ndarray


def _photograph(most_pixels: int) -> _Connected:
    """The colours of a photograph's pixels, and their grid."""
    photo = import_module("sklearn.datasets").load_sample_image("china.jpg")
    if most_pixels < photo.size // 3:
        photo = photo[: isqrt(most_pixels), : isqrt(most_pixels)]
    grid = import_module("sklearn.feature_extraction.image").grid_to_graph(*photo.shape[:2])
    return _Connected(photo.reshape(-1, 3).astype("float64"), sparse.csr_array(grid))


def with_neighbours(X: np.ndarray) -> _Connected:
    neighbours, _ = gpuclust.nearest(X, k=_NEIGHBOURS)
    starts = np.arange(0, neighbours.size + 1, _NEIGHBOURS)
    entries = np.ones(neighbours.size), neighbours.ravel(), starts
    return _Connected(X, sparse.csr_array(entries, shape=(len(X), len(X))))


def by_higra(data: _Connected) -> Callable[[], np.ndarray]:
    """Its graph is built off the clock, and ours on it. The call gives the heights."""
    higra = import_module("higra")
    edges = sparse.triu(data.graph + data.graph.T, 1).tocoo()
    graph = higra.UndirectedGraph(len(data.X))
    graph.add_edges(edges.row, edges.col)

    def heights() -> np.ndarray:
        _, costs = higra.binary_partition_tree_ward_linkage(graph, data.X, None, "none")
        return np.sqrt(2 * costs[len(data.X) :])

    return heights


def _connected_ward(name: str, make: Callable[[str], _Connected], input_name: str) -> Case:
    return Case(
        f"ward, {name}",
        make=make,
        ours=lambda data: gpuclust.linkage(data.X, "ward", connectivity=data.graph)[:, 2],
        peers={"higra": Prepared(by_higra)},
        # A photograph's ties may be broken in many ways, so only its total is compared.
        score=lambda _, heights: float(
            (heights**2).sum() if input_name == "china" else heights.sum()
        ),
        agree=close,
        target=2,
        inputs=[input_name],
    )


def _tree_of(method: str, n: int) -> Callable[[str], WithTree]:
    def make(family: str) -> WithTree:
        X = generate(family, n, 16)
        return WithTree(X, gpuclust.linkage(X, method))

    return make


def _path_length(data: WithTree, Z: np.ndarray) -> float:
    steps = np.diff(data.X[hierarchy.leaves_list(Z)], axis=0)
    return float(np.linalg.norm(steps, axis=1).sum())


def _leaf_order(method: str, n: int) -> Case:
    return Case(
        f"leaf order, {method}, {thousands(n)} x 16",
        make=_tree_of(method, n),
        ours=lambda data: gpuclust.optimal_leaf_ordering(data.Z, data.X),
        score=_path_length,
        inputs=["blobs"],
    )


def _beside_scipy(leaf_order: Case) -> Case:
    return replace(
        leaf_order,
        peers={"SciPy": lambda data: hierarchy.optimal_leaf_ordering(data.Z, data.X)},
        agree=lambda ours, theirs: ours < theirs or close(ours, theirs),  # SciPy's is not optimal
        target=30,
        inputs=["blobs", "embeddings"],
    )


def _cophenetic(n: int) -> Case:
    return Case(
        f"cophenetic correlation, {thousands(n)} x 16",
        make=_tree_of("ward", n),
        ours=lambda data: gpuclust.cophenetic_correlation(data.Z, data.X),
        peers={"SciPy": lambda data: hierarchy.cophenet(data.Z, pdist(data.X))[0]},
        score=lambda _, correlation: float(correlation),
        agree=close,
        target=5,
        most_bytes=300e6,
        inputs=["blobs"],
        bytes_needed=28 * n * n,
    )


def cases(options: Options) -> list[Case]:
    rows = options.rows
    pixels = rows(427 * 640)
    n = rows(100_000)
    methods = ("average", "ward")
    return [
        _connected_ward(
            f"grid of {thousands(pixels)} pixels", lambda _: _photograph(pixels), "china"
        ),
        _connected_ward(
            f"{_NEIGHBOURS} neighbours, {thousands(n)} x 16",
            lambda family: with_neighbours(generate(family, n, 16)),
            "blobs",
        ),
        *(_beside_scipy(_leaf_order(method, rows(2000))) for method in methods),
        *(replace(_leaf_order(method, rows(10_000)), quick=[]) for method in methods),
        _cophenetic(rows(20_000)),
    ]
