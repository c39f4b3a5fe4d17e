"""The range of the data: what bounds its rounding, and what keeps it within float64."""

from collections.abc import Sequence
from math import frexp, inf
from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, Namespace, to_host
from gpuclust.data.checks import refuse_non_finite
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels import SparseRows, join_column_statistics

_DECADES = 280  # of float64's 308, leaving room to sum over rows and columns


class Extent(NamedTuple):
    """A survey of some rows, on the host."""

    figures: np.ndarray  # see `kernels.column_statistics`
    rows: int

    @property
    def largest(self) -> np.ndarray:
        """Each column's largest magnitude."""
        return np.maximum(-self.figures[0], self.figures[1])

    @property
    def least(self) -> np.ndarray:
        """Each column's least non-zero magnitude, or infinity."""
        return self.figures[2]

    @property
    def mean(self) -> np.ndarray:
        return np.minimum(np.maximum(self.figures[3] / self.rows, self.figures[0]), self.figures[1])

    def frame(self, xp: Namespace, also: "Extent | None" = None) -> Frame:
        """A frame about the mean that holds these rows, and `also` those."""
        origin = self.mean
        low, high = (self if also is None else joined([self, also])).figures[:2]
        radius = max((high - origin).max(), (origin - low).max())
        return Frame(xp.asarray(origin), 2.0 ** -max(frexp(radius)[1], -500))

    def check_power(self, power: float) -> None:
        """Refuse data whose differences, raised to `power`, float64 cannot hold."""
        limit = 10.0 ** (_DECADES / max(power, 1)) if power else inf
        if (largest := self.largest.max()) > limit:
            raise ValueError(
                f"The data reaches {largest:.3g}, but float64 overflows on these distances past "
                f"{limit:.3g}. Divide it by a constant first."
            )
        if power and 0 < (span := (self.figures[1] - self.figures[0]).max()) < 1 / limit:
            raise ValueError(
                f"The data spans only {span:.3g}, but float64 underflows on these distances below "
                f"{1 / limit:.3g}. Multiply it by a constant first."
            )


def extent_of(X: Array, name: str = "X", first_row: int = 0) -> Extent:
    """Survey (..., n, d) rows, refusing NaN and infinity."""
    rows = X if isinstance(X, SparseRows) else X.reshape(-1, X.shape[-1])
    with np.errstate(all="ignore"):
        figures = to_host(kernels.column_statistics(rows))
    if not np.isfinite(figures[3]).all():
        if isinstance(X, SparseRows):
            row = int(X.starts.searchsorted(np.isfinite(X.values).argmin(), side="right")) - 1
            X, first_row = X[row : row + 1].dense(), first_row + row
        refuse_non_finite(X, name, first_row)
    return Extent(figures, len(rows))


def joined(extents: Sequence[Extent]) -> Extent:
    if len(extents) == 1:
        return extents[0]
    with np.errstate(all="ignore"):
        figures = join_column_statistics(np.array([extent.figures for extent in extents]))
    return Extent(figures, sum(extent.rows for extent in extents))
