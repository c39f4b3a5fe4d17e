"""The clusterings under comparison, one for each k, and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, to_host
from gpuclust.data.sources import ArraySource, RowSource
from gpuclust.hierarchy.cut import cut_tree
from gpuclust.kmeans.fit import Fit
from gpuclust.kmeans.measures import assign
from gpuclust.scores.indices import davies_bouldin_score, variance_ratio
from gpuclust.scores.silhouette import silhouette_score
from gpuclust.scores.squares import sum_of_squares
from gpuclust.selection.sweep import labels_of, sweep, withinss

_OUTLIER_SHARE = 0.02  # of the mean cluster size: a smaller cluster is a few outliers


class ExaminedRows(NamedTuple):
    """The rows behind the scores and the test for structure: all rows, or a sample of them."""

    X: Array
    source: RowSource  # of all rows

    @property
    def is_sample(self) -> bool:
        return len(self.X) < self.source.shape[0]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A clustering into k clusters. The sums of squares are of all rows."""

    k: int
    labels: Array  # of the examined rows, on the host
    within: float  # WithinSS
    total: float  # TotalSS
    fit: Fit | None  # None for the cut of a tree

    @property
    def outlying_rows(self) -> Array:
        """Whether each row is in a cluster of a few outliers."""
        return self._outlying_clusters()[self.labels]

    @property
    def n_proper_clusters(self) -> int:
        """The number of clusters that are more than a few outliers."""
        return int(np.count_nonzero(~self._outlying_clusters()))

    def _outlying_clusters(self) -> Array:
        least_size = max(2, _OUTLIER_SHARE * len(self.labels) / self.k)
        return np.bincount(self.labels) < least_size


class CandidateMaker(Protocol):
    """A way to make candidates."""

    def candidates(self, ks: Sequence[int], previous: Candidate | None) -> list[Candidate]:
        """One for each of the rising `ks`. `previous` has the largest k so far."""


@dataclass(frozen=True)
class KMeansCandidates:
    """Candidates from a sweep of K-means over all rows."""

    examined: ExaminedRows
    restarts: int
    random: RandomState

    def candidates(self, ks: Sequence[int], previous: Candidate | None) -> list[Candidate]:
        all_rows = self.examined.source if self.examined.is_sample else self.examined.X
        after = None if previous is None else previous.fit
        fits = sweep(all_rows, ks, self.random, self.restarts, after=after)
        return [
            Candidate(k, self._labels(fit), withinss(fit), fit.total, fit)
            for k, fit in zip(ks, fits, strict=True)
        ]

    def _labels(self, fit: Fit) -> Array:
        if self.examined.is_sample:
            return to_host(assign(ArraySource(self.examined.X), to_host(fit.best.centres)))
        return labels_of(fit)


@dataclass(frozen=True)
class TreeCandidates:
    """Candidates from the cuts of a tree of the rows of X."""

    X: Array
    tree: ArrayLike

    def candidates(self, ks: Sequence[int], previous: Candidate | None) -> list[Candidate]:
        return [self._cut(k) for k in ks]

    def _cut(self, k: int) -> Candidate:
        labels = cut_tree(self.tree, k)[:, 0]
        if len(labels) != len(self.X):
            raise ValueError(
                f"The tree has {len(labels):,} leaves, but X has {len(self.X):,} rows."
            )
        squares = sum_of_squares(self.X, labels)
        return Candidate(k, labels, float(squares.within.sum()), squares.total, fit=None)


class Scores(NamedTuple):
    """The scores of a candidate. One that is undefined, as at k=1, is NaN."""

    silhouette: float = np.nan
    calinski_harabasz: float = np.nan
    davies_bouldin: float = np.nan


def scores_of(
    candidate: Candidate, examined: ExaminedRows, sample_size: int | None, seed: int
) -> Scores:
    """Score a candidate. `sample_size` and `seed` say how its silhouette is sampled."""
    labels = candidate.labels
    found = int(np.count_nonzero(np.bincount(labels)))  # below k if X has few distinct rows
    if not 1 < found < len(examined.X):
        return Scores()
    if candidate.within == 0:
        ratio = np.inf
    else:
        between = candidate.total - candidate.within
        clusters = candidate.k if examined.is_sample else found  # a sample may miss a cluster
        ratio = variance_ratio(candidate.within, between, examined.source.shape[0], clusters)
    return Scores(
        silhouette=silhouette_score(examined.X, labels, sample_size=sample_size, random_state=seed),
        calinski_harabasz=ratio,
        davies_bouldin=davies_bouldin_score(examined.X, labels),
    )
