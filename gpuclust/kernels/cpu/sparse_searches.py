"""The best columns for sparse queries: all columns are swept past each panel of queries.

A query's list is always in its true order, though most of its costs come from the sweep. Two rows
are merged only when that is too rough to order a pair of costs, and for the final list.
"""

from typing import Generic, NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.linkages import centroid_cost
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.halting import is_halted
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.memory import A, Memory, first_lanes
from gpuclust.kernels.cpu.sparse_distances import run_sweeps
from gpuclust.kernels.cpu.sparse_panels import (
    LANES,
    Compressed,
    Panel,
    clear_panel,
    compressed,
    load_panel,
    merged_rank,
    new_panel,
    sweep_cost,
    swept_distances,
)
from gpuclust.kernels.cpu.tracing import Specialised, token, traced
from gpuclust.kernels.cpu.values import Value
from gpuclust.kernels.portable.sparse_searches import rank_error, rows_of, unfinished
from gpuclust.kernels.records import Points


class _Side(NamedTuple, Generic[A]):
    """Sparse `Points` that have all their fields."""

    rows: Compressed[A]
    group: A
    spread: A
    inverse_weight: A


class _Lists(NamedTuple):
    """The queries' lists, (q, count)."""

    columns: Array
    costs: Array
    is_decided: Array  # whether a cost is the deciding value
    slack: float  # the factor by which one that is not may differ from it


def sparse_best_columns(
    queries: Points, columns: Points, metric: Metric, count: int
) -> tuple[Array, Array]:
    X, Y = rows_of(queries), rows_of(columns)
    shape = len(X), count
    slack = 1 + 3 * rank_error(metric, X.width)
    lists = _Lists(np.full(shape, -1, "int32"), np.full(shape, np.inf), np.ones(shape, bool), slack)
    metric = unfinished(metric)
    sides = _with_all_fields(queries, no_group=-1), _with_all_fields(columns, no_group=-2)
    arguments = token(metric, metric.power), *sides, lists
    longest = int(X.lengths.max(initial=0))

    def task(halt: Array, start: int, stop: int) -> None:
        _search(*arguments, new_panel(X, longest, metric), np.empty(LANES), halt, start, stop)

    run_sweeps(task, -(-len(X) // LANES), len(Y) * sweep_cost(Y, X, metric))
    return lists.columns, lists.costs


def _with_all_fields(points: Points, no_group: int) -> _Side[Array]:
    """Fields that were None get values that leave each cost equal to its rank."""
    n = len(points.rows)
    neutral = np.full(n, no_group, "int32"), np.zeros(n), np.full(n, 0.5)
    fields = (b if a is None else a for a, b in zip(points[1:], neutral, strict=True))
    return _Side(compressed(rows_of(points)), *map(read_only, fields))


@loop
def _search(
    metric: Array, queries: _Side[Array], columns: _Side[Array], lists: _Lists,
    panel: Panel[Array], limits: Array, halt: Array, start: int, stop: int,
) -> None:  # fmt: skip
    """Some panels of queries. A column is offered to those whose `limits` its cost is below."""
    q, length = lists.columns.shape
    d = len(panel.slots)
    for first in range(start * LANES, min(stop * LANES, q), LANES):
        count = min(LANES, q - first)
        for lane in range(count):
            panel.rows[lane] = first + lane
            limits[lane] = np.inf
        load_panel(metric, panel, queries.rows, count)
        for j in range(len(columns.group)):
            if is_halted(halt):
                return
            hits = _sweep(metric, queries, first, count, columns, j, panel, limits)
            lane = 0
            while hits:
                if hits & 1:
                    i = first + lane
                    _offer(metric, queries, i, columns, j, d, panel.scratch[lane], lists)
                    limits[lane] = lists.costs[i, length - 1] * lists.slack
                hits >>= 1
                lane += 1
        clear_panel(panel, queries.rows, count)
        for i in range(first, first + count):
            if is_halted(halt):
                return
            for place in range(length):
                _decide(metric, queries, i, columns, d, lists, place)


@traced
def _sweep(
    metric: Specialised, queries: _Side[Memory], first: Value, count: Value,
    columns: _Side[Memory], j: Value, panel: Panel[Memory], limits: Memory,
) -> Value:  # fmt: skip
    """Leave column j's costs in `scratch`, and return as bits the lanes that it may suit."""
    present = first_lanes(count, LANES)
    ranks = swept_distances(metric, columns.rows, j, queries.rows, panel, count)
    group, spread, inverse_weight = (field.load(first, LANES, present) for field in queries[1:])
    costs = centroid_cost(
        ranks, spread, columns.spread[j], inverse_weight, columns.inverse_weight[j]
    )
    panel.scratch[0] = costs
    return ops.bits(present & (costs < limits.load(0, LANES)) & (group != columns.group[j]))


@loop
def _offer(
    metric: Array, queries: _Side[Array], i: int, columns: _Side[Array], j: int, d: int,
    cost: float, lists: _Lists,
) -> None:  # fmt: skip
    """Put column j in its place in the list of query i, after any that it ties with."""
    listed, costs, is_decided = lists.columns[i], lists.costs[i], lists.is_decided[i]
    decided = lists.slack == 1
    place = len(listed)
    while place > 0:
        before = place - 1
        if cost * lists.slack >= costs[before] and cost <= costs[before] * lists.slack:
            _decide(metric, queries, i, columns, d, lists, before)
            if not decided:
                cost = _deciding_cost(metric, queries, i, columns, j, d)
                decided = True
        if cost >= costs[before]:
            break
        if place < len(listed):
            listed[place] = listed[before]
            costs[place] = costs[before]
            is_decided[place] = is_decided[before]
        place = before
    if place < len(listed):
        listed[place] = j
        costs[place] = cost
        is_decided[place] = decided


@loop
def _decide(
    metric: Array,
    queries: _Side[Array],
    i: int,
    columns: _Side[Array],
    d: int,
    lists: _Lists,
    place: int,
) -> None:
    if not lists.is_decided[i, place]:
        j = np.int64(lists.columns[i, place])
        lists.costs[i, place] = _deciding_cost(metric, queries, i, columns, j, d)
        lists.is_decided[i, place] = True


@traced
def _deciding_cost(
    metric: Specialised,
    queries: _Side[Memory],
    i: Value,
    columns: _Side[Memory],
    j: Value,
    d: Value,
) -> Value:
    rank = merged_rank(metric, queries.rows, i, columns.rows, j, d)
    spreads = queries.spread[i], columns.spread[j]
    return centroid_cost(rank, *spreads, queries.inverse_weight[i], columns.inverse_weight[j])
