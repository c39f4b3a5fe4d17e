"""Reading and preparing sparse rows, so that they get the deciding values of their dense copies."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, UserArray, all_true, cast, namespace
from gpuclust.data.checks import is_sparse
from gpuclust.data.extent import Extent, extent_of, joined
from gpuclust.data.sparse import any_rows
from gpuclust.distance.prepare import is_extreme, prepared_rows
from gpuclust.distance.unit import unit_rows
from gpuclust.formulas.metrics import Metric, MetricLike, scipy_name
from gpuclust.kernels import SparseRows, on_used_columns

# Under the first eight, a column in which both rows have 0 adds nothing.
SPARSE_METRICS = (
    *("euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski", "cosine"),
    *("hamming", "jaccard", "correlation"),
)
_COUNTING_ALL_COLUMNS = ("hamming", "correlation")  # whose distances depend on their number
_FEW_COLUMNS = 1 << 16
_COLUMN_BYTES = 100


def has_sparse(given: Sequence[UserArray]) -> bool:
    return any(is_sparse(side) or isinstance(side, SparseRows) for side in given)


def read(given: Sequence[UserArray], name: MetricLike, metric: Metric | None) -> list[UserArray]:
    """X, and maybe Y, as `SparseRows`, even if one of the two is dense."""
    if name == "precomputed":
        raise TypeError("Precomputed distances cannot be sparse, as each pair of rows needs one.")
    if metric is None or scipy_name(name) not in SPARSE_METRICS:
        raise TypeError(
            f"Sparse rows take the metrics {', '.join(SPARSE_METRICS)}, and no option but p. For "
            "any other, dense data is required: use .toarray()."
        )
    sides = [any_rows(side, label, least=0) for side, label in zip(given, "XY", strict=False)]
    return [side if isinstance(side, SparseRows) else SparseRows.of_dense(side) for side in sides]


def prepared(
    sides: Sequence[SparseRows], metric: Metric, xp: Namespace
) -> tuple[list[SparseRows], Extent]:
    """As `prepare.prepared`, but always in float64. The extent leaves out any backgrounds."""
    moved = [side.moved(xp) for side in sides]
    widened = [side.with_values(cast(side.values, "float64")) for side in moved]
    widened = _in_few_columns(widened, metric)
    named = dict(zip("XY", widened, strict=False))
    extent = joined([extent_of(side, name) for name, side in named.items()])
    if metric.prepare is None and not metric.unit_length:
        extent.check_power(metric.power)
        return widened, extent
    ready = [_prepared(side, metric, name, is_extreme(extent)) for name, side in named.items()]
    return ready, joined([extent_of(side) for side in ready])


def _in_few_columns(sides: list[SparseRows], metric: Metric) -> list[SparseRows]:
    """Without their empty columns, if those are most, as hashed features may have billions.

    Statistics and kernels keep a few numbers for each column.
    """
    xp = namespace(sides[0])
    width = sides[0].width
    is_mostly_empty = width > _FEW_COLUMNS + sum(len(side.values) for side in sides)
    may_drop = is_mostly_empty and metric.name not in _COUNTING_ALL_COLUMNS
    # The error for a value that is not finite must name its column as the user numbers it.
    if may_drop and all(all_true(xp.isfinite(side.values)) for side in sides):
        return on_used_columns(*sides)
    advice = "Leave out the columns that are empty."
    memory.check_free(xp, _COLUMN_BYTES * width, f"Comparing rows of {width:,} columns", advice)
    return sides


def _prepared(X: SparseRows, metric: Metric, name: str, extreme: bool) -> SparseRows:
    if not metric.unit_length:  # then each value is prepared by itself, and 0 stays 0
        return X.with_values(prepared_rows(X.values, metric, name, extreme))
    if metric.prepare is None and not extreme:
        return unit_rows(X, name)
    values, backgrounds = _by_way_of_dense(X, metric, name, extreme)
    return replace(X, values=values, backgrounds=None if metric.prepare is None else backgrounds)


def _by_way_of_dense(
    X: SparseRows, metric: Metric, name: str, extreme: bool
) -> tuple[Array, Array]:
    """What the stored values become, and each row's zeros, from a few dense rows at a time."""
    xp = namespace(X)
    values = []
    backgrounds = []
    for tile in memory.tiles(xp, 48 * X.width, len(X)):
        some = X[tile]
        dense = prepared_rows(some.dense(), metric, name, extreme, first_row=tile.start)
        stored = some.owners(), some.columns
        values.append(dense[stored])
        dense[stored] = np.inf
        unstored = dense.min(axis=1)
        backgrounds.append(xp.where(unstored < np.inf, unstored, 0.0))
    return xp.concatenate(values), xp.concatenate(backgrounds)
