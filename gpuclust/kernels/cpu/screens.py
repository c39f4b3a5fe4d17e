"""The two screens for the nearest centre: float32, and 16-bit integers at twice its speed.

A screen scores each centre c for a row x as |c|^2 - 2 x.c, in a frame. It labels the row if the
best score beats the second by more than rounding could explain (`formulas.rounding`).

A float32 tile has a line for each column, and a last line with the rows' norms.

An integer vector is its direction times `INTEGER_NORM`, rounded, so its products sum without
error. An integer tile has a line for each pair of columns, a line with the rows' norms, and a
line with their losses: the norm of what that rounding took from each.
"""

from functools import reduce
from typing import Generic, NamedTuple, TypeAlias

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas import rounding
from gpuclust.formulas.rounding import INTEGER_NORM, LEAST_NORM, Frame, ScoreError
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.memory import A, Memory, first_lanes
from gpuclust.kernels.cpu.products import multiply_add_pairs
from gpuclust.kernels.cpu.scattered_rows import prefetch_row
from gpuclust.kernels.cpu.tiles import (
    LANES32,
    SWEEP,
    TracedFrame,
    each_sweep,
    load_tile,
    new_tiles,
    sweep,
)
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.values import F32, F64, I32, Number, Value, Variable
from gpuclust.kernels.portable.aligned import VECTOR

IN_DOUBT = -1  # the label of a row that a screen cannot settle
_PREFETCHED_COLUMNS = 48  # of each listed row; `load_tile` asks for the later ones

# The lines of `PackedCentres.terms` and the columns of `PackedCentres.extremes`.
_SQUARE, _UNIT = range(2)
_LEAST_NORM, _LARGEST_NORM, _LARGEST_LOSS = range(3)

# The lines of a table of bounds, on each row's distances in the frame: to the centre that scores
# best, from both sides, and to all other centres.
ABOVE_BEST, BELOW_BEST, BELOW_OTHERS = range(3)

_TracedError: TypeAlias = tuple[Value, Value, Value]  # the fields of a `ScoreError`


class PackedCentres(NamedTuple, Generic[A]):
    """Sets of centres, as a screen reads them."""

    # (s, k + SWEEP, lines): -2 c, or the integer vector of c; anything finite past a set's end
    factors: A
    # (s, 2, k + SWEEP): |c|^2, which is infinite past a set's last centre; and the unit, which
    # times |x| turns a product of integer vectors into -2 x.c
    terms: A
    extremes: A  # (s, 3)


class Screen:
    """One of the two screens, for rows of d columns."""

    def __init__(self, d: int, integer: bool) -> None:
        self.d = d
        self.integer = integer
        self.dtype = "int32" if integer else "float32"
        self.lines = (d + 1) // 2 if integer else d  # those that hold coordinates

    def error(self, frame: Frame) -> ScoreError:
        if self.integer:
            return rounding.integer_score_error(self.d, frame.scale)
        return rounding.score_error(self.d, frame.scale)

    def new_tiles(self, n: int) -> Array:
        """Room for n packed rows."""
        last_lines = 2 if self.integer else 1
        return new_tiles((-(-n // LANES32), self.lines + last_lines), self.dtype)

    def new_scratch(self) -> Array:
        """The float32 tile that `pack_rows` works in."""
        return new_tiles((self.d + 1,), "float32")

    def new_centres(self, sets: int, k: int) -> PackedCentres[Array]:
        """Room for packed centres."""
        factors = np.zeros((sets, k + SWEEP, self.lines), self.dtype)
        terms = np.empty((sets, 2, k + SWEEP), "float32")
        return PackedCentres(factors, terms, np.empty((sets, 3), "float32"))

    def pack_centres(self, centres: Array, sizes: Array, frame: Frame) -> PackedCentres[Array]:
        packed = self.new_centres(*centres.shape[:2])
        factors = packed.factors.view("int16") if self.integer else packed.factors
        pack_sets(centres, sizes, frame, factors, packed.terms, packed.extremes)
        return packed


def new_bounds(rows: int) -> Array:
    """Room for the bounds of the first so many rows."""
    return np.empty((3, rows), "float32")


def add_prices(centres: PackedCentres[Array], prices: Array, lead: float) -> None:
    """Add prices to the scores of full sets, for a screen that asks for this lead in the frame."""
    squares = centres.terms[:, _SQUARE, : len(prices)]
    squares[...], least_norm, largest_norm = rounding.priced_squares(squares, prices, lead)
    centres.extremes[:, _LEAST_NORM] = least_norm
    centres.extremes[:, _LARGEST_NORM] = largest_norm


def _square(value: Value) -> Value:
    return value * value


def _row_norms(tile: Memory, d: Value) -> Value:
    total = Variable(ops.cast(0, F32, LANES32))
    for j in ops.each(0, d):
        total.value += _square(tile.load(j, LANES32))
    return ops.sqrt(total.value)


def _round_tile(floats: Memory, d: Value, out: Memory) -> None:
    """Write the integer tile of a float32 one, which has a spare line."""
    lines = out.shape[0] - 2
    norms = ops.maximum(_row_norms(floats, d), LEAST_NORM)
    stretch = INTEGER_NORM / norms
    floats[d] = ops.cast(0, F32, LANES32)  # the partner of an odd last column
    squared_loss = Variable(ops.cast(0, F32, LANES32))
    for line in ops.each(0, lines):
        even = floats.load(2 * line, LANES32) * stretch
        odd = floats.load(2 * line + 1, LANES32) * stretch
        low = ops.floor(even + 0.5)
        high = ops.floor(odd + 0.5)
        out[line] = (ops.cast(low, I32) & 0xFFFF) | ops.cast(high, I32) * 0x10000
        squared_loss.value += _square(even - low) + _square(odd - high)
    out[lines] = ops.reinterpret(norms, I32)
    out[lines + 1] = ops.reinterpret(ops.sqrt(squared_loss.value), I32)


@traced
def _pack_tile(
    X: Memory, listed: Memory | None, start: Value, frame: TracedFrame, out: Memory, scratch: Memory
) -> None:
    n = (X if listed is None else listed).shape[0]
    d = X.shape[1]
    if out.element == F32:
        load_tile(out, X, listed, start, n, frame)
        out[d] = _row_norms(out, d)
    else:
        load_tile(scratch, X, listed, start, n, frame)
        _round_tile(scratch, d, out)


@loop
def pack_rows(X: Array, frame: tuple[Array, float], tiles: Array, scratch: Array) -> None:
    """Write the rows into tiles, whose dtype says for which screen."""
    for t in range((len(X) + LANES32 - 1) // LANES32):
        _pack_tile(X, None, t * LANES32, frame, tiles[t], scratch)


@loop
def pack_listed(
    X: Array, listed: Array, frame: tuple[Array, float], tiles: Array, scratch: Array
) -> None:
    """`pack_rows`, for the listed rows."""
    for start in range(0, len(listed), LANES32):
        for place in range(start + LANES32, min(start + 2 * LANES32, len(listed))):
            prefetch_row(X, listed[place], min(X.shape[1], _PREFETCHED_COLUMNS))
        _pack_tile(X, listed, start, frame, tiles[start // LANES32], scratch)


@traced
def _pack_centre(centre: Memory, frame: TracedFrame, factors: Memory) -> tuple[Value, Value, Value]:
    """Write a centre's factors, and return its squared norm, its norm and its loss."""
    d = centre.shape[0]
    origin, scale = frame
    integer = factors.element != F32

    def framed(j: Value, inside: Value) -> Value:
        return (centre.load(j, VECTOR, inside) - origin.load(j, VECTOR, inside)) * scale

    squares = Variable(ops.cast(0, F64, VECTOR))
    for j in ops.each(0, d, VECTOR):
        squares.value += _square(framed(j, first_lanes(d - j, VECTOR)))
    square = ops.sum_of_lanes(squares.value)
    norm = ops.sqrt(square)
    if integer:
        norm = ops.maximum(norm, LEAST_NORM)

    squared_loss = Variable(ops.cast(0, F64, VECTOR))
    for j in ops.each(0, d, VECTOR):
        inside = first_lanes(d - j, VECTOR)
        if integer:
            exact = framed(j, inside) * (INTEGER_NORM / norm)
            rounded = ops.floor(exact + 0.5)
            factors.store(j, rounded, inside)
            squared_loss.value += _square(exact - rounded)
        else:
            factors.store(j, framed(j, inside) * -2, inside)
    return square, norm, ops.sqrt(ops.sum_of_lanes(squared_loss.value))


@loop
def pack_sets(
    centres: Array, sizes: Array, frame: Frame, factors: Array, terms: Array, extremes: Array
) -> None:
    for s in range(len(centres)):
        least_norm = np.inf
        largest_norm = largest_loss = 0.0
        for c in range(sizes[s]):
            square, norm, loss = _pack_centre(centres[s, c], frame, factors[s, c])
            terms[s, _SQUARE, c] = square
            terms[s, _UNIT, c] = norm * (-2 / INTEGER_NORM**2)
            least_norm = min(least_norm, norm)
            largest_norm = max(largest_norm, norm)
            largest_loss = max(largest_loss, loss)
        for c in range(sizes[s], terms.shape[2]):
            terms[s, _SQUARE, c] = np.inf
            terms[s, _UNIT, c] = 0
        extremes[s, _LEAST_NORM] = least_norm
        extremes[s, _LARGEST_NORM] = largest_norm
        extremes[s, _LARGEST_LOSS] = largest_loss


def _multiply_add(total: Value, x: Value, y: Value) -> Value:
    with ops.fused():
        return total + x * y


def _scores(
    tile: Memory, norms: Value, centres: PackedCentres[Memory], first: Value, count: int
) -> list[Value]:
    """The scores of one sweep of centres, which starts at `first`.

    It may run past the set's end. Keeping it inside would take as long as a few columns do.
    """
    swept = [first + i for i in range(count)]
    factors, terms, _ = centres
    lines = factors.shape[1]
    squares = [terms[_SQUARE, first + i] for i in range(len(swept))]
    if tile.element == F32:
        initial = [ops.cast(square, F32, LANES32) for square in squares]
        return sweep(_multiply_add, initial, tile, factors, swept, 0, lines)
    zeros = [ops.cast(0, I32, LANES32)] * len(swept)
    products = sweep(multiply_add_pairs, zeros, tile, factors, swept, 0, lines)
    return [
        _multiply_add(squares[i], ops.cast(product, F32) * norms, terms[_UNIT, first + i])
        for i, product in enumerate(products)
    ]


def _reach(norms: Value, extremes: Memory) -> Value:
    """The largest norm of a centre that can be a row's nearest."""
    contender = rounding.contender_norm(norms, extremes[_LEAST_NORM])
    return ops.minimum(contender, extremes[_LARGEST_NORM])


def _margins(
    tile: Memory, norms: Value, centres: PackedCentres[Memory], error: _TracedError
) -> Value:
    """By how much each row's best score must beat its second best."""
    factors, _, extremes = centres
    reach = _reach(norms, extremes)
    margins = rounding.score_margin(norms, reach, *error)
    if tile.element == F32:
        return margins
    losses = ops.reinterpret(tile.load(factors.shape[1] + 1, LANES32), F32)
    return margins + rounding.integer_margin(norms, reach, losses, extremes[_LARGEST_LOSS])


class _Podium:
    """For each row of a tile, the best and second best of some scores, and the best one's index."""

    def __init__(self) -> None:
        self.best = Variable(ops.cast(np.inf, F32, LANES32))
        self.second = Variable(self.best.value)
        self.index = Variable(ops.cast(0, I32, LANES32))

    def enter(self, score: Value, index: Number) -> None:
        best = self.best.value
        self.second.value = ops.minimum(self.second.value, ops.maximum(best, score))
        self.index.value = ops.where(score < best, ops.cast(index, I32), self.index.value)
        self.best.value = ops.minimum(score, best)


def _bounds(
    best: Value, second: Value, margins: Value, norms: Value, centres: PackedCentres[Memory]
) -> list[Value]:
    """The lines of the table of bounds, for a tile's rows."""
    factors, _, extremes = centres
    columns = 2 * ops.cast(factors.shape[1], F32)  # an integer line holds two
    of_rows = (margins, norms, _reach(norms, extremes), columns)
    below_best, above_best = rounding.distance_bounds(ops, best, *of_rows)
    below_second, _ = rounding.distance_bounds(ops, second, *of_rows)
    # The margins do not cover the centres beyond the contenders, but those are farther than this.
    beyond = (rounding.contender_norm(norms, extremes[_LEAST_NORM]) - norms) * 0.9
    return [above_best, ops.minimum(below_best, beyond), ops.minimum(below_second, beyond)]


@traced
def screen_tile(
    tile: Memory,
    centres: PackedCentres[Memory],
    error: _TracedError,
    labels: Memory,
    bounds: Memory,
    start: Value,
) -> None:
    """Label a tile's rows, which begin at `start`, by one set of centres, or as `IN_DOUBT`.

    Those rows for which `bounds` has room get theirs.

    Think of the scores as a table with a line for each sweep. The second best lies in another line
    than the best, or at another place in its line. So only the minima of the lines and of the
    places are ranked, which halves the instructions for each score.
    """
    k, lines = centres.factors.shape
    norms = ops.reinterpret(tile.load(lines, LANES32), F32)
    by_sweep = _Podium()
    least_at_place = [Variable(by_sweep.best.value) for _ in range(SWEEP)]
    for first, swept in each_sweep(k):
        scores = _scores(tile, norms, centres, first, len(swept))
        by_sweep.enter(reduce(ops.minimum, scores), first)
        for least, score in zip(least_at_place, scores, strict=False):  # a half sweep has fewer
            least.value = ops.minimum(score, least.value)
    by_place = _Podium()
    for place, least in enumerate(least_at_place):
        with ops.when(place < k):
            by_place.enter(least.value, place)
    best = by_sweep.best.value
    second = ops.minimum(by_sweep.second.value, by_place.second.value)
    margins = _margins(tile, norms, centres, error)
    with ops.when(start < bounds.shape[1]):
        has_room = first_lanes(bounds.shape[1] - start, LANES32)
        for line, values in enumerate(_bounds(best, second, margins, norms, centres)):
            bounds.store((line, start), values, has_room)
    too_close = second - best <= margins
    label = by_sweep.index.value + by_place.index.value
    inside = first_lanes(labels.shape[0] - start, LANES32)
    labels.store(start, ops.where(too_close, IN_DOUBT, label), inside)
