"""The sweep's cases. A seed stretches or shrinks each generated table, and draws its values."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.cluster import hierarchy
from sklearn import cluster, metrics

from benchmarks import sweep_calls as calls
from gpuclust.formulas.metrics import NAMES

_STRETCH = 1.4  # the most by which a seed multiplies or divides rows and columns


def _listed() -> Iterator[tuple[Any, ...]]:
    for metric in NAMES:
        yield calls.matrix, "cdist", metric, "noise 1500x20"
        yield calls.matrix, "pdist", metric, "blobs 700x150 float32"
    for metric in ("euclidean", "cosine"):
        for spec in (
            "noise 3000x1000",
            "embeddings 3000x1000 float32",
            "noise 4000x2",
            "noise 100x50",
        ):
            if spec != "noise 4000x2" or metric == "euclidean":
                yield from (
                    (calls.matrix, f, metric, spec) for f in ("cdist", "pairwise_distances")
                )
        yield calls.matrix, "pairwise_distances", metric, "digits"
    yield from (
        (calls.matrix, "cdist", "euclidean", f"blobs 2000x30 {f}") for f in ("Fortran", "frame")
    )
    for k, spec in [
        (1, "noise 300000x2"),
        (10, "blobs 50000x3"),
        (5, "noise 20000x8"),
        (10, "digits"),
    ]:
        yield calls.nearest, k, "euclidean", spec
    yield calls.nearest, 100, "euclidean", "noise 10000x40 float32"
    yield calls.nearest, 5, "cosine", "embeddings 8000x500 float32"
    yield calls.nearest, 3, "cityblock", "blobs 6000x30"
    fits = [
        (3, "iris"),
        (10, "digits"),
        (2, "noise 100x1"),
        (5, "blobs 3000x10 frame"),
        (32, "photo"),
    ]
    fits += [(2, "blobs 1000000x1"), (7, "blobs 300000x20 Fortran"), (12, "embeddings 10000x1000")]
    fits += [(300, "noise 20000x6 float32")]
    for how in ("default", "lloyd"):
        yield from ((calls.kmeans, how, k, spec) for k, spec in fits)
    yield calls.kmeans, "lloyd", 4096, "embeddings 30000x50 float32"
    for how in ("predict", "transform", "score", "minibatch", "seeds"):
        yield from (
            (calls.kmeans, how, k, s) for k, s in [(10, "digits"), (20, "blobs 200000x24 float32")]
        )
    yield from ((calls.kmeans, "one row", k, "noise 8000x64") for k in (8, 4096))
    for method in ("single", "complete", "average", "ward"):
        for spec in (
            "iris",
            "digits",
            "noise 700x1",
            "noise 1100x2",
            "blobs 4000x5 frame",
            "noise 1500x1000",
        ):
            yield calls.linkage, method, "euclidean", spec
        yield calls.linkage, method, "condensed", "blobs 3500x9"
    yield from ((calls.linkage, "single", "euclidean", f"blobs 200000x{d}") for d in (2, 3, 6))
    yield calls.linkage, "ward", "euclidean", "embeddings 15000x7 float32"
    yield calls.linkage, "weighted", "euclidean", "noise 4000x9"
    yield from (
        (calls.linkage, "average", m, "embeddings 4000x60") for m in ("cityblock", "correlation")
    )
    yield from ((calls.same_call, "cut_tree", hierarchy, s) for s in ("digits", "noise 100000x2"))
    yield calls.same_call, "AgglomerativeClustering", cluster, "digits"
    yield from (
        (calls.same_call, "silhouette_score", metrics, s)
        for s in ("iris", "digits", "noise 4000x600")
    )
    for name in ("calinski_harabasz_score", "davies_bouldin_score"):
        yield from (
            (calls.same_call, name, metrics, s) for s in ("digits", "noise 500000x10 float32")
        )
    yield from ((calls.kmeans, how, 20, "blobs 50000x24") for how in ("distances", "partial_fit"))
    yield calls.batched, 200, "noise 150x12 float32"
    yield calls.same_call, "silhouette_samples", metrics, "blobs 6000x9 frame"
    yield from ((calls.sum_of_squares, s) for s in ("digits", "blobs 400000x12"))
    for spec in ("iris", "digits", "blobs 4000x6", "embeddings 60000x30 float32"):
        yield calls.choose_k, spec
    yield calls.approximate_linkage, "blobs 150000x10"


def cases(seed: int) -> Iterator[tuple[str, Callable[[], calls.Calls]]]:
    random = np.random.default_rng(seed)

    def stretched(shape: re.Match[str]) -> str:
        n, d = (round(int(size) * _STRETCH ** random.uniform(-1, 1)) for size in shape.groups())
        return f"{n}x{d}"

    for make, *arguments, spec in _listed():
        spec = re.sub(r"(\d+)x(\d+)", stretched, spec)
        words = [str(a) for a in arguments if isinstance(a, str | int)]
        family = [] if make in (calls.matrix, calls.same_call) else [make.__name__]
        yield (
            ", ".join([*family, *words, spec]),
            partial(make, *arguments, partial(calls.rows, spec, seed)),
        )
