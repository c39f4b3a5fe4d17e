"""The SIMD versions of the steps in `portable/steps.py`, which specifies them. They are traced."""

import numpy as np

from gpuclust.formulas.linkages import centroid_cost
from gpuclust.kernels.cpu import matrix
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.memory import Memory
from gpuclust.kernels.cpu.tiles import LANES32, TracedFrame, each_sweep, load_tile, tile_squares
from gpuclust.kernels.cpu.values import F32, F64, I32, Value, Variable
from gpuclust.kernels.portable.aligned import VECTOR

_ROWS = LANES32  # compared at once; in float64, enough independent sums to hide their latency


def first_least(values: Memory) -> tuple[Value, Value]:
    return matrix.first_least(values)


def _doubles(row: Memory, j: Value) -> Value:
    return ops.cast(row.load(j, VECTOR), F64)


def squared_gap(x: Memory, y: Memory) -> Value:
    total = Variable(ops.cast(0, F64, VECTOR))
    for j in ops.each(0, x.shape[0], VECTOR):
        gap = _doubles(x, j) - _doubles(y, j)
        total.value += gap * gap
    return ops.sum_of_lanes(total.value)


def blend(x: Memory, x_share: Value, y: Memory, y_share: Value) -> None:
    for j in ops.each(0, x.shape[0], VECTOR):
        with ops.fused():
            x[j] = _doubles(x, j) * x_share + _doubles(y, j) * y_share


def cheapest_centroid(table: Memory, own: Value, count: Value) -> tuple[Value, Value]:
    d = table.shape[0] // 2
    best = Variable(ops.cast(np.inf, F64, _ROWS))
    best_start = Variable(ops.cast(0, I32, _ROWS))  # of the vector in which a lane found its best
    for first in ops.each(0, count, _ROWS):
        square = Variable(ops.cast(0, F64, _ROWS))
        for j in ops.each(0, d):
            between_rows = table.load((j, first), _ROWS) - table[j, own]
            between_offsets = table.load((d + j, first), _ROWS) - table[d + j, own]
            gap = between_rows + between_offsets
            with ops.fused():
                square.value += gap * gap
        inverse_weights = table.load((2 * d, first), _ROWS)
        cost = centroid_cost(square.value, 0, 0, inverse_weights, table[2 * d, own])
        cost = ops.where(ops.lane_numbers(_ROWS) == own - first, np.inf, cost)
        best_start.value = ops.where(cost < best.value, first, best_start.value)
        best.value = ops.minimum(cost, best.value)
    return matrix.least_lane(best.value, best_start.value, count)


def fill_tiles(tiles: Memory, X: Memory, frame: TracedFrame) -> None:
    for t in ops.each(0, tiles.shape[0]):
        load_tile(tiles.part(t), X, None, t * LANES32, X.shape[0], frame)


def find_rivals(
    tiles: Memory,
    centres: Memory,
    weights: tuple[Memory, Memory | None],
    labels: Memory,
    found: tuple[Memory, Memory, Memory],
) -> None:
    cluster_weights, row_weights = weights
    own_squares, rivals, rival_costs = found
    infinity = ops.cast(np.inf, F32, LANES32)
    for t in ops.each(0, tiles.shape[0]):
        start = t * LANES32
        label = labels.load(start, LANES32)
        row_weight = None if row_weights is None else row_weights.load(start, LANES32)
        own_square = Variable(infinity)
        rival = Variable(ops.cast(0, I32, LANES32))
        rival_cost = Variable(infinity)
        for _, swept in each_sweep(centres.shape[0]):
            squares = tile_squares(tiles.part(t), centres, swept, deciding=False)
            for c, square in zip(swept, squares, strict=True):
                share = cluster_weights[c]
                if row_weight is not None:
                    share = share / (share + row_weight)
                is_own = label == ops.cast(c, I32)
                own_square.value = ops.where(is_own, square, own_square.value)
                cost = ops.where(is_own, infinity, square * share)
                rival.value = ops.where(cost < rival_cost.value, ops.cast(c, I32), rival.value)
                rival_cost.value = ops.minimum(cost, rival_cost.value)
        own_squares[start] = own_square.value
        rivals[start] = rival.value
        rival_costs[start] = rival_cost.value
