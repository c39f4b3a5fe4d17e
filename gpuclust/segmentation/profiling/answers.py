"""A column's values in each segment, with their weights, and the base that they give a figure."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.profiling.membership import Membership

EVERYONE = -1  # the index of everyone's figure, after those of the segments

ENOUGH_ANSWERS = 30  # for a figure to be relied on, however many members gave none
FEWEST_ANSWERS = 10  # for the same, if they come from most of the members


class Answers(NamedTuple):
    """The values that some rows have, none of them missing."""

    values: Array
    weights: Array | None

    @property
    def weight(self) -> float:
        return float(len(self.values) if self.weights is None else self.weights.sum())

    @property
    def squared_weight(self) -> float:
        return float(len(self.values) if self.weights is None else (self.weights**2).sum())

    def total(self) -> float:
        return float((self.values if self.weights is None else self.values * self.weights).sum())

    def mean(self) -> float:
        return self.total() / self.weight if len(self.values) else np.nan

    def median(self) -> float:
        """With whole weights, the median of the values repeated that often."""
        if len(self.values) == 0:
            return np.nan
        if self.weights is None:
            return float(np.median(self.values))
        order = np.argsort(self.values)
        shares_up_to = np.cumsum(self.weights[order]) / self.weight
        # Where half of the weight lies between two values, to within rounding, both count.
        middle = np.searchsorted(shares_up_to, [0.5 - 1e-12, 0.5 + 1e-12])
        return float(self.values[order[middle]].mean())


def answers_by_segment(values: Array, membership: Membership) -> list[Answers]:
    """Each segment's answers. NaN is no answer, and neither is that of a row with no weight."""
    parts = []
    for rows in membership.members:
        own = values[rows]
        counts = ~np.isnan(own)
        if membership.weights is None:
            parts.append(Answers(own if counts.all() else own[counts], None))
        else:
            weights = membership.weights[rows]
            counts &= weights > 0
            parts.append(Answers(own[counts], weights[counts]))
    return parts


def pooled(parts: Sequence[Answers]) -> Answers:
    """Everyone's answers."""
    weights = [part.weights for part in parts if part.weights is not None]
    values = np.concatenate([part.values for part in parts])
    return Answers(values, np.concatenate(weights) if weights else None)


class Base(NamedTuple):
    """What a column's figures rest on: in each segment and, last, among everyone.

    Attributes:
        rows: The number of answers.
        weight, squared_weight: The sums of their weights, and of the squares of those.
        asked: The weight of all the members, with or without an answer.
    """

    rows: Array
    weight: Array
    squared_weight: Array
    asked: Array

    @classmethod
    def of(cls, parts: Sequence[Answers], membership: Membership) -> Self:
        return cls(
            rows=with_total([len(part.values) for part in parts]),
            weight=with_total([part.weight for part in parts]),
            squared_weight=with_total([part.squared_weight for part in parts]),
            asked=with_total(membership.sizes),
        )

    @property
    def effective_rows(self) -> Array:
        """Kish's number of unweighted answers that would be as precise."""
        return np.nan_to_num(ratio(self.weight**2, self.squared_weight))

    @property
    def covers_most(self) -> Array:
        """Whether most members answered, so that their figure describes the segment."""
        return 2 * self.weight > self.asked

    @property
    def is_reliable(self) -> Array:
        """Whether there are answers enough to draw a conclusion from."""
        return (self.rows >= ENOUGH_ANSWERS) | (self.covers_most & (self.rows >= FEWEST_ANSWERS))

    @property
    def is_thin(self) -> Array:
        """Whether a few answers stand for many more members."""
        return ~self.covers_most & ~self.is_reliable

    def of_the_rest(self) -> "Base":
        """For each segment, the base of all the others. Everyone's is empty."""
        return Base(*(of_the_rest(sums) for sums in self))


def with_total(by_segment: Sequence[float] | Array) -> Array:
    """Each segment's sum and, last, everyone's."""
    sums = np.asarray(by_segment)
    return np.concatenate([sums, sums.sum(axis=0, keepdims=True)])


def of_the_rest(sums: Array) -> Array:
    """For each segment, everyone's sum without its own."""
    return sums[EVERYONE] - sums


def ratio(parts: Array, wholes: Array) -> Array:
    """The quotients, with NaN where the whole is not above zero."""
    return parts / np.where(wholes > 0, wholes, np.nan)
