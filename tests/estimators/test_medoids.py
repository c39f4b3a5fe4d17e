import pickle
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import gpuclust
from gpuclust import KMedoids
from tests import naive

PEOPLE = {
    "age": [20.0, 22, 24, 60, None, 64],
    "town": ["Ayr", "Ayr", "Ayr", "Ely", "Ely", "Ely"],
    "joined": [date(2020, 1, day) for day in (1, 2, 3, 20, 21, 28)],
}


def cannot_hold(estimator):
    if estimator.metric == "precomputed":
        passing_rows = "check_clustering", "check_estimators_nan_inf"
        return {
            **dict.fromkeys(passing_rows, "it passes rows where distances are expected"),
            "check_positive_only_tag_during_fit": "the error has other words",
        }
    reason = "the check shuffles the rows, which renumbers the clusters"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [KMedoids(), KMedoids(3, metric="precomputed")], expected_failed_checks=cannot_hold
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def letters_apart(a, b, extra=1):
    return sum(x != y for x, y in zip(a, b, strict=False)) + extra * abs(len(a) - len(b))


def test_a_function_of_words():
    words = ["cat", "cot", "cog", "house", "mouse", "moose"]
    model = KMedoids(2, metric=letters_apart, metric_params={"extra": 2}).fit(words)
    model = pickle.loads(pickle.dumps(model))
    assert model.cluster_centers_.tolist() == ["cot", "mouse"]
    assert model.predict(["dot", "louse"]).tolist() == [0, 1]
    assert model.transform(["cots"]).tolist() == [[2, 4]]


def test_a_function_of_lists_of_any_length():
    baskets = [[1, 2], [1, 2, 3], [2, 3], [7], [7, 8], [7, 9]]
    model = KMedoids(2, metric=lambda a, b: len(set(a) ^ set(b))).fit(baskets)
    assert model.medoid_indices_.tolist() == [1, 3]
    assert model.predict([[1, 3], [7, 6]]).tolist() == [0, 1]


def test_a_function_is_called_about_once_for_each_pair(rng):
    calls = []
    X = rng.normal(size=(100, 2))
    model = KMedoids(3, metric=lambda x, y: calls.append(1) or abs(x - y).sum(), random_state=0)
    expected = KMedoids(3, metric="cityblock", random_state=0).fit(X)
    assert_array_equal(model.fit(X).labels_, expected.labels_)
    assert len(calls) < 0.6 * 100**2


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_mixed_table_keeps_the_ranges_and_categories_of_its_fit(frame):
    model = pickle.loads(pickle.dumps(KMedoids(2, metric="gower").fit(frame(PEOPLE))))
    assert model.medoid_indices_.tolist() == [1, 3]
    assert isinstance(model.cluster_centers_, type(frame(PEOPLE)))
    assert pl.DataFrame(model.cluster_centers_)["town"].to_list() == ["Ayr", "Ely"]
    new = frame({"age": [33.0], "town": ["Rye"], "joined": [date(2020, 1, 2)]})
    assert_allclose(model.transform(new), [[(11 / 44 + 1) / 3, (27 / 44 + 1 + 18 / 27) / 3]])


def test_given_distances_predict_from_the_distances_to_the_rows_of_the_fit(rng):
    X = rng.normal(size=(60, 3))
    D = naive.distances(X, X, "cityblock")
    given = KMedoids(4, metric="precomputed", random_state=0).fit(D[:40, :40])
    from_rows = KMedoids(4, metric="cityblock", random_state=0).fit(X[:40])
    assert given.cluster_centers_ is None
    assert_array_equal(given.predict(D[40:, :40]), from_rows.predict(X[40:]))
    assert_allclose(given.transform(D[40:, :40]), from_rows.transform(X[40:]))
    assert_allclose(cross_val_score(given, D, cv=2), cross_val_score(from_rows, X, cv=2))


def test_results_have_the_precision_of_the_rows_and_leave_them_alone(rng):
    X = (1e5 + rng.normal(size=(50, 3))).astype("float32")
    X.setflags(write=False)
    weights = rng.random(50) * 1e30
    model = KMedoids(3).fit(X, sample_weight=weights)
    assert_array_equal(model.cluster_centers_, X[model.medoid_indices_], strict=True)
    assert model.transform(X).dtype == model.distances(X).dtype == np.float32
    assert_array_equal(model.predict(X.astype("float64")), model.labels_)
    assert model.score(X, sample_weight=weights) == pytest.approx(-model.inertia_, rel=1e-14)


def test_too_few_distinct_rows_give_a_warning_at_the_call():
    with pytest.warns(ConvergenceWarning, match="only 2 rows") as caught:
        model = KMedoids(4).fit([[4], [4], [4], [9], [9], [9]])
    assert caught[0].filename == __file__
    assert model.inertia_ == 0
    assert sorted(model.cluster_sizes_) == [0, 0, 3, 3]


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"n_clusters": 4}, None, "Too few rows: n_samples=3"),
        ({"n_init": 0}, None, "n_init must be"),
        ({"init": "build"}, None, "init must be one of"),
        ({"init": [1, 1]}, None, "2 different rows"),
        ({"init": [[0.0], [1.0]]}, None, "2 different rows"),
        ({"init": [0, 3]}, None, "init names row 3"),
        ({"metric": "nearness"}, None, "Unknown metric 'nearness'"),
        ({"metric": 2}, None, "metric must be a name or a function"),
        ({"metric_params": 2}, None, "metric_params must be a dict"),
        ({"metric": "canberra", "backend": "gpu"}, None, "backend must be"),
        ({"metric": "cosine"}, None, "Row 0 of X is all zeros"),
        ({"metric": "braycurtis"}, None, "gives nan between rows 0 and 0"),
        ({"metric": lambda x, y: (x - y)[0]}, None, "gives -1 between rows 0 and 1"),
        ({"metric": "canberra"}, [[0], [np.nan]], "NaN at row 1, column 0"),
        ({"metric": "precomputed"}, None, "should be square"),
        ({"metric": "precomputed"}, [[1, 0.2], [0.2, 1]], "looks like similarities"),
        ({"metric": "precomputed"}, 1e308 * (1 - np.eye(4)), "overflows"),
    ],
)
def test_bad_input_is_refused_and_leaves_no_fit(options, X, message):
    model = KMedoids(**{"n_clusters": 2} | options)
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1], [5]] if X is None else X)
    assert not hasattr(model, "n_features_in_")


def test_a_file_is_refused(tmp_path):
    np.save(tmp_path / "rows.npy", np.eye(3))
    with pytest.raises(TypeError, match="rows in memory"):
        KMedoids(2).fit(gpuclust.scan(tmp_path / "rows.npy"))


@pytest.mark.parametrize(
    ("metric", "options"),
    [("jaccard", None), ("minkowski", {"p": np.inf}), ("seuclidean", None), ("gower", None)],
)
def test_a_saved_model_measures_as_before(rng, tmp_path, metric, options):
    X = pd.DataFrame(PEOPLE) if metric == "gower" else rng.random((20, 3)).astype("float32")
    X = X > 0.5 if metric == "jaccard" else X
    model = KMedoids(2, metric=metric, metric_params=options, init=np.array([4, 1])).fit(X)
    model.save(tmp_path / "model.json")
    loaded = gpuclust.load_model(tmp_path / "model.json")
    assert_array_equal(loaded.transform(X[2:]), model.transform(X[2:]), strict=True)
    assert loaded.inertia_ == model.inertia_
    assert_array_equal(loaded.fit(X).medoid_indices_, model.medoid_indices_)


def test_what_a_model_file_cannot_hold_is_refused(tmp_path):
    path = tmp_path / "model.json"
    with pytest.raises(ValueError, match="Pickle it"):
        KMedoids(1, metric=letters_apart).fit(["cat"]).save(path)
    KMedoids(2).fit(np.eye(2)).save(path)
    path.write_text(path.read_text().replace('"columns": null', '"columns": ["one"]'))
    with pytest.raises(ValueError, match="one width"):
        gpuclust.load_model(path)
