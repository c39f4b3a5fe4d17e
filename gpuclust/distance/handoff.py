"""The one place where work is handed to SciPy, on the host: rare options that are not tuned."""

from typing import Any

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.backend.optional import require
from gpuclust.data.checks import refuse_non_finite
from gpuclust.formulas import metrics


def scipy_distances(X: Array, Y: Array | None, metric: Any, options: dict[str, Any]) -> np.ndarray:
    """`cdist`, or `pdist` if Y is None, for a callable, a rare metric or a metric's options."""
    scipy = require("scipy.spatial.distance", "scipy", f"The metric {metric!r}")
    sides = [to_host(side) for side in (X, Y) if side is not None]
    batch = np.broadcast_shapes(*(side.shape[:-2] for side in sides))
    stacks = [np.broadcast_to(side, batch + side.shape[-2:]) for side in sides]
    function, name = scipy.pdist if Y is None else scipy.cdist, metrics.scipy_name(metric)
    try:
        found = [function(*(s[at] for s in stacks), name, **options) for at in np.ndindex(batch)]
    except ValueError as error:
        if "Unknown Distance Metric" not in str(error):
            raise
        raise ValueError(
            f"Unknown metric {metric!r}. Use one of {', '.join(metrics.NAMES)}, another of "
            "SciPy's, or a function."
        ) from None
    for side, label in zip(sides, "XY", strict=False):
        if side.dtype.kind == "f" and not callable(metric):  # a function may know what NaN means
            refuse_non_finite(side, label)
    return np.stack(found).reshape(batch + found[0].shape) if batch else found[0]


def scipy_tree(function: str, *args: Any) -> np.ndarray:
    """Call a function of `scipy.cluster.hierarchy`."""
    scipy = require("scipy.cluster.hierarchy", "scipy", "This linkage option")
    return getattr(scipy, function)(*args)
