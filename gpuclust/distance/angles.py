"""Cosine and correlation distances of wide float32 rows, at the speed of float32.

Rounding unit rows to float32 spoils only the small distances, and those are redone in float64.
"""

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, Compound, cast, namespace
from gpuclust.distance.prepare import in_parts
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import UNIT32

_COLUMNS = range(96, 2048)  # fewer gain nothing, and more round too much in the sum
_LEAST_ROWS = 64  # on each side; the origin is the mean of about this many
_ROUNDING = 4e-6  # the share of the promised 1e-5 that rounding the rows may take
_UNDERFLOW = 1e-25  # smaller distances may have lost terms in float32
_MOST_REDONE = 0.02  # of the distances, beyond which float64 throughout is quicker


def fill_angles_in_float32(X: Array, Y: Array, metric: Metric, out: Array) -> bool:
    """Fill `out` (n, m) from unit rows (1, n, d) and (1, m, d). Returns False if it cannot."""
    if not _suits(X, metric, out):
        return False
    xp = namespace(X)
    d = X.shape[2]
    m = Y.shape[1]
    # About a central point the rows are shorter, and so lose less when they are rounded.
    origin = Y[0, :: m // _LEAST_ROWS].mean(axis=0)
    narrow_x, x_radius = _narrowed(X[0], origin)
    narrow_y, y_radius = (narrow_x, x_radius) if Y is X else _narrowed(Y[0], origin)
    kernels.fill(narrow_x, narrow_y, metric, out[None])
    # Rounding shifts the rows by an absolute amount, so pairs nearer than this lose too much.
    shortest = 4 * UNIT32 * max(x_radius, y_radius) / _ROUNDING
    least_accurate = max(metric.finish(xp, shortest**2, d, metric.power), _UNDERFLOW)

    def redo_small(start: int, stop: int) -> bool:
        small = xp.flatnonzero(out[start:stop] < least_accurate)
        if len(small) > (_MOST_REDONE * m + 2) * (stop - start):
            return False
        if len(small):
            i = small // m + start
            j = small % m
            ranks = kernels.pairs(X[0], Y[0], metric, i, j[:, None])[:, 0]
            out[i, j] = cast(metric.finish(xp, ranks, d, metric.power), "float32")
        return True

    return all(in_parts(redo_small, out))


def _suits(X: Array, metric: Metric, out: Array) -> bool:
    if isinstance(X, Compound):
        return False
    if not metric.unit_length or X.shape[2] not in _COLUMNS or out.dtype != np.float32:
        return False
    return out.ndim == 2 and min(out.shape) >= _LEAST_ROWS and namespace(out) is namespace(X)


def _narrowed(X: Array, origin: Array) -> tuple[Array, float]:
    """Rows about `origin` as a float32 batch of one, and their greatest norm."""
    xp = namespace(X)
    rows = xp.empty(X.shape, "float32")

    def task(start: int, stop: int) -> float:
        part = xp.subtract(X[start:stop], origin, out=rows[start:stop], casting="same_kind")
        return float(xp.einsum("ij,ij->i", part, part).max())

    greatest_square = max(in_parts(task, X))
    return rows[None], greatest_square**0.5
