"""The kernels of K-means for sparse rows, on the host. Their dense twins specify them.

Work grows with the stored values, not with the columns, and the deciding value is the dense one:
a column in which both the row and the centre are 0 adds exactly nothing to it.
"""

import numpy as np

from gpuclust.backend import memory, threads
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import UNIT64, Frame
from gpuclust.formulas.words import cut_word
from gpuclust.kernels.portable import sparse_loops as loops
from gpuclust.kernels.portable.seeds import chunk_masses
from gpuclust.kernels.portable.sparse_rows import SparseRows
from gpuclust.kernels.records import KnownLabels

_TILE = 256  # rows whose products stay in cache
_CANCELS = 1e-2  # of |x|^2 + |c|^2: below this, the expansion has lost too many digits


def _spans(X: SparseRows, per_value: float) -> list[range]:
    return threads.spans(len(X), per_value * (1 + len(X.values) / len(X)))


def _squares_of(centres: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", centres, centres)


def _by_column(centres: np.ndarray) -> np.ndarray:
    table = np.empty(centres.shape[::-1])
    parts = threads.spans(len(table), 4 * len(centres))
    threads.run(lambda start, stop: loops.transpose(centres, table, start, stop), parts)
    return table


def column_statistics(X: SparseRows) -> np.ndarray:
    found = np.array([[np.inf], [-np.inf], [np.inf], [0]]).repeat(X.width, axis=1)
    counts = np.zeros(X.width, dtype="int64")
    loops.column_statistics(X.arrays, found, counts)
    has_zero = counts < len(X)
    np.minimum(found[0], 0, out=found[0], where=has_zero)
    np.maximum(found[1], 0, out=found[1], where=has_zero)
    return found


def pack(X: SparseRows, frame: Frame) -> None:
    """Sparse rows are already as compact as they can be."""


def pairs(X: SparseRows, Y: np.ndarray, metric: Metric, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """For a dense Y and squared distances alone. They are accurate, but not in column order."""
    if not metric.squares:
        raise ValueError(f"Sparse rows have no {metric.name} distance.")
    centres = Y.astype("float64", copy=False)
    squares = own_squares(X, centres, i.repeat(j.shape[1]), np.maximum(j, 0).ravel())
    return np.where(j < 0, np.inf, squares.reshape(j.shape))


def nearest_centre(
    X: SparseRows,
    centres: np.ndarray,
    frame: Frame,
    packed: None = None,
    sizes: np.ndarray | None = None,
    known: KnownLabels | None = None,
) -> np.ndarray:
    counts = [centres.shape[1]] * len(centres) if sizes is None else sizes.tolist()
    return np.stack([_nearest(X, own[:k]) for own, k in zip(centres, counts, strict=True)])


def _nearest(X: SparseRows, centres: np.ndarray) -> np.ndarray:
    table, squares, row_squares = _by_column(centres), _squares_of(centres), X.squares
    # The expansion and the deciding sum each err by half of this times |x|^2 + |c|^2, at most.
    error = 8 * (X.width + 8) * UNIT64, 8 * X.width * 2.0**-1074
    labels = np.empty(len(X), dtype="int32")
    stored: list[tuple[np.ndarray, ...]] = []

    def task(start: int, stop: int) -> None:
        room = np.empty((_TILE, len(centres)))
        for first in range(start, stop, _TILE):
            scores, tile = room[: stop - first], slice(first, min(first + _TILE, stop))
            loops.products(X.arrays, first, table, scores)
            if loops.screen(scores, squares, row_squares[tile], error, labels[tile]):
                if not stored:
                    stored.append(_compressed(centres))
                loops.decide(X.arrays, first, stored[0], scores, labels[tile])

    threads.run(task, _spans(X, 8 + len(centres)))
    return labels


def _compressed(rows: np.ndarray) -> tuple[np.ndarray, ...]:
    present = rows != 0
    return rows[present], present.nonzero()[1], np.append(0, present.sum(axis=1).cumsum())


def own_squares(
    X: SparseRows, centres: np.ndarray, rows: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """The squared distance of each listed row to the centre that is listed with it."""
    # The columns that a row lacks add |c|^2 less the squares in those that it has. Cut into two
    # words, the first of which sums exactly, that difference keeps its digits.
    rounders = np.ldexp(1.5, np.frexp(_squares_of(centres))[1] + 2)
    totals = np.empty((len(centres), 3))
    for centre, rounder, total in zip(centres, rounders, totals, strict=True):
        high, low = cut_word(centre * centre, rounder)
        total[:] = high.sum(), low.sum(), np.count_nonzero(centre)
    found, listed = np.empty(len(rows)), (rows, labels.astype("int64", copy=False))

    def task(start: int, stop: int) -> None:
        loops.own_squares(X.arrays, (centres, rounders, totals), listed, (start, stop), found)

    threads.run(task, threads.spans(len(rows), 10 * (1 + len(X.values) / len(X))))
    return found


def all_squares(X: SparseRows, centres: np.ndarray) -> np.ndarray:
    """The squared distance of each row to each centre, (n, k)."""
    table, squares, row_squares = _by_column(centres), _squares_of(centres), X.squares
    found = np.empty((len(X), len(centres)))

    def task(start: int, stop: int) -> np.ndarray:
        part, both = found[start:stop], row_squares[start:stop, None] + squares
        loops.products(X.arrays, start, table, part)
        part *= -2
        part += both
        return np.flatnonzero(part < _CANCELS * both) + start * len(centres)

    close = np.concatenate(threads.run(task, _spans(X, 8 + len(centres))))
    if len(close):
        found.ravel()[close] = own_squares(X, centres, *np.divmod(close, len(centres)))
    return found


def seed_costs(
    X: SparseRows, weights: np.ndarray | None, seeds: np.ndarray, closest: np.ndarray
) -> np.ndarray:
    costs = np.zeros(seeds.shape[:2])
    for part in memory.slabs(np, 24 * seeds.shape[1], len(X)):
        rows = X if part == slice(0, len(X)) else X[part]
        for s, own in enumerate(seeds):
            squares = np.minimum(all_squares(rows, own), closest[s, part, None])
            costs[s] += np.einsum(
                "ij->j", squares * (1 if weights is None else weights[part, None])
            )
    return costs


def add_seeds(
    X: SparseRows, weights: np.ndarray | None, seeds: np.ndarray, closest: np.ndarray
) -> np.ndarray:
    so_far = closest[:, : len(X)]
    np.minimum(so_far, all_squares(X, seeds).T, out=so_far)
    return chunk_masses(closest, weights)


def move_rows(
    X: SparseRows,
    weights: np.ndarray | None,
    old: np.ndarray | None,
    new: np.ndarray,
    k: int,
    grid: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    weights = np.ones(len(X)) if weights is None else weights
    moving = (new != (-1 if old is None else old)) & (weights > 0)
    sums, counts = np.zeros((len(new), k, *grid.shape)), np.zeros((len(new), k), dtype="int64")
    for s, rows in enumerate(map(np.flatnonzero, moving)):
        for sign, labels in [(1, new)] if old is None else [(1, new), (-1, old)]:
            counts[s] += sign * np.bincount(labels[s, rows], minlength=k)
            by_cluster = rows[labels[s, rows].argsort()]  # so that a cluster's sums stay in cache
            loops.add_words(X.arrays, weights, by_cluster, labels[s], grid, sign, sums[s])
    return sums, counts, moving.sum(axis=1)


def scatter(
    X: SparseRows, weights: np.ndarray | None, labels: np.ndarray, centres: np.ndarray
) -> np.ndarray:
    totals = np.empty(centres.shape[:2])
    for s, own in enumerate(labels):
        rows = own.argsort(kind="stable")
        squares = own_squares(X, centres[s], rows, own[rows])
        squares *= 1 if weights is None else weights[rows]
        totals[s] = np.bincount(own[rows], squares, centres.shape[1])
    return totals
