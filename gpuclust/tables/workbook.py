"""Reading one sheet of an Excel or OpenDocument workbook."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

import polars as pl

from gpuclust.backend.optional import require
from gpuclust.tables.arguments import argument
from gpuclust.tables.body import table_below
from gpuclust.tables.decimals import evident_mark
from gpuclust.tables.layout import SAMPLE_ROWS, layout_of_rows
from gpuclust.tables.sheet_cells import (
    Rows,
    empty_uncalculated,
    fill_merged_cells,
    fill_merged_names,
    show_mixed_currencies,
)
from gpuclust.tables.sheet_markup import Markup, Place, read_markup
from gpuclust.tables.table import Table, refuse_uncalculated
from gpuclust.tables.text import count

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_EXACT_INTEGERS = 2**53  # a float holds every integer below this


def read_workbook(
    content: bytes, name: str, sheet: str | int | None, header_row: int | None
) -> Table:
    """Read a sheet. A column whose cells share a type keeps it; any other is text."""
    calamine = require("python_calamine", "python-calamine", "Reading a workbook")
    try:
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            chosen, notes = _choose_sheet(book, sheet, name)
            markup = read_markup(content, chosen.name)
            with suppress(calamine.MergedCellsNotSupported):
                ranges = chosen.merged_cell_ranges
                markup.merged += [(Place(*first), Place(*last)) for first, last in ranges]
            # With the empty rows at the top, so that rows keep their numbers.
            rows = chosen.to_python(skip_empty_area=False)
    except (calamine.CalamineError, ParseError) as error:
        raise ValueError(f"Cannot read {name} as a workbook: {error}") from error
    if not rows or chosen.start is None:
        raise ValueError(f"The sheet {chosen.name!r} of {name} is empty.")

    top_margin, left_margin = chosen.start
    first_rows = rows[: max(header_row or 0, top_margin) + SAMPLE_ROWS]
    sample = [[_as_text(cell) for cell in row[left_margin:]] for row in first_rows]
    layout = layout_of_rows(sample, header_row)
    header_rows = range(layout.first_row - 1 - layout.header_rows, layout.first_row - 1)
    if layout.header:
        header = fill_merged_names(layout.header, header_rows[0], left_margin, markup)
        layout = replace(layout, header=header)
    # Totals and footnotes are found in the text, as for any table. Without them, more columns
    # are of one type.
    data_rows = rows[layout.first_row - 1 :]
    text = {
        str(column): _text_column([row[column] for row in data_rows])
        for column in range(left_margin, len(rows[0]))
    }
    table = table_below(layout, pl.DataFrame(text), notes)
    return _with_typed_cells(table, rows, header_rows, left_margin, markup)


def _with_typed_cells(
    table: Table, rows: Rows, header_rows: range, left_margin: int, markup: Markup
) -> Table:
    """The table with the sheet's own values in place of their text."""
    kept_rows = (table.row_numbers - 1).tolist()
    is_kept = set(kept_rows)
    formulas = empty_uncalculated(rows, markup, is_kept, header_rows)
    names = dict(enumerate(table.cells.columns, start=left_margin))
    refuse_uncalculated([cell for column in formulas.keys() - names for cell in formulas[column]])
    uncalculated = {names[column]: addresses for column, addresses in formulas.items()}
    merged_columns = fill_merged_cells(rows, markup, is_kept)
    currency_columns = show_mixed_currencies(rows, markup, is_kept)
    changed_columns = formulas.keys() | merged_columns | currency_columns

    columns = []
    merged = []
    for column, as_text in enumerate(table.cells, start=left_margin):
        cells = [rows[row][column] for row in kept_rows]
        if column in changed_columns:
            as_text = _text_column(cells).alias(as_text.name)
        if column in merged_columns:
            merged.append(as_text.name)
        columns.append(_typed_column(cells, as_text))
    notes = list(table.notes)
    if merged:
        notes.append(f"A merged cell counts for each of its rows, in {_quoted(merged)}.")
    if uncalculated:
        notes.append(f"Formulas that hold no values are empty, in {_quoted([*uncalculated])}.")
    return replace(
        table,
        cells=pl.DataFrame(columns),
        source="workbook",
        notes=tuple(notes),
        merged=tuple(merged),
        uncalculated=uncalculated,
    )


def _choose_sheet(
    book: "CalamineWorkbook", asked: str | int | None, file_name: str
) -> tuple["CalamineSheet", list[str]]:
    """The sheet that was asked for, or else the only table; and a note if there were others."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in worksheets]
    if asked is not None:
        return _load(book, _find_name(names, asked, file_name)), []

    visible = [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    chosen = _only_table([_load(book, name) for name in visible], file_name)
    if len(names) == 1:
        return chosen, []
    note = (
        f"Read {chosen.name!r}, of {count(len(names), 'sheet')}; {argument('sheet')} chooses "
        "another."
    )
    return chosen, [note]


def _load(book: "CalamineWorkbook", name: str) -> "CalamineSheet":
    from python_calamine import MergedCellsNotSupported

    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in .ods, where `read_markup` finds them
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _find_name(names: list[str], asked: str | int, file_name: str) -> str:
    """A sheet by position from 1 or, which goes first for text, by name in any letter case."""
    known = {str(position): name for position, name in enumerate(names, start=1)}
    if isinstance(asked, str):
        known |= {name.casefold(): name for name in names}
    name = known.get(str(asked).casefold())
    if name is None:
        raise ValueError(f"{file_name} has no sheet {asked!r}. Its sheets are {_quoted(names)}.")
    return name


def _only_table(sheets: list["CalamineSheet"], file_name: str) -> "CalamineSheet":
    filled = [sheet for sheet in sheets if sheet.height]
    # A cover sheet of a few remarks is not a rival table.
    tables = [sheet for sheet in filled if sheet.height > 1 and sheet.width > 1] or filled
    if not tables:
        raise ValueError(
            f"{file_name} has no visible sheet with cells. Name a hidden one with "
            f"{argument('sheet')}."
        )
    if len(tables) > 1:
        raise ValueError(
            f"{file_name} has tables on the sheets {_quoted([sheet.name for sheet in tables])}. "
            f"Choose one with {argument('sheet')}."
        )
    return tables[0]


def _quoted(names: list[str]) -> str:
    return ", ".join(map(repr, names))


def _as_text(cell: object) -> str:
    """A cell as the sheet shows it. Every number is stored as a float, and 7.0 shows as 7."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXACT_INTEGERS:
        return str(int(cell))
    return str(cell)


def _text_column(column: Sequence[object]) -> pl.Series:
    """A column as text, its numbers spelled with the decimal mark of the cells typed as text."""
    typed_text = pl.Series([cell for cell in column if isinstance(cell, str)], dtype=pl.String)
    mark = evident_mark(typed_text) or "."
    text = [cell if isinstance(cell, str) else _as_text(cell).replace(".", mark) for cell in column]
    return pl.Series([cell or None for cell in text], dtype=pl.String)


def _typed_column(column: Sequence[object], as_text: pl.Series) -> pl.Series:
    """A column in the type that its cells share, or else as text."""
    cells = [None if cell == "" else cell for cell in column]
    types = set(map(type, cells)) - {type(None)}
    if types and types <= {int, float}:
        numbers = pl.Series(as_text.name, cells, dtype=pl.Float64, strict=False)
        is_integer = (numbers == numbers.round()) & (numbers.abs() < _EXACT_INTEGERS)
        return numbers.cast(pl.Int64) if is_integer.all() else numbers
    if types == {date, datetime}:  # a time of midnight is read as a date
        times = as_text.str.to_datetime("%F %T%.f", strict=False)
        midnights = as_text.str.to_datetime("%F", strict=False)
        return times.fill_null(midnights)
    if types in ({date}, {datetime}, {bool}):
        return pl.Series(as_text.name, cells)
    return as_text
