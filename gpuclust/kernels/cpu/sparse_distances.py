"""Distances between sparse rows: listed pairs by merging, and matrices by panels."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu.halting import is_halted
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.sparse_panels import (
    LANES,
    Compressed,
    Panel,
    clear_panel,
    compressed,
    load_panel,
    merge_cost,
    merged_rank,
    new_panel,
    sweep_cost,
    swept_distances,
)
from gpuclust.kernels.cpu.tracing import token, traced
from gpuclust.kernels.cpu.values import Value
from gpuclust.kernels.portable.sparse_rows import SparseRows

_STRIP = 1024  # rows that are swept past each panel, and meanwhile stay in cache


def run_sweeps(task: Callable[[Array, int, int], None], items: int, cost: float) -> None:
    """Call `task(halt, start, stop)` on spans of items, given the usual cost of one.

    Pairs that cancel cost hundreds of times more, so no job is known to be too short for Ctrl-C.
    """
    threads.run_haltable(task, threads.spans(items, cost))


def sparse_pairs(X: SparseRows, Y: SparseRows, metric: Metric, i: Array, j: Array) -> Array:
    out = np.empty(j.shape)
    specialised = token(metric, metric.power)
    listed = read_only(i.astype("int64", copy=False)), read_only(j.astype("int32", copy=False))
    arguments = specialised, compressed(X), compressed(Y), X.width, *listed, out
    run_sweeps(partial(_pairs, *arguments), j.size, merge_cost(X, Y, metric))
    return out


@loop
def _pairs(
    metric: Array, X: Compressed[Array], Y: Compressed[Array], d: int,
    i: Array, j: Array, out: Array, halt: Array, start: int, stop: int,
) -> None:  # fmt: skip
    for pair in range(start, stop):
        query, place = divmod(pair, j.shape[1])
        if j[query, place] < 0:
            out[query, place] = np.inf
        elif not is_halted(halt):
            out[query, place] = merged_rank(metric, X, i[query], Y, np.int64(j[query, place]), d)


def sparse_fill(X: SparseRows, Y: SparseRows, metric: Metric, out: Array) -> None:
    arguments = token(metric, metric.power), compressed(X), compressed(Y), out
    longest = int(Y.lengths.max(initial=0))

    def task(halt: Array, start: int, stop: int) -> None:
        _fill(*arguments, new_panel(Y, longest, metric), halt, start, stop)

    blocks = -(-len(X) // _STRIP) * -(-len(Y) // LANES)
    run_sweeps(task, blocks, (min(len(X), _STRIP) + 2 * LANES) * sweep_cost(X, Y, metric))


@loop
def _fill(
    metric: Array, X: Compressed[Array], Y: Compressed[Array], out: Array,
    panel: Panel[Array], halt: Array, start: int, stop: int,
) -> None:  # fmt: skip
    """Some blocks of the matrix, each of a strip of X by a panel of Y."""
    n, m = out.shape
    for block in range(start, stop):
        strip, across = divmod(block, (m + LANES - 1) // LANES)
        left = across * LANES
        count = min(LANES, m - left)
        for lane in range(count):
            panel.rows[lane] = left + lane
        load_panel(metric, panel, Y, count)
        for i in range(strip * _STRIP, min((strip + 1) * _STRIP, n)):
            if is_halted(halt):
                return
            _store(out, i, left, count, swept_distances(metric, X, i, Y, panel, count))
        clear_panel(panel, Y, count)


@traced
def _store(out: Memory, i: Value, left: Value, count: Value, distances: Value) -> None:
    for line in range(0, LANES * out.itemsize, 64):
        out.prefetch((i + 4, left), line)
    out.store((i, left), distances, first_lanes(count, LANES))
