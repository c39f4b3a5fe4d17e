"""Distances between clusters of sparse rows, from the two steps of `sparse_distances`."""

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.portable.groups import pool_listed_by, pool_tiles_by
from gpuclust.kernels.portable.sparse_rows import SparseRows, values_per_row
from gpuclust.kernels.portable.sparse_searches import distance_tile, pairs
from gpuclust.kernels.records import Groups


def sparse_group_fill(
    X: SparseRows, metric: Metric, method: Linkage, first: Groups, second: Groups
) -> Array:
    """`group_fill` for sparse rows."""

    def distances(rows: Array, columns: Array) -> Array:
        return distance_tile(X.take(rows), X.take(columns), metric)

    return pool_tiles_by(distances, values_per_row(X), method, first, second)


def sparse_group_pairs(
    X: SparseRows, metric: Metric, method: Linkage, groups: Groups, i: Array, j: Array
) -> Array:
    """`group_pairs` for sparse rows."""

    def distances(rows: Array, others: Array) -> Array:
        ranks = pairs(X, X, metric, rows, others.astype("int32")[:, None])[:, 0]
        return metric.finish(namespace(X), ranks, X.width, metric.power)

    return pool_listed_by(distances, 0, method, groups, i, j)
