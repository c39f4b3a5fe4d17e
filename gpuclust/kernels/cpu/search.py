"""The best few columns per query."""

from typing import Any

import numpy as np

from gpuclust.backend import threads
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame, difference_floor, frame_rows
from gpuclust.kernels.cpu.distances import metric_token, pair_cost
from gpuclust.kernels.cpu.jit import frozen, loop
from gpuclust.kernels.cpu.lists import (
    MOST_INSERTED,
    close_lists,
    fields_of,
    new_lists,
    offer,
    open_lists,
)
from gpuclust.kernels.cpu.tiles import (
    LANES32,
    SWEEP,
    load_tile,
    new_tiles,
)
from gpuclust.kernels.portable import search as by_sorting
from gpuclust.kernels.records import Points

_SCREEN_FROM = 16  # queries; for fewer, converting the columns costs more than it saves

_to_frame = loop(frame_rows)


@loop
def _search(
    metric: Any, queries: Any, columns: Any, span: Any, tile: Any, lists: Any, out: Any
) -> None:
    lanes, m = tile.shape[1], len(columns[0])
    for start in range(span[0], span[1], lanes):
        stop = min(start + lanes, span[1])
        load_tile(tile, queries[0], None, start, stop, None)
        limit, own = open_lists(lists, queries, start, stop)
        for first in range(0, m, SWEEP):
            limit = offer(metric, tile, own, columns, (first, m), lists, limit)
        close_lists(lists, start, stop, out)


def _in_frame(points: Points, frame: Frame) -> Points:
    rows = np.empty(points.rows.shape, dtype="float32")
    _to_frame(frozen(points.rows), frame.origin, frame.scale, rows)
    if points.spread is None or points.inverse_weight is None:
        return Points(rows, points.group)
    spread = (points.spread * frame.scale**2).astype("float32")
    return Points(rows, points.group, spread, points.inverse_weight.astype("float32"))


def best_columns(
    queries: Points, columns: Points, metric: Metric, count: int, frame: Frame | None = None
) -> tuple[np.ndarray, np.ndarray]:
    q, d = queries.rows.shape
    if count > MOST_INSERTED:
        return by_sorting.best_columns(queries, columns, metric, count, frame)
    if frame is None or q < _SCREEN_FROM:
        return _run_search(queries, columns, metric, count, "float64")
    framed = _in_frame(columns, frame)
    asking = framed if queries is columns else _in_frame(queries, frame)
    index, cost = _run_search(asking, framed, metric, count, "float32")
    norm = np.sqrt(np.einsum("ij,ij->i", asking.rows, asking.rows, dtype="float64"))
    leverage = (
        1
        if queries.inverse_weight is None
        else np.minimum(queries.inverse_weight, 1)[:, None] ** -0.5
    )
    return index, difference_floor(np, cost, norm[:, None], leverage, d) / frame.scale**2


def _run_search(
    queries: Points, columns: Points, metric: Metric, count: int, dtype: str
) -> tuple[np.ndarray, np.ndarray]:
    (q, d), m = queries.rows.shape, len(columns.rows)
    out = np.empty((q, count), dtype="int32"), np.empty((q, count))
    fixed = metric_token(metric), fields_of(queries), fields_of(columns)

    def task(start: int, stop: int) -> None:
        _search(*fixed, (start, stop), new_tiles((d,), dtype), new_lists(count, dtype), out)

    cost = m * pair_cost(metric, d, np.dtype(dtype).itemsize) + 20 * count * count
    threads.run(task, threads.spans(q, cost, LANES32))
    return out
