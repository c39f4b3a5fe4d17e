"""The graph of which rows are neighbours: checking it, and joining its pieces."""

import warnings
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, UserArray, library_of, to_host
from gpuclust.backend.optional import require
from gpuclust.data.checks import as_numbers, is_sparse
from gpuclust.hierarchy.distances import Distances

Adjacency: TypeAlias = Any  # SciPy's `csr_array` of booleans: symmetric, with any diagonal

_EDGE_BYTES = 150  # that an edge takes at most, in the graph and in the loop together
_CALLER_OF_LINKAGE = 6  # frames up from a warning here


class Edges(NamedTuple):
    """Each pair of neighbours once."""

    first: Array
    second: Array


def _scipy(module: str = "scipy.sparse") -> ModuleType:
    return require(module, "scipy", "connectivity")


def checked_graph(connectivity: UserArray, n: int) -> Adjacency:
    """Rows i and j are neighbours if the entry (i, j) or (j, i) is not zero."""
    if callable(connectivity):
        raise TypeError("connectivity must be a matrix here. Call the function on the rows first.")
    if not is_sparse(connectivity):
        connectivity = to_host(as_numbers(connectivity, "connectivity"))
    elif library_of(connectivity) == "cupyx":
        connectivity = connectivity.get()
    if connectivity.shape != (n, n):
        raise ValueError(
            f"Wrong shape for connectivity matrix: {connectivity.shape}, where {n:,} rows need "
            f"{(n, n)}."
        )
    given = _scipy().csr_array(connectivity)
    if not np.isfinite(given.data).all():
        raise ValueError("connectivity holds NaN or infinity. Use 1 for neighbours, and else 0.")
    # This shares the caller's indices, which the sum only reads. It leaves out stored zeros.
    directed = _scipy().csr_array((given.data != 0, given.indices, given.indptr), shape=(n, n))
    return directed + directed.T


def pieces_of(graph: Adjacency) -> tuple[int, Array]:
    """The number of connected components, and the one that each row is in."""
    # In a symmetric graph these are the strong components, which SciPy finds with no transpose.
    count, piece = _scipy("scipy.sparse.csgraph").connected_components(graph, connection="strong")
    return int(count), piece


def edges_of(graph: Adjacency) -> Edges:
    """The edges, sorted by their first row, which is the later of the two."""
    rows = np.repeat(np.arange(graph.shape[0]), np.diff(graph.indptr))
    is_below_diagonal = graph.indices < rows
    return Edges(rows[is_below_diagonal], graph.indices[is_below_diagonal].astype("int64"))


def in_one_piece(graph: Adjacency, distances: Distances) -> Adjacency:
    """The graph, with an edge between the closest two rows of every two pieces."""
    count, piece = pieces_of(graph)
    if count == 1:
        return graph
    what = f"Joining every two of the {count:,} pieces of the connectivity graph"
    advice = "Give the rows more neighbours, or leave out those that have none."
    memory.check_free(np, _EDGE_BYTES * count * (count - 1) // 2, what, advice)
    warnings.warn(
        f"the number of connected components of the connectivity matrix is {count} > 1. "
        "Completing it to avoid stopping the tree early.",
        stacklevel=_CALLER_OF_LINKAGE,
    )
    bridges = _bridges(piece, distances)
    added = _scipy().csr_array((np.ones(len(bridges.first), bool), bridges), shape=graph.shape)
    return graph + added + added.T


def _bridges(piece: Array, distances: Distances) -> Edges:
    """Each piece is searched by the rows of all smaller pieces, so the largest never searches."""
    sizes = np.bincount(piece)
    rows = np.lexsort((piece, -sizes[piece]))
    sizes = np.sort(sizes)[::-1]
    stops = sizes.cumsum()
    firsts = []
    seconds = []
    for number, stop in enumerate(stops[:-1]):
        later = rows[stop:]
        nearest, least = distances.nearest(later, rows[stop - sizes[number] : stop])
        closest = _first_least_in_runs(least, sizes[number + 1 :])
        firsts.append(later[closest])
        seconds.append(nearest[closest])
    return Edges(np.concatenate(firsts), np.concatenate(seconds))


def _first_least_in_runs(values: Array, lengths: Array) -> Array:
    """The place of the first least value in each of some consecutive runs."""
    starts = lengths.cumsum() - lengths
    least = np.minimum.reduceat(values, starts)
    places = np.flatnonzero(values == least.repeat(lengths))
    return places[places.searchsorted(starts)]
