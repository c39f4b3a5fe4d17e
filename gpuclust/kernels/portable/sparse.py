"""The kernels of K-means for sparse rows, on the host. Their dense twins specify them.

Work grows with the stored values, not with the columns, and the deciding value is the dense one:
a column in which both the row and the centre are 0 adds exactly nothing to it.
"""

from functools import cache

import numpy as np

from gpuclust.backend import memory, threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import UNIT64, Frame
from gpuclust.formulas.words import cut_word
from gpuclust.kernels.portable import sparse_loops as loops
from gpuclust.kernels.portable.seeds import chunk_masses
from gpuclust.kernels.portable.sparse_rows import SparseRows
from gpuclust.kernels.portable.sums import statistics_of_no_rows
from gpuclust.kernels.records import KnownLabels

_TILE = 256  # rows whose products stay in cache
_CANCELS = 1e-2  # of |x|^2 + |c|^2: below this, |x|^2 + |c|^2 - 2 x.c has lost too many digits


def _spans(X: SparseRows, rows: int, cycles_per_value: float) -> list[range]:
    """Tasks over this many rows like those of X."""
    return threads.spans(rows, cycles_per_value * (1 + len(X.values) / len(X)))


def _squared_norms(centres: Array) -> Array:
    return np.einsum("ij,ij->i", centres, centres)


def _transposed(centres: Array) -> Array:
    k, d = centres.shape
    by_column = np.empty((d, k))

    def task(start: int, stop: int) -> None:
        loops.transpose(centres, by_column, start, stop)

    threads.run(task, threads.spans(d, 4 * k))
    return by_column


def column_statistics(X: SparseRows) -> Array:
    statistics = statistics_of_no_rows(X.width)
    counts = np.zeros(X.width, dtype="int64")
    loops.column_statistics(X.arrays, statistics, counts)
    lowest, highest = statistics[:2]
    has_zero = counts < len(X)
    np.minimum(lowest, 0, out=lowest, where=has_zero)
    np.maximum(highest, 0, out=highest, where=has_zero)
    return statistics


def pack(X: SparseRows, frame: Frame) -> None:
    """Sparse rows are already as compact as they can be."""


def nearest_centre(
    X: SparseRows,
    centres: Array,
    frame: Frame,
    packed: None = None,
    sizes: Array | None = None,
    known: KnownLabels | None = None,
) -> Array:
    if sizes is None:
        return np.stack([_nearest_in_set(X, own) for own in centres])
    return np.stack([_nearest_in_set(X, own[:k]) for own, k in zip(centres, sizes, strict=True)])


def _nearest_in_set(X: SparseRows, centres: Array) -> Array:
    by_column = _transposed(centres)
    centre_squares = _squared_norms(centres)
    row_squares = X.squares
    # The product and the deciding sum each err by at most half of this times |x|^2 + |c|^2.
    relative = 8 * (X.width + 8) * UNIT64
    absolute = 8 * X.width * 2.0**-1074
    labels = np.empty(len(X), dtype="int32")

    @cache
    def compressed_centres() -> loops.Compressed:  # seldom needed
        present = centres != 0
        starts = np.append(0, present.sum(axis=1).cumsum())
        return loops.Compressed(centres[present], present.nonzero()[1], starts)

    def task(start: int, stop: int) -> None:
        room = np.empty((_TILE, len(centres)))
        for first in range(start, stop, _TILE):
            tile = slice(first, min(first + _TILE, stop))
            scores = room[: stop - first]
            loops.products(X.arrays, first, by_column, scores)
            own = labels[tile]
            if loops.screen(scores, centre_squares, row_squares[tile], relative, absolute, own):
                loops.decide(X.arrays, first, compressed_centres(), scores, own)

    threads.run(task, _spans(X, len(X), 8 + len(centres)))
    return labels


def pairs(X: SparseRows, Y: Array, metric: Metric, i: Array, j: Array) -> Array:
    """For a dense Y and squared distances alone. They are accurate, but not in column order."""
    if not metric.squares:
        raise ValueError(f"Sparse rows have no {metric.name} distance.")
    centres = Y.astype("float64", copy=False)
    squares = own_squares(X, centres, i.repeat(j.shape[1]), np.maximum(j, 0).ravel())
    return np.where(j < 0, np.inf, squares.reshape(j.shape))


def own_squares(X: SparseRows, centres: Array, rows: Array, labels: Array) -> Array:
    """The squared distance of each listed row to the centre that is listed with it."""
    centre_squares = _in_two_words(centres)
    labels = labels.astype("int64", copy=False)
    out = np.empty(len(rows))

    def task(start: int, stop: int) -> None:
        part = slice(start, stop)
        loops.own_squares(X.arrays, centres, centre_squares, rows[part], labels[part], out[part])

    threads.run(task, _spans(X, len(rows), 10))
    return out


def _in_two_words(centres: Array) -> loops.CentreSquares:
    """The high words sum exactly, so |c|^2 keeps its digits when most terms are taken out."""
    k = len(centres)
    rounders = np.ldexp(1.5, np.frexp(_squared_norms(centres))[1] + 2)
    squares = loops.CentreSquares(rounders, np.empty(k), np.empty(k), np.empty(k, "int64"))
    for c, centre in enumerate(centres):
        high, low = cut_word(centre * centre, rounders[c])
        squares.high[c] = high.sum()
        squares.low[c] = low.sum()
        squares.non_zeros[c] = np.count_nonzero(centre)
    return squares


def all_squares(X: SparseRows, centres: Array) -> Array:
    """The squared distance of each row to each centre, (n, k)."""
    k = len(centres)
    by_column = _transposed(centres)
    centre_squares = _squared_norms(centres)
    row_squares = X.squares
    out = np.empty((len(X), k))

    def task(start: int, stop: int) -> Array:
        """Fill some rows by a product, and return the flat places where it cancelled."""
        part = out[start:stop]
        squared_norms = row_squares[start:stop, None] + centre_squares
        loops.products(X.arrays, start, by_column, part)
        part *= -2
        part += squared_norms
        return np.flatnonzero(part < _CANCELS * squared_norms) + start * k

    cancelled = np.concatenate(threads.run(task, _spans(X, len(X), 8 + k)))
    if len(cancelled):
        rows, labels = np.divmod(cancelled, k)
        out[rows, labels] = own_squares(X, centres, rows, labels)
    return out


def second_nearest(
    X: SparseRows, centres: Array, sizes: Array, labels: Array, metric: Metric
) -> tuple[Array, Array]:
    """For rows that all sets share, and squared distances as `all_squares` gives them."""
    nearest = np.empty(labels.shape, "int32")
    least = np.empty(labels.shape)
    for s, size in enumerate(sizes):
        for part in memory.slabs(np, 24 * size, len(X)):
            squares = all_squares(X[part], centres[s, :size])
            squares[np.arange(len(squares)), labels[s, part]] = np.inf
            least[s, part] = squares.min(axis=1)
            nearest[s, part] = squares.argmin(axis=1) if size > 1 else -1
    return nearest, least


def seed_costs(X: SparseRows, weights: Array | None, seeds: Array, closest: Array) -> Array:
    costs = np.zeros(seeds.shape[:2])
    for part in memory.slabs(np, 24 * seeds.shape[1], len(X)):
        rows = X if part == slice(0, len(X)) else X[part]  # X itself knows its squares already
        for s, trials in enumerate(seeds):
            masses = np.minimum(all_squares(rows, trials), closest[s, part, None])
            if weights is not None:
                masses *= weights[part, None]
            costs[s] += np.einsum("ij->j", masses)
    return costs


def add_seeds(X: SparseRows, weights: Array | None, seeds: Array, closest: Array) -> Array:
    so_far = closest[:, : len(X)]
    np.minimum(so_far, all_squares(X, seeds).T, out=so_far)
    return chunk_masses(closest, weights)


def move_rows(
    X: SparseRows, weights: Array | None, old: Array | None, new: Array, k: int, grid: Array
) -> tuple[Array, Array, Array]:
    if weights is None:
        weights = np.ones(len(X))
    moving = (new != (-1 if old is None else old)) & (weights > 0)
    signed_labels = [(1, new)] if old is None else [(1, new), (-1, old)]
    sums = np.zeros((len(new), k, *grid.shape))
    counts = np.zeros((len(new), k), dtype="int64")
    for s in range(len(new)):
        rows = np.flatnonzero(moving[s])
        for sign, labels in signed_labels:
            counts[s] += sign * np.bincount(labels[s, rows], minlength=k)
            by_cluster = rows[labels[s, rows].argsort()]  # so that a cluster's sums stay in cache
            loops.add_words(X.arrays, weights, by_cluster, labels[s], grid, sign, sums[s])
    return sums, counts, moving.sum(axis=1)


def scatter(X: SparseRows, weights: Array | None, labels: Array, centres: Array) -> Array:
    sets, k, _ = centres.shape
    totals = np.empty((sets, k))
    for s in range(sets):
        rows = labels[s].argsort(kind="stable")  # so that a centre stays in cache
        sorted_labels = labels[s, rows]
        squares = own_squares(X, centres[s], rows, sorted_labels)
        if weights is not None:
            squares *= weights[rows]
        totals[s] = np.bincount(sorted_labels, squares, minlength=k)
    return totals
