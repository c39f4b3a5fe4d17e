"""The Calinski-Harabasz and Davies-Bouldin indices."""

from typing import Any

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.backend.by_label import add_by_label
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.data.checks import as_rows
from gpuclust.data.sources import ArraySource
from gpuclust.distance.matrices import cdist
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.scores.labelling import scored_labels
from gpuclust.scores.squares import cluster_sums, sum_of_squares


@beside_the_data
def calinski_harabasz_score(X: Any, labels: Any, *, backend: str = "auto") -> float:
    """BetweenSS / (k - 1) over WithinSS / (n - k). Higher is better.

    As in scikit-learn, it is 1 when WithinSS is 0.

    Parameters
    ----------
    X : array of shape (n, d)
    labels : array of shape (n,)
        Numbers or text, with 2 to n - 1 different values.
    backend : {"auto", "numpy", "cupy"}
    """
    rows = as_rows(X)
    codes, sizes = scored_labels(labels, len(rows))
    squares = sum_of_squares(rows, codes, backend=backend)
    within = float(squares.within.sum())
    return variance_ratio(within, squares.between, len(rows), len(sizes)) if within else 1.0


def variance_ratio(within: float, between: float, n: int, k: int) -> float:
    return between / within * (n - k) / (k - 1)


@beside_the_data
def davies_bouldin_score(X: Any, labels: Any, *, backend: str = "auto") -> float:
    """The mean over clusters of the worst ratio of two radii to the gap between their means.

    A radius is the rows' mean distance from their mean. Lower is better. As in scikit-learn, two
    clusters with the same mean are not compared. The parameters are those of
    `calinski_harabasz_score`.
    """
    rows = as_rows(X)
    codes, sizes = scored_labels(labels, len(rows))
    with running_on(backend, rows, rows.size * len(sizes)) as xp:
        radii, means = _radii_and_means(move(rows, xp), move(codes, xp), len(sizes))
        radii, worst = radii / move(sizes, xp), xp.empty(len(sizes))
        for tile in memory.tiles(xp, 32 * len(sizes), len(sizes)):
            gaps = cdist(means[tile], means, backend="numpy" if xp is np else "cupy")
            worst[tile] = ((radii[tile, None] + radii) / xp.where(gaps > 0, gaps, xp.inf)).max(1)
        return float(to_host(worst).mean())


def _radii_and_means(X: Array, codes: Array, k: int) -> tuple[Array, Array]:
    """Each cluster's sum of distances to its mean, and the means.

    Float64 rows are taken from the first, as means far from the origin would round by more than
    the clusters' spread can bear.
    """
    xp = namespace(X)
    source = ArraySource(X)
    source.extent.check_power(2)
    if X.dtype == np.float64:
        source = ArraySource(X := X - X[0])
    means = cluster_sums(source, codes[None], k).means()[0]
    squares = kernels.pairs(X, means, SQEUCLIDEAN, xp.arange(len(X)), codes[:, None])
    radii = add_by_label(xp.sqrt(squares[:, 0]), codes, k)
    return radii, means
