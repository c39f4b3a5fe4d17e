"""Self-checks of the kernels that sum rows and move centres."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.convergence import HAS_EMPTY_CLUSTER, RUNNING, Pace, Progress
from gpuclust.formulas.metrics import SQEUCLIDEAN, Metric
from gpuclust.formulas.words import word_grid
from gpuclust.kernels.cuda.self_checks.side import (
    OTHERS,
    ROUNDING,
    ROWS,
    WIDEST,
    Result,
    Side,
    one_variant,
)
from gpuclust.kernels.portable.means import Labelling, LloydState, MovingAverages

_RUNS = 24
_SPREAD_ROWS = 8200  # enough for a first pass to spread its sums over two copies


def column_statistics(side: Side, X: Array) -> Result:
    return [side.run(side.between(-1, 1, X, ROWS, min(X.shape[-1], WIDEST)))], 0


def move_rows(
    side: Side, X: Array, weights: Array | None, old: Array | None, new: Array, *_: Any
) -> Result:
    d = min(X.shape[-1], 33)  # more columns only repeat the same loop
    n = _SPREAD_ROWS if old is None and weights is None else 2 * ROWS
    rows = side.random.random((n, d))
    rows[2 * ROWS : -ROWS] = 0
    grid = side.xp.asarray(word_grid(np.ones(d), np.full(d, 2.0**-64), 53, n))
    some_absent = side.random.uniform(0.5, 1, n) * side.random.integers(2, size=n)
    old_labels = side.numbers(0, 3, old, 2, n)
    new_labels = side.numbers(0, 3, new, 2, n)
    weights = side.put(some_absent, weights)
    return side.run(side.put(rows, X), weights, old_labels, new_labels, 3, grid), 0


def scatter(side: Side, X: Array, weights: Array | None, labels: Array, centres: Array) -> Result:
    rows = side.rows(X, ROWS)
    weights = side.between(0, 1, weights, ROWS)
    labels = side.numbers(0, 4, labels, 2, ROWS)
    return [side.run(rows, weights, labels, side.rows(centres, 2, 5))], ROUNDING


def own_distances(side: Side, X: Array, centres: Array, labels: Array, metric: Metric) -> Result:
    labels = side.numbers(0, 5, labels, 2, ROWS)
    return [side.run(side.rows(X, ROWS), side.rows(centres, 2, 5), labels, metric)], 0


def second_nearest(
    side: Side, X: Array, centres: Array, sizes: Array, labels: Array, metric: Metric
) -> Result:
    """Rows with ties and rows with none, and a set with no second centre."""
    tied = side.numbers(0, 2, X, 1, ROWS, 4), side.numbers(0, 2, centres, 3, 7, 4)
    untied = side.between(-1, 1, X, 3, ROWS, 4), side.between(-1, 1, centres, 3, 7, 4)
    sizes = side.put(np.array([7, 5, 1]), sizes)
    labels = side.put(side.random.integers([[7], [5], [1]], size=(3, ROWS)), labels)
    with_ties = side.run(*tied, sizes, labels, metric)
    return [*with_ties, *side.run(*untied, sizes, labels, metric)], 0


def sum_by_label(side: Side, values: Array, labels: Array, k: int) -> Result:
    """Each cluster has values of another size, and the last has none."""
    numbers = side.random.integers(4, size=(2, ROWS))
    values = side.put(side.random.random((2, ROWS)) * 1e-90**numbers, values)
    return [side.run(values, side.put(numbers, labels), 5)], ROUNDING


def argmax_by_label(side: Side, values: Array, labels: Array, k: int) -> Result:
    values = side.numbers(0, 9, values, 2, ROWS)
    return [side.run(values, side.numbers(0, 4, labels, 2, ROWS), 5)], 0


def divide_sums(side: Side, rows: Array, weights: Array, dtype: np.dtype) -> Result:
    rows = side.between(-9, 9, rows, 2, OTHERS, 3, 5)
    weights = side.numbers(0, 4, weights, 2, OTHERS, 2, 1)
    return [side.run(rows, weights, dtype)], 0


def advance_centres(
    side: Side,
    means: Array,
    labelling: Labelling,
    state: LloydState,
    pace: Pace,
    turn: int,
    box: Array,
    dtype: np.dtype,
) -> Result:
    """Runs in many states, each given both kinds of turn. The statistics sum exactly."""
    shape = _RUNS, 6, 100
    means, centres, next_centres, previous = (side.between(-1, 1, box, *shape) for _ in range(4))
    sizes = side.numbers(5, 7, labelling.sizes, _RUNS)
    counts = side.numbers(0, 30, labelling.counts, _RUNS, 6)
    labelling = Labelling(centres, sizes, counts, side.numbers(0, 5, labelling.moved, _RUNS))
    highest = Progress(
        status=2, assignments=3, moved=9, streak=200, momentum=0, stopping=1, max_iter=6
    )
    progress = side.random.integers(np.array(highest)[:, None] + 1, size=(len(highest), _RUNS))
    progress *= side.random.random(progress.shape) < 0.6  # 0 is each field's commonest value
    halted = side.numbers(0, 1, state.halted, _RUNS)
    state = LloydState(side.put(progress, state.progress), halted, next_centres, previous)
    box = side.put(np.repeat([[-1.5], [1.5]], shape[2], axis=1), box)
    pace = Pace(0, least_shift=380.0, least_moved=2.0, use_momentum=pace.use_momentum)
    for turn in (RUNNING, HAS_EMPTY_CLUSTER):
        side.run(means, labelling, state, pace, turn, box, dtype)
    return state, 0


def update_averages(
    side: Side, averages: MovingAverages, means: Array, weights: Array, keep: Array
) -> Result:
    centres = side.between(-1, 1, averages.centres, 9, ROWS)
    averages = MovingAverages(centres, side.numbers(0, 3, averages.masses, 9))
    means = side.between(-1, 1, means, 9, ROWS)
    side.run(averages, means, side.numbers(0, 3, weights, 9), side.between(0.5, 1, keep, 1))
    return averages, 0


_OF_ANY_WIDTH = (
    own_distances, second_nearest, sum_by_label, argmax_by_label,
    divide_sums, advance_centres, update_averages,
)  # fmt: skip
CHECKS = (column_statistics, move_rows, scatter, *_OF_ANY_WIDTH)
VARIANTS: dict[str, Callable[..., Any]] = {check.__name__: one_variant for check in _OF_ANY_WIDTH}

_X = np.ones((1, 40), "float32")
_FLOATS = np.ones((1, 40))
_LABELS = np.zeros(1, "int32")
_COUNTS = np.zeros(1, "int64")
EXAMPLES = {
    "column_statistics": (_X,),
    "move_rows first": (_X.astype("float16"), None, None, _LABELS),
    "move_rows weighted": (_FLOATS, _FLOATS, _LABELS, _LABELS),
    "scatter": (_X, _FLOATS, _LABELS, _FLOATS),
    "own_distances": (_X, _FLOATS, _LABELS, SQEUCLIDEAN),
    "second_nearest": (_X, _FLOATS, _COUNTS, _LABELS, SQEUCLIDEAN),
    "sum_by_label": (_FLOATS, _LABELS, 1),
    "argmax_by_label": (_FLOATS, _LABELS, 1),
    "divide_sums": (_FLOATS, _COUNTS, _X.dtype),
    "advance_centres": (
        _FLOATS,
        Labelling(_FLOATS, _COUNTS, _COUNTS, _COUNTS),
        LloydState(_FLOATS, _LABELS, _FLOATS, _FLOATS),
        Pace(1, use_momentum=True),
        RUNNING,
        _FLOATS,
        _X.dtype,
    ),
    "update_averages": (MovingAverages(_FLOATS, _FLOATS), _FLOATS, _COUNTS, _FLOATS),
}
