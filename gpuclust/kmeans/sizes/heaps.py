"""Many pairing heaps in one pool of entries. A heap is known by its top, the entry of least key."""

from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kernels import sequential

NONE = -1  # in place of an entry, as the top of an empty heap is


class Heaps(NamedTuple):
    """An entry is never used again once it has been popped."""

    keys: Array
    items: Array
    child: Array  # each entry's first
    sibling: Array  # the next child of its parent
    used: Array  # (1,) entries so far


def new_heaps(entries: int) -> Heaps:
    """Room for this many pushes."""
    items, child, sibling = np.empty((3, entries), "int32" if entries < 2**31 else "int64")
    return Heaps(np.empty(entries), items, child, sibling, used=np.zeros(1, "int64"))


@sequential
def push(heaps: Heaps, top: int, key: float, item: int) -> int:
    """Add an item to a heap, and return its new top."""
    entry = heaps.used[0]
    heaps.used[0] += 1
    heaps.keys[entry] = key
    heaps.items[entry] = item
    heaps.child[entry] = NONE
    return _melded(heaps, top, entry)


@sequential
def pop(heaps: Heaps, top: int) -> int:
    """Remove a heap's top, and return the new one. Its children meld in pairs, and then all."""
    pairs = NONE
    first = heaps.child[top]
    while first != NONE:
        second = heaps.sibling[first]
        rest = NONE if second == NONE else heaps.sibling[second]
        pair = _melded(heaps, first, second)
        heaps.sibling[pair] = pairs
        pairs = pair
        first = rest
    top = NONE
    while pairs != NONE:
        rest = heaps.sibling[pairs]
        top = _melded(heaps, top, pairs)
        pairs = rest
    return top


@sequential
def _melded(heaps: Heaps, a: int, b: int) -> int:
    if a == NONE or b == NONE:
        return max(a, b)
    if heaps.keys[b] < heaps.keys[a]:
        a, b = b, a
    heaps.sibling[b] = heaps.child[a]
    heaps.child[a] = b
    return a
