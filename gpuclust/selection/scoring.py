"""The scores of a candidate."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, to_host
from gpuclust.data.sampling import row_numbers, taken
from gpuclust.data.sources import ArraySource
from gpuclust.distance.matrices import cdist
from gpuclust.distance.rows import read_rows
from gpuclust.kernels import values_per_row
from gpuclust.kmeans.geometry import METRICS_WITH_MEANS
from gpuclust.scores import mean_distances
from gpuclust.scores.indices import davies_bouldin, variance_ratio
from gpuclust.scores.silhouette import mean_width, widths, widths_from_means
from gpuclust.selection.candidates import Candidate
from gpuclust.selection.examined import ExaminedRows

# From this width, a distance takes longer to compute again for each k than to read.
_COLUMNS_TO_STORE = 12
_MOST_STORED_ROWS = 5000


class Scores(NamedTuple):
    """One that is undefined, as at k=1, is NaN."""

    silhouette: float = np.nan
    calinski_harabasz: float = np.nan
    davies_bouldin: float = np.nan


class Scorer:
    """Scores candidates. All silhouettes come from the same rows, so that they can be compared."""

    def __init__(self, examined: ExaminedRows, sample_size: int, random: RandomState) -> None:
        self._examined = examined
        self._source = ArraySource(examined.X)
        self._sampled = row_numbers(len(examined.X), sample_size, random)
        self._sample = taken(examined.X, self._sampled)

    def __call__(self, candidate: Candidate) -> Scores:
        sizes = np.bincount(candidate.labels)
        is_found = sizes > 0  # all are, unless X has few distinct rows or a sample missed some
        found = int(is_found.sum())
        if not 1 < found < len(candidate.labels):
            return Scores()
        codes = (is_found.cumsum(dtype="int32") - 1)[candidate.labels]
        silhouette = self._silhouette(candidate.labels[self._sampled], sizes)
        if self._examined.metric not in METRICS_WITH_MEANS:
            return Scores(silhouette)
        if candidate.within == 0:
            ratio = np.inf
        else:
            between = candidate.total - candidate.within
            clusters = candidate.k if self._examined.is_sample else found
            ratio = variance_ratio(candidate.within, between, candidate.n, clusters)
        return Scores(
            silhouette=silhouette,
            calinski_harabasz=ratio,
            davies_bouldin=davies_bouldin(self._source, codes, sizes[is_found]),
        )

    def _silhouette(self, labels: Array, sizes: Array) -> float:
        """From the sampled rows' labels, with each cluster counted by its whole size."""
        sampled_clusters, codes = np.unique(labels, return_inverse=True)
        if len(sampled_clusters) < 2:
            return np.nan
        if self._matrix is None:
            rows = read_rows([self._sample], self._examined.metric, {})
            found = widths(rows, codes, np.arange(len(codes)), "auto")
        else:
            found = widths_from_means(mean_distances.from_matrix(self._matrix, codes), codes, np)
        return mean_width(to_host(found), codes, sizes[sampled_clusters])

    @cached_property
    def _matrix(self) -> Array | None:
        """The distances between the sampled rows, where it pays to keep them."""
        X = self._sample
        n = len(X)
        # Between dense unit rows, the silhouette needs only the distances to the centroids.
        by_centroids = (
            self._examined.metric in ("cosine", "correlation") and not self._source.sparse
        )
        is_costly = values_per_row(X) >= _COLUMNS_TO_STORE and not by_centroids
        pays = self._source.xp is np and is_costly and n <= _MOST_STORED_ROWS
        if pays and memory.fits(np, X.dtype.itemsize * n * n):
            return cdist(X, X, self._examined.metric, backend="numpy")
        return None
