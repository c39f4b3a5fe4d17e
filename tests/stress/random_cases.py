"""Check seeded random cases against the naive references of `tests/naive.py`.

Each seed picks a function, an input that is hard on rounding or ties, a family of kernels and a
route through the code. To repeat one failure, pass a count of 1 and its seed.
"""

import argparse
import sys
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

import gpuclust
from gpuclust.backend.jobs import always_compiling
from tests import naive, shrunk
from tests.shapes import SHAPES

# Sizes on both sides of the borders of tiles and vectors.
_ROW_COUNTS = (2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 257, 300)
_COLUMN_COUNTS = (1, 2, 3, 4, 7, 8, 9, 16, 24, 25, 33, 127, 128, 129)


def random_rows(rng: np.random.Generator, most_rows: int = 300) -> np.ndarray:
    n = rng.choice([count for count in _ROW_COUNTS if count <= most_rows])
    d = rng.choice(_COLUMN_COUNTS)
    X = SHAPES[rng.choice(list(SHAPES))](rng, n, d)
    X = X * 10.0 ** rng.choice([0, 0, -12, -3, 5, 14])
    if rng.random() < 0.2:  # columns in different units
        X = X * 10 ** rng.uniform(-4, 4, d)
    if rng.random() < 0.2:  # far from the origin
        X = X + np.abs(X).max() * 10 ** rng.uniform(0, 7)
    if rng.random() < 0.2:  # repeated rows
        X = X[rng.integers(n, size=n)]
    return X.astype(rng.choice(["float64", "float32"]))


def random_weights(rng: np.random.Generator, n: int) -> np.ndarray | None:
    whole_numbers = rng.integers(1, 4, n)
    of_many_sizes = 10 ** rng.uniform(-3, 3, n)
    return [None, whole_numbers, of_many_sizes][rng.integers(3)]


def check_distances(rng: np.random.Generator) -> None:
    X = random_rows(rng)
    metric = rng.choice(["euclidean", "cityblock", "chebyshev", "hamming"])
    found = gpuclust.pairwise_distances(X, metric=metric)
    tolerance = 1e-12 if X.dtype == np.float64 else 1e-5
    assert_allclose(found, naive.distances(X, X, metric), rtol=tolerance)
    assert_array_equal(found, found.T)


def check_nearest(rng: np.random.Generator) -> None:
    X = random_rows(rng)
    k = int(rng.integers(1, min(len(X), rng.choice([9, 200]))))
    squared = naive.squared(X, X)
    np.fill_diagonal(squared, np.inf)
    indices, _ = gpuclust.nearest(X, k=k)
    assert_array_equal(indices, squared.argsort(kind="stable")[:, :k])


def check_kmeans(rng: np.random.Generator) -> None:
    X = random_rows(rng)
    most_clusters = min(len(X), rng.choice([6, 100]))
    k = int(rng.integers(1, most_clusters + 1))
    weights = random_weights(rng, len(X))
    algorithm = rng.choice(["auto", "lloyd", "lloyd"])
    model = gpuclust.KMeans(k, algorithm=algorithm, random_state=rng.integers(99))
    model.fit(X, sample_weight=weights)

    squared = naive.squared(X, model.cluster_centers_)
    assert model.converged_
    assert_array_equal(model.labels_, squared.argmin(axis=1))
    assert_array_equal(model.labels_, model.predict(X))
    assert len(set(model.labels_)) == min(k, len(np.unique(X, axis=0)))
    if weights is None:
        weights = np.ones(len(X))
    assert_allclose(model.inertia_, squared.min(axis=1) @ weights, rtol=1e-12)

    # The first row's centre is the mean of its cluster, to a few units in the last place.
    cluster = model.labels_[0]
    members = model.labels_ == cluster
    error = np.abs(model.cluster_centers_[cluster] - naive.mean(X[members], weights[members]))
    assert (error <= 4 * np.finfo(X.dtype).eps * np.abs(X[members]).max(axis=0)).all()


def check_linkage(rng: np.random.Generator) -> None:
    X = random_rows(rng, most_rows=33)
    method = str(rng.choice(["single", "complete", "average", "ward"]))
    metric = "euclidean"
    if method != "ward":
        metric = rng.choice(["euclidean", "sqeuclidean", "cityblock"])
    weights = random_weights(rng, len(X))
    Z = gpuclust.linkage(X, method, metric, sample_weight=weights)
    naive.check_tree(Z, X, method, metric, weights)


def check_radius(rng: np.random.Generator) -> None:
    X = random_rows(rng)
    squared = naive.squared(X, X)
    radius = rng.choice(squared.ravel())  # so that some pair lies exactly on it
    is_within = squared <= radius
    i, j, found = gpuclust.pairs_within(X, radius=radius, metric="sqeuclidean")
    assert_array_equal((i, j), np.nonzero(np.triu(is_within, 1)))
    assert_array_equal(found, squared[i, j])

    kept: list[int] = []
    expected = []
    for row in range(len(X)):
        expected.append(next((other for other in kept if is_within[row, other]), row))
        if expected[-1] == row:
            kept.append(row)
    assert_array_equal(gpuclust.deduplicate(X, radius=radius, metric="sqeuclidean"), expected)


def check_sparse(rng: np.random.Generator) -> None:
    X = random_rows(rng)
    X *= rng.random(X.shape) < rng.choice([0.1, 0.5, 1])
    k = int(rng.integers(1, min(len(X), 9)))
    squared = naive.squared(X, X)
    tolerance = 1e-12 if X.dtype == np.float64 else 1e-5
    assert_allclose(gpuclust.pairwise_distances(csr_array(X)), np.sqrt(squared), rtol=tolerance)
    np.fill_diagonal(squared, np.inf)
    indices, _ = gpuclust.nearest(csr_array(X), k=k)
    assert_array_equal(indices, squared.argsort(kind="stable")[:, :k])
    method = str(rng.choice(["single", "complete", "average", "ward"]))
    naive.check_tree(gpuclust.linkage(csr_array(X[:33]), method), X[:33], method, "euclidean", None)


def check_batch(rng: np.random.Generator) -> None:
    X = random_rows(rng)
    problems = np.array([X, X[::-1] * 3, X[rng.integers(len(X), size=len(X))]])
    k = int(rng.integers(1, min(len(X), 12) + 1))
    found = gpuclust.batch_kmeans(problems, k, init=problems[:, :k])
    for rows, centres, labels in zip(problems, found.cluster_centers, found.labels, strict=True):
        alone = gpuclust.KMeans(k, init=rows[:k]).fit(rows)
        assert_array_equal(centres, alone.cluster_centers_)
        assert_array_equal(labels, alone.labels_)


def check_sizes(rng: np.random.Generator) -> None:
    X = random_rows(rng, most_rows=65)
    n = len(X)
    k = int(rng.integers(1, min(n, 6) + 1))
    most = -(-n // k) + int(rng.integers(3))
    model = gpuclust.KMeans(k, size_max=most, random_state=rng.integers(99)).fit(X)
    sizes = np.bincount(model.labels_, minlength=k)
    assert sizes.min() >= 1
    assert sizes.max() <= most
    # No other labels with these sizes are cheaper.
    costs = naive.squared(X, model.cluster_centers_)
    seats = costs.repeat(sizes, axis=1)
    least = seats[linear_sum_assignment(seats)].sum()
    assert costs[np.arange(n), model.labels_].sum() <= least * (1 + 1e-9)


def check_medoids(rng: np.random.Generator) -> None:
    X = random_rows(rng, most_rows=129)
    k = int(rng.integers(1, min(len(X), 6) + 1))
    metric = rng.choice(["euclidean", "cityblock"])
    model = gpuclust.KMedoids(k, metric=metric, random_state=rng.integers(99)).fit(X)
    distances = naive.distances(X, X, metric)
    to_medoids = distances[:, model.medoid_indices_]
    assert_allclose(model.inertia_, to_medoids.min(axis=1).sum(), rtol=1e-11)
    for leaving in range(k):
        to_others = np.delete(to_medoids, leaving, axis=1).min(axis=1, initial=np.inf)
        after_swaps = np.minimum(distances, to_others[:, None]).sum(axis=0)
        assert after_swaps.min() >= model.inertia_ * (1 - 1e-9)


_CHECKS = (
    check_distances,
    check_nearest,
    check_kmeans,
    check_linkage,
    check_radius,
    check_sparse,
    check_batch,
    check_sizes,
    check_medoids,
)


def passes(seed: int) -> bool:
    """Run one case, and print its error if it fails."""
    rng = np.random.default_rng(seed)
    check = _CHECKS[seed % len(_CHECKS)]
    kernels = "portable" if rng.random() < 0.15 else "tuned"
    with pytest.MonkeyPatch.context() as patch, gpuclust.config(kernels=kernels):
        shrunk.take_route(patch, rng.choice(shrunk.ROUTES))
        try:
            check(rng)
        except Exception as error:
            one_line = " ".join(repr(error).split())
            print(f"seed {seed}, {check.__name__}: {one_line[:200]}")
            return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m tests.stress.random_cases", description=__doc__
    )
    parser.add_argument("count", type=int, nargs="?", default=10_000)
    parser.add_argument("first_seed", type=int, nargs="?", default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    seeds = range(options.first_seed, options.first_seed + options.count)
    with always_compiling():
        failures = [seed for seed in seeds if not passes(seed)]
    print(f"{len(seeds) - len(failures)} passed, {len(failures)} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
