"""Steps on tiles that several kernels share.

A tile that overhangs its array repeats the last row, so that its loads need no mask.
"""

import triton
import triton.language as tl

INF = tl.constexpr(float("inf"))
_NO_NAME = tl.constexpr(2**31 - 1)

PROGRAMS = 1024  # enough to fill a large card several times over


@triton.jit
def load(pointers: tl.tensor, mask: tl.tensor, DTYPE: tl.constexpr) -> tl.tensor:
    """Coordinates of any float type as `DTYPE`, and zero outside the mask, which may be None."""
    values = tl.load(pointers) if mask is None else tl.load(pointers, mask=mask, other=0.0)
    if values.dtype != tl.float64:
        values = values.to(tl.float32)
    return values.to(DTYPE)


@triton.jit
def ranks(
    total: tl.tensor, x: tl.tensor, x_step: tl.tensor, y: tl.tensor, y_step: tl.tensor,
    d: tl.tensor, mask: tl.tensor, ADD: tl.constexpr, RANK: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """The deciding values between the rows that start at `x` and at `y`, which broadcast.

    `total` is zeros of the result's shape and type. The steps lead from column to column.
    """
    for column in tl.range(d, loop_unroll_factor=2):
        left, right = x + column * x_step, y + column * y_step
        total = ADD(total, load(left, mask, total.dtype), load(right, mask, total.dtype))
    return RANK(total)


@triton.jit
def split_program(count: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """This program's number as a quotient and a remainder, in 64 bits."""
    number, divisor = tl.program_id(0), count.to(tl.int32)
    return (number // divisor).to(tl.int64), (number % divisor).to(tl.int64)


@triton.jit
def any_of(chosen: tl.tensor) -> tl.tensor:
    return tl.max(chosen.to(tl.int32)) > 0


@triton.jit
def lowest(
    values: tl.tensor, names: tl.tensor, AXIS: tl.constexpr = 1
) -> tuple[tl.tensor, tl.tensor]:
    """The lowest values along an axis, and the lowest int32 names that have them."""
    least = tl.min(values, AXIS)
    return least, tl.min(tl.where(values == tl.expand_dims(least, AXIS), names, _NO_NAME), AXIS)


@triton.jit
def no_entries(
    LISTS: tl.constexpr, KEPT: tl.constexpr, DTYPE: tl.constexpr, AXIS: tl.constexpr = 1
) -> tuple[tl.tensor, tl.tensor]:
    """Empty lists for `keep`: infinite values under distinct negative names."""
    names = tl.expand_dims(tl.full((LISTS,), -1, tl.int32), AXIS)
    names -= tl.expand_dims(tl.arange(0, KEPT), 1 - AXIS)
    return tl.full(names.shape, INF, DTYPE), names


@triton.jit
def keep(
    kept: tl.tensor, kept_names: tl.tensor, values: tl.tensor, names: tl.tensor,
    AXIS: tl.constexpr = 1,
) -> tuple[tl.tensor, tl.tensor]:  # fmt: skip
    """Let a tile's values displace higher ones from the unsorted lists that lie along an axis.

    If names rise from call to call, the lowest of them win ties.
    """
    worst = tl.max(kept, AXIS)
    entering = tl.min(values, AXIS) < worst
    while any_of(entering):
        least, name = lowest(values, names, AXIS)
        leaving = tl.where(kept == tl.expand_dims(worst, AXIS), kept_names, -_NO_NAME)
        leaving = tl.where(entering, tl.max(leaving, AXIS), _NO_NAME)
        place = kept_names == tl.expand_dims(leaving, AXIS)
        kept = tl.where(place, tl.expand_dims(least, AXIS), kept)
        kept_names = tl.where(place, tl.expand_dims(name, AXIS), kept_names)
        values = tl.where(names == tl.expand_dims(name, AXIS), INF, values)
        worst = tl.max(kept, AXIS)
        entering = tl.min(values, AXIS) < worst
    return kept, kept_names
