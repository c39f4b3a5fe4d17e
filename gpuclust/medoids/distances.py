"""The distances among the rows of a fit, a tile at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, cast, move, namespace, to_host
from gpuclust.data.precomputed import checked_matrix
from gpuclust.data.sampling import taken
from gpuclust.distance.handoff import scipy_distances
from gpuclust.distance.rows import CheckedRows
from gpuclust.formulas.metrics import Metric, MetricLike, scipy_name

# From row numbers (r,), the float64 distances (r, c) to some fixed rows. Both are in `xp`.
Columns: TypeAlias = Callable[[Array], Array]

_POWER_COST = 400  # how many times slower a general power is than a square
_CYCLES_TO_STORE = 8  # those of 48 columns, from which reading a distance beats computing it again
_ROUNDING = 1e-5  # how far below 0 a function such as 1 - x @ y may fall
_MOST_STORED = 1 << 30  # bytes
_TRUE_METRICS = ("hamming", "jaccard", "haversine")  # besides the norms
_STRIP_ROWS = 256  # of a matrix that SciPy fills, or that is transposed


class Distances(ABC):
    """The distances among n rows. Row numbers are given on the host."""

    n: int
    xp: Namespace  # where the tiles are made
    row_bytes: int  # of the copy that a tile makes of each of its rows
    cycles = 2.0  # roughly, for one distance
    holds_the_interpreter = False  # so that more threads would not help
    obeys_triangle_inequality = False  # as far as is known

    @abstractmethod
    def to(self, columns: Array) -> Columns:
        """The way to the distances from any rows to these."""

    def between(self, rows: Array, columns: Array) -> Array:
        """The float64 distances (r, c), on the host."""
        return to_host(self.to(columns)(move(rows, self.xp)))

    def from_all(self, columns: Array) -> Array:
        """The float64 distances (c, n) from all rows to a few, on the host."""
        return self.between(columns, np.arange(self.n))

    def stored(self) -> "Distances":
        """The same distances as a matrix, where that saves much time and the memory allows."""
        return self


class ByKernels(Distances):
    """Under one of gpuclust's own metrics, for prepared rows. `name` is the caller's for it."""

    def __init__(self, X: Array, metric: Metric, name: MetricLike) -> None:
        self._X = X
        self._metric = metric
        self.n = len(X)
        self.xp = namespace(X)
        self.row_bytes = X.nbytes // len(X) + 1
        self.cycles += self.row_bytes / 64 * (_POWER_COST if metric.name == "minkowski" else 1)
        is_norm = metric.normed and not metric.linear
        self.obeys_triangle_inequality = is_norm or scipy_name(name) in _TRUE_METRICS

    def to(self, columns: Array) -> Columns:
        Y = self._taken(columns)
        return lambda rows: self._filled(self._X.take(rows, axis=0), Y)

    def from_all(self, columns: Array) -> Array:
        return to_host(self._filled(self._taken(columns), self._X))

    def stored(self) -> Distances:
        if self.cycles >= _CYCLES_TO_STORE and _has_room(self.n, self.xp):
            return FromMatrix(self._filled(self._X, self._X))
        return self

    def _taken(self, numbers: Array) -> Array:
        return self._X.take(move(numbers, self.xp), axis=0)

    def _filled(self, X: Array, Y: Array) -> Array:
        out = self.xp.empty((1, len(X), len(Y)))
        batch = X[None]
        kernels.fill(batch, batch if Y is X else Y[None], self._metric, out)
        return out[0]


class ByHandOver(Distances):
    """Under a function, or a metric that only SciPy has. `numbers` name the rows in an error."""

    holds_the_interpreter = True

    def __init__(self, rows: CheckedRows, numbers: Array) -> None:
        self._rows = rows
        self._numbers = numbers
        self.n = len(numbers)
        self.xp = np
        self.row_bytes = 8 * rows.X.shape[1]

    def to(self, columns: Array) -> Columns:
        X = self._rows.X
        column_numbers = self._numbers[columns]
        Y = X[column_numbers]

        def from_rows(rows: Array) -> Array:
            row_numbers = self._numbers[rows]
            sides = [X[row_numbers], Y]
            return handed_over(self._rows._replace(sides=sides), row_numbers, column_numbers)

        return from_rows

    def stored(self) -> Distances:
        if not _has_room(self.n, np):
            return self
        matrix = np.empty((self.n, self.n))
        everyone = np.arange(self.n)
        strip = min(_STRIP_ROWS, self.n // 16 + 1)  # its square on the diagonal is computed twice
        for top in range(0, self.n, strip):
            distances = self.between(everyone[top : top + strip], everyone[top:])
            matrix[top:, top : top + strip] = distances.T
            matrix[top : top + strip, top:] = distances
        return FromMatrix(matrix)


class FromMatrix(Distances):
    """From a symmetric matrix, or from those of its rows and columns that have these `numbers`."""

    row_bytes = 8

    def __init__(self, matrix: Array, numbers: Array | None = None) -> None:
        self._matrix = matrix
        self.xp = namespace(matrix)
        self.n = len(matrix if numbers is None else numbers)
        self._numbers = self.xp.arange(self.n) if numbers is None else move(numbers, self.xp)

    def to(self, columns: Array) -> Columns:
        """The columns are read as lines, which lie together in memory, and then transposed."""
        lines = self._lines(columns)
        panel = self.xp.empty(lines.shape[::-1], lines.dtype)
        line_bytes = 8 * len(columns)
        for strip in memory.tiles(self.xp, line_bytes, len(panel), _STRIP_ROWS * line_bytes):
            panel[strip] = lines[:, strip].T
        return lambda rows: cast(panel.take(self._numbers.take(rows), axis=0), "float64")

    def between(self, rows: Array, columns: Array) -> Array:
        rows, columns = (self._numbers.take(move(some, self.xp)) for some in (rows, columns))
        return to_host(cast(self._matrix[columns, rows[:, None]], "float64"))

    def from_all(self, columns: Array) -> Array:
        return to_host(cast(self._lines(columns).take(self._numbers, axis=1), "float64"))

    def _lines(self, rows: Array) -> Array:
        return self._matrix.take(self._numbers.take(move(rows, self.xp)), axis=0)


def distances_among(rows: CheckedRows, numbers: Array, xp: Namespace) -> Distances:
    """For the rows with these rising numbers. It refuses values that are unfit, in any row."""
    if rows.metric is not None:
        (X,), metric, _ = rows.prepared(xp).in_precision("float64")
        return ByKernels(taken(X, numbers), metric, rows.name)
    if rows.name == "precomputed":
        return FromMatrix(checked_matrix(move(rows.X, xp)), numbers)
    return ByHandOver(rows._replace(sides=[to_host(rows.X)]), numbers)


def handed_over(rows: CheckedRows, x_numbers: Array, y_numbers: Array) -> Array:
    """The distances (n, m) from SciPy or a function, checked. The numbers name rows in an error."""
    distances = scipy_distances(rows.X, rows.Y, rows.name, rows.options)
    is_fit = (distances > -_ROUNDING) & (distances < np.inf)
    if not is_fit.all():
        i, j = np.argwhere(~is_fit)[0]
        raise ValueError(
            f"The metric {rows.name!r} gives {distances[i, j]:g} between rows {x_numbers[i]} and "
            f"{y_numbers[j]}, but a distance must be finite and not negative."
        )
    return np.maximum(distances, 0, out=distances)


def _has_room(n: int, xp: Namespace) -> bool:
    nbytes = 8 * n * n
    return nbytes <= _MOST_STORED and memory.fits(xp, nbytes)
