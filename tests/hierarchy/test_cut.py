import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.cluster import hierarchy

from gpuclust import cut_tree, linkage
from tests.shapes import column


def test_worked_by_hand():
    Z = linkage(column([0, 1, 3, 7]))
    assert cut_tree(Z, [2, 4]).T.tolist() == [[0, 0, 0, 1], [0, 1, 2, 3]]
    assert cut_tree(Z, height=2).T.tolist() == [[0, 0, 1, 2]]


def test_heights_that_fall():
    Z = linkage([[0, 0], [2, 0], [1, 1.8]], "centroid")
    assert cut_tree(Z, 2).T.tolist() == [[0, 0, 1]]
    assert cut_tree(Z, height=[1.9, 2.1]).T.tolist() == [[0, 1, 2], [0, 0, 0]]


def test_agrees_with_scipy(rng):
    Z = linkage(rng.normal(size=(40, 2)), "average")
    for cut in ({}, {"n_clusters": [5, 2, 9]}, {"height": [0.3, 1.0, 99]}):
        assert_array_equal(cut_tree(Z, **cut), hierarchy.cut_tree(Z, **cut))


def test_a_tree_as_deep_as_it_is_wide():
    Z = linkage(np.arange(200_000.0)[:, None] ** 2)
    assert np.bincount(cut_tree(Z, 3)[:, 0]).tolist() == [199_998, 1, 1]


@pytest.mark.parametrize(
    ("Z", "cut", "message"),
    [
        ([[0, 1, 1, 2]], {"n_clusters": 3}, "from 1 to 2"),
        ([[0, 1, 1, 2]], {"n_clusters": 1, "height": 1}, "not both"),
        ([[0, 2, 1, 2]], {}, "does not exist yet"),
        ([[0, 1, 1, 2], [0, 3, 2, 3]], {}, "cluster 0 more than once"),
        ([1, 2, 3], {}, "linkage matrix"),
    ],
)
def test_bad_input_is_named(Z, cut, message):
    with pytest.raises(ValueError, match=message):
        cut_tree(Z, **cut)
