"""The inputs of a self-check, on the device or on the host."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from gpuclust.backend.arrays import Array, Namespace
from gpuclust.formulas.metrics import SQEUCLIDEAN, Metric
from gpuclust.formulas.places import HAVERSINE, prepared_places
from gpuclust.formulas.rounding import Frame

Result: TypeAlias = tuple[Any, float]  # the arrays that must agree, and their relative tolerance

WIDEST = 1024  # columns; wider rows compile to the same loops
# Numbers of rows for the two operands of a comparison. Neither fills its last tile.
ROWS = 150
OTHERS = 70
ROUNDING = 1e-12  # the tolerance for float64 sums that may be added in another order
FLOAT32_ROUNDING = 1e-5  # and for float32 ones


def one_variant(*_: object) -> None:
    """For a kernel whose first argument's width does not change how it is compiled."""


def put_in_order(rows: np.ndarray, metric: Metric) -> None:
    """Spread host rows out along their first column, or places along a meridian."""
    if metric is HAVERSINE:  # whose boxes hold only if a row's columns agree with each other
        rows[:] = prepared_places(np.linspace((0, 0), (1.5, 0), len(rows)))
    else:
        rows[:, 0] = np.arange(len(rows)) / 64


class Side:
    """A kernel, and inputs for it on its own side. The two sides draw the same numbers.

    Inputs are made in NumPy and uploaded, which compiles nothing. Each takes the dtype of `like`,
    an argument of the call that is being checked, and is None if that is None.
    """

    def __init__(self, kernel: Callable[..., Any], xp: Namespace) -> None:
        self.run = kernel
        self.xp = xp
        self.random = np.random.default_rng(0)

    def put(self, values: np.ndarray, like: Array | None) -> Any:
        """These values, on this side and in the dtype of `like`."""
        if like is None:
            return None
        values = values.astype(like.dtype)
        is_half = values.dtype.name in ("float16", "bfloat16")
        if is_half and self.xp is np:  # the host has no 16-bit kernels
            return values.astype("float32")
        return self.xp.asarray(values)

    def rows(self, like: Array, *count: int, metric: Metric = SQEUCLIDEAN) -> Array:
        """Rows in [0, 1] as wide as `like`; only 0 and 1 for a metric that counts matches."""
        shape = (*count, min(like.shape[-1], WIDEST))
        if like.dtype == np.uint64:  # packed bits, and last a figure that is at least their number
            words = self.random.integers(2**64, size=shape, dtype="uint64")
            words[..., -1] = 64 * shape[-1]
            return self.put(words, like)
        if metric is HAVERSINE:
            return self.put(prepared_places(self.random.uniform(-1.5, 1.5, (*count, 2))), like)
        values = self.random.random(shape)
        return self.put(values if metric.power else values.round(), like)

    def between(self, low: float, high: float, like: Array | None, *shape: int) -> Any:
        """Random multiples of 1/1024, whose sums are exact in any order."""
        values = np.floor(self.random.uniform(low, high, shape) * 1024) / 1024
        return self.put(values, like)

    def numbers(self, low: int, high: int, like: Array | None, *shape: int) -> Any:
        """Random whole numbers from `low` to below `high`."""
        return self.put(self.random.integers(low, high, shape), like)

    def frame(self, d: int) -> Frame:
        """A frame that holds the results of `rows`."""
        return Frame(self.xp.asarray(np.full(d, 0.5)), 2.0)
