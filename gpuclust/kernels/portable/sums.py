"""Reductions over rows, for s sets of k clusters. Labels are (s, n) int32."""

from collections.abc import Iterator

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, cast, namespace
from gpuclust.backend.by_label import add_by_label
from gpuclust.formulas.words import cut_word
from gpuclust.kernels.portable.labelled import sum_by_label
from gpuclust.kernels.portable.stacks import problems

# The lines of `column_statistics`.
_LOWEST, _HIGHEST, _LEAST_MAGNITUDE, _SUM = range(4)


def column_statistics(X: Array) -> Array:
    """Per column, (4, d) float64: lowest, highest, least non-zero magnitude, and sum.

    A column's sum is not finite if it holds NaN or infinity; its other figures then mean nothing.
    A stack gives (4, s, d).
    """
    xp = namespace(X)
    if X.ndim == 3:
        return xp.stack([column_statistics(problem.X) for problem in problems(X)], axis=1)
    parts = []
    for tile in memory.tiles(xp, 32 * X.shape[1], len(X)):
        columns = xp.ascontiguousarray(cast(X[tile], "float64").T)
        lowest = columns.min(axis=1)
        highest = columns.max(axis=1)
        least = xp.where(columns == 0, xp.inf, xp.abs(columns)).min(axis=1)
        parts.append(xp.stack([lowest, highest, least, columns.sum(axis=1)]))
    return join_column_statistics(xp.stack(parts))


def join_column_statistics(parts: Array) -> Array:
    """The column statistics of all rows, from those of their parts (parts, 4, d)."""
    if len(parts) == 1:
        return parts[0]
    joined = parts.min(axis=0)  # right for `_LOWEST` and `_LEAST_MAGNITUDE`
    joined[_HIGHEST] = parts[:, _HIGHEST].max(axis=0)
    joined[_SUM] = parts[:, _SUM].sum(axis=0)
    return joined


def statistics_of_no_rows(d: int) -> Array:
    """Column statistics on the host, for a loop to add rows to."""
    return np.array([[np.inf], [-np.inf], [np.inf], [0]]).repeat(d, axis=1)


def move_rows(
    X: Array, weights: Array | None, old: Array | None, new: Array, k: int, grid: Array
) -> tuple[Array, Array, Array]:
    """What changes, exactly, when the rows go from labels `old` (None: no cluster) to `new`.

    Returns the change in each cluster's weighted sum as words on `grid` (s, k, words, d), the
    change in its count of rows (s, k), and the rows that moved (s,). A row of weight 0 is absent.
    """
    xp = namespace(X)
    if X.ndim == 3:
        changes = [
            move_rows(rows, own_weights, None if old is None else old[own], new[own], k, grid[s])
            for s, own, rows, own_weights in problems(X, weights)
        ]
        sums, counts, moved = map(xp.concatenate, zip(*changes, strict=True))
        return sums, counts, moved
    d = X.shape[1]
    sets = len(new)
    sums = xp.zeros((len(grid), sets * k * d))
    counts = xp.zeros(sets * k, dtype="int64")
    moved = xp.zeros(sets, dtype="int64")
    signed_labels = [(1, new)] if old is None else [(1, new), (-1, old)]
    for their_sets, rows in _movers(weights, old, new, d):
        xp.add.at(moved, their_sets, 1)
        weighted = cast(X[rows], "float64")
        if weights is not None:
            weighted = weighted * weights[rows][:, None]
        for sign, labels in signed_labels:
            clusters = their_sets * k + labels[their_sets, rows]
            xp.add.at(counts, clusters, sign)
            cells = (clusters[:, None] * d + xp.arange(d)).ravel()
            rest = weighted
            for place, rounders in enumerate(grid):
                word, rest = cut_word(rest, rounders)
                sums[place] += sign * add_by_label(word.ravel(), cells, sets * k * d)
    return sums.reshape(-1, sets, k, d).transpose(1, 2, 0, 3), counts.reshape(sets, k), moved


def _movers(
    weights: Array | None, old: Array | None, new: Array, d: int
) -> Iterator[tuple[Array, Array]]:
    """The sets and the numbers of the rows that change cluster, as many at a time as fit."""
    xp = namespace(new)
    sets, n = new.shape
    for tile in memory.tiles(xp, 40 * sets, n):
        moving = new[:, tile] != (-1 if old is None else old[:, tile])
        if weights is not None:
            moving &= weights[tile] > 0
        (places,) = xp.nonzero(moving.ravel())
        for part in memory.tiles(xp, 48 * d + 48, len(places)):
            yield places[part] // moving.shape[1], places[part] % moving.shape[1] + tile.start


def scatter(X: Array, weights: Array | None, labels: Array, centres: Array) -> Array:
    """Each cluster's weighted sum of squares about its float64 centre (s, k, d): (s, k).

    The order of summation depends on the input alone.
    """
    xp = namespace(X)
    sets, k, d = centres.shape
    totals = xp.zeros((sets, k))
    for tile in memory.tiles(xp, 24 * d + 8, len(X)):
        rows = cast(X[tile], "float64")
        for s in range(sets):
            own_labels = labels[s, tile]
            offsets = rows - centres[s][own_labels]
            squares = (offsets * offsets).sum(axis=1)
            if weights is not None:
                squares *= weights[tile]
            totals[s] += sum_by_label(squares[None], own_labels[None], k)[0]
    return totals
