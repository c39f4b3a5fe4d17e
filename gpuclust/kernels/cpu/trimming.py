"""Dropping the members of two clusters that are in no farthest pair, as the portable `trimming`."""

from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.bounds import can_trim, least_outer_rank, trimming_metric
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.gathering import gather_tile
from gpuclust.kernels.cpu.inlining import inlined
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.matrix import first_least
from gpuclust.kernels.cpu.memory import Memory
from gpuclust.kernels.cpu.tiles import LANES64, new_tiles, tile_ranks
from gpuclust.kernels.cpu.totals import Totals
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import F64, Value

_PAIRS_PER_MEMBER = 32  # a pass over a member takes as long as measuring about this many pairs


class Trimming(NamedTuple):
    """One task's space. The members of the second cluster follow those of the first."""

    members: Array  # those that are left
    inwardness: Array  # minus each one's rank from the midpoint, so that the least is outermost
    midpoint: Array  # (1, d)
    tile: Array


def new_trimming(X: Array, metric: Metric, method: Linkage) -> Trimming | None:
    """None if every member counts, which also keeps this file's loops from being compiled."""
    if not can_trim(metric, method):
        return None
    n, d = X.shape
    room = n + LANES64  # of which only the start is ever touched, unless clusters are huge
    tile = new_tiles((d,), "float64")
    return Trimming(np.empty(room, "int64"), np.empty(room), np.empty((1, d)), tile)


@traced
def is_worth_trimming(first_size: Value, second_size: Value) -> Value:
    return first_size * second_size > _PAIRS_PER_MEMBER * (first_size + second_size)


@inlined
def outer_members(
    metric: Array, X: Array, first: Array, second: Array, trimming: Trimming
) -> tuple[int, int]:
    """Trim two clusters that are worth it, and return how many rows of each are left.

    Those are in `trimming.members`, where the second's start at the first's full size.
    """
    members, inwardness, midpoint, _ = trimming
    border = len(first)
    first_end = first[len(first) // 2]
    second_end = second[len(second) // 2]
    farthest = 0.0
    is_first_pass = True
    while is_worth_trimming(len(first), len(second)):
        for j in range(X.shape[1]):
            midpoint[0, j] = 0.5 * X[first_end, j] + 0.5 * X[second_end, j]
        first_end, first_reach = _outermost(metric, X, first, trimming, inwardness)
        second_end, second_reach = _outermost(metric, X, second, trimming, inwardness[border:])
        farthest = max(farthest, _rank(metric, X, first_end, second_end))

        pairs_before = len(first) * len(second)
        least = min(_least_outer_rank(metric, farthest, second_reach), first_reach)
        first = members[: _keep_beyond(least, first, inwardness, members)]
        least = min(_least_outer_rank(metric, farthest, first_reach), second_reach)
        left = _keep_beyond(least, second, inwardness[border:], members[border:])
        second = members[border : border + left]
        # The first midpoint is only a guess. If a later one does not halve the pairs, none will.
        if not is_first_pass and 2 * len(first) * len(second) > pairs_before:
            break
        is_first_pass = False
    return len(first), len(second)


@loop
def _outermost(
    metric: Array, X: Array, rows: Array, trimming: Trimming, inwardness: Array
) -> tuple[int, float]:
    """Write the rows' inwardness. Return the one farthest from the midpoint, and its rank."""
    for start in range(0, len(rows), LANES64):
        gather_tile(trimming.tile, X, rows, start, len(rows))
        _write_inwardness(metric, trimming.tile, trimming.midpoint, inwardness, start)
    place, least = first_least(inwardness[: len(rows)])
    return rows[place], -least


@traced
def _write_inwardness(
    metric: Specialised, tile: Memory, midpoint: Memory, inwardness: Memory, start: Value
) -> None:
    measure = metric._replace(formula=trimming_metric(metric.formula))
    (rank,) = tile_ranks(measure, tile, midpoint, [ops.cast(0, ops.I64)], deciding=False)
    inwardness[start] = 0 - rank


@loop
def _keep_beyond(least_rank: float, rows: Array, inwardness: Array, out: Array) -> int:
    """Copy the rows that are at least this rank from the midpoint, and return their number."""
    count = 0
    for place in range(len(rows)):
        out[np.uint64(count)] = rows[place]
        count += -inwardness[place] >= least_rank  # a branch here would often be mispredicted
    return count


@traced
def _rank(metric: Specialised, X: Memory, a: Value, b: Value) -> Value:
    (one_pass,) = trimming_metric(metric.formula).passes
    totals = Totals(one_pass, metric.p, F64)
    for j in ops.each(*one_pass.span(X.shape[1])):
        totals.add_column(X[a, j], X[b, j])
    return totals.conclude()


@traced
def _least_outer_rank(metric: Specialised, farthest: Value, other_reach: Value) -> Value:
    return least_outer_rank(metric.formula, ops, farthest, other_reach, metric.p)
