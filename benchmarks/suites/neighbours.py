"""Nearest rows, pairs within a radius, and duplicates."""

from collections.abc import Callable
from functools import partial
from math import pi
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

import gpuclust
from benchmarks.case import Case, Contestant, Timer, close, public_data, thousands
from benchmarks.suites import Options
from benchmarks.suites.kmeans_peers import import_faiss, with_each_blas

_WIDTH = 384
_RADIUS = 0.05  # a cosine distance
_TIMER = Timer(long=0.7)


def sentences(n: int) -> np.ndarray:
    """Unit rows that imitate the embeddings of short texts: topics, rewordings and near copies.

    The shares below follow all-MiniLM-L6-v2 on the banking77 questions, whose mean has a norm of
    0.46, and whose first 11, 31 and 101 principal components hold 44%, 68% and 90% of the variance.
    """
    random = np.random.default_rng(0)
    place = np.arange(1, _WIDTH + 1)

    def directions(count: int, variances: np.ndarray) -> np.ndarray:
        rows = random.standard_normal((count, _WIDTH), dtype="float32")
        return rows * np.sqrt(variances / variances.sum()).astype("float32")

    of_topics = (place + 6.0) ** -2
    of_wording = (place + 12.0) ** -1.3 * np.exp(-place / 300)
    topics = max(n // 100, 1)
    wordings = max(n // 3, 1)
    rows = 0.68 * directions(topics, of_topics)[random.integers(topics, size=wordings)]
    rows += 0.5 * directions(wordings, of_wording)
    rows = rows[random.integers(wordings, size=n)] + 0.46 * directions(1, np.ones(_WIDTH))
    rows += random.uniform(0.08, 0.5, (n, 1)).astype("float32") * directions(n, of_wording)
    rotation, _ = np.linalg.qr(random.standard_normal((_WIDTH, _WIDTH)))
    rows = rows @ rotation.astype("float32")
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _embeddings(name: str, n: int) -> np.ndarray:
    if name == "sentences":
        return sentences(n)
    rows = np.load(public_data("other/banking77_minilm.npy")).astype("float32")
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _with_either_blas(search: Callable[[Any, np.ndarray], Any]) -> dict[str, Contestant]:
    """`search(index, X)` on faiss's flat index of inner products, which needs unit rows."""

    def run(blas: str | None, X: np.ndarray) -> Any:
        index = import_faiss(blas).IndexFlatIP(X.shape[1])
        index.add(X)
        return search(index, X)

    return with_each_blas(run)


def _nearest(name: str, queries: int, n: int, k: int, target: float | None) -> Case:
    """The queries are the first rows, and so find themselves."""
    k = min(k, n)

    def by_faiss(index: Any, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        products, indices = index.search(X[:queries], k)
        return indices, 1 - products[:, -1:]

    return Case(
        f"the {k:,} nearest by cosine, {thousands(queries)} among {thousands(n)} x {_WIDTH}",
        make=partial(_embeddings, n=n),
        ours=lambda X: gpuclust.nearest(X[:queries], X, k, "cosine", backend="numpy"),
        peers=_with_either_blas(by_faiss),
        score=lambda _, found: float(found[1][:, -1].sum(dtype="float64")),
        agree=partial(close, tolerance=1e-4),
        target=target,
        inputs=[name],
        timer=_TIMER,
    )


def _near_copies(name: str, n: int) -> Case:
    def by_faiss(index: Any, X: np.ndarray) -> int:
        _, products, _ = index.range_search(X, 1 - _RADIUS)
        return (len(products) - len(X)) // 2  # it lists each pair twice, and each row with itself

    def ours(X: np.ndarray) -> int:
        return len(gpuclust.pairs_within(X, radius=_RADIUS, metric="cosine", backend="numpy")[0])

    return Case(
        f"pairs within a cosine distance of {_RADIUS}, {thousands(n)} x {_WIDTH}",
        make=partial(_embeddings, n=n),
        ours=ours,
        peers=_with_either_blas(by_faiss),
        score=lambda _, pairs: pairs,
        agree=partial(close, tolerance=1e-3),  # faiss decides in float32
        target=2,
        inputs=[name],
        timer=_TIMER,
    )


def _places(n: int, neighbours: int) -> Case:
    """Rows in a cube, each with about so many others in its radius."""
    radius = (neighbours / n / (4 / 3 * pi)) ** (1 / 3)

    def by_tree(X: np.ndarray, **options: bool) -> int:
        return len(cKDTree(X, **options).query_pairs(radius, output_type="ndarray"))

    return Case(
        f"pairs within a radius that holds {neighbours}, {thousands(n)} x 3",
        make=lambda _: np.random.default_rng(0).random((n, 3)),
        ours=lambda X: len(gpuclust.pairs_within(X, radius=radius, backend="numpy")[0]),
        peers={
            "cKDTree, unbalanced": partial(by_tree, balanced_tree=False, compact_nodes=False),
            "cKDTree": by_tree,
        },
        score=lambda _, pairs: pairs,
        agree=close,
        target=2,
        inputs=["uniform"],
        timer=_TIMER,
    )


def _deduplicate(n: int) -> Case:
    """No peer has this call."""

    def make(name: str) -> np.ndarray:
        if name == "sentences":
            return sentences(n)
        return sentences(1) + np.float32(1e-3) * sentences(n)

    return Case(
        f"deduplicate at a cosine distance of {_RADIUS}, {thousands(n)} x {_WIDTH}",
        make=make,
        ours=partial(gpuclust.deduplicate, radius=_RADIUS, metric="cosine", backend="numpy"),
        score=lambda _, first: len(np.unique(first)),
        inputs=["sentences", "all alike"],
        timer=_TIMER,
    )


def cases(options: Options) -> list[Case]:
    few = options.rows(13_000)
    many = options.rows(100_000)
    return [
        _nearest("banking77", 3080, 3080, 10, target=None),  # the target is from 13,000 rows
        _nearest("sentences", few, few, 10, target=2),
        _nearest("sentences", few, many, 10, target=2),
        _nearest("banking77", 3080, 3080, 1000, target=1.2),
        _nearest("sentences", few, few, 1000, target=1.2),
        _nearest("sentences", few, many, 1000, target=1.2),
        _near_copies("banking77", 3080),
        _near_copies("sentences", few),
        _near_copies("sentences", options.rows(40_000)),
        _places(options.rows(1_000_000), 1),
        _places(options.rows(1_000_000), 10),
        _deduplicate(many),
    ]
