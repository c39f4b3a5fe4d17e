"""The record of one figure of a column, in each segment and among everyone."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.profiling.answers import EVERYONE, FEWEST_ANSWERS, Base, ratio
from gpuclust.segmentation.reading.columns import NO_CODE, Column
from gpuclust.segmentation.roles.role import Use
from gpuclust.segmentation.wording import exact_number, percent, short_number
from gpuclust.tables.dates import day_of
from gpuclust.tables.headings import words_of

# "Top two" is the share of a scale's two highest answers.
Statistic = Literal["median", "mean", "share", "top two"]

_YEAR = re.compile(r"\b(year|born)\b")


@dataclass(frozen=True)
class Measure:
    """An average of a column, or the share of one of its answers.

    Attributes:
        values: The figure for each segment and, last, for everyone. NaN where no row has a value.
        contrast: For each segment, the chance that a member is above a random row, less the chance
            that it is below (Cliff's delta). It runs from -1 to 1 whatever the unit, and is 0
            where the base is thin.
        z: For each segment, its test against the rest as a normal deviate, or NaN.
        sample: The values in the rows of `Membership.sample`; 0 or 1 for a category. A detail
            needs none.
        is_detail: Whether another measure speaks for the column in names, rules and charts.
        level, short_level: The category whose share this is, in full and in a few words.
        is_flag: Whether that is the "yes" of a yes-or-no column.
        is_proportion: Whether the column's numbers are themselves shares, from 0 to 1.
    """

    column: Column
    use: Use
    statistic: Statistic
    values: Array
    base: Base
    contrast: Array
    z: Array
    sample: Array = field(default_factory=lambda: np.empty(0))
    is_detail: bool = False
    level: str | None = None
    short_level: str | None = None
    is_flag: bool = False
    is_proportion: bool = False

    @property
    def is_share(self) -> bool:
        return self.statistic in ("share", "top two")

    @property
    def is_one_of_several(self) -> bool:
        """Whether it is the share of a category whose column has others beside it."""
        return self.level is not None and not self.is_flag

    @property
    def is_year(self) -> bool:
        return bool(1000 <= self.overall <= 2200 and _YEAR.search(words_of(self.column.name)))

    @property
    def title(self) -> str:
        """The column's label, with its unit or its category."""
        label = self.column.label
        if self.column.kind == "tick":
            return label
        if self.short_level is not None:
            return f"{label.rstrip('?:')}: {self.short_level}"
        return self.column.title

    @property
    def definition(self) -> str:
        """What the figure is: "median", or "mean, 1 = Never to 5 = Always"."""
        column = self.column
        if self.statistic == "top two":
            return f"top two, {column.answers[-2]} or {column.answers[-1]}"
        if column.kind != "scale" or self.is_share:
            return self.statistic
        lowest, highest = column.scores[0], column.scores[-1]
        if column.is_worded:
            ends = f"{lowest} = {column.answers[0]} to {highest} = {column.answers[-1]}"
        else:
            ends = f"{lowest} to {highest}"
        return f"{self.statistic}, {ends}"

    @property
    def by_segment(self) -> Array:
        return self.values[:EVERYONE]

    @property
    def overall(self) -> float:
        return self.values[EVERYONE]

    @property
    def index(self) -> Array:
        """Each segment's figure where everyone's is 100, or NaN if the scale has no true zero."""
        has_negatives = (self.values < 0).any() or (
            self.column.kind == "scale" and self.column.scores[0] < 0
        )
        if not self.is_share and (has_negatives or self.column.kind == "date" or self.is_year):
            return np.full(len(self.by_segment), np.nan)
        return 100 * ratio(self.by_segment, self.values[EVERYONE:])

    @cached_property
    def contrast_with_rest(self) -> Array:
        """Each segment's contrast with the others' rows, or 0 if the figures do not bear it out.

        A segment that holds most rows is much like everyone, and may still be unlike the rest.
        """
        rest = self.base.of_the_rest()
        rest_answered = rest.covers_most | (rest.rows >= FEWEST_ANSWERS)
        counts = (self.base.covers_most & rest_answered)[:EVERYONE]
        if not counts.any():
            return np.zeros(len(counts))
        share_of_rest = ratio(rest.weight, self.base.weight[EVERYONE:])[:EVERYONE]
        # A majority decides everyone's median, so it is compared with the average segment.
        average_segment = self.by_segment[~self.base.is_thin[:EVERYONE]].mean()
        baseline = np.where(share_of_rest < 0.5, average_segment, self.overall)
        figures_agree = np.sign(self.by_segment - baseline) * self.contrast > 0
        return np.where(counts & figures_agree, ratio(self.contrast, share_of_rest), 0.0)

    def repeats(self, other: "Measure") -> bool:
        """Whether it only says what another does, as "No" does beside "Yes"."""
        if self.is_share and other.is_share:
            opposite = np.allclose(self.values + other.values, 1, rtol=0, equal_nan=True)
            if opposite and self.column is other.column:
                return True
        return np.array_equal(self.sample, other.sample, equal_nan=True)

    def every_value(self) -> Array:
        """Like `sample`, for all the rows."""
        if self.level is None:
            return self.column.numbers()
        categories = self.column.categories()
        return indicator(categories.codes, categories.names.index(self.level))

    def with_base(self, segment: int) -> str:
        """A segment's figure and what it rests on: "42% of 277", or "3.5 (from 277)"."""
        figure, rows = self.spell(self.values[segment]), self.base.rows[segment]
        return f"{figure} of {rows:,}" if self.is_share else f"{figure} (from {rows:,})"

    def spell(self, value: float, exact: bool = False) -> str:
        """A value as text: a share, a date, a year or a number."""
        if np.isnan(value):
            return "-"
        if self.is_share or (self.is_proportion and not exact):
            return percent(value)
        if self.column.kind == "date":
            return str(day_of(value))
        if self.column.kind == "scale" and not exact:
            return f"{round(value, 1) + 0.0:.1f}"
        text = exact_number(value) if exact else short_number(value)
        return text.replace(",", "") if self.is_year else text


def indicator(codes: Array, code: int) -> Array:
    """1 for the rows of this category, 0 for those of another, and NaN for those of none."""
    return np.where(codes == NO_CODE, np.nan, codes == code)


def main_measures(measures: Iterable[Measure], *uses: Use) -> list[Measure]:
    """The measures of the columns with these roles, without the details."""
    return [measure for measure in measures if measure.use in uses and not measure.is_detail]


def most_telling_first(measures: Iterable[Measure]) -> list[Measure]:
    """The measures, first those that differ most between segments."""
    return sorted(measures, key=lambda measure: -np.ptp(measure.contrast))
