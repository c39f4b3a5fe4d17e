"""Writing results beside the rows that they belong to."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from gpuclust.backend.optional import require
from gpuclust.tables.files import check_not_input, check_writable, whole_file
from gpuclust.tables.table import Table, unique_names

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")

# What a spreadsheet would run, unless it is merely a signed number or a dash.
_FORMULA = r"^\s*[=+@-]"
_HARMLESS = r"^\s*[+-][0-9.,' \u00a0\u202f$\u20ac\u00a3]*([eE][+-]?[0-9]+)?%?\s*$"
_SUSPECT = r"^\s*(?:[=@]|[+-][0-9.,]*[^0-9.,])"  # a quick first look, which plain numbers pass
_SLICE_CELLS = 2_000_000
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384
_DATE_STYLES: dict[type, str] = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss"}
_SHEET_DIGITS = 15  # a spreadsheet rounds longer numbers


def check_output(
    path: Path, *sources: Path, suffixes: Sequence[str] = (*TABLE_SUFFIXES, ".npy")
) -> None:
    """Refuse an output that cannot or must not be written, before any work is done."""
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"The output {path.name} must end in one of {', '.join(suffixes)}.")
    for source in sources:
        check_not_input(path, source)
    check_writable(path.parent)


def write_labels(path: Path, table: Table, labels: np.ndarray, used_rows: np.ndarray) -> None:
    """Write one label for each row of the table, in the format that the suffix names.

    A table gets the input's own columns and then `cluster`, which is empty for a row that was not
    used. An array's columns are not repeated. `.npy` gets the labels alone, with -1 for such a row.
    """
    every_row = np.full(len(used_rows), -1, dtype=np.int64)
    every_row[used_rows] = labels
    if path.suffix.lower() == ".npy":
        with whole_file(path) as file:
            np.save(file, every_row)
    else:
        write_table(path, table, [pl.Series("cluster", every_row).replace(-1, None)])


def with_columns(table: Table, added: Sequence[pl.Series]) -> pl.DataFrame:
    """The table's columns and then these, numbered where a name is taken."""
    own = [] if table.source == "array" else table.cells.get_columns()
    names = unique_names(column.name for column in (*own, *added))
    return pl.DataFrame(dict(zip(names, (*own, *added), strict=True)))


def write_table(path: Path, table: Table, added: Sequence[pl.Series] = ()) -> None:
    """Write the table as it was typed, then the added columns, in the suffix's format."""
    suffix, cells = path.suffix.lower(), with_columns(table, added)
    typed = table.header or ()
    header = [*typed, *cells.columns[len(typed) :]]
    try:
        with whole_file(path) as file:
            if suffix == ".parquet":
                cells.write_parquet(file)
            elif suffix == ".xlsx":
                _write_sheet(file, cells, header)
            else:
                # Decimal commas stay as typed, so their semicolons must stay too.
                separator = "\t" if suffix == ".tsv" else ";" if table.separator == ";" else ","
                _write_text(file, cells, header, separator, table.decimal == ",")
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"Cannot write {path.name}: {str(error).splitlines()[0]}") from error


def _write_text(
    file: BinaryIO, cells: pl.DataFrame, header: list[str], separator: str, decimal_comma: bool
) -> None:
    names = _inert(pl.Series(header).replace("", None))
    # Excel takes a file with no byte-order mark for the local code page.
    plain = all(map(_is_ascii, [names, *cells]))
    first_row = names.to_frame().transpose()
    first_row.write_csv(file, include_header=False, separator=separator, include_bom=not plain)
    for part in cells.iter_slices(_SLICE_CELLS // cells.width + 1):
        part = part.cast({pl.Categorical: pl.String, pl.Enum: pl.String})
        suspect = part.select(pl.col(pl.String).str.contains(_SUSPECT).any())
        part = part.with_columns(_inert(part[flag.name]) for flag in suspect if flag.item())
        part.write_csv(file, include_header=False, separator=separator, decimal_comma=decimal_comma)


def _is_ascii(cells: pl.Series) -> bool:
    if cells.dtype in (pl.Categorical, pl.Enum):
        cells = cells.unique().cast(pl.String)
    return cells.dtype != pl.String or cells.str.len_bytes().sum() == cells.str.len_chars().sum()


def _write_sheet(file: BinaryIO, cells: pl.DataFrame, header: list[str]) -> None:
    """Text is stored as text, which no spreadsheet runs, so it needs no apostrophe."""
    if cells.height >= _SHEET_ROWS or cells.width > _SHEET_COLUMNS:
        raise ValueError(
            f"A sheet holds {_SHEET_ROWS - 1:,} rows and {_SHEET_COLUMNS:,} columns, and this "
            f"table has {cells.height:,} and {cells.width:,}. Write .csv or .parquet."
        )
    cells = pl.DataFrame([_for_sheet(column) for column in cells])
    xlsxwriter = require("xlsxwriter", "xlsxwriter", "Writing a workbook")
    with xlsxwriter.Workbook(file, {"remove_timezone": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, cells.height, cells.width - 1)
        for j, (name, column) in enumerate(zip(header, cells, strict=True)):
            lengths = column.head(100).cast(pl.String).str.len_chars().drop_nulls()
            sheet.set_column(j, j, min(max(len(name) + 2, *lengths, 8) + 2, 50))
            _write_string(sheet, 0, j, name, bold)
            style = book.add_format({"num_format": _DATE_STYLES.get(type(column.dtype), "General")})
            write = partial(_write_string, sheet) if column.dtype == pl.String else sheet.write
            for i, cell in enumerate(column, start=1):
                if cell is not None and write(i, j, cell, style):
                    raise ValueError(f"A cell of {name!r} is too long for a sheet. Write .csv.")


def _write_string(sheet: Any, row: int, column: int, text: str, style: Any) -> int:
    """Returns XlsxWriter's status. It would copy `<r>...</r>` into the file as markup."""
    if text.startswith("<r>"):
        return int(sheet.write_rich_string(row, column, text[0], text[1], text[2:], style))
    return int(sheet.write_string(row, column, text, style))


def _for_sheet(column: pl.Series) -> pl.Series:
    """Whatever a sheet cannot hold as it is becomes text."""
    if column.dtype.is_integer():
        fits = (column.cast(pl.Float64).abs() < 10**_SHEET_DIGITS).all()
    elif column.dtype.is_float():
        column = column.fill_nan(None)
        fits = column.is_finite().all()
    else:
        fits = column.dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Decimal)
    return column if fits else column.cast(pl.String)


def _inert(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before any text that a spreadsheet would take for a formula."""
    signed = cells.str.contains(_FORMULA).arg_true()
    live = signed.filter(~cells.gather(signed).str.contains(_HARMLESS))
    return cells.clone().scatter(live, "'" + cells.gather(live)) if len(live) else cells
