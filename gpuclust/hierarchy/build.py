"""Following a route from rows or distances to all their merges.

Weights are on the host here, and so are the merges that are returned. By then, the `cost` of each
merge has been turned into its height. A `ceiling` is the height above which no merge is wanted. It
is infinite for a whole tree, and otherwise some merges above it may still be returned.
"""

from bisect import bisect

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, move, namespace, to_host
from gpuclust.backend.jobs import compile_from_here, in_small_job
from gpuclust.backend.progress import progress
from gpuclust.backend.settings import settings
from gpuclust.data.extent import Extent
from gpuclust.distance.candidates import Searcher
from gpuclust.distance.order import kd_order, prunes
from gpuclust.distance.prepare import in_parts
from gpuclust.formulas.bounds import can_trim
from gpuclust.formulas.linkages import Linkage, centroid_cost, ward_inverse_weight
from gpuclust.formulas.metrics import SQEUCLIDEAN, Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.hierarchy.bounded import BoundedStore, bounds_pay
from gpuclust.hierarchy.centroids import CentroidStore
from gpuclust.hierarchy.chain import chain_on_matrix
from gpuclust.hierarchy.duplicates import find_duplicates
from gpuclust.hierarchy.farthest import FarthestStore
from gpuclust.hierarchy.matrix_store import MatrixStore, fill_diagonal
from gpuclust.hierarchy.members import MemberStore
from gpuclust.hierarchy.prim import prim
from gpuclust.hierarchy.rounds import agglomerate
from gpuclust.hierarchy.routes import SEARCHING, SEQUENTIAL, Route, TreeJob, choose_route
from gpuclust.hierarchy.spanning import spanning_tree_of_matrix, spanning_tree_of_rows
from gpuclust.hierarchy.tree import joined, make_monotonic
from gpuclust.hierarchy.tuning import Tuning, chain_capacity
from gpuclust.hierarchy.ward_members import WardMemberStore
from gpuclust.kernels.records import Merges, Points

TUNING = Tuning()

_MEDIAN_SAMPLE = 255  # rows
_LIST_BYTES = 800  # allowed for each row's candidates, and all else that does not grow with d


def merges_of_rows(
    X: Array, weights: Array | None, method: Linkage, metric: Metric, extent: Extent, ceiling: float
) -> Merges:
    """The merges of float64 rows that are prepared for the metric."""
    xp = namespace(X)
    route = _route_for_rows(X, method, metric)
    # Equal rows all point at the same one, so a round would merge few of them. A sequential
    # route makes one merge at a time anyway.
    duplicates = None if route in SEQUENTIAL else find_duplicates(X, weights)
    if duplicates is None:
        return _from_rows(route, X, weights, method, metric, extent, ceiling)
    if len(duplicates.distinct) == 1:
        return duplicates.merges

    X = X.take(move(duplicates.distinct, xp), axis=0)
    route = _route_for_rows(X, method, metric)
    merges = _from_rows(route, X, duplicates.weights, method, metric, extent, ceiling)
    return joined([duplicates.merges, merges.renamed(duplicates.distinct)])


def merges_of_condensed(
    y: Array, n: int, weights: Array | None, method: Linkage, ceiling: float
) -> Merges:
    """The merges of n rows with these condensed float64 distances."""
    xp = namespace(y)
    values = _new_matrix(xp, n)
    kernels.expand(y, values)
    if method.ward:
        fill_diagonal(values, 0)
        in_parts(lambda start, stop: xp.square(values[start:stop], out=values[start:stop]), values)
    route = route_for(xp, (n, 0), method, metric=None)
    return _from_matrix(route, values, weights, method, ceiling)


def check_matrix_fits(xp: Namespace, n: int, advice: str = "") -> None:
    """Refuse at once a matrix of distances that is too large."""
    what = f"The distance matrix of {n:,} rows"
    needed = 8 * n * n
    advice = advice or (
        "Single, complete, average and Ward linkage need no matrix when given the rows themselves "
        "and one of gpuclust's own metrics."
    )
    limit = settings().memory_limit
    if limit is not None and needed > limit:
        sizes = f"{memory.describe(needed)}, and memory_limit is {memory.describe(limit)}"
        raise MemoryError(f"{what} needs {sizes}. {advice}")
    memory.check_free(xp, needed, what, advice)


def _route_for_rows(X: Array, method: Linkage, metric: Metric) -> Route:
    shape = len(X), kernels.values_per_row(X)
    return route_for(namespace(X), shape, method, metric, isinstance(X, kernels.SparseRows))


def route_for(
    xp: Namespace,
    shape: tuple[int, int],
    method: Linkage,
    metric: Metric | None,
    sparse: bool = False,
) -> Route:
    """The route for rows of this shape, which have no columns if only their distances are given."""
    n, d = shape
    is_small = xp is np and in_small_job()
    job = TreeJob(
        n,
        d,
        method,
        metric,
        on_gpu=xp is not np,
        matrix_fits=memory.fits(xp, 8 * n * n),
        chain_rows=chain_capacity(TUNING.small_job_rows if is_small else TUNING.chain_rows),
        sparse=sparse,
    )
    route = choose_route(job)
    if route not in SEQUENTIAL:  # how it breaks ties depends on the family of its kernels
        compile_from_here()
    return route


def _from_rows(
    route: Route,
    X: Array,
    weights: Array | None,
    method: Linkage,
    metric: Metric,
    extent: Extent,
    ceiling: float,
) -> Merges:
    if route in SEARCHING:
        weights = np.ones(len(X)) if weights is None else weights
        return _order_and_search(route, X, weights, method, metric, extent, ceiling)
    values = _new_matrix(namespace(X), len(X))
    fill_matrices(X[None], method, metric, values[None])
    return _from_matrix(route, values, weights, method, ceiling)


def fill_matrices(X: Array, method: Linkage, metric: Metric, out: Array) -> None:
    """Write the distances of a batch of rows (b, n, d), squared for Ward."""
    kernels.fill(X, X, SQEUCLIDEAN if method.ward else metric, out)


def _new_matrix(xp: Namespace, n: int) -> Array:
    check_matrix_fits(xp, n)
    return xp.empty((n, n))


def _from_matrix(
    route: Route, values: Array, weights: Array | None, method: Linkage, ceiling: float
) -> Merges:
    """`values` are the rows' distances, squared for Ward. They are overwritten."""
    xp = namespace(values)
    n = len(values)
    if route == "prim":
        return prim(to_host(values))
    if route == "boruvka on a matrix":
        with progress("linkage", n - 1, "merges") as advance:
            return spanning_tree_of_matrix(values, advance, ceiling)

    if method.ward and weights is not None:
        weigh_for_ward(values, move(weights, xp))
    weights = np.ones(n) if weights is None else weights.copy()
    highest_cost = ceiling * ceiling if method.ward else ceiling
    if route == "chain":
        merges = chain_on_matrix(to_host(values), weights, method, highest_cost)
        make_monotonic(merges, n)
    else:
        with progress("linkage", n - 1, "merges") as advance:
            store = MatrixStore(values, move(weights, xp), method)
            merges = agglomerate(store, TUNING, advance, highest_cost)
    return merges._replace(cost=np.sqrt(merges.cost)) if method.ward else merges


def weigh_for_ward(squared: Array, weights: Array) -> None:
    """Turn squared distances into Ward's costs, from which they differ only under weights."""
    n = len(squared)
    inverse_weight = ward_inverse_weight(weights)
    for tile in memory.tiles(namespace(squared), 24 * n, n):
        own = inverse_weight[tile, None]
        squared[tile] = centroid_cost(squared[tile], 0, 0, own, inverse_weight)


def _order_and_search(
    route: Route,
    X: Array,
    weights: Array,
    method: Linkage,
    metric: Metric,
    extent: Extent,
    ceiling: float,
) -> Merges:
    """Put the rows in k-d order if searches gain by it, and follow the route."""
    _check_search_fits(route, X)
    frame = None if isinstance(X, kernels.SparseRows) else _frame_about_the_median(X, extent)
    count = TUNING.pruned_list_length + 1  # as each row finds itself too
    if not prunes(Points(X), Points(X), metric, count):
        return _search(route, X, weights, method, metric, frame, ceiling, ordered=False)
    order = kd_order(metric.coordinates_of(X))
    X = X.take(order, axis=0)
    order = to_host(order)
    merges = _search(route, X, weights.take(order), method, metric, frame, ceiling, ordered=True)
    return merges.renamed(order)


def _search(
    route: Route,
    X: Array,
    weights: Array,
    method: Linkage,
    metric: Metric,
    frame: Frame | None,
    ceiling: float,
    ordered: bool,
) -> Merges:
    """Follow a searching route. `ordered` says that the rows are in `kd_order`."""
    n, d = X.shape
    length = TUNING.pruned_list_length if ordered else TUNING.list_length
    with progress("linkage", n - 1, "merges") as advance:
        if route == "rounds on members" and not method.ward:
            store = _kind_of_store(X, method, metric, ordered)
            members = store(X, weights, method, metric, frame, ordered, TUNING)
            return agglomerate(members, TUNING, advance, ceiling)
        # Unlike those, Ward, centroids and Borůvka work in the metric's ranks, such as squares.
        highest_rank = _rank_at(metric, d, ceiling)
        if route == "rounds on members":
            members = WardMemberStore(X, weights, method, SQEUCLIDEAN, frame, ordered, TUNING)
            merges = agglomerate(members, TUNING, advance, highest_rank)
        elif route == "rounds on centroids":
            assert frame is not None
            centroids = CentroidStore(X, weights, method, frame, ordered, length)
            merges = agglomerate(centroids, TUNING, advance, highest_rank)
        else:
            # Boxes skip a row's own component and the far side of any other, so pruning pays even
            # once the candidates are far away. Rows in k-d order therefore need no screen.
            searcher = Searcher(metric, None if ordered else frame, ordered)
            merges = spanning_tree_of_rows(X, metric, searcher, length, advance, highest_rank)
    return merges._replace(cost=metric.finish(np, merges.cost, d, metric.power))


def _kind_of_store(X: Array, method: Linkage, metric: Metric, ordered: bool) -> type[MemberStore]:
    if not bounds_pay(X, metric, ordered, TUNING):
        return MemberStore
    return FarthestStore if ordered and can_trim(metric, method) else BoundedStore


def _rank_at(metric: Metric, d: int, distance: float) -> float:
    """The least rank whose distance is above this one, or else infinity."""

    def as_float(bits: int) -> float:
        return float(np.int64(bits).view("float64"))

    def distance_at(bits: int) -> float:
        return float(metric.finish(np, np.float64(as_float(bits)), d, metric.power))

    # Floats from 0 up are in the order of their bits, so bisection inverts any metric's `finish`.
    finite = range(np.float64(np.inf).view("int64"))
    with np.errstate(over="ignore", under="ignore"):
        return as_float(bisect(finite, distance, key=distance_at))


def _check_search_fits(route: Route, X: Array) -> None:
    """Refuse at once a job whose copies of the rows and lists of candidates cannot fit."""
    n, d = len(X), kernels.values_per_row(X)
    bytes_per_coordinate = 48 if route == "rounds on centroids" else 12
    needed = n * (bytes_per_coordinate * d + _LIST_BYTES)
    advice = "Cluster a sample, or K-means centres."
    memory.check_free(namespace(X), needed, f"Linkage of {n:,} rows", advice)


def _frame_about_the_median(X: Array, extent: Extent) -> Frame:
    """The origin and scale with which searches round the rows to low precision.

    Rows far from the origin lose digits, and one outlier could drag a mean far from all the others.
    """
    xp = namespace(X)
    evenly_spaced = np.arange(0, len(X), max(1, len(X) // _MEDIAN_SAMPLE))
    sample = to_host(X.take(move(evenly_spaced, xp), axis=0))
    median = np.sort(sample, axis=0)[len(sample) // 2].copy()
    # The median lies within the rows' range, so they are at most twice as far as from the mean.
    return Frame(move(median, xp), extent.frame(np).scale / 2)
