"""Totals, footnotes, currencies, and text that is read in pieces."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from gpuclust.tables import delimited
from gpuclust.tables.features import select_features
from gpuclust.tables.numbers import parse_each
from gpuclust.tables.write import write_table

HEADER, BODY = "name,x,y\n", "a,1,2\nb,2,2\nc,3,2\nd,4,2\ne,5,3\n"


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (HEADER + BODY + ",15,11\n", "Row 7 is a total"),
        (HEADER + BODY + "合计,15,11\n", "Row 7 is a total"),
        (HEADER + BODY.replace("c,", "Subtotal,3,4\nc,"), "1 subtotal, from row 4"),
        (HEADER + "Total,15,11\n" + BODY, "Row 2 is a total"),
        (HEADER + BODY + "Total,15,11\nSource: sales\n", "below the table, from row 8"),
        (HEADER + BODY + "\nSource: sales\nAll in euros\n", "2 rows below the table"),
    ],
)
def test_what_is_not_data_is_passed_over_with_a_note(table_of, text, note):
    table = table_of(text)
    assert table.cells["name"].to_list() == list("abcde")
    assert note in " ".join(table.notes)


@pytest.mark.parametrize(
    "text", [BODY + ",15,12\n", BODY + "f,15,11\n", "Total,1,1\n" + BODY, BODY + "f\n"]
)
def test_rows_that_only_resemble_them_are_data(table_of, text):
    assert table_of(HEADER + text).cells.height == 6


def test_a_header_that_looks_like_a_pattern_is_a_name(table_of):
    assert select_features(table_of('^a.*$,*\n"1,5","2,5"\n"2,5",3\n')).values.sum() == 9.5


def test_currency_words_are_read_and_other_letters_are_not():
    cells = pl.Series(["EUR 12", "12 zł", "R$ 12", "12元", "US$12", "12-", "C12", "12 kg"])
    assert parse_each(cells, ".").to_list() == [12, 12, 12, 12, 12, -12, None, None]


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 60)
    monkeypatch.setattr(delimited, "_PLAIN_PARTS", 1)


def test_pieces_change_neither_cells_nor_row_numbers(table_of, request):
    text = HEADER + "".join(f'"a\n""{j}",{j},2\n' + "\n" * (j % 3) for j in range(60))
    whole = table_of(text)
    request.getfixturevalue("small_pieces")
    cut = table_of(text)
    assert cut.cells.equals(whole.cells)
    assert_array_equal(cut.row_numbers, whole.row_numbers)
    with pytest.raises(ValueError, match="Row 122 has 5 cells"):
        table_of(text + "a,1,2,3,4\n")


@pytest.mark.usefixtures("small_pieces")
def test_long_floats_are_held_as_floats_and_written_as_typed(table_of, tmp_path, rng):
    values = rng.uniform(1, 2, size=(140, 2))
    rows = [f"{10**17 + j},{x!r},{y!r}" for j, (x, y) in enumerate(values.tolist())]
    rows[130] += "0"
    text = "\n".join(["id,x,y", *rows, ""])
    table = table_of(text)
    assert table.cells.dtypes == [pl.String, pl.Float64, pl.String]
    assert np.array_equal(select_features(table).values, values)
    write_table(tmp_path / "out.csv", table)
    assert (tmp_path / "out.csv").read_text() == text
