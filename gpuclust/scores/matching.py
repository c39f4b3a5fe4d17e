"""Two labellings of the same rows, side by side."""

import numpy as np


def shared_rows(first: np.ndarray, second: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """How many rows each cluster of `first` shares with each of `second`: (rows, columns)."""
    pairs = first.astype("int64") * columns + second
    return np.bincount(pairs, minlength=rows * columns).reshape(rows, columns)


def matched(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each cluster of `second`, its partner in `first`, or else a number of its own.

    The pairs that share most rows are made first.
    """
    rows, columns = int(first.max()) + 1, int(second.max()) + 1
    pairs, counts = np.unique(first.astype("int64") * columns + second, return_counts=True)
    partners, taken = np.full(columns, -1), np.zeros(rows, dtype=bool)
    for pair in pairs[np.argsort(-counts, kind="stable")].tolist():
        a, b = divmod(pair, columns)
        if partners[b] < 0 and not taken[a]:
            partners[b], taken[a] = a, True
    partners[partners < 0] = rows + np.arange((partners < 0).sum())
    return partners
