"""The one way from a user's rows and metric to what the kernels compare.

It has two steps. `read_rows` runs before a backend is chosen, and gives `CheckedRows`: one row for
each of the user's, read as the metric requires. Their `prepared` method then gives the rows, and
the metric, that the kernels take. Either step may exchange the metric for one that suits the form
of the rows, so a caller uses the metric that came with them, and never looks the name up again.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from gpuclust.backend.arrays import Array, Namespace, UserArray, cast
from gpuclust.data.checks import as_numbers, check_shape, masked_as_gaps
from gpuclust.data.extent import Extent
from gpuclust.data.mixed import Encoding, encoded
from gpuclust.data.sampling import taken
from gpuclust.distance import bits, places, prepare, sparse
from gpuclust.distance.gaps import suggesting_metrics
from gpuclust.formulas.gaps import GOWER
from gpuclust.formulas.metrics import Metric, MetricLike, find_metric
from gpuclust.kernels import SparseRows, values_per_row

# Reads X, or X and Y together, and says under which metric. Their shapes are checked afterwards.
Reader: TypeAlias = Callable[[Sequence[UserArray], Metric], tuple[list[Array], Metric]]


def _numbers(given: Sequence[UserArray]) -> list[Array]:
    with suggesting_metrics():
        return [as_numbers(side, name) for side, name in zip(given, "XY", strict=False)]


def _with_gaps(given: Sequence[UserArray], metric: Metric) -> tuple[list[Array], Metric]:
    return _numbers([masked_as_gaps(side) for side in given]), metric


# By the metric's name, where its rows are not plain `_numbers`.
_READERS: dict[str, Reader] = {
    "nan_euclidean": _with_gaps,
    "nan_sqeuclidean": _with_gaps,
    "nan_correlation": _with_gaps,
    "hamming": bits.read_flags,
    "jaccard": bits.read_flags,
}
# Likewise, where the prepared rows have other columns than the user's.
_PREPARERS = {
    "hamming of bits": bits.prepared,
    "jaccard of bits": bits.prepared,
    "haversine": places.prepared,
}


class PreparedRows(NamedTuple):
    """Rows as the kernels take them."""

    sides: list[Array]  # X, or X and Y
    metric: Metric
    extent: Extent

    def in_precision(self, dtype: DTypeLike) -> "PreparedRows":
        """With any rows of floats in this dtype."""
        sides = [cast(side, dtype) if side.dtype.kind == "f" else side for side in self.sides]
        return self._replace(sides=sides)


class CheckedRows(NamedTuple):
    """A user's rows, on the side where they were given, and how they are to be compared."""

    sides: list[Array]  # X, or X and Y
    metric: Metric | None  # None for a function, "precomputed", or what only SciPy has
    name: MetricLike  # the user's own, with its `options`
    options: Mapping[str, object]
    encoding: Encoding | None = None  # how the columns of a mixed table became numbers

    @property
    def X(self) -> Array:
        return self.sides[0]

    @property
    def Y(self) -> Array:
        """X again, if no other rows were given."""
        return self.sides[-1]

    @property
    def dtype(self) -> np.dtype:
        """That of their distances: float32 if all the rows are."""
        is_narrow = all(side.dtype == np.float32 for side in self.sides)
        return np.dtype("float32" if is_narrow else "float64")

    def work(self, pairs: int) -> int:
        """The coordinates that so many distances compare, by which a backend is chosen."""
        d = values_per_row(self.X)
        if self.metric is not None and self.metric.on_words:
            d = d // bits.WORD_BITS + 1
        return pairs * d

    def taken(self, numbers: Array) -> "CheckedRows":
        """The rows of X with these rising numbers, which are on the host."""
        return self._replace(sides=[taken(self.X, numbers)])

    def prepared(self, xp: Namespace) -> PreparedRows:
        """The rows in `xp`, for one of gpuclust's own metrics. It refuses values that are unfit."""
        assert self.metric is not None
        preparer = _PREPARERS.get(self.metric.name, prepare.prepared)
        if isinstance(self.X, SparseRows):
            preparer = sparse.prepared
        sides, extent = preparer(self.sides, self.metric, xp)
        return PreparedRows(sides, self.metric, extent)


def read_rows(
    given: Sequence[UserArray],
    name: MetricLike,
    options: Mapping[str, object],
    batched: bool = False,
    least: int = 1,
    encoding: Encoding | None = None,
) -> CheckedRows:
    """Read [X] or [X, Y] as (n, d), or as (..., n, d) if `batched`, with at least `least` rows.

    New rows that are to be compared with rows read earlier need the `encoding` of those.
    """
    metric = find_metric(name, options)
    if sparse.has_sparse(given):
        sides = sparse.read(given, name, metric)
    elif metric is GOWER:
        with suggesting_metrics():
            sides, encoding = encoded([masked_as_gaps(side) for side in given], encoding)
    elif metric is not None and metric.name in _READERS:
        sides, metric = _READERS[metric.name](given, metric)
    else:
        sides = _numbers(given)
    for side, side_name in zip(sides, "XY", strict=False):
        check_shape(side.shape, side_name, batched, least)
    return CheckedRows(sides, metric, name, options, encoding)
