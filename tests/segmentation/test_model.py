import warnings

import polars as pl
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from tests.segmentation.samples import TRUTH, customers


def test_new_customers_of_the_same_kinds_get_their_segments_without_alarm(result, engine):
    with warnings.catch_warnings(action="error"):
        assert_array_equal(result.model.predict(customers(seed=1))["segment"], TRUTH)


def test_a_row_is_placed_alike_alone_and_among_others(result):
    for row in (0, 299):
        alone = result.model.predict(customers()[row].select(pl.all().name.to_uppercase()))
        assert alone.row(0)[-3:] == result.table.row(row)[-3:]


def test_a_missing_column_is_named(result):
    table = customers().rename({"visits": "visit"})
    with pytest.raises(ValueError, match=r"'visits' \(there is 'visit'\).*`allow_missing=True`"):
        result.model.predict(table)
    with pytest.warns(UserWarning, match="lacks 1 column|fit no segment|Drift") as caught:
        result.model.predict(table, allow_missing=True)
    assert "lacks 1 column" in str(caught[0].message)


def test_unseen_categories_are_reported_and_spelling_is_not():
    model = gpuclust.segment(customers(), features="age,region").model
    table = customers().with_columns(pl.col("region").replace("EU", " eu"))
    table[0, "region"] = "Mars"
    assert model.assign(table).warnings == [
        "region has unseen categories in 1 row, which count as missing: 'Mars'."
    ]


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (pl.col("spend") * 100, "Drift in spend"),
        (pl.col("spend") * 100, "fit no segment well"),
        (pl.when(pl.col("age") < 30).then("spend"), "spend is missing in"),
    ],
)
def test_drift_is_reported(result, change, warning):
    assert warning in " ".join(result.model.assign(customers().with_columns(change)).warnings)


def test_a_changed_mix_is_reported(result):
    assert "went from 17% to 100%" in " ".join(result.model.assign(customers().tail(50)).warnings)


def test_what_settled_an_ambiguity_is_remembered(tmp_path):
    path = tmp_path / "in.csv"
    rows = (f"{1 + j % 9}.{j:03};0{1 + j % 7}/02/2024\n" for j in range(1, 40))
    path.write_text("x;start\n" + "".join(rows))
    with pytest.raises(ValueError, match="`decimal="):
        gpuclust.segment(path)
    with pytest.raises(ValueError, match="`date_order="):
        gpuclust.segment(path, decimal=",", features="x,start")
    first = gpuclust.segment(path, decimal=",", date_order="dmy", features="x,start", k=2)
    assert first.model.predict(path).equals(first.table)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.drop("segment"), "no column 'segment'"),
        (lambda table: table.drop("id"), "ID column"),
        (lambda table: pl.concat([table, table]), "'0001' is repeated"),
        (lambda table: table.with_columns(segment=7), "not this model's"),
    ],
)
def test_moves_need_a_fitting_previous_table(result, change, cause):
    with pytest.raises(ValueError, match=cause):
        result.model.assign(customers(), previous=change(result.table))


@pytest.mark.parametrize(
    ("fitted", "offered"),
    [
        ({"spend": "sales ($)"}, {"spend": "sales (%)"}),
        ({"spend": "a_b"}, {"spend": "A B", "id": "a.b"}),
        ({"spend": "a_b", "visits": "a.b"}, {"spend": "A B"}),
    ],
)
def test_another_column_never_stands_in_for_one_of_the_model(fitted, offered):
    model = gpuclust.segment(customers().rename(fitted), k=3).model
    with pytest.raises(ValueError, match="The table lacks"):
        model.assign(customers().rename(offered))


def test_an_id_column_named_by_a_number_is_not_taken_by_position():
    named = gpuclust.segment(customers().rename({"id": "1"}), id="1", k=3)
    with pytest.raises(ValueError, match="ID column in the previous table"):
        named.model.assign(named.table, previous=named.table.rename({"1": "other"}))
