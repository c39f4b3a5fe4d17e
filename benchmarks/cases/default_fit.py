import csv
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import gpuclust
from benchmarks import kmeans_peers as peers
from benchmarks.case import Case, public_data
from gpuclust.bench.families import generate

_AS_LOW = 1.001  # objectives this close count as equal


def _default(n: int, d: int, dtype: str, k: int, seeds: int) -> Case:
    def fits(module: str, X: np.ndarray) -> list[peers.Result]:
        return [peers.estimator(module, X, k, random_state=seed) for seed in range(seeds)]

    return Case(
        f"{seeds} default fit{'s' * (seeds > 1)}, {n // 1000:,}k x {d} {dtype}, k={k}",
        lambda family: generate(family, n, d, dtype, groups=k),
        partial(fits, "gpuclust"),
        lambda X, results: float(np.mean([peers.objective(X, centres) for centres, _ in results])),
        {
            "scikit-learn-intelex": partial(fits, "sklearnex.cluster"),
            "scikit-learn": partial(fits, "sklearn.cluster"),
        },
        lambda ours, theirs: ours <= _AS_LOW * theirs,
        5,
    )


def _instances(_: str) -> list[tuple[np.ndarray, int, float]]:
    with public_data("objectives/best_known.csv").open() as file:
        listed = [row for row in csv.DictReader(file) if int(row["k"]) >= 10]
    names = {row["dataset"] for row in listed}
    rows = {name: np.loadtxt(public_data(f"objectives/{name}.txt"), skiprows=1) for name in names}
    return [(rows[row["dataset"]], int(row["k"]), float(row["best_known"])) for row in listed]


def _solve(module: str, instances: Any, **options: Any) -> list[np.ndarray]:
    return [peers.estimator(module, X, k, random_state=2027, **options)[0] for X, k, _ in instances]


def _excess_percent(instances: Any, found: list[np.ndarray]) -> float:
    ratios = [
        peers.objective(X, c) / best for (X, _, best), c in zip(instances, found, strict=True)
    ]
    return float(100 * np.maximum(np.array(ratios) - 1, 0).mean())


def _labelled(name: str) -> tuple[np.ndarray, np.ndarray]:
    X, labels = (
        np.loadtxt(public_data(f"points/{name}.{part}.gz")) for part in ("data", "labels0")
    )
    return X, np.array([X[labels == c].mean(axis=0) for c in np.unique(labels)])


def _seeds_that_find_all(data: Any, found: list[np.ndarray]) -> int:
    def onto(a: np.ndarray, b: np.ndarray) -> bool:
        return len(set(((a[:, None] - b) ** 2).sum(axis=2).argmin(axis=1))) == len(b)

    return sum(onto(centres, data[1]) and onto(data[1], centres) for centres in found)


def _twenty_seeds(data: Any) -> list[np.ndarray]:
    return [
        peers.estimator("gpuclust", data[0], len(data[1]), random_state=s)[0] for s in range(20)
    ]


_K = 1024
_EPOCHS = (0.025, 0.05, 0.075, 0.1, 0.15, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 8)


def _minibatch(X: np.ndarray, epochs: float) -> np.ndarray:
    options = {"max_no_improvement": None, "compute_labels": False, "random_state": 0}
    return gpuclust.MiniBatchKMeans(_K, max_iter=epochs, **options).fit(X).cluster_centers_


def _e_means(X: np.ndarray, epochs: float) -> np.ndarray:
    peers.import_faiss("SkylakeX")
    kind = import_module("faiss.contrib.e_means").NumpyEmeans
    return kind(X.shape[1], _K, nepochs=epochs, capture_assignments=False).train(X)[0]


def _loss(X: np.ndarray, centres: np.ndarray) -> float:
    model = gpuclust.KMeans(_K)
    model.cluster_centers_ = centres
    return -model.score(X)


class _ToLoss:
    """Trains for the fewest epochs that reach the loss. `calibrate` finds those, untimed."""

    def __init__(self, train: Any) -> None:
        self._train, self._epochs = train, _EPOCHS[-1]

    def calibrate(self, data: Any) -> None:
        X, loss = data
        reached = (e for e in _EPOCHS if _loss(X, self._train(X, e)) <= loss)
        self._epochs = next(reached, _EPOCHS[-1])

    def __call__(self, data: Any) -> tuple[np.ndarray, float]:
        return self._train(data[0], self._epochs), self._epochs


def _with_lloyds_loss(family: str) -> tuple[np.ndarray, float]:
    X = generate(family, 500_000, 96, "float32", groups=_K)
    return X, gpuclust.KMeans(_K, init=X[:_K], max_iter=25).fit(X).inertia_


CASES = [
    Case(
        "50 instances with known optima",
        _instances,
        partial(_solve, "gpuclust"),
        _excess_percent,
        {"scikit-learn, 10 restarts": partial(_solve, "sklearn.cluster", n_init=10)},
        lambda ours, theirs: ours <= min(theirs, 0.3),
        1,
        ["objectives"],
    ),
    Case(
        "20 default fits at the true k",
        _labelled,
        _twenty_seeds,
        _seeds_that_find_all,
        inputs=["s1", "s3", "a3", "d31", "r15", "unbalance", "birch1"],
    ),
    _default(1_000_000, 8, "float64", 16, 4),
    _default(200_000, 32, "float32", 100, 2),
    _default(100_000, 128, "float32", 1024, 1),
    Case(
        "To the loss of 25 iterations, 500k x 96 float32, k=1024",
        _with_lloyds_loss,
        _ToLoss(_minibatch),
        lambda data, found: {
            "loss": peers.objective(data[0], found[0]) / data[1],
            "epochs": found[1],
        },
        {"e-means": _ToLoss(_e_means)},
        lambda ours, theirs: ours["loss"] <= 1,
        2,
    ),
]
