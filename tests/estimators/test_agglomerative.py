import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal

from gpuclust import AgglomerativeClustering
from tests.shapes import column


@pytest.mark.parametrize("linkage", ["ward", "complete", "average", "single"])
@pytest.mark.parametrize(
    "cut", [{"n_clusters": 7}, {"n_clusters": None, "distance_threshold": 0.9}]
)
def test_agrees_with_scikit_learn(engine, rng, linkage, cut):
    X, options = rng.normal(size=(90, 3)), {"linkage": linkage, "compute_distances": True, **cut}
    ours = AgglomerativeClustering(**options).fit(X)
    theirs = sklearn.cluster.AgglomerativeClustering(**options).fit(X)
    assert ours.n_clusters_ == theirs.n_clusters_
    assert_array_equal(ours.children_, np.sort(theirs.children_))
    assert_allclose(ours.distances_, theirs.distances_, 1e-12)
    if linkage == "single":  # scikit-learn orders a merge's two children differently there
        assert len(set(zip(ours.labels_, theirs.labels_, strict=True))) == ours.n_clusters_
    else:
        assert_array_equal(ours.labels_, theirs.labels_)


def test_ward_on_a_precomputed_matrix(engine):
    model = AgglomerativeClustering(metric="precomputed").fit([[0, 1, 5], [1, 0, 4], [5, 4, 0]])
    assert_allclose(model.distances_, [1, 5.196152], 1e-7)


def test_a_merge_at_the_threshold_is_not_made():
    model = AgglomerativeClustering(None, linkage="single", distance_threshold=2)
    assert model.fit(column([0, 1, 3, 7])).n_clusters_ == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"connectivity": np.eye(99)}, "Wrong shape for connectivity"),
        ({"distance_threshold": 1}, "Exactly one of"),
        ({"n_clusters": 4}, "n_samples=3"),
        ({"metric": "cosine"}, "requires the Euclidean"),
        ({"metric": "precomputed"}, "should be square"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        AgglomerativeClustering(**options).fit(column([1, 2, 3]))
