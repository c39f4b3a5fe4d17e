"""Passes over whole rows, each in one launch."""

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.kernels.cuda.items import THREADS, own_items, programs_for
from gpuclust.kernels.cuda.launch import launch
from gpuclust.kernels.records import Points


def take_points(points: Points, which: Array) -> Points:
    cupy = namespace(which)
    count = len(which)
    d = points.rows.shape[1]
    optional = (None if field is None else cupy.empty(count, field.dtype) for field in points[1:])
    taken = Points(cupy.empty((count, d), points.rows.dtype), *optional)
    launch(_take_points, programs_for(count * d), which, count, d, *points, *taken)
    return taken


def row_hashes(X: Array, factors: Array) -> Array:
    n, d = X.shape
    hashes = namespace(X).empty(n, "uint64")
    launch(_row_hashes, programs_for(n), X, n, np.int32(d), factors, hashes)
    return hashes


@triton.jit
def _take_points(
    which: tl.tensor, count: tl.tensor, d: tl.tensor,
    rows: tl.tensor, group: tl.tensor, spread: tl.tensor, inverse_weight: tl.tensor,
    new_rows: tl.tensor, new_group: tl.tensor, new_spread: tl.tensor, new_inverse_weight: tl.tensor,
) -> None:  # fmt: skip
    """Each thread copies one coordinate, and that of a point's first column its other fields."""
    entry = own_items()
    place = entry // d
    column = entry - place * d
    present = place < count
    point = tl.load(which + place, mask=present)
    tl.store(new_rows + entry, tl.load(rows + point * d + column, mask=present), mask=present)
    is_first = present & (column == 0)
    if group is not None:
        tl.store(new_group + place, tl.load(group + point, mask=is_first), mask=is_first)
    if spread is not None:
        tl.store(new_spread + place, tl.load(spread + point, mask=is_first), mask=is_first)
        own_inverse_weight = tl.load(inverse_weight + point, mask=is_first)
        tl.store(new_inverse_weight + place, own_inverse_weight, mask=is_first)


@triton.jit
def _row_hashes(
    X: tl.tensor, n: tl.tensor, d: tl.tensor, factors: tl.tensor, hashes: tl.tensor
) -> None:
    row = own_items()
    total = tl.zeros((THREADS,), tl.uint64)
    for column in range(d):
        bits = tl.load(X + row * d + column, mask=row < n).to(tl.uint64, bitcast=True)
        bits = tl.where((bits << 1) == 0, 0, bits)  # -0 equals 0
        bits ^= bits >> 32
        bits *= tl.load(factors + column)
        total += bits ^ (bits >> 29)
    tl.store(hashes + row, total, mask=row < n)
