"""The plane on which rows are drawn."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuclust.backend.arrays import move, namespace, to_host
from gpuclust.data.checks import as_rows
from gpuclust.data.extent import extent_of
from gpuclust.plot.style import PLAIN
from gpuclust.selection.sweep import some_rows

MOST_DRAWN = 20_000  # rows; more only hide each other
_MOST_FITTED = 2000


class Plane:
    """Two columns as they are, one against the row number, or the first two principal axes."""

    def __init__(self, X: Any, columns: Sequence[str] | None = None) -> None:
        self.X = as_rows(X)
        extent_of(self.X).check_power(2)
        d = self.X.shape[1]
        names = getattr(X, "columns", None) if columns is None else columns
        names = [f"Column {j}" for j in range(d)] if names is None else list(map(str, names))
        if len(names) != d:
            raise ValueError(f"X has {d} columns, but {len(names)} names were given.")
        self._origin, self._basis, self._names = np.zeros(d), np.eye(d, 2), [*names, "Row"][:2]
        if d > 2:
            self._project(self.rows(some_rows(self.X, _MOST_FITTED, np.random.RandomState(0))))

    def _project(self, sample: np.ndarray) -> None:
        self._origin = sample.mean(axis=0)
        centred = np.vstack([sample - self._origin, 0 * self._origin])  # two axes even of one row
        _, lengths, axes = np.linalg.svd(centred, full_matrices=False)
        self._basis = axes[:2].T * np.sign(axes[[0, 1], abs(axes[:2]).argmax(axis=1)])
        shares = lengths[:2] ** 2 / ((lengths**2).sum() or 1)
        self._names = [f"Principal axis {j + 1} ({shares[j]:.0%} of variance)" for j in (0, 1)]

    def rows(self, which: Any) -> np.ndarray:
        return to_host(self.X[move(which, namespace(self.X))]).astype("float64")

    def of_rows(self, which: np.ndarray) -> np.ndarray:
        """Where the listed rows lie: (rows, 2)."""
        places = self.of_points(self.rows(which))
        if self.X.shape[1] == 1:
            places[:, 1] = which
        return places

    def of_points(self, points: np.ndarray) -> np.ndarray:
        """Where points that are not rows lie, such as centres: (..., 2)."""
        places = (points - self._origin) @ self._basis
        if self.X.shape[1] == 1:
            places[..., 1] = (len(self.X) - 1) / 2
        return places

    def name_axes(self, ax: Any) -> None:
        ax.set_xlabel(self._names[0], **PLAIN)
        ax.set_ylabel(self._names[1], **PLAIN)


def draw_dots(ax: Any, places: np.ndarray, colour: np.ndarray) -> None:
    """Dots that shrink as they multiply, in an order that favours no cluster."""
    order = np.random.default_rng(0).permutation(len(places))
    size = float(np.clip(600 / len(places) ** 0.6, 2, 36))
    many = len(places) > 2000
    ax.scatter(*places[order].T, s=size, c=colour[order], alpha=0.8, linewidths=0, rasterized=many)
