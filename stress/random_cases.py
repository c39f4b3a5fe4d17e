"""Seeded random cases against the naive references: `python -m stress.random_cases [COUNT]`."""

import sys
import warnings
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpuclust
from tests import naive, shrunk
from tests.shapes import SHAPES

_SIZES = (2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 257, 300)
_WIDTHS = (1, 2, 3, 4, 7, 8, 9, 16, 24, 25, 33, 127, 128, 129)


def _rows(rng: np.random.Generator, most: int = 300) -> np.ndarray:
    n, d = rng.choice([size for size in _SIZES if size <= most]), rng.choice(_WIDTHS)
    X = SHAPES[rng.choice(list(SHAPES))](rng, n, d) * 10.0 ** rng.choice([0, 0, -12, -3, 5, 14])
    X = X * 10 ** rng.uniform(-4, 4, d) if rng.random() < 0.2 else X
    X = X + np.abs(X).max() * 10 ** rng.uniform(0, 7) if rng.random() < 0.2 else X
    X = X[rng.integers(n, size=n)] if rng.random() < 0.2 else X
    return X.astype(rng.choice(["float64", "float32"]))


def _weights(rng: np.random.Generator, n: int) -> np.ndarray | None:
    return [None, rng.integers(1, 4, n), 10 ** rng.uniform(-3, 3, n)][rng.integers(3)]


def distances(rng: np.random.Generator) -> None:
    X, metric = _rows(rng), rng.choice(["euclidean", "cityblock", "chebyshev", "hamming"])
    found = gpuclust.pairwise_distances(X, metric=metric)
    assert_allclose(found, naive.distances(X, X, metric), 1e-12 if X.dtype == float else 1e-5)
    assert_array_equal(found, found.T)


def nearest(rng: np.random.Generator) -> None:
    X = _rows(rng)
    k, squared = int(rng.integers(1, min(len(X), 9))), naive.squared(X, X)
    np.fill_diagonal(squared, np.inf)
    assert_array_equal(gpuclust.nearest(X, k=k)[0], squared.argsort(kind="stable")[:, :k])


def kmeans(rng: np.random.Generator) -> None:
    X = _rows(rng)
    k, weights = int(rng.integers(1, min(len(X), rng.choice([6, 100])) + 1)), _weights(rng, len(X))
    options = {
        "algorithm": rng.choice(["auto", "lloyd", "lloyd"]),
        "random_state": rng.integers(99),
    }
    model = gpuclust.KMeans(k, **options).fit(X, sample_weight=weights)
    squared = naive.squared(X, model.cluster_centers_)
    assert model.converged_
    assert_array_equal(model.labels_, squared.argmin(axis=1))
    assert_array_equal(model.labels_, model.predict(X))
    assert len(set(model.labels_)) == min(k, len(np.unique(X, axis=0)))
    weights = np.ones(len(X)) if weights is None else weights
    assert_allclose(model.inertia_, squared.min(axis=1) @ weights, 1e-12)
    own = model.labels_ == model.labels_[0]
    error = np.abs(model.cluster_centers_[model.labels_[0]] - naive.mean(X[own], weights[own]))
    assert (error <= 4 * np.finfo(X.dtype).eps * np.abs(X[own]).max(axis=0)).all()


def linkage(rng: np.random.Generator) -> None:
    X, method = _rows(rng, 33), str(rng.choice(["single", "complete", "average", "ward"]))
    metric = (
        "euclidean" if method == "ward" else rng.choice(["euclidean", "sqeuclidean", "cityblock"])
    )
    weights = _weights(rng, len(X))
    Z = gpuclust.linkage(X, method, metric, sample_weight=weights)
    naive.check_tree(Z, X, method, metric, weights)


def main(count: int = 10_000, first: int = 0) -> int:
    warnings.simplefilter("ignore", UserWarning)
    wrong = Counter[str]()
    for seed in range(first, first + count):
        rng, check = np.random.default_rng(seed), (distances, nearest, kmeans, linkage)[seed % 4]
        family = "portable" if rng.random() < 0.15 else "tuned"
        with pytest.MonkeyPatch.context() as patch, gpuclust.config(kernels=family):
            shrunk.take_route(patch, rng.choice(shrunk.ROUTES))
            try:
                check(rng)
            except Exception as error:
                wrong[check.__name__] += 1
                print(f"seed {seed}, {check.__name__}: {' '.join(repr(error).split())[:200]}")
    print(f"{count - wrong.total()} passed, {wrong.total()} failed")
    return int(wrong.total() > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
