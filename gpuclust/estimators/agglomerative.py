"""`AgglomerativeClustering`."""

import heapq
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_memory

from gpuclust.backend.arrays import like
from gpuclust.backend.choice import beside_the_data
from gpuclust.backend.settings import check_choice, check_count
from gpuclust.estimators.base import Clusterer
from gpuclust.hierarchy.cut import cut_tree
from gpuclust.hierarchy.linkage import linkage


class AgglomerativeClustering(Clusterer):
    """Exact hierarchical clustering, with scikit-learn's interface.

    Parameters
    ----------
    n_clusters : int or None
        None if `distance_threshold` is given.
    metric : str or callable
        As for `linkage`, "precomputed" included.
    memory : str or joblib.Memory, optional
        Where to cache the tree.
    connectivity : None
        Connectivity constraints are not supported.
    compute_full_tree, compute_distances
        Accepted for scikit-learn's sake: the whole tree and its distances are always computed.
    linkage : {"ward", "complete", "average", "single"}
    distance_threshold : float, optional
        Merges at or above this height are not made.
    backend : {"auto", "numpy", "cupy"}

    Attributes
    ----------
    labels_ : array of shape (n,)
    n_clusters_, n_leaves_, n_connected_components_ : int
    children_ : NumPy array of shape (n - 1, 2)
    distances_ : NumPy array of shape (n - 1,)
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Any = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: Any = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        backend: str = "auto",
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.backend = backend

    @beside_the_data
    def fit(self, X: Any, y: Any = None) -> "AgglomerativeClustering":
        """Build the tree of the rows of X, and cut it."""
        with self._whole_or_not_at_all():
            rows = self._rows(X, reset=True, least=2)
            self._check_parameters(len(rows))
            build = check_memory(self.memory).cache(linkage)
            Z = build(rows, self.linkage, self.metric, backend=self.backend)
        self.children_, self.distances_ = Z[:, :2].astype("int64"), Z[:, 2].copy()
        self.n_leaves_, self.n_connected_components_ = len(rows), 1
        self.n_clusters_ = self.n_clusters or int((Z[:, 2] >= self.distance_threshold).sum()) + 1
        labels = cut_tree(Z, self.n_clusters_)[:, 0]
        self.labels_ = like(_numbered_as_scikit_learn(labels, self.children_, self.n_clusters_), X)
        return self

    def _check_parameters(self, n: int) -> None:
        check_choice("linkage", self.linkage, ("ward", "complete", "average", "single"))
        if self.connectivity is not None:
            raise ValueError(
                "gpuclust does not support connectivity constraints. Use scikit-learn's "
                "AgglomerativeClustering for them."
            )
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError(
                "Exactly one of n_clusters and distance_threshold has to be set, and the other "
                "needs to be None."
            )
        if (threshold := self.distance_threshold) is not None:
            if not isinstance(threshold, Real) or not threshold >= 0:
                raise ValueError(f"distance_threshold must be at least 0; got {threshold!r}.")
        elif check_count("n_clusters", self.n_clusters) > n:
            raise ValueError(
                f"Too few rows: n_samples={n} should be >= n_clusters={self.n_clusters}."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags


def _numbered_as_scikit_learn(labels: np.ndarray, children: np.ndarray, k: int) -> np.ndarray:
    """scikit-learn numbers clusters by their place in the heap with which it splits the tree."""
    n = len(labels)
    heap = [-(2 * n - 2)]
    for _ in range(k - 1):
        left, right = children[-heap[0] - n].tolist()
        heapq.heappush(heap, -left)
        heapq.heappushpop(heap, -right)
    nodes = -np.array(heap)
    while (inner := nodes >= n).any():  # down to any row of each cluster
        nodes[inner] = children[nodes[inner] - n, 0]
    number = np.empty(k, dtype="int64")
    number[labels[nodes]] = np.arange(k)
    return number[labels]
