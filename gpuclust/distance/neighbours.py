"""`nearest`: each row's nearest rows, exactly, with no full matrix.

A search either prunes by bounding box or screens in low precision, and lists more than k
neighbours. The last on a list bounds all the rows that are not on it, which proves the first k
unless they tie with it. On the CPU, wide rows are first screened in integers, by a kernel that
proves its own answers. Unproven rows get a slower search.
"""

from collections.abc import Generator, Iterator
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, cast, like, move, namespace
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.backend.settings import check_count
from gpuclust.distance import tuning
from gpuclust.distance.copies import count_earlier_copies
from gpuclust.distance.order import kd_order, prunes
from gpuclust.distance.prepare import batch_shape, check_output, stacked
from gpuclust.distance.rows import PreparedRows, read_rows
from gpuclust.formulas.metrics import NAMES, Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.records import Points

_SPARE = 2  # candidates beyond k, which let a screen prove its answer
_PRUNE_UP_TO = 128  # neighbours
_LONGEST_LIST = 400
_WIDE_ROW = 48  # columns
_LONG_LIST = 32  # neighbours
_TRIES = 3  # ever longer lists for the rows with ties, before the rest search everything


class _Answers(NamedTuple):
    """The neighbours of some rows."""

    rows: Array  # (q,)
    neighbours: Array  # (q, k)
    ranks: Array  # (q, k) in float64


@beside_the_data
def nearest(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    k: int = 1,
    metric: str = "euclidean",
    *,
    backend: str = "auto",
    **options: object,
) -> tuple[Array, Array]:
    """The `k` nearest rows of `Y` for each row of `X`, exactly, with no distance matrix.

    Parameters
    ----------
    X : array_like of shape (..., n, d)
        The rows whose neighbours are wanted. Any leading axes are batches.
    Y : array_like of shape (..., m, d), optional
        The rows to choose from. By default, the other rows of `X`: a row is not its own
        neighbour, but a copy of it is.
    k : int, default 1
        Neighbours for each row.
    metric : str, default "euclidean"
        One of those that `cdist` lists. SciPy's other metrics and functions are not taken.
    backend : {"auto", "numpy", "cupy"}, default "auto"
        Where to compute. "auto" takes the GPU for data that is on it, and for large jobs.
    **options
        `p` for "minkowski".

    Returns
    -------
    indices : int64 array of shape (..., n, k)
        Row numbers in `Y`, nearest first. Ties go to the lowest number.
    distances : array of shape (..., n, k)
        Their distances, in the dtype that `cdist` gives. Both are the same kind of array as `X`.

    See Also
    --------
    cdist : All the distances.

    Examples
    --------
    >>> from gpuclust import nearest
    >>> indices, distances = nearest([[0], [1], [5]])
    >>> indices.tolist(), distances.tolist()
    ([[1], [0], [1]], [[1.0], [1.0], [4.0]])
    >>> indices, distances = nearest([[4]], [[0], [1], [5]], k=2)
    >>> indices.tolist(), distances.tolist()
    ([[2, 1]], [[1.0, 3.0]])
    """
    rows = read_rows([X] if Y is None else [X, Y], metric, options, batched=True)
    sides = rows.sides
    batch = batch_shape(sides[0], sides[-1])
    n = sides[0].shape[-2]
    m = sides[-1].shape[-2]
    k = check_count("k", k)
    choices = m - 1 if Y is None else m
    if k > choices:
        raise ValueError(f"k={k}, but there are only {choices} rows to choose from.")
    if rows.metric is None:
        raise ValueError(f"nearest takes the metrics {', '.join(NAMES)}, and no option but p.")

    queries = prod(batch) * n
    with running_on(backend, sides[0], rows.work(queries * m), sides[-1].nbytes) as xp:
        memory.check_free(xp, 16 * queries * k, "This list of neighbours", "Ask for fewer.")
        indices, distances = nearest_in_batches(rows.prepared(xp), batch, k, rows.dtype)
        return like(indices.reshape(*batch, n, k), X), like(distances.reshape(*batch, n, k), X)


def nearest_in_batches(
    prepared: PreparedRows, batch: tuple[int, ...], k: int, dtype: np.dtype
) -> tuple[Array, Array]:
    """Indices and distances (batches, n, k), between two sides or within one."""
    sides, metric, extent = prepared
    xp = namespace(sides[0])
    n, d = sides[0].shape[-2:]
    check_output(extent, metric, dtype)
    stacks = [stacked(side, batch) for side in sides]
    is_sparse = isinstance(sides[0], kernels.SparseRows)  # which have a screen of their own
    frame = extent.frame(xp) if metric.squares and not is_sparse else None
    indices = xp.empty((prod(batch), n, k), "int64")
    distances = xp.empty(indices.shape, dtype)
    for b in range(len(indices)):
        matrices = [stack[b % len(stack)] for stack in stacks]
        Y = matrices[1] if len(matrices) == 2 else None
        for rows, neighbours, ranks in _search(matrices[0], Y, metric, k, frame):
            indices[b, rows] = neighbours
            distances[b, rows] = cast(metric.finish(xp, ranks, d, metric.power), dtype)
    return indices, distances


def _search(
    X: Array, Y: Array | None, metric: Metric, k: int, frame: Frame | None
) -> Iterator[_Answers]:
    """The answers for all the rows of X, some at a time."""
    xp = namespace(X)
    n = len(X)
    if Y is None:  # each row is a group of its own, so that it does not find itself
        queries = columns = Points(X, xp.arange(n, dtype="int32"))
    else:
        queries = Points(X)
        columns = Points(Y)
    may_prune = n >= tuning.SEARCH.queries_to_prune and k <= _PRUNE_UP_TO
    if may_prune and prunes(queries, columns, metric, max(k, 8)):
        unanswered = yield from _search_by_boxes(X, Y, metric, k)
    else:
        unanswered = xp.arange(n)
    if frame is not None and _repays_rounding(columns.rows, len(unanswered), k):
        unanswered = yield from _search_in_integers(queries, unanswered, columns, metric, k, frame)
    for part in memory.slabs(
        xp, 64 * (k + _SPARE) + 12 * kernels.values_per_row(X), len(unanswered)
    ):
        rows = unanswered[part]
        neighbours, ranks = nearest_rows(queries.take(rows), columns, metric, k, frame)
        yield _Answers(rows, neighbours, ranks)


def _repays_rounding(Y: Array, queries: int, k: int) -> bool:
    """Whether a screen in integers beats one in floats: for wide rows, or for long lists."""
    if not kernels.screens_in_integers(Y) or queries < tuning.SEARCH.queries_to_round:
        return False
    is_wide = Y.shape[1] >= _WIDE_ROW and Y.size >= tuning.SEARCH.coordinates_to_round
    return (is_wide or k >= _LONG_LIST) and memory.is_free(np, 2 * Y.size)


def _search_in_integers(
    queries: Points, asking: Array, columns: Points, metric: Metric, k: int, frame: Frame
) -> Generator[_Answers, None, Array]:
    """Answer those of the rows `asking` that the coarsest screen can, and return the others."""
    n, d = queries.rows.shape
    unproven = []
    for part in memory.slabs(np, 24 * k + 10 * d, len(asking)):
        rows = asking[part]
        some = queries.take(part if len(asking) == n else rows)  # a slice is no copy
        neighbours, ranks = kernels.proven_nearest(some, columns, metric, k, frame)
        unproven.append(rows[neighbours[:, -1] < 0])
        yield _Answers(rows, neighbours, ranks)  # a later answer replaces an unproven one
    return np.concatenate(unproven)


def _search_by_boxes(
    X: Array, Y: Array | None, metric: Metric, k: int
) -> Generator[_Answers, None, Array]:
    """Answer the rows that have few ties by a search in k-d order, and return the other rows."""
    xp = namespace(X)
    x_order = kd_order(metric.coordinates_of(X))
    if Y is None:
        y_order = x_order
        queries = columns = Points(X.take(x_order, axis=0), x_order.astype("int32"))
    else:
        y_order = kd_order(metric.coordinates_of(Y))
        queries = Points(X.take(x_order, axis=0))
        columns = Points(Y.take(y_order, axis=0))
    unproven = xp.arange(len(X))  # places in the order
    count = k + 1
    for attempt in range(_TRIES):
        if attempt == 1 and len(unproven):
            # Copies are the usual cause of ties. Only the first k of a row's copies can be
            # neighbours, or k + 1 as a row is not its own.
            earlier_copies = count_earlier_copies(cast(X if Y is None else Y, "float64"))
            (needed,) = xp.nonzero(move(earlier_copies, xp).take(y_order) <= k)
            y_order = y_order.take(needed)
            columns = columns.take(needed)
        still_unproven = [unproven[:0]]
        for part in memory.slabs(xp, 64 * count, len(unproven)):
            places = unproven[part]
            found, ranks = kernels.best_nearby(queries.take(places), places, columns, metric, count)
            is_proven = ranks[:, k - 1] < ranks[:, -1]
            still_unproven.append(places[~is_proven])
            (proven,) = xp.nonzero(is_proven)
            neighbours = y_order.take(found.take(proven, axis=0))
            ranks = ranks.take(proven, axis=0)
            _sort_ties(neighbours, ranks, k)
            yield _Answers(x_order.take(places.take(proven)), neighbours[:, :k], ranks[:, :k])
        unproven = xp.concatenate(still_unproven)
        count = min(4 * count + 8, _LONGEST_LIST)
    return x_order.take(unproven)


def _sort_ties(neighbours: Array, ranks: Array, k: int) -> None:
    """In lists that are sorted by rank, let ties for the first k places go to the lowest index."""
    xp = namespace(ranks)
    steps = ranks[:, 1 : k + 1] - ranks[:, :k]
    (tied,) = xp.nonzero(steps.min(axis=1) == 0)
    if len(tied):
        by_index = xp.argsort(neighbours[tied], axis=1)
        listed, their_ranks = kernels.take_in_rows(by_index, neighbours[tied], ranks[tied])
        neighbours[tied, :k], _ = _first_by_rank(listed, their_ranks, k)


def _first_by_rank(listed: Array, ranks: Array, k: int) -> tuple[Array, Array]:
    """The k entries of each list that have the least ranks, and those. Ties keep their order."""
    places, least = kernels.least_in_rows(ranks, k)
    (first,) = kernels.take_in_rows(places, listed)
    return first, least


def nearest_rows(
    queries: Points, columns: Points, metric: Metric, k: int, frame: Frame | None
) -> tuple[Array, Array]:
    """Each query's k nearest columns, and their float64 ranks. A `frame` allows a screen."""
    if frame is None:
        return kernels.best_columns(queries, columns, metric, k)
    xp = namespace(queries.rows)
    listed, floors = kernels.best_columns(queries, columns, metric, k + _SPARE, frame)
    listed = xp.sort(listed, axis=1)  # so that ties go to the lowest index
    ranks = kernels.pairs(queries.rows, columns.rows, metric, xp.arange(len(listed)), listed)
    neighbours, ranks = _first_by_rank(listed, ranks, k)
    (unproven,) = xp.nonzero(ranks[:, -1] >= floors[:, -1])
    if len(unproven):
        exact = kernels.best_columns(queries.take(unproven), columns, metric, k)
        neighbours[unproven], ranks[unproven] = exact
    return neighbours, ranks
