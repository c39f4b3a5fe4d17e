"""The SIMD versions of the steps in `portable/steps.py`, which specifies them. They are traced."""

import numpy as np

from gpuclust.formulas.linkages import centroid_cost
from gpuclust.kernels.cpu import matrix
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.memory import Memory
from gpuclust.kernels.cpu.tiles import LANES32
from gpuclust.kernels.cpu.values import F64, I32, Value, Variable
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
            square.value += gap * gap
        inverse_weights = table.load((2 * d, first), _ROWS)
        cost = centroid_cost(square.value, 0, 0, inverse_weights, table[2 * d, own])
        cost = ops.where(ops.lane_numbers(_ROWS) == own - first, np.inf, cost)
        best_start.value = ops.where(cost < best.value, first, best_start.value)
        best.value = ops.minimum(cost, best.value)
    return matrix.least_lane(best.value, best_start.value, count)
