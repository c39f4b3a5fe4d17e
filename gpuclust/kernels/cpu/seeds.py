"""The passes of k-means++ seeding, in float64."""

from typing import Generic, NamedTuple

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import loop, read_only, read_only_or_none
from gpuclust.kernels.cpu.memory import A, Memory, first_lanes
from gpuclust.kernels.cpu.tiles import (
    LANES64,
    SWEEP,
    each_sweep,
    load_tile,
    new_tiles,
    sweep_cost,
    tile_squares,
)
from gpuclust.kernels.cpu.tracing import traced
from gpuclust.kernels.cpu.values import F64, Value, Variable
from gpuclust.kernels.portable.seeds import CHUNK, NO_ROW


class SeedPass(NamedTuple, Generic[A]):
    """What one pass over the rows reads and writes."""

    seeds: A  # (s * t, d): t for each set
    weights: A | None
    closest: A
    lowered: A | None  # `closest` again, if the seeds join their sets
    masses: A  # (s * t, chunks): the mass that each chunk would have with each seed


def seed_costs(X: Array, weights: Array | None, seeds: Array, closest: Array) -> Array:
    masses = _chunk_masses(X, weights, seeds, closest, lowered=None)
    return masses.sum(axis=1).reshape(seeds.shape[:2])


def add_seeds(X: Array, weights: Array | None, seeds: Array, closest: Array) -> Array:
    return _chunk_masses(X, weights, seeds, closest, lowered=closest)


def _chunk_masses(
    X: Array, weights: Array | None, seeds: Array, closest: Array, lowered: Array | None
) -> Array:
    X = read_only(X)
    n, d = X.shape
    seeds = seeds.reshape(-1, d)
    masses = np.empty((len(seeds), -(-n // CHUNK)))
    arrays = SeedPass(seeds, read_only_or_none(weights), closest, lowered, masses)

    def task(start: int, stop: int) -> None:
        weigh_chunks(X, arrays, start, stop, new_tiles((CHUNK // LANES64, d), "float64"))

    threads.run(task, threads.spans(n, (len(seeds) + SWEEP) * sweep_cost(d, 8), CHUNK))
    return masses


@loop
def weigh_chunks(X: Array, arrays: SeedPass[Array], start: int, stop: int, tiles: Array) -> None:
    seeds_per_set = len(arrays.seeds) // len(arrays.closest)
    for first in range(start, stop, CHUNK):
        last = min(first + CHUNK, stop)
        for row in range(first, last, LANES64):
            load_tile(tiles[(row - first) // LANES64], X, None, row, last, None)
        _weigh_chunk(tiles, first, last, arrays, seeds_per_set)


@traced
def _weigh_chunk(
    tiles: Memory, start: Value, stop: Value, arrays: SeedPass[Memory], seeds_per_set: Value
) -> None:
    """Write the masses of one chunk, whose rows from `start` to `stop` are in the tiles."""
    for _, swept in each_sweep(arrays.seeds.shape[0]):
        sets = [seed // seeds_per_set for seed in swept]
        totals = [Variable(ops.cast(0, F64, LANES64)) for _ in swept]
        for t in ops.each(0, (stop - start + (LANES64 - 1)) // LANES64):
            row = start + t * LANES64
            squares = tile_squares(tiles.part(t), arrays.seeds, swept, deciding=False)
            for s, square, total in zip(sets, squares, totals, strict=True):
                # Past the last row, `closest` holds zeros.
                mass = ops.minimum(square, arrays.closest.load((s, row), LANES64))
                if arrays.lowered is not None:
                    arrays.lowered[s, row] = mass
                if arrays.weights is not None:
                    mass *= arrays.weights.load(row, LANES64, first_lanes(stop - row, LANES64))
                total.value += mass
        for seed, total in zip(swept, totals, strict=True):
            arrays.masses[seed, start // CHUNK] = ops.sum_of_lanes(total.value)


def draw_rows(closest: Array, weights: Array | None, masses: Array, shares: Array) -> Array:
    rows = np.empty(shares.shape, "int64")
    _draw_rows(closest, read_only_or_none(weights), masses, shares, rows)
    return rows


@loop
def _draw_rows(
    closest: Array, weights: Array | None, masses: Array, shares: Array, rows: Array
) -> None:
    chunks = masses.shape[1]
    for s in range(len(rows)):
        total = 0.0
        for chunk in range(chunks):
            total += masses[s, chunk]
        for t in range(rows.shape[1]):
            chunk, rest = _passing_place(masses[s], None, 0, chunks, shares[s, t] * total)
            if chunk == NO_ROW:
                rows[s, t] = NO_ROW
            else:
                start = chunk * CHUNK
                rows[s, t] = _passing_place(closest[s], weights, start, start + CHUNK, rest)[0]


@loop
def _passing_place(
    masses: Array, weights: Array | None, start: int, stop: int, target: float
) -> tuple[int, float]:
    """The place at which the running mass passes `target`, and what is left of that there.

    If rounding keeps it short of the target, that is the last place with any mass.
    """
    found = NO_ROW
    rest = target
    for place in range(start, stop):
        mass = _weighted(masses[place], weights, place)
        if mass > 0:
            found = place
            rest = target
            target -= mass
            if target < 0:
                break
    return found, rest


@traced
def _weighted(mass: Value, weights: Memory | None, row: Value) -> Value:
    """The last chunk runs on past the last weight."""
    return mass if weights is None else mass * weights[ops.minimum(row, weights.shape[0] - 1)]
