"""Which differences between a segment and the rest are more than chance.

One test serves every figure: a t-test of the mean of a score. The score is the value for a mean,
its rank for a median, and 0 or 1 for a share.
"""

from collections.abc import Sequence
from math import erfc, sqrt

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.profiling.answers import (
    EVERYONE,
    Answers,
    Base,
    of_the_rest,
    pooled,
    ratio,
    with_total,
)

LEVEL = 0.05  # the chance that any difference at all is marked, where there are none

_Z = 1.96  # the normal quantile for 95%


def z_of_means(parts: Sequence[Answers], base: Base) -> Array:
    """Each segment's test against the rest, as a normal deviate; NaN where there is no test."""
    everyone = pooled(parts)
    # Around their mean and in units of their size, the squares neither cancel nor overflow.
    centre = everyone.mean()
    unit = np.abs(everyone.values - centre).max(initial=0) or 1
    scores = [part._replace(values=(part.values - centre) / unit) for part in parts]
    sums = with_total([part.total() for part in scores])
    squares = with_total([part._replace(values=part.values**2).total() for part in scores])
    return _z_against_rest(sums, squares, base)


def z_of_shares(weights: Array, base: Base) -> Array:
    """The same, given the weight of the rows that have some answer."""
    return _z_against_rest(weights, weights, base)  # 0 and 1 are their own squares


def _z_against_rest(sums: Array, squares: Array, base: Base) -> Array:
    rest = base.of_the_rest()
    rows, rows_of_rest = base.effective_rows, rest.effective_rows
    mean, variance = _moments(sums, squares, base)
    mean_of_rest, variance_of_rest = _moments(of_the_rest(sums), of_the_rest(squares), rest)

    # Welch's error fails where a small segment happens to have no spread, as with a rare answer,
    # and the pooled one fails where it has more spread than the rest. The larger is safe in both.
    welch = ratio(variance, rows) + ratio(variance_of_rest, rows_of_rest)
    as_one_group = ratio(variance[EVERYONE], rows) + ratio(variance[EVERYONE], rows_of_rest)
    t = ratio(mean - mean_of_rest, np.sqrt(np.maximum(welch, as_one_group)))

    freedom = np.minimum(rows, rows_of_rest) - 1
    is_tested = base.is_reliable & rest.is_reliable & (freedom >= 1)
    freedom = np.where(is_tested, freedom, np.nan)
    # Wallace's lower bound on the normal deviate that has the tail of Student's t.
    z = np.sign(t) * np.sqrt((freedom - 0.5) * np.log1p(t**2 / freedom))
    return z[:EVERYONE]


def _moments(sums: Array, squares: Array, base: Base) -> tuple[Array, Array]:
    """The mean and the unbiased variance."""
    mean = ratio(sums, base.weight)
    spread = np.maximum(ratio(squares, base.weight) - mean**2, 0)
    return mean, spread * ratio(base.effective_rows, base.effective_rows - 1)


def holds_by_holm(z: Array) -> Array:
    """Which of a family of two-sided tests hold at `LEVEL`, by Holm's method. NaN is no test."""
    tested = np.flatnonzero(~np.isnan(z))
    p_values = np.array([erfc(abs(deviate) / sqrt(2)) for deviate in z.flat[tested]])
    order = np.argsort(p_values)
    tests_left = np.arange(len(order), 0, -1)
    passes = np.logical_and.accumulate(p_values[order] * tests_left <= LEVEL)
    holds = np.zeros(z.shape, dtype=bool)
    holds.flat[tested[order[passes]]] = True
    return holds


def wilson_interval(shares: Array, base: Base) -> tuple[Array, Array]:
    """The lower and upper ends of a 95% interval for each share."""
    rows = np.maximum(base.effective_rows, 1)
    middle = shares + _Z**2 / (2 * rows)
    half_width = _Z * np.sqrt(shares * (1 - shares) / rows + (_Z / (2 * rows)) ** 2)
    shrinkage = 1 + _Z**2 / rows
    return (middle - half_width) / shrinkage, (middle + half_width) / shrinkage
