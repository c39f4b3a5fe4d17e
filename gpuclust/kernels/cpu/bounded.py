"""Searching clusters by their bounds, for a tile of queries at once.

Each step lets through only the clusters that could beat a query's last candidate:

1. the query's centroid against boxes of centroids, if those are in k-d order;
2. its centroid against theirs, which gives the `near` clusters;
3. its members against their centroids, which gives the `contenders`;
4. its members against theirs, which is the cost itself.
"""

from typing import Generic, NamedTuple

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.bounds import CERTAIN, highest_rank, lowered
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.box_queue import NO_BOX, BoxQueue, new_box_queue, next_box, queue_box
from gpuclust.kernels.cpu.boxes import LEAF_ROWS, Boxes, BoxTree, bound_boxes, box_tree
from gpuclust.kernels.cpu.distances import pair_cost
from gpuclust.kernels.cpu.gathering import gather_tile
from gpuclust.kernels.cpu.halting import is_halted
from gpuclust.kernels.cpu.inlining import inlined
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.lists import Attributes, loop_points
from gpuclust.kernels.cpu.memory import A, Memory, first_lanes
from gpuclust.kernels.cpu.pooling import (
    LOADING,
    MOST_TASKS,
    PoolingJob,
    Queue,
    as_cost,
    new_queue,
    pool_candidates,
    pool_members,
    pooling_job,
)
from gpuclust.kernels.cpu.tiles import (
    SWEEP,
    TILE_BYTES,
    lanes_of,
    load_tile,
    new_tiles,
    swept_rows,
    tile_ranks,
)
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.trimming import Trimming, new_trimming
from gpuclust.kernels.cpu.values import I64, Value, Variable
from gpuclust.kernels.records import Groups, Outlines, Points, Shortlist

_TYPICAL_CONTENDERS = 100  # of one query
_BATCH = 16  # contenders that are pooled together; more fill tiles better, but tighten limits later
_PAST_THE_HINTS = 1.001  # so that the hints themselves are found, whatever the rounding
_PLAIN: Attributes[Value] = Attributes(None, None, None)


class _Outlines(NamedTuple, Generic[A]):
    """`Outlines`, as the loops take them."""

    centroids: A
    errors: A
    variances: A


class _Columns(NamedTuple, Generic[A]):
    """The clusters that are searched."""

    clusters: A
    centroids: A  # in the rows' dtype
    variances: A


class _Found(NamedTuple, Generic[A]):
    """The result, for all queries."""

    clusters: A  # (q,) the queries
    candidates: A  # (q, count) int32
    costs: A  # (q, count), rising; the last is the cost to beat
    pairs: A  # (q,)


class _Scratch(NamedTuple, Generic[A]):
    """One task's space. A lane is a query of the tile."""

    queries: A  # the tile of their centroids
    limits: A  # (lanes,) the rank plus variance below which a column is near
    near: A  # (lanes, lanes + SWEEP) columns, which wait until they fill a tile
    near_counts: A  # (lanes,)
    tile: A  # of one lane's near centroids
    floors: A  # (lanes,) theirs
    contenders: A
    costs: A  # theirs


class _Search(NamedTuple, Generic[A]):
    """All that a task works on."""

    job: PoolingJob[A]
    outlines: _Outlines[A]
    columns: _Columns[A]
    found: _Found[A]
    scratch: _Scratch[A]
    queue: Queue[A]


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
    q = len(clusters)
    is_ordered = hints is None
    hints = np.empty((q, 0), "int32") if hints is None else hints
    centroids = outlines.centroids.take(live, axis=0).astype(X.dtype, copy=False)
    columns = _Columns(read_only(live), centroids, outlines.variances.take(live))
    points = loop_points(Points(centroids, spread=columns.variances))
    tree = box_tree(points, LEAF_ROWS if is_ordered else len(live))
    candidates = np.full((q, count), -1, "int32")
    found = _Found(read_only(clusters), candidates, np.full((q, count), np.inf), np.zeros(q))

    def task(halt: Array, start: int, stop: int) -> None:
        job = pooling_job(X, metric, method, groups, halt)
        scratch = _new_scratch(X, max(_BATCH, hints.shape[1]))
        search = _Search(job, _Outlines(*outlines), columns, found, scratch, new_queue(X))
        trimming = new_trimming(X, metric, method)
        _search(search, trimming, tree, new_box_queue(tree, X.dtype), hints, start, stop)

    size = groups.sizes[clusters].mean()
    compared = _TYPICAL_CONTENDERS * size * (size + LOADING) + (0 if is_ordered else len(live))
    cost = compared * pair_cost(metric, X.shape[1], X.itemsize)
    threads.run_haltable(task, threads.spans(q, cost, TILE_BYTES // X.itemsize, MOST_TASKS, each=8))
    return Shortlist(clusters, candidates, found.costs[:, -1].copy()), found.pairs


def _new_scratch(X: Array, contenders: int) -> _Scratch[Array]:
    queries = new_tiles((X.shape[1],), X.dtype)
    lanes = queries.shape[1]
    return _Scratch(
        queries=queries,
        limits=np.empty(lanes, X.dtype),
        near=np.empty((lanes, lanes + SWEEP), "int64"),
        near_counts=np.zeros(lanes, "int64"),
        tile=new_tiles((X.shape[1],), X.dtype),
        floors=np.empty(lanes),
        contenders=np.empty(contenders, "int32"),
        costs=np.empty(contenders),
    )


@loop
def _search(
    search: _Search[Array],
    trimming: Trimming | None,
    tree: BoxTree,
    boxes: BoxQueue,
    hints: Array,
    start: int,
    stop: int,
) -> None:
    _, outlines, _, found, scratch, _ = search
    lanes = len(scratch.limits)
    for first in range(start, stop, lanes):
        last = min(first + lanes, stop)
        load_tile(scratch.queries, outlines.centroids, found.clusters, first, last, None)
        scratch.limits[:] = -1  # idle lanes accept nothing
        for q in range(first, last):
            _take_hints(search, trimming, q, hints[q])
            scratch.limits[q - first] = _near_limit(search, q)
        _descend(search, trimming, tree, boxes, first, last)


@inlined
def _take_hints(search: _Search[Array], trimming: Trimming | None, q: int, hints: Array) -> None:
    """Start a query's cost to beat just above its costliest hint, if it has any."""
    job, _, _, found, scratch, queue = search
    pool_candidates(job, queue, trimming, found.clusters[q], hints, scratch.costs)
    costliest = 0.0
    for slot in range(len(hints)):
        if hints[slot] >= 0:
            costliest = max(costliest, scratch.costs[slot])
    if costliest > 0:
        for place in range(found.costs.shape[1]):
            found.costs[q, place] = costliest * _PAST_THE_HINTS


@inlined
def _descend(
    search: _Search[Array],
    trimming: Trimming | None,
    tree: BoxTree,
    boxes: BoxQueue,
    first: int,
    last: int,
) -> None:
    """Open the boxes for the tile of queries from `first` to `last`."""
    job, _, _, found, scratch, _ = search
    compared = waiting = slots = 0
    box = len(tree.spans) - 1  # the root
    part, end = tree.spans[box, 0], tree.spans[box, 1]
    while box != NO_BOX and not is_halted(job.halt):
        is_any_full = False
        if box < tree.leaves:
            compared += SWEEP
            is_any_full = _list_near(search, part, end)
        else:
            _bound_children(search, tree.boxes, part, end, boxes.floors, slots)
            for child in range(part, min(part + SWEEP, end)):
                waiting = queue_box(boxes, waiting, child, slots, _limits(scratch))
                slots += 1
        part += SWEEP
        if part >= end:
            box, waiting = next_box(boxes, waiting, _limits(scratch))
            part, end = tree.spans[box, 0], tree.spans[box, 1]

        if is_any_full or box == NO_BOX:
            for q in range(first, last):
                if box == NO_BOX or scratch.near_counts[q - first] >= len(scratch.limits):
                    _refine(search, trimming, q, q - first)
    for q in range(first, last):
        found.pairs[q] += compared


@traced
def _limits(scratch: _Scratch[Memory]) -> Value:
    return scratch.limits.load(0, lanes_of(scratch.limits))


@traced
def _near_limit(search: _Search[Memory], q: Value) -> Value:
    """The entry of `limits` for a query, given its cost to beat."""
    job, outlines, _, found, _, _ = search
    metric = job.metric
    cluster = found.clusters[q]
    cost = found.costs[q, found.costs.shape[1] - 1]
    error = outlines.errors[cluster]
    rank = highest_rank(metric.formula, ops, cost, error, job.X.shape[1], metric.p)
    return rank - outlines.variances[cluster]


@traced
def _bound_children(
    search: _Search[Memory],
    boxes: Boxes[Memory],
    start: Value,
    stop: Value,
    floors: Memory,
    slot: Value,
) -> None:
    """`bound_boxes`, plus the least variance in each box."""
    queries = search.scratch.queries
    bound_boxes(search.job.metric, queries, _PLAIN, boxes, start, stop, floors, slot)
    variances = boxes.attributes.spread
    assert variances is not None
    for i, box in enumerate(swept_rows(start, stop)):
        floors[slot + i] = floors.load(slot + i, lanes_of(floors)) + variances[box]


@traced
def _list_near(search: _Search[Memory], start: Value, stop: Value) -> Value:
    """Add a sweep of columns to the lanes that they are near. Return whether a tile is full."""
    job, _, columns, _, scratch, _ = search
    swept = swept_rows(start, stop)
    ranks = tile_ranks(job.metric, scratch.queries, columns.centroids, swept, deciding=False)
    limits = _limits(scratch)
    longest = Variable(ops.cast(0, I64))
    for i, (column, rank) in enumerate(zip(swept, ranks, strict=True)):
        near_lanes = ops.bits(rank + columns.variances[column] < limits)
        for lane in ops.each_bit(ops.where(start + i < stop, near_lanes, 0)):
            count = scratch.near_counts[lane]
            scratch.near[lane, count] = column
            scratch.near_counts[lane] = count + 1
            longest.value = ops.maximum(longest.value, count + 1)
    return longest.value >= limits.lanes


@inlined
def _refine(search: _Search[Array], trimming: Trimming | None, q: int, lane: int) -> None:
    """Offer a query those of its near columns that contend, and tighten its limit."""
    _, _, columns, found, scratch, _ = search
    while scratch.near_counts[lane]:
        count = min(scratch.near_counts[lane], len(scratch.floors))
        scratch.near_counts[lane] -= count
        near = scratch.near[lane, scratch.near_counts[lane] :][:count]
        _bound_near(search, q, near)
        pending = 0
        for place in range(count):
            other = columns.clusters[near[place]]
            scratch.contenders[pending] = other
            pending += scratch.floors[place] < found.costs[q, -1] and other != found.clusters[q]
            if pending == _BATCH or (pending and place == count - 1):
                _offer(search, trimming, q, pending)
                pending = 0
    scratch.limits[lane] = _near_limit(search, q)


@traced
def _bound_near(search: _Search[Memory], q: Value, near: Memory) -> None:
    """Write the floors from a query's members to the centroids of some columns."""
    job, outlines, columns, found, scratch, _ = search
    cluster = found.clusters[q]
    start = job.starts[cluster]
    count = near.shape[0]
    gather_tile(scratch.tile, columns.centroids, near, ops.cast(0, I64), count)
    pooled = pool_members(job, scratch.tile, job.members, start, start + job.sizes[cluster])
    found.pairs[q] += job.sizes[cluster] * count
    if job.method.formula.farthest:
        for place in ops.each(0, count):
            scratch.floors[place] = columns.variances[near[place]]
        variances = scratch.floors.load(0, pooled.lanes, first_lanes(count, pooled.lanes))
        pooled = as_cost(job.metric, job.method, job.X, pooled + variances)
    scratch.floors[0] = lowered(job.metric.formula, ops, pooled, CERTAIN, outlines.errors[cluster])


@inlined
def _offer(search: _Search[Array], trimming: Trimming | None, q: int, pending: int) -> None:
    """Pool the `pending` contenders, and sort them into the query's list."""
    job, _, _, found, scratch, queue = search
    cluster = found.clusters[q]
    contenders = scratch.contenders[:pending]
    pool_candidates(job, queue, trimming, cluster, contenders, scratch.costs)
    candidates = found.candidates[q]
    costs = found.costs[q]
    for slot in range(pending):
        found.pairs[q] += job.sizes[cluster] * job.sizes[contenders[slot]]
        cost = scratch.costs[slot]
        place = len(costs) - 1
        if cost >= costs[place]:
            continue
        while place > 0 and cost < costs[place - 1]:
            costs[place] = costs[place - 1]
            candidates[place] = candidates[place - 1]
            place -= 1
        costs[place] = cost
        candidates[place] = contenders[slot]
