"""The verdict on whether a clustering stands for groups."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array, to_host
from gpuclust.backend.settings import config
from gpuclust.data.sampling import row_numbers
from gpuclust.scores.silhouette import silhouette_samples
from gpuclust.selection.evidence import clouds
from gpuclust.selection.evidence.dips import Dip, held_out_dip
from gpuclust.selection.evidence.sketch import Sketch
from gpuclust.selection.outliers import count_proper, proper_clusters

Level: TypeAlias = Literal["clear", "weak", "none"]

_TIGHT = 0.7  # the silhouette from which Kaufman and Rousseeuw call a structure strong


class Evidence(NamedTuple):
    """How strong the evidence for groups is, and a clause that says why."""

    level: Level
    reason: str


def weigh_evidence(sketch: Sketch, labels: Array, random: RandomState) -> Evidence:
    """The evidence for the clusters of `labels`, which are those of the rows that were sketched.

    It is clear if there is space between groups, and weak if they overlap but are more than slices
    of one cloud. Clusters of a few outliers are left out.
    """
    n_islands = count_proper(sketch.islands)
    if n_islands > 1:
        return Evidence("clear", f"empty space parts the rows into {n_islands} islands")
    inliers, labels = _inliers(to_host(labels)[sketch.numbers])
    if not labels.any():
        return Evidence("none", "all rows but a few outliers are in one cluster")
    k = int(labels.max()) + 1
    with config(backend="numpy"):
        dip = _dip(sketch.dithered[inliers], labels, k, random)
        if dip.is_likely:
            reason = f"rows are only {dip.density:.0%} as dense between clusters as inside them"
            if dip.is_clear:
                return Evidence("clear", reason)
            return Evidence("weak", f"{reason}, but too few to be sure of that")

        some = row_numbers(len(labels), clouds.MOST_ROWS, random)
        X = sketch.dithered[inliers][some]
        comparison = clouds.compare(X, clouds.correlated_clouds(X, random), k, random)
        if comparison.is_tighter:
            return Evidence("weak", f"the clusters overlap, but {_explain(comparison)}")
        # A dither or a shuffle hides groups that differ in one column of few values, or few rows.
        if _are_tight(sketch.exact[inliers][some], labels[some]):
            return Evidence("weak", f"each cluster has a silhouette above {_TIGHT}")
    return Evidence(
        "none", f"rows do not thin out between the clusters, which {_explain(comparison)}"
    )


def weigh_with_categories(
    X: Array, labels: Array, widths: Sequence[int], random: RandomState
) -> Evidence:
    """`weigh_evidence` for features that take `widths` columns each, as a category's dummies do.

    A category parts the rows by its nature, so it counts only if it goes with other features.
    """
    width_of_column = np.repeat(widths, widths)
    is_number = width_of_column == 1
    if is_number.all():
        return weigh_evidence(Sketch(X, random), labels, random)
    some = row_numbers(len(X), clouds.MOST_ROWS, random)
    X = to_host(X)
    if is_number.any():
        numbers = np.ascontiguousarray(X[:, is_number])
        evidence = weigh_evidence(Sketch(numbers, random), labels, random)
        if evidence.level != "none":
            return evidence

    # The numbers stay together, since their correlations are no sign of groups.
    groups = np.where(is_number, -1, np.repeat(range(len(widths)), widths))
    copies = clouds.shuffled_clouds(X[some], groups.tolist(), random)
    with config(backend="numpy"):
        comparison = clouds.compare(X[some], copies, count_proper(to_host(labels)) or 1, random)
    if comparison.is_tighter:
        level: Level = "clear" if _are_tight(X[some], to_host(labels)[some]) else "weak"
        return Evidence(level, f"the categories go together: the clusters {_explain(comparison)}")
    return Evidence("none", f"the clusters {_explain(comparison)}")


def _dip(X: Array, labels: Array, k: int, random: RandomState) -> Dip:
    """The dip in all columns; or else in the one that the clusters divide, if there is one.

    Clouds keep each column's values, so only a dip shows groups that differ in one column, and the
    noise of the others would blur it.
    """
    dip = held_out_dip(X, k, random)
    if dip.is_likely or X.shape[1] == 1:
        return dip
    means = np.array([X[labels == label].mean(axis=0) for label in range(k)])
    between = np.bincount(labels) @ (means - X.mean(axis=0)) ** 2  # BetweenSS of each column
    column = np.argmax(between)
    if between[column] <= between.sum() / 2:
        return dip
    return held_out_dip(np.ascontiguousarray(X[:, column, None]), k, random)


def _inliers(labels: Array) -> tuple[Array, Array]:
    """Which rows are in proper clusters, and those rows' labels numbered afresh."""
    inliers = proper_clusters(labels)[labels]
    return inliers, np.unique(labels[inliers], return_inverse=True)[1]


def _are_tight(X: Array, labels: Array) -> bool:
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < len(X):
        return False
    return bool((np.bincount(labels, silhouette_samples(X, labels)) > _TIGHT * sizes).all())


def _explain(comparison: clouds.Comparison) -> str:
    relation = "against" if comparison.is_tighter else "not clearly above the"
    return (
        f"explain {comparison.explained:.0%} of the spread in a sample, {relation} "
        f"{comparison.explained_in_clouds:.0%} for a single cloud with the same columns"
    )
