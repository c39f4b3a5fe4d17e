"""Pooling something cheaper than the members' distances.

That is enough for a search. It only has to name candidates, whose costs are then pooled exactly,
and to bound the costs of the other clusters from below. Most GPUs pool in float32 32 or 64 times as
fast as in float64. And between places, chords have the bounds that angles lack.
"""

from dataclasses import replace
from functools import cached_property

from gpuclust import kernels
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.bounds import CERTAIN, lowered
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import EUCLIDEAN, Metric
from gpuclust.formulas.rounding import UNIT32, Frame
from gpuclust.formulas.stages import CHORD_ERROR
from gpuclust.kernels.records import Groups

_RANGE = 2.0**30  # float32 holds the squares if a frame's scale is within this factor of 1


def can_screen(metric: Metric, frame: Frame) -> bool:
    """Whether the metric is a norm of the difference, or its square, and float32 can hold it."""
    return metric.normed and metric.power in (1, 2) and 1 / _RANGE <= frame.scale <= _RANGE


class MemberScreen:
    """`group_fill` on a float32 copy of some rows that lie in `frame`, and a bound on its error."""

    def __init__(self, X: Array, metric: Metric, method: Linkage, frame: Frame) -> None:
        d = X.shape[1]
        self._X = X
        self.metric = replace(metric, in_float32=True)
        self._method = method
        self.origin = frame.origin
        # Rounding moves each of the d coordinates of both rows by up to UNIT32 of the largest one,
        # which is at most 1 / scale. The 0.1 is a margin.
        self._absolute_error = 2.1 * (UNIT32 / frame.scale) * d ** (1 / metric.power)
        # Summing the columns in float32 adds a relative error, which leaves this share certain.
        self._certain_share = max(1 - (d + 40) * UNIT32, UNIT32)

    @cached_property
    def rows(self) -> Array:
        return (self._X - self.origin).astype("float32")

    def fill(self, first: Groups, second: Groups) -> Array:
        """The approximate costs from each of the `first` clusters to each of the `second`."""
        return kernels.group_fill(self.rows, self.metric, self._method, first, second)

    def floor(self, costs: Array) -> Array:
        """The least true costs of clusters that `fill` put at least this far apart."""
        xp = namespace(costs)
        return lowered(self.metric, xp, costs, self._certain_share, self._absolute_error)


class ChordScreen(MemberScreen):
    """`group_fill` of the chords between some rows' `coordinates`, which no distance is below."""

    def __init__(self, coordinates: Array, method: Linkage) -> None:
        self.rows = coordinates
        self.metric = EUCLIDEAN
        self._method = method
        self.origin = namespace(coordinates).zeros(coordinates.shape[1])
        self._absolute_error = CHORD_ERROR
        self._certain_share = CERTAIN
