"""The rows of each segment, and their sampling weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.reading.columns import NO_CODE

_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Membership:
    """The rows by segment, and a sample of them for whatever need not see them all.

    Attributes:
        labels: Each row's segment, or NO_CODE.
        members: Each segment's rows.
        sample: Some rows that have a segment, in rising order.
        weights: Each row's sampling weight, if the rows have any.
    """

    labels: Array
    members: list[Array]
    sample: Array
    weights: Array | None

    @classmethod
    def of(cls, labels: Array, k: int, seed: int, weights: Array | None = None) -> Self:
        sample = np.flatnonzero(labels != NO_CODE)
        if len(sample) > _SAMPLE_ROWS:
            random = np.random.default_rng(seed)
            sample = np.sort(random.choice(sample, _SAMPLE_ROWS, replace=False))
        members = [np.flatnonzero(labels == segment) for segment in range(k)]
        return cls(labels, members, sample, weights)

    @property
    def k(self) -> int:
        return len(self.members)

    @cached_property
    def sizes(self) -> Array:
        """The weight of each segment, which without sampling weights is its number of rows."""
        return np.array([self.weight_of(rows) for rows in self.members])

    @cached_property
    def of_sample(self) -> "Membership":
        """The membership of a table that holds only the sample."""
        weights = None if self.weights is None else self.weights[self.sample]
        return Membership.of(self.labels[self.sample], self.k, seed=0, weights=weights)

    def weight_of(self, rows: Array) -> float:
        """The total weight of the listed rows."""
        return float(len(rows) if self.weights is None else self.weights[rows].sum())
