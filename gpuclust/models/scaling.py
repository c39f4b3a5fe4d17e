"""Z-scores, with the means and deviations kept so that new rows can be scaled alike."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpuclust.backend.arrays import Array, move, namespace
from gpuclust.data.sources import RowSource


@dataclass(frozen=True, eq=False)
class Scaling:
    """How rows become z-scores, as R's `scale` gives them.

    Attributes:
        means: Of each column, in float64.
        deviations: The standard deviations, with n - 1 in the variance. That of a constant column
            is 0, and the column's z-score is then 0 for any row.
        dtype: What the z-scores are rounded to.
    """

    means: Array
    deviations: Array
    dtype: np.dtype

    @classmethod
    def of(cls, X: Array) -> Self:
        """The scaling of these host rows, which are floats."""
        # Moving the first row to the origin leaves a constant column exactly 0, which its rounded
        # mean would not. Dividing by the extent keeps the squares from overflowing.
        origin = X[0].astype(np.float64)
        offsets = X - origin
        extent = np.maximum(offsets.max(axis=0), -offsets.min(axis=0))
        offsets /= np.where(extent > 0, extent, 1)
        mean_offset = offsets.mean(axis=0)
        offsets -= mean_offset
        variance = np.einsum("ij,ij->j", offsets, offsets) / max(len(X) - 1, 1)
        return cls(origin + extent * mean_offset, extent * np.sqrt(variance), X.dtype)

    def z_scores(self, X: Array) -> Array:
        """The z-scores of rows on any device."""
        xp = namespace(X)
        divisors = np.where(self.deviations > 0, self.deviations, np.inf)
        scores = X - move(self.means, xp)
        scores /= move(divisors, xp)
        return scores.astype(self.dtype, order="C", copy=False)

    def applied_to(self, source: RowSource) -> RowSource:
        """The source of these rows' z-scores."""
        if source.sparse:
            raise ValueError("The model scales its rows, so X must be dense, not sparse.")
        return source.converted(self._as_float64)

    def _as_float64(self, X: Array, _place: object) -> Array:
        with np.errstate(all="ignore"):  # what is not finite is refused later, with its row
            return self.z_scores(X).astype("float64", copy=False)
