"""K-means in gpuclust and in the other libraries, and one score for all of them."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

import gpuclust
from benchmarks.case import Contestant, Unavailable
from benchmarks.instructions import is_held_to_avx2

# The modules that have a `KMeans` with scikit-learn's interface.
OURS = "gpuclust"
SKLEARN = "sklearn.cluster"
INTEL = "sklearnex.cluster"


class Fitted(NamedTuple):
    centres: Any
    iterations: int
    own_seeds: bool = False  # whether the library takes no seeds, and so started elsewhere


def fit(module: str, X: Any, k: int, **options: Any) -> Fitted:
    model = import_module(module).KMeans(k, **options).fit(X)
    return Fitted(model.cluster_centers_, int(model.n_iter_))


def lloyd(module: str, X: Any, seeds: Any, iterations: int, algorithm: str = "lloyd") -> Fitted:
    """So many iterations from given seeds, or fewer if no label changes."""
    options = {"n_init": 1, "max_iter": iterations, "tol": 0, "algorithm": algorithm}
    return fit(module, X, len(seeds), init=seeds, **options)


def import_faiss(blas: str | None) -> ModuleType:
    """faiss's own OpenBLAS may not know this processor, so it is also timed with a named kernel."""
    if blas and not is_held_to_avx2():
        os.environ["OPENBLAS_CORETYPE"] = blas
    return import_module("faiss")


def with_each_blas(run: Callable[[str | None, Any], Any]) -> dict[str, Contestant]:
    """`run(blas, data)` as a peer for each kernel with which `import_faiss` is worth timing."""
    named = {} if is_held_to_avx2() else {"faiss, SkylakeX BLAS": partial(run, "SkylakeX")}
    return {**named, "faiss": partial(run, None)}


def faiss_lloyd(X: np.ndarray, seeds: np.ndarray, iterations: int, blas: str | None) -> Fitted:
    X = X.astype("float32", copy=False)
    k, d = seeds.shape
    model = import_faiss(blas).Kmeans(d, k, niter=iterations, max_points_per_centroid=len(X))
    model.train(X, init_centroids=seeds.astype("float32"))
    model.index.search(X, 1)  # the others label the rows too
    return Fitted(model.centroids, len(model.iteration_stats))


def superkmeans(X: np.ndarray, k: int, iterations: int) -> Fitted:
    """It is approximate, and takes no seeds. Its sampling and its hierarchy are turned off."""
    X = X.astype("float32", copy=False)
    model = import_module("superkmeans").SuperKMeans(
        k,
        X.shape[1],
        iters=iterations,
        early_termination=False,
        hierarchical=False,
        sampling_fraction=1.0,
        max_points_per_cluster=len(X),
    )
    centres = model.train(X)
    model.assign_training_points(X, centres)
    return Fitted(centres, len(model.iteration_stats), own_seeds=True)


def minibatch(X: Any, k: int, epochs: float) -> Any:
    """The centres after exactly this many passes of gpuclust's mini-batch K-means."""
    model = gpuclust.MiniBatchKMeans(
        k, max_iter=epochs, max_no_improvement=None, compute_labels=False, random_state=0
    )
    return model.fit(X).cluster_centers_


def with_fewest_epochs(
    train: Callable[[float], Any], epochs: Sequence[float], is_good: Callable[[Any], bool]
) -> Callable[[], Any]:
    """The call of `train` with the first of the rising `epochs` whose result is good enough."""
    for count in epochs:
        if is_good(train(count)):
            return partial(train, count)
    raise Unavailable(f"{epochs[-1]} epochs do not reach the loss")


def loss(X: Any, centres: np.ndarray) -> float:
    """`objective` by way of gpuclust, for searches and for rows on a GPU, where it is quicker."""
    model = gpuclust.KMeans(len(centres))
    model.cluster_centers_ = centres
    return -model.score(X)


def objective(X: np.ndarray, centres: np.ndarray) -> float:
    """The float64 sum of squares about the nearest centres, computed without gpuclust."""
    origin = X.mean(axis=0, dtype="float64")
    centres = centres - origin
    total = 0.0
    for start in range(0, len(X), 4096):
        rows = X[start : start + 4096] - origin
        if X.shape[1] < 16:
            total += cdist(rows, centres, "sqeuclidean").min(axis=1).sum()
        else:  # a matrix product finds the nearest centres of wide rows sooner
            scores = (centres**2).sum(axis=1) - 2 * rows @ centres.T
            total += ((rows - centres[scores.argmin(axis=1)]) ** 2).sum()
    return float(total)


def score(X: np.ndarray, fitted: Fitted) -> dict[str, Any]:
    figures = {"objective": objective(X, fitted.centres), "iterations": fitted.iterations}
    if fitted.own_seeds:
        figures["seeds"] = "its own"
    return figures
