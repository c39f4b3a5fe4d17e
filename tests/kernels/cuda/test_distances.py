"""The Triton distance matrices against SciPy, across tile borders."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from gpuclust.distance.prepare import prepared
from gpuclust.formulas.metrics import EUCLIDEAN, NAMES, find_metric
from tests import naive
from tests.kernels.cuda import runs

pytestmark = pytest.mark.usefixtures("gpu")


def filled(name, *args, **options):
    """The last argument of a kernel, which it has filled."""
    _, arguments = runs.kernel(name, args, **options)
    return arguments[-1]


@pytest.mark.parametrize("name", NAMES)
def test_each_metric_fills_as_its_reference(rng, name):
    options = {"p": 2.7} if name == "minkowski" else {}
    metric = find_metric(name, options)
    X = rng.normal(size=(70, 9)).round(1)
    if name == "jaccard":
        X = 1.0 * (X > 0)
    if name == "haversine":
        X = rng.uniform(-1.5, 1.5, size=(70, 2))
    if name == "gower":
        X = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    if name in naive.WITH_GAPS:
        X[np.abs(X - 0.5) < 0.01] = np.nan
    expected = naive.distances(X, X, name, **options)[np.triu_indices(len(X), 1)]
    (rows,), _ = prepared([X], metric, np)
    (found,) = filled("fill_condensed", rows[None], metric, np.full((1, len(expected)), np.nan))
    assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.parametrize(("dtype", "accuracy"), [("float32", 1e-5), ("float64", 1e-12)])
@pytest.mark.parametrize("batches", [(1, 2), (2, 1), (2, 2)])
def test_close_pairs_far_from_the_origin_keep_their_digits(
    arithmetic, rng, dtype, accuracy, batches
):
    X, Y = (1000 + rng.normal(size=(b, 70, 17)).astype(dtype) for b in batches)
    X[:, 66] = Y[0, 3] + 1e-4
    found = filled("fill", X, Y, EUCLIDEAN, np.full((2, 70, 70), np.nan, dtype))
    expected = [cdist(X[b % len(X)], Y[b % len(Y)]) for b in range(2)]
    assert_allclose(found, expected, rtol=accuracy)


@pytest.mark.parametrize(("on_host", "limit"), [((), None), ((3,), None), ((3,), 100_000)])
def test_a_matrix_of_one_input_is_symmetric(rng, on_host, limit):
    X = rng.normal(size=(1, 140, 12))
    out = np.full((1, 140, 140), np.nan)
    (found,) = filled("fill", X, X, EUCLIDEAN, out, memory_limit=limit, on_host=on_host)
    assert_array_equal(found, found.T)
    assert_allclose(found, cdist(X[0], X[0]), rtol=1e-12)
