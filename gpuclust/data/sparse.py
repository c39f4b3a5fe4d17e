"""Sparse rows, which stay on the CPU."""

from typing import cast

import numpy as np

from gpuclust.backend.arrays import Array, UserArray
from gpuclust.data.checks import as_numbers, check_shape
from gpuclust.data.sources import ArraySource, Convert, Place, RowSource
from gpuclust.kernels import SparseRows

# Rows are `wide` if a sample of this many would take more than this, when dense.
_SAMPLE_ROWS = 24_000
_SAMPLE_BYTES = 32 << 20


def sparse_rows(X: UserArray) -> SparseRows:
    """A sparse matrix of any format as sorted rows. Those of a sorted CSR matrix are not copied."""
    matrix = X.get() if type(X).__module__.startswith("cupyx") else X
    check_shape(matrix.shape)
    matrix = matrix.tocsr()
    # SciPy's checks may repair a matrix in place, so they get a new one around the same arrays.
    matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
    matrix.check_format(full_check=True)  # the kernels trust the indices
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return SparseRows(
        as_numbers(matrix.data, "X"),
        np.ascontiguousarray(matrix.indices),
        matrix.indptr.astype("int64"),
        int(matrix.shape[1]),
    )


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
