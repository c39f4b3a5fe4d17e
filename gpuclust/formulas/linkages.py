"""The linkage methods, as Lance-Williams updates.

`update` gives the distance from a cluster c to the union of a and b, from its distances to each,
their distance h, and the three weights. Except in single linkage, which never merges in a stored
matrix, an infinite distance to a or b stays infinite: that keeps the diagonal out of play.
"""

from collections.abc import Callable
from dataclasses import dataclass

from gpuclust.formulas.operations import Operand, Ops
from gpuclust.formulas.rounding import UNIT64

# Linkage distances this close, relatively, are tied. Merges are promised to 1e-12.
TIE = 1e-13

_OVERWHELMING = 2.0**60  # a weight this many times another acts as an infinite one


@dataclass(frozen=True)
class Linkage:
    """A linkage method in which a merge brings no cluster nearer: a reducible one."""

    name: str
    update: Callable[..., Operand]
    ward: bool = False  # Ward's alone works on squared distances, and can work from centroids
    # pool(ops, x, y) reduces the distances between two clusters' members to the linkage distance.
    # It is None for a method that is never computed in that way.
    pool: Callable[[Ops, Operand, Operand], Operand] | None = None
    averages: bool = False  # whether each distance is first weighted by its two members' shares
    farthest: bool = False  # whether the pool is the maximum, so that only one pair of rows counts

    def pooled(self, ops: Ops, x: Operand, y: Operand) -> Operand:
        """`pool`, for a method that has one."""
        assert self.pool is not None
        return self.pool(ops, x, y)


def _single(
    ops: Ops, to_a: Operand, to_b: Operand, h: Operand, wa: Operand, wb: Operand, wc: Operand
) -> Operand:
    return ops.minimum(to_a, to_b)


def _complete(
    ops: Ops, to_a: Operand, to_b: Operand, h: Operand, wa: Operand, wb: Operand, wc: Operand
) -> Operand:
    return ops.maximum(to_a, to_b)


def _average(
    ops: Ops, to_a: Operand, to_b: Operand, h: Operand, wa: Operand, wb: Operand, wc: Operand
) -> Operand:
    return wa / (wa + wb) * to_a + wb / (wa + wb) * to_b


def _weighted(
    ops: Ops, to_a: Operand, to_b: Operand, h: Operand, wa: Operand, wb: Operand, wc: Operand
) -> Operand:
    return 0.5 * (to_a + to_b)


def _ward(
    ops: Ops, to_a: Operand, to_b: Operand, h: Operand, wa: Operand, wb: Operand, wc: Operand
) -> Operand:
    return ((wa + wc) * to_a + (wb + wc) * to_b - wc * h) / (wa + wb + wc)


LINKAGES = {
    method.name: method
    for method in (
        Linkage("single", _single),
        Linkage("complete", _complete, pool=lambda ops, x, y: ops.maximum(x, y), farthest=True),
        Linkage("average", _average, pool=lambda ops, x, y: x + y, averages=True),
        Linkage("weighted", _weighted),
        Linkage("ward", _ward, ward=True),
    )
}


def centroid_cost(
    squared: Operand,
    spread_a: Operand,
    spread_b: Operand,
    inverse_weight_a: Operand,
    inverse_weight_b: Operand,
) -> Operand:
    """A linkage distance from the squared distance between two centroids.

    Ward has no spread and an inverse weight of 1 / (2 weight). Average linkage of squared
    distances has each cluster's variance as its spread, and an inverse weight of 1/2.
    """
    return (squared + (spread_a + spread_b)) / (inverse_weight_a + inverse_weight_b)


def ward_inverse_weight(weights: Operand) -> Operand:
    """With the 1/2, Ward's cost between two rows of weight 1 is their squared distance."""
    return 0.5 / weights


def merged_spread(
    spread_a: Operand, spread_b: Operand, squared: Operand, wa: Operand, wb: Operand
) -> Operand:
    """The variance of the union of a and b, whose centroids lie a `squared` distance apart."""
    share_a = wa / (wa + wb)
    share_b = wb / (wa + wb)
    return share_a * (spread_a + share_b * squared) + share_b * spread_b


def merged_radius(
    method: Linkage,
    ops: Ops,
    radius_a: Operand,
    radius_b: Operand,
    h: Operand,
    wa: Operand,
    wb: Operand,
    least_weight: Operand,
) -> Operand:
    """A lower bound on the distance from the union of a and b to any cluster beyond both radii.

    An update rises with each distance and is monotonic in the other cluster's weight, so its
    least value is at one end of that weight's range.
    """
    to_a = ops.maximum(radius_a, h)  # a and b are mutually nearest, so nothing is nearer than h
    to_b = ops.maximum(radius_b, h)
    to_lightest = method.update(ops, to_a, to_b, h, wa, wb, least_weight)
    to_heaviest = method.update(ops, to_a, to_b, h, wa, wb, _OVERWHELMING * (wa + wb))
    return ops.minimum(to_lightest, to_heaviest)


def centroid_error(rounded_norm: Operand, offset_norm: Operand) -> Operand:
    """How far a row plus an offset, once rounded, may lie from their true sum."""
    return 2 * UNIT64 * (rounded_norm + offset_norm)
