"""K-medoids, which `kmeans` and `choose-k` run under a metric that K-means does not take."""

import warnings
from dataclasses import replace

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import UserArray
from gpuclust.cli.methods import Clustering, mean_silhouette
from gpuclust.models.medoids import FittedKMedoids, KMedoidsFitter
from gpuclust.selection.chooser import Chooser
from gpuclust.tables.text import count

_RESTARTS = 1  # a run tries several starts by itself, and its time is quadratic


def by_medoids(
    X: UserArray,
    k: int | None,
    *,
    metric: str,
    restarts: int | None = None,
    seed: int = 0,
    ks: range | None = None,
    gap: bool = False,
) -> Clustering:
    """K-medoids of rows in memory. Without k, `choose_k` picks it."""
    restarts = restarts or _RESTARTS
    choice = None
    if k is None:
        chooser = Chooser(ks=ks, metric=metric, n_init=restarts, gap=gap)
        choice, model = chooser.choose_by_medoids(X, RandomState(seed))
        assert model is not None
    else:
        model = KMedoidsFitter(n_clusters=k, metric=metric, n_init=restarts).fit(
            X, RandomState(seed)
        )
    model = _without_empty_clusters(model)
    assert model.labels is not None
    return Clustering(
        f"K-medoids, k={model.n_clusters} (metric: {metric}, restarts: {restarts}, seed: {seed})",
        model.labels,
        squares=None,
        choice=choice,
        metric=metric,
        model=model,
        parameters={"n_clusters": model.n_clusters, "n_init": restarts, "random_state": seed},
        inertia=model.inertia,
        silhouette=mean_silhouette(X, model.labels, metric),
    )


def _without_empty_clusters(model: FittedKMedoids) -> FittedKMedoids:
    is_used = model.sizes > 0
    if is_used.all():
        return model
    distinct = count(int(is_used.sum()), "distinct row")
    warnings.warn(f"{model.n_clusters} clusters cannot be made from {distinct}.", stacklevel=2)
    assert model.centres is not None
    return replace(
        model,
        indices=model.indices[is_used],
        centres=model.centres[is_used],
        labels=(np.cumsum(is_used) - 1)[model.labels],
        costs=model.costs[is_used],
        sizes=model.sizes[is_used],
    )
