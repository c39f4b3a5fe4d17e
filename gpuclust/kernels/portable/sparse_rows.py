"""Sparse rows, as the kernels take them."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from gpuclust.backend.arrays import Array, Compound, cast, move, namespace


@dataclass(eq=False)
class SparseRows(Compound):
    """Rows in CSR form, on either side. Within a row the columns rise, and none repeats.

    They pass for a 2D array wherever rows are only counted, selected, moved or given to a kernel.
    """

    values: Array  # float32 or float64
    columns: Array
    starts: Array  # (n + 1,) int64, from 0
    width: int
    # Only for centred rows, which are compared by their squared distance: (n,) float64, the value
    # that each has, in place of 0, in the columns that it does not store.
    backgrounds: Array | None = None
    squares: Array | None = field(default=None, init=False)  # kept here by `row_squares`

    ndim = 2

    @classmethod
    def of_dense(cls, X: Array) -> "SparseRows":
        """The entries of (n, d) that are not 0."""
        xp = namespace(X)
        rows, columns = xp.nonzero(cast(X, "float64") != 0 if xp is not np else X)
        starts = xp.searchsorted(rows, xp.arange(len(X) + 1))
        return cls(X[rows, columns], columns.astype("int32"), starts, X.shape[1])

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.columns.nbytes + self.starts.nbytes

    @property
    def lengths(self) -> Array:
        """The number of values that each row stores."""
        return self.starts[1:] - self.starts[:-1]

    def owners(self) -> Array:
        """The row of each stored value."""
        return _owners(self.starts, len(self.values))

    def with_values(self, values: Array) -> "SparseRows":
        return replace(self, values=values)

    def with_each(self, convert: Callable[[Array], Array]) -> "SparseRows":
        backgrounds = None if self.backgrounds is None else convert(self.backgrounds)
        values, columns, starts = map(convert, (self.values, self.columns, self.starts))
        return SparseRows(values, columns, starts, self.width, backgrounds)

    def __getitem__(self, rows: slice | Array | None) -> Any:
        """A run of rows as a view, a copy of the listed ones, or for None a batch of one."""
        if rows is None:
            return SparseBatch(self)
        if not isinstance(rows, slice):
            return self.take(rows)
        first, stop, _ = rows.indices(len(self))
        if stop - first == len(self):
            return copy(self)  # which spares a GPU the waits below
        starts = self.starts[first : stop + 1]
        stored = slice(int(starts[0]), int(starts[-1]))
        return self._part(rows, stored, starts - stored.start)

    def take(self, rows: Array, axis: int = 0) -> "SparseRows":
        """A copy of the rows with these numbers, which are not negative."""
        assert axis == 0
        xp = namespace(self)
        rows = move(rows, xp)
        old_starts = self.starts.take(rows)
        starts = xp.zeros(len(rows) + 1, "int64")
        starts[1:] = (self.starts.take(rows + 1) - old_starts).cumsum()
        count = int(starts[-1])
        shifts = old_starts - starts[:-1]  # from where a row will be to where it is
        return self._part(rows, xp.arange(count) + shifts.take(_owners(starts, count)), starts)

    def _part(self, rows: slice | Array, stored: slice | Array, starts: Array) -> "SparseRows":
        backgrounds = None if self.backgrounds is None else self.backgrounds[rows]
        part = SparseRows(
            self.values[stored], self.columns[stored], starts, self.width, backgrounds
        )
        part.squares = None if self.squares is None else self.squares[rows]
        return part

    def __truediv__(self, divisors: Array) -> "SparseRows":
        """Each row over its float64 entry in `divisors` (n, 1)."""
        return self.with_values(cast(self.values, "float64") / divisors[:, 0].take(self.owners()))

    def dense(self) -> Array:
        """The rows as an array, on the same side."""
        dense = namespace(self).zeros(self.shape, self.dtype)
        if self.backgrounds is not None:
            dense[...] = self.backgrounds[:, None]
        dense[self.owners(), self.columns] = self.values
        return dense


def on_used_columns(*sides: SparseRows) -> list[SparseRows]:
    """Rows with no backgrounds, less the columns that none of them stores."""
    xp = namespace(sides[0])
    used = xp.unique(xp.concatenate([side.columns for side in sides]))
    width = max(len(used), 1)
    return [
        SparseRows(side.values, used.searchsorted(side.columns).astype("int32"), side.starts, width)
        for side in sides
    ]


def _owners(starts: Array, count: int) -> Array:
    xp = namespace(starts)
    if xp is np:
        return np.arange(len(starts) - 1).repeat(np.diff(starts))
    return xp.searchsorted(starts[1:], xp.arange(count), side="right")


@dataclass(eq=False)
class SparseBatch(Compound):
    """Sparse rows with a leading axis of length 1, for the kernels that take batches."""

    rows: SparseRows

    ndim = 3

    def __len__(self) -> int:
        return 1

    def __getitem__(self, batch: int) -> SparseRows:
        return (self.rows,)[batch]

    @property
    def shape(self) -> tuple[int, int, int]:
        return 1, *self.rows.shape

    @property
    def values(self) -> Array:  # type: ignore[override]
        return self.rows.values

    def with_values(self, values: Array) -> "SparseBatch":
        return SparseBatch(self.rows.with_values(values))

    def with_each(self, convert: Callable[[Array], Array]) -> "SparseBatch":
        return SparseBatch(self.rows.with_each(convert))


AnyRows: TypeAlias = Array | SparseRows


def values_per_row(X: AnyRows) -> int:
    """What a row costs to keep or to compare: the columns, or for sparse rows the mean stored."""
    if isinstance(X, SparseRows):
        return len(X.values) // max(len(X), 1) + 1
    return X.shape[-1]
