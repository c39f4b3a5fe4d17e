"""K-means for each number of segments, and how much each explains and how stable it is."""

from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array, to_host
from gpuclust.data.sampling import some_rows
from gpuclust.data.sources import ArraySource
from gpuclust.kmeans.fit import MAX_ITER, Fit, KMeansJob, fit
from gpuclust.selection.evidence.weighing import Evidence
from gpuclust.selection.stability import stability
from gpuclust.selection.sweep import explained, sweep

LEAST_GAIN = 0.05  # of TotalSS, that one more segment must explain
STABLE = 0.75  # the Jaccard index from which a segment counts as stable
RESAMPLES = 20

_TREE_ROWS = 5000
_RESTARTS = 3  # each is refined


@dataclass(frozen=True)
class Candidate:
    """What one number of segments gave.

    Attributes:
        centres: Those of its segments, largest first, in float32.
        shares: Each segment's share of the rows.
        explained: BetweenSS / TotalSS.
        gain: What that adds to the figure for one segment fewer.
        stability: Each segment's mean Jaccard index under resampling.
        skippers: The segment of those who skipped most questions, if they are set apart.
        evidence: Whether the segments are groups. None if the choice did not need the test.
    """

    centres: Array
    shares: Array
    explained: float
    gain: float
    stability: Array
    skippers: int | None = None
    evidence: Evidence | None = None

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
    def fitted_centres(self) -> Array:
        """The centres that K-means found, so without that of the skippers."""
        return self.centres if self.skippers is None else np.delete(self.centres, self.skippers, 0)

    @property
    def halves_the_rest(self) -> bool:
        """Whether it explains half of what one segment fewer left unexplained."""
        return self.gain >= 1 - self.explained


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


def assess(points: Array, fits: list[Fit], random: RandomState) -> list[Candidate]:
    """The figures for each fit."""
    stabilities = stability(points, fits, random, RESAMPLES)
    explained_shares = explained(fits)
    gains = np.diff(explained_shares, prepend=0)
    candidates = []
    for i, result in enumerate(fits):
        sizes = to_host(result.best.sums.counts[0])
        by_size = np.argsort(-sizes, kind="stable")
        candidate = Candidate(
            centres=to_host(result.best.centres)[by_size].astype(np.float32),
            shares=sizes[by_size] / len(points),
            explained=float(explained_shares[i]),
            gain=float(gains[i]),
            stability=stabilities[i][by_size],
        )
        candidates.append(candidate)
    return candidates
