"""The steps that `sequential` functions may call, as plain loops over host arrays.

Each sums in the order that its SIMD version does, so that a result does not depend on which runs.
"""

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas import linkages
from gpuclust.kernels.compiling import formula, sequential
from gpuclust.kernels.portable.aligned import VECTOR

_centroid_cost = formula(linkages.centroid_cost)


def first_least(values: Array) -> tuple[int, float]:
    """The place and value of a float64 vector's first least entry."""
    best = 0
    for place in range(len(values)):
        if values[place] < values[best]:
            best = place
    return best, values[best]


def squared_gap(x: Array, y: Array) -> float:
    """The squared distance between two `padded` rows, in float64.

    The SIMD version has a total in each of eight lanes, and adds the halves until one is left.
    """
    even = _two_lanes(x, y, 0) + _two_lanes(x, y, 2)
    odd = _two_lanes(x, y, 1) + _two_lanes(x, y, 3)
    return even + odd


@sequential
def _two_lanes(x: Array, y: Array, lane: int) -> float:
    """The squares that fall in one lane of a vector, and in the one half a vector further."""
    low = high = 0.0
    for j in range(lane, len(x), VECTOR):
        gap = np.float64(x[j]) - y[j]
        low += gap * gap
        gap = np.float64(x[j + VECTOR // 2]) - y[j + VECTOR // 2]
        high += gap * gap
    return low + high


def blend(x: Array, x_share: float, y: Array, y_share: float) -> None:
    """Set the `padded` row x to `x_share * x + y_share * y`, computed in float64."""
    for j in range(len(x)):
        x[j] = np.float64(x[j]) * x_share + np.float64(y[j]) * y_share


def cheapest_centroid(table: Array, own: int, count: int) -> tuple[int, float]:
    """The first of `count` centroids that is cheapest for Ward to merge with `own`, and that cost.

    The lines of `table` are d coordinates, d offsets to add to them, and the inverse weights. It
    has `kernels.LANES` spare places, which lie infinitely far away.
    """
    d = len(table) // 2
    best = 0
    least = np.inf
    for other in range(count):
        square = 0.0
        for j in range(d):
            gap = (table[j, other] - table[j, own]) + (table[d + j, other] - table[d + j, own])
            square += gap * gap
        cost = _centroid_cost(square, 0.0, 0.0, table[2 * d, other], table[2 * d, own])
        if other != own and cost < least:
            best = other
            least = cost
    return best, least
