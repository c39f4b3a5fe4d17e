"""The clusterings under comparison, one for each k."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, move, to_host
from gpuclust.data.sources import ArraySource
from gpuclust.hierarchy.cut import checked_tree, cut_tree
from gpuclust.kmeans.fit import Fit
from gpuclust.kmeans.measures import assign, sums_of_squares
from gpuclust.selection.examined import ExaminedRows
from gpuclust.selection.sweep import labels_of, sweep, withinss


@dataclass(frozen=True, eq=False)
class Candidate:
    """A clustering into k clusters. The sums are of all `n` rows that count.

    Under a metric that has no mean they are sums of distances, and not of squares.
    """

    k: int
    labels: Array  # of the examined rows, on the host
    within: float  # WithinSS
    total: float  # TotalSS
    n: int
    fit: Fit | None  # of K-means
    medoids: Array | None = None  # of K-medoids, as places among the examined rows


class CandidateMaker(Protocol):
    """A way to make candidates."""

    def candidates(self, ks: Sequence[int], earlier: Sequence[Candidate]) -> list[Candidate]:
        """One for each of the rising `ks`, and any of the `earlier` that had to be made again."""


@dataclass(frozen=True)
class KMeansCandidates:
    """Candidates from a sweep of K-means over all rows."""

    examined: ExaminedRows
    restarts: int
    random: RandomState

    def candidates(self, ks: Sequence[int], earlier: Sequence[Candidate]) -> list[Candidate]:
        known = {candidate.k: candidate.fit for candidate in earlier if candidate.fit is not None}
        fits = sweep(
            self.examined.source,
            ks,
            self.random,
            self.restarts,
            metric=self.examined.metric,
            labelled=not (self.examined.is_sample or self.examined.source.remote),
            among=list(known.values()),
        )
        by_k = {len(fit.best.centres): fit for fit in fits}
        return [self._candidate(k, fit) for k, fit in by_k.items() if fit is not known.get(k)]

    def _candidate(self, k: int, fit: Fit) -> Candidate:
        if fit.labels is None:
            centres = to_host(fit.best.centres)
            labels = to_host(assign(ArraySource(self.examined.X), centres, self.examined.metric))
        else:
            labels = labels_of(fit)[self.examined.numbers]
        sizes = to_host(fit.best.sums.counts[0])[:k]
        within = withinss(fit)
        if self.examined.metric in ("cosine", "correlation"):
            # m unit rows with the sum s cost m - |s|, and have the sum of squares m - |s|^2 / m.
            costs = fit.best.within
            within = float((costs * (2 - costs / np.maximum(sizes, 1))).sum())
        return Candidate(k, labels, within, fit.total, int(sizes.sum()), fit)


@dataclass(frozen=True)
class TreeCandidates:
    """Candidates from the cuts of a tree of the examined rows."""

    examined: ExaminedRows
    tree: ArrayLike

    def candidates(self, ks: Sequence[int], earlier: Sequence[Candidate]) -> list[Candidate]:
        source = ArraySource(self.examined.X)
        n = source.shape[0]
        candidates = []
        for k, labels in zip(ks, cuts_of(self.tree, ks, n), strict=True):
            within, total = sums_of_squares(source, move(labels.astype("int32"), source.xp), k)
            candidates.append(Candidate(k, labels, float(within.sum()), total, n, fit=None))
        return candidates


def cuts_of(tree: ArrayLike, ks: Sequence[int], n: int) -> Array:
    """The labels (len(ks), n) on the host, for a tree that must have n leaves."""
    leaves = len(checked_tree(tree)[1]) + 1
    if leaves != n:
        raise ValueError(f"The tree has {leaves:,} leaves, but X has {n:,} rows.")
    return to_host(cut_tree(tree, ks)).T
