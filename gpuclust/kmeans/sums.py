"""Each cluster's exact sum, kept up to date from the rows that move."""

from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, move, namespace
from gpuclust.data.extent import Extent
from gpuclust.data.sources import Block, RowSource
from gpuclust.formulas.words import join_words, word_grid


class Grids(NamedTuple):
    """The word grids of the weighted rows, and of the weights if there are any."""

    rows: Array
    weights: Array | None


def grids_for(source: RowSource, extent: Extent | None = None) -> Grids:
    """Grids for the rows of `source`, which lie within `extent` if that is given."""
    extent = extent or source.extent
    largest, least, n = extent.largest, extent.least, source.shape[0]
    if source.weights is None:
        digits = np.finfo(source.dtype).nmant + 1
        return Grids(move(word_grid(largest, least, digits, n), source.xp), None)
    heaviest = source.weights.max(keepdims=True)
    lightest = source.weights[source.weights > 0].min(keepdims=True)
    grids = (
        word_grid(largest * heaviest, least * lightest, 53, n),
        word_grid(heaviest, lightest, 53, n),
    )
    return Grids(*(move(grid, source.xp) for grid in grids))


def moved_sums(
    block: Block, old: Array | None, new: Array, k: int, grids: Grids
) -> tuple[Array, ...]:
    """The changes that `Sums.add` takes, and last the number of rows that moved in each set."""
    rows, counts, moved = kernels.move_rows(block.X, block.weights, old, new, k, grids.rows)
    if block.weights is None:
        return rows, counts, counts[:, :, None, None], moved
    ones = namespace(new).ones((len(block.X), 1))
    return (
        rows,
        counts,
        kernels.move_rows(ones, block.weights, old, new, k, grids.weights)[0],
        moved,
    )


class Sums(NamedTuple):
    """For s sets of k clusters. Words are as in `formulas.words`."""

    rows: Array  # (s, k, words, d)
    counts: Array  # (s, k) rows of non-zero weight
    weights: Array  # (s, k, words, 1)

    def add(self, *change: Array) -> "Sums":
        return Sums(*(own + more for own, more in zip(self, change, strict=True)))

    def take(self, sets: Array) -> "Sums":
        return Sums(*(field[sets] for field in self))

    def pooled(self) -> "Sums":
        """Each set as one cluster."""
        return Sums(*(field.sum(axis=1, keepdims=True) for field in self))

    def means(self) -> Array:
        """(s, k, d), and 0 for an empty cluster. Dividing word by word keeps equal rows exact."""
        weights = join_words(self.weights)[:, :, None]
        return join_words(self.rows / (weights + (weights == 0)))
