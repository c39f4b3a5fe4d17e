"""The two passes of k-means++ seeding, in float64."""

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
    load_tile,
    new_tiles,
    sweep_cost,
    swept_rows,
    tile_ranks,
)
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import F64, Value


def _squares(tile: Memory, seeds: Memory, first: Value) -> list[tuple[Value, Value]]:
    """The next few seeds, each with its squared distances to the tile."""
    rows = swept_rows(None, first, seeds.shape[0])
    found = tile_ranks(Specialised(SQEUCLIDEAN, ops.cast(2, F64)), tile, seeds, rows, False)
    return list(zip(rows, found, strict=True))


@traced
def _add_costs(tile: Memory, trial: Any, first: Value, rows: Any, at: Value, costs: Memory) -> None:
    (seeds, owner), (weights, closest, stop) = trial, rows
    live = first_lanes(stop - at, LANES64)
    for i, (seed, squares) in enumerate(_squares(tile, seeds, first)):
        cost = ops.minimum(squares, closest.stream((owner[seed], at), LANES64, live))
        if weights is not None:
            cost = cost * weights.load(at, LANES64, live)
        costs[first + i] = costs.load(first + i, LANES64) + cost


@loop
def _seed_costs(
    X: Any, weights: Any, trial: Any, closest: Any, start: int, stop: int, tile: Any, costs: Any
) -> None:
    for at in range(start, stop, LANES64):
        load_tile(tile, X, None, at, stop, None)
        for first in range(0, len(trial[0]), SWEEP):
            _add_costs(tile, trial, first, (weights, closest, stop), at, costs)


def seed_costs(
    X: np.ndarray, weights: np.ndarray | None, seeds: np.ndarray, closest: np.ndarray
) -> np.ndarray:
    sets, trials, d = seeds.shape
    trial = frozen(seeds.reshape(-1, d)), np.arange(sets * trials) // trials
    fixed = frozen(X), None if weights is None else frozen(weights), trial, closest

    def task(start: int, stop: int) -> np.ndarray:
        costs = np.zeros((sets * trials + SWEEP, LANES64))
        _seed_costs(*fixed, start, stop, new_tiles((d,), "float64"), costs)
        return costs[: sets * trials].sum(axis=1)

    parts = threads.fixed_spans(len(X), (sets * trials + SWEEP) * sweep_cost(d, 8))
    return np.add.reduce(threads.run(task, parts)).reshape(sets, trials)


@traced
def _lower(tile: Memory, seeds: Memory, first: Value, closest: Memory, span: Any) -> None:
    at, stop = span
    live = first_lanes(stop - at, LANES64)
    for seed, squares in _squares(tile, seeds, first):
        closest.store(
            (seed, at), ops.minimum(squares, closest.stream((seed, at), LANES64, live)), live
        )


@loop
def _add_seeds(X: Any, seeds: Any, closest: Any, start: int, stop: int, tile: Any) -> None:
    for at in range(start, stop, LANES64):
        load_tile(tile, X, None, at, stop, None)
        for first in range(0, len(seeds), SWEEP):
            _lower(tile, seeds, first, closest, (at, stop))


def add_seeds(X: np.ndarray, seeds: np.ndarray, closest: np.ndarray) -> None:
    (sets, d), fixed = seeds.shape, (frozen(X), frozen(seeds), closest)

    def task(start: int, stop: int) -> None:
        _add_seeds(*fixed, start, stop, new_tiles((d,), "float64"))

    threads.run(task, threads.spans(len(X), (sets + SWEEP) * sweep_cost(d, 8), LANES64))
