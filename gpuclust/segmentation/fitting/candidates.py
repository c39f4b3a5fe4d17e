"""K-means for each number of segments, and the evidence that its segments are real."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array, to_host
from gpuclust.data.sampling import some_rows
from gpuclust.data.sources import ArraySource
from gpuclust.kmeans.fit import MAX_ITER, Fit, KMeansJob, fit
from gpuclust.selection.reference import Draw, explained_by_chance, shuffled, uniform
from gpuclust.selection.stability import stability
from gpuclust.selection.sweep import explained, sweep

LEAST_GAIN = 0.05  # of TotalSS, that one more segment must explain
STABLE = 0.75  # the Jaccard index from which a segment counts as stable
RESAMPLES = 20
COPIES = 5  # of each kind of reference data

_MARGIN = 0.05  # of TotalSS, by which the table must beat a reference
_ROUNDING = 1e-9
_TREE_ROWS = 5000
_RESTARTS = 3  # each is refined


class Evidence(NamedTuple):
    """How clearly the rows form groups, and why."""

    level: Literal["clear", "weak", "none"]
    reason: str


@dataclass(frozen=True)
class Candidate:
    """What one number of segments gave.

    Attributes:
        centres: Those of its segments, largest first, in float32.
        shares: Each segment's share of the rows.
        explained: BetweenSS / TotalSS.
        gain: What that adds to the figure for one segment fewer.
        shuffled: The same figure for copies whose columns were shuffled, on average.
        stability: Each segment's mean Jaccard index under resampling.
        linked: Whether the segments beat the shuffled copies, which shows linked columns.
        clumped: Whether they beat an even spread of rows. A shuffle keeps the groups that lie
            along one column, so it cannot show them.
    """

    centres: Array
    shares: Array
    explained: float
    gain: float
    shuffled: float
    stability: Array
    linked: bool
    clumped: bool
    skippers: int | None = None

    @property
    def k(self) -> int:
        return len(self.centres)

    @property
    def smallest(self) -> float:
        """The share of the rows in the smallest segment."""
        return float(self.shares.min())

    @property
    def splits_the_answers(self) -> bool:
        """Whether it does more than to set apart those who skipped most questions."""
        return self.skippers is None or self.k > 2

    @property
    def has_structure(self) -> bool:
        return self.linked or self.clumped

    @property
    def evidence(self) -> Evidence:
        if self.has_structure:
            return Evidence("clear", "The segments explain more than in data with no groups.")
        return Evidence("none", "The segments explain no more than in data with no groups.")

    @property
    def gains_enough(self) -> bool:
        """Tight groups leave little to gain, so halving what was unexplained counts too."""
        return self.gain >= min(LEAST_GAIN, 1 - self.explained)


def fit_each(points: Array, ks: list[int], random: RandomState, seed_from: str | None) -> list[Fit]:
    """A fit for each of `ks`, from K-means's own seeds or from the cuts of a linkage."""
    if seed_from is None:
        return sweep(points, ks, random, _RESTARTS)
    # Loaded here, since most runs need no tree.
    from gpuclust.hierarchy.cut import cut_tree
    from gpuclust.hierarchy.linkage import linkage

    leaves = to_host(points[some_rows(points, _TREE_ROWS, random)])
    cuts = cut_tree(linkage(leaves, seed_from), n_clusters=ks)
    seeds = np.zeros((len(ks), ks[-1], points.shape[1]))
    for run, k in enumerate(ks):
        seeds[run, :k] = [leaves[cuts[:, run] == label].mean(axis=0) for label in range(k)]
    return fit_from_seeds(points, ks, seeds, random)


def fit_from_seeds(
    points: Array, ks: list[int], seeds: Array, random: RandomState, weights: Array | None = None
) -> list[Fit]:
    """Plain Lloyd to convergence for each of `ks`, from seeds (len(ks), max(ks), coordinates)."""
    job = KMeansJob(ks=tuple(ks), init=seeds, restarts=1, max_iter=MAX_ITER, tol=0.0, random=random)
    return fit(ArraySource(points, weights), job)


def sizes_of(result: Fit) -> Array:
    """The rows in each cluster."""
    return to_host(result.best.sums.counts[0])


def by_size(result: Fit) -> Array:
    """The clusters' numbers, largest first."""
    return np.argsort(-sizes_of(result), kind="stable")


def assess(
    points: Array, fits: list[Fit], widths: Sequence[int], random: RandomState
) -> list[Candidate]:
    """The evidence for each fit. `widths` has the number of coordinates of each feature."""
    ks = [len(result.best.centres) for result in fits]
    feature_of_coordinate = np.repeat(range(len(widths)), widths).tolist()
    shuffle_features = partial(shuffled, groups=feature_of_coordinate)
    of_shuffled = explained_by_chance(points, ks, random, shuffle_features, COPIES)
    # The copies get quicker fits than `fits`, so the table gets the same for the comparison.
    of_table = explained_by_chance(points, ks, random, _unchanged, copies=2).mean(axis=0)
    of_uniform = explained_by_chance(points, ks, random, uniform, COPIES)
    linked = _beats(of_table, of_shuffled)
    # Any column of 0 and 1 beats an even spread, so that test is for numbers alone.
    clumped = _beats(of_table, of_uniform) & (max(widths) == 1)

    stabilities = stability(points, fits, random, RESAMPLES)
    explained_shares = explained(fits)
    gains = np.diff(explained_shares, prepend=0)
    return [
        Candidate(
            centres=to_host(fits[i].best.centres)[by_size(fits[i])].astype(np.float32),
            explained=float(explained_shares[i]),
            gain=float(gains[i]),
            shuffled=float(of_shuffled[:, i].mean()),
            shares=sizes_of(fits[i])[by_size(fits[i])] / len(points),
            stability=stabilities[i][by_size(fits[i])],
            linked=bool(linked[i]),
            clumped=bool(clumped[i]),
        )
        for i in range(len(ks))
    ]


def _unchanged(X: Array) -> Draw:
    """The reference whose every copy is X itself."""
    return lambda random: X


def _beats(of_table: Array, of_copies: Array) -> Array:
    """For each k, whether clearly more is explained of the table than of its copies (copies, ks).

    Many columns keep every figure low, and many segments keep it high, so near 0 and 1 the
    margin shrinks.
    """
    by_chance = of_copies.mean(axis=0)
    margin = np.minimum(_MARGIN, np.minimum(by_chance, 1 - by_chance) / 3)
    noise = 3 * of_copies.std(axis=0, ddof=1)
    return of_table - by_chance > np.maximum(margin, noise) + _ROUNDING
