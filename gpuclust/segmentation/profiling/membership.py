"""The rows of each segment."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.reading.columns import NO_CODE, without_nan

_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Membership:
    """The rows by segment, and a sample of them for whatever need not see them all.

    Attributes:
        labels: Each row's segment, or NO_CODE.
        members: Each segment's rows.
        sample: Some rows that have a segment, in rising order.
    """

    labels: Array
    members: list[Array]
    sample: Array

    @classmethod
    def of(cls, labels: Array, k: int, seed: int) -> Self:
        sample = np.flatnonzero(labels != NO_CODE)
        if len(sample) > _SAMPLE_ROWS:
            random = np.random.default_rng(seed)
            sample = np.sort(random.choice(sample, _SAMPLE_ROWS, replace=False))
        members = [np.flatnonzero(labels == segment) for segment in range(k)]
        return cls(labels, members, sample)

    @property
    def k(self) -> int:
        return len(self.members)

    @property
    def sample_labels(self) -> Array:
        return self.labels[self.sample]

    def split(self, numbers: Array) -> list[Array]:
        """A column's numbers in each segment, without the missing ones."""
        return [without_nan(numbers[rows]) for rows in self.members]
