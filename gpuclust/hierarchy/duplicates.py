"""Collapsing equal rows into weights, as n equal rows would otherwise take n rounds."""

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.hierarchy.tree import Merges


def collapse(X: Array, weights: Array) -> tuple[Array, Array, Merges] | None:
    """One row of each set of equal rows, the sets' weights, and the merges that form the sets."""
    xp, keys = namespace(X), _hashes(X)
    rising = xp.sort(keys)
    if not (rising[1:] == rising[:-1]).any():
        return None
    _, first, kind = xp.unique(keys, return_index=True, return_inverse=True)
    rows, leader = xp.arange(len(X)), first[kind]
    for tile in memory.tiles(xp, 10 * X.shape[1], len(X)):  # a hash proves nothing
        leader[tile] = xp.where((X[tile] == X[leader[tile]]).all(axis=1), leader[tile], rows[tile])
    distinct, repeats = rows[leader == rows], rows[leader != rows]
    totals = move(np.bincount(to_host(leader), to_host(weights)), xp)  # in a fixed order
    return distinct, totals[distinct], Merges(leader[repeats], repeats, xp.zeros(len(repeats)))


def _hashes(X: Array) -> Array:
    xp, (n, d) = namespace(X), X.shape
    factors = move(np.random.default_rng(0).integers(2**63, size=d, dtype="uint64") * 2 + 1, xp)
    keys = xp.empty(n, "uint64")
    for tile in memory.tiles(xp, 200 * d, n):
        bits = (xp.ascontiguousarray(X[tile].T) + 0.0).view("uint64")  # adding 0 turns -0 into 0
        bits ^= bits >> 32  # a product carries only upwards, and round numbers end in zeros
        bits *= factors[:, None]
        keys[tile] = (bits ^ bits >> 29).sum(axis=0)
    return keys
