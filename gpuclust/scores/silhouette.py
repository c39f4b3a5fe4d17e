"""The silhouette. That of one row is also called its silhouette width."""

import numpy as np
from numpy.typing import ArrayLike

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, as_array, like, move, namespace, to_host
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.backend.settings import check_count
from gpuclust.data.sampling import taken
from gpuclust.distance.rows import CheckedRows, read_rows
from gpuclust.formulas.metrics import MetricLike
from gpuclust.kmeans.geometry import GEOMETRIES
from gpuclust.scores import mean_distances
from gpuclust.scores.labelling import RandomStateLike, as_random, scored_labels
from gpuclust.scores.mean_distances import MeanDistances, order_by_cluster

_LEAST_SAMPLED = 5  # rows of each cluster, so that a small one still has a width


@beside_the_data
def silhouette_samples(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: MetricLike = "euclidean",
    backend: str = "auto",
    **options: object,
) -> Array:
    """The silhouette of each row: how much nearer it is to its own cluster than to the next.

    It is (b - a) / max(a, b), where a is the row's mean distance to the rest of its cluster and b
    that to the nearest other cluster. All pairs of rows are compared, but no matrix is kept.

    Parameters
    ----------
    X : array_like or sparse matrix of shape (n, d)
        The rows; or if `metric` is "precomputed", their distances (n, n).
    labels : array_like of shape (n,)
        Each row's cluster, as numbers or text, with 2 to n - 1 different values.
    metric : str or callable, default "euclidean"
        As for `cdist`, or "precomputed".
    backend : {"auto", "numpy", "cupy"}, default "auto"
        Where to compute. "auto" takes the GPU for data that is on it, and for large jobs.
    **options
        The metric's options, as for `cdist`.

    Returns
    -------
    float64 array of shape (n,)
        From -1, for a row in the wrong cluster, to 1. A row alone in its cluster has 0, and so
        has a row with the label -1 that is all zeros under cosine, or constant under correlation.
        It is the same kind of array as `X`.

    See Also
    --------
    silhouette_score : Their mean, or an estimate of it from a sample.

    Examples
    --------
    The first row is 1 from the rest of its cluster, and 10 from the other one.

    >>> from gpuclust import silhouette_samples
    >>> silhouette_samples([[0], [1], [10]], ["a", "a", "b"]).round(3).tolist()
    [0.9, 0.889, 0.0]
    """
    rows = read_rows([X], metric, options)
    clustered, codes, _ = _clustered(rows.X, labels, metric)
    found = widths(rows.taken(clustered), codes, np.arange(len(codes)), backend)
    xp = namespace(found)
    result = xp.zeros(len(rows.X))
    result[move(clustered, xp)] = found
    return like(result, X)


@beside_the_data
def silhouette_score(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: MetricLike = "euclidean",
    sample_size: int | None = None,
    random_state: RandomStateLike = None,
    backend: str = "auto",
    **options: object,
) -> float:
    """The mean silhouette of the rows: how well the clusters are separated.

    Parameters
    ----------
    X : array_like or sparse matrix of shape (n, d)
        The rows; or if `metric` is "precomputed", their distances (n, n).
    labels : array_like of shape (n,)
        Each row's cluster, as numbers or text, with 2 to n - 1 different values.
    metric : str or callable, default "euclidean"
        As for `cdist`, or "precomputed".
    sample_size : int, optional
        Estimate the score among about this many rows. Each cluster gives its share of them, but
        at least five if it has five, and counts in the mean by its true size. By default the score
        is exact. Its time grows with the square of n, but under "cosine" and "correlation" that
        of dense rows grows only with n times the clusters.
    random_state : int, numpy.random.RandomState or None, default None
        Draws the sample.
    backend : {"auto", "numpy", "cupy"}, default "auto"
        Where to compute. "auto" takes the GPU for data that is on it, and for large jobs.
    **options
        The metric's options, as for `cdist`.

    Returns
    -------
    float
        From -1 to 1. Higher is better, and values near 0 mean that the clusters overlap.

    See Also
    --------
    silhouette_samples : The silhouette of each row, and its definition.
    choose_k : Compares this and other scores over numbers of clusters.

    Examples
    --------
    >>> from gpuclust import silhouette_score
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> round(silhouette_score(X, [0, 0, 0, 1, 1, 1]), 3)
    0.866
    >>> round(silhouette_score(X, [0, 1, 0, 1, 0, 1]), 3)
    -0.105
    """
    rows = read_rows([X], metric, options)
    clustered, codes, sizes = _clustered(rows.X, labels, metric)
    most = len(codes) if sample_size is None else check_count("sample_size", sample_size)
    chosen = sample_by_cluster(codes, most, random_state)
    sampled_widths = to_host(widths(rows.taken(clustered), codes, chosen, backend))
    return mean_width(sampled_widths, codes[chosen], sizes)


def _clustered(rows: Array, labels: ArrayLike, metric: MetricLike) -> tuple[Array, Array, Array]:
    """The numbers of the rows that count, their labels as codes, and the clusters' sizes.

    Under cosine and correlation, K-means gives a row with no direction the label -1, and such a
    row does not count.
    """
    codes, sizes = scored_labels(labels, len(rows))
    if metric in ("cosine", "correlation"):
        unlabelled = to_host(as_array(labels)).ravel() == -1
        if unlabelled.any():
            lacks_direction = to_host(GEOMETRIES[str(metric)].lacks_direction(rows))
            (clustered,) = np.nonzero(~(unlabelled & lacks_direction))
            return clustered, *scored_labels(codes[clustered], len(clustered))
    return np.arange(len(rows)), codes, sizes


def mean_width(sampled_widths: Array, codes: Array, sizes: Array) -> float:
    """The mean of some rows' silhouettes, with each cluster counted by its whole size."""
    cluster_means = np.bincount(codes, sampled_widths) / np.bincount(codes)
    return float(np.average(cluster_means, weights=sizes))


def sample_by_cluster(codes: Array, most: int, random_state: RandomStateLike) -> Array:
    """About `most` row numbers, in order, with some from every cluster."""
    n = len(codes)
    if n <= most:
        return np.arange(n)
    sizes = np.bincount(codes)
    shares = np.rint(sizes * (most / n))
    quotas = np.minimum(np.maximum(shares, _LEAST_SAMPLED), sizes)
    generator = np.random.default_rng(as_random(random_state).randint(2**31))
    clusters = np.split(order_by_cluster(codes), sizes.cumsum()[:-1])
    drawn = [
        generator.choice(members, int(quota), replace=False)
        for members, quota in zip(clusters, quotas, strict=True)
    ]
    return np.sort(np.concatenate(drawn))


def widths(rows: CheckedRows, codes: Array, chosen: Array, backend: str) -> Array:
    """The silhouettes of the `chosen` rows among themselves. Every cluster has one of them."""
    codes = codes[chosen]
    if rows.metric is None:
        means = mean_distances.on_the_host(rows.X, chosen, codes, rows.name, rows.options)
        return widths_from_means(means, codes, np)
    with running_on(backend, rows.X, rows.work(len(chosen) ** 2)) as xp:
        prepared = rows.prepared(xp)  # all of them, so that any bad row is named
        sample = prepared._replace(sides=[taken(prepared.sides[0], chosen)])
        (X,), metric, _ = sample.in_precision("float64")
        return widths_from_means(mean_distances.by_kernels(X, codes, metric), codes, xp)


def widths_from_means(means: MeanDistances, codes: Array, xp: Namespace) -> Array:
    """The silhouettes, a slab of rows at a time. `codes` are on the host."""
    sizes = move(np.bincount(codes), xp)
    codes = move(codes, xp)
    out = xp.empty(len(codes))
    for slab in memory.slabs(xp, 24 * means.numbers_per_row + 96, len(codes)):
        table = means.of_slab(slab)
        cluster = codes[slab]
        row = xp.arange(len(cluster))
        size = sizes[cluster]
        to_own = table[cluster, row] * (size / xp.maximum(size - 1, 1))  # without the row itself
        table[cluster, row] = xp.inf
        to_next = table.min(axis=0)
        larger = xp.maximum(to_own, to_next)
        out[slab] = xp.where(size > 1, to_next - to_own, 0.0) / xp.where(larger > 0, larger, 1.0)
    return out
