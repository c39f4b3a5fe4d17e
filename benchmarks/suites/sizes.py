"""K-means with limits on the clusters' sizes."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from math import ceil, floor
from typing import Any

import numpy as np

import gpuclust
from benchmarks.case import Case, Timer, thousands
from benchmarks.suites import Options
from gpuclust.backend.arrays import Array, to_host
from gpuclust.bench.families import generate

_AS_LOW = 1.0001  # objectives this close count as equal
_ROWS_AT_ONCE = 16_384
# On noise, a fit of a million rows takes minutes to converge. Few iterations are the harder test,
# as the first labels under the limits cost the most.
_FEW_ITERATIONS = 10


def _limits(n: int, k: int, slack: float) -> dict[str, int]:
    """Sizes within this share of equal."""
    return {
        "size_min": min(ceil(n / k * (1 - slack)), n // k),
        "size_max": max(floor(n / k * (1 + slack)), ceil(n / k)),
    }


def _score(X: Array, model: Any) -> dict[str, float]:
    """The float64 sum of squares about the centres of the model's own labels, and their sizes."""
    labels = to_host(model.labels_)
    centres = to_host(model.cluster_centers_).astype("float64")
    parts = (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(X), _ROWS_AT_ONCE))
    objective = sum(((to_host(X[part]) - centres[labels[part]]) ** 2).sum() for part in parts)
    sizes = np.bincount(labels)
    return {
        "objective": float(objective),
        "iterations": int(model.n_iter_),
        "smallest": int(sizes.min()),
        "largest": int(sizes.max()),
    }


def _beside_the_peer(
    n: int, d: int, k: int, slack: float, target: float | None, runs: int = 1
) -> Case:
    """Our default fit, beside so many `runs` of the peer. By default it makes ten."""
    options = {"random_state": 0, **_limits(n, k, slack)}

    def peer(X: np.ndarray) -> Any:
        estimator = import_module("k_means_constrained").KMeansConstrained
        return estimator(k, n_init=runs, **options).fit(X)

    sizes = f"Sizes within {slack:.0%} of equal" if slack else "Equal sizes"
    return Case(
        f"{sizes}, {thousands(n)} x {d}, k={k}" + (f", the peer's {runs} runs" if runs > 1 else ""),
        make=lambda family: generate(family, n, d, groups=k),
        ours=lambda X: gpuclust.KMeans(k, **options).fit(X),
        peers={"k-means-constrained": peer},
        score=_score,
        agree=lambda ours, theirs: ours["objective"] <= _AS_LOW * theirs["objective"],
        target=target,
        quick=["embeddings"],
    )


def beside_no_limits(n: int, d: int, k: int, make: Callable[[str], Array]) -> Case:
    """Default fits of float32 rows, with limits and without."""
    options = {"random_state": 0, "max_iter": _FEW_ITERATIONS}
    return Case(
        f"Sizes within 10% of equal, {thousands(n)} x {d} float32, k={k}, "
        f"at most {_FEW_ITERATIONS} iterations",
        make=make,
        ours=lambda X: gpuclust.KMeans(k, **options, **_limits(n, k, 0.1)).fit(X),
        peers={"gpuclust without limits": lambda X: gpuclust.KMeans(k, **options).fit(X)},
        score=_score,
        target=1 / 5,
        quick=["embeddings"],
    )


def cases(options: Options) -> list[Case]:
    n = options.rows(1_000_000)
    k = options.clusters(1024)
    large = beside_no_limits(n, 96, k, lambda family: generate(family, n, 96, "float32", groups=k))
    at_its_default = _beside_the_peer(options.rows(20_000), 50, 10, slack=0.1, target=30, runs=10)
    return [
        _beside_the_peer(options.rows(20_000), 50, 10, slack=0.1, target=30),
        # On the other inputs, ten runs take minutes.
        replace(at_its_default, inputs=["blobs"], quick=None),
        _beside_the_peer(options.rows(3000), 2, 30, slack=0, target=None),
        replace(large, timer=Timer(ours_compiles=False)),  # the first case has compiled most of it
    ]
