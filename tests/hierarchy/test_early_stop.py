"""`AgglomerativeClustering` with a `distance_threshold` and `compute_full_tree=False`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from gpuclust import AgglomerativeClustering, kernels
from gpuclust.bench.families import generate
from tests import shrunk
from tests.shapes import column

METHODS = ["single", "complete", "average", "ward"]


def fit(X, method, threshold, metric="euclidean", full=False):
    return AgglomerativeClustering(
        None, linkage=method, metric=metric, distance_threshold=threshold, compute_full_tree=full
    ).fit(X)


def assert_is_the_bottom_of(model, Z, threshold):
    below = Z[Z[:, 2] < threshold]
    assert_array_equal(model.children_, below[:, :2])
    assert_allclose(model.distances_, below[:, 2], rtol=1e-12, atol=1e-15)
    expected = hierarchy.fcluster(Z, np.nextafter(threshold, -1), "distance")
    assert model.n_clusters_ == expected.max() == model.labels_.max() + 1
    assert len(set(zip(model.labels_, expected, strict=True))) == model.n_clusters_


@pytest.mark.parametrize("route", shrunk.ROUTES)
@pytest.mark.parametrize("method", METHODS)
def test_the_merges_are_those_of_the_whole_tree(engine, monkeypatch, rng, route, method):
    shrunk.take_route(monkeypatch, route)
    X = rng.normal(size=(50, 2))
    Z = hierarchy.linkage(X, method)
    for threshold in (0, Z[15:17, 2].mean(), Z[42:44, 2].mean()):
        assert_is_the_bottom_of(fit(X, method, threshold), Z, threshold)


@pytest.mark.parametrize("metric", ["cosine", "sqeuclidean", "precomputed"])
@pytest.mark.parametrize("method", ["single", "average"])
def test_a_threshold_is_in_the_metrics_own_units(monkeypatch, rng, method, metric):
    shrunk.take_route(monkeypatch, "search")
    X = rng.normal(size=(60, 3))
    distances = pdist(X, "cityblock" if metric == "precomputed" else metric)
    Z = hierarchy.linkage(distances, method)
    given = squareform(distances) if metric == "precomputed" else X
    for threshold in (Z[40:42, 2].mean(), np.inf):
        assert_is_the_bottom_of(fit(given, method, threshold, metric), Z, threshold)


@pytest.mark.parametrize("route", ["chain", "search"])
def test_merges_at_the_threshold_are_not_made_and_equal_rows_merge(monkeypatch, route):
    shrunk.take_route(monkeypatch, route)
    X = column([0, 2, 4, 6, 6, 7, 10, 12, 14, 16])
    for method in METHODS:
        model = fit(X, method, 2)
        assert model.children_.tolist() == [[3, 4], [5, 10]]
        assert model.labels_.tolist() == [0, 1, 2, 7, 7, 7, 3, 4, 5, 6]
        assert fit(X, method, 0).labels_.tolist() == list(range(10))


@pytest.mark.parametrize("method", METHODS)
def test_no_work_is_done_above_the_cut(monkeypatch, method):
    """Each row has one near twin, so the first search finds all that there is to merge."""
    X = generate("noise", 2000, 3).repeat(2, axis=0)
    X[::2] += 1e-6
    searches = []
    best_nearby = kernels.best_nearby
    monkeypatch.setattr(kernels, "best_nearby", lambda *a: searches.append(a) or best_nearby(*a))
    for name in ("cheapest_groups", "group_fill", "centroid_matrix", "fill"):
        monkeypatch.setattr(kernels, name, lambda *_: pytest.fail("clusters were compared"))
    model = fit(X, method, 1e-4)
    assert_array_equal(model.labels_[::2], model.labels_[1::2])
    assert model.n_clusters_ == 2000
    assert len(searches) == 1


def test_the_whole_tree_stays_the_default(rng):
    X = rng.normal(size=(20, 2))
    for full in ("auto", True):
        assert len(fit(X, "ward", 1, full=full).children_) == 19
    with pytest.raises(ValueError, match="compute_full_tree must be"):
        fit(X, "ward", 1, full="no")
