"""Telling a table's header from the titles above it and the data below it.

The header is a row of names above the columns that hold numbers further down.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from gpuclust.tables.arguments import setting
from gpuclust.tables.numbers import MISSING, is_number

Row = list[str]


class Start(NamedTuple):
    """The indices of a table's header, if it has one, and of its first row of data."""

    header: int | None
    data: int


def filled_cells(row: Row) -> Row:
    """The cells that are not blank."""
    return [cell for cell in row if cell.strip()]


def numbers_in(rows: list[Row]) -> set[str]:
    """The cells that are numbers, with either decimal mark."""
    cells = pl.Series(list({cell for row in rows for cell in row}), dtype=pl.String)
    return set(cells.filter(is_number(cells)))


@dataclass(frozen=True)
class _RowJudge:
    """Judges a row by what it holds in the table's numeric columns."""

    width: int
    numeric_columns: list[int]
    numbers: set[str]  # the cells of the sample that are numbers

    def numeric_cells(self, row: Row) -> Row:
        return [row[column] for column in self.numeric_columns]

    def count_numbers(self, row: Row) -> int:
        return sum(cell in self.numbers for cell in self.numeric_cells(row))

    def names(self, cells: Row) -> set[str]:
        """The distinct cells that are neither numbers nor missing."""
        text = set(cells) - self.numbers
        return {cell for cell in text if cell.strip().lower() not in MISSING}

    def is_data(self, row: Row) -> bool:
        return 2 * self.count_numbers(row) > len(self.numeric_columns)

    def is_header(self, row: Row) -> bool:
        # Row names may have no heading, so a header may be a cell short. One cell above several
        # columns is a title.
        fewest_cells = self.width if self.width <= 2 else self.width - 1
        if len(row) < fewest_cells or row[0].startswith("# "):
            return False
        right_aligned = [""] * (self.width - len(row)) + row
        names = self.names(self.numeric_cells(right_aligned))
        return 2 * len(names) >= len(self.numeric_columns)

    def header_merit(self, row: Row) -> tuple[bool, int]:
        """Group titles above the header, and units below it, repeat themselves or leave gaps."""
        return len(row) == self.width, len(self.names(row))

    def counts_up(self, row: Row) -> bool:
        """Whether a row's numbers could be headings: rising years, or the columns' numbers."""
        cells = [row[column] for column in self.numeric_columns if column < len(row)]
        integers = [int(cell) for cell in cells if cell.strip().isdecimal()]
        if len(integers) < max(2, len(self.numeric_columns) - 1):
            return False
        if _is_rising(integers) and integers[0] >= 1900 and integers[-1] <= 2100:
            return True
        # pandas numbers its columns from 0. From 1 they look like data, unless they are several
        # and stand beside another cell.
        from_one = integers[0] == 1 and 2 < len(integers) < len(row)
        first = 1 if from_one else 0
        return integers == list(range(first, first + len(integers)))


def find_header(rows: list[Row], width: int) -> Start:
    """Find the header among a table's first rows, most of which have `width` cells.

    Raises:
        ValueError: The first row could be either a header or data.
    """
    numbers = numbers_in(rows)
    full = [index for index, row in enumerate(rows) if len(row) == width and filled_cells(row)]
    lower_half = [rows[index] for index in full[len(full) // 2 :]]
    numeric_columns = [
        column
        for column in range(width)
        if 2 * sum(row[column] in numbers for row in lower_half) >= len(lower_half)
    ]
    if not numeric_columns:
        return Start(header=full[0], data=full[0] + 1)

    judge = _RowJudge(width, numeric_columns, numbers)
    first_data = next((index for index in full if judge.is_data(rows[index])), full[-1])
    candidates = [index for index in range(first_data) if judge.is_header(rows[index])]
    if candidates:
        header = max(candidates, key=lambda index: judge.header_merit(rows[index]))
        return Start(header=header, data=header + 1)

    start = next(index for index in full if judge.count_numbers(rows[index]) > 0)
    _refuse_possible_name_above(rows, start)
    _refuse_possible_header(rows, start, judge)
    return Start(header=None, data=start)


def _refuse_possible_name_above(rows: list[Row], start: int) -> None:
    """One named column with decimal commas looks just like a title above two columns."""
    above = [row for row in rows[:start] if filled_cells(row)]
    if above and len(above[-1]) == 1 and len(rows[start]) == 2:
        raise ValueError(
            f"{above[-1][0]!r} could be a title above two columns, or the name of one column. "
            f"Remove the title, or pass {setting(separator=';')} to read one column."
        )


def _refuse_possible_header(rows: list[Row], start: int, judge: _RowJudge) -> None:
    """Refuse a first row of data that could as well be a header, such as a run of years."""
    row = rows[start]
    has_names = bool(judge.names(judge.numeric_cells(row)))
    alone_counts_up = judge.counts_up(row) and not any(map(judge.counts_up, rows[start + 1 :]))
    if has_names or alone_counts_up:
        raise ValueError(
            f"Row {start + 1} ({', '.join(row[:6])}) could be a header or data. Pass "
            f"{setting(header_row=start + 1)} if it is the header, or {setting(header_row=0)} if "
            "there is none."
        )


def padded_header(header: Row, body: list[Row], width: int, separator: str) -> Row:
    """The header, with a blank name for the column that it lacks if it is one cell short."""
    if len(header) != width - 1:
        return header
    full_rows = [row for row in body if len(row) == width]
    rows_end_in_separator = not any(row[-1].strip() for row in full_rows)
    if rows_end_in_separator:
        return [*header, ""]
    if _are_row_names([row[0] for row in full_rows], separator):
        return ["", *header]
    return header


def _are_row_names(cells: Row, separator: str) -> bool:
    """R's write.table gives row names no heading. They are distinct words, or rising integers."""
    if all(cell.isdecimal() for cell in cells):
        # Between commas, rising integers may be the whole parts of numbers with decimal commas.
        return separator != "," and _is_rising([int(cell) for cell in cells])
    return len(set(cells)) == len(cells) and not numbers_in([cells])


def _is_rising(integers: list[int]) -> bool:
    return all(before < after for before, after in pairwise(integers))
