"""The kernels of k-means++. Their sums may go in any order, so threads share a row's columns.

Trying seeds and adding them are one job: to sum, for each seed and chunk of rows, the mass that the
rows would have with that seed. Adding also stores the lowered distances.
"""

from math import prod

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.kernels.cuda import lower_bounds, settings, tiles
from gpuclust.kernels.cuda.launch import Written, cdiv, launch
from gpuclust.kernels.portable.seeds import CHUNK, NO_ROW

_CHUNK = tl.constexpr(CHUNK)
_NO_ROW = tl.constexpr(NO_ROW)
_COLUMNS = tl.constexpr(8)  # threads that share a pair of a row and a seed
_MOST_SEEDS = 8  # that share one reading of the rows
_SURVIVORS = tl.constexpr(16)  # rows that pass the screen and are then compared at once


def seed_costs(X: Array, weights: Array | None, seeds: Array, closest: Array) -> Array:
    """The total mass with each trial seed, in two launches."""
    sets, trials, _ = seeds.shape
    masses = _chunk_masses(X, weights, seeds, closest, trials, lower=False)
    costs = namespace(X).empty((sets, trials))
    launch(_sum_masses, sets * trials, masses, masses.shape[1], costs, warps=1)
    return costs


def add_seeds(X: Array, weights: Array | None, seeds: Array, closest: Array) -> Array:
    """Lower `closest` and return the chunks' masses, in one launch."""
    return _chunk_masses(X, weights, seeds, closest, trials=1, lower=True)


def draw_rows(closest: Array, weights: Array | None, masses: Array, shares: Array) -> Array:
    """The drawn rows, with a program for each."""
    rows = namespace(closest).empty(shares.shape, "int64")
    n = 0 if weights is None else len(weights)
    chunks = masses.shape[1]
    trials = shares.shape[1]
    launch(_draw_rows, shares.size, closest, weights, n, masses, chunks, shares, trials, rows)
    return rows


def _chunk_masses(
    X: Array, weights: Array | None, seeds: Array, closest: Array, trials: int, lower: bool
) -> Array:
    """Each chunk's mass with each seed, (sets * trials, chunks). May also `lower` `closest`."""
    cupy = namespace(X)
    *stack, n, d = X.shape
    problems = prod(stack)
    count = len(seeds) * trials // problems  # the seeds that meet the same rows
    chunks = cdiv(n, CHUNK)
    masses = cupy.empty((problems * count, chunks))
    distances = Written(closest) if lower else closest
    arguments = X, weights, n, np.int32(d), seeds, count, trials, distances, masses, chunks
    if lower_bounds.pay_off(settings.current_card(cupy), SQEUCLIDEAN):
        launch(_screened_masses, problems * chunks * count, *arguments, LOWER=lower)
    else:
        together = seeds_together(count)
        programs = problems * chunks * cdiv(count, together)
        launch(_direct_masses, programs, *arguments, registers=255, SEEDS=together, LOWER=lower)
    return masses


def seeds_together(count: int) -> int:
    """How many of `count` seeds one program compares with its rows, where float64 is fast."""
    return min(settings.next_power_of_two(count), _MOST_SEEDS)


@triton.jit
def _split_program(chunks: tl.tensor, count: tl.tensor) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """This program's problem in a stack, its chunk, and its place among the chunk's `count`."""
    among_all, place = tiles.split_program(count)
    return among_all // chunks, among_all % chunks, place


@triton.jit
def _direct_masses(
    X: tl.tensor, weights: tl.tensor, n: tl.tensor, d: tl.tensor,
    seeds: tl.tensor, count: tl.tensor, trials: tl.tensor,
    closest: tl.tensor, masses: tl.tensor, chunks: tl.tensor,
    SEEDS: tl.constexpr, LOWER: tl.constexpr,
) -> None:  # fmt: skip
    """One chunk's masses with a few seeds, from the float64 distances of all pairs."""
    ROWS: tl.constexpr = _CHUNK // SEEDS
    problem, chunk, group = _split_program(chunks, tl.cdiv(count, SEEDS))
    X += problem * n * d
    if weights is not None:
        weights += problem * n
    places = group * SEEDS + tl.arange(0, SEEDS)
    seed = problem * count + tl.minimum(places, count - 1)
    set_closest = closest + (seed // trials * chunks * _CHUNK)[:, None]
    total = tl.zeros((SEEDS, ROWS), tl.float64)
    for first in range(chunk * _CHUNK, tl.minimum((chunk + 1) * _CHUNK, n), ROWS):
        rows = first + tl.arange(0, ROWS).to(tl.int64)
        inside = (places < count)[:, None] & (rows < n)[None, :]
        squares = _squared_distances(seeds + seed * d, X + tl.minimum(rows, n - 1) * d, d)
        lowered = _lowered(set_closest + rows[None, :], squares, inside, LOWER)
        total += _weighted(lowered, weights, rows[None, :], n)
    tl.store(masses + seed * chunks + chunk, tl.sum(total, axis=1), mask=places < count)


@triton.jit
def _screened_masses(
    X: tl.tensor, weights: tl.tensor, n: tl.tensor, d: tl.tensor,
    seeds: tl.tensor, count: tl.tensor, trials: tl.tensor,
    closest: tl.tensor, masses: tl.tensor, chunks: tl.tensor,
    LOWER: tl.constexpr,
) -> None:  # fmt: skip
    """One chunk's mass with one seed. Only rows that it may bring closer get a float64 distance.

    Those survivors of the screen are gathered, since a masked thread takes as long as a busy one.
    """
    problem, chunk, place = _split_program(chunks, count)
    X += problem * n * d
    if weights is not None:
        weights += problem * n
    seed = problem * count + place
    seed_row = seeds + seed * d
    set_closest = closest + seed // trials * chunks * _CHUNK
    rows = chunk * _CHUNK + tl.arange(0, _CHUNK)
    before = tl.load(set_closest + rows)
    survives = may_come_closer(X + tl.minimum(rows, n - 1) * d, seed_row, d, before)
    survives &= rows < n
    unchanged = tl.sum(_weighted(tl.where(survives, 0.0, before), weights, rows, n))

    survivors_so_far = tl.cumsum(survives.to(tl.int32), axis=0)
    survivors = tl.max(survivors_so_far)
    total = tl.zeros((1, _SURVIVORS), tl.float64)
    for first in range(0, survivors, _SURVIVORS):
        slots = first + tl.arange(0, _SURVIVORS)
        # Survivor number s comes after all the rows up to which there are at most s.
        earlier = survivors_so_far[None, :] <= slots[:, None]
        gathered = tl.minimum(chunk * _CHUNK + tl.sum(earlier.to(tl.int32), axis=1), n - 1)
        squares = _squared_distances(seed_row[None], X + gathered * d, d)
        inside = (slots < survivors)[None, :]
        lowered = _lowered(set_closest + gathered[None, :], squares, inside, LOWER)
        total += _weighted(lowered, weights, gathered[None, :], n)
    tl.store(masses + seed * chunks + chunk, unchanged + tl.sum(total))


@triton.jit
def may_come_closer(
    rows: tl.tensor, seed: tl.tensor, d: tl.tensor, closest: tl.tensor
) -> tl.tensor:
    """Whether, for all that float32 shows, the rows may be nearer to the seed than `closest`."""
    total = tl.zeros((rows.shape[0], _COLUMNS), tl.float32)
    for start in range(0, d, _COLUMNS):
        columns = start + tl.arange(0, _COLUMNS)[None, :]
        x = lower_bounds.narrowed(tl.load(rows[:, None] + columns, mask=columns < d, other=0.0))
        y = lower_bounds.narrowed(tl.load(seed + columns, mask=columns < d, other=0.0))
        gap = x - lower_bounds.nearest_possible(y, x)
        total = tl.fma(gap, gap, total)
    return lower_bounds.below_sum(tl.sum(total, axis=1), d) < lower_bounds.above(closest)


@triton.jit
def _squared_distances(seeds: tl.tensor, rows: tl.tensor, d: tl.tensor) -> tl.tensor:
    """Float64 (seeds, rows), for those that start at these pointers."""
    total = tl.zeros((seeds.shape[0], rows.shape[0], _COLUMNS), tl.float64)
    for start in range(0, d, _COLUMNS):
        columns = start + tl.arange(0, _COLUMNS)[None, None, :]
        x = tiles.load(rows[None, :, None] + columns, columns < d, tl.float64)
        y = tiles.load(seeds[:, None, None] + columns, columns < d, tl.float64)
        gap = x - y
        total = tl.fma(gap, gap, total)
    return tl.sum(total, axis=2)


@triton.jit
def _lowered(
    closest: tl.tensor, squares: tl.tensor, inside: tl.tensor, STORE: tl.constexpr
) -> tl.tensor:
    """The lesser of `squares` and what `closest` points to, and zero outside the mask."""
    lowered = tl.minimum(tl.load(closest, mask=inside, other=0.0), squares)
    if STORE:
        tl.store(closest, lowered, mask=inside)  # a thread that reads it late gets the same minimum
    return lowered


@triton.jit
def _weighted(squares: tl.tensor, weights: tl.tensor, rows: tl.tensor, n: tl.tensor) -> tl.tensor:
    """The rows' masses. `weights` may be None."""
    if weights is not None:
        squares *= tl.load(weights + rows, mask=rows < n, other=0.0)
    return squares


@triton.jit
def _sum_masses(masses: tl.tensor, chunks: tl.tensor, costs: tl.tensor) -> None:
    """Add up one seed's chunks. Atomic additions would not repeat their bits."""
    seed = tl.program_id(0).to(tl.int64)
    tl.store(costs + seed, _total(masses + seed * chunks, chunks))


@triton.jit
def _total(masses: tl.tensor, chunks: tl.tensor) -> tl.tensor:
    total = tl.zeros((_CHUNK,), tl.float64)
    for first in range(0, chunks, _CHUNK):
        places = first + tl.arange(0, _CHUNK)
        total += tl.load(masses + places, mask=places < chunks, other=0.0)
    return tl.sum(total)


@triton.jit
def _draw_rows(
    closest: tl.tensor, weights: tl.tensor, n: tl.tensor, masses: tl.tensor, chunks: tl.tensor,
    shares: tl.tensor, trials: tl.tensor, rows: tl.tensor,
) -> None:  # fmt: skip
    """One draw: first of a chunk, and then of a row in it."""
    draw = tl.program_id(0)
    which_set, _ = tiles.split_program(trials)
    set_masses = masses + which_set * chunks
    lanes = tl.arange(0, _CHUNK)
    target = tl.load(shares + draw) * _total(set_masses, chunks)
    chunk = tl.full((), -1, tl.int64)
    target_in_chunk = target
    for first in range(0, chunks, _CHUNK):
        mass = tl.load(set_masses + first + lanes, mask=first + lanes < chunks, other=0.0)
        place, rest = _passing(mass, target)
        # Until the target is passed, each tile with any mass replaces the choice. So if rounding
        # leaves the target beyond the total, the last chunk with any mass is drawn.
        if (place >= 0) & ((target >= 0) | (chunk < 0)):
            chunk = (first + place).to(tl.int64)
            target_in_chunk = rest
        target -= tl.sum(mass)
    chunk_rows = tl.maximum(chunk, 0) * _CHUNK + lanes
    squares = tl.load(closest + which_set * chunks * _CHUNK + chunk_rows)
    row_in_chunk, _rest = _passing(_weighted(squares, weights, chunk_rows, n), target_in_chunk)
    tl.store(rows + draw, tl.where(chunk < 0, _NO_ROW, chunk * _CHUNK + row_in_chunk))


@triton.jit
def _passing(mass: tl.tensor, target: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """The place at which the running mass passes `target`, and how much of that is left there.

    If it never does, this is the last place with any mass, or -1.
    """
    lanes = tl.arange(0, _CHUNK)
    passed = (mass > 0) & (tl.cumsum(mass, axis=0) > target)
    first_passed = tl.min(tl.where(passed, lanes, _CHUNK))
    last_with_mass = tl.max(tl.where(mass > 0, lanes, -1))
    place = tl.minimum(first_passed, last_with_mass)
    return place, target - tl.sum(tl.where(lanes < place, mass, 0.0))
