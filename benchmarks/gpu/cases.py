"""The cases, with their targets on an H100. Inputs are on the device before the clock starts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import gpuclust
from benchmarks.case import Case, Unavailable, close
from gpuclust.backend.arrays import as_array, to_host
from gpuclust.backend.cuda import require_cupy
from gpuclust.bench.families import generate

_ITERATIONS = 20
_EPOCHS = (0.1, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16)
_BLOCK = 250_000  # rows that the host generates for an input too large for it


@dataclass(frozen=True)
class GpuCase(Case):
    most_seconds: float | None = None
    most_extra: float | None = None  # memory, as a share of the input's
    long: bool = False  # whether to time a single call, compilation and all


def _rows(n: int, d: int, dtype: str, groups: int = 32) -> Callable[[str], Any]:
    return lambda family: require_cupy().asarray(
        generate(family, n, d, "float32", groups).astype(dtype, copy=False)
    )


def _tensor(X: Any) -> Any:
    return import_module("torch").from_dlpack(X)


def _loss(X: Any, centres: Any) -> float:
    """The float64 sum of squares about the nearest of anyone's centres."""
    centres = to_host(as_array(centres)).astype("float64").reshape(-1, X.shape[1])
    model = gpuclust.KMeans(len(centres))
    model.cluster_centers_ = centres
    return -model.score(X)


def _ours(X: Any, k: int, **options: Any) -> Any:
    options = {"algorithm": "lloyd", "max_iter": _ITERATIONS, "random_state": 0} | options
    model = gpuclust.KMeans(k, **options).fit(X)
    return model.cluster_centers_, model.n_iter_


def _flashlib(X: Any, k: int, seeds: Any = None, backend: str | None = "triton") -> Any:
    start = None if seeds is None else _tensor(seeds.copy())[None]  # it overwrites them
    fit = import_module("flashlib").flash_kmeans
    return fit(_tensor(X), k, max_iters=_ITERATIONS, init_centroids=start, backend=backend)[1:]


def _flash_kmeans(X: Any, k: int, seeds: Any = None) -> Any:
    start = None if seeds is None else _tensor(seeds.copy())[None]
    fit = import_module("flash_kmeans").batch_kmeans_Euclid
    return fit(_tensor(X)[None], k, max_iters=_ITERATIONS, init_centroids=start)[1:]


def _lloyd(n: int, d: int, k: int, target: float, most: float | None, cute: bool) -> GpuCase:
    peers = {
        "flashlib, Triton": lambda X: _flashlib(X, k, X[:k]),
        "flash-kmeans": lambda X: _flash_kmeans(X, k, X[:k]),
    }
    if cute:
        peers["flashlib, its choice"] = lambda X: _flashlib(X, k, X[:k], None)
    return GpuCase(
        f"{_ITERATIONS} iterations, {n:,} x {d} float16, k={k}",
        _rows(n, d, "float16", k),
        lambda X: _ours(X, k, init=X[:k]),
        lambda X, found: {"loss": _loss(X, found[0]), "iterations": int(found[1])},
        peers,
        # A fit that converged early did less work, and its ratio means nothing.
        lambda a, b: close(a["loss"], b["loss"], 0.02) and a["iterations"] == b["iterations"],
        target,
        most_seconds=most,
    )


def _many(name: str, n: int, ks: list[int], ours: Callable[[Any], Any]) -> GpuCase:
    """Ours in one batch, the peers in a loop. The score is the least loss of any run."""

    def loop(fit: Callable[..., Any]) -> Callable[[Any], Any]:
        return lambda X: [fit(X, k)[0] for k in ks]

    return GpuCase(
        f"{name}, {n:,} x 32",
        _rows(n, 32, "float32"),
        ours,
        lambda X, found: min(_loss(X, centres) for centres in found),
        {"flashlib": loop(_flashlib), "flash-kmeans": loop(_flash_kmeans)},
        partial(close, tolerance=0.2),
        10,
        ["blobs"],
    )


def _sweep(X: Any) -> list[Any]:
    from gpuclust.data.sources import ArraySource
    from gpuclust.kmeans.fit import Job, fit

    job = Job(tuple(range(2, 33)), "random", 1, _ITERATIONS, 0.0, np.random.RandomState(0))
    return [found.best.centres for found in fit(ArraySource(X), job)]


class _ToLoss:
    """Trains for the fewest epochs that reach the loss of 25 Lloyd iterations."""

    def __init__(self, train: Callable[[Any, int, float], Any], k: int) -> None:
        self._train, self._k, self._epochs = train, k, _EPOCHS[-1]

    def calibrate(self, X: Any) -> None:
        goal = _loss(X, _ours(X, self._k, init="random", max_iter=25)[0])
        for self._epochs in _EPOCHS:
            if _loss(X, self(X)) <= goal:
                return
        raise Unavailable(f"{_EPOCHS[-1]} epochs do not reach the loss")

    def __call__(self, X: Any) -> Any:
        return self._train(X, self._k, self._epochs)


def _minibatch(X: Any, k: int, epochs: float) -> Any:
    options = {"max_no_improvement": None, "compute_labels": False, "random_state": 0}
    return gpuclust.MiniBatchKMeans(k, max_iter=epochs, **options).fit(X).cluster_centers_


def _e_means(X: Any, k: int, epochs: float) -> Any:
    kind = import_module("faiss.contrib.e_means").Emeans
    options = {"assignment_backend": "triton", "capture_assignments": False}
    return kind(X.shape[1], k, nepochs=epochs, **options).train(_tensor(X))[0]


def _to_loss(n: int, k: int) -> GpuCase:
    return GpuCase(
        f"to the loss of 25 iterations, {n:,} x 96, k={k:,}",
        _rows(n, 96, "float16", k),
        _ToLoss(_minibatch, k),
        _loss,
        {"e-means": _ToLoss(_e_means, k)},
        None,
        1,
        ["embeddings"],
    )


def _cosine(n: int, k: int) -> GpuCase:
    def make(family: str) -> Any:
        cupy, block = require_cupy(), _rows(min(n, _BLOCK), 768, "float16", k)(family)
        X = cupy.empty((n, 768), "float16")
        for turn, start in enumerate(range(0, n, len(block))):  # each turn gives new directions
            X[start : start + len(block)] = cupy.roll(block, turn, axis=1)[: n - start]
        return X

    return GpuCase(
        f"default cosine fit, {n:,} x 768 float16, k={k:,}",
        make,
        lambda X: gpuclust.KMeans(k, metric="cosine", random_state=0).fit(X).inertia_,
        lambda _, inertia: inertia,
        inputs=["embeddings"],
        most_extra=0.2,
        long=True,
    )


def _distances(batches: int, n: int, d: int) -> GpuCase:
    return GpuCase(
        f"distances, {batches} x {n:,} x {n:,} x {d} float32",
        lambda family: _rows(2 * batches * n, d, "float32")(family).reshape(2, batches, n, d),
        lambda XY: gpuclust.cdist(XY[0], XY[1]),
        lambda _, found: float(as_array(found)[:, ::7, ::11].sum(dtype="float64")),
        {"torch.cdist": lambda XY: import_module("torch").cdist(*_tensor(XY))},
        partial(close, tolerance=1e-5),
        2,
    )


def _linkage(method: str, n: int, most: float) -> GpuCase:
    return GpuCase(
        f"{method} linkage, {n:,} x 32",
        _rows(n, 32, "float32"),
        partial(gpuclust.linkage, method=method),
        lambda _, tree: float(tree[:, 2].sum()),
        inputs=["noise"],
        most_seconds=most,
        long=most > 1,
    )


def cases(shrink: int = 1) -> list[GpuCase]:
    """The quick ones first. `shrink` divides the rows and the larger numbers of clusters."""
    million, some = 1_000_000 // shrink, 100_000 // shrink

    def clusters(k: int) -> int:
        return max(k // shrink, 2)

    return [
        _lloyd(million, 64, 64, 2, _ITERATIONS * 150e-6, cute=True),
        _lloyd(max(8192 // shrink, 64), 128, clusters(1024), 4, None, cute=True),
        _lloyd(million, 128, clusters(4096), 1.2, None, cute=False),
        _distances(1, 30_000 // shrink, 64),
        _distances(256, max(1000 // shrink, 2), 32),
        _linkage("ward", some, 0.2),
        *(_linkage(method, some // 2, 0.25) for method in ("average", "complete")),
        _many("32 restarts", some, [16] * 32, lambda X: _ours(X, 16, init="random", n_init=32)[:1]),
        _many("k = 2 to 32", some, list(range(2, 33)), _sweep),
        _linkage("single", million, 3),
        _linkage("ward", million, 5),
        _to_loss(million, clusters(16_384)),
        *(_linkage(method, million, 60) for method in ("average", "complete")),
        _cosine(20 * million, clusters(10_000)),
    ]
