"""The one place where work is handed to SciPy, on the host: rare options that are not tuned."""

from collections.abc import Mapping
from math import isqrt
from types import ModuleType

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.backend.optional import require
from gpuclust.distance.gaps import refuse_gaps
from gpuclust.formulas.metrics import NAMES, MetricLike, scipy_name

# The option that describes the data, under each of SciPy's names for the metric.
_ESTIMATED = {
    "seuclidean": "V",
    "se": "V",
    "s": "V",
    "mahalanobis": "VI",
    "mahal": "VI",
    "mah": "VI",
}

_TILE_STEPS = 20_000_000  # of SciPy's inner loop, each at most a power or a logarithm
_MOST_TILE_ROWS = 256


def scipy_distances(
    X: Array, Y: Array | None, metric: MetricLike, options: Mapping[str, object]
) -> Array:
    """`cdist`, or `pdist` if Y is None, for a function, a rare metric or a metric's options."""
    scipy = require("scipy.spatial.distance", "scipy", f"The metric {metric!r}")
    name = scipy_name(metric)
    sides = [to_host(side) for side in (X, Y) if side is not None]
    batch = np.broadcast_shapes(*(side.shape[:-2] for side in sides))
    stacks = [np.broadcast_to(side, batch + side.shape[-2:]) for side in sides]
    results = []
    try:
        for place in np.ndindex(batch):
            matrices = [stack[place] for stack in stacks]
            results.append(_in_tiles(scipy, matrices, name, options))
    except ValueError as error:
        if "Unknown Distance Metric" not in str(error):
            raise
        raise ValueError(
            f"Unknown metric {metric!r}. Use one of {', '.join(NAMES)}, another of "
            "SciPy's, or a function."
        ) from None
    for side, side_name in zip(sides, "XY", strict=False):
        if side.dtype.kind == "f" and not callable(metric):  # a function may know what NaN means
            refuse_gaps(side, side_name)
    if not batch:
        return results[0]
    return np.stack(results).reshape(batch + results[0].shape)


def _in_tiles(
    scipy: ModuleType, sides: list[Array], name: MetricLike, options: Mapping[str, object]
) -> Array:
    """`cdist` of two sides or `pdist` of one, in short calls, as SciPy's loops ignore Ctrl-C."""
    X, Y = sides[0], sides[-1]
    condensed = len(sides) == 1
    d = X.shape[1]
    steps_per_pair = d * d if _ESTIMATED.get(str(name)) == "VI" else d
    side = min(isqrt(_TILE_STEPS // steps_per_pair) + 1, _MOST_TILE_ROWS)
    if callable(name) or len(X) * len(Y) <= side * side:  # a function in Python sees Ctrl-C
        return (scipy.pdist if condensed else scipy.cdist)(*sides, name, **options)
    if missing_estimate(name, options):
        options = with_estimate(np.vstack(sides), name, options)

    n, m = len(X), len(Y)
    out = np.empty(n * (n - 1) // 2 if condensed else n * m)
    done = 0
    for top in range(0, n, side):
        rows = X[top : top + side]
        tiles = [
            scipy.cdist(rows, Y[left : left + side], name, **options)
            for left in range(top if condensed else 0, m, side)
        ]
        for row, line in enumerate(np.hstack(tiles)):
            wanted = line[row + 1 :] if condensed else line
            out[done : done + len(wanted)] = wanted
            done += len(wanted)
    return out if condensed else out.reshape(n, m)


def missing_estimate(metric: MetricLike, options: Mapping[str, object]) -> str | None:
    """The option, V or VI, that this metric needs and was not given, if any."""
    name = scipy_name(metric)
    option = _ESTIMATED.get(name) if isinstance(name, str) else None
    return option if option and options.get(option) is None else None


def with_estimate(X: Array, metric: MetricLike, options: Mapping[str, object]) -> dict[str, object]:
    """The options, with the `missing_estimate` taken from the rows of X.

    SciPy would take it from whichever rows each call compares.
    """
    option = missing_estimate(metric, options)
    if option is None:
        return dict(options)
    rows = to_host(X).astype("float64", copy=False)
    if option == "V":
        return {**options, "V": rows.var(axis=0, ddof=1)}
    if len(rows) <= rows.shape[1]:
        raise ValueError(
            f"The number of observations ({len(rows)}) is too small; the covariance matrix is "
            f"singular. The Mahalanobis distance needs more rows than columns ({rows.shape[1]})."
        )
    return {**options, "VI": np.linalg.inv(np.atleast_2d(np.cov(rows.T))).T}


def scipy_tree(function: str, *arguments: object) -> Array:
    """Call a function of `scipy.cluster.hierarchy`."""
    scipy = require("scipy.cluster.hierarchy", "scipy", "This linkage option")
    return getattr(scipy, function)(*arguments)
