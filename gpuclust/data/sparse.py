"""Sparse matrices of SciPy's and CuPy's, as rows and as a row source."""

from typing import cast

import numpy as np

from gpuclust.backend.arrays import Array, UserArray, gpu_of
from gpuclust.backend.cuda import require_cupy
from gpuclust.data.checks import as_numbers, as_rows, check_shape, is_sparse
from gpuclust.data.sources import ArraySource, Convert, Place, RowSource
from gpuclust.kernels import SparseRows

# Rows are `wide` if a sample of this many would take more than this, when dense.
_SAMPLE_ROWS = 24_000
_SAMPLE_BYTES = 32 << 20


def any_rows(X: UserArray, name: str = "X", least: int = 1) -> Array:
    """`as_rows`, or for a sparse matrix `sparse_rows`, which pass for an array."""
    if isinstance(X, SparseRows):
        return cast(Array, X)
    return (
        cast(Array, sparse_rows(X, name, least)) if is_sparse(X) else as_rows(X, name, least=least)
    )


def sparse_rows(X: UserArray, name: str = "X", least: int = 1) -> SparseRows:
    """A sparse matrix of any format as sorted rows, on the side where it is.

    Those of SciPy's sorted CSR matrix are not copied. CuPy's are checked and sorted on the host.
    """
    on_gpu = gpu_of(X) is not None
    matrix = X.get() if on_gpu else X
    check_shape(matrix.shape, name, least=least)
    matrix = matrix.tocsr()
    # SciPy's checks may repair a matrix in place, so they get a new one around the same arrays.
    matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
    matrix.check_format(full_check=True)  # the kernels trust the indices
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    rows = SparseRows(
        as_numbers(matrix.data, name),
        np.ascontiguousarray(matrix.indices),
        matrix.indptr.astype("int64"),
        int(matrix.shape[1]),
    )
    return rows.moved(require_cupy()) if on_gpu else rows


class SparseSource(ArraySource):
    """Sparse rows as one block. A sample of them is made dense if it is small enough."""

    def __init__(self, X: SparseRows, weights: Array | None) -> None:
        # They pass for an array, as the kernels of K-means take either.
        super().__init__(cast(Array, X), weights)
        sample_bytes = 8 * X.width * min(len(X), _SAMPLE_ROWS)
        self.wide = sample_bytes > _SAMPLE_BYTES

    def subset(self, rows: Array) -> Array:
        return self.X[rows] if self.wide else self.take(rows)

    def converted(self, convert: Convert) -> RowSource:
        rows = cast(SparseRows, convert(self.X, Place()))
        return SparseSource(rows, self.weights)
