"""What `gpuclust bench` times: public calls on generated rows, at sizes that double."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import gpuclust
from gpuclust.backend.arrays import Array, to_host
from gpuclust.bench.families import generate
from gpuclust.kmeans.fit import TYPICAL_ITERATIONS

COLUMNS = 32
_ITERATIONS = 20
_SAMPLED = 100  # rows and columns of a distance matrix that are compared


class Job(NamedTuple):
    least: int  # rows
    most: int
    power: int  # of the rows, to which the time is about proportional
    work: Callable[[int], float]  # the comparisons that backend="auto" counts for so many rows
    run: Callable[[Array], Any]
    answer: Callable[[Any], np.ndarray]  # the part of a result that every backend must share
    tolerance: float

    def rows(self, n: int) -> np.ndarray:
        return generate("blobs", n, COLUMNS, "float32")


def _corner(matrix: Array) -> np.ndarray:
    return to_host(matrix[:_SAMPLED, -_SAMPLED:]).copy()


def _kmeans(k: int, restarts: int, least: int, most: int) -> Job:
    def run(X: Array) -> Array:
        options = {"n_init": restarts, "max_iter": _ITERATIONS, "algorithm": "lloyd"}
        return gpuclust.KMeans(k, init="random", random_state=0, **options).fit(X).labels_

    return Job(
        least, most, 1, lambda n: n * COLUMNS * k * restarts * TYPICAL_ITERATIONS, run, to_host, 0
    )


def _all_pairs(n: int) -> float:
    return n * n * COLUMNS


def _linkage(method: str, most: int) -> Job:
    run = partial(gpuclust.linkage, method=method)
    return Job(500, most, 2, _all_pairs, run, lambda tree: tree[:, 2], 1e-11)


JOBS = {
    "distances": Job(250, 16_000, 2, _all_pairs, gpuclust.pairwise_distances, _corner, 2e-5),
    "kmeans": _kmeans(64, 1, 2000, 4_096_000),
    "restarts": _kmeans(8, 32, 1000, 512_000),
    **{name: _linkage(name, 256_000) for name in ("single", "complete", "average", "ward")},
    "weighted": _linkage("weighted", 16_000),
}
