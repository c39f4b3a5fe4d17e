"""Distances between clusters of sparse rows, pooled in registers as members are swept."""

from typing import Generic, NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.halting import is_halted
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.memory import A, Memory, first_lanes
from gpuclust.kernels.cpu.sparse_distances import run_sweeps
from gpuclust.kernels.cpu.sparse_panels import (
    LANES,
    Compressed,
    Panel,
    clear_panel,
    compressed,
    load_panel,
    new_panel,
    sweep_cost,
    swept_distances,
)
from gpuclust.kernels.cpu.tracing import Specialised, token, traced
from gpuclust.kernels.cpu.values import F64, Value, Variable
from gpuclust.kernels.portable.sparse_rows import SparseRows
from gpuclust.kernels.records import Groups


class _Groups(NamedTuple, Generic[A]):
    """`Groups`, as loops and traced code take them."""

    members: A
    shares: A
    starts: A
    sizes: A


def sparse_group_fill(
    X: SparseRows, metric: Metric, method: Linkage, first: Groups, second: Groups
) -> Array:
    out = np.zeros((len(first.sizes), len(second.sizes)))
    rows, shares, clusters = map(read_only, second.flat())
    ends = np.append(0, second.sizes.cumsum())
    formulas = token(metric, metric.power), token(method)
    arguments = (
        *formulas,
        compressed(X),
        _read_only(first),
        rows,
        shares,
        clusters,
        second is first,
        out,
    )
    longest = int(X.lengths.max())

    def task(halt: Array, start: int, stop: int) -> None:
        # A task takes the clusters that begin in its span, so no two threads pool into one entry.
        start, stop = ends[ends.searchsorted([start, stop])]
        _fill(*arguments, new_panel(X, longest, metric), halt, start, stop)

    cost = (first.sizes.sum() / LANES + 2) * sweep_cost(X, X, metric)
    run_sweeps(task, int(ends[-1]), cost)
    return out


def sparse_group_pairs(
    X: SparseRows, metric: Metric, method: Linkage, groups: Groups, i: Array, j: Array
) -> Array:
    out = np.where(j < 0, np.inf, 0.0)
    formulas = token(metric, metric.power), token(method)
    listed = read_only(i.astype("int64", copy=False)), read_only(j.astype("int32", copy=False))
    arguments = *formulas, compressed(X), _read_only(groups), *listed, out
    longest = int(X.lengths.max())

    def task(halt: Array, start: int, stop: int) -> None:
        _pairs(*arguments, new_panel(X, longest, metric), halt, start, stop)

    swept = np.where(j < 0, 0, groups.sizes[j]).sum(axis=1) @ (groups.sizes[i] // LANES + 1)
    run_sweeps(task, len(i), (swept / max(len(i), 1) + 2) * sweep_cost(X, X, metric))
    return out


def _read_only(groups: Groups) -> _Groups[Array]:
    return _Groups(*map(read_only, groups))


@loop
def _fill(
    metric: Array, method: Array, X: Compressed[Array], first: _Groups[Array],
    rows: Array, shares: Array, clusters: Array, symmetric: bool, out: Array,
    panel: Panel[Array], halt: Array, start: int, stop: int,
) -> None:  # fmt: skip
    """Pool all the `first` clusters with some of the others' `rows`, a panel at a time."""
    for left in range(start, stop, LANES):
        count = min(LANES, stop - left)
        for lane in range(count):
            panel.rows[lane] = rows[left + lane]
        load_panel(metric, panel, X, count)
        for a in range(clusters[left + count - 1] if symmetric else len(out)):
            _sweep_members(metric, method, X, first, a, panel, shares, left, count, halt)
            for lane in range(count):
                b = clusters[left + lane]
                if a < b or not symmetric:
                    out[a, b] = _pooled(method, out[a, b], panel.scratch[lane])
                if a < b and symmetric:
                    out[b, a] = out[a, b]
        clear_panel(panel, X, count)
        if is_halted(halt):
            return


@loop
def _pairs(
    metric: Array, method: Array, X: Compressed[Array], groups: _Groups[Array],
    i: Array, j: Array, out: Array, panel: Panel[Array], halt: Array, start: int, stop: int,
) -> None:  # fmt: skip
    """Pool some queries' members, a panel at a time, with those of their candidates."""
    for query in range(start, stop):
        candidates = 0
        for place in range(j.shape[1]):
            candidates += j[query, place] >= 0
        if candidates == 0 or is_halted(halt):
            continue
        end = groups.starts[i[query]] + groups.sizes[i[query]]
        for left in range(groups.starts[i[query]], end, LANES):
            count = min(LANES, end - left)
            for lane in range(count):
                panel.rows[lane] = groups.members[left + lane]
            load_panel(metric, panel, X, count)
            for place in range(j.shape[1]):
                b = np.int64(j[query, place])
                if b < 0:
                    continue
                _sweep_members(
                    metric, method, X, groups, b, panel, groups.shares, left, count, halt
                )
                for lane in range(count):
                    out[query, place] = _pooled(method, out[query, place], panel.scratch[lane])
            clear_panel(panel, X, count)


@traced
def _sweep_members(
    metric: Specialised, method: Specialised, X: Compressed[Memory], groups: _Groups[Memory],
    cluster: Value, panel: Panel[Memory], shares: Memory, left: Value, count: Value, halt: Memory,
) -> None:  # fmt: skip
    """Leave in `scratch` a cluster's pool with each of the panel's rows, times that row's share."""
    pool = Variable(ops.cast(0, F64, LANES))
    start = groups.starts[cluster]
    for member in ops.each(start, start + groups.sizes[cluster]):
        with ops.when(~halt.is_raised()):
            distances = swept_distances(metric, X, groups.members[member], X, panel, count)
            pool.value = _pooled(method, pool.value, distances * groups.shares[member])
    panel.scratch[0] = pool.value * shares.load(left, LANES, first_lanes(count, LANES))


@traced
def _pooled(method: Specialised, a: Value, b: Value) -> Value:
    return method.formula.pooled(ops, a, b)
