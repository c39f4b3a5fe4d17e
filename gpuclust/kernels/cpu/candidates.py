"""Joining candidate lists. A deep tree does that for a few merges at a time, very many times."""

from gpuclust.backend.arrays import Array
from gpuclust.formulas.linkages import Linkage, merged_radius
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.tracing import Specialised, token, traced
from gpuclust.kernels.cpu.values import Value
from gpuclust.kernels.records import JOINED, OVERFLOWED, CandidateLists, Merges


def join_lists(
    lists: CandidateLists,
    method: Linkage,
    merges: Merges,
    survivors: Array,
    weights: Array,
    least_weight: float,
) -> None:
    _join_lists(token(method), lists, merges, survivors, weights, least_weight)


@traced
def _merged_radius(method: Specialised, *operands: Value) -> Value:
    return merged_radius(method.formula, ops, *operands)


@loop
def _join_lists(
    method: Array,
    lists: CandidateLists,
    merges: Merges,
    survivors: Array,
    weights: Array,
    least_weight: float,
) -> None:
    rows = lists.rows
    radius = lists.radius
    state = lists.state
    length = rows.shape[1] // 2
    for t in range(len(merges.kept)):
        a = merges.kept[t]
        b = merges.gone[t]
        for slot in range(length):
            rows[a, length + slot] = rows[b, slot]
        if state[a] >= JOINED or state[b] >= JOINED:
            radius[a] = 0
            state[a] = OVERFLOWED
        else:
            radius[a] = _merged_radius(
                method, radius[a], radius[b], merges.cost[t], weights[a], weights[b], least_weight
            )
            state[a] = JOINED
        lists.parent[b] = survivors[t]
        weights[a] += weights[b]
