"""A formatted worksheet that is filled line by line. Text is always stored as text."""

import textwrap
from collections.abc import Sequence
from datetime import date
from math import isfinite
from typing import TYPE_CHECKING, NamedTuple

from gpuclust.tables.text import width_on_screen
from gpuclust.tables.write_sheet import write_string

if TYPE_CHECKING:
    from xlsxwriter import Workbook
    from xlsxwriter.format import Format

Style = dict[str, object]  # XlsxWriter's properties of a format

_PARAGRAPH_WIDTH = 90  # characters, at least
_LINE_HEIGHT = 1.4  # times the size of the font
_FONT_SIZE = 11


class Cell(NamedTuple):
    value: str | float | date
    style: Style


def _lines_of(text: str, width: int) -> int:
    """About how many lines a text takes in a cell of this width."""
    letters = width * len(text) // max(width_on_screen(text), 1)
    return len(textwrap.wrap(text, max(letters - 1, 1))) or 1


class Sheet:
    """A new sheet with columns of these widths, which prints one page wide."""

    def __init__(self, book: "Workbook", name: str, widths: Sequence[int]) -> None:
        self._book = book
        self._sheet = book.add_worksheet(name)
        self._widths = widths
        self._formats: dict[frozenset[tuple[str, object]], Format] = {}
        self._row = 0
        for column, width in enumerate(widths):
            self._sheet.set_column(column, column, width)
        self._sheet.hide_gridlines(option=2)  # on the screen and on paper
        self._sheet.set_landscape()
        self._sheet.fit_to_pages(width=1, height=0)

    def add(self, cells: Sequence[Cell]) -> None:
        """Write the next line. An empty text or a NaN leaves its cell blank."""
        lines = [
            _lines_of(value, width)
            for (value, style), width in zip(cells, self._widths, strict=False)
            if isinstance(value, str) and style.get("text_wrap")
        ]
        self._write(cells, height=max(lines, default=1) * _FONT_SIZE)

    def add_headings(self, cells: Sequence[Cell]) -> None:
        """Write a line that stays in view, as does the first column, and heads each page."""
        self._sheet.freeze_panes(self._row + 1, 1)
        self._sheet.repeat_rows(self._row)
        self.add(cells)

    def add_paragraph(self, text: str, style: Style, font_size: int = _FONT_SIZE) -> None:
        """Write a text across the first few columns, in as many lines as it needs."""
        columns = 2
        while sum(self._widths[:columns]) < _PARAGRAPH_WIDTH and columns < len(self._widths):
            columns += 1
        style = style | Style(text_wrap=True, font_size=font_size)
        self._sheet.merge_range(self._row, 0, self._row, columns - 1, "", self._format(style))
        width = sum(self._widths[:columns]) * _FONT_SIZE // font_size
        self._write([Cell(text, style)], height=_lines_of(text, width) * font_size)

    def _write(self, cells: Sequence[Cell], height: float) -> None:
        # Not every spreadsheet fits a row's height to its text, and none does for merged cells.
        self._sheet.set_row(self._row, height * _LINE_HEIGHT)
        for column, (value, style) in enumerate(cells):
            cell_format = self._format(style)
            if value == "" or (isinstance(value, float) and not isfinite(value)):
                self._sheet.write_blank(self._row, column, None, cell_format)
            elif isinstance(value, str):
                write_string(self._sheet, self._row, column, value, cell_format)
            else:
                self._sheet.write(self._row, column, value, cell_format)
        self._row += 1

    def _format(self, style: Style) -> "Format":
        key = frozenset(style.items())
        if key not in self._formats:
            self._formats[key] = self._book.add_format({"valign": "top"} | style)
        return self._formats[key]
