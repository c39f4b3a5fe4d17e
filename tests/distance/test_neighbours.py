import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gpuclust
from gpuclust import kernels, nearest
from gpuclust.distance import tuning
from tests import naive, shrunk
from tests.shapes import SHAPES, column, tables


def test_a_row_is_not_its_own_neighbour_but_its_copy_is(engine):
    indices, distances = nearest(column([5, 5, 9]))
    assert indices.tolist() == [[1], [0], [0]]
    assert distances.tolist() == [[0], [0], [4]]


@given(X=tables(least_rows=7), k=st.integers(1, 6))
def test_decisions_are_those_of_float64(engine, X, k):
    squared = naive.squared(X, X)
    assert_array_equal(nearest(X, X, k)[0], squared.argsort(kind="stable")[:, :k])
    np.fill_diagonal(squared, np.inf)
    indices, distances = nearest(X, k=k)
    assert_array_equal(indices, squared.argsort(kind="stable")[:, :k])
    assert_allclose(distances, np.sqrt(np.sort(squared)[:, :k]), 1e-6)


@pytest.mark.parametrize("metric", ["cityblock", "cosine", "hamming", "jaccard", "euclidean"])
@pytest.mark.parametrize("limit", [None, 200_000])
def test_metrics_batches_and_ties(engine, rng, metric, limit):
    X, Y = rng.normal(size=(2, 40, 6)), rng.normal(size=(700, 6))
    X, Y = (X, Y) if metric == "cosine" else (X.round(), Y.round())
    with gpuclust.config(memory_limit=limit):
        indices, distances = nearest(X, Y, 3, metric)
    for b in range(2):
        if metric == "jaccard":  # an older SciPy compares non-zero values
            expected = naive.distances(X[b] != 0, Y != 0, metric)
        else:
            expected = naive.distances(X[b], Y, metric)
        assert_array_equal(indices[b], expected.argsort(kind="stable")[:, :3])
        assert_allclose(distances[b], np.sort(expected)[:, :3], 1e-12)


def test_bad_arguments():
    with pytest.raises(ValueError, match="only 2 rows"):
        nearest(column([1, 2, 3]), k=3)
    with pytest.raises(ValueError, match="takes the metrics"):
        nearest(column([1, 2, 3]), metric="canberra")


@pytest.mark.parametrize("shape", ["noise", "grid", "equal rows", "heavy tails", "tight groups"])
@pytest.mark.parametrize("metric", ["sqeuclidean", "cityblock"])
def test_pruning_changes_no_answer(engine, rng, monkeypatch, shape, metric):
    shrunk.take_route(monkeypatch, "search")
    X, Y = np.split(SHAPES[shape](rng, 330, 2), [130])
    assert_array_equal(
        nearest(X, Y, 3, metric)[0], naive.distances(X, Y, metric).argsort(kind="stable")[:, :3]
    )
    own = naive.distances(Y, Y, metric) + np.diag([np.inf] * len(Y))
    indices, distances = nearest(Y, k=2, metric=metric)
    assert_array_equal(indices, own.argsort(kind="stable")[:, :2])
    assert_allclose(distances, np.sort(own)[:, :2], 1e-14)


def test_long_lists_and_empty_batches(engine, rng):
    X, Y = rng.normal(size=(20, 5)).round(), rng.normal(size=(900, 5)).round()
    assert_array_equal(nearest(X, Y, 500)[0], naive.squared(X, Y).argsort(kind="stable")[:, :500])
    with pytest.raises(ValueError, match="empty batch"):
        nearest(np.zeros((0, 4, 3)))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("d", "k"), [(49, 1), (70, 5), (3, 150)])
def test_a_screen_in_integers_changes_no_answer(rng, monkeypatch, shape, d, k):
    monkeypatch.setattr(tuning, "SEARCH", tuning.SearchTuning(coordinates_to_round=0))
    X, Y = np.split(SHAPES[shape](rng, 1500, d), [100])
    squared = naive.squared(X, Y)
    indices, distances = nearest(X, Y, k, "sqeuclidean")
    assert_array_equal(indices, squared.argsort(kind="stable")[:, :k])
    assert_array_equal(distances, np.sort(squared)[:, :k])
    own = naive.squared(Y[:333], Y[:333]) + np.diag([np.inf] * 333)
    with gpuclust.config(memory_limit=2_000_000):
        assert_array_equal(nearest(Y[:333], k=k)[0], own.argsort(kind="stable")[:, :k])


@pytest.mark.parametrize("k", [10, 1000])
def test_real_embeddings_need_no_slower_search(shared_data, monkeypatch, k):
    X = np.load(shared_data / "other" / "banking77_minilm.npy")
    monkeypatch.delattr(kernels, "best_columns")
    indices, _ = nearest(X[::10], X, k)
    assert_array_equal(indices, naive.squared(X[::10], X).argsort(kind="stable")[:, :k])


@pytest.mark.parametrize("k", [1, 4])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_many_copies_need_no_search_of_all_rows(rng, monkeypatch, k, dtype):
    X = rng.integers(3, size=(2400, 2)).astype(dtype)
    X[::300] = rng.normal(size=(8, 2))
    Y = X[::-1]
    monkeypatch.delattr(kernels, "best_columns")
    assert_array_equal(nearest(X, Y, k)[0], naive.squared(X, Y).argsort(kind="stable")[:, :k])
    own = naive.squared(X, X) + np.diag([np.inf] * len(X))
    assert_array_equal(nearest(X, k=k)[0], own.argsort(kind="stable")[:, :k])
