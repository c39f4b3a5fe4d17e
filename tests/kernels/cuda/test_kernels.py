"""The other Triton kernels against SciPy, plain NumPy or their twins, across tile borders."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist

from gpuclust.distance.prepare import prepared
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.metrics import EUCLIDEAN, NAMES, SQEUCLIDEAN, find_metric
from gpuclust.formulas.words import word_grid
from gpuclust.kernels.portable import edges, matrix, search, seeds
from gpuclust.kernels.records import Frontier, Groups, Points, StoredMatrix
from tests.kernels.cuda import runs
from tests.kernels.cuda.test_centres import frame_of


def test_every_kind_of_call_passes_its_trial(run):
    assert run(runs.faults) == {}


@pytest.mark.parametrize("name", NAMES)
def test_each_metric_fills_as_in_scipy(run, rng, name):
    options = {"p": 2.7} if name == "minkowski" else {}
    metric, X = find_metric(name, options), rng.normal(size=(70, 9)).round(1)
    X = 1.0 * (X > 0) if name == "jaccard" else X
    rows = prepared([X], metric, np)[0][0][None]
    out = run(runs.kernel, "fill_condensed", (rows, metric, np.full((1, 35 * 69), np.nan)))[1][2]
    assert_allclose(out[0], pdist(X, name, **options), rtol=1e-12)


@pytest.mark.parametrize(("dtype", "accuracy"), [("float32", 1e-5), ("float64", 1e-12)])
@pytest.mark.parametrize("batches", [(1, 2), (2, 1), (2, 2)])
def test_close_pairs_far_from_the_origin_keep_their_digits(run, rng, dtype, accuracy, batches):
    X, Y = (1000 + rng.normal(size=(b, 70, 17)) for b in batches)
    X[:, 66] = Y[0, 3] + 1e-4
    X, Y, out = X.astype(dtype), Y.astype(dtype), np.full((2, 70, 70), np.nan, dtype)
    out = run(runs.kernel, "fill", (X, Y, EUCLIDEAN, out))[1][3]
    assert_allclose(out, [cdist(X[b % len(X)], Y[b % len(Y)]) for b in range(2)], rtol=accuracy)


@pytest.mark.parametrize(("on_host", "limit"), [((), None), ((3,), None), ((3,), 100_000)])
def test_a_matrix_of_one_input_is_symmetric(run, rng, on_host, limit):
    X, out = rng.normal(size=(1, 140, 12)), np.full((1, 140, 140), np.nan)
    (out,) = run(runs.kernel, "fill", (X, X, EUCLIDEAN, out), limit, on_host)[1][3]
    assert_array_equal(out, out.T)
    assert_allclose(out, cdist(X[0], X[0]), rtol=1e-12)


def points(rng, rows):
    n = len(rows)
    return Points(rows, rng.integers(4, size=n, dtype="int32"), *rng.integers(1, 3, (2, n)) / 2)


@pytest.mark.parametrize(("q", "m", "count"), [(3, 1100, 5), (40, 50, 1), (2, 3, 6), (2, 90, 70)])
def test_best_columns_break_ties_as_the_host_does(run, rng, q, m, count):
    args = *(points(rng, 1.0 * rng.integers(5, size=(n, 2))) for n in (q, m)), SQEUCLIDEAN, count
    found = run(runs.kernel, "best_columns", args)[0]
    for ours, theirs in zip(found, search.best_columns(*args), strict=True):
        assert_array_equal(ours, theirs, strict=True)


def test_a_pruned_search_widens_until_it_is_exact(run, rng):
    """The third query's group fills the leaves around it, but for one row in each."""
    rows, group = np.sort(rng.random((1300, 1)), axis=0), np.arange(1300, dtype="int32")
    group[400:1100] = np.where(np.arange(700) % 128, 0, group[400:1100])
    columns, places = Points(rows, group), np.array([5, 6, 750, 1299])
    found = run(runs.kernel, "best_nearby", (columns.take(places), places, columns, SQEUCLIDEAN, 8))
    assert_array_equal(found[0], search.best_columns(columns.take(places), columns, SQEUCLIDEAN, 8))


def test_cheapest_edges_are_those_of_the_twin(run, rng):
    index, costs = (
        rng.integers(-1, 300, (300, 3), dtype="int32"),
        rng.integers(40, size=(300, 3)) / 2,
    )
    frontier = Frontier(index, costs, rng.integers(4, size=300, dtype="int32"), rng.random(300))
    args = frontier, rng.integers(3, size=300, dtype="int32"), 3
    found, (after, *_) = run(runs.kernel, "cheapest_edges", args)
    assert_array_equal(found, edges.cheapest_edges(*args))
    assert_array_equal(after.place, frontier.place)


def test_draws_follow_the_running_mass_and_avoid_rows_with_none(run, rng):
    n = 256 * 300
    closest, weights = 1.0 * rng.integers(3, size=(2, n)), 1.0 * rng.integers(2, size=n - 5)
    closest[:, -700:], closest[1, :-3000] = 0, 0
    shares = np.column_stack([rng.random((2, 3)), [0, 0], np.full(2, 1 - 2**-53)])
    args = closest, weights, seeds.chunk_masses(closest, weights), shares
    running = (closest[:, :-5] * weights).cumsum(axis=1)
    for own, share, rows in zip(
        running, shares, run(runs.kernel, "draw_rows", args)[0], strict=True
    ):
        assert_array_equal(rows, own.searchsorted(share * own[-1], side="right"))


@pytest.mark.parametrize("shaped", [False, True])
@pytest.mark.parametrize(("d", "size", "far"), [(5, 1, 0), (70, 1e-100, 0), (5, 1e100, 1e7)])
def test_the_screen_bounds_every_column_that_it_has_not_listed(run, rng, shaped, d, size, far):
    rows = rng.normal(size=(1100 if d == 5 else 100, d))
    rows[-1], rows[5] = far, rows[0] * (1 + 1e-9)
    columns = Points(rows * size)
    if shaped:
        inverse_weight = 10.0 ** rng.integers(-3, 4, len(rows))
        columns = points(rng, rows * size)._replace(inverse_weight=inverse_weight)
        columns.spread[:] *= size * size
    job = columns.take(slice(9)), columns, SQEUCLIDEAN
    frame = frame_of(columns.rows, columns.rows)
    index, floors = run(runs.kernel, "best_columns", (*job, 6, frame))[0]
    order, costs = search.best_columns(*job, len(rows))
    for place in range(6):
        listed = (order[:, :, None] == index[:, None, :place]).any(axis=2)
        assert (floors[:, place] <= np.where(listed, np.inf, costs).min(axis=1)).all()
    assert far or (floors[:, -1] >= 0.99 * costs[:, 5]).all()


@pytest.mark.parametrize("limit", [None, 30_000])
@pytest.mark.parametrize("name", ["average", "complete"])
def test_groups_pool_their_members_distances(run, rng, name, limit):
    sizes, method = np.array([1, 50, 2, 1, 30, 6]), LINKAGES[name]
    X, members, shares = rng.normal(size=(90, 3)), rng.permutation(90), rng.random(90)
    groups = Groups(members, shares, sizes.cumsum() - sizes, sizes)
    pooled = cdist(X[members], X[members]) * np.outer(shares, shares)
    for axis in (0, 1):
        pooled = (np.add if method.averages else np.maximum).reduceat(pooled, groups.starts, axis)
    job, some, apart = (X, EUCLIDEAN, method), np.array([4, 0]), ~np.eye(6, dtype=bool)
    found = run(runs.kernel, "group_fill", (*job, groups, groups), limit)[0]
    assert_array_equal(found, found.T)
    assert_allclose(found[apart], pooled[apart], rtol=1e-13)
    found = run(runs.kernel, "group_fill", (*job, groups.take(some), groups), limit)[0]
    assert_allclose(found, pooled[some], rtol=1e-13)
    i, j = np.array([1, 0, 4]), np.array([[5, -1, 2], [-1, -1, -1], [0, 3, 5]], "int32")
    found = run(runs.kernel, "group_pairs", (*job, groups, i, j), limit and 2000)[0]
    assert_allclose(found, np.where(j < 0, np.inf, pooled[i[:, None], j]), rtol=1e-13)


@pytest.mark.parametrize("name", ["complete", "average", "weighted", "ward"])
def test_merged_rows_are_those_of_the_twin(run, rng, name):
    X, order = rng.normal(size=(260, 2)), rng.permutation(260)
    values = cdist(X, X) + np.diag(np.full(260, np.inf))
    stored = StoredMatrix(values, rng.random(260), np.empty((260, 5)), np.zeros(260, "int64"))
    args = stored, LINKAGES[name], order[:3], order[-3:], rng.random(3) / 1000
    found = run(runs.kernel, "merge_rows", args)[1][0]
    matrix.merge_rows(*args)
    assert_array_equal(found.values[order[:-3]], stored.values[order[:-3]])
    assert_array_equal(found.weights, stored.weights)


def test_row_minima_take_the_first_of_a_long_row(run, rng):
    values, rows = 1.0 * rng.integers(400, size=(1100, 1100)), np.arange(0, 1100, 100)
    stored = StoredMatrix(values, np.ones(1100), np.empty((1100, 5)), np.zeros(1100, "int64"))
    found = run(runs.kernel, "row_minima", (stored, LINKAGES["ward"], rows))[0]
    assert_array_equal(found, [values[rows].argmin(axis=1), values[rows].min(axis=1)])


@pytest.mark.parametrize("fresh", [True, False])
def test_moved_sums_are_exact(run, rng, fresh):
    X = rng.normal(size=(600, 3)) * 10.0 ** rng.integers(-9, 9, (600, 3))
    old, new = rng.integers(3, size=(2, 2, 600), dtype="int32")
    new[1, :520] = old[1, :520]
    grid = word_grid(abs(X).max(axis=0), abs(X).min(axis=0), 53, 600)
    args = X, None, None if fresh else old, new, 3, grid
    sums, counts, moved = run(runs.kernel, "move_rows", args)[0]
    for s, c, column in np.ndindex(2, 3, 3):
        sign = 1 * (new[s] == c) - (0 if fresh else old[s] == c)
        exact = sum(map(Fraction, sign * X[:, column]))
        assert sum(map(Fraction, sums[s, c, :, column])) == exact
        assert counts[s, c] == sign.sum()
    assert_array_equal(moved, 600 if fresh else (old != new).sum(axis=1))


@pytest.mark.parametrize("d", [1, 37])
def test_the_survey_shows_the_range_and_any_bad_value(run, rng, d):
    X = rng.integers(2, 90, (4500 // d, d)) * rng.integers(2, size=(4500 // d, 1)) + 0.0
    expected = X.min(axis=0), X.max(axis=0), np.where(X, X, np.inf).min(axis=0), X.sum(axis=0)
    assert_array_equal(run(runs.kernel, "column_statistics", (X.astype("float16"),))[0], expected)
    X[-1, -1] = np.nan
    assert np.isnan(run(runs.kernel, "column_statistics", (X,))[0][3, -1])
