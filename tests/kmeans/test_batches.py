"""`batch_kmeans`: each problem against `KMeans` on its rows, and against the definition."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster

import gpuclust
from gpuclust import KMeans, batch_kmeans
from gpuclust.backend.arrays import to_host

METRICS = ("euclidean", "cosine", "correlation", "cityblock")


@pytest.fixture
def X(rng):
    """Problems that share neither a scale nor an origin."""
    scales = np.array([1, 1e-3, 50, 1])[:, None, None]
    return scales * rng.normal(size=(4, 70, 5)) + np.array([0, 0, -900, 30])[:, None, None]


def check_against_kmeans(found, X, seeds, weights=None, **options):
    """`KMeans` runs on the host, with the kernels that are in use."""
    for problem, rows in enumerate(X):
        model = KMeans(seeds.shape[1], init=seeds[problem], backend="numpy", **options)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            model.fit(rows, sample_weight=None if weights is None else weights[problem])
        assert_array_equal(to_host(found.labels)[problem], model.labels_)
        centres = to_host(found.cluster_centers)[problem]
        assert_array_equal(centres, model.cluster_centers_, strict=True)
        assert to_host(found.inertia)[problem] == pytest.approx(model.inertia_, 1e-12, 0)
        assert to_host(found.n_iter)[problem] == model.n_iter_
        assert to_host(found.converged)[problem] == model.converged_


def test_a_case_worked_by_hand(engine):
    X = engine.asarray([[[0.0], [2], [10], [12]], [[5], [50], [7], [54]]])
    centres, labels, inertia = batch_kmeans(X, 2, init=[[0], [20]])
    assert to_host(centres).tolist() == [[[1], [11]], [[6], [52]]]
    assert to_host(labels).tolist() == [[0, 0, 1, 1], [0, 1, 0, 1]]
    assert to_host(inertia).tolist() == [4, 10]
    assert {type(field) for field in (centres, labels, inertia)} == {type(X)}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("metric", METRICS)
def test_from_given_seeds_each_problem_equals_kmeans(engine, rng, X, metric, weighted):
    weights = None
    if weighted:
        weights = rng.random(X.shape[:2]) * [[1], [1e9], [1e-7], [3]] * (rng.random(70) < 0.9)
    stack = engine.asarray(X)
    found = batch_kmeans(stack, 3, init=X[:, :3], metric=metric, sample_weight=weights)
    check_against_kmeans(found, X, X[:, :3], weights, metric=metric)
    assert len(set(to_host(found.n_iter).tolist())) > 1
    assert_array_equal(to_host(stack), X)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock"])
@pytest.mark.parametrize("dtype", ["float16", "int8"])
def test_narrow_rows(engine, rng, dtype, metric):
    X = (20 * rng.normal(size=(3, 50, 5))).astype(dtype)
    found = batch_kmeans(engine.asarray(X), 3, init=X[:, :3], metric=metric)
    check_against_kmeans(found, X, X[:, :3], metric=metric)


@given(st.data())
def test_any_shape_with_ties_and_far_seeds_equals_kmeans(data):
    b, n, d = (data.draw(st.integers(1, most)) for most in (5, 300, 19))
    k = data.draw(st.integers(1, min(n, 11)))
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    X = rng.integers(4, size=(b, n, d)) + 1e5 * rng.integers(2, size=(b, 1, 1))
    seeds = X[:, :k] * rng.choice([1, 1, -7], size=(b, k, 1))
    max_iter = data.draw(st.sampled_from([1, 2, 300]))
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        found = batch_kmeans(X, k, init=seeds, max_iter=max_iter)
    check_against_kmeans(found, X, seeds, max_iter=max_iter)


def test_rows_that_only_float64_can_tell_apart(engine):
    rows = np.array([-100000, -99999, -99990, -99989, 100000, 100001, 100010, 100011])
    X = np.array([rows, 2 * rows[::-1], rows / 2**20], "float32")[..., None]
    found = batch_kmeans(engine.asarray(X), 4, init=X[:, ::2])
    assert to_host(found.inertia).tolist() == [2, 8, 2 / 2**40]


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock"])
def test_empty_clusters_are_filled_or_warned_of(engine, X, metric):
    X[1] = X[1, :2].repeat(35, axis=0)
    seeds = X[:, :3].copy()
    seeds[[0, 3], 1:] = seeds[[0, 3], :1]
    with pytest.warns(UserWarning, match=r"in 1 of the 4 problems: X\[1\] has only 2 distinct"):
        found = batch_kmeans(engine.asarray(X), 3, init=seeds, metric=metric)
    check_against_kmeans(found, X, seeds, metric=metric)


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_rows_with_no_direction_get_no_cluster(engine, X, metric):
    X[0, 9] = X[2, 69] = 0
    with pytest.warns(UserWarning, match="2 rows are"):
        found = batch_kmeans(engine.asarray(X), 3, init=X[:, :3], metric=metric)
    assert np.argwhere(to_host(found.labels) == -1).tolist() == [[0, 9], [2, 69]]
    check_against_kmeans(found, X, X[:, :3], metric=metric)


def test_weighted_timestamps_in_one_problem_change_no_other(engine, rng, X):
    X[1, :, 0] = 1.7e18
    weights = rng.random(X.shape[:2])
    found = batch_kmeans(engine.asarray(X), 3, init=X[:, :3], sample_weight=weights)
    assert_array_equal(to_host(found.cluster_centers)[1, :, 0], 1.7e18)
    check_against_kmeans(found, X, X[:, :3], weights)


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("weighted", [False, True])
def test_plain_runs_are_those_of_a_loop_of_scikit_learn(engine, rng, init, weighted):
    X = rng.normal(size=(3, 300, 4))
    weights = rng.random((3, 300)) if weighted else [None] * 3
    options = {"init": init, "n_init": 1, "algorithm": "lloyd"}
    given = weights if weighted else None
    found = batch_kmeans(engine.asarray(X), 4, sample_weight=given, random_state=5, **options)
    model = cluster.KMeans(4, tol=0, random_state=np.random.RandomState(5), **options)
    for rows, own_weights, labels in zip(X, weights, to_host(found.labels), strict=True):
        assert_array_equal(labels, model.fit(rows, sample_weight=own_weights).labels_)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_default_runs_end_at_fixed_points_and_alike_on_every_engine(engine, rng, metric):
    X = rng.normal(size=(3, 300, 4)) + np.array([0, 5, -2])[:, None, None]
    found = batch_kmeans(engine.asarray(X), 5, metric=metric, random_state=0)
    assert to_host(found.converged).all()
    for rows, centres, labels in zip(X, *map(to_host, list(found)[:2]), strict=True):
        assert_array_equal(labels, cdist(rows, centres, metric).argmin(axis=1))
        if metric == "cosine":
            rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        means = np.array([rows[labels == c].mean(axis=0) for c in range(5)])
        assert_allclose(np.diag(cdist(means, centres, metric)), 0, atol=1e-13)
    with gpuclust.config(backend="numpy", kernels="portable"):
        expected = batch_kmeans(X, 5, metric=metric, random_state=0)
    assert_array_equal(to_host(found.cluster_centers), expected.cluster_centers)


@pytest.mark.parametrize(
    "setting", [{"memory_limit": 1000}, {"memory_limit": 60_000}, {"threads": 1}]
)
def test_memory_and_threads_change_nothing(rng, setting):
    X = rng.normal(size=(61, 90, 5))
    expected = batch_kmeans(X, 3, n_init=2, random_state=0)
    with gpuclust.config(**setting):
        found = batch_kmeans(X, 3, n_init=2, random_state=0)
    assert_array_equal(found.cluster_centers, expected.cluster_centers)
    assert_array_equal(found.labels, expected.labels)
    assert_allclose(found.inertia, expected.inertia, rtol=1e-13)


def test_each_problem_keeps_its_own_best_restart(engine, rng):
    X = engine.asarray(rng.normal(size=(6, 60, 2)))
    random = np.random.RandomState(0)
    runs = [batch_kmeans(X, 5, random_state=random) for _ in range(3)]
    found = batch_kmeans(X, 5, n_init=3, random_state=0)
    winners = np.argmin([to_host(run.inertia) for run in runs], axis=0)
    assert len(set(winners)) > 1
    for problem, winner in enumerate(winners):
        for field, expected in zip(found, runs[winner], strict=True):
            assert_array_equal(to_host(field)[problem], to_host(expected)[problem])


def test_sub_vectors_need_no_copy_by_the_caller(rng):
    vectors = rng.normal(size=(80, 12)).astype("float32")
    X = vectors.reshape(80, 3, 4).swapaxes(0, 1)
    check_against_kmeans(batch_kmeans(X, 3, init=X[:, :3]), X, X[:, :3])


def test_a_tensor_gives_tensors(X):
    torch = pytest.importorskip("torch")
    found = batch_kmeans(torch.tensor(X).bfloat16(), 1)
    assert found.cluster_centers.dtype == torch.float32
    assert found.labels.dtype == torch.int32


def with_cell(value):
    X = np.arange(60.0).reshape(5, 6, 2)
    X[3, 4, 1] = value
    return X


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.ones((6, 2)), {}, r"3D array .* got shape \(6, 2\)"),
        (np.ones((0, 6, 2)), {}, "an empty batch"),
        (np.ones((2, 6, 0)), {}, "no columns"),
        (np.ones((2, 1, 2)), {}, "n_samples=1 should be >= n_clusters=2"),
        ([[[1], [2]], [[1]]], {}, "not a rectangular array"),
        (np.ones((2, 6, 2), complex), {}, "Complex data"),
        (with_cell(np.nan), {}, "NaN at batch 3, row 4, column 1"),
        (with_cell(1e200), {}, "float64 overflows"),
        (with_cell(0) * [[[1]], [[1]], [[1e-200]], [[1]], [[1]]], {}, "float64 underflows"),
        (with_cell(0), {"init": np.ones((4, 2, 2))}, r"init must have the shape \(5, 2, 2\)"),
        (with_cell(0), {"init": [[0, 0], [1, np.inf]]}, "init, as float64, contains infinity"),
        (with_cell(0), {"init": np.eye(2), "n_init": 2}, "only one run"),
        (with_cell(0), {"metric": "hamming"}, "metric must be"),
        (with_cell(0), {"max_iter": 0}, "max_iter must be"),
        (with_cell(0), {"sample_weight": np.ones(5)}, r"shape \(5, 6\) or \(6,\)"),
        (with_cell(0), {"sample_weight": with_cell(-1)[..., 1]}, r"sample_weight\[3\]: row 4"),
        (with_cell(0), {"sample_weight": np.tri(5, 6)[::-1]}, r"rows in X\[4\]: n_samples=1"),
    ],
)
def test_bad_input_is_refused_by_name(X, options, message):
    with pytest.raises(ValueError, match=message):
        batch_kmeans(X, 2, **options)


def test_an_error_names_its_problem_however_they_are_split():
    for limit, place in ((100, r"X\[3\] contains NaN at row 4"), (5000, "batch 3, row 4")):
        with gpuclust.config(memory_limit=limit), pytest.raises(ValueError, match=place):
            batch_kmeans(with_cell(np.nan), 2)


def test_a_sparse_matrix_is_refused():
    with pytest.raises(TypeError, match="dense data is required"):
        batch_kmeans(sparse.csr_array(np.eye(4)), 2)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("seeded", [False, True], ids=["k-means++", "empty clusters"])
def test_the_calls_of_a_gpu_do_not_grow_with_the_problems(gpu, softgpu, rng, metric, seeded):
    """Each problem is there once or many times, so both jobs take the same iterations."""
    X = rng.normal(size=(2, 40, 5))
    weights = rng.random(40) if seeded else None

    def count(copies):
        stack = np.tile(X, (copies, 1, 1))
        options = {"init": stack[:, [0, 0, 1]]} if seeded else {"max_iter": 1, "random_state": 0}
        stack = gpu.asarray(stack)
        with softgpu.counting() as counts:
            batch_kmeans(stack, 3, sample_weight=weights, metric=metric, **options)
        return counts.calls, counts.waits

    count(1)  # a process checks its first graph of each kind
    assert count(12) == count(1)
