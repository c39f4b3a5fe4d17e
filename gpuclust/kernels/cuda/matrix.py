"""The kernels of a stored matrix. Like the portable ones, these log nothing."""

import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import Linkage
from gpuclust.kernels.cuda import tiles
from gpuclust.kernels.cuda.distances import condensed_index
from gpuclust.kernels.cuda.formulas import update_of
from gpuclust.kernels.cuda.launch import Written, cdiv, launch
from gpuclust.kernels.cuda.tiles import INF
from gpuclust.kernels.records import StoredMatrix

_SIDE = tl.constexpr(32)  # of a square tile
_SCANNED = tl.constexpr(1024)  # entries of a row that a program looks through at once
_MERGED = tl.constexpr(256)  # entries of a row that a program merges
_COLUMN_PAIRS = tl.constexpr(32)  # merges whose columns a program merges
_COLUMN_HEIGHT = tl.constexpr(8)  # and in how many rows


def _squares(n: int) -> int:
    return cdiv(n, _SIDE.value) ** 2


def expand(condensed: Array, out: Array) -> None:
    launch(_expand, _squares(len(out)), condensed, Written(out), len(out))


def mirror(values: Array) -> None:
    """Copy what is above the diagonal to below it."""
    launch(_mirror, _squares(len(values)), Written(values), len(values))


def submatrix(matrix: StoredMatrix, method: Linkage, clusters: Array) -> Array:
    n = len(clusters)
    out = namespace(clusters).empty((n, n))
    launch(_submatrix, _squares(n), matrix.values, len(matrix.values), clusters, out, n)
    return out


def row_minima(
    matrix: StoredMatrix, method: Linkage, rows: Array, group: Array | None = None
) -> tuple[Array, Array]:
    cupy = namespace(rows)
    nearest = cupy.empty(len(rows), dtype="int64")
    least = cupy.empty(len(rows))
    launch(_row_minima, len(rows), matrix.values, len(matrix.values), rows, group, nearest, least)
    return nearest, least


def merge_rows(matrix: StoredMatrix, method: Linkage, kept: Array, gone: Array, h: Array) -> None:
    """Merge the rows, then the columns. In each pass, no two merges touch the same entry.

    The rows are merged under the old weights, and the columns under the new ones.
    """
    m = len(matrix.values)
    count = len(kept)
    values = Written(matrix.values)
    weights = Written(matrix.weights)
    update = update_of(method)
    old_weights = namespace(kept).empty((count, 2))
    launch(
        _merge_rows, count * cdiv(m, _MERGED.value), values, weights, m, kept, gone, h,
        UPDATE=update,
    )  # fmt: skip
    launch(_add_weights, cdiv(count, _MERGED.value), weights, kept, gone, count, old_weights)
    launch(
        _merge_columns, cdiv(count, _COLUMN_PAIRS.value) * cdiv(m, _COLUMN_HEIGHT.value),
        values, weights, m, kept, gone, h, count, old_weights, UPDATE=update,
    )  # fmt: skip


@triton.jit
def _square(n: tl.tensor) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """This program's rows and columns of an n by n matrix, and where both are inside."""
    down, across = tiles.split_program(tl.cdiv(n, _SIDE))
    i = down * _SIDE + tl.arange(0, _SIDE)[:, None]
    j = across * _SIDE + tl.arange(0, _SIDE)[None, :]
    return i, j, (i < n) & (j < n)


@triton.jit
def _expand(condensed: tl.tensor, out: tl.tensor, n: tl.tensor) -> None:
    i, j, inside = _square(n)
    place = condensed_index(n, tl.minimum(i, j), tl.maximum(i, j))
    values = tl.load(condensed + place, mask=inside & (i != j), other=0.0)
    tl.store(out + i * n + j, values, mask=inside)


@triton.jit
def _mirror(values: tl.tensor, n: tl.tensor) -> None:
    i, j, inside = _square(n)
    above = inside & (i < j)
    tl.store(values + j * n + i, tl.load(values + i * n + j, mask=above), mask=above)


@triton.jit
def _submatrix(
    values: tl.tensor, m: tl.tensor, clusters: tl.tensor, out: tl.tensor, n: tl.tensor
) -> None:
    i, j, inside = _square(n)
    row = tl.load(clusters + tl.minimum(i, n - 1))
    column = tl.load(clusters + tl.minimum(j, n - 1))
    tl.store(out + i * n + j, tl.load(values + row * m + column), mask=inside)


@triton.jit
def _row_minima(
    values: tl.tensor, m: tl.tensor, rows: tl.tensor, group: tl.tensor,
    nearest: tl.tensor, least: tl.tensor,
) -> None:  # fmt: skip
    row = tl.load(rows + tl.program_id(0))
    if row >= 0:
        best = tl.full((1, _SCANNED), INF, tl.float64)
        best_columns = tl.zeros((1, _SCANNED), tl.int32)
        for first in range(0, m.to(tl.int32), _SCANNED):
            columns = first + tl.arange(0, _SCANNED)[None, :]
            wanted = columns < m
            if group is not None:
                wanted &= tl.load(group + columns, mask=wanted) != tl.load(group + row)
            found = tl.load(values + row * m + columns, mask=wanted, other=INF)
            is_better = found < best
            best = tl.where(is_better, found, best)
            best_columns = tl.where(is_better, columns, best_columns)
        value, column = tiles.lowest(best, best_columns)
        place = tl.program_id(0) + tl.arange(0, 1)
        tl.store(least + place, value)
        tl.store(nearest + place, column)


@triton.jit
def _merge_rows(
    values: tl.tensor, weights: tl.tensor, m: tl.tensor,
    kept: tl.tensor, gone: tl.tensor, h: tl.tensor, UPDATE: tl.constexpr,
) -> None:  # fmt: skip
    merge, part = tiles.split_program(tl.cdiv(m, _MERGED))
    a = tl.load(kept + merge).to(tl.int64)
    b = tl.load(gone + merge).to(tl.int64)
    others = part * _MERGED + tl.arange(0, _MERGED)
    inside = others < m
    to_a = tl.load(values + a * m + others, mask=inside, other=0.0)
    to_b = tl.load(values + b * m + others, mask=inside, other=0.0)
    wc = tl.load(weights + others, mask=inside, other=1.0)
    merged = UPDATE(to_a, to_b, tl.load(h + merge), tl.load(weights + a), tl.load(weights + b), wc)
    tl.store(values + a * m + others, merged, mask=inside)


@triton.jit
def _add_weights(
    weights: tl.tensor, kept: tl.tensor, gone: tl.tensor, count: tl.tensor, old_weights: tl.tensor
) -> None:
    merges = tl.program_id(0).to(tl.int64) * _MERGED + tl.arange(0, _MERGED)
    inside = merges < count
    a = tl.load(kept + merges, mask=inside)
    b = tl.load(gone + merges, mask=inside)
    wa = tl.load(weights + a, mask=inside)
    wb = tl.load(weights + b, mask=inside)
    tl.store(old_weights + 2 * merges, wa, mask=inside)
    tl.store(old_weights + 2 * merges + 1, wb, mask=inside)
    tl.store(weights + a, wa + wb, mask=inside)


@triton.jit
def _merge_columns(
    values: tl.tensor, weights: tl.tensor, m: tl.tensor,
    kept: tl.tensor, gone: tl.tensor, h: tl.tensor, count: tl.tensor, old_weights: tl.tensor,
    UPDATE: tl.constexpr,
) -> None:  # fmt: skip
    down, across = tiles.split_program(tl.cdiv(count, _COLUMN_PAIRS))
    merges = across * _COLUMN_PAIRS + tl.arange(0, _COLUMN_PAIRS)[None, :]
    others = down * _COLUMN_HEIGHT + tl.arange(0, _COLUMN_HEIGHT)[:, None]
    inside = (merges < count) & (others < m)
    merge = tl.minimum(merges, count - 1)
    at_a = values + others * m + tl.load(kept + merge)
    at_b = values + others * m + tl.load(gone + merge)
    to_a = tl.load(at_a, mask=inside, other=0.0)
    to_b = tl.load(at_b, mask=inside, other=0.0)
    wa = tl.load(old_weights + 2 * merge)
    wb = tl.load(old_weights + 2 * merge + 1)
    wc = tl.load(weights + tl.minimum(others, m - 1))
    tl.store(at_a, UPDATE(to_a, to_b, tl.load(h + merge), wa, wb, wc), mask=inside)
    tl.debug_barrier()  # the thread that overwrites an entry need not be the one that read it
    tl.store(at_b, INF, mask=inside)
