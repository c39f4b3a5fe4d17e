"""Jobs of middling size on the routes that no other suite takes. They are for `--against`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import gpuclust
from benchmarks.case import Case, thousands
from benchmarks.suites import Options
from benchmarks.suites.large import documents
from benchmarks.suites.linkage import METHODS
from gpuclust.bench.families import generate

Call = Callable[[np.ndarray], Any]


def _on_blobs(name: str, job: Call, n: int, d: int, dtype: str = "float64") -> Case:
    return Case(
        f"{name}, {thousands(n)} x {d} {dtype}",
        make=lambda family: generate(family, n, d).astype(dtype),
        ours=job,
        inputs=["blobs"],
    )


def _weights(X: np.ndarray) -> np.ndarray:
    return 1.0 + np.arange(len(X)) % 5


def _fit(X: Any, weighted: bool = False, **options: Any) -> "gpuclust.KMeans":
    model = gpuclust.KMeans(32, random_state=0, **options)
    return model.fit(X, sample_weight=_weights(X) if weighted else None)


def _configured(job: Call, **settings: Any) -> Call:
    def run(X: np.ndarray) -> Any:
        with gpuclust.config(**settings):
            return job(X)

    return run


def _kmeans_cases(options: Options) -> list[Case]:
    n = options.rows(100_000)
    few = options.rows(20_000)
    plain = partial(_fit, algorithm="lloyd", max_iter=20)
    restarts = partial(plain, n_init=8)
    return [
        _on_blobs("weighted fit", partial(_fit, weighted=True), n, 16),
        _on_blobs("cosine fit", partial(_fit, metric="cosine"), n, 64, "float32"),
        _on_blobs("cityblock fit", partial(_fit, metric="cityblock", max_iter=10), few, 8),
        _on_blobs("default fit", _fit, n, 64, "float16"),
        _on_blobs("Lloyd", plain, n, 32, "int8"),
        _on_blobs("restarts in 4 MB", _configured(restarts, memory_limit=4 << 20), n, 16),
        _on_blobs("Lloyd on portable kernels", _configured(plain, kernels="portable"), few, 16),
        Case(
            f"sparse fit, {thousands(few)} x 5k",
            make=lambda dtype: documents(few, 5000, 32, dtype),
            ours=partial(_fit, max_iter=10),
            inputs=["float64"],
        ),
    ]


def _tree_cases(options: Options) -> list[Case]:
    def weighted_ward(X: np.ndarray) -> np.ndarray:
        return gpuclust.linkage(X, "ward", sample_weight=_weights(X))

    def choose_among_cuts(X: np.ndarray) -> Any:
        return gpuclust.choose_k(X, tree=gpuclust.linkage(X, "ward"))

    n = options.rows(10_000)
    small = options.rows(4000)
    average = partial(gpuclust.linkage, method="average")
    ward = partial(gpuclust.linkage, method="ward")
    return [
        *(_on_blobs(m, partial(gpuclust.linkage, method=m), small, 2) for m in METHODS),
        *(_on_blobs(m, partial(gpuclust.linkage, method=m), small // 2, 24) for m in METHODS),
        _on_blobs("ward with weights", weighted_ward, n, 8),
        _on_blobs("average cosine", partial(average, metric="cosine"), n, 96),
        _on_blobs("single cityblock", partial(gpuclust.linkage, metric="cityblock"), n, 8),
        _on_blobs("average in 20 MB", _configured(average, memory_limit=20 << 20), n, 8),
        _on_blobs("ward on portable kernels", _configured(ward, kernels="portable"), small, 12),
        _on_blobs("choose_k of a tree", choose_among_cuts, small, 8),
    ]


def cases(options: Options) -> list[Case]:
    return [*_kmeans_cases(options), *_tree_cases(options)]
