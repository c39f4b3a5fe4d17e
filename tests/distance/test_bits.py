"""Hamming and Jaccard on flags, which are packed into words."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import distance
from sklearn import metrics

import gpuclust
from gpuclust.backend.arrays import to_host
from tests import naive, shrunk

both_metrics = pytest.mark.parametrize("metric", ["hamming", "jaccard"])


def flags(rng, n, d):
    """Rows from nearly empty to nearly full, with an empty one, a full one and a repeat."""
    X = rng.random((n, d)) < rng.random((n, 1))
    X[0] = False
    X[1] = True
    X[2] = X[3]
    return X


def test_a_case_worked_by_hand():
    X = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 0]], dtype=bool)
    assert gpuclust.pdist(X, "hamming").tolist() == [0.5, 0.5, 0.5, 0.5, 0.5, 0]
    assert gpuclust.pdist(X, "jaccard").tolist() == [2 / 3, 1, 1, 1, 1, 0]


@both_metrics
def test_matrices_have_scipys_bits(engine, rng, metric):
    X = flags(rng, 37, 600)
    Y = flags(rng, 21, 600)
    given = engine.asarray(X)
    assert_array_equal(to_host(gpuclust.cdist(given, Y, metric)), distance.cdist(X, Y, metric))
    assert_array_equal(to_host(gpuclust.pdist(given, metric)), distance.pdist(X, metric))


@both_metrics
@given(n=st.integers(4, 300), d=st.sampled_from([1, 7, 63, 64, 65, 128, 2048]), seed=st.integers(0))
def test_any_shape(metric, n, d, seed):
    X = flags(np.random.default_rng(seed), n, d)
    expected = distance.squareform(distance.pdist(X, metric))
    assert_array_equal(gpuclust.pairwise_distances(X, metric=metric), expected)


@both_metrics
def test_the_nearest_with_ties_to_the_lowest_row(engine, rng, metric):
    X = flags(rng, 50, 70)
    matrix = distance.cdist(X, X, metric)
    np.fill_diagonal(matrix, np.inf)
    indices, distances = map(to_host, gpuclust.nearest(X, k=4, metric=metric))
    assert_array_equal(indices, matrix.argsort(axis=1, kind="stable")[:, :4])
    assert_array_equal(distances, np.sort(matrix, axis=1)[:, :4])


def test_silhouettes(engine, rng):
    X = flags(rng, 45, 130)
    labels = np.arange(45) % 3
    expected = metrics.silhouette_samples(X, labels, metric="jaccard")
    found = gpuclust.silhouette_samples(X, labels, metric="jaccard")
    assert_allclose(to_host(found), expected, atol=1e-14)


@pytest.mark.parametrize(("method", "d"), [("single", 90), ("complete", 90), ("average", 400)])
def test_trees_with_no_matrix(engine, rng, monkeypatch, method, d):
    shrunk.take_route(monkeypatch, "search")
    X = flags(rng, 40, d)
    naive.check_tree(to_host(gpuclust.linkage(X, method, "jaccard")), X, method, "jaccard")


@both_metrics
@pytest.mark.parametrize("dtype", ["uint8", "int8", ">i4", "int64", "float32", "float64"])
def test_zeros_and_ones_of_any_dtype_and_order(rng, metric, dtype):
    X = flags(rng, 9, 70)
    found = gpuclust.cdist(np.asfortranarray(X.astype(dtype)), X[::-1].astype(dtype), metric)
    assert found.dtype == ("float32" if dtype == "float32" else "float64")
    assert_array_equal(found, distance.cdist(X, X[::-1], metric).astype(found.dtype))


def test_other_values_are_set_for_jaccard_and_distinct_for_hamming(engine):
    X = np.array([[True, True, False, False]])
    for Y in np.array([[2, 1, 0, -1]], "int8"), np.array([[0.5, 1, 0, 1e-44]], "float32"):
        Y = engine.asarray(Y)
        assert gpuclust.cdist(X, Y, "jaccard")[0, 0] == 1 / 3
        assert gpuclust.cdist(X, Y, "hamming")[0, 0] == 1 / 2


@both_metrics
def test_batches(rng, metric):
    X = flags(rng, 24, 70).reshape(2, 12, 70)
    expected = [distance.cdist(table, X[0], metric) for table in X]
    assert_array_equal(gpuclust.cdist(X, X[0], metric), expected)
    assert gpuclust.cdist(X[0, :0], X[0], metric).shape == (0, 12)


@both_metrics
def test_bad_rows_are_refused(metric):
    with pytest.raises(ValueError, match="same number of columns; got 3 and 4"):
        gpuclust.cdist(np.ones((2, 3), bool), np.ones((2, 4), bool), metric)
    with pytest.raises(ValueError, match="NaN at row 1, column 0"):
        gpuclust.pdist([[0, 1], [np.nan, 1]], metric)


@both_metrics
@pytest.mark.parametrize("dtype", [bool, "uint8"])
def test_flags_are_never_widened(rng, metric, dtype):
    X = rng.integers(2, size=(8000, 2048), dtype=dtype)
    gpuclust.nearest(X[:2], X[:9], metric=metric)  # compiling takes memory too
    tracemalloc.start()
    gpuclust.nearest(X[:2], X, metric=metric)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 2


def test_real_fingerprints(shared_data):
    packed = np.load(shared_data / "other" / "nci_fingerprints.npz")["packed"]
    X = np.unpackbits(packed, axis=1).view(bool)
    _, distances = gpuclust.nearest(X[:20], X, k=10, metric="jaccard")
    assert_array_equal(distances, np.sort(distance.cdist(X[:20], X, "jaccard"))[:, :10])
