"""Writing a table as an Excel workbook of one sheet.

Text is stored as text, which no spreadsheet runs, so it needs no escaping here.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from traceback import clear_frames
from typing import TYPE_CHECKING

import polars as pl

from gpuclust.backend.optional import require
from gpuclust.tables.files import atomic_files

if TYPE_CHECKING:
    from xlsxwriter import Workbook
    from xlsxwriter.format import Format
    from xlsxwriter.worksheet import Worksheet

_MOST_ROWS = 1_048_575  # below the header
_MOST_COLUMNS = 16_384
_MOST_DIGITS = 15  # a spreadsheet rounds longer numbers
_DATE_FORMATS: dict[type, str] = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss"}
_WRITTEN = 0  # XlsxWriter's status for a cell that was written in full

# A column's width, in characters.
_LEAST_CONTENT = 8
_PADDING = 2
_FILTER_BUTTON = 2
_WIDEST = 50


@contextmanager
def workbook(path: Path) -> Iterator["Workbook"]:
    """An empty workbook, which is written to `path` at the end, whole or not at all."""
    xlsxwriter = require("xlsxwriter", "xlsxwriter", "Writing a workbook")
    with atomic_files() as draft:
        drafted = draft(path)
        # After a failure, XlsxWriter leaves its temporary files behind and its archive open. So
        # the files go into the draft's scratch folder, and the archive into memory.
        archive = BytesIO()
        book = xlsxwriter.Workbook(archive, {"remove_timezone": True, "tmpdir": drafted.parent})
        yield book
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            (system_error,) = error.args
            clear_frames(system_error.__traceback__)  # closes the archive before its buffer goes
            raise OSError(system_error.errno, system_error.strerror) from error
        except xlsxwriter.exceptions.FileSizeError as error:
            raise ValueError(f"{path.name} is too large for a workbook. Write .csv.") from error
        drafted.write_bytes(archive.getbuffer())


def write_sheet(path: Path, cells: pl.DataFrame, header: list[str]) -> None:
    """Write the cells below a bold header that stays in view and has filters."""
    if cells.height > _MOST_ROWS or cells.width > _MOST_COLUMNS:
        raise ValueError(
            f"A sheet holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns, and this "
            f"table has {cells.height:,} and {cells.width:,}. Write .csv or .parquet."
        )
    columns = [_for_sheet(column) for column in cells]
    with workbook(path) as book:
        sheet = book.add_worksheet()
        bold = book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, cells.height, cells.width - 1)
        for position, (name, column) in enumerate(zip(header, columns, strict=True)):
            sheet.set_column(position, position, _column_width(name, column))
            write_string(sheet, 0, position, name, bold)
            number_format = _DATE_FORMATS.get(type(column.dtype), "General")
            style = book.add_format({"num_format": number_format})
            _write_column(sheet, position, name, column, style)


def _column_width(name: str, column: pl.Series) -> int:
    lengths = column.head(100).cast(pl.String).str.len_chars().drop_nulls().to_list()
    content: int = max(len(name) + _FILTER_BUTTON, _LEAST_CONTENT, *lengths)
    return min(content + _PADDING, _WIDEST)


def _write_column(
    sheet: "Worksheet", position: int, name: str, column: pl.Series, style: "Format"
) -> None:
    write = partial(write_string, sheet) if column.dtype == pl.String else sheet.write
    for row, cell in enumerate(column, start=1):
        if cell is None:
            continue
        status = write(row, position, cell, style)
        if status != _WRITTEN:
            raise ValueError(f"A cell of {name!r} is too long for a sheet. Write .csv.")


def write_string(sheet: "Worksheet", row: int, column: int, text: str, style: "Format") -> int:
    """Write text as text, and return XlsxWriter's status."""
    if text.startswith("<r>"):
        # XlsxWriter would copy `<r>...</r>` into the file as markup. In pieces, it is escaped.
        return int(sheet.write_rich_string(row, column, text[0], text[1], text[2:], style))
    return int(sheet.write_string(row, column, text, style))


def _for_sheet(column: pl.Series) -> pl.Series:
    """The column, as text if a sheet cannot hold it as it is."""
    if column.dtype.is_integer():
        fits = (column.cast(pl.Float64).abs() < 10**_MOST_DIGITS).all()
    elif column.dtype.is_float():
        column = column.fill_nan(None)
        fits = column.is_finite().all()
    else:
        fits = column.dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Decimal)
    return column if fits else column.cast(pl.String)
