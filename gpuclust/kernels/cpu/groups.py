"""Distances between clusters, pooled over their members.

The members of one side lie across the lanes of a tile, and those of the other are swept past it. A
swept cluster's members are pooled lane by lane into a line. The lanes are pooled last.
"""

from functools import partial
from typing import Generic, NamedTuple

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.distances import metric_token, new_panel, pair_cost
from gpuclust.kernels.cpu.halting import is_halted
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.matrix import mirror
from gpuclust.kernels.cpu.memory import A, Memory, first_lanes
from gpuclust.kernels.cpu.pooling import (
    LOADING,
    MOST_TASKS,
    PoolingJob,
    Queue,
    as_cost,
    new_queue,
    pool,
    pool_candidates,
    pooled_terms,
    pooling_job,
)
from gpuclust.kernels.cpu.tiles import LANES64, SWEEP, load_tile, swept_rows
from gpuclust.kernels.cpu.tracing import Specialised, token, traced
from gpuclust.kernels.cpu.trimming import Trimming, new_trimming
from gpuclust.kernels.cpu.values import F64, Value, Variable
from gpuclust.kernels.records import Groups

_SHORT_SWEEP = 4  # members, so few that their square roots overlap the sums of the next
_PANEL_MEMBERS = 512  # at most, so that the lines stay in the first-level cache
_TASK_MEMBERS = 128  # a task sweeps a multiple of these
_MOST_FILL_TASKS = 256  # with more, each would spend its time on loading panels


class _Members(NamedTuple, Generic[A]):
    """The members of some clusters, cluster by cluster."""

    rows: A
    shares: A
    cluster: A
    bounds: A  # (clusters + 1,) of each one's members


class _Scratch(NamedTuple):
    """One task's space in `group_fill`."""

    panel: Array
    lines: Array  # (SWEEP, members in the panel), as one sweep may meet that many clusters
    first_row: Array  # of the result, for a cluster that the task before may have members of too


def group_members(owner: Array, method: Linkage, row_weights: Array, weights: Array) -> Groups:
    n = len(owner)
    groups = Groups(np.empty(n, "int64"), np.empty(n), np.empty(n, "int64"), np.zeros(n, "int64"))
    _sort_by_owner(owner, method.averages, read_only(row_weights), weights, groups)
    return groups


@loop
def _sort_by_owner(
    owner: Array, averages: bool, row_weights: Array, weights: Array, groups: Groups
) -> None:
    """A counting sort. Each cluster's run is filled from its end, which so becomes its start."""
    members, shares, starts, sizes = groups
    for row in range(len(owner)):
        sizes[np.uint32(owner[row])] += 1
    end = 0
    for number in range(len(sizes)):
        end += sizes[number]
        starts[number] = end
    for row in range(len(owner) - 1, -1, -1):
        cluster = np.uint32(owner[row])  # an unsigned index spares the test for a negative one
        starts[cluster] -= 1
        place = np.uint64(starts[cluster])
        members[place] = row
        shares[place] = row_weights[row] / weights[cluster] if averages else 1.0


def group_fill(X: Array, metric: Metric, method: Linkage, first: Groups, second: Groups) -> Array:
    d = X.shape[1]
    out = np.zeros((len(first.sizes), len(second.sizes)))
    swept = _members_of(first)
    tiled = swept if second is first else _members_of(second)
    # For each swept cluster, the first tiled member that counts. A symmetric result is mirrored.
    first_needed = first.sizes.cumsum() if second is first else np.zeros_like(first.sizes)
    X = read_only(X)

    def task(halt: Array, start: int, stop: int) -> Array:
        panel = new_panel(min(len(tiled.rows), _PANEL_MEMBERS), d, "float64")
        scratch = _Scratch(
            panel, np.zeros((SWEEP, len(panel) * LANES64)), np.zeros(len(second.sizes))
        )
        _group_fill(
            metric_token(metric), token(method), X, swept, tiled, first_needed,
            start, stop, scratch, halt, out,
        )  # fmt: skip
        return scratch.first_row

    cost = len(tiled.rows) * pair_cost(metric, d, 8)
    multiple = _TASK_MEMBERS * -(-len(swept.rows) // (_TASK_MEMBERS * _MOST_FILL_TASKS))
    parts = threads.fixed_spans(len(swept.rows), cost, multiple)
    for part, first_row in zip(parts, threads.run_haltable(task, parts), strict=True):
        cluster = swept.cluster[part.start]
        out[cluster] = method.pooled(np, out[cluster], first_row)
    if second is first:
        mirror(out)
    return out


def _members_of(groups: Groups) -> _Members[Array]:
    return _Members(*groups.flat(), bounds=np.append(0, groups.sizes.cumsum()))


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
    halt: Array,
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
            if is_halted(halt):
                return
            skipped = max(first_needed[swept.cluster[top]] - edge, 0) // LANES64 * LANES64
            for left in range(skipped, width, LANES64):
                tile = panel[left // LANES64]
                _pool_into_lines(metric, method, tile, X, swept, top, stop, lines, left)
            for member in range(top, min(top + SWEEP, stop)):
                cluster = swept.cluster[member]
                is_complete = member + 1 == stop or swept.cluster[member + 1] != cluster
                if is_complete:
                    result = first_row if cluster == first_cluster else out[cluster]
                    line = lines[cluster % SWEEP]
                    _empty_line(metric, method, X, line, tiled, edge, width, result)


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
    for top in ops.each(start, ops.minimum(start + SWEEP, stop), _SHORT_SWEEP):
        terms = pooled_terms(
            metric, method, tile, X, swept.rows, swept.shares, top, stop, _SHORT_SWEEP
        )
        for member, term in zip(swept_rows(top, stop, _SHORT_SWEEP), terms, strict=True):
            line = swept.cluster[member] & (SWEEP - 1)
            lines[line, left] = pool(method, lines.load((line, left), LANES64), term)


@traced
def _empty_line(
    metric: Specialised,
    method: Specialised,
    X: Memory,
    line: Memory,
    tiled: _Members[Memory],
    edge: Value,
    width: Value,
    result: Memory,
) -> None:
    """Pool the entries of a line, whose members start at `edge`, into their clusters' results."""
    for cluster in ops.each(tiled.cluster[edge], tiled.cluster[edge + width - 1] + 1):
        start = ops.maximum(tiled.bounds[cluster], edge)
        stop = ops.minimum(tiled.bounds[cluster + 1], edge + width)
        total = Variable(ops.cast(0, F64, LANES64))
        for member in ops.each(start, stop, LANES64):
            inside = first_lanes(stop - member, LANES64)
            shares = tiled.shares.load(member, LANES64, inside)
            total.value = pool(
                method, total.value, line.load(member - edge, LANES64, inside) * shares
            )
        pooled = ops.across(partial(pool, method), total.value)
        result[cluster] = pool(method, result[cluster], as_cost(metric, method, X, pooled))
    for left in ops.each(0, width, LANES64):
        line[left] = ops.cast(0, F64, LANES64)


def group_pairs(
    X: Array, metric: Metric, method: Linkage, groups: Groups, i: Array, j: Array
) -> Array:
    d = X.shape[1]
    out = np.empty(j.shape)
    i = read_only(i)
    j = j.astype("int32")

    def task(halt: Array, start: int, stop: int) -> None:
        job = pooling_job(X, metric, method, groups, halt)
        own = slice(start, stop)
        _group_pairs(job, new_queue(X), new_trimming(X, metric, method), i[own], j[own], out[own])

    size = groups.sizes[i].mean()
    cost = j.shape[1] * size * (size + LOADING) * pair_cost(metric, d, 8)
    threads.run_haltable(task, threads.spans(len(i), cost, most=MOST_TASKS))
    return out


@loop
def _group_pairs(
    job: PoolingJob[Array],
    queue: Queue[Array],
    trimming: Trimming | None,
    i: Array,
    j: Array,
    out: Array,
) -> None:
    for q in range(len(i)):
        pool_candidates(job, queue, trimming, i[q], j[q], out[q])
