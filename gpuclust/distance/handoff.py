"""The one place where work is handed to SciPy, on the host: rare options that are not tuned."""

from collections.abc import Mapping

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.backend.optional import require
from gpuclust.data.checks import refuse_non_finite
from gpuclust.formulas.metrics import NAMES, MetricLike, scipy_name

_ESTIMATED = {"seuclidean": "V", "mahalanobis": "VI"}  # the option that describes the data


def scipy_distances(
    X: Array, Y: Array | None, metric: MetricLike, options: Mapping[str, object]
) -> Array:
    """`cdist`, or `pdist` if Y is None, for a function, a rare metric or a metric's options."""
    scipy = require("scipy.spatial.distance", "scipy", f"The metric {metric!r}")
    distances = scipy.pdist if Y is None else scipy.cdist
    name = scipy_name(metric)
    sides = [to_host(side) for side in (X, Y) if side is not None]
    batch = np.broadcast_shapes(*(side.shape[:-2] for side in sides))
    stacks = [np.broadcast_to(side, batch + side.shape[-2:]) for side in sides]
    results = []
    try:
        for place in np.ndindex(batch):
            matrices = [stack[place] for stack in stacks]
            results.append(distances(*matrices, name, **options))
    except ValueError as error:
        if "Unknown Distance Metric" not in str(error):
            raise
        raise ValueError(
            f"Unknown metric {metric!r}. Use one of {', '.join(NAMES)}, another of "
            "SciPy's, or a function."
        ) from None
    for side, side_name in zip(sides, "XY", strict=False):
        if side.dtype.kind == "f" and not callable(metric):  # a function may know what NaN means
            refuse_non_finite(side, side_name)
    if not batch:
        return results[0]
    return np.stack(results).reshape(batch + results[0].shape)


def missing_estimate(metric: MetricLike, options: Mapping[str, object]) -> str | None:
    """The option, V or VI, that this metric needs and was not given, if any."""
    name = scipy_name(metric)
    option = _ESTIMATED.get(name) if isinstance(name, str) else None
    return None if option in options else option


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
    return {**options, "VI": np.linalg.inv(np.atleast_2d(np.cov(rows.T))).T}


def scipy_tree(function: str, *arguments: object) -> Array:
    """Call a function of `scipy.cluster.hierarchy`."""
    scipy = require("scipy.cluster.hierarchy", "scipy", "This linkage option")
    return getattr(scipy, function)(*arguments)
