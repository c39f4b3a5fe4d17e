"""The role that a column has by default, judged by its name, its type and its values."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from gpuclust.segmentation.options import MOST_CATEGORIES
from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.columns import Column, Reader, category_keys
from gpuclust.segmentation.reading.headings import says
from gpuclust.tables.dates import holds_dates, parse_dates, recent_serials
from gpuclust.tables.headings import names_an_earlier_result, names_an_identifier
from gpuclust.tables.measurements import reason_to_leave_out
from gpuclust.tables.numbers import holds_numbers

Use = Literal["identifier", "feature", "descriptive", "outcome", "unusable"]

_ENOUGH_ROWS = 20  # below this, few or distinct values say nothing about a column
_NEARLY_ALL = 0.95
_PLACEHOLDERS = (-9999, -999, -99, -9, -1, 999, 9999, 99999, 999999)
_EARLIER = "the result of an earlier run"


@dataclass(frozen=True)
class Role:
    """What a column is used for, and why.

    Attributes:
        obstacle: Why no option can make it a feature or compare it across segments, if so.
        reserve: Whether it is a category that is clustered on when numbers are scarce.
        doubt: What to tell the user if it becomes a feature without being asked for.
    """

    column: Column
    use: Use
    reason: str
    obstacle: str | None = None
    reserve: bool = False
    doubt: str | None = None

    @property
    def name(self) -> str:
        return self.column.name


def judge(reader: Reader, name: str, kind: str | None = None) -> Role:
    """Give a column its default role. `kind` is "number" or "category" where that is known."""
    cells = reader.table.cells[name]
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration, pl.Time):
        return _unusable(Column(cells, "category"), "neither numbers, dates nor text")
    role = _by_content(reader, name, kind)
    position, header = reader.table.cells.get_column_index(name), reader.table.header
    if role.obstacle is None and names_an_earlier_result(name) and _was_labelled(reader):
        return replace(role, use="unusable", reason=_EARLIER, reserve=False)
    if header is not None and not header[position].strip() and role.use != "identifier":
        return replace(role, use="unusable", reason="no name in the header", reserve=False)
    return role


def _was_labelled(reader: Reader) -> bool:
    """A company's own `Segment` column is worth describing; the ones written here are not."""
    return bool({"cluster", "segment_clarity"} & set(reader.table.cells.columns))


def _by_content(reader: Reader, name: str, kind: str | None) -> Role:
    text = reader.column(name, "category")
    if kind == "category":
        return _category(text, "listed in --categories", listed=True)
    if kind is None and not names_an_identifier(name) and is_dates(text.cells):
        return _date(reader, text)
    if kind is None and not holds_numbers(text.cells):
        return _category(text)
    column = reader.column(name, "number")
    numbers = reader.checked_numbers(column)
    known = numbers[~np.isnan(numbers)]
    if kind is None and (reason := _why_identifier(reader, name, known)):
        coded = says(headings.CODES, name) or names_an_earlier_result(name)
        return _category(text, "codes") if coded else Role(column, "identifier", reason)
    values, counts = np.unique(known, return_counts=True)
    if len(values) < 2:
        return _unusable(column, "the same in every row" if len(values) else "empty")
    if kind is None and (reason := _why_codes(name, values, len(known))):
        return _category(text, reason)
    placeholder = None if kind else _placeholder(values, counts)
    if placeholder is not None:
        column = replace(column, placeholder=placeholder)
        counts = counts[values != placeholder]
    role = _measurement(column, counts, len(numbers), forced=kind is not None)
    return role if kind else replace(role, doubt=_may_be_dates(name, values))


def _may_be_dates(name: str, values: np.ndarray) -> str | None:
    """Only a name could tell a spreadsheet's dates from sums of money, so the user is asked."""
    if len(values) < _ENOUGH_ROWS or not (days := recent_serials(values[0], values[-1])):
        return None
    return (
        f"{name} is segmented on as a number, but in a spreadsheet its values would be the dates "
        f"{days[0]} to {days[1]}. If they are dates, pass it in --describe."
    )


def _unusable(column: Column, reason: str) -> Role:
    return Role(column, "unusable", reason, obstacle=reason)


def is_dates(cells: pl.Series) -> bool:
    """Whether a column is written as dates, or is called a date and holds serial numbers."""
    if holds_dates(cells):
        return True
    sample = cells.drop_nulls().head(1000)
    return says(headings.DATE, cells.name) and parse_dates(sample, None).count() > 0.9 * len(sample)


def _date(reader: Reader, text: Column) -> Role:
    try:
        column = reader.column(text.name, "date")
    except ValueError as doubt:
        reader.notes.append(f"{doubt} Until then it is not used.")
        unread = Column(text.cells, "date")
        return Role(unread, "unusable", "dates that fit two orders", obstacle=str(doubt))
    days = reader.checked_numbers(column)
    if np.nanmin(days) == np.nanmax(days):
        return _unusable(column, "the same in every row")
    return Role(column, "descriptive", "dates")


def _why_identifier(reader: Reader, name: str, known: np.ndarray) -> str | None:
    if not len(known) or not np.array_equal(known, np.round(known)):
        return None
    position = reader.table.cells.get_column_index(name)
    reason = reason_to_leave_out(reader.table, name, known)
    if reason == "identifier" or says(headings.CUSTOMER, name):
        return "named as one"
    if reason or len(known) < _ENOUGH_ROWS or says(headings.AMOUNT, name):
        return reason
    low, high = known.min(), known.max()
    if position == 0 and (np.diff(known) > 0).all():
        return "a first column of whole numbers that only rise"
    dense, long = high - low < 1.2 * len(known), 1e8 <= low <= high < 10 * low
    if (dense or long) and len(np.unique(known)) == len(known):
        return "serial numbers"
    return None


def _why_codes(name: str, values: np.ndarray, rows: int) -> str | None:
    if not np.array_equal(values, np.round(values)):
        return None
    if values.tolist() == [0, 1]:
        return "a yes-or-no flag"
    if len(values) <= 3 and rows >= _ENOUGH_ROWS:
        return f"only {len(values)} different numbers, taken as codes"
    if len(values) <= MOST_CATEGORIES and says(headings.CODES, name):
        return "codes"
    return None


def _placeholder(values: np.ndarray, counts: np.ndarray) -> float | None:
    """A number such as -1 or 999 that stands for "no value": common, and apart from the rest."""
    if len(values) < 10:
        return None
    for end, apart in ((0, values[1] >= 0), (-1, values[-1] > 2 * values[-2] > 0)):
        signed = (values[end] < 0) == (end == 0)
        common = counts[end] == counts.max() if values[end] == -1 else counts[end] >= 3
        if values[end] in _PLACEHOLDERS and apart and signed and common and counts[end] >= 3:
            return float(values[end])
    return None


def _measurement(column: Column, counts: np.ndarray, rows: int, forced: bool) -> Role:
    gaps = 1 - counts.sum() / rows
    meaning = "" if column.placeholder is None else f" ({column.placeholder:g} is taken as missing)"
    if forced:
        return Role(column, "feature", "from the transactions")
    if says(headings.OUTCOME, column.name) and column.name.lower() != "y":
        return Role(column, "outcome", "named as an outcome")
    if gaps > 0.5:
        return Role(column, "descriptive", f"no value in {gaps:.0%} of the rows{meaning}")
    if counts.max() > _NEARLY_ALL * counts.sum():
        return Role(column, "descriptive", "nearly the same in every row")
    if says(headings.CALENDAR, column.name):
        return Role(column, "descriptive", "a part of a date")
    if says(headings.PLACE, column.name):
        return Role(column, "descriptive", "a map coordinate")
    return Role(column, "feature", f"numbers{meaning}")


def _category(column: Column, reason: str = "categories", listed: bool = False) -> Role:
    spellings = column.cells.drop_nulls().unique()
    many = len(spellings) > 20 * MOST_CATEGORIES
    distinct = len(spellings) if many else category_keys(spellings).drop_nulls().n_unique()
    own = distinct > 0.9 * column.cells.count() and distinct > 2 and not listed
    if distinct > MOST_CATEGORIES or own:
        excess = f"{distinct:,} different values, and the limit is {MOST_CATEGORIES} categories"
        obstacle = excess if distinct > MOST_CATEGORIES else None
        if names_an_identifier(column.name) or says(headings.CUSTOMER, column.name):
            return Role(column, "identifier", "named as one", obstacle)
        if own and column.cells.count() > len(column.cells) / 2:
            return Role(column, "identifier", "different text in nearly every row", obstacle)
        return Role(column, "unusable", obstacle or "remarks", obstacle)
    counts = column.categories().counts
    if len(counts) == 0 or counts[0] == len(column.cells):
        return _unusable(column, "the same in every row" if len(counts) else "empty")
    if says(headings.OUTCOME, column.name):
        return Role(column, "outcome", "named as an outcome")
    varied = counts[0] <= _NEARLY_ALL * counts.sum() and counts.sum() >= len(column.cells) / 2
    return Role(column, "descriptive", reason, reserve=bool(varied))
