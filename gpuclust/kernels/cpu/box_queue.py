"""The boxes that a tile of queries has yet to open, nearest first.

Each box that is reached gets a slot, which holds its floors: the least cost that each query could
find in it. A box is opened only if some query's floor is below its `limit`, the cost to beat.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from gpuclust.backend.arrays import Array
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.boxes import BoxTree
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.memory import Memory
from gpuclust.kernels.cpu.tiles import SWEEP, lanes_of, new_tiles
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.values import F64, Value

NO_BOX = -1

_SLOT_BITS = (1 << 32) - 1  # of an entry in the heap


class BoxQueue(NamedTuple):
    """Its user counts the boxes that are `waiting`, and the slots that are taken."""

    floors: Array  # (slots, lanes)
    boxes: Array  # (slots,) the box in each slot
    heap: Array  # (slots,) a binary heap of `_entry`


def new_box_queue(tree: BoxTree, dtype: DTypeLike) -> BoxQueue:
    slots = len(tree.spans) + SWEEP  # a search touches only the few that it needs
    return BoxQueue(new_tiles((slots,), dtype), np.empty(slots, "int64"), np.empty(slots, "int64"))


@loop
def queue_box(queue: BoxQueue, waiting: int, box: int, slot: int, limit: Value) -> int:
    """Let a box wait if the floors in its slot make it worth opening. Return how many wait."""
    if not _may_gain(queue.floors, slot, limit):
        return waiting
    _push(queue.heap, waiting, _entry(_least_floor(queue.floors, slot, limit), slot))
    queue.boxes[slot] = box
    return waiting + 1


@loop
def next_box(queue: BoxQueue, waiting: int, limit: Value) -> tuple[int, int]:
    """The nearest box that is still worth opening, or `NO_BOX`; and how many then wait."""
    too_far = _entry(_greatest(limit), _SLOT_BITS)
    while waiting > 0 and queue.heap[0] < too_far:
        waiting -= 1
        slot = _pop(queue.heap, waiting) & _SLOT_BITS
        if _may_gain(queue.floors, slot, limit):
            return queue.boxes[slot], waiting
    return NO_BOX, waiting


@traced
def _may_gain(floors: Memory, slot: Value, limit: Value) -> Value:
    """Whether any query could find something in a box."""
    return ops.any_lane(floors.load(slot, lanes_of(floors)) < limit)


@traced
def _least_floor(floors: Memory, slot: Value, limit: Value) -> Value:
    """The least floor of the queries that could."""
    floor = floors.load(slot, lanes_of(floors))
    return ops.across(ops.minimum, ops.where(floor < limit, floor, np.inf))


@traced
def _greatest(limit: Value) -> Value:
    return ops.across(ops.maximum, limit)


@traced
def _entry(cost: Value, slot: Value) -> Value:
    """One integer: the leading bits of a cost, which sort as it does, and then a slot."""
    return (ops.float_bits(ops.cast(cost, F64)) & ~_SLOT_BITS) | slot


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
