"""Self-checks of the kernels for trees."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cuda.self_checks.side import OTHERS, ROUNDING, ROWS, Result, Side
from gpuclust.kernels.records import Frontier, Groups, StoredMatrix


def cheapest_edges(side: Side, like: Frontier, component: Array, _: int) -> Result:
    index, costs = (
        side.numbers(-1, ROWS, like.index, ROWS, 4),
        side.between(0, 1, like.costs, ROWS, 4),
    )
    rest = side.numbers(0, 5, like.place, ROWS), side.between(0, 1, like.radius, ROWS)
    edges = side.run(Frontier(index, costs, *rest), side.numbers(0, 3, component, ROWS), 3)
    return [*edges, rest[0]], 0


def _groups(side: Side, like: Groups) -> Groups:
    sizes = np.array([1, 5, 1, 40, 2, 21])
    members, shares = side.random.permutation(OTHERS), side.random.random(OTHERS)
    return Groups(*map(side.put, (members, shares, sizes.cumsum() - sizes, sizes), like))


def group_fill(side: Side, X: Array, metric: Metric, method: Linkage, A: Groups, B: Any) -> Result:
    rows, groups = side.rows(X, OTHERS, metric=metric), _groups(side, A)
    others = groups, groups.take(slice(2, 5))
    return [side.run(rows, metric, method, groups, B) for B in others], ROUNDING


def group_pairs(
    side: Side, X: Array, metric: Metric, method: Linkage, groups: Groups, i: Array, j: Array
) -> Result:
    rows, groups = side.rows(X, OTHERS, metric=metric), _groups(side, groups)
    listed = side.numbers(0, 6, i, 5), side.numbers(-1, 3, j, 5, 3)
    return [side.run(rows, metric, method, groups, *listed)], ROUNDING


def expand(side: Side, condensed: Array, out: Array) -> Result:
    square = side.xp.empty((OTHERS, OTHERS))
    side.run(side.between(0, 1, condensed, OTHERS * (OTHERS - 1) // 2), square)
    return [to_host(square)[~np.eye(OTHERS, dtype=bool)]], 0


def _matrix(side: Side) -> StoredMatrix:
    values = side.random.integers(10, 20, (OTHERS, OTHERS)).astype("float64")
    values += values.T
    np.fill_diagonal(values, np.inf)
    fields = values, 1 + side.random.random(OTHERS), np.empty((OTHERS, 5)), np.zeros(OTHERS, int)
    return StoredMatrix(*map(side.xp.asarray, fields))


def row_minima(side: Side, _: Any, method: Linkage, rows: Array, group: Any = None) -> Result:
    rows, group = side.put(np.array([69, 0, 7]), rows), side.numbers(0, 2, group, OTHERS)
    return side.run(_matrix(side), method, rows, group), 0


def merge_rows(side: Side, _: Any, method: Linkage, kept: Array, gone: Array, h: Array) -> Result:
    matrix, order = _matrix(side), side.random.permutation(OTHERS)
    merges = side.put(order[:33], kept), side.put(order[-33:], gone), side.between(1, 9, h, 33)
    side.run(matrix, method, *merges)
    return [to_host(matrix.values)[order[:-33]], matrix.weights], ROUNDING


def submatrix(side: Side, _: Any, method: Linkage, clusters: Array) -> Result:
    clusters = side.put(side.random.permutation(OTHERS)[:40], clusters)
    return [side.run(_matrix(side), method, clusters)], 0


CHECKS = cheapest_edges, group_fill, group_pairs, expand, row_minima, merge_rows, submatrix
VARIANTS: dict[str, Callable[..., Any]] = {"cheapest_edges": lambda *_: None}
