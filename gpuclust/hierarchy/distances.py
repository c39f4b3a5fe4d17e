"""The distances among a tree's rows, a few at a time, however they were given.

Rows are named by host arrays of their numbers. All distances are float64.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, cast, move, namespace, to_host
from gpuclust.distance.gaps import refuse_gaps
from gpuclust.distance.handoff import scipy_distances, with_estimate
from gpuclust.distance.neighbours import nearest_in_batches
from gpuclust.distance.rows import PreparedRows
from gpuclust.formulas.metrics import MetricLike
from gpuclust.hierarchy.inputs import TreeInput

_TEMPORARY_BYTES = 48  # for each distance that SciPy computes, or that is looked up


class Distances(ABC):
    """Distances among n rows, computed or looked up on the side of `xp`."""

    def __init__(self, n: int, xp: Namespace) -> None:
        self.n = n
        self.xp = xp

    @abstractmethod
    def pairs(self, first: Array, second: Array) -> Array:
        """The distance from each `first[i]` to `second[i]`, on the host."""

    @abstractmethod
    def fill(self, rows: Array, columns: Array, out: Array) -> None:
        """Write the distance from each of `rows` to each of `columns` into a matrix in `xp`."""

    def block(self, rows: Array, columns: Array) -> Array:
        """Those distances as a new matrix."""
        out = self.xp.empty((len(rows), len(columns)))
        self.fill(rows, columns, out)
        return out

    def nearest(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        """For each of `rows`, the first nearest of `columns` and its distance, on the host."""
        found = np.empty(len(rows), "int64")
        least = np.empty(len(rows))
        for tile in memory.tiles(self.xp, 8 * len(columns), len(rows)):
            block = self.block(rows[tile], columns)
            found[tile] = columns[to_host(block.argmin(axis=1))]
            least[tile] = to_host(block.min(axis=1))
        return found, least


def distances_of(given: TreeInput, xp: Namespace) -> Distances:
    """The distances among a tree's rows."""
    rows = given.rows
    if rows is None:
        return _Condensed(move(given.data, xp), given.n)
    if rows.metric is None:
        return _InSciPy(to_host(cast(rows.X, "float64")), rows.name, rows.options, xp)
    return _OfRows(rows.prepared(xp), xp)


class _OfRows(Distances):
    """Under one of gpuclust's own metrics."""

    def __init__(self, prepared: PreparedRows, xp: Namespace) -> None:
        (self._rows,), self._metric, self._extent = prepared.in_precision("float64")
        super().__init__(len(self._rows), xp)

    def pairs(self, first: Array, second: Array) -> Array:
        X, metric, xp = self._rows, self._metric, self.xp
        seconds = move(second.astype("int32")[:, None], xp)
        ranks = kernels.pairs(X, X, metric, move(first, xp), seconds)
        return to_host(metric.finish(xp, ranks[:, 0], X.shape[1], metric.power))

    def fill(self, rows: Array, columns: Array, out: Array) -> None:
        X = self._take(rows)[None]
        Y = X if columns is rows else self._take(columns)[None]
        kernels.fill(X, Y, self._metric, out[None])

    def nearest(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        sides = [self._take(rows), self._take(columns)]
        prepared = PreparedRows(sides, self._metric, self._extent)
        places, least = nearest_in_batches(prepared, (), 1, np.dtype("float64"))
        return columns[to_host(places)[0, :, 0]], to_host(least)[0, :, 0]

    def _take(self, rows: Array) -> Array:
        return self._rows.take(move(rows, self.xp), axis=0)


class _InSciPy(Distances):
    """Under a function, or a metric that only SciPy has."""

    def __init__(
        self, X: Array, metric: MetricLike, options: Mapping[str, object], xp: Namespace
    ) -> None:
        super().__init__(len(X), xp)
        if not callable(metric):  # a function may know what NaN means
            refuse_gaps(X, "X")
        self._rows = X
        self._metric = metric
        self._options = with_estimate(X, metric, options)

    def pairs(self, first: Array, second: Array) -> Array:
        """SciPy has no distances of listed pairs, so each run of one first row is a call."""
        starts = np.flatnonzero(np.diff(first, prepend=-1))
        runs = zip(first[starts, None], np.split(second, starts[1:]), strict=True)
        return np.concatenate([self._on_host(row, others)[0] for row, others in runs])

    def fill(self, rows: Array, columns: Array, out: Array) -> None:
        for tile in memory.tiles(np, _TEMPORARY_BYTES * len(columns), len(rows)):
            out[tile] = move(self._on_host(rows[tile], columns), self.xp)

    def _on_host(self, rows: Array, columns: Array) -> Array:
        X = self._rows
        block = scipy_distances(X[rows], X[columns], self._metric, self._options)
        block[rows[:, None] == columns] = 0
        if not np.isfinite(block).all():
            i, j = np.argwhere(~np.isfinite(block))[0]
            raise ValueError(
                f"The {self._metric} distance of row {rows[i]} from row {columns[j]} is "
                f"{block[i, j]}, but distances must be finite."
            )
        return block


class _Condensed(Distances):
    """As `pdist` returns them."""

    def __init__(self, condensed: Array, n: int) -> None:
        super().__init__(n, namespace(condensed))
        self._condensed = condensed

    def pairs(self, first: Array, second: Array) -> Array:
        return to_host(self._looked_up(move(first, self.xp), move(second, self.xp)))

    def fill(self, rows: Array, columns: Array, out: Array) -> None:
        xp = self.xp
        rows = move(rows, xp)
        columns = move(columns, xp)
        for tile in memory.tiles(xp, _TEMPORARY_BYTES * len(columns), len(rows)):
            out[tile] = self._looked_up(rows[tile, None], columns)

    def _looked_up(self, i: Array, j: Array) -> Array:
        xp = self.xp
        places = kernels.condensed_index(self.n, xp.minimum(i, j), xp.maximum(i, j))
        differ = i != j
        found = self._condensed.take(places * differ)
        return xp.where(differ, cast(found, "float64"), 0.0)
