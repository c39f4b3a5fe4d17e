"""The silhouette, fits for many values of k, and `choose_k`."""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

import gpuclust
from benchmarks.case import Case, close, thousands
from benchmarks.suites import Options
from benchmarks.suites import kmeans_peers as peers
from gpuclust.bench.families import generate

_KS = range(2, 16)
_CHOOSING_SHAPES = ((300, 4), (1000, 10), (3000, 384), (5000, 16), (200_000, 16))


def silhouette(n: int) -> Case:
    def rows_and_labels(family: str) -> tuple[np.ndarray, np.ndarray]:
        X = generate(family, n, 16, groups=8)
        return X, ((X[:, None] - X[:8]) ** 2).sum(axis=2).argmin(axis=1)

    return Case(
        f"Exact silhouette, {thousands(n)} x 16",
        make=rows_and_labels,
        ours=lambda data: gpuclust.silhouette_score(*data),
        peers={"scikit-learn": lambda data: silhouette_score(*data)},
        score=lambda _, score: float(score),
        agree=partial(close, tolerance=1e-7),
        target=5,
    )


def _in_one_batch(X: np.ndarray) -> list[np.ndarray]:
    # No public call does the peers' work and no more: `choose_k` also refines and scores.
    from gpuclust.data.sources import ArraySource
    from gpuclust.kmeans.fit import MAX_ITER, KMeansJob, fit

    random = np.random.RandomState(0)
    job = KMeansJob(
        tuple(_KS), "k-means++", restarts=10, max_iter=MAX_ITER, tol=1e-4, random=random
    )
    fits = fit(ArraySource(X), job)
    return [result.best.centres for result in fits]


def _in_a_loop(module: str, X: np.ndarray) -> list[np.ndarray]:
    options = {"n_init": 10, "tol": 1e-4, "algorithm": "lloyd", "random_state": 0}
    return [peers.fit(module, X, k, **options).centres for k in _KS]


def _many_ks(n: int) -> Case:
    return Case(
        f"k=2..15 with 10 restarts each, {thousands(n)} x 12",
        make=lambda family: generate(family, n, 12, groups=8),
        ours=_in_one_batch,
        peers={
            "scikit-learn-intelex": partial(_in_a_loop, peers.INTEL),
            "scikit-learn": partial(_in_a_loop, peers.SKLEARN),
        },
        score=lambda X, fits: sum(peers.objective(X, centres) for centres in fits),
        agree=partial(close, tolerance=0.005),
        target=4,
    )


def _by_best_silhouette(X: np.ndarray) -> int:
    """With the same sample for the silhouettes as `choose_k` takes."""

    def silhouette_at(k: int) -> float:
        labels = KMeans(k, random_state=0).fit_predict(X)
        return silhouette_score(X, labels, sample_size=5000, random_state=0)

    return max(_KS, key=silhouette_at)


def _choosing(n: int, d: int) -> Case:
    return Case(
        f"choose_k among k=2..15, {thousands(n)} x {d}",
        make=lambda family: generate(family, n, d, groups=8),
        ours=lambda X: gpuclust.choose_k(X, _KS).best_k,
        peers={"scikit-learn": _by_best_silhouette},
        target=2,
    )


def cases(options: Options) -> list[Case]:
    n = options.rows(20_000)
    return [
        silhouette(n),
        _many_ks(n),
        *(_choosing(options.rows(n), d) for n, d in _CHOOSING_SHAPES),
    ]
