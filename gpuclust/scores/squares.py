"""Sums of squares within and between clusters."""

from typing import Any, NamedTuple

from gpuclust.backend.arrays import like, move
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.data.checks import as_labels, as_rows, as_weights
from gpuclust.data.sources import ArraySource
from gpuclust.kmeans.measures import sums_of_squares


class SumOfSquares(NamedTuple):
    within: Any  # per cluster, in the sorted order of the labels
    between: float
    total: float


@beside_the_data
def sum_of_squares(
    X: Any, labels: Any, *, sample_weight: Any = None, backend: str = "auto"
) -> SumOfSquares:
    """WithinSS per cluster, BetweenSS and TotalSS, about the clusters' means.

    Parameters
    ----------
    X : array of shape (n, d)
    labels : array of shape (n,)
        Numbers or text.
    sample_weight : array of shape (n,), optional
    backend : {"auto", "numpy", "cupy"}
    """
    rows = as_rows(X)
    (codes, k), (weights, scale) = (
        as_labels(labels, len(rows)),
        as_weights(sample_weight, len(rows)),
    )
    with running_on(backend, rows, rows.size) as xp:
        within, total = sums_of_squares(ArraySource(move(rows, xp), weights), move(codes, xp), k)
        within, total = within * scale, total * scale
        return SumOfSquares(like(within, X), max(total - float(within.sum()), 0.0), total)
