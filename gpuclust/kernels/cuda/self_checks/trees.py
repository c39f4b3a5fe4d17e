"""Self-checks of the kernels for trees: matrices, members and spanning trees here, rounds apart."""

from collections.abc import Callable, Hashable

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.formulas.bounds import counts_variance
from gpuclust.formulas.linkages import LINKAGES, Linkage
from gpuclust.formulas.metrics import EUCLIDEAN, Metric
from gpuclust.kernels.cuda.self_checks import rounds
from gpuclust.kernels.cuda.self_checks.side import (
    FLOAT32_ROUNDING,
    OTHERS,
    ROUNDING,
    ROWS,
    WIDEST,
    Result,
    Side,
    one_variant,
)
from gpuclust.kernels.portable import nearby
from gpuclust.kernels.records import Frontier, Groups, Outlines, Pointers, Points, StoredMatrix


def take_points(side: Side, like: Points, which: Array) -> Result:
    points = Points(
        side.rows(like.rows, OTHERS),
        side.numbers(0, 9, like.group, OTHERS),
        side.between(0, 1, like.spread, OTHERS),
        side.between(0, 1, like.inverse_weight, OTHERS),
    )
    taken = side.run(points, side.numbers(0, OTHERS, which, 9))
    return [field for field in taken if field is not None], 0


def row_hashes(side: Side, X: Array, factors: Array) -> Result:
    d = min(X.shape[1], WIDEST)
    rows = side.random.normal(size=(ROWS, d)).round(1)  # some are 0, and some -0
    hashes = side.run(side.put(rows, X), side.numbers(1, 2**63, factors, d))
    return [to_host(hashes).view("uint32")], 0


def sort_candidates(side: Side, candidates: Array, costs: Array) -> Result:
    count = candidates.shape[1]
    # Tied candidates are equal, so that their order does not matter.
    numbers = side.random.integers(2 * count, size=(9, count))
    return side.run(side.put(numbers, candidates), side.put(numbers / 7, costs)), 0


def cheapest_edges(side: Side, like: Frontier, component: Array, components: int) -> Result:
    frontier = Frontier(
        candidates=side.numbers(-1, ROWS, like.candidates, ROWS, 4),
        costs=side.between(0, 1, like.costs, ROWS, 4),
        place=side.numbers(0, 5, like.place, ROWS),
        radius=side.between(0, 1, like.radius, ROWS),
    )
    edges = side.run(frontier, side.numbers(0, 3, component, ROWS), 3)
    return [*edges, frontier.place], 0


def group_members(
    side: Side, owner: Array, method: Linkage, row_weights: Array, weights: Array
) -> Result:
    owners = side.put(side.random.integers(12, size=ROWS) ** 2, owner)
    each_row = side.between(1, 2, row_weights, ROWS)
    each_cluster = side.between(9, 20, weights, ROWS)
    members, shares, starts, sizes = map(to_host, side.run(owners, method, each_row, each_cluster))
    return [members, shares, starts[sizes > 0], sizes], 0


def _groups(side: Side, like: Groups) -> Groups:
    sizes = np.array([1, 5, 1, 40, 2, 21])
    return Groups(
        members=side.put(side.random.permutation(OTHERS), like.members),
        shares=side.put(side.random.random(OTHERS), like.shares),
        starts=side.put(sizes.cumsum() - sizes, like.starts),
        sizes=side.put(sizes, like.sizes),
    )


def group_fill(
    side: Side, X: Array, metric: Metric, method: Linkage, first: Groups, second: Groups
) -> Result:
    rows = side.rows(X, OTHERS, metric=metric)
    groups = _groups(side, first)
    symmetric = side.run(rows, metric, method, groups, groups)
    oblong = side.run(rows, metric, method, groups, groups.take(slice(2, 5)))
    return [symmetric, oblong], ROUNDING if X.dtype == np.float64 else FLOAT32_ROUNDING


def group_pairs(
    side: Side, X: Array, metric: Metric, method: Linkage, groups: Groups, i: Array, j: Array
) -> Result:
    rows = side.rows(X, OTHERS, metric=metric)
    first = side.put(np.array([3, 0, 5, 1, 4]), i)
    second = side.numbers(-1, 3, j, 5, 3)
    return [side.run(rows, metric, method, _groups(side, groups), first, second)], ROUNDING


def cheapest_groups(
    side: Side,
    X: Array,
    metric: Metric,
    method: Linkage,
    like: Groups,
    outlines: Outlines,
    clusters: Array,
    live: Array,
    count: int,
    hints: Array | None,
) -> Result:
    """Just enough clusters, of two rows each, to be searched by a plan. They lie along a line."""
    d = min(X.shape[1], WIDEST)
    m = (nearby.REACH.get(d, 0) + 1) * nearby.LEAF + 9
    rows = side.random.random((m, 2, d))
    rows[:, :, 0] += np.arange(m)[:, None] / 8
    groups = Groups(
        members=side.put(np.arange(2 * m), like.members),
        shares=side.put(np.full(2 * m, 0.5 if method.averages else 1.0), like.shares),
        starts=side.put(np.arange(0, 2 * m, 2), like.starts),
        sizes=side.put(np.full(m, 2), like.sizes),
    )
    variances = rows.var(axis=1).sum(axis=1) * counts_variance(metric, method)
    fields = rows.mean(axis=1), np.zeros(m), variances
    found, _ = side.run(
        side.put(rows.reshape(-1, d), X),
        metric,
        method,
        groups,
        Outlines(*map(side.put, fields, outlines)),
        side.put(np.array([0, 1, m - 1]), clusters),
        side.put(np.arange(m), live),
        count,
        None,
    )
    return [found.candidates, found.radius], ROUNDING


def expand(side: Side, condensed: Array, out: Array) -> Result:
    square = side.xp.empty((OTHERS, OTHERS))
    side.run(side.between(0, 1, condensed, OTHERS * (OTHERS - 1) // 2), square)
    return [to_host(square)[~np.eye(OTHERS, dtype=bool)]], 0


def _matrix(side: Side) -> StoredMatrix:
    values = side.random.integers(10, 20, (OTHERS, OTHERS)).astype("float64")
    values += values.T
    np.fill_diagonal(values, np.inf)
    return StoredMatrix(
        values=side.xp.asarray(values),
        weights=side.xp.asarray(1 + side.random.random(OTHERS)),
        log=side.xp.empty((OTHERS, 5)),
        applied=side.xp.zeros(OTHERS, "int64"),
    )


def row_minima(
    side: Side, matrix: StoredMatrix, method: Linkage, rows: Array, group: Array | None = None
) -> Result:
    chosen = side.put(np.array([OTHERS - 1, 0, 7]), rows)
    return side.run(_matrix(side), method, chosen, side.numbers(0, 2, group, OTHERS)), 0


def point_to_minima(
    side: Side, matrix: StoredMatrix, method: Linkage, like: Pointers, live: Array, limit: Array
) -> Result:
    pointers = Pointers(
        nearest=side.numbers(-1, 1, like.nearest, OTHERS),
        cost=side.between(0, 1, like.cost, OTHERS),
        marks=side.put(np.zeros(OTHERS), like.marks),
    )
    some = side.put(np.arange(OTHERS - 1, 0, -5)[::-1], live)
    side.run(_matrix(side), method, pointers, some, side.put(np.array([0.7]), limit))
    return pointers, 0


def merge_rows(
    side: Side, like: StoredMatrix, method: Linkage, kept: Array, gone: Array, h: Array
) -> Result:
    """Twice, as a call leaves something for the next."""
    count = 33  # one more than a tile's
    matrix = _matrix(side)
    order = side.random.permutation(OTHERS)
    heights = side.between(1, 9, h, count)
    side.run(matrix, method, side.put(order[:count], kept), side.put(order[-count:], gone), heights)
    last = side.put(order[:1], kept), side.put(order[1:2], gone), heights[:1]
    side.run(matrix, method, *last)
    live = np.delete(order[:-count], 1)
    return [to_host(matrix.values)[live], matrix.weights], ROUNDING


def submatrix(side: Side, matrix: StoredMatrix, method: Linkage, clusters: Array) -> Result:
    chosen = side.put(side.random.permutation(OTHERS)[:40], clusters)
    return [side.run(_matrix(side), method, chosen)], 0


def _examples() -> dict[str, tuple[object, ...]]:
    rows = np.zeros((2, 9))
    reals = np.zeros(2)
    numbers = np.zeros(2, "int64")
    labels = np.zeros(2, "int32")
    candidates = np.zeros((2, 16), "int32")
    costs = np.zeros((2, 16))
    groups = Groups(numbers, reals, numbers, numbers)
    matrix = StoredMatrix(rows, reals, rows, numbers)
    plane = np.zeros((2, 2))
    outlines = Outlines(plane, reals, reals)
    average = LINKAGES["average"]
    return {
        "take_points": (Points(rows, labels, reals, reals), numbers),
        "row_hashes": (rows, numbers.astype("uint64")),
        "sort_candidates": (candidates, costs),
        "cheapest_edges": (Frontier(candidates, costs, labels, reals), labels, 2),
        "group_members": (labels, average, reals, reals),
        "group_fill": (rows, EUCLIDEAN, average, groups, groups),
        "group_fill float32": (rows.astype("float32"), EUCLIDEAN, average, groups, groups),
        "group_pairs": (rows, EUCLIDEAN, LINKAGES["complete"], groups, numbers, candidates),
        "cheapest_groups": (plane, EUCLIDEAN, average, groups, outlines, numbers, numbers, 8, None),
        "expand": (reals, rows),
        "row_minima": (matrix, LINKAGES["single"], numbers, labels),
        "point_to_minima": (matrix, average, Pointers(numbers, reals, numbers), numbers, reals),
        "merge_rows": (matrix, LINKAGES["ward"], numbers, numbers, reals),
        "submatrix": (matrix, average, numbers),
    }


CHECKS = (
    *rounds.CHECKS,
    take_points,
    row_hashes,
    sort_candidates,
    cheapest_edges,
    group_members,
    group_fill,
    group_pairs,
    cheapest_groups,
    expand,
    row_minima,
    point_to_minima,
    merge_rows,
    submatrix,
)
VARIANTS: dict[str, Callable[..., Hashable]] = {
    **rounds.VARIANTS,
    "cheapest_edges": one_variant,
}
EXAMPLES = rounds.EXAMPLES | _examples()
