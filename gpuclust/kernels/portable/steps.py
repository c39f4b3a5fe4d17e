"""The steps that `sequential` functions may call, as plain loops over host arrays.

Each sums in the order that its SIMD version does, so that a result does not depend on which runs.
"""

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas import linkages
from gpuclust.formulas.rounding import FLOAT32_RUN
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


def fill_tiles(tiles: Array, X: Array, frame: tuple[Array, float]) -> None:
    """Write the rows, in the frame, into their tiles. The last row fills the last tile."""
    origin, scale = frame
    count, d, lanes = tiles.shape
    for t in range(count):
        for lane in range(lanes):
            row = min(t * lanes + lane, len(X) - 1)
            for j in range(d):
                tiles[t, j, lane] = (X[row, j] - origin[j]) * scale


def find_rivals(
    tiles: Array,
    centres: Array,
    weights: tuple[Array, Array | None],
    labels: Array,
    found: tuple[Array, Array, Array],
) -> None:
    """Find each tiled row's best other cluster for Hartigan's method, all in float32.

    The cost for a row to join a cluster is their squared distance times the cluster's share of
    their joint weight. `weights` are the clusters' and the rows'; if the rows have none, the first
    are those shares.

    `found` takes each row's squared distance to the centre of its int32 label, or infinity for -1;
    its rival, which is the other cluster that it could join for least; and that cost.
    """
    cluster_weights, row_weights = weights
    own_squares, rivals, rival_costs = found
    count, d, lanes = tiles.shape
    for row in range(count * lanes):
        tile = tiles[row // lanes]
        own_square = rival_cost = np.float32(np.inf)
        rival = 0
        for c in range(len(centres)):
            square = np.float32(0)
            for start in range(0, d, FLOAT32_RUN):
                part = np.float32(0)
                for j in range(start, min(start + FLOAT32_RUN, d)):
                    gap = tile[j, row % lanes] - centres[c, j]
                    part += gap * gap
                square += part
            cost = square * _share(cluster_weights[c], row_weights, row)
            if c == labels[row]:
                own_square = square
            elif cost < rival_cost:
                rival = c
                rival_cost = cost
        own_squares[row] = own_square
        rivals[row] = rival
        rival_costs[row] = rival_cost


@sequential
def _share(cluster_weight: np.float32, row_weights: Array | None, row: int) -> np.float32:
    if row_weights is None:
        return cluster_weight
    return cluster_weight / (cluster_weight + row_weights[row])
