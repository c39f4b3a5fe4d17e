"""Sums that are exact, and so independent of order, blocking, threads and device.

Each value is cut into words on a grid that is fixed per column. A word has so few significant
bits that float64 adds the words of all rows without rounding. Rows can then leave one sum and
join another any number of times with no drift.
"""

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
