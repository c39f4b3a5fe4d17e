"""Distances between clusters. Each sum has one owner, so that it repeats its bits."""

from math import isqrt
from typing import Any

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace, to_host
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cuda import tiles
from gpuclust.kernels.cuda.distances import fill
from gpuclust.kernels.cuda.formulas import distance_of, pool_of
from gpuclust.kernels.cuda.launch import cdiv, launch
from gpuclust.kernels.cuda.matrix import mirror
from gpuclust.kernels.records import Groups

_MEMBERS = tl.constexpr(128)
_ALONG_ROWS = {"RUNS": 2, "LANES": 128}
_ALONG_COLUMNS = {"RUNS": 32, "LANES": 8}
_ONE_LANE = {"RUNS": 128, "LANES": 1}


def group_fill(X: Array, metric: Metric, method: Linkage, A: Groups, B: Groups) -> Array:
    cupy, d, pool = namespace(X), X.shape[1], pool_of(method)
    out = cupy.zeros((len(A.sizes), len(B.sizes)))
    left = _Side(A)
    right = left if B is A else _Side(B)
    n, m = len(left.rows), len(right.rows)
    entries = memory.tile_items(cupy, 16, (n + d) * (m + d))
    height = min(n, max(isqrt(entries + d * d) - d, 1))
    width = height if B is A else max(entries // (height + d), 1)
    for top in range(0, n, height):
        rows, a, row_runs = left.cut(X, top, height)
        for start in range(top if B is A else 0, m, width):
            columns, b, column_runs = right.cut(X, start, width)
            tile = cupy.empty((1, len(rows), len(columns)))
            fill(rows[None], columns[None], metric, tile)
            w, pooled = len(columns), cupy.zeros((len(row_runs[0]), len(columns)))
            _pool_runs(tile, (w, 1), row_runs, pooled, (w, 1), w, pool, _ALONG_ROWS)
            into, steps = out.reshape(-1)[a * out.shape[1] + b :], (1, out.shape[1])
            _pool_runs(pooled, (1, w), column_runs, into, steps, len(pooled), pool, _ALONG_COLUMNS)
    if B is A:
        mirror(out)
    return out


class _Side:
    """Clusters' members laid end to end."""

    def __init__(self, groups: Groups) -> None:
        self.rows, self._shares, _ = groups.flat()
        self._sizes, self._ends = groups.sizes, groups.sizes.cumsum()
        self._host_ends = to_host(self._ends)

    def cut(self, X: Array, start: int, length: int) -> tuple[Array, int, tuple[Any, ...]]:
        """Some consecutive members' rows, their first cluster, and the runs of their clusters."""
        stop = min(start + length, len(self.rows))
        first, last = self._host_ends.searchsorted([start, stop - 1], side="right").tolist()
        own = slice(first, last + 1)
        runs = self._ends[own], self._sizes[own], self._shares[start:stop], start, stop
        return X[self.rows[start:stop]], first, runs


def group_pairs(
    X: Array, metric: Metric, method: Linkage, groups: Groups, i: Array, j: Array
) -> Array:
    """A thread takes one member of cluster i against all of j. Then each pair's are pooled."""
    cupy, pool = namespace(X), pool_of(method)
    sizes = cupy.where(j >= 0, groups.sizes[i][:, None], 0).reshape(-1)
    ends, out = sizes.cumsum(), cupy.where(j >= 0, 0.0, cupy.inf).copy(order="C")
    for part in memory.tiles(cupy, 24, int(ends[-1]) if j.size else 0):
        count = part.stop - part.start
        pair = cupy.searchsorted(ends, cupy.arange(part.start, part.stop), side="right")
        pooled = cupy.empty(count)
        launch(
            _members, cdiv(count, _MEMBERS.value), X, *groups, i, j, pair, ends, pooled,
            part.start, count, j.shape[1], np.int32(X.shape[1]),
            registers=96, POOL=pool, **distance_of(metric),
        )  # fmt: skip
        runs = ends, sizes, None, part.start, part.stop
        _pool_runs(pooled, (1, 0), runs, out, (1, 0), 1, pool, _ONE_LANE)
    return out


def _pool_runs(
    values: Array, steps: tuple[int, int], runs: tuple[Any, ...],
    out: Array, out_steps: tuple[int, int], lanes: int, pool: Any, tile: dict[str, int],
) -> None:  # fmt: skip
    count = len(runs[0])
    programs = cdiv(count, tile["RUNS"]) * cdiv(lanes, tile["LANES"])
    launch(_pool, programs, values, *steps, *runs, out, *out_steps, count, lanes, POOL=pool, **tile)


@triton.jit
def _pool(
    values: tl.tensor, step: tl.tensor, lane_step: tl.tensor,
    ends: tl.tensor, sizes: tl.tensor, shares: tl.tensor, start: tl.tensor, stop: tl.tensor,
    out: tl.tensor, out_step: tl.tensor, out_lane_step: tl.tensor,
    count: tl.tensor, lanes: tl.tensor, POOL: tl.constexpr, RUNS: tl.constexpr, LANES: tl.constexpr,
) -> None:  # fmt: skip
    """In each lane, pool into `out` the part of each run that lies between `start` and `stop`."""
    down, across = tiles.split_program(tl.cdiv(lanes, LANES))
    run, lane = down * RUNS + tl.arange(0, RUNS), across * LANES + tl.arange(0, LANES)
    # Neighbouring threads go along the last axis, which is the one that is contiguous.
    run, lane = (run[None, :], lane[:, None]) if RUNS > LANES else (run[:, None], lane[None, :])
    end = tl.load(ends + run, mask=run < count, other=0)
    first = tl.maximum(end - tl.load(sizes + run, mask=run < count, other=0), start) - start
    length = tl.minimum(end, stop) - start - first
    places, inside = out + run * out_step + lane * out_lane_step, (length > 0) & (lane < lanes)
    total = tl.load(places, mask=inside, other=0.0)
    for member in tl.range(tl.max(length), loop_unroll_factor=4):
        at = values + (first + member) * step + lane * lane_step
        value = tl.load(at, mask=inside & (member < length), other=0.0)
        if shares is not None:
            value *= tl.load(shares + first + member, mask=member < length, other=0.0)
        total = POOL(total, value)
    tl.store(places, total, mask=inside)


@triton.jit
def _members(
    X: tl.tensor, members: tl.tensor, shares: tl.tensor, starts: tl.tensor, sizes: tl.tensor,
    i: tl.tensor, j: tl.tensor, pairs: tl.tensor, ends: tl.tensor, pooled: tl.tensor,
    start: tl.tensor, count: tl.tensor, each: tl.tensor, d: tl.tensor,
    POOL: tl.constexpr, ADD: tl.constexpr, RANK: tl.constexpr, FINISH: tl.constexpr,
) -> None:  # fmt: skip
    places = tl.program_id(0).to(tl.int64) * _MEMBERS + tl.arange(0, _MEMBERS)
    item = tl.minimum(places, count - 1)
    pair = tl.load(pairs + item)
    own = tl.load(starts + tl.load(i + pair // each)) + (tl.load(ends + pair) - 1 - start - item)
    cluster, x = tl.load(j + pair), X + tl.load(members + own) * d
    first, size = tl.load(starts + cluster), tl.load(sizes + cluster)
    total = tl.zeros((_MEMBERS,), tl.float64)
    for member in range(tl.max(size)):
        other, present = first + tl.minimum(size - 1, member), member < size
        y = X + tl.load(members + other) * d
        rank = tiles.ranks(tl.zeros_like(total), x, 1, y, 1, d, present, ADD, RANK)
        found = FINISH(rank, d.to(tl.float64)) * tl.load(shares + other)
        total = POOL(total, tl.where(present, found, 0.0))
    tl.store(pooled + places, total * tl.load(shares + own), mask=places < count)
