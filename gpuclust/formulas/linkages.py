"""The linkage methods, as Lance-Williams updates.

`update` gives the distance from a cluster c to the union of a and b, from its distances to each,
their distance h, and the three weights. An infinite distance to a or b stays infinite, which is
how a stored matrix keeps its diagonal and its dead columns out of play.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Linkage:
    name: str
    update: Callable[..., Any]
    squared: bool = False  # whether it works on squared distances


def _single(ops: Any, to_a: Any, to_b: Any, h: Any, wa: Any, wb: Any, wc: Any) -> Any:
    farther = ops.maximum(to_a, to_b)
    return ops.where(farther == float("inf"), farther, ops.minimum(to_a, to_b))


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
        Linkage("complete", _complete),
        Linkage("average", _average),
        Linkage("weighted", _weighted),
        Linkage("ward", _ward, squared=True),
    )
}


def centroid_cost(squared: Any, spread_a: Any, spread_b: Any, light_a: Any, light_b: Any) -> Any:
    """A linkage distance from the squared distance between two centroids.

    Ward has no spread and a lightness of 1 / (2 weight). Average linkage of squared distances has
    each cluster's variance as its spread, and a lightness of 1/2.
    """
    return (squared + (spread_a + spread_b)) / (light_a + light_b)
