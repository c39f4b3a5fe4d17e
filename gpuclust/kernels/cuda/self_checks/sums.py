"""Self-checks of the kernels for sums and means."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.words import word_grid
from gpuclust.kernels.cuda.self_checks.side import OTHERS, ROUNDING, ROWS, WIDEST, Result, Side


def divide_sums(side: Side, rows: Array, weights: Array, dtype: np.dtype) -> Result:
    sums = (
        side.between(-9, 9, rows, 2, OTHERS, 3, 5),
        side.numbers(0, 4, weights, 2, OTHERS, 2, 1),
    )
    return [side.run(*sums, dtype)], 0


def headway(side: Side, new: Array, _: Array, __: Array, counts: Array, moved: Array) -> Result:
    centres = [side.between(-1, 1, new, 2, OTHERS, ROWS) for _ in range(3)]  # these sum exactly
    return [
        side.run(*centres, side.numbers(0, 2, counts, 2, OTHERS), side.numbers(0, 9, moved, 2))
    ], 0


def column_statistics(side: Side, X: Array) -> Result:
    return [side.run(side.between(-1, 1, X, ROWS, min(X.shape[1], WIDEST)))], 0


def move_rows(
    side: Side, X: Array, weights: Array | None, old: Array | None, new: Array, *_: Any
) -> Result:
    n, rows = 2 * ROWS, side.rows(X, 2 * ROWS)
    ones = np.ones(rows.shape[1])
    grid = side.xp.asarray(word_grid(ones, ones * 2.0**-64, 53, n))
    labels = side.numbers(0, 3, old, 2, n), side.numbers(0, 3, new, 2, n)
    weights = side.put((side.random.random(n) + 1) / 2 * side.random.integers(2, size=n), weights)
    return side.run(rows, weights, *labels, 3, grid), 0


def scatter(side: Side, X: Array, weights: Array | None, labels: Array, centres: Array) -> Result:
    rows, weights = side.rows(X, ROWS), side.between(0, 1, weights, ROWS)
    labels = side.numbers(0, 4, labels, 2, ROWS)
    return [side.run(rows, weights, labels, side.rows(centres, 2, 5))], ROUNDING


CHECKS = divide_sums, headway, column_statistics, move_rows, scatter
VARIANTS: dict[str, Callable[..., Any]] = {
    "divide_sums": lambda *_: None,
    "headway": lambda *_: None,
}
