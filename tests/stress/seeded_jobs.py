"""Seeded jobs whose results must not change between versions. `same_results.py` compares them.

Run as a script, this file writes the results of whichever gpuclust is on the path. So it uses
public names only, and imports nothing else from this checkout.
"""

import pickle
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

import gpuclust

Result = dict[str, np.ndarray]
Job = Callable[[], Result]


def blobs(n: int, d: int, dtype: str = "float64", groups: int = 12) -> np.ndarray:
    """Overlapping Gaussian groups. Their values are continuous, so no two distances tie."""
    rng = np.random.default_rng([n, d, groups])
    centres = rng.normal(scale=6 / np.sqrt(2 * min(d, 16)), size=(groups, d))
    rows = centres[rng.integers(groups, size=n)] + rng.normal(size=(n, d))
    return rows.astype(dtype)


def row_weights(n: int) -> np.ndarray:
    return np.random.default_rng(n).uniform(0.2, 5, n)


def fitted(model: "gpuclust.KMeans | gpuclust.MiniBatchKMeans") -> Result:
    return {
        "labels": np.asarray(model.labels_),
        "centres": np.asarray(model.cluster_centers_),
        "iterations": np.asarray(model.n_iter_),
        "inertia": np.asarray(model.inertia_),
    }


def kmeans(variant: str, n: int, d: int, dtype: str, k: int) -> Result:
    X = blobs(n, d, dtype)
    model = gpuclust.KMeans(k, random_state=1)
    weights = None
    if variant == "plain":
        model.set_params(algorithm="lloyd", n_init=3, max_iter=60)
    elif variant == "tolerance":
        model.set_params(algorithm="lloyd", init="random", n_init=2, tol=1e-4)
    elif variant == "given seeds":
        far_seed = X[:1] + 1000  # its cluster is empty at first, and must be refilled
        model.set_params(init=np.vstack([X[: k - 1], far_seed]), max_iter=30)
    elif variant == "weighted":
        weights = row_weights(n)
    elif variant in ("cosine", "cityblock"):
        model.set_params(metric=variant, max_iter=30)
    elif variant == "sparse":
        X = sparse.csr_array(np.where(X > 1, X, 0))
    elif variant == "outliers":
        X[:: n // 3] *= 500
    elif variant == "mini-batch":
        model = gpuclust.MiniBatchKMeans(k, random_state=1)
    return fitted(model.fit(X, sample_weight=weights))


def wide_sparse_kmeans() -> Result:
    """Rows too wide for a dense sample, as with text."""
    X = sparse.random_array((4000, 20_000), density=0.002, format="csr", rng=1)
    return fitted(gpuclust.KMeans(10, random_state=1, max_iter=15).fit(X))


def partial_fits() -> Result:
    model = gpuclust.MiniBatchKMeans(8, random_state=1)
    for batch in np.split(blobs(6000, 6), 6):
        model.partial_fit(batch)
    return {"centres": np.asarray(model.cluster_centers_)}


def seeds() -> Result:
    _, indices = gpuclust.kmeans_plusplus(blobs(20_000, 10), 40, random_state=1)
    return {"indices": np.asarray(indices)}


def tree(method: str, metric: str, n: int, d: int, weighted: bool = False) -> Result:
    X = blobs(n, d)
    weights = row_weights(n) if weighted else None
    if metric == "condensed":
        Z = gpuclust.linkage(gpuclust.pdist(X), method, sample_weight=weights)
    else:
        Z = gpuclust.linkage(X, method, metric, sample_weight=weights)
    return {
        "merges": Z[:, [0, 1, 3]],
        "heights": Z[:, 2],
        "labels": gpuclust.cut_tree(Z, n_clusters=[2, 9]),
    }


def approximate_tree() -> Result:
    found = gpuclust.approximate_linkage(blobs(60_000, 8), n_centres=300)
    return {"labels": np.asarray(found.cut(12)), "heights": found.Z[:, 2]}


def choice(n: int, d: int, groups: int, of_tree: bool = False) -> Result:
    X = blobs(n, d, groups=groups)
    found = gpuclust.choose_k(X, tree=gpuclust.linkage(X, "ward") if of_tree else None)
    return {
        "best k": np.asarray(found.best_k),
        "labels": np.asarray(found.labels),
        "withinss": found.withinss,
        "silhouette": found.silhouette,
    }


def _kmeans_jobs() -> Iterator[tuple[str, Job]]:
    variants = ["default", "plain", "tolerance", "given seeds", "weighted", "outliers"]
    variants += ["cosine", "cityblock", "sparse", "mini-batch"]
    shapes = [(300, 4, "float64", 5), (5000, 20, "float32", 30), (100_000, 8, "float64", 16)]
    sized = [(variant, *shape) for variant in variants for shape in shapes]
    for variant in ("default", "plain", "cosine", "mini-batch"):
        sized.append((variant, 30_000, 64, "float32", 100))
        sized.append((variant, 2000, 16, "float16", 10))
    for variant, n, d, dtype, k in sized:
        yield (
            f"kmeans {variant}, {n} x {d} {dtype}, k={k}",
            partial(kmeans, variant, n, d, dtype, k),
        )
    yield "kmeans sparse, wide", wide_sparse_kmeans
    yield "kmeans partial_fit", partial_fits
    yield "kmeans seeds", seeds


def _tree_jobs() -> Iterator[tuple[str, Job]]:
    listed = []
    for method in ("single", "complete", "average", "ward"):
        for n, d in [(60, 3), (900, 12), (2500, 5), (7000, 2), (7000, 40)]:
            listed.append((method, "euclidean", n, d, False))
        listed.append((method, "euclidean", 4000, 6, True))
        listed.append((method, "condensed", 2500, 4, False))
    for method in ("single", "complete", "average"):
        for metric in ("cosine", "cityblock"):
            listed.append((method, metric, 4000, 24, False))
    listed.append(("weighted", "euclidean", 2500, 5, False))
    listed.append(("average", "euclidean", 25_000, 4, False))
    listed.append(("single", "euclidean", 100_000, 3, False))
    listed.append(("ward", "euclidean", 100_000, 3, False))
    for method, metric, n, d, weighted in listed:
        name = f"tree {method} {metric}, {n} x {d}" + (", with weights" if weighted else "")
        yield name, partial(tree, method, metric, n, d, weighted)
    yield "tree approximate", approximate_tree


def _choice_jobs() -> Iterator[tuple[str, Job]]:
    for n, d, groups in [(400, 4, 3), (1000, 5, 1), (12_000, 10, 6)]:
        yield f"choose_k, {n} x {d}, {groups} groups", partial(choice, n, d, groups)
    yield "choose_k of a tree", partial(choice, 1500, 6, 4, of_tree=True)


JOBS: dict[str, Job] = dict([*_kmeans_jobs(), *_tree_jobs(), *_choice_jobs()])


def write_results(folder: Path, names: list[str]) -> None:
    """Write each job's result to a file of its name."""
    warnings.simplefilter("ignore")
    for name in names:
        (folder / name).write_bytes(pickle.dumps(JOBS[name]()))


if __name__ == "__main__":
    checkout, folder, *names = sys.argv[1:]
    if Path(gpuclust.__file__).parents[1] != Path(checkout):
        sys.exit(f"gpuclust was imported from {gpuclust.__file__}, and not from {checkout}")
    write_results(Path(folder), names)
