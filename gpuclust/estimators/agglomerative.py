"""`AgglomerativeClustering`."""

import heapq
from collections.abc import Callable
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_memory

from gpuclust.backend.arrays import Array, UserArray, like, to_host
from gpuclust.backend.choice import beside_the_data
from gpuclust.backend.settings import check_choice, check_count
from gpuclust.data.checks import is_sparse
from gpuclust.data.inputs import column_names
from gpuclust.distance.rows import read_rows
from gpuclust.distance.sparse import SPARSE_METRICS
from gpuclust.estimators.base import Clusterer
from gpuclust.formulas.metrics import find_metric, scipy_name
from gpuclust.hierarchy.connected.graph import Adjacency, checked_graph, pieces_of
from gpuclust.hierarchy.connected.widths import narrow_merges
from gpuclust.hierarchy.cut import cut_tree
from gpuclust.hierarchy.distances import distances_of
from gpuclust.hierarchy.inputs import checked_input
from gpuclust.hierarchy.linkage import linkage, linkage_below


class AgglomerativeClustering(Clusterer):
    """Exact hierarchical clustering, with scikit-learn's interface.

    Parameters
    ----------
    n_clusters : int or None
        The number of clusters to cut the tree into. None if `distance_threshold` is given.
    metric : str or callable
        The distance between rows, as for `linkage`. That includes "precomputed", and for rows with
        gaps "nan_euclidean", "nan_correlation" and "gower".
    memory : str or joblib.Memory, optional
        Where to cache the tree.
    connectivity : sparse or dense array of shape (n, n), or callable, optional
        Which rows are neighbours, as for `linkage`, or a function that gives this from X. Only
        clusters that hold neighbours merge.
    compute_full_tree : "auto" or bool
        With False and a `distance_threshold`, only the merges below it are looked for, which saves
        time. With `connectivity` the whole tree is built, but as in scikit-learn only its merges
        below the cut are kept: under False, and under "auto" if `n_clusters` is at least 100 and
        2% of the rows.
    linkage : {"ward", "complete", "average", "single"}
        The distance between clusters.
    distance_threshold : float, optional
        Merges at or above this height are not made. Where heights fall, as Ward's may with
        `connectivity`, they are counted, and that many of the last merges are not made. Under
        complete linkage no two rows of a cluster are this far apart, even with `connectivity`.
    compute_distances : bool
        Accepted for scikit-learn's sake: `distances_` is always set.
    backend : {"auto", "numpy", "cupy"}
        The CPU, the GPU, or whichever suits the job.

    Attributes
    ----------
    labels_ : array of shape (n,)
        The cluster of each row, numbered as scikit-learn numbers them.
    n_clusters_ : int
        The number of clusters in the cut.
    children_ : NumPy array of shape (n - 1, 2)
        The two nodes of each merge. Nodes below n are rows, and merge i makes node n + i. A fit
        that stops early has only the n - `n_clusters_` merges that it made, here and below.
    distances_ : NumPy array of shape (n - 1,)
        The height of each merge.
    n_leaves_ : int
        The number of rows.
    n_connected_components_ : int
        The number of pieces that the graph of `connectivity` was in, or 1 without it.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : NumPy array of shape (d,)
        The names of the columns, if X had names.

    See Also
    --------
    linkage : The tree alone, in SciPy's form.
    approximate_linkage : A tree for more rows than this takes.

    Examples
    --------
    >>> import gpuclust
    >>> model = gpuclust.AgglomerativeClustering(2, linkage="complete")
    >>> model.fit([[0], [1], [3], [10]]).labels_.tolist()
    [0, 0, 0, 1]
    >>> model.distances_.tolist()
    [1.0, 3.0, 10.0]
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: str | Callable[..., float] = "euclidean",
        memory: object = None,
        connectivity: UserArray | Callable[[Array], UserArray] | None = None,
        compute_full_tree: str | bool = "auto",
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
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Build the tree of the rows of X, and cut it.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, d)
            Or the distances between the rows, (n, n), if `metric` is "precomputed".
        y : ignored
            Accepted for the sake of pipelines.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> import gpuclust
        >>> model = gpuclust.AgglomerativeClustering(None, linkage="single", distance_threshold=2)
        >>> model.fit([[0], [1], [3], [10]]).n_clusters_
        3
        """
        rows = read_rows([X], self.metric, {}, least=2).X
        names = column_names(X)
        self._check_parameters(len(rows))
        n = len(rows)
        graph = self._graph(X, rows)
        Z = self._tree(X, n, graph)
        if self.n_clusters is None:
            k = n - int(np.count_nonzero(Z[:, 2] < self.distance_threshold))
        else:
            k = self.n_clusters
        stops_early = self._stops_early(n)
        children = Z[:, :2].astype("int64")
        made = self._merges_made(X, graph, children, n - k)
        if len(made) < n - k:
            labels = _numbered_by_first_row(_numbered_by_root(children, made, n))
        elif stops_early:
            labels = _numbered_by_root(children, made, n)
        else:
            labels = _numbered_as_scikit_learn(cut_tree(Z, k)[:, 0], children, k)
        if stops_early:
            Z = Z[: n - k]

        # Nothing is set before this, so a fit that fails leaves the estimator as it was.
        self.labels_: Array = like(labels, X)
        self.n_clusters_: int = n - len(made)
        self.children_: Array = children[: len(Z)]
        self.distances_: Array = Z[:, 2].copy()
        self.n_leaves_ = n
        self.n_connected_components_ = 1 if graph is None else pieces_of(graph)[0]
        self._remember_columns(rows.shape[1], names)
        return self

    def _merges_made(
        self, X: UserArray, graph: Adjacency | None, children: Array, below_cut: int
    ) -> Array:
        """The numbers of the merges below the cut, less those that break the threshold's promise.

        That promise, under complete linkage, is that no two rows of a cluster are so far apart.
        """
        if graph is None or self.linkage != "complete" or self.distance_threshold is None:
            return np.arange(below_cut)
        distances = distances_of(checked_input(X, self.metric, {}, signed=True), np)
        return np.flatnonzero(
            narrow_merges(children, below_cut, distances, self.distance_threshold)
        )

    def _stops_early(self, n: int) -> bool:
        """Whether the merges above the cut are left out."""
        if self.n_clusters is None:
            return not self.compute_full_tree
        if self.connectivity is None:
            return False
        if self.compute_full_tree == "auto":
            return self.n_clusters >= max(100, 0.02 * n)  # scikit-learn's rule
        return not self.compute_full_tree

    def _graph(self, X: UserArray, rows: Array) -> Adjacency | None:
        given = self.connectivity
        if given is None:
            return None
        if callable(given):
            given = given(X if is_sparse(X) else to_host(rows))
        return checked_graph(given, len(rows))

    def _tree(self, X: UserArray, n: int, graph: Adjacency | None) -> Array:
        cached = check_memory(self.memory).cache
        if graph is None and self._stops_early(n):
            build = cached(linkage_below)
            return build(X, self.linkage, self.metric, self.distance_threshold, self.backend)
        build = cached(linkage)
        return build(X, self.linkage, self.metric, connectivity=graph, backend=self.backend)

    def _check_parameters(self, n: int) -> None:
        check_choice("linkage", self.linkage, ("ward", "complete", "average", "single"))
        if self.compute_full_tree not in ("auto", True, False):
            raise ValueError(
                f"compute_full_tree must be 'auto', True or False; got {self.compute_full_tree!r}."
            )
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError(
                "Exactly one of n_clusters and distance_threshold has to be set, and the other "
                "needs to be None."
            )
        threshold = self.distance_threshold
        if threshold is not None:
            if not isinstance(threshold, Real) or not threshold >= 0:
                raise ValueError(f"distance_threshold must be at least 0; got {threshold!r}.")
        elif check_count("n_clusters", self.n_clusters) > n:
            raise ValueError(
                f"Too few rows: n_samples={n} should be >= n_clusters={self.n_clusters}."
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.sparse = scipy_name(self.metric) in SPARSE_METRICS
        metric = find_metric(self.metric, {})
        tags.input_tags.allow_nan = metric is not None and metric.least_common > 0
        return tags


def _numbered_by_root(children: Array, made: Array, n: int) -> Array:
    """The clusters that the merges `made` leave, in the order of their top nodes.

    That is how scikit-learn numbers them when it stops early.
    """
    top = np.arange(n + len(children))
    top[children[made]] = n + made[:, None]
    while (top[top] != top).any():  # each step doubles the levels that are climbed
        top = top[top]
    return np.unique(top[:n], return_inverse=True)[1]


def _numbered_by_first_row(labels: Array) -> Array:
    _, first_rows = np.unique(labels, return_index=True)
    return first_rows.argsort().argsort()[labels]


def _numbered_as_scikit_learn(labels: Array, children: Array, k: int) -> Array:
    """The same k clusters, with the numbers that scikit-learn gives them.

    It undoes the latest merge k - 1 times, keeping the nodes in a heap, and numbers each cluster
    by its place in that heap.
    """
    n = len(labels)
    root = 2 * n - 2
    heap = [-root]  # negated, so that the latest node is on top
    for _ in range(k - 1):
        latest = -heap[0]
        left, right = children[latest - n].tolist()
        heapq.heappush(heap, -left)
        heapq.heappushpop(heap, -right)  # and out goes the node that was split

    # Descend from each cluster's node to any of its rows, to learn its label.
    nodes = -np.array(heap)
    is_merge = nodes >= n
    while is_merge.any():
        nodes[is_merge] = children[nodes[is_merge] - n, 0]
        is_merge = nodes >= n
    number_of_label = np.empty(k, dtype="int64")
    number_of_label[labels[nodes]] = np.arange(k)
    return number_of_label[labels]
