"""Norms and unit rows, dense and sparse."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from gpuclust import kernels
from gpuclust.backend.arrays import namespace, to_host
from gpuclust.data.sparse import sparse_rows
from gpuclust.distance.unit import unit_rows
from gpuclust.formulas.metrics import SQEUCLIDEAN


def norms_in_column_order(X):
    return np.sqrt((X.astype("float64") ** 2).cumsum(axis=-1)[..., -1:])


@pytest.fixture
def mostly_zeros(rng):
    X = rng.normal(size=(30, 41)) * (rng.random((30, 41)) < 0.3)
    return X, sparse_rows(sparse.csr_array(X))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_unit_rows_have_the_same_bits_everywhere(engine, rng, dtype):
    X = rng.normal(size=(2, 9, 37)).astype(dtype)
    assert_array_equal(to_host(unit_rows(engine.asarray(X), "X")), X / norms_in_column_order(X))


def test_sparse_rows_have_the_norms_of_dense_ones(mostly_zeros):
    X, rows = mostly_zeros
    assert namespace(rows) is np
    assert_array_equal(unit_rows(rows, "X").dense(), X / norms_in_column_order(X))


def test_a_row_of_zeros_is_named(engine):
    X = engine.asarray(np.array([[1.0, 2], [0, 0], [0, 0]]))
    with pytest.raises(ValueError, match="Row 11 of part 2 is all zeros"):
        unit_rows(X, "part 2", first_row=10)


def test_listed_pairs_of_sparse_rows(mostly_zeros, rng):
    X, rows = mostly_zeros
    Y, i, j = rng.normal(size=(5, 41)), np.array([7, 0, 7]), np.array([[4, 0], [-1, 2], [1, 1]])
    expected = np.where(j < 0, np.inf, cdist(X, Y, "sqeuclidean")[i[:, None], j])
    found = kernels.pairs(rows, kernels.SparseRows.of_dense(Y), SQEUCLIDEAN, i, j)
    assert_allclose(found, expected, rtol=1e-14)
