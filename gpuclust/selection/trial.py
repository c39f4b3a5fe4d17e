"""The test for structure: does a clustering explain clearly more than K-means does by chance?"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, move, namespace
from gpuclust.scores.squares import sum_of_squares
from gpuclust.selection.candidates import Candidate
from gpuclust.selection.structure import by_chance, reference_size, shuffled, uniform
from gpuclust.selection.sweep import some_rows

_LEAST_COPIES = 5
_MOST_COPIES = 20
_LEAST_LEAD = 0.1  # in log(BetweenSS / WithinSS); local optima differ by less

# These are in standard deviations of the reference copies.
_LEAD_NEEDED = 2.5
_LEAD_NEEDED_AT_SHARP_ELBOW = 1.5  # which is evidence already
_SETTLED = 5  # this far from the lead needed, more copies would not change the outcome


class Trial(NamedTuple):
    """A clustering, less its outliers, against one kind of reference data."""

    passed: bool
    explained: float  # BetweenSS / TotalSS of the clustering
    chance: float  # its mean over the reference copies
    reference: str


def trial(X: Array, candidate: Candidate, random: RandomState, *, sharp_elbow: bool) -> Trial:
    """Compare with an even spread, which correlation alone does not beat.

    Skew alone can beat that, so without a sharp elbow compare with shuffled columns too. They
    cannot be the only test, as they keep clusters that lie along the axes.
    """
    k = candidate.n_proper_clusters
    kept = np.flatnonzero(~candidate.outlying_rows)
    kept = kept[some_rows(kept, reference_size(k), random)]
    rows = X[move(kept, namespace(X))]
    squares = sum_of_squares(rows, candidate.labels[kept])
    explained = squares.between / squares.total if squares.total else 0.0
    deviations = _LEAD_NEEDED_AT_SHARP_ELBOW if sharp_elbow else _LEAD_NEEDED

    copies = by_chance(rows, [k], random, uniform)
    against_even = _against(copies, "evenly spread rows", explained, deviations)
    if sharp_elbow or not against_even.passed:
        return against_even
    copies = by_chance(rows, [k], random, shuffled)
    against_shuffled = _against(copies, "shuffled columns", explained, deviations)
    return against_even if against_shuffled.passed else against_shuffled


def _against(copies: Iterator[Array], name: str, explained: float, deviations: float) -> Trial:
    """Fit reference copies until it is plain whether `explained` leads them by enough."""
    shares = []
    for (share,) in islice(copies, _MOST_COPIES):
        shares.append(share)
        chance = _log_odds(shares)
        lead = _log_odds(explained) - chance.mean()
        lead_needed = max(_LEAST_LEAD, deviations * chance.std())
        if len(shares) >= _LEAST_COPIES and abs(lead - lead_needed) > _SETTLED * chance.std():
            break
    return Trial(bool(lead > lead_needed), explained, float(np.mean(shares)), name)


def _log_odds(explained: ArrayLike) -> Array:
    """log(BetweenSS / WithinSS), in which shares near 1 can still be told apart."""
    share = np.clip(np.asarray(explained), 1e-15, 1 - 1e-15)
    return np.log(share / (1 - share))
