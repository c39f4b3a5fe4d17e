"""Cosine and correlation distances of wide float32 rows, at the speed of float32."""

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, namespace
from gpuclust.distance.prepare import in_parts
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import UNIT32

_COLUMNS = range(96, 2048)  # fewer gain nothing, and more round too much in the sum
_ROUNDING = 4e-6  # the share of the promised 1e-5 that rounding the rows may take
_MOST_REDONE = 0.02


def fill_angles_in_float32(X: Array, Y: Array, metric: Metric, out: Array) -> bool:
    """Fill `out` (n, m) from unit rows (1, n, d) and (1, m, d), or return False if it will not do.

    Rounding unit rows to float32 spoils only small distances, and those are redone in float64.
    """
    xp, d = namespace(X), X.shape[2]
    suits = metric.prepare and metric.squares and d in _COLUMNS and out.dtype == np.float32
    if not suits or out.ndim != 2 or min(out.shape) < 64 or namespace(out) is not xp:
        return False
    origin = Y[0, :: len(Y[0]) // 64].mean(axis=0)
    left, radius = _narrowed(X[0], origin)
    right, other = (left, radius) if Y is X else _narrowed(Y[0], origin)
    kernels.fill(left, right, metric, out[None])
    radius = max(radius, other)
    least = max(metric.finish(xp, (4 * UNIT32 * radius / _ROUNDING) ** 2, d, 2), 1e-25)

    def redo(start: int, stop: int) -> bool:
        near = xp.flatnonzero(out[start:stop] < least)
        if len(near) > (_MOST_REDONE * out.shape[1] + 2) * (stop - start):
            return False
        i, j = near // out.shape[1] + start, near % out.shape[1]
        if len(near):
            out[i, j] = metric.finish(
                xp, kernels.pairs(X[0], Y[0], metric, i, j[:, None])[:, 0], d, 2
            )
        return True

    return all(in_parts(redo, out))


def _narrowed(X: Array, origin: Array) -> tuple[Array, float]:
    """Rows about `origin` as a float32 batch of one, and their greatest norm."""
    xp = namespace(X)
    rows = xp.empty(X.shape, "float32")

    def task(start: int, stop: int) -> float:
        part = xp.subtract(X[start:stop], origin, out=rows[start:stop], casting="same_kind")
        return float(xp.einsum("ij,ij->i", part, part).max())

    return rows[None], max(in_parts(task, X)) ** 0.5
