"""Telling the data from what people put around it: empty rows, comments, totals and footnotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gpuclust.tables.decimals import evident_mark
from gpuclust.tables.layout import Layout
from gpuclust.tables.numbers import is_number, parse_each
from gpuclust.tables.table import Table, unique_names
from gpuclust.tables.text import count

_TOTAL = re.compile(
    r"((grand |overall )?totals?|total g[eé]n[eé]ral|totale|totaal|sum|summe"
    r"|gesamt(summe|ergebnis)?|итого|合计|总计|合計|總計)[:\uff1a]?",
    re.IGNORECASE,
)
_SUBTOTAL = r"(?i)^\s*(sub[- ]?total|zwischensumme|sous-total|小计|小計)\b"
_COMMENT = r"^#( |$)"
_NOT_BLANK = r"\S"
_MOST_FOOTNOTES = 10
_SAMPLE_ROWS = 1000
_FEWEST_SUMMED = 5  # among fewer rows, one may be the sum of the others by chance
_SUM_TOLERANCE = 1e-4  # relative; the cells are often rounded
_FIRST = 0
_LAST = -1


@dataclass
class _Body:
    """The rows that are still taken for data, and a note on each kind that was dropped."""

    cells: pl.DataFrame
    row_numbers: NDArray[np.integer]
    notes: list[str]

    def drop(self, rows: NDArray[np.integer], noun: str) -> None:
        """Drop the rows at these indices, with a note if there are any."""
        if len(rows) == 0:
            return
        first = self.row_numbers[rows[0]]
        self.notes.append(f"Passed over {count(len(rows), noun)}, from row {first}.")
        wanted = np.ones(self.cells.height, dtype=bool)
        wanted[rows] = False
        self.cells = self.cells.filter(wanted)
        self.row_numbers = self.row_numbers[wanted]

    def keep_slice(self, wanted: slice) -> None:
        """Unlike `drop`, this copies no cells."""
        self.cells = self.cells[wanted]
        self.row_numbers = self.row_numbers[wanted]


def table_below(layout: Layout, cells: pl.DataFrame, notes: Sequence[str] = ()) -> Table:
    """Make a table of the text cells below the header, with a note for all that is passed over."""
    row_numbers = np.arange(cells.height) + layout.first_row
    body = _Body(cells, row_numbers, [*_layout_notes(layout), *notes])
    _drop_empty_rows(body)
    _drop_repeated_headers(body, layout.header)
    _drop_comments(body, layout.separator)
    _drop_subtotals(body)
    _drop_footnotes(body)
    _drop_total(body, _LAST)
    _drop_total(body, _FIRST)

    header = _without_empty_margin(layout.header or [""] * layout.width, body.cells)
    cells = body.cells[:, : len(header)]
    cells.columns = unique_names(header)
    return Table(
        cells=cells,
        row_numbers=body.row_numbers,
        header=None if layout.header is None else tuple(header),
        source="text",
        separator=layout.separator,
        notes=tuple(body.notes),
    )


def _is_empty(cells: pl.Series) -> bool:
    """Whether a column of text holds nothing but blanks."""
    return not cells.drop_nulls().cast(pl.String).str.contains(_NOT_BLANK).any()


def _layout_notes(layout: Layout) -> list[str]:
    notes = []
    above = layout.passed_over
    if above:
        notes.append(f"Passed over {count(len(above), 'row')} above the table: {above[0][:60]!r}.")
    if layout.header_rows > 1:
        top = layout.first_row - layout.header_rows
        notes.append(f"The header takes {layout.header_rows} rows, from row {top}.")
    if layout.header is None:
        notes.append(f"There is no header, so row {layout.first_row} is read as data.")
    return notes


def _without_empty_margin(header: list[str], cells: pl.DataFrame) -> list[str]:
    """The header without its last columns, where they have neither a name nor a value."""
    width = len(header)
    while width > 1 and not header[width - 1].strip() and _is_empty(cells[:, width - 1]):
        width -= 1
    return header[:width]


def _matches(cells: pl.Series, pattern: str) -> NDArray[np.bool_]:
    return cells.cast(pl.String).str.contains(pattern).fill_null(False).to_numpy()


def _drop_empty_rows(body: _Body) -> None:
    empty = np.flatnonzero(~_matches(body.cells[:, 0], _NOT_BLANK))
    for column in body.cells[:, 1:]:
        if len(empty):
            empty = empty[~_matches(column.gather(empty), _NOT_BLANK)]
    # Blank lines at the end of a file are not worth a note.
    height = body.cells.height
    is_at_end = empty == np.arange(height - len(empty), height)
    body.keep_slice(slice(height - np.count_nonzero(is_at_end)))
    body.drop(empty[~is_at_end], "empty row")


def _drop_repeated_headers(body: _Body, header: list[str] | None) -> None:
    """Files that were joined end to end, and reports in pages, repeat their header."""
    if header is None or len(header) < 2:
        return
    # One quick search, for the longest name, leaves few rows to compare.
    longest = max(header, key=len)
    cells = body.cells[:, header.index(longest)]
    if cells.dtype != pl.String:
        return
    rows = cells.str.contains(longest, literal=True).arg_true()
    for column, name in zip(body.cells, header, strict=True):
        cells = column.gather(rows)
        # A file's byte-order mark comes before its first name, and before any quote around that.
        names = cells.cast(pl.String).str.strip_chars('\ufeff" ').fill_null("")
        rows = rows.filter(names == name.strip())
        if rows.is_empty():
            return
    # Tick boxes hold their own names, so such a row has ticked them all.
    named = zip(body.cells, header, strict=True)
    if not all((column.cast(pl.String) == name).sum() > len(rows) for column, name in named):
        body.drop(rows.to_numpy(), "repeated header")


def _drop_comments(body: _Body, separator: str) -> None:
    """Drop the rows that start with "# ", unless that can be a name and numbers follow it."""
    rows = np.flatnonzero(_matches(body.cells[:, 0], _COMMENT))
    if len(rows) and separator != " ":
        has_number = [is_number(column.cast(pl.String)).to_numpy() for column in body.cells[rows]]
        rows = rows[~np.any(has_number, axis=0)]
    body.drop(rows, "comment")


def _drop_subtotals(body: _Body) -> None:
    body.drop(np.flatnonzero(_matches(body.cells[:, 0], _SUBTOTAL)), "subtotal")


def _drop_footnotes(body: _Body) -> None:
    footnotes = _count_footnotes(body)
    if footnotes == 0:
        return
    first = body.cells.height - footnotes
    body.notes.append(
        f"Passed over {count(footnotes, 'row')} below the table, from row "
        f"{body.row_numbers[first]}: {_first_text(body.cells, first)[:60]!r}."
    )
    body.keep_slice(slice(first))


def _count_footnotes(body: _Body) -> int:
    """Count the last rows, where each holds one text and a gap or a total sets them apart."""
    if body.cells.width == 1:
        return 0
    footnotes = 0
    for from_end in range(1, min(_MOST_FOOTNOTES + 1, body.cells.height)):
        row = body.cells.height - from_end
        texts = list(_filled_cells(body.cells, row).values())
        if len(texts) > 1 or is_number(pl.Series(texts))[0]:
            break
        follows_gap = body.row_numbers[row] - body.row_numbers[row - 1] > 1
        if follows_gap or _TOTAL.fullmatch(_first_text(body.cells, row - 1)):
            footnotes = from_end
    return footnotes


def _drop_total(body: _Body, row: int) -> None:
    """Drop the `_FIRST` or the `_LAST` row if it is the total of the others."""
    if body.cells.height < 2:
        return
    others = slice(1, None) if row == _FIRST else slice(-1)
    evidence = _evidence_of_total(body.cells, row, body.cells[others])
    if evidence:
        body.notes.append(
            f"Row {body.row_numbers[row]} is a total ({evidence}) and is not read as data."
        )
        body.keep_slice(others)


def _evidence_of_total(cells: pl.DataFrame, row: int, others: pl.DataFrame) -> str | None:
    """What shows a row to be a total, for the note: a label of its own, or its sums."""
    filled = _filled_cells(cells, row)
    first_column = next(iter(filled))
    label = filled[first_column]
    # Lazy, since a cell may cost a pass over its column and one cell often settles the matter.
    are_sums = (_is_sum(cell, others[column]) for column, cell in filled.items())

    if _TOTAL.fullmatch(label.strip()) and not (others[first_column] == label).any():
        # Totals are rare at the top, so there the label needs a sum to bear it out.
        return repr(label) if row == _LAST or any(are_sums) else None
    only_first_column = list(filled) == cells.columns[:1]
    if others.height >= _FEWEST_SUMMED and not only_first_column and all(are_sums):
        return "it holds the sums of the other rows"
    return None


def _is_sum(cell: str, others: pl.Series) -> bool:
    """Whether a cell is the sum of the other cells of its column."""
    sample = others.head(_SAMPLE_ROWS).cast(pl.String)
    evident = evident_mark(sample)
    for mark in [evident] if evident else [".", ","]:
        total = parse_each(pl.Series([cell]), mark)[0]
        sizes = parse_each(sample, mark).drop_nulls().abs().to_numpy()
        # An ordinary row is no larger than the sample's, which spares a pass over the column.
        if total and np.count_nonzero(sizes) > 1 and abs(total) > sizes.max():
            column_sum = parse_each(others.cast(pl.String), mark).sum()
            return bool(abs(column_sum - total) <= _SUM_TOLERANCE * abs(total))
    return False


def _filled_cells(cells: pl.DataFrame, row: int) -> dict[str, str]:
    """A row's cells that are not blank, by column name."""
    named = cells.row(row, named=True).items()
    return {name: str(cell) for name, cell in named if cell is not None and str(cell).strip()}


def _first_text(cells: pl.DataFrame, row: int) -> str:
    return next(iter(_filled_cells(cells, row).values()))
