"""Costs between centroids: from their rounded forms, and afresh where those lie too close."""

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas import linkages
from gpuclust.formulas.linkages import TIE, Linkage
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.kernels.cpu.distances import fill, pairs
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.portable.centroids import differences, norms
from gpuclust.kernels.records import Centroids, Merges

_centroid_cost = traced(linkages.centroid_cost)
_centroid_error = traced(linkages.centroid_error)
_merged_spread = traced(linkages.merged_spread)
_ward_inverse_weight = traced(linkages.ward_inverse_weight)


def centroid_costs(centroids: Centroids, clusters: Array, candidates: Array) -> Array:
    squared = pairs(centroids.rounded, centroids.rounded, SQEUCLIDEAN, clusters, candidates)
    errors = centroids.errors.take(clusters)
    return _as_costs(squared, errors, centroids, clusters, candidates)


def centroid_matrix(centroids: Centroids, clusters: Array) -> Array:
    count = len(clusters)
    # The clusters often lie together, so an origin among them saves digits.
    rows = differences(centroids, clusters, clusters[count // 2 : count // 2 + 1])
    squared = np.empty((count, count))
    stack = rows[None]
    fill(stack, stack, SQEUCLIDEAN, squared[None])
    offsets = centroids.offsets.take(clusters, axis=0)
    errors = linkages.centroid_error(norms(rows), norms(offsets))
    return _as_costs(squared, errors, centroids, clusters, clusters.astype("int32")[None])


def _as_costs(
    squared: Array, errors: Array, centroids: Centroids, clusters: Array, candidates: Array
) -> Array:
    """Turn squared distances between centroids that are off by `errors` into costs, in place.

    `candidates` has a row for each cluster, or one for all.
    """
    # A centroid that is near enough to matter is off by about as much as the cluster's own.
    trusted_from = (2 * errors / TIE) ** 2
    centroids = _with_read_only_rows(centroids)
    clusters = read_only(clusters)
    candidates = read_only(candidates)

    def task(start: int, stop: int) -> None:
        _finish_costs(centroids, clusters, candidates, trusted_from, squared, start, stop)

    threads.run(task, threads.spans(len(clusters), 4 * squared.shape[1]))
    return squared


def _with_read_only_rows(centroids: Centroids) -> Centroids:
    """Of one type for Numba, whether or not the caller's rows can be written."""
    return centroids._replace(rows=read_only(centroids.rows))


@loop
def _finish_costs(
    centroids: Centroids,
    clusters: Array,
    candidates: Array,
    trusted_from: Array,
    values: Array,
    start: int,
    stop: int,
) -> None:
    rows = centroids.rows
    offsets = centroids.offsets
    spread = centroids.spread
    inverse_weight = centroids.inverse_weight
    for i in range(start, stop):
        a = clusters[i]
        listed = candidates[min(i, len(candidates) - 1)]
        for place in range(len(listed)):
            b = listed[place]
            if b < 0:
                continue
            squared = values[i, place]
            if squared < trusted_from[i]:
                squared = 0.0
                for j in range(rows.shape[1]):
                    gap = (rows[a, j] - rows[b, j]) + (offsets[a, j] - offsets[b, j])
                    squared += gap * gap
            values[i, place] = _centroid_cost(
                squared, spread[a], spread[b], inverse_weight[a], inverse_weight[b]
            )


def join_centroids(centroids: Centroids, method: Linkage, merges: Merges, weights: Array) -> None:
    centroids = _with_read_only_rows(centroids)
    _join_centroids(centroids, merges.kept, merges.gone, weights, method.averages)


@loop
def _join_centroids(
    centroids: Centroids, kept: Array, gone: Array, weights: Array, averages: bool
) -> None:
    rows = centroids.rows
    offsets = centroids.offsets
    spread = centroids.spread
    for t in range(len(kept)):
        a = kept[t]
        b = gone[t]
        total = weights[a] + weights[b]
        share = weights[b] / total
        squared = 0.0
        rounded_square = 0.0
        offset_square = 0.0
        for j in range(rows.shape[1]):
            step = (rows[b, j] - rows[a, j]) + (offsets[b, j] - offsets[a, j])
            offset = offsets[a, j] + share * step
            rounded = (rows[a, j] - centroids.origin[j]) + offset
            offsets[a, j] = offset
            centroids.rounded[a, j] = rounded
            squared += step * step
            rounded_square += rounded * rounded
            offset_square += offset * offset
        centroids.errors[a] = _centroid_error(np.sqrt(rounded_square), np.sqrt(offset_square))
        if averages:
            spread[a] = _merged_spread(spread[a], spread[b], squared, weights[a], weights[b])
        else:
            centroids.inverse_weight[a] = _ward_inverse_weight(total)
