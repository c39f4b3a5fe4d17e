"""Double quotes as people and programs write them, and the rows that a stray one can hide.

Arrow's reader takes standard quotes, and inch marks in bare cells. It cannot skip a blank before
a quote, and its escapes are all or nothing, which would spoil a path such as "C:\\data\\". So
those two forms are respelled here, cell by cell.
"""

import re

import numpy as np
import polars as pl

from gpuclust.tables.numbers import is_number

_DOUBLED = r'[^"]*+(?:""[^"]*+)*+'  # the inside of a standard quoted cell
_NOT_ESCAPED = r'[^"]*+(?<!\\)(?:""[^"]*+(?<!\\))*+'  # the same, with no \"
_ESCAPED = r'(?:[^"\\]|\\[^"])*+\\"(?:[^"\\]|\\.)*+'  # the same, with at least one \"
_ESCAPE = re.compile(r'\\(["\\])')
# Two lines of an address may hold a few separators each by chance, but hardly this many.
_WIDTH_BEYOND_CHANCE = 5


def with_standard_quotes(text: str, separator: str) -> str:
    """Whole lines, with `""` for each `\\"` in a quoted cell and no blank before such a cell."""
    # Each pattern starts with the quote, which makes the search quick.
    if '"' not in text or not re.search(r'"(?<=\\")|"(?<= ")', text):
        return text
    return re.sub(_up_to_odd_quote(separator), _with_standard_cell, text)


def _up_to_odd_quote(separator: str) -> str:
    """A pattern for the text up to the next cell that is to be respelled, or the next inch mark.

    It matches wherever the last match ended, so that what is standard is passed in one stride.
    """
    cell_start = rf"(?<![^{re.escape(separator)}\n])"
    cell_end = rf"(?![^{re.escape(separator)}\n])"
    blanks = "" if separator == " " else " *"
    standard = rf'(?:[^"]*+{cell_start}"{_NOT_ESCAPED}"{cell_end})*+'
    bare_cells = rf'(?>[^"]*{cell_start})'
    odd_cell = rf'{blanks}"(?:(?P<escaped>{_ESCAPED})|(?P<doubled>{_DOUBLED}))"{blanks}{cell_end}'
    return rf'(?P<standard>{standard})(?:(?P<bare>{bare_cells}){odd_cell}|[^"]*+"?)'


def _with_standard_cell(found: re.Match[str]) -> str:
    if found["bare"] is None:
        return found[0]
    inside = found["doubled"]
    if inside is None:
        inside = _ESCAPE.sub(r"\1", found["escaped"]).replace('"', '""')
    return f'{found["standard"]}{found["bare"]}"{inside}"'


def stray_quote(row_number: int, effect: str) -> ValueError:
    """The error for a quote that opens a cell by mistake."""
    return ValueError(
        f"Row {row_number} has a stray double quote, {effect}. Quote the whole cell, and double "
        "any quote inside it."
    )


def check_for_swallowed_rows(cells: pl.DataFrame, separator: str, first_row: int) -> list[str]:
    """Look for cells whose lines are rows of the table. Returns a note if one only may be.

    Raises:
        ValueError: The line on which such a cell starts is a whole row too, so that without its
            quote the table would be regular.
    """
    notes: list[str] = []
    for row in _rows_with_long_cells(cells, separator):
        lines = _lines_without_quotes(cells.row(row), separator)
        whole_rows = [line for line in lines if len(line) == cells.width]
        if len(whole_rows) < 2:
            continue
        if len(lines[0]) == cells.width and _are_alike(whole_rows):
            raise stray_quote(first_row + row, f"which makes one row of {len(lines):,} lines")
        if not notes:
            notes.append(
                f"A quoted cell in row {first_row + row} holds lines that look like rows of the "
                "table. They are read as its text; if they are rows, remove the quotes."
            )
    return notes


def _rows_with_long_cells(cells: pl.DataFrame, separator: str) -> list[int]:
    """The rows in which a cell has a line break, and enough separators for a row."""
    is_long = np.zeros(cells.height, dtype=bool)
    for column in cells.select(pl.col(pl.String)):
        broken = column.str.contains("\n", literal=True).arg_true()
        separators = column.gather(broken).str.count_matches(separator, literal=True)
        is_long[broken.filter(separators >= cells.width - 1).to_numpy()] = True
    return np.flatnonzero(is_long).tolist()


def _lines_without_quotes(row: tuple[object, ...], separator: str) -> list[list[str]]:
    """The cells that a row's lines would have, if quotes could not span lines."""
    texts = ["" if cell is None else str(cell) for cell in row]
    texts = [text if "\n" in text else text.replace(separator, "") for text in texts]
    width = len(row)
    lines = [line.split(separator) for line in separator.join(texts).split("\n")]
    if not any(lines[-1][width:]):  # the empty cells that filled up a short row
        lines[-1] = lines[-1][:width]
    return lines


def _are_alike(rows: list[list[str]]) -> bool:
    """Whether lines of equal width are wide, or have numbers in the same column."""
    if len(rows[0]) >= _WIDTH_BEYOND_CHANCE:
        return True
    return bool((is_number(pl.Series(rows[0])) & is_number(pl.Series(rows[1]))).any())
