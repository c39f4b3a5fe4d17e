"""Sums of squares within and between clusters."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, like, move
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.data.checks import as_labels, as_weights
from gpuclust.data.sources import ArraySource
from gpuclust.data.sparse import any_rows
from gpuclust.kernels import values_per_row
from gpuclust.kmeans.measures import sums_of_squares


class SumOfSquares(NamedTuple):
    """The spread of some rows, split into the parts within and between their clusters.

    Attributes
    ----------
    within : float64 array of shape (k,)
        WithinSS: for each cluster, in the sorted order of the labels, the sum of its rows'
        squared distances to their mean. It is the same kind of array as the rows.
    between : float
        BetweenSS: `total` less the sum of `within`.
    total : float
        TotalSS: the sum of all the rows' squared distances to the overall mean.

    See Also
    --------
    sum_of_squares : Computes it.

    Examples
    --------
    The share of the variance that the clusters explain:

    >>> from gpuclust import sum_of_squares
    >>> squares = sum_of_squares([[0], [2], [10], [12]], [0, 0, 1, 1])
    >>> round(squares.between / squares.total, 3)
    0.962
    """

    within: Array
    between: float
    total: float


@beside_the_data
def sum_of_squares(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    backend: str = "auto",
) -> SumOfSquares:
    """The sums of squares of any labelling: within each cluster, between them, and in total.

    They are taken about the means in float64. A fitted `KMeans` takes its own about its stored
    centres, which may be rounded to float32.

    Parameters
    ----------
    X : array_like or sparse matrix of shape (n, d)
        The rows.
    labels : array_like of shape (n,)
        Each row's cluster, as numbers or text.
    sample_weight : array_like of shape (n,), optional
        How many times each row counts. By default, once.
    backend : {"auto", "numpy", "cupy"}, default "auto"
        Where to compute. "auto" takes the GPU for data that is on it, and for large jobs.

    Returns
    -------
    SumOfSquares
        `within` for each cluster, `between` and `total`.

    See Also
    --------
    calinski_harabasz_score : The ratio of the two parts, each over its degrees of freedom.
    KMeans : Finds the clusters that make the sum of `within` small.

    Examples
    --------
    >>> from gpuclust import sum_of_squares
    >>> sum_of_squares([[0], [2], [10], [12]], ["a", "a", "b", "b"])
    SumOfSquares(within=array([2., 2.]), between=100.0, total=104.0)
    """
    rows = any_rows(X)
    codes, k = as_labels(labels, len(rows))
    weights, weight_scale = as_weights(sample_weight, len(rows))
    with running_on(backend, rows, len(rows) * values_per_row(rows)) as xp:
        source = ArraySource(move(rows, xp), weights)
        within, total = sums_of_squares(source, move(codes, xp), k)
        within = within * weight_scale
        total = total * weight_scale
        between = max(total - float(within.sum()), 0.0)  # which rounding could make negative
        return SumOfSquares(like(within, X), between, total)
