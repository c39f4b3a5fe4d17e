"""Each query's contenders for its k nearest columns, kept unsorted while a screen goes by.

A column enters a query's reservoir if its floor is within the query's radius. Now and then the
reservoir is thinned: the radius falls to the k-th least ceiling, and the entries beyond it leave.
So whatever is not in a reservoir lies beyond the radius, and an entry costs the same for any k.
"""

from typing import Generic, NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.integer_rows import screen_sweep
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.memory import A, Memory, first_lanes
from gpuclust.kernels.cpu.tiles import LANES32, SWEEP
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.values import F32, I32, I64, Value, Variable
from gpuclust.kernels.portable.aligned import aligned

ENTRY_BYTES = 12
_BISECTIONS = 24  # at most, in a search for the k-th ceiling
_SWEEP_PAIRS = SWEEP * LANES32


class Reservoirs(NamedTuple, Generic[A]):
    """Those of q queries, which fill whole tiles."""

    radius: A  # (q,) float32, in the frame; NaN for a query that takes no more entries
    counts: A  # (q,) int32, which goes on counting when a reservoir has overflowed
    columns: A  # (q, capacity) int32, rising
    floors: A  # (q, capacity) float32
    ceilings: A  # (q, capacity) float32
    offered: A  # (2, SWEEP * lanes) float32: room for the floors and ceilings of one sweep


def new_reservoirs(q: int, capacity: int) -> Reservoirs[Array]:
    return Reservoirs(
        radius=np.empty(q, "float32"),
        counts=np.empty(q, "int32"),
        columns=np.empty((q, capacity), "int32"),
        floors=np.empty((q, capacity), "float32"),
        ceilings=np.empty((q, capacity), "float32"),
        offered=aligned((2, _SWEEP_PAIRS), "float32"),
    )


@traced
def is_open(reservoirs: Reservoirs[Memory], first_query: Value) -> Value:
    """Whether any of a tile of queries still takes entries."""
    return ops.any_lane(reservoirs.radius.load(first_query, LANES32) >= 0)


@traced
def offer_sweep(
    tile: Memory,
    first_query: Value,
    columns: Memory,
    start: Value,
    stop: Value,
    share: Value,
    reservoirs: Reservoirs[Memory],
) -> None:
    """Offer a sweep of rounded columns to a tile of queries. `share` is that of `ceiling`."""
    screened = screen_sweep(tile, columns, start, stop)
    radius = reservoirs.radius.load(first_query, LANES32)
    # One bit for each pair, in as few integers as hold them: a loop over each is mispredicted once.
    words = [ops.cast(0, I64)] * (_SWEEP_PAIRS // 64)
    for i, column in enumerate(screened):
        entering = ops.where(start + i < stop, ops.bits(column.may_be_within(radius)), 0)
        word, shift = divmod(i * LANES32, 64)
        words[word] |= entering * (1 << shift)

    per_word = 64 // LANES32
    for number, word_bits in enumerate(words):
        with ops.when(word_bits != 0):
            for i in range(number * per_word, (number + 1) * per_word):
                reservoirs.offered[0, i * LANES32] = screened[i].floor()
                reservoirs.offered[1, i * LANES32] = screened[i].ceiling(ops.cast(share, F32))
            for bit in ops.each_bit(word_bits):
                _enter(reservoirs, first_query, start, 64 * number + bit)


def _enter(reservoirs: Reservoirs[Memory], first_query: Value, start: Value, pair: Value) -> None:
    """Add one pair of a sweep to its query's reservoir."""
    query = first_query + (pair & (LANES32 - 1))
    count = reservoirs.counts[query]
    slot = ops.minimum(ops.cast(count, I64), reservoirs.columns.shape[1] - 1)
    reservoirs.columns[query, slot] = start + pair // LANES32
    reservoirs.floors[query, slot] = reservoirs.offered[0, pair]
    reservoirs.ceilings[query, slot] = reservoirs.offered[1, pair]
    reservoirs.counts[query] = count + 1


@loop
def thin(reservoirs: Reservoirs[Array], query: int, wanted: int) -> None:
    """Lower a query's radius to just hold `wanted` ceilings. Close a reservoir that overflowed."""
    count = reservoirs.counts[query]
    if count > reservoirs.columns.shape[1]:
        reservoirs.radius[query] = np.nan
        reservoirs.counts[query] = 0
        return
    if count < wanted:
        return
    ceilings = reservoirs.ceilings[query]
    low, high = _extremes(ceilings, count)
    for _ in range(_BISECTIONS):
        middle = np.float32(0.5) * (low + high)
        held = _count_up_to(ceilings, count, middle)
        if held < wanted:
            low = middle
            continue
        high = middle
        if held <= wanted + wanted // 64:
            break
    reservoirs.radius[query] = min(reservoirs.radius[query], high)
    _drop_far_entries(reservoirs, query)


@traced
def _extremes(values: Memory, count: Value) -> tuple[Value, Value]:
    low = Variable(ops.cast(values[0], F32, LANES32))
    high = Variable(low.value)
    for first in ops.each(0, count, LANES32):
        inside = first_lanes(count - first, LANES32)
        some = ops.where(inside, values.load(first, LANES32, inside), values[0])
        low.value = ops.minimum(low.value, some)
        high.value = ops.maximum(high.value, some)
    return ops.across(ops.minimum, low.value), ops.across(ops.maximum, high.value)


@traced
def _count_up_to(values: Memory, count: Value, bound: Value) -> Value:
    held = Variable(ops.cast(0, I32, LANES32))
    for first in ops.each(0, count, LANES32):
        inside = first_lanes(count - first, LANES32)
        is_held = inside & (values.load(first, LANES32, inside) <= bound)
        held.value = ops.where(is_held, held.value + 1, held.value)
    return ops.sum_of_lanes(held.value)


@traced
def _drop_far_entries(reservoirs: Reservoirs[Memory], query: Value) -> None:
    """With no branch: each entry is copied, and the next overwrites it unless it stays."""
    radius = reservoirs.radius[query]
    kept = Variable(ops.cast(0, I64))
    for slot in ops.each(0, reservoirs.counts[query]):
        floor = reservoirs.floors[query, slot]
        for field in reservoirs.columns, reservoirs.floors, reservoirs.ceilings:
            field[query, kept.value] = field[query, slot]
        kept.value = ops.where(floor <= radius, kept.value + 1, kept.value)
    reservoirs.counts[query] = kept.value
