"""The clusterings under comparison, one for each k, and their scores."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.data.sources import ArraySource, RowSource
from gpuclust.hierarchy.cut import cut_tree
from gpuclust.kmeans.fit import Fit, assign
from gpuclust.scores.indices import davies_bouldin_score, variance_ratio
from gpuclust.scores.silhouette import silhouette_score
from gpuclust.scores.squares import sum_of_squares
from gpuclust.selection.sweep import sweep, withinss


class Level(NamedTuple):
    k: int
    labels: np.ndarray
    within: float
    total: float
    fit: Fit | None  # None for the cut of a tree


class Scores(NamedTuple):
    silhouette: float = np.nan
    calinski_harabasz: float = np.nan
    davies_bouldin: float = np.nan


# Given more values of k and the levels so far, the levels for those values.
Method = Callable[[Sequence[int], Sequence[Level]], list[Level]]


def by_kmeans(
    X: Array, restarts: int, random: np.random.RandomState, whole: RowSource | None = None
) -> Method:
    """If X is a sample of `whole`, the fits are of all rows and the labels of the sample."""

    def labels(fit: Fit) -> np.ndarray:
        if whole is None:
            return to_host(fit.labels)
        return to_host(assign(ArraySource(X), to_host(fit.best.centres)))

    def levels(ks: Sequence[int], earlier: Sequence[Level]) -> list[Level]:
        after = earlier[-1].fit if earlier else None
        fits = sweep(X if whole is None else whole, ks, random, restarts, after=after)
        return [
            Level(k, labels(fit), withinss(fit), fit.total, fit)
            for k, fit in zip(ks, fits, strict=True)
        ]

    return levels


def by_cutting(X: Array, tree: Any) -> Method:
    def level(k: int) -> Level:
        labels = cut_tree(tree, k)[:, 0]
        if len(labels) != len(X):
            raise ValueError(f"The tree has {len(labels):,} leaves, but X has {len(X):,} rows.")
        squares = sum_of_squares(X, labels)
        return Level(k, labels, float(squares.within.sum()), squares.total, None)

    return lambda ks, earlier: [level(k) for k in ks]


def scores_of(X: Array, n: int, level: Level, sample_size: int | None, seed: int) -> Scores:
    """X is all `n` rows, or the sample of them that the level has labels for."""
    found = int(np.count_nonzero(np.bincount(level.labels)))  # below k if X has few distinct rows
    if not 1 < found < len(X):
        return Scores()
    between = level.total - level.within
    clusters = found if n == len(X) else level.k
    return Scores(
        silhouette_score(X, level.labels, sample_size=sample_size, random_state=seed),
        variance_ratio(level.within, between, n, clusters) if level.within else np.inf,
        davies_bouldin_score(X, level.labels),
    )
