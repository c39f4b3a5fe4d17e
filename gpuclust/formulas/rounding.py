"""Bounds on the rounding error of low-precision screening.

Screening works in a `Frame`, where the score of centre c for row x is |c|^2 - 2 x.c. The functions
that take norms use operators only, so that arrays, SIMD vectors and Triton tiles can all run them.
"""

from typing import Any, NamedTuple

UNIT32 = 2.0**-24
UNIT64 = 2.0**-53


class Frame(NamedTuple):
    """Coordinates `(x - origin) * scale`, within [-1, 1] for every row and centre in play."""

    origin: Any  # (d,) float64, on the data's device
    scale: float  # a power of two


def frame_rows(X: Any, origin: Any, scale: float, out: Any) -> None:
    """A plain loop, for compiling, that writes host rows in a frame."""
    for i in range(len(X)):
        for j in range(X.shape[1]):
            out[i, j] = (X[i, j] - origin[j]) * scale


class ScoreError(NamedTuple):
    """The coefficients of `score_margin` for one arithmetic and width."""

    relative: float
    deciding: float
    absolute: float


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
    # The deciding float64 sum rounds and underflows too, and a label must agree with it.
    absolute = d * (8 * underflow + 2.0**-1070 * scale * scale)
    if relative > 0.05:  # `contender_norm` no longer holds: leave every row to float64
        absolute = float("inf")
    return ScoreError(relative, 2 * (d + 4) * UNIT64, absolute)


WHOLE_NORM = 32700.0  # fits 16 bits, and the product of two such vectors fits 32
LEAST_NORM = 2.0**-50  # shorter vectors count as this long, as float32 cannot square them


def whole_score_error(d: int, scale: float) -> ScoreError:
    """The float32 steps around a screen in integers, whose own sum is exact."""
    return score_error(d, scale, 4 * UNIT32, summed=8 * UNIT32 / (d + 4))


def whole_margin(row_norm: Any, reach: Any, row_loss: Any, centre_loss: Any) -> Any:
    """What rounding to integers adds to `score_margin`.

    A loss is the norm of what a vector of norm `WHOLE_NORM` loses, for centres the largest.
    """
    return (4.1 / WHOLE_NORM) * (row_loss + centre_loss) * row_norm * reach


def contender_norm(row_norm: Any, least_centre_norm: Any) -> Any:
    """A centre of larger norm loses to the centre of least norm, in the screen and in truth."""
    return 3 * row_norm + 2 * least_centre_norm


def score_margin(row_norm: Any, reach: Any, relative: Any, deciding: Any, absolute: Any) -> Any:
    """The best score names the nearest centre if the second best exceeds it by more than this.

    `reach` is the smaller of `contender_norm` and the largest centre norm, so that one far centre
    does not put every row in doubt.
    """
    span = row_norm + reach
    return 2 * (relative * reach * (row_norm + span) + deciding * span * span + absolute)


def product_error(d: int) -> float:
    """|x|^2 + |y|^2 - 2 x.y in float64, on centred rows, errs by this times |x|^2 + |y|^2."""
    return 4 * (d + 8) * UNIT64


def difference_floor(ops: Any, screened: Any, row_norm: Any, leverage: Any, d: int) -> Any:
    """A lower bound on the squared distance from a row to all that screened at least this far.

    The screen sums squared float32 differences in a frame. Rounding moves each end by at most its
    norm times `UNIT32`, and the far end's norm is at most `row_norm` plus the distance. A cost
    may multiply the square by up to `leverage` squared, which is at least 1.
    """
    slack = (2.1 * UNIT32 * row_norm + (d * 2.0**-124) ** 0.5) * leverage
    distance = ops.maximum(ops.sqrt(screened) * max(1 - (d + 16) * UNIT32, 1e-30) - slack, 0.0)
    return distance * distance
