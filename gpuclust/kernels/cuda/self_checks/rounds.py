"""Self-checks of the kernels of a round of merges: pointers, candidate lists and centroids."""

from collections.abc import Callable, Hashable

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.formulas.linkages import LINKAGES, Linkage, centroid_error
from gpuclust.kernels.cuda.self_checks.side import OTHERS, ROUNDING, ROWS, WIDEST, Result, Side
from gpuclust.kernels.records import (
    OVERFLOWED,
    CandidateLists,
    Centroids,
    Merges,
    Pointers,
    Shortlist,
)

_CLUSTERS = 2 * ROWS  # of which `ROWS` are live
_QUERIES = 11


def _upload(side: Side, *arrays: Array) -> list[Array]:
    return [side.xp.asarray(array) for array in arrays]


def _pointers(side: Side) -> tuple[Pointers, Array]:
    """Pointers along a line, with many ties and some unknown, and on the host the live clusters."""
    live = np.sort(side.random.permutation(_CLUSTERS)[:ROWS])
    neighbour = (np.arange(ROWS) + side.random.choice([-1, 1], ROWS)) % ROWS
    nearest = np.full(_CLUSTERS, -1)
    nearest[live] = np.where(side.random.random(ROWS) < 0.8, live[neighbour], -1)
    cost = side.random.integers(3, size=_CLUSTERS) + 1e-14 * side.random.random(_CLUSTERS)
    return Pointers(*_upload(side, nearest, cost, np.zeros(_CLUSTERS, "int64"))), live


def _disjoint_merges(side: Side, clusters: Array, count: int) -> Merges:
    order = side.random.permutation(clusters)
    return Merges(*_upload(side, order[:count], order[-count:], side.random.random(count)))


def stale_clusters(side: Side, *_: object) -> Result:
    pointers, live = _pointers(side)
    stale = to_host(side.run(pointers, *_upload(side, live, np.array([1.5]))))
    return [stale[stale >= 0]], 0


def review_pointers(side: Side, *_: object) -> Result:
    pointers, live = _pointers(side)
    out = Merges(*_upload(side, np.zeros(ROWS, "int64"), np.zeros(ROWS, "int64"), np.zeros(ROWS)))
    stale, counts = side.run(pointers, *_upload(side, live, np.array([1.5])), out)
    stale_count = to_host(counts)[1]
    return [counts, to_host(stale)[:stale_count], *out, *pointers], 0


def drop_merged(side: Side, *_: object) -> Result:
    pointers, live = _pointers(side)
    # One cluster is kept twice, and then is gone.
    kept = live[[5, 5, 140, 60]]
    gone = live[[0, 5, 6, 130]]
    left = to_host(side.run(pointers, *_upload(side, live, kept, gone)))
    return [left, to_host(pointers.nearest)[left]], 0


def _lists(side: Side, like: CandidateLists) -> CandidateLists:
    """Lists in every state, of rows that often share a cluster."""
    n = _CLUSTERS
    owner = np.append(side.random.integers(OTHERS, size=n), -1)
    parent = np.append(side.random.permutation(n), -1)
    return CandidateLists(
        rows=side.numbers(-1, n, like.rows, n, like.rows.shape[1]),
        radius=side.between(0, 1, like.radius, n),
        state=side.numbers(0, OVERFLOWED + 1, like.state, n),
        owner=side.put(owner, like.owner),
        parent=side.put(parent, like.parent),
    )


def listed_clusters(side: Side, like: CandidateLists, *_: object) -> Result:
    found = side.run(_lists(side, like), side.xp.asarray(np.arange(-1, _QUERIES)))
    clusters, candidates, radius = map(to_host, found)
    present = clusters >= 0
    skipped_have_none = (candidates[~present] < 0).all()
    return [clusters[present], np.sort(candidates[present]), radius[present], skipped_have_none], 0


def cheapest_in_rows(side: Side, costs: Array, clusters: Array, live: Array, count: int) -> Result:
    """Among more clusters than a program looks at at once, and among too few to fill a list."""
    results = []
    for columns in (_CLUSTERS, 3):
        numbers = 2 * np.arange(columns)
        inputs = _upload(side, side.random.random((3, columns)), numbers[:3], numbers)
        found = side.run(*inputs, min(count, ROWS))
        results += [np.sort(to_host(found.candidates)), found.radius]
    return results, 0


def read_shortlist(
    side: Side, like: CandidateLists, _: Pointers, shortlist: Shortlist, costs: Array
) -> Result:
    count = min(costs.shape[1], _CLUSTERS)
    lists = _lists(side, like)
    pointers, live = _pointers(side)
    clusters = live[:_QUERIES].copy()
    clusters[3] = -1
    candidates = np.array([side.random.permutation(_CLUSTERS)[:count] for _ in clusters], "int32")
    candidates[side.random.random(candidates.shape) < 0.2] = -1
    # Many costs tie, but none with the least of its list.
    found = side.random.integers(2, count + 2, size=candidates.shape) / 2
    found[:, 1] = 0.7
    candidates[:, 1] = _CLUSTERS
    found[candidates < 0] = np.inf
    radius = side.random.choice([0.5, 0.7, 2, np.inf], _QUERIES)
    given = Shortlist(*_upload(side, clusters, candidates, radius))
    side.run(lists, pointers, given, side.xp.asarray(found))
    halves = to_host(lists.rows).reshape(_CLUSTERS, 2, -1)
    return [np.sort(halves), lists.radius, lists.state, *pointers], 0


def join_lists(side: Side, like: CandidateLists, method: Linkage, *_: object) -> Result:
    lists = _lists(side, like)
    merges = _disjoint_merges(side, np.arange(_CLUSTERS), ROWS - 1)
    survivors = side.random.integers(_CLUSTERS, size=ROWS - 1)
    survivors, weights = _upload(side, survivors, 1 + side.random.random(_CLUSTERS))
    side.run(lists, method, merges, survivors, weights, 1.0)
    return [*lists, weights], ROUNDING


def update_owners(side: Side, like: CandidateLists) -> Result:
    lists = _lists(side, like)
    side.run(lists)
    return [lists.owner], 0


def _centroids(side: Side, like: Centroids) -> Centroids:
    """A tight group far from the origin, whose digits are in the offsets."""
    d = min(like.rows.shape[1], WIDEST)
    rows = 1e9 + side.random.integers(3, size=(OTHERS, d))
    offsets = side.random.random((OTHERS, d))
    origin = side.random.random(d)
    spread = side.random.random(OTHERS)
    inverse_weight = 0.1 + side.random.random(OTHERS)
    rounded = (rows - origin) + offsets
    errors = centroid_error(np.linalg.norm(rounded, axis=1), np.linalg.norm(offsets, axis=1))
    fields = rows, offsets, origin, rounded, errors, spread, inverse_weight
    return Centroids(*_upload(side, *fields))


def centroid_costs(side: Side, like: Centroids, clusters: Array, candidates: Array) -> Result:
    first = side.numbers(0, OTHERS, clusters, _QUERIES)
    second = side.numbers(-1, 9, candidates, _QUERIES, 13)
    return [side.run(_centroids(side, like), first, second)], ROUNDING


def centroid_matrix(side: Side, like: Centroids, clusters: Array) -> Result:
    chosen = side.put(side.random.permutation(OTHERS)[:13], clusters)
    costs = to_host(side.run(_centroids(side, like), chosen))
    return [costs[~np.eye(len(costs), dtype=bool)]], ROUNDING


def centroid_shortlist(
    side: Side, like: Centroids, clusters: Array, live: Array, index: Array, floors: Array
) -> Result:
    return side.run(
        _centroids(side, like),
        side.numbers(0, OTHERS, clusters, _QUERIES),
        side.numbers(0, OTHERS, live, 9),
        side.numbers(-1, 9, index, _QUERIES, 5),
        side.put(side.random.choice([0, 0.5, 3, np.inf], (_QUERIES, 5)), floors),
    ), ROUNDING


def join_centroids(side: Side, like: Centroids, method: Linkage, *_: object) -> Result:
    centroids = _centroids(side, like)
    merges = _disjoint_merges(side, np.arange(OTHERS), _QUERIES)
    side.run(centroids, method, merges, side.xp.asarray(1 + side.random.random(OTHERS)))
    return centroids, ROUNDING


def _examples() -> dict[str, tuple[object, ...]]:
    rows = np.zeros((2, 9))
    reals = np.zeros(2)
    numbers = np.zeros(2, "int64")
    labels = np.zeros(2, "int32")
    candidates = np.zeros((2, 32), "int32")
    costs = np.zeros((2, 32))
    pointers = Pointers(numbers, reals, numbers)
    merges = Merges(numbers, numbers, reals)
    lists = CandidateLists(candidates, reals, labels, labels, labels)
    centroids = Centroids(rows, rows, rows[0], rows, reals, reals, reals)
    ward = LINKAGES["ward"]
    return {
        "stale_clusters": (pointers, numbers, reals),
        "review_pointers": (pointers, numbers, reals, merges),
        "drop_merged": (pointers, numbers, numbers, numbers),
        "listed_clusters": (lists, numbers),
        "cheapest_in_rows": (costs, numbers, numbers, 32),
        "read_shortlist": (lists, pointers, Shortlist(numbers, candidates, reals), costs),
        "join_lists": (lists, ward, merges, numbers, reals, 1.0),
        "update_owners": (lists,),
        "centroid_costs": (centroids, numbers, candidates),
        "centroid_matrix": (centroids, numbers),
        "centroid_shortlist": (centroids, numbers, numbers, candidates, costs),
        "join_centroids": (centroids, ward, merges, reals),
        "join_centroids average": (centroids, LINKAGES["average"], merges, reals),
    }


CHECKS = (
    stale_clusters,
    review_pointers,
    drop_merged,
    listed_clusters,
    cheapest_in_rows,
    read_shortlist,
    join_lists,
    update_owners,
    centroid_costs,
    centroid_matrix,
    centroid_shortlist,
    join_centroids,
)
VARIANTS: dict[str, Callable[..., Hashable]] = {
    "cheapest_in_rows": lambda costs, clusters, live, count: min(count, ROWS),
    "read_shortlist": lambda lists, pointers, shortlist, costs: (
        lists.rows.shape[1],
        min(costs.shape[1], _CLUSTERS),
    ),
}
EXAMPLES = _examples()
