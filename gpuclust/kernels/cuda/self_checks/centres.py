"""Self-checks of the kernels for labelling and seeding."""

from collections.abc import Callable, Hashable
from math import prod

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda import centres as tuned
from gpuclust.kernels.cuda.halves import Halves
from gpuclust.kernels.cuda.seeds import seeds_together
from gpuclust.kernels.cuda.self_checks.side import (
    OTHERS,
    ROUNDING,
    ROWS,
    WIDEST,
    Result,
    Side,
    one_variant,
)
from gpuclust.kernels.cuda.settings import SCREENS
from gpuclust.kernels.portable.seeds import CHUNK, chunk_masses
from gpuclust.kernels.records import KnownLabels

_REPEATS = 7  # of one centre: more contenders than a row can queue
# For each tile of seeds, a number of seeds that gets it, and leaves it partly empty if any does.
_SEEDS_BY_TILE = {1: 1, 2: 2, 4: 3, 8: 9}


def pack(side: Side, X: Array, frame: Frame) -> Result:
    """Only `nearest_centre` reads a pack, so its self-check is the one that packs."""
    return (), 0


def nearest_centre(
    side: Side,
    X: Array,
    centres: Array,
    frame: Frame,
    packed: Halves | None = None,
    sizes: Array | None = None,
    known: KnownLabels | None = None,
) -> Result:
    """Rows that need each of the stages, for three sets of centres.

    Most rows lie between two centres of the first set, ever nearer to the middle. The second set
    repeats a centre on which a row lies. The third has known labels, if the call has any.
    """
    d, k = _labelling_shape(X, centres)
    sets = side.random.random((3, k, d))
    repeated = np.linspace(0, k - 4, _REPEATS).astype(int)
    sets[1, repeated] = sets[1, 0]
    start, end = sets[0, side.random.integers(k, size=(2, ROWS))]
    share = 0.5 + 0.5 * np.logspace(0, -12, ROWS)[:, None]
    between = share * start + (1 - share) * end
    rows = side.put(np.concatenate([between, sets[1, -5:]]), X)

    frame = side.frame(d)
    on_device = side.xp is not np
    if packed is not None:
        packed = tuned.pack(rows, frame) if on_device else None
    if known is not None:
        known_labels = side.numbers(0, k, known.labels, 3, len(rows))
        known = KnownLabels(known_labels, side.put(np.array([0, 0, 1]), known.valid))
    sizes = side.put(np.array([k, k - 3, k]), sizes)
    labels = side.run(rows, side.put(sets, centres), frame, packed, sizes, known)
    if known is not None and not on_device:
        labels[2] = known.labels[2]  # a kernel need not copy them, but Triton's does
    return [labels], 0


def _labelling_shape(X: Array, centres: Array, *_: object) -> tuple[int, int]:
    """A width and a number of centres that get the same code as this call, and a partial tile."""
    k = centres.shape[1]
    fewest_with_this_tile = max(least for least in SCREENS if least <= k)
    return min(X.shape[-1], WIDEST), fewest_with_this_tile + OTHERS


def seed_costs(side: Side, X: Array, weights: Array | None, seeds: Array, closest: Array) -> Result:
    """Two chunks of rows, about half of which each seed brings closer."""
    n = CHUNK + 9
    d, count = _seeding_shape(X, weights, seeds)
    sets = 3 if count % 3 == 0 else 1
    rows = side.rows(X, n)
    trials = side.rows(seeds, sets, count // sets)
    closest = side.put(_closest(side, sets, n, most=d / 3), closest)
    return [side.run(rows, side.between(0, 1, weights, n), trials, closest)], ROUNDING


def add_seeds(side: Side, X: Array, weights: Array | None, seeds: Array, closest: Array) -> Result:
    """As for `seed_costs`."""
    n = CHUNK + 9
    d, sets = _seeding_shape(X, weights, seeds)
    rows = side.rows(X, n)
    closest = side.put(_closest(side, sets, n, most=d / 3), closest)
    masses = side.run(rows, side.between(0, 1, weights, n), side.rows(seeds, sets), closest)
    return [masses, closest], ROUNDING


def _seeding_shape(X: Array, weights: Array | None, seeds: Array, *_: object) -> tuple[int, int]:
    """A width and a number of seeds that get the same code as this call."""
    *stack, _, d = X.shape
    together = seeds_together(seeds.size // (d * prod(stack)))
    return min(d, WIDEST), _SEEDS_BY_TILE[together]


def draw_rows(
    side: Side, closest: Array, weights: Array | None, masses: Array, shares: Array
) -> Result:
    """More chunks than a tile holds, and a set with no mass."""
    n = CHUNK * (CHUNK + 40) - 9
    distances = _closest(side, 2, n, most=1)
    distances[1] = 0
    row_weights = side.random.integers(3, size=n).astype("float64")
    own_masses = chunk_masses(distances, None if weights is None else row_weights)
    rows = side.run(
        side.put(distances, closest),
        side.put(row_weights, weights),
        side.put(own_masses, masses),
        side.put(np.array([[0, 0.3, 0.95]] * 2), shares),
    )
    return [rows], 0


def _closest(side: Side, sets: int, n: int, most: float) -> np.ndarray:
    """Squared distances up to `most`, on the host, whose sums are exact in any order."""
    closest = np.zeros((sets, -(-n // CHUNK) * CHUNK))
    closest[:, :n] = np.floor(side.random.uniform(0, most, (sets, n)) * 1024) / 1024
    return closest


def _labelling_example(d: int, dtype: str, k: int) -> tuple[object, ...]:
    """A call as Lloyd's iterations make it, with packed rows, sizes and known labels."""
    X = np.zeros((1, d), dtype)
    packed = Halves(X, X, X)
    known = KnownLabels(np.zeros((1, 1), "int32"), np.zeros(1, "int32"))
    return X, np.zeros((1, k, d)), Frame(np.zeros(d), 1.0), packed, np.ones(1, "int64"), known


_ROW = np.zeros((1, 9), "float32")
_WEIGHT = np.ones(1)
_DISTANCES = np.zeros((1, CHUNK))

CHECKS = pack, nearest_centre, seed_costs, add_seeds, draw_rows
VARIANTS: dict[str, Callable[..., Hashable]] = {
    "nearest_centre": _labelling_shape,
    "seed_costs": _seeding_shape,
    "add_seeds": _seeding_shape,
    "draw_rows": one_variant,
}
EXAMPLES = {
    "pack": (_ROW, Frame(np.zeros(9), 1.0)),
    "nearest_centre narrow": (np.zeros((1, 3)), np.zeros((1, 8, 3)), Frame(np.zeros(3), 1.0)),
    "nearest_centre packed": _labelling_example(64, "float32", k=64),
    "nearest_centre wide": _labelling_example(200, "float16", k=256),
    "seed_costs": (_ROW, _WEIGHT, np.zeros((1, 6, 9)), _DISTANCES),
    "add_seeds": (_ROW, None, np.zeros((1, 9)), _DISTANCES),
    "draw_rows": (_DISTANCES, _WEIGHT, np.zeros((1, 1)), np.zeros((1, 6))),
}
