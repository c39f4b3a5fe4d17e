"""Greedy k-means++, for a batch of restarts at once.

Random numbers are drawn on the host in scikit-learn's order, so one `random_state` picks the same
rows there, on every backend and in batches of any size. They are uploaded first, so that seeding
rows that lie on a GPU never waits for it.

A row's mass is its weight times its squared distance to the nearest seed so far. A draw is given
as a share, a uniform number, and picks the row at which the running mass passes that share of all.
"""

from math import log

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, Namespace, cast, move
from gpuclust.backend.progress import progress
from gpuclust.data.checks import refuse_non_finite
from gpuclust.data.sources import Block, RowSource, nothing

TIE = 1e-10  # objectives this close are equal, so that the order of summation decides nothing
_MOST_DRAWN_BY_WEIGHT = 4_000_000  # rows up to which random seeds are drawn as in scikit-learn


def rounded_seeds(seeds: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """A caller's seeds in float64, but rounded as centres are stored. They must stay finite."""
    with np.errstate(over="ignore"):  # the next check names a seed that overflows
        seeds = seeds.astype(dtype)
    refuse_non_finite(seeds, f"init, as {dtype},")
    return seeds.astype("float64")


def random_rows(
    source: RowSource, k: int, random: np.random.RandomState, problem: int = 0
) -> np.ndarray:
    """k different row numbers, drawn in proportion to weight. In a stack, of this `problem`."""
    n = source.shape[0]
    if source.weights is None and n > _MOST_DRAWN_BY_WEIGHT:  # this draw needs no array of n
        generator = np.random.default_rng(random.randint(2**31))
        return generator.choice(n, k, replace=False)
    weights = np.ones(n) if source.weights is None else np.atleast_2d(source.weights)[problem]
    return random.choice(n, size=k, replace=False, p=weights / weights.sum())


def plusplus_rows(
    source: RowSource, k: int, sets: int, random: np.random.RandomState, trials: int | None = None
) -> Array:
    """The row numbers of the seeds, (sets, k). Each is the best of `trials` candidates."""
    xp = source.xp
    trials = trials or 2 + int(log(k))
    uniform = random.random_sample((sets, 1 + (k - 1) * trials))
    shares = move(uniform[:, 1:].reshape(sets, k - 1, trials).swapaxes(0, 1).copy(), xp)
    each_set = xp.arange(sets)
    first = move(_rows_by_weight(source, uniform[:, 0]), xp)
    chosen = [first]
    seeds = cast(source.take(first), "float64")
    source.each(_begin, sets)
    with progress("seeding", k - 1, "centres") as advance:
        for own_shares in shares:
            rows = _add_seeds_and_draw(source, seeds, own_shares)
            rows = xp.where(rows < 0, first[:, None], rows)  # every row is on a seed already
            candidates = cast(source.take(rows), "float64")
            costs = source.sum(_seed_costs, candidates)
            # Costs within the tolerance of the least become equal, and the first of them wins.
            best = xp.maximum(costs, costs.min(axis=1, keepdims=True) * (1 + TIE)).argmin(axis=1)
            chosen.append(rows[each_set, best])
            seeds = candidates[each_set, best]
            advance(1)
    source.each(_end)
    return xp.stack(chosen, axis=1)


def before_any_seed(xp: Namespace, sets: int, n: int) -> Array:
    """The `closest` of the seeding kernels: infinity for n rows, and 0 to the end of the chunk."""
    closest = xp.zeros((sets, -(-n // kernels.CHUNK) * kernels.CHUNK))
    closest[:, :n] = np.inf
    return closest


def _rows_by_weight(source: RowSource, shares: np.ndarray) -> np.ndarray:
    """The rows at which the running weight passes these shares of the total."""
    if source.weights is None:
        return (shares * source.shape[0]).astype("int64")
    weights = np.atleast_2d(source.weights)  # a line for all shares, or in a stack for each
    rows, _ = kernels.draw(weights, shares.reshape(len(weights), -1))
    return rows.reshape(-1)


def _add_seeds_and_draw(source: RowSource, seeds: Array, shares: Array) -> Array:
    """Add a seed to each set, and draw rows by their mass: -1 for a set that has none left."""
    starts, masses = zip(*source.map(_add_seeds, seeds), strict=True)
    if len(starts) == 1:
        return source.sum(_draw_rows, shares, None)
    # Draw a block by its mass, and then a row in it.
    block_masses = source.xp.stack([own.sum(axis=1) for own in masses], axis=1)
    blocks, shares_in_block = kernels.draw(block_masses, shares)
    return source.sum(_draw_rows, shares_in_block, move(np.array(starts), source.xp)[blocks])


def _begin(block: Block, sets: int) -> None:
    block.state.closest = before_any_seed(block.xp, sets, block.X.shape[-2])


def _end(block: Block) -> None:
    block.state.closest = block.state.masses = nothing()


def _seed_costs(block: Block, candidates: Array) -> Array:
    return kernels.seed_costs(block.X, block.weights, candidates, block.state.closest)


def _add_seeds(block: Block, seeds: Array) -> tuple[int, Array]:
    block.state.masses = kernels.add_seeds(block.X, block.weights, seeds, block.state.closest)
    return block.start, block.state.masses


def _draw_rows(block: Block, shares: Array, starts: Array | None) -> Array:
    """The numbers of the drawn rows.

    With several blocks, `starts` has the first row of the block that each draw fell in. A block
    gives 0 for the draws of the others, so that the sum over the blocks is the answer.
    """
    closest = block.state.closest
    weights = block.weights
    if weights is not None and weights.ndim == 2:  # the kernel's sets share their weights
        closest = closest.copy()
        closest[:, : weights.shape[1]] *= weights
        weights = None
    rows = kernels.draw_rows(closest, weights, block.state.masses, shares)
    if starts is None:
        return rows
    return block.xp.where(starts == block.start, rows + block.start, 0)
