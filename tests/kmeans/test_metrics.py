import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

import gpuclust
from gpuclust import KMeans
from gpuclust.backend import memory
from gpuclust.kmeans import refine
from gpuclust.kmeans.geometry import GEOMETRIES
from tests import naive
from tests.shapes import column

FITS = [("lloyd", 24_000), ("auto", 24_000), ("auto", 90)]


def fitted(X, metric, monkeypatch, algorithm, sample_rows):
    monkeypatch.setattr(refine, "SAMPLE_ROWS", sample_rows)
    model = KMeans(5, metric=metric, algorithm=algorithm, n_init=2, random_state=0).fit(X)
    distances = naive.distances(X, model.cluster_centers_, metric)
    assert model.converged_
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert_array_equal(model.labels_, model.predict(X))
    assert_allclose([model.inertia_, -model.score(X)], distances.min(axis=1).sum(), 1e-12)
    assert_allclose(model.transform(X), distances, 1e-5)
    clusters = [X[model.labels_ == c].astype("float64") for c in range(5)]
    assert_allclose(model.withinss_, [rows.var(axis=0).sum() * len(rows) for rows in clusters])
    assert_allclose(model.totss_, X.var(axis=0, dtype="float64").sum() * len(X))
    return model, clusters


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("how", FITS)
def test_cosine_centres_are_unit_means_of_unit_rows(engine, rng, monkeypatch, dtype, how):
    X = (rng.normal(size=(250, 4)) * rng.lognormal(size=(250, 1))).astype(dtype)
    model, clusters = fitted(X, "cosine", monkeypatch, *how)
    for centre, rows in zip(model.cluster_centers_, clusters, strict=True):
        total = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).sum(axis=0)
        assert_allclose(centre, total / np.linalg.norm(total), atol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("how", FITS)
def test_cityblock_centres_are_medians(engine, rng, monkeypatch, how):
    model, clusters = fitted(rng.standard_t(3, (250, 3)), "cityblock", monkeypatch, *how)
    assert_array_equal(model.cluster_centers_, [np.median(rows, axis=0) for rows in clusters])


@pytest.mark.parametrize("metric", ["cosine", "cityblock"])
def test_weights_are_repeats(engine, rng, metric):
    X, weights = rng.normal(size=(120, 3)), rng.integers(4, size=120)
    weighted = KMeans(4, init=X[:4], metric=metric).fit(X, sample_weight=weights)
    repeated = KMeans(4, init=X[:4], metric=metric).fit(X.repeat(weights, axis=0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-15)
    assert_allclose(weighted.inertia_, repeated.inertia_)


def test_cosine_with_no_room_for_unit_rows(engine, rng, monkeypatch):
    X = rng.normal(size=(300, 4))
    expected = KMeans(4, init=X[:4], metric="cosine").fit(X)
    monkeypatch.setattr(memory, "is_free", lambda *_: False)
    with gpuclust.config(memory_limit=5000):
        found = KMeans(4, init=X[:4], metric="cosine").fit(X)
    assert_array_equal(found.cluster_centers_, expected.cluster_centers_)


def test_cosine_hard_cases(engine):
    assert KMeans(1, metric="cosine").fit(column([1, -1])).inertia_ == 2
    with pytest.warns(ConvergenceWarning, match="2 distinct directions"):
        KMeans(3, metric="cosine", random_state=0).fit(
            np.float32([[1, 3], [7, 21], [-1, 1], [-3, 3]])
        )


@pytest.mark.parametrize("geometry", GEOMETRIES.values(), ids=GEOMETRIES)
def test_a_geometry_can_be_sent_to_a_worker(geometry):
    assert pickle.loads(pickle.dumps(geometry)) is geometry
