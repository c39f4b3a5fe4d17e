"""The screen of sparse rows' nearest centres, whose products never leave the cache."""

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.kernels.contract.sparse import row_squares
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.sparse_centres import product_squares, transposed
from gpuclust.kernels.cpu.sparse_panels import compressed
from gpuclust.kernels.portable.sparse_centres import squared_norms
from gpuclust.kernels.portable.sparse_kmeans import IN_DOUBT, screen_errors
from gpuclust.kernels.portable.sparse_rows import SparseRows, values_per_row

_TILE = 256  # rows


def sparse_screen(X: SparseRows, centres: Array) -> Array:
    of_rows = row_squares(X)
    of_centres = squared_norms(centres)
    arguments = compressed(X), of_rows, transposed(centres), of_centres
    labels = np.empty(len(X), dtype="int32")

    def task(start: int, stop: int) -> None:
        room = np.empty((_TILE, len(centres)))
        for first in range(start, stop, _TILE):
            tile = slice(first, min(first + _TILE, stop))
            squares = room[: stop - first]
            product_squares(*arguments, first, squares)
            _label(squares, of_rows[tile], of_centres, *screen_errors(X.width), labels[tile])

    threads.run(task, threads.spans(len(X), (8 + len(centres)) * values_per_row(X)))
    return labels


@loop
def _label(
    squares: Array,
    of_rows: Array,
    of_centres: Array,
    relative_error: float,
    absolute_error: float,
    labels: Array,
) -> None:
    """Label rows from their `squares`, which are overwritten with lower bounds."""
    for i in range(len(labels)):
        line = squares[i]
        ceiling = np.inf  # the least square is no higher
        for c in range(len(line)):
            error = relative_error * (of_rows[i] + of_centres[c]) + absolute_error
            if line[c] + error < ceiling:
                ceiling = line[c] + error
                labels[i] = c
            line[c] -= error
        contenders = 0
        for c in range(len(line)):
            if line[c] <= ceiling:
                contenders += 1
        if contenders > 1:
            labels[i] = IN_DOUBT
