"""The best few columns for each query. Programs keep unsorted lists, which `_order` joins."""

from typing import Any

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import centroid_cost
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda import halves, settings, tiles
from gpuclust.kernels.cuda.formulas import rank_of, traced
from gpuclust.kernels.cuda.launch import cdiv, launch
from gpuclust.kernels.cuda.tiles import INF
from gpuclust.kernels.portable import search as portable
from gpuclust.kernels.portable.nearby import Plan
from gpuclust.kernels.records import Points

_SEARCHED = tl.constexpr(32)  # queries, one to each thread of a warp
_SCANNED = tl.constexpr(8)  # columns
_SCREENED = tl.constexpr(64)
_ORDERED = tl.constexpr(1024)  # entries that one program orders
_MOST_SCREENED = 32  # longer lists do not fit in registers beside the sums of a product
_SHAVE = 1 - 2.0**-20  # more than the roundings of a float32 cost can add
_TINY = 2.0**-100

_centroid_cost = traced(centroid_cost)


def best_columns(
    queries: Points, columns: Points, metric: Metric, count: int, frame: Frame | None = None
) -> tuple[Array, Array]:
    cupy, q, m = namespace(queries.rows), len(queries.rows), len(columns.rows)
    if count > settings.MOST_KEPT or not m:
        return portable.best_columns(queries, columns, metric, count, frame)
    kept = settings.kept(count)
    index, cost = cupy.empty((q, count), "int32"), cupy.empty((q, count))
    frame = frame if kept <= _MOST_SCREENED else None
    framed = _framed(columns, frame) if frame else ()
    for part in memory.tiles(cupy, 12 * kept + 8 * halves.width(columns.rows.shape[1]), q):
        asking = queries.take(part)
        if frame is None:
            lists = _searched(asking, columns, metric, kept)
        else:
            lists = _screened(asking, framed, m, frame, kept)
        _ordered(lists, index[part], cost[part])
    return index, cost


def _new_lists(rows: Array, m: int, kept: int, tile: int) -> tuple[int, tuple[Any, ...]]:
    """The number of programs, and their lists. Few queries share out the columns in spans."""
    cupy, q = namespace(rows), len(rows)
    most = min(
        4 * tiles.PROGRAMS // cdiv(q, tile), _ORDERED.value // kept, m // settings.LEAST_SPAN
    )
    most = min(most, memory.tile_items(cupy, 12 * q * kept, max(most, 1)))
    spans = max(most, 1)
    lists = cupy.empty((q, spans * kept)), cupy.empty((q, spans * kept), "int32")
    return cdiv(q, tile) * spans, (*lists, spans, cdiv(m, spans), q, m)


def _searched(queries: Points, columns: Points, metric: Metric, kept: int) -> tuple[Any, ...]:
    programs, lists = _new_lists(queries.rows, len(columns.rows), kept, _SEARCHED.value)
    _launch_direct(_search, programs, lists, queries, columns, metric, kept)
    return lists


def planned(
    queries: Points, columns: Points, metric: Metric, count: int, plan: Plan
) -> tuple[Array, Array]:
    cupy, q, (runs, reach) = namespace(plan.bounds), len(queries.rows), plan.leaves.shape
    lists, found = (
        (cupy.empty((q, c)), cupy.empty((q, c), "int32")) for c in (settings.kept(count), count)
    )
    turns = cdiv(q, runs * _SEARCHED.value)
    job = *lists, *plan[:3], int(plan.leaf), reach, turns, q, len(columns.rows)
    _launch_direct(_follow, runs * turns, job, queries, columns, metric, settings.kept(count))
    _ordered(lists, found[1], found[0])
    return found[1], found[0]


def _launch_direct(
    kernel: Any,
    programs: int,
    job: Any,
    queries: Points,
    columns: Points,
    metric: Metric,
    kept: int,
) -> None:
    sides = queries.rows.T, *queries[1:], *columns, np.int32(columns.rows.shape[1])
    launch(kernel, programs, *job, *sides, **settings.for_lists(kept), **rank_of(metric))


def _framed(points: Points, frame: Frame) -> tuple[Any, ...]:
    """Halves, and the other fields in float32, rounded so that no cost rises."""
    cupy, spread, inverse_weight = namespace(points.rows), points.spread, points.inverse_weight
    if spread is not None:
        spread = cupy.minimum(spread * frame.scale * (frame.scale * _SHAVE), 2.0**20)
        spread, inverse_weight = (
            f.astype("float32") for f in (spread, cupy.maximum(inverse_weight, _TINY))
        )
    return *halves.split(points.rows, frame).arguments(), points.group, spread, inverse_weight


def _screened(
    queries: Points, columns: tuple[Any, ...], m: int, frame: Frame, kept: int
) -> tuple[Any, ...]:
    d = queries.rows.shape[1]
    floor, relative, deciding, absolute = map(
        float, halves.score_error(d, frame.scale, halves.FINE)
    )
    # The error is at most `error` / 2 times (|x| + |y| + 2 floor)^2, and (a + floor)^2 is at most
    # 1.1 a^2 + 11 floor^2.
    error = 2 * (relative + deciding)
    bound = np.float32(1 - 1.1 * error), np.float32(22 * error * floor**2 + absolute)
    programs, lists = _new_lists(queries.rows, m, kept, _SCREENED.value)
    launch(
        _screen, programs, *lists, *_framed(queries, frame), *columns, *bound,
        _SHAVE / frame.scale, float(frame.scale),
        **settings.for_screened_lists(kept), **halves.shape(d, halves.FINE),
    )  # fmt: skip
    return lists


def _ordered(lists: tuple[Any, ...], index: Array, cost: Array) -> None:
    (q, count), entries = index.shape, lists[0].shape[1]
    # Two shapes serve all: lists of one span, and of many.
    width = settings.MOST_KEPT if entries <= settings.MOST_KEPT else _ORDERED.value
    programs = cdiv(q, _ORDERED.value // width)
    launch(_order, programs, *lists[:2], index, cost, q, entries, count, WIDTH=width)


@triton.jit
def _search(
    values: tl.tensor, names: tl.tensor, spans: tl.tensor, span: tl.tensor,
    q: tl.tensor, m: tl.tensor,
    X: tl.tensor, group: tl.tensor, spread: tl.tensor, inverse_weight: tl.tensor,
    Y: tl.tensor, y_group: tl.tensor, y_spread: tl.tensor, y_inverse_weight: tl.tensor, d: tl.tensor,
    KEPT: tl.constexpr, ADD: tl.constexpr, RANK: tl.constexpr,
) -> None:  # fmt: skip
    """A tile of queries against one span of the columns."""
    tile, part = tiles.split_program(spans)
    places = tile * _SEARCHED + tl.arange(0, _SEARCHED)
    kept, found = tiles.no_entries(_SEARCHED, KEPT, tl.float64, 0)
    kept, found = _scan(
        kept, found, tl.minimum(places, q - 1), part * span, tl.minimum((part + 1) * span, m), q,
        X, group, spread, inverse_weight, Y, y_group, y_spread, y_inverse_weight, d, ADD, RANK,
    )  # fmt: skip
    _store_lists(values, names, places * spans + part, places < q, kept, found, 0)


@triton.jit
def _follow(
    values: tl.tensor, names: tl.tensor,
    bounds: tl.tensor, leaves: tl.tensor, floors: tl.tensor, leaf: tl.tensor,
    reach: tl.tensor, turns: tl.tensor, q: tl.tensor, m: tl.tensor,
    X: tl.tensor, group: tl.tensor, spread: tl.tensor, inverse_weight: tl.tensor,
    Y: tl.tensor, y_group: tl.tensor, y_spread: tl.tensor, y_inverse_weight: tl.tensor, d: tl.tensor,
    KEPT: tl.constexpr, ADD: tl.constexpr, RANK: tl.constexpr,
) -> None:  # fmt: skip
    """A run's queries against those of its leaves whose floor is below some query's worst."""
    run, turn = tiles.split_program(turns)
    end = tl.load(bounds + run + 1)
    for first in range(tl.load(bounds + run) + turn * _SEARCHED, end, turns * _SEARCHED):
        places = first + tl.arange(0, _SEARCHED).to(tl.int64)
        kept, found = tiles.no_entries(_SEARCHED, KEPT, tl.float64, 0)
        worst = tl.max(kept)
        for place in range(run * reach, (run + 1) * reach):
            start = tl.load(leaves + place) * leaf
            if (start >= 0) & (tl.load(floors + place) < worst):
                kept, found = _scan(
                    kept, found, tl.minimum(places, end - 1), start, tl.minimum(start + leaf, m), q,
                    X, group, spread, inverse_weight, Y, y_group, y_spread, y_inverse_weight, d, ADD, RANK,
                )  # fmt: skip
                worst = tl.max(kept)
        _store_lists(values, names, places, places < end, kept, found, 0)


@triton.jit
def _scan(
    kept: tl.tensor, found: tl.tensor, rows: tl.tensor,
    start: tl.tensor, stop: tl.tensor, q: tl.tensor,
    X: tl.tensor, group: tl.tensor, spread: tl.tensor, inverse_weight: tl.tensor,
    Y: tl.tensor, y_group: tl.tensor, y_spread: tl.tensor, y_inverse_weight: tl.tensor, d: tl.tensor,
    ADD: tl.constexpr, RANK: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:  # fmt: skip
    """Queries lie along the last axis, and `X` is transposed, so that each thread has its own."""
    for first in range(start, stop, _SCANNED):
        index = (first + tl.arange(0, _SCANNED)[:, None]).to(tl.int32)
        i, j = rows[None, :], tl.minimum(index, stop - 1)
        zeros = tl.zeros((_SCANNED, _SEARCHED), tl.float64)
        rank = tiles.ranks(zeros, X + i, q, Y + j * d, 1, d, None, ADD, RANK)
        cost = _costs(
            rank, i, group, spread, inverse_weight, j, y_group, y_spread, y_inverse_weight
        )
        kept, found = tiles.keep(kept, found, tl.where(index < stop, cost, INF), index, 0)
    return kept, found


@triton.jit
def _screen(
    values: tl.tensor, names: tl.tensor, spans: tl.tensor, span: tl.tensor,
    q: tl.tensor, m: tl.tensor,
    high: tl.tensor, low: tl.tensor, squares: tl.tensor,
    group: tl.tensor, spread: tl.tensor, inverse_weight: tl.tensor,
    y_high: tl.tensor, y_low: tl.tensor, y_squares: tl.tensor,
    y_group: tl.tensor, y_spread: tl.tensor, y_inverse_weight: tl.tensor,
    shrink: tl.tensor, slack: tl.tensor, unscale: tl.tensor, scale: tl.tensor,
    KEPT: tl.constexpr, COLUMNS: tl.constexpr, WIDTH: tl.constexpr, STEP: tl.constexpr,
) -> None:  # fmt: skip
    """Like `_search`, but with lower bounds on the costs, from fine products."""
    tile, part = tiles.split_program(spans)
    places = tile * _SCREENED + tl.arange(0, _SCREENED)
    rows, stop = tl.minimum(places, q - 1), tl.minimum((part + 1) * span, m).to(tl.int32)
    held = halves.hold(high, low, rows, WIDTH, STEP)
    own = tl.load(squares + rows)[:, None] * shrink - slack
    kept, found = tiles.no_entries(_SCREENED, KEPT, tl.float32)
    for first in range((part * span).to(tl.int32), stop, COLUMNS):
        index = first + tl.arange(0, COLUMNS)
        others = tl.minimum(index, stop - 1).to(tl.int64)
        square = tl.load(y_squares + others) * shrink
        rank = own + halves.scores(held, y_high, y_low, others, square, WIDTH, STEP)
        i, j = rows[:, None], others[None, :]
        cost = _costs(
            rank, i, group, spread, inverse_weight, j, y_group, y_spread, y_inverse_weight
        )
        cost = tl.where(index[None, :] < stop, cost, INF)
        kept, found = tiles.keep(kept, found, cost, index[None, :])
    least = tl.where(kept > 1e-30, kept, 0.0).to(tl.float64)  # underflow may have rounded up
    least = least * unscale / scale
    _store_lists(values, names, places * spans + part, places < q, least, found, 1)


@triton.jit
def _costs(
    rank: tl.tensor, i: tl.tensor, group: tl.tensor, spread: tl.tensor, inverse_weight: tl.tensor,
    j: tl.tensor, y_group: tl.tensor, y_spread: tl.tensor, y_inverse_weight: tl.tensor,
) -> tl.tensor:  # fmt: skip
    if spread is not None:
        light, y_light = tl.load(inverse_weight + i), tl.load(y_inverse_weight + j)
        rank = _centroid_cost(rank, tl.load(spread + i), tl.load(y_spread + j), light, y_light)
    if group is not None:
        rank = tl.where(tl.load(group + i) == tl.load(y_group + j), INF, rank)
    return rank


@triton.jit
def _store_lists(
    values: tl.tensor, names: tl.tensor, lists: tl.tensor, present: tl.tensor,
    kept: tl.tensor, found: tl.tensor, AXIS: tl.constexpr,
) -> None:  # fmt: skip
    slots = tl.expand_dims(tl.arange(0, kept.shape[AXIS]), 1 - AXIS)
    places = tl.expand_dims(lists, AXIS) * kept.shape[AXIS] + slots
    tl.store(values + places, kept, mask=tl.expand_dims(present, AXIS))
    tl.store(names + places, found, mask=tl.expand_dims(present, AXIS))


@triton.jit
def _order(
    values: tl.tensor, names: tl.tensor, index: tl.tensor, cost: tl.tensor,
    q: tl.tensor, entries: tl.tensor, count: tl.tensor, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    rows = tl.program_id(0).to(tl.int64) * (_ORDERED // WIDTH) + tl.arange(0, _ORDERED // WIDTH)
    slots = tl.arange(0, WIDTH)[None, :]
    places, inside = rows[:, None] * entries + slots, (rows < q)[:, None] & (slots < entries)
    left = tl.load(values + places, mask=inside, other=INF)
    found = tl.load(names + places, mask=inside, other=-1)
    for place in range(count):
        least, name = tiles.lowest(left, found)
        tl.store(cost + rows * count + place, least, mask=rows < q)
        tl.store(index + rows * count + place, tl.where(least < INF, name, -1), mask=rows < q)
        left = tl.where(found == name[:, None], INF, left)
