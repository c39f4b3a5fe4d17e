"""K-means under the correlation distance, for each interface and each kind of rows."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import gpuclust
from gpuclust import KMeans, MiniBatchKMeans
from gpuclust.backend import memory
from gpuclust.backend.arrays import to_host
from gpuclust.kmeans import refine

SHAPES = np.array([[0, 1, 2, 3, 4], [4, 3, 2, 1, 0], [0, 3, 6, 3, 0]])
CONSTANT = [0, 7, 89]


@pytest.fixture
def X(rng):
    """Three shapes in turn, at levels and scales that hide them from the other metrics."""
    noisy = np.tile(SHAPES, (30, 1)) + 0.3 * rng.normal(size=(90, 5))
    return noisy * rng.uniform(0.5, 5, (90, 1)) + rng.normal(0, 50, (90, 1))


def finds_the_shapes(labels):
    turns = to_host(labels).reshape(-1, 3)
    return (turns == turns[0]).all() and sorted(turns[0]) == [0, 1, 2]


def test_a_case_worked_by_hand(engine):
    X = engine.asarray([[1.0, 2, 3], [110, 120, 130], [3, 2, 1], [-5, -7, -9]])
    model = KMeans(2, init=[[7, 8, 10], [9, 1, 0]], metric="correlation").fit(X)
    assert to_host(model.labels_).tolist() == [0, 0, 1, 1]
    rising = np.array([-1, 0, 1]) / np.sqrt(2)
    assert_allclose(to_host(model.cluster_centers_), [rising, -rising], atol=1e-15)
    assert model.inertia_ == pytest.approx(0, abs=1e-28)
    assert_allclose(to_host(model.transform(X)), [[0, 2], [0, 2], [2, 0], [2, 0]], atol=1e-14)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_labels_distances_and_the_objective_are_scipys(engine, rng, X, dtype):
    X = X.astype(dtype)
    weights = rng.random(len(X))
    rows = engine.asarray(X)
    model = KMeans(3, metric="correlation", random_state=0).fit(rows, sample_weight=weights)
    assert finds_the_shapes(model.labels_)
    expected = cdist(X, to_host(model.cluster_centers_), "correlation")
    assert_array_equal(to_host(model.predict(rows)), expected.argmin(axis=1))
    assert_allclose(to_host(model.transform(rows)), expected, rtol=1e-5)
    assert_allclose(to_host(model.distances(rows)), expected.min(axis=1), rtol=1e-5)
    assert model.inertia_ == pytest.approx(weights @ expected.min(axis=1))
    assert model.score(rows, sample_weight=weights) == pytest.approx(-model.inertia_)


@given(st.integers(0, 1000), st.integers(3, 19), st.integers(1, 6))
def test_it_is_cosine_on_rows_less_their_means(seed, d, k):
    X = np.random.default_rng(seed).normal(size=(60, d)) + 3
    centred = X - X.mean(axis=1, keepdims=True)
    found = KMeans(k, init=X[:k], metric="correlation").fit(X)
    expected = KMeans(k, init=centred[:k], metric="cosine").fit(centred)
    assert_array_equal(found.labels_, expected.labels_)
    assert_allclose(found.cluster_centers_, expected.cluster_centers_, atol=1e-13)


def test_every_engine_gives_the_same_bits(engine, rng):
    X = rng.normal(size=(200, 13))
    found = KMeans(4, metric="correlation", init=X[:4]).fit(engine.asarray(X))
    with gpuclust.config(backend="numpy", kernels="portable", memory_limit=5000):
        expected = KMeans(4, metric="correlation", init=X[:4]).fit(X)
    assert_array_equal(to_host(found.cluster_centers_), expected.cluster_centers_)


@pytest.mark.parametrize("kind", ["array", "sparse", "file", "int16"])
def test_each_kind_of_input_leaves_constant_rows_out(X, tmp_path, kind):
    X = np.round(10 * X)
    X[CONSTANT] = [[0], [7], [-3]]
    np.save(tmp_path / "X.npy", X)
    kinds = {"sparse": sparse.csr_array(X), "file": tmp_path / "X.npy", "int16": X.astype("int16")}
    rows = kinds.get(kind, X)
    model = KMeans(3, metric="correlation", random_state=0)
    with gpuclust.config(memory_limit=2000):
        with pytest.warns(UserWarning, match=r"3 rows are constant, .* the correlation metric"):
            distances = model.fit_transform(rows)
        with pytest.warns(UserWarning, match="3 rows are constant"):
            assert_array_equal(model.predict(rows), model.labels_)
        assert model.score(rows) == pytest.approx(-model.inertia_)
    assert_array_equal(np.flatnonzero(model.labels_ == -1), CONSTANT)
    assert_array_equal(distances[CONSTANT], 1)
    others = np.delete(X, CONSTANT, axis=0)
    expected = KMeans(3, metric="correlation", random_state=0).fit(others)
    assert_array_equal(np.delete(model.labels_, CONSTANT), expected.labels_)
    assert_allclose(np.delete(distances, CONSTANT, axis=0), expected.transform(others), rtol=1e-9)
    assert_allclose(model.withinss_, expected.withinss_)
    assert model.totss_ == pytest.approx(expected.totss_)


def test_constant_rows_whose_mean_rounds_have_no_direction():
    with pytest.raises(ValueError, match=r"n_samples=0 .* rows that are constant do not count"):
        KMeans(1, metric="correlation").fit([[0.1] * 3, [0.7] * 3])


def test_sparse_rows_whose_sample_cannot_be_dense_are_refused(monkeypatch):
    monkeypatch.setattr(memory, "free", lambda xp: 40 << 20)
    X = sparse.eye(100, 20_000, format="csr")
    with pytest.raises(MemoryError, match="A dense sample of the sparse rows needs"):
        KMeans(2, metric="correlation").fit(X)


def test_a_sample_and_mini_batches_give_centres_of_mean_zero(X, monkeypatch):
    monkeypatch.setattr(refine, "SAMPLE_ROWS", 100)
    X = np.tile(X, (20, 1))
    by_parts = MiniBatchKMeans(3, metric="correlation", random_state=0).partial_fit(X[:900])
    for model in (
        KMeans(3, metric="correlation", random_state=0).fit(X),
        MiniBatchKMeans(3, metric="correlation", random_state=0).fit(X),
        by_parts.partial_fit(X[900:]),
    ):
        assert finds_the_shapes(model.labels_)
        assert_allclose(model.cluster_centers_.mean(axis=1), 0, atol=1e-15)
        assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)


def test_rows_that_cancel_out_keep_a_usable_centre():
    X = np.array([[1.0, 2, 3], [3, 2, 1]])
    for kind in (KMeans, MiniBatchKMeans):
        model = kind(1, metric="correlation").fit(X)
        assert model.transform(X).sum() == pytest.approx(2)


def test_a_saved_model_needs_version_2(X, tmp_path):
    model = KMeans(3, metric="correlation", random_state=0).fit(X)
    model.save(tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text())["version"] == 2
    assert_array_equal(gpuclust.load_model(tmp_path / "model.json").predict(X), model.labels_)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_choose_k_finds_the_shapes(X, kind):
    X[CONSTANT] = 5
    with pytest.warns(UserWarning, match="3 rows are constant"):
        choice = gpuclust.choose_k(kind(X), range(1, 7), metric="correlation", random_state=0)
    assert choice.best_k == 3


def test_the_silhouette_leaves_unlabelled_rows_out(X):
    labels = np.tile([0, 1, 2], 30)
    X[CONSTANT] = 5
    labels[CONSTANT] = -1
    others = labels >= 0
    expected = gpuclust.silhouette_score(X[others], labels[others], metric="correlation")
    assert gpuclust.silhouette_score(X, labels, metric="correlation") == pytest.approx(expected)


def test_an_approximate_tree(X):
    tree = gpuclust.approximate_linkage(X, "average", "correlation", n_centres=9, random_state=0)
    assert finds_the_shapes(tree.cut(3))
    X[4] = 0.1
    with pytest.raises(ValueError, match="Row 4 of X is constant"):
        gpuclust.approximate_linkage(X, "average", "correlation", n_centres=9)


def test_limited_sizes_hold(X):
    model = KMeans(4, metric="correlation", size_min=22, size_max=23, random_state=0).fit(X)
    assert sorted(np.bincount(model.labels_)) == [22, 22, 23, 23]
    costs = cdist(X, model.cluster_centers_, "correlation")[np.arange(len(X)), model.labels_]
    assert model.inertia_ == pytest.approx(costs.sum())
