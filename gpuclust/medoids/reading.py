"""Reading rows for a fit, under any metric."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np

from gpuclust.backend.arrays import Array, UserArray, as_array, to_host
from gpuclust.data.checks import check_shape, is_sparse, refuse_non_finite
from gpuclust.data.files import Scan
from gpuclust.distance.handoff import missing_estimate, with_estimate
from gpuclust.distance.rows import CheckedRows, read_rows
from gpuclust.formulas.metrics import MetricLike
from gpuclust.kernels import SparseRows


def read_for_medoids(
    given: Sequence[UserArray], metric: MetricLike, options: Mapping[str, object]
) -> CheckedRows:
    """[X] or [X, Y] in memory. Any option that describes the data is estimated from X, once."""
    if isinstance(given[0], str | PathLike | Scan):
        raise TypeError("Medoids need rows in memory, as an array or a data frame, not a file.")
    if not (isinstance(metric, str) or callable(metric)):
        raise ValueError(f"metric must be a name or a function of two rows; got {metric!r}.")
    if callable(metric) and not any(map(is_sparse, given)):
        return _for_a_function(given, metric, options)
    rows = read_rows(given, metric, options)
    if rows.metric is not None or metric == "precomputed":
        return rows
    rows = rows._replace(sides=[to_host(side) for side in rows.sides])
    refuse_non_finite(rows.X, "X")
    if missing_estimate(metric, options):
        return rows._replace(options=with_estimate(rows.X, metric, options))
    return rows


@dataclass(frozen=True)
class _OfFirstCells:
    """A function of two objects, as a function of rows that hold one each."""

    function: Callable[..., float]

    def __call__(self, x: Array, y: Array, **options: object) -> float:
        return self.function(x[0], y[0], **options)

    def __repr__(self) -> str:
        return repr(self.function)


def _for_a_function(
    given: Sequence[UserArray], function: Callable[..., float], options: Mapping[str, object]
) -> CheckedRows:
    """A function gets the rows in their own dtype, or the items of a list, such as words."""
    sides = [_rows_or_items(side) for side in given]
    if sides[-1].ndim == 1:
        sides = [np.fromiter(side, object)[:, None] for side in given]
        function = _OfFirstCells(function)
    for side, name in zip(sides, "XY", strict=False):
        check_shape(side.shape, name)
    return CheckedRows(sides, None, function, options)


def _rows_or_items(given: UserArray) -> Array:
    try:
        return to_host(as_array(given))
    except ValueError:  # the items are sequences of different lengths
        return np.fromiter(given, object)


def kept_rows(rows: CheckedRows, numbers: Array) -> Array:
    """Some rows of X, dense and on the host, as `read_for_medoids` can take them again."""
    some = to_host(rows.taken(numbers).X)
    if isinstance(some, SparseRows):
        return some.dense()
    return (some[:, 0] if isinstance(rows.name, _OfFirstCells) else some).copy()
