"""Sums that are exact, and so independent of order, blocking, threads and device.

Each value is cut into words on a grid that is fixed per column. A word has so few significant
bits that float64 adds the words of all rows without rounding. Rows can then leave one sum and
join another any number of times with no drift.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gpuclust.backend.arrays import Array


def word_grid(largest: np.ndarray, least: np.ndarray, digits: int, rows: int) -> np.ndarray:
    """The rounders, (words, d), that hold every bit of a sum of `rows` values.

    Per column, non-zero magnitudes lie in [`least`, `largest`] and have `digits` significant bits.
    """
    bits = 52 - rows.bit_length()
    top = np.frexp(largest)[1]
    bottom = np.frexp(np.clip(least, 2.0**-1074, np.maximum(largest, 2.0**-1074)))[1] - digits
    words = max(1, -(-int(np.where(largest > 0, top - bottom, 0).max()) // bits))
    units = np.maximum(top - bits * np.arange(1, words + 1)[:, None], -1074)
    return np.ldexp(1.5, units + 52)


def cut_word(rest: Any, rounder: Any) -> tuple[Any, Any]:
    """The leading word of `rest`, and what remains of it."""
    word = (rest + rounder) - rounder
    return word, rest - word


def join_words(words: Array) -> Array:
    """Add up (..., words, d), the smallest word first."""
    total = words[..., -1, :]
    for place in range(words.shape[-2] - 2, -1, -1):
        total = total + words[..., place, :]
    return total


def product_rounding_error(a: Any, b: Any) -> Any:
    """What rounding takes from `a * b`, exactly, by Dekker's splitting."""
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    return ((a_high * b_high - a * b) + a_high * b_low + a_low * b_high) + a_low * b_low


def _halves(value: Any) -> tuple[Any, Any]:
    spread = value * (2.0**27 + 1)
    high = spread - (spread - value)
    return high, value - high


def compensated_sum(terms: Iterable[Any]) -> Any:
    """A sum as if in twice the precision, by Knuth's error-free additions."""
    total = lost = 0.0
    for term in terms:
        before, total = total, total + term
        seen = total - before
        lost = lost + ((before - (total - seen)) + (term - seen))
    return total + lost
