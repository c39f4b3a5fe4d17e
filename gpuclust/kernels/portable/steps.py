"""The steps that `sequential` functions may call, as array code on the host.

Each sums in the order that its SIMD version does, so that a result does not depend on which runs.
"""

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.linkages import centroid_cost
from gpuclust.kernels.portable.aligned import VECTOR


def first_least(values: Array) -> tuple[int, float]:
    """The place and value of a float64 vector's first least entry."""
    best = int(values.argmin())
    return best, values[best]


def squared_gap(x: Array, y: Array) -> float:
    """The squared distance between two `padded` rows, in float64.

    The SIMD version has a total in each of eight lanes, and adds the halves until one is left.
    """
    gaps = np.subtract(x, y, dtype=np.float64)
    gaps *= gaps
    lanes = np.add.reduce(gaps.reshape(-1, VECTOR)).tolist()
    even = (lanes[0] + lanes[4]) + (lanes[2] + lanes[6])
    odd = (lanes[1] + lanes[5]) + (lanes[3] + lanes[7])
    return even + odd


def blend(x: Array, x_share: float, y: Array, y_share: float) -> None:
    """Set the `padded` row x to `x_share * x + y_share * y`, computed in float64."""
    x[:] = np.multiply(x, x_share, dtype=np.float64) + np.multiply(y, y_share, dtype=np.float64)


def cheapest_centroid(table: Array, own: int, count: int) -> tuple[int, float]:
    """The first of `count` centroids that is cheapest for Ward to merge with `own`, and that cost.

    The lines of `table` are d coordinates, d offsets to add to them, and the inverse weights. It
    has `kernels.LANES` spare places, which lie infinitely far away.
    """
    d = len(table) // 2
    differences = table[:-1, :count] - table[:-1, own, None]
    gaps = differences[:d] + differences[d:]
    squares = sum(gaps * gaps)
    costs = centroid_cost(squares, 0.0, 0.0, table[-1, :count], table[-1, own])
    costs[own] = np.inf
    return first_least(costs)
