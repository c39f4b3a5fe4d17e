"""The Calinski-Harabasz and Davies-Bouldin indices."""

import numpy as np
from numpy.typing import ArrayLike

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, to_host
from gpuclust.backend.by_label import add_by_label
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.data.sources import ArraySource
from gpuclust.data.sparse import any_rows
from gpuclust.distance.matrices import cdist
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.kmeans.measures import cluster_sums
from gpuclust.scores.labelling import scored_labels
from gpuclust.scores.squares import sum_of_squares


@beside_the_data
def calinski_harabasz_score(X: ArrayLike, labels: ArrayLike, *, backend: str = "auto") -> float:
    """The Calinski-Harabasz index: the variance between clusters over the variance within them.

    For n rows in k clusters it is BetweenSS / (k - 1) over WithinSS / (n - k). Higher is better.

    Parameters
    ----------
    X : array_like or sparse matrix of shape (n, d)
        The rows.
    labels : array_like of shape (n,)
        Each row's cluster, as numbers or text, with 2 to n - 1 different values.
    backend : {"auto", "numpy", "cupy"}, default "auto"
        Where to compute. "auto" takes the GPU for data that is on it, and for large jobs.

    Returns
    -------
    float
        The index. As in scikit-learn, it is 1 when WithinSS is 0.

    See Also
    --------
    sum_of_squares : WithinSS and BetweenSS themselves.
    davies_bouldin_score : Another index that takes one pass over the rows.
    silhouette_score : A score for any metric, which compares all pairs of rows.

    Examples
    --------
    >>> from gpuclust import calinski_harabasz_score
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> calinski_harabasz_score(X, [0, 0, 0, 1, 1, 1])
    150.0
    """
    rows = any_rows(X)
    codes, sizes = scored_labels(labels, len(rows))
    squares = sum_of_squares(rows, codes, backend=backend)
    within = float(squares.within.sum())
    if within == 0:
        return 1.0
    return variance_ratio(within, squares.between, len(rows), len(sizes))


def variance_ratio(within: float, between: float, n: int, k: int) -> float:
    """The Calinski-Harabasz index of n rows in k clusters, from their sums of squares."""
    return between / within * (n - k) / (k - 1)


@beside_the_data
def davies_bouldin_score(X: ArrayLike, labels: ArrayLike, *, backend: str = "auto") -> float:
    """The Davies-Bouldin index: how much each cluster overlaps its worst neighbour, on average.

    A cluster's radius is the mean distance from its rows to their mean. Two clusters overlap by
    the sum of their radii over the distance between their means. Lower is better.

    Parameters
    ----------
    X : array_like or sparse matrix of shape (n, d)
        The rows.
    labels : array_like of shape (n,)
        Each row's cluster, as numbers or text, with 2 to n - 1 different values.
    backend : {"auto", "numpy", "cupy"}, default "auto"
        Where to compute. "auto" takes the GPU for data that is on it, and for large jobs.

    Returns
    -------
    float
        The index, which is at least 0. As in scikit-learn, two clusters with the same mean are
        not compared.

    See Also
    --------
    calinski_harabasz_score : Another index that takes one pass over the rows.
    silhouette_score : A score for any metric, which compares all pairs of rows.

    Examples
    --------
    Both clusters have a radius of 1, and their means are 10 apart.

    >>> from gpuclust import davies_bouldin_score
    >>> davies_bouldin_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    0.2
    """
    rows = any_rows(X)
    codes, sizes = scored_labels(labels, len(rows))
    with running_on(backend, rows, len(rows) * kernels.values_per_row(rows) * len(sizes)) as xp:
        return davies_bouldin(ArraySource(move(rows, xp)), codes, sizes)


def davies_bouldin(source: ArraySource, codes: Array, sizes: Array) -> float:
    """The index for dense or sparse rows, given int32 `codes` and `sizes` on the host."""
    xp = source.xp
    k = len(sizes)
    radii, means = _radii_and_means(source, move(codes, xp), move(sizes, xp))
    worst = xp.empty(k)
    for tile in memory.tiles(xp, 32 * k, k):
        gaps = cdist(means[tile], means, backend="numpy" if xp is np else "cupy")
        overlaps = (radii[tile, None] + radii) / xp.where(gaps > 0, gaps, xp.inf)
        worst[tile] = overlaps.max(axis=1)
    return float(to_host(worst).mean())


def _radii_and_means(source: ArraySource, codes: Array, sizes: Array) -> tuple[Array, Array]:
    """Each cluster's radius, and its mean about some origin."""
    source.extent.check_power(2)
    if source.dtype == np.float64 and not source.sparse:
        # Far from the origin, a mean would round by more than a tight cluster's radius can bear.
        source = ArraySource(source.X - source.X[0])
    means = cluster_sums(source, codes, len(sizes)).means()
    (squares,) = kernels.own_distances(source.X, means, codes[None], SQEUCLIDEAN)
    return add_by_label(source.xp.sqrt(squares), codes, len(sizes)) / sizes, means[0]
