"""The kernels of k-means++, for s sets of seeds at once.

`closest` (s, n rounded up to whole chunks) holds each row's squared distance to the seeds that a
set has so far, and zeros past the last row. A row's mass is that times its weight, and k-means++
draws each row with a chance in proportion to its mass.
"""

from collections.abc import Callable

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.kernels.portable.distances import fill
from gpuclust.kernels.portable.stacks import problems

CHUNK = 256  # a draw picks a chunk of rows, then a row in it
NO_ROW = -1  # what a set with no mass draws


def seed_costs(X: Array, weights: Array | None, seeds: Array, closest: Array) -> Array:
    """For trial seeds (s, t, d), the rows' total mass if each joined its set: (s, t)."""
    xp = namespace(X)
    if X.ndim == 3:
        return _by_problem(seed_costs, X, weights, seeds, closest)
    costs = xp.zeros(seeds.shape[:2])
    for tile in memory.tiles(xp, 8 * costs.size, len(X)):
        masses = xp.minimum(_seed_squares(X[tile], seeds), closest[:, None, tile])
        if weights is not None:
            masses *= weights[tile]
        costs += masses.sum(axis=2)
    return costs


def add_seeds(X: Array, weights: Array | None, seeds: Array, closest: Array) -> Array:
    """Lower `closest` for one more seed per set (s, d), and return each chunk's mass."""
    xp = namespace(X)
    if X.ndim == 3:
        return _by_problem(add_seeds, X, weights, seeds, closest)
    for tile in memory.tiles(xp, 8 * len(seeds), len(X)):
        squares = _seed_squares(X[tile], seeds[:, None])[:, 0]
        closest[:, tile] = xp.minimum(closest[:, tile], squares)
    return chunk_masses(closest, weights)


def _by_problem(
    kernel: Callable[..., Array], X: Array, weights: Array | None, seeds: Array, closest: Array
) -> Array:
    found = [
        kernel(rows, own_weights, seeds[own], closest[own])
        for _, own, rows, own_weights in problems(X, weights)
    ]
    return namespace(X).concatenate(found)


def chunk_masses(closest: Array, weights: Array | None) -> Array:
    """The mass of each chunk, (s, chunks)."""
    masses = closest
    if weights is not None:
        masses = closest.copy()
        masses[:, : len(weights)] *= weights
    return masses.reshape(len(masses), -1, CHUNK).sum(axis=2)


def _seed_squares(X: Array, seeds: Array) -> Array:
    """The squared distances (s, t, n) from seeds (s, t, d) to the rows."""
    n, d = X.shape
    squares = namespace(X).empty((*seeds.shape[:2], n))
    fill(seeds.reshape(1, -1, d), X[None], SQEUCLIDEAN, squares.reshape(1, -1, n))
    return squares


def draw_rows(closest: Array, weights: Array | None, masses: Array, shares: Array) -> Array:
    """Draw rows (s, t) in proportion to their mass, given uniform `shares` (s, t) from 0 to 1.

    A draw is the row at which the set's running mass passes that share of its total.
    `masses` is what `add_seeds` returned. A set with no mass gets `NO_ROW`.
    """
    xp = namespace(closest)
    chunks, shares_of_chunks = draw(masses, shares)
    rows = (chunks * CHUNK)[..., None] + xp.arange(CHUNK)
    row_masses = closest[xp.arange(len(rows))[:, None, None], rows]
    if weights is not None:
        row_masses *= weights[xp.minimum(rows, len(weights) - 1)]
    places, _ = draw(row_masses.reshape(-1, CHUNK), shares_of_chunks.reshape(-1, 1))
    has_mass = masses.max(axis=1, keepdims=True) > 0
    return xp.where(has_mass, chunks * CHUNK + places.reshape(chunks.shape), NO_ROW)


def draw(mass: Array, shares: Array) -> tuple[Array, Array]:
    """Draw places in proportion to each line of `mass` (lines, m), by uniform `shares` (lines, t).

    A draw is the place at which the line's running sum passes that share of its total. Returns
    those places, and how far into each one's mass the share falls, from 0 to 1.
    """
    xp = namespace(mass)
    lines, m = mass.shape
    line = xp.arange(lines)[:, None]
    running = mass.cumsum(axis=1)
    totals = running[:, -1:]
    # Line i runs from 2 i to 2 i + 1, so that one sorted search serves them all.
    offsets = 2 * line
    ends = running / xp.where(totals > 0, totals, 1.0) + offsets
    targets = shares + offsets
    places = xp.searchsorted(ends.reshape(-1), targets, side="right") - line * m
    last_with_mass = ends.argmax(axis=1, keepdims=True)
    places = xp.minimum(places, last_with_mass)
    starts = xp.where(places > 0, ends[line, xp.maximum(places - 1, 0)], offsets)
    widths = xp.maximum(ends[line, places] - starts, 1e-30)
    return places, xp.minimum((targets - starts) / widths, 1)
