"""The haversine distance: the angle between two places on a sphere.

A prepared row holds the place's unit vector, its latitude and longitude, and its latitude's cosine.
No one formula is accurate at every distance, so each part of the row has its use:

- Up to a right angle, the rank is the haversine, sin(angle / 2) ** 2. It comes from the differences
  of the latitudes and of the longitudes, which lose nothing however close the places are.
- Farther apart, the haversine flattens out towards 1. The rank then comes from the sum of the unit
  vectors, which is short where they are nearly opposite.
- Boxes around the unit vectors bound the ranks, and have no seam at the poles or the date line.

Sines and arcsines are Taylor series. They run in SIMD, and give the same bits on every backend.
"""

from collections.abc import Sequence
from math import comb, factorial, pi

from gpuclust.backend.arrays import Array, cast, namespace
from gpuclust.formulas.operations import Operand, Ops
from gpuclust.formulas.stages import CHORD_ERROR, Metric, Operands, Pass

_UNIT_VECTOR = (0, 3)
_LATITUDE = (3, 4)
_LONGITUDE = (4, 5)
_COSINE = (5, 6)
PREPARED_COLUMNS = 6

_PI_ERROR = 1.2246467991473532e-16  # what `math.pi` falls short by

# As many coefficients as float64 needs: for an angle up to pi / 2, and a sine up to sin(pi / 8).
_SINE = [(-1) ** k / factorial(2 * k + 1) for k in range(11)]
_ARCSINE = [comb(2 * k, k) / (4**k * (2 * k + 1)) for k in range(17)]


def _polynomial(coefficients: Sequence[float], x: Operand) -> Operand:
    value = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        value = value * x + coefficient
    return value


def _sin(angle: Operand) -> Operand:
    """For an angle between -pi / 2 and pi / 2."""
    return angle * _polynomial(_SINE, angle * angle)


def _cos(ops: Ops, angle: Operand) -> Operand:
    """For the same angles. It keeps its digits where it is nearly 0."""
    return _sin((pi / 2 - ops.abs(angle)) + _PI_ERROR / 2)


def _haversine(angle: Operand) -> Operand:
    """For an angle between -pi and pi."""
    sine = _sin(angle * 0.5)
    return sine * sine


def _wrapped(ops: Ops, angle: Operand, error: Operand = 0.0) -> Operand:
    """`angle + error`, less the whole turns that bring it between -pi and pi."""
    turns = ops.floor(angle * (0.5 / pi) + 0.5)
    return (angle - turns * (2 * pi)) + (error - turns * (2 * _PI_ERROR))


def prepared_places(X: Array) -> Array:
    """The prepared rows for (..., 2) latitudes and longitudes."""
    xp = namespace(X)
    # In float32, a pole's latitude rounds to just past it.
    latitude = xp.clip(cast(X[..., 0], "float64"), -pi / 2, pi / 2)
    longitude = cast(X[..., 1], "float64")
    cosine = _cos(xp, latitude)
    half = _wrapped(xp, longitude) * 0.5
    half_sine = _sin(half)
    x = cosine * (1 - 2 * half_sine * half_sine)
    y = cosine * (2 * half_sine * _cos(xp, half))
    return xp.stack([x, y, _sin(latitude), latitude, longitude, cosine], axis=-1)


def _squared_sum(ops: Ops, x: Operand, y: Operand, p: Operand) -> Operands:
    both = x + y
    return (both * both,)


def _far_rank(ops: Ops, totals: Operands, p: Operand) -> Operands:
    """1 - cos(angle / 2) / sqrt(2), which runs on from 1/2 at a right angle to 1."""
    (squared_sum,) = totals
    return (1.0 - ops.sqrt(squared_sum * 0.125),)


def _along_meridian(ops: Ops, x: Operand, y: Operand, known: Operands) -> Operands:
    return (_haversine(x - y),)


def _along_parallel(ops: Ops, x: Operand, y: Operand, known: Operands) -> Operands:
    east = ops.maximum(x, y)
    west = ops.minimum(x, y)
    difference = east - west
    # Across the date line it is nearly a whole turn, so what it lost in rounding matters.
    taken = east - difference
    error = (east - (difference + taken)) + (taken - west)
    return (_haversine(_wrapped(ops, difference, error)),)


def _appended(ops: Ops, totals: Operands, known: Operands) -> Operands:
    return (*known, *totals)


def _rank(ops: Ops, x_cosine: Operand, y_cosine: Operand, known: Operands) -> Operand:
    far_rank, along_meridian, along_parallel = known
    haversine = along_meridian + (x_cosine * y_cosine) * along_parallel
    return ops.where(haversine <= 0.5, haversine, far_rank)


def _angle(ops: Ops, rank: Operand, d: Operand, p: Operand) -> Operand:
    """The angle of a rank. No pair's rank is above 1, but it goes on rising there, to infinity."""
    is_near = rank <= 0.5
    rest = ops.maximum(1.0 - rank, 0.0)
    # For a far pair this is the haversine of the angle to the antipode.
    haversine = ops.where(is_near, rank, 2.0 * rest * rest)
    of_half = haversine / (2.0 + 2.0 * ops.sqrt(1.0 - haversine))  # for a shorter series
    angle = ops.minimum(4.0 * ops.sqrt(of_half) * _polynomial(_ARCSINE, of_half), pi / 2)
    return ops.where(is_near, angle, (pi - angle) + ops.maximum(rank - 1.0, 0.0))


def _squared_gap(ops: Ops, x: Operand, y: Operand, p: Operand) -> Operand:
    gap = ops.maximum(ops.abs(x - y) - CHORD_ERROR, 0.0)
    return gap * gap


_BY_CHORD = Metric(  # the haversine is a quarter of the squared chord
    "haversine by chord",
    _squared_gap,
    rank=lambda ops, total: ops.minimum(total * 0.25, 0.5 - CHORD_ERROR),
)
HAVERSINE = Metric(
    "haversine",
    _rank,
    finish=_angle,
    earlier=(
        Pass(1, _squared_sum, _far_rank, columns=_UNIT_VECTOR),
        Pass(1, _along_meridian, _appended, columns=_LATITUDE),
        Pass(1, _along_parallel, _appended, columns=_LONGITUDE),
    ),
    columns=_COSINE,
    prepare=prepared_places,
    floor=_BY_CHORD,
    coordinates=3,
)
