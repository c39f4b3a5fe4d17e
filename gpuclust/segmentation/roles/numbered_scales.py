"""Telling scales that are written as whole numbers from counts and codes."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.columns import Column
from gpuclust.segmentation.reading.headings import says
from gpuclust.segmentation.roles.answer_order import FEWEST_POINTS
from gpuclust.segmentation.roles.tallies import Neighbours, Tally, whole_number
from gpuclust.tables.headings import IDENTIFIER, words_of

HIGHEST_TOP = 11
USUAL_TOPS = (5, 7, 10)

_MOST_WORDS = 3
_BATTERY = 3  # columns with the same points, or two side by side if the points are usual ones
_LEAST_AT_TOP = 0.02  # of a battery's answers. Counts thin out towards their largest value.
_HIGH_CODES = (7, 8, 9, 66, 77, 88, 96, 97, 98, 99, 777, 888, 997, 998, 999, 9998, 9999)
_LOW_CODES = (-1, -2, -3, -7, -8, -9, -66, -77, -88, -97, -98, -99, -999, -9999)


class _Span(NamedTuple):
    """The lowest and the highest point of a scale in numbers."""

    low: int
    top: int

    @property
    def points(self) -> range:
        return range(self.low, self.top + 1)


def numbered_scales(tallies: list[Tally], neighbours: Neighbours) -> Iterator[Column]:
    """Whole numbers are a scale if others have the same points, or the name speaks of a rating."""
    spans = {
        tally.column.name: span for tally in tallies if (span := _span_of(sorted(tally.rows_at)))
    }
    possible = {name: span for name, span in spans.items() if not is_named_otherwise(name)}
    batteries = _batteries(tallies, neighbours, possible)
    scales = {
        name: span
        for name, span in possible.items()
        if span in batteries or says(headings.RATING, name)
    }
    # A question may lack an end that nobody chose, or be named like a count: "Children".
    for own, _ in [*neighbours, *reversed(neighbours)]:
        name = own.column.name
        beside = [scales.get(other.column.name) for each, other in neighbours if each is own]
        fitting = [span for span in beside if span in batteries and _fits(own, span)]
        needs_both_sides = is_named_otherwise(name) or headings.may_weigh_rows(name)
        if name not in scales and len(fitting) >= (2 if needs_both_sides else 1):
            scales[name] = fitting[0]
    for tally in tallies:
        if span := scales.get(tally.column.name):
            yield tally.as_scale([str(point) for point in span.points])


def _batteries(tallies: list[Tally], neighbours: Neighbours, spans: dict[str, _Span]) -> set[_Span]:
    """The spans that enough columns share."""
    shared = {span for span, columns in Counter(spans.values()).items() if columns >= _BATTERY}
    for own, other in neighbours:
        span = spans.get(own.column.name)
        if span and span == spans.get(other.column.name) and span.top in USUAL_TOPS:
            shared.add(span)

    def is_used_to_the_top(span: _Span) -> bool:
        members = [tally.rows_at for tally in tallies if spans.get(tally.column.name) == span]
        at_top = sum(rows_at[span.top] for rows_at in members)
        return at_top >= _LEAST_AT_TOP * sum(sum(rows_at.values()) for rows_at in members)

    return set(filter(is_used_to_the_top, shared))


def _span_of(numbers: list[int]) -> _Span | None:
    """The scale on which these rising numbers could lie: from 0, from 1, or from minus its top."""
    points = without_codes(numbers)
    if len(points) < FEWEST_POINTS:
        return None
    span = _Span(low=min(points[0], 1), top=points[-1])
    is_usual = span.low >= 0 or span.low == -span.top
    is_mostly_used = 2 * len(points) > len(span.points)
    return span if is_usual and is_mostly_used and span.top <= HIGHEST_TOP else None


def without_codes(numbers: list[int]) -> list[int]:
    """Rising numbers without those such as 9, 99 and -1 that stand apart at either end."""
    while numbers and numbers[0] in _LOW_CODES and not _continues_through_zero(numbers):
        numbers = numbers[1:]
    for first_code, (below, number) in enumerate(pairwise(numbers), start=1):
        if number - below > 1 and set(numbers[first_code:]) <= set(_HIGH_CODES):
            return numbers[:first_code]
    return numbers


def _continues_through_zero(numbers: list[int]) -> bool:
    """Whether the lowest number is the end of a scale such as -2 to 2."""
    lowest = numbers[0]
    return -lowest + 1 not in numbers and set(range(lowest, -lowest + 1)) - {0} <= set(numbers)


def _fits(tally: Tally, span: _Span) -> bool:
    """Whether most of the span's points are used, and any other number is a code or a slip."""
    off = {number for number in tally.rows_at if number not in span.points}
    on = len(tally.rows_at) - len(off)
    slips = set(map(whole_number, tally.strays))
    is_apart = span.top + 1 not in off - slips
    is_explained = all(number in {*_HIGH_CODES, *_LOW_CODES, *slips} for number in off)
    return on >= FEWEST_POINTS and 2 * on > len(span.points) and is_apart and is_explained


def is_named_otherwise(name: str) -> bool:
    """Whether a column is called a count, a code, a part of a date, a weight or a personal fact."""
    if says(headings.RATING, name) or says(headings.OFTEN_RATED, name):
        return False
    patterns = (headings.BACKGROUND, headings.HOW_MANY, headings.SAMPLING_WEIGHT)
    if any(says(pattern, name) for pattern in patterns):
        return True
    # A word says little in a sentence, such as "I buy products on sale".
    is_short = len(words_of(name).split()) <= _MOST_WORDS
    in_short = (headings.COUNT, headings.CODES, headings.CALENDAR, IDENTIFIER)
    return is_short and any(says(pattern, name) for pattern in in_short)
