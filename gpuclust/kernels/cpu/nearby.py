"""Searching a tree of bounding boxes, nearest box first, for a tile of queries at once.

Each box that is reached gets a slot, which holds its floors: the least cost that each query could
find in it. A box is opened only if some query's floor is below that query's cost to beat.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.boxes import BoxTree, bound_boxes, box_tree
from gpuclust.kernels.cpu.distances import metric_token, pair_cost
from gpuclust.kernels.cpu.halting import is_halted, run_tiles
from gpuclust.kernels.cpu.jit import loop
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
from gpuclust.kernels.cpu.memory import Memory
from gpuclust.kernels.cpu.search import best_columns
from gpuclust.kernels.cpu.tiles import LANES64, SWEEP, load_tile, new_tiles
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.values import Value
from gpuclust.kernels.records import Points

_VISITED = 3000  # columns, in a typical search
_SLOT_BITS = (1 << 32) - 1  # of an entry in the heap
_NO_BOX = -1


class _Queue(NamedTuple):
    """The boxes that wait to be opened."""

    floors: Array  # (slots, lanes)
    boxes: Array  # (slots,) the box in each slot
    heap: Array  # (slots,) a binary heap of `_entry`


def best_nearby(
    queries: Points, places: Array, columns: Points, metric: Metric, count: int
) -> tuple[Array, Array]:
    if count > MOST_INSERTED:
        return best_columns(queries, columns, metric, count)
    q, d = queries.rows.shape
    specialised = metric_token(metric)
    loop_queries = loop_points(queries)
    loop_columns = loop_points(columns)
    tree = box_tree(loop_columns)
    found = new_found(q, count)

    def task(halt: Array, start: int, stop: int) -> None:
        slots = len(tree.spans) + SWEEP  # a search touches only the few that it needs
        floors = new_tiles((slots,), "float64")
        queue = _Queue(floors, np.empty(slots, "int64"), np.empty(slots, "int64"))
        tile = new_tiles((d,), "float64")
        lists = new_lists(count, "float64")
        _descend(
            specialised, loop_queries, loop_columns, tree, start, stop,
            tile, lists, queue, found, halt,
        )  # fmt: skip

    visited = max(_VISITED, len(columns.rows) // 16)  # so that Ctrl-C is seen if pruning fails
    run_tiles(task, q, visited * pair_cost(metric, d, 8), LANES64)
    return found.columns, found.costs


@loop
def _descend(
    metric: Array,
    queries: LoopPoints[Array],
    columns: LoopPoints[Array],
    tree: BoxTree,
    start: int,
    stop: int,
    tile: Array,
    lists: Lists[Array],
    queue: _Queue,
    found: Found[Array],
    halt: Array,
) -> None:
    floors, box_in_slot, heap = queue
    for first in range(start, stop, LANES64):
        last = min(first + LANES64, stop)
        load_tile(tile, queries.rows, None, first, last, None)
        own = tile_attributes(tile, queries.attributes, first, last)
        limit = empty_lists(lists, last - first)
        waiting = slots = 0
        box = len(tree.spans) - 1  # the root
        while box != _NO_BOX:
            if is_halted(halt):
                return
            # Open the box: offer its rows to the lists, or queue its children.
            end = tree.spans[box, 1]
            for part in range(tree.spans[box, 0], end, SWEEP):
                if box < tree.leaves:
                    limit = offer(metric, tile, own, columns, part, end, lists, limit)
                    continue
                bound_boxes(metric, tile, own, tree.boxes, part, end, floors, slots)
                for child in range(part, min(part + SWEEP, end)):
                    if _may_gain(floors, slots, limit):
                        _push(heap, waiting, _entry(_least_floor(floors, slots, limit), slots))
                        box_in_slot[slots] = child
                        waiting += 1
                    slots += 1
            # Take the nearest box that is still worth opening.
            box = _NO_BOX
            too_far = _entry(_greatest(limit), slots)
            while box == _NO_BOX and waiting > 0 and heap[0] < too_far:
                waiting -= 1
                slot = _pop(heap, waiting) & _SLOT_BITS
                if _may_gain(floors, slot, limit):
                    box = box_in_slot[slot]
        copy_lists(lists, first, last, found)


@traced
def _may_gain(floors: Memory, slot: Value, limit: Value) -> Value:
    """Whether any query could find something in a box."""
    return ops.any_lane(floors.load(slot, LANES64) < limit)


@traced
def _least_floor(floors: Memory, slot: Value, limit: Value) -> Value:
    """The least floor of the queries that could."""
    floor = floors.load(slot, LANES64)
    return ops.across(ops.minimum, ops.where(floor < limit, floor, np.inf))


@traced
def _greatest(limit: Value) -> Value:
    return ops.across(ops.maximum, limit)


@traced
def _entry(cost: Value, slot: Value) -> Value:
    """One integer: the leading bits of a cost, which sort as it does, and then a slot."""
    return (ops.float_bits(cost) & ~_SLOT_BITS) | slot


# Below, unsigned indices spare Numba its test for negative ones.


@loop
def _push(heap: Array, hole: int, entry: int) -> None:
    """Put an entry into the heap, from a `hole` such as the place past its end."""
    while hole > 0:
        parent = (hole - 1) >> 1
        if heap[np.uint64(parent)] <= entry:
            break
        heap[np.uint64(hole)] = heap[np.uint64(parent)]
        hole = parent
    heap[np.uint64(hole)] = entry


@loop
def _pop(heap: Array, size: int) -> int:
    """Take the least entry from a heap that then has `size`."""
    least = heap[0]
    hole = 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        take_right = heap[np.uint64(child + 1)] < heap[np.uint64(child)] and child + 1 < size
        child += take_right  # a branch here would be mispredicted half the time
        heap[np.uint64(hole)] = heap[np.uint64(child)]
        hole = child
    _push(heap, hole, heap[size])
    return least
