"""Signs that whole numbers were handed out rather than measured.

`numbers` are a column's, in the order of the rows and without the missing ones. Distinct values
alone prove nothing: nearly every bank balance is distinct.
"""

import numpy as np

from gpuclust.tables.judge.verdict import Floats

_LONGEST_CODE = 1e20  # every larger float is whole
_NEARLY_ALL = 0.9
_FEWEST_IN_A_RUN = 10
# Where chance would give so many repeats, it gives none less than once in 100,000 tables.
_TELLING_REPEATS = 12
# Kolmogorov and Smirnov's statistic times sqrt(n), which 1% of uniform samples exceed.
_KOLMOGOROV_LIMIT = 1.63
_TOLERATED_UNEVENNESS = 0.08  # real numberings have gaps, however many rows there are


def are_integers(numbers: Floats) -> bool:
    """Whether every one of these floats is a whole number."""
    return np.array_equal(numbers, np.round(numbers))


def could_be_codes(numbers: Floats) -> bool:
    """Whether they are whole and not negative, and do not end in zeros as prices and sums do."""
    if not are_integers(numbers) or numbers.min() < 0 or numbers.max() >= _LONGEST_CODE:
        return False
    return bool(np.mean(numbers % 10 == 0) < 0.5)


def common_width(numbers: Floats) -> int:
    """The number of digits that nearly all have, or 0 if they differ in length."""
    widths = np.log10(np.maximum(numbers, 1)).astype(np.int64) + 1
    counts = np.bincount(widths)
    return int(counts.argmax()) if counts.max() >= _NEARLY_ALL * len(numbers) else 0


def count_distinct(numbers: Floats) -> int:
    return len(np.unique(numbers))


def are_evenly_spread(numbers: Floats) -> bool:
    """Whether they could be uniform over their range. Measurements thin out towards their ends."""
    n = len(numbers)
    # Each whole number stands for the interval of width 1 about it.
    quantiles = (np.sort(numbers) - numbers.min() + 0.5) / (np.ptp(numbers) + 1)
    unevenness = np.abs(quantiles - (np.arange(n) + 0.5) / n).max()
    return bool(unevenness < max(_KOLMOGOROV_LIMIT / np.sqrt(n), _TOLERATED_UNEVENNESS))


def are_distinct_and_even(numbers: Floats) -> bool:
    return count_distinct(numbers) == len(numbers) and are_evenly_spread(numbers)


def leave_few_gaps(numbers: Floats) -> bool:
    """Whether most whole numbers in their range occur, and the range holds ten or more."""
    distinct = count_distinct(numbers)
    return bool(distinct >= _FEWEST_IN_A_RUN and 2 * distinct > np.ptp(numbers))


def fill_range(numbers: Floats, low: float, high: float) -> bool:
    """Whether they could have been drawn at random from all the numbers from low up to high."""
    margin = 5 * (high - low) / len(numbers)  # five times the mean gap between neighbours
    reach_ends = low <= numbers.min() < low + margin and high - margin < numbers.max() < high
    return bool(reach_ends) and are_evenly_spread(numbers)


def avoid_repeats(numbers: Floats, table_rows: int) -> bool:
    """Whether they lie so close together that measurements would repeat, and yet they do not."""
    n = len(numbers)
    span = numbers.max() - numbers.min() + 1
    repeats = n - count_distinct(numbers)
    if repeats == 0 and (span < 1.2 * n or abs(span - table_rows) < 0.01 * table_rows):
        return True  # they are the rows' numbers, in some order
    if span < n / 2:
        return False
    # Uniform numbers repeat least. A tenth as many is allowed for rows that were entered twice.
    repeats_by_chance = n + span * np.expm1(-n / span)
    return bool(repeats_by_chance >= _TELLING_REPEATS + 10 * repeats)


def count_up(numbers: Floats) -> bool:
    """Whether each is the one before or the next number, or nearly, as on the lines of orders."""
    steps = np.diff(numbers)
    return bool(np.mean((steps == 0) | (steps == 1)) >= _NEARLY_ALL and np.mean(steps == 1) > 0.01)
