"""What the loop of rounds needs from a set of clusters."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from gpuclust.backend.arrays import Array, to_host
from gpuclust.formulas.linkages import Linkage
from gpuclust.hierarchy.chain import chain
from gpuclust.hierarchy.tree import Merges


class Store(ABC):
    """Clusters numbered from 0. A merged cluster takes the number of its `kept` part."""

    method: Linkage
    weights: Array
    eagerness: float  # the share of clusters, cheapest first, for which a search is worth it yet

    @abstractmethod
    def nearest(self, clusters: Array, live: Array) -> tuple[Array, Array]:
        """The nearest of the `live` clusters to each of `clusters`, and its cost."""

    @abstractmethod
    def merge(self, levels: Sequence[Merges]) -> None:
        """Make these merges. Within a level, no cluster appears twice."""

    @abstractmethod
    def among(self, clusters: Array) -> Array:
        """The costs among these clusters, as a new square array. Its diagonal means nothing."""

    def chain_among(self, clusters: Array, limit: float) -> Merges:
        """On the host, their merges up to a cost of `limit`, named by their places in the list."""
        values, weights = to_host(self.among(clusters)), to_host(self.weights[clusters])
        return chain(values, weights, self.method, limit)

    @abstractmethod
    def wants_matrix(self, live: int, urgent: Array) -> bool:
        """Whether a stored matrix of the `live` clusters beats searching for the `urgent`."""
