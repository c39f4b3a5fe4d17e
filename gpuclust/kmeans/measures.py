"""How far rows are from fitted centres, which are float64 host arrays (k, d)."""

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, to_host
from gpuclust.data.sources import ArraySource, Block, RowSource
from gpuclust.distance.matrices import cdist
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels import SparseRows
from gpuclust.kmeans.fit import assign, scatter_about
from gpuclust.kmeans.space import GEOMETRIES, Geometry, Space
from gpuclust.kmeans.sums import Grids, Sums, grids_for, moved_sums


def all_distances(source: RowSource, centres: np.ndarray, metric: str) -> Array:
    """(n, k). They go to the host as they are made, unless the rows all lie on the device."""
    source.extent.check_power(2)
    return source.rows_of(_all_distances, centres, metric, source.dtype, source.resident)


def _all_distances(
    block: Block, centres: np.ndarray, metric: str, dtype: np.dtype, stay: bool
) -> Array:
    if isinstance(block.X, SparseRows):
        space = Space(ArraySource(block.X), metric, centres)
        (squares,) = space.source.map(_sparse_squares, space.geometry.compared(centres))
        return _finished(squares, metric).astype(dtype, copy=False)
    narrow = centres.astype(dtype, copy=False)
    centres = narrow if (narrow == centres).all() else centres
    found = cdist(block.X, centres, metric, backend="numpy" if block.xp is np else "cupy")
    found = found.astype(dtype, copy=False)
    return found if stay else to_host(found)


def _sparse_squares(block: Block, centres: np.ndarray) -> np.ndarray:
    return kernels.all_squares(block.X, centres)


def _finished(values: Array, metric: str) -> Array:
    """Deciding values as distances."""
    return values**0.5 if metric == "euclidean" else values * GEOMETRIES[metric].cost


def own_distances(source: RowSource, centres: np.ndarray, metric: str) -> Array:
    """Each row's distance to its nearest centre."""
    space = Space(source, metric, centres)
    compared = space.geometry.compared(space.on_device(centres))
    args = space.geometry, compared, space.frame, metric, source.dtype
    return space.source.rows_of(_own_distances, *args)


def _own_distances(
    block: Block, geometry: Geometry, centres: Array, frame: Frame, metric: str, dtype: np.dtype
) -> Array:
    (labels,) = geometry.labels(block, centres[None], None, frame)
    return _finished(geometry.distances(block, labels, centres), metric).astype(dtype)


def squares_at(source: RowSource, centres: Array, metric: str) -> tuple[Array, float]:
    """WithinSS and TotalSS of the centres' clusters, with no label leaving its block."""
    source.each(_label, centres, metric)
    sums = Sums(*source.sum(_sums, len(centres), grids_for(source))[:-1])
    total = scatter_about(source, sums.pooled().means()[0, 0], weighted=True)
    return source.sum(_scatter, sums.means())[0], total


def _label(block: Block, centres: Array, metric: str) -> None:
    block.state.labels = assign(ArraySource(block.X), to_host(centres), metric)[None]


def _sums(block: Block, k: int, grids: Grids) -> tuple[Array, ...]:
    return moved_sums(block, None, block.state.labels, k, grids)


def _scatter(block: Block, means: Array) -> Array:
    return kernels.scatter(block.X, block.weights, block.state.labels, means)
