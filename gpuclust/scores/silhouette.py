"""The silhouette, from each row's mean distance to each cluster, a slab of rows at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, like, move, namespace, to_host
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.backend.settings import check_count
from gpuclust.data.checks import as_rows, refuse_non_finite
from gpuclust.distance.handoff import scipy_distances
from gpuclust.distance.prepare import prepared
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.metrics import Metric, find_metric
from gpuclust.kernels.records import Groups
from gpuclust.scores.labelling import as_random, scored_labels

_LEAST_SAMPLED = 5  # rows of each cluster, so that a small one still has a width


@beside_the_data
def silhouette_samples(
    X: Any, labels: Any, *, metric: Any = "euclidean", backend: str = "auto", **options: Any
) -> Any:
    """The exact silhouette of each row, with no distance matrix.

    It is (b - a) / max(a, b), where a is the row's mean distance to the rest of its cluster and b
    that to the nearest other cluster. A row alone in its cluster has 0.

    Parameters
    ----------
    X : array of shape (n, d), or (n, n) if `metric` is "precomputed"
    labels : array of shape (n,)
        Numbers or text, with 2 to n - 1 different values.
    metric : str or callable
        As for `cdist`, with its `options`.
    backend : {"auto", "numpy", "cupy"}

    Returns
    -------
    float64 array of shape (n,)
    """
    rows = as_rows(X)
    codes, _ = scored_labels(labels, len(rows))
    return like(widths(rows, codes, np.arange(len(rows)), metric, options, backend), X)


@beside_the_data
def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    backend: str = "auto",
    **options: Any,
) -> float:
    """The mean of `silhouette_samples`, whose parameters it shares.

    Parameters
    ----------
    sample_size : int, optional
        Estimate the score among about this many rows. Each cluster gives its share of them, but
        at least five if it has five, and counts in the mean by its true size.
    random_state : int, numpy.random.RandomState or None
    """
    rows = as_rows(X)
    codes, sizes = scored_labels(labels, len(rows))
    most = len(rows) if sample_size is None else check_count("sample_size", sample_size)
    chosen = sample_by_cluster(codes, most, random_state)
    found = to_host(widths(rows, codes, chosen, metric, options, backend))
    return mean_width(found, codes[chosen], sizes)


def mean_width(found: np.ndarray, codes: np.ndarray, sizes: np.ndarray) -> float:
    """The mean of some rows' silhouettes, with each cluster counted by its whole size."""
    return float(np.average(np.bincount(codes, found) / np.bincount(codes), weights=sizes))


def sample_by_cluster(codes: np.ndarray, most: int, random_state: Any) -> np.ndarray:
    """About `most` row numbers, in order, with some from every cluster."""
    n, sizes = len(codes), np.bincount(codes)
    if n <= most:
        return np.arange(n)
    quotas = np.minimum(np.maximum(np.rint(sizes * (most / n)), _LEAST_SAMPLED), sizes)
    draw = np.random.default_rng(as_random(random_state).randint(2**31)).choice
    clusters = np.split(_by_cluster(codes), sizes.cumsum()[:-1])
    drawn = [
        draw(own, int(quota), replace=False) for own, quota in zip(clusters, quotas, strict=True)
    ]
    return np.sort(np.concatenate(drawn))


def widths(
    X: Array,
    codes: np.ndarray,
    chosen: np.ndarray,
    name: Any,
    options: dict[str, Any],
    backend: str,
) -> Array:
    """The silhouettes of the `chosen` rows among themselves. Every cluster has one of them."""
    codes, metric = codes[chosen], find_metric(name, options)
    sizes, members = np.bincount(codes), chosen[_by_cluster(codes)]
    if metric is None:
        between = _given(X) if name == "precomputed" else _in_scipy(to_host(X), name, options)

        def means(slab: slice) -> np.ndarray:
            distances = between(chosen[slab], members)
            return (np.add.reduceat(distances, sizes.cumsum() - sizes, axis=1) / sizes).T

        return _from_means(means, codes, sizes, len(members))
    with running_on(backend, X, len(chosen) ** 2 * X.shape[1]) as xp:
        (rows,), _ = prepared([X], metric, xp)
        rows = rows if len(chosen) == len(rows) else rows[move(chosen, xp)]
        pooled = _pooled(rows.astype("float64", copy=False), metric, codes, sizes)
        return _from_means(pooled, move(codes, xp), move(sizes, xp), len(sizes))


def _by_cluster(codes: np.ndarray) -> np.ndarray:
    # NumPy sorts narrow integers in linear time.
    return np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")


def _from_means(means: Callable[[slice], Array], codes: Array, sizes: Array, width: int) -> Array:
    """`means(slab)` is (k, rows), takes `width` numbers per row, and counts each row's own 0."""
    xp = namespace(codes)
    out = xp.empty(len(codes))
    for slab in memory.slabs(xp, 24 * width + 96, len(codes)):
        table, own = means(slab), codes[slab]
        place, size = xp.arange(len(own)), sizes[own]
        a = table[own, place] * (size / xp.maximum(size - 1, 1))
        table[own, place] = xp.inf
        b = table.min(axis=0)
        larger = xp.maximum(a, b)
        out[slab] = xp.where(size > 1, b - a, 0.0) / xp.where(larger > 0, larger, 1.0)
    return out


def _pooled(
    X: Array, metric: Metric, codes: np.ndarray, sizes: np.ndarray
) -> Callable[[slice], Array]:
    """Average linkage between the clusters and single rows."""
    xp, n = namespace(X), len(X)
    fields = _by_cluster(codes), np.repeat(1 / sizes, sizes), sizes.cumsum() - sizes, sizes
    clusters = Groups(*(move(field, xp) for field in fields))
    singles = Groups(xp.arange(n), xp.ones(n), xp.arange(n), xp.ones(n, dtype="int64"))
    average = LINKAGES["average"]
    return lambda slab: kernels.group_fill(X, metric, average, clusters, singles.take(slab))


_Between = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _given(distances: Array) -> _Between:
    matrix = to_host(distances)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"Precomputed distances must be a square matrix; got {matrix.shape}.")
    if not np.isfinite([matrix.min(), matrix.max()]).all():
        refuse_non_finite(matrix, "X")
    if matrix.min() < 0 or matrix.diagonal().max() > 100 * np.finfo(matrix.dtype).eps:
        raise ValueError("Precomputed distances must be zero on the diagonal, and never negative.")
    return lambda rows, columns: matrix[np.ix_(rows, columns)].astype("float64", copy=False)


def _in_scipy(X: np.ndarray, name: Any, options: dict[str, Any]) -> _Between:
    refuse_non_finite(X, "X")
    X = X.astype("float64", copy=False)
    # SciPy would estimate these afresh from each slab.
    if name == "seuclidean" and "V" not in options:
        options = options | {"V": X.var(axis=0, ddof=1)}
    if name == "mahalanobis" and "VI" not in options:
        options = options | {"VI": np.linalg.inv(np.atleast_2d(np.cov(X.T)))}

    def between(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        distances = scipy_distances(X[rows], X[columns], name, options)
        if len(bad := np.argwhere(~np.isfinite(distances))):
            pair = f"rows {rows[bad[0, 0]]} and {columns[bad[0, 1]]}"
            raise ValueError(f"The metric {name!r} gives no finite distance between {pair}.")
        return distances

    return between
