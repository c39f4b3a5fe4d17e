"""The role that a column has by default, judged by its name, its type and its values."""

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.options import MOST_CATEGORIES
from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.columns import Column, category_keys, without_nan
from gpuclust.segmentation.reading.headings import says
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.roles import clues
from gpuclust.segmentation.roles.questions import Question
from gpuclust.segmentation.roles.role import Role
from gpuclust.storage.schema import RFM
from gpuclust.tables.arguments import argument
from gpuclust.tables.headings import names_an_earlier_result
from gpuclust.tables.judge.verdict import NAMED_IDENTIFIER, UNNAMED, Verdict
from gpuclust.tables.numbers import holds_numbers
from gpuclust.tables.table import Table

# What may be known of a column beforehand: it was computed from transactions, it is a question of
# a survey, or the user said how to read it.
Known: TypeAlias = Literal["computed"] | Question | Column

_NEARLY_ALL = 0.95
_MOSTLY_DISTINCT = 0.9
_MOST_SPELLINGS = 20 * MOST_CATEGORIES  # more are not worth sorting into categories


def infer_role(reader: ColumnReader, name: str, known: Known | None = None) -> Role:
    """Give a column its default role."""
    table = reader.table
    cells = table.cells[name]
    if not is_readable(cells):
        return _unusable(Column(cells, "category"), "neither numbers, dates nor text")
    role = _by_content(reader, name, known)
    if role.obstacle is None and names_an_earlier_result(name) and _is_earlier_output(table):
        return _set_aside(role, "the result of an earlier run")
    if not isinstance(known, Column) and any(
        box.column == name for box in reader.listed_boxes.values()
    ):
        return _set_aside(role, "split into a column for each box")
    if table.is_unnamed(name) and role.use != "identifier":
        return _set_aside(role, UNNAMED)
    return role


def is_readable(cells: pl.Series) -> bool:
    """Whether a column holds numbers, dates or text."""
    return not (
        cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration, pl.Time)
    )


def _is_earlier_output(table: Table) -> bool:
    """A company's own `Segment` column is worth describing; the ones written here are not."""
    return "cluster" in table.cells or "segment_clarity" in table.cells


def _by_content(reader: ColumnReader, name: str, known: Known | None) -> Role:
    verdict = reader.verdicts[name]
    if isinstance(known, Column):
        return _of_set_kind(reader, known)
    if isinstance(known, Question):
        return _of_question(known, verdict)
    if known == "computed":
        return _of_computed(reader, name)
    text = reader.column(name, "category")
    if verdict.meaning == "date":
        return _of_dates(reader, text)
    if holds_numbers(text.cells):
        return _of_numbers(reader, text)
    return _of_categories(text, verdict, "categories")


def _of_computed(reader: ColumnReader, name: str) -> Role:
    column = reader.column(name, "number")
    values = np.unique(without_nan(reader.checked_numbers(column)))
    if len(values) < 2:
        return _constant(column, is_empty=len(values) == 0)
    return Role(column, "feature" if name in RFM else "descriptive", reader.computed[name])


def _of_set_kind(reader: ColumnReader, column: Column) -> Role:
    verdict = reader.verdicts[column.name]
    if column.kind == "category":
        return _of_categories(column, verdict, "given as categories", listed=True)
    if column.kind in ("scale", "tick"):
        return _of_question(Question(column, len(column.cells)), verdict)
    values, counts = np.unique(without_nan(reader.checked_numbers(column)), return_counts=True)
    if len(values) < 2:
        return _constant(column, is_empty=len(values) == 0)
    if column.kind == "date":
        return Role(column, "descriptive", "dates")
    return _of_measurements(column, counts)


def _of_question(question: Question, verdict: Verdict) -> Role:
    """A scale in numbers is a feature like any number. Other answers are held in reserve."""
    column = question.column
    if column.kind == "category":
        return _of_categories(column, verdict, "categories")
    counts = column.categories().counts
    if np.count_nonzero(counts) < 2:
        return _constant(column, is_empty=not counts.any())
    if says(headings.OUTCOME, column.name):
        return Role(column, "outcome", "named as an outcome")
    if counts.sum() < question.usual_base / 2:
        unanswered = 1 - counts.sum() / len(column.cells)
        return Role(column, "descriptive", f"no answer in {unanswered:.0%} of the rows")
    if counts.max() > _NEARLY_ALL * counts.sum():
        return Role(column, "descriptive", "nearly the same in every row")
    if column.kind == "tick":
        return Role(column, "descriptive", "tick boxes", in_reserve=True)
    if column.is_worded:
        return Role(column, "descriptive", "ordered answers", in_reserve=True)
    return Role(column, "feature", f"a scale from {column.scores[0]} to {column.scores[-1]}")


def _of_dates(reader: ColumnReader, text: Column) -> Role:
    try:
        column = reader.column(text.name, "date")
    except ValueError as ambiguity:
        reader.notes.append(f"{ambiguity} Until then it is not used.")
        unread = Column(text.cells, "date")
        return Role(unread, "unusable", "dates that fit two orders", obstacle=str(ambiguity))
    days = reader.checked_numbers(column)
    if np.nanmin(days) == np.nanmax(days):
        return _constant(column, is_empty=False)
    role = Role(column, "descriptive", "dates")
    if caveat := reader.verdicts[text.name].caveat:
        advice = f"To segment on it, list it in {argument('features')}."
        return replace(role, caveat=f"{text.name} is taken as dates, since {caveat}. {advice}")
    return role


def _of_numbers(reader: ColumnReader, text: Column) -> Role:
    """Numbers are measurements, unless there is a clue that they are identifiers or codes."""
    name = text.name
    column = reader.column(name, "number")
    numbers = without_nan(reader.checked_numbers(column))
    verdict = reader.verdicts[name]
    if verdict.meaning in ("identifier", "earlier result"):
        if says(headings.CODES, name) or names_an_earlier_result(name):
            return _of_categories(text, verdict, "codes")
        return Role(column, "identifier", _why_identifier(verdict))

    values, counts = np.unique(numbers, return_counts=True)
    if len(values) < 2:
        return _constant(column, is_empty=len(values) == 0)
    if verdict.meaning == "time":
        return Role(column, "descriptive", "points in time")
    if reason := clues.why_codes(name, values, counts):
        return _of_categories(text, verdict, reason)

    placeholder = clues.find_placeholder(values, counts)
    if placeholder is not None:
        column = replace(column, missing_codes=(placeholder,))
        counts = counts[values != placeholder]
    role = _of_measurements(column, counts)
    if verdict.caveat is None:
        return role
    caveat = (
        f"{name} is segmented on as a number, but {verdict.caveat}. If they are dates, pass it in "
        f"{argument('describe')}."
    )
    return replace(role, caveat=caveat)


def _why_identifier(verdict: Verdict) -> str:
    return "named as one" if verdict.reason == NAMED_IDENTIFIER else verdict.reason


def _of_measurements(column: Column, counts: Array) -> Role:
    """`counts` has the rows that hold each distinct value."""
    missing_share = 1 - counts.sum() / len(column.cells)
    remark = "".join(f" ({code:g} is taken as missing)" for code in column.missing_codes)
    # Among measurements, y is more often a coordinate than an outcome.
    if says(headings.OUTCOME, column.name) and column.name.lower() != "y":
        return Role(column, "outcome", "named as an outcome")
    if missing_share > 0.5:
        return Role(column, "descriptive", f"no value in {missing_share:.0%} of the rows{remark}")
    if counts.max() > _NEARLY_ALL * counts.sum():
        return Role(column, "descriptive", "nearly the same in every row")
    if says(headings.CALENDAR, column.name):
        return Role(column, "descriptive", "a part of a date")
    if says(headings.PLACE, column.name):
        return Role(column, "descriptive", "a map coordinate")
    return Role(column, "feature", f"numbers{remark}")


def _of_categories(column: Column, verdict: Verdict, reason: str, listed: bool = False) -> Role:
    rows = len(column.cells)
    distinct = _count_distinct(column.cells)
    is_mostly_distinct = not listed and distinct > max(_MOSTLY_DISTINCT * column.cells.count(), 2)
    if distinct > MOST_CATEGORIES or is_mostly_distinct:
        return _of_free_text(column, verdict, distinct)

    counts = column.categories().counts
    if len(counts) == 0 or counts[0] == rows:
        return _constant(column, is_empty=len(counts) == 0)
    if says(headings.OUTCOME, column.name):
        return Role(column, "outcome", "named as an outcome")
    varies = counts[0] <= _NEARLY_ALL * counts.sum()
    is_mostly_filled = counts.sum() >= rows / 2
    return Role(column, "descriptive", reason, in_reserve=bool(varies and is_mostly_filled))


def _count_distinct(cells: pl.Series) -> int:
    spellings = cells.drop_nulls().unique()
    if len(spellings) > _MOST_SPELLINGS:
        return len(spellings)
    return category_keys(spellings).drop_nulls().n_unique()


def _of_free_text(column: Column, verdict: Verdict, distinct: int) -> Role:
    """Text with too many different values to be categories: identifiers or remarks."""
    obstacle = None
    if distinct > MOST_CATEGORIES:
        obstacle = f"{distinct:,} different values, and the limit is {MOST_CATEGORIES} categories"
    if verdict.meaning == "identifier":
        return Role(column, "identifier", _why_identifier(verdict), obstacle)
    return Role(column, "unusable", obstacle or "remarks", obstacle)


def _constant(column: Column, is_empty: bool) -> Role:
    return _unusable(column, "empty" if is_empty else "the same in every row")


def _unusable(column: Column, reason: str) -> Role:
    """A column that no option can bring into use."""
    return Role(column, "unusable", reason, obstacle=reason)


def _set_aside(role: Role, reason: str) -> Role:
    """A column that is not used unless an option asks for it."""
    return replace(role, use="unusable", reason=reason, in_reserve=False)
