"""The rows as a fit sees them."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from math import prod

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, cast, move, rounded_to
from gpuclust.data.extent import Extent, extent_of, extents_of
from gpuclust.data.sources import ArraySource, Block, RowSource
from gpuclust.formulas.rounding import Frame
from gpuclust.kmeans.geometry import GEOMETRIES
from gpuclust.kmeans.sums import Grids, grids_for
from gpuclust.kmeans.zero_rows import filled_in, find_zero_rows, weightless


class Space:
    """A row source prepared for a metric, with its range and its frame.

    Kernels bound their rounding errors by assuming that rows and centres lie in the frame. So
    `centres` must be given if they may lie outside the rows' bounding box, as a user's may.
    """

    def __init__(self, source: RowSource, metric: str, centres: np.ndarray | None = None) -> None:
        if centres is not None and centres.shape[-1] != source.shape[1]:
            raise ValueError(
                f"X has {source.shape[1]} columns, but the centres have {centres.shape[-1]}."
            )
        self.geometry = GEOMETRIES[metric]
        self.dtype = source.dtype  # in which centres are stored
        self.xp = source.xp
        prepared = self.geometry.prepared(source)
        # The numbers of the rows that the metric cannot compare, which get weight 0.
        self.zero_rows = find_zero_rows(source, self.geometry)
        self.source = weightless(prepared, self.zero_rows, self.geometry)
        self.extent = self.source.extent
        self.extent.check_power(2)
        self.frame = self.extent.frame(self.xp, self._extent_of_centres(centres))

    def _extent_of_centres(self, centres: np.ndarray | None) -> Extent | None:
        """Where centres may lie, if that can be outside the rows' bounding box."""
        if self.geometry.on_sphere:
            ones = np.ones(self.source.shape[1])
            return extent_of(np.array([-ones, ones]))
        if centres is None:
            return None
        extent = (extents_of if self.source.stack else extent_of)(centres, "The centres")
        extent.check_power(2)
        return extent

    @property
    def kind(self) -> str:
        """A name that is the same for all spaces on which the same kernels are launched."""
        weighting = "unweighted" if self.source.weights is None else "weighted"
        layout = "stacks" if self.source.stack else "rows"
        return f"{weighting} {self.geometry.distance.name} {layout}"

    @property
    def has_plain_means(self) -> bool:
        """Whether the rows are dense, and each centre is just the mean of its cluster."""
        geometry = self.geometry
        return geometry.from_sums and not geometry.on_sphere and not self.source.sparse

    @property
    def unit(self) -> float:
        """The factor that puts a deciding value in the frame, where its square cannot overflow."""
        return self.frame.scale**2 if self.geometry.from_sums else self.frame.scale

    @cached_property
    def box(self) -> Array:
        """The rows' lowest and highest coordinates: (2, d), or for a stack (s, 2, d)."""
        return self.on_device(np.ascontiguousarray(self.extent.figures[:2].swapaxes(0, -2)))

    @cached_property
    def grids(self) -> Grids:
        """The grids on which these rows add up exactly."""
        return grids_for(self.source, self.extent)

    def check_enough_directions(self, k: int) -> None:
        """Refuse more clusters than there are rows that count, once zero rows do not."""
        weights = self.source.weights
        if len(self.zero_rows) and weights is not None and (n := np.count_nonzero(weights)) < k:
            metric = self.geometry.distance
            raise ValueError(
                f"Too few rows: n_samples={n} should be >= n_clusters={k}. Under the "
                f"{metric.name} metric, rows that are {metric.undefined_for} do not count, and X "
                f"has {len(self.zero_rows):,}."
            )

    def per_row(self, step: Callable[..., Array], *args: object, if_zero: float) -> Array:
        """A step's results for all rows, with `if_zero` for the `zero_rows`."""
        if len(self.zero_rows):
            return self.source.rows_of(filled_in, if_zero, step, *args)
        return self.source.rows_of(step, *args)

    def stored(self, centres: Array) -> Array:
        """Centres in float64, but rounded as they will be stored."""
        return rounded_to(centres, self.dtype)

    def clipped(self, centres: Array) -> Array:
        """Centres brought inside the rows' bounding box, and so inside the frame."""
        lowest, highest = self.box
        return self.xp.minimum(self.xp.maximum(centres, lowest), highest)

    def pack(self) -> None:
        """Keep a copy of each block in the layout that labels fastest, if there is memory."""
        if self.source.resident:
            self.source.each(_pack, self.frame)

    def of_rows(self, X: Array, weights: np.ndarray | None) -> "Space":
        """The same space over some of its rows, in memory on either side."""
        part = copy(self)
        part.source = ArraySource(X, weights)
        part.zero_rows = self.zero_rows[:0]
        part.xp = part.source.xp
        part.frame = Frame(part.on_device(self.frame.origin), self.frame.scale)
        vars(part).pop("box", None)
        vars(part).pop("grids", None)  # they depend on the weights and on the number of rows
        return part

    def seeds_at(self, rows: Array) -> Array:
        """Centres that lie on the listed rows."""
        return cast(self.source.take(rows), "float64")

    def on_device(self, array: np.ndarray) -> Array:
        """A host array, on the side where the rows are."""
        return move(array, self.xp)


def _pack(block: Block, frame: Frame) -> None:
    *rows, d = block.X.shape
    if memory.is_free(block.xp, 8 * prod(rows) * (d + 1)):
        block.state.packed = kernels.pack(block.X, frame)
