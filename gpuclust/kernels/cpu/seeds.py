"""The passes of k-means++ seeding, in float64."""

from typing import Any

import numpy as np

from gpuclust.backend import threads
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import frozen, loop
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.tiles import (
    LANES64,
    SWEEP,
    fold_sweeps,
    load_tile,
    new_tiles,
    sweep_cost,
    tile_ranks,
)
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import F64, Value
from gpuclust.kernels.portable.seeds import CHUNK


def _sweep_chunk(
    panel: Memory, trial: Any, swept: list[Value], rows: Any, out: Memory, lower: bool
) -> None:
    """Write the mass that the panel's rows would have with each of the `swept` seeds."""
    (seeds, trials), (weights, closest, start, stop) = trial, rows
    owners, metric = [seed // trials for seed in swept], Specialised(SQEUCLIDEAN, ops.cast(2, F64))

    def one_tile(t: Value, totals: list[Value]) -> list[Value]:
        at, found = start + t * LANES64, []
        squares = tile_ranks(metric, panel.part(t), seeds, swept, False)
        for owner, square, total in zip(owners, squares, totals, strict=True):
            mass = ops.minimum(square, closest.load((owner, at), LANES64))  # 0 past the last row
            if lower:
                closest[owner, at] = mass
            if weights is not None:
                mass = mass * weights.load(at, LANES64, first_lanes(stop - at, LANES64))
            found.append(total + mass)
        return found

    zeros = [ops.cast(0, F64, LANES64)] * len(swept)
    tiles = (stop - start + (LANES64 - 1)) // LANES64
    for seed, total in zip(swept, ops.fold(0, tiles, 1, zeros, one_tile), strict=True):
        out[seed, start // CHUNK] = ops.across(Value.__add__, total)


@traced
def _weigh_chunk(panel: Memory, trial: Any, rows: Any, out: Memory, lower: Any) -> None:
    def some_seeds(_: Value, swept: list[Value], state: list[Value]) -> list[Value]:
        _sweep_chunk(panel, trial, swept, rows, out, lower is not None)
        return state

    fold_sweeps(trial[0].shape[0], [], some_seeds)


@loop
def _weigh(X: Any, weights: Any, trial: Any, closest: Any, out: Any, lower: Any, task: Any) -> None:
    start, stop, panel = task
    for first in range(start, stop, CHUNK):
        last = min(first + CHUNK, stop)
        for at in range(first, last, LANES64):
            load_tile(panel[(at - first) // LANES64], X, None, at, last, None)
        _weigh_chunk(panel, trial, (weights, closest, first, last), out, lower)


def _masses(
    X: np.ndarray, weights: np.ndarray | None, seeds: np.ndarray, closest: np.ndarray, lower: Any
) -> np.ndarray:
    """Each chunk's mass with each seed, (seeds, chunks). `lower` is None to leave `closest`."""
    (n, d), count = X.shape, seeds.size // X.shape[1]
    out, trial = np.empty((count, -(-n // CHUNK))), (seeds.reshape(-1, d), count // len(closest))
    fixed = frozen(X), None if weights is None else frozen(weights), trial, closest, out, lower

    def task(start: int, stop: int) -> None:
        _weigh(*fixed, (start, stop, new_tiles((CHUNK // LANES64, d), "float64")))

    threads.run(task, threads.spans(n, (count + SWEEP) * sweep_cost(d, 8), CHUNK))
    return out


def seed_costs(
    X: np.ndarray, weights: np.ndarray | None, seeds: np.ndarray, closest: np.ndarray
) -> np.ndarray:
    return _masses(X, weights, seeds, closest, None).sum(axis=1).reshape(seeds.shape[:2])


def add_seeds(
    X: np.ndarray, weights: np.ndarray | None, seeds: np.ndarray, closest: np.ndarray
) -> np.ndarray:
    return _masses(X, weights, seeds, closest, True)


@traced
def _weighted(mass: Value, weights: Memory | None, row: Value) -> Value:
    return mass if weights is None else mass * weights[ops.minimum(row, weights.shape[0] - 1)]


@loop
def _passing(mass: Any, weights: Any, start: int, stop: int, target: float) -> tuple[int, float]:
    """The place at which the running mass passes `target`, and what is left of that there."""
    found, left = -1, target
    for place in range(start, stop):
        own = _weighted(mass[place], weights, place)
        if own > 0:
            found, left, target = place, target, target - own
            if target < 0:
                break
    return found, left


@loop
def _draw_rows(closest: Any, weights: Any, masses: Any, shares: Any, rows: Any) -> None:
    for s in range(len(rows)):
        total = 0.0
        for chunk in range(masses.shape[1]):
            total += masses[s, chunk]
        for t in range(rows.shape[1]):
            chunk, left = _passing(masses[s], None, 0, masses.shape[1], shares[s, t] * total)
            start, stop = max(chunk, 0) * CHUNK, (chunk + 1) * CHUNK
            rows[s, t] = _passing(closest[s], weights, start, stop, left)[0]


def draw_rows(
    closest: np.ndarray, weights: np.ndarray | None, masses: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    rows = np.empty(shares.shape, "int64")
    _draw_rows(closest, None if weights is None else frozen(weights), masses, shares, rows)
    return rows
