"""Coordinates for rows under any metric, in which `evidence/` can look for groups.

Its tests need space between the rows: borders, centres and columns to shuffle. Where a metric
compares the columns as they are, they serve. Otherwise the distances give principal coordinates.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array, to_host
from gpuclust.data.columns import Kind
from gpuclust.data.mixed import Encoding
from gpuclust.data.sampling import row_numbers
from gpuclust.distance.rows import CheckedRows
from gpuclust.formulas.metrics import scipy_name
from gpuclust.kernels import SparseRows
from gpuclust.medoids.distances import Distances

_NORMS = ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski")
_OF_FLAGS = ("jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_OF_COLUMNS = (*_NORMS, *_OF_FLAGS, "hamming", "gower", "haversine", "seuclidean", "canberra")
_MOST_DUMMIES = 20  # of one column; its rarer categories are all alike
_LANDMARKS = 500
_MOST_AXES = 100
_NEGLIGIBLE_VARIANCE = 1e-9  # as a share of the largest


class Coordinates(NamedTuple):
    """The examined rows, as the evidence is sought in them."""

    X: Array
    # If there are categories, the columns of each feature: its dummies, or 1 for a number.
    widths: list[int] | None = None
    are_columns: bool = True  # of the rows, and not axes that were made from their distances


def coordinates_of(
    rows: CheckedRows, numbers: Array, distances: Distances, random: RandomState
) -> Coordinates:
    """For the rows with these rising numbers, which have these distances."""
    name = scipy_name(rows.name)
    has_columns = not isinstance(rows.X, SparseRows) and "w" not in rows.options
    if name not in _OF_COLUMNS or not has_columns:
        return Coordinates(_principal_coordinates(distances, random), are_columns=False)
    X = to_host(rows.taken(numbers).X)
    if rows.encoding is not None:
        return _of_mixed_table(X, rows.encoding, random)
    if name in _OF_FLAGS or X.dtype == bool:
        return Coordinates(X != 0)
    if name == "hamming":
        return _joined([_of_codes(column) for column in X.T])
    if name == "haversine":
        return Coordinates(_on_a_map(*X.T.astype("float64")))
    if name == "seuclidean":
        return Coordinates(X / np.sqrt(np.asarray(rows.options["V"])))
    if name == "canberra":  # under which the columns' units do not matter
        return Coordinates(X / np.abs(X).mean(axis=0).clip(np.finfo(X.dtype).tiny))
    return Coordinates(X)


def _on_a_map(latitudes: Array, longitudes: Array) -> Array:
    """The sinusoidal projection, which keeps areas, about the places' mean longitude."""
    directions = np.exp(1j * longitudes)
    eastward = np.angle(directions * np.exp(-1j * np.angle(directions.sum())))
    return np.column_stack([latitudes, eastward * np.cos(latitudes)])


def _joined(features: list[Array]) -> Coordinates:
    widths = [feature.shape[1] for feature in features]
    return Coordinates(np.hstack(features), widths if max(widths) > 1 else None)


def _of_codes(column: Array) -> Array:
    """A column of two values is as good as a number."""
    dummies = _dummies(column)
    return dummies[:, :1] if dummies.shape[1] <= 2 else dummies


def _dummies(column: Array) -> Array:
    """Rows of different categories are 1 apart."""
    values, counts = np.unique(column, return_counts=True)
    commonest = values[np.argsort(-counts, kind="stable")[:_MOST_DUMMIES]]
    return (column[:, None] == commonest) * 0.5**0.5


def _of_mixed_table(X: Array, encoding: Encoding, random: RandomState) -> Coordinates:
    """A gap takes the value of a random row, since equal fillers would pass for a group."""
    features = []
    for coding, cells in zip(encoding.codings, X.T, strict=True):
        is_gap = np.isnan(cells)
        column = np.nan_to_num(cells)
        if not is_gap.all():
            column[is_gap] = random.choice(cells[~is_gap], is_gap.sum())
        is_category = coding.kind in (Kind.CATEGORIES, Kind.FLAGS)
        features.append(_dummies(column) if is_category else column[:, None])
    return _joined(features)


def _principal_coordinates(distances: Distances, random: RandomState) -> Array:
    """Classical scaling of some landmarks, with the other rows placed by their distances to those.

    Distances that are not Euclidean give some negative variances. Axes that have no more than the
    largest of those hold the metric's curvature, which would pass for structure.
    """
    landmarks = row_numbers(distances.n, _LANDMARKS, random)
    to_landmarks = distances.from_all(landmarks).T
    squares = (to_landmarks / (to_landmarks.max() or 1)) ** 2
    squares -= squares[landmarks].mean(axis=0)
    products = -0.5 * (squares - squares.mean(axis=1, keepdims=True))
    variances, axes = np.linalg.eigh(products[landmarks])
    least = max(-variances[0], _NEGLIGIBLE_VARIANCE * variances[-1], 0)
    kept = np.flatnonzero(variances > least)[-_MOST_AXES:]
    if not len(kept):
        return np.zeros((distances.n, 1))
    return products @ (axes[:, kept] / np.sqrt(variances[kept]))
