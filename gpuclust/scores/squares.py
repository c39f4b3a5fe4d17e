"""Sums of squares within and between clusters."""

from typing import Any, NamedTuple

from gpuclust import kernels
from gpuclust.backend.arrays import Array, like, move
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.data.checks import as_labels, as_rows, as_weights
from gpuclust.data.sources import ArraySource, Block, RowSource
from gpuclust.kmeans.fit import scatter_about
from gpuclust.kmeans.sums import Grids, Sums, grids_for, moved_sums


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
        within, total = squares_of(ArraySource(move(rows, xp), weights), move(codes, xp), k)
        within, total = within * scale, total * scale
        return SumOfSquares(like(within, X), max(total - float(within.sum()), 0.0), total)


def squares_of(source: RowSource, labels: Array, k: int) -> tuple[Array, float]:
    """WithinSS per cluster and TotalSS, for int32 labels below k."""
    source.extent.check_power(2)
    sums = cluster_sums(source, labels[None], k)
    total = scatter_about(source, sums.pooled().means()[0, 0], weighted=True)
    return source.sum(_scatter, labels[None], sums.means())[0], total


def cluster_sums(source: RowSource, labels: Array, k: int) -> Sums:
    """The exact sums of the clusters of int32 `labels` (1, n)."""
    return Sums(*source.sum(_sums, labels, k, grids_for(source))[:-1])


def _own(block: Block, labels: Array) -> Array:
    return labels[:, block.start : block.start + len(block.X)]


def _sums(block: Block, labels: Array, k: int, grids: Grids) -> tuple[Array, ...]:
    return moved_sums(block, None, _own(block, labels), k, grids)


def _scatter(block: Block, labels: Array, means: Array) -> Array:
    return kernels.scatter(block.X, block.weights, _own(block, labels), means)
