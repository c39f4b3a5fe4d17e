"""What a label and a centre are under a metric. Centres are float64 arrays (s, k, d)."""

from math import prod
from typing import TYPE_CHECKING

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, known_all_false, move, namespace
from gpuclust.data.sources import Block, Place, RowSource, dense_rows
from gpuclust.data.stacks import as_one_problem
from gpuclust.distance.unit import centred_rows, lacks_direction, unit_or_zero_rows
from gpuclust.formulas.metrics import CITYBLOCK, CORRELATION, COSINE, EUCLIDEAN, SQEUCLIDEAN, Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.records import KnownLabels, Points
from gpuclust.kmeans.medians import medians
from gpuclust.kmeans.sums import Sums

if TYPE_CHECKING:
    from gpuclust.kmeans.space import Space


class Geometry:
    """Centres are means, and the cost is the squared distance. Other metrics change some steps."""

    keeps_sparse = True  # whether sparse rows are still so once they are `prepared`

    def __init__(self, distance: Metric) -> None:
        self.distance = distance  # the user's metric
        self.from_sums = distance.squares  # whether a centre follows from its cluster's sum
        self.on_sphere = distance.unit_length  # whether rows and centres have unit length
        # What kernels compute between `prepared` rows and `compared` centres: the deciding value.
        # Euclidean, cosine and correlation share one, and so share their compiled code.
        self.metric = SQEUCLIDEAN if distance.squares else distance
        # The factor from deciding values to `inertia_`: a half on the sphere, and otherwise 1.
        self.cost = distance.finish(np, 1.0, 1, distance.power) if distance.linear else 1.0

    def __reduce__(self) -> tuple[object, ...]:
        """A worker looks it up by name, as a metric's formulas do not pickle."""
        return _named, (self.distance.name,)

    def prepared(self, source: RowSource) -> RowSource:
        """The rows as they are compared with centres."""
        return source

    def lacks_direction(self, X: Array) -> Array:
        """On the sphere, whether the metric cannot compare each row, stored or `prepared`."""
        return lacks_direction(X)

    def any_direction(self, xp: Namespace, d: int) -> Array:
        """On the sphere, a row (d,) that the metric can compare."""
        return xp.ones(d)

    def compared(self, centres: Array) -> Array:
        """Stored centres as they are compared with rows."""
        return centres

    def placed(self, means: Array, fallback: Array) -> Array:
        """The best centres for clusters with these means, or `fallback` where all are as good."""
        return means

    def storage_error(self, dtype: np.dtype) -> float:
        """The largest deciding value between a row and a centre put on it, due to rounding."""
        return 0.0

    def best_centres(self, space: "Space", sums: Sums, old: Array) -> Array:
        """The best centres for the labels that the blocks hold, as they will be stored."""
        return sums.means(space.dtype, space.grids.refined)

    def labels(
        self,
        block: Block,
        centres: Array,
        sizes: Array | None,
        frame: Frame,
        known: KnownLabels | None = None,
    ) -> Array:
        """Each row's nearest centre among the first `sizes` of each set, (s, n)."""
        return kernels.nearest_centre(block.X, centres, frame, block.state.packed, sizes, known)

    def distances(self, block: Block, labels: Array, centres: Array) -> Array:
        """Each row's deciding value to the centre of its label, (s, n)."""
        rows, clusters, centres = as_one_problem(block, labels, centres)
        return kernels.own_distances(rows.X, centres, clusters, self.metric).reshape(labels.shape)

    def scatter(self, block: Block, labels: Array, centres: Array) -> Array:
        """Each cluster's weighted sum of those values, (s, k)."""
        rows, clusters, centres = as_one_problem(block, labels, centres)
        return kernels.scatter(rows.X, rows.weights, clusters, centres).reshape(len(labels), -1)


class Spherical(Geometry):
    """Cosine distance, which between unit vectors is half the squared distance."""

    def prepared(self, source: RowSource) -> RowSource:
        source.extent.check_power(2)
        return source.converted(_unit_rows)

    def compared(self, centres: Array) -> Array:
        """Normalised again, as rounding for storage leaves a centre a little off the sphere."""
        norms = kernels.row_norms(centres)
        return centres / namespace(centres).where(norms == 0, 1.0, norms)

    def placed(self, means: Array, fallback: Array) -> Array:
        """The means' directions. Rows that cancel out have none, and get that of `fallback`."""
        norms = kernels.row_norms(means)
        cancel = norms == 0
        if known_all_false(cancel):
            return means / norms
        return self.compared(namespace(means).where(cancel, fallback, means))

    def storage_error(self, dtype: np.dtype) -> float:
        return float(8 * np.finfo(dtype).eps) ** 2

    def best_centres(self, space: "Space", sums: Sums, old: Array) -> Array:
        return space.stored(self.placed(sums.means(refined=space.grids.refined), old))


def _unit_rows(X: Array, _place: Place | None) -> Array:
    return unit_or_zero_rows(X)


class Correlation(Spherical):
    """Correlation distance, which is the cosine distance between rows less their own means."""

    keeps_sparse = False

    def prepared(self, source: RowSource) -> RowSource:
        source.extent.check_power(2)
        return source.dense().converted(_centred_unit_rows)

    def lacks_direction(self, X: Array) -> Array:
        """Stored rows may be sparse, or too many to centre at once."""
        line_bytes = 24 * prod(X.shape[1:])
        lacks = [
            lacks_direction(centred_rows(dense_rows(X[slab])))
            for slab in memory.slabs(namespace(X), line_bytes, len(X))
        ]
        return namespace(lacks[0]).concatenate(lacks)

    def any_direction(self, xp: Namespace, d: int) -> Array:
        return move(np.eye(1, d)[0], xp)

    def compared(self, centres: Array) -> Array:
        return super().compared(centred_rows(centres))

    def placed(self, means: Array, fallback: Array) -> Array:
        """Momentum and rounding leave centres whose own mean is not 0."""
        cancel = lacks_direction(centred_rows(means))[..., None]
        return self.compared(namespace(means).where(cancel, fallback, means))


def _centred_unit_rows(X: Array, _place: Place | None) -> Array:
    return unit_or_zero_rows(centred_rows(X))


class Manhattan(Geometry):
    """Cityblock distance, for which the best centre is the median of each column."""

    def best_centres(self, space: "Space", sums: Sums, old: Array) -> Array:
        return space.stored(medians(space.source, old))

    def labels(
        self,
        block: Block,
        centres: Array,
        sizes: Array | None,
        frame: Frame,
        known: KnownLabels | None = None,
    ) -> Array:
        if block.X.ndim == 3:  # the nearest centre other than that of a label which no centre has
            assert sizes is not None  # only a `Batch` labels a stack
            no_labels = block.xp.full(block.X.shape[:2], -1, "int32")
            return kernels.second_nearest(block.X, centres, sizes, no_labels, self.metric)[0]
        sets, k, _ = centres.shape
        labels = block.xp.empty((sets, len(block.X)), "int32")
        for s, size in enumerate([k] * sets if sizes is None else sizes.tolist()):
            index, _ = kernels.best_columns(
                Points(block.X), Points(centres[s, :size]), self.metric, 1
            )
            labels[s] = index[:, 0]
        return labels

    def scatter(self, block: Block, labels: Array, centres: Array) -> Array:
        costs = weighted(block, self.distances(block, labels, centres))
        return kernels.sum_by_label(costs, labels, centres.shape[1])


GEOMETRIES = {
    geometry.distance.name: geometry
    for geometry in (
        Geometry(EUCLIDEAN),
        Spherical(COSINE),
        Correlation(CORRELATION),
        Manhattan(CITYBLOCK),
    )
}
# The others take medians, which need dense rows in one array, and cannot learn from mini-batches.
METRICS_WITH_MEANS = tuple(name for name, geometry in GEOMETRIES.items() if geometry.from_sums)


def _named(name: str) -> Geometry:
    return GEOMETRIES[name]


def weighted(block: Block, values: Array) -> Array:
    """Values (..., n) of a block's rows, times the rows' weights."""
    return values if block.weights is None else values * block.weights
