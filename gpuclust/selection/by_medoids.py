"""The candidates and their scores under a metric that has no mean.

The sum of the distances to the medoids takes the place of WithinSS. An elbow is a ratio of slopes
on logarithmic axes, so it does not matter that these distances are not squared.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array
from gpuclust.backend.by_label import least_by_label
from gpuclust.medoids.assignment import Assignment
from gpuclust.medoids.distances import Distances
from gpuclust.medoids.fit import best_of_runs
from gpuclust.medoids.search import from_medoids
from gpuclust.medoids.swaps import sums_by_cluster
from gpuclust.scores.mean_distances import MeanDistances
from gpuclust.scores.silhouette import widths_from_means
from gpuclust.selection.candidates import Candidate, cuts_of
from gpuclust.selection.scoring import Scores


@dataclass(frozen=True)
class MedoidCandidates:
    """Candidates from K-medoids of the examined rows. The objective never rises with k."""

    distances: Distances
    restarts: int
    random: RandomState

    def candidates(self, ks: Sequence[int], earlier: Sequence[Candidate]) -> list[Candidate]:
        weights = np.ones(self.distances.n)
        by_k = {candidate.k: candidate for candidate in earlier}
        for k in ks:
            best = best_of_runs(k, self.restarts, weights, self.distances, self.random)
            by_k[k] = _candidate(best, by_k.get(1))
        for smaller, k in pairwise(sorted(by_k)):
            if by_k[k].within > by_k[smaller].within:
                by_k[k] = _candidate(self._grown(by_k[smaller], k, weights), by_k[1])
        return [candidate for candidate in by_k.values() if candidate not in earlier]

    def _grown(self, smaller: Candidate, k: int, weights: Array) -> Assignment:
        """A fit that starts from the medoids of a smaller one, and so beats it."""
        assert smaller.medoids is not None
        others = np.setdiff1d(np.arange(self.distances.n), smaller.medoids)
        return from_medoids(np.append(smaller.medoids, others)[:k], weights, self.distances)


def _candidate(fit: Assignment, one_cluster: Candidate | None) -> Candidate:
    total = fit.objective if one_cluster is None else one_cluster.within
    labels = fit.rows.labels
    return Candidate(len(fit.medoids), labels, fit.objective, total, len(labels), None, fit.medoids)


@dataclass(frozen=True)
class CutCandidates:
    """Candidates from the cuts of a tree of n rows, of which those with these `numbers` count."""

    distances: Distances
    tree: ArrayLike
    numbers: Array
    n: int

    def candidates(self, ks: Sequence[int], earlier: Sequence[Candidate]) -> list[Candidate]:
        total = self._objective(np.zeros(self.distances.n, "int32"))
        cuts = cuts_of(self.tree, ks, self.n)[:, self.numbers]
        return [
            Candidate(k, labels, self._objective(labels), total, len(labels), fit=None)
            for k, labels in zip(ks, cuts, strict=True)
        ]

    def _objective(self, labels: Array) -> float:
        """The sum of the distances to each cluster's own medoid."""
        codes = _codes(labels)
        to_own_cluster = np.empty(len(codes))
        for slab in memory.slabs(np, 16 * (int(codes.max()) + 2), len(codes)):
            sums = sums_by_cluster(codes, np.arange(slab.start, slab.stop), self.distances)
            to_own_cluster[slab] = sums[codes[slab], np.arange(sums.shape[1])]
        return float(least_by_label(to_own_cluster, codes, codes.max() + 1).sum())


def silhouette_of(distances: Distances, candidate: Candidate) -> Scores:
    """The one score that needs no means."""
    codes = _codes(candidate.labels)
    sizes = np.bincount(codes)
    if not 1 < len(sizes) < len(codes):
        return Scores()

    def of_slab(slab: slice) -> Array:
        return sums_by_cluster(codes, np.arange(slab.start, slab.stop), distances) / sizes[:, None]

    return Scores(float(widths_from_means(MeanDistances(of_slab, len(sizes)), codes, np).mean()))


def _codes(labels: Array) -> Array:
    """The labels, numbered afresh so that no cluster is empty."""
    return np.unique(labels, return_inverse=True)[1].astype("int32")
