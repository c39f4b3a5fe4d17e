"""Labels, distances and sums of squares for given centres, which are float64 host arrays (k, d)."""

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, cast, move, to_host
from gpuclust.data.sources import ArraySource, Block, RowSource
from gpuclust.distance.matrices import cdist
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kmeans.geometry import GEOMETRIES, Geometry
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.sums import Grids, Sums, change_of_labels, grids_for
from gpuclust.kmeans.zero_rows import NO_CLUSTER, NO_SIMILARITY, places_of


def assign(source: RowSource, centres: np.ndarray, metric: str = "euclidean") -> Array:
    """The nearest centre of each row, or `NO_CLUSTER` for one of the `zero_rows`."""
    space, compared = _space_with(source, centres, metric)
    return space.per_row(_labels, space.geometry, compared, space.frame, if_zero=NO_CLUSTER)


def _labels(block: Block, geometry: Geometry, centres: Array, frame: Frame) -> Array:
    return geometry.labels(block, centres, None, frame)[0]


def objective(source: RowSource, centres: np.ndarray, metric: str = "euclidean") -> float:
    """The weighted sum of each row's cost at its nearest centre."""
    space, compared = _space_with(source, centres, metric)
    within = space.source.sum(_scatter_about_nearest, space.geometry, compared, space.frame)
    return float(to_host(within).sum() * space.geometry.cost)


def _scatter_about_nearest(block: Block, geometry: Geometry, centres: Array, frame: Frame) -> Array:
    return geometry.scatter(block, geometry.labels(block, centres, None, frame), centres)


def own_distances(
    source: RowSource, centres: np.ndarray, metric: str, labels: np.ndarray | None = None
) -> Array:
    """Each row's distance to its nearest centre, or else to that of its int32 label."""
    space, compared = _space_with(source, centres, metric)
    arguments = space.geometry, compared, space.frame, source.dtype, labels
    return space.per_row(_own_distances, *arguments, if_zero=NO_SIMILARITY)


def _own_distances(
    block: Block,
    geometry: Geometry,
    centres: Array,
    frame: Frame,
    dtype: np.dtype,
    given: Array | None,
) -> Array:
    if given is None:
        labels = geometry.labels(block, centres, None, frame)
    else:  # a row in `NO_CLUSTER` needs some centre, whose distance is then replaced
        own = move(given[None, block.start : block.start + len(block.X)], block.xp)
        labels = block.xp.maximum(own, 0)
    (deciding_values,) = geometry.distances(block, labels, centres)
    return _as_distances(block, deciding_values, geometry.distance, dtype)


def all_distances(source: RowSource, centres: np.ndarray, metric: str) -> Array:
    """(n, k). They go to the host as they are made, unless the rows all lie on the device."""
    source.extent.check_power(2)
    if source.sparse and GEOMETRIES[metric].keeps_sparse:
        space, compared = _space_with(source, centres, metric)
        arguments = compared[0], space.geometry.distance, source.dtype
        return space.per_row(_sparse_distances, *arguments, if_zero=NO_SIMILARITY)
    narrow = centres.astype(source.dtype)
    if (narrow == centres).all():  # the distances can then be computed in that type
        centres = narrow
    return source.dense().rows_of(_dense_distances, centres, metric, source.dtype, source.resident)


def _dense_distances(
    block: Block, centres: np.ndarray, metric: str, dtype: np.dtype, stay: bool
) -> Array:
    backend = "numpy" if block.xp is np else "cupy"
    X = kernels.widen(block.X, dtype) if kernels.is_short(block.X.dtype) else block.X
    geometry = GEOMETRIES[metric]
    zero_rows = places_of(geometry.lacks_direction(X)) if geometry.on_sphere else ()
    if len(zero_rows):  # `cdist` would refuse them
        X = X.copy()
        X[zero_rows] = cast(geometry.any_direction(block.xp, X.shape[1]), X.dtype)
    distances = cast(cdist(X, centres, metric, backend=backend), dtype)
    if len(zero_rows):
        distances[zero_rows] = NO_SIMILARITY
    return distances if stay else to_host(distances)


def _sparse_distances(block: Block, centres: np.ndarray, metric: Metric, dtype: np.dtype) -> Array:
    squares = kernels.all_squares(block.X, centres)  # type: ignore[arg-type]
    return _as_distances(block, squares, metric, dtype)


def _as_distances(block: Block, deciding_values: Array, metric: Metric, dtype: np.dtype) -> Array:
    return cast(metric.finish(block.xp, deciding_values, block.X.shape[1], metric.power), dtype)


def _space_with(source: RowSource, centres: np.ndarray, metric: str) -> tuple[Space, Array]:
    """The space of these rows and centres, and the centres as one set to compare rows with."""
    space = Space(source, metric, centres)
    return space, space.geometry.compared(space.on_device(centres[None]))


def scatter_about(source: RowSource, point: Array, weighted: bool) -> float:
    """The rows' sum of squares about one point, which is on their side."""
    return float(to_host(source.sum(_scatter_about, point, weighted)).sum())


def _scatter_about(block: Block, point: Array, weighted: bool) -> Array:
    labels = block.xp.zeros((1, len(block.X)), dtype="int32")
    weights = block.weights if weighted else None
    return kernels.scatter(block.X, weights, labels, point[None, None])


def sums_of_squares(source: RowSource, labels: Array, k: int) -> tuple[Array, float]:
    """WithinSS per cluster and TotalSS, about the means, for int32 `labels` (n,) below k.

    A row of weight 0 may be in `NO_CLUSTER`.
    """
    source.extent.check_power(2)
    source.each(_hold_labels, labels)
    return _squares_of_held_labels(source, k)


def cluster_sums(source: RowSource, labels: Array, k: int) -> Sums:
    """The exact sums of the clusters of int32 `labels` (n,), as one set."""
    source.each(_hold_labels, labels)
    return source.sum(_sums, k, grids_for(source))


def squares_at(source: RowSource, centres: Array, metric: str) -> tuple[Array, float]:
    """`sums_of_squares` for the rows' nearest centres, with no label leaving its block."""
    source.each(_hold_nearest, centres, metric)
    return _squares_of_held_labels(source, len(centres))


def _hold_labels(block: Block, labels: Array) -> None:
    block.state.labels = labels[None, block.start : block.start + len(block.X)]


def _hold_nearest(block: Block, centres: Array, metric: str) -> None:
    block.state.labels = assign(ArraySource(block.X), to_host(centres), metric)[None]


def _place_unlabelled(block: Block) -> None:
    """Kernels need a cluster for each row. One of weight 0 adds nothing to it."""
    if block.weights is not None:
        block.state.labels = block.xp.maximum(block.state.labels, 0)


def _squares_of_held_labels(source: RowSource, k: int) -> tuple[Array, float]:
    source.each(_place_unlabelled)
    sums = source.sum(_sums, k, grids_for(source))
    (within,) = source.sum(_scatter, sums.means())
    return within, scatter_about(source, sums.overall_mean(), weighted=True)


def _sums(block: Block, k: int, grids: Grids) -> Sums:
    return change_of_labels(block, None, block.state.labels, k, grids).sums


def _scatter(block: Block, means: Array) -> Array:
    return kernels.scatter(block.X, block.weights, block.state.labels, means)
