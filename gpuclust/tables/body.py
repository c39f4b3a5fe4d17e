"""Telling the data from what people put around it: empty rows, totals and footnotes."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from gpuclust.tables.layout import Layout
from gpuclust.tables.numbers import evident_mark, is_number, parse
from gpuclust.tables.table import Table, unique_names
from gpuclust.tables.text import count

_TOTAL = re.compile(
    r"((grand |overall )?totals?|total g[eé]n[eé]ral|totale|totaal|sum|summe"
    r"|gesamt(summe|ergebnis)?|итого|合计|总计|合計|總計)[:\uff1a]?",
    re.IGNORECASE,
)
_SUBTOTAL = r"(?i)^\s*(sub[- ]?total|zwischensumme|sous-total|小计|小計)\b"
_MOST_FOOTNOTES = 10
_GLANCE = 1000
_FEWEST_SUMMED = 5  # among fewer rows, one may be the sum of the others by chance


def table_below(layout: Layout, cells: pl.DataFrame, notes: Sequence[str] = ()) -> Table:
    """Make a table of the text cells below the header, with a note for all that is passed over."""
    notes = [*_layout_notes(layout), *notes]
    rows = np.arange(cells.height) + layout.first_row
    cells, rows = _drop_empty_rows(cells, rows, notes)
    subtotals = cells[:, 0].cast(pl.String).str.contains(_SUBTOTAL).fill_null(False).to_numpy()
    if subtotals.any():
        first = rows[subtotals][0]
        notes.append(f"Passed over {count(int(subtotals.sum()), 'subtotal')}, from row {first}.")
        cells, rows = cells.filter(~subtotals), rows[~subtotals]
    if footnotes := _count_footnotes(cells, rows):
        notes.append(
            f"Passed over {count(footnotes, 'row')} below the table, from row {rows[-footnotes]}: "
            f"{_first_cell(cells, -footnotes)[1][:60]!r}."
        )
        cells, rows = cells[:-footnotes], rows[:-footnotes]
    for end, rest in ((-1, slice(-1)), (0, slice(1, None))):
        if cells.height > 1 and (sign := _sign_of_total(cells, end, cells[rest])):
            notes.append(f"Row {rows[end]} is a total ({sign}) and is not read as data.")
            cells, rows = cells[rest], rows[rest]
    header = list(layout.header or [""] * layout.width)
    while len(header) > 1 and not header[-1].strip() and is_empty(cells[:, len(header) - 1]):
        header.pop()
    cells = cells[:, : len(header)]
    cells.columns = unique_names(header)
    typed = None if layout.header is None else tuple(header)
    return Table(cells, rows, typed, "text", layout.separator, tuple(notes))


def is_empty(cells: pl.Series) -> bool:
    """Whether a column of text holds nothing but blanks."""
    return not cells.drop_nulls().cast(pl.String).str.contains(r"\S").any()


def _layout_notes(layout: Layout) -> list[str]:
    notes = []
    if above := layout.passed_over:
        notes.append(f"Passed over {count(len(above), 'row')} above the table: {above[0][:60]!r}.")
    if layout.header is None:
        notes.append(f"There is no header, so row {layout.first_row} is read as data.")
    return notes


def _drop_empty_rows(
    cells: pl.DataFrame, rows: np.ndarray, notes: list[str]
) -> tuple[pl.DataFrame, np.ndarray]:
    keep = np.zeros(cells.height, dtype=bool)
    for column in cells:
        keep |= column.cast(pl.String).str.contains(r"\S").fill_null(False).to_numpy()
        if keep.all():
            return cells, rows
    kept, empty = rows[keep], rows[~keep]
    # Blank lines at the end of a file are not worth a word.
    if len(kept) and len(inside := empty[empty < kept[-1]]):
        notes.append(f"Passed over {count(len(inside), 'empty row')}, from row {inside[0]}.")
        return cells.filter(keep), kept
    return cells[: len(kept)], kept


def _filled(cells: pl.DataFrame, row: int) -> dict[str, str]:
    named = cells.row(row, named=True).items()
    return {name: str(cell) for name, cell in named if cell is not None and str(cell).strip()}


def _first_cell(cells: pl.DataFrame, row: int) -> tuple[str, str]:
    return next(iter(_filled(cells, row).items()))


def _count_footnotes(cells: pl.DataFrame, rows: np.ndarray) -> int:
    """The last rows, where each holds one piece of text and a gap or a total sets them apart."""
    found = 0
    for row in range(-1, -min(_MOST_FOOTNOTES + 1, cells.height), -1):
        filled = list(_filled(cells, row).values())
        if cells.width == 1 or len(filled) > 1 or is_number(pl.Series(filled))[0]:
            break
        if rows[row] - rows[row - 1] > 1 or _TOTAL.fullmatch(_first_cell(cells, row - 1)[1]):
            found = -row
    return found


def _sign_of_total(cells: pl.DataFrame, row: int, others: pl.DataFrame) -> str | None:
    """What shows the first or last row to be a total: a label of its own, or its sums."""
    name, label = _first_cell(cells, row)
    labelled = _TOTAL.fullmatch(label.strip()) and not (others[name] == label).any()
    if labelled and row == -1:
        return repr(label)
    filled = _filled(cells, row)
    sums = (_is_sum(cell, others[column]) for column, cell in filled.items())
    if labelled:
        return repr(label) if any(sums) else None
    enough = others.height >= _FEWEST_SUMMED and (len(filled) > 1 or name != cells.columns[0])
    return "it holds the sums of the other rows" if enough and all(sums) else None


def _is_sum(cell: str, others: pl.Series) -> bool:
    head = others.head(_GLANCE).cast(pl.String)
    for mark in evident_mark(head) or ".,":
        total = parse(pl.Series([cell]), mark)[0]
        seen = parse(head, mark).drop_nulls().abs().to_numpy()
        # An ordinary row shows itself at a glance, which spares a pass over the column.
        if total and np.count_nonzero(seen) > 1 and abs(total) > seen.max():
            return bool(abs(parse(others.cast(pl.String), mark).sum() - total) <= 1e-4 * abs(total))
    return False
