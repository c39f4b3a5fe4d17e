"""Whole iterations of Lloyd's algorithm in one loop, for jobs too small to repay a call per kernel.

The loop has no arithmetic of its own. It calls the loops of the four kernels of an iteration, with
the types that those kernels give them, so it shares their compilations and their results. A thread
takes whole runs.
"""

from typing import NamedTuple, cast

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.convergence import RUNNING, Pace
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cpu.centres import PackedRows
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.means import advance_runs, divide_words, typed_pace
from gpuclust.kernels.cpu.screening import NO_BOUNDS, decide_rows, room_for_doubts, screen_rows
from gpuclust.kernels.cpu.screens import PackedCentres, Screen, pack_rows, pack_sets
from gpuclust.kernels.cpu.stacks import float32_tiles, line_of, problem_spans
from gpuclust.kernels.cpu.sums import (
    Changes,
    Relabelling,
    add_moves,
    padded_for_moves,
    room_for_moves,
)
from gpuclust.kernels.cpu.tiles import SWEEP, sweep_cost
from gpuclust.kernels.portable.aligned import padded_zeros
from gpuclust.kernels.portable.means import ExactSums, Labelling, LloydJob, LloydState

_USUAL_ITERATIONS = 4  # for judging the cost of a run


class _Rows(NamedTuple):
    """What no run changes. Each array has a line for each problem of a stack, or else just one."""

    X: Array
    tiles: Array  # of the float32 screen
    frame: Frame
    error: tuple[float, ...]  # of that screen
    grid: Array
    weight_grid: Array
    box: Array
    ones: Array  # (n, 1), for all problems: their weighted sums are the clusters' weights
    to_float32: bool
    pace: Pace


class _Runs(NamedTuple):
    """The state of all runs. Each array has a line for each run."""

    centres: Array
    read_only_centres: Array  # a view, of the type that the kernels' loops are compiled for
    sizes: Array
    labels: Array
    read_only_labels: Array
    counts: Array
    moved: Array
    row_words: Array  # padded
    weight_words: Array  # padded
    progress: Array  # (s, fields, 1), so that each line is the table of one run
    halted: Array
    next_centres: Array
    previous_means: Array


class _Room(NamedTuple):
    """What one thread works in, with room for one run."""

    centres: PackedCentres[Array]
    labels: Array
    read_only_labels: Array
    tile: Array
    doubtful: Array
    movers: Array
    totals: Array  # (k, words): the clusters' weights
    means: Array
    no_bounds: Array
    unused_counts: Array
    unused_moved: Array


def iterate_lloyd(job: LloydJob, iterations: int) -> None:
    n, d = job.X.shape[-2:]
    sets, k, _ = job.labelling.centres.shape
    # Without weights the loop does not touch these sums.
    weight_sums = job.weight_sums or ExactSums(np.zeros((sets, k, 1, 1)), np.zeros((sets, 1, 1)))
    rows = _rows_of(job, weight_sums.grid)
    runs = _runs_of(job, weight_sums.words)
    weights = None if job.weights is None else read_only(job.weights).reshape(-1, n)
    running = np.flatnonzero(job.state.halted == 0)

    def task(start: int, stop: int) -> None:
        room = _new_room(job, weight_sums.grid.shape[-2])
        _iterate(rows, weights, runs, running[start:stop], iterations, room)

    cost = _USUAL_ITERATIONS * n * (k + SWEEP) * sweep_cost(d, 4)
    threads.run(task, problem_spans(len(running), cost))
    job.row_sums.words[...] = runs.row_words[..., :d]
    weight_sums.words[...] = runs.weight_words[..., :1]
    job.state.progress[...] = runs.progress[:, :, 0].T


def _rows_of(job: LloydJob, weight_grid: Array) -> _Rows:
    n, d = job.X.shape[-2:]
    return _Rows(
        X=_by_problem(read_only(job.X), axes=2),
        tiles=_by_problem(_tiles_of(job), axes=3),
        frame=Frame(_by_problem(job.frame.origin, axes=1), job.frame.scale),
        error=tuple(Screen(d, integer=False).error(job.frame)),
        grid=_by_problem(padded_for_moves(job.row_sums.grid), axes=2),
        weight_grid=_by_problem(padded_for_moves(weight_grid), axes=2),
        box=_by_problem(job.box, axes=2),
        ones=read_only(np.ones((0 if job.weights is None else n, 1))),
        to_float32=job.dtype.itemsize == 4,
        pace=typed_pace(job.pace),
    )


def _by_problem(array: Array, axes: int) -> Array:
    """An array that has so many axes for one problem, with a first axis of problems."""
    return array if array.ndim > axes else array[None]


def _tiles_of(job: LloydJob) -> Array:
    X = read_only(job.X)
    packed = PackedRows() if job.packed is None else cast(PackedRows, job.packed)
    if X.ndim == 3:
        return float32_tiles(X, job.frame, packed)
    screen = Screen(X.shape[1], integer=False)
    if screen.dtype not in packed.tiles:
        tiles = screen.new_tiles(len(X))
        pack_rows(X, (job.frame.origin, job.frame.scale), tiles, screen.new_scratch())
        packed.tiles[screen.dtype] = tiles
    return packed.tiles[screen.dtype]


def _runs_of(job: LloydJob, weight_words: Array) -> _Runs:
    labelling = job.labelling
    return _Runs(
        centres=labelling.centres,
        read_only_centres=read_only(labelling.centres),
        sizes=labelling.sizes,
        labels=job.labels,
        read_only_labels=read_only(job.labels),
        counts=labelling.counts,
        moved=np.zeros(len(job.labels), "int64"),
        row_words=_padded(job.row_sums.words),
        weight_words=_padded(weight_words),
        progress=job.state.progress.T[:, :, None].copy(),
        halted=job.state.halted,
        next_centres=job.state.next_centres,
        previous_means=job.state.previous_means,
    )


def _padded(words: Array) -> Array:
    padded = padded_zeros(words.shape)
    padded[..., : words.shape[-1]] = words
    return padded


def _new_room(job: LloydJob, weight_words: int) -> _Room:
    n, d = job.X.shape[-2:]
    k = job.labelling.centres.shape[1]
    labels = np.empty((1, n), "int32")
    tile, doubtful = room_for_doubts(d)
    return _Room(
        centres=Screen(d, integer=False).new_centres(1, k),
        labels=labels,
        read_only_labels=read_only(labels),
        tile=tile,
        doubtful=doubtful,
        movers=room_for_moves(),
        totals=np.empty((k, weight_words)),
        means=np.empty((1, k, d)),
        no_bounds=NO_BOUNDS,
        unused_counts=np.zeros((1, k), "int64"),
        unused_moved=np.zeros(1, "int64"),
    )


@loop
def _iterate(
    rows: _Rows, weights: Array | None, runs: _Runs, listed: Array, iterations: int, room: _Room
) -> None:
    """It is one function because Numba compiles the code of a callee again into each caller."""
    _, n, d = rows.X.shape
    k = len(room.totals)
    for s in listed:
        own = slice(s, s + 1)
        problem = s % len(rows.X)
        X = rows.X[problem]
        own_weights = line_of(weights, problem)
        frame = Frame(rows.frame.origin[problem], rows.frame.scale)
        box = rows.box[problem : problem + 1]
        sizes = runs.sizes[own]
        centres = runs.read_only_centres[own]
        relabelling = Relabelling(runs.read_only_labels[own], room.read_only_labels, False)
        labelling = Labelling(runs.centres[own], sizes, runs.counts[own], runs.moved[own])
        state = LloydState(
            runs.progress[s], runs.halted[own], runs.next_centres[own], runs.previous_means[own]
        )
        for _ in range(iterations):
            if runs.halted[s]:
                break
            for c in range(k):
                for j in range(d):
                    runs.centres[s, c, j] = runs.next_centres[s, c, j]

            factors, terms, extremes = room.centres
            pack_sets(centres, sizes, frame, factors, terms, extremes)
            tiles = rows.tiles[problem]
            screen_rows(
                tiles, room.centres, sizes, rows.error, room.labels, room.no_bounds, 0, n, n
            )
            decide_rows(X, centres, sizes, room.labels, 0, n, room.tile, room.doubtful)

            runs.moved[s] = 0
            changes = Changes(runs.row_words[own], labelling.counts, labelling.moved)
            add_moves(X, own_weights, relabelling, rows.grid[problem], 0, n, room.movers, changes)
            if weights is None:
                for c in range(k):
                    room.totals[c, 0] = runs.counts[s, c]
            else:
                changes = Changes(runs.weight_words[own], room.unused_counts, room.unused_moved)
                grid = rows.weight_grid[problem]
                add_moves(rows.ones, own_weights, relabelling, grid, 0, n, room.movers, changes)
                for c in range(k):
                    for word in range(room.totals.shape[1]):
                        room.totals[c, word] = runs.weight_words[s, c, word, 0]
            labels = runs.labels[s]
            new_labels = room.labels[0]
            for row in range(n):
                labels[row] = new_labels[row]

            divide_words(runs.row_words[s], room.totals, rows.to_float32, room.means[0], 0, k)
            advance_runs(room.means, labelling, state, rows.pace, RUNNING, box, rows.to_float32)
