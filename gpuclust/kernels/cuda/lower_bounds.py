"""Lower bounds in float32, which spare float64 work on the cards where that is slow.

On those cards converting a float64 costs as much as adding two, so it is done on the bits. The
bounds hold for all finite values. Beyond float32's range they are merely useless.
"""

import triton
import triton.language as tl

from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cuda.settings import Card

_EXTRA_BITS = tl.constexpr(52 - 23)  # of a float64's mantissa over a float32's
_EXTRA_BIAS = tl.constexpr((1023 - 127) << 23)  # of its exponent
_LARGEST_BITS = tl.constexpr(0x7F7FFFFF)  # of a finite float32
_MAGNITUDE_BITS = tl.constexpr(2**63 - 1)

_STEP = tl.constexpr(2.0**-23)  # what `narrowed` can lose of a normal number, relatively
_TINY = tl.constexpr(2.0**-120)  # more than narrowing and underflow can change any number by
_HUGE = tl.constexpr(2.0**127)  # less than any sum that has overflowed


def pay_off(card: Card, metric: Metric) -> bool:
    """Whether to screen a metric's direct sums on this card. The bounds need a power of 1 or 2."""
    return not card.fast_float64 and metric.power in (1, 2)


@triton.jit
def narrowed(values: tl.tensor) -> tl.tensor:
    """Any floats as float32, rounded towards zero. Large ones become the largest finite number."""
    if values.dtype == tl.float64:
        bits = values.to(tl.int64, bitcast=True)
        magnitude = ((bits & _MAGNITUDE_BITS) >> _EXTRA_BITS) - _EXTRA_BIAS
        magnitude = tl.minimum(tl.maximum(magnitude, 0), _LARGEST_BITS).to(tl.int32)
        sign = (bits >> 63).to(tl.int32) << 31
        result = (sign | magnitude).to(tl.float32, bitcast=True)
    else:
        result = values.to(tl.float32)
    return result


@triton.jit
def above(values: tl.tensor) -> tl.tensor:
    """Float32 numbers a little above some that are not negative. They may be infinite."""
    return tl.fma(narrowed(values), 1 + 4 * _STEP, _TINY)


@triton.jit
def nearest_possible(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """Move narrowed coordinates x towards y, by as much as narrowing can have parted them.

    That is a step of each. A step of y is at most one of x and one of their difference, and
    `below_sum` allows for the latter.
    """
    slack = tl.fma(tl.abs(x), 4 * _STEP, _TINY)
    return tl.minimum(tl.maximum(y, x - slack), x + slack)


@triton.jit
def below_sum(total: tl.tensor, d: tl.tensor) -> tl.tensor:
    """A lower bound on a float64 sum of d terms, from the float32 sum over `nearest_possible`.

    It leaves room for a few more roundings, in the sum and in what the sum is compared with.
    """
    return tl.minimum(total, _HUGE) * (1 - (d + 16).to(tl.float32) * _STEP) - _TINY
