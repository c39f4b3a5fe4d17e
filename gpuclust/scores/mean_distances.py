"""The mean distance from each row to each cluster, which is all that a silhouette needs."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.data.precomputed import checked_matrix
from gpuclust.distance.gaps import refuse_gaps
from gpuclust.distance.handoff import scipy_distances, with_estimate
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.metrics import Metric, MetricLike
from gpuclust.kernels.records import Groups


class MeanDistances(NamedTuple):
    """A way to get the means for a slab of rows. A row's own cluster counts its 0 to itself."""

    of_slab: Callable[[slice], Array]  # gives (k, rows)
    numbers_per_row: int  # that it works with


def order_by_cluster(codes: Array) -> Array:
    """The row numbers, cluster by cluster."""
    narrow = codes.astype(np.min_scalar_type(codes.max()))  # which NumPy sorts in linear time
    return np.argsort(narrow, kind="stable")


def by_kernels(X: Array, codes: Array, metric: Metric) -> MeanDistances:
    """For prepared float64 rows: average linkage between the clusters and single rows."""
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
