import pickle
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gpuclust import KMeans, kmeans_plusplus
from gpuclust.backend.arrays import to_host
from tests import naive
from tests.conftest import forget_devices


def test_results_are_the_kind_of_the_input_which_is_untouched(engine, rng):
    host = rng.normal(size=(80, 3)).astype("float32")
    X = engine.asarray(host.copy())
    model = KMeans(4, random_state=0).fit(X)
    for result in (model.labels_, model.cluster_centers_, model.predict(X), model.transform(X)):
        assert isinstance(result, engine.ndarray)
    squared = naive.squared(host, to_host(model.cluster_centers_))
    assert model.transform(host).dtype == "float32"
    assert_allclose(model.transform(host), np.sqrt(squared), 1e-5)
    assert_allclose(model.score(X), -squared.min(axis=1).sum(), 1e-12)
    assert_array_equal(to_host(X), host)


def test_a_model_fitted_on_a_gpu_predicts_without_one(fake_cupy, monkeypatch, rng):
    X = rng.normal(size=(60, 2))
    model = KMeans(3, random_state=0, backend="cupy").fit(fake_cupy.asarray(X))
    stored, labels = pickle.dumps(model), model.labels_.get()
    monkeypatch.setitem(sys.modules, "cupy", None)
    forget_devices()
    assert_array_equal(pickle.loads(stored).predict(X), labels)


def test_in_a_pipeline_with_named_columns(rng):
    table = pd.DataFrame(rng.normal(size=(50, 2)), columns=["a", "b"])
    pipeline = make_pipeline(StandardScaler(), KMeans(2, random_state=0))
    found = pipeline.set_output(transform="pandas").fit_transform(table)
    assert list(found.columns) == ["kmeans0", "kmeans1"]
    assert_array_equal(found.to_numpy().argmin(axis=1), pipeline.predict(table))
    with pytest.raises(ValueError, match="same order"):
        pipeline[-1].predict(table[["b", "a"]])


def test_seeds_are_scikit_learns(engine, rng):
    X, weights = rng.normal(size=(900, 5)), rng.integers(3, size=900)
    centres, rows = kmeans_plusplus(X, 12, sample_weight=weights, random_state=4)
    expected = sklearn.cluster.kmeans_plusplus(X, 12, sample_weight=weights, random_state=4)[1]
    assert_array_equal(rows, expected)
    assert_array_equal(centres, X[rows])


def test_a_callable_gives_the_seeds(rng):
    X = rng.normal(size=(50, 2))
    model = KMeans(3, init=lambda X, k, random_state: X[:k], algorithm="lloyd").fit(X)
    assert_array_equal(model.labels_, naive.lloyd(X, X[:3])[1])
    assert len(model.restart_inertias_) == 10


@pytest.mark.parametrize(
    ("options", "X", "weights", "message"),
    [
        ({}, [[1, 2], [np.inf, 4]], None, "infinity at row 1, column 0"),
        ({}, pd.DataFrame({"a": [1, 2], "b": ["3", "four"]}), None, "'four' at row 1, column 1"),
        (
            {},
            pd.DataFrame({"a": [1, 2], "b": pd.array([3, None], "Int64")}),
            None,
            "row 1, column 1",
        ),
        ({}, np.empty((0, 2)), None, "too few rows: 0"),
        ({}, [[1.0]], None, "n_samples=1 should be >= n_clusters=2"),
        ({}, [[0], [1e200]], None, "overflows"),
        ({}, [[0], [4]], [3, -1], "Negative values in sample_weight: row 1"),
        ({}, [[0], [4]], [1, 0], "Too few rows of non-zero weight"),
        ({}, [[0], [4]], [1], "one value per row"),
        ({"init": [[0]]}, [[0], [4]], None, "shape of the initial centers"),
        ({"init": [[0], [np.nan]]}, [[0], [4]], None, "init.* NaN at row 1"),
        ({"init": "best"}, [[0], [4]], None, "init must be one of"),
        ({"tol": -1}, [[0], [4]], None, "tol must be"),
        ({"n_init": 0}, [[0], [4]], None, "n_init must be"),
        ({"backend": "gpu"}, [[0], [4]], None, "backend must be one of"),
    ],
)
def test_bad_input_is_named(options, X, weights, message):
    with pytest.raises(ValueError, match=message):
        KMeans(2, **options).fit(X, sample_weight=weights)
