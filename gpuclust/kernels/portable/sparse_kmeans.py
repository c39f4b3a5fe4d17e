"""The kernels of K-means for sparse rows, on either side. Their dense twins specify them.

A label's deciding value is the dense one: a column in which both the row and the centre are 0 adds
exactly nothing to it.
"""

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, cast, namespace
from gpuclust.backend.by_label import add_by_label
from gpuclust.formulas.metrics import SQEUCLIDEAN, Metric
from gpuclust.formulas.rounding import UNIT64, Frame
from gpuclust.kernels.contract.sparse import (
    row_squares,
    sparse_add_words,
    sparse_own_squares,
    sparse_pairs,
    sparse_product_squares,
    sparse_statistics,
)
from gpuclust.kernels.dispatch import dispatched
from gpuclust.kernels.portable.labelled import sum_by_label
from gpuclust.kernels.portable.seeds import chunk_masses
from gpuclust.kernels.portable.sparse_centres import in_two_words, squared_norms
from gpuclust.kernels.portable.sparse_rows import SparseRows
from gpuclust.kernels.records import KnownLabels

IN_DOUBT = -1  # the label of a row that the screen cannot settle

_CANCELS = 1e-2  # of |x|^2 + |c|^2: below this, |x|^2 + |c|^2 - 2 x.c has lost too many digits


def column_statistics(X: SparseRows) -> Array:
    xp = namespace(X)
    statistics, counts = sparse_statistics(X)
    has_zero = counts < len(X)
    statistics[0] = xp.where(has_zero, xp.minimum(statistics[0], 0), statistics[0])
    statistics[1] = xp.where(has_zero, xp.maximum(statistics[1], 0), statistics[1])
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
    xp = namespace(X)
    sets, k, _ = centres.shape
    labels = xp.empty((sets, len(X)), "int32")
    for s, size in enumerate([k] * sets if sizes is None else sizes.tolist()):
        labels[s] = _screen(X, centres[s, :size])
        (doubtful,) = xp.nonzero(labels[s] == IN_DOUBT)
        for slab in memory.slabs(xp, 48 * size, len(doubtful)):
            labels[s, doubtful[slab]] = _decided(X.take(doubtful[slab]), centres[s, :size])
    return labels


def screen_errors(d: int) -> tuple[float, float]:
    """What a product and a deciding sum may differ by: a share of |x|^2 + |c|^2, and underflow."""
    return 8 * (d + 8) * UNIT64, 8 * d * 2.0**-1074


def sparse_screen(X: SparseRows, centres: Array) -> Array:
    """Each row's only contender among the centres (k, d), as int32, or else `IN_DOUBT`."""
    xp = namespace(X)
    labels = xp.empty(len(X), "int32")
    for slab in memory.slabs(xp, 48 * len(centres), len(X)):
        contenders = _contenders(X[slab], centres).view("uint8")
        labels[slab] = xp.where(contenders.sum(axis=1) == 1, contenders.argmax(axis=1), IN_DOUBT)
    return labels


_screen = dispatched(sparse_screen)


def _contenders(X: SparseRows, centres: Array) -> Array:
    """Whether each centre may be the nearest to each row, (n, k)."""
    relative, absolute = screen_errors(X.width)
    squares = sparse_product_squares(X, row_squares(X), centres)
    errors = relative * (row_squares(X)[:, None] + squared_norms(centres)) + absolute
    return squares - errors <= (squares + errors).min(axis=1, keepdims=True)


def _decided(X: SparseRows, centres: Array) -> Array:
    """The nearest contenders, by their deciding values."""
    xp = namespace(X)
    listed = xp.where(_contenders(X, centres), xp.arange(len(centres), dtype="int32"), -1)
    others = SparseRows.of_dense(centres)
    return sparse_pairs(X, others, SQEUCLIDEAN, xp.arange(len(X)), listed).argmin(axis=1)


def own_distances(X: SparseRows, centres: Array, labels: Array, metric: Metric) -> Array:
    """For squared distances alone. They are accurate, but not in column order."""
    if not metric.squares:
        raise ValueError(f"Sparse rows have no {metric.name} distance to centres.")
    xp = namespace(X)
    found = xp.empty(labels.shape)
    for s in range(len(labels)):
        rows = _by_label(xp.arange(len(X)), labels[s])
        found[s, rows] = _own_squares(X, cast(centres[s], "float64"), rows, labels[s].take(rows))
    return found


def _by_label(rows: Array, labels: Array) -> Array:
    """The rows in an order in which a cluster's centre, or its sums, stay in the host's cache."""
    return rows[labels[rows].argsort()] if isinstance(rows, np.ndarray) else rows


def _own_squares(X: SparseRows, centres: Array, rows: Array, labels: Array) -> Array:
    return sparse_own_squares(X, centres, in_two_words(centres), rows, labels.astype("int64"))


def all_squares(X: SparseRows, centres: Array) -> Array:
    """The squared distance of each row to each centre, (n, k)."""
    xp = namespace(X)
    squares = sparse_product_squares(X, row_squares(X), centres)
    row_limits = _CANCELS * row_squares(X)
    centre_limits = _CANCELS * squared_norms(centres)
    cancelled = [
        xp.flatnonzero(squares[tile] < row_limits[tile, None] + centre_limits)
        + tile.start * len(centres)
        for tile in memory.tiles(xp, 24 * len(centres), len(X))
    ]
    rows, labels = xp.divmod(xp.concatenate(cancelled), len(centres))
    if len(rows):
        squares[rows, labels] = _own_squares(X, centres, rows, labels)
    return squares


def second_nearest(
    X: SparseRows, centres: Array, sizes: Array, labels: Array, metric: Metric
) -> tuple[Array, Array]:
    """For rows that all sets share, and squared distances as `all_squares` gives them."""
    xp = namespace(X)
    nearest = xp.empty(labels.shape, "int32")
    least = xp.empty(labels.shape)
    for s, size in enumerate(sizes.tolist()):
        for part in memory.slabs(xp, 24 * size, len(X)):
            squares = all_squares(X[part], centres[s, :size])
            squares[xp.arange(len(squares)), labels[s, part]] = np.inf
            least[s, part] = squares.min(axis=1)
            nearest[s, part] = squares.argmin(axis=1) if size > 1 else -1
    return nearest, least


def seed_costs(X: SparseRows, weights: Array | None, seeds: Array, closest: Array) -> Array:
    xp = namespace(X)
    costs = xp.zeros(seeds.shape[:2])
    for part in memory.slabs(xp, 24 * seeds.shape[1], len(X)):
        rows = X[part]
        for s, trials in enumerate(seeds):
            masses = xp.minimum(all_squares(rows, trials), closest[s, part, None])
            if weights is not None:
                masses *= weights[part, None]
            costs[s] += xp.einsum("ij->j", masses)
    return costs


def add_seeds(X: SparseRows, weights: Array | None, seeds: Array, closest: Array) -> Array:
    so_far = closest[:, : len(X)]
    namespace(X).minimum(so_far, all_squares(X, seeds).T, out=so_far)
    return chunk_masses(closest, weights)


def move_rows(
    X: SparseRows, weights: Array | None, old: Array | None, new: Array, k: int, grid: Array
) -> tuple[Array, Array, Array]:
    xp = namespace(X)
    if weights is None:
        weights = xp.ones(len(X))
    moving = (new != (-1 if old is None else old)) & (weights > 0)
    signed_labels = [(1, new)] if old is None else [(1, new), (-1, old)]
    sums = xp.zeros((len(new), k, *grid.shape))
    counts = xp.zeros((len(new), k))
    for s in range(len(new)):
        rows = xp.flatnonzero(moving[s])
        for sign, labels in signed_labels if len(rows) else ():
            counts[s] += sign * add_by_label(xp.ones(len(rows)), labels[s].take(rows), k)
            sparse_add_words(X, weights, _by_label(rows, labels[s]), labels[s], grid, sign, sums[s])
    return sums, counts.astype("int64"), moving.sum(axis=1)


def scatter(X: SparseRows, weights: Array | None, labels: Array, centres: Array) -> Array:
    squares = own_distances(X, centres, labels, SQEUCLIDEAN)
    if weights is not None:
        squares *= weights
    return sum_by_label(squares, labels, centres.shape[1])
