"""The linkage methods, as Lance-Williams updates.

`update` gives the distance from a cluster c to the union of a and b, from its distances to each,
their distance h, and the three weights. Except in single linkage, which never merges in a stored
matrix, an infinite distance to a or b stays infinite: that keeps the diagonal out of play.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# Linkage distances this close, relatively, are tied. Merges are promised to 1e-12.
TIE = 1e-13


@dataclass(frozen=True)
class Linkage:
    name: str
    update: Callable[..., Any]
    ward: bool = False  # Ward's alone works on squared distances, and can work from centroids
    pool: Callable[[Any, Any, Any], Any] | None = None  # (ops, x, y): joins members' distances
    averages: bool = False  # whether those are first multiplied by the members' shares of weight


def _single(ops: Any, to_a: Any, to_b: Any, h: Any, wa: Any, wb: Any, wc: Any) -> Any:
    return ops.minimum(to_a, to_b)


def _complete(ops: Any, to_a: Any, to_b: Any, h: Any, wa: Any, wb: Any, wc: Any) -> Any:
    return ops.maximum(to_a, to_b)


def _average(ops: Any, to_a: Any, to_b: Any, h: Any, wa: Any, wb: Any, wc: Any) -> Any:
    return wa / (wa + wb) * to_a + wb / (wa + wb) * to_b


def _weighted(ops: Any, to_a: Any, to_b: Any, h: Any, wa: Any, wb: Any, wc: Any) -> Any:
    return 0.5 * (to_a + to_b)


def _ward(ops: Any, to_a: Any, to_b: Any, h: Any, wa: Any, wb: Any, wc: Any) -> Any:
    return ((wa + wc) * to_a + (wb + wc) * to_b - wc * h) / (wa + wb + wc)


LINKAGES = {
    method.name: method
    for method in (
        Linkage("single", _single),
        Linkage("complete", _complete, pool=lambda ops, x, y: ops.maximum(x, y)),
        Linkage("average", _average, pool=lambda ops, x, y: x + y, averages=True),
        Linkage("weighted", _weighted),
        Linkage("ward", _ward, ward=True),
    )
}


def centroid_cost(squared: Any, spread_a: Any, spread_b: Any, light_a: Any, light_b: Any) -> Any:
    """A linkage distance from the squared distance between two centroids.

    Ward has no spread and a inverse_weight of 1 / (2 weight). Average linkage of squared distances has
    each cluster's variance as its spread, and a inverse_weight of 1/2.
    """
    return (squared + (spread_a + spread_b)) / (light_a + light_b)


def ward_inverse_weight(weights: Any) -> Any:
    return 0.5 / weights


def merged_radius(
    ops: Any, method: Linkage, radii: Any, h: Any, weights: Any, least_weight: float
) -> Any:
    """How far a merged cluster is from every cluster that lay beyond both its parts' `radii`.

    An update rises with each distance and is monotonic in the other cluster's weight, so its
    least value is at one end of that weight's range.
    """
    a, b = (ops.maximum(radius, h) for radius in radii)
    ends = least_weight, 2.0**60 * (weights[0] + weights[1])
    return ops.minimum(*(method.update(ops, a, b, h, *weights, other) for other in ends))
