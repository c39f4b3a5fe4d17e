"""The mean distance from each row to each cluster, which is all that a silhouette needs."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Compound, move, namespace, to_host
from gpuclust.data.precomputed import checked_matrix
from gpuclust.data.sources import ArraySource
from gpuclust.distance.gaps import refuse_gaps
from gpuclust.distance.handoff import scipy_distances, with_estimate
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.metrics import Metric, MetricLike
from gpuclust.kernels.records import Groups
from gpuclust.kmeans.measures import cluster_sums


class MeanDistances(NamedTuple):
    """A way to get the means for a slab of rows. A row's own cluster counts its 0 to itself."""

    of_slab: Callable[[slice], Array]  # gives (k, rows)
    numbers_per_row: int  # that it works with


def order_by_cluster(codes: Array) -> Array:
    """The row numbers, cluster by cluster."""
    narrow = codes.astype(np.min_scalar_type(codes.max()))  # which NumPy sorts in linear time
    return np.argsort(narrow, kind="stable")


def by_kernels(X: Array, codes: Array, metric: Metric) -> MeanDistances:
    """For prepared float64 rows."""
    if isinstance(X, Compound):
        return _by_pooling(X, codes, metric)
    if metric.unit_length and metric.linear:
        return _by_centroids(X, codes, metric)
    n, d = X.shape
    numbers = n * (d + int(codes.max()) + kernels.MOST_SPARE_LINES)
    if namespace(X) is np and memory.fits(np, 8 * numbers):
        return _by_sums(X, codes, metric)
    return _by_pooling(X, codes, metric)


def _by_centroids(X: Array, codes: Array, metric: Metric) -> MeanDistances:
    """For unit rows. The mean square to a cluster is that to its centroid, plus its variance."""
    xp = namespace(X)
    sizes = np.bincount(codes)
    labels = move(codes.astype("int32"), xp)
    centroids = cluster_sums(ArraySource(X), labels, len(sizes)).means()
    (scatter,) = kernels.scatter(X, None, labels[None], centroids)
    spreads = metric.finish(xp, scatter / move(sizes, xp), X.shape[1], metric.power)

    def of_slab(slab: slice) -> Array:
        rows = X[None, slab]
        to_centroids = xp.empty((1, rows.shape[1], len(sizes)))
        kernels.fill(rows, centroids, metric, to_centroids)
        return xp.ascontiguousarray((to_centroids[0] + spreads).T)

    return MeanDistances(of_slab, len(sizes))


def _by_sums(X: Array, codes: Array, metric: Metric) -> MeanDistances:
    """On the host. Keeping the sums of all rows at once halves the distances to compute."""
    sizes = np.bincount(codes)
    order = order_by_cluster(codes)
    sums = kernels.distance_sums(X.take(order, axis=0), metric, sizes)
    places = order.argsort()
    return MeanDistances(lambda slab: sums[:, places[slab]] / sizes[:, None], len(sizes))


def _by_pooling(X: Array, codes: Array, metric: Metric) -> MeanDistances:
    """Average linkage between the clusters and single rows."""
    xp = namespace(X)
    n = len(X)
    sizes = np.bincount(codes)
    clusters = Groups(
        members=move(order_by_cluster(codes), xp),
        shares=move(np.repeat(1 / sizes, sizes), xp),
        starts=move(sizes.cumsum() - sizes, xp),
        sizes=move(sizes, xp),
    )
    singles = Groups(
        members=xp.arange(n), shares=xp.ones(n), starts=xp.arange(n), sizes=xp.ones(n, "int64")
    )

    def of_slab(slab: slice) -> Array:
        return kernels.group_fill(X, metric, LINKAGES["average"], clusters, singles.take(slab))

    return MeanDistances(of_slab, len(sizes))


def from_matrix(matrix: Array, codes: Array) -> MeanDistances:
    """For a symmetric matrix of distances on the host, which is read once and in order."""
    sizes = np.bincount(codes)

    def of_slab(slab: slice) -> Array:
        sums = np.zeros((len(sizes), slab.stop - slab.start))
        of_cluster = list(sums)
        for code, distances in zip(codes.tolist(), matrix[:, slab], strict=True):
            of_cluster[code] += distances
        return sums / sizes[:, None]

    return MeanDistances(of_slab, len(sizes))


def on_the_host(
    X: Array, chosen: Array, codes: Array, name: MetricLike, options: Mapping[str, object]
) -> MeanDistances:
    """For the `chosen` rows, which have these `codes`, by given distances or by SciPy's."""
    X = to_host(X)
    sizes = np.bincount(codes)
    starts = sizes.cumsum() - sizes
    members = chosen[order_by_cluster(codes)]
    if name == "precomputed":
        X = checked_matrix(X)
    else:
        refuse_gaps(X, "X")
        X = X.astype("float64", copy=False)
        options = with_estimate(X, name, options)

    def of_slab(slab: slice) -> Array:
        if name == "precomputed":
            distances = X[np.ix_(chosen[slab], members)].astype("float64", copy=False)
        else:
            distances = _finite_distances(X, chosen[slab], members, name, options)
        return (np.add.reduceat(distances, starts, axis=1) / sizes).T

    return MeanDistances(of_slab, len(members))


def _finite_distances(
    X: Array, rows: Array, columns: Array, name: MetricLike, options: Mapping[str, object]
) -> Array:
    distances = scipy_distances(X[rows], X[columns], name, options)
    undefined = np.argwhere(~np.isfinite(distances))
    if len(undefined):
        i, j = undefined[0]
        raise ValueError(
            f"The metric {name!r} gives no finite distance between rows {rows[i]} and {columns[j]}."
        )
    return distances
