"""Each cluster's exact sum, kept up to date from the rows that move."""

from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, namespace
from gpuclust.data.extent import Extent
from gpuclust.data.sources import Block, RowSource
from gpuclust.formulas.rounding import UNIT64
from gpuclust.formulas.words import compensated_sum, join_words, product_rounding_error, word_grid
from gpuclust.kernels import SparseRows

_FLOAT64 = np.dtype("float64")
_HARMLESS = 1e-9  # an error in a mean, as a share of the narrowest column's span


class Grids(NamedTuple):
    """The word grids of the weighted rows, of the weights, and of what weighting rounds away.

    The last is kept only where an ulp of one column could outweigh another, as in timestamps.
    """

    rows: Array
    weights: Array | None = None
    slips: Array | None = None


def grids_for(source: RowSource, extent: Extent | None = None) -> Grids:
    """Grids for the rows of `source`, which lie within `extent` if that is given."""
    extent = extent or source.extent
    largest, least, n = extent.largest, extent.least, source.shape[0]
    if source.weights is None:
        digits = np.finfo(source.dtype).nmant + 1
        return Grids(move(word_grid(largest, least, digits, n), source.xp))
    heaviest = source.weights.max(keepdims=True)
    lightest = source.weights[source.weights > 0].min(keepdims=True)
    largest, least, spans = largest * heaviest, least * lightest, np.ptp(extent.figures[:2], axis=0)
    grids = [word_grid(largest, least, 53, n), word_grid(heaviest, lightest, 53, n)]
    if UNIT64 * extent.largest.max() > _HARMLESS * spans.min(initial=np.inf, where=spans > 0):
        grids.append(word_grid(2 * UNIT64 * largest, UNIT64 * least, 55, n))
    return Grids(*(move(grid, source.xp) for grid in grids))


def moved_sums(
    block: Block, old: Array | None, new: Array, k: int, grids: Grids
) -> tuple[Array, ...]:
    """The changes that `Sums.add` takes, and last the number of rows that moved in each set."""
    rows, counts, moved = kernels.move_rows(block.X, block.weights, old, new, k, grids.rows)
    weights, slips = counts[:, :, None, None], rows[:, :, :0]
    if block.weights is not None:
        ones = namespace(new).ones((len(block.X), 1))
        weights = kernels.move_rows(ones, block.weights, old, new, k, grids.weights)[0]
    if grids.slips is not None and not isinstance(block.X, SparseRows):
        slips = _moved_slips(block, old, new, k, grids.slips)
    return rows, counts, weights, slips, moved


def _moved_slips(block: Block, old: Array | None, new: Array, k: int, grid: Array) -> Array:
    xp, total = block.xp, block.xp.zeros((len(new), k, *grid.shape))
    (moved,) = xp.nonzero((new != (-1 if old is None else old)).any(axis=0))
    for rows in (moved[tile] for tile in memory.tiles(xp, 48 * grid.shape[1], len(moved))):
        weights = block.weights[rows][:, None]  # type: ignore[index]
        slips = product_rounding_error(block.X[rows].astype("float64"), weights)
        before = None if old is None else old.take(rows, axis=1)
        total += kernels.move_rows(slips, None, before, new.take(rows, axis=1), k, grid)[0]
    return total


class Sums(NamedTuple):
    """For s sets of k clusters. Words are as in `formulas.words`."""

    rows: Array  # (s, k, words, d)
    counts: Array  # (s, k) rows of non-zero weight
    weights: Array  # (s, k, words, 1); without weights, the counts again
    slips: Array  # (s, k, words, d), often with no words

    def add(self, rows: Array, counts: Array, weights: Array, slips: Array) -> "Sums":
        counts, counted = self.counts + counts, weights.dtype.kind == "i"
        weights = counts[:, :, None, None] if counted else self.weights + weights
        return Sums(self.rows + rows, counts, weights, self.slips + slips if slips.size else slips)

    def take(self, sets: Array) -> "Sums":
        return Sums(*(field[sets] for field in self))

    def pooled(self) -> "Sums":
        """Each set as one cluster."""
        return Sums(*(field.sum(axis=1, keepdims=True) for field in self))

    def means(self, dtype: np.dtype = _FLOAT64) -> Array:
        """(s, k, d) in float64 but rounded to `dtype`, and 0 for an empty cluster."""
        if not self.slips.size:
            return kernels.divide_sums(self.rows, self.weights, dtype)
        means, totals = (
            kernels.divide_sums(self.rows, self.weights, _FLOAT64),
            join_words(self.weights),
        )
        rows, slips, parts = (
            [words[:, :, place] for place in range(words.shape[2])]
            for words in (self.rows, self.slips, self.weights)
        )
        taken = [
            -term for part in parts for term in (means * part, product_rounding_error(means, part))
        ]
        means += compensated_sum(rows + slips + taken) / (totals + (totals == 0))
        return means.astype(dtype, copy=False).astype("float64", copy=False)
