import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpuclust import KMeans, MiniBatchKMeans
from tests import naive
from tests.shapes import column


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_it_comes_near_the_exact_fit_with_exact_labels(engine, rng, metric):
    X = 5 * rng.normal(size=(12, 6)).repeat(400, axis=0) + rng.normal(size=(4800, 6))
    model = MiniBatchKMeans(12, metric=metric, random_state=0).fit(X)
    assert model.inertia_ < 1.01 * KMeans(12, metric=metric, random_state=0).fit(X).inertia_
    assert_array_equal(model.labels_, naive.distances(X, model.cluster_centers_, metric).argmin(1))
    assert_allclose(model.inertia_, -model.score(X))


def test_idle_centres_are_put_to_use_unless_asked_not_to(engine, rng):
    X = rng.normal(size=(6000, 2))
    seeds = np.vstack([X[:7], [[90, 90]]])
    for ratio, used in ((0.01, 8), (0, 7)):
        model = MiniBatchKMeans(8, init=seeds, reassignment_ratio=ratio, random_state=0).fit(X)
        assert np.count_nonzero(model.cluster_sizes_) == used


def test_partial_fit_keeps_weighted_running_means(engine):
    model = MiniBatchKMeans(2, init=column([0, 10])).partial_fit(column([1, 3, 9]))
    model.partial_fit(column([8]).astype("float32") / 2, sample_weight=[6])
    assert model.cluster_centers_.tolist() == [[3.5], [9]]
    assert (model.n_steps_, model.labels_.tolist(), model.inertia_) == (2, [0], 1.5)


def test_the_length_of_a_run(rng):
    X = rng.normal(size=(1000, 2))
    model = MiniBatchKMeans(3, max_iter=7, batch_size=100, max_no_improvement=None).fit(X)
    assert (model.n_iter_, model.n_steps_) == (7, 70)
    model.set_params(max_no_improvement=10, compute_labels=False).fit(X)
    assert (model.n_iter_, hasattr(model, "labels_")) == (3, False)


@pytest.mark.parametrize("options", [{"metric": "cityblock"}, {"max_iter": 0}, {"batch_size": 0.5}])
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        MiniBatchKMeans(2, **options).fit(column([1, 2, 3]))


def test_a_float32_batch_does_not_round_a_float64_model():
    seeds = 1.7e9 + column([0.5, 10.5])
    model = MiniBatchKMeans(2, init=seeds).partial_fit(seeds).partial_fit(np.float32([[1.7e9]]))
    assert (model.cluster_centers_ - 1.7e9).tolist() == [[0.25], [10.5]]
