"""The kernels of k-means++.

`closest` (s, n rounded up to whole chunks) holds each row's squared distance to the seeds that a
set has so far, and zeros past the last row. A row's mass is that times its weight.
"""

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.kernels.portable.distances import fill

CHUNK = 256  # a draw picks a chunk of rows, then a row in it


def seed_costs(X: Array, weights: Array | None, seeds: Array, closest: Array) -> Array:
    """For trial seeds (s, t, d), the rows' total mass if each joined its set: (s, t)."""
    xp = namespace(X)
    costs = xp.zeros(seeds.shape[:2])
    for tile in memory.tiles(xp, 8 * costs.size, len(X)):
        squares = xp.minimum(_seed_squares(X[tile], seeds), closest[:, None, tile])
        costs += (squares if weights is None else squares * weights[tile]).sum(axis=2)
    return costs


def add_seeds(X: Array, weights: Array | None, seeds: Array, closest: Array) -> Array:
    """Lower `closest` for one more seed per set (s, d), and return each chunk's mass."""
    xp = namespace(X)
    for tile in memory.tiles(xp, 8 * len(seeds), len(X)):
        squares = _seed_squares(X[tile], seeds[:, None])[:, 0]
        closest[:, tile] = xp.minimum(closest[:, tile], squares)
    return chunk_masses(closest, weights)


def chunk_masses(closest: Array, weights: Array | None) -> Array:
    if weights is not None:
        closest = closest.copy()
        closest[:, : len(weights)] *= weights
    return closest.reshape(len(closest), -1, CHUNK).sum(axis=2)


def _seed_squares(X: Array, seeds: Array) -> Array:
    squares = namespace(X).empty((*seeds.shape[:2], len(X)))
    fill(seeds.reshape(1, -1, X.shape[1]), X[None], SQEUCLIDEAN, squares.reshape(1, -1, len(X)))
    return squares


def draw_rows(closest: Array, weights: Array | None, masses: Array, shares: Array) -> Array:
    """The rows (s, t) at which a set's running mass passes these shares of its total.

    `masses` is what `add_seeds` returned. A set with no mass gets -1.
    """
    xp, (chunks, shares) = namespace(closest), draw(masses, shares)
    rows = (chunks * CHUNK)[..., None] + xp.arange(CHUNK)
    mass = closest[xp.arange(len(rows))[:, None, None], rows]
    if weights is not None:
        mass *= weights[xp.minimum(rows, len(weights) - 1)]
    places = draw(mass.reshape(-1, CHUNK), shares.reshape(-1, 1))[0].reshape(chunks.shape)
    return xp.where(masses.any(axis=1, keepdims=True), chunks * CHUNK + places, -1)


def draw(mass: Array, shares: Array) -> tuple[Array, Array]:
    """Where each line of `mass` passes its `shares` of its total, and how far into those places."""
    xp, (lines, m) = namespace(mass), mass.shape
    line, running = xp.arange(lines)[:, None], mass.cumsum(axis=1)
    totals = running[:, -1:]
    ends = running / xp.where(totals > 0, totals, 1.0) + 2 * line  # one search serves all lines
    targets = shares + 2 * line
    places = xp.searchsorted(ends.reshape(-1), targets, side="right") - line * m
    places = xp.minimum(places, ends.argmax(axis=1, keepdims=True))
    starts = xp.where(places > 0, ends[line, xp.maximum(places - 1, 0)], 2 * line)
    return places, xp.minimum(
        (targets - starts) / xp.maximum(ends[line, places] - starts, 1e-30), 1
    )
