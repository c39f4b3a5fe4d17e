import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from gpuclust import config, linkage
from tests import shrunk


@pytest.mark.parametrize("method", ["single", "complete", "average", "weighted", "ward", "median"])
def test_each_tree_is_scipys(engine, rng, method):
    X = rng.normal(size=(5, 23, 4))
    expected = [hierarchy.linkage(table, method) for table in X]
    assert_allclose(linkage(engine.asarray(X), method), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("method", "metric", "ordering"),
    [("ward", "euclidean", False), ("average", "cosine", False), ("average", "canberra", True)],
)
def test_a_batch_gives_the_bits_of_single_calls_on_any_threads(rng, method, metric, ordering):
    X = rng.normal(size=(30, 40, 7)).astype("float32")
    expected = [linkage(table, method, metric, ordering) for table in X]
    with config(threads=3, memory_limit=200_000):
        assert_array_equal(linkage(X, method, metric, ordering), expected)


@pytest.mark.parametrize("route", ["chain", "search"])
def test_weights_for_each_table_or_for_all(monkeypatch, rng, route):
    shrunk.take_route(monkeypatch, route)
    X = rng.normal(size=(3, 20, 2))
    weights = rng.integers(1, 4, (3, 20))
    Z = linkage(X, "ward", sample_weight=weights)
    for table, own, tree in zip(X, weights, Z, strict=True):
        expected = hierarchy.linkage(table.repeat(own, axis=0), "ward")[-19:, 2]
        assert_allclose(tree[:, 2], expected, rtol=1e-12)
    assert_array_equal(linkage(X, "ward", sample_weight=weights[1])[1], Z[1])


def test_a_batch_of_square_matrices(rng):
    X = rng.normal(size=(3, 9, 2))
    matrices = [squareform(pdist(table)) for table in X]
    assert_allclose(linkage(matrices, "ward", "precomputed"), linkage(X, "ward"), rtol=1e-12)


def spoiled(value):
    X = np.arange(1.0, 25).reshape(2, 4, 3)
    X[1, 2] = value
    return X


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (spoiled(np.nan), {}, "NaN at batch 1, row 2"),
        (spoiled(0), {"metric": "cosine"}, "(?i)row 2.*all zeros"),
        (spoiled(np.nan), {"metric": "canberra"}, "In batch 1"),
        (spoiled(0), {"sample_weight": [[1] * 4, [1, 0, 1, 1]]}, "In batch 1: Row 1 has a weight"),
        (spoiled(0), {"sample_weight": [1, 1]}, r"shape \(4,\) or \(2, 4\)"),
        (spoiled(0), {"method": "ward", "metric": "cosine"}, "requires the Euclidean"),
        (np.ones((2, 1, 3)), {}, "too few rows"),
        (np.ones((0, 4, 3)), {}, "empty batch"),
        (np.ones((2, 2, 4, 3)), {}, "got shape"),
    ],
)
def test_bad_input_is_named(X, options, message):
    with pytest.raises(ValueError, match=message):
        linkage(X, **options)
