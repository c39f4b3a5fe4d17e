"""The SIMD versions of the steps in `kernels.loops`, which specifies them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuclust.formulas.linkages import centroid_cost
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.distances import metric_token as metric_token
from gpuclust.kernels.cpu.matrix import first_least as first_least
from gpuclust.kernels.cpu.matrix import least_lane
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.tiles import LANES32 as LANES32
from gpuclust.kernels.cpu.tiles import aligned as aligned
from gpuclust.kernels.cpu.tiles import fold_sweeps, load_tile, tile_ranks
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import F32, F64, I32, Value

WIDTH = 8
_NO_NAME = 2**31 - 1
_ROWS = LANES32  # in float64, enough independent sums to hide their latency


def compile_as_steps(*functions: Callable[..., Any]) -> None:
    """Have compiled loops run the function of this module that has the same name."""
    for function in functions:
        traced(function, globals()[function.__name__])


def _doubles(row: Memory, j: Value) -> Value:
    return ops.cast(row.load(j, WIDTH), F64)


def squared_gap(x: Memory, y: Memory) -> Value:
    def some_columns(j: Value, total: list[Value]) -> list[Value]:
        gap = _doubles(x, j) - _doubles(y, j)
        return [total[0] + gap * gap]

    (total,) = ops.fold(0, x.shape[0], WIDTH, [ops.cast(0, F64, WIDTH)], some_columns)
    return ops.across(Value.__add__, total)


def blend(x: Memory, own: Value, y: Memory, other: Value) -> None:
    def some_columns(j: Value, _: Any) -> list[Value]:
        with ops.fused():
            x[j] = _doubles(x, j) * own + _doubles(y, j) * other
        return []

    ops.fold(0, x.shape[0], WIDTH, [], some_columns)


def lower_costs(metric: Specialised, table: Memory, names: Memory, count: Value) -> Value:
    formula, d = metric.formula, table.shape[0] - 1

    def some_rows(at: Value, state: list[Value]) -> list[Value]:
        def column(j: Value, total: list[Value]) -> list[Value]:
            x, y = table.load((j, at), _ROWS), ops.cast(table[j, count], F64, _ROWS)
            return [formula.combine(ops, total[0], formula.term(ops, x, y, metric.p))]

        (total,) = ops.fold(0, d, 1, [ops.cast(0, F64, _ROWS)], column)
        live, old = first_lanes(count - at, _ROWS), table.load((d, at), _ROWS)
        cost = table[d, at] = ops.where(live, ops.minimum(formula.rank(ops, total), old), old)
        name = names.load(at, _ROWS)
        better = live & ((cost < state[0]) | ((cost == state[0]) & (name < state[1])))
        return [ops.where(better, cost, state[0]), ops.where(better, name, state[1])]

    state = [ops.cast(np.inf, F64, _ROWS), ops.cast(_NO_NAME, I32, _ROWS)]
    best, name = ops.fold(0, count, _ROWS, state, some_rows)
    return ops.across(ops.minimum, ops.where(best == ops.across(ops.minimum, best), name, _NO_NAME))


def cheapest_centroid(table: Memory, own: Value, count: Value) -> Any:
    d = table.shape[0] // 2

    def some_rows(at: Value, state: list[Value]) -> list[Value]:
        def column(j: Value, total: list[Value]) -> list[Value]:
            row, offset = (table.load((i, at), _ROWS) - table[i, own] for i in (j, d + j))
            with ops.fused():
                return [total[0] + (row + offset) * (row + offset)]

        (total,) = ops.fold(0, d, 1, [ops.cast(0, F64, _ROWS)], column)
        cost = centroid_cost(total, 0, 0, table.load((2 * d, at), _ROWS), table[2 * d, own])
        cost = ops.where(ops.lane_numbers(_ROWS) == own - at, np.inf, cost)
        return [ops.minimum(cost, state[0]), ops.where(cost < state[0], at, state[1])]

    state = [ops.cast(np.inf, F64, _ROWS), ops.cast(0, I32, _ROWS)]
    best, at = ops.fold(0, count, _ROWS, state, some_rows)
    return least_lane(best, at, count)


def fill_tiles(tiles: Memory, X: Memory, frame: Any) -> None:
    def one_tile(t: Value, _: Any) -> list[Value]:
        load_tile(tiles.part(t), X, None, t * LANES32, X.shape[0], frame)
        return []

    ops.fold(0, tiles.shape[0], 1, [], one_tile)


def find_rivals(tiles: Memory, centres: Memory, weights: Any, labels: Memory, found: Any) -> None:
    k, metric = centres.shape[0], Specialised(SQEUCLIDEAN, ops.cast(2, F64))
    far = ops.cast(np.inf, F32, LANES32)

    def one_tile(t: Value, _: Any) -> list[Value]:
        tile, label = tiles.part(t), labels.load(t * LANES32, LANES32)

        own_weight = None if weights[1] is None else weights[1].load(t * LANES32, LANES32)

        def pull(c: Value) -> Value:
            total = weights[0][c]
            return total if own_weight is None else total / (total + own_weight)

        def some_centres(_: Value, swept: list[Value], state: list[Value]) -> list[Value]:
            own, rival, other = state
            for c, rank in zip(swept, tile_ranks(metric, tile, centres, swept, False), strict=True):
                name = ops.cast(c, I32)
                own, rank = (
                    ops.where(label == name, rank, own),
                    ops.where(label == name, far, rank * pull(c)),
                )
                rival, other = ops.where(rank < other, name, rival), ops.minimum(rank, other)
            return [own, rival, other]

        state = fold_sweeps(k, [far, ops.cast(0, I32, LANES32), far], some_centres)
        for array, value in zip(found, state, strict=True):
            array[t * LANES32] = value
        return []

    ops.fold(0, tiles.shape[0], 1, [], one_tile)
