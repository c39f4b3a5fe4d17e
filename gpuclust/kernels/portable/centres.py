"""The nearest centre."""

from typing import Any

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas import rounding
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.portable.distances import pairs
from gpuclust.kernels.records import KnownLabels

# CUPY_TF32 can switch a whole process's float32 products to ten bits and truncating sums.
_TF32 = 2.0**-10, 2.0**-22


def pack(X: Array, frame: Frame) -> Any:
    """A copy of X that speeds up repeated calls of `nearest_centre`, or None if none would."""
    return None


def nearest_centre(
    X: Array,
    centres: Array,
    frame: Frame,
    packed: Any = None,
    sizes: Array | None = None,
    known: KnownLabels | None = None,
) -> Array:
    """For each of s sets of float64 centres (s, k, d), the nearest to each row: (s, n) int32.

    The deciding value is the float64 sum of squared differences in column order, with no fused
    multiply-add. Ties go to the lowest index. With int64 `sizes` (s,), a set has only that many
    centres, and the rest of its places may hold anything finite.

    `known` is a hint that a version may ignore, as this one does: for each set that it marks as
    valid, its labels are already the answer, and may be copied in place of a search.
    """
    xp = namespace(X)
    (n, d), (sets, k, _) = X.shape, centres.shape
    error = rounding.score_error(d, frame.scale, *(() if xp is np else _TF32))
    absent = xp.arange(k) >= (xp.full(sets, k) if sizes is None else sizes)[:, None]
    framed = (xp.where(absent[..., None], frame.origin, centres) - frame.origin) * frame.scale
    squares = (framed * framed).sum(axis=2)
    most, squares = xp.sqrt(squares.max(axis=1)), xp.where(absent, xp.inf, squares)
    least = xp.sqrt(squares.min(axis=1))
    factors, squares = (-2 * framed).astype("float32").reshape(-1, d).T, squares.astype("float32")
    labels = xp.empty((sets, n), dtype="int32")
    for tile in memory.tiles(xp, 4 * sets * (k + 16) + 16 * d, n):
        rows = ((X[tile] - frame.origin) * frame.scale).astype("float32")
        scores = (rows @ factors).reshape(-1, sets, k)
        scores += squares
        best, gap = _best_and_gap(scores)
        labels[:, tile], norm = best.T, xp.sqrt((rows * rows).sum(axis=1))[:, None]
        reach = xp.minimum(rounding.contender_norm(norm, least), most)
        margin = rounding.score_margin(norm, reach, *error)
        row, in_set = xp.nonzero(gap <= margin)
        for part in memory.tiles(xp, 64 * k, len(row)):
            i, s = row[part], in_set[part]
            above = scores[i, s] - scores[i, s, best[i, s]][:, None]
            close = (above <= margin[i, s][:, None]) & ~absent[s]
            labels[s, i + tile.start] = _nearest_of(X[tile], i, centres, s, close)
    return labels


def _best_and_gap(scores: Array) -> tuple[Array, Array]:
    xp = namespace(scores)
    flat = scores.reshape(-1, scores.shape[-1])
    rows, best = xp.arange(len(flat)), flat.argmin(axis=1)
    lowest = flat[rows, best]
    flat[rows, best] = xp.inf
    gap = flat[rows, flat.argmin(axis=1)] - lowest
    flat[rows, best] = lowest
    return best.reshape(scores.shape[:-1]), gap.reshape(scores.shape[:-1])


def _nearest_of(X: Array, rows: Array, centres: Array, sets: Array, close: Array) -> Array:
    """For each listed row, the nearest of the centres of its set that `close` (rows, k) marks."""
    xp, (_, k, d) = namespace(X), centres.shape
    (place, label), exact = xp.nonzero(close), xp.full(close.shape, xp.inf)
    listed = (sets[place] * k + label)[:, None]
    exact[place, label] = pairs(X, centres.reshape(-1, d), SQEUCLIDEAN, rows[place], listed)[:, 0]
    return exact.argmin(axis=1)
