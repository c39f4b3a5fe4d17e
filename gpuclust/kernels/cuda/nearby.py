"""Searching rows that are in k-d order: the portable planning, around Triton's searches."""

import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cuda import search_direct, settings, tiles
from gpuclust.kernels.cuda.launch import launch
from gpuclust.kernels.cuda.search import best_columns
from gpuclust.kernels.cuda.tiles import INF
from gpuclust.kernels.portable import nearby
from gpuclust.kernels.records import Points

_POINTS = tl.constexpr(nearby.LEAF)  # that are read at once


def best_nearby(
    queries: Points, places: Array, columns: Points, metric: Metric, count: int
) -> tuple[Array, Array]:
    search_by_plan = (
        search_direct.search_by_plan if count <= settings.LONGEST_LIST else nearby.search_by_plan
    )
    versions = nearby.Versions(boxes, best_columns, search_by_plan)
    return nearby.best_nearby_by(versions, queries, places, columns, metric, count)


def boxes(points: Points, bounds: Array, of_queries: bool) -> Points:
    """The portable `boxes`, in one launch."""
    cupy = namespace(bounds)
    count = len(bounds) - 1
    d = points.rows.shape[1]
    found = Points(
        rows=cupy.empty((count, 2 * d)),
        group=None if points.group is None else cupy.empty(count, "int32"),
        spread=None if points.spread is None else cupy.empty(count),
        inverse_weight=None if points.spread is None else cupy.empty(count),
    )
    mixed = nearby.MIXED_RUN if of_queries else nearby.MIXED_LEAF
    launch(_box, count, *points, d, bounds, of_queries, mixed, *found, warps=1)
    return found


@triton.jit
def _box(
    X: tl.tensor, group: tl.tensor, spread: tl.tensor, inverse_weight: tl.tensor,
    d: tl.tensor, bounds: tl.tensor, of_queries: tl.tensor, mixed: tl.tensor,
    corners: tl.tensor, box_group: tl.tensor, box_spread: tl.tensor, box_inverse_weight: tl.tensor,
) -> None:  # fmt: skip
    """The box of one run of points."""
    box = tl.program_id(0).to(tl.int64)
    start = tl.load(bounds + box)
    stop = tl.load(bounds + box + 1)
    first_corner = corners + box * 2 * d
    for column in range(d):
        low, high = _extremes(X + column, d, start, stop)
        tl.store(first_corner + column, tl.where(of_queries != 0, high, low))
        tl.store(first_corner + d + column, -tl.where(of_queries != 0, low, high))
    if group is not None:
        lowest_group, highest_group = _extremes(group, 1, start, stop)
        tl.store(box_group + box, tl.where(lowest_group == highest_group, lowest_group, mixed))
    if spread is not None:
        least_spread, _ = _extremes(spread, 1, start, stop)
        _, largest_inverse_weight = _extremes(inverse_weight, 1, start, stop)
        tl.store(box_spread + box, least_spread)
        tl.store(box_inverse_weight + box, largest_inverse_weight)


@triton.jit
def _extremes(
    values: tl.tensor, stride: tl.tensor, start: tl.tensor, stop: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """The lowest and highest of `values[start * stride : stop * stride : stride]`, as float64."""
    low = tl.full((_POINTS,), INF, tl.float64)
    high = -low
    for first in range(start, stop, _POINTS):
        places = tl.minimum(first + tl.arange(0, _POINTS), stop - 1)
        tile = tiles.load(values + places * stride, None, tl.float64)
        low = tl.minimum(low, tile)
        high = tl.maximum(high, tile)
    return tl.min(low), tl.max(high)
