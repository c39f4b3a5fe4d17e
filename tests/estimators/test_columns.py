"""The estimators keep scikit-learn's conventions for columns, for every kind of table."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn.cluster
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency

import gpuclust

ESTIMATORS = ["KMeans", "MiniBatchKMeans", "AgglomerativeClustering"]


def table(names):
    """A pandas frame with these columns, or an array with this many."""
    if isinstance(names, int):
        return np.arange(4.0 * names).reshape(4, names)
    return pd.DataFrame(table(len(names)), columns=list(names))


def complaints(estimator, fitted_on, given):
    estimator.fit(table(fitted_on))
    errors = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            estimator.predict(table(given))
        except ValueError as error:
            errors.append(str(error))
    return [str(w.message) for w in caught if w.category is UserWarning] + errors


@pytest.mark.parametrize(
    ("fitted_on", "given", "expected"),
    [
        ("ab", "ab", 0),
        ([0, 1], [1, 0], 0),
        ("ab", "ba", 1),
        ("ab", "a", 1),
        ("ab", "abc", 1),
        ("abcdefg", "hijklmn", 1),
        ("ab", 2, 1),
        (2, "ab", 1),
        (2, 3, 1),
        ("ab", 3, 2),
    ],
)
def test_the_complaints_are_scikit_learns(fitted_on, given, expected):
    ours = complaints(gpuclust.KMeans(2), fitted_on, given)
    assert ours == complaints(sklearn.cluster.KMeans(2), fitted_on, given)
    assert len(ours) == expected


@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learns_check_of_column_names(name):
    check_dataframe_column_names_consistency(name, getattr(gpuclust, name)())


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_names_are_read_from_any_table_and_forgotten_with_it(name, kind):
    model = getattr(gpuclust, name)(2).fit(kind({"x": [0.0, 1, 9], "y": [0.0, 1, 9]}))
    assert model.feature_names_in_.tolist() == ["x", "y"]
    assert model.feature_names_in_.dtype == object
    assert not hasattr(model.fit(table(3)), "feature_names_in_")
    assert model.n_features_in_ == 3


def test_an_arrow_table_is_held_to_the_names_of_a_frame():
    model = gpuclust.KMeans(2).fit(table("ab"))
    with pytest.raises(ValueError, match="same order"):
        model.predict(pa.table({"b": [0.0], "a": [1.0]}))


def test_names_of_mixed_types_are_refused():
    with pytest.raises(TypeError, match="all input features have string names"):
        gpuclust.KMeans(2).fit(table(["a", 1]))


def test_later_batches_keep_the_names_of_the_first():
    model = gpuclust.MiniBatchKMeans(2).partial_fit(table("ab"))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.partial_fit(table(2))
    assert model.feature_names_in_.tolist() == ["a", "b"]
