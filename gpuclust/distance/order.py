"""Putting rows in k-d order, in which a search can skip most of them by bounding box.

The rows are sorted along one coordinate and cut into equal cells. Each cell is then sorted along
the coordinate in which it spreads most, and cut again, down to leaves of `kernels.leaf_rows()`.
"""

from math import ceil, log, prod

import numpy as np

from gpuclust import kernels
from gpuclust.backend import threads
from gpuclust.backend.arrays import Array, cast, namespace
from gpuclust.distance import tuning
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.records import Points

_MOST_COUNTED = 12  # coordinates; more do not raise the number of rows that pruning needs
_ALWAYS_PRUNED = 4  # coordinates, up to which no probe is needed
_PROBES = 32  # queries
_RANDOM_ROWS = 100  # with which each probe is compared
# Divide the squared distance to a query's last candidate by the 20th percentile of those to all
# rows. Below this over d, pruning mostly beat a float32 screen, for d from 6 to 64.
_NEAR_RATIO = 1.2
# Divide it by their 80th percentile instead. Below this, float32 cannot screen at all.
_UNRESOLVED_RATIO = 1e-9

_USUAL_NEIGHBOURS = 8  # within a radius
_BOX_ROWS = 16  # in the smallest boxes of the CPU's search
_MOST_REACHED = 1 / 200  # of the boxes; a tile's rows reach more, and compare in float64

# A sample of each cell chooses the coordinate along which it is split.
_LEAST_SAMPLED = 16  # rows of each cell
_SAMPLED_IN_ALL = 1024  # rows of all cells together, if that gives each more
_MOST_PARTS = 10  # of one split; wider splits take fewer sorts, but leave thinner boxes
_SPLITS_IN_A_LEAF = {1: (), 2: (2, 4)}  # by d; only the CPU's search can use them
_USUAL_SPLITS_IN_A_LEAF = (2, 2, 2)
_SORT_WORK = 15  # for each row and level, in the units of `threads.spans`
_LARGEST_KEY = 2**31 - 1
_LOW_WORD = 2**32 - 1


def prunes(queries: Points, columns: Points, metric: Metric, count: int) -> bool:
    """Whether a search for `count` columns gains by both sides being in k-d order."""
    if not metric.has_boxes or isinstance(columns.rows, kernels.SparseRows):
        return False
    m, d = metric.coordinates_of(columns.rows).shape
    if kernels.searches_by_plan(on_gpu=namespace(columns.rows) is not np):
        return kernels.plans_can_prune(m, d)
    if m < tuning.SEARCH.rows_per_coordinate * min(d, _MOST_COUNTED):
        return False
    return d <= _ALWAYS_PRUNED or _has_near_candidates(queries, columns, metric, count)


def _has_near_candidates(queries: Points, columns: Points, metric: Metric, count: int) -> bool:
    """Whether candidates are much nearer than most rows, as near a subspace or in tight groups."""
    m, d = columns.rows.shape
    probes = np.linspace(0, len(queries.rows) - 1, _PROBES).astype(int)
    best, _ = kernels.best_columns(queries.take(probes), columns, metric, count)
    random_rows = np.random.default_rng(0).integers(m, size=(_PROBES, _RANDOM_ROWS))
    listed = np.hstack([best[:, -1:], random_rows])
    ranks = kernels.pairs(queries.rows, columns.rows, metric, probes, listed)

    to_last_listed = ranks[:, 0]
    to_random = np.sort(ranks[:, 1:])
    to_20th_percentile = to_random[:, _RANDOM_ROWS // 5]
    to_80th_percentile = to_random[:, 4 * _RANDOM_ROWS // 5]
    exponent = min(metric.power, 8) / 2  # from a ratio of squared distances to one of ranks
    is_near = to_last_listed <= (_NEAR_RATIO / d) ** exponent * to_20th_percentile
    is_unresolved = to_last_listed <= _UNRESOLVED_RATIO**exponent * to_80th_percentile
    return bool(is_near.mean() > 0.5 or is_unresolved.mean() > 0.5)


def prunes_within(X: Array, Y: Array, metric: Metric, limit: float) -> bool:
    """Whether a search for the ranks up to `limit` gains by both sides being in k-d order."""
    if len(X) < tuning.SEARCH.queries_to_prune:
        return False
    if prunes(Points(X), Points(Y), metric, _USUAL_NEIGHBOURS):
        return True
    # In many columns, only a tree of boxes gains, and only under a radius that is tiny.
    if not metric.power or not isinstance(Y, np.ndarray) or kernels.searches_by_plan(on_gpu=False):
        return False
    with np.errstate(over="ignore"):
        radius = np.float64(limit) ** (1 / metric.power)
    return _reached_share(X, Y, radius) < _MOST_REACHED


def _reached_share(X: Array, Y: Array, radius: float) -> float:
    """About what share of the boxes of Y lie within the radius of a row of X.

    The widest columns are cut into equal parts. Along each, a row reaches its own part, and as much
    of the rest as lies within the radius.
    """
    random = np.random.default_rng(0)
    some_x, some_y = (side[random.integers(len(side), size=_RANDOM_ROWS)] for side in (X, Y))
    gaps = np.abs(some_x.astype("float64") - some_y)
    boxes = max(len(Y) / _BOX_ROWS, 2)
    widest = gaps.mean(axis=0).argsort()[-ceil(log(boxes, 2)) :]
    own_part = boxes ** (-1 / len(widest))
    within = (gaps[:, widest] <= radius).mean(axis=0)
    return float(np.prod(own_part + within * (1 - own_part)))


def kd_order(X: Array) -> Array:
    """An order of the rows in which each leaf is compact, and on the CPU each run of 16 too."""
    xp = namespace(X)
    X = xp.ascontiguousarray(X)  # each level indexes it as a vector
    n, d = X.shape
    leaf = kernels.leaf_rows()
    splits = _splits(ceil(n / leaf), d)
    order = xp.arange(prod(splits) * leaf)  # numbers from n on are padding, which stays last
    if xp is not np:
        return _split(X, order, splits, cells=1)[:n]

    # After the first split each thread takes some cells, whose further sorts stay in its cache.
    cells = _split(X, order, splits[:1], cells=1).reshape(splits[0], -1)
    further = [*splits[1:], *_SPLITS_IN_A_LEAF.get(d, _USUAL_SPLITS_IN_A_LEAF)]

    def task(start: int, stop: int) -> Array:
        return _split(X, cells[start:stop].ravel(), further, cells=stop - start)

    work_per_cell = cells.shape[1] * len(further) * _SORT_WORK
    parts = threads.spans(len(cells), work_per_cell, each=len(cells))
    return np.concatenate(threads.run(task, parts))[:n]


def _splits(leaves: int, d: int) -> list[int]:
    """Into how many parts each level cuts its cells, so as to end with at least `leaves`.

    The number of levels is a multiple of d, so that every coordinate can be cut equally often.
    """
    levels = 1
    if d > 1:
        levels = d * max(1, ceil(log(leaves) / log(_MOST_PARTS) / d))
    splits: list[int] = []
    for levels_left in range(levels, 1, -1):
        splits.append(round((leaves / prod(splits)) ** (1 / levels_left)))
    splits.append(ceil(leaves / prod(splits)))
    return [parts for parts in splits if parts > 1] or [1]


def _split(X: Array, order: Array, splits: list[int], cells: int) -> Array:
    """For each of `splits`, sort each of the equal cells of `order` and cut it into that many."""
    xp = namespace(X)
    n = len(X)
    for parts in splits:
        rows = xp.minimum(order, n - 1).reshape(cells, -1)
        keys = xp.where(order < n, _sort_keys(X, rows), _LARGEST_KEY)
        order = order.take(_sorted_places(keys, cells))
        cells *= parts
    return order


def _sorted_places(keys: Array, cells: int) -> Array:
    """The places that sort each of the equal cells of some int32 keys.

    Sorting each key joined to its place is several times faster than argsort.
    """
    xp = namespace(keys)
    places = xp.arange(len(keys))
    if xp is np:
        joined = (keys.astype("int64") << 32) | places
        joined.reshape(cells, -1).sort(axis=1)
        return joined & _LOW_WORD
    # CuPy sorts along an axis by comparing pairs. With the cell in front, one radix sort will do.
    size = len(keys) // cells
    cell, place_in_cell = xp.divmod(places, size)
    joined = (cell * 2**32 + keys) * size + place_in_cell
    joined.sort()
    return cell * size + joined % size


def _sort_keys(X: Array, rows: Array) -> Array:
    """Int32 keys that order each cell's `rows` along the column in which they spread most."""
    xp = namespace(X)
    cells, cell_size = rows.shape
    cell = xp.arange(cells)
    sampled = max(_LEAST_SAMPLED, _SAMPLED_IN_ALL // cells)
    sample = _widened(X.take(rows[:, :: max(1, cell_size // sampled)].T, axis=0))
    spreads = xp.abs(sample - sample.mean(axis=0)).sum(axis=0)
    column = spreads.argmax(axis=1)

    # Measured from one of the cell's rows in units of its spread, coordinates fit float32.
    coordinates = _widened(X.reshape(-1).take(rows * X.shape[1] + column[:, None]))
    offsets = coordinates - sample[0, cell, column][:, None]
    spread = spreads[cell, column]
    unit = xp.where(spread > 0, spread, 1)[:, None].astype("float64")
    scaled = xp.clip(offsets, -1e9 * unit, 1e9 * unit) / unit
    keys = scaled.astype("float32").view("int32").ravel()
    keys ^= (keys >> 31) & _LARGEST_KEY  # the bits of negative floats sort backwards
    return keys


def _widened(values: Array) -> Array:
    """On a GPU in float64, as CuPy's float32 arithmetic takes subnormal numbers for zero."""
    return values if namespace(values) is np else cast(values, "float64")
