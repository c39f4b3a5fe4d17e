"""The one check of distances that the caller has computed, for every call that takes them.

Such distances carry rounding errors: `1 - cosine_similarity` of equal float32 rows is -2.4e-7, and
not 0. What rounding explains is corrected, in a copy. Anything more is refused.
"""

from math import sqrt

import numpy as np

from gpuclust.backend import memory, threads
from gpuclust.backend.arrays import Array, cast, namespace
from gpuclust.data.checks import describe_place, refuse_non_finite

_ROUNDING = 1e-5  # the relative error of a long sum in float32
_ROUNDING_OF_ONE = 32  # units in the last place, by which a similarity of 1 may be off
_LEAST_REAL_SHARE = 0.01  # of the largest distance; in any units, this much is no rounding error
_STRIP_ROWS = 64  # so many rows and their mirror image stay in the host's cache


def checked_distances(distances: Array, name: str, signed: bool = False) -> Array:
    """Distances of any shape, such as condensed ones: finite, and never negative.

    With `signed`, values far below zero are taken as meant, as SciPy's `linkage` takes them.
    """
    least, largest = _finite_range(distances, name)
    slack = _rounding_slack(largest, distances.dtype)
    if least >= 0 or (signed and least < -slack):
        return distances
    _refuse_negative(distances, name, least, slack)
    return _clipped_copy(distances)


def checked_matrix(matrix: Array) -> Array:
    """The distances among some rows: also square and symmetric, with zeros on the diagonal."""
    name = "The distance matrix"
    n = len(matrix)
    if matrix.shape != (n, n):
        raise ValueError(f"Distance matrix should be square, got matrix of shape {matrix.shape}.")
    least, largest = _finite_range(matrix, name)
    slack = _rounding_slack(largest, matrix.dtype)

    # A Euclidean distance from dot products is the root of a rounding error where it should be 0.
    diagonal = cast(matrix.diagonal(), "float64")
    on_diagonal = float(diagonal.max())
    if on_diagonal > max(slack, sqrt(_ROUNDING) * largest):
        row = int(diagonal.argmax())
        raise ValueError(
            f"{name} has {float(matrix[row, row]):g} on its diagonal, at row {row}, where "
            "distances are zero. It looks like similarities: convert them first, as with 1 - S."
        )
    _refuse_negative(matrix, name, least, slack)
    if not is_symmetric(matrix, slack):
        raise ValueError(f"{name} is not symmetric. If that is meant, pass (D + D.T) / 2.")

    if least >= 0 and on_diagonal == 0:
        return matrix
    corrected = _clipped_copy(matrix)
    rows = namespace(matrix).arange(n)
    corrected[rows, rows] = 0
    return corrected


def is_symmetric(matrix: Array, slack: float) -> bool:
    """Whether no entry of a square matrix differs from its mirror image by more than `slack`."""
    xp = namespace(matrix)
    n = len(matrix)
    row_bytes = 32 * n
    for strip in memory.tiles(xp, row_bytes, n, host_bytes=_STRIP_ROWS * row_bytes):
        below = cast(matrix[strip.start :, strip], "float64")
        above = cast(matrix[strip, strip.start :], "float64")
        if not float(abs(below - above.T).max()) <= slack:  # NaN is not symmetric
            return False
    return True


def _finite_range(distances: Array, name: str) -> tuple[float, float]:
    """The least entry and the greatest magnitude. It makes no copy, unless one is not finite."""

    def range_of(start: int, stop: int) -> tuple[float, float]:
        with np.errstate(invalid="ignore"):
            return float(distances[start:stop].min()), float(distances[start:stop].max())

    n = len(distances)
    parts = threads.spans(n, distances.size / n) if namespace(distances) is np else [range(n)]
    ranges = np.array(threads.run(range_of, parts))
    least = float(ranges.min())
    greatest = float(ranges.max())
    if not np.isfinite([least, greatest]).all():
        refuse_non_finite(distances, name)
    return least, max(greatest, -least)


def _rounding_slack(largest: float, dtype: np.dtype) -> float:
    """The most that rounding may have changed a distance.

    The error is relative to the largest distance, or to the 1 that a similarity was taken from.
    Distances in tiny units must not pass for such errors, unless their dtype is that coarse.
    """
    of_float32_sums = min(_ROUNDING * max(largest, 1), _LEAST_REAL_SHARE * largest)
    return max(of_float32_sums, _ROUNDING_OF_ONE * float(np.finfo(dtype).eps))


def _refuse_negative(distances: Array, name: str, least: float, slack: float) -> None:
    if least < -slack:
        place = np.unravel_index(int(distances.argmin()), distances.shape)
        where = describe_place([int(index) for index in place])
        raise ValueError(
            f"{name} must hold non-negative values, but one is {least:g}, at {where}. If these "
            "are similarities, convert them first, as with 1 - S."
        )


def _clipped_copy(distances: Array) -> Array:
    xp = namespace(distances)
    memory.check_free(
        xp,
        distances.nbytes,
        "A copy of the distances without their rounding errors",
        "Set the diagonal and any negative entries to zero.",
    )
    return xp.maximum(distances, 0)
