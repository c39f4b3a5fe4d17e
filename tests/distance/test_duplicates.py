import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import csr_matrix

from gpuclust import deduplicate
from gpuclust.distance import tuning
from tests import naive
from tests.shapes import column, tables

ALWAYS_CUT = tuning.SearchTuning(pairs_per_row=1, pairs_of_few_rows=0)


def one_by_one(matrix, radius):
    kept, first = [], []
    for row, distances in enumerate(matrix):
        first.append(next((other for other in kept if distances[other] <= radius), row))
        if first[-1] == row:
            kept.append(row)
    return first


def test_a_row_that_is_dropped_claims_none(engine):
    assert deduplicate(column([0, 1, 2, 3, 1.9]), radius=1).tolist() == [0, 0, 2, 2, 2]


def test_the_first_kept_row_wins_and_not_the_nearest(engine):
    assert deduplicate(column([0, 1.1, 1]), radius=1).tolist() == [0, 1, 0]
    assert deduplicate(column([7]), radius=1).tolist() == [0]


@given(X=tables(), share=st.floats(0, 0.5), cut=st.booleans())
def test_it_is_the_rule_applied_row_by_row(engine, monkeypatch, X, share, cut):
    monkeypatch.setattr(tuning, "SEARCH", ALWAYS_CUT if cut else tuning.SearchTuning())
    matrix = np.sqrt(naive.squared(X, X))
    radius = float(np.quantile(matrix, share, method="lower"))
    assert_array_equal(deduplicate(X, radius=radius), one_by_one(matrix, radius))


@pytest.mark.parametrize(("metric", "radius"), [("cosine", 0.5), ("jaccard", 0.45)])
def test_other_metrics(engine, rng, monkeypatch, metric, radius):
    monkeypatch.setattr(tuning, "SEARCH", ALWAYS_CUT)
    X = rng.normal(size=(120, 11))
    X = X > 0 if metric == "jaccard" else X
    expected = one_by_one(naive.distances(X, X, metric), radius)
    assert_array_equal(deduplicate(X, radius=radius, metric=metric), expected)
    assert_array_equal(deduplicate(csr_matrix(X), radius=radius, metric=metric), expected)


def test_a_row_may_be_near_to_many_kept_ones(engine, monkeypatch):
    monkeypatch.setattr(tuning, "SEARCH", ALWAYS_CUT)
    X = np.vstack([np.eye(20), np.zeros((20, 20))])
    assert deduplicate(X, radius=1.2).tolist() == [*range(20), *[0] * 20]


@pytest.mark.parametrize("d", [2, 16])
def test_memory_is_linear_where_most_rows_are_alike(rng, d):
    n = 200_000
    source = np.where(rng.random(n) < 0.99, 0, rng.integers(1, 500, n))
    X = rng.normal(size=(500, d))[source] + 1e-9 * rng.random((n, d))
    deduplicate(X[:9000], radius=1e-6)  # compiling takes memory too
    tracemalloc.start()
    first = deduplicate(X, radius=1e-6, backend="numpy")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    _, first_of_source, which = np.unique(source, return_index=True, return_inverse=True)
    assert_array_equal(first, first_of_source[which])
    assert peak < X.nbytes + 300 * n


def test_bad_arguments():
    with pytest.raises(ValueError, match="radius must be a number"):
        deduplicate(column([1, 2]), radius=-1)
    with pytest.raises(ValueError, match="takes the metrics"):
        deduplicate(column([1, 2]), radius=1, metric="precomputed")
    with pytest.raises(ValueError, match="Row 1 of X is all zeros"):
        deduplicate(column([1, 0]), radius=1, metric="cosine")
