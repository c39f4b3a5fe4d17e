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
    _join_lists(token(method), tuple(lists), tuple(merges), survivors, weights, least_weight)


@traced
def _merged_radius(
    method: Specialised, radii: tuple[Value, ...], h: Value, weights: tuple[Value, ...]
) -> Value:
    return merged_radius(method.formula, ops, radii[0], radii[1], h, *weights)


@loop
def _join_lists(
    method: Specialised,
    lists: tuple[Array, ...],
    merges: tuple[Array, ...],
    survivors: Array,
    weights: Array,
    least_weight: float,
) -> None:
    rows, radius, state, _, parent = lists
    kept, gone, cost = merges
    length = rows.shape[1] // 2
    for t in range(len(kept)):
        a = kept[t]
        b = gone[t]
        for slot in range(length):
            rows[a, length + slot] = rows[b, slot]
        if state[a] >= JOINED or state[b] >= JOINED:
            radius[a] = 0
            state[a] = OVERFLOWED
        else:
            radius[a] = _merged_radius(
                method, (radius[a], radius[b]), cost[t], (weights[a], weights[b], least_weight)
            )
            state[a] = JOINED
        parent[b] = survivors[t]
        weights[a] += weights[b]
