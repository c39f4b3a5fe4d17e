"""`approximate_linkage`: an exact tree of K-means centres, for more rows than `linkage` takes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gpuclust.backend.arrays import as_array, like, move, namespace, to_host
from gpuclust.backend.choice import beside_the_data
from gpuclust.backend.settings import check_choice, check_count
from gpuclust.data.collections import DaskRows, is_dask
from gpuclust.data.opening import opened, recognised
from gpuclust.formulas.words import join_words
from gpuclust.hierarchy.cut import cut_tree
from gpuclust.hierarchy.linkage import linkage
from gpuclust.kmeans.fit import Fit, Job, assign, evaluate
from gpuclust.kmeans.minibatch import Budget, minibatch
from gpuclust.kmeans.space import Space
from gpuclust.scores.labelling import as_random

_ROWS_PER_CENTRE = 1000  # that the mini-batches see
_MOST_EPOCHS = 3


@dataclass(frozen=True)
class ApproximateTree:
    """A tree whose m leaves are small clusters of rows.

    Attributes
    ----------
    Z : float64 NumPy array of shape (m - 1, 4)
        SciPy's linkage matrix. Its last column counts leaves.
    centres : float64 NumPy array of shape (m, d)
        The leaves' means; unit vectors for the cosine metric.
    weights : NumPy array of shape (m,)
        The rows in each leaf, or their weight.
    leaves : array of shape (n,)
        Each row's leaf.
    """

    Z: np.ndarray
    centres: np.ndarray
    weights: np.ndarray
    leaves: Any

    def cut(self, n_clusters: int | None = None, height: float | None = None) -> Any:
        """A label for every row, from the cut into `n_clusters` or below `height`."""
        if np.isscalar(n_clusters) == np.isscalar(height):
            raise ValueError("Give one number, as n_clusters or as height.")
        return _looked_up(cut_tree(self.Z, n_clusters, height)[:, 0].astype("int32"), self.leaves)


def _looked_up(table: np.ndarray, labels: Any) -> Any:
    if is_dask(labels):
        return labels.map_blocks(partial(_looked_up, table), meta=labels._meta)
    array = as_array(labels)
    return like(move(table, namespace(array))[array], labels)


@beside_the_data
def approximate_linkage(
    X: Any,
    method: str = "ward",
    metric: str = "euclidean",
    *,
    n_centres: int = 2000,
    sample_weight: Any = None,
    random_state: Any = 0,
    backend: str = "auto",
) -> ApproximateTree:
    """Group the rows about `n_centres` centres, and link those exactly, weighted by their rows.

    Parameters
    ----------
    X : anything that `KMeans` takes
    method : {"ward", "average", "complete", "single"}
        Ward's heights are those of the rows. The others' are distances among centres.
    metric : {"euclidean", "cosine"}
    n_centres : int
        The most leaves. With no more rows than this, the tree is the exact one.
    sample_weight : array of shape (n,), optional
    random_state : int, numpy.random.RandomState or None
    backend : {"auto", "numpy", "cupy"}
    """
    check_choice("method", method, ("ward", "average", "complete", "single"))
    if check_choice("metric", metric, ("euclidean", "cosine")) == "cosine" and method == "ward":
        raise ValueError("Method 'ward' requires the Euclidean metric; got 'cosine'.")
    X, most = recognised(X), check_count("n_centres", n_centres)
    with opened(X, sample_weight, backend, _MOST_EPOCHS * most) as (source, scale):
        space = Space(source, metric)
        result = _grouped(space, most, metric, as_random(random_state))
        sums, found = result.best.sums, result.best.centres
        means = to_host(space.geometry.placed(sums.means()[0], found))
        weights, found = to_host(join_words(sums.weights))[0, :, 0] * scale, to_host(found)
        used = weights > 0
        if used.sum() < 2:
            raise ValueError("A tree needs at least 2 distinct rows, and n_centres of 2 or more.")
        if isinstance(X, DaskRows):
            leaves = X.lazily(partial(assign, centres=found[used], metric=metric), backend, "int32")
        elif used.all():
            leaves = like(result.labels, X)
        elif source.weights is None:
            leaves = like(_looked_up(used.cumsum(dtype="int32") - 1, result.labels), X)
        else:  # a row of weight 0 may lie at a centre that is dropped
            leaves = like(assign(source, found[used], metric), X)
    backend = "numpy" if source.xp is np else backend  # a cluster's client may have no GPU
    Z = linkage(means[used], method, metric, sample_weight=weights[used], backend=backend)
    return ApproximateTree(Z, means[used], weights[used], leaves)


def _grouped(space: Space, k: int, metric: str, random: np.random.RandomState) -> Fit:
    source = space.source
    present = None if source.weights is None else np.flatnonzero(source.weights)
    if (n := source.shape[0] if present is None else len(present)) <= k:
        return evaluate(space, space.seeds_at(np.arange(n) if present is None else present))
    job = Job((k,), "k-means++", 1, 1, 0.0, random, True, metric)
    budget = Budget(min(_MOST_EPOCHS, _ROWS_PER_CENTRE * k / n), False, None, None, True)
    return evaluate(space, minibatch(space, job, budget).stored(space))
