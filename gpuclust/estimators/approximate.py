"""`approximate_linkage`: an exact tree of K-means centres, for more rows than `linkage` takes."""

from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, to_host
from gpuclust.backend.choice import beside_the_data
from gpuclust.backend.settings import check_choice, check_count
from gpuclust.data.inputs import Input, RowsLike, looked_up, open_input
from gpuclust.distance.unit import no_direction
from gpuclust.formulas.words import join_words
from gpuclust.hierarchy.cut import cut_tree
from gpuclust.hierarchy.linkage import linkage
from gpuclust.kmeans.fit import Fit, KMeansJob, evaluate
from gpuclust.kmeans.geometry import METRICS_WITH_MEANS
from gpuclust.kmeans.minibatch import Budget, minibatch
from gpuclust.kmeans.space import Space
from gpuclust.models.fitted import FittedKMeans
from gpuclust.models.fitter import Seed
from gpuclust.scores.labelling import as_random

_ROWS_PER_CENTRE = 1000  # that the mini-batches see in all
_MOST_EPOCHS = 3


@dataclass(frozen=True)
class ApproximateTree:
    """A tree whose m leaves are small clusters of rows, as `approximate_linkage` returns it.

    Attributes
    ----------
    Z : float64 NumPy array of shape (m - 1, 4)
        SciPy's linkage matrix. Its last column counts leaves.
    centres : float64 NumPy array of shape (m, d)
        The leaves' means; unit vectors for cosine and correlation.
    weights : NumPy array of shape (m,)
        The rows in each leaf, or their weight.
    leaves : array of shape (n,)
        Each row's leaf.

    See Also
    --------
    approximate_linkage : Builds the tree.

    Examples
    --------
    >>> import gpuclust
    >>> tree = gpuclust.approximate_linkage([[0], [0], [1], [9]], "single")
    >>> tree.weights.tolist(), tree.leaves.tolist(), tree.Z[:, 2].tolist()
    ([2.0, 1.0, 1.0], [0, 0, 1, 2], [1.0, 8.0])
    """

    Z: Array
    centres: Array
    weights: Array
    leaves: Array

    def cut(self, n_clusters: int | None = None, height: float | None = None) -> Array:
        """Cut the tree, and label every row by the cluster of its leaf.

        Parameters
        ----------
        n_clusters : int, optional
            The number of clusters.
        height : float, optional
            In place of `n_clusters`: make only the merges below this height.

        Returns
        -------
        int32 array of shape (n,)
            Of the same kind as `leaves`.

        Examples
        --------
        >>> import gpuclust
        >>> gpuclust.approximate_linkage([[0], [0], [1], [9]]).cut(2).tolist()
        [0, 0, 0, 1]
        """
        if np.isscalar(n_clusters) == np.isscalar(height):
            raise ValueError("Give one number, as n_clusters or as height.")
        cluster_of_leaf = cut_tree(self.Z, n_clusters, height)[:, 0].astype("int32")
        return looked_up(cluster_of_leaf, self.leaves)


@beside_the_data
def approximate_linkage(
    X: RowsLike,
    method: str = "ward",
    metric: str = "euclidean",
    *,
    n_centres: int = 2000,
    sample_weight: ArrayLike | None = None,
    random_state: Seed = 0,
    backend: str = "auto",
) -> ApproximateTree:
    """Group the rows about `n_centres` centres, and link those exactly, weighted by their rows.

    Parameters
    ----------
    X : array of shape (n, d)
        Or anything else that `KMeans` takes.
    method : {"ward", "average", "complete", "single"}
        Ward's heights are those of the rows. The others' are distances among centres.
    metric : {"euclidean", "cosine", "correlation"}
        The distance between rows. Ward needs "euclidean".
    n_centres : int
        The most leaves. With no more rows than this, the tree is the exact one.
    sample_weight : array of shape (n,), optional
        A row of weight 2 counts as two equal rows.
    random_state : int, numpy.random.RandomState or None
        The same number gives the same tree.
    backend : {"auto", "numpy", "cupy"}
        The CPU, the GPU, or whichever suits the job.

    Returns
    -------
    ApproximateTree
        The tree of the centres, and the leaf of each row.

    See Also
    --------
    linkage : The exact tree.

    Examples
    --------
    >>> import numpy as np
    >>> import gpuclust
    >>> X = np.random.default_rng(0).normal(size=(2000, 2))
    >>> X[:500] += 20
    >>> tree = gpuclust.approximate_linkage(X, n_centres=30)
    >>> sorted(np.bincount(tree.cut(2)).tolist())
    [500, 1500]
    """
    check_choice("method", method, ("ward", "average", "complete", "single"))
    check_choice("metric", metric, METRICS_WITH_MEANS)
    if method == "ward" and metric != "euclidean":
        raise ValueError(f"Method 'ward' requires the Euclidean metric; got {metric!r}.")
    k = check_count("n_centres", n_centres)
    with open_input(X, backend, _MOST_EPOCHS * k, sample_weight=sample_weight) as rows:
        space = Space(rows.source, metric)
        if len(space.zero_rows):  # as in `linkage`: a tree has no place for a row in no cluster
            problem = f"{space.geometry.distance.undefined_for}, so it has no {metric} distances"
            raise no_direction(int(space.zero_rows[0]), "X", problem)
        clusters = _small_clusters(space, k, metric, as_random(random_state))
        means, weights = _means_and_weights(clusters, space)
        is_leaf = weights > 0
        if np.count_nonzero(is_leaf) < 2:
            raise ValueError("A tree needs at least 2 distinct rows, and n_centres of 2 or more.")
        leaves = _leaves(rows, clusters, is_leaf, metric)
        centres = means[is_leaf]
        weights = weights[is_leaf] * rows.weight_scale
    if space.xp is np:
        backend = "numpy"  # a cluster's client may have no GPU, though its workers do
    Z = linkage(centres, method, metric, sample_weight=weights, backend=backend)
    return ApproximateTree(Z, centres, weights, leaves)


def _small_clusters(space: Space, k: int, metric: str, random: RandomState) -> Fit:
    """Cluster the rows by mini-batch K-means. If there are at most k, each is its own centre."""
    weights = space.source.weights
    n = space.source.shape[0] if weights is None else int(np.count_nonzero(weights))
    if n <= k:
        rows_with_weight = np.arange(n) if weights is None else np.flatnonzero(weights)
        return evaluate(space, space.seeds_at(rows_with_weight))
    job = KMeansJob(
        ks=(k,),
        init="k-means++",
        restarts=1,
        max_iter=1,
        tol=0.0,
        random=random,
        refine=True,
        metric=metric,
    )
    budget = Budget(
        epochs=min(_MOST_EPOCHS, _ROWS_PER_CENTRE * k / n),
        may_stop_early=False,
        batch_rows=None,
        sample_rows=None,
        revive=True,
    )
    return evaluate(space, minibatch(space, job, budget).stored(space))


def _means_and_weights(clusters: Fit, space: Space) -> tuple[Array, Array]:
    """Each cluster's mean, which mini-batches only approach, and its weight. Both on the host."""
    sums = clusters.best.sums  # of one set of centres, along the first axis
    means = space.geometry.placed(sums.means()[0], clusters.best.centres)
    weights = join_words(to_host(sums.weights))[0, :, 0]
    return to_host(means), weights


def _leaves(rows: Input, clusters: Fit, is_leaf: Array, metric: str) -> Array:
    """Each row's leaf: its nearest among the centres that are leaves, which empty ones are not."""
    leaf_centres = FittedKMeans(to_host(clusters.best.centres)[is_leaf], metric)
    if clusters.labels is None or is_leaf.all():
        return leaf_centres.predict(rows, known=clusters.labels)
    if rows.source.weights is not None:
        return leaf_centres.predict(rows)  # a row of weight 0 may have lost its centre
    leaf_of_centre = is_leaf.cumsum(dtype="int32") - 1
    return leaf_centres.predict(rows, known=looked_up(leaf_of_centre, clusters.labels))
