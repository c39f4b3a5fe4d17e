"""The GPU cases, with their targets on an H100. Inputs are on the device before timing starts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import gpuclust
from benchmarks.case import Case, Contestant, Prepared, close
from benchmarks.gpu.device import GPU_TIMER, rows_on_the_gpu, working_cupy
from benchmarks.suites import Options, kmeans_peers, medoids, sizes
from benchmarks.suites.batches import problems
from benchmarks.suites.kmeans_peers import OURS, Fitted
from benchmarks.suites.sparse import tf_idf
from gpuclust.backend.arrays import Array, as_array, to_host

_ITERATIONS = 20
_EPOCHS = (0.1, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16)
_BLOCK = 250_000  # rows that the host generates, for an input that is too large for it
_ONCE = replace(GPU_TIMER, ours_compiles=False)  # a long call is timed once, compiling and all


def _tensor(X: Array) -> Any:
    return import_module("torch").from_dlpack(X)


def _loss(X: Array, centres: Any) -> float:
    """The float64 sum of squares about the nearest of any library's centres."""
    on_host = to_host(as_array(centres)).astype("float64")
    return kmeans_peers.loss(X, on_host.reshape(-1, X.shape[1]))


def _ours(X: Array, k: int, max_iter: int = _ITERATIONS, **options: Any) -> Fitted:
    options |= {"algorithm": "lloyd", "random_state": 0}
    return kmeans_peers.fit(OURS, X, k, max_iter=max_iter, **options)


def _batch_of(seeds: Array | None) -> Any:
    """Seeds as the flash libraries take them. They overwrite theirs, so this is a copy."""
    return None if seeds is None else _tensor(seeds.copy())[None]


def _flashlib(
    X: Array, k: int, seeds: Array | None = None, backend: str | None = "triton"
) -> Fitted:
    _, centres, iterations = import_module("flashlib").flash_kmeans(
        _tensor(X), k, max_iters=_ITERATIONS, init_centroids=_batch_of(seeds), backend=backend
    )
    return Fitted(centres, int(iterations))


def _flash_kmeans(X: Array, k: int, seeds: Array | None = None) -> Fitted:
    _, centres, iterations = import_module("flash_kmeans").batch_kmeans_Euclid(
        _tensor(X)[None], k, max_iters=_ITERATIONS, init_centroids=_batch_of(seeds)
    )
    return Fitted(centres, int(iterations))


def _same_work(ours: dict[str, float], theirs: dict[str, float]) -> bool:
    """A fit that converged early did less work, and its ratio would mean nothing."""
    return ours["iterations"] == theirs["iterations"] and close(ours["loss"], theirs["loss"], 0.02)


def _lloyd(n: int, d: int, k: int, target: float | None, any_backend: bool = False) -> Case:
    """With `any_backend`, flashlib also runs with its own choice of kernels."""
    peers: dict[str, Contestant] = {
        "flashlib, Triton": lambda X: _flashlib(X, k, X[:k]),
        "flash-kmeans": lambda X: _flash_kmeans(X, k, X[:k]),
    }
    if any_backend:
        peers["flashlib, its choice"] = lambda X: _flashlib(X, k, X[:k], backend=None)
    return Case(
        f"{_ITERATIONS} iterations, {n:,} x {d} float16, k={k}",
        make=partial(rows_on_the_gpu, n=n, d=d, dtype="float16", groups=k),
        ours=lambda X: _ours(X, k, init=X[:k]),
        peers=peers,
        score=lambda X, fit: {"loss": _loss(X, fit.centres), "iterations": fit.iterations},
        agree=_same_work,
        target=target,
        timer=GPU_TIMER,
    )


def _many_centres_in_each_blob(n: int, d: int, k: int) -> Case:
    """Ten far-apart blobs, on which a screen in low precision leaves most rows in doubt."""
    return replace(
        _lloyd(n, d, k, target=None),
        make=partial(rows_on_the_gpu, n=n, d=d, dtype="float16", groups=10),
        inputs=["separated"],
    )


def _many_fits(name: str, n: int, ks: list[int], in_one_batch: Contestant) -> Case:
    """Ours in one batch, and the peers in a loop. The score is the least loss of any run."""

    def in_a_loop(fit: Callable[[Array, int], Fitted], X: Array) -> list[Any]:
        return [fit(X, k).centres for k in ks]

    return Case(
        f"{name}, {n:,} x 32",
        make=partial(rows_on_the_gpu, n=n, d=32, dtype="float32"),
        ours=in_one_batch,
        peers={
            "flashlib": partial(in_a_loop, _flashlib),
            "flash-kmeans": partial(in_a_loop, _flash_kmeans),
        },
        score=lambda X, found: min(_loss(X, centres) for centres in found),
        agree=partial(close, tolerance=0.2),
        target=10,
        inputs=["blobs"],
        timer=GPU_TIMER,
    )


def _batches(b: int, n: int, d: int, k: int, dtype: str) -> Case:
    """Many problems in one call, from the same seeds on both sides."""

    def ours(X: Array) -> Array:
        return gpuclust.batch_kmeans(X, k, init=X[:, :k], max_iter=_ITERATIONS).cluster_centers

    def flash_kmeans(X: Array) -> Any:
        fit = import_module("flash_kmeans").batch_kmeans_Euclid
        return fit(_tensor(X), k, max_iters=_ITERATIONS, init_centroids=_tensor(X[:, :k].copy()))[1]

    return Case(
        f"{_ITERATIONS} iterations, {b:,} problems of {n:,} x {d} {dtype}, k={k}",
        make=lambda family: working_cupy().asarray(problems(family, b, n, d, k).astype(dtype)),
        ours=ours,
        peers={"flash-kmeans": flash_kmeans},
        score=lambda X, centres: sum(map(_loss, X, centres)),
        agree=partial(close, tolerance=0.02),
        inputs=["blobs"],
        timer=GPU_TIMER,
    )


def _restarts(X: Array) -> list[Any]:
    return [_ours(X, 16, init="random", n_init=32).centres]


def _every_k(X: Array) -> list[Any]:
    # No public call does the peers' work and no more: `choose_k` also refines and scores.
    from gpuclust.data.sources import ArraySource
    from gpuclust.kmeans.fit import KMeansJob, fit

    job = KMeansJob(tuple(range(2, 33)), "random", 1, _ITERATIONS, 0.0, np.random.RandomState(0))
    return [found.best.centres for found in fit(ArraySource(X), job)]


def _e_means(X: Array, k: int, epochs: float) -> Any:
    estimator = import_module("faiss.contrib.e_means").Emeans
    options = {"assignment_backend": "triton", "capture_assignments": False}
    return estimator(X.shape[1], k, nepochs=epochs, **options).train(_tensor(X))[0]


def _to_the_loss_of_lloyd(n: int, k: int) -> Case:
    """Each side makes the fewest passes with which it reaches the loss of 25 Lloyd iterations."""

    def calibrate(train: Callable[[Array, int, float], Any], X: Array) -> Callable[[], Any]:
        goal = _loss(X, _ours(X, k, max_iter=25, init="random").centres)
        return kmeans_peers.with_fewest_epochs(
            partial(train, X, k), _EPOCHS, lambda centres: _loss(X, centres) <= goal
        )

    return Case(
        f"to the loss of 25 iterations, {n:,} x 96, k={k:,}",
        make=partial(rows_on_the_gpu, n=n, d=96, dtype="float16", groups=k),
        ours=Prepared(partial(calibrate, kmeans_peers.minibatch)),
        peers={"e-means": Prepared(partial(calibrate, _e_means))},
        score=_loss,
        target=1,
        inputs=["embeddings"],
        timer=GPU_TIMER,
    )


def _cosine_fit(n: int, d: int, k: int) -> Case:
    def make(family: str) -> Array:
        cupy = working_cupy()
        block = rows_on_the_gpu(family, min(n, _BLOCK), d, "float16", groups=k)
        X = cupy.empty((n, d), "float16")
        for turn, start in enumerate(range(0, n, len(block))):  # each turn gives new directions
            X[start : start + len(block)] = cupy.roll(block, turn, axis=1)[: n - start]
        return X

    input_bytes = 2 * n * d
    return Case(
        f"default cosine fit, {n:,} x {d} float16, k={k:,}",
        make=make,
        ours=lambda X: gpuclust.KMeans(k, metric="cosine", random_state=0).fit(X).inertia_,
        score=lambda _, inertia: inertia,
        most_bytes=0.2 * input_bytes,
        inputs=["embeddings"],
        timer=_ONCE,
    )


def _limited_sizes(n: int, d: int, k: int) -> Case:
    """No GPU library limits sizes. The flow runs on the host, so the ratio has no target here."""
    make = partial(rows_on_the_gpu, n=n, d=d, dtype="float32", groups=k)
    return replace(sizes.beside_no_limits(n, d, k, make), target=None, timer=GPU_TIMER)


def _medoids(n: int, d: int, k: int) -> Case:
    """No GPU library finds medoids, so the time is only recorded."""
    make = partial(rows_on_the_gpu, n=n, d=d, dtype="float32")
    return replace(medoids.from_rows(n, d, k, make), inputs=["blobs"], timer=GPU_TIMER)


def _distances(batches: int, n: int, d: int) -> Case:
    def two_sides(family: str) -> Array:
        return rows_on_the_gpu(family, 2 * batches * n, d, "float32").reshape(2, batches, n, d)

    return Case(
        f"distances, {batches} x {n:,} x {n:,} x {d} float32",
        make=two_sides,
        ours=lambda sides: gpuclust.cdist(sides[0], sides[1]),
        peers={"torch.cdist": lambda sides: import_module("torch").cdist(*_tensor(sides))},
        score=lambda _, found: float(as_array(found)[:, ::7, ::11].sum(dtype="float64")),
        agree=partial(close, tolerance=1e-5),
        target=2,
        timer=GPU_TIMER,
    )


def _with_gaps(metric: str, n: int, d: int) -> Case:
    def make(family: str) -> Array:
        X = rows_on_the_gpu(family, n, d, "float64")
        X.reshape(-1)[::19] = np.nan
        return X

    return Case(
        f"{metric} distances, {n:,} x {n:,} x {d}",
        make=make,
        ours=partial(gpuclust.pairwise_distances, metric=metric),
        score=lambda _, found: float(found[::7, ::11].sum()),
        inputs=["noise"],
        timer=GPU_TIMER,
    )


def _flags_or_places(metric: str, n: int, d: int) -> Case:
    def make(family: str) -> Array:
        X = rows_on_the_gpu(family, n, d, "float32")
        return working_cupy().arctan(X) if metric == "haversine" else X > 0

    return Case(
        f"{metric} distances, {n:,} x {n:,} x {d:,}",
        make=make,
        ours=partial(gpuclust.pairwise_distances, metric=metric),
        score=lambda _, found: float(found[::7, ::11].sum(dtype="float64")),
        inputs=["noise"],
        timer=GPU_TIMER,
    )


def _search(name: str, n: int, d: int, search: Callable[[Array], Array]) -> Case:
    """A search among near copies: the second half of the rows repeats the first, with noise."""

    def make(family: str) -> Array:
        X = rows_on_the_gpu(family, n, d, "float32")
        X[n - n // 2 :] *= 0.01
        X[n - n // 2 :] += X[: n // 2]
        return X

    return Case(
        f"{name}, {n:,} x {d} float32",
        make=make,
        ours=search,
        score=lambda _, found: int(found.sum()),
        inputs=["embeddings"],
        timer=GPU_TIMER,
    )


def _searches(options: Options) -> list[Case]:
    wide = options.rows(100_000), 384
    by_angle: dict[str, Any] = {"radius": 0.05, "metric": "cosine"}
    return [
        _search("the 10 nearest", *wide, lambda X: gpuclust.nearest(X, k=10, metric="cosine")[0]),
        _search("pairs within 0.05", *wide, lambda X: gpuclust.pairs_within(X, **by_angle)[0]),
        _search("deduplicate", *wide, partial(gpuclust.deduplicate, **by_angle)),
        _search(
            "pairs within 0.02",
            options.rows(1_000_000),
            3,
            lambda X: gpuclust.pairs_within(X, radius=0.02)[0],
        ),
    ]


def _linkage(method: str, n: int, most_seconds: float) -> Case:
    return Case(
        f"{method} linkage, {n:,} x 32",
        make=partial(rows_on_the_gpu, n=n, d=32, dtype="float32"),
        ours=partial(gpuclust.linkage, method=method),
        score=lambda _, Z: float(Z[:, 2].sum()),
        most_seconds=most_seconds,
        inputs=["noise"],
        timer=_ONCE if most_seconds > 1 else GPU_TIMER,
    )


def _sparse(name: str, n: int, call: Callable[[Any], Any]) -> Case:
    """TF-IDF rows, against the same call on the CPU. Here the upload is timed too."""

    def on(backend: str, X: Any) -> Any:
        with gpuclust.config(backend=backend):
            return call(X)

    def make(_: str) -> Any:
        working_cupy()
        return tf_idf("documents", n)

    return Case(
        f"{name}, {n:,} sparse rows",
        make=make,
        ours=partial(on, "cupy"),
        peers={"gpuclust on the CPU": partial(on, "numpy")},
        inputs=["documents"],
        timer=GPU_TIMER,
    )


def _sparse_lloyd(X: Any) -> Fitted:
    seeds = X[:100].toarray()
    return _ours(X, len(seeds), init=seeds)


def cases(options: Options) -> list[Case]:
    """The quick ones come first, so that a time limit cuts off as few as it can."""
    rows = options.rows
    clusters = options.clusters
    million = rows(1_000_000)
    few_centres = _lloyd(million, 64, 64, target=2, any_backend=True)
    return [
        replace(few_centres, most_seconds=_ITERATIONS * 150e-6),
        _lloyd(rows(8192), 128, clusters(1024), target=4, any_backend=True),
        _lloyd(million, 128, clusters(4096), target=1.2),
        _many_centres_in_each_blob(rows(200_000), 768, clusters(256)),
        _batches(clusters(1000), 500, 16, 8, "float32"),
        _batches(clusters(48), rows(65_536), 8, clusters(256), "float32"),
        _batches(clusters(32), rows(8192), 128, clusters(256), "float16"),
        _distances(1, rows(30_000), 64),
        _distances(clusters(256), rows(1000), 32),
        _with_gaps("nan_euclidean", rows(20_000), 64),
        _with_gaps("nan_correlation", rows(20_000), 64),
        _with_gaps("gower", rows(20_000), 64),
        *_searches(options),
        _flags_or_places("jaccard", rows(20_000), 2048),
        _flags_or_places("haversine", rows(20_000), 2),
        _sparse("cosine distances", rows(20_000), partial(gpuclust.pdist, metric="cosine")),
        _sparse("the 10 nearest", rows(50_000), partial(gpuclust.nearest, k=10, metric="cosine")),
        _sparse("Ward", rows(50_000), partial(gpuclust.linkage, method="ward")),
        _sparse("K-means, k=100", rows(200_000), _sparse_lloyd),
        _linkage("ward", rows(100_000), most_seconds=0.2),
        _linkage("average", rows(50_000), most_seconds=0.25),
        _linkage("complete", rows(50_000), most_seconds=0.25),
        _many_fits("32 restarts", rows(100_000), [16] * 32, _restarts),
        _many_fits("k = 2 to 32", rows(100_000), list(range(2, 33)), _every_k),
        _medoids(rows(10_000), 20, clusters(20)),
        _medoids(rows(100_000), 20, clusters(20)),
        _limited_sizes(rows(20_000), 50, 10),
        _limited_sizes(million, 96, clusters(1024)),
        _linkage("single", million, most_seconds=3),
        _linkage("ward", million, most_seconds=5),
        _to_the_loss_of_lloyd(million, clusters(16_384)),
        _linkage("average", million, most_seconds=60),
        _linkage("complete", million, most_seconds=60),
        _cosine_fit(rows(20_000_000), 768, clusters(10_000)),
    ]
