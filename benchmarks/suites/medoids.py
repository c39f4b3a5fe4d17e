"""K-medoids, beside FasterPAM."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np
from scipy.spatial.distance import cdist

import gpuclust
from benchmarks.case import Case, Prepared, Timer, thousands
from benchmarks.suites import Options
from gpuclust.backend.arrays import Array, to_host
from gpuclust.bench.families import generate

_LONG = Timer(long=0.5)


def objective(X: Array, medoids: Array) -> float:
    """The float64 sum of the Euclidean distances to the nearest of these rows."""
    rows = to_host(X).astype("float64")
    return float(cdist(rows, rows[to_host(medoids)]).min(axis=1).sum())


def _ours(X: Array, k: int) -> Array:
    return gpuclust.KMedoids(k, random_state=0).fit(X).medoid_indices_


def _matrix(X: Array) -> Array:
    """In float32, which is the quicker to fill and to read."""
    return import_module("sklearn.metrics").pairwise_distances(X.astype("float32"))


def _fasterpam(matrix: Array, k: int) -> Array:
    return import_module("kmedoids").fasterpam(matrix, k, random_state=0).medoids


def from_rows(n: int, d: int, k: int, make: Callable[[str], Array] | None = None) -> Case:
    return Case(
        f"medoids, {thousands(n)} x {d}, k={k}",
        make=make or (lambda family: generate(family, n, d)),
        ours=partial(_ours, k=k),
        score=objective,
    )


def _beside_fasterpam(n: int, d: int, k: int) -> Case:
    """The ratio is to the peer without the time that its matrix takes."""
    return replace(
        from_rows(n, d, k),
        peers={
            "FasterPAM, given its matrix": Prepared(lambda X: partial(_fasterpam, _matrix(X), k)),
            "FasterPAM, from the rows": lambda X: _fasterpam(_matrix(X), k),
        },
        agree=lambda ours, theirs: ours <= theirs * (1 + 1e-12),
        target=2,
        timer=_LONG,
        bytes_needed=4 * n * n,
    )


def _given_distances(n: int, k: int) -> Case:
    def ours(X: Array) -> Callable[[], Array]:
        model = gpuclust.KMedoids(k, metric="precomputed", random_state=0)
        matrix = _matrix(X)
        return lambda: np.asarray(model.fit(matrix).medoid_indices_)

    case = _beside_fasterpam(n, 20, k)
    return replace(
        case,
        name=f"medoids, given distances of {thousands(n)} rows, k={k}",
        ours=Prepared(ours),
        peers={"FasterPAM": case.peers["FasterPAM, given its matrix"]},
        target=None,
        inputs=["blobs"],
    )


def cases(options: Options) -> list[Case]:
    n = options.rows(10_000)
    large = from_rows(options.rows(100_000), 20, 20)
    once = Timer(ours_compiles=False)  # the cases before it have compiled its kernels
    return [
        _beside_fasterpam(n, 20, 20),
        _given_distances(n, 20),
        replace(large, most_bytes=500e6, inputs=["blobs"], quick=[], timer=once),
    ]
