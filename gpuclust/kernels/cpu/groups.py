"""Distances between clusters, pooled over their members.

The members of one side lie across the lanes of a tile, and those of the other are swept past it. A
swept cluster's members are pooled lane by lane into a line. The lanes are pooled last.
"""

from typing import Generic, NamedTuple

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.distances import metric_token, new_panel, pair_cost
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.matrix import mirror
from gpuclust.kernels.cpu.memory import A, Memory
from gpuclust.kernels.cpu.tiles import LANES64, SWEEP, load_tile, new_tiles, swept_rows, tile_ranks
from gpuclust.kernels.cpu.tracing import Specialised, token, traced
from gpuclust.kernels.cpu.values import F64, Value, Variable
from gpuclust.kernels.records import Groups

_PANEL_MEMBERS = 512  # at most, so that the lines stay in the first-level cache
_TASK_MEMBERS = 128  # a task sweeps a multiple of these
_SHORT_SWEEP = 2  # against a list of candidates, as most clusters there are small


class _Members(NamedTuple, Generic[A]):
    """The members of some clusters, cluster by cluster."""

    rows: A
    shares: A
    cluster: A


class _Scratch(NamedTuple):
    """One task's space in `group_fill`."""

    panel: Array
    lines: Array  # (SWEEP, members in the panel), as one sweep may meet that many clusters
    first_row: Array  # of the result, for a cluster that the task before may have members of too


def group_fill(X: Array, metric: Metric, method: Linkage, first: Groups, second: Groups) -> Array:
    d = X.shape[1]
    out = np.zeros((len(first.sizes), len(second.sizes)))
    swept = _Members(*first.flat())
    tiled = swept if second is first else _Members(*second.flat())
    # For each swept cluster, the first tiled member that counts. A symmetric result is mirrored.
    first_needed = first.sizes.cumsum() if second is first else np.zeros_like(first.sizes)
    X = read_only(X)

    def task(start: int, stop: int) -> Array:
        panel = new_panel(min(len(tiled.rows), _PANEL_MEMBERS), d, "float64")
        scratch = _Scratch(
            panel, np.zeros((SWEEP, len(panel) * LANES64)), np.zeros(len(second.sizes))
        )
        _group_fill(
            metric_token(metric), token(method), X, swept, tiled, first_needed,
            start, stop, scratch, out,
        )  # fmt: skip
        return scratch.first_row

    cost = len(tiled.rows) * pair_cost(metric, d, 8)
    parts = threads.fixed_spans(len(swept.rows), cost, _TASK_MEMBERS)
    for part, first_row in zip(parts, threads.run(task, parts), strict=True):
        cluster = swept.cluster[part.start]
        out[cluster] = method.pooled(np, out[cluster], first_row)
    if second is first:
        mirror(out)
    return out


@loop
def _group_fill(
    metric: Array,
    method: Array,
    X: Array,
    swept: _Members[Array],
    tiled: _Members[Array],
    first_needed: Array,
    start: int,
    stop: int,
    scratch: _Scratch,
    out: Array,
) -> None:
    """Pool the distances of the `swept` members from `start` to `stop`, a panel at a time."""
    panel, lines, first_row = scratch
    m = len(tiled.rows)
    first_cluster = swept.cluster[start]
    for edge in range(first_needed[first_cluster], m, len(panel) * LANES64):
        width = min(len(panel) * LANES64, m - edge)
        for left in range(0, width, LANES64):
            load_tile(panel[left // LANES64], X, tiled.rows, edge + left, m, None)
        for top in range(start, stop, SWEEP):
            skipped = max(first_needed[swept.cluster[top]] - edge, 0) // LANES64 * LANES64
            for left in range(skipped, width, LANES64):
                tile = panel[left // LANES64]
                _pool_into_lines(metric, method, tile, X, swept, top, stop, lines, left)
            for member in range(top, min(top + SWEEP, stop)):
                cluster = swept.cluster[member]
                is_complete = member + 1 == stop or swept.cluster[member + 1] != cluster
                if is_complete:
                    result = first_row if cluster == first_cluster else out[cluster]
                    _empty_line(method, lines[cluster % SWEEP], tiled, edge, width, result)


@traced
def _pool_into_lines(
    metric: Specialised,
    method: Specialised,
    tile: Memory,
    X: Memory,
    swept: _Members[Memory],
    start: Value,
    stop: Value,
    lines: Memory,
    left: Value,
) -> None:
    """Sweep members from `start` on past the tile, whose place in each line is `left`."""
    distances = _shared_distances(metric, tile, X, swept.rows, swept.shares, start, stop, SWEEP)
    for member, distance in zip(swept_rows(start, stop), distances, strict=True):
        line = swept.cluster[member] & (SWEEP - 1)
        lines[line, left] = _pool(method, lines.load((line, left), LANES64), distance)


@traced
def _empty_line(
    method: Specialised,
    line: Memory,
    tiled: _Members[Memory],
    edge: Value,
    width: Value,
    result: Memory,
) -> None:
    """Pool each entry of a line, whose members start at `edge`, into its cluster's result."""
    for place in ops.each(0, width):
        cluster = tiled.cluster[edge + place]
        result[cluster] = _pool(method, result[cluster], line[place] * tiled.shares[edge + place])
        line[place] = 0


def _shared_distances(
    metric: Specialised,
    tile: Memory,
    X: Memory,
    rows: Memory,
    shares: Memory,
    start: Value,
    stop: Value,
    count: int,
) -> list[Value]:
    """Share times distance from the tile to `count` members from `start` on; 0 past `stop`."""
    members = swept_rows(start, stop, count)
    ranks = tile_ranks(metric, tile, X, [rows[member] for member in members], deciding=False)
    shared = []
    for i, (member, rank) in enumerate(zip(members, ranks, strict=True)):
        share = ops.where(start + i < stop, shares[member], 0.0)
        shared.append(metric.formula.finish(ops, rank, X.shape[1], metric.p) * share)
    return shared


@traced
def _pool(method: Specialised, total: Value, more: Value) -> Value:
    return method.formula.pool(ops, total, more)


class _Queue(NamedTuple):
    """Members of a cluster's candidates, which wait until they fill a tile."""

    rows: Array
    shares: Array
    slots: Array  # of their clusters, in the list of candidates
    tile: Array
    line: Array


def group_pairs(
    X: Array, metric: Metric, method: Linkage, groups: Groups, i: Array, j: Array
) -> Array:
    d = X.shape[1]
    out = np.empty(j.shape)
    X = read_only(X)
    i = read_only(i)
    j = read_only(j.astype("int32", copy=False))

    def task(start: int, stop: int) -> None:
        queue = _Queue(
            rows=np.empty(LANES64, "int64"),
            shares=np.empty(LANES64),
            slots=np.empty(LANES64, "int64"),
            tile=new_tiles((d,), "float64"),
            line=np.empty(LANES64),
        )
        own = slice(start, stop)
        _group_pairs(
            metric_token(metric), token(method), X, groups, i[own], j[own], queue, out[own]
        )

    size = groups.sizes[i].mean()
    loading = 8  # a member into a tile costs about as much as this many sweeps
    cost = j.shape[1] * size * (size + loading) * pair_cost(metric, d, 8)
    threads.run(task, threads.spans(len(i), cost))
    return out


@loop
def _group_pairs(
    metric: Array,
    method: Array,
    X: Array,
    groups: Groups,
    i: Array,
    j: Array,
    queue: _Queue,
    out: Array,
) -> None:
    for q in range(len(i)):
        candidates = j[q]
        pooled = out[q]
        members_left = 0
        for slot in range(len(candidates)):
            is_listed = candidates[slot] >= 0
            pooled[slot] = 0 if is_listed else np.inf
            members_left += groups.sizes[candidates[slot]] if is_listed else 0

        queued = 0
        for slot in range(len(candidates)):
            if candidates[slot] < 0:
                continue
            start = groups.starts[candidates[slot]]
            for member in range(start, start + groups.sizes[candidates[slot]]):
                queue.rows[queued] = groups.members[member]
                queue.shares[queued] = groups.shares[member]
                queue.slots[queued] = slot
                queued += 1
                members_left -= 1
                if queued == LANES64 or members_left == 0:
                    load_tile(queue.tile, X, queue.rows, 0, queued, None)
                    _pool_cluster(metric, method, queue.tile, X, groups, i[q], queue.line)
                    for lane in range(queued):
                        shared = queue.line[lane] * queue.shares[lane]
                        pooled[queue.slots[lane]] = _pool(method, pooled[queue.slots[lane]], shared)
                    queued = 0


@traced
def _pool_cluster(
    metric: Specialised,
    method: Specialised,
    tile: Memory,
    X: Memory,
    groups: tuple[Memory, ...],
    cluster: Value,
    line: Memory,
) -> None:
    """Sweep all the members of a cluster past the tile, and write their pool into the line."""
    members, shares, starts, sizes = groups
    stop = starts[cluster] + sizes[cluster]
    total = Variable(ops.cast(0, F64, LANES64))
    for first in ops.each(starts[cluster], stop, _SHORT_SWEEP):
        for more in _shared_distances(metric, tile, X, members, shares, first, stop, _SHORT_SWEEP):
            total.value = _pool(method, total.value, more)
    line[0] = total.value
