"""The steps on centres alone, each in one launch where array code takes ten."""

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.kernels.cuda import tiles
from gpuclust.kernels.cuda.launch import cdiv, launch

_ENTRIES = tl.constexpr(512)  # coordinates in a tile
_MOST_TURNS = 128  # programs that share a set


def divide_sums(rows: Array, weights: Array, dtype: np.dtype) -> Array:
    sets, k, words, d = rows.shape
    means = namespace(rows).empty((sets, k, d))
    job = rows, weights, means, means.size, d, np.int32(words), np.int32(weights.shape[2])
    launch(_divide_sums, cdiv(means.size, _ENTRIES.value), *job, dtype.itemsize == 4)
    return means


def headway(new: Array, centres: Array, previous: Array, counts: Array, moved: Array) -> Array:
    sets, k, d = new.shape
    turns = min(cdiv(k * d, 16 * _ENTRIES.value), _MOST_TURNS)
    parts = namespace(new).empty((4, sets, turns))
    launch(_headway, sets * turns, new, centres, previous, counts, moved, parts, sets, k, d, turns)
    return parts[..., 0] if turns == 1 else parts.sum(axis=2)


@triton.jit
def _divide_sums(
    rows: tl.tensor, weights: tl.tensor, means: tl.tensor, size: tl.tensor, d: tl.tensor,
    words: tl.tensor, weight_words: tl.tensor, narrow: tl.tensor,
) -> None:  # fmt: skip
    places = tl.program_id(0).to(tl.int64) * _ENTRIES + tl.arange(0, _ENTRIES)
    cluster, column = tl.minimum(places, size - 1) // d, tl.minimum(places, size - 1) % d
    total, mean = tl.zeros((_ENTRIES,), tl.float64), tl.zeros((_ENTRIES,), tl.float64)
    for step in range(weight_words):
        total += tl.load(weights + (cluster + 1) * weight_words - 1 - step).to(tl.float64)
    total = tl.where(total == 0, 1.0, total)
    for step in range(words):
        mean += tl.load(rows + ((cluster + 1) * words - 1 - step) * d + column) / total
    mean = tl.where(narrow != 0, mean.to(tl.float32).to(tl.float64), mean)
    tl.store(means + places, mean, mask=places < size)


@triton.jit
def _headway(
    new: tl.tensor, centres: tl.tensor, previous: tl.tensor, counts: tl.tensor, moved: tl.tensor,
    parts: tl.tensor, sets: tl.tensor, k: tl.tensor, d: tl.tensor, turns: tl.tensor,
) -> None:  # fmt: skip
    in_set, turn = tiles.split_program(turns)
    shift, along = tl.zeros((_ENTRIES,), tl.float64), tl.zeros((_ENTRIES,), tl.float64)
    filled = tl.zeros((_ENTRIES,), tl.int32)
    for first in range(turn * _ENTRIES, k * d, turns * _ENTRIES):
        places = first + tl.arange(0, _ENTRIES).to(tl.int64)
        at, inside = in_set * k * d + places, places < k * d
        ahead = tiles.load(new + at, inside, tl.float64)
        step = ahead - tiles.load(centres + at, inside, tl.float64)
        shift += step * step
        along += step * (ahead - tiles.load(previous + at, inside, tl.float64))
        filled += (tl.load(counts + in_set * k + places, mask=places < k, other=0) > 0).to(tl.int32)
    own, line = parts + in_set * turns + turn, sets * turns
    tl.store(own, tl.where(turn == 0, tl.load(moved + in_set), 0).to(tl.float64))
    tl.store(own + line, tl.sum(filled).to(tl.float64))
    tl.store(own + 2 * line, tl.sum(shift))
    tl.store(own + 3 * line, tl.sum(along))
