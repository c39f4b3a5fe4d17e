"""Estimators for models that were fitted without one."""

from collections.abc import Mapping

from gpuclust.backend.arrays import Array, UserArray
from gpuclust.data.inputs import Input
from gpuclust.estimators.base import available_backend
from gpuclust.estimators.kmeans import KMeans
from gpuclust.estimators.medoids import KMedoids
from gpuclust.estimators.minibatch import MiniBatchKMeans
from gpuclust.models.fitted import FittedKMeans
from gpuclust.models.medoids import FittedKMedoids


def seeded_estimator(model: FittedKMeans, seeds: Array, rows: Input, backend: str) -> KMeans:
    """The `KMeans` that found `model` in these rows, in one run from `seeds`."""
    estimator = KMeans(model.n_clusters, metric=model.metric, init=seeds, n_init=1, backend=backend)
    return estimator._adopt(model, rows)


def medoids_estimator(
    model: FittedKMedoids, X: UserArray, metric_params: Mapping[str, object] | None, backend: str
) -> KMedoids:
    """The `KMedoids` that ends at `model` in X, since it starts there."""
    estimator = KMedoids(
        model.n_clusters,
        metric=model.metric,
        metric_params=metric_params,
        init=model.indices,
        backend=backend,
    )
    return estimator._adopt(model, X)


def saved_estimator(
    model: FittedKMeans, name: str, parameters: Mapping[str, object]
) -> KMeans | MiniBatchKMeans:
    """The estimator of this name and these parameters that saved `model`."""
    estimator = MiniBatchKMeans() if name == MiniBatchKMeans._saved_as else KMeans()
    estimator.set_params(**parameters)
    estimator.backend = available_backend(estimator.backend)
    return estimator._adopt(model)


def saved_medoids(model: FittedKMedoids, parameters: Mapping[str, object]) -> KMedoids:
    """The `KMedoids` of these parameters that saved `model`."""
    estimator = KMedoids(metric=model.metric, metric_params=model.options or None)
    estimator.set_params(**parameters)
    estimator.backend = available_backend(estimator.backend)
    return estimator._adopt(model)
