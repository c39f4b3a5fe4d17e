"""Bounds that spare complete and average linkage most pairs of rows.

The metric must be `normed`, or else have `coordinates`, whose chords are bounded in its place.

From below, by centroids. A norm is convex, so the mean distance from a point to a cluster's rows is
at least its distance to their centroid, and the greatest is no less than the mean. Where the rank
is a sum of squares, the mean rank is known exactly: that to the centroid, plus the cluster's
variance. The greatest rank is at least that.

From above, by any point m. Two rows are at most |a - m| + |b - m| apart. With m halfway between two
far rows, only those that are about as far from m can be farther apart still.
"""

from dataclasses import replace
from functools import cache

from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import SQEUCLIDEAN, Metric
from gpuclust.formulas.operations import Operand, Ops
from gpuclust.formulas.stages import CHORD_ERROR

# The share of a bound that is certain. The rest allows for the rounding of sums over any number of
# columns and members, and of a centroid through any number of merges.
CERTAIN = 1 - 1e-7


def counts_variance(metric: Metric, method: Linkage) -> bool:
    """Whether a cluster's variance may be added to the rank of its centroid, for a floor."""
    return metric.squares and method.farthest


def can_trim(metric: Metric, method: Linkage) -> bool:
    """Whether `least_outer_rank` may leave members out of a cost."""
    return (metric.normed or bool(metric.coordinates)) and method.farthest


@cache
def trimming_metric(metric: Metric) -> Metric:
    """The metric of the ranks that `least_outer_rank` takes and gives."""
    if not metric.coordinates:
        return metric
    return replace(SQEUCLIDEAN, name="squared chord", columns=(0, metric.coordinates))


def lowered(
    metric: Metric, ops: Ops, distance: Operand, certain_share: Operand, error: Operand
) -> Operand:
    """A floor for a pooled `distance`, if each pair's norm has a relative and an absolute error.

    By the triangle inequality, what bounds the error of each pair's norm also bounds that of their
    maximum, their mean, and their root mean square.
    """
    norm = ops.sqrt(distance) if metric.linear else distance
    norm = ops.maximum(norm * certain_share - error, 0.0)
    return norm * norm if metric.linear else norm


def highest_rank(
    metric: Metric, ops: Ops, cost: Operand, error: Operand, d: Operand, p: Operand
) -> Operand:
    """The reverse of `lowered`: a rank above this gives a floor above `cost`."""
    if metric.linear:
        cost = ops.sqrt(cost / metric.finish(ops, 1.0, d, p))
    norm = (cost + error) / CERTAIN
    if metric.power == 1:
        return norm
    return norm * norm if metric.squares else norm**p


def least_outer_rank(
    metric: Metric, ops: Ops, farthest: Operand, other_reach: Operand, p: Operand
) -> Operand:
    """A row at a lower rank from a point is in no pair whose rank is above `farthest`.

    No row of the other cluster is at a rank above `other_reach` from that point.
    """
    if metric.power == 1:
        return farthest * CERTAIN - other_reach
    if metric.squares or metric.coordinates:
        error = 2 * CHORD_ERROR if metric.coordinates else 0.0
        gap = ops.maximum(ops.sqrt(farthest) * CERTAIN - ops.sqrt(other_reach) - error, 0.0)
        return gap * gap
    return ops.maximum(farthest ** (1 / p) * CERTAIN - other_reach ** (1 / p), 0.0) ** p
