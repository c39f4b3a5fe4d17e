"""Telling a table's header from the titles above it and the data below it.

The header is a row of names above the columns that hold numbers further down. It may also be
a comment, as NumPy writes it, or a row of questions above a row of their items, as surveys have.
"""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from gpuclust.tables.arguments import setting
from gpuclust.tables.numbers import MISSING
from gpuclust.tables.rows import Row, filled_cells, numbers_in
from gpuclust.tables.survey_header import survey_header

_LISTED_NAMES = re.compile(r"\S+,\S*")  # "x,y" or "x,", in a file that is split at blanks
_COMMENT_MARK = re.compile(r"#+|%+|//")
# A comment's first cell. "# of orders" is a name.
_COMMENT = re.compile(r"(#+|//) (?!of )")
_NAME_WITH_UNIT = re.compile(r"\S+(?: [(\[][^)\]]*[)\]])?")  # "speed [m/s]"


class Start(NamedTuple):
    """A table's names, if it has any, and the indices of its first row and first row of data."""

    names: Row | None
    top: int
    data: int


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
        if len(row) < fewest_cells or _is_comment(row, self.width):
            return False
        right_aligned = [""] * (self.width - len(row)) + row
        names = self.names(self.numeric_cells(right_aligned))
        return 2 * len(names) >= len(self.numeric_columns)

    def header_merit(self, row: Row) -> tuple[bool, int, int]:
        """Group titles above the header, and units below it, repeat themselves or leave gaps."""
        above_numbers = [row[column] for column in self.numeric_columns if column < len(row)]
        return len(row) == self.width, len(self.names(row)), len(self.names(above_numbers))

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


def find_header(rows: list[Row], width: int, may_split_numbers: bool) -> Start:
    """Find the header among a table's first rows, most of which have `width` cells.

    `may_split_numbers` says that the rows were split at commas, and that their cells are bare.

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
        return header_at(rows, full[0], width)

    judge = _RowJudge(width, numeric_columns, numbers)
    first_data = next((index for index in full if judge.is_data(rows[index])), full[-1])
    for upper in range(first_data):
        if survey_header(rows[upper:]):
            return header_at(rows, upper, width)
    candidates = [index for index in range(first_data) if judge.is_header(rows[index])]
    if candidates:
        header = max(candidates, key=lambda index: judge.header_merit(rows[index]))
        return header_at(rows, header, width)

    start = next(index for index in full if judge.count_numbers(rows[index]) > 0)
    for comment in reversed(range(start)):
        if names := _names_in_comment(rows[comment], width):
            return Start(names, top=comment, data=start)
    _refuse_possible_name_above(rows, start)
    if may_split_numbers:
        _refuse_split_numbers(rows, start)
    _refuse_possible_header(rows, start, judge)
    return Start(names=None, top=start, data=start)


def header_at(rows: list[Row], index: int, width: int) -> Start:
    """The header that starts in this row."""
    if survey := survey_header(rows[index:]):
        names, height = survey
        return Start(names, top=index, data=index + height)
    return Start(_names_in_comment(rows[index], width) or rows[index], top=index, data=index + 1)


def _is_comment(row: Row, width: int) -> bool:
    if row and _COMMENT_MARK.fullmatch(row[0]):
        # As a cell of its own, it may name a column, if there is one for it.
        return len(row) != width or any(_LISTED_NAMES.fullmatch(cell) for cell in row)
    # Beside "# Visits", "# Orders" is a name too.
    return bool(row and _COMMENT.match(row[0])) and not any(map(_COMMENT.match, row[1:]))


def _names_in_comment(row: Row, width: int) -> Row | None:
    """The words of a comment that has one for each column, whatever stands between them."""
    if not _is_comment(row, width):
        return None
    cells = filled_cells([row[0].lstrip("#%/ "), *row[1:]])
    text = " ".join(cells)
    readings = [
        [cell.strip(",;") for cell in cells],
        re.split(r"[,;\t] *", text),
        text.split(),
        _NAME_WITH_UNIT.findall(text),
    ]
    return next((names for names in readings if len(names) == width), None)


def _refuse_possible_name_above(rows: list[Row], start: int) -> None:
    """One named column with decimal commas looks just like a title above two columns."""
    above = [row for row in rows[:start] if filled_cells(row)]
    if above and len(above[-1]) == 1 and len(rows[start]) == 2:
        raise ValueError(
            f"{above[-1][0]!r} could be a title above two columns, or the name of one column. "
            f"Remove the title, or pass {setting(separator=';')} to read one column."
        )


def _refuse_split_numbers(rows: list[Row], start: int) -> None:
    """Bare decimal commas make the rows so much wider that their header looks like a title."""
    above = rows[start - 1] if start else []
    width = len(rows[start])
    could_be_header = len(above) < width <= 2 * len(above) and not _is_comment(above, width)
    if could_be_header and _may_be_halves(rows[start:]):
        raise ValueError(
            f"Row {start + 1} has {width} cells, but the row of names above it has "
            f"{len(above)}. If its numbers have decimal commas, put them in double quotes or "
            "save the file with semicolons. If that row is a title, remove it."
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


def padded_header(header: Row, body: list[Row], width: int, may_split_numbers: bool) -> Row:
    """The header, with a blank name above the row names if it is one cell short of them.

    R's write.table gives them no heading. They are distinct words or integers. But if
    `may_split_numbers`, the extra cell could also come from a decimal comma.
    """
    if len(header) != width - 1:
        return header
    rows = [row for row in body if len(row) == width]
    first_cells = [row[0] for row in rows]
    are_names = all(map(str.isdecimal, first_cells)) or not numbers_in([first_cells])
    are_distinct = len(set(first_cells)) == len(first_cells)
    if are_names and are_distinct and not (may_split_numbers and _may_be_halves(rows)):
        return ["", *header]
    return header


def _may_be_halves(rows: list[Row]) -> bool:
    """Whether each row has two integers side by side, as a number split at its comma gives."""
    return all(
        any(whole.lstrip("-").isdecimal() and part.isdecimal() for whole, part in pairwise(row))
        for row in rows
        if filled_cells(row)
    )


def _is_rising(integers: list[int]) -> bool:
    return all(before < after for before, after in pairwise(integers))
