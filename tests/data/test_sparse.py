import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster

import gpuclust


def terms(rng, n=400, d=60, dtype="float64"):
    X = rng.random((n, d)) * (rng.random((n, d)) < 0.1)
    X[np.arange(n), rng.integers(4, size=n)] += 1
    return X.astype(dtype)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("options", [{}, {"algorithm": "lloyd", "n_init": 3}, {"init": "random"}])
def test_it_gives_the_dense_fit(rng, same_fit, metric, dtype, options):
    X, weights = terms(rng, dtype=dtype), rng.integers(3, size=400)
    model, dense = same_fit(sparse.csr_array(X), X, weights, metric=metric, **options)
    distances = cdist(X, dense.cluster_centers_, metric)
    assert model.transform(sparse.csr_array(X)) == pytest.approx(distances, rel=1e-5, abs=1e-7)
    assert model.distances(sparse.csr_array(X)) == pytest.approx(distances.min(1), rel=1e-5)
    assert model.score(sparse.csr_array(X)) == pytest.approx(dense.score(X))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", [gpuclust.KMeans, gpuclust.MiniBatchKMeans])
@pytest.mark.parametrize("wide", [False, True])
def test_every_backend_gives_the_same_fit(engine, rng, monkeypatch, kind, metric, wide):
    if wide:
        monkeypatch.setattr("gpuclust.data.sparse._SAMPLE_BYTES", 0)
    X = sparse.csr_array(terms(rng, 90, 14, "float32").round())  # whose distances often tie
    weights = rng.integers(3, size=90) if wide else None

    def results():
        model = kind(3, metric=metric, max_iter=4, random_state=0).fit(X, sample_weight=weights)
        return model.labels_, model.cluster_centers_, model.transform(X), model.inertia_

    found = results()
    with gpuclust.config(backend="numpy", kernels="tuned"):
        expected = results()
    assert np.array_equal(found[0], expected[0])
    assert np.array_equal(found[1], expected[1])
    assert found[2] == pytest.approx(expected[2], rel=1e-6)
    assert found[3] == pytest.approx(expected[3], rel=1e-12)


@given(st.integers(0, 2**31), st.sampled_from([0.0, 1e9]))
def test_ties_and_far_rows_are_decided_as_for_dense_rows(seed, offset):
    rng = np.random.default_rng(seed)
    X = rng.integers(1, 3, size=(60, 9)) * (rng.random((60, 9)) < 0.25) * 0.1
    X[:, 4] += offset
    model = gpuclust.KMeans(7, init=X[:7], max_iter=1).fit(X)
    for centres in model.cluster_centers_, X[:7]:
        model.cluster_centers_ = centres
        squares = sum((X[:, None, j] - centres[:, j]) ** 2 for j in range(9))
        assert np.array_equal(model.predict(sparse.csr_array(X)), squares.argmin(axis=1))
        assert model.transform(sparse.csr_array(X)) == pytest.approx(squares**0.5, rel=1e-10, abs=0)


def test_any_format_with_repeats_and_whole_numbers_is_taken_and_left_alone(rng, same_fit):
    columns, counts = rng.integers(12, size=600), np.ones(600, dtype="int8")
    unsorted = sparse.csr_matrix((counts, columns, np.arange(0, 601, 6)), (100, 12))
    before = unsorted.indices.copy()
    for X in unsorted, unsorted.tocoo(), unsorted.tocsc():
        same_fit(X, unsorted.toarray())
    assert np.array_equal(unsorted.indices, before)


@pytest.mark.parametrize("kind", [gpuclust.KMeans, gpuclust.MiniBatchKMeans])
def test_wide_rows_are_never_made_dense(rng, kind):
    n, d = 3000, 20_000
    topic = rng.integers(3, size=n)
    columns = np.c_[topic, rng.integers(3, d, size=(n, 9))]
    values = np.tile([3.0] + 9 * [0.3], n)
    X = sparse.csr_array((values, columns.ravel(), np.arange(0, 10 * n + 1, 10)), (n, d))
    kind(3, random_state=0).fit(X[:300])
    tracemalloc.start()
    model = kind(3, random_state=0).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n * d / 20
    assert len(set(zip(topic, model.labels_, strict=True))) == 3


def test_it_follows_scikit_learn_from_the_same_seeds(rng):
    X = sparse.csr_array(terms(rng))
    options = {"init": X[:5].toarray(), "n_init": 1, "tol": 0}
    ours, theirs = gpuclust.KMeans(5, **options).fit(X), cluster.KMeans(5, **options).fit(X)
    assert np.array_equal(ours.labels_, theirs.labels_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


def test_bad_input_is_named(rng):
    X = terms(rng)
    with pytest.raises(ValueError, match="not 'cityblock'"):
        gpuclust.KMeans(3, metric="cityblock").fit(sparse.csr_array(X))
    X[8, 0] = np.nan
    with pytest.raises(ValueError, match="NaN at row 8, column 0"):
        gpuclust.KMeans(3).fit(sparse.csr_array(X))
    with pytest.raises(ValueError, match="too few rows"):
        gpuclust.KMeans(3).fit(sparse.csr_array((0, 4)))
    with pytest.raises(ValueError, match="must be < 2"):
        gpuclust.KMeans(1).fit(sparse.csr_array(([1.0], [5], [0, 1]), (1, 2)))


def test_wide_rows_get_the_search_too(rng):
    """Of one-hot rows, the commonest categories deserve the centres, which k-means++ misses."""
    categories = rng.zipf(1.3, 6000) % 3000
    X = sparse.csr_array((np.ones(6000), categories, np.arange(6001)), (6000, 3000))
    rest = np.sort(np.bincount(categories))[:-11]
    least = rest.sum() - (rest**2).sum() / rest.sum()
    assert gpuclust.KMeans(12, random_state=0).fit(X).inertia_ < 1.03 * least
    assert gpuclust.KMeans(12, algorithm="lloyd", random_state=0).fit(X).inertia_ > 1.03 * least


def test_the_search_finds_every_topic_of_wide_rows(rng):
    """A new centre on a document, or near one, would win no other document."""
    n, d, k = 3000, 20_000, 15
    topics = rng.integers(k, size=n)
    words = np.c_[
        10 * topics[:, None] + rng.integers(10, size=(n, 6)), rng.integers(d, size=(n, 30))
    ]
    X = sparse.csr_array((np.ones(words.size), words.ravel(), 36 * np.arange(n + 1)), (n, d))
    for metric in ("euclidean", "cosine"):
        labels = gpuclust.KMeans(k, metric=metric, random_state=0).fit_predict(X)
        assert len(set(zip(topics, labels, strict=True))) == k


@pytest.mark.parametrize("k", [1, 8, 9, 17, 24, 25, 57])
def test_any_number_of_centres_in_whole_and_partial_vectors(engine, rng, k):
    dense = rng.integers(4, size=(150, 40)) * (rng.random((150, 40)) < 0.1) * 1.0  # with many ties
    model = gpuclust.KMeans(k)
    model.cluster_centers_ = dense[:k]
    squares = ((dense[:, None] - dense[:k]) ** 2).sum(axis=2)
    X = sparse.csr_array(dense)
    assert model.predict(X).tolist() == squares.argmin(axis=1).tolist()
    np.testing.assert_allclose(model.transform(X) ** 2, squares, rtol=1e-12)
