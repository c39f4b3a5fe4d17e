"""The metrics, each defined once for all kernel families.

`stages` says what a definition consists of. To add a metric, add an entry to `_METRICS`.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from math import inf
from numbers import Real
from typing import Any, TypeAlias

from gpuclust.backend.arrays import Array, cast
from gpuclust.formulas import gaps, places
from gpuclust.formulas.operations import Operand, Ops
from gpuclust.formulas.stages import Metric as Metric

# What a user may give as `metric`: a name, or a function of two rows.
MetricLike: TypeAlias = str | Callable[..., Any]


def _squared_difference(ops: Ops, x: Operand, y: Operand, p: Operand) -> Operand:
    difference = x - y
    return difference * difference


def _absolute_difference(ops: Ops, x: Operand, y: Operand, p: Operand) -> Operand:
    return ops.abs(x - y)


def _centred(X: Array) -> Array:
    """Each row less its mean. The first column goes first, so that a constant row is exactly 0."""
    X = cast(X, "float64")
    centred = X - X[..., :1]
    centred -= centred.mean(axis=-1, keepdims=True)
    return centred


def _as_flags(X: Array) -> Array:
    return (cast(X, "float64") != 0).astype("float64")


def _jaccard_terms(ops: Ops, x: Operand, y: Operand, p: Operand) -> tuple[Operand, Operand]:
    return ops.abs(x - y), ops.maximum(x, y)


def _jaccard_rank(ops: Ops, totals: tuple[Operand, Operand]) -> Operand:
    different, either_set = totals
    return different / ops.maximum(either_set, 1.0)


SQEUCLIDEAN = Metric(
    "sqeuclidean", _squared_difference, power=2, in_float32=True, linear=True, normed=True
)
EUCLIDEAN = Metric(
    "euclidean",
    _squared_difference,
    finish=lambda ops, rank, d, p: ops.sqrt(rank),
    power=2,
    in_float32=True,
    normed=True,
)
CITYBLOCK = Metric("cityblock", _absolute_difference, power=1, in_float32=True, normed=True)
_CHEBYSHEV = Metric(
    "chebyshev",
    _absolute_difference,
    combine=lambda ops, total, term: ops.maximum(total, term),
    power=1,
    in_float32=True,
    normed=True,
)
_MINKOWSKI = Metric(  # `find_metric` sets its power, and whether it is normed
    "minkowski",
    term=lambda ops, x, y, p: ops.abs(x - y) ** p,
    finish=lambda ops, rank, d, p: rank ** (1 / p),
)
COSINE = Metric(  # between unit rows, 1 - cos is half the squared distance
    "cosine",
    _squared_difference,
    finish=lambda ops, rank, d, p: rank * 0.5,
    unit_length=True,
    undefined_for="all zeros",
    power=2,
    linear=True,
    normed=True,
)
CORRELATION = replace(COSINE, name="correlation", prepare=_centred, undefined_for="constant")
_HAMMING = Metric(
    "hamming",
    term=lambda ops, x, y, p: ops.where(x != y, 1.0, 0.0),
    finish=lambda ops, rank, d, p: rank / d,
    in_float32=True,
)
_JACCARD = Metric("jaccard", _jaccard_terms, rank=_jaccard_rank, totals=2, prepare=_as_flags)

_METRICS = {
    metric.name: metric
    for metric in (
        EUCLIDEAN,
        SQEUCLIDEAN,
        CITYBLOCK,
        _CHEBYSHEV,
        _MINKOWSKI,
        COSINE,
        CORRELATION,
        _HAMMING,
        _JACCARD,
        places.HAVERSINE,
        gaps.NAN_EUCLIDEAN,
        gaps.NAN_CORRELATION,
        gaps.GOWER,
    )
}
NAMES = tuple(_METRICS)

_ALIASES = {"l2": "euclidean", "l1": "cityblock", "manhattan": "cityblock"}
_NAMED_POWERS = {1.0: CITYBLOCK, 2.0: EUCLIDEAN, inf: _CHEBYSHEV}
_MOST_MULTIPLIED = 8  # an integer power up to this is a product, which is far cheaper


def scipy_name(metric: MetricLike) -> MetricLike:
    """SciPy's name for a metric that may go by one of scikit-learn's. A function stays as it is."""
    if not isinstance(metric, str):
        return metric
    name = metric.lower()
    return _ALIASES.get(name, name)


def find_metric(metric: MetricLike, options: Mapping[str, object]) -> Metric | None:
    """The metric that a user's name and options mean, or None if it is not one of ours."""
    name = scipy_name(metric)
    if not isinstance(name, str):
        return None
    if name == "minkowski" and set(options) <= {"p"}:
        p = options.get("p", 2.0)
        if not isinstance(p, Real) or not float(p) > 0:
            raise ValueError(f"The Minkowski distance needs p > 0; got {p!r}.")
        return _minkowski(float(p))
    found = _METRICS.get(name)
    if found is not None and found.least_common:  # which SciPy does not have
        return gaps.with_options(found, options)
    if found is places.HAVERSINE and options:  # nor this one
        raise ValueError(f"The haversine distance takes no option; got {next(iter(options))!r}.")
    return None if options else found


@cache
def _minkowski(power: float) -> Metric:
    if power in _NAMED_POWERS:
        return _NAMED_POWERS[power]
    general = replace(_MINKOWSKI, power=power, normed=power >= 1)
    if not power.is_integer() or power > _MOST_MULTIPLIED:
        return general

    def multiplied(ops: Ops, x: Operand, y: Operand, p: Operand) -> Operand:
        difference = ops.abs(x - y)
        product = difference
        for _ in range(int(power) - 1):
            product = product * difference
        return product

    # Kernels are compiled once for each name.
    return replace(general, name=f"minkowski{int(power)}", term=multiplied)


@cache
def between_boxes(metric: Metric) -> Metric:
    """The least rank between two boxes, given as rows x = (high, -low) and y = (low, -high).

    Each original column appears twice, and y exceeds x in at most one of the two: by the gap
    between the boxes.
    """
    metric = metric.floor or metric

    def term(ops: Ops, x: Operand, y: Operand, p: Operand) -> Operand:
        return metric.term(ops, ops.maximum(x, y), x, p)

    return replace(metric, name=f"{metric.name} of boxes", term=term, normed=False)
