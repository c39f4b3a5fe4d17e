"""A Monte Carlo test: are the clusters tighter than those that K-means cuts from a single cloud?

A *cloud* is a copy of the rows that keeps what is no sign of groups: the values of each column,
with their skew and ties, and the correlations between the columns.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array
from gpuclust.selection.sweep import explained, quick_sweep

MOST_ROWS = 1000  # more would show only differences below `_LEAST_MARGIN`

_CLOUDS = 7
_CLOUDS_TO_GIVE_UP = 2  # most noise is told by then
_ADJUSTMENTS = 4  # of a cloud's correlations
_NEGLIGIBLE_VARIANCE = 1e-12  # as a share of the largest

# The margin is how far log(BetweenSS / WithinSS) lies above its mean over the clouds.
_LEAST_MARGIN = 0.12  # local optima of K-means differ by less
_LEAST_DEVIATIONS = 3
_LEAST_SHARE = 1e-15  # keeps the logarithm finite


class Comparison(NamedTuple):
    """BetweenSS / TotalSS of the rows and, on average, of the clouds."""

    explained: float
    explained_in_clouds: float
    is_tighter: bool


def compare(X: Array, clouds: Iterator[Array], k: int, random: RandomState) -> Comparison:
    """Fit k clusters to X and to some of its clouds, all in the same way."""

    def explained_in(rows: Array) -> float:
        return float(explained(quick_sweep(rows, [k], random))[0])

    own = explained_in(X)
    shares = []
    for cloud in islice(clouds, _CLOUDS):
        shares.append(explained_in(cloud))
        margins = _log_odds(np.array(own)) - _log_odds(np.array(shares))
        if len(shares) >= _CLOUDS_TO_GIVE_UP and margins.mean() < _LEAST_MARGIN / 2:
            break
    needed = max(_LEAST_MARGIN, _LEAST_DEVIATIONS * margins.std(ddof=1))
    return Comparison(own, float(np.mean(shares)), bool(margins.mean() > needed))


def _log_odds(explained: Array) -> Array:
    """log(BetweenSS / WithinSS), in which shares near 1 can still be told apart."""
    share = np.clip(explained, _LEAST_SHARE, 1 - _LEAST_SHARE)
    return np.log(share / (1 - share))


def correlated_clouds(X: Array, random: RandomState) -> Iterator[Array]:
    """Shuffle each column, then reorder it until the correlations are back (Iman and Conover)."""
    columns = np.ascontiguousarray((X - X.mean(axis=0)).T)
    sorted_columns = np.sort(columns)
    variances, axes = _principal_axes(columns)
    generator = np.random.default_rng(random.randint(2**31))
    while True:
        cloud = generator.permuted(columns, axis=1)
        for _ in range(_ADJUSTMENTS):
            coordinates = axes.T @ cloud
            own_variances, own_axes = _principal_axes(coordinates)
            whitening = own_axes / np.sqrt(own_variances) @ own_axes.T
            correlated = axes * np.sqrt(variances) @ whitening @ coordinates
            np.put_along_axis(cloud, correlated.argsort(), sorted_columns, axis=1)
        yield np.ascontiguousarray(cloud.T)


def _principal_axes(columns: Array) -> tuple[Array, Array]:
    """The sums of squares along the axes that have any, and those axes (d, rank)."""
    variances, axes = np.linalg.eigh(columns @ columns.T)
    counts = variances > _NEGLIGIBLE_VARIANCE * variances.max(initial=0)
    return variances[counts], axes[:, counts]


def shuffled_clouds(X: Array, groups: Sequence[int], random: RandomState) -> Iterator[Array]:
    """Shuffle the columns, but keep together those with the same number in `groups`."""
    distinct, group_of_column = np.unique(groups, return_inverse=True)
    while True:
        orders = random.random_sample((len(X), len(distinct))).argsort(axis=0)
        yield np.take_along_axis(X, orders[:, group_of_column], axis=0)
