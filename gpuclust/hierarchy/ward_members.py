"""Ward's linkage from the members' distances, for sparse rows, whose centroids would be dense.

The mean squared distance between two clusters' members is the squared distance between their
centroids, plus the variance of each. So Ward's cost follows from that of average linkage.
"""

from functools import cached_property

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array
from gpuclust.formulas.linkages import LINKAGES, centroid_cost, ward_inverse_weight
from gpuclust.hierarchy.large import GroupFill
from gpuclust.hierarchy.members import MemberStore
from gpuclust.kernels.records import Merges, Points


class WardMemberStore(MemberStore):
    """A `MemberStore` under the squared distance, whose costs are Ward's."""

    pooling = LINKAGES["average"]

    @cached_property
    def _within(self) -> Array:
        """Each cluster's WithinSS, which is half the sum of the costs of its merges."""
        return self._xp.zeros(len(self.weights))

    def merge_level(self, merges: Merges) -> None:
        super().merge_level(merges)
        self._within[merges.kept] += self._within[merges.gone] + merges.cost / 2

    def costs(self, clusters: Array, candidates: Array) -> Array:
        return self._from_means(super().costs(clusters, candidates), clusters[:, None], candidates)

    def _costs_between(self, rows: Array, columns: Array, fill: GroupFill) -> Array:
        costs = super()._costs_between(rows, columns, fill)
        for tile in memory.tiles(self._xp, 40 * len(columns), len(rows)):
            costs[tile] = self._from_means(costs[tile], rows[tile, None], columns)
        return costs

    def _from_means(self, mean_squares: Array, a: Array, b: Array) -> Array:
        """The costs between clusters that broadcast together. Infinity stays."""
        weights = self.weights[a], self.weights[b]
        less_variances = -self._within[a] / weights[0], -self._within[b] / weights[1]
        costs = centroid_cost(mean_squares, *less_variances, *map(ward_inverse_weight, weights))
        return self._xp.maximum(costs, 0.0)

    def _single_rows(self) -> Points:
        return Points(self._X, self._owner, self._within, ward_inverse_weight(self.weights))
