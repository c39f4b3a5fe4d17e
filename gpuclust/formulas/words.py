"""Sums that are exact, and so independent of order, blocking, threads and device.

Each value is cut into words on a grid that is fixed per column. A word has so few significant
bits that float64 adds the words of all rows without rounding. Rows can then leave one sum and
join another any number of times with no drift.

A grid is given by its rounders. Adding 1.5 * 2^(u + 52) to a small value, and taking it away again,
rounds the value to a multiple of 2^u.
"""

from collections.abc import Iterable

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.operations import Operand

_FRACTION_BITS = 52  # of a float64
_LEAST_EXPONENT = -1074  # of a float64 that is not 0


def word_grid(largest: Array, least: Array, digits: int, rows: int) -> Array:
    """The rounders, (words, d), that hold every bit of a sum of `rows` values.

    Per column, non-zero magnitudes lie in [`least`, `largest`] and have `digits` significant bits.
    Those figures may have leading axes, which the grid then has too.
    """
    word_bits = _FRACTION_BITS - rows.bit_length()  # the rest take the carries
    tiniest = 2.0**_LEAST_EXPONENT
    least = np.clip(least, tiniest, np.maximum(largest, tiniest))  # infinite in a column of zeros
    highest_bit = np.frexp(largest)[1]
    lowest_bit = np.frexp(least)[1] - digits
    needed_bits = int(np.where(largest > 0, highest_bit - lowest_bit, 0).max())
    words = max(1, -(-needed_bits // word_bits))
    units = highest_bit[..., None, :] - word_bits * np.arange(1, words + 1)[:, None]
    return np.ldexp(1.5, np.maximum(units, _LEAST_EXPONENT) + _FRACTION_BITS)


def cut_word(rest: Operand, rounder: Operand) -> tuple[Operand, Operand]:
    """The leading word of `rest`, and what remains of it."""
    word = (rest + rounder) - rounder
    return word, rest - word


def join_words(words: Array) -> Array:
    """Add up (..., words, d), the smallest word first."""
    total = words[..., -1, :]
    for place in range(words.shape[-2] - 2, -1, -1):
        total = total + words[..., place, :]
    return total


def product_rounding_error(a: Operand, b: Operand) -> Operand:
    """What rounding takes from `a * b`, exactly, by Dekker's splitting."""
    a_high, a_low = _halves(a)
    b_high, b_low = _halves(b)
    return ((a_high * b_high - a * b) + a_high * b_low + a_low * b_high) + a_low * b_low


def _halves(value: Operand) -> tuple[Operand, Operand]:
    """Two parts of 26 bits each, whose products are exact."""
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high


def compensated_sum(terms: Iterable[Operand]) -> Operand:
    """A sum as if in twice the precision, by Knuth's error-free additions."""
    total = lost = 0.0
    for term in terms:
        before = total
        total = before + term
        added = total - before
        lost = lost + ((before - (total - added)) + (term - added))
    return total + lost
