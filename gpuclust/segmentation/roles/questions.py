"""Recognising a survey's scales and tick boxes, and the answers that are no answer.

One column seldom shows what it is: 1 to 5 may be a rating, a count or five regions. So columns are
judged together, since questions come in batteries that share their answers.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from gpuclust.segmentation.reading.answers import (
    BLANK_WORDS,
    NO_TICK_WORDS,
    NO_WORDS,
    YES_WORDS,
    written_point,
    written_points,
)
from gpuclust.segmentation.reading.columns import Column, keys_of
from gpuclust.segmentation.roles import answer_words as words
from gpuclust.segmentation.roles.adjoining_codes import without_adjoining_codes
from gpuclust.segmentation.roles.answer_order import in_order
from gpuclust.segmentation.roles.answer_words import folded_chinese, plain
from gpuclust.segmentation.roles.numbered_scales import (
    HIGHEST_TOP,
    USUAL_TOPS,
    numbered_scales,
    without_codes,
)
from gpuclust.segmentation.roles.tallies import Neighbours, Tally, tally_of, whole_number
from gpuclust.tables.headings import folded
from gpuclust.tables.parallel import each_column
from gpuclust.tables.text import count

FEWEST_QUESTIONS = 3  # that make a survey

_MOST_LISTED = 3
_TICK_MARKS = (*YES_WORDS, "x", "on", "checked", "selected", "选中", "選中", "✓", "✔", "√")


class Question(NamedTuple):
    """A column of a survey's answers."""

    column: Column
    usual_base: float  # how many rows answered the survey's typical scale


def recognise_questions(columns: Sequence[Column]) -> dict[str, Question]:
    """By name, the scales, the tick boxes, and the categories that have a "don't know".

    The columns are given as categories, in the table's order.
    """
    counted = [_without_odd_word(tally) for tally in each_column(tally_of, columns) if tally]
    few_answers = without_adjoining_codes(counted)
    by_name = {tally.column.name: tally for tally in few_answers}
    in_place = [by_name.get(column.name) for column in columns]
    neighbours = [(left, right) for left, right in pairwise(in_place) if left and right]
    neighbours += [(right, left) for left, right in neighbours]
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
        if column.missing_codes and column.kind in ("scale", "category", "tick"):
            names_with.setdefault(column.missing_codes, []).append(column.label)
    notes = []
    for codes, names in names_with.items():
        where = ", ".join(names[:_MOST_LISTED])
        if len(names) > _MOST_LISTED:
            where += f" and {count(len(names) - _MOST_LISTED, 'more column')}"
        listed = " or ".join(repr(str(code)[:40]) for code in codes)
        notes.append(f"{listed} is taken as no answer in {where}.")
    return notes


def _without_odd_word(tally: Tally) -> Tally:
    """One answer in words beside a whole scale is no answer, whatever it says: "Cannot rate"."""
    answers = list(tally.rows_with)
    if len(answers) - 1 not in (*USUAL_TOPS, HIGHEST_TOP):
        return tally
    for odd in answers:
        is_word = not re.search("[0-9]", odd) and not words.COULD_BE_AN_END.search(plain(odd))
        if is_word and _is_whole_scale([each for each in answers if each != odd]):
            return tally if in_order(answers) else tally.with_dont_knows([odd])
    return tally


def _is_whole_scale(answers: list[str]) -> bool:
    """The numbers from 0 or 1 to a usual top, or as many steps above a neutral answer as below."""
    numbers = set(map(whole_number, answers))
    if any(numbers == set(range(low, top + 1)) for low in (0, 1) for top in USUAL_TOPS):
        return True
    if len(answers) % 2 == 0 or not any(words.NEUTRAL.search(plain(each)) for each in answers):
        return False
    order = in_order(answers)
    return order is not None and bool(words.NEUTRAL.search(plain(order[len(order) // 2])))


def _categories_with_codes(tallies: list[Tally]) -> Iterator[Column]:
    for tally in tallies:
        codes = tuple(code for code in tally.dont_knows if words.is_dont_know(code))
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
            skips = tuple(code for code in tally.dont_knows if folded(code) not in NO_TICK_WORDS)
            yield replace(tally.column, kind="tick", missing_codes=skips)


def _only_mark(tally: Tally) -> str | None:
    """The one thing that a column holds beside blanks, or the commonest of several ticks."""
    if any(folded_chinese(code) not in (*BLANK_WORDS, *words.SKIPPED) for code in tally.dont_knows):
        return None
    rows_with = {folded(answer): rows for answer, rows in tally.rows_with.items()}
    marks = [answer for answer in rows_with if answer not in NO_TICK_WORDS]
    if not marks or sum(rows_with[mark] for mark in marks) == len(tally.column.cells):
        return None
    if len(marks) > 1 and (not set(marks) <= set(_TICK_MARKS) or set(marks) == {"x", "y"}):
        return None
    # Beside a written "No" or 0, a blank is a skip. The box's own text shows it to be a box.
    has_written_no = not rows_with.keys().isdisjoint(NO_WORDS)
    is_own_text = marks[0] not in YES_WORDS and folded(tally.column.name).endswith(marks[0])
    if has_written_no and not (is_own_text and len(marks[0]) > 1):
        return None
    return marks[0]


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
    if points is None and written_points(answers[::-1]):
        return _with_unchosen_points(answers[::-1])[::-1]
    if points is None or points[-1] - points[0] >= HIGHEST_TOP:
        return list(answers)
    labelled = dict(zip(points, answers, strict=True))
    return [labelled.get(point, str(point)) for point in range(points[0], points[-1] + 1)]
