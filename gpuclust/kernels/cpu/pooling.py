"""The costs from one cluster to a list of candidates, pooled over their members.

The candidates' members queue up until they fill a tile, and the cluster's own are swept past it.
Where only the farthest pair counts, ranks are pooled, and just the greatest becomes a distance.
"""

from functools import partial, reduce
from typing import Any, Generic, NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.distances import metric_token
from gpuclust.kernels.cpu.gathering import gather_tile
from gpuclust.kernels.cpu.halting import is_halted
from gpuclust.kernels.cpu.inlining import inlined
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.memory import A, Memory, first_lanes
from gpuclust.kernels.cpu.scattered_rows import prefetch_row
from gpuclust.kernels.cpu.tiles import (
    LANES64,
    SWEEP,
    lanes_of,
    new_tiles,
    swept_rows,
    tile_ranks,
)
from gpuclust.kernels.cpu.tracing import Specialised, token, traced
from gpuclust.kernels.cpu.trimming import Trimming, is_worth_trimming, outer_members
from gpuclust.kernels.cpu.values import F64, I32, I64, Value, Variable
from gpuclust.kernels.portable.aligned import CACHE_LINE
from gpuclust.kernels.records import Groups

LOADING = 8  # a member into a tile costs about as much as this many sweeps
MOST_TASKS = 1024  # of a job that can be halted, which needs tasks only to keep threads busy
_FETCHED_MEMBERS = 32  # of each candidate, ahead of their turn
_FETCHED_COLUMNS = 32  # of each of those
_SHORT_SWEEP = 2  # for a cluster's last members, as most clusters are small


class PoolingJob(NamedTuple, Generic[A]):
    """What all of a call's costs are pooled from."""

    metric: Any  # these two are tokens, which traced code sees as `Specialised`
    method: Any
    X: A
    members: A  # this and the next three are the fields of `Groups`
    shares: A
    starts: A
    sizes: A
    halt: A  # of `threads.run_haltable`


class Queue(NamedTuple, Generic[A]):
    """Members of a cluster's candidates, which wait until they fill a tile."""

    rows: A
    shares: A
    slots: A  # of their clusters, in the list of candidates
    tile: A
    line: A


def pooling_job(
    X: Array, metric: Metric, method: Linkage, groups: Groups, halt: Array
) -> PoolingJob[Array]:
    return PoolingJob(metric_token(metric), token(method), read_only(X), *groups, halt)


def new_queue(X: Array) -> Queue[Array]:
    tile = new_tiles((X.shape[1],), X.dtype)
    lanes = tile.shape[1]
    return Queue(
        rows=np.empty(2 * lanes, "int64"),
        shares=np.ones(2 * lanes),
        slots=np.empty(2 * lanes, "int32"),
        tile=tile,
        line=np.empty(lanes),
    )


@loop
def pool_candidates(
    job: PoolingJob[Array],
    queue: Queue[Array],
    trimming: Trimming | None,
    cluster: int,
    candidates: Array,
    costs: Array,
) -> None:
    """Write the `costs` from a cluster to its `candidates`, which are infinite for a -1."""
    own_start = job.starts[cluster]
    own_stop = own_start + job.sizes[cluster]
    _prefetch_members(job, candidates)
    queued = 0
    for slot in range(len(candidates)):
        costs[slot] = np.inf
        if candidates[slot] < 0 or is_halted(job.halt):
            continue
        start = job.starts[candidates[slot]]
        stop = start + job.sizes[candidates[slot]]
        if trimming is not None:  # noqa: SIM102, as Numba drops a branch only on this very test
            if is_worth_trimming(own_stop - own_start, stop - start):
                own = job.members[own_start:own_stop]
                costs[slot] = _farthest_rank(job, trimming, own, job.members[start:stop])
                continue
        costs[slot] = 0
        while start < stop:
            count = min(stop - start, len(queue.line) - queued)
            _enqueue(job, queue, queued, slot, start, count)
            start += count
            queued += count
            if queued == len(queue.line):
                _empty_queue(job, queue, queued, own_start, own_stop, costs)
                queued = 0
    if queued:
        _empty_queue(job, queue, queued, own_start, own_stop, costs)
    for slot in range(len(candidates)):
        costs[slot] = as_cost(job.metric, job.method, job.X, costs[slot])


@traced
def _prefetch_members(job: PoolingJob[Memory], candidates: Memory) -> None:
    """Ask for the candidates' members, and then for their rows, so that the waits overlap."""
    for slot in ops.each(0, candidates.shape[0]):
        with ops.when(candidates[slot] >= 0):
            start = job.starts[candidates[slot]]
            job.sizes.prefetch(candidates[slot])
            job.members.prefetch(start)
            if job.method.formula.averages:
                job.shares.prefetch(start)
    columns = ops.minimum(job.X.shape[1], _FETCHED_COLUMNS)
    with ops.when(columns * job.X.itemsize >= CACHE_LINE):  # narrower rows are mostly cached
        for slot in ops.each(0, candidates.shape[0]):
            with ops.when(candidates[slot] >= 0):
                start = job.starts[candidates[slot]]
                size = ops.minimum(job.sizes[candidates[slot]], _FETCHED_MEMBERS)
                for member in ops.each(start, start + size):
                    prefetch_row(job.X, job.members[member], columns)


@traced
def _enqueue(
    job: PoolingJob[Memory],
    queue: Queue[Memory],
    queued: Value,
    slot: Value,
    start: Value,
    count: Value,
) -> None:
    """Add `count` members from `start` on. Whole vectors are written, past the queue's end."""
    lanes = lanes_of(queue.tile)
    inside = first_lanes(count, lanes)
    queue.rows[queued] = job.members.load(start, lanes, inside)
    queue.slots[queued] = ops.cast(slot, I32, lanes)
    if job.method.formula.averages:
        queue.shares[queued] = job.shares.load(start, lanes, inside)


@traced
def _empty_queue(
    job: PoolingJob[Memory],
    queue: Queue[Memory],
    queued: Value,
    start: Value,
    stop: Value,
    costs: Memory,
) -> None:
    """Pool the queued members' distances to the members from `start` to `stop` into `costs`."""
    gather_tile(queue.tile, job.X, queue.rows, ops.cast(0, I64), queued)
    pooled = pool_members(job, queue.tile, job.members, start, stop)
    queue.line[0] = pooled * queue.shares.load(0, pooled.lanes)
    # A candidate's pool stays in a register. Only the first can have had members in earlier tiles.
    slot = Variable(queue.slots[0])
    total = Variable(costs[slot.value])
    for lane in ops.each(0, queued):
        so_far = ops.where(queue.slots[lane] == slot.value, total.value, 0)
        slot.value = queue.slots[lane]
        total.value = pool(job.method, so_far, queue.line[lane])
        costs[slot.value] = total.value


@inlined
def _farthest_rank(
    job: PoolingJob[Array], trimming: Trimming, first: Array, second: Array
) -> float:
    first_left, second_left = outer_members(job.metric, job.X, first, second, trimming)
    second = trimming.members[len(first) : len(first) + second_left]
    first = trimming.members[:first_left]
    farthest = 0.0
    for start in range(0, len(second), LANES64):
        gather_tile(trimming.tile, job.X, second, start, len(second))
        ranks = pool_members(job, trimming.tile, first, 0, len(first))
        farthest = max(farthest, _greatest(ranks))
    return farthest


@traced
def _greatest(ranks: Value) -> Value:
    return ops.across(ops.maximum, ranks)


@traced
def pool_members(
    job: PoolingJob[Memory], tile: Memory, members: Memory, start: Value, stop: Value
) -> Value:
    """Sweep the `members` from `start` to `stop` past a tile, and pool each lane in float64."""
    total = Variable(ops.cast(0, F64, lanes_of(tile)))

    def add_sweep(first: Value, count: int) -> None:
        terms = pooled_terms(
            job.metric, job.method, tile, job.X, members, job.shares, first, stop, count
        )
        swept = reduce(partial(pool, job.method), terms)
        total.value = pool(job.method, total.value, ops.cast(swept, F64))

    rest = start + (stop - start) // SWEEP * SWEEP
    for first in ops.each(start, rest, SWEEP):
        with ops.when(~is_halted(job.halt)):
            add_sweep(first, SWEEP)
    for first in ops.each(rest, stop, _SHORT_SWEEP):
        add_sweep(first, _SHORT_SWEEP)
    return total.value


@traced
def as_cost(metric: Specialised, method: Specialised, X: Memory, pooled: Value) -> Value:
    """The cost for a pool of `pooled_terms`."""
    if not method.formula.farthest:
        return pooled
    return metric.formula.finish(ops, pooled, X.shape[1], metric.p)


def pooled_terms(
    metric: Specialised,
    method: Specialised,
    tile: Memory,
    X: Memory,
    rows: Memory,
    shares: Memory,
    start: Value,
    stop: Value,
    count: int,
) -> list[Value]:
    """What is pooled for the tile and each of `count` members from `start` on, up to `stop`.

    That is the rank if only the farthest counts, and otherwise the share times the distance.
    """
    members = swept_rows(start, stop, count)
    ranks = tile_ranks(metric, tile, X, [rows[member] for member in members], deciding=False)
    if method.formula.farthest:
        return ranks
    shared = []
    for i, (member, rank) in enumerate(zip(members, ranks, strict=True)):
        share = ops.where(start + i < stop, shares[member], 0.0)
        shared.append(metric.formula.finish(ops, rank, X.shape[1], metric.p) * share)
    return shared


@traced
def pool(method: Specialised, total: Value, more: Value) -> Value:
    return method.formula.pool(ops, total, more)
