"""Each cluster's exact sum, kept up to date from the rows that move.

A sum is held as a few float64 "words", each a multiple of its own fixed power of two, and those
powers are the "grid" (`formulas.words`). Words add without rounding, so a sum does not depend on
the order of additions, and taking a row out undoes putting it in.
"""

from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, cast, move, namespace, rounded_to, to_host
from gpuclust.data.extent import Extent
from gpuclust.data.sources import Block, RowSource
from gpuclust.formulas.rounding import UNIT64
from gpuclust.formulas.words import compensated_sum, join_words, product_rounding_error, word_grid

_FLOAT64 = np.dtype("float64")
_FLOAT64_DIGITS = 53
_HARMLESS = 1e-9  # an error in a mean, as a share of the narrowest column's span


class Grids(NamedTuple):
    """The grids for sums of weighted rows, of weights, and of the rounding errors of weight * row.

    Those errors are summed only where one column is so large, as timestamps are, that its last bit
    matters beside the span of another.
    """

    rows: Array
    weights: Array | None = None
    product_errors: Array | None = None
    refined: Array | None = None  # (s, 1, 1): the problems of a stack in which those errors matter


def grids_for(source: RowSource, extent: Extent | None = None) -> Grids:
    """Grids for the rows of `source`, which lie within `extent` if that is given."""
    extent = extent or source.extent
    n = source.shape[0]
    if source.weights is None:
        digits = np.finfo(source.dtype).nmant + 1
        return Grids(move(word_grid(extent.largest, extent.least, digits, n), source.xp))
    weights = source.weights
    heaviest = weights.max(axis=-1, keepdims=True)
    lightest = np.where(weights > 0, weights, np.inf).min(axis=-1, keepdims=True)
    largest = extent.largest * heaviest
    least = extent.least * lightest
    grids = [
        word_grid(largest, least, _FLOAT64_DIGITS, n),
        word_grid(heaviest, lightest, _FLOAT64_DIGITS, n),
    ]
    matter = _product_errors_matter(extent, weights)
    if matter.any() and not source.sparse:
        grids.append(word_grid(2 * UNIT64 * largest, UNIT64 * least, _FLOAT64_DIGITS + 2, n))
        if source.stack:
            grids.append(matter[:, None, None])
    return Grids(*(move(grid, source.xp) for grid in grids))


def _product_errors_matter(extent: Extent, weights: Array) -> Array:
    """Whether they do, for each problem. Weights of 0 and 1, as zero rows cause, make none."""
    spans = extent.highest - extent.lowest
    narrowest = spans.min(axis=-1, initial=np.inf, where=spans > 0)
    matter = UNIT64 * extent.largest.max(axis=-1) > _HARMLESS * narrowest
    return matter & ((weights != 0) & (weights != 1)).any(axis=-1) if matter.any() else matter


class Sums(NamedTuple):
    """The sums of s sets of k clusters. A field that is not needed is an empty array."""

    rows: Array  # (s, k, words, d): of the weighted rows
    counts: Array  # (s, k): the rows of non-zero weight
    weight_words: Array  # (s, k, words, 1)
    product_errors: Array  # (s, k, words, d): what weighting the rows rounded away

    @property
    def weights(self) -> Array:
        """The words of each cluster's weight. Where the rows have none, that is its count."""
        return self.weight_words if self.weight_words.size else self.counts[:, :, None, None]

    def add(self, change: "Sums") -> None:
        """Add to these sums, in place."""
        for field, added in zip(self, change, strict=True):
            if field.size:
                field += added

    def take(self, which: Array | tuple[slice, slice]) -> "Sums":
        """The sums of the listed sets, or of some clusters of some sets."""
        return Sums(*(field[which] for field in self))

    def overall_mean(self) -> Array:
        """The mean (d,) of all rows, from the first set."""
        xp = namespace(self.rows)
        # On a GPU, a sum along an axis would take seconds to compile.
        pooled = (to_host(field[:1]).sum(axis=1, keepdims=True) for field in self)
        return Sums(*(move(field, xp) for field in pooled)).means()[0, 0]

    def means(self, dtype: np.dtype = _FLOAT64, refined: Array | None = None) -> Array:
        """(s, k, d) in float64 but rounded to `dtype`, and 0 for an empty cluster.

        If `refined` is given, the product errors count only in the sets that it marks.
        """
        if not self.product_errors.size:
            return kernels.divide_sums(self.rows, self.weights, dtype)
        means = kernels.divide_sums(self.rows, self.weights, _FLOAT64)
        # One step of iterative refinement: the residual is the exact sum less mean times weight.
        terms = _each_word(self.rows) + _each_word(self.product_errors)
        for weight in _each_word(self.weights):
            terms += [-(means * weight), -product_rounding_error(means, weight)]
        totals = join_words(self.weights)
        correction = compensated_sum(terms) / namespace(totals).where(totals == 0, 1, totals)
        means += correction if refined is None else correction * refined
        return rounded_to(means, dtype)


def _each_word(words: Array) -> list[Array]:
    return [words[:, :, place] for place in range(words.shape[2])]


class Change(NamedTuple):
    """What a new labelling of some rows changes."""

    sums: Sums
    moved: Array  # (s,) rows whose label changed


def change_of_labels(block: Block, old: Array | None, new: Array, k: int, grids: Grids) -> Change:
    """The change from labels `old` to `new` (s, n). With None, the rows were in no cluster."""
    rows, counts, moved = kernels.move_rows(block.X, block.weights, old, new, k, grids.rows)
    weight_words = rows[:, :, :0, :1]  # empty, as is the next, unless there is a grid for it
    product_errors = rows[:, :, :0]
    if grids.weights is not None:
        ones = block.xp.ones((*block.X.shape[:-1], 1))
        weight_words, _, _ = kernels.move_rows(ones, block.weights, old, new, k, grids.weights)
    if grids.product_errors is not None:
        product_errors = _moved_product_errors(block, old, new, k, grids.product_errors)
    return Change(Sums(rows, counts, weight_words, product_errors), moved)


def _moved_product_errors(
    block: Block, old: Array | None, new: Array, k: int, grid: Array
) -> Array:
    """The change in each cluster's sum of the rounding errors of weight * row."""
    assert block.weights is not None
    xp = block.xp
    total = xp.zeros((len(new), k, *grid.shape[-2:]))
    (moved,) = xp.nonzero((new != (-1 if old is None else old)).any(axis=0))
    for tile in memory.tiles(xp, 48 * grid[..., 0, :].size, len(moved)):
        rows = moved[tile]
        X = cast(block.X.take(rows, axis=-2), "float64")
        errors = product_rounding_error(X, block.weights.take(rows, axis=-1)[..., None])
        before = None if old is None else old.take(rows, axis=1)
        total += kernels.move_rows(errors, None, before, new.take(rows, axis=1), k, grid)[0]
    return total
