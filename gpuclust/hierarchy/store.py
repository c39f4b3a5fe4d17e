"""What the loop of rounds needs from a set of clusters."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from gpuclust.backend.arrays import Array, to_host
from gpuclust.formulas.linkages import Linkage
from gpuclust.hierarchy.chain import chain_on_matrix
from gpuclust.kernels.records import Merges


class Round(NamedTuple):
    """The merges of one round, in levels that can each be made in parallel.

    Mutually nearest pairs form one level. The chain's merges may build on each other, so they form
    several, of which each builds only on earlier ones.
    """

    merges: Merges
    survivors: Array  # for each merge, the cluster that holds its parts when the round is over
    sorted_gone: Array  # `merges.gone`, in rising order
    levels: Sequence[slice]  # of the merges; within one, no cluster appears twice

    @classmethod
    def of_pairs(cls, merges: Merges) -> "Round":
        """A round of disjoint pairs, which are already sorted by `gone`."""
        return cls(merges, merges.kept, merges.gone, [slice(None)])


class Store(ABC):
    """Clusters numbered from 0. A merged cluster takes the number of its `kept` part."""

    method: Linkage
    weights: Array
    # The share of the clusters, cheapest first, whose nearest neighbours are worth looking for. The
    # others will not merge soon, and their answers would only go stale.
    urgent_share: float
    # The chain may finish from at most this many clusters, if their matrix is costly to fill.
    most_chained: float = inf

    @abstractmethod
    def merge(self, round_: Round) -> None:
        """Make the merges of a round."""

    @abstractmethod
    def costs_among(self, clusters: Array) -> Array:
        """The costs among these clusters, as a new square array. Its diagonal means nothing."""

    def chain_among(self, clusters: Array, limit: float) -> Merges:
        """Run the chain on these clusters up to a cost of `limit`, and leave the store unchanged.

        The merges are on the host, and name the clusters by their places in `clusters`.
        """
        weights = to_host(self.weights.take(clusters))
        return chain_on_matrix(to_host(self.costs_among(clusters)), weights, self.method, limit)
