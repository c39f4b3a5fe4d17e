"""Sparse rows: the TF-IDF of generated documents, and of Banking77's short questions."""

import csv
from functools import partial
from types import ModuleType

import numpy as np
from scipy import sparse
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors

import gpuclust
from benchmarks.case import Case, Unavailable, close, public_data, thousands
from benchmarks.suites import Options
from benchmarks.suites.large import documents

_VOCABULARY = 50_000
_TOPICS = 20
_INPUTS = ("documents", "questions")


def tf_idf(name: str, n: int) -> sparse.csr_matrix:
    """Up to n rows. A document has about 90 different words, and a question 10."""
    if name == "documents":
        return documents(n, _VOCABULARY, _TOPICS, "float64")
    path = public_data("other/banking77.csv")
    if not path.exists():
        raise Unavailable(f"{path.name} is missing")
    with path.open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    return TfidfVectorizer().fit_transform(texts[:n])


def _matrix(n: int) -> Case:
    """Against half of the rows, as scikit-learn takes 20 bytes for each distance."""

    def distances(module: ModuleType, X: sparse.csr_matrix) -> np.ndarray:
        return module.pairwise_distances(X, X[: n // 2], metric="cosine")

    return Case(
        f"cosine distances, up to {thousands(n)} x {thousands(n // 2)} rows",
        make=partial(tf_idf, n=n),
        ours=partial(distances, gpuclust),
        peers={"scikit-learn": partial(distances, metrics)},
        score=lambda _, matrix: float(matrix[::7, ::11].sum(dtype="float64")),
        agree=partial(close, tolerance=1e-6),
        target=2,
        inputs=_INPUTS,
        bytes_needed=10 * n * n,
    )


def _silhouette(n: int, metric: str) -> Case:
    def labelled(name: str) -> tuple[sparse.csr_matrix, np.ndarray]:
        X = tf_idf(name, n)
        return X, metrics.pairwise_distances_argmin(X, X[:: X.shape[0] // _TOPICS])

    return Case(
        f"{metric} silhouette, up to {thousands(n)} rows",
        make=labelled,
        ours=lambda job: gpuclust.silhouette_score(*job, metric=metric),
        peers={"scikit-learn": lambda job: metrics.silhouette_score(*job, metric=metric)},
        score=lambda _, silhouette: float(silhouette),
        agree=partial(close, tolerance=1e-6),
        target=2,
        inputs=_INPUTS,
    )


def _nearest(n: int, k: int) -> Case:
    def in_scikit_learn(X: sparse.csr_matrix) -> np.ndarray:
        return NearestNeighbors(n_neighbors=k, metric="cosine").fit(X).kneighbors()[0]

    return Case(
        f"the {k} nearest by cosine, up to {thousands(n)} rows",
        make=partial(tf_idf, n=n),
        ours=lambda X: gpuclust.nearest(X, k=k, metric="cosine")[1],
        peers={"scikit-learn": in_scikit_learn},
        score=lambda _, distances: float(distances.sum()),
        agree=close,
        target=2,
        inputs=_INPUTS,
    )


def _tree(n: int, method: str, metric: str) -> Case:
    """No peer takes sparse rows."""
    return Case(
        f"{method} linkage by {metric}, up to {thousands(n)} rows",
        make=partial(tf_idf, n=n),
        ours=lambda X: gpuclust.linkage(X, method, metric),
        score=lambda _, Z: float(Z[:, 2].sum()),
        inputs=_INPUTS[:1],
    )


def cases(options: Options) -> list[Case]:
    n = options.rows(20_000)
    return [
        _matrix(n),
        _silhouette(n, "cosine"),
        _nearest(n, 10),
        _tree(n, "single", "cosine"),
        _tree(n, "average", "cosine"),
        _tree(n, "ward", "euclidean"),
    ]
