"""Passes over whole rows that array code would make in many steps."""

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.kernels.records import Points


def take_points(points: Points, which: Array) -> Points:
    """Copies of the points with these numbers."""
    optional = (None if field is None else field.take(which) for field in points[1:])
    return Points(points.rows.take(which, axis=0), *optional)


def row_hashes(X: Array, factors: Array) -> Array:
    """A uint64 hash of each 64-bit row, from one odd uint64 factor per column.

    Rows that compare equal have equal hashes.
    """
    xp = namespace(X)
    n, d = X.shape
    hashes = xp.empty(n, "uint64")
    for tile in memory.tiles(xp, 200 * d, n):
        columns = xp.ascontiguousarray(X[tile].T)
        hashes[tile] = value_hashes(columns, factors[:, None]).sum(axis=0)
    return hashes


def value_hashes(values: Array, factors: Array) -> Array:
    """The terms of that hash, which is their sum. That of 0 is 0."""
    bits = (values + 0).view("uint64")  # adding 0 turns -0 into 0
    bits ^= bits >> 32  # a product carries only upwards, and round numbers end in zeros
    bits *= factors
    bits ^= bits >> 29
    return bits
