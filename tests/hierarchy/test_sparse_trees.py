"""Trees of sparse rows, judged by replaying their merges on the dense copies."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

import gpuclust
from tests import naive, shrunk
from tests.shapes import term_counts

JOBS = [
    ("single", "cityblock"),
    ("complete", "jaccard"),
    ("average", "cosine"),
    ("ward", "euclidean"),
]


def weighted_terms(rng, n, d=40):
    X = term_counts(rng, n, d)
    X.data *= rng.uniform(1, 2, X.nnz)
    return X


@pytest.mark.parametrize(("method", "metric"), JOBS)
def test_a_tree_with_no_matrix(engine, rng, monkeypatch, method, metric):
    shrunk.take_route(monkeypatch, "search to the end")
    X, weights = weighted_terms(rng, 40)[np.arange(44) % 40], rng.uniform(0.1, 9, 44)
    Z = gpuclust.linkage(X, method, metric, sample_weight=weights)
    dense = X.toarray() != 0 if metric == "jaccard" else X.toarray()
    naive.check_tree(Z, dense, method, metric, weights)


@given(
    st.integers(0, 2**31),
    st.sampled_from(shrunk.ROUTES),
    st.sampled_from([("ward", "euclidean"), ("average", "cosine"), ("single", "euclidean")]),
    st.sampled_from([0.0, 1e9]),
)
def test_every_route_takes_ties_and_far_rows(seed, route, job, offset):
    X = term_counts(np.random.default_rng(seed), 70, 25, words=3).toarray()
    X[:, 4] += 0 if job[1] == "cosine" else offset
    with pytest.MonkeyPatch.context() as patch:
        shrunk.take_route(patch, route)
        Z = gpuclust.linkage(sparse.csr_array(X), *job)
    naive.check_tree(Z, X, *job)


@pytest.mark.parametrize(("method", "metric"), [("ward", "euclidean"), ("average", "correlation")])
def test_a_larger_tree_in_little_memory_is_scipys(rng, method, metric):
    X = weighted_terms(rng, 1500, 60)
    X = X + sparse.csr_array(rng.random((1500, 1)) * (np.arange(60) == 0))
    with gpuclust.config(memory_limit=200_000):
        Z = gpuclust.linkage(X, method, metric)
    expected = hierarchy.linkage(X.toarray(), method, metric)
    assert_allclose(Z[:, 2], expected[:, 2], rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("method", ["weighted", "centroid"])
def test_the_methods_that_need_a_matrix(rng, method):
    X = weighted_terms(rng, 40)
    assert_allclose(gpuclust.linkage(X, method), hierarchy.linkage(X.toarray(), method), rtol=1e-12)


def test_the_tree_tools(rng):
    X = weighted_terms(rng, 40)
    dense = X.toarray()
    Z = hierarchy.ward(dense)
    expected = hierarchy.cophenet(Z, pdist(dense))[0]
    assert gpuclust.cophenetic_correlation(Z, X) == pytest.approx(expected, rel=1e-12)
    assert_array_equal(
        gpuclust.optimal_leaf_ordering(Z, X), gpuclust.optimal_leaf_ordering(Z, dense)
    )


def test_along_a_graph_in_two_pieces(rng):
    X, graph = weighted_terms(rng, 40), np.eye(40, k=2)
    with pytest.warns(UserWarning, match="connectivity"):
        trees = [gpuclust.linkage(rows, "average", connectivity=graph) for rows in (X, X.toarray())]
    assert_array_equal(*trees)
    with pytest.raises(TypeError, match="cannot be sparse"):
        gpuclust.linkage(X, "ward", connectivity=graph)


@pytest.mark.parametrize("route", ["chain", "search"])
def test_the_estimator_stops_at_a_threshold(rng, monkeypatch, route):
    shrunk.take_route(monkeypatch, route)
    X = weighted_terms(rng, 90)
    model = gpuclust.AgglomerativeClustering(None, distance_threshold=6, compute_full_tree=False)
    labels = model.fit_predict(X)
    assert 1 < model.n_clusters_ < 80
    assert model.n_features_in_ == 40
    assert_array_equal(labels, model.fit_predict(X.toarray()))
