"""Sparse rows and the approximate tree. Files and clusters are timed by `benchmarks.large`."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score

import gpuclust
from benchmarks import kmeans_peers as peers
from benchmarks.case import Case, close
from gpuclust.bench.families import generate


def terms(n: int, d: int, topics: int, dtype: str, words: int = 100) -> Any:
    """TF-IDF of Zipf-distributed words, three in ten of them ranked by the document's topic."""
    rng = np.random.default_rng(2027)
    ranks = (d ** rng.random((n, words))).astype("int32") - 1
    shifts = rng.integers(d, size=topics, dtype="int32")[rng.integers(topics, size=(n, 1))]
    ranks[:, : words * 3 // 10] += shifts
    starts = np.arange(0, n * words + 1, words)
    counts = sparse.csr_matrix((np.ones(n * words, dtype), ranks.ravel() % d, starts), (n, d))
    counts.sum_duplicates()
    return TfidfTransformer().fit_transform(counts)


def _sparse_score(X: Any, result: peers.Result) -> dict[str, float]:
    centres = result[0].astype("float64")
    nearest = ((centres**2).sum(axis=1) - 2 * (X @ centres.T)).min(axis=1)
    total = nearest.sum() + (X.data.astype("float64") ** 2).sum()
    return {"objective": float(total), "iterations": result[1]}


def _sparse_lloyd(module: str, X: Any, algorithm: str = "lloyd") -> peers.Result:
    options = {"n_init": 1, "max_iter": 20, "tol": 0, "algorithm": algorithm}
    return peers.estimator(module, X, 100, init=X[:100].toarray(), **options)


def _explained(X: np.ndarray, labels: np.ndarray) -> float:
    _, between, total = gpuclust.sum_of_squares(X, labels)
    return round(between / total, 4)


def _cut(X: np.ndarray) -> np.ndarray:
    return gpuclust.approximate_linkage(X).cut(32)


def _agreement(X: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Beside the exact tree; and, to show how settled that is, beside it on 99% of the rows."""
    exact, fewer = (
        gpuclust.cut_tree(gpuclust.linkage(rows, "ward"), 32)[:, 0]
        for rows in (X, X[: len(X) * 99 // 100])
    )
    return {
        "adjusted Rand": round(adjusted_rand_score(exact, labels), 3),
        "adjusted Rand, exact on 99%": round(adjusted_rand_score(exact[: len(fewer)], fewer), 3),
        "explained": _explained(X, labels),
        "explained, exact": _explained(X, exact),
    }


CASES = [
    Case(
        "sparse, 20 iterations, 200k x 50k, k=100",
        partial(terms, 200_000, 50_000, 100),
        partial(_sparse_lloyd, "gpuclust"),
        _sparse_score,
        {"scikit-learn": partial(_sparse_lloyd, "sklearn.cluster")},
        lambda ours, theirs: close(ours["objective"], theirs["objective"], 1e-3),
        2,
        ["float64"],
    ),
    Case(
        "approximate Ward tree, 10M x 16",
        lambda family: generate(family, 10_000_000, 16, "float32"),
        _cut,
        lambda X, labels: {"explained": _explained(X, labels)},
        inputs=["blobs"],
    ),
    Case(
        "approximate beside exact Ward, 32 clusters, 50k x 16",
        lambda family: generate(family, 50_000, 16),
        _cut,
        _agreement,
    ),
]
