"""Screens by matrix products, and the bounds on their error.

Rows are moved into a `Frame`, and each coordinate is stored as the sum of two float16 numbers: its
high half and its low half. The score of a row y for a row x is |y|^2 - 2 x.y, in one of three
precisions:

- `COARSE` multiplies the high halves on tensor cores.
- `FINE` adds the two products of a high and a low half, and has nearly float32's accuracy.
- `FLOAT32` adds the halves up again, for one product on a card without tensor cores. Its
  multiply-adds round better than tensor cores do, so the bound of `FINE` holds for it too.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, Namespace
from gpuclust.formulas import rounding
from gpuclust.formulas.rounding import UNIT32, Frame
from gpuclust.kernels.cuda import tiles
from gpuclust.kernels.cuda.launch import cdiv
from gpuclust.kernels.cuda.settings import Card, next_power_of_two

COARSE = tl.constexpr("coarse")
FINE = tl.constexpr("fine")
FLOAT32 = tl.constexpr("float32")

_LIFT = tl.constexpr(2.0**14)  # moves [-1, 1] to the top of float16's range
_PRODUCT_TO_SCORE = tl.constexpr(-2 / _LIFT.value**2)
_SPLIT_COLUMNS = tl.constexpr(32)

# The relative error of a coordinate as it is multiplied. Moving it into the frame rounds it to
# float32 up to three times.
_FRAMING_ERROR = 3.01 * UNIT32
_COARSE_ERROR = _FRAMING_ERROR + 2.0**-11  # and rounding to float16
_FINE_ERROR = _FRAMING_ERROR + 2.0**-22 + 2.0**-23  # the low half's rounding; half of low * low
# Tensor cores align four or more products and the running sum to the largest, cut each off after
# at least 24 bits, and cut off the total: under six errors of 2^-23 for four products.
_TENSOR_CORE_ERROR = 2.0**-22  # for each product
_UNDERFLOW = 2.0**-25 / _LIFT.value  # half of float16's smallest step
_ABOVE_ANY_SCORE = 1e30  # stands for an error that float32 cannot hold
_ORDINARY_SCALE = 2.0**60  # within this factor of 1, float32 can hold the steps into a frame


class Halves(NamedTuple):
    """Rows in a frame, padded with zeros to `padded_width`. In a kernel, pointers to them."""

    high: Array  # (n, width) float16
    low: Array  # (n, width) float16
    squares: Array  # (n,) float32: the squared norms

    def take(self, part: slice) -> "Halves":
        return Halves(self.high[part], self.low[part], self.squares[part])


class Held(NamedTuple):
    """A tile of rows that is scored against many others.

    If one step of the product spans the rows, these are their halves, loaded once and for all.
    Otherwise they are pointers to their first step.
    """

    high: tl.tensor
    low: tl.tensor


class Product(NamedTuple):
    """How scores are computed. Each value compiles to its own code."""

    precision: str
    width: int  # padded columns
    step: int  # columns that are multiplied at once


class FlooredError(NamedTuple):
    """The coefficients of `rounding.score_margin`, and a floor to add to every norm in it.

    Underflow moves a row no further than rounding moves one that is longer by the floor. Counting
    it as an absolute error instead would let one far outlier put every other row in doubt.
    """

    norm_floor: np.float32
    relative: np.float32
    deciding: np.float32
    absolute: np.float32


@cache
def padded_width(d: int) -> int:
    return max(16, next_power_of_two(d)) if d <= 64 else cdiv(d, 64) * 64


def empty(cupy: Namespace, n: int, d: int) -> Halves:
    """Room for the halves of n rows of d columns."""
    shape = n, padded_width(d)
    return Halves(
        high=cupy.empty(shape, "float16"),
        low=cupy.empty(shape, "float16"),
        squares=cupy.empty(n, "float32"),
    )


def bytes_per_row(d: int) -> int:
    return 4 * padded_width(d) + 4


@cache
def coarse_product(card: Card, d: int) -> Product:
    """The cheapest product on tensor cores. Longer steps would spill registers."""
    width = padded_width(d)
    step_of_wide_rows = 64 if card.factors_in_shared else 32
    return Product(COARSE.value, width, step=width if width <= 128 else step_of_wide_rows)


@cache
def fine_product(card: Card, d: int) -> Product:
    """The most accurate product on this card."""
    width = padded_width(d)
    if not card.tensor_cores:
        return Product(FLOAT32.value, width, step=16)
    return Product(FINE.value, width, step=width if width <= 64 else 32)


@lru_cache(64)
def score_error(product: Product, d: int, scale: float) -> FlooredError:
    """The error of the scores of rows with d columns, in a frame of this scale."""
    if product.precision == COARSE.value:
        stored = _COARSE_ERROR
        summed = _TENSOR_CORE_ERROR
    else:
        # Only one step is summed on tensor cores. The steps' sums are added in float32, as are
        # those of a squared norm, so wide rows are scored almost as accurately as narrow ones.
        within_a_step = (min(d, product.step) + 4) * _TENSOR_CORE_ERROR
        between_steps = 2 * (product.width // product.step) * UNIT32
        stored = _FINE_ERROR
        summed = (within_a_step + between_steps) / (d + 4)  # the bound counts d + 4 additions
    error = rounding.score_error(d, scale, stored, summed)
    return FlooredError(
        norm_floor=np.float32(d**0.5 * _UNDERFLOW / stored),
        relative=np.float32(error.relative),
        deciding=np.float32(error.deciding),
        absolute=np.float32(min(error.absolute, _ABOVE_ANY_SCORE)),
    )


def frames_in_float32(card: Card, X: Array, frame: Frame) -> bool:
    """Whether `split_tile` can and should spare this card its float64 arithmetic."""
    ordinary = 1 / _ORDINARY_SCALE <= frame.scale <= _ORDINARY_SCALE
    return bool(ordinary and X.itemsize <= 4 and not card.fast_float64)


@triton.jit
def split_tile(
    rows: tl.tensor,
    d: tl.tensor,
    frame: Frame,
    high: tl.tensor,
    low: tl.tensor,
    places: tl.tensor,
    stored: tl.tensor,
    WIDTH: tl.constexpr,
    IN_FLOAT32: tl.constexpr,
) -> tl.tensor:
    """Split the rows that start at the pointers `rows`, and return their squared norms.

    The halves of those that are `stored` go to the int64 `places` of `high` and `low`. Do not pass
    those as `Aligned`: each thread would then take several columns of one row, so that its loads
    would be scattered and it could not reuse its part of the origin.
    """
    STEP: tl.constexpr = min(WIDTH, _SPLIT_COLUMNS)
    squares = tl.zeros((rows.shape[0], STEP), tl.float32)
    for start in range(0, WIDTH, STEP):
        columns = start + tl.arange(0, STEP)[None, :]
        framed = _framed(rows[:, None], columns, d, frame, IN_FLOAT32)
        squares += framed * framed
        lifted = framed * _LIFT
        high_half = lifted.to(tl.float16)
        low_half = (lifted - high_half.to(tl.float32)).to(tl.float16)
        offsets = places[:, None] * WIDTH + columns
        tl.store(high + offsets, high_half, mask=stored[:, None])
        tl.store(low + offsets, low_half, mask=stored[:, None])
    return tl.sum(squares, axis=1)


@triton.jit
def _framed(
    rows: tl.tensor, columns: tl.tensor, d: tl.tensor, frame: Frame, IN_FLOAT32: tl.constexpr
) -> tl.tensor:
    """Some columns of some rows in the frame, as float32, and zeros past the last column."""
    origin = tiles.load(frame.origin + columns, columns < d, tl.float64)
    if IN_FLOAT32:
        # No float32 is nearer to the origin than `rounded` is. So `rest` is no larger than the
        # result, and none of the three roundings is magnified by cancellation.
        rounded = origin.to(tl.float32)
        rest = (origin - rounded.to(tl.float64)).to(tl.float32)
        values = tiles.load(rows + columns, columns < d, tl.float32)
        framed = ((values - rounded) - rest) * tl.cast(frame.scale, tl.float32)
    else:
        values = tiles.load(rows + columns, columns < d, tl.float64)
        framed = ((values - origin) * frame.scale).to(tl.float32)
    return framed


@triton.jit
def hold(high: tl.tensor, low: tl.tensor, rows: tl.tensor, PRODUCT: tl.constexpr) -> Held:
    """Get the int64 `rows` ready for `scores`."""
    offsets = rows[:, None] * PRODUCT.width + tl.arange(0, PRODUCT.step)[None, :]
    held_high = high + offsets
    held_low = low + offsets
    if PRODUCT.width == PRODUCT.step:
        held_high = tl.load(held_high)
        held_low = tl.load(held_low)
    return Held(held_high, held_low)


@triton.jit
def _step_of(held: tl.tensor, start: tl.tensor, PRODUCT: tl.constexpr) -> tl.tensor:
    return held if PRODUCT.width == PRODUCT.step else tl.load(held + start)


@triton.jit
def scores(
    held: Held,
    others: Halves,
    first: tl.tensor,
    COUNT: tl.constexpr,
    PRODUCT: tl.constexpr,
) -> tl.tensor:
    """The scores (held rows, COUNT) of the rows of `others` from `first` on, which must exist."""
    lanes = tl.arange(0, COUNT)[None, :]
    offsets = lanes * PRODUCT.width + tl.arange(0, PRODUCT.step)[:, None]
    high = others.high + first.to(tl.int64) * PRODUCT.width
    low = others.low + first.to(tl.int64) * PRODUCT.width
    zeros = tl.zeros((held.high.shape[0], COUNT), tl.float32)
    total = tl.load(others.squares + first + lanes).broadcast_to(zeros.shape)
    if PRODUCT.precision == COARSE:
        products = zeros
        for start in range(0, PRODUCT.width, PRODUCT.step):
            x_high = _step_of(held.high, start, PRODUCT)
            products = tl.dot(x_high, tl.load(high + start + offsets), products)
        total = tl.fma(products, _PRODUCT_TO_SCORE, total)
    else:
        for start in range(0, PRODUCT.width, PRODUCT.step):
            x_high = _step_of(held.high, start, PRODUCT)
            x_low = _step_of(held.low, start, PRODUCT)
            y_high = tl.load(high + start + offsets)
            y_low = tl.load(low + start + offsets)
            if PRODUCT.precision == FINE:
                # The small products go first, so that they are not cut off against a large sum.
                products = tl.dot(x_low, y_high, zeros)
                products = tl.dot(x_high, y_low, products)
                products = tl.dot(x_high, y_high, products)
            else:
                x = x_high.to(tl.float32) + x_low.to(tl.float32)
                y = y_high.to(tl.float32) + y_low.to(tl.float32)
                products = tl.dot(x, y, zeros, input_precision="ieee")
            # Triton would fold a plain addition back into the tensor cores' running sum.
            total = tl.fma(products, _PRODUCT_TO_SCORE, total)
    return total
