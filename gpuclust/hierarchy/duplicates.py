"""Collapsing equal rows into weights, as n equal rows would otherwise take n rounds."""

from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.formulas.metrics import find_metric
from gpuclust.kernels.records import Merges


class Duplicates(NamedTuple):
    """The sets of equal rows, on the host."""

    distinct: Array  # the first row of each set
    weights: Array  # the total of each set
    merges: Merges  # those that form the sets, at a height of 0


def find_duplicates(X: Array, weights: Array | None) -> Duplicates | None:
    """The sets of equal float64 rows, or None if all rows differ. `weights` are on the host."""
    n, d = X.shape
    odd_factors = np.asarray(np.random.PCG64(0).random_raw(d), "uint64") | 1
    hashes = to_host(kernels.row_hashes(X, move(odd_factors, namespace(X))))
    rising = np.sort(hashes)
    if not (rising[1:] == rising[:-1]).any():
        return None

    _, first_with_hash, hash_number = np.unique(hashes, return_index=True, return_inverse=True)
    rows = np.arange(n)
    leader = first_with_hash[hash_number]  # for each row, the first with the same hash
    suspects = rows[leader != rows]
    repeats = suspects[_are_equal(X, suspects, leader[suspects])]  # equal hashes prove nothing
    owner = rows.copy()
    owner[repeats] = leader[repeats]
    distinct = rows[owner == rows]
    totals = np.bincount(owner, weights)[distinct].astype("float64")
    return Duplicates(distinct, totals, Merges(owner[repeats], repeats, np.zeros(len(repeats))))


def _are_equal(X: Array, first: Array, second: Array) -> Array:
    """On the host, whether each of the rows `first` equals its row of `second`."""
    xp = namespace(X)
    if isinstance(X, kernels.SparseRows):
        hamming = find_metric("hamming", {})
        differing = kernels.pairs(X, X, hamming, move(first, xp), move(second[:, None], xp))
        return to_host(differing)[:, 0] == 0
    equal = np.empty(len(first), dtype=bool)
    for tile in memory.tiles(xp, 20 * X.shape[1], len(first)):
        x = X.take(move(first[tile], xp), axis=0)
        y = X.take(move(second[tile], xp), axis=0)
        differs = (x != y) & ((x == x) | (y == y))  # two gaps are equal
        # CuPy would compile `any` for seconds, and has the maximum of bytes ready.
        equal[tile] = to_host(differs.view("uint8").max(axis=1)) == 0
    return equal
