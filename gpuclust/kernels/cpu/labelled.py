"""Distances and sums of labelled rows, set by set."""

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu.distances import pairs
from gpuclust.kernels.cpu.search import best_columns
from gpuclust.kernels.portable.labelled import own_distances_by, second_nearest_by


def own_distances(X: Array, centres: Array, labels: Array, metric: Metric) -> Array:
    return own_distances_by(pairs, X, centres, labels, metric)


def second_nearest(
    X: Array, centres: Array, sizes: Array, labels: Array, metric: Metric
) -> tuple[Array, Array]:
    return second_nearest_by(best_columns, X, centres, sizes, labels, metric)


def sum_by_label(values: Array, labels: Array, k: int) -> Array:
    """On the host the order of the additions is fixed, so plain ones repeat their bits."""
    sets = zip(labels, values, strict=True)
    return np.array([np.bincount(own_labels, own_values, k) for own_labels, own_values in sets])
