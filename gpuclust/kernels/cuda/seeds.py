"""The kernels of k-means++. Their sums may go in any order, so threads share a row's columns."""

import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.kernels.cuda import tiles
from gpuclust.kernels.cuda.launch import Written, launch

_SEEDS = tl.constexpr(8)
_ROWS = tl.constexpr(32)
_COLUMNS = tl.constexpr(8)


def seed_costs(X: Array, weights: Array | None, seeds: Array, closest: Array) -> Array:
    (sets, trials, d), n = seeds.shape, len(X)
    turns = min(triton.cdiv(n, _ROWS.value), tiles.PROGRAMS)
    parts = namespace(X).empty((sets, trials, turns))
    programs = turns * triton.cdiv(sets * trials, _SEEDS.value)
    job = X, seeds, closest, closest.shape[1], n, d, sets * trials
    launch(_seed_costs, programs, *job, trials, weights, parts, turns)
    return parts.sum(axis=2)


def add_seeds(X: Array, seeds: Array, closest: Array) -> None:
    (sets, d), n = seeds.shape, len(X)
    programs = triton.cdiv(n, _ROWS.value) * triton.cdiv(sets, _SEEDS.value)
    launch(_add_seeds, programs, X, seeds, Written(closest), closest.shape[1], n, d, sets)


@triton.jit
def _seed_costs(
    X: tl.tensor, seeds: tl.tensor, closest: tl.tensor, stride: tl.tensor,
    n: tl.tensor, d: tl.tensor, count: tl.tensor,
    trials: tl.tensor, weights: tl.tensor, parts: tl.tensor, turns: tl.tensor,
) -> None:  # fmt: skip
    turn, group = tiles.split_program(tl.cdiv(count, _SEEDS))
    places = group * _SEEDS + tl.arange(0, _SEEDS)
    which = tl.minimum(places, count - 1)
    known, total = (
        closest + (which // trials * stride)[:, None],
        tl.zeros((_SEEDS, _ROWS), tl.float64),
    )
    for first in range(turn * _ROWS, n, turns * _ROWS):
        rows = first + tl.arange(0, _ROWS).to(tl.int64)
        present = (rows < n)[None, :]
        squares = _squares(X, tl.minimum(rows, n - 1), seeds, which, d)
        squares = tl.minimum(squares, tl.load(known + rows[None, :], mask=present, other=0.0))
        if weights is not None:
            squares *= tl.load(weights + rows[None, :], mask=present, other=0.0)
        total += squares
    tl.store(parts + places * turns + turn, tl.sum(total, axis=1), mask=places < count)


@triton.jit
def _add_seeds(
    X: tl.tensor, seeds: tl.tensor, closest: tl.tensor, stride: tl.tensor,
    n: tl.tensor, d: tl.tensor, count: tl.tensor,
) -> None:  # fmt: skip
    tile, group = tiles.split_program(tl.cdiv(count, _SEEDS))
    which, rows = group * _SEEDS + tl.arange(0, _SEEDS), tile * _ROWS + tl.arange(0, _ROWS)
    squares = _squares(X, tl.minimum(rows, n - 1), seeds, tl.minimum(which, count - 1), d)
    places = closest + which[:, None] * stride + rows[None, :]
    inside = (which < count)[:, None] & (rows < n)[None, :]
    tl.store(places, tl.minimum(tl.load(places, mask=inside), squares), mask=inside)


@triton.jit
def _squares(
    X: tl.tensor, rows: tl.tensor, seeds: tl.tensor, which: tl.tensor, d: tl.tensor
) -> tl.tensor:
    total = tl.zeros((_SEEDS, _ROWS, _COLUMNS), tl.float64)
    for start in range(0, d, _COLUMNS):
        columns = start + tl.arange(0, _COLUMNS)[None, None, :]
        x = tiles.load(X + rows[None, :, None] * d + columns, columns < d, tl.float64)
        gap = x - tiles.load(seeds + which[:, None, None] * d + columns, columns < d, tl.float64)
        total = tl.fma(gap, gap, total)
    return tl.sum(total, axis=2)
