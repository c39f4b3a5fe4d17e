"""Reading one sheet of an Excel or OpenDocument workbook."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from gpuclust.backend.optional import require
from gpuclust.tables.body import table_below
from gpuclust.tables.layout import SAMPLE_ROWS, layout_of_rows
from gpuclust.tables.numbers import evident_mark
from gpuclust.tables.table import Table
from gpuclust.tables.text import count

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_EXACT_INTEGERS = 2**53


def read_workbook(path: Path, sheet: str | int | None, header_row: int | None) -> Table:
    """Read a sheet. A column whose cells share a type keeps it; any other is text."""
    calamine = require("python_calamine", "python-calamine", "Reading a workbook")
    try:
        with calamine.CalamineWorkbook.from_path(path) as book:
            chosen, notes = _choose_sheet(book, calamine, sheet, path.name)
            grid = chosen.to_python(skip_empty_area=False)
    except calamine.CalamineError as error:
        raise ValueError(f"Cannot read {path.name} as a workbook: {error}") from error
    if not grid:
        raise ValueError(f"The sheet {chosen.name!r} of {path.name} is empty.")
    margin = chosen.start[1]
    top = grid[: max(header_row or 0, chosen.start[0]) + SAMPLE_ROWS]
    layout = layout_of_rows([list(map(_text, row[margin:])) for row in top], header_row)
    columns = list(zip(*grid[layout.first_row - 1 :], strict=True))[margin:]
    if not columns:
        raise ValueError(f"{path.name} has no rows of data.")
    texts = pl.DataFrame({str(j): _texts(column) for j, column in enumerate(columns)})
    table = table_below(layout, texts, notes)
    kept = (table.row_numbers - layout.first_row).tolist()
    typed = [
        _typed([column[row] for row in kept], text)
        for column, text in zip(columns, table.cells, strict=False)
    ]
    return replace(table, cells=pl.DataFrame(typed), source="workbook")


def _choose_sheet(
    book: Any, calamine: Any, asked: str | int | None, file: str
) -> tuple[Any, list[str]]:
    found = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in found]
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if asked is not None:
        positions = {str(position): name for position, name in enumerate(names, start=1)}
        by_name = {name.casefold(): name for name in names}
        known = positions | by_name if isinstance(asked, str) else positions
        if (name := known.get(str(asked).casefold())) is None:
            raise ValueError(f"{file} has no sheet {asked!r}. Its sheets are {_listed(names)}.")
        return load(name), []
    shown = (s.name for s in found if s.visible == calamine.SheetVisibleEnum.Visible)
    sheets = [sheet for sheet in map(load, shown) if sheet.height]
    # A cover sheet of a few remarks is not a rival table.
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or sheets
    if not tables:
        raise ValueError(f"{file} has no visible sheet with cells. Name a hidden one with --sheet.")
    if len(tables) > 1:
        raise ValueError(
            f"{file} has tables on the sheets {_listed([sheet.name for sheet in tables])}. "
            "Choose one with --sheet."
        )
    note = f"Read {tables[0].name!r}, of {count(len(names), 'sheet')}; --sheet chooses another."
    return tables[0], [note] if len(names) > 1 else []


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names))


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXACT_INTEGERS:
        return str(int(cell))
    return str(cell)


def _texts(column: Sequence[object]) -> pl.Series:
    """A column as text, its numbers spelled with the decimal mark of the cells typed as text."""
    words = pl.Series([cell for cell in column if isinstance(cell, str)], dtype=pl.String)
    mark = evident_mark(words) or "."
    cells = [cell if isinstance(cell, str) else _text(cell).replace(".", mark) for cell in column]
    return pl.Series([cell or None for cell in cells], dtype=pl.String)


def _typed(column: list[Any], text: pl.Series) -> pl.Series:
    cells = [None if cell == "" else cell for cell in column]
    kinds = set(map(type, cells)) - {type(None)}
    if kinds and kinds <= {int, float}:
        numbers = pl.Series(text.name, cells, dtype=pl.Float64, strict=False)
        whole = ((numbers == numbers.round()) & (numbers.abs() < _EXACT_INTEGERS)).all()
        return numbers.cast(pl.Int64) if whole else numbers
    if kinds == {date, datetime}:
        return text.str.to_datetime("%F %T%.f", strict=False).fill_null(
            text.str.to_datetime("%F", strict=False)
        )
    return pl.Series(text.name, cells) if kinds in ({date}, {datetime}, {bool}) else text
