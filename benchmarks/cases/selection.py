from importlib import import_module
from typing import Any

import numpy as np

import gpuclust
from benchmarks import kmeans_peers as peers
from benchmarks.case import Case, close
from gpuclust.bench.families import generate
from gpuclust.selection.sweep import sweep

_KS = range(2, 16)


def _labelled(family: str) -> tuple[np.ndarray, np.ndarray]:
    X = generate(family, 20_000, 16, groups=8)
    return X, ((X[:, None] - X[:8]) ** 2).sum(axis=2).argmin(axis=1)


def _batch(X: np.ndarray) -> list[np.ndarray]:
    fits = sweep(X, _KS, np.random.RandomState(0), restarts=10, tol=1e-4, refine=False)
    return [result.best.centres for result in fits]


def _loop(module: str) -> Any:
    options = {"n_init": 10, "tol": 1e-4, "algorithm": "lloyd", "random_state": 0}
    return lambda X: [peers.estimator(module, X, k, **options)[0] for k in _KS]


CASES = [
    Case(
        "Exact silhouette, 20k x 16",
        _labelled,
        lambda data: gpuclust.silhouette_score(*data),
        lambda data, score: float(score),
        {"scikit-learn": lambda data: import_module("sklearn.metrics").silhouette_score(*data)},
        lambda ours, theirs: close(ours, theirs, 1e-7),
        5,
    ),
    Case(
        "k=2..15 with 10 restarts each, 20k x 12",
        lambda family: generate(family, 20_000, 12, groups=8),
        _batch,
        lambda X, fits: sum(peers.objective(X, centres) for centres in fits),
        {
            "scikit-learn-intelex": _loop("sklearnex.cluster"),
            "scikit-learn": _loop("sklearn.cluster"),
        },
        lambda ours, theirs: close(ours, theirs, 0.005),
        4,
    ),
]
