"""Union-find: each row has a parent, and the row that is its own parent names its cluster."""

from gpuclust.backend.arrays import Array
from gpuclust.kernels import sequential


@sequential
def root_of(parent: Array, row: int) -> int:
    """The cluster of a row. The path to it is halved on the way."""
    while parent[row] != row:
        parent[row] = parent[parent[row]]
        row = parent[row]
    return row
