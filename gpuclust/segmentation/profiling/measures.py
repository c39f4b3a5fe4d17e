"""Each column's figure in each segment, in its own units, beside everyone's."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.profiling.membership import Membership
from gpuclust.segmentation.reading.columns import NO_CODE, Column, count_codes
from gpuclust.segmentation.roles.role import Role, Use
from gpuclust.segmentation.wording import exact_number, percent, short_number
from gpuclust.tables.dates import day_of
from gpuclust.tables.headings import folded, words_of
from gpuclust.tables.parallel import each_column

EVERYONE = -1  # the index of everyone's figure, after those of the segments

_YES = ("yes", "true", "1", "y", "t", "ja", "oui", "sí", "是")
_NO = ("no", "false", "0", "n", "f", "nein", "non", "否")
_YEAR = re.compile(r"\b(year|born)\b")


@dataclass(frozen=True)
class Measure:
    """A statistic of a column of numbers, or the share of one category.

    Attributes:
        values: The figure for each segment and, last, for everyone. NaN where no row has a value.
        rows: How many values each figure rests on.
        contrast: For each segment, the chance that a member is above a random row, less the chance
            that it is below (Cliff's delta). It runs from -1 to 1 whatever the unit.
        sample: The values in the rows of `Membership.sample`; 0 or 1 for a category.
        level: The category whose share this is.
        is_flag: Whether that is the "yes" of a yes-or-no column.
    """

    column: Column
    use: Use
    statistic: Literal["median", "mean", "share"]
    values: Array
    rows: Array
    contrast: Array
    sample: Array
    level: str | None = None
    is_flag: bool = False

    @property
    def title(self) -> str:
        return self.column.name if self.level is None else f"{self.column.name}: {self.level}"

    @property
    def by_segment(self) -> Array:
        return self.values[:EVERYONE]

    @property
    def overall(self) -> float:
        return self.values[EVERYONE]

    def contrast_with_rest(self, segment: int) -> float:
        """The contrast with the other segments' rows, or 0 if the figures do not bear it out.

        A segment that holds most rows is much like everyone, and may still be unlike the rest.
        """
        share_of_rest = 1 - self.rows[segment] / max(self.rows[EVERYONE], 1)
        if share_of_rest <= 0:
            return 0.0
        # A majority decides everyone's median, so it is compared with the average segment.
        baseline = np.nanmean(self.by_segment) if share_of_rest < 0.5 else self.overall
        contrast = self.contrast[segment]
        figures_agree = np.sign(self.values[segment] - baseline) * contrast > 0
        return float(contrast / share_of_rest) if figures_agree else 0.0

    def every_value(self) -> Array:
        """Like `sample`, for all the rows."""
        if self.level is None:
            return self.column.numbers()
        categories = self.column.categories()
        return _indicator(categories.codes, categories.names.index(self.level))

    def spell(self, value: float, exact: bool = False) -> str:
        """A value as text: a share, a date, a year or a number."""
        if np.isnan(value):
            return "-"
        if self.statistic == "share":
            return percent(value)
        if self.column.kind == "date":
            return str(day_of(value))
        text = exact_number(value) if exact else short_number(value)
        is_year = 1000 <= value <= 2200 and _YEAR.search(words_of(self.column.name))
        return text.replace(",", "") if is_year else text


def measure_columns(roles: Iterable[Role], membership: Membership) -> list[Measure]:
    """Medians of numbers and dates, means of numeric outcomes, and shares of categories."""

    def measures_of(role: Role) -> list[Measure]:
        if role.column.kind == "category":
            return _measure_categories(role, membership)
        return [_measure_numbers(role, membership)]

    return [measure for measures in each_column(measures_of, roles) for measure in measures]


def most_telling_first(measures: Iterable[Measure]) -> list[Measure]:
    """The measures, first those that differ most between segments."""
    return sorted(measures, key=lambda measure: -np.ptp(measure.contrast))


def _measure_numbers(role: Role, membership: Membership) -> Measure:
    numbers = role.column.numbers()
    parts = membership.split(numbers)
    parts.append(np.concatenate(parts))  # everyone
    is_mean = role.use == "outcome" and role.column.kind == "number"
    average = np.mean if is_mean else np.median
    sample = numbers[membership.sample]
    return Measure(
        column=role.column,
        use=role.use,
        statistic="mean" if is_mean else "median",
        values=np.array([average(part) if len(part) else np.nan for part in parts]),
        rows=np.array([len(part) for part in parts]),
        contrast=_cliffs_delta(sample, membership.sample_labels, membership.k),
        sample=sample,
    )


def _cliffs_delta(numbers: Array, labels: Array, k: int) -> Array:
    """Each segment's mean rank among all the numbers, on a scale from -1 to 1."""
    ranks = pl.Series(numbers, nan_to_null=True).rank()
    scaled_ranks = ((2 * ranks - 1) / max(ranks.count(), 1) - 1).to_numpy()
    has_rank = ~np.isnan(scaled_ranks)
    sums = np.bincount(labels[has_rank], scaled_ranks[has_rank], minlength=k)
    counts = np.bincount(labels[has_rank], minlength=k)
    return sums / np.maximum(counts, 1)


def _measure_categories(role: Role, membership: Membership) -> list[Measure]:
    codes, names, _ = role.column.categories()
    in_segments = [count_codes(codes[rows], len(names)) for rows in membership.members]
    counts = np.array([*in_segments, sum(in_segments)])  # (segments and everyone, categories)
    rows = counts.sum(axis=1)
    shares = counts / np.where(rows > 0, rows, np.nan)[:, None]
    sample_codes = codes[membership.sample]
    yes = _code_of_yes(names)
    return [
        Measure(
            column=role.column,
            use=role.use,
            statistic="share",
            values=shares[:, code],
            rows=rows,
            # For values of 0 and 1, Cliff's delta is the difference of the shares.
            contrast=np.nan_to_num(shares[:EVERYONE, code] - shares[EVERYONE, code]),
            sample=_indicator(sample_codes, code).astype(np.float32),
            level=names[code],
            is_flag=yes is not None,
        )
        for code in _codes_to_show(len(names), yes, role.use)
    ]


def _indicator(codes: Array, code: int) -> Array:
    """1 for the rows of this category, 0 for those of another, and NaN for those of none."""
    return np.where(codes == NO_CODE, np.nan, codes == code)


def _codes_to_show(categories: int, yes: int | None, use: Use) -> Sequence[int]:
    """One category of two says it all: the "yes", or else for an outcome the rarer."""
    if yes is not None:
        return [yes]
    if categories == 2 and use == "outcome":
        return [1]
    return range(categories)


def _code_of_yes(names: list[str]) -> int | None:
    """Which category is the "yes", if these are a yes and a no."""
    if len(names) != 2:
        return None
    first, second = map(folded, names)
    if first in _YES and second in _NO:
        return 0
    if second in _YES and first in _NO:
        return 1
    return None
