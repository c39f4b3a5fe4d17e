"""The prices of swaps, and the optimum that a run ends at, against brute force."""

import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics.pairwise import haversine_distances

import gpuclust
from gpuclust.bench.families import generate
from gpuclust.formulas.metrics import EUCLIDEAN
from gpuclust.medoids import search, swaps
from gpuclust.medoids.assignment import assigned
from gpuclust.medoids.distances import ByKernels
from tests import naive


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a few rows cross the borders of blocks and tiles."""
    monkeypatch.setattr(search, "BLOCK", 16)
    monkeypatch.setattr(search, "_SHORTLIST", 10)
    monkeypatch.setattr(search, "_KICKS", 1)
    monkeypatch.setattr(search, "_FRESH_STARTS", 1)
    monkeypatch.setattr(swaps, "_TILE_BYTES", 8 * 16 * 37)


def check_no_swap_helps(model, D, weights=None):
    weights = np.ones(len(D)) if weights is None else weights
    medoids = np.array(model.medoid_indices_.tolist())
    objective = weights @ D[:, medoids].min(axis=1)
    assert len(set(medoids)) == model.n_clusters
    assert weights[medoids].all()
    assert model.inertia_ == pytest.approx(objective, rel=1e-11, abs=1e-14)
    after = naive.objectives_after_swaps(D, medoids, weights)[:, weights > 0]
    assert after.min() >= objective * (1 - 1e-10) - 1e-14


def test_a_case_worked_by_hand(engine):
    model = gpuclust.KMedoids(2, init=[0, 1]).fit([[0], [1], [3], [10], [11]])
    assert model.medoid_indices_.tolist() == [1, 3]
    assert model.labels_.tolist() == [0, 0, 0, 1, 1]
    assert model.inertia_ == 4


def test_prices_are_those_of_brute_force_before_and_after_swaps(engine, rng):
    X = rng.random((300, 2))
    X = X[X[:, 0].argsort()]
    weights = rng.random(300)
    D = naive.distances(X, X, "euclidean")
    distances = ByKernels(engine.asarray(X), EUCLIDEAN, "euclidean")
    assignment = assigned(np.arange(5, 300, 12), weights, distances)
    candidates = np.arange(20)
    assert swaps._far_clusters(candidates, assignment).any()
    priced = swaps.swaps_with(candidates, assignment)
    for place, candidate in [(3, 7), (20, 0), (0, 19)]:
        expected = naive.objectives_after_swaps(D, priced.assignment.medoids, weights)
        assert_allclose(priced.costs[:-1] + priced.costs[-1], expected[:, candidates], rtol=1e-12)
        priced = priced.after(place, candidate)
    assert priced.drift > 0  # so the prices were mended, and not summed again


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        *((name, {}) for name in ("euclidean", "sqeuclidean", "cityblock", "chebyshev")),
        *((name, {}) for name in ("cosine", "correlation", "hamming", "jaccard")),
        *((name, {}) for name in ("canberra", "braycurtis", "seuclidean", "mahalanobis")),
        *((name, {}) for name in naive.WITH_GAPS),
        ("russellrao", {}),  # a row is not at 0 from itself
        ("minkowski", {"p": 0.5}),  # which breaks the triangle inequality
        ("euclidean", {"w": np.arange(1.0, 7)}),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_no_swap_helps_under_any_metric(metric, options, rng, small_blocks):
    X = rng.random((90, 6))
    if metric in ("hamming", "jaccard", "russellrao"):
        X = X.round()
    if metric in naive.WITH_GAPS:
        X[np.arange(0, 90, 3), rng.integers(6, size=30)] = np.nan
    weights = rng.integers(0, 4, 90).astype(float)
    model = gpuclust.KMedoids(5, metric=metric, metric_params=options, random_state=0)
    model.fit(X, sample_weight=weights)
    if metric == "seuclidean":
        options = {"V": X.var(axis=0, ddof=1)}
    elif metric == "mahalanobis":
        options = {"VI": np.linalg.inv(np.cov(X.T))}
    D = naive.distances(X, X, metric, **options)
    check_no_swap_helps(model, D, weights)
    assert_allclose(model.transform(X[:9]), D[:9, model.medoid_indices_], atol=1e-13)
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("metric", ["cityblock", "cosine", "correlation", "jaccard"])
def test_sparse_rows_have_the_medoids_of_their_dense_copy(metric, rng):
    X = rng.random((70, 30)) * (rng.random((70, 30)) < 0.3)
    dense = gpuclust.KMedoids(4, metric=metric, random_state=0).fit(X)
    model = gpuclust.KMedoids(4, metric=metric, random_state=0).fit(sparse.csr_array(X))
    assert_array_equal(model.cluster_centers_, dense.cluster_centers_)
    assert_array_equal(model.predict(X), dense.labels_)
    assert_allclose(dense.transform(sparse.csr_array(X)), model.transform(X), atol=1e-14)


@pytest.mark.parametrize("kind", ["bits", "sparse", "places", "gaps"])
def test_no_swap_helps_for_other_kinds_of_rows_on_any_engine(engine, kind, rng):
    X = rng.random((40, 70)) < 0.2
    metric = {"bits": "jaccard", "sparse": "cityblock", "places": "haversine", "gaps": "gower"}[
        kind
    ]
    if kind == "places":
        X = rng.uniform(-1.5, 1.5, (40, 2))
    elif kind == "gaps":
        X = np.where(X[:, :9], np.nan, rng.random((40, 9)))
    D = haversine_distances(X) if kind == "places" else naive.distances(X, X, metric)
    model = gpuclust.KMedoids(3, metric=metric, init=[0, 1, 2])
    check_no_swap_helps(model.fit(sparse.csr_array(X * 1.0) if kind == "sparse" else X), D)
    assert_allclose(model.transform(X), D[:, model.medoid_indices_], atol=1e-14)


def test_a_model_of_booleans_takes_other_numbers(rng):
    X = rng.random((30, 8)) < 0.5
    model = gpuclust.KMedoids(3, metric="hamming").fit(X)
    new = rng.integers(3, size=(5, 8))
    assert_allclose(model.transform(new), naive.distances(new, model.cluster_centers_, "hamming"))


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=40),
    st.integers(1, 12),
    st.sampled_from([0, 1.7e9]),
    st.sampled_from([1, 1e9]),
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_no_swap_helps_among_ties_copies_and_outliers(points, k, offset, outlier):
    X = np.array(points, float)
    X[0] *= outlier
    X += offset
    model = gpuclust.KMedoids(min(k, len(X)), random_state=k).fit(X)
    check_no_swap_helps(model, naive.distances(X, X, "euclidean"))


def test_groups_that_lie_vastly_apart_are_still_solved_within(rng, small_blocks):
    X = rng.normal(size=(120, 2)) + 1e12 * (np.arange(120) % 8)[:, None]
    model = gpuclust.KMedoids(9, init=np.arange(0, 72, 8)).fit(X)
    check_no_swap_helps(model, naive.distances(X, X, "euclidean"))


@pytest.mark.parametrize("k", [1, 2, 40])
def test_no_swap_helps_where_far_clusters_are_skipped(k, rng, small_blocks):
    X = rng.random((500, 2))
    model = gpuclust.KMedoids(k, random_state=0).fit(X)
    check_no_swap_helps(model, naive.distances(X, X, "euclidean"))


def test_small_cases_reach_the_global_optimum(rng):
    for seed in range(5):
        X = rng.normal(size=(16, 3))
        D = naive.distances(X, X, "euclidean")
        least = min(D[:, some].min(axis=1).sum() for some in itertools.combinations(range(16), 4))
        assert gpuclust.KMedoids(4, random_state=seed).fit(X).inertia_ == pytest.approx(least)


@pytest.mark.parametrize("metric", ["euclidean", "hamming", "precomputed"])
def test_every_engine_finds_the_same_medoids(engine, metric, rng, small_blocks):
    X = rng.integers(3, size=(60, 9)) / 10  # with many ties, and sums that round
    X = naive.distances(X, X, "euclidean") if metric == "precomputed" else X
    model = gpuclust.KMedoids(3, metric=metric, random_state=1)
    with gpuclust.config(backend="numpy", kernels="portable"):
        expected = model.fit(X).medoid_indices_, model.labels_
    model.fit(engine.asarray(X))
    assert isinstance(model.labels_, engine.ndarray)
    assert model.medoid_indices_.tolist() == expected[0].tolist()
    assert model.labels_.tolist() == expected[1].tolist()


@pytest.mark.parametrize("d", [3, 60])
def test_threads_memory_and_the_source_of_distances_change_nothing(d):
    X = generate("blobs", 900, d)
    found = []
    for settings in ({"threads": 1}, {"threads": 3}, {"memory_limit": 300_000}):
        with gpuclust.config(**settings):
            found.append(gpuclust.KMedoids(6, random_state=0).fit(X).medoid_indices_)
    given = gpuclust.KMedoids(6, metric="precomputed", random_state=0).fit(gpuclust.cdist(X, X))
    assert_array_equal(found, [given.medoid_indices_] * 3)


def test_weights_equal_repeats(rng):
    X = rng.normal(size=(40, 2))
    repeats = rng.integers(0, 4, 40)
    weighted = gpuclust.KMedoids(3, random_state=0).fit(X, sample_weight=repeats)
    repeated = gpuclust.KMedoids(3, random_state=0).fit(X.repeat(repeats, axis=0))
    assert_array_equal(weighted.cluster_centers_, repeated.cluster_centers_)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


def test_given_medoids_that_no_swap_improves_stay(rng):
    X = rng.normal(size=(200, 5))
    first = gpuclust.KMedoids(6, init=np.arange(6)).fit(X).medoid_indices_
    assert_array_equal(gpuclust.KMedoids(6, init=first[::-1]).fit(X).medoid_indices_, first)


def test_a_function_that_is_not_symmetric_still_ends(rng):
    X = rng.random((25, 2))
    with gpuclust.config(memory_limit=2000):  # so that its values are not kept
        model = gpuclust.KMedoids(2, metric=lambda x, y: abs(x - 3 * y).sum(), init=[0, 1]).fit(X)
    assert_array_equal(model.predict(X), model.labels_)


def test_memory_is_far_below_that_of_the_matrix():
    X = generate("blobs", 4000, 4)
    gpuclust.KMedoids(5).fit(X[:50])  # compiling takes memory too
    tracemalloc.start()
    with gpuclust.config(threads=2):
        gpuclust.KMedoids(5, random_state=0).fit(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * len(X) ** 2 / 20
