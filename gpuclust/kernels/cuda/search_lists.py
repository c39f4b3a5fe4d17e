"""The unsorted lists that a search's programs leave, and merging them into each query's result."""

from typing import NamedTuple

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace
from gpuclust.kernels.cuda import settings, tiles
from gpuclust.kernels.cuda.launch import cdiv, launch
from gpuclust.kernels.cuda.tiles import INF, INF_BITS, NO_ID

ENTRY_BYTES = 12
SPAN_MULTIPLE = 64  # no tile of columns crosses from one span into the next
_MOST_ENTRIES = 1024  # in all the lists of one query
_QUERIES = tl.constexpr(8)  # that one program merges for
_LANES = tl.constexpr(16)


class Lists(NamedTuple):
    """For each query, one list for each span of the columns, side by side."""

    costs: Array  # (q, spans * length) float64: not negative, and infinite in empty entries
    columns: Array  # (q, spans * length) int32
    spans: int
    span: int  # columns in each


def for_one_span(cupy: Namespace, q: int, m: int, length: int) -> Lists:
    return _empty(cupy, q, length, spans=1, span=m)


def for_spans(cupy: Namespace, q: int, m: int, length: int, tile_queries: int) -> Lists:
    """Lists for q queries among m columns. Few queries get many spans, so as to fill the card."""
    wanted = min(
        4 * tiles.PROGRAMS // cdiv(q, tile_queries),
        _MOST_ENTRIES // length,
        m // settings.LEAST_SPAN,
    )
    affordable = memory.tile_items(cupy, ENTRY_BYTES * q * length, max(wanted, 1))
    span = cdiv(m, affordable * SPAN_MULTIPLE) * SPAN_MULTIPLE
    return _empty(cupy, q, length, cdiv(m, span), span)


def _empty(cupy: Namespace, q: int, length: int, spans: int, span: int) -> Lists:
    shape = q, spans * length
    return Lists(cupy.empty(shape), cupy.empty(shape, "int32"), spans, span)


def merge(lists: Lists, index: Array, cost: Array) -> None:
    """Write each query's cheapest entries in rising order. Ties go to the lowest column."""
    q, count = index.shape
    entries = np.int32(lists.costs.shape[1])
    programs = cdiv(q, _QUERIES.value)
    launch(_merge_lists, programs, lists.costs, lists.columns, q, entries, index, cost, count)


@triton.jit
def store(
    all_costs: tl.tensor, all_columns: tl.tensor, lists: tl.tensor, present: tl.tensor,
    costs: tl.tensor, columns: tl.tensor, AXIS: tl.constexpr,
) -> None:  # fmt: skip
    """Store the lists that lie along an axis of a tile, as those with the numbers `lists`."""
    LENGTH: tl.constexpr = costs.shape[AXIS]
    places = tl.expand_dims(lists, AXIS) * LENGTH + tl.expand_dims(tl.arange(0, LENGTH), 1 - AXIS)
    tl.store(all_costs + places, costs, mask=tl.expand_dims(present, AXIS))
    tl.store(all_columns + places, columns, mask=tl.expand_dims(present, AXIS))


@triton.jit
def _merge_lists(
    costs: tl.tensor, columns: tl.tensor, q: tl.tensor, entries: tl.tensor,
    index: tl.tensor, cost: tl.tensor, count: tl.tensor,
) -> None:  # fmt: skip
    """A selection sort: each place takes the first entry that comes after the previous place's.

    Costs are compared by their bits, which are in the same order and need no float64 unit.
    """
    queries = tl.program_id(0).to(tl.int64) * _QUERIES + tl.arange(0, _QUERIES)
    present = queries < q
    starts = tl.minimum(queries, q - 1)[:, None] * entries
    previous_bits = tl.full((_QUERIES, 1), -1, tl.int64)
    previous_column = tl.full((_QUERIES, 1), -1, tl.int32)
    for place in range(count):
        best_bits = tl.full((_QUERIES, _LANES), INF_BITS, tl.int64)
        best_column = tl.full((_QUERIES, _LANES), NO_ID, tl.int32)
        for first in range(0, entries, _LANES):
            slots = first + tl.arange(0, _LANES)[None, :]
            listed = tl.load(costs + starts + slots, mask=slots < entries, other=INF)
            bits = listed.to(tl.int64, bitcast=True)
            column = tl.load(columns + starts + slots, mask=slots < entries, other=NO_ID)
            unused = _precedes(previous_bits, previous_column, bits, column)
            better = unused & _precedes(bits, column, best_bits, best_column)
            best_bits = tl.where(better, bits, best_bits)
            best_column = tl.where(better, column, best_column)
        next_bits, next_column = tiles.lowest(best_bits, best_column)
        found = tl.where(next_bits < INF_BITS, next_column, -1)
        places = queries * count + place
        tl.store(index + places, found, mask=present)
        tl.store(cost + places, next_bits.to(tl.float64, bitcast=True), mask=present)
        previous_bits = next_bits[:, None]
        previous_column = next_column[:, None]


@triton.jit
def _precedes(
    bits: tl.tensor, column: tl.tensor, other_bits: tl.tensor, other_column: tl.tensor
) -> tl.tensor:
    return (bits < other_bits) | ((bits == other_bits) & (column < other_column))
