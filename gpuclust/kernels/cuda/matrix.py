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
from gpuclust.kernels.records import Pointers, StoredMatrix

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


def point_to_minima(
    matrix: StoredMatrix, method: Linkage, pointers: Pointers, live: Array, limit: Array
) -> None:
    launch(
        _point_to_minimum, len(live), matrix.values, len(matrix.values), live, limit,
        Written(pointers.nearest), Written(pointers.cost),
    )  # fmt: skip


def merge_rows(matrix: StoredMatrix, method: Linkage, kept: Array, gone: Array, h: Array) -> None:
    """Merge the rows, then the columns. In each pass, no two merges touch the same entry.

    The rows are merged under the old weights, and the columns under the new ones.
    """
    m = len(matrix.values)
    count = len(kept)
    pair_weights = namespace(kept).empty((count, 2))
    arguments = (
        Written(matrix.values), m, Written(matrix.weights), Written(matrix.weights_copy),
        kept, gone, h, count, pair_weights,
    )  # fmt: skip
    update = update_of(method)
    launch(_merge_rows, count * cdiv(m, _MERGED.value), *arguments, UPDATE=update)
    column_tiles = cdiv(count, _COLUMN_PAIRS.value) * cdiv(m, _COLUMN_HEIGHT.value)
    launch(_merge_columns, column_tiles, *arguments, UPDATE=update)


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
def _write_minimum(
    values: tl.tensor, m: tl.tensor, row: tl.tensor, group: tl.tensor,
    nearest: tl.tensor, least: tl.tensor,
) -> None:  # fmt: skip
    """Store one row's first least column at `nearest`, and its value at `least`."""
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
    tl.store(least + tl.arange(0, 1), value)
    tl.store(nearest + tl.arange(0, 1), column)


@triton.jit
def _row_minima(
    values: tl.tensor, m: tl.tensor, rows: tl.tensor, group: tl.tensor,
    nearest: tl.tensor, least: tl.tensor,
) -> None:  # fmt: skip
    place = tl.program_id(0)
    _write_minimum(values, m, tl.load(rows + place), group, nearest + place, least + place)


@triton.jit
def _point_to_minimum(
    values: tl.tensor, m: tl.tensor, live: tl.tensor, limit: tl.tensor,
    nearest: tl.tensor, cost: tl.tensor,
) -> None:  # fmt: skip
    cluster = tl.load(live + tl.program_id(0))
    is_stale = (tl.load(nearest + cluster) < 0) & (tl.load(cost + cluster) <= tl.load(limit))
    tl.debug_barrier()  # all threads read the old pointer, and one writes the new
    if is_stale:
        _write_minimum(values, m, cluster, None, nearest + cluster, cost + cluster)


@triton.jit
def _merge_rows(
    values: tl.tensor, m: tl.tensor, weights: tl.tensor, weights_copy: tl.tensor,
    kept: tl.tensor, gone: tl.tensor, h: tl.tensor, count: tl.tensor, pair_weights: tl.tensor,
    UPDATE: tl.constexpr,
) -> None:  # fmt: skip
    """Reads the copy of the weights, and updates the weights themselves."""
    merge, part = tiles.split_program(tl.cdiv(m, _MERGED))
    a = tl.load(kept + merge).to(tl.int64)
    b = tl.load(gone + merge).to(tl.int64)
    wa = tl.load(weights_copy + a)
    wb = tl.load(weights_copy + b)
    others = part * _MERGED + tl.arange(0, _MERGED)
    inside = others < m
    to_a = tl.load(values + a * m + others, mask=inside, other=0.0)
    to_b = tl.load(values + b * m + others, mask=inside, other=0.0)
    wc = tl.load(weights_copy + others, mask=inside, other=1.0)
    merged = UPDATE(to_a, to_b, tl.load(h + merge), wa, wb, wc)
    tl.store(values + a * m + others, merged, mask=inside)
    if part == 0:
        tl.store(weights + a, wa + wb)
        tl.store(pair_weights + 2 * merge, wa)
        tl.store(pair_weights + 2 * merge + 1, wb)


@triton.jit
def _merge_columns(
    values: tl.tensor, m: tl.tensor, weights: tl.tensor, weights_copy: tl.tensor,
    kept: tl.tensor, gone: tl.tensor, h: tl.tensor, count: tl.tensor, pair_weights: tl.tensor,
    UPDATE: tl.constexpr,
) -> None:  # fmt: skip
    """Reads the new weights, and brings their copy up to date."""
    down, across = tiles.split_program(tl.cdiv(count, _COLUMN_PAIRS))
    merges = across * _COLUMN_PAIRS + tl.arange(0, _COLUMN_PAIRS)[None, :]
    others = down * _COLUMN_HEIGHT + tl.arange(0, _COLUMN_HEIGHT)[:, None]
    inside = (merges < count) & (others < m)
    merge = tl.minimum(merges, count - 1)
    at_a = values + others * m + tl.load(kept + merge)
    at_b = values + others * m + tl.load(gone + merge)
    to_a = tl.load(at_a, mask=inside, other=0.0)
    to_b = tl.load(at_b, mask=inside, other=0.0)
    wa = tl.load(pair_weights + 2 * merge)
    wb = tl.load(pair_weights + 2 * merge + 1)
    wc = tl.load(weights + tl.minimum(others, m - 1))
    tl.store(at_a, UPDATE(to_a, to_b, tl.load(h + merge), wa, wb, wc), mask=inside)
    tl.debug_barrier()  # the thread that overwrites an entry need not be the one that read it
    tl.store(at_b, INF, mask=inside)
    tl.store(weights_copy + others, wc, mask=(others < m) & (across == 0))
