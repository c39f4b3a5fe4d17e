"""The kernels of k-means++. Their sums may go in any order, so threads share a row's columns."""

import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.kernels.cuda import tiles
from gpuclust.kernels.cuda.launch import Written, cdiv, launch
from gpuclust.kernels.portable.seeds import CHUNK

_CHUNK = tl.constexpr(CHUNK)
_SEEDS = tl.constexpr(8)
_ROWS = tl.constexpr(32)
_COLUMNS = tl.constexpr(8)


def seed_costs(X: Array, weights: Array | None, seeds: Array, closest: Array) -> Array:
    (sets, trials, d), n = seeds.shape, len(X)
    turns = min(cdiv(n, _ROWS.value), tiles.PROGRAMS)
    parts = namespace(X).empty((sets, trials, turns))
    programs = turns * cdiv(sets * trials, _SEEDS.value)
    job = X, seeds, closest, closest.shape[1], n, d, sets * trials
    launch(_seed_costs, programs, *job, trials, weights, parts, turns)
    return parts.sum(axis=2)


def add_seeds(X: Array, weights: Array | None, seeds: Array, closest: Array) -> Array:
    (sets, d), n = seeds.shape, len(X)
    masses = namespace(X).empty((sets, cdiv(n, CHUNK)))
    programs = masses.shape[1] * cdiv(sets, _SEEDS.value)
    job = X, seeds, Written(closest), closest.shape[1], n, d, sets
    launch(_add_seeds, programs, *job, weights, masses)
    return masses


def draw_rows(closest: Array, weights: Array | None, masses: Array, shares: Array) -> Array:
    rows = namespace(closest).empty(shares.shape, "int64")
    n = 0 if weights is None else len(weights)
    job = closest, weights, n, masses, masses.shape[1], shares, shares.shape[1], rows
    launch(_draw_rows, shares.size, *job)
    return rows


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
    n: tl.tensor, d: tl.tensor, count: tl.tensor, weights: tl.tensor, masses: tl.tensor,
) -> None:  # fmt: skip
    chunk, group = tiles.split_program(tl.cdiv(count, _SEEDS))
    which, total = group * _SEEDS + tl.arange(0, _SEEDS), tl.zeros((_SEEDS, _ROWS), tl.float64)
    for first in range(chunk * _CHUNK, tl.minimum((chunk + 1) * _CHUNK, n), _ROWS):
        rows = first + tl.arange(0, _ROWS).to(tl.int64)
        squares = _squares(X, tl.minimum(rows, n - 1), seeds, tl.minimum(which, count - 1), d)
        places, present = closest + which[:, None] * stride + rows[None, :], (rows < n)[None, :]
        inside = (which < count)[:, None] & present
        squares = tl.minimum(tl.load(places, mask=inside, other=0.0), squares)
        tl.store(places, squares, mask=inside)  # a thread that reads it late gets the same minimum
        if weights is not None:
            squares *= tl.load(weights + rows[None, :], mask=present, other=0.0)
        total += squares
    tl.store(masses + which * (stride // _CHUNK) + chunk, tl.sum(total, axis=1), mask=which < count)


@triton.jit
def _draw_rows(
    closest: tl.tensor, weights: tl.tensor, n: tl.tensor, masses: tl.tensor, chunks: tl.tensor,
    shares: tl.tensor, trials: tl.tensor, rows: tl.tensor,
) -> None:  # fmt: skip
    in_set, lanes = tiles.split_program(trials)[0], tl.arange(0, _CHUNK)
    own, totals = masses + in_set * chunks, tl.zeros((_CHUNK,), tl.float64)
    for first in range(0, chunks, _CHUNK):
        totals += tl.load(own + first + lanes, mask=first + lanes < chunks, other=0.0)
    target = tl.load(shares + tl.program_id(0)) * tl.sum(totals)
    chunk, left = tl.full((), -1, tl.int64), target
    for first in range(0, chunks, _CHUNK):
        mass = tl.load(own + first + lanes, mask=first + lanes < chunks, other=0.0)
        place, rest = _passing(mass, target)
        if (place >= 0) & ((target >= 0) | (chunk < 0)):
            chunk, left = (first + place).to(tl.int64), rest
        target -= tl.sum(mass)
    listed = tl.maximum(chunk, 0) * _CHUNK + lanes
    mass = tl.load(closest + in_set * chunks * _CHUNK + listed)
    if weights is not None:
        mass *= tl.load(weights + listed, mask=listed < n, other=0.0)
    row = chunk * _CHUNK + _passing(mass, left)[0]
    tl.store(rows + tl.program_id(0), tl.where(chunk < 0, -1, row))


@triton.jit
def _passing(mass: tl.tensor, target: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """Where the running mass passes `target`, or else its last place with any, and what is left."""
    lanes, running = tl.arange(0, _CHUNK), tl.cumsum(mass, axis=0)
    place = tl.min(tl.where((mass > 0) & (running > target), lanes, _CHUNK))
    place = tl.minimum(place, tl.max(tl.where(mass > 0, lanes, -1)))
    return place, target - tl.sum(tl.where(lanes < place, mass, 0.0))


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
