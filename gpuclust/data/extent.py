"""The range of the data: what bounds its rounding, and what keeps it within float64."""

from collections.abc import Sequence
from math import frexp
from typing import Any, NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, Namespace, to_host
from gpuclust.data.checks import refuse_non_finite
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels import SparseRows, join_column_statistics

_DECADES = 280  # of float64's 308, leaving room to sum over rows and columns
_LEAST_EXPONENT = -500  # of a frame's radius, so that the square of its scale stays finite


class Extent(NamedTuple):
    """The column statistics of some rows, on the host."""

    figures: Array  # (4, d), or (4, s, d) for a stack, as `kernels.column_statistics` gives them
    rows: int

    @property
    def lowest(self) -> Array:
        return self.figures[0]

    @property
    def highest(self) -> Array:
        return self.figures[1]

    @property
    def least(self) -> Array:
        """Each column's least non-zero magnitude, or infinity."""
        return self.figures[2]

    @property
    def sums(self) -> Array:
        return self.figures[3]

    @property
    def largest(self) -> Array:
        """Each column's largest magnitude."""
        return np.maximum(-self.lowest, self.highest)

    @property
    def mean(self) -> Array:
        """Each column's mean, kept within the column's range in spite of rounding."""
        return np.minimum(np.maximum(self.sums / self.rows, self.lowest), self.highest)

    def frame(self, xp: Namespace, also: "Extent | None" = None) -> Frame:
        """A frame about the mean that holds these rows, and `also` those."""
        origin = self.mean
        held = [self] if also is None else [self, also]
        radius = max(max((own.highest - origin).max(), (origin - own.lowest).max()) for own in held)
        _, exponent = frexp(radius)
        return Frame(xp.asarray(origin), 2.0 ** -max(exponent, _LEAST_EXPONENT))

    def check_power(self, power: float) -> None:
        """Refuse data whose differences, raised to `power`, float64 cannot hold. 0 is no power."""
        if not power:
            return
        limit = 10.0 ** (_DECADES / max(power, 1))
        largest = self.largest.max()
        if largest > limit:
            raise ValueError(
                f"The data reaches {largest:.3g}, but float64 overflows on these distances past "
                f"{limit:.3g}. Divide it by a constant first."
            )
        spans = (self.highest - self.lowest).max(axis=-1)  # of each problem, in a stack
        span = np.min(spans, initial=np.inf, where=spans > 0)
        if span < 1 / limit:
            raise ValueError(
                f"The data spans only {span:.3g}, but float64 underflows on these distances below "
                f"{1 / limit:.3g}. Multiply it by a constant first."
            )


def extent_of(X: Array | SparseRows, name: str = "X", first_row: int = 0) -> Extent:
    """The extent of (..., n, d) rows, refusing NaN and infinity."""
    rows: Any = X if isinstance(X, SparseRows) else X.reshape(-1, X.shape[-1])
    with np.errstate(all="ignore"):
        extent = Extent(to_host(kernels.column_statistics(rows)), len(rows))
    # A sum can also overflow, so this only says that the rows need a closer look.
    if not np.isfinite(extent.sums).all():
        if isinstance(X, SparseRows):
            _refuse_non_finite_entries(X, name, first_row)
        else:
            refuse_non_finite(X, name, first_row)
    return extent


def extents_of(X: Array, name: str = "X", first: int = 0) -> Extent:
    """The extent of each problem of a stack (s, n, d), whose first has the number `first`."""
    with np.errstate(all="ignore"):
        extent = Extent(to_host(kernels.column_statistics(X)), X.shape[1])
    if not np.isfinite(extent.sums).all():
        refuse_non_finite(X, name, first)
    return extent


def _refuse_non_finite_entries(X: SparseRows, name: str, first_row: int) -> None:
    X = X.moved(np)
    entry = np.isfinite(X.values).argmin()
    row = int(X.starts.searchsorted(entry, side="right")) - 1
    refuse_non_finite(X[row : row + 1].dense(), name, first_row + row)


def joined(extents: Sequence[Extent]) -> Extent:
    """The extent of all these rows together."""
    if len(extents) == 1:
        return extents[0]
    with np.errstate(all="ignore"):
        figures = join_column_statistics(np.array([extent.figures for extent in extents]))
    return Extent(figures, sum(extent.rows for extent in extents))
