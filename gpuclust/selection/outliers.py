"""Clusters that are only a few outliers, and so say nothing about the other rows."""

import numpy as np

from gpuclust.backend.arrays import Array

_LEAST_SHARE = 0.02  # of the mean cluster size


def proper_clusters(labels: Array) -> Array:
    """Whether each cluster is more than a few outliers. `labels` are on the host."""
    sizes = np.bincount(labels)
    return sizes >= max(2, _LEAST_SHARE * sizes.mean())


def count_proper(labels: Array) -> int:
    return int(np.count_nonzero(proper_clusters(labels)))


def count_outlying_rows(labels: Array) -> int:
    return int(np.count_nonzero(~proper_clusters(labels)[labels]))
