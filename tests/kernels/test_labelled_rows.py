"""The kernels of labelled rows, against array expressions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gpuclust
from gpuclust import kernels
from gpuclust.data.sparse import sparse_rows
from gpuclust.formulas.metrics import SQEUCLIDEAN

SIZES = np.array([11, 2, 5])


@pytest.fixture(autouse=True, params=["tuned", "portable"])
def family(request):
    with gpuclust.config(kernels=request.param):
        yield


@pytest.fixture(params=[(1, 1), (37, 3), (530, 19)], ids=str)
def labelled(request, rng):
    """Rows with many ties, centres, labels, and the squares (s, n, k) to the others in each set."""
    n, d = request.param
    X = rng.integers(3, size=(n, d)) / 10
    centres = rng.integers(3, size=(3, 11, d)) / 10
    labels = rng.integers(SIZES[:, None], size=(3, n)).astype("int32")
    squares = sum((X[None, :, None, j] - centres[:, None, :, j]) ** 2 for j in range(d))
    own = np.take_along_axis(squares, labels[..., None], axis=2)[..., 0]
    is_other = (np.arange(11) != labels[..., None]) & (np.arange(11) < SIZES[:, None, None])
    return X, centres, labels, own, np.where(is_other, squares, np.inf)


def test_own_and_second_distances_are_the_deciding_values(labelled):
    X, centres, labels, own, others = labelled
    assert_array_equal(kernels.own_distances(X, centres, labels, SQEUCLIDEAN), own)
    nearest, least = kernels.second_nearest(X[None], centres, SIZES, labels, SQEUCLIDEAN)
    assert_array_equal(nearest, others.argmin(axis=2))
    assert_array_equal(least, others.min(axis=2))
    rows = sparse_rows(sparse.csr_array(X))
    assert_allclose(kernels.second_nearest(rows, centres, SIZES, labels, SQEUCLIDEAN)[1], least)


def test_a_rival_is_the_cheapest_other_cluster_to_join(labelled, rng):
    X, centres, labels, _, others = labelled
    inverse = kernels.InverseWeights(rng.random(len(X)), rng.random((3, 11)))
    costs = others / (inverse.rows[:, None] + inverse.clusters[:, None])
    rivals, least = kernels.find_rivals(X, centres, SIZES, labels, inverse)
    assert_array_equal(rivals, costs.argmin(axis=2))
    assert_array_equal(least, costs.min(axis=2))


def test_sums_and_the_last_greatest_by_label():
    values = np.array([[1.0, 4, 4, 0, 0]])
    labels = np.array([[0, 0, 0, 2, 2]], "int32")
    assert kernels.sum_by_label(values, labels, 3).tolist() == [[9, 0, 0]]
    assert kernels.argmax_by_label(values, labels, 3).tolist() == [[2, 0, 4]]
