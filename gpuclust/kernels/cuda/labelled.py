"""Distances and reductions of labelled rows, with all sets of centres in each launch."""

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.words import cut_word
from gpuclust.kernels.cuda import lower_bounds, settings, tiles
from gpuclust.kernels.cuda.formulas import rank_of, traced
from gpuclust.kernels.cuda.launch import cdiv, launch
from gpuclust.kernels.cuda.tiles import INF
from gpuclust.kernels.portable.labelled import ADDRESSES

_ROWS = tl.constexpr(128)  # one to each thread
_CENTRES = tl.constexpr(4)  # compared at once
_COPIES = tl.constexpr(128)  # the most that a cluster's accumulators have

# The accumulators of a cluster, each in several copies. All but the words are integers.
_GREATEST = tl.constexpr(0)  # the bits of a non-negative float64 have its order
_HIGH_WORD = tl.constexpr(1)
_LOW_WORD = tl.constexpr(2)
_ROW = tl.constexpr(3)

# The tasks of `_accumulate` and `_gather`. One compilation serves all three.
_FIND_GREATEST = tl.constexpr(0)
_ADD_WORDS = tl.constexpr(1)
_FIND_ROW = tl.constexpr(2)

_cut_word = traced(cut_word)


def own_distances(X: Array, centres: Array, labels: Array, metric: Metric) -> Array:
    sets, k, d = centres.shape
    n = len(X)
    distances = namespace(X).empty((sets, n))
    launch(
        _own_distances, sets * cdiv(n, _ROWS.value),
        X, centres, labels, distances, sets, n, k, np.int32(d), **rank_of(metric),
    )  # fmt: skip
    return distances


@triton.jit
def _own_distances(
    X: tl.tensor, centres: tl.tensor, labels: tl.tensor, distances: tl.tensor,
    sets: tl.tensor, n: tl.tensor, k: tl.tensor, d: tl.tensor,
    ADD: tl.constexpr, RANK: tl.constexpr,
) -> None:  # fmt: skip
    tile, which_set = tiles.split_program(sets)
    places = tile * _ROWS + tl.arange(0, _ROWS)
    rows = tl.minimum(places, n - 1)
    own = centres + (which_set * k + tl.load(labels + which_set * n + rows)) * d
    zeros = tl.zeros((_ROWS,), tl.float64)
    found = tiles.ranks(zeros, X + rows * d, 1, own, 1, d, None, ADD, RANK)
    tl.store(distances + which_set * n + places, found, mask=places < n)


def second_nearest(
    X: Array, centres: Array, sizes: Array, labels: Array, metric: Metric
) -> tuple[Array, Array]:
    cupy = namespace(X)
    sets, k, d = centres.shape
    n = X.shape[1]
    nearest = cupy.empty((sets, n), "int32")
    distances = cupy.empty((sets, n))
    set_stride = 0 if len(X) == 1 else n * d
    launch(
        _second_nearest, sets * cdiv(n, _ROWS.value),
        X, set_stride, centres, sizes, labels, nearest, distances, sets, n, k, np.int32(d),
        BOUNDED=lower_bounds.pay_off(settings.current_card(cupy), metric), **rank_of(metric),
    )  # fmt: skip
    return nearest, distances


@triton.jit
def _second_nearest(
    X: tl.tensor, set_stride: tl.tensor, centres: tl.tensor, sizes: tl.tensor, labels: tl.tensor,
    nearest: tl.tensor, distances: tl.tensor,
    sets: tl.tensor, n: tl.tensor, k: tl.tensor, d: tl.tensor,
    BOUNDED: tl.constexpr, ADD: tl.constexpr, RANK: tl.constexpr,
) -> None:  # fmt: skip
    """Where float64 is slow, all centres are compared in it only if float32 leaves a doubt."""
    tile, which_set = tiles.split_program(sets)
    places = tile * _ROWS + tl.arange(0, _ROWS)
    rows = tl.minimum(places, n - 1)
    x = X + which_set * set_stride + rows * d
    centres += which_set * k * d
    label = tl.load(labels + which_set * n + rows)
    size = tl.load(sizes + which_set).to(tl.int32)
    if BOUNDED:
        best, others_bound = _likeliest_second(x, centres, size, label, d, ADD)
        zeros = tl.zeros((_ROWS,), tl.float64)
        y = centres + tl.maximum(best, 0).to(tl.int64) * d
        least = tiles.ranks(zeros, x, 1, y, 1, d, None, ADD, RANK)
        if tiles.any_of((best < 0) | (others_bound <= lower_bounds.above(least))):
            best, least = _exact_second(x, centres, size, label, d, ADD, RANK)
    else:
        best, least = _exact_second(x, centres, size, label, d, ADD, RANK)
    tl.store(nearest + which_set * n + places, best, mask=places < n)
    tl.store(distances + which_set * n + places, least, mask=places < n)


@triton.jit
def _exact_second(
    x: tl.tensor, centres: tl.tensor, size: tl.tensor, label: tl.tensor, d: tl.tensor,
    ADD: tl.constexpr, RANK: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:  # fmt: skip
    """For the rows that start at `x`, the nearest centre but for their own, and its distance."""
    least = tl.full((_ROWS,), INF, tl.float64)
    best = tl.full((_ROWS,), -1, tl.int32)
    for first in range(0, size, _CENTRES):
        index = tl.minimum(first + tl.arange(0, _CENTRES), size - 1)[:, None]
        zeros = tl.zeros((_CENTRES, _ROWS), tl.float64)
        y = centres + index.to(tl.int64) * d
        found = tiles.ranks(zeros, x[None, :], 1, y, 1, d, None, ADD, RANK)
        value, best_in_tile = tiles.lowest(tl.where(index == label[None, :], INF, found), index, 0)
        best = tl.where(value < least, best_in_tile, best)
        least = tl.minimum(least, value)
    return best, least


@triton.jit
def _likeliest_second(
    x: tl.tensor, centres: tl.tensor, size: tl.tensor, label: tl.tensor, d: tl.tensor,
    ADD: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:  # fmt: skip
    """The other centre with the lowest float32 bound, or -1, and a bound on all the rest."""
    lowest = tl.full((_ROWS,), INF, tl.float32)
    next_lowest = tl.full((_ROWS,), INF, tl.float32)
    best = tl.full((_ROWS,), -1, tl.int32)
    for first in range(0, size, _CENTRES):
        index = first + tl.arange(0, _CENTRES)[:, None]
        y = centres + tl.minimum(index, size - 1).to(tl.int64) * d
        total = tl.zeros((_CENTRES, _ROWS), tl.float32)
        for column in range(d):
            left = lower_bounds.narrowed(tl.load(x[None, :] + column))
            right = lower_bounds.narrowed(tl.load(y + column))
            total = ADD(total, lower_bounds.nearest_possible(left, right), right)
        eligible = (index < size) & (index != label[None, :])
        bounds = tl.where(eligible, lower_bounds.below_sum(total, d), INF)
        bound, best_in_tile = tiles.lowest(bounds, index, 0)
        rest_of_tile = tl.min(tl.where(index == best_in_tile[None, :], INF, bounds), axis=0)
        next_lowest = tl.minimum(tl.minimum(next_lowest, rest_of_tile), tl.maximum(lowest, bound))
        best = tl.where(bound < lowest, best_in_tile, best)
        lowest = tl.minimum(lowest, bound)
    return best, next_lowest


def sum_by_label(values: Array, labels: Array, k: int) -> Array:
    return _reduce_by_label(values, labels, k, _ADD_WORDS.value).view("float64")


def argmax_by_label(values: Array, labels: Array, k: int) -> Array:
    return _reduce_by_label(values, labels, k, _FIND_ROW.value)


def _reduce_by_label(values: Array, labels: Array, k: int, task: int) -> Array:
    """Find each cluster's greatest value, and with that do the `task`. Returns (s, k) int64."""
    cupy = namespace(values)
    sets, n = values.shape
    copies = max(1, min(ADDRESSES // (sets * k), _COPIES.value))
    accumulators = cupy.zeros((sets * k, 4, copies), "int64")
    results = cupy.empty((sets, k), "int64")
    word_bits = 52 - values.size.bit_length()
    for step in (_FIND_GREATEST.value, task):
        launch(
            _accumulate, sets * cdiv(n, _ROWS.value),
            values, labels, results, accumulators, sets, n, k, copies, word_bits, step,
        )  # fmt: skip
        launch(_gather, sets * k, accumulators, results, copies, step, warps=1)
    return results


@triton.jit
def _accumulate(
    values: tl.tensor, labels: tl.tensor, greatest: tl.tensor, accumulators: tl.tensor,
    sets: tl.tensor, n: tl.tensor, k: tl.tensor, copies: tl.tensor,
    word_bits: tl.tensor, task: tl.tensor,
) -> None:  # fmt: skip
    tile, which_set = tiles.split_program(sets)
    rows = tile * _ROWS + tl.arange(0, _ROWS)
    present = rows < n
    value = tl.abs(tl.load(values + which_set * n + rows, mask=present, other=0.0))  # never -0
    bits = value.to(tl.int64, bitcast=True)
    cluster = which_set * k + tl.load(labels + which_set * n + rows, mask=present, other=0)
    own = accumulators + cluster * 4 * copies + rows.to(tl.uint32) % copies.to(tl.uint32)
    if task == _FIND_GREATEST:
        tl.atomic_max(own + _GREATEST * copies, bits, present, sem="relaxed")
    elif task == _FIND_ROW:
        is_greatest = present & (bits == tl.load(greatest + cluster))
        tl.atomic_max(own + _ROW * copies, rows, is_greatest, sem="relaxed")
    else:
        # Words on a grid fixed by the cluster's greatest value add up exactly, in any order.
        exponent = (tl.load(greatest + cluster) >> 52) + 53 - word_bits
        high, rest = _cut_word(value, _rounder(exponent))
        low, _ = _cut_word(rest, _rounder(exponent - word_bits))
        words = own.to(tl.pointer_type(tl.float64))
        tl.atomic_add(words + _HIGH_WORD * copies, high, present, sem="relaxed")
        tl.atomic_add(words + _LOW_WORD * copies, low, present, sem="relaxed")


@triton.jit
def _rounder(biased_exponent: tl.tensor) -> tl.tensor:
    """1.5 times a power of two, given as float64 stores it."""
    return (tl.maximum(biased_exponent, 1) << 52 | 1 << 51).to(tl.float64, bitcast=True)


@triton.jit
def _gather(
    accumulators: tl.tensor, results: tl.tensor, copies: tl.tensor, task: tl.tensor
) -> None:
    """Reduce one cluster's accumulators over their copies."""
    cluster = tl.program_id(0).to(tl.int64)
    lanes = tl.arange(0, _COPIES)
    own = accumulators + cluster * 4 * copies + lanes
    if task == _ADD_WORDS:
        words = own.to(tl.pointer_type(tl.float64))
        high = tl.sum(tl.load(words + _HIGH_WORD * copies, mask=lanes < copies, other=0.0))
        low = tl.sum(tl.load(words + _LOW_WORD * copies, mask=lanes < copies, other=0.0))
        result = (low + high).to(tl.int64, bitcast=True)
    else:
        line = tl.where(task == _FIND_ROW, _ROW, _GREATEST)
        result = tl.max(tl.load(own + line * copies, mask=lanes < copies, other=0))
    tl.store(results + cluster, result)
