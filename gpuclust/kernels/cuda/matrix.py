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

_SIDE = tl.constexpr(32)
_STRETCH = tl.constexpr(1024)  # of one row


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
    cupy, q = namespace(rows), len(rows)
    nearest, least = cupy.empty(q, dtype="int64"), cupy.empty(q)
    launch(_row_minima, q, matrix.values, len(matrix.values), rows, group, nearest, least)
    return nearest, least


def merge_rows(matrix: StoredMatrix, method: Linkage, kept: Array, gone: Array, h: Array) -> None:
    """Merge the rows, then the columns. In each pass, no two merges touch the same entry."""
    weights, m, count = matrix.weights, len(matrix.values), len(kept)
    wa, wb, update = weights[kept], weights[gone], update_of(method)
    job = Written(matrix.values), weights, kept, gone, h, wa, wb, m, count
    launch(_merge, count * cdiv(m, 256), *job, UPDATE=update, MERGES=1, OTHERS=256)
    weights[kept] = wa + wb
    programs = cdiv(count, 32) * cdiv(m, 8)
    launch(_merge, programs, *job, UPDATE=update, MERGES=32, OTHERS=8)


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
    a, b = tl.load(clusters + tl.minimum(i, n - 1)), tl.load(clusters + tl.minimum(j, n - 1))
    tl.store(out + i * n + j, tl.load(values + a * m + b), mask=inside)


@triton.jit
def _row_minima(
    values: tl.tensor, m: tl.tensor, rows: tl.tensor, group: tl.tensor,
    nearest: tl.tensor, least: tl.tensor,
) -> None:  # fmt: skip
    row = tl.load(rows + tl.program_id(0))
    best, where = tl.full((1, _STRETCH), INF, tl.float64), tl.zeros((1, _STRETCH), tl.int32)
    for first in range(0, m.to(tl.int32), _STRETCH):
        columns = first + tl.arange(0, _STRETCH)[None, :]
        wanted = columns < m
        if group is not None:
            wanted &= tl.load(group + columns, mask=wanted) != tl.load(group + row)
        found = tl.load(values + row * m + columns, mask=wanted, other=INF)
        best, where = tl.where(found < best, found, best), tl.where(found < best, columns, where)
    value, column = tiles.lowest(best, where)
    place = tl.program_id(0) + tl.arange(0, 1)
    tl.store(least + place, value)
    tl.store(nearest + place, column)


@triton.jit
def _merge(
    values: tl.tensor, weights: tl.tensor, kept: tl.tensor, gone: tl.tensor,
    h: tl.tensor, wa: tl.tensor, wb: tl.tensor, m: tl.tensor, count: tl.tensor,
    UPDATE: tl.constexpr, MERGES: tl.constexpr, OTHERS: tl.constexpr,
) -> None:  # fmt: skip
    """Update the distances between merges and others: along a merge's row if `MERGES` is 1."""
    down, across = tiles.split_program(tl.cdiv(count, MERGES))
    merges = across * MERGES + tl.arange(0, MERGES)[None, :]
    others = down * OTHERS + tl.arange(0, OTHERS)[:, None]
    inside = (merges < count) & (others < m)
    t, c = tl.minimum(merges, count - 1), tl.minimum(others, m - 1)
    a, b = tl.load(kept + t).to(tl.int64), tl.load(gone + t).to(tl.int64)
    if MERGES == 1:
        at_a, at_b = values + a * m + others, values + b * m + others
    else:
        at_a, at_b = values + others * m + a, values + others * m + b
    to_a, to_b = tl.load(at_a, mask=inside, other=0.0), tl.load(at_b, mask=inside, other=0.0)
    pair = tl.load(h + t), tl.load(wa + t), tl.load(wb + t)
    merged = UPDATE(to_a, to_b, pair[0], pair[1], pair[2], tl.load(weights + c))
    tl.store(at_a, merged, mask=inside)
    if MERGES > 1:
        tl.debug_barrier()  # the thread that overwrites an entry need not be the one that read it
        tl.store(at_b, INF, mask=inside)
