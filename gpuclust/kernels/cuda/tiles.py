"""Steps on tiles that several kernels share.

A tile that overhangs its array repeats the last row, so that its loads need no mask. An id is the
int32 number of a row, a column or a centre, carried beside a value that belongs to it.
"""

import triton
import triton.language as tl

INF = tl.constexpr(float("inf"))
INF_BITS = tl.constexpr(0x7FF << 52)  # of a float64
NO_ID = tl.constexpr(2**31 - 1)  # above every id, so that a minimum passes over it

PROGRAMS = 1024  # enough to fill a large card several times over


@triton.jit
def load(pointers: tl.tensor, mask: tl.tensor, DTYPE: tl.constexpr) -> tl.tensor:
    """Numbers of any type as `DTYPE`, and zero outside the mask, which may be None."""
    values = tl.load(pointers) if mask is None else tl.load(pointers, mask=mask, other=0.0)
    if values.dtype.primitive_bitwidth == 16:
        values = values.to(tl.float32)  # not every card converts 16-bit floats to float64
    return values.to(DTYPE)


@triton.jit
def ranks(
    zeros: tl.tensor,
    x: tl.tensor,
    x_stride: tl.tensor,
    y: tl.tensor,
    y_stride: tl.tensor,
    d: tl.tensor,
    mask: tl.tensor,
    ADD: tl.constexpr,
    RANK: tl.constexpr,
) -> tl.tensor:
    """The deciding values between the rows that start at `x` and at `y`, which broadcast.

    `zeros` has the result's shape and type. The strides lead from column to column, and
    `ADD` and `RANK` are the metric's, from `formulas.rank_of`.
    """
    known = ()
    for k in tl.static_range(len(ADD.earlier_adds)):
        totals = _totals(zeros, x, x_stride, y, y_stride, d, mask, known, ADD.earlier_adds[k])
        known = ADD.earlier_conclusions[k](*totals, *known)
    return RANK(*_totals(zeros, x, x_stride, y, y_stride, d, mask, known, ADD), *known)


@triton.jit
def _totals(
    zeros: tl.tensor, x: tl.tensor, x_stride: tl.tensor, y: tl.tensor, y_stride: tl.tensor,
    d: tl.tensor, mask: tl.tensor, known: tl.tuple, ADD: tl.constexpr,
) -> tl.tuple:  # fmt: skip
    """One pass over the columns."""
    TOTALS: tl.constexpr = ADD.totals
    ENTRY: tl.constexpr = tl.int64 if ADD.on_words else zeros.dtype
    TOTAL: tl.constexpr = tl.int32 if ADD.on_words else zeros.dtype
    totals = (zeros.to(TOTAL),) * TOTALS
    first, last = ADD.span(d)
    for column in tl.range(first, last, loop_unroll_factor=2):
        left = load(x + column * x_stride, mask, ENTRY)
        right = load(y + column * y_stride, mask, ENTRY)
        added = ADD(*totals, left, right, *known)
        totals = (added,) if TOTALS == 1 else added
    return [total.to(zeros.dtype) for total in totals]


@triton.jit
def split_program(count: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """This program's place in a grid that is `count` wide: `divmod` of its number, in 64 bits."""
    number = tl.program_id(0)
    divisor = count.to(tl.int32)
    return (number // divisor).to(tl.int64), (number % divisor).to(tl.int64)


@triton.jit
def any_of(chosen: tl.tensor) -> tl.tensor:
    """Whether any entry of a mask is set."""
    return tl.max(chosen.to(tl.int32)) > 0


@triton.jit
def lowest(
    values: tl.tensor, ids: tl.tensor, AXIS: tl.constexpr = 1
) -> tuple[tl.tensor, tl.tensor]:
    """The lowest values along an axis, and the lowest ids that have them."""
    least = tl.min(values, AXIS)
    ids_of_least = tl.where(values == tl.expand_dims(least, AXIS), ids, NO_ID)
    return least, tl.min(ids_of_least, AXIS)


@triton.jit
def no_entries(
    LISTS: tl.constexpr, LENGTH: tl.constexpr, DTYPE: tl.constexpr, AXIS: tl.constexpr = 1
) -> tuple[tl.tensor, tl.tensor]:
    """Empty lists for `keep`: infinite values under distinct negative ids."""
    ids = tl.expand_dims(tl.full((LISTS,), -1, tl.int32), AXIS)
    ids -= tl.expand_dims(tl.arange(0, LENGTH), 1 - AXIS)
    return tl.full(ids.shape, INF, DTYPE), ids


@triton.jit
def keep(
    kept: tl.tensor,
    kept_ids: tl.tensor,
    values: tl.tensor,
    ids: tl.tensor,
    AXIS: tl.constexpr = 1,
) -> tuple[tl.tensor, tl.tensor]:
    """Let a tile's values displace higher ones from the unsorted lists that lie along an axis.

    In each round, every list's lowest new value replaces its worst entry if it is lower. If ids
    rise from call to call, the lowest of them win ties.
    """
    worst = tl.max(kept, AXIS, keep_dims=True)
    least = tl.min(values, AXIS, keep_dims=True)
    while any_of(least < worst):
        entering = tl.min(tl.where(values == least, ids, NO_ID), AXIS, keep_dims=True)
        leaving = tl.max(tl.where(kept == worst, kept_ids, -NO_ID), AXIS, keep_dims=True)
        place = (least < worst) & (kept_ids == leaving)
        kept = tl.where(place, least, kept)
        kept_ids = tl.where(place, entering, kept_ids)
        values = tl.where(ids == entering, INF, values)
        worst = tl.max(kept, AXIS, keep_dims=True)
        least = tl.min(values, AXIS, keep_dims=True)
    return kept, kept_ids
