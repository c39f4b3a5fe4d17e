"""Self-checks of the kernels for labelling and seeding."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kernels.cuda.self_checks.side import OTHERS, ROUNDING, ROWS, WIDEST, Result, Side
from gpuclust.kernels.cuda.settings import SCREENS, least_centres
from gpuclust.kernels.portable.seeds import CHUNK, chunk_masses


def pack(side: Side, *_: Any) -> Result:
    """The trial of `nearest_centre` runs the same compiled code, and only that reads a pack."""
    return (), 0


def nearest_centre(side: Side, X: Array, given: Array, *_: Any, **__: Any) -> Result:
    """Rows from on one centre to midway between two, and a centre that stands six times."""
    d, least = _screen_of(X, given)
    k = min([least + OTHERS, *(other - 2 for other in SCREENS if other > least)])
    centres = side.random.random((2, k, d))
    centres[1, : k - 5 : (k - 1) // 5] = centres[1, -5]
    ends = centres[0, side.random.integers(k, size=(2, ROWS))]
    share = 0.5 + 0.5 * np.logspace(0, -12, ROWS)[:, None]
    rows = np.concatenate([share * ends[0] + (1 - share) * ends[1], centres[1, -8:]])
    sizes = side.xp.asarray(np.array([k, k - 3], "int64"))
    return [side.run(side.put(rows, X), side.xp.asarray(centres), side.frame(d), None, sizes)], 0


def _screen_of(X: Array, centres: Array, *_: Any) -> tuple[int, int]:
    return min(X.shape[1], WIDEST), least_centres(centres.shape[1])


def _closest(side: Side, like: Array, sets: int, n: int, most: float) -> Array:
    closest = side.xp.zeros((sets, -(-n // CHUNK) * CHUNK))
    closest[:, :n] = side.between(0, most, like, sets, n)
    return closest


def seed_costs(side: Side, X: Array, weights: Array | None, seeds: Array, closest: Array) -> Result:
    rows, weights = side.rows(X, ROWS), side.between(0, 1, weights, ROWS)
    closest = _closest(side, closest, 3, ROWS, rows.shape[1] / 3)
    return [side.run(rows, weights, side.rows(seeds, 3, 3), closest)], ROUNDING


def add_seeds(side: Side, X: Array, weights: Array | None, seeds: Array, closest: Array) -> Result:
    n = CHUNK + 9
    rows, weights = side.rows(X, n), side.between(0, 1, weights, n)
    closest = _closest(side, closest, 9, n, rows.shape[1] / 3)
    return [side.run(rows, weights, side.rows(seeds, 9), closest), closest], ROUNDING


def draw_rows(side: Side, closest: Array, weights: Array | None, *_: Any) -> Result:
    """More chunks than a tile holds, and a set with no mass."""
    n, shares = CHUNK * (CHUNK + 40) - 9, side.xp.asarray(np.array([[0, 0.3, 0.95]] * 2))
    closest, weights = _closest(side, closest, 2, n, 1), side.numbers(0, 3, weights, n)
    closest[1] = 0
    return [side.run(closest, weights, chunk_masses(closest, weights), shares)], 0


CHECKS = pack, nearest_centre, seed_costs, add_seeds, draw_rows
VARIANTS: dict[str, Callable[..., Any]] = {
    "nearest_centre": _screen_of,
    "draw_rows": lambda *_: None,
}
