"""A tree of bounding boxes over consecutive rows, and the least costs that a box can hold."""

from collections.abc import Callable
from typing import Generic, NamedTuple

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.lists import Attributes, LoopPoints, cost_of
from gpuclust.kernels.cpu.memory import A, Memory
from gpuclust.kernels.cpu.tiles import lanes_of, swept_rows
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import Value, Variable

LEAF_ROWS = 16
_CHILDREN = 8  # of any box that is no leaf
_MIXED = -1  # the group of a box whose rows are in several


class Boxes(NamedTuple, Generic[A]):
    """Bounds on some rows each. The attributes are those that make a cost least."""

    low: A  # (boxes, d)
    high: A  # (boxes, d)
    attributes: Attributes[A]


class BoxTree(NamedTuple):
    """Boxes level by level: the leaves first, and the root last."""

    boxes: Boxes[Array]
    spans: Array  # (boxes, 2): the start and stop of a leaf's rows, or of another box's children
    leaves: int


def box_tree(points: LoopPoints[Array], leaf_rows: int = LEAF_ROWS) -> BoxTree:
    m, d = points.rows.shape
    levels = [_runs(0, m, leaf_rows)]
    first = 0  # the number of the first box of the last level
    while len(levels[-1]) > 1:
        count = len(levels[-1])
        levels.append(_runs(first, first + count, _CHILDREN))
        first += count
    spans = np.concatenate(levels)
    leaves = len(levels[0])

    room = [None if own is None else np.empty(len(spans), own.dtype) for own in points.attributes]
    low: Array = np.empty((len(spans), d))
    boxes = Boxes(low, np.empty_like(low), Attributes(*room))
    rows = Boxes(points.rows, points.rows, points.attributes)  # a row is a box of no size

    def task(start: int, stop: int) -> None:
        _enclose(rows, boxes, spans, start, stop)

    threads.run(task, threads.spans(leaves, 2 * leaf_rows * (d + 1)))
    _enclose(boxes, boxes, spans, leaves, len(spans))
    return BoxTree(boxes, spans, leaves)


def _runs(start: int, stop: int, length: int) -> Array:
    """Cut a range into runs: the start and stop of each."""
    starts = np.arange(start, stop, length)
    return np.stack([starts, np.minimum(starts + length, stop)], axis=1)


@loop
def _enclose(parts: Boxes[Array], boxes: Boxes[Array], spans: Array, start: int, stop: int) -> None:
    """Make each of some boxes bound the parts in its span."""
    for box in range(start, stop):
        first = spans[box, 0]
        last = spans[box, 1]
        for j in range(boxes.low.shape[1]):
            low = np.inf
            high = -np.inf
            # An unsigned index spares Numba its test for a negative one.
            for part in range(np.uint64(first), np.uint64(last)):
                low = min(low, parts.low[part, j])
                high = max(high, parts.high[part, j])
            boxes.low[box, j] = low
            boxes.high[box, j] = high
        _enclose_attributes(parts.attributes, first, last, boxes.attributes, box)


@traced
def _enclose_attributes(
    parts: Attributes[Memory], start: Value, stop: Value, boxes: Attributes[Memory], box: Value
) -> None:
    def reduce(
        join: Callable[[Value, Value], Value], values: Memory | None, out: Memory | None
    ) -> None:
        if values is not None and out is not None:
            joined = Variable(values[start])
            for part in ops.each(start, stop):
                joined.value = join(joined.value, values[part])
            out[box] = joined.value

    reduce(lambda a, b: ops.where(a == b, a, _MIXED), parts.group, boxes.group)
    reduce(ops.minimum, parts.spread, boxes.spread)
    reduce(ops.maximum, parts.inverse_weight, boxes.inverse_weight)


@traced
def bound_boxes(
    metric: Specialised,
    tile: Memory,
    own: Attributes[Value],
    boxes: Boxes[Memory],
    start: Value,
    stop: Value,
    floors: Memory,
    slot: Value,
) -> None:
    """Write the least costs between a tile of queries and a sweep of boxes, from `floors[slot]`."""
    formula = metric.formula.floor or metric.formula
    swept = swept_rows(start, stop)
    totals = [Variable(ops.cast(0, tile.element, lanes_of(tile))) for _ in swept]
    for j in ops.each(0, metric.formula.coordinates or tile.shape[0]):
        x = tile.load(j, lanes_of(tile))
        for box, total in zip(swept, totals, strict=True):
            nearest = ops.minimum(ops.maximum(x, boxes.low[box, j]), boxes.high[box, j])
            term = formula.term(ops, x, nearest, metric.p)
            total.value = formula.combine(ops, total.value, term)
    for i, (box, total) in enumerate(zip(swept, totals, strict=True)):
        floors[slot + i] = cost_of(formula.rank(ops, total.value), own, boxes.attributes, box)
