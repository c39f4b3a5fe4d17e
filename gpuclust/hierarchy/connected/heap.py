"""A heap that is filled once, and from then on changes only at its top.

An item's key is a lower bound on its cost. So an item whose cost rises, or that is gone, can stay
where it is until it comes to the top.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kernels import sequential

STEPS_AT_ONCE = 20_000_000  # a loop returns after about so many, so that Ctrl-C is seen
SIFT_STEPS = 50  # that one change of the top counts as


class Heap(NamedTuple):
    """The least key is first. Of equal keys, that of the lowest item is."""

    keys: Array
    items: Array
    size: Array  # (1,), so that compiled steps can change it


def new_heap(keys: Array, items: Array) -> Heap:
    """A heap in these very arrays."""
    heap = Heap(keys, items, size=np.array([len(keys)]))
    _heapify(heap)
    return heap


@sequential
def _heapify(heap: Heap) -> None:
    for place in range(heap.size[0] // 2 - 1, -1, -1):
        _sift_down(heap, place, heap.keys[place], heap.items[place])


@sequential
def replace_top(heap: Heap, key: float, item: int) -> None:
    _sift_down(heap, 0, key, item)


@sequential
def drop_top(heap: Heap) -> None:
    last = heap.size[0] - 1
    heap.size[0] = last
    _sift_down(heap, 0, heap.keys[last], heap.items[last])


@sequential
def precedes(key: float, item: int, other_key: float, other_item: int) -> bool:
    """The order of the heap. It has no branch, since a processor could not predict one."""
    return (key < other_key) | ((key == other_key) & (item < other_item))


@sequential
def _sift_down(heap: Heap, place: int, key: float, item: int) -> None:
    """Put an item at `place`, or as far below it as it belongs."""
    keys = heap.keys
    items = heap.items
    size = heap.size[0]
    while 2 * place + 1 < size:
        left = 2 * place + 1
        right = min(left + 1, size - 1)
        child = left + precedes(keys[right], items[right], keys[left], items[left])
        if precedes(key, item, keys[child], items[child]):
            break
        keys[place] = keys[child]
        items[place] = items[child]
        place = child
    keys[place] = key
    items[place] = item
