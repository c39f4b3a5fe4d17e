"""Comparing two labellings of the same rows. Labels are integers from 0."""

import numpy as np

from gpuclust.backend.arrays import Array


def shared_rows(first: Array, second: Array, rows: int, columns: int) -> Array:
    """The contingency table: how many rows each cluster of `first` shares with each of `second`.

    `rows` and `columns` are its shape: the numbers of clusters in the two.
    """
    cells = first.astype("int64") * columns + second
    return np.bincount(cells, minlength=rows * columns).reshape(rows, columns)


def matched(first: Array, second: Array) -> Array:
    """For each cluster of `second`, its partner in `first`, or else a number of its own.

    The matching is greedy: the pairs that share most rows are made first.
    """
    first_k = int(first.max()) + 1
    second_k = int(second.max()) + 1
    # Only the cells that occur are counted, as the whole table may be large.
    cells, counts = np.unique(first.astype("int64") * second_k + second, return_counts=True)
    partners = np.full(second_k, -1)
    taken = np.zeros(first_k, dtype=bool)
    for cell in cells[np.argsort(-counts, kind="stable")].tolist():
        in_first, in_second = divmod(cell, second_k)
        if partners[in_second] < 0 and not taken[in_first]:
            partners[in_second] = in_first
            taken[in_first] = True
    unmatched = partners < 0
    partners[unmatched] = first_k + np.arange(unmatched.sum())
    return partners
