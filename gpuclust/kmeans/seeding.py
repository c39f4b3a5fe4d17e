"""Greedy k-means++, for a batch of restarts at once.

Random numbers are drawn on the host in scikit-learn's order, so one `random_state` picks the same
rows there, on every backend and in batches of any size. They are uploaded first, so that seeding
rows that lie on a GPU never waits for it.
"""

from math import log

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, move, namespace
from gpuclust.backend.progress import progress
from gpuclust.data.sources import Block, RowSource
from gpuclust.kernels.portable.seeds import CHUNK, draw

TIE = 1e-10  # objectives this close are equal, so that the order of summation decides nothing
_MOST_WEIGHED = 4_000_000  # rows up to which random seeds are drawn as in scikit-learn


def random_rows(source: RowSource, k: int, random: np.random.RandomState) -> np.ndarray:
    """k different row numbers, in proportion to weight."""
    if source.weights is None and source.shape[0] > _MOST_WEIGHED:
        return np.random.default_rng(random.randint(2**31)).choice(
            source.shape[0], k, replace=False
        )
    weights = np.ones(source.shape[0]) if source.weights is None else source.weights
    return random.choice(len(weights), size=k, replace=False, p=weights / weights.sum())


def plusplus_rows(
    source: RowSource, k: int, sets: int, random: np.random.RandomState, trials: int | None = None
) -> Array:
    """The row numbers of the seeds, (sets, k). Each is the best of `trials` draws."""
    xp, trials = source.xp, trials or 2 + int(log(k))
    uniform = random.random_sample((sets, 1 + (k - 1) * trials))
    shares = uniform[:, 1:].reshape(sets, k - 1, trials).swapaxes(0, 1)
    shares, each = move(shares.copy(), xp), xp.arange(sets)
    chosen = [move(_by_weight(source, uniform[:, 0]), xp)]
    seeds = source.take(chosen[0]).astype("float64")
    source.each(_begin, sets)
    with progress("seeding", k - 1, "centres") as advance:
        for c in range(k - 1):
            rows = _drawn_after(source, seeds, shares[c])
            rows = xp.where(rows < 0, chosen[0][:, None], rows)  # every row is on a seed already
            tried = source.take(rows).astype("float64", copy=False)
            costs = source.sum(_seed_costs, tried)
            best = each, (costs <= costs.min(axis=1, keepdims=True) * (1 + TIE)).argmax(axis=1)
            chosen.append(rows[best])
            seeds = tried[best]
            advance(1)
    source.each(_forget)
    return xp.stack(chosen, axis=1)


def _by_weight(source: RowSource, shares: np.ndarray) -> np.ndarray:
    if source.weights is None:
        return (shares * source.shape[0]).astype("int64")
    return draw(source.weights[None], shares[None])[0][0]


def _begin(block: Block, sets: int) -> None:
    n = len(block.X)
    closest = block.state.closest = block.xp.empty((sets, -(-n // CHUNK) * CHUNK))
    closest[:, :n], closest[:, n:] = np.inf, 0


def _forget(block: Block) -> None:
    block.state.closest = block.state.masses = np.empty(0)


def _seed_costs(block: Block, seeds: Array) -> Array:
    return kernels.seed_costs(block.X, block.weights, seeds, block.state.closest)


def _drawn_after(source: RowSource, seeds: Array, shares: Array) -> Array:
    """Add a seed to each set, and draw rows by their mass: -1 for a set that has none left."""
    starts, masses = zip(*source.map(_add_seeds, seeds), strict=True)
    if len(starts) == 1:
        return source.sum(_draw_rows, shares, None)
    xp = source.xp
    blocks, shares = draw(xp.stack([own.sum(axis=1) for own in masses], axis=1), shares)
    return source.sum(_draw_rows, shares, move(np.array(starts), xp)[blocks])


def _add_seeds(block: Block, seeds: Array) -> tuple[int, Array]:
    masses = kernels.add_seeds(block.X, block.weights, seeds, block.state.closest)
    block.state.masses = masses
    return block.start, masses


def _draw_rows(block: Block, shares: Array, starts: Array | None) -> Array:
    """The drawn rows; with `starts`, only where those name this block, and else 0."""
    rows = kernels.draw_rows(block.state.closest, block.weights, block.state.masses, shares)
    if starts is None:
        return rows
    return namespace(rows).where(starts == block.start, rows + block.start, 0)
