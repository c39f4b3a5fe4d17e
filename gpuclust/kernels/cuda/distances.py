"""Distance matrices and the distances of listed pairs.

A matrix is filled tile by tile. Squared distances come from a product on float64 tensor cores where
a card has fast ones, unless the tile holds a pair so close that the product would cancel. All else
is summed directly, column by column, and in float32 if the rows and the result are.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import product_error
from gpuclust.kernels.cuda import settings, tiles
from gpuclust.kernels.cuda.formulas import distance_of, rank_of, traced
from gpuclust.kernels.cuda.launch import Aligned, Written, cdiv, launch
from gpuclust.kernels.cuda.tiles import INF
from gpuclust.kernels.portable import distances as portable

_SIDE = tl.constexpr(64)  # of a tile
_STEP = tl.constexpr(16)  # columns that are multiplied or copied at once
_FOLD = tl.constexpr(16)  # columns in each of the strips that `_direct_ranks` cuts a tile into
_PAIRS = tl.constexpr(128)  # that one program compares
_SAMPLED = tl.constexpr(16)  # rows whose mean is the origin of a product
_PRODUCT_FROM = 8  # columns from which a matrix product is used
_PRODUCT_BYTES = 32  # of working memory for each coordinate
_ACCURACY = {4: 1e-6, 8: 5e-13}  # of a squared distance, by the bytes of a result

condensed_index = traced(portable.condensed_index)


class _Centred(NamedTuple):
    """Float64 rows about an origin among them. Both fields are None if there is no product."""

    rows: Aligned | None = None  # (b, n, d), padded with zeros to whole steps
    squares: Array | None = None  # (b, n): the squared norms


def pairs(X: Array, Y: Array, metric: Metric, i: Array, j: Array) -> Array:
    values = namespace(X).empty(j.shape)
    programs = cdiv(j.size, _PAIRS.value)
    d = np.int32(X.shape[1])
    launch(_pairs, programs, X, Y, d, i, j, j.size, j.shape[1], values, **rank_of(metric))
    return values


def fill(X: Array, Y: Array, metric: Metric, out: Array) -> None:
    _fill_anywhere(X, Y, metric, out, lambda: portable.fill(X, Y, metric, out))


def fill_condensed(X: Array, metric: Metric, out: Array) -> None:
    _fill_anywhere(X, X, metric, out, lambda: portable.fill_condensed(X, metric, out))


def transposed(X: Array) -> Array:
    """A C-ordered copy of X with its last two axes swapped."""
    n, d = X.shape[-2:]
    result = namespace(X).empty((*X.shape[:-2], d, n), X.dtype)
    batches = len(X) if X.ndim == 3 else 1
    launch(_transpose, batches * cdiv(n, _SIDE.value), X, n, d, result)
    return result


def _fill_anywhere(
    X: Array, Y: Array, metric: Metric, out: Array, fill_in_tiles: Callable[[], None]
) -> None:
    """Fill `out`, which may be on the host and too large for the device."""
    cupy = namespace(X)
    if namespace(out) is cupy:
        _fill_on_device(X, Y, metric, out)
    elif memory.fits(cupy, out.nbytes):
        on_device = cupy.empty(out.shape, out.dtype)
        _fill_on_device(X, Y, metric, on_device)
        on_device.get(out=out)
    else:
        fill_in_tiles()


def _fill_on_device(X: Array, Y: Array, metric: Metric, out: Array) -> None:
    _, n, d = X.shape
    m = Y.shape[1]
    x_centred = y_centred = _Centred()
    if _multiplies(X, Y, metric):
        # Rows that are multiplied together need the same origin.
        origin_rows = Y if len(X) == len(Y) else Y[:1]
        x_centred = _centred(X, origin_rows)
        y_centred = x_centred if Y is X else _centred(Y, origin_rows)
    # A product is too inexact for a squared distance below this share of the two squared norms.
    close = min(0.25, product_error(d) / _ACCURACY[out.itemsize])
    in_float32 = metric.in_float32 and X.itemsize == Y.itemsize == out.itemsize == 4
    launch(
        _fill,
        len(out) * cdiv(n, _SIDE.value) * cdiv(m, _SIDE.value),
        X, n, len(X) > 1, x_centred.rows, x_centred.squares,
        transposed(Y), m, len(Y) > 1, y_centred.rows, y_centred.squares,
        np.int32(d), Y is X, close, Written(out),
        warps=8,
        stages=2,
        CONDENSED=out.ndim == 2,
        IN_FLOAT32=in_float32,
        **distance_of(metric),
    )  # fmt: skip


def _multiplies(X: Array, Y: Array, metric: Metric) -> bool:
    """Whether a matrix product is the cheapest way to these distances."""
    cupy = namespace(X)
    card = settings.current_card(cupy)
    return (
        metric.squares
        and X.shape[2] >= _PRODUCT_FROM
        and card.tensor_cores
        and card.fast_float64
        and memory.fits(cupy, _PRODUCT_BYTES * (X.size + Y.size))
    )


def _centred(X: Array, origin_rows: Array) -> _Centred:
    """X about the mean of a sample of `origin_rows`, so that products cancel little."""
    cupy = namespace(X)
    batches, n, d = X.shape
    rows = cupy.empty((batches, n, cdiv(d, _STEP.value) * _STEP.value))
    squares = cupy.empty((batches, n))
    launch(
        _centre,
        batches * cdiv(n, _SIDE.value),
        X, n, d,
        origin_rows, origin_rows.shape[1], len(origin_rows) > 1,
        Aligned(rows), squares,
    )  # fmt: skip
    return _Centred(Aligned(rows), squares)


@triton.jit
def _pairs(
    X: tl.tensor, Y: tl.tensor, d: tl.tensor,
    i: tl.tensor, j: tl.tensor, count: tl.tensor, pairs_per_row: tl.tensor, values: tl.tensor,
    ADD: tl.constexpr, RANK: tl.constexpr,
) -> None:  # fmt: skip
    """One pair for each thread."""
    places = tl.program_id(0).to(tl.int64) * _PAIRS + tl.arange(0, _PAIRS)
    y_rows = tl.load(j + places, mask=places < count, other=-1).to(tl.int64)
    listed = y_rows >= 0
    x_rows = tl.load(i + places // pairs_per_row, mask=listed, other=0).to(tl.int64)
    zeros = tl.zeros((_PAIRS,), tl.float64)
    ranks = tiles.ranks(zeros, X + x_rows * d, 1, Y + y_rows * d, 1, d, listed, ADD, RANK)
    tl.store(values + places, tl.where(listed, ranks, INF), mask=places < count)


@triton.jit
def _transpose(X: tl.tensor, n: tl.tensor, d: tl.tensor, result: tl.tensor) -> None:
    batch, tile = tiles.split_program(tl.cdiv(n, _SIDE))
    rows = tile * _SIDE + tl.arange(0, _SIDE)[None, :]
    for start in range(0, d, _STEP):
        columns = start + tl.arange(0, _STEP)[:, None]
        inside = (rows < n) & (columns < d)
        values = tl.load(X + (batch * n + rows) * d + columns, mask=inside)
        tl.store(result + (batch * d + columns) * n + rows, values, mask=inside)


@triton.jit
def _centre(
    X: tl.tensor, n: tl.tensor, d: tl.tensor,
    origin_rows: tl.tensor, m: tl.tensor, origin_batched: tl.tensor,
    centred: tl.tensor, squares: tl.tensor,
) -> None:  # fmt: skip
    """A tile of a `_Centred`. Every program sums the sample in the same order, to the same bits."""
    batch, tile = tiles.split_program(tl.cdiv(n, _SIDE))
    places = tile * _SIDE + tl.arange(0, _SIDE)
    present = places < n
    rows = batch * n + tl.minimum(places, n - 1)
    width = tl.cdiv(d, _STEP) * _STEP
    total = tl.zeros((_SIDE, _STEP), tl.float64)
    for start in range(0, width, _STEP):
        columns = start + tl.arange(0, _STEP)[None, :]
        origin = tl.zeros((1, _STEP), tl.float64)
        for sample in tl.range(_SAMPLED, loop_unroll_factor=1):
            sampled = _first_row(batch, origin_batched, m) + sample * m // _SAMPLED
            coordinates = tiles.load(origin_rows + sampled * d + columns, columns < d, tl.float64)
            origin += coordinates * (1 / _SAMPLED)
        values = tiles.load(X + rows[:, None] * d + columns, columns < d, tl.float64) - origin
        tl.store(centred + rows[:, None] * width + columns, values, mask=present[:, None])
        total = tl.fma(values, values, total)
    tl.store(squares + rows, tl.sum(total, axis=1), mask=present)


@triton.jit
def _fill(
    X: tl.tensor, n: tl.tensor, x_batched: tl.tensor, x_centred: tl.tensor, x_squares: tl.tensor,
    Y_transposed: tl.tensor, m: tl.tensor, y_batched: tl.tensor,
    y_centred: tl.tensor, y_squares: tl.tensor,
    d: tl.tensor, symmetric: tl.tensor, close: tl.tensor, out: tl.tensor,
    CONDENSED: tl.constexpr, IN_FLOAT32: tl.constexpr,
    ADD: tl.constexpr, RANK: tl.constexpr, FINISH: tl.constexpr,
) -> None:  # fmt: skip
    """One tile: by a product if there are centred rows and no pair is close, else directly.

    In a symmetric matrix, a tile above the diagonal is also stored below it. One on the diagonal
    holds close pairs, and the direct sums are symmetric by themselves.
    """
    DTYPE: tl.constexpr = tl.float32 if IN_FLOAT32 else tl.float64
    strip, across = tiles.split_program(tl.cdiv(m, _SIDE))
    batch = strip // tl.cdiv(n, _SIDE)
    down = strip % tl.cdiv(n, _SIDE)
    if (symmetric != 0) & (across < down):
        return
    i = down * _SIDE + tl.arange(0, _SIDE)[:, None]
    j = across * _SIDE + tl.arange(0, _SIDE)[None, :]
    x_first = _first_row(batch, x_batched, n)
    y_first = _first_row(batch, y_batched, m)
    x = X + x_first * d
    y = Y_transposed + y_first * d
    if x_centred is None:
        ranks = _direct_ranks(x, down, n, y, across, m, d, DTYPE, ADD, RANK)
    else:
        x_rows = x_first + tl.minimum(i, n - 1)
        y_rows = y_first + tl.minimum(j, m - 1)
        norms = tl.load(x_squares + x_rows) + tl.load(y_squares + y_rows)
        squares = norms - 2 * _inner_products(x_centred, x_rows, y_centred, y_rows, d)
        if tiles.any_of(squares <= close * norms):
            ranks = _direct_ranks(x, down, n, y, across, m, d, DTYPE, ADD, RANK)
        else:
            ranks = squares.to(DTYPE)

    distances = FINISH(ranks, d.to(DTYPE))
    inside = (i < n) & (j < m)
    if CONDENSED:
        places = batch * (n * (n - 1) // 2) + condensed_index(n, i, j)
        tl.store(out + places, distances, mask=inside & (i < j))
    else:
        tl.store(out + (batch * n + i) * m + j, distances, mask=inside)
        if (symmetric != 0) & (across > down):
            tl.store(out + (batch * n + j) * m + i, distances, mask=inside)


@triton.jit
def _first_row(batch: tl.tensor, batched: tl.tensor, n: tl.tensor) -> tl.tensor:
    """Where a batch of n rows starts. Rows that are not `batched` serve every batch."""
    return batch * batched * n


@triton.jit
def _direct_ranks(
    X: tl.tensor, down: tl.tensor, n: tl.tensor,
    Y_transposed: tl.tensor, across: tl.tensor, m: tl.tensor,
    d: tl.tensor, DTYPE: tl.constexpr, ADD: tl.constexpr, RANK: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """A tile's ranks. Stacking its strips gives a thread several rows and columns to a load."""
    i = down * _SIDE + tl.arange(0, _SIDE)[None, :, None]
    fold_starts = across * _SIDE + tl.arange(0, _SIDE // _FOLD)[:, None, None] * _FOLD
    j = fold_starts + tl.arange(0, _FOLD)[None, None, :]
    x = X + tl.minimum(i, n - 1) * d
    y = Y_transposed + tl.minimum(j, m - 1)
    zeros = tl.zeros((_SIDE // _FOLD, _SIDE, _FOLD), DTYPE)
    folded = tiles.ranks(zeros, x, 1, y, m, d, None, ADD, RANK)
    return folded.permute(1, 0, 2).reshape(_SIDE, _SIDE)


@triton.jit
def _inner_products(
    X: tl.tensor, i: tl.tensor, Y: tl.tensor, j: tl.tensor, d: tl.tensor
) -> tl.tensor:
    """Those of the padded rows `X[i]` and `Y[j]`, on float64 tensor cores."""
    width = tl.cdiv(d, _STEP) * _STEP
    total = tl.zeros((_SIDE, _SIDE), tl.float64)
    for start in range(0, width, _STEP):
        columns = start + tl.arange(0, _STEP)
        x = tl.load(X + i * width + columns[None, :])
        y = tl.load(Y + j * width + columns[:, None])
        total = tl.dot(x, y, total, out_dtype=tl.float64)
    return total
