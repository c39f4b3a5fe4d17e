"""Two labellings of the same rows, side by side."""

import numpy as np


def shared_rows(first: np.ndarray, second: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """How many rows each cluster of `first` shares with each of `second`: (rows, columns)."""
    pairs = first.astype("int64") * columns + second
    return np.bincount(pairs, minlength=rows * columns).reshape(rows, columns)
