"""Self-checks of the kernels that read sparse rows."""

from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import CITYBLOCK, SQEUCLIDEAN, Metric
from gpuclust.kernels.cuda.self_checks.side import FLOAT32_ROUNDING, ROUNDING, ROWS, Result, Side
from gpuclust.kernels.portable.sparse_centres import CentreSquares, in_two_words
from gpuclust.kernels.portable.sparse_rows import SparseRows

_WIDTH = 11
_FEW = 9  # rows


def _rows(side: Side, like: SparseRows, n: int, metric: Metric = SQEUCLIDEAN) -> SparseRows:
    """Rows of every length, from an empty one to a full one, in the types of `like`."""
    dense = side.random.random((n, _WIDTH)) if metric.power else np.ones((n, _WIDTH))
    dense[side.random.random(dense.shape) >= np.linspace(0, 1, n)[:, None]] = 0
    rows = SparseRows.of_dense(dense)
    means = dense.mean(axis=1)
    centred = like.backgrounds is not None
    return SparseRows(
        side.put(rows.values - means[rows.owners()] if centred else rows.values, like.values),
        side.put(rows.columns, like.columns),
        side.put(rows.starts, like.starts),
        _WIDTH,
        side.put(-means, like.backgrounds),
    )


def sparse_pairs(
    side: Side, X: SparseRows, Y: SparseRows, metric: Metric, i: Array, j: Array
) -> Result:
    """Some of the pairs are absent. Libraries round other powers differently."""
    found = side.run(
        _rows(side, X, _FEW, metric),
        _rows(side, Y, _FEW, metric),
        metric,
        side.numbers(0, _FEW, i, 50),
        side.numbers(-1, _FEW, j, 50, 3),
    )
    return [found], 0 if metric.power in (0, 1, 2) else ROUNDING


def sparse_fill(side: Side, X: SparseRows, Y: SparseRows, metric: Metric, out: Array) -> Result:
    matrix = side.xp.empty((2 * _FEW, _FEW), out.dtype)
    side.run(_rows(side, X, 2 * _FEW, metric), _rows(side, Y, _FEW, metric), metric, matrix)
    return [matrix], FLOAT32_ROUNDING if out.itemsize == 4 else ROUNDING


def sparse_product_squares(side: Side, X: SparseRows, row_squares: Array, centres: Array) -> Result:
    """The rows' squares are said to be large, so that nothing cancels."""
    squares = side.between(20, 30, row_squares, 50)
    found = side.run(_rows(side, X, 50), squares, side.between(0, 1, centres, 3, _WIDTH))
    return [found], ROUNDING


def sparse_own_squares(
    side: Side, X: SparseRows, centres: Array, squares: CentreSquares, rows: Array, labels: Array
) -> Result:
    on_host = side.random.random((3, _WIDTH)) * side.random.integers(2, size=(3, _WIDTH))
    found = side.run(
        _rows(side, X, _FEW),
        side.put(on_host, centres),
        CentreSquares(*map(side.put, in_two_words(on_host), squares)),
        side.numbers(0, _FEW, rows, ROWS),
        side.numbers(0, 3, labels, ROWS),
    )
    return [found], 0


def _layout(*arguments: object) -> Hashable:
    """The types of sparse rows, besides that of their values. Their width changes no code."""
    sparse = [rows for rows in arguments if isinstance(rows, SparseRows)]
    return tuple((rows.columns.dtype, rows.backgrounds is None) for rows in sparse)


_ONE = np.ones((1, 1))
_PLACE = np.zeros(1, "int64")
_ROW = SparseRows.of_dense(_ONE)
_CENTRED = replace(_ROW, backgrounds=_ONE[0])

CHECKS = sparse_pairs, sparse_fill, sparse_product_squares, sparse_own_squares
VARIANTS: dict[str, Callable[..., Hashable]] = {check.__name__: _layout for check in CHECKS}
EXAMPLES = {
    "sparse_pairs": (_ROW, _ROW, CITYBLOCK, _PLACE, np.zeros((1, 1), "int32")),
    "sparse_fill": (_CENTRED, _CENTRED, SQEUCLIDEAN, _ONE),
    "sparse_product_squares": (_ROW, _ONE[0], _ONE),
    "sparse_own_squares": (_ROW, _ONE, in_two_words(_ONE), _PLACE, _PLACE),
}
