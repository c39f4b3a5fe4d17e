import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import gpuclust
from gpuclust import cophenetic_correlation, linkage
from gpuclust.hierarchy import cophenetic
from tests.shapes import column


def test_worked_by_hand():
    """The distances are 1, 3 and 2, and the heights 1, 2 and 2."""
    X = column([0, 1, 3])
    assert_allclose(cophenetic_correlation(linkage(X), X), 3**0.5 / 2)


@given(
    n=st.integers(4, 60),
    strip=st.integers(1, 20),
    method=st.sampled_from(["single", "average", "ward", "centroid"]),
    seed=st.integers(0, 10**6),
)
def test_agrees_with_scipy_across_the_borders_of_tiles(n, strip, method, seed):
    X = np.random.default_rng(seed).normal(size=(n, 3))
    Z = hierarchy.linkage(X, method)
    with pytest.MonkeyPatch.context() as patch, gpuclust.config(memory_limit=2000):
        patch.setattr(cophenetic, "_STRIP_ROWS", strip)
        assert_allclose(cophenetic_correlation(Z, X), hierarchy.cophenet(Z, pdist(X))[0], 1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "correlation", "seuclidean"])
def test_every_form_of_distances_on_every_engine(engine, rng, metric):
    X = rng.normal(size=(270, 4)).astype("float32")
    y = pdist(X.astype(float), metric)
    Z = hierarchy.average(y)
    forms = [(X, metric), (y, metric), (squareform(y), "precomputed")]
    found = [cophenetic_correlation(Z, engine.asarray(data), name) for data, name in forms]
    assert_allclose(found, hierarchy.cophenet(Z, y)[0], 1e-12)


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-100), (0, 1e100)])
def test_distances_that_are_nearly_equal_or_extreme_lose_no_digits(rng, offset, scale):
    y = pdist(rng.integers(1000, size=(80, 2)), "cityblock")
    Z = hierarchy.complete(y)
    expected = hierarchy.cophenet(Z, y)[0]
    Z[:, 2] = offset + scale * Z[:, 2]
    assert_allclose(cophenetic_correlation(Z, offset + scale * y), expected, 1e-12)


def test_no_matrix_is_stored(rng):
    X = rng.normal(size=(6000, 2))
    Z = linkage(X)
    cophenetic_correlation(Z, X)  # which compiles
    tracemalloc.start()
    cophenetic_correlation(Z, X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20e6  # the condensed matrix has 144 MB


@pytest.mark.parametrize(
    ("tree_of", "X", "message"),
    [
        ([0, 1, 2], [0, 1, 3], "all merges have one height"),
        ([0, 1, 3], [5, 5, 5], "all distances are equal"),
        ([0, 1, 3], [0, 1], "3 leaves, but there are 2 rows"),
        ([0, 1, 3], [0, 1, np.nan], "NaN"),
        ([0, 1, 3], [0, 1e200, 3e200], "overflow"),
    ],
)
def test_bad_input_is_named(tree_of, X, message):
    with pytest.raises(ValueError, match=message):
        cophenetic_correlation(linkage(column(tree_of)), column(X), "cityblock")
