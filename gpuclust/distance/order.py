"""Putting rows in k-d order, in which a search can skip most of them by bounding box."""

from math import ceil, log, prod

import numpy as np

from gpuclust import kernels
from gpuclust.backend import threads
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.dispatch import tuned_kernels
from gpuclust.kernels.portable import nearby
from gpuclust.kernels.records import Points

_IN_A_LEAF = {1: (), 2: (2, 4)}  # further splits, which only the CPU's search can use
_LEAST_ROWS, _ALWAYS, _PROBES = 400, 4, 32  # rows per column; columns; rows
# The squared distance of a list's last column over that of the nearest fifth of rows, times the
# columns. Below this, pruning mostly beat a float32 screen, on tables of 6 to 64 columns.
_THIN = 1.2
_UNRESOLVED = 1e-9  # the same over most rows', below which float32 cannot screen at all
_SAMPLED = 16  # rows of a cell, at least, that choose its column
_MOST_FAN = 10  # wider splits take fewer sorts, but leave thinner boxes


def prunes(queries: Points, columns: Points, metric: Metric, count: int) -> bool:
    """Whether a search for `count` columns gains by both sides being in k-d order."""
    (m, d), on_gpu = columns.rows.shape, namespace(columns.rows) is not np
    if not metric.power:
        return False
    if on_gpu or not tuned_kernels(on_gpu)[0]:  # these search whole leaves, by a plan
        return d in nearby.REACH and m >= 2 * nearby.REACH[d] * nearby.LEAF
    if m < _LEAST_ROWS * min(d, 12):
        return False
    return d <= _ALWAYS or _is_thin(queries, columns, metric, count)


def _is_thin(queries: Points, columns: Points, metric: Metric, count: int) -> bool:
    """Whether the best columns are much nearer than most, as at low rank or in far-apart groups."""
    (m, d), probes = columns.rows.shape, np.linspace(0, len(queries.rows) - 1, _PROBES).astype(int)
    last = kernels.best_columns(queries.take(probes), columns, metric, count)[0][:, -1:]
    listed = np.hstack([last, np.random.default_rng(0).integers(m, size=(_PROBES, 100))])
    ranks = kernels.pairs(queries.rows, columns.rows, metric, probes, listed)
    limits = np.array([_THIN / d, _UNRESOLVED]) ** (min(metric.power, 8) / 2)
    nearer = ranks[:, :1] <= limits * np.sort(ranks[:, 1:])[:, [20, 80]]
    return bool((2 * nearer.sum(axis=0) > _PROBES).any())


def kd_order(X: Array) -> Array:
    """An order of the rows in which each run of 16, and of 128, is compact."""
    xp, (n, d) = namespace(X), X.shape
    fans = _fans(-(-n // nearby.LEAF), d)
    order = xp.arange(prod(fans) * nearby.LEAF)  # numbers from n on are padding, which stays last
    if xp is not np:
        return _split(X, order, fans)[:n]
    cells = _split(X, order, fans[:1]).reshape(fans[0], -1)
    rest = [*fans[1:], *_IN_A_LEAF.get(d, (2, 2, 2))]

    def task(start: int, stop: int) -> Array:  # a part's further sorts stay in cache
        return _split(X, cells[start:stop].ravel(), rest, stop - start)

    parts = threads.spans(len(cells), cells.shape[1] * len(rest) * 15, each=len(cells))
    return np.concatenate(threads.run(task, parts))[:n]


def _split(X: Array, order: Array, fans: list[int], cells: int = 1) -> Array:
    """For each of `fans`, sort each cell along the column in which a sample of it spreads most."""
    xp, (n, d), places = namespace(X), X.shape, namespace(X).arange(len(order))
    for fan in fans:
        rows, cell = xp.minimum(order, n - 1).reshape(cells, -1), xp.arange(cells)
        sample = X.take(rows[:, :: max(1, rows.shape[1] // max(_SAMPLED, 1024 // cells))].T, axis=0)
        spread = xp.abs(sample - sample.mean(axis=0)).sum(axis=0)
        axis = spread.argmax(axis=1)
        along = X.reshape(-1).take(rows * d + axis[:, None]) - sample[0, cell, axis][:, None]
        unit = xp.where(spread[cell, axis] > 0, spread[cell, axis], 1)[:, None].astype("float64")
        # Sorting a coordinate's bits joined to its position is several times faster than argsort.
        keys = (
            (xp.clip(along, -1e9 * unit, 1e9 * unit) / unit).astype("float32").view("int32").ravel()
        )
        keys ^= keys >> 31 & (2**31 - 1)  # negative floats sort backwards
        keys = xp.where(order < n, keys, 2**31 - 1).astype("int64") << 32 | places
        keys.reshape(cells, -1).sort(axis=1)
        order, cells = order.take(keys & (2**32 - 1)), cells * fan
    return order


def _fans(leaves: int, d: int) -> list[int]:
    """Splits per level, on as many levels as let each column be split equally often."""
    fans: list[int] = []
    for level in range(d * max(1, ceil(log(leaves) / log(_MOST_FAN) / d)) if d > 1 else 1, 0, -1):
        left = leaves / prod(fans)
        fans.append(round(left ** (1 / level)) if level > 1 else ceil(left))
    return [fan for fan in fans if fan > 1] or [1]
