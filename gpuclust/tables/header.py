"""Telling a table's header from the titles above it and the data below it.

The header is a row of names above the columns that hold numbers further down. It may also be
a comment, as NumPy writes it, or a row of questions above a row of their items, as surveys have.
"""

import re
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import NamedTuple

import polars as pl

from gpuclust.tables.arguments import setting
from gpuclust.tables.numbers import MISSING, is_number
from gpuclust.tables.table import ITEM_MARK

Row = list[str]

# What SurveyMonkey puts below a question that has no items.
_NO_ITEM = ("response", "open-ended response")
# A comment's first cell. "# of orders" is a name.
_COMMENT = re.compile(r"#+ (?!of )")


class Start(NamedTuple):
    """A table's names, if it has any, and the indices of its first row and first row of data."""

    names: Row | None
    top: int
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
        if len(row) < fewest_cells or _is_comment(row, self.width):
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
        return header_at(rows, full[0], width)

    judge = _RowJudge(width, numeric_columns, numbers)
    first_data = next((index for index in full if judge.is_data(rows[index])), full[-1])
    for upper in range(min(first_data, len(rows) - 1)):
        if _are_questions_and_items(rows, upper):
            return header_at(rows, upper, width)
    candidates = [index for index in range(first_data) if judge.is_header(rows[index])]
    if candidates:
        header = max(candidates, key=lambda index: judge.header_merit(rows[index]))
        return header_at(rows, header, width)

    start = next(index for index in full if judge.count_numbers(rows[index]) > 0)
    for comment in reversed(range(start)):
        if names := _names_in_comment(rows[comment], width):
            return Start(names, top=start - 1, data=start)
    _refuse_possible_name_above(rows, start)
    _refuse_possible_header(rows, start, judge)
    return Start(names=None, top=start, data=start)


def header_at(rows: list[Row], index: int, width: int) -> Start:
    """The header that starts in this row."""
    if _are_questions_and_items(rows, index):
        return Start(_joined_names(rows[index], rows[index + 1]), top=index, data=index + 2)
    return Start(_names_in_comment(rows[index], width) or rows[index], top=index, data=index + 1)


def _is_comment(row: Row, width: int) -> bool:
    """A # that is a cell of its own names a column of row numbers, if there is one for it."""
    if not row:
        return False
    return len(row) != width if row[0] == "#" else bool(_COMMENT.match(row[0]))


def _names_in_comment(row: Row, width: int) -> Row | None:
    """The words of a comment that has one for each column, whatever stands between them."""
    if not (_is_comment(row, width) or (row[:1] == ["#"] and "," in "".join(row))):
        return None
    cells = filled_cells([row[0].lstrip("# "), *row[1:]])
    text = " ".join(cells)
    readings = [[cell.strip(",;") for cell in cells], re.split(r"[,;\t] *", text), text.split()]
    return next((names for names in readings if len(names) == width), None)


def _are_questions_and_items(rows: list[Row], upper: int) -> bool:
    """Whether this row and the next make up the header between them."""
    if upper + 2 >= len(rows):
        return False
    questions, items, *body = rows[upper:]
    # A title has one cell, and a fact such as "Count, 3" has only numbers after its first.
    later_questions = filled_cells(questions)[1:]
    if not later_questions or len(questions) < len(items):
        return False
    if numbers_in([later_questions]) == set(later_questions):
        return False
    pairs = [
        (above.strip(), below.strip())
        for above, below in zip_longest(questions, items, fillvalue="")
    ]
    says_response = any(above and _is_no_item(below) for above, below in pairs)
    if says_response and not any(_is_no_item(cell) for row in body for cell in row):
        return True
    # Otherwise each row must fill gaps of the other, and the lower one cannot be data.
    has_lone_question = any(above and not below for above, below in pairs)
    has_further_item = any(below and not above for above, below in pairs[1:])
    return has_lone_question and has_further_item and _heads_numbers(items, body)


def _is_no_item(cell: str) -> bool:
    return cell.strip().lower() in _NO_ITEM


def _heads_numbers(row: Row, body: list[Row]) -> bool:
    """Whether a row has no number, though the row below it has."""
    return not numbers_in([row]) and bool(numbers_in(body[:1]))


def _joined_names(questions: Row, items: Row) -> Row:
    """A name for each column. A blank question continues the one to its left."""
    names = []
    question = ""
    for above, below in zip_longest(questions, items, fillvalue=""):
        if above.strip() or not below.strip():
            question = above.strip()
        item = "" if _is_no_item(below) or below.strip() == question else below.strip()
        names.append(ITEM_MARK.join(filled_cells([question, item])))
    return names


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
    return ["", *header] if _start_with_names(full_rows, separator) else header


def _start_with_names(rows: list[Row], separator: str) -> bool:
    """R's write.table gives row names no heading. They are distinct words or integers."""
    cells = [row[0] for row in rows]
    if len(set(cells)) < len(cells):
        return False
    if not all(cell.isdecimal() for cell in cells):
        return not numbers_in([cells])
    integers = [int(cell) for cell in cells]
    # Between commas, two integers may be the halves of one number with a decimal comma.
    if separator == "," and all(row[1].isdecimal() for row in rows):
        return integers == list(range(1, len(rows) + 1))
    return True


def _is_rising(integers: list[int]) -> bool:
    return all(before < after for before, after in pairwise(integers))
