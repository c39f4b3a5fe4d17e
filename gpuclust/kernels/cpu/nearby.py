"""Searching a tree of bounding boxes, nearest box first, for a tile of queries at once."""

from typing import Any

import numpy as np

from gpuclust.backend import threads
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.distances import metric_token, pair_cost
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.lists import (
    MOST_INSERTED,
    close_lists,
    costs_of,
    fields_of,
    new_lists,
    offer,
    open_lists,
)
from gpuclust.kernels.cpu.memory import Memory
from gpuclust.kernels.cpu.search import best_columns
from gpuclust.kernels.cpu.tiles import LANES64, SWEEP, load_tile, new_tiles, swept_rows
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import F64, Value
from gpuclust.kernels.records import Points

_TWIG, _FAN = 16, 8  # rows in the smallest box, and boxes in any other
_VISITED = 3000  # columns, in a typical search


@loop
def _enclose(parts: Any, boxes: Any, spans: Any, start: int, stop: int) -> None:
    """Bound the parts in each box's span. Both are lows, highs, groups, spreads and inverse_weightes."""
    for box in range(start, stop):
        for j in range(boxes[0].shape[1]):
            low, high = np.inf, -np.inf
            for part in range(np.uint64(spans[box, 0]), np.uint64(spans[box, 1])):
                low, high = min(low, parts[0][part, j]), max(high, parts[1][part, j])
            boxes[0][box, j], boxes[1][box, j] = low, high
        _enclose_fields(parts, boxes, box, spans[box, 0], spans[box, 1])


@traced
def _enclose_fields(parts: Any, boxes: Any, box: Value, start: Value, stop: Value) -> None:
    joins = (lambda a, b: ops.where(a == b, a, -1)), ops.minimum, ops.maximum  # -1: mixed groups
    for field, out, join in zip(parts[2:], boxes[2:], joins, strict=True):
        if field is not None:
            step = lambda i, so_far, field=field, join=join: [join(so_far[0], field[i])]  # noqa: E731
            (out[box],) = ops.fold(start, stop, 1, [field[start]], step)


def _tree(columns: Any) -> tuple[Any, np.ndarray, int]:
    """The boxes, level by level up to one; what each spans; and how many span rows."""
    (m, d), first, width = columns[0].shape, 0, _TWIG
    levels: list[np.ndarray] = []
    while m > 1 or not levels:
        starts = np.arange(first, first + m, width)
        levels.append(np.stack([starts, np.minimum(starts + width, first + m)], axis=1))
        first, m, width = first + m * (len(levels) > 1), len(starts), _FAN
    spans, twigs = np.concatenate(levels), len(levels[0])
    fields = (None if field is None else np.empty(len(spans), field.dtype) for field in columns[1:])
    boxes = (*np.empty((2, len(spans), d)), *fields)
    parts = threads.spans(twigs, 2 * _TWIG * (d + 1))
    threads.run(lambda a, b: _enclose((columns[0], *columns), boxes, spans, a, b), parts)
    _enclose(boxes, boxes, spans, twigs, len(spans))
    return boxes, spans, twigs


@traced
def _bound_boxes(
    metric: Specialised, tile: Memory, own: Any, boxes: Any, span: Any, floors: Memory, at: Value
) -> None:
    """Write the least costs between the queries and the next few boxes, from `floors[at]` on."""
    formula, swept = metric.formula, swept_rows(None, *span)

    def column(j: Value, totals: list[Value]) -> list[Value]:
        x, found = tile.load(j, LANES64), []
        for box, total in zip(swept, totals, strict=True):
            nearest = ops.minimum(ops.maximum(x, boxes[0][box, j]), boxes[1][box, j])
            found.append(formula.combine(ops, total, formula.term(ops, x, nearest, metric.p)))
        return found

    totals = ops.fold(0, tile.shape[0], 1, [ops.cast(0, F64, LANES64)] * SWEEP, column)
    for i, cost in enumerate(
        costs_of([formula.rank(ops, t) for t in totals], own, boxes[2:], swept)
    ):
        floors[at + i] = cost


@traced
def _least_below(floors: Memory, slot: Value, limit: Value) -> Value:
    """The least floor of the queries that may yet gain from a box, or infinity."""
    floor = floors.load(slot, LANES64)
    return ops.across(ops.minimum, ops.where(floor < limit, floor, np.inf))


@traced
def _any_below(floors: Memory, slot: Value, limit: Value) -> Value:
    return ops.bits(floors.load(slot, LANES64) < limit) != 0


@traced
def _greatest(limit: Value) -> Value:
    return ops.across(ops.maximum, limit)


@traced
def _entry(key: Value, slot: Value) -> Value:
    """A heap entry: the leading bits of a cost, which sort as it does, and then a slot."""
    return ops.bits_of(key) & -(1 << 32) | slot


@loop
def _push(heap: Any, size: int, entry: int) -> None:
    while size and heap[np.uint64((size - 1) >> 1)] > entry:
        heap[np.uint64(size)], size = heap[np.uint64((size - 1) >> 1)], (size - 1) >> 1
    heap[np.uint64(size)] = entry


@loop
def _pop(heap: Any, size: int) -> int:
    """Take the least entry from a heap that then has `size`."""
    least, hole = heap[0], 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        child += heap[np.uint64(child + 1)] < heap[np.uint64(child)] and child + 1 < size
        heap[np.uint64(hole)], hole = heap[np.uint64(child)], child
    _push(heap, hole, heap[size])
    return least


@loop
def _descend(
    metric: Any, queries: Any, columns: Any, tree: Any, span: Any, scratch: Any, out: Any
) -> None:
    (boxes, spans, twigs), (tile, lists, floors, heap, named) = tree, scratch
    for start in range(span[0], span[1], LANES64):
        stop = min(start + LANES64, span[1])
        load_tile(tile, queries[0], None, start, stop, None)
        limit, own = open_lists(lists, queries, start, stop)
        box, size, slots = len(spans) - 1, 0, 0
        while box >= 0:
            end = spans[box, 1]
            for first in range(spans[box, 0], end, SWEEP):
                if box < twigs:
                    limit = offer(metric, tile, own, columns, (first, end), lists, limit)
                    continue
                _bound_boxes(metric, tile, own, boxes, (first, end), floors, slots)
                for part in range(first, min(first + SWEEP, end)):
                    if _any_below(floors, slots, limit):
                        _push(heap, size, _entry(_least_below(floors, slots, limit), slots))
                        named[slots], size = part, size + 1
                    slots += 1
            box, last = -1, _entry(_greatest(limit), slots)
            while box < 0 and size and heap[0] < last:
                size -= 1
                slot = _pop(heap, size) & 0xFFFFFFFF
                box = named[slot] if _any_below(floors, slot, limit) else -1
        close_lists(lists, start, stop, out)


def best_nearby(
    queries: Points, places: np.ndarray, columns: Points, metric: Metric, count: int
) -> tuple[np.ndarray, np.ndarray]:
    if count > MOST_INSERTED:
        return best_columns(queries, columns, metric, count)
    (q, d), sides = queries.rows.shape, (fields_of(queries), fields_of(columns))
    tree, out = _tree(sides[1]), (np.empty((q, count), dtype="int32"), np.empty((q, count)))

    def task(start: int, stop: int) -> None:
        slots = len(tree[1]) + SWEEP  # a search touches only the few that it needs
        room = new_tiles((slots,), "float64"), *np.empty((2, slots), "int64")
        scratch = new_tiles((d,), "float64"), new_lists(count, "float64"), *room
        _descend(metric_token(metric), *sides, tree, (start, stop), scratch, out)

    visited = max(_VISITED, len(columns.rows) // 16)  # so that Ctrl-C is seen if pruning fails
    threads.run(task, threads.spans(q, visited * pair_cost(metric, d, 8), LANES64))
    return out
