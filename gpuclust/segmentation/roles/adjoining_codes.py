"""Codes for no answer that adjoin their scale, such as 6 or 0 beside 1 to 5.

The numbers alone look like a longer scale, so the file must show otherwise: by a heading, by the
labels of the scale's ends, or by the other answers of the people who gave the code.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.reading.answers import written_point
from gpuclust.segmentation.roles import answer_words as words
from gpuclust.segmentation.roles.answer_order import FEWEST_POINTS
from gpuclust.segmentation.roles.numbered_scales import (
    HIGHEST_TOP,
    USUAL_TOPS,
    is_named_otherwise,
    without_codes,
)
from gpuclust.segmentation.roles.tallies import Tally, whole_number
from gpuclust.tables.headings import folded

_MOST_CODES = 2  # as in 8 and 9 beside 1 to 7
_JUDGED_ROWS = 5000
_FEWEST_CELLS = 10
_LEAST_LEAD = 0.3  # in standard deviations; with less, the other answers say too little
_STANDARD_ERRORS = 4
_STANDARD_ERRORS_IF_LIKELY = 2

_STATED_RANGE = re.compile(
    r"(?:[(\[]|scale (?:of |from )?)([01]) ?(?:-|\u2013|~|to|至|到) ?([0-9]{1,2})(?![0-9])"
)
_STATED_MEANING = re.compile(r"(?<![0-9a-z])([0-9]{1,2}) ?= ?([^0-9=]+)")


class _Suspicion(NamedTuple):
    """Numbers that may be codes, and the end of the usual scale that they would leave."""

    codes: tuple[int, ...]
    end: int


class _Question(NamedTuple):
    """A column whose answers are all small numbers, alone or with labels."""

    tally: Tally
    answer_at: dict[int, str]  # by rising point
    suspicions: list[_Suspicion]


def without_adjoining_codes(tallies: list[Tally]) -> list[Tally]:
    """The same tallies, with any such codes among the answers like "Don't know"."""
    questions = [question for tally in tallies if (question := _question_of(tally))]
    if not any(question.suspicions for question in questions):
        return tallies
    confirmed = set(_shown_by_other_answers(questions))
    corrected = {}
    for question in questions:
        codes = [
            question.answer_at[code]
            for suspicion in question.suspicions
            if suspicion in confirmed or _is_stated(question, suspicion)
            for code in suspicion.codes
        ]
        corrected[question.tally.column.name] = question.tally.with_dont_knows(codes)
    return [corrected.get(tally.column.name, tally) for tally in tallies]


def _question_of(tally: Tally) -> _Question | None:
    written = {written_point(answer): answer for answer in tally.rows_with}
    points = without_codes(sorted(point for point in written if point is not None))
    if len(points) < FEWEST_POINTS or points[0] < 0 or points[-1] > HIGHEST_TOP + 1:
        return None
    if is_named_otherwise(tally.column.name):
        return None
    suspicions = [
        _Suspicion(tuple(point for point in points if point > top), top)
        for top in USUAL_TOPS
        if top < points[-1] <= top + _MOST_CODES
    ]
    if points[0] == 0 and points[-1] in USUAL_TOPS:
        suspicions.append(_Suspicion((0,), 1))
    return _Question(tally, {point: written[point] for point in points}, suspicions)


def _is_stated(question: _Question, suspicion: _Suspicion) -> bool:
    """By a heading with "(1-5)" or "6 = don't know", or by a bare 6 after "5 - Superb"."""
    heading = folded(question.tally.column.name)
    stated_range = _STATED_RANGE.search(heading)
    if stated_range and suspicion.end in map(int, stated_range.groups()):
        return True
    meanings = {int(number): text for number, text in _STATED_MEANING.findall(heading)}
    if all(words.is_off_the_scale(meanings.get(code, "")) for code in suspicion.codes):
        return True
    labelled = [at for at, answer in question.answer_at.items() if whole_number(answer) is None]
    return len(labelled) > 1 and suspicion.end in (labelled[0], labelled[-1])


def _shown_by_other_answers(questions: list[_Question]) -> Iterator[_Suspicion]:
    """Those who give a true 6 go beyond those who give 5 in related questions too.

    Those for whom it is a code are about average there. The columns with the same suspicion are
    judged together.
    """
    points = np.column_stack([_points_of(question) for question in questions])
    trusted = points.copy()
    for own, question in zip(trusted.T, questions, strict=True):
        for suspicion in question.suspicions:
            own[np.isin(own, suspicion.codes)] = np.nan
    expected = _expected_from_the_others(trusted)

    at_codes, at_end = defaultdict(list), defaultdict(list)
    for own, scores, question in zip(points.T, expected.T, questions, strict=True):
        is_known = ~np.isnan(scores)
        for suspicion in question.suspicions:
            outwards = np.sign(suspicion.codes[0] - suspicion.end) * scores
            at_codes[suspicion].append(outwards[is_known & np.isin(own, suspicion.codes)])
            at_end[suspicion].append(outwards[is_known & (own == suspicion.end)])
    tops = Counter(max(question.answer_at) for question in questions)
    for suspicion, columns in at_codes.items():
        is_likely = tops[suspicion.end] > len(columns)  # most of the questions stop at that end
        errors = _STANDARD_ERRORS_IF_LIKELY if is_likely else _STANDARD_ERRORS
        if _fall_back(np.concatenate(columns), np.concatenate(at_end[suspicion]), errors):
            yield suspicion


def _points_of(question: _Question) -> Array:
    """The point that each of some rows chose, or NaN."""
    codes, names, _ = question.tally.column.written_categories()
    point_of = {answer: point for point, answer in question.answer_at.items()}
    points = np.array([*(point_of.get(name, np.nan) for name in names), np.nan])
    return points[codes[:: len(codes) // _JUDGED_ROWS + 1]]  # NO_CODE picks the last


def _expected_from_the_others(points: Array) -> Array:
    """For each cell, what the row's other answers suggest, as a z-score. NaN if most are lacking.

    Each of them counts as much as its column covaries with the cell's.
    """
    is_given = ~np.isnan(points)
    means = np.nansum(points, axis=0) / np.maximum(is_given.sum(axis=0), 1)
    deviations = np.nan_to_num(points - means)
    products = deviations.T @ deviations
    np.fill_diagonal(products, 0)
    # Without the row's own part in the products, through which any cell would predict itself.
    other_squares = (deviations**2).sum(axis=1, keepdims=True) - deviations**2
    expected = deviations @ products - deviations * other_squares
    expected /= np.maximum(expected.std(axis=0), 1)
    has_most = 2 * (is_given @ products**2) > (products**2).sum(axis=0)
    return np.where(has_most, expected, np.nan)


def _fall_back(at_codes: Array, at_end: Array, standard_errors: float) -> bool:
    """Whether the first scores are nearer to the average than to the second, beyond chance."""
    if min(len(at_codes), len(at_end)) < _FEWEST_CELLS or at_end.mean() < _LEAST_LEAD:
        return False
    error = (at_codes.var() / len(at_codes) + at_end.var() / len(at_end)) ** 0.5
    shortfall = at_end.mean() - at_codes.mean()
    return bool(shortfall > max(at_end.mean() / 2, standard_errors * error))
