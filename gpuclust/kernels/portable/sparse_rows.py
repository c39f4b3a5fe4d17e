"""Sparse rows, as the kernels take them."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from gpuclust.backend.arrays import Array, Namespace, namespace
from gpuclust.kernels.portable import sparse_loops as loops


@dataclass(frozen=True)
class SparseRows:
    """Rows in CSR form, on the host. Within a row the columns rise, and none repeats."""

    values: Array  # float32 or float64
    columns: Array
    starts: Array  # (n + 1,) int64, from 0
    width: int

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    @property
    def arrays(self) -> loops.Compressed:
        """The rows as compiled loops take them."""
        return loops.Compressed(self.values, self.columns, self.starts)

    def __getitem__(self, rows: slice | Array) -> "SparseRows":
        """A run of rows, as a view, or a copy of the listed ones."""
        stored: slice | Array
        if isinstance(rows, slice):
            first, stop, _ = rows.indices(len(self))
            starts = self.starts[first : stop + 1]
            stored = slice(starts[0], starts[-1])
            starts = starts - starts[0]
        else:
            counts = self.starts[rows + 1] - self.starts[rows]
            starts = np.append(0, counts.cumsum())
            shifts = self.starts[rows] - starts[:-1]  # from where a row will be to where it is
            stored = np.arange(starts[-1]) + shifts.repeat(counts)
        return SparseRows(self.values[stored], self.columns[stored], starts, self.width)

    def __truediv__(self, divisors: Array) -> "SparseRows":
        """Each row over its entry in `divisors` (n, 1)."""
        values = self.values / divisors[:, 0].repeat(np.diff(self.starts))
        return SparseRows(values, self.columns, self.starts, self.width)

    def dense(self) -> Array:
        dense = np.zeros(self.shape, self.dtype)
        rows = np.arange(len(self)).repeat(np.diff(self.starts))
        dense[rows, self.columns] = self.values
        return dense

    @cached_property
    def squares(self) -> Array:
        """Each row's sum of squares, in column order."""
        squares = np.empty(len(self))
        loops.row_squares(self.arrays, squares)
        return squares


AnyRows: TypeAlias = Array | SparseRows


def namespace_of_rows(X: AnyRows) -> Namespace:
    """The module that computes on dense or sparse rows. Sparse rows stay on the host."""
    return np if isinstance(X, SparseRows) else namespace(X)
