"""Hierarchical clustering, at sizes that the peers can reach."""

from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np
from scipy.cluster import hierarchy

import gpuclust
from benchmarks.case import Case, Contestant, close, public_data, thousands
from benchmarks.suites import Options
from gpuclust.bench.families import generate

METHODS = ("single", "complete", "average", "ward")


def _squared_heights(_: np.ndarray, result: np.ndarray | tuple[np.ndarray, ...]) -> float:
    """The sum of the squared heights, which ties cannot change for single linkage or Ward."""
    is_spanning_tree = isinstance(result, tuple)
    heights = result[0] if is_spanning_tree else result[:, 2]
    return float((heights**2).sum())


def alone(method: str, n: int, d: int, metric: str = "euclidean") -> Case:
    """A tree of generated rows, with no peers."""
    job = method if metric == "euclidean" else f"{method} {metric}"
    return Case(
        f"{job}, {thousands(n)} x {d}",
        make=lambda family: generate(family, n, d),
        ours=lambda X: gpuclust.linkage(X, method, metric),
        score=_squared_heights,
    )


def on_real_rows(case: Case, method: str, data_set: str, options: Options) -> Case:
    """The same case on a public data set."""

    def load(name: str) -> np.ndarray:
        X = np.loadtxt(public_data(f"points/{name}.data.gz"))
        # The fourth column of skin_segmentation is its label.
        return np.ascontiguousarray(X[: options.rows(len(X)), :3])

    return replace(case, name=f"{method}, {data_set}", make=load, inputs=[data_set])


def _peers(method: str, n: int, d: int, metric: str) -> dict[str, Contestant]:
    """The peers that could be the fastest at this size."""
    peers: dict[str, Contestant] = {}
    if method == "single":
        peers["quitefastmst"] = lambda X: import_module("quitefastmst").mst_euclid(X)
    if method in ("single", "ward") and n <= 100_000:
        peers["fastcluster, vector"] = lambda X: import_module("fastcluster").linkage_vector(
            X, method
        )
    if n <= 20_000 and (d > 16 or not peers):
        peers["fastcluster"] = lambda X: import_module("fastcluster").linkage(X, method, metric)
    if n <= 12_000:  # it shares fastcluster's pdist, and falls behind as n grows
        peers["SciPy"] = lambda X: hierarchy.linkage(X, method, metric)
    return peers


def with_peers(
    method: str, n: int, d: int, target: float | None = None, metric: str = "euclidean"
) -> Case:
    stores_a_matrix = method in ("complete", "average")
    return replace(
        alone(method, n, d, metric),
        peers=_peers(method, n, d, metric),
        agree=partial(close, tolerance=1e-6),
        target=target,
        bytes_needed=8 * n * n if stores_a_matrix else 0,
    )


def cases(options: Options) -> list[Case]:
    rows = options.rows
    birch = with_peers("ward", rows(100_000), 2, target=20)
    return [
        with_peers("complete", rows(12_000), 16, target=2),
        with_peers("average", rows(12_000), 16, target=2),
        *(
            with_peers(method, rows(20_000), d, target=8 if method == "ward" else 5)
            for method in METHODS
            for d in (16, 128)
        ),
        replace(with_peers("average", rows(20_000), 384, target=5, metric="cosine"), quick=[]),
        on_real_rows(birch, "ward", "birch1", options),
        with_peers("single", rows(1_000_000), 2, target=1),
    ]
