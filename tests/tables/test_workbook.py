import zipfile
from datetime import date, datetime
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from gpuclust.tables.features import select_features
from gpuclust.tables.frames import table_of_frame
from gpuclust.tables.read import read_table
from gpuclust.tables.write import write_labels, write_table

ROWS = [["id", "x", "y"], ["0001", 1 / 3, 4], ["0002", 1e-12, 5]]


@pytest.fixture
def book(tmp_path):
    def save(**sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_a_table_amid_a_title_a_margin_and_a_total(book):
    rows = [[], ["Report"], [], *ROWS[:2], [], ROWS[2], ["Total", None, 9], [], ["Source: sales"]]
    table = read_table(book(Data=[[None, *row] for row in rows]))
    assert table.cells.rows() == [tuple(row) for row in ROWS[1:]]
    assert table.cells.dtypes == [pl.String, pl.Float64, pl.Int64]
    assert_array_equal(table.row_numbers, [5, 7])
    assert len(table.notes) == 4


def test_sheets_are_chosen_and_never_guessed(book):
    path = book(Old=[["a", "b"], [1, 2]], New=ROWS)
    with pytest.raises(ValueError, match=r"'Old', 'New'.*`sheet`"):
        read_table(path)
    assert all(read_table(path, sheet=sheet).cells.width == 3 for sheet in ("new", "2", 2))
    with pytest.raises(ValueError, match="no sheet 'Next'"):
        read_table(path, sheet="Next")
    assert "Read 'Data'" in read_table(book(Cover=[["Hello"]], Data=ROWS, Blank=[])).notes[0]


def test_text_far_down_a_column_of_numbers_is_never_a_silent_gap(book):
    path = book(Data=[["x"], *([j % 7] for j in range(1500)), ["1,200"]])
    with pytest.raises(ValueError, match="`decimal="):
        select_features(read_table(path))
    assert select_features(read_table(path), decimal=".").values[-1, 0] == 1200


def test_numbers_keep_their_value_among_text_with_decimal_commas(book):
    table = read_table(book(Data=[["x"], ["1,5"], ["2,5"], [2.125]]))
    assert_array_equal(select_features(table).values[:, 0], [1.5, 2.5, 2.125])


def test_a_written_sheet_keeps_types_and_text_stays_text(tmp_path):
    text = ["=1+1", "{=A1}", "http://example.invalid", "<r>a & b</r>", "0001"]
    frame = pl.DataFrame({"=head": text, "day": date(2024, 1, 2), "n": 1.5, "long": 10**17 + 1})
    write_labels(tmp_path / "out.xlsx", table_of_frame(frame), np.arange(5), np.ones(5, dtype=bool))
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"]] == [
        (cell, "s", None) for cell in ["=head", *text]
    ]
    assert [cell.value for cell in sheet[2]][1:] == [datetime(2024, 1, 2), 1.5, str(10**17 + 1), 0]


def test_days_and_times_share_a_column(book):
    moments = [datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4)]
    table = read_table(book(Data=[["when", "x"], *([moment, 1.5] for moment in moments)]))
    assert table.cells["when"].to_list() == moments


@pytest.mark.parametrize("cells", [np.zeros(2**20), ["x" * 40_000]], ids=["rows", "cell"])
def test_what_a_sheet_cannot_hold_is_refused(tmp_path, cells):
    with pytest.raises(ValueError, match=r"Write \.csv"):
        write_table(tmp_path / "out.xlsx", table_of_frame(pl.DataFrame({"x": cells})))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["xls", "xlsb", "xlsm", "ods"])
def test_the_other_formats(suffix, table_of):
    """The files were written by xlwt, pyxlsbwriter, XlsxWriter and odfpy."""
    path = Path(__file__).parent / "workbooks" / f"book.{suffix}"
    table = read_table(path)  # below a title, above a total, and after a hidden sheet
    assert table.cells.to_dict(as_series=False) == {
        "id": ["0001", "Zoë", "0003"],
        "x": [1 / 3, 1e-12, None],
        "n": [4, 5, -6],
        "day": [date(2024, 1, 2), date(2024, 3, 4), date(2024, 5, 6)],
    }
    assert_array_equal(table.row_numbers, [4, 5, 6])
    assert read_table(path, sheet="Old").cells.rows() == [(1, 2)]
    with pytest.raises(ValueError, match="as a workbook"):
        table_of(path.read_bytes()[: path.stat().st_size // 2], f"half.{suffix}")


def changed(path, change):
    workbook = openpyxl.load_workbook(path)
    change(workbook.active)
    workbook.save(path)
    return path


def test_merged_cells_count_for_each_of_their_rows(book):
    rows = [["id", "size", None], [None, "x", "y"], ["a", 1, 2], [None, 3, None], ["b", 5, 6]]

    def merge(sheet):
        for cells in ("A1:A2", "B1:C1", "A3:A4", "C3:C4"):
            sheet.merge_cells(cells)

    path = changed(book(Data=rows), merge)
    table = read_table(path)
    assert table.header == ("id", "size - x", "size - y")
    assert table.cells.rows() == [("a", 1, 2), ("a", 3, 2), ("b", 5, 6)]
    assert table.merged == ("id", "size - y")
    with pytest.raises(ValueError, match="B5 to C5 are merged"):
        read_table(changed(path, lambda sheet: sheet.merge_cells("B5:C5")))


@pytest.mark.parametrize(
    ("rows", "first"),
    [
        ([["x", "y"], [1, "=A2*2"], [2, "=A3*2"]], "B2"),
        ([["x", "y"], [1, 2], [3, 4], ["=A2", "=B2"]], "A4"),
        ([["x", "y"], ["=1", "=2"]], "A2"),
    ],
)
def test_formulas_that_hold_no_values_are_refused(book, rows, first):
    with pytest.raises(ValueError, match=f"formulas that hold no values.*from {first}"):
        select_features(read_table(book(Data=rows)))


@pytest.mark.parametrize("results", [(0, 0), (0, 4)])
def test_zeros_are_results_only_beside_others(tmp_path, results):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as workbook:
        workbook.add_worksheet("Cover").write("A1", "=1+1")
        sheet = workbook.add_worksheet("Data")
        sheet.write_row("A1", ["name", "x", "y"])
        for row, result in enumerate(results, start=1):
            sheet.write_row(row, 0, ["ab"[row - 1], 2 * row - 2])
            sheet.write_formula(row, 2, f"=B{row + 1}*2", value=result)
        sheet.write_row("A4", ["Total", "=SUM(B2:B3)", "=SUM(C2:C3)"])
    if any(results):
        assert read_table(tmp_path / "t.xlsx").cells["y"].to_list() == [0, 4]
    else:
        with pytest.raises(ValueError, match=r"2 cells, from C2"):
            select_features(read_table(tmp_path / "t.xlsx"))


def test_currencies_in_formats_count_as_if_typed(book):
    def format_as_money(sheet):
        formats = {"A2": '"$"#,##0', "A3": "[$¥-411]#,##0", "B2": "0 €", "B3": "[$€-407]0"}
        for cell, code in (formats | {"C2": "[$-409]0.0", "C3": '"£"0_$'}).items():
            sheet[cell].number_format = code

    table = read_table(changed(book(Data=[list("xyz"), [1, 2, 3], [4, 5, 6]]), format_as_money))
    with pytest.raises(ValueError, match=r"'x' has amounts in more than one currency: \$ .* ¥"):
        select_features(table)
    assert_array_equal(select_features(table, "y,z").values, [[2, 3], [5, 6]])


def test_open_document_markup(tmp_path):
    def cell(value, attributes=""):
        typed = f'office:value-type="float" office:value="{value}"'
        return f"<table:table-cell {typed} {attributes}/>"

    def save(*rows):
        body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
        with (
            zipfile.ZipFile(Path(__file__).parent / "workbooks" / "book.ods") as model,
            zipfile.ZipFile(tmp_path / "t.ods", "w") as archive,
        ):
            for name in model.namelist():
                content = model.read(name).decode()
                if name == "content.xml":
                    before = content[: content.index("<table:table ")]
                    after = content.rpartition("</table:table>")[2]
                    content = f'{before}<table:table table:name="S">{body}</table:table>{after}'
                archive.writestr(name, content)
        return read_table(tmp_path / "t.ods", header_row=0)

    first = cell(7, 'table:number-columns-repeated="2"') + cell(8, 'table:number-rows-spanned="2"')
    second = cell(1) + cell(2) + "<table:covered-table-cell/>"
    assert save(first, second).cells.rows() == [(7, 7, 8), (1, 2, 8)]
    with pytest.raises(ValueError, match="from B3"):
        select_features(
            save(first, second, cell(1) + '<table:table-cell table:formula="of:=[.A3]"/>')
        )


def test_a_workbook_is_known_under_any_name(book, table_of):
    assert table_of(book(Data=ROWS).read_bytes(), "book.csv").source == "workbook"
    assert table_of("x\ty\n1\t2\n", "text.xls").source == "text"


def test_formulas_without_values_stop_only_their_own_column(book):
    path = book(a=[["x", "y", "link"], [1.5, 2, "=A2"], [3.5, 4, "=A3"]])
    table = read_table(path)
    assert select_features(table, "x,y").values.tolist() == [[1.5, 2], [3.5, 4]]
    for columns in (None, "x,link"):
        with pytest.raises(ValueError, match=r"hold no values \(2 cells, from C2\)"):
            select_features(table, columns)
    with pytest.raises(ValueError, match="from B1"):
        read_table(book(a=[["x", "=A1", "z"], [1.5, 2, 3], [3.5, 4, 5]]))


def test_a_name_that_is_merged_over_columns_heads_each(book):
    path = book(a=[["id", "score", None], ["a", 1.5, 2], ["b", 3.5, 4]])
    workbook = openpyxl.load_workbook(path)
    workbook.active.merge_cells("B1:C1")
    workbook.save(path)
    assert select_features(read_table(path)).columns == ["score", "score_2"]
