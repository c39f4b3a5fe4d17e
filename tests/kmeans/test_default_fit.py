import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from gpuclust import KMeans
from gpuclust.data.sources import ArraySource
from gpuclust.kmeans import refine
from gpuclust.kmeans.importance import resampled
from gpuclust.kmeans.sample import drawn_sample
from gpuclust.kmeans.shuffle import Shuffle
from gpuclust.kmeans.space import Space
from tests import naive


def grid_of_blobs(rng, side, each):
    centres = 8.0 * np.indices((side, side)).reshape(2, -1).T
    return centres, centres.repeat(each, axis=0) + rng.normal(size=(side * side * each, 2))


def one_centre_each(truth, found):
    return (
        len(set(naive.labels(found, truth))) == len(set(naive.labels(truth, found))) == len(truth)
    )


@pytest.mark.parametrize("sample_rows", [24_000, 700])
def test_it_finds_every_blob_where_plain_lloyd_does_not(engine, rng, monkeypatch, sample_rows):
    monkeypatch.setattr(refine, "SAMPLE_ROWS", sample_rows)
    truth, X = grid_of_blobs(rng, 6, 60)
    plain = KMeans(36, init="random", n_init=1, algorithm="lloyd", random_state=0).fit(X)
    assert not one_centre_each(truth, plain.cluster_centers_)
    for init in ("k-means++", "random"):
        model = KMeans(36, init=init, n_init=1, random_state=0).fit(X)
        assert one_centre_each(truth, model.cluster_centers_)
        assert model.converged_
        assert_array_equal(model.labels_, naive.lloyd(X, model.cluster_centers_, 1)[1])


@pytest.mark.parametrize("seed", range(6))
def test_it_finds_the_optimum_of_a_tiny_input(seed):
    X = np.random.default_rng(seed).normal(size=(9, 6))
    splits = np.indices((3,) * 9).reshape(9, -1).T[:, :, None] == np.arange(3)
    between = (np.einsum("pik,ij->pkj", splits, X) ** 2).sum(axis=2) / splits.sum(axis=1).clip(1)
    best = (X**2).sum() - between.sum(axis=1).max()
    assert KMeans(3, n_init=5, random_state=0).fit(X).inertia_ == pytest.approx(best)


def test_outliers_that_the_sample_misses_get_their_centres(engine, rng, monkeypatch):
    monkeypatch.setattr(refine, "SAMPLE_ROWS", 100)
    X = rng.normal(size=(8000, 2))
    X[[17, 4000, 4001]] = [[5000, 0], [0, -7000], [0, -7001]]
    assert sorted(KMeans(3, random_state=0).fit(X).cluster_sizes_) == [1, 2, 7997]


def test_an_array_of_seeds_means_plain_lloyd(rng):
    X = rng.normal(size=(400, 2))
    assert_array_equal(KMeans(12, init=X[:12]).fit(X).labels_, naive.lloyd(X, X[:12])[1])


@pytest.mark.parametrize("n", [1, 2, 30, 4096, 100_003])
def test_a_shuffle_visits_each_row_once_and_spreads_evenly(n):
    order = Shuffle(ArraySource(np.zeros((n, 1))), np.random.RandomState(n))
    assert sorted(np.concatenate([order.rows(0, n // 3), order.rows(n // 3, n)])) == list(range(n))
    if n > 1000:
        assert np.diff(np.sort(order.rows(0, 500))).max() < 8 * n / 500


@pytest.mark.parametrize("name", ["s1", "s3", "a3", "d31", "r15", "unbalance"])
def test_one_centre_per_true_cluster_of_the_benchmark_sets(shared_data, name):
    X, labels = (
        np.loadtxt(shared_data / f"points/{name}.{kind}.gz") for kind in ("data", "labels0")
    )
    truth = np.array([X[labels == c].mean(axis=0) for c in np.unique(labels)])
    assert one_centre_each(truth, KMeans(len(truth), random_state=0).fit(X).cluster_centers_)


def test_few_wide_rows_leave_no_cluster_of_one(rng):
    """Such a centre is far from every other row, which would still gain by joining it."""
    X = rng.normal(size=(400, 200))
    model = KMeans(10, random_state=0).fit(X)
    assert model.cluster_sizes_.min() > 10
    assert model.inertia_ < 0.99 * KMeans(10, algorithm="lloyd", random_state=0).fit(X).inertia_


def test_a_thin_sample_of_wide_noise_leaves_no_crowd_of_idle_centres(rng, monkeypatch):
    monkeypatch.setattr(refine, "SAMPLE_ROWS", 1)
    X = rng.normal(size=(10_000, 128))
    model = KMeans(100, random_state=0).fit(X)
    assert (model.cluster_sizes_ < 5).sum() < 5
    assert model.inertia_ < KMeans(100, algorithm="lloyd", random_state=0).fit(X).inertia_


def test_weights_down_to_the_least_float_give_the_optimum():
    X = np.random.default_rng(126).normal(size=(60, 2)) * 10
    weights = np.exp(-2 * (X**2).sum(axis=1))
    model = KMeans(20, random_state=0).fit(X, sample_weight=weights)
    assert np.isfinite(model.cluster_centers_).all()
    assert model.inertia_ < 1e-25


def test_a_few_heavy_rows_are_not_left_out_of_the_sample(rng, monkeypatch):
    monkeypatch.setattr(refine, "SAMPLE_ROWS", 500)
    X, weights = rng.normal(size=(10_000, 20)), np.ones(10_000)
    weights[:10] = 1e5
    model = KMeans(12, random_state=0).fit(X, sample_weight=weights)
    assert len(set(model.labels_[:10])) == 10


@pytest.mark.parametrize("seed", range(8))
def test_more_blobs_than_centres_are_grouped_in_the_best_way(seed):
    rng = np.random.default_rng(seed)
    blobs = 6 * rng.normal(size=(8, 8))
    X = blobs.repeat(100, axis=0) + rng.normal(size=(800, 8))
    means, groupings = X.reshape(8, 100, 8).mean(axis=1), np.indices((4,) * 8).reshape(8, -1).T
    member = groupings[:, :, None] == np.arange(4)
    between = (np.einsum("pik,ij->pkj", member, means) ** 2).sum(axis=2) / member.sum(axis=1).clip(
        1
    )
    best = (X**2).sum() - 100 * between.sum(axis=1).max()
    assert KMeans(4, random_state=0).fit(X).inertia_ < 1.03 * best


@pytest.mark.parametrize("seed", [4, 5])
def test_repeated_rows_with_a_rare_tail_are_no_worse_than_plain_lloyd(seed):
    X = np.random.default_rng(104).poisson(0.02, (200_000, 6))
    assert KMeans(30, random_state=seed).fit(X).inertia_ <= 40.9


def test_small_far_groups_do_not_hide_in_a_wide_cloud(rng, monkeypatch):
    monkeypatch.setattr(refine, "SAMPLE_ROWS", 1000)
    monkeypatch.setattr(refine, "_FREE_WORK", 0)
    X = rng.normal(size=(4000, 40))
    X[:40] += 12 * rng.normal(size=(40, 40))
    assert len(set(KMeans(44, random_state=0).fit_predict(X)[:40])) == 40


def test_a_sampled_outlier_does_not_stand_for_many(rng, monkeypatch):
    """It deserves no centre, but would if it had the weight of ten rows."""
    monkeypatch.setattr(refine, "SAMPLE_ROWS", 400)
    X = rng.normal(size=(4000, 2)) + np.outer(np.arange(4000) % 2, [6, 0])
    X[0] = [0, 100]
    for seed in range(30):
        assert KMeans(2, random_state=seed).fit(X).cluster_sizes_.min() > 1900


@pytest.mark.parametrize("weighted", [False, True])
def test_a_sample_by_importance_estimates_the_cost_of_other_centres(rng, weighted):
    X = rng.lognormal(sigma=2.5, size=(50_000, 2))
    weights = rng.random(len(X)) if weighted else np.ones(len(X))
    space = Space(ArraySource(X, weights if weighted else None), "euclidean")
    random = np.random.RandomState(0)
    sample = resampled(space, drawn_sample(space, 2000, 5, random), X[:5], random)
    assert 1000 < len(sample) < 2500

    def mean_cost(rows, weights, centres):
        return np.average(cdist(rows, centres, "sqeuclidean").min(axis=1), weights=weights)

    for centres in (X[5:10], X[X.sum(axis=1).argsort()[-5000::1000]]):
        estimate = mean_cost(sample.block.X, sample.weights, centres)
        assert estimate == pytest.approx(mean_cost(X, weights, centres), rel=0.03)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("table", [17, 53])
def test_tight_groups_beside_a_wide_one_do_not_share_a_centre(table, seed):
    rng = np.random.default_rng(table)
    means = 5 * rng.normal(size=(8, 20))
    noise = rng.normal(size=(2400, 20)) * np.exp(0.8 * rng.normal(size=8)).repeat(300)[:, None]
    X = means.repeat(300, axis=0) + noise
    from_the_truth = KMeans(8, init=means).fit(X).inertia_
    assert KMeans(8, random_state=seed).fit(X).inertia_ <= 1.01 * from_the_truth
