"""Sparse rows get the distances, and make the decisions, of their dense copies."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial import distance
from sklearn import metrics

import gpuclust
from gpuclust.backend.arrays import to_host
from tests.shapes import term_counts

METRICS = [
    *[(name, {}) for name in ("euclidean", "cosine", "correlation", "cityblock", "chebyshev")],
    *[(name, {}) for name in ("hamming", "jaccard")],
    ("minkowski", {"p": 1.5}),
]
each_metric = pytest.mark.parametrize(("metric", "options"), METRICS, ids=[m for m, _ in METRICS])


def in_scipy(X, Y, metric, options):
    X, Y = (side.toarray() != 0 if metric == "jaccard" else side.toarray() for side in (X, Y))
    return distance.cdist(X, Y, metric, **options)


def test_a_case_worked_by_hand():
    X = sparse.csr_array([[3, 0, 0, 0], [0, 0, 4, 0], [0, 0, 0, 0]])
    assert gpuclust.pdist(X).tolist() == [5, 3, 4]


@each_metric
def test_matrices_are_scipys_and_neighbours_are_the_dense_ones(engine, rng, metric, options):
    X, Y = term_counts(rng, 45, 30), term_counts(rng, 37, 30)
    found = gpuclust.cdist(X, Y, metric, **options)
    assert_allclose(found, in_scipy(X, Y, metric, options), rtol=1e-12, atol=1e-15)
    square = gpuclust.pairwise_distances(X, metric=metric, **options)
    assert_array_equal(square, square.T)
    assert not square.diagonal().any()
    assert_allclose(square, in_scipy(X, X, metric, options), rtol=1e-12, atol=1e-15)

    neighbours = gpuclust.nearest(X, k=5, metric=metric, **options)
    dense = gpuclust.nearest(X.toarray(), k=5, metric=metric, **options)
    assert_array_equal(neighbours, dense)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "jaccard"])
def test_a_radius_on_a_tie_takes_the_dense_pairs(engine, rng, metric):
    X = term_counts(rng, 60, 20)
    dense = X.toarray()
    radius = float(np.sort(gpuclust.pdist(dense, metric))[150])
    for search in gpuclust.pairs_within, gpuclust.deduplicate:
        assert_array_equal(
            search(X, radius=radius, metric=metric), search(dense, radius=radius, metric=metric)
        )
    found = gpuclust.pairs_within(X[:9], X, radius=radius, metric=metric)
    assert_array_equal(found, gpuclust.pairs_within(dense[:9], dense, radius=radius, metric=metric))


@pytest.mark.parametrize("limit", [None, 20_000])
def test_tiles_change_nothing(engine, rng, limit):
    X = term_counts(rng, 50, 30)
    with gpuclust.config(memory_limit=limit):
        assert_allclose(gpuclust.pdist(X), distance.pdist(X.toarray()), rtol=1e-12)
        square = gpuclust.pairwise_distances(X)
        neighbours = gpuclust.nearest(X[:20], X, k=3)
    assert_array_equal(square, square.T)
    assert_allclose(square, in_scipy(X, X, "euclidean", {}), rtol=1e-12)
    assert_array_equal(neighbours, gpuclust.nearest(X[:20].toarray(), X.toarray(), k=3))


@given(
    st.integers(0, 2**31),
    st.sampled_from(["euclidean", "cosine", "correlation", "cityblock"]),
    st.sampled_from([0.0, 1e9]),
    st.sampled_from([1.0, 1e-120]),
    st.integers(1, 59),
)
def test_ties_and_far_rows_are_decided_as_for_dense_rows(seed, metric, offset, scale, k):
    rng = np.random.default_rng(seed)
    X = term_counts(rng, 60, 12).toarray() * 0.1
    X[:, 4] += offset
    X *= scale
    rows = sparse.csr_array(X)
    with gpuclust.config(memory_limit=100_000):
        found = gpuclust.nearest(rows, k=k, metric=metric)
    assert_array_equal(found, gpuclust.nearest(X, k=k, metric=metric))
    assert_allclose(gpuclust.pdist(rows, metric), gpuclust.pdist(X, metric), rtol=1e-12)


def test_a_matrix_of_several_strips_on_any_threads(rng):
    X = term_counts(rng, 1100, 500)
    found = gpuclust.cdist(X, X[:70], "cosine")
    assert_allclose(found, metrics.pairwise_distances(X, X[:70], metric="cosine"), atol=1e-14)
    with gpuclust.config(threads=1):
        assert_array_equal(found, gpuclust.cdist(X, X[:70], "cosine"))


def test_any_format_dtype_or_dense_partner_is_taken(rng):
    X = term_counts(rng, 20, 15)
    expected = in_scipy(X, X, "euclidean", {})
    for other in X.tocsc(), sparse.coo_matrix(X), X.astype("int8").tolil(), X.toarray():
        assert_allclose(gpuclust.cdist(X, other), expected, rtol=1e-12)
        assert_allclose(gpuclust.cdist(other, X), expected, rtol=1e-12)
    out = np.empty((20, 20), "float32")
    assert gpuclust.cdist(X.astype("float32"), X.astype("float32"), out=out) is out
    assert_allclose(out, expected, rtol=1e-6)


def test_empty_columns_cost_nothing(rng):
    X = term_counts(rng, 30, 20)
    hashed = sparse.csr_array((X.data, X.indices.astype("int64") << 40, X.indptr), (30, 2**50))
    assert_array_equal(gpuclust.nearest(hashed[:9], hashed, k=3), gpuclust.nearest(X[:9], X, k=3))
    with pytest.raises(MemoryError, match="columns that are empty"):
        gpuclust.pdist(hashed, "hamming")


def test_stored_zeros_empty_rows_and_no_rows(engine):
    X = sparse.csr_array(([0.0, 2.0, -0.0], [0, 1, 2], [0, 2, 2, 3]), (3, 3))
    assert gpuclust.pdist(X, "jaccard").tolist() == [1, 1, 0]
    assert gpuclust.pdist(sparse.csr_array((3, 4))).tolist() == [0, 0, 0]
    assert gpuclust.cdist(X[:0], X).shape == (0, 3)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_scores_are_scikit_learns(engine, rng, metric):
    X, labels = term_counts(rng, 80, 30), rng.integers(4, size=80)
    dense = X.toarray()
    expected = metrics.silhouette_samples(
        distance.cdist(dense, dense, metric), labels, metric="precomputed"
    )
    assert_allclose(gpuclust.silhouette_samples(X, labels, metric=metric), expected, atol=1e-12)
    for name in "calinski_harabasz_score", "davies_bouldin_score":
        found = getattr(gpuclust, name)(X, labels)
        assert found == pytest.approx(getattr(metrics, name)(dense, labels), rel=1e-9)


def test_a_sampled_silhouette_leaves_out_empty_rows_with_no_cluster(rng):
    X, labels = term_counts(rng, 200, 30).toarray(), rng.integers(4, size=200)
    X[7], labels[7] = 0, -1
    options = {"metric": "cosine", "sample_size": 50, "random_state": 0}
    found = gpuclust.silhouette_score(sparse.csr_array(X), labels, **options)
    assert found == pytest.approx(gpuclust.silhouette_score(X, labels, **options), abs=1e-12)


@pytest.mark.parametrize(
    "call",
    [
        lambda X: gpuclust.nearest(X, k=3, metric="cosine"),
        lambda X: gpuclust.cdist(X, X[:50], "correlation"),
        lambda X: gpuclust.silhouette_score(X, np.arange(X.shape[0]) % 3),
        lambda X: gpuclust.linkage(X, "ward"),
        lambda X: gpuclust.linkage(X, "single", "cityblock"),
    ],
)
def test_memory_follows_the_stored_values(rng, call):
    n, d = 2500, 20_000
    X = term_counts(rng, n, d)
    with gpuclust.config(memory_limit=4 << 20):
        call(X[:1300])
        tracemalloc.start()
        call(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 8 * n * n / 2 < 8 * n * d / 10


def test_bad_input_is_named(engine, rng):
    X = term_counts(rng, 30, 10).toarray()
    X[21] = 0
    rows = sparse.csr_array(X)
    with pytest.raises(ValueError, match="Row 21 of Y is all zeros"):
        gpuclust.cdist(rows[:3], rows, "cosine")
    with (
        gpuclust.config(memory_limit=2000),
        pytest.raises(ValueError, match="Row 21 of X is const"),
    ):
        gpuclust.pdist(rows, "correlation")
    with pytest.raises(ValueError, match="same number of columns"):
        gpuclust.cdist(rows, rows[:, :4])
    with pytest.raises(ValueError, match="Expected a 2D array"):
        gpuclust.cdist(rows, X[None])
    for metric in "canberra", distance.euclidean:
        with pytest.raises(TypeError, match="Sparse rows take the metrics"):
            gpuclust.pdist(rows, metric)
    with pytest.raises(TypeError, match="cannot be sparse"):
        gpuclust.silhouette_score(rows[:10], np.arange(10) % 2, metric="precomputed")
    X[8, 3] = np.inf
    with pytest.raises(ValueError, match="infinity at row 8, column 3"):
        gpuclust.nearest(sparse.csr_array(X))


def test_cupys_matrices_give_cupys_arrays(gpu, rng, monkeypatch):
    from cupyx.scipy import sparse as on_gpu

    # The software device has no cuSPARSE, which a matrix asks only for this handle.
    monkeypatch.setattr("cupyx.cusparse.MatDescriptor.create", lambda: None)
    X = term_counts(rng, 30, 20)
    rows = on_gpu.csr_matrix(sparse.csr_matrix(X))
    found = gpuclust.pdist(rows), gpuclust.KMeans(2, init=X[:2].toarray()).fit_predict(rows)
    assert all(isinstance(array, gpu.ndarray) for array in found)
    assert_allclose(to_host(found[0]), distance.pdist(X.toarray()), rtol=1e-12)
    assert_array_equal(to_host(found[1]), gpuclust.KMeans(2, init=X[:2].toarray()).fit_predict(X))
