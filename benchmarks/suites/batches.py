"""Many independent K-means problems in one call."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import le
from typing import Any

import numpy as np

import gpuclust
from benchmarks.case import Case, Prepared, thousands
from benchmarks.suites import Options
from benchmarks.suites import kmeans_peers as peers
from gpuclust.bench.families import generate

_QUANTISER_ITERATIONS = 25  # faiss's own number


def problems(family: str, b: int, n: int, d: int, groups: int) -> np.ndarray:
    """(b, n, d) in float32, each problem with its own groups."""
    seeds = range(0, 3 * b, 3)  # a family draws with a seed and the two after it
    return np.array([generate(family, n, d, "float32", groups, seed) for seed in seeds])


def _objective(X: np.ndarray, centres: Sequence[np.ndarray]) -> float:
    return sum(map(peers.objective, X, centres))


def _ours(X: np.ndarray, k: int, **options: Any) -> np.ndarray:
    return gpuclust.batch_kmeans(X, k, random_state=0, backend="numpy", **options).cluster_centers


def _product_quantiser(X: np.ndarray, k: int) -> Callable[[], np.ndarray]:
    b, n, d = X.shape
    vectors = np.ascontiguousarray(X.swapaxes(0, 1)).reshape(n, b * d)
    faiss = peers.import_faiss(None)

    def train() -> np.ndarray:
        quantiser = faiss.ProductQuantizer(b * d, b, k.bit_length() - 1)
        quantiser.cp.niter = _QUANTISER_ITERATIONS
        quantiser.cp.max_points_per_centroid = n
        quantiser.train(vectors)
        quantiser.compute_codes(vectors)  # ours labels the rows too
        return faiss.vector_to_array(quantiser.centroids).reshape(b, k, d)

    return train


def _in_a_loop(module: str, X: np.ndarray, k: int) -> list[np.ndarray]:
    random = np.random.RandomState(0)
    return [peers.fit(module, rows, k, random_state=random).centres for rows in X]


def _quantising(b: int, n: int, d: int, k: int) -> Case:
    """Both sides draw their seeds at random, and stop after the same number of iterations."""
    return Case(
        f"{b} problems of {thousands(n)} x {d}, k={k}, {_QUANTISER_ITERATIONS} iterations",
        make=partial(problems, b=b, n=n, d=d, groups=k),
        ours=partial(_ours, k=k, init="random", max_iter=_QUANTISER_ITERATIONS),
        peers={"faiss": Prepared(partial(_product_quantiser, k=k))},
        score=_objective,
        agree=le,
        target=3,
    )


def _to_fixed_points(b: int, n: int, d: int, k: int) -> Case:
    """Ours with its defaults, which seed by k-means++ and stop only at a fixed point."""
    return replace(
        _quantising(b, n, d, k),
        name=f"{b} problems of {thousands(n)} x {d}, k={k}, ours to a fixed point",
        ours=partial(_ours, k=k),
        target=None,
        inputs=["noise"],
    )


def _small_problems(b: int, n: int, d: int, k: int) -> Case:
    """Both sides have their defaults, of which ours has the stricter stopping rule."""
    return Case(
        f"{b:,} problems of {n} x {d}, k={k}",
        make=partial(problems, b=b, n=n, d=d, groups=k),
        ours=partial(_ours, k=k),
        peers={"scikit-learn": partial(_in_a_loop, peers.SKLEARN, k=k)},
        score=_objective,
        agree=le,
        target=10,
    )


def cases(options: Options) -> list[Case]:
    k = 2 ** (options.clusters(256).bit_length() - 1)  # a code has whole bits
    parts = options.clusters(48), options.rows(65_536), 8, k
    return [
        _small_problems(options.clusters(1000), 500, 16, 8),
        _quantising(*parts),
        _to_fixed_points(*parts),
    ]
