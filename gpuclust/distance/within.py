"""`pairs_within`: every pair of rows within a radius, exactly, with no full matrix.

The radius becomes a limit on the rank. A kernel lists the pairs up to that limit, by pruning or by
screening. Those are then sorted and measured, and the distances that are returned decide.
"""

from bisect import bisect_right
from collections.abc import Callable
from math import inf
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gpuclust import kernels
from gpuclust.backend import memory, threads
from gpuclust.backend.arrays import Array, all_true, like, move, namespace
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.distance.order import kd_order, prunes_within
from gpuclust.distance.prepare import batch_shape
from gpuclust.distance.rows import PreparedRows, read_rows
from gpuclust.formulas.metrics import NAMES, Metric

_PAIR_BYTES = 40  # 24 in the result, and its key twice while the keys are joined
_PART_BYTES = 1 << 20
_FINISH_ERROR = 2.0**-48  # relative; libraries may round a power or an arcsine differently
_INFINITY_BITS = 0x7FF << 52

# The size of a result is estimated from random pairs.
_HITS_AT_THE_BUDGET = 100  # among them, if the result would just fit
_MOST_SAMPLED = 1 << 20
_SIGMAS = 4  # by which an estimate must exceed the budget, for a refusal with no search


class Pairs(NamedTuple):
    """Pairs of rows, sorted by i and then by j."""

    i: Array
    j: Array
    distances: Array


@beside_the_data
def pairs_within(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    *,
    radius: float,
    metric: str = "euclidean",
    backend: str = "auto",
    **options: object,
) -> tuple[Array, Array, Array]:
    """Every pair of rows whose distance is at most `radius`, exactly, with no distance matrix.

    Parameters
    ----------
    X : array_like of shape (n, d)
        The rows.
    Y : array_like of shape (m, d), optional
        The rows to pair them with. By default the rows of `X` are paired with each other, and each
        pair is given once, with ``i < j``.
    radius : float
        The largest distance, which is included. With 0, the pairs are the copies.
    metric : str, default "euclidean"
        One of those that `cdist` lists. SciPy's other metrics and functions are not taken.
    backend : {"auto", "numpy", "cupy"}, default "auto"
        Where to compute. "auto" takes the GPU for data that is on it, and for large jobs.
    **options
        `p` for "minkowski".

    Returns
    -------
    i, j : int64 arrays of shape (pairs,)
        Row numbers in `X` and in `Y`, sorted by `i` and then by `j`.
    distances : float64 array of shape (pairs,)
        A pair is listed exactly when this number is at most `radius`. All three are the same kind
        of array as `X`.

    Raises
    ------
    MemoryError
        If the pairs would not fit in the memory budget. The message estimates their number.

    See Also
    --------
    deduplicate : One row for each group of near copies, however many pairs they make.
    nearest : A fixed number of neighbours for each row.

    Examples
    --------
    >>> from gpuclust import pairs_within
    >>> i, j, distances = pairs_within([[0], [1], [5], [3]], radius=2)
    >>> i.tolist(), j.tolist(), distances.tolist()
    ([0, 1, 2], [1, 3, 3], [1.0, 2.0, 2.0])
    """
    radius = check_radius(radius)
    rows = read_rows([X] if Y is None else [X, Y], metric, options)
    batch_shape(rows.X, rows.Y)  # which checks their widths
    if rows.metric is None:
        raise ValueError(f"pairs_within takes the metrics {', '.join(NAMES)}, and no option but p.")
    n = len(rows.X)
    all_pairs = n * (n - 1) // 2 if Y is None else n * len(rows.Y)
    with running_on(backend, rows.X, rows.work(all_pairs), rows.Y.nbytes) as xp:
        prepared = rows.prepared(xp)
        search = RadiusSearch(prepared, radius)
        x_rows = prepared.sides[0]
        y_rows = None if Y is None else prepared.sides[1]
        most = memory.budget(xp, _PAIR_BYTES * all_pairs) // _PAIR_BYTES
        expected, at_least = search.estimate(x_rows, y_rows, all_pairs, most)
        found = search.pairs(x_rows, y_rows, most) if at_least <= most else None
        if found is None:
            raise _too_many(expected, most, radius)
        return like(found.i, X), like(found.j, X), like(found.distances, X)


def check_radius(radius: object) -> float:
    if isinstance(radius, bool) or not isinstance(radius, Real) or not float(radius) >= 0:
        raise ValueError(f"radius must be a number of at least 0; got {radius!r}.")
    return float(radius)


def _too_many(expected: float, most: int, radius: float) -> MemoryError:
    count = max(int(float(f"{expected:.2g}")), most)
    rough = "About" if count > most else "More than"
    return MemoryError(
        f"{rough} {count:,} pairs lie within a radius of {radius:g}. Listing them needs "
        f"{memory.describe(_PAIR_BYTES * count)}, and the memory budget holds {most:,} pairs. "
        "Use a smaller radius, or deduplicate or nearest, whose results are linear in the rows."
    )


class RadiusSearch:
    """Searches within one radius, among some prepared rows or any subsets of them.

    A `Y` of None stands for the pairs i < j within X.
    """

    def __init__(self, prepared: PreparedRows, radius: float) -> None:
        sides, metric, extent = prepared
        self._xp = namespace(sides[0])
        self._metric = metric
        self._radius = radius
        self._limit = _largest_rank(metric, sides[0].shape[1], radius * (1 + _FINISH_ERROR))
        is_sparse = isinstance(sides[0], kernels.SparseRows)  # which have a screen of their own
        self._frame = extent.frame(self._xp) if metric.squares and not is_sparse else None

    def pairs(self, X: Array, Y: Array | None, most: int) -> Pairs | None:
        """The pairs within the radius, or None if there are more than `most`."""
        columns = X if Y is None else Y
        if Y is X:  # the kernels would take it for a search within X
            columns = X[:]
        if prunes_within(X, columns, self._metric, self._limit):
            keys = self._keys_by_boxes(X, Y, most)
        else:
            keys = kernels.pairs_up_to(X, columns, self._metric, self._limit, most, self._frame)
        if keys is None:
            return None
        keys.sort()
        return self._measured(X, columns, keys)

    def _keys_by_boxes(self, X: Array, Y: Array | None, most: int) -> Array | None:
        """Search in k-d order, and give the pairs their own row numbers back."""
        xp = self._xp
        x_order = kd_order(self._metric.coordinates_of(X))
        y_order = x_order if Y is None else kd_order(self._metric.coordinates_of(Y))
        x_rows = X.take(x_order, axis=0)
        y_rows = x_rows if Y is None else Y.take(y_order, axis=0)
        keys = kernels.nearby_pairs_up_to(x_rows, y_rows, self._metric, self._limit, most)
        if keys is None:
            return None

        def rename(start: int, stop: int) -> None:
            x_places, y_places = kernels.pair_rows(keys[start:stop])
            i = x_order.take(x_places)
            j = y_order.take(y_places)
            if Y is None:
                i, j = xp.minimum(i, j), xp.maximum(i, j)
            keys[start:stop] = kernels.pair_key(i, j)

        _in_parts(rename, keys)
        return keys

    def _measured(self, X: Array, Y: Array, keys: Array) -> Pairs:
        """The pairs with these keys, less any that the limit's allowance for rounding let in."""
        xp = self._xp
        found = Pairs(xp.empty_like(keys), keys, xp.empty(len(keys)))  # j replaces the keys

        def measure(start: int, stop: int) -> None:
            i, j = kernels.pair_rows(keys[start:stop])
            found.i[start:stop] = i
            found.j[start:stop] = j
            found.distances[start:stop] = self._distances(X, Y, i, j)

        _in_parts(measure, keys)
        is_within = found.distances <= self._radius
        return found if all_true(is_within) else Pairs(*(field[is_within] for field in found))

    def _distances(self, X: Array, Y: Array, i: Array, j: Array) -> Array:
        metric = self._metric
        ranks = kernels.pairs(X, Y, metric, i, j[:, None])[:, 0]
        return metric.finish(self._xp, ranks, X.shape[1], metric.power)

    def estimate(self, X: Array, Y: Array | None, all_pairs: int, most: int) -> tuple[float, float]:
        """About how many pairs there are, and how many almost surely. If all would fit, 0 and 0."""
        if all_pairs <= most:
            return 0, 0
        columns = X if Y is None else Y
        sampled = min(_HITS_AT_THE_BUDGET * all_pairs // max(most, 1), all_pairs, _MOST_SAMPLED)
        random = np.random.default_rng(0)
        hits = 0
        for tile in memory.tiles(self._xp, _PAIR_BYTES, sampled):
            size = tile.stop - tile.start
            i = random.integers(len(X), size=size)
            j = random.integers(len(columns) - (Y is None), size=size)
            if Y is None:
                j += j >= i  # any row but i
            distances = self._distances(X, columns, move(i, self._xp), move(j, self._xp))
            hits += int((distances <= self._radius).astype("int32").sum())
        pairs_per_hit = all_pairs / sampled
        return hits * pairs_per_hit, (hits - _SIGMAS * hits**0.5) * pairs_per_hit


def _in_parts(task: Callable[[int, int], None], keys: Array) -> None:
    """`task(start, stop)` over the keys: on the host on all threads, in cache-sized parts."""
    xp = namespace(keys)
    tiles = memory.tiles(xp, _PAIR_BYTES, len(keys), host_bytes=_PART_BYTES)
    parts = [range(tile.start, tile.stop) for tile in tiles]
    if xp is np and parts:
        threads.run_calling_kernels(task, parts)
    else:
        for part in parts:
            task(part.start, part.stop)


def _largest_rank(metric: Metric, d: int, radius: float) -> float:
    """The largest rank whose distance is at most `radius`.

    A metric's `finish` need have no inverse, but it never falls. So this bisects the floats, which
    are in the same order as their bits.
    """

    def as_float(bits: int) -> np.float64:
        return np.int64(bits).view(np.float64)

    def distance(bits: int) -> float:
        return float(metric.finish(np, as_float(bits), d, metric.power))

    with np.errstate(all="ignore"):
        within = bisect_right(range(_INFINITY_BITS), radius, key=distance)
    return float(as_float(within - 1)) if within else -inf
