"""The metrics. A distance is `finish(rank(reduction of the terms of two prepared rows))`.

`ops` is whatever supplies `abs`, `maximum`, `where`, `sqrt` and `floor` for the values at hand:
NumPy, CuPy, or a kernel family's tracer. To add a metric, add an entry to `_METRICS`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from math import inf
from numbers import Real
from typing import Any

from gpuclust.backend.arrays import Array, namespace


def _unchanged(ops: Any, value: Any, *context: Any) -> Any:
    return value


@dataclass(frozen=True)
class Metric:
    name: str
    term: Callable[[Any, Any, Any, Any], Any]  # (ops, x, y, p), for one column
    combine: Callable[[Any, Any, Any], Any] = lambda ops, total, term: total + term
    rank: Callable[..., Any] = _unchanged  # (ops, total): the value that decides what is nearer
    finish: Callable[..., Any] = _unchanged  # (ops, rank, d, p): increasing in the rank
    prepare: Callable[[Array, str], Array] | None = None  # (rows, their name in errors)
    power: float = 0.0  # the term is |x - y| ** power; 0 if it is no power
    in_float32: bool = False  # whether float32 arithmetic is accurate enough for float32 rows
    linear: bool = False  # whether the distance is a multiple of the squared Euclidean one

    @property
    def squares(self) -> bool:
        """Whether the rank is the squared Euclidean distance, which a product can screen."""
        return self.power == 2


def _square(ops: Any, x: Any, y: Any, p: Any) -> Any:
    difference = x - y
    return difference * difference


def _gap(ops: Any, x: Any, y: Any, p: Any) -> Any:
    return ops.abs(x - y)


def _refuse_rows(bad: Array, name: str, problem: str) -> None:
    if bad.any():
        row = int(bad.argmax()) % bad.shape[-2]
        raise ValueError(f"Row {row} of {name} is {problem}. Remove it or use another metric.")


def _unit_rows(
    X: Array, name: str, problem: str = "all zeros, so its cosine distance is undefined"
) -> Array:
    xp = namespace(X)
    unit = X.astype("float64")
    squares = xp.einsum("...j,...j->...", unit, unit)[..., None]
    if bool(((squares < 1e-200) | (squares > 1e200)).any()):  # they may have under- or overflowed
        largest = xp.abs(unit).max(axis=-1, keepdims=True)
        _refuse_rows(largest == 0, name, problem)
        return _unit_rows(unit / largest, name)
    unit /= xp.sqrt(squares)
    return unit


def _centred_unit_rows(X: Array, name: str) -> Array:
    centred = X - X[..., :1].astype("float64")  # exact for a constant row, unlike its mean
    centred -= centred.mean(axis=-1, keepdims=True)
    return _unit_rows(centred, name, "constant, so its correlation distance is undefined")


# Jaccard needs two counts. One float64 holds both: columns that differ, plus those in use times:
_IN_USE = 2.0**26


def _jaccard_rank(ops: Any, total: Any) -> Any:
    in_use = ops.floor(total * (1 / _IN_USE))
    return (total - in_use * _IN_USE) / ops.maximum(in_use, 1.0)


def _halve(ops: Any, rank: Any, d: Any, p: Any) -> Any:
    return rank * 0.5  # between unit rows, 1 - cos is half the squared distance


SQEUCLIDEAN = Metric("sqeuclidean", _square, power=2, in_float32=True, linear=True)
EUCLIDEAN = replace(
    SQEUCLIDEAN, name="euclidean", linear=False, finish=lambda ops, rank, d, p: ops.sqrt(rank)
)
CITYBLOCK = Metric("cityblock", _gap, power=1, in_float32=True)
_METRICS = {
    metric.name: metric
    for metric in (
        EUCLIDEAN,
        SQEUCLIDEAN,
        CITYBLOCK,
        Metric("chebyshev", _gap, lambda ops, a, b: ops.maximum(a, b), power=1, in_float32=True),
        Metric(
            "minkowski",
            lambda ops, x, y, p: ops.abs(x - y) ** p,
            finish=lambda ops, rank, d, p: rank ** (1 / p),
        ),
        Metric("cosine", _square, finish=_halve, prepare=_unit_rows, power=2, linear=True),
        Metric(
            "correlation", _square, finish=_halve, prepare=_centred_unit_rows, power=2, linear=True
        ),
        Metric(
            "hamming",
            lambda ops, x, y, p: ops.where(x != y, 1.0, 0.0),
            finish=lambda ops, rank, d, p: rank / d,
            in_float32=True,
        ),
        Metric(
            "jaccard",
            lambda ops, x, y, p: ops.maximum(x, y) * _IN_USE + ops.abs(x - y),
            rank=_jaccard_rank,
            prepare=lambda X, name: (X != 0).astype("float64"),
        ),
    )
}
NAMES = tuple(_METRICS)
_ALIASES = {"l2": "euclidean", "l1": "cityblock", "manhattan": "cityblock"}
_MINKOWSKI_AS = {1.0: "cityblock", 2.0: "euclidean", inf: "chebyshev"}
_MOST_MULTIPLIED = 8


def scipy_name(metric: Any) -> Any:
    """SciPy's name for a metric that may go by one of scikit-learn's."""
    return _ALIASES.get(metric.lower(), metric.lower()) if isinstance(metric, str) else metric


def find_metric(name: Any, options: dict[str, Any]) -> Metric | None:
    """The metric that a user's name and options mean, or None if it is not one of ours."""
    if not isinstance(name := scipy_name(name), str):
        return None
    if name == "minkowski" and set(options) <= {"p"}:
        p = options.get("p", 2.0)
        if not isinstance(p, Real) or not float(p) > 0:
            raise ValueError(f"The Minkowski distance needs p > 0; got {p!r}.")
        return _minkowski(float(p))
    return None if options else _METRICS.get(name)


@cache
def _minkowski(p: float) -> Metric:
    if p in _MINKOWSKI_AS:
        return _METRICS[_MINKOWSKI_AS[p]]
    general = replace(_METRICS["minkowski"], power=p)
    if not p.is_integer() or p > _MOST_MULTIPLIED:
        return general

    def multiplied(ops: Any, x: Any, y: Any, _: Any) -> Any:
        product = gap = ops.abs(x - y)
        for _ in range(int(p) - 1):
            product = product * gap
        return product

    return replace(general, name=f"minkowski{int(p)}", term=multiplied)


@cache
def between_boxes(metric: Metric) -> Metric:
    """The least rank between two boxes, given as rows (high, -low) and (low, -high).

    In each column at most one of the two differences is positive: the gap between the boxes.
    """

    def term(ops: Any, x: Any, y: Any, p: Any) -> Any:
        return metric.term(ops, ops.maximum(x, y), x, p)

    return replace(metric, name=f"{metric.name} of boxes", term=term)
