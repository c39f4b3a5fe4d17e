"""For each kernel, a small hard case of the same kind as a given call.

A trial takes the call's arguments for their types and widths alone. It returns the arrays that must
agree between the two sides, and their relative tolerance.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuclust.backend.arrays import Array, Namespace, to_host
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import SQEUCLIDEAN, Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.formulas.words import word_grid
from gpuclust.kernels.cuda import settings
from gpuclust.kernels.cuda.settings import SCREENS, least_centres
from gpuclust.kernels.portable import nearby, search
from gpuclust.kernels.portable.seeds import CHUNK, chunk_masses
from gpuclust.kernels.records import Frontier, Groups, Points, StoredMatrix

Result = tuple[Any, float]

WIDEST = 1024  # columns
_ROWS, _OTHERS = 150, 70  # neither fills its last tile
_ROUNDING = 1e-12


class Side:
    """A kernel, and inputs for it on its own side. Two sides draw the same numbers."""

    def __init__(self, kernel: Callable[..., Any], xp: Namespace) -> None:
        self.run, self.xp, self.random = kernel, xp, np.random.default_rng(0)

    def put(self, values: np.ndarray, like: Array | None) -> Any:
        """`values` in the dtype of `like`, or None if that is None."""
        if like is None:
            return None
        values = values.astype(like.dtype)
        narrow = self.xp is np and values.itemsize == 2  # the host has no 16-bit kernels
        return values.astype("float32") if narrow else self.xp.asarray(values)

    def rows(self, like: Array, *count: int, metric: Metric = SQEUCLIDEAN) -> Array:
        values = self.random.random((*count, min(like.shape[-1], WIDEST)))
        return self.put(values if metric.power else values.round(), like)

    def between(self, low: float, high: float, like: Array | None, *shape: int) -> Any:
        return self.put(np.floor(self.random.uniform(low, high, shape) * 1024) / 1024, like)

    def numbers(self, low: int, high: int, like: Array | None, *shape: int) -> Any:
        return self.put(self.random.integers(low, high, shape), like)

    def frame(self, d: int) -> Frame:
        return Frame(self.xp.full(d, 0.5), 2.0)


def pack(side: Side, *_: Any) -> Result:
    """The trial of `nearest_centre` runs the same compiled code, and only that reads a pack."""
    return (), 0


def nearest_centre(side: Side, X: Array, given: Array, *_: Any, **__: Any) -> Result:
    """Rows from on one centre to midway between two, and a centre that stands six times."""
    d, least = _screen_of(X, given)
    k = min([least + _OTHERS, *(other - 2 for other in SCREENS if other > least)])
    centres = side.random.random((2, k, d))
    centres[1, : k - 5 : (k - 1) // 5] = centres[1, -5]
    ends = centres[0, side.random.integers(k, size=(2, _ROWS))]
    share = 0.5 + 0.5 * np.logspace(0, -12, _ROWS)[:, None]
    rows = np.concatenate([share * ends[0] + (1 - share) * ends[1], centres[1, -8:]])
    sizes = side.xp.asarray(np.array([k, k - 3], "int64"))
    return [side.run(side.put(rows, X), side.xp.asarray(centres), side.frame(d), None, sizes)], 0


def _screen_of(X: Array, centres: Array, *_: Any) -> tuple[int, int]:
    return min(X.shape[1], WIDEST), least_centres(centres.shape[1])


def divide_sums(side: Side, rows: Array, weights: Array, dtype: np.dtype) -> Result:
    sums = (
        side.between(-9, 9, rows, 2, _OTHERS, 3, 5),
        side.numbers(0, 4, weights, 2, _OTHERS, 2, 1),
    )
    return [side.run(*sums, dtype)], 0


def headway(side: Side, new: Array, _: Array, __: Array, counts: Array, moved: Array) -> Result:
    centres = [side.between(-1, 1, new, 2, _OTHERS, _ROWS) for _ in range(3)]  # these sum exactly
    return [
        side.run(*centres, side.numbers(0, 2, counts, 2, _OTHERS), side.numbers(0, 9, moved, 2))
    ], 0


def _closest(side: Side, like: Array, sets: int, n: int, most: float) -> Array:
    closest = side.xp.zeros((sets, -(-n // CHUNK) * CHUNK))
    closest[:, :n] = side.between(0, most, like, sets, n)
    return closest


def seed_costs(side: Side, X: Array, weights: Array | None, seeds: Array, closest: Array) -> Result:
    rows, weights = side.rows(X, _ROWS), side.between(0, 1, weights, _ROWS)
    closest = _closest(side, closest, 3, _ROWS, rows.shape[1] / 3)
    return [side.run(rows, weights, side.rows(seeds, 3, 3), closest)], _ROUNDING


def add_seeds(side: Side, X: Array, weights: Array | None, seeds: Array, closest: Array) -> Result:
    n = CHUNK + 9
    rows, weights = side.rows(X, n), side.between(0, 1, weights, n)
    closest = _closest(side, closest, 9, n, rows.shape[1] / 3)
    return [side.run(rows, weights, side.rows(seeds, 9), closest), closest], _ROUNDING


def draw_rows(side: Side, closest: Array, weights: Array | None, *_: Any) -> Result:
    """More chunks than a tile holds, and a set with no mass."""
    n, shares = CHUNK * (CHUNK + 40) - 9, side.xp.asarray(np.array([[0, 0.3, 0.95]] * 2))
    closest, weights = _closest(side, closest, 2, n, 1), side.numbers(0, 3, weights, n)
    closest[1] = 0
    return [side.run(closest, weights, chunk_masses(closest, weights), shares)], 0


def survey(side: Side, X: Array) -> Result:
    return [side.run(side.between(-1, 1, X, _ROWS, min(X.shape[1], WIDEST)))], 0


def move_rows(
    side: Side, X: Array, weights: Array | None, old: Array | None, new: Array, *_: Any
) -> Result:
    n, rows = 2 * _ROWS, side.rows(X, 2 * _ROWS)
    ones = np.ones(rows.shape[1])
    grid = side.xp.asarray(word_grid(ones, ones * 2.0**-64, 53, n))
    labels = side.numbers(0, 3, old, 2, n), side.numbers(0, 3, new, 2, n)
    weights = side.put((side.random.random(n) + 1) / 2 * side.random.integers(2, size=n), weights)
    return side.run(rows, weights, *labels, 3, grid), 0


def scatter(side: Side, X: Array, weights: Array | None, labels: Array, centres: Array) -> Result:
    rows, weights = side.rows(X, _ROWS), side.between(0, 1, weights, _ROWS)
    labels = side.numbers(0, 4, labels, 2, _ROWS)
    return [side.run(rows, weights, labels, side.rows(centres, 2, 5))], _ROUNDING


def _accuracy(out: Array) -> float:
    return 1e-5 if out.itemsize == 4 else _ROUNDING


def _deciding(metric: Metric) -> float:
    """Libraries round a fractional power differently."""
    return 0 if metric.power in (0, 1, 2) else _ROUNDING


def fill(side: Side, X: Array, Y: Array, metric: Metric, out: Array) -> Result:
    left, right = side.rows(X, 2, _OTHERS, metric=metric), side.rows(Y, 1, 5, metric=metric)
    across, within = (side.xp.empty((2, _OTHERS, m), out.dtype) for m in (5, _OTHERS))
    side.run(left, right, metric, across)
    side.run(left, left, metric, within)
    return [across, within], _accuracy(out)


def fill_condensed(side: Side, X: Array, metric: Metric, out: Array) -> Result:
    found = side.xp.empty((2, _OTHERS * (_OTHERS - 1) // 2), out.dtype)
    side.run(side.rows(X, 2, _OTHERS, metric=metric), metric, found)
    return [found], _accuracy(out)


def pairs(side: Side, X: Array, Y: Array, metric: Metric, i: Array, j: Array) -> Result:
    rows = side.rows(X, 9, metric=metric), side.rows(Y, 5, metric=metric)
    listed = side.numbers(0, 9, i, _OTHERS), side.numbers(-1, 5, j, _OTHERS, 3)
    return [side.run(*rows, metric, *listed)], _deciding(metric)


def best_columns(
    side: Side,
    queries: Points,
    columns: Points,
    metric: Metric,
    count: int,
    frame: Frame | None = None,
) -> Result:
    """Lists of one span of the columns and of many are joined by different code."""
    job = queries, columns, metric, min(count, _ROWS), frame
    spanned = settings.LEAST_SPAN * (settings.MOST_KEPT // settings.kept(count) + 1)
    found = *_lists(side, *job, 20, _ROWS), *_lists(side, *job, 2, spanned)
    return found, 0 if frame else _deciding(metric)


def _lists(
    side: Side,
    queries: Points,
    columns: Points,
    metric: Metric,
    count: int,
    frame: Any,
    q: int,
    m: int,
) -> Any:
    asking, asked = _points(side, queries, q, metric), _points(side, columns, m, metric)
    d = asked.rows.shape[1]
    if frame is None:
        return side.run(asking, asked, metric, count)
    index, floors = map(to_host, side.run(asking, asked, metric, count, side.frame(d)))
    left, right = (Points(*(f if f is None else to_host(f) for f in p)) for p in (asking, asked))
    order, costs = search.best_columns(left, right, metric, m)
    listed = np.where(order[:, None] == index[..., None], costs[:, None], np.inf).min(axis=2)
    return [floors <= costs[:, :count], listed <= floors + 1e-6 * (d + 8) * d]


def best_nearby(
    side: Side, queries: Points, places: Array, columns: Points, metric: Metric, count: int
) -> Result:
    """Just enough rows to be searched by a plan. They are in order along one column."""
    m = (nearby.REACH.get(columns.rows.shape[1], 0) + 1) * nearby.LEAF + 9
    asked, places = _points(side, columns, m, metric), side.put(np.array([0, 1, m - 1]), places)
    asked.rows[:, 0] = side.put(np.arange(m) / 64, columns.rows)
    return [side.run(asked.take(places), places, asked, metric, count)[1]], _deciding(metric)


def cheapest_edges(side: Side, like: Frontier, component: Array, _: int) -> Result:
    index, costs = (
        side.numbers(-1, _ROWS, like.index, _ROWS, 4),
        side.between(0, 1, like.costs, _ROWS, 4),
    )
    rest = side.numbers(0, 5, like.place, _ROWS), side.between(0, 1, like.radius, _ROWS)
    edges = side.run(Frontier(index, costs, *rest), side.numbers(0, 3, component, _ROWS), 3)
    return [*edges, rest[0]], 0


def _points(side: Side, like: Points, n: int, metric: Metric) -> Points:
    shape = side.between(0, 1, like.spread, n), side.between(0.5, 1, like.lightness, n)
    return Points(side.rows(like.rows, n, metric=metric), side.numbers(0, 9, like.group, n), *shape)


def _groups(side: Side, like: Groups) -> Groups:
    sizes = np.array([1, 5, 1, 40, 2, 21])
    members, shares = side.random.permutation(_OTHERS), side.random.random(_OTHERS)
    return Groups(*map(side.put, (members, shares, sizes.cumsum() - sizes, sizes), like))


def group_fill(side: Side, X: Array, metric: Metric, method: Linkage, A: Groups, B: Any) -> Result:
    rows, groups = side.rows(X, _OTHERS, metric=metric), _groups(side, A)
    others = groups, groups.take(slice(2, 5))
    return [side.run(rows, metric, method, groups, B) for B in others], _ROUNDING


def group_pairs(
    side: Side, X: Array, metric: Metric, method: Linkage, groups: Groups, i: Array, j: Array
) -> Result:
    rows, groups = side.rows(X, _OTHERS, metric=metric), _groups(side, groups)
    listed = side.numbers(0, 6, i, 5), side.numbers(-1, 3, j, 5, 3)
    return [side.run(rows, metric, method, groups, *listed)], _ROUNDING


def expand(side: Side, condensed: Array, out: Array) -> Result:
    square = side.xp.empty((_OTHERS, _OTHERS))
    side.run(side.between(0, 1, condensed, _OTHERS * (_OTHERS - 1) // 2), square)
    return [to_host(square)[~np.eye(_OTHERS, dtype=bool)]], 0


def _matrix(side: Side) -> StoredMatrix:
    values = side.random.integers(10, 20, (_OTHERS, _OTHERS)).astype("float64")
    values += values.T
    np.fill_diagonal(values, np.inf)
    fields = values, 1 + side.random.random(_OTHERS), np.empty((_OTHERS, 5)), np.zeros(_OTHERS, int)
    return StoredMatrix(*map(side.xp.asarray, fields))


def row_minima(side: Side, _: Any, method: Linkage, rows: Array, group: Any = None) -> Result:
    rows, group = side.put(np.array([69, 0, 7]), rows), side.numbers(0, 2, group, _OTHERS)
    return side.run(_matrix(side), method, rows, group), 0


def merge_rows(side: Side, _: Any, method: Linkage, kept: Array, gone: Array, h: Array) -> Result:
    matrix, order = _matrix(side), side.random.permutation(_OTHERS)
    merges = side.put(order[:33], kept), side.put(order[-33:], gone), side.between(1, 9, h, 33)
    side.run(matrix, method, *merges)
    return [to_host(matrix.values)[order[:-33]], matrix.weights], _ROUNDING


def submatrix(side: Side, _: Any, method: Linkage, clusters: Array) -> Result:
    clusters = side.put(side.random.permutation(_OTHERS)[:40], clusters)
    return [side.run(_matrix(side), method, clusters)], 0


def _list_of(queries: Points, *rest: Any) -> tuple[int, int]:
    count = next(int(value) for value in rest if isinstance(value, int | np.integer))
    return min(queries.rows.shape[1], WIDEST), settings.kept(min(count, 2 * settings.MOST_KEPT))


# What else than its arguments' types decides how a kernel is compiled. By default, their width.
VARIANTS: dict[str, Callable[..., Any]] = {
    "nearest_centre": _screen_of,
    "best_columns": _list_of,
    "best_nearby": _list_of,
    **{name: lambda *_: None for name in ("divide_sums", "headway", "draw_rows", "cheapest_edges")},
}
