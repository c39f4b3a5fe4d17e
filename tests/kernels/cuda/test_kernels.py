"""The other Triton kernels against SciPy, plain NumPy or their twins, across tile borders."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.metrics import EUCLIDEAN
from gpuclust.formulas.words import word_grid
from gpuclust.kernels.portable import edges, matrix
from gpuclust.kernels.records import Frontier, Groups, StoredMatrix
from tests.kernels.cuda import runs

pytestmark = pytest.mark.usefixtures("gpu")


def test_cheapest_edges_are_those_of_the_twin(rng):
    index, costs = (
        rng.integers(-1, 300, (300, 3), dtype="int32"),
        rng.integers(40, size=(300, 3)) / 2,
    )
    frontier = Frontier(index, costs, rng.integers(4, size=300, dtype="int32"), rng.random(300))
    args = frontier, rng.integers(3, size=300, dtype="int32"), 3
    found, (after, *_) = runs.kernel("cheapest_edges", args)
    assert_array_equal(found, edges.cheapest_edges(*args))
    assert_array_equal(after.place, frontier.place)


@pytest.mark.parametrize("limit", [None, 30_000])
@pytest.mark.parametrize("name", ["average", "complete"])
def test_groups_pool_their_members_distances(rng, name, limit):
    sizes, method = np.array([1, 50, 2, 1, 30, 6]), LINKAGES[name]
    X, members, shares = rng.normal(size=(90, 3)), rng.permutation(90), rng.random(90)
    groups = Groups(members, shares, sizes.cumsum() - sizes, sizes)
    pooled = cdist(X[members], X[members]) * np.outer(shares, shares)
    for axis in (0, 1):
        pooled = (np.add if method.averages else np.maximum).reduceat(pooled, groups.starts, axis)
    job, some, apart = (X, EUCLIDEAN, method), np.array([4, 0]), ~np.eye(6, dtype=bool)
    found = runs.kernel("group_fill", (*job, groups, groups), limit)[0]
    assert_array_equal(found, found.T)
    assert_allclose(found[apart], pooled[apart], rtol=1e-13)
    found = runs.kernel("group_fill", (*job, groups.take(some), groups), limit)[0]
    assert_allclose(found, pooled[some], rtol=1e-13)
    i, j = np.array([1, 0, 4]), np.array([[5, -1, 2], [-1, -1, -1], [0, 3, 5]], "int32")
    found = runs.kernel("group_pairs", (*job, groups, i, j), limit and 2000)[0]
    assert_allclose(found, np.where(j < 0, np.inf, pooled[i[:, None], j]), rtol=1e-13)


@pytest.mark.parametrize("name", ["complete", "average", "weighted", "ward"])
def test_merged_rows_are_those_of_the_twin(rng, name):
    X, order = rng.normal(size=(260, 2)), rng.permutation(260)
    values = cdist(X, X) + np.diag(np.full(260, np.inf))
    stored = StoredMatrix(values, rng.random(260), np.empty((260, 5)), np.zeros(260, "int64"))
    args = stored, LINKAGES[name], order[:3], order[-3:], rng.random(3) / 1000
    found = runs.kernel("merge_rows", args)[1][0]
    matrix.merge_rows(*args)
    assert_array_equal(found.values[order[:-3]], stored.values[order[:-3]])
    assert_array_equal(found.weights, stored.weights)


def test_row_minima_take_the_first_of_a_long_row(rng):
    values, rows = 1.0 * rng.integers(400, size=(1100, 1100)), np.arange(0, 1100, 100)
    stored = StoredMatrix(values, np.ones(1100), np.empty((1100, 5)), np.zeros(1100, "int64"))
    found = runs.kernel("row_minima", (stored, LINKAGES["ward"], rows))[0]
    assert_array_equal(found, [values[rows].argmin(axis=1), values[rows].min(axis=1)])


@pytest.mark.parametrize("fresh", [True, False])
def test_moved_sums_are_exact(rng, fresh):
    X = rng.normal(size=(600, 3)) * 10.0 ** rng.integers(-9, 9, (600, 3))
    old, new = rng.integers(3, size=(2, 2, 600), dtype="int32")
    new[1, :520] = old[1, :520]
    grid = word_grid(abs(X).max(axis=0), abs(X).min(axis=0), 53, 600)
    args = X, None, None if fresh else old, new, 3, grid
    sums, counts, moved = runs.kernel("move_rows", args)[0]
    for s, c, column in np.ndindex(2, 3, 3):
        sign = 1 * (new[s] == c) - (0 if fresh else old[s] == c)
        exact = sum(map(Fraction, sign * X[:, column]))
        assert sum(map(Fraction, sums[s, c, :, column])) == exact
        assert counts[s, c] == sign.sum()
    assert_array_equal(moved, 600 if fresh else (old != new).sum(axis=1))


@pytest.mark.parametrize("d", [1, 37])
def test_the_survey_shows_the_range_and_any_bad_value(rng, d):
    X = rng.integers(2, 90, (4500 // d, d)) * rng.integers(2, size=(4500 // d, 1)) + 0.0
    expected = X.min(axis=0), X.max(axis=0), np.where(X, X, np.inf).min(axis=0), X.sum(axis=0)
    assert_array_equal(runs.kernel("column_statistics", (X.astype("float16"),))[0], expected)
    X[-1, -1] = np.nan
    assert np.isnan(runs.kernel("column_statistics", (X,))[0][3, -1])
