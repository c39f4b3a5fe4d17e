from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import gpuclust
from gpuclust import linkage, optimal_leaf_ordering
from gpuclust.hierarchy import paths


def length(order, D):
    return D[order[:-1], order[1:]].sum()


def length_of_tree(Z, y):
    return length(hierarchy.leaves_list(Z), squareform(y))


def by_brute_force(Z, y):
    """The least length of all 2^(n - 1) orders."""
    orders = [[[row]] for row in range(len(Z) + 1)]
    for left, right in Z[:, :2].astype(int):
        pairs = list(product(orders[left], orders[right]))
        orders.append([a + b for a, b in pairs] + [b + a for a, b in pairs])
    D = squareform(y)
    return min(length(order, D) for order in orders[-1])


def by_the_textbook(Z, y):
    """The least length, with a whole matrix of path lengths for each node."""
    D = squareform(y)
    nodes = [([row], np.zeros((1, 1))) for row in range(len(D))]
    for left, right in Z[:, :2].astype(int):
        (a, within_a), (b, within_b) = nodes[left], nodes[right]
        reached = (within_a[:, :, None] + D[np.ix_(a, b)]).min(axis=1)
        across = (reached[:, :, None] + within_b).min(axis=1)
        no_a, no_b = np.full_like(within_a, np.inf), np.full_like(within_b, np.inf)
        nodes.append((a + b, np.block([[no_a, across], [across.T, no_b]])))
    return nodes[-1][1].min()


def assert_same_tree(ordered, Z):
    assert_array_equal(np.sort(ordered[:, :2]), np.sort(Z[:, :2]))
    assert_array_equal(ordered[:, 2:], Z[:, 2:])


def test_a_tree_that_scipy_leaves_at_12(engine):
    y = np.array([3.0, 6, 7, 2, 4, 5])
    assert length_of_tree(optimal_leaf_ordering(hierarchy.complete(y), y), y) == 10


@pytest.mark.parametrize("few_terms", [-1, 20, 10**9], ids=["products", "both", "loops"])
@given(n=st.integers(2, 9), levels=st.sampled_from([2, 5, 10**6]), seed=st.integers(0, 10**6))
def test_no_order_is_shorter(few_terms, n, levels, seed):
    """On any tree and any distances: tied, zero, negative, and not those of the tree."""
    random = np.random.default_rng(seed)
    Z = hierarchy.average(random.random(n * (n - 1) // 2))
    y = random.integers(-1, levels, n * (n - 1) // 2).astype(float)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paths, "_FEW_TERMS", few_terms)
        ordered = optimal_leaf_ordering(Z, y)
    assert_same_tree(ordered, Z)
    assert length_of_tree(ordered, y) == by_brute_force(Z, y) == by_the_textbook(Z, y)


@pytest.mark.parametrize("method", ["ward", "single"])
def test_a_larger_tree_is_optimal_on_every_engine(engine, rng, monkeypatch, method):
    monkeypatch.setattr(paths, "_FEW_TERMS", 2000)
    X = 1e9 + rng.normal(size=(90, 3))
    Z = hierarchy.linkage(X, method)
    ordered = optimal_leaf_ordering(Z, engine.asarray(X))
    assert_same_tree(ordered, Z)
    assert_allclose(length_of_tree(ordered, pdist(X)), by_the_textbook(Z, pdist(X)), 1e-12)


def test_an_outlier_leaves_the_other_branches_exact(rng, monkeypatch):
    monkeypatch.setattr(paths, "_FEW_TERMS", -1)
    X = np.vstack([rng.normal(size=(40, 2)), 1e7 + rng.normal(size=(40, 2))])
    Z = hierarchy.average(X)
    found = length_of_tree(optimal_leaf_ordering(Z, X), pdist(X))
    assert_allclose(found, by_the_textbook(Z, pdist(X)), 1e-14)


@pytest.mark.parametrize(
    ("metric", "options"),
    [("cosine", {}), ("minkowski", {"p": 3}), ("mahalanobis", {}), (lambda a, b: a @ b, {})],
)
def test_every_form_of_distances_gives_the_same_order(rng, metric, options):
    X = rng.random((30, 3))
    y = pdist(X, metric, **options)
    Z = hierarchy.average(y)
    before = Z.copy()
    ordered = optimal_leaf_ordering(Z, X, metric, **options)
    assert_allclose(length_of_tree(ordered, y), by_the_textbook(Z, y), 1e-12)
    assert_array_equal(optimal_leaf_ordering(Z, y), ordered)
    assert_array_equal(optimal_leaf_ordering(Z, squareform(y), "precomputed"), ordered)
    assert_array_equal(Z, before)


@pytest.mark.parametrize("method", ["ward", "median"])
def test_linkage_orders_its_own_trees(engine, rng, method):
    X = rng.normal(size=(2, 20, 2))
    trees = linkage(engine.asarray(X), method, optimal_ordering=True)
    for table, Z in zip(X, trees, strict=True):
        assert_allclose(Z, optimal_leaf_ordering(hierarchy.linkage(table, method), table), 1e-12)


def test_a_tree_as_deep_as_it_is_wide(rng):
    line = rng.permutation(3000)[:, None] ** 2
    order = hierarchy.leaves_list(optimal_leaf_ordering(linkage(line), line))
    assert abs(np.diff(line[order, 0])).sum() == line.max()


def test_bad_input_is_named(rng):
    X = rng.normal(size=(20, 2))
    Z = linkage(X)
    with pytest.raises(ValueError, match="20 leaves, but there are 19 rows"):
        optimal_leaf_ordering(Z, X[1:])
    with pytest.raises(ValueError, match="is nan, but distances must be finite"):
        optimal_leaf_ordering(Z, X, lambda a, b: np.nan)
    with gpuclust.config(memory_limit=3000), pytest.raises(MemoryError, match="leaf order needs"):
        optimal_leaf_ordering(Z, X)
