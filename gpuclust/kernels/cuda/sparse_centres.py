"""Sparse rows against dense centres. Each thread walks along one row, for one centre."""

import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.kernels.cuda import tiles
from gpuclust.kernels.cuda.items import THREADS, own_items, programs_for
from gpuclust.kernels.cuda.launch import launch
from gpuclust.kernels.portable.sparse_centres import CentreSquares, squared_norms
from gpuclust.kernels.portable.sparse_rows import SparseRows


def sparse_product_squares(X: SparseRows, row_squares: Array, centres: Array) -> Array:
    cupy = namespace(X)
    out = cupy.empty((len(X), len(centres)))
    launch(
        _product_squares,
        programs_for(out.size),
        X.values, X.columns, X.starts, row_squares,
        cupy.ascontiguousarray(centres.T), squared_norms(centres), len(centres),
        out.size, out,
    )  # fmt: skip
    return out


def sparse_own_squares(
    X: SparseRows, centres: Array, squares: CentreSquares, rows: Array, labels: Array
) -> Array:
    out = namespace(X).empty(len(rows))
    launch(
        _own_squares,
        programs_for(len(rows)),
        X.values, X.columns, X.starts, centres, X.width, *squares, rows, labels, len(rows), out,
    )  # fmt: skip
    return out


@triton.jit
def _product_squares(
    values: tl.tensor, columns: tl.tensor, starts: tl.tensor, row_squares: tl.tensor,
    by_column: tl.tensor, centre_squares: tl.tensor, k: tl.tensor, count: tl.tensor, out: tl.tensor,
) -> None:  # fmt: skip
    """Neighbouring threads share a row, and so read neighbouring entries of `by_column` (d, k)."""
    places = own_items()
    inside = places < count
    rows = tl.where(inside, places // k, 0)
    centres = places % k
    first = tl.load(starts + rows)
    lengths = tl.where(inside, tl.load(starts + rows + 1) - first, 0)
    products = tl.zeros((THREADS,), tl.float64)
    for step in range(tl.max(lengths)):
        going = step < lengths
        column = tl.load(columns + first + step, mask=going, other=0).to(tl.int64)
        x = tiles.load(values + first + step, going, tl.float64)
        y = tiles.load(by_column + column * k + centres, going, tl.float64)
        products = tl.fma(x, y, products)
    squared_norms = tl.load(row_squares + rows) + tl.load(centre_squares + centres)
    tl.store(out + places, squared_norms - 2 * products, mask=inside)


@triton.jit
def _own_squares(
    values: tl.tensor, columns: tl.tensor, starts: tl.tensor, centres: tl.tensor, d: tl.tensor,
    rounders: tl.tensor, highs: tl.tensor, lows: tl.tensor, non_zeros: tl.tensor,
    rows: tl.tensor, labels: tl.tensor, count: tl.tensor, out: tl.tensor,
) -> None:  # fmt: skip
    places = own_items()
    inside = places < count
    row = tl.load(rows + places, mask=inside, other=0)
    label = tl.load(labels + places, mask=inside, other=0)
    first = tl.load(starts + row)
    lengths = tl.where(inside, tl.load(starts + row + 1) - first, 0)
    rounder = tl.load(rounders + label)
    high = tl.load(highs + label)
    low = tl.load(lows + label)
    lacking = tl.load(non_zeros + label)
    stored = tl.zeros((THREADS,), tl.float64)
    for step in range(tl.max(lengths)):
        going = step < lengths
        column = tl.load(columns + first + step, mask=going, other=0).to(tl.int64)
        y = tiles.load(centres + label * d + column, going, tl.float64)
        offset = tiles.load(values + first + step, going, tl.float64) - y
        word = (y * y + rounder) - rounder
        stored += offset * offset
        high -= word
        low -= y * y - word
        lacking -= (y != 0).to(tl.int64)
    squares = tl.where(lacking > 0, stored + tl.maximum(high + low, 0.0), stored)
    tl.store(out + places, squares, mask=inside)
