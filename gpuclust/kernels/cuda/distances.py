"""Distance matrices and the distances of listed pairs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import product_error
from gpuclust.kernels.cuda import tiles
from gpuclust.kernels.cuda.formulas import distance_of, rank_of, traced
from gpuclust.kernels.cuda.launch import Aligned, Written, cdiv, launch
from gpuclust.kernels.cuda.tiles import INF
from gpuclust.kernels.portable import distances as portable

_SIDE = tl.constexpr(64)
_STEP = tl.constexpr(16)
_FOLD = tl.constexpr(16)
_PAIRS = tl.constexpr(128)
_FAST_FLOAT64 = ("80", "90", "100")  # compute capabilities with float64 tensor cores at full rate
_PRODUCT_FROM = 8  # columns
_ACCURACY = {4: 1e-6, 8: 5e-13}  # of a squared distance, by the bytes of a result

condensed_index = traced(portable.condensed_index)


def pairs(X: Array, Y: Array, metric: Metric, i: Array, j: Array) -> Array:
    values = namespace(X).empty(j.shape)
    job = X, Y, i, j, values, j.size, j.shape[1], np.int32(X.shape[1])
    launch(_pairs, cdiv(j.size, _PAIRS.value), *job, **rank_of(metric))
    return values


def fill(X: Array, Y: Array, metric: Metric, out: Array) -> None:
    _into(out, X, Y, metric, lambda: portable.fill(X, Y, metric, out))


def fill_condensed(X: Array, metric: Metric, out: Array) -> None:
    _into(out, X, X, metric, lambda: portable.fill_condensed(X, metric, out))


def _into(out: Array, X: Array, Y: Array, metric: Metric, in_tiles: Callable[[], None]) -> None:
    cupy = namespace(X)
    if namespace(out) is cupy:
        _launch_fill(X, Y, metric, out)
    elif memory.fits(cupy, out.nbytes):
        whole = cupy.empty(out.shape, out.dtype)
        _launch_fill(X, Y, metric, whole)
        whole.get(out=out)
    else:
        in_tiles()


def _launch_fill(X: Array, Y: Array, metric: Metric, out: Array) -> None:
    cupy, (n, d), m = namespace(X), X.shape[1:], Y.shape[1]
    by_column, centred = cupy.ascontiguousarray(Y.swapaxes(1, 2)), (None,) * 4
    fast = cupy.cuda.Device().compute_capability in _FAST_FLOAT64
    if metric.squares and d >= _PRODUCT_FROM and fast and memory.fits(cupy, 32 * (X.size + Y.size)):
        origin = by_column.mean(axis=2, dtype="float64")[:, None]
        origin = origin if len(X) == len(Y) else origin[:1]
        left = _centred(X, origin)
        centred = *left, *(left if Y is X else _centred(Y, origin))
    close = min(0.25, product_error(d) / _ACCURACY[out.itemsize])
    narrow = metric.in_float32 and X.itemsize == Y.itemsize == out.itemsize == 4
    launch(
        _fill, len(out) * cdiv(n, _SIDE.value) * cdiv(m, _SIDE.value),
        X, by_column, *centred, Written(out), len(X) > 1, len(Y) > 1, Y is X, n, m, np.int32(d),
        close, warps=8, stages=2, CONDENSED=out.ndim == 2, NARROW=narrow, **distance_of(metric),
    )  # fmt: skip


def _centred(X: Array, origin: Array) -> tuple[Any, Any]:
    """Float64 rows about `origin`, padded with zeros to whole steps, and their squared norms."""
    cupy, d = namespace(X), X.shape[2]
    rows = cupy.zeros((*X.shape[:2], cdiv(d, _STEP.value) * _STEP.value))
    cupy.subtract(X, origin, out=rows[..., :d])
    return Aligned(rows), (rows * rows).sum(axis=2)


@triton.jit
def _pairs(
    X: tl.tensor, Y: tl.tensor, i: tl.tensor, j: tl.tensor, values: tl.tensor,
    count: tl.tensor, each: tl.tensor, d: tl.tensor, ADD: tl.constexpr, RANK: tl.constexpr,
) -> None:  # fmt: skip
    places = tl.program_id(0).to(tl.int64) * _PAIRS + tl.arange(0, _PAIRS)
    right = tl.load(j + places, mask=places < count, other=-1).to(tl.int64)
    left = tl.load(i + places // each, mask=right >= 0, other=0).to(tl.int64)
    zeros = tl.zeros((_PAIRS,), tl.float64)
    found = tiles.ranks(zeros, X + left * d, 1, Y + right * d, 1, d, right >= 0, ADD, RANK)
    tl.store(values + places, tl.where(right >= 0, found, INF), mask=places < count)


@triton.jit
def _fill(
    X: tl.tensor, by_column: tl.tensor,
    x_centred: tl.tensor, x_norms: tl.tensor, y_centred: tl.tensor, y_norms: tl.tensor,
    out: tl.tensor, x_batched: tl.tensor, y_batched: tl.tensor, symmetric: tl.tensor,
    n: tl.tensor, m: tl.tensor, d: tl.tensor, close: tl.tensor,
    CONDENSED: tl.constexpr, NARROW: tl.constexpr,
    ADD: tl.constexpr, RANK: tl.constexpr, FINISH: tl.constexpr,
) -> None:  # fmt: skip
    """One tile: by a product if there are centred rows and no pair is close, else directly.

    In a symmetric matrix, a tile above the diagonal is also stored below it. One on the diagonal
    holds close pairs, and the direct sums are symmetric by themselves.
    """
    strip, across = tiles.split_program(tl.cdiv(m, _SIDE))
    batch, down = strip // tl.cdiv(n, _SIDE), strip % tl.cdiv(n, _SIDE)
    if (symmetric == 0) | (across >= down):
        i = down * _SIDE + tl.arange(0, _SIDE)[:, None]
        j = across * _SIDE + tl.arange(0, _SIDE)[None, :]
        x, y = X + batch * x_batched * n * d, by_column + batch * y_batched * m * d
        DTYPE: tl.constexpr = tl.float32 if NARROW else tl.float64
        if x_centred is None:
            rank = _direct(x, down, n, y, across, m, d, DTYPE, ADD, RANK)
        else:
            rows = batch * x_batched * n + tl.minimum(i, n - 1)
            others = batch * y_batched * m + tl.minimum(j, m - 1)
            norms = tl.load(x_norms + rows) + tl.load(y_norms + others)
            squares = norms - 2 * _product(x_centred, rows, y_centred, others, d)
            if tiles.any_of(squares <= close * norms):
                rank = _direct(x, down, n, y, across, m, d, DTYPE, ADD, RANK)
            else:
                rank = squares.to(DTYPE)
        found, inside = FINISH(rank, d.to(rank.dtype)), (i < n) & (j < m)
        if CONDENSED:
            places = batch * (n * (n - 1) // 2) + condensed_index(n, i, j)
            tl.store(out + places, found, mask=inside & (i < j))
        else:
            tl.store(out + (batch * n + i) * m + j, found, mask=inside)
            if (symmetric != 0) & (across > down):
                tl.store(out + (batch * n + j) * m + i, found, mask=inside)


@triton.jit
def _direct(
    X: tl.tensor, down: tl.tensor, n: tl.tensor, by_column: tl.tensor, across: tl.tensor,
    m: tl.tensor, d: tl.tensor, DTYPE: tl.constexpr, ADD: tl.constexpr, RANK: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """A tile's ranks. Folding it gives each thread several rows and columns, and so fewer loads."""
    i = down * _SIDE + tl.arange(0, _SIDE)[None, :, None]
    j = across * _SIDE + tl.arange(0, _SIDE // _FOLD)[:, None, None] * _FOLD
    x = X + tl.minimum(i, n - 1) * d
    y = by_column + tl.minimum(j + tl.arange(0, _FOLD)[None, None, :], m - 1)
    zeros = tl.zeros((_SIDE // _FOLD, _SIDE, _FOLD), DTYPE)
    return tiles.ranks(zeros, x, 1, y, m, d, None, ADD, RANK).permute(1, 0, 2).reshape(_SIDE, _SIDE)


@triton.jit
def _product(X: tl.tensor, i: tl.tensor, Y: tl.tensor, j: tl.tensor, d: tl.tensor) -> tl.tensor:
    """Inner products of padded rows, on float64 tensor cores."""
    width, total = tl.cdiv(d, _STEP) * _STEP, tl.zeros((_SIDE, _SIDE), tl.float64)
    for start in range(0, width, _STEP):
        columns = start + tl.arange(0, _STEP)
        x, y = tl.load(X + i * width + columns[None, :]), tl.load(Y + j * width + columns[:, None])
        total = tl.dot(x, y, total, out_dtype=tl.float64)
    return total
