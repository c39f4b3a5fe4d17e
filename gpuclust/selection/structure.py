"""The test for structure: does a clustering explain clearly more than K-means does by chance?

It is a Monte Carlo test. Its statistic is log(BetweenSS / WithinSS), and its null distribution
comes from fitting K-means to copies of reference data.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, move, namespace
from gpuclust.scores.squares import sum_of_squares
from gpuclust.selection.candidates import Candidate
from gpuclust.selection.reference import explained_in_copies, reference_size, shuffled, uniform
from gpuclust.selection.sweep import some_rows

_LEAST_COPIES = 5
_MOST_COPIES = 20

# The margin is how far the clustering's statistic lies above the copies' mean.
_LEAST_MARGIN = 0.1  # local optima of K-means differ by less
# These three are in standard deviations of the copies' statistic.
_MARGIN_NEEDED = 2.5
_MARGIN_NEEDED_AT_SHARP_ELBOW = 1.5  # the elbow is evidence already
_BEYOND_DOUBT = 5  # this far from the margin needed, more copies would not change the outcome

_LEAST_SHARE = 1e-15  # keeps the log-odds finite


class StructureTest(NamedTuple):
    """How a clustering, less its outliers, compares with one kind of reference data."""

    passed: bool
    explained: float  # BetweenSS / TotalSS of the clustering
    explained_by_chance: float  # its mean over the reference copies
    reference_name: str


def compare_with_reference(
    X: Array, candidate: Candidate, random: RandomState, *, sharp_elbow: bool
) -> StructureTest:
    """Test the candidate against evenly spread rows, which correlation alone does not beat.

    Skew alone can beat those, so without a sharp elbow it must beat shuffled columns too. They
    cannot be the only reference, because shuffling keeps clusters that lie along the axes.
    """
    k = candidate.n_proper_clusters
    inliers = np.flatnonzero(~candidate.outlying_rows)
    inliers = inliers[some_rows(inliers, reference_size(k), random)]
    rows = X[move(inliers, namespace(X))]
    squares = sum_of_squares(rows, candidate.labels[inliers])
    explained = squares.between / squares.total if squares.total else 0.0
    deviations = _MARGIN_NEEDED_AT_SHARP_ELBOW if sharp_elbow else _MARGIN_NEEDED

    uniform_copies = explained_in_copies(rows, [k], random, uniform)
    against_uniform = _sequential_test(explained, uniform_copies, "evenly spread rows", deviations)
    if sharp_elbow or not against_uniform.passed:
        return against_uniform
    shuffled_copies = explained_in_copies(rows, [k], random, shuffled)
    against_shuffled = _sequential_test(explained, shuffled_copies, "shuffled columns", deviations)
    return against_uniform if against_shuffled.passed else against_shuffled


def _sequential_test(
    explained: float, copies: Iterator[Array], reference_name: str, deviations: float
) -> StructureTest:
    """Fit one copy after another, until it is plain whether `explained` beats them by enough."""
    shares = []
    for (share,) in islice(copies, _MOST_COPIES):
        shares.append(share)
        null_statistics = _log_odds(shares)
        deviation = null_statistics.std()
        margin = _log_odds(explained) - null_statistics.mean()
        margin_needed = max(_LEAST_MARGIN, deviations * deviation)
        if len(shares) >= _LEAST_COPIES and abs(margin - margin_needed) > _BEYOND_DOUBT * deviation:
            break
    return StructureTest(
        passed=bool(margin > margin_needed),
        explained=explained,
        explained_by_chance=float(np.mean(shares)),
        reference_name=reference_name,
    )


def _log_odds(explained: ArrayLike) -> Array:
    """log(BetweenSS / WithinSS), in which shares near 1 can still be told apart."""
    share = np.clip(np.asarray(explained), _LEAST_SHARE, 1 - _LEAST_SHARE)
    return np.log(share / (1 - share))
