"""Costs and merges of clusters that are kept as centroids."""

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import (
    Linkage,
    centroid_cost,
    centroid_error,
    merged_spread,
    ward_inverse_weight,
)
from gpuclust.kernels.records import Centroids, Merges, Shortlist


def centroid_costs(centroids: Centroids, clusters: Array, candidates: Array) -> Array:
    """The costs from `clusters` (q,) to the int32 `candidates` (q, c), to a relative `TIE`.

    They are infinite where a candidate is -1.
    """
    xp = namespace(clusters)
    costs = xp.full(candidates.shape, xp.inf)
    rows, places = xp.nonzero(candidates >= 0)
    for tile in memory.tiles(xp, 40 * centroids.rows.shape[1] + 64, len(rows)):
        cells = rows[tile], places[tile]
        a = clusters.take(rows[tile])
        b = candidates[cells]
        costs[cells] = centroid_cost(
            squared_norms(differences(centroids, a, b)),
            centroids.spread.take(a),
            centroids.spread.take(b),
            centroids.inverse_weight.take(a),
            centroids.inverse_weight.take(b),
        )
    return costs


def centroid_matrix(centroids: Centroids, clusters: Array) -> Array:
    """The `centroid_costs` among these clusters, as a square array. Its diagonal means nothing."""
    xp = namespace(clusters)
    everyone = xp.broadcast_to(clusters, (len(clusters), len(clusters)))
    return centroid_costs(centroids, clusters, everyone)


def centroid_shortlist(
    centroids: Centroids, clusters: Array, live: Array, index: Array, floors: Array
) -> Shortlist:
    """A shortlist from the result of `best_columns` for the rounded centroids of `clusters`.

    Its columns were those of `live`. The radius is the last floor, less what rounding the two
    centroids can have added. One that is near enough to matter is rounded about as much as ours.
    """
    xp = namespace(clusters)
    candidates = xp.where(index < 0, -1, live.astype("int32").take(index))
    slack = 2 * centroids.errors.take(clusters)
    slack /= xp.sqrt(centroids.inverse_weight.take(clusters))
    radius = xp.maximum(xp.sqrt(floors[:, -1]) - slack, 0) ** 2
    return Shortlist(clusters, candidates, radius)


def join_centroids(centroids: Centroids, method: Linkage, merges: Merges, weights: Array) -> None:
    """Move each `kept` centroid to the mean of the pair. No cluster appears twice.

    The `weights` are those before the merges, and are left as they are.
    """
    kept, gone, _ = merges
    kept_weights = weights[kept]
    gone_weights = weights[gone]
    total = kept_weights + gone_weights
    step = differences(centroids, gone, kept)
    offsets = centroids.offsets[kept] + (gone_weights / total)[:, None] * step
    centroids.offsets[kept] = offsets
    rounded = (centroids.rows[kept] - centroids.origin) + offsets
    centroids.rounded[kept] = rounded
    centroids.errors[kept] = centroid_error(norms(rounded), norms(offsets))
    if method.averages:
        spreads = centroids.spread[kept], centroids.spread[gone]
        squared = squared_norms(step)
        centroids.spread[kept] = merged_spread(*spreads, squared, kept_weights, gone_weights)
    else:
        centroids.inverse_weight[kept] = ward_inverse_weight(total)


def differences(centroids: Centroids, a: Array, b: Array) -> Array:
    """The centroids `a` less the centroids `b`, with all their digits."""
    rows = centroids.rows.take(a, axis=0) - centroids.rows.take(b, axis=0)
    offsets = centroids.offsets.take(a, axis=0) - centroids.offsets.take(b, axis=0)
    return rows + offsets


def norms(rows: Array) -> Array:
    return namespace(rows).sqrt(squared_norms(rows))


def squared_norms(rows: Array) -> Array:
    return namespace(rows).einsum("ij,ij->i", rows, rows)
