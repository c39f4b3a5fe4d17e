"""Lists of pairs whose length is not known until a loop has run.

A loop appends keys to a buffer, and goes on counting once that is full. So a task that overflows
knows how much room it needs, and one that counts more than may be listed gives up.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.memory import Memory
from gpuclust.kernels.cpu.values import I64, Value, Variable
from gpuclust.kernels.portable.within import pair_key

# (halt, start, stop, most) to the keys of those rows of X, or None if there are more than `most`.
Task: TypeAlias = Callable[[Array, int, int, int], Array | None]

_FIRST_ROOM = 1 << 20  # keys; memory that is never written costs nothing


def gathered_keys(task: Task, n: int, cost: float, tile: int, most: int) -> Array | None:
    """Run a task over n rows of this cost each, on all threads, and join its keys."""
    found = [np.empty(0, "int64")]
    counts: list[int] = []

    def run(halt: Array, start: int, stop: int) -> None:
        room = most - sum(counts)
        keys = task(halt, start, stop, room) if room >= 0 else None
        counts.append(most + 1 if keys is None else len(keys))
        if keys is not None:
            found.append(keys)

    # Where a screen or the boxes rule out little, a task takes far longer than its cost says.
    threads.run_haltable(run, threads.spans(n, cost, tile))
    return np.concatenate(found) if sum(counts) <= most else None


def listed_keys(
    search: Callable[..., int], arguments: tuple[object, ...], most: int
) -> Array | None:
    """The keys of a loop `search(*arguments, keys, most)`, or None if it counts over `most`."""
    keys = np.empty(min(most, _FIRST_ROOM) + 1, "int64")
    count = search(*arguments, keys, most)
    if count > most:
        return None
    if count < len(keys):
        return keys[:count].copy()
    keys = np.empty(count + 1, "int64")
    return keys[: search(*arguments, keys, most)]


def append_pairs(
    masks: list[Value], top: Value, bottom: Value, left: Value, right: Value,
    upper: Value, keys: Memory, count: Value,
) -> Value:  # fmt: skip
    """Append the pairs that are set in the masks of a sweep, and return the new count.

    The lanes are the rows of X from `top` to `bottom`, and the masks those of Y from `left` to
    `right`. The last entry of `keys` is a spare one, which takes whatever does not fit.
    """
    lanes = masks[0].lanes
    any_column = masks[0]
    for mask in masks[1:]:
        any_column |= mask
    counted = Variable(count)
    with ops.when(ops.any_lane(any_column)):
        per_word = 64 // lanes  # a loop over the bits of each word is mispredicted once
        for first in range(0, len(masks), per_word):
            word = ops.cast(0, I64)
            for place, mask in enumerate(masks[first : first + per_word]):
                word |= ops.bits(mask) * (1 << place * lanes)
            for bit in ops.each_bit(word):
                i = top + (bit & (lanes - 1))
                j = left + first + bit // lanes
                keys[ops.minimum(counted.value, keys.shape[0] - 1)] = pair_key(i, j)
                is_pair = (i < bottom) & (j < right) & ~(upper & (i >= j))
                counted.value = ops.where(is_pair, counted.value + 1, counted.value)
    return counted.value
