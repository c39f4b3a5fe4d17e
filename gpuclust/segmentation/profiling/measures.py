"""Each column's figure in each segment, in its own units, beside everyone's."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from gpuclust.segmentation.reading.columns import Column
from gpuclust.segmentation.roles.infer_roles import Role, Use
from gpuclust.tables.headings import folded
from gpuclust.tables.parallel import each_column

_YES = ("yes", "true", "1", "y", "t", "ja", "oui", "sí", "是")
_NO = ("no", "false", "0", "n", "f", "nein", "non", "否")
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Groups:
    """The rows by segment, and a sample of them for whatever need not see them all."""

    labels: np.ndarray
    members: list[np.ndarray]
    sample: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, k: int, seed: int) -> "Groups":
        placed = np.flatnonzero(labels >= 0)
        if len(placed) > _SAMPLE_ROWS:
            placed = np.sort(np.random.default_rng(seed).choice(placed, _SAMPLE_ROWS, False))
        return cls(labels, [np.flatnonzero(labels == label) for label in range(k)], placed)

    def known(self, numbers: np.ndarray) -> list[np.ndarray]:
        """The numbers of each segment, then of everyone, without the missing ones."""
        parts = [numbers[rows] for rows in self.members]
        parts = [part[~np.isnan(part)] for part in parts]
        return [*parts, np.concatenate(parts)]


@dataclass(frozen=True)
class Measure:
    """One figure for each segment and, last, for everyone. NaN where no row has a value.

    Attributes:
        level: The category whose share this is.
        is_flag: Whether that is the "yes" of a yes-or-no column.
        rows: How many values each figure rests on.
        contrast: For each segment, the chance that a member is above a random row, less the chance
            that it is below. It runs from -1 to 1 whatever the unit.
        sample: The values in the sample's rows; 0 or 1 for a category.
    """

    column: Column
    use: Use
    statistic: Literal["median", "mean", "share"]
    values: np.ndarray
    rows: np.ndarray
    contrast: np.ndarray
    sample: np.ndarray
    level: str | None = None
    is_flag: bool = False

    def sets_apart(self, segment: int) -> float:
        """The contrast with the other segments' rows, or 0 if the figures do not bear it out.

        A segment that holds most rows is much like everyone, and may still be unlike the rest.
        """
        own, everyone, contrast = self.values[segment], self.values[-1], self.contrast[segment]
        rest = 1 - self.rows[segment] / max(self.rows[-1], 1)
        side = np.sign(own - (np.nanmean(self.values[:-1]) if 0 < rest < 0.5 else everyone))
        return float(contrast / rest) if rest > 0 and side * contrast > 0 else 0.0

    @property
    def title(self) -> str:
        return self.column.name if self.level is None else f"{self.column.name}: {self.level}"


def measure(roles: Iterable[Role], groups: Groups) -> list[Measure]:
    """Medians of numbers and dates, means of numeric outcomes, and shares of categories."""

    def of_column(role: Role) -> list[Measure]:
        return _shares(role, groups) if role.column.kind == "category" else _middle(role, groups)

    return [found for own in each_column(of_column, roles) for found in own]


def _middle(role: Role, groups: Groups) -> list[Measure]:
    numbers = role.column.numbers()
    parts, sample = groups.known(numbers), numbers[groups.sample]
    mean = role.use == "outcome" and role.column.kind == "number"
    middle = np.mean if mean else np.median
    values = np.array([middle(part) if len(part) else np.nan for part in parts])
    ranks = pl.Series(sample, nan_to_null=True).rank()
    above = ((2 * ranks - 1) / max(ranks.count(), 1) - 1).to_numpy()
    contrast = _means(above, groups.labels[groups.sample], len(groups.members))
    rows = np.array(list(map(len, parts)))
    statistic: Literal["mean", "median"] = "mean" if mean else "median"
    return [Measure(role.column, role.use, statistic, values, rows, contrast, sample)]


def _means(values: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    known = ~np.isnan(values)
    counts = np.bincount(labels[known], minlength=k)
    return np.bincount(labels[known], values[known], minlength=k) / np.maximum(counts, 1)


def _shares(role: Role, groups: Groups) -> list[Measure]:
    codes, labels, _ = role.column.categories()
    each = [np.bincount(codes[rows] + 1, minlength=len(labels) + 1)[1:] for rows in groups.members]
    counts = np.array([*each, sum(each)])
    rows = counts.sum(axis=1)
    shares = counts / np.where(rows > 0, rows, np.nan)[:, None]
    sampled = codes[groups.sample]
    yes = _yes_of(labels)
    # One category of two says it all: the "yes", or else for an outcome the rarer.
    shown = range(len(labels)) if yes is None else [yes]
    if yes is None and len(labels) == 2 and role.use == "outcome":
        shown = [1]
    return [
        Measure(
            role.column,
            role.use,
            "share",
            shares[:, code],
            rows,
            np.nan_to_num(shares[:-1, code] - shares[-1, code]),
            np.where(sampled < 0, np.nan, sampled == code).astype(np.float32),
            labels[code],
            is_flag=yes is not None,
        )
        for code in shown
    ]


def _yes_of(labels: list[str]) -> int | None:
    words = list(map(folded, labels))
    if len(words) == 2:
        for code in (0, 1):
            if words[code] in _YES and words[1 - code] in _NO:
                return code
    return None
