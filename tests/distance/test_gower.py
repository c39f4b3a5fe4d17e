"""Gower's distance on mixed tables. The expected values are those of R 4.5.3 and cluster 2.1.8."""

import pickle
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn import metrics

import gpuclust
from gpuclust import cdist, pdist
from gpuclust.distance.rows import read_rows

SIZES = ["XS", "S", "M", "L", "XL"]
DAYS = ["2020-01-15", "2021-06-01", None, "2019-11-30", "2023-02-28", "2020-01-15"]
PEOPLE = {
    "age": [23, 45, None, 31, 62, 45],
    "income": [1200.5, None, 800, 3100.25, 2750, 990],
    "rooms": [3, 3, 3, 3, None, 3],
    "region": ["north", "south", "south", None, "east", "north"],
    "size": ["S", "XL", "M", None, "S", "XL"],
    "member": [True, False, False, True, None, False],
    "joined": [day and date.fromisoformat(day) for day in DAYS],
}
# daisy(people, metric="gower"), with `size` ordered and `joined` as a number.
DAISY = [
    0.66470287254435645, 0.50148896859037051, 0.21396050604966049, 0.72696731952113869,
    0.37937347947129491, 0.22222222222222224, 0.45546871621913781, 0.74324923249881092,
    0.28482293423271499, 0.66666666666666663, 0.72702242509872128, 0.43731659602217154,
    0.64904595096965501, 0.46303209525819139, 0.83244916513992595,
]  # fmt: skip
# The pairs that change if `member` is a factor, and their new distances.
MEMBER_AS_FACTOR = {5: 0.16666666666666669, 8: 0.23735244519392917, 11: 0.34985327681773726}


def in_pandas():
    return pd.DataFrame(PEOPLE).astype({"size": pd.CategoricalDtype(SIZES, ordered=True)})


def in_polars():
    return pl.DataFrame(PEOPLE, schema_overrides={"size": pl.Enum(SIZES), "income": pl.Float64})


def in_arrow():
    table = pa.Table.from_pandas(in_pandas())
    return pa.concat_tables([table[:2], table[2:]])


FRAMES = {
    "pandas": in_pandas,
    "pandas, typed": lambda: in_pandas().astype(
        {"age": "Int64", "region": "category", "member": "boolean", "joined": "datetime64[ns]"}
    ),
    "pandas on Arrow": lambda: in_arrow().to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": in_polars,
    "Polars, typed": lambda: in_polars().cast({"region": pl.Categorical, "joined": pl.Datetime}),
    "Arrow": in_arrow,
    "Arrow batch": lambda: pa.RecordBatch.from_pandas(in_pandas()),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_every_kind_of_frame_agrees_with_daisy(kind):
    people = FRAMES[kind]()
    assert_allclose(pdist(people, "gower"), DAISY, 1e-14)
    assert_allclose(cdist(people, in_polars(), "gower"), squareform(DAISY), 1e-14)


def test_every_engine_agrees_with_daisy(engine):
    found = gpuclust.pairwise_distances(in_pandas(), metric="gower")
    assert_allclose(squareform(found, checks=True), DAISY, 1e-14)


def test_booleans_as_categories_count_when_both_are_false():
    expected = [MEMBER_AS_FACTOR.get(pair, distance) for pair, distance in enumerate(DAISY)]
    assert_allclose(pdist(in_pandas().astype({"member": "category"}), "gower"), expected, 1e-14)


def test_booleans_alone_give_jaccards_distance(rng):
    flags = rng.random((20, 4)) < 0.3
    assert (~flags.any(axis=1)).sum() > 1
    assert_allclose(pdist(pd.DataFrame(flags), "gower"), pdist(flags, "jaccard"))


@pytest.mark.parametrize(
    ("file", "separator", "total", "last_heights"),
    [
        ("penguins.csv", ",", 23819.615033825805, [0.42709547587771762, 0.53114931506690011]),
        ("bank.csv", ";", 3255045.0150379962, [0.4594243650899057, 0.47523808736646822]),
    ],
)
def test_real_tables_agree_with_daisy_and_hclust(shared_data, file, separator, total, last_heights):
    table = pd.read_csv(shared_data / "tables" / file, sep=separator)
    assert_allclose(pdist(table, "gower").sum(), total, 1e-12)
    assert_allclose(gpuclust.linkage(table, "average", "gower")[-2:, 2], last_heights, 1e-12)


@pytest.mark.parametrize("kind", ["pandas", "Polars", "Arrow"])
def test_a_frame_goes_wherever_a_metric_does(kind):
    people = FRAMES[kind]()
    D = squareform(DAISY)
    Z = gpuclust.linkage(people, "average", "gower")
    assert_allclose(Z, hierarchy.average(DAISY))
    assert_allclose(
        gpuclust.linkage(people, "average", "gower", optimal_ordering=True),
        gpuclust.optimal_leaf_ordering(Z, np.array(DAISY)),
    )
    correlation = gpuclust.cophenetic_correlation(Z, people, "gower")
    assert_allclose(correlation, hierarchy.cophenet(Z, DAISY)[0])
    assert_array_equal(gpuclust.nearest(people, metric="gower")[0][:, 0], D.argsort()[:, 1])
    assert gpuclust.deduplicate(people, radius=0.25, metric="gower").tolist() == [0, 1, 1, 0, 4, 5]
    model = gpuclust.AgglomerativeClustering(2, metric="gower", linkage="average").fit(people)
    assert model.feature_names_in_.tolist() == list(PEOPLE)
    expected = metrics.silhouette_score(D, model.labels_, metric="precomputed")
    assert_allclose(gpuclust.silhouette_score(people, model.labels_, metric="gower"), expected)


def test_two_frames_share_their_ranges_and_categories():
    people = in_pandas()
    first = people[:2].astype({"region": "category"})
    second = people[2:].astype({"region": "category"})
    assert_allclose(cdist(first, second, "gower"), squareform(DAISY)[:2, 2:], 1e-14)


def test_a_kept_encoding_places_new_rows():
    known = read_rows([in_pandas()[["age", "region", "size"]]], "gower", {})
    read = partial(
        read_rows, name="gower", options={}, encoding=pickle.loads(pickle.dumps(known.encoding))
    )
    new = pl.DataFrame({"age": [62, 10**9], "region": ["east", "west"], "size": ["M", None]})
    assert_array_equal(read([new]).X, [[1, 2, 1 / 3], [2, 3, np.nan]])
    only_gaps = pd.DataFrame({"age": [None], "region": [np.nan], "size": ["S"]})
    assert_array_equal(read([only_gaps]).X, [[np.nan, np.nan, 0]])


@pytest.mark.parametrize(
    "cells",
    [
        [1.7e15 + step for step in (0, 1, 4)],
        [Decimal("1.5"), Decimal("2"), Decimal("3.5")],
        [timedelta(seconds=step) for step in (0, 1, 4)],
        [time(9), time(10), time(13)],
        [datetime(2024, 1, 1, 9 + step, tzinfo=timezone(timedelta(hours=2))) for step in (0, 1, 4)],
    ],
)
def test_all_that_has_a_range_is_scaled_by_it(cells):
    objects = np.array(cells, object)[:, None]
    for frame in (pd.DataFrame, pl.DataFrame, pa.table):
        assert cdist(frame({"a": cells}), objects, "gower")[0].tolist() == [0, 0.25, 1]
        with_a_gap = frame({"a": [*cells, None], "b": ["same"] * 4})
        assert pdist(with_a_gap, "gower")[:3].tolist() == [0.125, 0.5, 0]


def test_an_array_of_objects_is_read_cell_by_cell():
    people = in_pandas().drop(columns="size").convert_dtypes()
    assert_array_equal(pdist(people.to_numpy(), "gower"), pdist(people, "gower"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop(columns="age"), "Y has 6 columns, where 7"),
        (lambda X: X.rename(columns={"age": "years"}), "'years' where 'age' is expected"),
        (lambda X: X.assign(age="old"), "'age' holds numbers in one table and categories"),
        (lambda X: X.assign(size="XXL"), "'size' holds 'XXL', which has no place"),
        (lambda X: X.assign(age=[1, 2, 3, "4", 5, 6]), "'age' mixes values such as 6 and '4'"),
        (lambda X: X.assign(age=[[1]] * 6), "'age' holds lists"),
        (lambda X: X.assign(age=np.inf), "Y contains infinity at row 0, column 'age'"),
        (lambda X: X.assign(age=[-1e308, 1e308] * 3), "range of column 'age' overflows"),
        (lambda X: X["age"], "Expected a 2D array"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        cdist(in_pandas(), change(in_pandas()), "gower")


def test_another_metric_points_to_gower():
    with pytest.raises(ValueError, match=r"'north' at row 0, column 1.*gower"):
        pdist(in_pandas()[["rooms", "region"]].dropna())
