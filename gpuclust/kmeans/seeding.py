"""Greedy k-means++, for a batch of restarts at once.

Random numbers are drawn on the host in scikit-learn's order, so one `random_state` picks the same
rows there, on every backend and in batches of any size.
"""

from math import log

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.backend.progress import progress
from gpuclust.data.sources import Block, RowSource

TIE = 1e-10  # objectives this close are equal, so that the order of summation decides nothing
_MOST_WEIGHED = 4_000_000  # rows up to which random seeds are drawn as in scikit-learn
_CHUNK = 256  # a draw picks a chunk of rows, then a row in it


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
) -> np.ndarray:
    """The row numbers of the seeds, (sets, k). Each is the best of `trials` draws."""
    trials = trials or 2 + int(log(k))
    uniform = random.random_sample((sets, 1 + (k - 1) * trials))
    chosen = np.empty((sets, k), dtype="int64")
    source.each(_reset, sets, 1.0)
    chosen[:, :1] = _draw(source, uniform[:, :1])
    source.each(_reset, sets, np.inf)
    with progress("seeding", k - 1, "centres") as advance:
        for c in range(1, k):
            source.each(_add_seeds, source.take(chosen[:, c - 1]).astype("float64"))
            rows = _draw(source, uniform[:, 1 + (c - 1) * trials : 1 + c * trials])
            rows = np.where(rows < 0, chosen[:, :1], rows)  # every row is on a seed already
            costs = to_host(source.sum(_seed_costs, source.take(rows).astype("float64")))
            best = (costs <= costs.min(axis=1, keepdims=True) * (1 + TIE)).argmax(axis=1)
            chosen[:, c] = rows[np.arange(sets), best]
            advance(1)
    source.each(_forget)
    return chosen


def _reset(block: Block, sets: int, value: float) -> None:
    n = len(block.X)
    if "closest" not in block.state:
        block.state["closest"] = block.xp.zeros((sets, -(-n // _CHUNK) * _CHUNK))
    block.state["closest"][:, :n] = value


def _forget(block: Block) -> None:
    del block.state["closest"], block.state["mass"]


def _add_seeds(block: Block, seeds: Array) -> None:
    kernels.add_seeds(block.X, seeds, block.state["closest"])


def _seed_costs(block: Block, seeds: Array) -> Array:
    return kernels.seed_costs(block.X, block.weights, seeds, block.state["closest"])


def _chunk_masses(block: Block) -> tuple[int, np.ndarray]:
    mass = block.state["closest"]
    if block.weights is not None:
        mass = mass.copy()
        mass[:, : len(block.X)] *= block.weights
    mass = block.state["mass"] = mass.reshape(len(mass), -1, _CHUNK)
    return block.start, to_host(mass.sum(axis=2))


def _draw(source: RowSource, uniform: np.ndarray) -> np.ndarray:
    """Rows in proportion to weight times `closest`, or -1 for a set in which that is all zero."""
    starts, masses = zip(*source.map(_chunk_masses), strict=True)
    first_chunks = np.cumsum([0] + [mass.shape[1] for mass in masses])
    running = np.concatenate(masses, axis=1).cumsum(axis=1)[:, None]
    target = uniform * running[..., -1]
    chunk = _first_above(running, target)
    before = np.take_along_axis(running[:, 0], np.maximum(chunk - 1, 0), axis=1) * (chunk > 0)
    offsets = dict(zip(starts, first_chunks, strict=False))
    rows = source.sum(_rows_in_chunks, offsets, chunk, target - before)
    return np.where(running[..., -1] > 0, rows, -1)


def _first_above(running: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Where a running sum first passes `target`; if it never does, where it reaches its end."""
    return ((running > target[..., None]) | (running == running[..., -1:])).argmax(axis=-1)


def _rows_in_chunks(
    block: Block, offsets: dict[int, int], chunk: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """The drawn rows that lie in this block, and 0 for the others."""
    mass, target = block.state["mass"], to_host(target)
    chunk = to_host(chunk) - offsets[block.start]
    here = (chunk >= 0) & (chunk < mass.shape[1])
    listed = np.arange(len(mass))[:, None] * mass.shape[1] + chunk * here
    running = to_host(mass.reshape(-1, _CHUNK)[move(listed, namespace(mass))]).cumsum(axis=2)
    return (block.start + chunk * _CHUNK + _first_above(running, target)) * here
