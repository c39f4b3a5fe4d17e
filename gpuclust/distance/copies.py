"""Finding the rows that are exact copies of earlier ones. All results are on the host."""

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.formulas.metrics import find_metric


def find_originals(X: Array) -> Array | None:
    """For each float64 row, the first row that equals it, or None if all rows differ."""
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
    copies = suspects[_are_equal(X, suspects, leader[suspects])]  # equal hashes prove nothing
    originals = rows.copy()
    originals[copies] = leader[copies]
    return originals


def count_earlier_copies(X: Array) -> Array:
    """For each float64 row, how many earlier rows equal it."""
    counts = np.zeros(len(X), "int64")
    originals = find_originals(X)
    if originals is not None:
        order = originals.argsort(kind="stable")
        in_order = originals[order]
        counts[order] = np.arange(len(X)) - in_order.searchsorted(in_order)
    return counts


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
