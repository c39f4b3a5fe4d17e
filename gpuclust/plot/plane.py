"""The plane on which rows are drawn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.data.checks import as_rows
from gpuclust.data.extent import extent_of
from gpuclust.data.sampling import some_rows
from gpuclust.plot.style import VERBATIM
from gpuclust.tables.text import drawable

MOST_DRAWN = 20_000  # rows; more only hide each other

_MOST_FITTED = 2000  # rows from which the principal axes are found
_MOST_VECTOR_DOTS = 2000  # more would make a PDF or an SVG large and slow


class _Projection(NamedTuple):
    origin: Array  # (d,)
    basis: Array  # (d, 2)
    axis_names: list[str]


class Plane:
    """Two columns as they are, one against the row number, or the first two principal axes."""

    def __init__(self, X: ArrayLike, columns: Sequence[str] | None = None) -> None:
        self.X = as_rows(X)
        extent_of(self.X).check_power(2)  # refuses NaN, and numbers whose squares overflow
        d = self.X.shape[1]
        names = _column_names(X, columns, d)
        if d > 2:
            sample = self._rows(some_rows(self.X, _MOST_FITTED, np.random.RandomState(0)))
            self._projection = _principal_plane(sample)
        else:
            axis_names = names if d == 2 else [names[0], "Row"]
            self._projection = _Projection(np.zeros(d), np.eye(d, 2), axis_names)

    def of_rows(self, indices: Array) -> Array:
        """Where the listed rows lie: (rows, 2)."""
        places = self.of_points(self._rows(indices))
        if self.X.shape[1] == 1:
            places[:, 1] = indices
        return places

    def of_points(self, points: Array) -> Array:
        """Where points that are not rows lie, such as centres: (..., 2)."""
        places = (points - self._projection.origin) @ self._projection.basis
        if self.X.shape[1] == 1:
            places[..., 1] = (len(self.X) - 1) / 2  # halfway up the rows
        return places

    @property
    def axis_names(self) -> list[str]:
        return self._projection.axis_names

    def name_axes(self, ax: Axes) -> None:
        horizontal, vertical = self.axis_names
        ax.set_xlabel(drawable(horizontal), **VERBATIM)
        ax.set_ylabel(drawable(vertical), **VERBATIM)

    def _rows(self, indices: Array) -> Array:
        return to_host(self.X[move(indices, namespace(self.X))]).astype(np.float64)


def _column_names(X: ArrayLike, given: Sequence[str] | None, d: int) -> list[str]:
    """The names given, or those of a data frame, or else numbers."""
    names = getattr(X, "columns", None) if given is None else given
    if names is None:
        return [f"Column {column}" for column in range(d)]
    names = [str(name) for name in names]
    if len(names) != d:
        raise ValueError(f"X has {d} columns, but {len(names)} names were given.")
    return names


def _principal_plane(sample: Array) -> _Projection:
    mean = sample.mean(axis=0)
    # A row of zeros changes no axis, and lets even a single row have two.
    centred = np.vstack([sample - mean, 0 * mean])
    _, singular_values, directions = np.linalg.svd(centred, full_matrices=False)
    # An axis's sign is arbitrary. Making its largest entry positive fixes the picture.
    directions = directions[:2]
    largest_entries = directions[[0, 1], abs(directions).argmax(axis=1)]
    basis = directions.T * np.sign(largest_entries)

    variances = singular_values**2
    shares = variances / (variances.sum() or 1)
    names = [f"Principal axis {axis + 1} ({shares[axis]:.0%} of variance)" for axis in (0, 1)]
    return _Projection(mean, basis, names)


def draw_dots(ax: Axes, places: Array, dot_colours: Array) -> None:
    """Dots that shrink as they multiply, in an order that puts no cluster on top."""
    order = np.random.default_rng(0).permutation(len(places))
    area = float(np.clip(600 / len(places) ** 0.6, 2, 36))
    xs, ys = places[order].T
    rasterized = len(places) > _MOST_VECTOR_DOTS
    ax.scatter(xs, ys, s=area, c=dot_colours[order], alpha=0.8, linewidths=0, rasterized=rasterized)
