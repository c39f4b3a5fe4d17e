"""Every public function beside its fastest peer, all in one warm process.

The seed stretches or shrinks each generated table and draws its values. So a seed that nobody
has looked at gives inputs that nothing was tuned on.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets

from benchmarks.case import Case, Place, Timer
from benchmarks.suites import Options
from benchmarks.suites import sweep_calls as calls
from benchmarks.suites.linkage import METHODS
from benchmarks.suites.sweep_calls import SweepCall, Table
from gpuclust.bench.families import generate

# A job, and its input: the name of a real table, or words such as "noise 1000x8 float32 Fortran".
Entry = tuple[Callable[[Table], SweepCall], str]

_STRETCH = 1.4  # the most by which a seed multiplies or divides the rows and the columns
_TIMER = Timer(Place.HERE, budget=0.06, long=0.25, rest=0.02)
_REAL_TABLES = {"iris": Table(150, 4), "digits": Table(1797, 64), "photo": Table(273_280, 3)}
_METRICS = (
    *("euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski"),
    *("cosine", "correlation", "hamming", "jaccard"),
)


def _distance_entries(options: Options) -> Iterator[Entry]:
    for metric in _METRICS:
        yield partial(calls.matrix, "cdist", metric), "noise 1500x20"
        yield partial(calls.pdist, metric), "blobs 700x150 float32"
    wide = ["noise 3000x1000", "embeddings 3000x1000 float32"]
    tables = {
        "euclidean": [*wide, "noise 4000x2", "noise 100x50"],
        "cosine": [*wide, "noise 100x50"],
    }
    for metric in tables:
        for table in tables[metric]:
            yield partial(calls.matrix, "cdist", metric), table
            yield partial(calls.matrix, "pairwise_distances", metric), table
        yield partial(calls.matrix, "pairwise_distances", metric), "digits"
    yield partial(calls.matrix, "cdist", "euclidean"), "blobs 2000x30 Fortran"
    yield partial(calls.matrix, "cdist", "euclidean"), "blobs 2000x30 frame"
    yield partial(calls.nearest, 1, "euclidean"), "noise 300000x2"
    yield partial(calls.nearest, 10, "euclidean"), "blobs 50000x3"
    yield partial(calls.nearest, 5, "euclidean"), "noise 20000x8"
    yield partial(calls.nearest, 10, "euclidean"), "digits"
    yield partial(calls.nearest, options.clusters(100), "euclidean"), "noise 10000x40 float32"
    yield partial(calls.nearest, 5, "cosine"), "embeddings 8000x500 float32"
    yield partial(calls.nearest, 3, "cityblock"), "blobs 6000x30"


def _kmeans_entries(options: Options) -> Iterator[Entry]:
    many = options.clusters(4096)
    fits = [
        (3, "iris"),
        (10, "digits"),
        (2, "noise 100x1"),
        (5, "blobs 3000x10 frame"),
        (32, "photo"),
        (2, "blobs 1000000x1"),
        (7, "blobs 300000x20 Fortran"),
        (12, "embeddings 10000x1000"),
        (options.clusters(300), "noise 20000x6 float32"),
    ]
    for task in ("default", "lloyd"):
        for k, table in fits:
            yield partial(calls.kmeans, task, k), table
    yield partial(calls.kmeans, "lloyd", many), "embeddings 30000x50 float32"
    for task in ("predict", "transform", "score", "minibatch", "seeds"):
        yield partial(calls.kmeans, task, 10), "digits"
        yield partial(calls.kmeans, task, 20), "blobs 200000x24 float32"
    yield partial(calls.kmeans, "one row", 8), "noise 8000x64"
    yield partial(calls.kmeans, "one row", many), "noise 8000x64"


def _tree_entries() -> Iterator[Entry]:
    generated = ["noise 700x1", "noise 1100x2", "blobs 4000x5 frame", "noise 1500x1000"]
    for method in METHODS:
        for table in ("iris", "digits", *generated):
            yield partial(calls.linkage, method, "euclidean"), table
        yield partial(calls.condensed_linkage, method), "blobs 3500x9"
    for d in (2, 3, 6):
        yield partial(calls.linkage, "single", "euclidean"), f"blobs 200000x{d}"
    yield partial(calls.linkage, "ward", "euclidean"), "embeddings 15000x7 float32"
    yield partial(calls.linkage, "weighted", "euclidean"), "noise 4000x9"
    yield partial(calls.linkage, "average", "cityblock"), "embeddings 4000x60"
    yield partial(calls.linkage, "average", "correlation"), "embeddings 4000x60"
    yield calls.cut_tree, "digits"
    yield calls.cut_tree, "noise 100000x2"
    yield calls.agglomerative, "digits"


def _other_entries() -> Iterator[Entry]:
    for table in ("iris", "digits", "noise 4000x600"):
        yield partial(calls.score, "silhouette_score"), table
    for function in ("calinski_harabasz_score", "davies_bouldin_score"):
        yield partial(calls.score, function), "digits"
        yield partial(calls.score, function), "noise 500000x10 float32"
    yield partial(calls.kmeans, "distances", 20), "blobs 50000x24"
    yield partial(calls.kmeans, "partial_fit", 20), "blobs 50000x24"
    yield partial(calls.batched, 200), "noise 150x12 float32"
    yield partial(calls.score, "silhouette_samples"), "blobs 6000x9 frame"
    yield calls.sum_of_squares, "digits"
    yield calls.sum_of_squares, "blobs 400000x12"
    for table in ("iris", "digits", "blobs 4000x6", "embeddings 60000x30 float32"):
        yield calls.choose_k, table
    yield calls.approximate_linkage, "blobs 150000x10"


@cache
def _real_rows(name: str) -> np.ndarray:
    if name == "photo":
        return datasets.load_sample_image("china.jpg").reshape(-1, 3).astype("float64")
    return getattr(datasets, f"load_{name}")().data


def _rows(kind: str, table: Table, words: list[str], seed: int) -> Any:
    if kind in _REAL_TABLES:
        return _real_rows(kind)[: table.n]
    X = generate(kind, table.n, table.d, table.dtype, groups=12, seed=seed)
    if "Fortran" in words:
        return np.asfortranarray(X)
    if "frame" in words:
        return pd.DataFrame(X)
    return X


def _case(entry: Entry, options: Options, rng: np.random.Generator) -> Case:
    make_job, description = entry
    kind, *words = description.split()
    if kind in _REAL_TABLES:
        table = _REAL_TABLES[kind]._replace(n=options.rows(_REAL_TABLES[kind].n))
    else:
        n, d = (round(int(size) * _STRETCH ** rng.uniform(-1, 1)) for size in words[0].split("x"))
        table = Table(options.rows(n), d, "float32" if "float32" in words else "float64")
        words[0] = f"{table.n}x{table.d}"
    job = make_job(table)
    return Case(
        f"{job.name}, {' '.join([kind, *words])}",
        make=lambda _: job.convert(_rows(kind, table, words, options.seed)),
        ours=job.ours,
        peers=job.peers,
        inputs=[kind],
        timer=_TIMER,
    )


def cases(options: Options) -> list[Case]:
    rng = np.random.default_rng(options.seed)
    entries = [
        *_distance_entries(options),
        *_kmeans_entries(options),
        *_tree_entries(),
        *_other_entries(),
    ]
    return [_case(entry, options, rng) for entry in entries]
