"""Recognising a survey's scales and tick boxes, and the answers that are no answer.

One column seldom shows what it is: 1 to 5 may be a rating, a count or five regions. So columns are
judged together, since questions come in batteries that share their answers.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from gpuclust.segmentation.reading.answers import (
    BLANK_WORDS,
    NO_TICK_WORDS,
    written_point,
    written_points,
)
from gpuclust.segmentation.reading.columns import Column, keys_of
from gpuclust.segmentation.roles import answer_words as words
from gpuclust.segmentation.roles.answer_order import in_order
from gpuclust.segmentation.roles.answer_words import plain
from gpuclust.segmentation.roles.numbered_scales import HIGHEST_TOP, numbered_scales, without_codes
from gpuclust.segmentation.roles.tallies import Neighbours, Tally, tally_of, whole_number
from gpuclust.tables.headings import folded
from gpuclust.tables.parallel import each_column
from gpuclust.tables.text import count

FEWEST_QUESTIONS = 3  # that make a survey

_MOST_LISTED = 3
_TICK_MARKS = ("1", "x", "y", "yes", "true", "on", "checked", "selected", "✓", "✔", "√", "是")


class Question(NamedTuple):
    """A column of a survey's answers."""

    column: Column
    usual_base: float  # how many rows answered the survey's typical scale


def recognise_questions(columns: Sequence[Column]) -> dict[str, Question]:
    """By name, the scales, the tick boxes, and the categories that have a "don't know".

    The columns are given as categories, in the table's order.
    """
    tallies = each_column(tally_of, columns)
    neighbours = [(left, right) for left, right in pairwise(tallies) if left and right]
    neighbours += [(right, left) for left, right in neighbours]
    few_answers = [tally for tally in tallies if tally is not None]
    found = [
        *_categories_with_codes(few_answers),
        *_tick_boxes(few_answers, neighbours),
        *numbered_scales(few_answers, neighbours),
        *_worded_scales(few_answers),
    ]
    scales = {column.name for column in found if column.kind == "scale"}
    bases = [sum(each.rows_with.values()) for each in few_answers if each.column.name in scales]
    # One or two scales may be all that was asked of a few customers.
    usual_base = median(bases) if len(bases) >= FEWEST_QUESTIONS else None
    return {column.name: Question(column, usual_base or len(column.cells)) for column in found}


def scale_of(column: Column) -> Column | None:
    """A column that the user calls a scale, with its answers in order if they show one."""
    tally = tally_of(column)
    if tally is None:
        return None
    if tally.rows_at:
        points = without_codes(sorted(tally.rows_at))
        return tally.as_scale([str(point) for point in points])
    answers = _worded_answers(tally)
    return tally.as_scale(answers) if answers else None


def missing_code_notes(columns: Sequence[Column]) -> list[str]:
    """A word on the answers that count as none, with one sentence for the columns that agree."""
    names_with: dict[tuple[str | float, ...], list[str]] = {}
    for column in columns:
        if column.missing_codes and column.kind in ("scale", "category"):
            names_with.setdefault(column.missing_codes, []).append(column.label)
    notes = []
    for codes, names in names_with.items():
        where = ", ".join(names[:_MOST_LISTED])
        if len(names) > _MOST_LISTED:
            where += f" and {count(len(names) - _MOST_LISTED, 'more column')}"
        listed = " or ".join(repr(str(code)[:40]) for code in codes)
        notes.append(f"{listed} is taken as no answer in {where}.")
    return notes


def _categories_with_codes(tallies: list[Tally]) -> Iterator[Column]:
    for tally in tallies:
        codes = tuple(code for code in tally.dont_knows if words.DONT_KNOW.search(plain(code)))
        if codes and not tally.rows_at:
            yield replace(tally.column, missing_codes=codes)


def _tick_boxes(tallies: list[Tally], neighbours: Neighbours) -> Iterator[Column]:
    """Columns of blanks and one mark: a tick, the box's own text, or any code in a row of boxes."""
    in_a_row = {
        own.column.name
        for own, other in neighbours
        if _only_mark(own) and _only_mark(other) and _blanks_differ(own.column, other.column)
    }
    for tally in tallies:
        mark = _only_mark(tally)
        name = tally.column.name
        if mark and (mark in _TICK_MARKS or folded(name).endswith(mark) or name in in_a_row):
            yield replace(tally.column, kind="tick")


def _only_mark(tally: Tally) -> str | None:
    """The one thing that a column holds beside blanks."""
    has_other_text = any(folded(code) not in BLANK_WORDS for code in tally.dont_knows)
    if len(tally.rows_with) != 1 or has_other_text:
        return None
    ((mark, rows),) = tally.rows_with.items()
    has_blanks = rows < len(tally.column.cells)
    return folded(mark) if has_blanks and folded(mark) not in NO_TICK_WORDS else None


def _blanks_differ(first: Column, second: Column) -> bool:
    """Two constants that are missing from the same rows are no tick boxes."""
    return bool((first.written_categories().codes != second.written_categories().codes).any())


def _worded_scales(tallies: list[Tally]) -> Iterator[Column]:
    """A question takes the answers of the longest scale that has its own, so that scores agree."""
    worded = [tally for tally in tallies if not tally.rows_at]
    orders = [_worded_answers(tally) for tally in worded]
    scales = {tuple(answers): set(keys_of(answers)) for answers in orders if answers}
    for tally, answers in zip(worded, orders, strict=True):
        own = set(keys_of(answers or list(tally.rows_with)))
        fitting = [scale for scale, keys in scales.items() if own <= keys]
        if fitting and len(own) > 1:
            yield tally.as_scale(_with_unchosen_points(max(fitting, key=len)))


def _worded_answers(tally: Tally) -> list[str] | None:
    """The answers in order, without any numbers that are codes for no answer, or else slips."""
    points = {written_point(answer) for answer in tally.rows_with}
    rising = sorted(point for point in points if point is not None)
    has_only_points = len(rising) == len(tally.rows_with)
    codes = set(rising) - set(without_codes(rising)) if has_only_points else set()
    answers = [answer for answer in tally.rows_with if whole_number(answer) not in codes]
    return in_order(answers) or in_order([each for each in answers if each not in tally.strays])


def _with_unchosen_points(answers: Sequence[str]) -> list[str]:
    """Between labelled ends, the points that nobody chose belong to the scale too."""
    points = written_points(answers)
    if points is None or points[-1] - points[0] >= HIGHEST_TOP:
        return list(answers)
    labelled = dict(zip(points, answers, strict=True))
    return [labelled.get(point, str(point)) for point in range(points[0], points[-1] + 1)]
