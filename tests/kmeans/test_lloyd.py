import warnings

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

import gpuclust
from gpuclust import KMeans, kernels
from gpuclust.backend.arrays import to_host
from gpuclust.data.sources import ArraySource
from gpuclust.kmeans.batch import Batch
from gpuclust.kmeans.fit import KMeansJob, fit
from tests import naive
from tests.shapes import SHAPES, column, tables


def from_seeds(X, seeds, weights=None, **options):
    return KMeans(len(seeds), init=column(seeds), **options).fit(X, sample_weight=weights)


def test_worked_by_hand(engine):
    model = from_seeds(column([0, 1, 2, 10, 11, 12]), [0, 1])
    assert model.cluster_centers_.tolist() == [[1], [11]]
    assert model.withinss_.tolist() == [2, 2]
    assert model.cluster_sizes_.tolist() == [3, 3]
    assert (model.betweenss_, model.totss_, model.converged_) == (150, 154, True)


def test_the_values_that_r_prints_for_iris(engine):
    model = KMeans(3, n_init=10, random_state=0).fit(load_iris().data)
    order = model.cluster_sizes_.argsort()
    assert model.cluster_sizes_[order].tolist() == [38, 50, 62]
    assert_allclose(model.withinss_[order], [23.87947, 15.15100, 39.82097], atol=5e-6)
    assert_allclose([model.totss_, model.betweenss_], [681.3706, 602.5192], atol=5e-5)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("iterations", [1, 3, 300])
def test_every_iterate_is_the_textbook_one(engine, rng, dtype, iterations):
    X = rng.normal(size=(500, 9)).astype(dtype)
    model = KMeans(11, init=X[:11], max_iter=iterations).fit(X)
    centres, labels = naive.lloyd(X, X[:11], iterations)
    assert_array_equal(model.labels_, labels)
    assert_allclose(model.cluster_centers_, centres, rtol=0, atol=1e-15)
    assert model.converged_ == (iterations == 300)


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("tol", [0, 1e-2])
def test_one_random_state_gives_scikit_learns_restarts(engine, rng, init, tol):
    X, weights = rng.normal(size=(700, 4)), rng.random(700)
    options = {"init": init, "n_init": 4, "tol": tol, "random_state": 3, "algorithm": "lloyd"}
    ours = KMeans(6, **options).fit(X, sample_weight=weights)
    theirs = sklearn.cluster.KMeans(6, **options).fit(X, sample_weight=weights)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.n_iter_ == theirs.n_iter_
    assert_allclose(ours.inertia_, theirs.inertia_, 1e-12)
    assert len(ours.restart_inertias_) == 4
    assert ours.inertia_ == ours.restart_inertias_.min() < ours.restart_inertias_.max()


@given(X=tables(least_rows=12), k=st.integers(1, 12), algorithm=st.sampled_from(["auto", "lloyd"]))
def test_a_fit_ends_at_an_exact_fixed_point(engine, X, k, algorithm):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = KMeans(k, n_init=2, random_state=0, algorithm=algorithm).fit(X)
    labels, centres = model.labels_, model.cluster_centers_
    assert model.converged_
    assert_array_equal(labels, naive.labels(X, centres))
    assert_array_equal(labels, model.predict(X))
    assert len(set(labels)) == min(k, len(np.unique(X, axis=0)))
    for c in set(labels):
        ulps = 2 * np.finfo(X.dtype).eps * np.abs(X[labels == c]).max(axis=0)
        assert (np.abs(centres[c] - naive.mean(X[labels == c])) <= ulps).all()
    assert_allclose(model.inertia_, naive.squared(X, centres).min(axis=1).sum(), 1e-12)


@given(X=tables(), seed=st.integers(0, 99), k=st.integers(2, 40))
def test_rows_on_a_border_get_the_float64_label(engine, X, seed, k):
    rng, model = np.random.default_rng(seed), KMeans(k)
    centres = model.cluster_centers_ = X[rng.integers(len(X), size=k)].astype("float64")
    centres[-1] *= rng.choice([1, 1e12])
    a, b = centres[rng.integers(k - 1, size=(2, 100))]
    rows = a + (b - a) * (0.5 + rng.normal(size=(100, 1)) * 10.0 ** rng.integers(-17, -4, (100, 1)))
    assert_array_equal(model.predict(rows), naive.labels(rows, centres))


def test_float32_far_from_the_origin(engine):
    X = column(1e5 + np.array([0, 1, 2, 10, 11, 12]), "float32")
    model = KMeans(2, random_state=0).fit(X)
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.predict(X.astype("float64")), model.labels_)
    assert model.inertia_ == 4
    X = column([-100000, -99999, -99990, -99989, 100000, 100001, 100010, 100011], "float32")
    assert KMeans(4, init=X[::2]).fit(X).inertia_ == 2


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_million_equal_rows_do_not_drift(engine, dtype):
    X = column([0.1, 100.1], dtype).repeat(1_000_000, axis=0)
    model = from_seeds(X, [1, 99])
    assert_array_equal(model.cluster_centers_, X[[0, -1]])
    assert model.inertia_ == 0


def test_outliers_neither_end_the_fit_nor_blur_the_means(engine):
    for far in (1e6, 1e100):
        assert from_seeds(column([*range(20), far]), [0, 1, far]).inertia_ == 165


@pytest.mark.parametrize("max_iter", [1, 300])
def test_empty_clusters_are_filled(engine, max_iter):
    model = from_seeds(column([1, 4, 1, 5]), [5, -1, 11], max_iter=max_iter)
    assert model.inertia_ == 0
    assert sorted(model.cluster_sizes_) == [1, 1, 2]


@pytest.mark.parametrize("weights", [None, [0.3, 0.1, 0.7, 0.9, 1.1, 0.2]])
def test_fewer_distinct_rows_than_clusters(engine, weights):
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
        model = KMeans(4, random_state=0).fit(column([4, 4, 4, 9, 9, 9]), sample_weight=weights)
    assert (model.inertia_, model.n_iter_, model.converged_) == (0, 1, True)


def test_weights(engine, rng):
    assert from_seeds(column([0, 1, 10, 11, 1000]), [0, 10, -500], [1, 1, 1, 1, 0]).inertia_ == 0.5
    model = from_seeds(column([0, 4]), [9], [3, 1])
    assert (model.cluster_centers_.item(), model.inertia_, model.betweenss_) == (1, 12, 0)
    X, weights = rng.normal(size=(200, 3)), rng.integers(4, size=200)
    weighted = KMeans(5, init=X[:5]).fit(X, sample_weight=weights)
    repeated = KMeans(5, init=X[:5]).fit(X.repeat(weights, axis=0))
    assert_array_equal(weighted.labels_.repeat(weights), repeated.labels_)
    assert_allclose([weighted.inertia_, weighted.totss_], [repeated.inertia_, repeated.totss_])
    assert_allclose(weighted.score(X, sample_weight=weights), -repeated.inertia_)


@pytest.mark.parametrize("weighted", [False, True])
def test_blocks_batches_and_backends_change_no_bit(engine, rng, weighted):
    X, weights = 1e3 + rng.normal(size=(1500, 5)), rng.random(1500) if weighted else None

    def run(source):
        return fit(source, KMeansJob((7,), "k-means++", 5, 300, 0.0, np.random.RandomState(1)))[0]

    with gpuclust.config(kernels="tuned"):
        expected = run(ArraySource(X, weights))
    with gpuclust.config(memory_limit=60_000):
        found = run(ArraySource(engine.asarray(X), weights, cuts=[1, 1, 34, 900, 1499]))
    assert_array_equal(to_host(found.labels), expected.labels)
    assert_array_equal(to_host(found.best.centres), expected.best.centres)
    assert_allclose(found.inertias, expected.inertias, 1e-13)


def test_threads_change_no_bit(rng):
    X, models = rng.normal(size=(150_000, 6)), []
    for threads in (1, 2, 5):
        with gpuclust.config(threads=threads):
            models.append(KMeans(9, n_init=2, max_iter=8, random_state=0).fit(X))
    for model in models[1:]:
        for name in ("labels_", "cluster_centers_", "restart_inertias_", "withinss_", "totss_"):
            assert_array_equal(getattr(model, name), getattr(models[0], name))


def test_restarts_run_together_and_each_step_is_shown(rng):
    steps, source = [], ArraySource(rng.normal(size=(400, 2)))
    (result,) = fit(
        source, KMeansJob((5,), "random", 6, 300, 0.0, np.random.RandomState(0)), steps.append
    )
    assert steps[0].centres.shape == (6, 5, 2)
    assert [step.iteration for step in steps] == list(range(1, len(steps) + 1))
    assert sorted(outcome.number for step in steps for outcome in step.ended) == list(range(6))
    assert len(steps[-1].numbers) < 6
    assert result.best.iterations <= len(steps)


def test_a_bad_value_in_a_later_block_is_named_by_its_row():
    X = np.ones((9, 2))
    X[7, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 1"):
        fit(
            ArraySource(X, cuts=[5]), KMeansJob((1,), "random", 1, 9, 0.0, np.random.RandomState(0))
        )


def test_sets_of_different_sizes_share_a_batch(engine, rng):
    X = 50 + rng.normal(size=(300, 4))
    job = KMeansJob((1, 9, 3), np.stack([X[:9]] * 3), 1, 300, 0.0, np.random.RandomState(0))
    for k, found in zip(job.ks, fit(ArraySource(engine.asarray(X)), job), strict=True):
        centres, labels = naive.lloyd(X, X[:k])
        assert_array_equal(to_host(found.labels), labels)
        assert_allclose(to_host(found.best.centres), centres, 1e-15)


def test_a_run_with_too_few_distinct_rows_keeps_its_centres_while_others_go_on(engine):
    X = column([0, 1, 2, 10])
    seeds = np.stack([column([0, 1, 0, 0, 0]), column([0, 0, 0, 0, 0])])
    job = KMeansJob((2, 5), seeds, 1, 300, 0.0, np.random.RandomState(0))
    _, found = fit(ArraySource(engine.asarray(X)), job)
    assert_array_equal(to_host(found.best.centres)[to_host(found.labels)], X)
    assert found.inertias.tolist() == [0]


@pytest.mark.parametrize("d", [24, 33, 700])
@pytest.mark.parametrize("shape", ["noise", "grid", "heavy tails", "tight groups", "equal rows"])
def test_wide_rows_on_a_border_get_the_float64_label(rng, d, shape):
    X, model = SHAPES[shape](rng, 400, d), KMeans(90)
    centres = model.cluster_centers_ = X[:90]
    a, b = centres[rng.integers(90, size=(2, 400))]
    rows = a + (b - a) * (0.5 + rng.normal(size=(400, 1)) * 10.0 ** rng.integers(-9, -1, (400, 1)))
    rows = np.vstack([rows, X, X.mean(axis=0)])
    assert_array_equal(model.predict(rows), naive.labels(rows, centres))


@pytest.mark.parametrize("days", [1, 3])
def test_weights_beside_a_column_of_huge_timestamps(engine, rng, days):
    group, weights = np.arange(600) // 200, rng.uniform(0.5, 2, 600)
    X = np.c_[rng.normal(10 * group), 1.7e18 + 8.64e13 * (group % days)]
    model = KMeans(3, random_state=0).fit(X, sample_weight=weights)
    narrow = KMeans(3, random_state=0).fit(X[:, :1], sample_weight=weights)
    assert set(model.cluster_centers_[:, 1]) == set(X[:, 1])
    assert_allclose(model.inertia_, narrow.inertia_, 1e-12)
    assert days > 1 or model.totss_ == pytest.approx(narrow.totss_, 1e-12)


def test_tied_rows_fill_all_empty_clusters_in_one_pass(monkeypatch):
    passes = []
    relabel = Batch.relabel

    def counted(*args, **options):
        passes.append(1)
        return relabel(*args, **options)

    monkeypatch.setattr(Batch, "relabel", counted)
    model = KMeans(20, init=np.zeros((20, 30))).fit(np.eye(30))
    assert model.cluster_sizes_.min() == 1
    assert len(passes) < 5


def test_float32_subnormals_are_rows_like_any_other(engine):
    X = np.array([[0], [1e-40], [1]], "float32")
    model = KMeans(3, random_state=0).fit(X)
    assert_array_equal(model.cluster_centers_[model.labels_], X)


def test_filling_clusters_ends_when_two_kernels_disagree(monkeypatch):
    """The distances say that a row is far from its centre, and the labels that it is on it."""
    monkeypatch.setattr(kernels, "own_distances", lambda X, *_: np.ones((1, len(X))))
    with pytest.raises(RuntimeError, match="two kernels disagree"):
        from_seeds(column([0, 0, 1]), [0, 1, 5])
