import polars as pl
import pytest

import gpuclust
from tests.segmentation.samples import LOG_COLUMNS, customers, purchases


def test_the_output_of_another_fit_is_refused(result):
    # Without most of its largest group, a fit finds the same groups in another order.
    other = gpuclust.segment(customers()[120:], k=3)
    with pytest.raises(ValueError, match="not this model's: it puts 180 rows"):
        result.model.assign(customers(), previous=other.table)


def test_one_row_beyond_a_border_shows_another_model(result):
    previous = result.table.clone()
    previous[4, "segment"] = 1
    with pytest.raises(ValueError, match="1 row of that table in another segment, from row 5"):
        result.model.assign(customers(), previous=previous)


def test_segments_without_their_features_are_refused(result):
    with pytest.raises(ValueError, match="does not show"):
        result.model.assign(customers(), previous=result.table.select("id", "segment"))


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
@pytest.mark.parametrize("kind", ["formulas", "a column less", "log"])
def test_an_output_of_this_model_shows_no_moves(tmp_path, kind, suffix):
    if kind == "log":
        table = purchases()
        model = gpuclust.segment(table, k=2, **LOG_COLUMNS).model
    else:
        table = customers().select("id", "joined", ("=" + pl.col("region")).alias("+plan"), "age")
        model = gpuclust.segment(table, features=["+plan", "joined", "age"], k=4).model
        table = table.drop("age") if kind == "a column less" else table
    model.assign(table, allow_missing=True).save(path := tmp_path / f"before{suffix}")
    assert not model.assign(table, allow_missing=True, previous=path).table["moved"].any()
