"""Compiling ahead, by making one call of each kind on generated rows.

To cover another kernel, add a call that reaches it to one of the `TOPICS`.
"""

import time
import warnings
from collections.abc import Callable, Sequence
from itertools import product
from math import inf
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

import gpuclust
from gpuclust import kernels
from gpuclust.backend.arrays import Array, UserArray
from gpuclust.backend.jobs import always_compiling, job_of
from gpuclust.backend.optional import require
from gpuclust.backend.settings import check_choice
from gpuclust.formulas.linkages import LINKAGES

_FEW = 120  # rows, which take the routes of small jobs
_MANY = 6000  # rows, which take those of large ones
_WIDTHS = 3, 64  # narrow rows are searched by boxes, and wide ones are screened
_METRICS = "euclidean", "cosine", "cityblock"


def _kmeans(X: Array) -> None:
    for metric in _METRICS:
        gpuclust.KMeans(40, metric=metric, random_state=0).fit(X).transform(X)
    gpuclust.KMeans(4, algorithm="lloyd", n_init=2).fit(X)
    gpuclust.KMeans(4).fit(X, sample_weight=1 + np.arange(len(X)) % 2)
    gpuclust.KMeans(4, size_max=len(X) // 4 + 1).fit(X)
    gpuclust.KMeans(4).fit(X[:, :1])
    gpuclust.MiniBatchKMeans(4, batch_size=50, max_iter=2).fit(X)
    gpuclust.batch_kmeans(_as_batch(X), 4)
    gpuclust.choose_k(X, range(1, 5))


def _distances(X: Array) -> None:
    for metric in (*_METRICS, "sqeuclidean"):
        gpuclust.cdist(X[:_FEW], X, metric)
    gpuclust.pdist(X[:_FEW] > 0, "jaccard")


def _neighbours(X: Array) -> None:
    for metric in ("euclidean", "cosine"):
        gpuclust.nearest(X, k=3, metric=metric)
        gpuclust.pairs_within(X, radius=1e-5, metric=metric)
        gpuclust.deduplicate(X, radius=1e-5, metric=metric)


def _trees(X: Array) -> None:
    few = X[:_FEW]
    for method in LINKAGES:
        gpuclust.cut_tree(gpuclust.linkage(X, method), 3)
        gpuclust.linkage(_as_batch(few), method)
    for method in ("single", "complete", "average", "ward"):
        gpuclust.linkage(few, method, connectivity=np.eye(_FEW, k=1))
    gpuclust.linkage(X, "average", "cosine")
    gpuclust.linkage(gpuclust.pdist(X[: _MANY // 2]), "average")
    gpuclust.cophenetic_correlation(gpuclust.linkage(few, optimal_ordering=True), few)


def _scores(X: Array) -> None:
    labels = np.arange(len(X)) % 3
    gpuclust.silhouette_score(X, labels)
    gpuclust.silhouette_score(X, labels, metric="cosine")
    gpuclust.calinski_harabasz_score(X, labels)
    gpuclust.davies_bouldin_score(X, labels)


def _medoids(X: Array) -> None:
    for metric in _METRICS:
        gpuclust.KMedoids(4, metric=metric).fit(X[: _MANY // 4]).predict(X)


def _sparse(X: Array) -> None:
    rows = _as_sparse(X)
    few = rows[:_FEW]
    for metric in ("euclidean", "cosine"):
        gpuclust.KMeans(4, metric=metric).fit(rows).transform(few)
        gpuclust.nearest(few, rows, k=3, metric=metric)
        gpuclust.pairs_within(few, radius=1e-5, metric=metric)
        gpuclust.linkage(rows, "average", metric)
        gpuclust.silhouette_score(few, np.arange(_FEW) % 3, metric=metric)


TOPICS: dict[str, Callable[[Array], None]] = {
    "kmeans": _kmeans,
    "distances": _distances,
    "neighbours": _neighbours,
    "trees": _trees,
    "scores": _scores,
    "medoids": _medoids,
    "sparse": _sparse,
}


def compile_ahead(topics: Sequence[str], say: Callable[[str], None]) -> None:
    """Compile the kernels of these topics, or with none those of all, and report on each."""
    chosen = [check_choice("A topic", topic, TOPICS) for topic in topics or TOPICS]
    if not kernels.compiles_loops():
        raise ImportError("Compiling needs a Numba that supports your NumPy: pip install numba")
    folder = _writable_cache()
    for topic in chosen:
        start = time.perf_counter()
        _run(TOPICS[topic])
        say(f"{topic:<12}{time.perf_counter() - start:5.1f} s")
    say(f"The compiled kernels are in {folder}.")


def _writable_cache() -> Path:
    """The cache's folder. Other calls do without one, but here that would waste all the work."""
    folder = kernels.cache_folder()
    try:
        if folder is None:
            raise FileNotFoundError("platformdirs is not installed")
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        advice = "Set NUMBA_CACHE_DIR to a folder that can be written."
        raise ValueError(f"Compiled kernels cannot be saved ({error}). {advice}") from error
    return folder


def _run(calls: Callable[[Array], None]) -> None:
    """Make the calls as small jobs and as large ones, on each kind of rows."""
    random = np.random.default_rng(0)
    with gpuclust.config(backend="numpy"), always_compiling(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they would be about the generated rows
        for width, dtype in product(_WIDTHS, ("float64", "float32")):
            centres = 3 * random.normal(size=(10, width))
            X = centres[np.arange(_MANY) % 10] + random.normal(size=(_MANY, width))
            calls(X[:_FEW].astype(dtype))
            with job_of(inf):
                calls(X.astype(dtype))


def _as_batch(X: Array) -> Array:
    return X.reshape(4, -1, X.shape[1])


def _as_sparse(X: Array) -> UserArray:
    """The large entries, and one more column, so that no row is all zeros."""
    sparse = require("scipy.sparse", "scipy", "Compiling for sparse rows")
    return sparse.csr_array(np.hstack([X * (X > 3), np.ones_like(X[:, :1])]))
