"""Searching clusters of members by bounds: the portable search, around Triton's kernels."""

from gpuclust.backend.arrays import Array
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cuda.groups import group_pairs
from gpuclust.kernels.cuda.nearby import best_nearby
from gpuclust.kernels.portable.bounded import Versions, cheapest_groups_by
from gpuclust.kernels.records import Groups, Outlines, Shortlist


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
    versions = Versions(best_nearby, group_pairs)
    return cheapest_groups_by(versions, X, metric, method, groups, outlines, clusters, live, count)
