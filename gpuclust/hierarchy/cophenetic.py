"""`cophenetic_correlation`, summed a tile of pairs at a time.

In leaf order, one merge falls between each two neighbouring rows. The merge that first joins any
two rows is the latest of those that fall between them.
"""

from math import isfinite, sqrt

import numpy as np
from numpy.typing import ArrayLike

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, UserArray, move, to_host
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.backend.progress import progress
from gpuclust.formulas.metrics import MetricLike
from gpuclust.hierarchy.cut import check_leaves, checked_tree
from gpuclust.hierarchy.distances import Distances, distances_of
from gpuclust.hierarchy.inputs import checked_input
from gpuclust.hierarchy.layout import Layout, layout_of

_STRIP_ROWS = 256  # that are compared with all later rows together
_PAIR_BYTES = 24  # of a distance and its temporaries
_SAMPLED_ROWS = 32
_NARROW = 0.05  # quartiles further apart than this share of the median cost under three digits


@beside_the_data
def cophenetic_correlation(
    Z: ArrayLike,
    X: UserArray,
    metric: MetricLike = "euclidean",
    *,
    backend: str = "auto",
    **options: object,
) -> float:
    """How faithfully a tree keeps the distances between its rows, from -1 to 1.

    It is the correlation, over all pairs of rows, between their distance and the height at which
    the tree joins them. That is `cophenet(Z, pdist(X))[0]` in SciPy, but no matrix is stored.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)
        A linkage matrix, as `linkage` or SciPy returns it.
    X : array of shape (n, d) or (n (n - 1) / 2,)
        The rows, or their condensed distances as `pdist` returns them.
    metric : str or callable, default "euclidean"
        The distance between two rows, as for `linkage`, "precomputed" included.
    backend : {"auto", "numpy", "cupy"}
        Where to compute: on the CPU, on the GPU, or wherever suits the data.
    **options
        The metric's own arguments, such as `p` for "minkowski".

    Returns
    -------
    float
        Pearson's correlation.

    Raises
    ------
    ValueError
        If all heights or all distances are equal, which leaves it undefined.

    See Also
    --------
    linkage : Build the tree.
    silhouette_score : Judge one cut of it.

    Examples
    --------
    >>> from gpuclust import cophenetic_correlation, linkage
    >>> X = [[0], [1], [3], [7]]
    >>> round(cophenetic_correlation(linkage(X, "average"), X), 3)
    0.899
    """
    children, heights = checked_tree(Z)
    given = checked_input(X, metric, options, signed=True)
    n = given.n
    check_leaves(children, n)
    child_sizes = layout_of(children).sizes[children]
    scores = _standardised(heights, pairs=child_sizes.prod(axis=1))
    larger_first = np.where(child_sizes[:, :1] < child_sizes[:, 1:], children[:, ::-1], children)

    with running_on(backend, given.data, given.work) as xp, np.errstate(over="ignore"):
        sums = _Sums(distances_of(given, xp), layout_of(larger_first), scores)
        with progress("cophenetic correlation", n, "rows") as advance:
            for start in range(0, n, _STRIP_ROWS):
                stop = min(start + _STRIP_ROWS, n)
                sums.add_within(start, stop)
                sums.add_beyond(start, stop)
                advance(stop - start)
        return sums.correlation()


def _standardised(heights: Array, pairs: Array) -> Array:
    """The heights, with a mean of 0 and a sum of squares of 1 over the `pairs` that each joins."""
    spread = np.ptp(heights)
    if spread == 0:
        raise ValueError("The cophenetic correlation is undefined: all merges have one height.")
    scores = (heights - heights[-1]) / spread
    scores -= np.average(scores, weights=pairs)
    return scores / sqrt((pairs * scores**2).sum())


def _origin_of(distances: Distances) -> float:
    """What to take from every distance, so that their variance does not cancel in its sums."""
    sample = np.arange(0, distances.n, max(1, distances.n // _SAMPLED_ROWS))
    sampled = np.sort(to_host(distances.block(sample, sample))[np.triu_indices(len(sample), 1)])
    lower, median, upper = sampled[np.arange(1, 4) * len(sampled) // 4].tolist()
    return float(median) if upper - lower <= _NARROW * abs(median) else 0.0


class _Sums:
    """Sums over pairs of rows: of their distances, the squares, and the products with scores."""

    def __init__(self, distances: Distances, layout: Layout, scores: Array) -> None:
        n = distances.n
        self._distances = distances
        self._order = layout.order
        self._scores = scores
        self._merge_before = np.zeros(n, "int64")  # between each place and the one to its left
        self._merge_before[layout.split[n:]] = np.arange(n - 1)
        self._origin = _origin_of(distances)
        self._tile_columns = memory.tile_items(distances.xp, _PAIR_BYTES * _STRIP_ROWS, n)
        self._room = distances.xp.empty(_STRIP_ROWS * max(self._tile_columns, _STRIP_ROWS))
        self._total = distances.xp.zeros(())
        self._squares = distances.xp.zeros(())
        self._products = distances.xp.zeros(())

    def add_within(self, start: int, stop: int) -> None:
        """Add the pairs among a strip of places."""
        xp = self._distances.xp
        rows = self._order[start:stop]
        block = xp.triu(self._block(rows, rows), 1)
        between = np.triu(np.tile(self._merge_before[start:stop], (len(rows), 1)), 1)
        self._add(block, self._scores[np.maximum.accumulate(between, axis=1)])

    def add_beyond(self, start: int, stop: int) -> None:
        """Add the pairs of a place in the strip and a later one."""
        rows = self._order[start:stop]
        columns = self._order[stop:]
        # The latest merge between each row and the strip's last, and between that and each column.
        merge_after = np.append(self._merge_before[start + 1 : stop], 0)
        row_merges = np.maximum.accumulate(merge_after[::-1])[::-1, None]
        column_merges = np.maximum.accumulate(self._merge_before[stop:])
        for first in range(0, len(columns), self._tile_columns):
            tile = slice(first, first + self._tile_columns)
            block = self._block(rows, columns[tile])
            merges = column_merges[tile]
            # The columns after these join the whole strip at once. With each larger child on the
            # left, that is nearly all of them.
            near = int(merges.searchsorted(row_merges[0, 0]))
            self._add(block[:, :near], self._scores[np.maximum(row_merges, merges[:near])])
            self._add(block[:, near:], self._scores[merges[None, near:]])

    def _block(self, rows: Array, columns: Array) -> Array:
        """Distances less the origin. All share one array, as fresh memory is slow to touch."""
        block = self._room[: len(rows) * len(columns)].reshape(len(rows), len(columns))
        self._distances.fill(rows, columns, block)
        if self._origin:
            block -= self._origin
        return block

    def _add(self, block: Array, scores: Array) -> None:
        """`scores` are on the host, and have a single row if they are the same for all."""
        if block.size == 0:
            return
        xp = self._distances.xp
        column_sums = block.sum(axis=0, keepdims=True)
        summed_like_scores = column_sums if len(scores) == 1 else block
        self._total += column_sums.sum()
        self._squares += xp.einsum("ij,ij->i", block, block).sum()
        self._products += xp.einsum("ij,ij->i", summed_like_scores, move(scores, xp)).sum()

    def correlation(self) -> float:
        """Pearson's correlation, once every pair has been added."""
        n = self._distances.n
        total = float(self._total)
        about_the_mean = float(self._squares) - total * (total / (n * (n - 1) // 2))
        if not isfinite(about_the_mean):
            raise ValueError("The squares of these distances overflow float64. Rescale the rows.")
        if about_the_mean <= 0:
            raise ValueError("The cophenetic correlation is undefined: all distances are equal.")
        return min(max(float(self._products) / sqrt(about_the_mean), -1.0), 1.0)
