"""Complete and average linkage beside Ward and `pdist`, batches of trees, and stopping early."""

from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np
from scipy.spatial.distance import squareform

import gpuclust
from benchmarks.case import Case, Timer, close, thousands
from benchmarks.suites import Options
from benchmarks.suites.linkage import alone
from gpuclust.bench.families import generate

_BESIDE_OURSELVES = Timer(peers_compile=True)


def _beside_ward(method: str, n: int, d: int) -> Case:
    """The target is three times the time of our Ward linkage, in 1 GB."""
    return replace(
        alone(method, n, d),
        peers={"our Ward": partial(gpuclust.linkage, method="ward")},
        target=0.33,
        most_bytes=1e9,
        quick=None if n * d <= 300_000 else [],
        timer=_BESIDE_OURSELVES,
    )


def _beside_pdist(method: str, metric: str, n: int, d: int) -> Case:
    def make(family: str) -> np.ndarray:
        X = generate(family, n, d)
        return (X.std() < X).astype("float64") if metric == "jaccard" else X

    return replace(
        alone(method, n, d, metric),
        make=make,
        peers={"our pdist first": lambda X: gpuclust.linkage(gpuclust.pdist(X, metric), method)},
        target=1,
        inputs=["noise"],
        timer=_BESIDE_OURSELVES,
    )


def _products_and_fastcluster(batch: np.ndarray) -> np.ndarray:
    trees = []
    for X in batch:
        products = X @ X.T
        norms = products.diagonal()
        squares = squareform(norms[:, None] + norms - 2 * products, checks=False)
        trees.append(import_module("fastcluster").linkage(np.sqrt(squares.clip(0)), "ward"))
    return np.array(trees)


def _batch(b: int, n: int, d: int) -> Case:
    return Case(
        f"{b:,} Ward trees, {n} x {d}",
        make=lambda family: generate(family, b * n, d).reshape(b, n, d),
        ours=partial(gpuclust.linkage, method="ward"),
        peers={"products and fastcluster": _products_and_fastcluster},
        score=lambda _, trees: float(trees[:, :, 2].sum()),
        agree=close,
        target=2,
    )


def _early_stop(method: str, n: int, d: int, threshold: float) -> Case:
    def clusters(X: np.ndarray, compute_full_tree: bool) -> int:
        model = gpuclust.AgglomerativeClustering(
            None, linkage=method, distance_threshold=threshold, compute_full_tree=compute_full_tree
        )
        return model.fit(X).n_clusters_

    return Case(
        f"{method} up to {threshold}, {thousands(n)} x {d}",
        make=lambda family: generate(family, n, d),
        ours=partial(clusters, compute_full_tree=False),
        peers={"our whole tree": partial(clusters, compute_full_tree=True)},
        score=lambda _, count: count,
        agree=close,
        inputs=["noise"],
        timer=_BESIDE_OURSELVES,
    )


def cases(options: Options) -> list[Case]:
    rows = options.rows
    return [
        *(_beside_ward("complete", rows(n), d) for n in (100_000, 1_000_000) for d in (2, 3)),
        _beside_ward("complete", rows(100_000), 16),
        _beside_ward("average", rows(100_000), 16),
        _beside_pdist("average", "jaccard", rows(5000), rows(1024)),
        _beside_pdist("average", "cityblock", rows(8000), 32),
        _beside_pdist("average", "euclidean", rows(8000), 32),
        _beside_pdist("complete", "euclidean", rows(8000), 128),
        _batch(rows(1000), rows(200), 128),
        _early_stop("average", rows(100_000), 2, threshold=0.02),
    ]
