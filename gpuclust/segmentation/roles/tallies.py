"""The counted answers of a column that has only a few."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

from gpuclust.segmentation.reading.answers import BLANK_WORDS
from gpuclust.segmentation.reading.columns import Column, keys_of
from gpuclust.segmentation.roles import answer_words as words
from gpuclust.tables.headings import folded
from gpuclust.tables.numbers import even_sample

_MOST_ANSWERS = 25
_STRAY = 0.005  # the share of the cells up to which an answer off a scale is taken for a slip


@dataclass(frozen=True)
class Tally:
    """A column of few answers: the rows with each, and apart from them those like "Don't know"."""

    column: Column
    rows_with: dict[str, int]
    dont_knows: tuple[str, ...]

    @cached_property
    def strays(self) -> list[str]:
        """The answers that are so rare that they may be slips."""
        most = max(1, _STRAY * sum(self.rows_with.values()))
        return [answer for answer, rows in self.rows_with.items() if rows <= most]

    @cached_property
    def rows_at(self) -> dict[int, int]:
        """The rows with each whole number, if the answers are such but for slips."""
        numbers = {answer: whole_number(answer) for answer in self.rows_with}
        if {answer for answer, number in numbers.items() if number is None} - set(self.strays):
            return {}
        return {n: self.rows_with[answer] for answer, n in numbers.items() if n is not None}

    def with_dont_knows(self, answers: Sequence[str]) -> "Tally":
        """The same tally, in which these answers are like "Don't know" too."""
        kept = {answer: rows for answer, rows in self.rows_with.items() if answer not in answers}
        return Tally(self.column, kept, (*self.dont_knows, *answers))

    def as_scale(self, answers: Sequence[str]) -> Column:
        """Whatever else the column holds becomes a missing code."""
        on_scale = set(keys_of(answers))
        keys = keys_of(list(self.rows_with))
        off = [
            answer for answer, key in zip(self.rows_with, keys, strict=True) if key not in on_scale
        ]
        codes = (*self.dont_knows, *sorted(off))
        return replace(self.column, kind="scale", answers=tuple(answers), missing_codes=codes)


# Each pair of columns that stand side by side, both ways round.
Neighbours: TypeAlias = list[tuple[Tally, Tally]]


def tally_of(column: Column) -> Tally | None:
    """None if the column has too many different values to be a closed question."""
    if even_sample(column.cells).n_unique() > 2 * _MOST_ANSWERS:
        return None  # which spares most columns a pass over their cells
    counted = column.count_categories()
    if not 0 < len(counted) <= _MOST_ANSWERS:
        return None
    rows_with = {}
    dont_knows = []
    for answer, rows in counted.items():
        if words.is_off_the_scale(answer):
            dont_knows.append(answer)
        elif folded(answer) not in BLANK_WORDS:
            rows_with[answer] = rows
    return Tally(column, rows_with, tuple(sorted(dont_knows)))


def whole_number(answer: str) -> int | None:
    """The small whole number that an answer is, if it is nothing else."""
    return int(answer) if re.fullmatch(r"0|-?[1-9][0-9]{0,3}", answer) else None
