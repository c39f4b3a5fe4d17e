"""The inputs of a self-check, on the device or on the host."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuclust.backend.arrays import Array, Namespace
from gpuclust.formulas.metrics import SQEUCLIDEAN, Metric
from gpuclust.formulas.rounding import Frame

Result = tuple[Any, float]

WIDEST = 1024  # columns
ROWS, OTHERS = 150, 70  # neither fills its last tile
ROUNDING = 1e-12


class Side:
    """A kernel, and inputs for it on its own side. Two sides draw the same numbers."""

    def __init__(self, kernel: Callable[..., Any], xp: Namespace) -> None:
        self.run, self.xp, self.random = kernel, xp, np.random.default_rng(0)

    def put(self, values: np.ndarray, like: Array | None) -> Any:
        """`values` in the dtype of `like`, or None if that is None."""
        if like is None:
            return None
        values = values.astype(like.dtype)
        narrow = self.xp is np and values.itemsize == 2  # the host has no 16-bit kernels
        return values.astype("float32") if narrow else self.xp.asarray(values)

    def rows(self, like: Array, *count: int, metric: Metric = SQEUCLIDEAN) -> Array:
        values = self.random.random((*count, min(like.shape[-1], WIDEST)))
        return self.put(values if metric.power else values.round(), like)

    def between(self, low: float, high: float, like: Array | None, *shape: int) -> Any:
        return self.put(np.floor(self.random.uniform(low, high, shape) * 1024) / 1024, like)

    def numbers(self, low: int, high: int, like: Array | None, *shape: int) -> Any:
        return self.put(self.random.integers(low, high, shape), like)

    def frame(self, d: int) -> Frame:
        return Frame(self.xp.full(d, 0.5), 2.0)
