"""Rows of 8 and 16 bits. Each case runs on the same values in three dtypes.

A peer's time includes its own conversion of the rows to float32.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import gpuclust
from benchmarks.case import Case, close, thousands
from benchmarks.suites import Options
from benchmarks.suites import kmeans_peers as peers
from benchmarks.suites.kmeans_peers import INTEL, OURS
from gpuclust.bench.families import generate

_DTYPES = ("float16", "uint8", "float32")
_ITERATIONS = 10


def quantised(dtype: str, n: int, d: int, k: int) -> np.ndarray:
    """Blobs as whole numbers from 0 to 255, which each dtype holds exactly."""
    X = generate("blobs", n, d, "float32", groups=k)
    X -= X.min()
    X *= 255 / X.max()
    return X.round().astype(dtype)


def _seeds(X: np.ndarray, k: int) -> np.ndarray:
    return X[:k].astype("float32")


def _agree(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    """Float32 peers drift from the exact iterates."""
    return close(ours["objective"], theirs["objective"], 0.02)


def _lloyd(n: int, d: int, k: int) -> Case:
    def by_intel(X: np.ndarray) -> peers.Fitted:
        return peers.lloyd(INTEL, X.astype("float32", copy=False), _seeds(X, k), _ITERATIONS)

    return Case(
        f"{_ITERATIONS} iterations, {thousands(n)} x {d}, k={k}",
        make=partial(quantised, n=n, d=d, k=k),
        ours=lambda X: peers.lloyd(OURS, X, _seeds(X, k), _ITERATIONS),
        peers={
            "scikit-learn-intelex": by_intel,
            "faiss": lambda X: peers.faiss_lloyd(X, _seeds(X, k), _ITERATIONS, None),
        },
        score=peers.score,
        agree=_agree,
        inputs=_DTYPES,
    )


def _predict(X: np.ndarray, k: int) -> np.ndarray:
    model = gpuclust.KMeans(k)
    model.cluster_centers_ = _seeds(X, k)
    return model.predict(X)


def _cosine(X: np.ndarray, k: int) -> peers.Fitted:
    return peers.fit(OURS, X, k, init=_seeds(X, k), max_iter=_ITERATIONS, metric="cosine")


def _alone(name: str, job: Callable[[np.ndarray, int], Any], n: int, d: int, k: int) -> Case:
    return Case(
        f"{name}, {thousands(n)} x {d}, k={k}",
        make=partial(quantised, n=n, d=d, k=k),
        ours=lambda X: job(X, k),
        inputs=_DTYPES,
    )


def cases(options: Options) -> list[Case]:
    few_centres = options.rows(200_000), 64, options.clusters(32)
    return [
        _lloyd(*few_centres),
        _lloyd(options.rows(100_000), 128, options.clusters(256)),
        _alone("predict", _predict, *few_centres),
        _alone(f"{_ITERATIONS} cosine iterations", _cosine, *few_centres),
        _alone("an epoch of mini-batches", partial(peers.minibatch, epochs=1), *few_centres),
    ]
