"""Reductions over rows."""

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.backend.by_label import add_by_label, least_by_label
from gpuclust.formulas.words import cut_word

_ADDRESSES = 4096


def column_statistics(X: Array) -> Array:
    """Per column, (4, d) float64: lowest, highest, least non-zero magnitude, and sum.

    A column's sum is not finite if it holds NaN or infinity; its other figures then mean nothing.
    """
    xp = namespace(X)
    parts = []
    for tile in memory.tiles(xp, 24 * X.shape[1], len(X)):
        rows = xp.ascontiguousarray(X[tile].T, "float32" if X.itemsize == 2 else None)
        least = xp.where(rows == 0, xp.inf, xp.abs(rows)).min(axis=1)
        total = rows.sum(axis=1, dtype="float64")
        parts.append(xp.stack([rows.min(axis=1), rows.max(axis=1), least, total]))
    return join_column_statistics(xp.stack(parts))


def join_column_statistics(parts: Array) -> Array:
    """The survey of all rows, from those of their parts (parts, 4, d)."""
    if len(parts) == 1:
        return parts[0]
    joined = parts.min(axis=0)
    joined[1], joined[3] = parts[:, 1].max(axis=0), parts[:, 3].sum(axis=0)
    return joined


def move_rows(
    X: Array, weights: Array | None, old: Array | None, new: Array, k: int, grid: Array
) -> tuple[Array, Array, Array]:
    """What changes, exactly, when the rows go from labels `old` (None: no cluster) to `new` (s, n).

    Returns the change in each cluster's weighted sum as words on `grid` (s, k, words, d), the
    change in its count of rows (s, k), and the rows that moved (s,). A row of weight 0 is absent.
    """
    xp = namespace(X)
    (n, d), sets = X.shape, len(new)
    sums = xp.zeros((len(grid), sets * k * d))
    counts, moved = xp.zeros(sets * k, dtype="int64"), xp.zeros(sets, dtype="int64")
    for tile in memory.tiles(xp, 48 * sets * d, n):
        moving = new[:, tile] != (-1 if old is None else old[:, tile])
        if weights is not None:
            moving &= weights[tile] > 0
        in_set, row = xp.nonzero(moving)
        if not len(row):
            continue
        row += tile.start
        moved += moving.sum(axis=1)
        ends = [(1, new)] if old is None else [(1, new), (-1, old)]
        for sign, labels in ends:
            cluster = in_set * k + labels[in_set, row]
            xp.add.at(counts, cluster, sign)
            cells = (cluster[:, None] * d + xp.arange(d)).ravel()
            rest = X[row].astype("float64")
            if weights is not None:
                rest *= weights[row][:, None]
            for place in range(len(grid)):
                word, rest = cut_word(rest, grid[place])
                sums[place] += sign * add_by_label(word.ravel(), cells, sets * k * d)
    return sums.reshape(-1, sets, k, d).transpose(1, 2, 0, 3), counts.reshape(sets, k), moved


def scatter(X: Array, weights: Array | None, labels: Array, centres: Array) -> Array:
    """Each cluster's weighted sum of squares about its float64 centre (s, k, d): (s, k).

    The order of summation depends on the input alone.
    """
    xp = namespace(X)
    sets, k, d = centres.shape
    totals = xp.zeros((sets, k))
    for tile in memory.tiles(xp, 16 * d + 8, len(X)):
        for s in range(sets):
            label = labels[s, tile]
            offsets = X[tile] - centres[s][label]
            squares = (offsets * offsets).sum(axis=1)
            totals[s] += sum_by_label(
                squares if weights is None else squares * weights[tile], label, k
            )
    return totals


def sum_by_label(values: Array, labels: Array, k: int) -> Array:
    """A weighted `bincount` of non-negative values that repeats its bits under GPU atomics too."""
    xp = namespace(values)
    # On a GPU, additions to one address queue up, so each label gets several.
    copies = 1 if xp is np else max(1, min(_ADDRESSES, len(values)) // k)
    cells = labels if copies == 1 else labels * copies + xp.arange(len(values)) % copies
    # Two words on a grid set by each label's own largest value are exact in any order.
    top = -least_by_label(-values, cells, k * copies).reshape(k, copies).min(axis=1)
    bits = 52 - len(values).bit_length()
    rounder = xp.ldexp(xp.full(k, 1.5), xp.frexp(xp.maximum(top, 0))[1] + (52 - bits))[labels]
    high, rest = cut_word(values, rounder)
    low, _ = cut_word(rest, rounder * 2.0**-bits)
    low, high = (add_by_label(word, cells, k * copies).reshape(k, copies) for word in (low, high))
    return low.sum(axis=1) + high.sum(axis=1)
