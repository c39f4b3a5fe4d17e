"""Sparse rows, and the approximate tree."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score

import gpuclust
from benchmarks.case import Case, close, thousands
from benchmarks.suites import Options
from benchmarks.suites import kmeans_peers as peers
from gpuclust.bench.families import generate

_WORDS = 100  # in a document
_TOPICAL_WORDS = 30  # of those, the ones whose ranking depends on the document's topic
_CUT = 32  # clusters


def documents(
    n: int, vocabulary: int, topics: int, dtype: str, seed: int = 2027
) -> sparse.csr_matrix:
    """The TF-IDF of generated documents, whose words follow Zipf's law."""
    rng = np.random.default_rng(seed)
    words = (vocabulary ** rng.random((n, _WORDS))).astype("int32") - 1
    topic_shifts = rng.integers(vocabulary, size=topics, dtype="int32")
    words[:, :_TOPICAL_WORDS] += topic_shifts[rng.integers(topics, size=(n, 1))]
    starts = np.arange(0, n * _WORDS + 1, _WORDS)
    ones = np.ones(n * _WORDS, dtype)
    counts = sparse.csr_matrix((ones, words.ravel() % vocabulary, starts), (n, vocabulary))
    counts.sum_duplicates()
    return TfidfTransformer().fit_transform(counts)


def _sparse_lloyd(n: int, d: int, k: int) -> Case:
    def lloyd(module: str, X: sparse.csr_matrix) -> peers.Fitted:
        return peers.lloyd(module, X, X[:k].toarray(), iterations=20)

    def score(X: sparse.csr_matrix, fitted: peers.Fitted) -> dict[str, float]:
        centres = fitted.centres.astype("float64")
        nearest = ((centres**2).sum(axis=1) - 2 * (X @ centres.T)).min(axis=1)
        objective = nearest.sum() + (X.data.astype("float64") ** 2).sum()
        return {"objective": float(objective), "iterations": fitted.iterations}

    return Case(
        f"sparse, 20 iterations, {thousands(n)} x {thousands(d)}, k={k}",
        make=partial(documents, n, d, k),
        ours=partial(lloyd, peers.OURS),
        peers={"scikit-learn": partial(lloyd, peers.SKLEARN)},
        score=score,
        agree=lambda ours, theirs: close(ours["objective"], theirs["objective"], 1e-3),
        target=2,
        inputs=["float64"],
        quick=[],
    )


def _approximate_labels(X: np.ndarray) -> np.ndarray:
    return gpuclust.approximate_linkage(X).cut(_CUT)


def _exact_labels(X: np.ndarray) -> np.ndarray:
    return gpuclust.cut_tree(gpuclust.linkage(X, "ward"), _CUT)[:, 0]


def _explained(X: np.ndarray, labels: np.ndarray) -> float:
    squares = gpuclust.sum_of_squares(X, labels)
    return round(squares.between / squares.total, 4)


def _agreement(X: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Agreement with the exact tree. That of the exact tree of 99% of the rows gives the scale."""
    exact = _exact_labels(X)
    most = len(X) * 99 // 100
    of_most_rows = _exact_labels(X[:most])
    return {
        "adjusted Rand": round(adjusted_rand_score(exact, labels), 3),
        "adjusted Rand, exact on 99%": round(adjusted_rand_score(exact[:most], of_most_rows), 3),
        "explained": _explained(X, labels),
        "explained, exact": _explained(X, exact),
    }


def cases(options: Options) -> list[Case]:
    rows = options.rows
    return [
        _sparse_lloyd(rows(200_000), rows(50_000), options.clusters(100)),
        Case(
            f"approximate Ward tree, {rows(10_000_000) / 1e6:g}M x 16",
            make=lambda family: generate(family, rows(10_000_000), 16, "float32"),
            ours=_approximate_labels,
            score=lambda X, labels: {"explained": _explained(X, labels)},
            inputs=["blobs"],
            quick=[],
        ),
        Case(
            f"approximate beside exact Ward, {_CUT} clusters, {thousands(rows(50_000))} x 16",
            make=lambda family: generate(family, rows(50_000), 16),
            ours=_approximate_labels,
            score=_agreement,
        ),
    ]
