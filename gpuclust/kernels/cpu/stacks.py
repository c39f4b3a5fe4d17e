"""The kernels for a stack of problems (`portable.stacks`). A thread takes whole problems.

These loops have no arithmetic of their own. They call those of the kernels' plain versions, with
the types that those get, so they share their results.
"""

import operator
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numba.core import types
from numba.core.typing.templates import Signature
from numba.extending import intrinsic

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cpu.centres import PackedRows
from gpuclust.kernels.cpu.jit import loop, read_only, read_only_or_none
from gpuclust.kernels.cpu.screening import NO_BOUNDS, decide_rows, room_for_doubts, screen_rows
from gpuclust.kernels.cpu.screens import PackedCentres, Screen, pack_rows, pack_sets
from gpuclust.kernels.cpu.seeds import SeedPass, weigh_chunks
from gpuclust.kernels.cpu.sums import (
    Changes,
    Relabelling,
    add_moves,
    add_statistics,
    padded_for_moves,
    room_for_moves,
)
from gpuclust.kernels.cpu.tiles import LANES64, SWEEP, new_tiles, sweep_cost
from gpuclust.kernels.portable.aligned import VECTOR, padded_zeros
from gpuclust.kernels.portable.seeds import CHUNK
from gpuclust.kernels.portable.sums import statistics_of_no_rows
from gpuclust.kernels.records import KnownLabels

_TASKS_PER_THREAD = 8  # with the usual three, 16 equal problems fall to two threads as 9 and 7


def problem_spans(count: int, cost: float) -> list[range]:
    """Tasks of whole problems, given the cost of one."""
    return threads.spans(count, cost, each=_TASKS_PER_THREAD)


@intrinsic
def line_of(
    _: object, array: types.Type, place: types.Type
) -> tuple[Signature, Callable[..., Any]]:
    """In a loop, `array[place]`, or None for None. A plain test would give an optional type."""
    if isinstance(array, types.NoneType):
        return array(array, place), lambda context, *_: context.get_dummy_value()

    def emit(context: Any, builder: Any, signature: Signature, arguments: Any) -> Any:
        return context.get_function(operator.getitem, signature)(builder, arguments)

    return array.copy(ndim=array.ndim - 1)(array, place), emit


def column_statistics(X: Array) -> Array:
    X = read_only(X)
    sets, n, d = X.shape
    statistics = np.tile(statistics_of_no_rows(d + VECTOR), (sets, 1, 1))

    def task(start: int, stop: int) -> None:
        _add_statistics(X[start:stop], statistics[start:stop])

    threads.run(task, problem_spans(sets, n * (3 + d / 2)))
    return np.ascontiguousarray(statistics[..., :d].swapaxes(0, 1))


@loop
def _add_statistics(X: Array, statistics: Array) -> None:
    for s in range(len(X)):
        add_statistics(X[s], statistics[s])


def float32_tiles(X: Array, frame: Frame, packed: PackedRows | None) -> Array:
    """The float32 screen's tiles of each problem. They are kept in `packed`, if there is one."""
    sets, n, d = X.shape
    screen = Screen(d, integer=False)
    if packed is not None and screen.dtype in packed.tiles:
        return packed.tiles[screen.dtype]
    tiles_of_one = screen.new_tiles(n).shape[:-1]
    tiles = new_tiles((sets, *tiles_of_one), screen.dtype)

    def task(start: int, stop: int) -> None:
        own = slice(start, stop)
        _pack(X[own], frame.origin[own], frame.scale, tiles[own], screen.new_scratch())

    threads.run(task, problem_spans(sets, n * d))
    if packed is not None:
        packed.tiles[screen.dtype] = tiles
    return tiles


@loop
def _pack(X: Array, origins: Array, scale: float, tiles: Array, scratch: Array) -> None:
    for s in range(len(X)):
        pack_rows(X[s], (origins[s], scale), tiles[s], scratch)


def nearest_centre(
    X: Array,
    centres: Array,
    frame: Frame,
    packed: PackedRows | None = None,
    sizes: Array | None = None,
    known: KnownLabels | None = None,
) -> Array:
    X = read_only(X)
    sets, n, d = X.shape
    k = centres.shape[1]
    screen = Screen(d, integer=False)
    rows = X, float32_tiles(X, frame, packed), frame
    all_sets = read_only(centres), np.full(sets, k) if sizes is None else sizes
    error = tuple(screen.error(frame))
    labels = np.empty((sets, n), "int32") if known is None else known.labels.copy()
    searched = np.arange(sets) if known is None else np.flatnonzero(known.valid == 0)

    def task(start: int, stop: int) -> None:
        room = screen.new_centres(1, k), NO_BOUNDS, *room_for_doubts(d)
        _label(rows, all_sets, error, searched[start:stop], labels, room)

    threads.run(task, problem_spans(len(searched), n * (k + SWEEP) * sweep_cost(d, 4)))
    return labels


@loop
def _label(
    rows: tuple[Array, Array, Frame],
    all_sets: tuple[Array, Array],
    error: tuple[float, ...],
    searched: Array,
    labels: Array,
    room: tuple[PackedCentres[Array], Array, Array, Array],
) -> None:
    X, tiles, frames = rows
    centres, sizes = all_sets
    packed, no_bounds, tile, doubtful = room
    n = X.shape[1]
    for s in searched:
        own = slice(s, s + 1)
        frame = Frame(frames.origin[s], frames.scale)
        pack_sets(centres[own], sizes[own], frame, packed.factors, packed.terms, packed.extremes)
        screen_rows(tiles[s], packed, sizes[own], error, labels[own], no_bounds, 0, n, n)
        decide_rows(X[s], centres[own], sizes[own], labels[own], 0, n, tile, doubtful)


def move_rows(
    X: Array, weights: Array | None, old: Array | None, new: Array, k: int, grid: Array
) -> tuple[Array, Array, Array]:
    sets, n, d = X.shape
    rows = read_only(X), read_only_or_none(weights), padded_for_moves(grid)
    labels = Relabelling(read_only(new if old is None else old), read_only(new), old is None)
    sums = padded_zeros((sets, k, *grid.shape[1:]))
    changes = Changes(sums, np.zeros((sets, k), "int64"), np.zeros(sets, "int64"))

    def task(start: int, stop: int) -> None:
        _add_moves(*rows, labels, start, stop, room_for_moves(), changes)

    threads.run(task, problem_spans(sets, n * (1 + grid[0].size / (4 if old is None else 64))))
    return sums[..., :d], changes.counts, changes.moved


@loop
def _add_moves(
    X: Array,
    weights: Array | None,
    grids: Array,
    labels: Relabelling,
    start: int,
    stop: int,
    listed: Array,
    changes: Changes,
) -> None:
    n = X.shape[1]
    for s in range(start, stop):
        own = slice(s, s + 1)
        own_labels = Relabelling(labels.old[own], labels.new[own], labels.is_first)
        own_changes = Changes(changes.sums[own], changes.counts[own], changes.moved[own])
        add_moves(X[s], line_of(weights, s), own_labels, grids[s], 0, n, listed, own_changes)


def seed_costs(X: Array, weights: Array | None, seeds: Array, closest: Array) -> Array:
    return _chunk_masses(X, weights, seeds, closest, lower=False).sum(axis=2)


def add_seeds(X: Array, weights: Array | None, seeds: Array, closest: Array) -> Array:
    return _chunk_masses(X, weights, seeds[:, None], closest, lower=True)[:, 0]


def _chunk_masses(
    X: Array, weights: Array | None, seeds: Array, closest: Array, lower: bool
) -> Array:
    """Each chunk's mass with each of the seeds (s, t, d): (s, t, chunks)."""
    sets, n, d = X.shape
    trials = seeds.shape[1]
    masses = np.empty((sets, trials, -(-n // CHUNK)))
    lines = closest[:, None]  # each as the `closest` of one set
    lowered = lines if lower else None
    arrays = read_only(X), np.ascontiguousarray(seeds), read_only_or_none(weights), lines, lowered

    def task(start: int, stop: int) -> None:
        _weigh(*arrays, masses, start, stop, new_tiles((CHUNK // LANES64, d), "float64"))

    threads.run(task, problem_spans(sets, n * (trials + SWEEP) * sweep_cost(d, 8)))
    return masses


@loop
def _weigh(
    X: Array,
    seeds: Array,
    weights: Array | None,
    closest: Array,
    lowered: Array | None,
    masses: Array,
    start: int,
    stop: int,
    tiles: Array,
) -> None:
    for s in range(start, stop):
        own = SeedPass(seeds[s], line_of(weights, s), closest[s], line_of(lowered, s), masses[s])
        weigh_chunks(X[s], own, 0, X.shape[1], tiles)


_FOR_STACKS = column_statistics, nearest_centre, move_rows, seed_costs, add_seeds


def taking_stacks(kernels: dict[str, Callable[..., Any]]) -> dict[str, Callable[..., Any]]:
    """The kernels, with each that has a version here passing stacks on to that."""
    return kernels | {own.__name__: _either(kernels[own.__name__], own) for own in _FOR_STACKS}


def _either(for_rows: Callable[..., Any], for_stack: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(for_rows)
    def kernel(X: Array, *args: object, **options: object) -> Any:
        return (for_stack if X.ndim == 3 else for_rows)(X, *args, **options)

    return kernel
