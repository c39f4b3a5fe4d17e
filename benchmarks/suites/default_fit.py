"""The default fit and the mini-batch fit: how good an optimum they reach, and how soon."""

import csv
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

import gpuclust
from benchmarks.case import Case, Prepared, public_data, thousands
from benchmarks.suites import Options
from benchmarks.suites import kmeans_peers as peers
from benchmarks.suites.kmeans_peers import INTEL, OURS, SKLEARN
from gpuclust.bench.families import generate

_AS_LOW = 1.001  # objectives this close count as equal
_MOST_EXCESS = 0.2  # percent above the best known objectives, on average
_EPOCHS = (0.025, 0.05, 0.075, 0.1, 0.15, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 8)


def default_fits(n: int, d: int, dtype: str, k: int, fits: int) -> Case:
    def fit_each_seed(module: str, X: np.ndarray) -> list[np.ndarray]:
        return [peers.fit(module, X, k, random_state=seed).centres for seed in range(fits)]

    def mean_objective(X: np.ndarray, found: list[np.ndarray]) -> float:
        return float(np.mean([peers.objective(X, centres) for centres in found]))

    return Case(
        f"{fits} default {'fit' if fits == 1 else 'fits'}, {thousands(n)} x {d} {dtype}, k={k}",
        make=lambda family: generate(family, n, d, dtype, groups=k),
        ours=partial(fit_each_seed, OURS),
        peers={
            "scikit-learn-intelex": partial(fit_each_seed, INTEL),
            "scikit-learn": partial(fit_each_seed, SKLEARN),
        },
        score=mean_objective,
        agree=lambda ours, theirs: ours <= _AS_LOW * theirs,
        target=5,
        quick=["blobs"],
    )


class Instance(NamedTuple):
    X: np.ndarray
    k: int
    best_known: float


def _instances(folder: str) -> list[Instance]:
    with public_data(f"{folder}/best_known.csv").open() as file:
        listed = [row for row in csv.DictReader(file) if int(row["k"]) >= 10]
    names = {row["dataset"] for row in listed}
    tables = {name: np.loadtxt(public_data(f"{folder}/{name}.txt"), skiprows=1) for name in names}
    return [
        Instance(tables[row["dataset"]], int(row["k"]), float(row["best_known"])) for row in listed
    ]


def _known_optima() -> Case:
    def solve(module: str, instances: list[Instance], **options: Any) -> list[np.ndarray]:
        fit = partial(peers.fit, module, random_state=2027, **options)
        return [fit(instance.X, instance.k).centres for instance in instances]

    def excess_percent(instances: list[Instance], found: list[np.ndarray]) -> float:
        ratios = [
            peers.objective(instance.X, centres) / instance.best_known
            for instance, centres in zip(instances, found, strict=True)
        ]
        return float(100 * np.maximum(np.array(ratios) - 1, 0).mean())

    return Case(
        "50 instances with known optima",
        make=_instances,
        ours=partial(solve, OURS),
        peers={"scikit-learn, 10 restarts": partial(solve, SKLEARN, n_init=10)},
        score=excess_percent,
        agree=lambda ours, theirs: ours <= min(theirs, _MOST_EXCESS),
        target=1,
        inputs=["objectives"],
    )


class Labelled(NamedTuple):
    X: np.ndarray
    true_centres: np.ndarray


def _labelled(name: str) -> Labelled:
    X = np.loadtxt(public_data(f"points/{name}.data.gz"))
    labels = np.loadtxt(public_data(f"points/{name}.labels0.gz"))
    return Labelled(X, np.array([X[labels == label].mean(axis=0) for label in np.unique(labels)]))


def _covers(centres: np.ndarray, others: np.ndarray) -> bool:
    """Whether each of `others` is the nearest to one of `centres`."""
    nearest = ((centres[:, None] - others) ** 2).sum(axis=2).argmin(axis=1)
    return len(set(nearest)) == len(others)


def _true_clusters() -> Case:
    def fit_twenty_seeds(data: Labelled) -> list[np.ndarray]:
        k = len(data.true_centres)
        return [peers.fit(OURS, data.X, k, random_state=seed).centres for seed in range(20)]

    def seeds_that_find_all(data: Labelled, found: list[np.ndarray]) -> int:
        truth = data.true_centres
        return sum(_covers(centres, truth) and _covers(truth, centres) for centres in found)

    return Case(
        "20 default fits at the true k",
        make=_labelled,
        ours=fit_twenty_seeds,
        score=seeds_that_find_all,
        inputs=["s1", "s3", "a3", "d31", "r15", "unbalance", "birch1"],
        quick=["a3", "birch1"],
    )


def _one_column(n: int, k: int, weighted: bool = False) -> Case:
    """`ckmeans` takes no weights, so with them it only gives the scale."""

    def make(family: str) -> np.ndarray:
        return getattr(np.random.default_rng(2027), family)(size=(n, 1))

    def ours(X: np.ndarray) -> np.ndarray:
        weights = 1.0 + np.arange(n) % 3 if weighted else None
        return gpuclust.KMeans(k).fit(X, sample_weight=weights).cluster_centers_

    def by_ckmeans(X: np.ndarray) -> np.ndarray:
        return np.array([[run.mean()] for run in import_module("ckmeans").ckmeans(X[:, 0], k)])

    return Case(
        f"One {'weighted ' if weighted else ''}column, {thousands(n)} values, k={k}",
        make=make,
        ours=ours,
        peers={"ckmeans": by_ckmeans},
        score=peers.objective,
        agree=None if weighted else lambda ours, theirs: ours <= (1 + 1e-9) * theirs,
        target=2,
        inputs=["lognormal", "normal", "uniform"],
    )


class Goal(NamedTuple):
    X: np.ndarray
    loss: float


def _e_means(X: np.ndarray, k: int, epochs: float) -> np.ndarray:
    peers.import_faiss("SkylakeX")
    estimator = import_module("faiss.contrib.e_means").NumpyEmeans
    return estimator(X.shape[1], k, nepochs=epochs, capture_assignments=False).train(X)[0]


def _to_the_loss_of_lloyd(n: int, k: int) -> Case:
    """Each side makes the fewest passes with which it reaches the loss of 25 Lloyd iterations."""

    def make(family: str) -> Goal:
        X = generate(family, n, 96, "float32", groups=k)
        return Goal(X, gpuclust.KMeans(k, init=X[:k], max_iter=25).fit(X).inertia_)

    def calibrate(train: Callable[..., np.ndarray], goal: Goal) -> Callable[[], Any]:
        def centres_and_epochs(epochs: float) -> tuple[np.ndarray, float]:
            return train(goal.X, k, epochs), epochs

        def reaches_the_loss(found: tuple[np.ndarray, float]) -> bool:
            centres, epochs = found
            return epochs == _EPOCHS[-1] or peers.loss(goal.X, centres) <= goal.loss

        return peers.with_fewest_epochs(centres_and_epochs, _EPOCHS, reaches_the_loss)

    def score(goal: Goal, found: tuple[np.ndarray, float]) -> dict[str, float]:
        centres, epochs = found
        return {"loss": peers.objective(goal.X, centres) / goal.loss, "epochs": epochs}

    return Case(
        f"To the loss of 25 iterations, {thousands(n)} x 96 float32, k={k}",
        make=make,
        ours=Prepared(partial(calibrate, peers.minibatch)),
        peers={"e-means": Prepared(partial(calibrate, _e_means))},
        score=score,
        agree=lambda ours, _: ours["loss"] <= 1,
        target=2,
        quick=["blobs"],
    )


def cases(options: Options) -> list[Case]:
    rows = options.rows
    clusters = options.clusters
    return [
        _known_optima(),
        _true_clusters(),
        default_fits(rows(1_000_000), 8, "float64", 16, fits=4),
        default_fits(rows(200_000), 32, "float32", clusters(100), fits=2),
        default_fits(rows(100_000), 128, "float32", clusters(1024), fits=1),
        _one_column(rows(1_000_000), 4),
        _one_column(rows(1_000_000), 16),
        _one_column(rows(1_000_000), 16, weighted=True),
        _to_the_loss_of_lloyd(rows(500_000), clusters(1024)),
    ]
