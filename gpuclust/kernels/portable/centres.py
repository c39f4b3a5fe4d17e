"""The nearest centre: a float32 matrix product screens, and float64 settles the close calls.

A centre's score for a row is |c|^2 - 2 x.c. The row's margin bounds what rounding can do to the
difference of two scores, and its contenders are the centres that score within that of the best. A
row with one contender has its label. The others are compared with their contenders in float64.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, cast, namespace
from gpuclust.formulas import rounding
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.portable.distances import pairs
from gpuclust.kernels.portable.stacks import problems
from gpuclust.kernels.records import KnownLabels

# CUPY_TF32 can switch a whole process's float32 products to ten bits and truncating sums, so on
# a GPU the margin allows for these relative errors, of a factor and of an addition.
_TF32_STORED = 2.0**-10
_TF32_SUMMED = 2.0**-22

_FEW_CENTRES = 24  # NumPy is slow along lines this short, so their scores are stored by centre


def pack(X: Array, frame: Frame) -> object:
    """A copy of X that speeds up repeated calls of `nearest_centre`, or None if none would.

    Only the kernel family that made it knows what it is.
    """
    return None


def nearest_centre(
    X: Array,
    centres: Array,
    frame: Frame,
    packed: object = None,
    sizes: Array | None = None,
    known: KnownLabels | None = None,
) -> Array:
    """For each of s sets of float64 centres (s, k, d), the nearest to each row: (s, n) int32.

    The deciding value is the float64 sum of squared differences in column order, with no fused
    multiply-add. Ties go to the lowest index.

    `packed` is what `pack` gave for these rows and this frame. With int64 `sizes` (s,), a set has
    only that many centres, and the rest of its places may hold anything finite.

    `known` is a hint that a version may ignore, as this one does: for each set that it marks as
    valid, its labels are already the answer, and may be copied in place of a search.
    """
    xp = namespace(X)
    if X.ndim == 3:
        return _of_a_stack(X, centres, frame, sizes)
    n, d = X.shape
    sets, k, _ = centres.shape
    framed = _in_frame(centres, sizes, frame)
    labels = xp.empty((sets, n), dtype="int32")
    for tile in memory.tiles(xp, 4 * sets * (k + 16) + 16 * d, n):
        scores, margins = _scores_and_margins(X[tile], framed, frame)
        best, lead = _best_and_lead(scores)
        labels[:, tile] = best.T
        their_sets, doubtful_rows = xp.nonzero((lead <= margins).T)
        for part in memory.tiles(xp, 64 * k, len(doubtful_rows)):
            i = doubtful_rows[part]
            s = their_sets[part]
            behind = scores[i, s] - scores[i, s, best[i, s]][:, None]
            contenders = (behind <= margins[i, s][:, None]) & ~framed.absent[s]
            labels[s, i + tile.start] = _nearest_contender(X[tile], i, centres, s, contenders)
    return labels


def screen_priced(
    X: Array, centres: Array, prices: Array, lead: float, frame: Frame, packed: object = None
) -> Array:
    """For each row, a centre of (k, d) that is surely its cheapest by over `lead`: (n,) int32.

    A centre costs its deciding value plus its price, which is not negative. Where the screen cannot
    be sure, the result is -1. So versions may differ in which rows they settle.
    """
    xp = namespace(X)
    n, d = X.shape
    framed = _in_frame(centres[None], None, frame)
    framed_lead = lead * frame.scale**2
    squares, least_norm, largest_norm = rounding.priced_squares(
        framed.squares, prices * frame.scale**2, framed_lead
    )
    framed = _FramedCentres(
        framed.factors, squares.astype("float32"), framed.absent, least_norm, largest_norm
    )
    labels = xp.empty(n, dtype="int32")
    for tile in memory.tiles(xp, 4 * (len(centres) + 16) + 16 * d, n):
        scores, margins = _scores_and_margins(X[tile], framed, frame)
        best, leads = _best_and_lead(scores)
        labels[tile] = xp.where(leads > margins + rounding.SPARE * framed_lead, best, -1)[:, 0]
    return labels


def _of_a_stack(X: Array, centres: Array, frame: Frame, sizes: Array | None) -> Array:
    labels = namespace(X).empty(X.shape[:2], "int32")
    for s, own, rows, _ in problems(X):
        own_frame = Frame(frame.origin[s], frame.scale)
        own_sizes = None if sizes is None else sizes[own]
        labels[own] = nearest_centre(rows, centres[own], own_frame, sizes=own_sizes)
    return labels


class _FramedCentres(NamedTuple):
    """Sets of centres c in a frame, as the screen reads them."""

    factors: Array  # (d, s * k) float32: -2 c
    squares: Array  # (s, k) float32: |c|^2, and infinity where absent
    absent: Array  # (s, k): the places past a set's size
    least_norm: Array  # (s,)
    largest_norm: Array  # (s,)


def _in_frame(centres: Array, sizes: Array | None, frame: Frame) -> _FramedCentres:
    xp = namespace(centres)
    sets, k, d = centres.shape
    if sizes is None:
        sizes = xp.full(sets, k)
    absent = xp.arange(k) >= sizes[:, None]
    framed = (xp.where(absent[..., None], frame.origin, centres) - frame.origin) * frame.scale
    squares = (framed * framed).sum(axis=2)
    largest_norm = xp.sqrt(squares.max(axis=1))
    squares = xp.where(absent, xp.inf, squares)
    least_norm = xp.sqrt(squares.min(axis=1))
    factors = (-2 * framed).astype("float32").reshape(-1, d).T
    return _FramedCentres(factors, squares.astype("float32"), absent, least_norm, largest_norm)


def _scores_and_margins(X: Array, centres: _FramedCentres, frame: Frame) -> tuple[Array, Array]:
    """The scores (n, s, k), and the lead (n, s) that the best needs over the second best."""
    xp = namespace(X)
    d = X.shape[1]
    if xp is np:
        error = rounding.score_error(d, frame.scale)
    else:
        error = rounding.score_error(d, frame.scale, _TF32_STORED, _TF32_SUMMED)
        X = cast(X, "float64")
    rows = ((X - frame.origin) * frame.scale).astype("float32")
    sets, k = centres.squares.shape
    if xp is np and k <= _FEW_CENTRES:
        scores = (centres.factors.T @ rows.T).reshape(sets, k, -1).transpose(2, 0, 1)
    else:
        scores = (rows @ centres.factors).reshape(-1, sets, k)
    scores += centres.squares
    norms = xp.sqrt(np.einsum("ij,ij->i", rows, rows) if xp is np else (rows * rows).sum(axis=1))
    reach = rounding.contender_norm(norms, centres.least_norm[:, None])
    reach = xp.minimum(reach, centres.largest_norm[:, None])
    margins = rounding.score_margin(norms, reach, error.relative, error.deciding, error.absolute)
    return scores, margins.T


def _best_and_lead(scores: Array) -> tuple[Array, Array]:
    """Along the last axis, the place of the least score, and its lead over the second least."""
    xp = namespace(scores)
    if not scores.flags.c_contiguous:
        return _best_and_lead_by_centre(scores.transpose(2, 1, 0))
    lines = scores.reshape(-1, scores.shape[-1])
    line = xp.arange(len(lines))
    best = lines.argmin(axis=1)
    least = lines[line, best]
    lines[line, best] = xp.inf
    lead = lines[line, lines.argmin(axis=1)] - least  # NumPy's `min` is slower on short lines
    lines[line, best] = least
    return best.reshape(scores.shape[:-1]), lead.reshape(scores.shape[:-1])


def _best_and_lead_by_centre(scores: Array) -> tuple[Array, Array]:
    """The same from scores (k, s, n) on the host, one centre after another."""
    least = scores[0].copy()
    second = np.full_like(least, np.inf)
    best = np.zeros(least.shape, "uint8")
    for centre in range(1, len(scores)):
        np.maximum(best, (scores[centre] < least) * np.uint8(centre), out=best)
        np.minimum(second, np.maximum(least, scores[centre]), out=second)
        np.minimum(least, scores[centre], out=least)
    return best.T.astype("int32"), (second - least).T


def _nearest_contender(
    X: Array, rows: Array, centres: Array, sets: Array, contenders: Array
) -> Array:
    """For each listed row, the nearest centre of its set that `contenders` (rows, k) marks."""
    xp = namespace(X)
    _, k, d = centres.shape
    place, label = xp.nonzero(contenders)
    listed = (sets[place] * k + label)[:, None]
    squares = xp.full(contenders.shape, xp.inf)
    squares[place, label] = pairs(X, centres.reshape(-1, d), SQEUCLIDEAN, rows[place], listed)[:, 0]
    return squares.argmin(axis=1)
