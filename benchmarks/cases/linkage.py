from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from scipy.cluster import hierarchy

import gpuclust
from benchmarks.case import Case, close, public_data
from gpuclust.bench.families import FAMILIES, generate

METHODS = ("single", "complete", "average", "ward")


def _heights(X: np.ndarray, result: Any) -> float:
    """The sum of the squared heights, which ties cannot change for single linkage or Ward."""
    return float(((result[0] if isinstance(result, tuple) else result[:, 2]) ** 2).sum())


def _peers(n: int, d: int, method: str, metric: str) -> dict[str, Callable[..., Any]]:
    found: dict[str, Callable[..., Any]] = {}
    if method == "single":
        found["quitefastmst"] = lambda X: import_module("quitefastmst").mst_euclid(X)
    if method in ("single", "ward") and n <= 100_000:
        found["fastcluster, vector"] = lambda X: import_module("fastcluster").linkage_vector(
            X, method
        )
    if n <= 20_000 and (n <= 1000 or d > 16 or not found):
        found["fastcluster"] = lambda X: import_module("fastcluster").linkage(X, method, metric)
    if n <= 12_000:  # it shares fastcluster's pdist, and falls behind as n grows
        found["SciPy"] = lambda X: hierarchy.linkage(X, method, metric)
    return found


def real(name: str) -> np.ndarray:
    rows = np.loadtxt(public_data(f"points/{name}.data.gz"))
    return np.ascontiguousarray(rows[:, :3])  # skin_segmentation's fourth column is its label


def case(
    method: str, n: int, d: int, target: float | None, metric: str = "euclidean", data: str = ""
) -> Case:
    """Without a target, the case runs alone."""
    size = f"{n // 1000:,}k" if n > 1000 else f"{n:,}"
    return Case(
        f"{method}{'' if metric == 'euclidean' else f' {metric}'}, {data or f'{size} x {d}'}",
        real if data else lambda family: generate(family, n, d),
        lambda X: gpuclust.linkage(X, method, metric),
        _heights,
        _peers(n, d, method, metric) if target else {},
        lambda ours, theirs: close(ours, theirs, 1e-6),
        target,
        [data] if data else FAMILIES,
        8 * n * n if target and n <= 20_000 and method in ("complete", "average") else 0,
    )


CASES = [
    *(case(method, 12_000, 16, 2) for method in ("complete", "average")),
    *(
        case(method, 20_000, d, 8 if method == "ward" else 5)
        for method in METHODS
        for d in (16, 128)
    ),
    case("average", 20_000, 384, 5, "cosine"),
    case("ward", 100_000, 2, 20, data="birch1"),
    case("single", 1_000_000, 2, 1),
    *(case(method, n, 16, 1) for n in (100, 1000) for method in METHODS),
]
