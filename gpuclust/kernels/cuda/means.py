"""The steps on centres alone, each in a launch or three where array code takes dozens."""

from typing import Any

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.convergence import RUNNING, Pace, Progress, Statistics, next_progress
from gpuclust.kernels.cuda import tiles
from gpuclust.kernels.cuda.formulas import OPS, traced
from gpuclust.kernels.cuda.launch import Written, cdiv, launch
from gpuclust.kernels.portable.means import Labelling, LloydState, MovingAverages

_TILE = tl.constexpr(128)  # coordinates, one to each thread
_MOST_PARTS = tl.constexpr(256)  # programs that share the statistics of a set
_RUNNING = tl.constexpr(RUNNING)
_MOMENTUM_LINE = tl.constexpr(Progress._fields.index("momentum"))


def divide_sums(rows: Array, weights: Array, dtype: np.dtype) -> Array:
    sets, k, words, d = rows.shape
    means = namespace(rows).empty((sets, k, d))
    launch(
        _divide_sums, cdiv(means.size, _TILE.value),
        rows, weights, means, means.size, d,
        np.int32(words), np.int32(weights.shape[2]), dtype.itemsize == 4,
    )  # fmt: skip
    return means


@triton.jit
def _divide_sums(
    rows: tl.tensor, weights: tl.tensor, means: tl.tensor, size: tl.tensor, d: tl.tensor,
    words: tl.tensor, weight_words: tl.tensor, to_float32: tl.tensor,
) -> None:  # fmt: skip
    places = tl.program_id(0).to(tl.int64) * _TILE + tl.arange(0, _TILE)
    cluster = tl.minimum(places, size - 1) // d
    column = tl.minimum(places, size - 1) % d
    total = tl.zeros((_TILE,), tl.float64)
    for step in range(weight_words):  # the smallest word first
        total += tl.load(weights + (cluster + 1) * weight_words - 1 - step).to(tl.float64)
    total = tl.where(total == 0, 1.0, total)
    mean = tl.zeros((_TILE,), tl.float64)
    for step in range(words):
        mean += tl.load(rows + ((cluster + 1) * words - 1 - step) * d + column) / total
    tl.store(means + places, _rounded(mean, to_float32), mask=places < size)


@triton.jit
def _rounded(values: tl.tensor, to_float32: tl.tensor) -> tl.tensor:
    return tl.where(to_float32 != 0, values.to(tl.float32).to(tl.float64), values)


def advance_centres(
    means: Array,
    labelling: Labelling,
    state: LloydState,
    pace: Pace,
    turn: int,
    box: Array,
    dtype: np.dtype,
) -> None:
    """Three launches, as each step needs the whole of the one before it."""
    cupy = namespace(means)
    sets, k, d = means.shape
    parts = min(cdiv(k * d, 4 * _TILE.value), _MOST_PARTS.value)
    partial_sums = cupy.empty((sets, 3, parts))
    judged = cupy.empty(sets, "int32")
    launch(
        _measure_steps, sets * parts,
        means, labelling.centres, state.previous_means, labelling.counts, partial_sums,
        k, d, parts,
    )  # fmt: skip
    launch(
        _judge_runs, sets,
        partial_sums, parts, labelling.sizes, labelling.moved,
        Written(state.progress), Written(state.halted), judged, sets,
        float(pace.least_shift), float(pace.least_moved), bool(pace.use_momentum), float(turn),
        warps=1,
    )  # fmt: skip
    launch(
        _move_centres, cdiv(means.size, _TILE.value),
        means, labelling.centres, labelling.counts, state.progress, judged, box, box.ndim == 3,
        Written(state.next_centres), Written(state.previous_means),
        sets, k, d, dtype.itemsize == 4,
    )  # fmt: skip


@triton.jit
def _measure_steps(
    means: tl.tensor, centres: tl.tensor, previous_means: tl.tensor, counts: tl.tensor,
    partial_sums: tl.tensor, k: tl.tensor, d: tl.tensor, parts: tl.tensor,
) -> None:  # fmt: skip
    """One part of a set's filled clusters, shift and alignment."""
    which_set, part = tiles.split_program(parts)
    filled = tl.zeros((_TILE,), tl.float64)
    shift = tl.zeros((_TILE,), tl.float64)
    alignment = tl.zeros((_TILE,), tl.float64)
    for first in range(part * _TILE, k * d, parts * _TILE):
        places = first + tl.arange(0, _TILE).to(tl.int64)
        inside = places < k * d
        cells = which_set * k * d + places
        mean = tl.load(means + cells, mask=inside, other=0.0)
        step = mean - tl.load(centres + cells, mask=inside, other=0.0)
        shift += step * step
        alignment += step * (mean - tl.load(previous_means + cells, mask=inside, other=0.0))
        count = tl.load(counts + which_set * k + places, mask=places < k, other=0)
        filled += tl.where(count > 0, 1.0, 0.0)
    own = partial_sums + which_set * 3 * parts + part
    tl.store(own, tl.sum(filled))
    tl.store(own + parts, tl.sum(shift))
    tl.store(own + 2 * parts, tl.sum(alignment))


@traced
def _next_progress(
    status: Any, assignments: Any, moved_before: Any, streak: Any, momentum: Any,
    stopping: Any, max_iter: Any,
    moved: Any, empty: Any, shift: Any, alignment: Any,
    least_shift: Any, least_moved: Any, use_momentum: Any, turn: Any,
) -> Progress[Any]:  # fmt: skip
    """`next_progress`, with its records spread out as Triton takes them."""
    before = Progress(status, assignments, moved_before, streak, momentum, stopping, max_iter)
    pace = Pace(max_iter, least_shift, least_moved, use_momentum)
    return next_progress(OPS, before, Statistics(moved, empty, shift, alignment), pace, turn)


@triton.jit
def _judge_runs(
    partial_sums: tl.tensor, parts: tl.tensor, sizes: tl.tensor, moved: tl.tensor,
    progress: tl.tensor, halted: tl.tensor, judged: tl.tensor, sets: tl.tensor,
    least_shift: tl.tensor, least_moved: tl.tensor, use_momentum: tl.tensor, turn: tl.tensor,
) -> None:  # fmt: skip
    which_set = tl.program_id(0)
    lanes = tl.arange(0, _MOST_PARTS)
    own = partial_sums + which_set * 3 * parts + lanes
    filled = tl.sum(tl.load(own, mask=lanes < parts, other=0.0))
    shift = tl.sum(tl.load(own + parts, mask=lanes < parts, other=0.0))
    alignment = tl.sum(tl.load(own + 2 * parts, mask=lanes < parts, other=0.0))
    empty = tl.load(sizes + which_set).to(tl.float64) - filled
    fields = progress + which_set
    status = tl.load(fields)
    after = _next_progress(
        status, tl.load(fields + sets), tl.load(fields + 2 * sets), tl.load(fields + 3 * sets),
        tl.load(fields + 4 * sets), tl.load(fields + 5 * sets), tl.load(fields + 6 * sets),
        tl.load(moved + which_set).to(tl.float64), empty, shift, alignment,
        least_shift, least_moved, use_momentum != 0, turn,
    )  # fmt: skip
    for line in tl.static_range(len(after)):
        tl.store(fields + line * sets, after[line])
    tl.store(halted + which_set, (after[0] != _RUNNING).to(tl.int32))
    tl.store(judged + which_set, (status == turn).to(tl.int32))


@triton.jit
def _move_centres(
    means: tl.tensor, centres: tl.tensor, counts: tl.tensor, progress: tl.tensor,
    judged: tl.tensor, box: tl.tensor, is_stack: tl.tensor,
    next_centres: tl.tensor, previous_means: tl.tensor,
    sets: tl.tensor, k: tl.tensor, d: tl.tensor, to_float32: tl.tensor,
) -> None:  # fmt: skip
    places = tl.program_id(0).to(tl.int64) * _TILE + tl.arange(0, _TILE)
    cluster = tl.minimum(places // d, sets * k - 1)
    column = places % d
    which_set = cluster // k
    wanted = (places < sets * k * d) & (tl.load(judged + which_set) != 0)
    goes_on = wanted & (tl.load(progress + which_set) == _RUNNING)
    momentum = tl.load(progress + _MOMENTUM_LINE * sets + which_set)
    mean = tl.load(means + places, mask=goes_on, other=0.0)
    ahead = mean + momentum * (mean - tl.load(previous_means + places, mask=goes_on, other=0.0))
    lowest = box + which_set * is_stack * 2 * d + column
    ahead = tl.minimum(tl.maximum(ahead, tl.load(lowest)), tl.load(lowest + d))
    carried = (momentum > 0) & (tl.load(counts + cluster) > 0)
    target = tl.where(carried, _rounded(ahead, to_float32), mean)
    target = tl.where(goes_on, target, tl.load(centres + places, mask=wanted))
    tl.store(next_centres + places, target, mask=wanted)
    tl.store(previous_means + places, mean, mask=goes_on)


def update_averages(averages: MovingAverages, means: Array, weights: Array, keep: Array) -> None:
    k, d = means.shape
    centres, masses = averages
    launch(_update_averages, k, Written(centres), Written(masses), means, weights, keep, d, warps=1)


@triton.jit
def _update_averages(
    centres: tl.tensor, masses: tl.tensor, means: tl.tensor, weights: tl.tensor,
    keep: tl.tensor, d: tl.tensor,
) -> None:  # fmt: skip
    """One warp to a centre, so that its mass is read by all before it is written."""
    cluster = tl.program_id(0).to(tl.int64)
    weight = tl.load(weights + cluster).to(tl.float64)
    mass = tl.load(keep) * tl.load(masses + cluster) + weight
    share = weight / tl.where(weight > 0, mass, 1.0)
    for first in range(0, d, _TILE):
        columns = first + tl.arange(0, _TILE)
        cells = cluster * d + columns
        centre = tl.load(centres + cells, mask=columns < d)
        mean = tl.load(means + cells, mask=columns < d)
        tl.store(centres + cells, centre + share * (mean - centre), mask=columns < d)
    tl.debug_barrier()
    tl.store(masses + cluster, mass)
