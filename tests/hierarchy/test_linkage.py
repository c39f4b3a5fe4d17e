import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import gpuclust
from gpuclust import linkage
from gpuclust.hierarchy import centroids
from tests import naive, shrunk
from tests.shapes import SHAPES, column, tables

METHODS = ["single", "complete", "average", "ward"]


@pytest.fixture(params=shrunk.ROUTES)
def path(request, monkeypatch):
    shrunk.take_route(monkeypatch, request.param)


def assert_same_tree(Z, expected):
    assert_array_equal(Z[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(Z[:, 2], expected[:, 2], rtol=1e-12, atol=1e-15)


def test_worked_by_hand(engine):
    X = column([0, 1, 3, 7])
    assert linkage(X).tolist() == [[0, 1, 1, 2], [2, 4, 2, 3], [3, 5, 4, 4]]
    assert linkage(X, "complete")[:, 2].tolist() == [1, 3, 7]
    assert linkage(column([7, 7, 20]))[:, 2].tolist() == [0, 13]


@pytest.mark.parametrize("method", [*METHODS, "weighted"])
def test_without_ties_the_tree_is_scipys(engine, path, rng, method):
    for d in (2, 9):
        X = rng.normal(size=(130, d))
        expected = hierarchy.linkage(X, method)
        assert_same_tree(linkage(X, method), expected)
    assert_same_tree(linkage(pdist(X), method), expected)


@pytest.mark.parametrize("method", METHODS)
def test_on_bad_shapes_each_merge_is_a_nearest_pair(engine, path, rng, method):
    for d, make in zip([2, 3, 2, 1, 2, 24, 3, 2, 2, 9], SHAPES.values(), strict=True):
        X = make(rng, 45, d)
        naive.check_tree(linkage(X, method), X, method)


@settings(max_examples=12)
@given(X=tables(2, 50), method=st.sampled_from(METHODS), weighted=st.booleans())
def test_any_input_and_weights_replay(engine, path, X, method, weighted):
    weights = 10 ** np.random.default_rng(len(X)).uniform(-2, 3, len(X)) if weighted else None
    naive.check_tree(linkage(X, method, sample_weight=weights), X, method, weights=weights)


@pytest.mark.parametrize(
    "metric",
    [
        "sqeuclidean",
        "cityblock",
        "chebyshev",
        "minkowski",
        "cosine",
        "correlation",
        "hamming",
        "jaccard",
    ],
)
@pytest.mark.parametrize("path", ["chain", "search to the end"], indirect=True)
def test_every_metric(engine, path, rng, metric):
    X = rng.normal(size=(40, 8 if metric in ("hamming", "jaccard") else 3))
    X = X.round(0 if X.shape[1] == 8 else 9)
    options = {"p": 3} if metric == "minkowski" else {}
    for method in METHODS[:3]:
        naive.check_tree(linkage(X, method, metric, **options), X, method, metric, **options)


@pytest.mark.parametrize("method", METHODS)
def test_a_weight_of_three_is_three_rows(engine, path, rng, method):
    X = rng.normal(size=(40, 3))
    weights = rng.integers(1, 4, 40)
    expected = hierarchy.linkage(X.repeat(weights, axis=0), method)[-39:, 2]
    for given_as in (X, pdist(X)):
        Z = linkage(given_as, method, sample_weight=weights)
        assert_allclose(Z[:, 2], expected, 1e-12)
        assert Z[-1, 3] == 40


@pytest.mark.parametrize("method", METHODS)
def test_a_small_budget_changes_nothing(engine, rng, method):
    X = rng.normal(size=(200, 6))
    with gpuclust.config(memory_limit=30_000):
        assert_same_tree(linkage(X, method), hierarchy.linkage(X, method))


@pytest.mark.parametrize(("method", "d"), [(m, d) for m in METHODS for d in (2, 12)])
def test_at_full_size_thresholds_and_on_any_threads(rng, method, d):
    X = rng.normal(size=(4000, d))
    with gpuclust.config(threads=1):
        Z = linkage(X, method)
    with gpuclust.config(threads=3):
        assert_array_equal(linkage(X, method), Z)
    assert_same_tree(Z, hierarchy.linkage(X, method))


def test_wards_heights_add_up_to_the_total_sum_of_squares(rng):
    X = 1.7e9 + rng.integers(300, size=(60_000, 2))
    total = ((X - 1.7e9).var(axis=0) * len(X)).sum()
    assert_allclose((linkage(X, "ward")[:, 2] ** 2).sum() / 2, total, 1e-12)


@pytest.mark.parametrize("method", METHODS[:3])
def test_negative_dissimilarities(engine, path, rng, method):
    y = rng.normal(size=30 * 29 // 2)
    assert_same_tree(linkage(y, method), hierarchy.linkage(y, method))


def test_the_values_that_r_prints_for_usarrests(engine, shared_data):
    table = np.loadtxt(
        shared_data / "tables/USArrests.csv", str, delimiter=",", skiprows=1, quotechar='"'
    )
    Z = linkage(table[:, 1:].astype(float), "average")
    assert table[Z[0, :2].astype(int), 0].tolist() == ["Iowa", "New Hampshire"]
    assert (round(Z[0, 2], 2), round(Z[-1, 2], 3)) == (2.29, 152.314)


def test_rare_options_go_to_scipy(rng):
    X = rng.random((30, 3))
    for arguments in [
        ("centroid",),
        ("median",),
        ("average", "canberra"),
    ]:
        assert_same_tree(linkage(X, *arguments), hierarchy.linkage(X, *arguments))


def test_a_distance_matrix_passed_as_rows_warns(rng):
    with pytest.warns(hierarchy.ClusterWarning, match="look like a distance matrix"):
        linkage(squareform(rng.random(10)))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([column([0, 1e200, 3e200])], {}, "overflows"),
        ([column([0, np.nan])], {}, "NaN at row 1, column 0"),
        ([[1, np.inf, 2]], {}, "infinity at position 1"),
        ([[-1, 2, -3], "ward"], {}, "one is -3"),
        ([[1, 2, 3, 4]], {}, "reshape"),
        ([column([1])], {}, "too few rows"),
        ([[]], {}, "no rows"),
        ([column([1, 2]), "mean"], {}, "method must be one of"),
        ([[[1, 1], [0, 0], [1, 2]], "average", "cosine"], {}, "Row 1 of X is all zeros"),
        ([[[0, 1], [2, 0]], "average", "precomputed"], {}, "not symmetric"),
        ([column([1, 2])], {"sample_weight": [1, 0]}, "Row 1 has a weight of 0"),
    ],
)
def test_bad_input_is_named(engine, arguments, options, message):
    with pytest.raises(ValueError, match=message):
        linkage(*arguments, **options)


def test_a_matrix_that_cannot_fit_is_refused_before_any_work():
    with pytest.raises(MemoryError, match=r"8,000\.0 GB.*need no matrix"):
        linkage(np.arange(1e6)[:, None], "weighted")


def test_a_far_outlier_does_not_blur_the_other_centroids(rng, monkeypatch):
    X = rng.normal(size=(5000, 2))
    X[0, 0] = 1e20
    efforts = []
    search = centroids.CentroidStore.search

    def spy(store, pointers, clusters, live, effort):
        efforts.append(effort)
        search(store, pointers, clusters, live, effort)

    monkeypatch.setattr(centroids.CentroidStore, "search", spy)
    assert_same_tree(linkage(X, "ward"), hierarchy.linkage(X, "ward"))
    assert max(efforts) <= 2


def test_single_linkage_of_few_rows_breaks_ties_as_scipy_does(rng):
    X = rng.integers(6, size=(200, 3))
    assert_same_tree(linkage(X), hierarchy.linkage(X))


@pytest.mark.parametrize("method", ["centroid", "median"])
def test_a_method_without_weights_says_so_before_judging_them(method):
    with pytest.raises(ValueError, match="takes no sample_weight"):
        linkage(column([0, 1, 3]), method, sample_weight=[1, 0, 2])
