"""Searches by the deciding values, which are summed column by column.

Tiles have the queries along their last axis, and the queries' rows are transposed, so that each
thread of a warp has a query to itself. Where float64 is slow, a tile is first bounded in float32.
"""

from typing import Any

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import centroid_cost
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cuda import lower_bounds, search_lists, settings, tiles
from gpuclust.kernels.cuda.distances import transposed
from gpuclust.kernels.cuda.formulas import rank_of, traced
from gpuclust.kernels.cuda.launch import cdiv, launch
from gpuclust.kernels.cuda.search_lists import Lists
from gpuclust.kernels.cuda.tiles import INF
from gpuclust.kernels.portable.nearby import Plan
from gpuclust.kernels.records import Points

_QUERIES = tl.constexpr(32)
_COLUMNS = tl.constexpr(8)

_centroid_cost = traced(centroid_cost)


def search(queries: Points, columns: Points, metric: Metric, length: int) -> Lists:
    """Each query's `length` cheapest columns in each span."""
    q, d = queries.rows.shape
    m = len(columns.rows)
    lists = search_lists.for_spans(namespace(queries.rows), q, m, length, _QUERIES.value)
    launch(
        _search_span,
        cdiv(q, _QUERIES.value) * lists.spans,
        lists.costs, lists.columns, lists.spans, lists.span,
        transposed(queries.rows), queries.group, queries.spread, queries.inverse_weight,
        columns.rows, columns.group, columns.spread, columns.inverse_weight,
        q, m, np.int32(d),
        **_options(queries.rows, metric, length),
    )  # fmt: skip
    return lists


def search_by_plan(
    queries: Points, columns: Points, metric: Metric, count: int, plan: Plan
) -> tuple[Array, Array]:
    """`best_columns` among the leaves of a plan."""
    cupy = namespace(queries.rows)
    q, d = queries.rows.shape
    m = len(columns.rows)
    runs, reach = plan.leaves.shape
    per_run = cdiv(q, runs * _QUERIES.value)
    length = settings.list_length(count)
    lists = search_lists.for_one_span(cupy, q, m, length)
    launch(
        _search_leaves,
        runs * per_run,
        lists.costs, lists.columns, per_run,
        plan.bounds, plan.leaves, plan.floors, int(plan.leaf), reach,
        transposed(queries.rows), queries.group, queries.spread, queries.inverse_weight,
        columns.rows, columns.group, columns.spread, columns.inverse_weight,
        q, m, np.int32(d),
        **_options(queries.rows, metric, length),
    )  # fmt: skip
    index = cupy.empty((q, count), "int32")
    cost = cupy.empty((q, count))
    search_lists.merge(lists, index, cost)
    return index, cost


def _options(rows: Array, metric: Metric, length: int) -> dict[str, Any]:
    """The launch options and constants of both kernels. Long lists are shared among warps."""
    return {
        "warps": 1 if length <= 16 else length // 8,
        "LENGTH": length,
        "BOUNDED": lower_bounds.pay_off(settings.current_card(namespace(rows)), metric),
        **rank_of(metric),
    }


@triton.jit
def _search_span(
    all_costs: tl.tensor, all_columns: tl.tensor, spans: tl.tensor, span: tl.tensor,
    X: tl.tensor, x_group: tl.tensor, x_spread: tl.tensor, x_inverse_weight: tl.tensor,
    Y: tl.tensor, y_group: tl.tensor, y_spread: tl.tensor, y_inverse_weight: tl.tensor,
    q: tl.tensor, m: tl.tensor, d: tl.tensor,
    LENGTH: tl.constexpr, BOUNDED: tl.constexpr, ADD: tl.constexpr, RANK: tl.constexpr,
) -> None:  # fmt: skip
    """A tile of queries against one span of the columns."""
    queries = Points(X, x_group, x_spread, x_inverse_weight)
    columns = Points(Y, y_group, y_spread, y_inverse_weight)
    tile, which_span = tiles.split_program(spans)
    places = tile * _QUERIES + tl.arange(0, _QUERIES)
    i = tl.minimum(places, q - 1)[None, :]
    start = which_span * span
    stop = tl.minimum(start + span, m)
    costs, ids = tiles.no_entries(_QUERIES, LENGTH, tl.float64, 0)
    costs, ids = _scan(costs, ids, queries, i, q, columns, start, stop, d, BOUNDED, ADD, RANK)
    lists = places * spans + which_span
    search_lists.store(all_costs, all_columns, lists, places < q, costs, ids, 0)


@triton.jit
def _search_leaves(
    all_costs: tl.tensor, all_columns: tl.tensor, per_run: tl.tensor,
    bounds: tl.tensor, leaves: tl.tensor, leaf_floors: tl.tensor, leaf: tl.tensor, reach: tl.tensor,
    X: tl.tensor, x_group: tl.tensor, x_spread: tl.tensor, x_inverse_weight: tl.tensor,
    Y: tl.tensor, y_group: tl.tensor, y_spread: tl.tensor, y_inverse_weight: tl.tensor,
    q: tl.tensor, m: tl.tensor, d: tl.tensor,
    LENGTH: tl.constexpr, BOUNDED: tl.constexpr, ADD: tl.constexpr, RANK: tl.constexpr,
) -> None:  # fmt: skip
    """A run's queries against those of its leaves whose floor is below some query's worst cost.

    A run has `per_run` programs, which take its tiles of queries in turn.
    """
    queries = Points(X, x_group, x_spread, x_inverse_weight)
    columns = Points(Y, y_group, y_spread, y_inverse_weight)
    run, program_in_run = tiles.split_program(per_run)
    run_start = tl.load(bounds + run)
    run_stop = tl.load(bounds + run + 1)
    for first in range(run_start + program_in_run * _QUERIES, run_stop, per_run * _QUERIES):
        places = first + tl.arange(0, _QUERIES).to(tl.int64)
        i = tl.minimum(places, run_stop - 1)[None, :]
        costs, ids = tiles.no_entries(_QUERIES, LENGTH, tl.float64, 0)
        worst = tl.full((), INF, tl.float64)
        for visit in range(run * reach, (run + 1) * reach):
            start = tl.load(leaves + visit) * leaf
            if (start >= 0) & (tl.load(leaf_floors + visit) < worst):
                stop = tl.minimum(start + leaf, m)
                costs, ids = _scan(
                    costs, ids, queries, i, q, columns, start, stop, d, BOUNDED, ADD, RANK
                )
                worst = tl.max(costs)
        search_lists.store(all_costs, all_columns, places, places < run_stop, costs, ids, 0)


@triton.jit
def _scan(
    costs: tl.tensor, ids: tl.tensor,
    queries: Points, i: tl.tensor, q: tl.tensor,
    columns: Points, start: tl.tensor, stop: tl.tensor, d: tl.tensor,
    BOUNDED: tl.constexpr, ADD: tl.constexpr, RANK: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:  # fmt: skip
    """The lists of the queries `i`, once they have seen the columns from `start` to `stop`."""
    worst = tl.max(costs, axis=0)
    for first in range(start, stop, _COLUMNS):
        index = (first + tl.arange(0, _COLUMNS)[:, None]).to(tl.int32)
        j = tl.minimum(index, stop - 1)
        eligible = index < stop
        if queries.group is not None:
            eligible &= tl.load(queries.group + i) != tl.load(columns.group + j)
        needed = True
        if BOUNDED:
            may_enter = may_cost_less(queries, i, q, columns, j, d, worst[None, :], ADD)
            needed = tiles.any_of(eligible & may_enter)
        if needed:
            tile = tl.where(eligible, _costs(queries, i, q, columns, j, d, ADD, RANK), INF)
            costs, ids = tiles.keep(costs, ids, tile, index, 0)
            worst = tl.max(costs, axis=0)
    return costs, ids


@triton.jit
def _costs(
    queries: Points, i: tl.tensor, q: tl.tensor, columns: Points, j: tl.tensor, d: tl.tensor,
    ADD: tl.constexpr, RANK: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """The deciding costs between the queries `i` and the columns `j`."""
    zeros = tl.zeros((_COLUMNS, _QUERIES), tl.float64)
    costs = tiles.ranks(zeros, queries.rows + i, q, columns.rows + j * d, 1, d, None, ADD, RANK)
    if queries.spread is not None:
        costs = _centroid_cost(
            costs,
            tl.load(queries.spread + i),
            tl.load(columns.spread + j),
            tl.load(queries.inverse_weight + i),
            tl.load(columns.inverse_weight + j),
        )
    return costs


@triton.jit
def may_cost_less(
    queries: Points, i: tl.tensor, q: tl.tensor, columns: Points, j: tl.tensor, d: tl.tensor,
    worst: tl.tensor, ADD: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """Whether, for all that float32 shows, those costs may be below `worst`."""
    total = tl.zeros((_COLUMNS, _QUERIES), tl.float32)
    for column in range(d):
        x = lower_bounds.narrowed(tl.load(queries.rows + i + column * q))
        y = lower_bounds.narrowed(tl.load(columns.rows + j * d + column))
        total = ADD(total, lower_bounds.nearest_possible(x, y), y)
    to_beat = lower_bounds.above(worst)
    if queries.spread is not None:
        # `centroid_cost`, with its divisor taken to the other side.
        x_spread = lower_bounds.narrowed(tl.load(queries.spread + i))
        y_spread = lower_bounds.narrowed(tl.load(columns.spread + j))
        total += x_spread + y_spread
        x_inverse_weight = lower_bounds.above(tl.load(queries.inverse_weight + i))
        y_inverse_weight = lower_bounds.above(tl.load(columns.inverse_weight + j))
        to_beat = to_beat * (x_inverse_weight + y_inverse_weight)
    return lower_bounds.below_sum(total, d) < to_beat
