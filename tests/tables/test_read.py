import gzip

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from gpuclust.tables.features import select_features
from gpuclust.tables.read import read_table

CLEAN = "name,height,weight\nAsh,1.5,60\nElm,1.75,72.5\nOak,2,1080\n"
VALUES = [[1.5, 60], [1.75, 72.5], [2, 1080]]
SEMICOLONS = CLEAN.replace(",", ";")

SAVED_AS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": ' name  height weight\n "A  h" 1.5\t60\n Elm  1.75   72.5 \n Oak  2   1080\n',
    "space after comma": CLEAN.replace(",", ", "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": 'name,height,weight\nAsh,"1,5",60\nElm,"1,75","72,5"\nOak,2,1080\n',
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("Elm", "\n,,\n  \nElm") + "\n\n",
    "title": "Trees, by size\n\n" + CLEAN,
    "padded title": "Trees;;\nCount;3;\n;;\n" + SEMICOLONS,
    "title of two lines": '"Trees\nby size"\n' + CLEAN,
    "group headings": ",size,size\n" + CLEAN,
    "comments": "# made, on, a, day\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "separator ends each row": CLEAN.replace("\n", ",\n"),
    "separator ends the data rows": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "line break in a cell": CLEAN.replace("Elm", '"E,l\nm"'),
    "spaces around names": CLEAN.replace("height", " height "),
    "row names without a heading": CLEAN.removeprefix("name,").replace(",", " "),
    "total": CLEAN + "TOTAL,5.25,1212.5\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_numbers(table_of, form):
    features = select_features(table_of(SAVED_AS[form]))
    assert features.columns == ["height", "weight"]
    assert_array_equal(features.values, VALUES)


def test_gzip_and_a_suffix_in_capitals(table_of):
    table = table_of(gzip.compress(CLEAN.encode()), "TABLE.CSV.GZ")
    assert_array_equal(select_features(table).values, VALUES)


def test_cells_stay_as_typed(table_of):
    table = table_of("id,region,x\n0001,EU,1.50\n0002,NA,2\n0003,None,3\n")
    assert table.cells.rows() == [
        ("0001", "EU", "1.50"),
        ("0002", "NA", "2"),
        ("0003", "None", "3"),
    ]


def test_rows_keep_their_numbers_and_what_is_passed_over_is_noted(table_of):
    table = table_of("Trees\n\nname,x,y\na,1,2\n\nb,3,4\nTotal,4,6\n\n")
    assert_array_equal(table.row_numbers, [4, 6])
    assert table.notes == (
        "Passed over 1 row above the table: 'Trees'.",
        "Passed over 1 empty row, from row 5.",
        "Row 7 is a total ('Total') and is not read as data.",
    )


def test_a_category_called_total_is_data(table_of):
    assert table_of("brand,x\nTotal,1\nOther,2\nTotal,3\n").cells.height == 3


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1,2,3\n4,5,6\n", [[1, 2, 3], [4, 5, 6]]),
        ("1,5;2,5\n3,5;4\n", [[1.5, 2.5], [3.5, 4]]),
        ("-4.5e-001\t1\n2\t3\n", [[-0.45, 1], [2, 3]]),
        ("7\n9\n", [[7], [9]]),
        ("5.1,3.5,setosa\n4.9,3,setosa\n", [[5.1, 3.5], [4.9, 3]]),
    ],
)
def test_a_headerless_file_keeps_its_first_row(table_of, text, values):
    table = table_of(text)
    assert table.header is None
    assert_array_equal(select_features(table).values, values)


@pytest.mark.parametrize("first", ["a,NA,NA", "a,about 5,3", "a,,"])
def test_a_faulty_first_row_is_not_taken_for_the_header(table_of, first):
    table = table_of(f"name,x,y\n{first}\nb,1,2\nc,3,4\nd,5,6\n")
    assert (table.header, table.cells.height) == (("name", "x", "y"), 4)


@pytest.mark.parametrize("header", ["land,2010,2015,2020", ",0,1,2", "id,1,2,3", "land,km,2020,7"])
def test_a_header_of_numbers_is_settled_by_an_option(table_of, header):
    text = f"{header}\na,5,3,8\nb,2,9,4\nc,7,7,1\n"
    with pytest.raises(ValueError, match=r"Row 1 .* could be a header or data.*`header_row=1`"):
        table_of(text)
    assert table_of(text, header_row=1).cells.height == 3
    assert table_of(text, header_row=0).cells.height == 4


def test_the_header_can_be_named_below_a_long_preamble(table_of):
    table = table_of("note\n" * 300 + SEMICOLONS, header_row=301)
    assert_array_equal(select_features(table).values, VALUES)


def test_one_column_of_decimal_commas_is_not_read_as_two(table_of):
    text = "height\n1,5\n2,25\n3,5\n"
    with pytest.raises(ValueError, match="`separator=';'`"):
        table_of(text)
    assert_array_equal(select_features(table_of(text, separator=";")).values.T, [[1.5, 2.25, 3.5]])


def test_blank_and_repeated_names_become_unique(table_of):
    table = table_of(",x,x\na,1,2\nb,3,5\n")
    assert table.cells.columns == ["column_1", "x", "x_2"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "nothing in the file"),
        ("x,y\n", "t.csv", "no rows of data"),
        (CLEAN + "Yew,1,5,60\n", "t.csv", "Row 5 has 4 cells, but the table has 3 columns"),
        (CLEAN + "Yew,1,5,,,60\n", "t.csv", "Row 5 has 6 cells"),
        (CLEAN + '"Yew,1,5\nFir,2,3\n', "t.csv", "Row 5 has a stray double quote"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "t.csv.gz", "Cannot read t.csv.gz"),
        (CLEAN, "t.parquet", "t.parquet: it is truncated, or is not Parquet"),
        (CLEAN, "t.npy", "Cannot read t.npy"),
        ("PK\x03\x04", "t.xlsx", "Cannot read t.xlsx as a workbook"),
    ],
    ids=lambda value: None if isinstance(value, str) and len(value) < 40 else "content",
)
def test_an_unreadable_file_names_the_cause(table_of, content, name, message):
    with pytest.raises(ValueError, match=message):
        table_of(content, name)


def test_parquet_keeps_its_types(tmp_path):
    path = tmp_path / "table [1].parquet"
    columns = {"id": [7, 3], "n": [1, 2], "x": [0.5, 1.5], "typed": ["3", "4"], "ok": [True, False]}
    pl.DataFrame(columns).write_parquet(path)
    features = select_features(read_table(path))
    assert_array_equal(features.values, [[1, 0.5, 3], [2, 1.5, 4]])
    assert features.left_out == {"id": "identifier", "ok": "not numbers"}
    assert_array_equal(select_features(read_table(path), "ok").values, [[1], [0]])


@pytest.mark.parametrize("shape", [(12,), (12, 1), (3, 3), (1, 4)])
@pytest.mark.parametrize(("stored", "read"), [("f4", "f4"), (">f8", "f8"), ("u1", "f8")])
def test_an_array_is_used_whole(tmp_path, shape, stored, read):
    array = np.arange(np.prod(shape)).reshape(shape).astype(stored)
    np.save(tmp_path / "x.npy", array)
    values = select_features(read_table(tmp_path / "x.npy")).values
    assert_array_equal(values, array.reshape(len(array), -1))
    assert values.dtype == read
    assert values.flags.c_contiguous


@pytest.mark.parametrize("array", [np.zeros((2, 2, 2)), np.array(["a"]), np.array([{}])])
def test_an_array_must_be_a_matrix_of_numbers(tmp_path, array):
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(ValueError, match="numbers"):
        read_table(tmp_path / "x.npy")


@pytest.mark.parametrize(
    ("original", "resaved"),
    [
        ("marketing_campaign.csv", "marketing_bom_semicolon.csv"),
        ("marketing_campaign.csv", "marketing_semicolon_dayfirst.csv"),
        ("wholesale_customers.csv", "wholesale_side_notes_bad_utf8.csv"),
        ("wholesale_customers.csv", "wholesale_with_id.csv"),
    ],
)
def test_resaved_public_tables_equal_their_originals(shared_data, original, resaved):
    folder = shared_data / "tables"
    encoding = "latin-1" if "bad_utf8" in resaved else "utf-8"
    first, second = (
        select_features(read_table(folder / name, encoding=encoding), skip_incomplete=True)
        for name in (original, f"resaved/{resaved}")
    )
    assert first.columns == second.columns
    assert_array_equal(first.values, second.values)


@pytest.mark.parametrize(
    ("name", "delimiter"),
    [("a3.data", None), ("chainlink.data", None), ("spiral.data", None), ("mnist_5k.csv", ",")],
)
def test_public_points_equal_numpys_reading(shared_data, name, delimiter):
    path = shared_data / "points" / f"{name}.gz"
    expected = np.loadtxt(path, delimiter=delimiter)
    assert_array_equal(select_features(read_table(path)).values, expected)
