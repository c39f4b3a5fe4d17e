"""What `gpuclust bench` times: public calls on generated rows, at sizes that double."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

import gpuclust
from gpuclust.backend.arrays import Array, to_host
from gpuclust.bench.families import generate
from gpuclust.kmeans.fit import TYPICAL_ITERATIONS

COLUMNS = 32
_ITERATIONS = 20
_COMPARED = 100  # rows and columns of a distance matrix on which the backends must agree


@dataclass(frozen=True)
class TimedJob:
    """A public call, the sizes at which it is timed, and how its results are compared."""

    run: Callable[[Array], Array]
    least_rows: int
    most_rows: int
    doubling_cost: int  # about how many times longer twice the rows take
    comparisons: Callable[[int], float]  # that backend="auto" counts for so many rows
    answer: Callable[[Array], np.ndarray]  # the part of a result that every backend must share
    tolerance: float  # of that answer, relatively

    def sizes(self) -> Iterator[int]:
        n = self.least_rows
        while n <= self.most_rows:
            yield n
            n *= 2

    def rows(self, n: int) -> np.ndarray:
        return generate("blobs", n, COLUMNS, "float32")


def _all_pairs(n: int) -> float:
    return n * n * COLUMNS


def _distances(least_rows: int, most_rows: int) -> TimedJob:
    def corner(matrix: Array) -> np.ndarray:
        return to_host(matrix[:_COMPARED, -_COMPARED:]).copy()  # a view would keep the whole

    return TimedJob(
        gpuclust.pairwise_distances,
        least_rows,
        most_rows,
        doubling_cost=4,
        comparisons=_all_pairs,
        answer=corner,
        tolerance=2e-5,
    )


def _kmeans(k: int, restarts: int, least_rows: int, most_rows: int) -> TimedJob:
    def labels(X: Array) -> Array:
        model = gpuclust.KMeans(
            k,
            init="random",
            n_init=restarts,
            max_iter=_ITERATIONS,
            algorithm="lloyd",
            random_state=0,
        )
        return model.fit(X).labels_

    return TimedJob(
        labels,
        least_rows,
        most_rows,
        doubling_cost=2,
        comparisons=lambda n: n * COLUMNS * k * restarts * TYPICAL_ITERATIONS,
        answer=to_host,
        tolerance=0,
    )


def _linkage(method: str, most_rows: int) -> TimedJob:
    def heights(tree: Array) -> np.ndarray:
        return to_host(tree)[:, 2]

    return TimedJob(
        partial(gpuclust.linkage, method=method),
        least_rows=500,
        most_rows=most_rows,
        doubling_cost=4,
        comparisons=_all_pairs,
        answer=heights,
        tolerance=1e-11,
    )


JOBS = {
    "distances": _distances(least_rows=250, most_rows=16_000),
    "kmeans": _kmeans(k=64, restarts=1, least_rows=2000, most_rows=4_096_000),
    "restarts": _kmeans(k=8, restarts=32, least_rows=1000, most_rows=512_000),
    "single": _linkage("single", most_rows=256_000),
    "complete": _linkage("complete", most_rows=256_000),
    "average": _linkage("average", most_rows=256_000),
    "ward": _linkage("ward", most_rows=256_000),
    "weighted": _linkage("weighted", most_rows=16_000),  # it stores the whole matrix
}
