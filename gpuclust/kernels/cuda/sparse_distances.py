"""Distances between sparse rows. Each thread merges one pair of rows, column by column.

Neighbouring threads mostly share their first row, and merging is exactly symmetric.
"""

import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cuda import tiles
from gpuclust.kernels.cuda.formulas import distance_of, rank_of
from gpuclust.kernels.cuda.items import THREADS, own_items, programs_for
from gpuclust.kernels.cuda.launch import Written, launch
from gpuclust.kernels.cuda.tiles import INF
from gpuclust.kernels.portable.sparse_rows import SparseRows


def sparse_pairs(X: SparseRows, Y: SparseRows, metric: Metric, i: Array, j: Array) -> Array:
    found = namespace(X).empty(j.shape)
    listed = i, j, j.size, j.shape[1]
    launch(_merge_pairs, programs_for(j.size), *_rows(X, Y), *listed, found, **rank_of(metric))
    return found


def sparse_fill(X: SparseRows, Y: SparseRows, metric: Metric, out: Array) -> None:
    entries = out.size, len(Y), Written(out)
    launch(_merge_all, programs_for(out.size), *_rows(X, Y), *entries, **distance_of(metric))


def _rows(X: SparseRows, Y: SparseRows) -> tuple[Array | int | None, ...]:
    return (
        X.values, X.columns, X.starts, X.backgrounds,
        Y.values, Y.columns, Y.starts, Y.backgrounds, X.width,
    )  # fmt: skip


@triton.jit
def _merge_pairs(
    x_values: tl.tensor, x_columns: tl.tensor, x_starts: tl.tensor, x_backgrounds: tl.tensor,
    y_values: tl.tensor, y_columns: tl.tensor, y_starts: tl.tensor, y_backgrounds: tl.tensor,
    d: tl.tensor, i: tl.tensor, j: tl.tensor, count: tl.tensor, pairs_per_row: tl.tensor,
    found: tl.tensor, ADD: tl.constexpr, RANK: tl.constexpr,
) -> None:  # fmt: skip
    places = own_items()
    y_rows = tl.load(j + places, mask=places < count, other=-1).to(tl.int64)
    listed = y_rows >= 0
    x_rows = tl.load(i + places // pairs_per_row, mask=listed, other=0).to(tl.int64)
    ranks = _merged_ranks(
        x_values, x_columns, x_starts, x_backgrounds, x_rows,
        y_values, y_columns, y_starts, y_backgrounds, y_rows,
        d, listed, True, ADD, RANK,
    )  # fmt: skip
    tl.store(found + places, tl.where(listed, ranks, INF), mask=places < count)


@triton.jit
def _merge_all(
    x_values: tl.tensor, x_columns: tl.tensor, x_starts: tl.tensor, x_backgrounds: tl.tensor,
    y_values: tl.tensor, y_columns: tl.tensor, y_starts: tl.tensor, y_backgrounds: tl.tensor,
    d: tl.tensor, count: tl.tensor, m: tl.tensor, out: tl.tensor,
    ADD: tl.constexpr, RANK: tl.constexpr, FINISH: tl.constexpr,
) -> None:  # fmt: skip
    places = own_items()
    ranks = _merged_ranks(
        x_values, x_columns, x_starts, x_backgrounds, places // m,
        y_values, y_columns, y_starts, y_backgrounds, places % m,
        d, places < count, False, ADD, RANK,
    )  # fmt: skip
    tl.store(out + places, FINISH(ranks, d.to(tl.float64)), mask=places < count)


@triton.jit
def _merged_ranks(
    x_values: tl.tensor, x_columns: tl.tensor, x_starts: tl.tensor, x_backgrounds: tl.tensor,
    x_rows: tl.tensor,
    y_values: tl.tensor, y_columns: tl.tensor, y_starts: tl.tensor, y_backgrounds: tl.tensor,
    y_rows: tl.tensor,
    d: tl.tensor, mask: tl.tensor, DECIDING: tl.constexpr, ADD: tl.constexpr, RANK: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """The ranks of some pairs. A pair that has ended goes on adding the term of two zeros.

    Between centred rows, a column that neither stores counts too. A `DECIDING` value visits each
    in its turn, and any other adds them all at the end.
    """
    CENTRED: tl.constexpr = x_backgrounds is not None
    TOTALS: tl.constexpr = ADD.totals
    zeros = tl.zeros((THREADS,), tl.float64)
    x_absent = zeros
    y_absent = zeros
    if CENTRED:
        x_absent = tl.load(x_backgrounds + x_rows, mask=mask, other=0.0)
        y_absent = tl.load(y_backgrounds + y_rows, mask=mask, other=0.0)
    x_at = tl.load(x_starts + x_rows, mask=mask, other=0)
    x_stop = tl.load(x_starts + x_rows + 1, mask=mask, other=0)
    y_at = tl.load(y_starts + y_rows, mask=mask, other=0)
    y_stop = tl.load(y_starts + y_rows + 1, mask=mask, other=0)
    steps = d if CENTRED and DECIDING else tl.max((x_stop - x_at) + (y_stop - y_at))

    totals = (zeros,) * TOTALS
    unvisited = zeros + d
    for step in range(steps):
        x_column = _column_at(x_columns, x_at, x_stop, d)
        y_column = _column_at(y_columns, y_at, y_stop, d)
        column = step if CENTRED and DECIDING else tl.minimum(x_column, y_column)
        is_inside = column < d
        in_x = is_inside & (x_column == column)
        in_y = is_inside & (y_column == column)
        x = tl.where(is_inside & ~in_x, x_absent, tiles.load(x_values + x_at, in_x, tl.float64))
        y = tl.where(is_inside & ~in_y, y_absent, tiles.load(y_values + y_at, in_y, tl.float64))
        added = ADD(*totals, x, y)
        totals = (added,) if TOTALS == 1 else added
        x_at += in_x.to(tl.int64)
        y_at += in_y.to(tl.int64)
        unvisited -= is_inside.to(tl.float64)
    if CENTRED and not DECIDING:
        totals = (totals[0] + unvisited * ADD(zeros, x_absent, y_absent),)
    return RANK(*totals)


@triton.jit
def _column_at(columns: tl.tensor, at: tl.tensor, stop: tl.tensor, d: tl.tensor) -> tl.tensor:
    """The column of each row's next value, or `d` if it has none."""
    return tl.where(at < stop, tl.load(columns + at, mask=at < stop, other=0).to(tl.int64), d)
