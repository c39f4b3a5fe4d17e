"""Complete linkage of rows in k-d order, which needs no closing matrix but the chain's.

A cost is that of the farthest pair of rows. `group_pairs` finds it by trimming, in time that is
proportional to the members. In a few columns, the clusters' corners spare most costs even that.
"""

from dataclasses import replace
from math import inf

from gpuclust import kernels
from gpuclust.backend.arrays import Array
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.hierarchy.bounded import BoundedStore
from gpuclust.hierarchy.corners import Corners
from gpuclust.hierarchy.routes import FEW_COLUMNS
from gpuclust.hierarchy.store import Round
from gpuclust.hierarchy.tuning import Tuning
from gpuclust.kernels.records import Merges, Shortlist


class FarthestStore(BoundedStore):
    """A `BoundedStore` for a method and a metric that `can_trim`."""

    def __init__(
        self,
        X: Array,
        weights: Array,
        method: Linkage,
        metric: Metric,
        frame: Frame,
        ordered: bool,
        tuning: Tuning,
    ) -> None:
        # The costs of a large cluster are cheaper to find than to remember.
        tuning = replace(tuning, large_cluster=inf)
        super().__init__(X, weights, method, metric, frame, ordered, tuning)
        self.most_chained = tuning.trimmed_chain_rows
        self._live_count = len(X)
        self._corners: Corners | None = None

    def wants_matrix(self, clusters: Array, urgent: Array) -> bool:
        return False

    def merge_level(self, merges: Merges) -> None:
        super().merge_level(merges)
        if self._corners is not None:
            self._corners.merge(merges)

    def merge(self, round_: Round) -> None:
        super().merge(round_)
        n, d = self._coordinates.shape
        self._live_count -= len(round_.merges.kept)
        are_large = self._live_count * self._tuning.rows_per_cluster_before_corners < n
        if self._corners is None and are_large and d <= FEW_COLUMNS:
            (live,) = self._xp.nonzero(self._groups.sizes)
            self._corners = Corners(self._coordinates, self._owner, live)

    def shortlist(self, clusters: Array, live: Array, count: int, effort: int) -> Shortlist:
        if self._corners is None or effort > 0:
            return super().shortlist(clusters, live, count, effort)
        # No cost is below that of the corners, so their radius holds for the whole clusters.
        chords = self._chords
        found = self._bounded_search(self._corners.groups, clusters, live, count, chords)
        return found if chords is None else found._replace(radius=chords.floor(found.radius))

    def costs(self, clusters: Array, candidates: Array) -> Array:
        """Only a cost that may be its cluster's least is exact. The others are floors."""
        if self._corners is None:
            return super().costs(clusters, candidates)
        xp = self._xp
        floors = kernels.group_pairs(
            self._X, self._metric, self.method, self._corners.groups, clusters, candidates
        )
        likeliest = xp.arange(len(clusters)), floors.argmin(axis=1)
        to_beat = super().costs(clusters, candidates[likeliest][:, None])
        rivals = xp.where(floors <= to_beat, candidates, -1)
        rivals[likeliest] = -1
        costs = xp.where(rivals < 0, floors, super().costs(clusters, rivals))
        costs[likeliest] = to_beat[:, 0]
        return costs

    def costs_among(self, clusters: Array) -> Array:
        xp = self._xp
        later = xp.where(clusters > clusters[:, None], clusters, -1).astype("int32")
        costs = super().costs(clusters, later)
        return xp.minimum(costs, costs.T)
