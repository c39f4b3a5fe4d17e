"""What the loop of rounds needs from a set of clusters."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from gpuclust.backend.arrays import Array, to_host
from gpuclust.formulas.linkages import Linkage
from gpuclust.hierarchy.chain import chain_on_matrix
from gpuclust.kernels.records import Merges


class Round(NamedTuple):
    """The merges of one round, in levels. A level builds only on earlier ones."""

    merges: Merges
    survivors: Array  # for each merge, the cluster that holds its parts when the round is over
    gone: Array  # that of the merges, in rising order
    levels: Sequence[slice]  # of the merges; within one, no cluster appears twice

    @classmethod
    def of_pairs(cls, merges: Merges) -> "Round":
        """A round of disjoint pairs, in the order of `gone`."""
        return cls(merges, merges.kept, merges.gone, [slice(None)])


class Store(ABC):
    """Clusters numbered from 0. A merged cluster takes the number of its `kept` part."""

    method: Linkage
    weights: Array
    # The share of the clusters, cheapest first, whose nearest neighbours are worth looking for. The
    # others will not merge soon, and their answers would only go stale.
    urgent_share: float

    @abstractmethod
    def merge(self, made: Round) -> None:
        """Make the merges of a round."""

    @abstractmethod
    def costs_among(self, clusters: Array) -> Array:
        """The costs among these clusters, as a new square array. Its diagonal means nothing."""

    def chain_among(self, clusters: Array, limit: float) -> Merges:
        """On the host, their merges up to a cost of `limit`, named by their places in the list."""
        weights = to_host(self.weights.take(clusters))
        return chain_on_matrix(to_host(self.costs_among(clusters)), weights, self.method, limit)
