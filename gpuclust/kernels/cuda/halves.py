"""Products on float16 tensor cores, and the bounds on their error.

A coordinate of the frame is held as the sum of two float16 halves, high and low. A coarse product
is high * high. A fine one adds the two cross terms, and has nearly float32's accuracy.
"""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas import rounding
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda.launch import Aligned, cdiv, launch
from gpuclust.kernels.cuda.tiles import load

_LIFT = tl.constexpr(2.0**14)  # moves [-1, 1] to the top of float16's range
_ROWS = tl.constexpr(32)

COARSE = 2.0**-11 + 2.0**-23  # rounding to float32, then to float16
# Rounding to float32 (2^-24), rounding the low half (2^-22), and half of low * low (2^-23).
FINE = 2.0**-21
# Tensor cores align four or more products and the running sum to the largest, cut each off after
# at least 24 bits, and cut off the total: under six errors of 2^-23 for four products. The cross
# terms have their own sum, a thousand times smaller.
_SUMMED = 2.0**-22
_UNDERFLOW = 2.0**-25 / _LIFT.value  # half of float16's smallest step
_ABOVE_ANY_SCORE = 1e30  # stands for an `absolute` that float32 cannot hold


class Halves(NamedTuple):
    """Rows in a frame, padded with zeros to `width`."""

    high: Array  # (n, width) float16
    low: Array
    squares: Array  # (n,) float32

    def take(self, part: slice) -> "Halves":
        return Halves(*(field[part] for field in self))

    def arguments(self) -> tuple[Any, ...]:
        return Aligned(self.high), Aligned(self.low), self.squares


@cache
def width(d: int) -> int:
    return max(16, triton.next_power_of_2(d)) if d <= 64 else cdiv(d, 64) * 64


def shape(d: int, stored: float) -> dict[str, int]:
    """The constants of `hold` and `scores`. Longer steps would spill registers."""
    padded, longest = width(d), 128 if stored == COARSE else 64
    return {"WIDTH": padded, "STEP": padded if padded <= longest else longest // 2}


@lru_cache(64)
def score_error(d: int, scale: float, stored: float) -> tuple[np.float32, ...]:
    """A floor to add to every norm, then the coefficients of `rounding.score_margin`.

    Underflow moves a row no further than rounding moves one that is longer by the floor. Counting
    it as an absolute error instead would let one far outlier put every other row in doubt.
    """
    floor = d**0.5 * _UNDERFLOW / stored
    error = rounding.score_error(d, scale, stored, _SUMMED)
    return tuple(np.float32(min(value, _ABOVE_ANY_SCORE)) for value in (floor, *error))


def split(X: Array, frame: Frame) -> Halves:
    cupy, (n, d) = namespace(X), X.shape
    both = cupy.empty((2, n, width(d)), dtype="float16")
    found = Halves(both[0], both[1], cupy.empty(n, dtype="float32"))
    job = X, frame.origin, float(frame.scale), n, d, *found.arguments()
    launch(_split, cdiv(n, _ROWS.value), *job, WIDTH=width(d), STEP=min(width(d), 32))
    return found


@triton.jit
def _split(
    X: tl.tensor, origin: tl.tensor, scale: tl.tensor, n: tl.tensor, d: tl.tensor,
    high: tl.tensor, low: tl.tensor, squares: tl.tensor, WIDTH: tl.constexpr, STEP: tl.constexpr,
) -> None:  # fmt: skip
    rows = tl.program_id(0).to(tl.int64) * _ROWS + tl.arange(0, _ROWS)
    present, square = (rows < n)[:, None], tl.zeros((_ROWS, STEP), tl.float32)
    for start in range(0, WIDTH, STEP):
        columns = start + tl.arange(0, STEP)[None, :]
        values = load(X + rows[:, None] * d + columns, present & (columns < d), tl.float64)
        framed = ((values - load(origin + columns, columns < d, tl.float64)) * scale).to(tl.float32)
        square += framed * framed
        upper = (framed * _LIFT).to(tl.float16)
        places = rows[:, None] * WIDTH + columns
        tl.store(high + places, upper, mask=present)
        tl.store(low + places, (framed * _LIFT - upper.to(tl.float32)).to(tl.float16), mask=present)
    tl.store(squares + rows, tl.sum(square, axis=1), mask=rows < n)


@triton.jit
def hold(
    high: tl.tensor, low: tl.tensor, rows: tl.tensor, WIDTH: tl.constexpr, STEP: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """Int64 `rows` for `scores`: their halves if one step spans them, else pointers to those."""
    places = rows[:, None] * WIDTH + tl.arange(0, STEP)[None, :]
    upper, lower = high + places, low + places
    if WIDTH == STEP:
        upper, lower = tl.load(upper), tl.load(lower)
    return upper, lower


@triton.jit
def scores(
    held: tl.tuple, high: tl.tensor, low: tl.tensor, others: tl.tensor, squares: tl.tensor,
    WIDTH: tl.constexpr, STEP: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """`squares` - 2 x.y between the held rows and int64 `others`; coarse if `low` is None."""
    main = tl.zeros((held[0].shape[0], others.shape[0]), tl.float32)
    cross = tl.zeros_like(main)
    for start in range(0, WIDTH, STEP):
        places = others[None, :] * WIDTH + (start + tl.arange(0, STEP))[:, None]
        x, y = held[0] if WIDTH == STEP else tl.load(held[0] + start), tl.load(high + places)
        main = tl.dot(x, y, main)
        if low is not None:
            x_low = held[1] if WIDTH == STEP else tl.load(held[1] + start)
            cross = tl.dot(x_low, y, tl.dot(x, tl.load(low + places), cross))
    if low is not None:
        main += cross
    return tl.fma(main, -2 / (_LIFT * _LIFT), squares[None, :])
