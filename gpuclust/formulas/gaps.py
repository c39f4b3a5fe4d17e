"""Metrics for rows with gaps, which are NaN. Two rows are compared in the columns that both have.

None of them obeys the triangle inequality, so no bound or screen applies. Rows whose distance is
undefined are refused beforehand (`distance/gaps.py`). The divisions here are guarded all the same,
because kernels also compute the padding of their tiles.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from numbers import Real

from gpuclust.backend.arrays import Array, cast, namespace
from gpuclust.formulas.operations import Operand, Ops
from gpuclust.formulas.stages import Metric, Operands, Pass

# A boolean that is false, in Gower's rows. Their other values are at least -1.
UNSET = -4.0

_LEAST_SQUARES = 1e-300


def _mean(ops: Ops, totals: Operands) -> Operand:
    total, count = totals
    return total / ops.maximum(count, 1.0)


def _unless(ops: Ops, is_skipped: Operand, *terms: Operand) -> Operands:
    return tuple(ops.where(is_skipped, 0.0, term) for term in terms)


def _euclidean_terms(ops: Ops, x: Operand, y: Operand, p: Operand) -> Operands:
    difference = x - y
    return _unless(ops, ops.isnan(difference), difference * difference, 1.0)


def _gower_terms(ops: Ops, x: Operand, y: Operand, p: Operand) -> Operands:
    """For rows that `data/mixed.py` has encoded. A boolean that both rows lack does not count."""
    counts = x + y > 2 * UNSET  # which is false for NaN too
    difference = ops.where(counts, ops.abs(x - y), 0.0)
    return ops.minimum(difference, 1.0), ops.where(counts, 1.0, 0.0)


# The correlation takes three passes: for the rows' means, for their norms, and for the squared
# distance between the rows once they are standardised. A single pass, with sums of products, would
# lose the digits of close rows and of rows that are far from 0.


def _either_gap(ops: Ops, x: Operand, y: Operand) -> Operand:
    return ops.isnan(x) | ops.isnan(y)


def _values(ops: Ops, x: Operand, y: Operand, p: Operand) -> Operands:
    return _unless(ops, _either_gap(ops, x, y), x, y, 1.0)


def _means(ops: Ops, totals: Operands, p: Operand) -> Operands:
    x_sum, y_sum, count = totals
    share = 1.0 / ops.maximum(count, 1.0)
    return x_sum * share, y_sum * share, share


def _deviations(ops: Ops, x: Operand, y: Operand, means: Operands) -> Operands:
    x_mean, y_mean, _ = means
    dx, dy = _unless(ops, _either_gap(ops, x, y), x - x_mean, y - y_mean)
    return dx, dy, dx * dx, dy * dy


def _scales(ops: Ops, totals: Operands, means: Operands) -> Operands:
    """The deviations add up to what the means lost in rounding, which is made good here."""
    x_sum, y_sum, x_squares, y_squares = totals
    x_mean, y_mean, share = means
    x_error = x_sum * share
    y_error = y_sum * share
    x_scale = 1.0 / ops.sqrt(ops.maximum(x_squares - x_sum * x_error, _LEAST_SQUARES))
    y_scale = 1.0 / ops.sqrt(ops.maximum(y_squares - y_sum * y_error, _LEAST_SQUARES))
    return x_mean, y_mean, x_scale, y_scale, x_error * x_scale - y_error * y_scale


def _correlation_term(ops: Ops, x: Operand, y: Operand, scales: Operands) -> Operand:
    x_mean, y_mean, x_scale, y_scale, error = scales
    difference = (x - x_mean) * x_scale - (y - y_mean) * y_scale - error
    return ops.where(_either_gap(ops, x, y), 0.0, difference * difference)


NAN_EUCLIDEAN = Metric(  # the mean over the common columns stands in for the others
    "nan_euclidean",
    _euclidean_terms,
    rank=_mean,
    finish=lambda ops, rank, d, p: ops.sqrt(rank * d),
    totals=2,
    least_common=1,
)
NAN_CORRELATION = Metric(
    "nan_correlation",
    _correlation_term,
    finish=lambda ops, rank, d, p: rank * 0.5,
    earlier=(Pass(3, _values, _means), Pass(4, _deviations, _scales)),
    least_common=2,
    undefined_for="constant",
)
GOWER = Metric("gower", _gower_terms, rank=_mean, totals=2, least_common=1)


def with_options(metric: Metric, options: Mapping[str, object]) -> Metric:
    """One of these metrics under a user's options. Only nan_euclidean has any: scikit-learn's."""
    known = ("squared", "missing_values", "copy") if metric is NAN_EUCLIDEAN else ()
    for option in options:
        if option not in known:
            raise ValueError(f"The {metric.name} distance takes no option {option!r}.")
    if options.get("squared"):
        metric = _NAN_SQEUCLIDEAN
    marker = options.get("missing_values", float("nan"))
    if not isinstance(marker, Real):
        raise ValueError(f"missing_values must be a number; got {marker!r}.")
    return _with_marker(metric, float(marker)) if marker == marker else metric


_NAN_SQEUCLIDEAN = replace(
    NAN_EUCLIDEAN, name="nan_sqeuclidean", finish=lambda ops, rank, d, p: rank * d
)


@cache
def _with_marker(metric: Metric, marker: float) -> Metric:
    def with_gaps(X: Array) -> Array:
        xp = namespace(X)
        return xp.where(marker == X, xp.nan, cast(X, "float64"))

    return replace(metric, prepare=with_gaps)
