"""Putting rows in segments. Fitting and assigning share this, so they agree exactly."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from gpuclust.distance.neighbours import nearest
from gpuclust.segmentation.fitting.encoding import Encoded
from gpuclust.tables.table import Table
from gpuclust.tables.text import count

_ROWS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Placement:
    """For each row: its segment (-1 if it has no values), and its place within it.

    Attributes:
        distances: To its own centre.
        clarity: 1 less the ratio of that to the distance to the next centre: 0 on a border.
    """

    labels: np.ndarray
    distances: np.ndarray
    clarity: np.ndarray

    def sizes(self, k: int) -> np.ndarray:
        return np.bincount(self.labels + 1, minlength=k + 1)[1:]

    def columns(self, names: list[str]) -> list[pl.Series]:
        """The three columns that are added to the user's table."""
        labels = pl.Series("segment", self.labels).replace(-1, None)
        named = pl.Series("segment_name", names, dtype=pl.String).gather(labels)
        clarity = np.where(self.labels < 0, np.nan, self.clarity.astype(np.float64).round(3))
        return [labels, named, pl.Series("segment_clarity", clarity, nan_to_null=True)]


def place(encoded: Encoded, centres: np.ndarray) -> Placement:
    """Give each row its nearest centre."""
    rows = len(encoded.points)
    labels, distances = np.empty(rows, np.int32), np.empty(rows, np.float32)
    clarity = np.ones(rows, np.float32)
    for start in range(0, rows, _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        found, far = nearest(encoded.points[part], centres, k=min(2, len(centres)))
        labels[part], distances[part] = found[:, 0], far[:, 0]
        if len(centres) > 1:
            clarity[part] = (far[:, 1] - far[:, 0]) / np.maximum(far[:, 1], np.float32(1e-30))
    labels[~encoded.placed] = -1
    return Placement(labels, distances, clarity)


def unplaced_notes(table: Table, placed: np.ndarray) -> list[str]:
    """A word on the rows that get no segment."""
    if not len(rows := table.row_numbers[~placed]):
        return []
    return [
        f"No segment for {count(len(rows), 'row')} with no value in any feature, from row "
        f"{rows[0]}."
    ]
