"""What a fit minimises: how rows are labelled, and what the centre of a cluster is."""

from copy import copy
from functools import cached_property

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, namespace
from gpuclust.data.extent import extent_of
from gpuclust.data.sources import ArraySource, Block, Place, RowSource
from gpuclust.formulas.metrics import CITYBLOCK, SQEUCLIDEAN, Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels import SparseRows
from gpuclust.kernels.portable.sums import sum_by_label
from gpuclust.kernels.records import Points
from gpuclust.kmeans.medians import medians
from gpuclust.kmeans.sums import Grids, Sums, grids_for


class Geometry:
    """Squared Euclidean distance, about means. Centres are float64 arrays (..., k, d)."""

    metric: Metric = SQEUCLIDEAN  # between prepared rows and `compared` centres
    cost = 1.0  # of a unit of that metric, in `inertia_`
    from_sums = True  # whether a centre follows from its cluster's sum

    def prepared(self, source: RowSource) -> RowSource:
        return source

    def compared(self, centres: Array) -> Array:
        """Stored centres as rows are compared with them."""
        return centres

    def placed(self, means: Array, fallback: Array) -> Array:
        """The best centres for clusters of these means."""
        return means

    def blur(self, dtype: np.dtype) -> float:
        """How far a row can be from a centre that was stored from it."""
        return 0.0

    def centres(self, space: "Space", sums: Sums, old: Array) -> Array:
        """The best centres for the labels that the blocks hold, as they will be stored."""
        return sums.means(space.dtype)

    def labels(self, block: Block, centres: Array, sizes: Array | None, frame: Frame) -> Array:
        return kernels.nearest_centre(block.X, centres, frame, block.state.packed, sizes)

    def scatter(self, block: Block, labels: Array, centres: Array) -> Array:
        """Each cluster's weighted sum of the metric, (s, k)."""
        return kernels.scatter(block.X, block.weights, labels, centres)

    def distances(self, block: Block, labels: Array, centres: Array) -> Array:
        """Each row's deciding value to its centre in one set."""
        rows = namespace(labels).arange(len(labels))
        if isinstance(block.X, SparseRows):
            return kernels.own_squares(block.X, centres, rows, labels)
        return kernels.pairs(block.X, centres, self.metric, rows, labels[:, None])[:, 0]


class Spherical(Geometry):
    """Cosine distance, which between unit vectors is half the squared distance."""

    cost = 0.5

    def prepared(self, source: RowSource) -> RowSource:
        source.extent.check_power(2)
        return source.converted(_unit_rows)

    def compared(self, centres: Array) -> Array:
        norms = _norms(centres)
        return centres / (norms + (norms == 0))

    def centres(self, space: "Space", sums: Sums, old: Array) -> Array:
        return space.stored(self.placed(sums.means(), old))

    def blur(self, dtype: np.dtype) -> float:
        return float(8 * np.finfo(dtype).eps) ** 2

    def placed(self, means: Array, fallback: Array) -> Array:
        """Where the rows cancel out, every direction is as good as the old one."""
        cancel = (means == 0).all(axis=-1, keepdims=True)
        return self.compared(namespace(means).where(cancel, fallback, means))


def _norms(rows: Array) -> Array:
    """(..., 1), summed in column order so that every backend gets the same bits."""
    if isinstance(rows, SparseRows):
        return np.sqrt(rows.squares)[:, None]
    xp, flat = namespace(rows), rows.reshape(-1, rows.shape[-1])
    origin, to_origin = xp.zeros((1, flat.shape[1])), xp.zeros((len(flat), 1), "int32")
    squares = kernels.pairs(flat, origin, SQEUCLIDEAN, xp.arange(len(flat)), to_origin)
    return xp.sqrt(squares).reshape(*rows.shape[:-1], 1)


def _unit_rows(X: Array, place: Place | None) -> Array:
    norms = _norms(X)
    if place and bool((short := norms < 1e-140).any()):
        raise ValueError(
            f"Row {place.row + int(short.argmax())} of {place.name} is all zeros, or too near "
            "that, so its cosine distance is undefined. Remove it or use another metric."
        )
    return X / norms


class Manhattan(Geometry):
    """Cityblock distance, about medians."""

    metric, from_sums = CITYBLOCK, False

    def centres(self, space: "Space", sums: Sums, old: Array) -> Array:
        return space.stored(medians(space.source, old))

    def labels(self, block: Block, centres: Array, sizes: Array | None, frame: Frame) -> Array:
        counts = [centres.shape[1]] * len(centres) if sizes is None else sizes.tolist()
        sets = (Points(own[:k]) for own, k in zip(centres, counts, strict=True))
        found = [
            kernels.best_columns(Points(block.X), own, self.metric, 1)[0][:, 0] for own in sets
        ]
        return namespace(centres).stack(found)

    def scatter(self, block: Block, labels: Array, centres: Array) -> Array:
        weights, k = 1 if block.weights is None else block.weights, centres.shape[1]
        costs = (
            self.distances(block, *pair) * weights for pair in zip(labels, centres, strict=True)
        )
        return namespace(centres).stack(
            [sum_by_label(cost, own, k) for cost, own in zip(costs, labels, strict=True)]
        )


GEOMETRIES = {"euclidean": Geometry(), "cosine": Spherical(), "cityblock": Manhattan()}


class Space:
    """Prepared rows under a geometry, in a frame that also holds any given centres."""

    def __init__(self, source: RowSource, metric: str, centres: np.ndarray | None = None) -> None:
        if centres is not None and centres.shape[-1] != source.shape[1]:
            widths = f"{source.shape[1]} columns, but the centres have {centres.shape[-1]}"
            raise ValueError(f"X has {widths}.")
        self.geometry, self.dtype, self.xp = GEOMETRIES[metric], source.dtype, source.xp
        self.source = self.geometry.prepared(source)
        self.extent, also = self.source.extent, None
        self.extent.check_power(2)
        if metric == "cosine":
            also = extent_of(np.ones((2, source.shape[1])) * [[-1], [1]])
        elif centres is not None:
            also = extent_of(centres, "The centres")
            also.check_power(2)
        self.frame = self.extent.frame(self.xp, also)

    @cached_property
    def origin(self) -> np.ndarray:
        """That of the frame, on the host."""
        return self.extent.mean

    @cached_property
    def _box(self) -> Array:
        return self.on_device(self.extent.figures[:2])

    @cached_property
    def grids(self) -> Grids:
        return grids_for(self.source, self.extent)

    def stored(self, centres: Array) -> Array:
        """Centres rounded as they will be stored."""
        return centres.astype(self.dtype, copy=False).astype("float64", copy=False)

    def clipped(self, centres: Array) -> Array:
        """Centres brought inside the rows' bounding box, and so inside the frame."""
        return self.xp.minimum(self.xp.maximum(centres, self._box[0]), self._box[1])

    def pack(self) -> None:
        """Let the kernels keep a packed copy of each block, where that fits."""
        if self.source.resident:
            self.source.each(_pack, self.frame)

    def of_rows(self, X: Array, weights: np.ndarray | None) -> "Space":
        """The same space over some of its rows, in memory."""
        part = copy(self)
        part.source = ArraySource(X, weights)
        vars(part).pop("grids", None)
        return part

    def seeds_at(self, rows: Array) -> Array:
        return self.stored(self.source.take(rows))

    def on_device(self, array: np.ndarray) -> Array:
        return move(array, self.xp)


def _pack(block: Block, frame: Frame) -> None:
    n, d = block.X.shape
    if not isinstance(block.X, SparseRows) and memory.is_free(block.xp, 8 * n * (d + 1)):
        block.state.packed = kernels.pack(block.X, frame)
