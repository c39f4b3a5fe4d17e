"""Products of nearly float32's accuracy on float16 tensor cores, and the bound on their error.

A coordinate of the frame is held as the sum of two float16 halves, high and low. A product is
high * high, plus the two cross terms; low * low is dropped.
"""

import numpy as np
import triton
import triton.language as tl

from gpuclust.formulas import rounding

_LIFT = tl.constexpr(2.0**14)  # moves [-1, 1] to the top of float16's range

# Rounding to float32 (2^-24), rounding the low half (2^-22), and half of low * low (2^-23).
_STORED = 2.0**-21
# Tensor cores align four or more products and the running sum to the largest, cut each off after
# at least 24 bits, and cut off the total: under six errors of 2^-23 for four products. The cross
# terms have their own sum, a thousand times smaller.
_SUMMED = 2.0**-22
_UNDERFLOW = 2.0**-25 / _LIFT.value  # half of float16's smallest step
_ABOVE_ANY_SCORE = 1e30  # stands for an `absolute` that float32 cannot hold


def score_error(d: int, scale: float) -> tuple[np.float32, ...]:
    """A floor to add to every norm, then the coefficients of `rounding.score_margin`.

    Underflow moves a row no further than rounding moves one that is longer by the floor. Counting
    it as an absolute error instead would let one far outlier put every other row in doubt.
    """
    floor = d**0.5 * _UNDERFLOW / _STORED
    error = rounding.score_error(d, scale, _STORED, _SUMMED)
    return tuple(np.float32(min(value, _ABOVE_ANY_SCORE)) for value in (floor, *error))


@triton.jit
def load_framed(
    starts: tl.tensor,
    present: tl.tensor,
    columns: tl.tensor,
    d: tl.tensor,
    origin: tl.tensor,
    scale: tl.tensor,
) -> tl.tensor:
    """A float32 tile, in the frame, of the rows that begin at `starts`. Padding is zero."""
    inside = present[:, None] & (columns < d)[None, :]
    values = tl.load(starts[:, None] + columns[None, :], mask=inside, other=0.0).to(tl.float64)
    shift = tl.load(origin + columns, mask=columns < d, other=0.0)
    return tl.where(inside, ((values - shift[None, :]) * scale).to(tl.float32), 0.0)


@triton.jit
def split(framed: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    lifted = framed * _LIFT
    high = lifted.to(tl.float16)
    return high, (lifted - high.to(tl.float32)).to(tl.float16)


@triton.jit
def multiply(
    framed: tl.tensor, highs: tl.tensor, lows: tl.tensor, main: tl.tensor, cross: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """Add `framed` times the split tile at `highs` and `lows` to the sums `main` and `cross`."""
    high, low = split(framed)
    other_high, other_low = tl.load(highs), tl.load(lows)
    cross = tl.dot(low, other_high, tl.dot(high, other_low, cross))
    return tl.dot(high, other_high, main), cross


@triton.jit
def total(main: tl.tensor, cross: tl.tensor) -> tl.tensor:
    """The product that `multiply` has summed, back in the frame."""
    return (main + cross) * (1 / (_LIFT * _LIFT))
