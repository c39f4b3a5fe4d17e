"""What `sequential` functions may call, beyond plain Python. Compiled, each is a SIMD step."""

from importlib import import_module
from typing import Any

import numpy as np

from gpuclust.formulas.linkages import centroid_cost
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.dispatch import compiles_loops
from gpuclust.kernels.portable.terms import ranks

_steps = import_module("gpuclust.kernels.cpu.steps") if compiles_loops() else None

LANES: int = _steps.LANES32 if _steps else 32  # rows in a tile
_empty = _steps.aligned if _steps else np.empty
_WIDTH: int = _steps.WIDTH if _steps else 1  # columns in a step


def first_least(values: np.ndarray) -> tuple[int, float]:
    """The place and value of a float64 vector's first least entry."""
    place = int(values.argmin())
    return place, values[place]


def padded(rows: int, columns: int, dtype: Any = "float64") -> np.ndarray:
    """Zeros, with as many more columns as `squared_gap` and `blend` need."""
    array = _empty((rows, -(-columns // _WIDTH) * _WIDTH), dtype)
    array.fill(0)
    return array


def squared_gap(x: np.ndarray, y: np.ndarray) -> float:
    """The squared distance between two `padded` rows, summed in any order."""
    gap = x.astype("float64") - y
    return float(gap @ gap)


def blend(x: np.ndarray, own: float, y: np.ndarray, other: float) -> None:
    """Make the `padded` row x `own` times itself plus `other` times y."""
    x[:] = own * x + other * y.astype("float64")


def as_argument(metric: Metric) -> Any:
    """A metric as loops pass it on."""
    return _steps.metric_token(metric) if _steps else metric


def lower_costs(metric: Any, table: np.ndarray, names: np.ndarray, count: int) -> int:
    """Lower the first `count` costs to their rows' ranks with row `count`, and name the cheapest.

    The lines of `table` are the rows' coordinates and then their costs. Ties go to the lowest of
    the int32 `names`. Both arrays have `LANES` spare places.
    """
    rows, costs = table[:-1].T, table[-1, :count]
    np.minimum(costs, ranks(rows[:count], rows[count], metric), out=costs)
    return int(names[:count][costs == costs.min()].min())


def cheapest_centroid(table: np.ndarray, own: int, count: int) -> tuple[int, float]:
    """The first of `count` centroids that is cheapest for Ward to merge with `own`, and that cost.

    The lines of `table` are d coordinates, d offsets to add to them, and the inverse_weight. It has
    `LANES` spare places, which lie infinitely far away.
    """
    d, gaps = len(table) // 2, table[:-1, :count] - table[:-1, own, None]
    costs = centroid_cost(
        ((gaps[:d] + gaps[d:]) ** 2).sum(axis=0), 0, 0, table[-1, :count], table[-1, own]
    )
    costs[own] = np.inf
    return first_least(costs)


def new_tiles(n: int, d: int) -> np.ndarray:
    """Room for n rows as float32 tiles, (tiles, d, LANES)."""
    return _empty((-(-n // LANES), d, LANES), "float32")


def fill_tiles(tiles: np.ndarray, X: np.ndarray, frame: tuple[np.ndarray, float]) -> None:
    """Write the rows, in the frame, into their tiles. The last row fills the last tile."""
    rows = X[np.minimum(np.arange(len(tiles) * LANES), len(X) - 1)]
    tiles[:] = ((rows - frame[0]) * frame[1]).reshape(len(tiles), LANES, -1).swapaxes(1, 2)


def find_rivals(
    tiles: np.ndarray,
    centres: np.ndarray,
    weights: tuple[np.ndarray, np.ndarray | None],
    labels: np.ndarray,
    found: tuple[np.ndarray, ...],
) -> None:
    """Compare tiled rows with float32 centres, in float32.

    `found` takes each row's squared distance to the centre of its int32 label, or infinity for -1;
    the other centre whose squared distance times its pull is least; and that product. `weights` are
    the clusters' and the rows', and a pull is the cluster's share of the two. If the rows have
    none, the first are the pulls.
    """
    (own, rivals, other), rows = found, np.arange(len(labels))
    squares = ((tiles.swapaxes(1, 2).reshape(len(rows), 1, -1) - centres) ** 2).sum(axis=2)
    own[:] = np.where(labels < 0, np.inf, squares[rows, labels])
    totals, each = weights
    squares *= totals if each is None else totals / (totals + each[:, None])
    squares[rows[labels >= 0], labels[labels >= 0]] = np.inf
    rivals[:], other[:] = squares.argmin(axis=1), squares.min(axis=1)


if _steps:
    _steps.compile_as_steps(
        first_least, squared_gap, blend, lower_costs, cheapest_centroid, fill_tiles, find_rivals
    )
