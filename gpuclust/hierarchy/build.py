"""Choosing how to build a tree: the chain, a stored matrix, or searches of the rows."""

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, namespace, to_host
from gpuclust.backend.progress import Advance, progress
from gpuclust.backend.settings import settings
from gpuclust.data.extent import Extent
from gpuclust.distance.candidates import Searcher
from gpuclust.distance.order import kd_order, prunes
from gpuclust.formulas.linkages import Linkage, centroid_cost, ward_inverse_weight
from gpuclust.formulas.metrics import SQEUCLIDEAN, Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.hierarchy import rounds
from gpuclust.hierarchy.centroids import CentroidStore
from gpuclust.hierarchy.chain import CENTROID_COLUMNS, chain, ward_chain
from gpuclust.hierarchy.duplicates import collapse
from gpuclust.hierarchy.lists import list_length
from gpuclust.hierarchy.members import MemberStore
from gpuclust.hierarchy.prim import prim_of_matrix, prim_of_rows
from gpuclust.hierarchy.spanning import searching_matrix, searching_rows, spanning_tree
from gpuclust.hierarchy.store import Store
from gpuclust.hierarchy.stored import MatrixStore
from gpuclust.hierarchy.tree import Merges, in_sequence, joined, make_monotonic
from gpuclust.kernels import compiles_loops
from gpuclust.kernels.records import Points

PRIM_ROWS = 30_000  # one uninterruptible pass over this matrix takes under a second
# For `_merges_of_few`: the most columns; the fewest that a row counts as; the most cells.
FEW = {"single": (32, 11, 50_000), "ward": (CENTROID_COLUMNS, 2, 9000)}
SEARCH_FROM = 3000  # rows; below, a matrix from the start is faster than lists of members


def merges_of_rows(
    X: Array, weights: Array | None, method: Linkage, metric: Metric, extent: Extent
) -> Merges:
    """All merges of prepared float64 rows, with their heights."""
    xp, n = namespace(X), len(X)
    if (few := _merges_of_few(X, weights, method, metric)) is not None:
        return few
    if n <= rounds.chain_rows(rounds.CHAIN_ROWS):
        return _merges_of_matrix(_distances(X, method, metric), weights, method)
    weights, names, found = xp.ones(n) if weights is None else weights, xp.arange(n), []
    if (collapsed := collapse(X, weights)) is not None:
        names, weights, equal = collapsed
        X, found = X[names], [equal]
    if len(X) == 1:
        return in_sequence(found)
    closed_form = method.ward or (method.averages and metric.linear)
    small = len(X) < SEARCH_FROM and memory.fits(xp, 8 * len(X) ** 2)
    if method.name == "single" or closed_form or (method.pool and not small):
        merges = _merges_by_search(X, weights, method, metric, extent, closed_form)
    else:
        merges = _merges_of_matrix(_distances(X, method, metric), weights, method)
    return in_sequence([*found, merges.named(to_host(names))])


def _merges_of_few(
    X: Array, weights: Array | None, method: Linkage, metric: Metric
) -> Merges | None:
    """Rows that stay in cache are quicker compared afresh, on the host, than stored or searched."""
    n, d = X.shape
    most_columns, least_columns, cells = FEW.get(method.name, (0, 0, 0))
    if d > most_columns or n * max(d, least_columns) > cells or not compiles_loops():
        return None
    if metric.name == "minkowski":  # its powers would hold one thread, and Ctrl-C, for seconds
        return None
    if method.name == "single":
        return prim_of_rows(to_host(X), metric)
    merges = ward_chain(
        to_host(X), None, np.ones(n) if weights is None else to_host(weights).copy()
    )
    make_monotonic(merges, n)
    return merges._replace(cost=np.sqrt(merges.cost))


def merges_of_condensed(y: Array, n: int, weights: Array | None, method: Linkage) -> Merges:
    """All merges of n rows with these condensed distances, with their heights."""
    values = _new_matrix(namespace(y), n)
    kernels.expand(y, values)
    if method.ward:
        values.reshape(-1)[:: n + 1] = 0
        values *= values
    return _merges_of_matrix(values, weights, method)


def check_matrix_fits(xp: Namespace, n: int) -> None:
    what, needed = f"The distance matrix of {n:,} rows", 8 * n * n
    advice = (
        "Single, complete, average and Ward linkage need no matrix when given the rows themselves "
        "and one of gpuclust's own metrics."
    )
    if (limit := settings().memory_limit) is not None and needed > limit:
        sizes = f"{memory.describe(needed)}, and memory_limit is {memory.describe(limit)}"
        raise MemoryError(f"{what} needs {sizes}. {advice}")
    memory.check_free(xp, needed, what, advice)


def _new_matrix(xp: Namespace, n: int) -> Array:
    check_matrix_fits(xp, n)
    return xp.empty((n, n))


def _distances(X: Array, method: Linkage, metric: Metric) -> Array:
    values, rows = _new_matrix(namespace(X), len(X)), X[None]
    kernels.fill(rows, rows, SQEUCLIDEAN if method.ward else metric, values[None])
    return values


def _merges_of_matrix(values: Array, weights: Array | None, method: Linkage) -> Merges:
    xp, n = namespace(values), len(values)
    if method.ward and weights is not None:
        inverse_weight = ward_inverse_weight(weights)
        for tile in memory.tiles(xp, 24 * n, n):
            values[tile] = centroid_cost(
                values[tile], 0, 0, inverse_weight[tile, None], inverse_weight
            )
    weights = xp.ones(n) if weights is None else weights.copy()
    small = n <= rounds.chain_rows(rounds.CHAIN_ROWS)
    if method.name == "single" and (small or (xp is np and n <= PRIM_ROWS and compiles_loops())):
        merges = prim_of_matrix(to_host(values))
    elif small:
        merges = chain(to_host(values), to_host(weights), method)
        make_monotonic(merges, n)
    else:
        store = MatrixStore(values, weights, method)
        with progress("linkage", n - 1, "merges") as advance:
            if method.name == "single":
                merges = _edges(spanning_tree(xp, n, 1, searching_matrix(store), advance))
            else:
                merges = _rounds(store, advance)
    return merges._replace(cost=np.sqrt(merges.cost)) if method.ward else merges


def _merges_by_search(
    X: Array, weights: Array, method: Linkage, metric: Metric, extent: Extent, closed_form: bool
) -> Merges:
    xp, (n, d) = namespace(X), X.shape
    needed = n * (36 * d * closed_form + 12 * d + 800)
    memory.check_free(xp, needed, f"Linkage of {n:,} rows", "Cluster a sample, or K-means centres.")
    frame, order = _about_the_median(X, extent), None
    if ordered := prunes(Points(X), Points(X), metric, list_length(ordered=True) + 1):
        order = kd_order(X)
        X, weights = X.take(order, axis=0), weights.take(order)
    with progress("linkage", n - 1, "merges") as advance:
        if closed_form:
            merges = _rounds(CentroidStore(X, weights, method, frame, ordered), advance)
        elif method.pool:
            searcher = Searcher(metric, frame, ordered)
            merges = _rounds(MemberStore(X, weights, method, metric, searcher), advance)
        else:
            length = list_length(ordered)
            search = searching_rows(X, metric, Searcher(metric, frame, ordered), length)
            merges = _edges(spanning_tree(xp, n, length, search, advance))
    if closed_form or not method.pool:
        merges = merges._replace(cost=metric.finish(np, merges.cost, d, metric.power))
    return merges if order is None else merges.named(to_host(order))


def _about_the_median(X: Array, extent: Extent) -> Frame:
    """An outlier would drag a mean away, and the other rows' digits with it."""
    xp, sample = namespace(X), X[:: max(1, len(X) // 255)]
    return Frame(xp.sort(sample, axis=0)[len(sample) // 2].copy(), extent.frame(xp).scale / 2)


def _rounds(store: Store, advance: Advance) -> Merges:
    n = len(store.weights)
    merges = in_sequence(rounds.agglomerate(store, advance))
    make_monotonic(merges, n)
    return merges


def _edges(parts: list[Merges]) -> Merges:
    a, b, cost = in_sequence([joined(parts)])
    return Merges(a.astype("int64"), b.astype("int64"), cost)
