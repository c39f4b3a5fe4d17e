"""Sparse rows, which stay on the CPU."""

from typing import Any

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array
from gpuclust.data.checks import as_numbers, as_rows
from gpuclust.data.sources import ArraySource, Convert, Place, RowSource
from gpuclust.kernels import SparseRows

_SAMPLE_ROWS, _SAMPLE_BYTES = 24_000, 32 << 20  # a dense sample may be this large


def sparse_rows(X: Any) -> SparseRows:
    """A sparse matrix of any format as sorted rows. Those of a sorted CSR matrix are not copied."""
    matrix = X.get() if type(X).__module__.startswith("cupyx") else X
    if matrix.ndim != 2 or 0 in matrix.shape:
        as_rows(np.broadcast_to(0.0, matrix.shape))
    matrix = matrix.tocsr()
    matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
    matrix.check_format(full_check=True)  # the kernels trust the indices
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    values, columns = as_numbers(matrix.data, "X"), np.ascontiguousarray(matrix.indices)
    return SparseRows(values, columns, matrix.indptr.astype("int64"), int(matrix.shape[1]))


class SparseSource(ArraySource):
    def __init__(self, X: SparseRows, weights: np.ndarray | None) -> None:
        super().__init__(X, weights)
        sample = 8 * X.width * min(len(X), _SAMPLE_ROWS)
        self.wide = sample > _SAMPLE_BYTES or not memory.fits(np, sample)

    def subset(self, rows: np.ndarray) -> Array:
        return self.X[rows] if self.wide else self.take(rows)

    def converted(self, convert: Convert) -> RowSource:
        return SparseSource(convert(self.X, Place()), self.weights)
