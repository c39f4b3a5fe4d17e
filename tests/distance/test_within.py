import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from scipy.spatial import cKDTree
from sklearn.metrics.pairwise import haversine_distances

import gpuclust
from gpuclust import pairs_within
from tests import naive, shrunk
from tests.shapes import SHAPES, column, tables


def check(found, matrix, radius, within_one):
    """Compare with a full matrix of distances."""
    is_within = matrix <= radius
    i, j = np.nonzero(np.triu(is_within, 1) if within_one else is_within)
    assert_array_equal(found[0], i)
    assert_array_equal(found[1], j)
    assert_allclose(found[2], matrix[i, j], 1e-12, 1e-15)


def test_worked_by_hand(engine):
    X = column([5, 9, 5, 7], "float32")
    i, j, distances = pairs_within(X, radius=2)
    assert (i.tolist(), j.tolist()) == ([0, 0, 1, 2], [2, 3, 3, 3])
    assert distances.tolist() == [0, 2, 2, 2]
    assert (i.dtype, j.dtype, distances.dtype) == ("int64", "int64", "float64")
    assert [part.tolist() for part in pairs_within(X, radius=0)] == [[0], [2], [0]]
    assert [len(part) for part in pairs_within(X[:2], radius=1)] == [0, 0, 0]
    assert [len(part) for part in pairs_within(X[:1], radius=1)] == [0, 0, 0]
    assert len(pairs_within(X, radius=np.inf)[0]) == 6
    assert len(pairs_within(X, X, radius=0)[0]) == 6  # each row with itself, and a pair both ways


@given(X=tables(least_rows=2), share=st.floats(0, 0.6))
def test_a_pair_at_the_radius_is_in_and_just_beyond_is_out(engine, X, share):
    matrix = np.sqrt(naive.squared(X, X))
    radius = float(np.quantile(matrix, share, method="lower"))
    for edge in radius, float(np.nextafter(radius, 0)):
        check(pairs_within(X, radius=edge), matrix, edge, within_one=True)
    check(pairs_within(X[::2], X, radius=radius), matrix[::2], radius, within_one=False)


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("cityblock", {}),
        ("chebyshev", {}),
        ("minkowski", {"p": 1.5}),
        ("cosine", {}),
        ("correlation", {}),
        ("hamming", {}),
        ("jaccard", {}),
    ],
)
def test_the_returned_distance_decides_under_every_metric(engine, rng, metric, options):
    X = rng.normal(size=(90, 11))
    if metric in ("hamming", "jaccard"):
        X = X > 0
    with gpuclust.config(memory_limit=200_000):
        i, j, distances = pairs_within(X, radius=np.inf, metric=metric, **options)
        assert_allclose(distances, naive.distances(X, X, metric, **options)[i, j], 1e-12)
        radius = np.sort(distances)[200]
        for edge in radius, np.nextafter(radius, 0):
            found = pairs_within(X, radius=edge, metric=metric, **options)
            for ours, of_all in zip(found, (i, j, distances), strict=True):
                assert_array_equal(ours, of_all[distances <= edge])


@pytest.mark.parametrize("shape", ["noise", "grid", "equal rows", "heavy tails", "tight groups"])
@pytest.mark.parametrize("metric", ["sqeuclidean", "cityblock"])
def test_pruning_changes_no_answer(engine, rng, monkeypatch, shape, metric):
    shrunk.take_route(monkeypatch, "search")
    X, Y = np.split(SHAPES[shape](rng, 331, 2), [130])
    across = naive.distances(X, Y, metric)
    radius = float(np.quantile(across, 0.03, method="lower"))
    check(pairs_within(X, Y, radius=radius, metric=metric), across, radius, within_one=False)
    own = naive.distances(Y, Y, metric)
    check(pairs_within(Y, radius=radius, metric=metric), own, radius, within_one=True)


def test_many_places_agree_with_a_kd_tree(rng):
    X = rng.random((40_000, 3))
    expected = cKDTree(X).query_pairs(0.02, output_type="ndarray")
    i, j, _ = pairs_within(X, radius=0.02)
    assert_array_equal(np.c_[i, j], expected[np.lexsort(expected.T[::-1])])


def test_too_many_pairs_are_refused_with_an_estimate_and_no_search(engine, rng, monkeypatch):
    X = rng.integers(10, size=(100_000, 1)).astype("float64")  # a tenth of all pairs are copies
    for search in "pairs_up_to", "nearby_pairs_up_to":
        monkeypatch.delattr(gpuclust.kernels, search)
    with gpuclust.config(memory_limit=10**8), pytest.raises(MemoryError, match="GB") as refusal:
        pairs_within(X, radius=0.5)
    estimate = re.match(r"About ([\d,]+) pairs", str(refusal.value))[1]
    assert int(estimate.replace(",", "")) == pytest.approx(5e8, rel=0.05)


@pytest.mark.parametrize("d", [1, 40])
def test_the_budget_is_kept_to_the_pair(engine, rng, d):
    X = rng.normal(size=(3000, d))
    X[:150] = X[0]
    pairs = 150 * 149 // 2
    with gpuclust.config(memory_limit=40 * pairs):
        assert len(pairs_within(X, radius=0)[0]) == pairs
    with gpuclust.config(memory_limit=40 * pairs - 1), pytest.raises(MemoryError, match="pairs"):
        pairs_within(X, radius=0)


@pytest.mark.parametrize("radius", [-1, np.nan, None, "0.1", True])
def test_a_bad_radius(radius):
    with pytest.raises(ValueError, match="radius must be a number"):
        pairs_within(column([1, 2]), radius=radius)


def test_bad_rows_and_metrics():
    with pytest.raises(ValueError, match="takes the metrics"):
        pairs_within(column([1, 2]), radius=1, metric="canberra")
    with pytest.raises(ValueError, match="same number of columns"):
        pairs_within(np.ones((3, 2)), np.ones((3, 4)), radius=1)
    with pytest.raises(ValueError, match="NaN"):
        pairs_within(column([1, np.nan]), radius=1)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("d", [9, 70])
def test_a_screen_in_integers_changes_no_answer(rng, shape, d):
    X = SHAPES[shape](rng, 700, d)
    matrix = naive.squared(X, X)
    radius = float(np.quantile(matrix, 0.01, method="lower"))
    check(pairs_within(X, radius=radius, metric="sqeuclidean"), matrix, radius, within_one=True)
    found = pairs_within(X[:99], X, radius=radius, metric="sqeuclidean")
    check(found, matrix[:99], radius, within_one=False)


def test_near_copies_that_differ_only_in_their_last_columns(rng):
    """Among this many rows, only the leading columns are screened."""
    X = rng.normal(size=(5000, 128))
    X[2500:] = X[:2500]
    X[2500:, -1] += np.linspace(0, 2, 2500)
    i, j, _ = pairs_within(X, radius=1)
    assert_array_equal(i, np.arange(1250))
    assert_array_equal(j, i + 2500)


def test_more_pairs_than_a_task_first_has_room_for(monkeypatch):
    monkeypatch.setattr("gpuclust.kernels.cpu.pair_lists._FIRST_ROOM", 10)
    i, j, _ = pairs_within(np.zeros((300, 1)), radius=0)
    assert_array_equal([i, j], np.triu_indices(300, 1))


def test_a_tiny_radius_prunes_in_many_columns(rng, monkeypatch):
    X = rng.normal(size=(6000, 20))
    X[3000:] = X[:3000] + 1e-7
    monkeypatch.delattr(gpuclust.kernels, "pairs_up_to")
    i, j, _ = pairs_within(X, radius=1e-6)
    assert_array_equal([i, j], np.arange(6000).reshape(2, -1))


def test_places_on_the_globe(engine, rng, monkeypatch):
    shrunk.take_route(monkeypatch, "search")
    X = rng.uniform([-1.5, -np.pi], [1.5, np.pi], (300, 2))
    matrix = haversine_distances(X)
    for radius in 0.2, 4:
        check(pairs_within(X, radius=radius, metric="haversine"), matrix, radius, within_one=True)


@pytest.mark.parametrize("metric", ["nan_euclidean", "nan_correlation"])
def test_rows_with_gaps(engine, rng, metric):
    X = rng.normal(size=(60, 12))
    X[np.arange(60), rng.integers(12, size=60)] = np.nan
    matrix = naive.distances(X, X, metric)
    radius = 1.0001 * np.quantile(matrix, 0.1)
    check(pairs_within(X, radius=radius, metric=metric), matrix, radius, within_one=True)


@pytest.mark.parametrize("metric", ["cosine", "cityblock"])
def test_sparse_rows(engine, rng, metric):
    dense = rng.normal(size=(80, 30)) * (rng.random((80, 30)) < 0.3)
    matrix = naive.distances(dense, dense, metric)
    radius = 1.0001 * np.quantile(matrix, 0.1)
    X = csr_matrix(dense)
    check(pairs_within(X, radius=radius, metric=metric), matrix, radius, within_one=True)
    check(pairs_within(X, X, radius=radius, metric=metric), matrix, radius, within_one=False)
