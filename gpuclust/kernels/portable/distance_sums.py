"""The sum of the distances from each row to the rows of each cluster, on the host."""

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.portable.distances import distance_tiles

MOST_SPARE_LINES = 128  # of n numbers, that a version may need besides its result


def distance_sums(X: Array, metric: Metric, sizes: Array) -> Array:
    """The sums (k, n), for float64 rows that lie cluster by cluster. No cluster is empty.

    Each distance is computed once, and added for both its rows.
    """
    labels = np.arange(len(sizes)).repeat(sizes)
    sums = np.zeros((len(sizes), len(X)))
    batch = X[None]
    for _, rows, columns, (distances,) in distance_tiles(batch, batch, metric):
        _add_lines(distances, labels[rows], sums[:, columns])
        if rows != columns:
            _add_lines(distances.T, labels[columns], sums[:, rows])
    return sums


def _add_lines(distances: Array, labels: Array, sums: Array) -> None:
    """Add each line of the distances to the line of the sums that its label names."""
    clusters, firsts = np.unique(labels, return_index=True)
    sums[clusters] += np.add.reduceat(distances, firsts)
