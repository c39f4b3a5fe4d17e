"""The Triton kernels on a stack whose problems span several tiles, against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpuclust import kernels
from gpuclust.data.extent import extents_of
from gpuclust.kernels.portable.seeds import CHUNK
from gpuclust.kmeans.seeding import before_any_seed

ROWS = CHUNK + 44


@pytest.fixture
def X(rng):
    return rng.normal(size=(3, ROWS, 5)) + np.array([0, 1e4, -7])[:, None, None]


def squares(X, centres):
    """(s, k, n) for centres (s, k, d)."""
    return ((X[:, None] - centres[:, :, None]) ** 2).sum(axis=-1)


def test_each_problem_has_its_own_statistics(gpu, rng):
    X = rng.integers(1, 10**6, size=(3, 2500, 5)).astype("float64")
    expected = X.min(axis=1), X.max(axis=1), X.min(axis=1), X.sum(axis=1)
    assert_array_equal(kernels.column_statistics(gpu.asarray(X)).get(), expected)


def test_close_calls_are_decided_on_each_problems_own_rows(arithmetic, gpu, X):
    centres = X[:, :3].copy()
    share = 0.5 + np.logspace(-1, -10, 100)[:, None] * np.resize([1, -1], (100, 1))
    X[:, -100:] = share * centres[:, :1] + (1 - share) * centres[:, 1:2]
    stack = gpu.asarray(X)
    labels = kernels.nearest_centre(stack, gpu.asarray(centres), extents_of(stack).frame(gpu))
    assert_array_equal(labels.get(), squares(X, centres).argmin(axis=1))


def test_seeds_meet_their_own_problems_rows_and_weights(arithmetic, gpu, rng, X):
    weights = rng.random((3, ROWS))
    rows = gpu.asarray(X), gpu.asarray(weights)
    closest = before_any_seed(gpu, 3, ROWS)
    masses = kernels.add_seeds(*rows, gpu.asarray(X[:, 0]), closest)
    first = squares(X, X[:, :1])
    assert_allclose(masses.get().sum(axis=1), (first[:, 0] * weights).sum(axis=1), rtol=1e-12)
    costs = kernels.seed_costs(*rows, gpu.asarray(X[:, 1:4]), closest)
    expected = np.minimum(first, squares(X, X[:, 1:4])) * weights[:, None]
    assert_allclose(costs.get(), expected.sum(axis=2), rtol=1e-12)
