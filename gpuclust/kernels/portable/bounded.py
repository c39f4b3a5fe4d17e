"""Searching clusters of members by bounds: only those with near centroids are pooled."""

from collections.abc import Callable
from typing import NamedTuple

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.bounds import CERTAIN, counts_variance, lowered
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.portable.groups import group_pairs
from gpuclust.kernels.portable.nearby import best_nearby
from gpuclust.kernels.portable.search import least_in_rows, take_in_rows
from gpuclust.kernels.portable.trimming import GroupPairs
from gpuclust.kernels.records import Groups, Outlines, Points, Shortlist

_WIDER = 4  # times as many contenders as candidates, and again on each new try


class Versions(NamedTuple):
    """A family's own versions of the two kernels that the search is made of."""

    best_nearby: Callable[[Points, Array, Points, Metric, int], tuple[Array, Array]]
    group_pairs: GroupPairs


def cheapest_groups(
    X: Array,
    metric: Metric,
    method: Linkage,
    groups: Groups,
    outlines: Outlines,
    clusters: Array,
    live: Array,
    count: int,
    hints: Array | None,
) -> tuple[Shortlist, Array]:
    """`count` other `live` clusters for each of `clusters`, by the costs of `group_pairs`.

    The cheapest is among them, and within the radius. The second result has the pairs of points
    that were measured for each, roughly. Both lists of clusters rise, and the metric is `normed`.
    It is quick if the clusters are in k-d order. If they are not, Numba's version wants int32
    `hints` (q, c): some near clusters for each, or -1, whose costs say how far it need look.
    Float32 rows may be compared in float32, and the result then holds only up to that rounding.
    """
    versions = Versions(best_nearby, group_pairs)
    return cheapest_groups_by(versions, X, metric, method, groups, outlines, clusters, live, count)


def cheapest_groups_by(
    versions: Versions,
    X: Array,
    metric: Metric,
    method: Linkage,
    groups: Groups,
    outlines: Outlines,
    clusters: Array,
    live: Array,
    count: int,
) -> tuple[Shortlist, Array]:
    """`cheapest_groups`, with a family's own versions of its parts."""
    xp = namespace(X)
    q = len(clusters)
    found = Shortlist(clusters, xp.empty((q, count), "int32"), xp.empty(q))
    pairs = xp.zeros(q)
    columns = _as_points(metric, method, outlines, live)

    def search(places: Array, wanted: int) -> Array:
        """Pool the `wanted` clusters of least floor. Return the places that stay unproven."""
        asking = clusters[places]
        queries = _as_points(metric, method, outlines, asking)
        in_live = live.searchsorted(asking)
        index, ranks = versions.best_nearby(queries, in_live, columns, metric, wanted)
        contenders = xp.where(index < 0, -1, live[index]).astype("int32")
        costs = versions.group_pairs(X, metric, method, groups, asking, contenders)
        pairs[places] += groups.sizes[asking] * groups.sizes[contenders].sum(axis=1)

        last = metric.finish(xp, ranks[:, -1], X.shape[1], metric.power)
        floor = lowered(metric, xp, last, CERTAIN, outlines.errors[asking])
        best, least = least_in_rows(costs, count)
        (candidates,) = take_in_rows(best, contenders)
        found.candidates[places] = xp.where(least < xp.inf, candidates, -1)
        found.radius[places] = xp.minimum(least[:, -1], floor)
        return places[least[:, 0] > floor]

    unproven = xp.arange(q)
    wanted = count
    while len(unproven):  # it ends, as the floor is infinite once all clusters are wanted
        wanted = max(min(_WIDER * wanted, len(live)), count)
        tiles = memory.slabs(xp, 64 * wanted, len(unproven))
        unproven = xp.concatenate([search(unproven[tile], wanted) for tile in tiles])
    return found, pairs


def _as_points(metric: Metric, method: Linkage, outlines: Outlines, clusters: Array) -> Points:
    """Points whose costs in a search are the least ranks that their clusters can have."""
    points = Points(outlines.centroids[clusters], group=clusters.astype("int32"))
    if not counts_variance(metric, method):
        return points
    halves = namespace(clusters).full(len(clusters), 0.5)
    return points._replace(spread=outlines.variances[clusters], inverse_weight=halves)
