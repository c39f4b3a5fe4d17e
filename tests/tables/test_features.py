import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gpuclust.tables.columns import find_columns
from gpuclust.tables.features import select_features
from gpuclust.tables.numbers import parse
from gpuclust.tables.read import read_table

SCATTERED = [52, 7, 93, 14, 68, 25, 81, 36, 49, 70, 11, 3]


def beside_a_measurement(name, cells):
    return f"{name},x\n" + "".join(f"{cell},{i % 5}.5\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("text", "decimal", "number"),
    [
        (" 5 ", ".", 5),
        ("1,234,567.5", ".", 1234567.5),
        ("1,23,456", ".", 123456),
        ("1'234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1.234", ",", 1234),
        ("1\u202f234,5 €", ",", 1234.5),
        ("-$3.50", ".", -3.5),
        ("(1,200)", ".", -1200),
        ("\u22122", ".", -2),
        ("\uff11\uff12", ".", 12),
        ("12.5%", ".", 0.125),
        ("1,5E+03", ",", 1500),
        *((text, ".", None) for text in ["1,5", "0,123", "01.02.2024", "inf", "NaN", "$", "5 kg"]),
        ("1.5", ",", None),
    ],
)
def test_written_numbers(text, decimal, number):
    assert parse(pl.Series(["1", None, text]), decimal).to_list() == [1, None, number]


@pytest.mark.parametrize(
    ("text", "as_point", "as_comma"),
    [
        ("x;y\n" + "5;1\n" * 1500 + "1,200;1\n", 1200, 1.2),
        ("x;y\n5;1\n1.234;1\n", 1.234, 1234),
        ("x\ty\n5\t1\n1.234\t1\n", 1.234, 1234),
        ("x,y\n567,1\n1.230,1\n", 1.23, 1230),
    ],
    ids=["late comma", "semicolons", "tabs", "padded"],
)
def test_an_ambiguous_mark_is_settled_by_an_option(table_of, text, as_point, as_comma):
    table = table_of(text)
    with pytest.raises(ValueError, match=r"column 'x'.*could mean.*`decimal="):
        select_features(table)
    assert select_features(table, decimal=".").values[-1, 0] == as_point
    assert select_features(table, decimal=",").values[-1, 0] == as_comma


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("x;y\n1.234;0,5\n2.345;1\n", 1234),
        ("x;y\n1,234;0.5\n2,345;1\n", 1234),
        ("x;y\n1,234;1\n2,34;1\n", 1.234),
        ("x,y\n1.234,1\n2.345,1\n", 1.234),
    ],
)
def test_other_cells_settle_the_mark(table_of, text, first):
    assert select_features(table_of(text)).values[0, 0] == first


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        *(
            (name, SCATTERED, "identifier")
            for name in ["ID", "CustomerID", "CUSTOMERID", "cust_id", "Invoice No.", "客户ID", "#"]
        ),
        ("", SCATTERED, "no name in the header"),
        ("person", range(100, 112), "row numbers"),
        ("branch", [f"{n:04}" for n in SCATTERED], "codes with leading zeros"),
        ("order date", [20240100 + n % 28 for n in SCATTERED], "dates"),
        ("cluster", [n % 3 for n in SCATTERED], "earlier cluster labels"),
        ("order date", [45_000.5 + n for n in SCATTERED], "dates"),
        ("segment_clarity", [n / 100 for n in SCATTERED], "earlier cluster labels"),
        ("notes", [""] * 12, "empty"),
        ("day", ["2024-01-02"] * 12, "not numbers"),
    ],
)
def test_columns_that_are_not_measurements_are_left_out(table_of, name, cells, reason):
    features = select_features(table_of(beside_a_measurement(name, cells)))
    assert features.columns == ["x"]
    assert list(features.left_out.values()) == [reason]


@pytest.mark.parametrize("name", ["balance", "paid", "Price index", "number_of_cds", "No of kids"])
def test_distinct_whole_numbers_are_still_measurements(table_of, name):
    assert select_features(table_of(beside_a_measurement(name, SCATTERED))).columns == [name, "x"]


def test_listed_columns_override_the_judgement(table_of):
    features = select_features(table_of(beside_a_measurement("id", SCATTERED)), "ID")
    assert_array_equal(features.values[:, 0], SCATTERED)
    assert features.left_out == {"x": "not in `columns`"}


NAMES = ["Age", "Score (1-100)", "a, b", "2", "Income"]


@pytest.mark.parametrize(
    ("listed", "positions"),
    [
        ("income, AGE", [4, 0]),
        ("Score (1-100)", [1]),
        ("a, b", [2]),
        ("1-3,5,1", [0, 1, 2, 4]),
        ("4-", [3, 4]),
        ("2", [3]),
        ('Age,"a, b"', [0, 2]),
        (" 'A, B' , 1", [2, 0]),
        ("Age,a, b,5", [0, 2, 4]),
        ("Income\uff0cAge\u30013", [4, 0, 2]),
    ],
)
def test_columns_by_name_position_and_range(listed, positions):
    assert find_columns(NAMES, listed) == [NAMES[i] for i in positions]


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ("Incme", "Did you mean 'Income'"),
        ("zzz", "The columns are Age"),
        ("0", "counted from 1"),
        ("3-9", "has 5 columns"),
        (",", "no column"),
        ('"3"', "There is no column '3'"),
        ('"a, c",Age', "Did you mean 'a, b'"),
    ],
)
def test_a_wrong_column_list_is_explained(listed, message):
    with pytest.raises(ValueError, match=message):
        find_columns(NAMES, listed)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.text("ab1,-'\"", min_size=1, max_size=4), min_size=1, max_size=5, unique=True))
def test_any_names_can_be_listed_between_quotes(stems):
    names = [f"{stem}x" for stem in stems]  # so that none is another with quotes about it
    listed = ", ".join('"' + name.replace('"', '""') + '"' for name in reversed(names))
    assert find_columns(names, listed) == names[::-1]


@pytest.mark.parametrize("cell", ["", " ", "NA", "inf", "#DIV/0!", "about 5", "1,5"])
def test_a_bad_cell_is_named_or_its_row_skipped(table_of, cell):
    table = table_of(f"Title\nx;y\n1;2.5\n3;{cell}\n5;6.5\n7;8.5\n")
    with pytest.raises(ValueError, match=r"Row 4, column 'y'.*`skip_incomplete=True`"):
        select_features(table)
    features = select_features(table, skip_incomplete=True)
    assert_array_equal(features.values, [[1, 2.5], [5, 6.5], [7, 8.5]])
    assert_array_equal(features.used_rows, [True, False, True, True])
    assert len(select_features(table, "x").values) == 4


def test_nan_in_an_array_is_named(tmp_path):
    np.save(tmp_path / "x.npy", [[1, 2], [3, np.nan]])
    with pytest.raises(ValueError, match="Row 2, column 'column_2' holds 'nan'"):
        select_features(read_table(tmp_path / "x.npy"))


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("a,b\nx,y\nz,w\n", None, "no column of measurements"),
        ("a,b\nx,1\nz,2\n", "a", "Column 'a' does not hold numbers: row 2 holds 'x'"),
        ("a,b\n1,\n,2\n", None, "no row is complete"),
    ],
)
def test_nothing_to_cluster_is_explained(table_of, text, columns, message):
    with pytest.raises(ValueError, match=message):
        select_features(table_of(text), columns, skip_incomplete=True)
