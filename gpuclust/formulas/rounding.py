"""Bounds on the rounding error of screens.

A screen is a comparison in cheap arithmetic, whose answer stands only if it is clear by more than
rounding could explain. It works in a `Frame`, where the score of centre c for row x is
|c|^2 - 2 x.c: their squared distance, less |x|^2, which is the same for all centres.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.operations import Operand, Ops

# The unit roundoff: the largest relative error of one operation.
UNIT32 = 2.0**-24
UNIT64 = 2.0**-53

FLOAT32_RUN = 128  # terms per partial sum, which keeps a float32 total within 1e-5

INTEGER_NORM = 32700.0  # of a vector in 16-bit integers, so that a product of two fits 32 bits
LEAST_NORM = 2.0**-50  # shorter vectors count as this long, as float32 cannot square them

SPARE = 1.001  # a factor that covers the rounding of a few float32 operations on a margin

_BEYOND_A_FRAME = 1e9  # farther than any two rows in one
_MOST_RELATIVE = 0.05  # error in a score, up to which `contender_norm` holds


class Frame(NamedTuple):
    """Coordinates `(x - origin) * scale`, within [-1, 1] for every row and centre in play."""

    origin: Array  # (d,) float64, on the data's device
    scale: float  # a power of two


def frame_rows(X: Array, origin: Array, scale: float, out: Array) -> None:
    """Write host rows in a frame. It is a plain loop, to be compiled."""
    for i in range(len(X)):
        for j in range(X.shape[1]):
            out[i, j] = (X[i, j] - origin[j]) * scale


def framed_radius(rank: Operand, d: int, frame: Frame) -> Operand:
    """How far apart in a frame two rows can lie, whose deciding value is at most a host `rank`.

    It has room to spare for a few float32 roundings, and its square fits float32.
    """
    underflow = d * 2.0**-1070
    radius = np.minimum(np.sqrt(rank + underflow), _BEYOND_A_FRAME / frame.scale) * frame.scale
    return radius * (1 + 64 * UNIT32)


class ScoreError(NamedTuple):
    """The coefficients of `score_margin`, for one arithmetic and number of columns."""

    relative: float  # the error of the screen
    deciding: float  # the relative error of the float64 sum, with which a label must agree
    absolute: float  # what underflow takes from both


def score_error(
    d: int,
    scale: float,
    stored: float = UNIT32,
    summed: float = UNIT32,
    underflow: float = 2.0**-126,
) -> ScoreError:
    """Describe a screen of `d` columns in a frame of this `scale`.

    `stored` is the relative error of a coordinate as it is multiplied, `summed` that of one
    addition, and `underflow` the largest absolute error of a coordinate or product near zero.
    """
    relative = 1.1 * (2 * stored + (d + 4) * summed)
    deciding = 2 * (d + 4) * UNIT64
    absolute = d * (8 * underflow + 2.0**-1070 * scale * scale)
    if relative > _MOST_RELATIVE:
        absolute = inf  # which leaves every row to float64
    return ScoreError(relative, deciding, absolute)


def integer_score_error(d: int, scale: float) -> ScoreError:
    """The error of the few float32 steps around a screen in integers, whose own sum is exact."""
    return score_error(d, scale, stored=4 * UNIT32, summed=8 * UNIT32 / (d + 4))


def integer_margin(
    row_norm: Operand, reach: Operand, row_loss: Operand, centre_loss: Operand
) -> Operand:
    """What rounding to integers adds to `score_margin`.

    A loss is the norm of what rounding takes from a vector of norm `INTEGER_NORM`. That of the
    centres is their largest.
    """
    return (4.1 / INTEGER_NORM) * (row_loss + centre_loss) * row_norm * reach


def contender_norm(row_norm: Operand, least_centre_norm: Operand) -> Operand:
    """A centre of larger norm loses to the centre of least norm, in the screen and in truth."""
    return 3 * row_norm + 2 * least_centre_norm


def priced_squares(squares: Array, prices: Array, lead: float) -> tuple[Array, Array, Array]:
    """Centres' squared norms (s, k) plus their prices, and each set's least and largest norm.

    A price is the square of one more coordinate, in which every row is 0, so the bounds here hold
    for priced centres too. The least norm is raised, so that a centre beyond `contender_norm` loses
    by more than `lead`. All are in the frame.
    """
    priced = squares + prices
    return priced, (priced.min(axis=1) + lead) ** 0.5, SPARE * priced.max(axis=1) ** 0.5


def score_margin(
    row_norm: Operand, reach: Operand, relative: Operand, deciding: Operand, absolute: Operand
) -> Operand:
    """The best score names the nearest centre if the second best exceeds it by more than this.

    `reach` is the smaller of `contender_norm` and the largest centre norm, so that one far centre
    does not put every row in doubt. The rest are the fields of a `ScoreError`.
    """
    farthest = row_norm + reach  # that a contender can be from the row
    screen_error = relative * reach * (row_norm + farthest)
    deciding_error = deciding * farthest * farthest
    return 2 * (screen_error + deciding_error + absolute)


def distance_bounds(
    ops: Ops, score: Operand, margin: Operand, row_norm: Operand, reach: Operand, d: Operand
) -> tuple[Operand, Operand]:
    """Below and above the distance in a frame from a row to a contender that has this score.

    A score errs by at most half the `margin`. The rest covers the row's norm, and these steps.
    """
    farthest = row_norm + reach
    error = SPARE / 2 * margin + (d + 32) * UNIT32 * farthest * farthest + 4 * LEAST_NORM**2
    square = score + row_norm * row_norm
    return ops.sqrt(ops.maximum(square - error, 0.0)), ops.sqrt(square + error)


def framed_drifts(before: Array, after: Array, frame: Frame) -> Array:
    """In float32, at least how far each host centre (k, d) has moved in a frame.

    Each is also long enough to cover what underflow may take from a deciding value.
    """
    steps = after - before
    squares = np.einsum("ij,ij->i", steps, steps)
    return (SPARE * framed_radius(squares, steps.shape[1], frame) + LEAST_NORM).astype("float32")


def product_error(d: int) -> float:
    """|x|^2 + |y|^2 - 2 x.y in float64, on centred rows, errs by this times |x|^2 + |y|^2."""
    return 4 * (d + 8) * UNIT64


def difference_floor(
    ops: Ops, screened: Operand, row_norm: Operand, leverage: Operand, d: int
) -> Operand:
    """A lower bound on the squared distance from a row to all that screened at least this far.

    The screen sums squared float32 differences in a frame. Rounding moves each end by at most its
    norm times `UNIT32`, and the far end's norm is at most `row_norm` plus the distance. A cost
    may multiply the square by up to `leverage` squared, which is at least 1.
    """
    underflow = (d * 2.0**-124) ** 0.5
    moved = (2.1 * UNIT32 * row_norm + underflow) * leverage
    certain_share = max(1 - (d + 16) * UNIT32, 1e-30)  # never 0, which times infinity is NaN
    distance = ops.maximum(ops.sqrt(screened) * certain_share - moved, 0.0)
    return distance * distance
