import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import metrics

import gpuclust
from gpuclust import silhouette_samples, silhouette_score
from gpuclust.backend.arrays import to_host
from tests.shapes import column


def reference(distances, labels):
    return metrics.silhouette_samples(distances, labels, metric="precomputed")


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_worked_by_hand(engine, offset):
    X = offset + column([0, 1, 2, 10, 11, 12])
    half = [9.5 / 11, 9 / 10, 7.5 / 9]
    assert_allclose(silhouette_samples(X, list("aaabbb")), half + half[::-1], rtol=1e-13)
    assert silhouette_score(X, list("aaabbb")) == pytest.approx(0.8656565657, abs=1e-10)


@pytest.mark.parametrize(
    "metric", ["euclidean", "cityblock", "cosine", "canberra", "seuclidean", "mahalanobis"]
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_any_metric_in_slabs(engine, rng, metric, dtype):
    X, labels = rng.normal(size=(70, 5)).astype(dtype), rng.integers(6, size=70)
    labels[7] = 9
    with gpuclust.config(memory_limit=8000):
        found = silhouette_samples(X, labels, metric=metric)
    assert_allclose(
        found, reference(squareform(pdist(X.astype(float), metric)), labels), atol=1e-12
    )
    assert found[7] == 0


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=4, max_size=40))
def test_ties_and_equal_rows(engine, pairs):
    X, labels = np.array([(0, 0), (0, 0), (0, 1), *pairs]).T
    assert_allclose(
        silhouette_samples(column(X), labels), reference(abs(X[:, None] - X), labels), atol=1e-14
    )


@pytest.mark.parametrize("shape", [(257, 130), (700, 130), (1901, 3)])
@pytest.mark.parametrize("k", [2, 9, 200])
def test_clusters_that_cross_panels_and_tasks(engine, rng, shape, k):
    X, labels = 1e6 + rng.normal(size=shape), rng.integers(k, size=shape[0])
    found = silhouette_samples(X, labels, backend="numpy")
    assert_allclose(found, reference(squareform(pdist(X)), labels), atol=1e-12)


def test_any_number_of_threads_gives_the_same_bits(rng):
    X, labels = rng.normal(size=(3000, 9)), rng.geometric(0.3, size=3000)
    found = set()
    for threads in (1, 2, 7):
        with gpuclust.config(threads=threads):
            found.add(silhouette_samples(X, labels, backend="numpy").tobytes())
    assert len(found) == 1


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_angles_within_tight_clusters_and_between_copies(engine, rng, metric):
    labels = np.arange(60) % 3
    X = rng.normal(size=9) + 1e-5 * (rng.normal(size=(3, 9))[labels] + rng.normal(size=(60, 9)))
    units = X - X.mean(axis=1, keepdims=True) if metric == "correlation" else X
    units = units / np.linalg.norm(units, axis=1, keepdims=True)
    expected = reference(squareform(pdist(units, "sqeuclidean")), labels)
    assert_allclose(silhouette_samples(X, labels, metric=metric), expected, atol=1e-9)
    assert not silhouette_samples(X[[0] * 60], labels, metric=metric).any()


def test_precomputed_distances_whole_and_sampled(rng):
    X, labels = rng.normal(size=(90, 3)), rng.integers(3, size=90)
    for options in ({}, {"sample_size": 30, "random_state": 1}):
        found = silhouette_score(cdist(X, X), labels, metric="precomputed", **options)
        assert found == pytest.approx(silhouette_score(X, labels, **options), abs=1e-13)


def test_a_device_array_gives_a_device_array(engine):
    found = silhouette_samples(engine.asarray(column([0, 1, 5])), engine.asarray([0, 0, 1]))
    assert isinstance(found, engine.ndarray)


def test_a_sample_misses_no_cluster_and_is_not_swayed_by_a_small_one(engine, rng):
    X = np.vstack([rng.normal(size=(997, 2)), rng.normal(size=(3, 2)) / 100 + [2.5, 0]])
    labels = np.arange(1000) >= 997
    scores = [silhouette_score(X, labels, sample_size=100, random_state=s) for s in range(20)]
    assert np.mean(scores) == pytest.approx(metrics.silhouette_score(X, labels), abs=0.015)
    assert scores[3] == silhouette_score(X, labels, sample_size=100, random_state=3) != scores[4]


def test_memory_does_not_grow_with_the_square(rng):
    X, labels = rng.normal(size=(4000, 2)), np.arange(4000) // 2
    silhouette_score(X[:9], labels[:9])
    tracemalloc.start()
    with gpuclust.config(memory_limit=2_000_000):
        silhouette_score(X, labels, backend="numpy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000


@pytest.mark.parametrize(
    ("X", "labels", "options", "message"),
    [
        (column([0, 1, 2]), [0, 0, 0], {}, "Number of labels is 1"),
        (column([0, 1, 2]), [0, 1, 2], {}, "Number of labels is 3"),
        (column([0, 1, np.nan]), [0, 0, 1], {}, "NaN at row 2"),
        (column([1, 1, 0]), [0, 0, 1], {"metric": "cosine"}, "Row 2 of X is all zeros"),
        (column([1, 1, 0]), [0, 0, 1], {"metric": "braycurtis"}, "rows 2 and 2"),
        (column([0, 1, 2]), [0, 0, 1], {"metric": "precomputed"}, "square"),
        (np.ones((3, 3)), [0, 0, 1], {"metric": "precomputed"}, "diagonal"),
        (np.full((3, 3), np.nan), [0, 0, 1], {"metric": "precomputed"}, "NaN"),
        (column([0, 1, 2]), [0, 0, 1], {"sample_size": 0}, "sample_size"),
    ],
)
def test_bad_input_is_named(X, labels, options, message):
    with pytest.raises(ValueError, match=message):
        silhouette_score(X, labels, **options)


def test_rows_of_zeros_that_k_means_left_out_do_not_count_under_cosine(engine, rng):
    X = rng.normal(size=(30, 4))
    labels = np.arange(30) % 3
    expected = metrics.silhouette_samples(X, labels, metric="cosine")
    with_zeros = engine.asarray(np.vstack([np.zeros((2, 4)), X]))
    labels = np.append([-1, -1], labels)
    widths = silhouette_samples(with_zeros, labels, metric="cosine")
    assert_allclose(to_host(widths), [0, 0, *expected])
    assert_allclose(silhouette_score(with_zeros, labels, metric="cosine"), expected.mean())
