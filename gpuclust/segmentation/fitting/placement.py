"""Putting rows in segments. Fitting and assigning share this, so they agree exactly."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.distance.neighbours import nearest
from gpuclust.segmentation.fitting.encoding import Encoded
from gpuclust.segmentation.reading.columns import NO_CODE
from gpuclust.storage.schema import SegmentsModel
from gpuclust.tables.table import Table
from gpuclust.tables.text import count

FAR_SHARE = 0.01  # of the fitted rows lie beyond the model's `far`

_ROWS_AT_ONCE = 500_000
_TINY = np.float32(1e-30)  # keeps 0 / 0 at 0 for a row that lies on two centres


@dataclass(frozen=True)
class Placement:
    """Where each row lies among the segments.

    Attributes:
        labels: Its segment, or NO_CODE if it has no values.
        distances: Its distance to its own centre.
        clarity: 1 less the ratio of that to the distance to the next centre: 0 on a border.
    """

    labels: Array
    distances: Array
    clarity: Array

    @property
    def is_placed(self) -> Array:
        return self.labels != NO_CODE

    def shares(self, k: int, weights: Array | None) -> Array:
        """Each segment's share of the rows that have one, with each row counting as its weight."""
        totals = np.bincount(self.labels + 1, weights, k + 1)[1:]  # without NO_CODE
        return totals / (totals.sum() or 1)

    def far_distance(self) -> float:
        """The distance from its centre beyond which a row is unusual among these."""
        return float(np.quantile(self.distances[self.is_placed], 1 - FAR_SHARE, method="higher"))

    def segment_column(self) -> pl.Series:
        return pl.Series("segment", self.labels).replace(NO_CODE, None)

    def columns(self, names: list[str]) -> list[pl.Series]:
        """The three columns that are added to the user's table."""
        segments = self.segment_column()
        segment_names = pl.Series("segment_name", names, dtype=pl.String).gather(segments)
        clarity = np.where(self.is_placed, self.clarity.astype(np.float64).round(3), np.nan)
        return [segments, segment_names, pl.Series("segment_clarity", clarity, nan_to_null=True)]


def centres_of(model: SegmentsModel) -> Array:
    """A model's centres in float32, of shape (segments, coordinates)."""
    return np.array([segment.centre for segment in model.segments], dtype=np.float32)


def place(encoded: Encoded, centres: Array) -> Placement:
    """Give each row its nearest centre."""
    rows = len(encoded.points)
    labels = np.empty(rows, np.int32)
    own_distances = np.empty(rows, np.float32)
    clarity = np.ones(rows, np.float32)
    for start in range(0, rows, _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        indices, distances = nearest(encoded.points[part], centres, k=min(2, len(centres)))
        labels[part] = indices[:, 0]
        own_distances[part] = distances[:, 0]
        if len(centres) > 1:
            first, second = distances.T
            clarity[part] = (second - first) / np.maximum(second, _TINY)
    labels[~encoded.has_values] = NO_CODE
    return Placement(labels, own_distances, clarity)


def unplaced_notes(table: Table, placement: Placement) -> list[str]:
    """A word on the rows that get no segment."""
    rows = table.row_numbers[~placement.is_placed]
    if len(rows) == 0:
        return []
    return [
        f"No segment for {count(len(rows), 'row')} with no value in any feature, from row "
        f"{rows[0]}."
    ]
