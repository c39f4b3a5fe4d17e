import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score

import gpuclust


@pytest.fixture
def X(rng):
    return rng.normal(size=(1500, 3)) + 12 * np.eye(4, 3)[rng.integers(4, size=1500)]


def test_it_is_the_exact_tree_of_the_rows_moved_to_their_leaves(engine, X):
    tree = gpuclust.approximate_linkage(X, n_centres=40)
    means = np.array([X[tree.leaves == leaf].mean(axis=0) for leaf in range(len(tree.centres))])
    assert tree.centres == pytest.approx(means)
    assert np.array_equal(tree.weights, np.bincount(tree.leaves))
    exact = hierarchy.linkage(means[tree.leaves], "ward")
    assert tree.Z[:, 2] == pytest.approx(exact[-len(tree.Z) :, 2])
    assert adjusted_rand_score(tree.cut(9), hierarchy.fcluster(exact, 9, "maxclust")) == 1
    assert np.array_equal(tree.cut(height=tree.Z[-3:-1, 2].mean()), tree.cut(3))


@pytest.mark.parametrize("method", ["ward", "average", "complete", "single"])
def test_it_finds_the_exact_trees_clusters(X, method):
    exact = hierarchy.fcluster(hierarchy.linkage(X, method), 4, "maxclust")
    found = gpuclust.approximate_linkage(X, method, n_centres=60).cut(4)
    assert adjusted_rand_score(found, exact) == 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_few_rows_with_repeats_and_weights_give_the_exact_tree(X, metric):
    rows, weights = X[[0, 0, *range(1, 20)]], np.arange(21) % 3 + (np.arange(21) < 2)
    exact = hierarchy.linkage(rows.repeat(weights, axis=0), "average", metric)
    for tree in (
        gpuclust.approximate_linkage(rows, "average", metric, sample_weight=weights),
        gpuclust.approximate_linkage(rows.repeat(weights, axis=0), "average", metric),
    ):
        assert tree.Z[:, 2] == pytest.approx(exact[exact[:, 2] > 1e-12, 2])
        assert tree.leaves.max() == len(tree.Z)


def test_bad_requests_are_named(X):
    with pytest.raises(ValueError, match="requires the Euclidean metric"):
        gpuclust.approximate_linkage(X, metric="cosine")
    with pytest.raises(ValueError, match="at least 2 distinct rows"):
        gpuclust.approximate_linkage(np.ones((5, 2)))
    with pytest.raises(ValueError, match="Give one number"):
        gpuclust.approximate_linkage(X[:9]).cut()
