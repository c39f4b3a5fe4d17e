"""Costs and merges of centroids. Each thread takes one pair of clusters through the columns."""

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas import linkages
from gpuclust.formulas.linkages import Linkage
from gpuclust.kernels.cuda.formulas import traced
from gpuclust.kernels.cuda.items import THREADS, own_items, programs_for
from gpuclust.kernels.cuda.launch import Written, launch
from gpuclust.kernels.cuda.tiles import INF
from gpuclust.kernels.records import Centroids, Merges, Shortlist

_centroid_cost = traced(linkages.centroid_cost)
_centroid_error = traced(linkages.centroid_error)
_merged_spread = traced(linkages.merged_spread)
_ward_inverse_weight = traced(linkages.ward_inverse_weight)


def centroid_costs(centroids: Centroids, clusters: Array, candidates: Array) -> Array:
    count = candidates.shape[1]
    return _costs(centroids, clusters, candidates, count, row_step=count, step=1)


def centroid_matrix(centroids: Centroids, clusters: Array) -> Array:
    # Every row's candidates are the clusters themselves. Reading the low int32 half of each
    # number spares a second compilation of the kernel.
    halves = namespace(clusters).ascontiguousarray(clusters).view("int32")
    return _costs(centroids, clusters, halves, len(clusters), row_step=0, step=2)


def _costs(
    centroids: Centroids, clusters: Array, candidates: Array, count: int, row_step: int, step: int
) -> Array:
    """Candidate c of cluster i lies at `i * row_step + c * step`."""
    costs = namespace(clusters).empty((len(clusters), count))
    launch(
        _pair_costs, programs_for(costs.size), centroids.rows, centroids.offsets,
        centroids.spread, centroids.inverse_weight, _columns(centroids),
        clusters, candidates, row_step, step, count, costs, costs.size,
    )  # fmt: skip
    return costs


def centroid_shortlist(
    centroids: Centroids, clusters: Array, live: Array, index: Array, floors: Array
) -> Shortlist:
    cupy = namespace(clusters)
    q, count = index.shape
    found = Shortlist(clusters, cupy.empty((q, count), "int32"), cupy.empty(q))
    launch(
        _shortlist, programs_for(q), centroids.errors, centroids.inverse_weight,
        clusters, live, index, floors, q, np.int32(count), found.candidates, found.radius,
    )  # fmt: skip
    return found


def join_centroids(centroids: Centroids, method: Linkage, merges: Merges, weights: Array) -> None:
    count = len(merges.kept)
    launch(
        _join_centroids, programs_for(count), centroids.rows, Written(centroids.offsets),
        centroids.origin, Written(centroids.rounded), Written(centroids.errors),
        Written(centroids.spread), Written(centroids.inverse_weight), _columns(centroids),
        merges.kept, merges.gone, count, weights, AVERAGES=method.averages,
    )  # fmt: skip


def _columns(centroids: Centroids) -> np.int32:
    return np.int32(centroids.rows.shape[1])


@triton.jit
def _pair_costs(
    rows: tl.tensor, offsets: tl.tensor, spread: tl.tensor, inverse_weight: tl.tensor, d: tl.tensor,
    clusters: tl.tensor, candidates: tl.tensor, row_step: tl.tensor, step: tl.tensor,
    count: tl.tensor, costs: tl.tensor, pairs: tl.tensor,
) -> None:  # fmt: skip
    pair = own_items()
    query = pair // count
    place = query * row_step + (pair - query * count) * step
    b = tl.load(candidates + place, mask=pair < pairs, other=-1).to(tl.int64)
    present = b >= 0
    cost = tl.full((THREADS,), INF, tl.float64)
    if tl.max(b) >= 0:  # most clusters of a round are skipped
        a = tl.load(clusters + query, mask=present)
        squared = tl.zeros_like(cost)
        for column in range(d):
            at_a = a * d + column
            at_b = b * d + column
            gap = tl.load(rows + at_a, mask=present) - tl.load(rows + at_b, mask=present)
            gap += tl.load(offsets + at_a, mask=present) - tl.load(offsets + at_b, mask=present)
            squared += gap * gap
        found = _centroid_cost(
            squared, tl.load(spread + a, mask=present), tl.load(spread + b, mask=present),
            tl.load(inverse_weight + a, mask=present, other=1.0),
            tl.load(inverse_weight + b, mask=present, other=1.0),
        )  # fmt: skip
        cost = tl.where(present, found, cost)
    tl.store(costs + pair, cost, mask=pair < pairs)


@triton.jit
def _shortlist(
    errors: tl.tensor, inverse_weight: tl.tensor,
    clusters: tl.tensor, live: tl.tensor, index: tl.tensor,
    floors: tl.tensor, q: tl.tensor, count: tl.tensor, candidates: tl.tensor, radii: tl.tensor,
) -> None:  # fmt: skip
    query = own_items()
    present = query < q
    for slot in range(count):
        place = tl.load(index + query * count + slot, mask=present, other=-1)
        candidate = tl.load(live + place, mask=place >= 0, other=-1)
        tl.store(candidates + query * count + slot, candidate, mask=present)

    cluster = tl.load(clusters + query, mask=present)
    error = tl.load(errors + cluster, mask=present)
    slack = 2 * error / tl.sqrt(tl.load(inverse_weight + cluster, mask=present))
    floor = tl.load(floors + query * count + count - 1, mask=present)
    distance = tl.maximum(tl.sqrt(floor) - slack, 0.0)
    tl.store(radii + query, distance * distance, mask=present)


@triton.jit
def _join_centroids(
    rows: tl.tensor, offsets: tl.tensor, origin: tl.tensor, rounded: tl.tensor, errors: tl.tensor,
    spread: tl.tensor, inverse_weight: tl.tensor, d: tl.tensor,
    kept: tl.tensor, gone: tl.tensor, count: tl.tensor, weights: tl.tensor, AVERAGES: tl.constexpr,
) -> None:  # fmt: skip
    merge = own_items()
    present = merge < count
    a = tl.load(kept + merge, mask=present)
    b = tl.load(gone + merge, mask=present)
    wa = tl.load(weights + a, mask=present)
    wb = tl.load(weights + b, mask=present)
    share = wb / (wa + wb)
    squared = tl.zeros_like(share)
    rounded_square = tl.zeros_like(share)
    offset_square = tl.zeros_like(share)
    for column in range(d):
        row = tl.load(rows + a * d + column, mask=present)
        offset = tl.load(offsets + a * d + column, mask=present)
        step = tl.load(rows + b * d + column, mask=present) - row
        step += tl.load(offsets + b * d + column, mask=present) - offset
        offset += share * step
        tl.store(offsets + a * d + column, offset, mask=present)
        coordinate = (row - tl.load(origin + column)) + offset
        tl.store(rounded + a * d + column, coordinate, mask=present)
        squared += step * step
        rounded_square += coordinate * coordinate
        offset_square += offset * offset
    error = _centroid_error(tl.sqrt(rounded_square), tl.sqrt(offset_square))
    tl.store(errors + a, error, mask=present)
    if AVERAGES:
        spread_a = tl.load(spread + a, mask=present)
        spread_b = tl.load(spread + b, mask=present)
        tl.store(spread + a, _merged_spread(spread_a, spread_b, squared, wa, wb), mask=present)
    else:
        tl.store(inverse_weight + a, _ward_inverse_weight(wa + wb), mask=present)
