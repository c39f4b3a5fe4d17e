"""The steps that read sparse rows. Their versions of the other kernels are built on these."""

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.kernels.dispatch import dispatched
from gpuclust.kernels.portable import sparse_centres, sparse_distances
from gpuclust.kernels.portable.sparse_rows import SparseRows

sparse_pairs = dispatched(sparse_distances.sparse_pairs)
sparse_fill = dispatched(sparse_distances.sparse_fill)

sparse_product_squares = dispatched(sparse_centres.sparse_product_squares)
sparse_own_squares = dispatched(sparse_centres.sparse_own_squares)
sparse_statistics = dispatched(sparse_centres.sparse_statistics)
sparse_add_words = dispatched(sparse_centres.sparse_add_words, repeatable=False)


def row_squares(X: SparseRows) -> Array:
    """Each row's sum of squares, in column order. The rows keep it for the next call."""
    if X.squares is None:
        xp = namespace(X)
        origin = SparseRows(X.values[:0], X.columns[:0], xp.zeros(2, "int64"), X.width)
        to_origin = xp.zeros((len(X), 1), "int32")
        X.squares = sparse_pairs(X, origin, SQEUCLIDEAN, xp.arange(len(X)), to_origin).ravel()
    return X.squares
