"""The best few columns for each query, by comparing it with them all."""

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame, difference_floor, frame_rows
from gpuclust.kernels.cpu.distances import metric_token, pair_cost
from gpuclust.kernels.cpu.halting import is_halted, run_tiles
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.lists import (
    MOST_INSERTED,
    Found,
    Lists,
    LoopPoints,
    copy_lists,
    empty_lists,
    loop_points,
    new_found,
    new_lists,
    offer,
    tile_attributes,
)
from gpuclust.kernels.cpu.tiles import LANES32, SWEEP, load_tile, new_tiles
from gpuclust.kernels.portable import search as by_sorting
from gpuclust.kernels.records import Points

_SCREEN_FROM = 16  # queries; for fewer, converting the columns costs more than it saves

_frame_rows = loop(frame_rows)


def best_columns(
    queries: Points, columns: Points, metric: Metric, count: int, frame: Frame | None = None
) -> tuple[Array, Array]:
    if count > MOST_INSERTED:
        return by_sorting.best_columns(queries, columns, metric, count, frame)
    if frame is None or len(queries.rows) < _SCREEN_FROM:
        return _search_on_threads(queries, columns, metric, count, "float64")
    return _screen(queries, columns, metric, count, frame)


def _screen(
    queries: Points, columns: Points, metric: Metric, count: int, frame: Frame
) -> tuple[Array, Array]:
    """Search in float32, and lower each cost by as much as rounding may have added."""
    framed_columns = _in_frame(columns, frame)
    framed_queries = framed_columns if queries is columns else _in_frame(queries, frame)
    index, costs = _search_on_threads(framed_queries, framed_columns, metric, count, "float32")
    rows = framed_queries.rows
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype="float64"))[:, None]
    leverage: Array | float = 1
    if queries.inverse_weight is not None:
        leverage = np.minimum(queries.inverse_weight, 1)[:, None] ** -0.5
    return index, difference_floor(np, costs, norms, leverage, rows.shape[1]) / frame.scale**2


def _in_frame(points: Points, frame: Frame) -> Points:
    """The points in the frame, in float32."""
    rows = np.empty(points.rows.shape, dtype="float32")
    _frame_rows(read_only(points.rows), frame.origin, frame.scale, rows)
    if points.spread is None or points.inverse_weight is None:
        return Points(rows, points.group)
    spread = (points.spread * frame.scale**2).astype("float32")
    return Points(rows, points.group, spread, points.inverse_weight.astype("float32"))


def _search_on_threads(
    queries: Points, columns: Points, metric: Metric, count: int, dtype: str
) -> tuple[Array, Array]:
    q, d = queries.rows.shape
    found = new_found(q, count)
    specialised = metric_token(metric)
    loop_queries = loop_points(queries)
    loop_columns = loop_points(columns)

    def task(halt: Array, start: int, stop: int) -> None:
        tile = new_tiles((d,), dtype)
        lists = new_lists(count, dtype)
        _search(specialised, loop_queries, loop_columns, start, stop, tile, lists, found, halt)

    comparing = len(columns.rows) * pair_cost(metric, d, np.dtype(dtype).itemsize)
    inserting = 20 * count * count
    run_tiles(task, q, comparing + inserting, LANES32)
    return found.columns, found.costs


@loop
def _search(
    metric: Array,
    queries: LoopPoints[Array],
    columns: LoopPoints[Array],
    start: int,
    stop: int,
    tile: Array,
    lists: Lists[Array],
    found: Found[Array],
    halt: Array,
) -> None:
    lanes = tile.shape[1]
    m = len(columns.rows)
    for first in range(start, stop, lanes):
        last = min(first + lanes, stop)
        load_tile(tile, queries.rows, None, first, last, None)
        own = tile_attributes(tile, queries.attributes, first, last)
        limit = empty_lists(lists, last - first)
        for column in range(0, m, SWEEP):
            if is_halted(halt):
                return
            limit = offer(metric, tile, own, columns, column, m, lists, limit)
        copy_lists(lists, first, last, found)
