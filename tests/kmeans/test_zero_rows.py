"""Under cosine, a row of zeros has no influence, gets the label -1, and is counted in a warning."""

from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gpuclust
from gpuclust import KMeans, MiniBatchKMeans
from gpuclust.backend.arrays import to_host
from gpuclust.kmeans import refine

ZERO = [0, 7, 8, 119]


@pytest.fixture
def X(rng):
    X = rng.random((120, 6)) * (rng.random((120, 6)) < 0.4)
    X[np.arange(120), rng.integers(3, size=120)] += 2
    X[ZERO] = 0
    return X


@contextmanager
def one_warning(match="4 rows are all zeros"):
    with pytest.warns(UserWarning, match=match) as caught:
        yield
    (warning,) = caught
    assert not warning.filename.startswith(gpuclust.__path__[0])


def check_against_the_fit_without_them(model, X, weights=None, **options):
    others = np.delete(X, ZERO, axis=0)
    weights = None if weights is None else np.delete(weights, ZERO)
    expected = KMeans(3, metric="cosine", random_state=0, **options).fit(others, None, weights)
    labels = to_host(model.labels_)
    assert_array_equal(np.flatnonzero(labels == -1), ZERO)
    assert_array_equal(np.delete(labels, ZERO), expected.labels_)
    assert_array_equal(to_host(model.cluster_sizes_), expected.cluster_sizes_)
    for name in ("cluster_centers_", "withinss_"):
        assert_allclose(to_host(getattr(model, name)), getattr(expected, name), rtol=1e-12)
    assert (model.inertia_, model.totss_) == pytest.approx((expected.inertia_, expected.totss_))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("algorithm", ["auto", "lloyd"])
def test_the_fit_is_that_of_the_other_rows(engine, rng, X, algorithm, weighted):
    weights = rng.random(len(X)) if weighted else None
    model = KMeans(3, metric="cosine", algorithm=algorithm, random_state=0)
    with one_warning():
        model.fit(engine.asarray(X), sample_weight=weights)
    check_against_the_fit_without_them(model, X, weights, algorithm=algorithm)
    with one_warning():
        assert_array_equal(to_host(model.predict(engine.asarray(X))), to_host(model.labels_))
    assert_array_equal(to_host(model.transform(engine.asarray(X)))[ZERO], 1)


@pytest.mark.parametrize("kind", ["sparse", "wide", "file", "integers"])
def test_each_kind_of_input(X, tmp_path, kind):
    if kind == "wide":
        X = np.pad(X, [(0, 0), (0, 40_000)])
    if kind == "integers":
        X = np.round(10 * X)
    np.save(tmp_path / "X.npy", X[:, :6])
    given = {"file": tmp_path / "X.npy", "integers": X.astype("uint8")}.get(kind)
    given = sparse.csr_array(X) if given is None else given
    model = KMeans(3, metric="cosine", random_state=0)
    with gpuclust.config(memory_limit=2000 if kind == "file" else None):
        with one_warning():
            distances = model.fit_transform(given)
        with one_warning():
            assert_array_equal(model.predict(given), model.labels_)
        assert_allclose(model.distances(given), distances.min(axis=1), atol=1e-12)
        assert model.score(given) == pytest.approx(-model.inertia_)
    assert_array_equal(distances[ZERO], 1)
    check_against_the_fit_without_them(model, X)


def test_a_sample_and_mini_batches_leave_them_out(rng, monkeypatch):
    monkeypatch.setattr(refine, "SAMPLE_ROWS", 100)
    X = np.eye(3).repeat(1000, axis=0) + 0.05 * rng.normal(size=(3000, 3))
    X[::2] = 0
    with one_warning("1,500 rows are"):
        assert KMeans(3, metric="cosine").fit(X).cluster_sizes_.tolist() == [500] * 3


@pytest.mark.parametrize("compute_labels", [True, False])
def test_mini_batch_fits(engine, X, compute_labels):
    model = MiniBatchKMeans(3, metric="cosine", compute_labels=compute_labels, random_state=0)
    with one_warning():
        labels = to_host(model.fit_predict(engine.asarray(X)))
    assert_array_equal(np.flatnonzero(labels == -1), ZERO)
    assert_allclose(np.linalg.norm(to_host(model.cluster_centers_), axis=1), 1)


def test_a_batch_of_nothing_but_zeros_changes_nothing(X):
    model = MiniBatchKMeans(3, metric="cosine", random_state=0)
    with one_warning():
        model.partial_fit(X)
    centres, masses = model.cluster_centers_, model.masses_
    assert masses.sum() == len(X) - len(ZERO)
    with one_warning("1 row is all zeros"):
        model.partial_fit(X[:1])
    assert model.labels_.tolist() == [-1]
    assert_allclose(model.cluster_centers_, centres)
    assert_array_equal(model.masses_, masses)


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
@pytest.mark.parametrize("directions", [0, 1])
def test_too_few_other_rows_are_refused(kind, directions):
    X = np.zeros((5, 2))
    X[:directions] = 1
    with pytest.raises(ValueError, match=f"n_samples={directions} .* rows that are all zeros do"):
        kind(2, metric="cosine").fit(X)


def test_the_scores_take_such_labels(X):
    with one_warning():
        labels = KMeans(3, metric="cosine", random_state=0).fit_predict(X)
    others = labels >= 0
    expected = gpuclust.silhouette_score(X[others], labels[others], metric="cosine")
    assert gpuclust.silhouette_score(X, labels, metric="cosine") == pytest.approx(expected)


def test_a_tree_still_names_the_row(X):
    with pytest.raises(ValueError, match="Row 0 of X is all zeros"):
        gpuclust.approximate_linkage(X, "average", "cosine", n_centres=5)
