"""The dynamic programme for the optimal leaf order (Bar-Joseph, Gifford and Jaakkola, 2001).

An order of a node's leaves is a path through them, and its length is the sum of its steps. One end
of the path lies in each of the node's children. So the shortest path from i in the left child to j
in the right one runs from i to some far end k of the left child, steps to some l, and runs on to j:

    shortest[i, j] = min over k and l of  shortest[i, k] + distance[k, l] + shortest[l, j]

That is two min-plus products at each node, from the leaves up. The best k and l are then found
again from the root down.

Leaves are named by their places in the `Layout`. Any two are the ends of paths at just one node, so
one square `table` holds everything: `shortest` on and above the diagonal, and `distance` below it.
"""

from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.backend.progress import progress
from gpuclust.formulas.metrics import Metric
from gpuclust.hierarchy.cut import subtree_heights
from gpuclust.hierarchy.distances import Distances
from gpuclust.hierarchy.layout import Layout
from gpuclust.hierarchy.matrix_store import fill_diagonal
from gpuclust.kernels import sequential

# The min-plus product, capped at 0, since the tuned kernels' totals start there.
_MIN_PLUS = Metric(
    "min-plus",
    term=lambda ops, x, y, p: x + y,
    combine=lambda ops, total, term: ops.minimum(total, term),
    rank=lambda ops, total: ops.minimum(total, 0.0),
)

_FEW_TERMS = 50_000  # a plain loop adds so many in the time that it takes to call the kernels
_NODES_AT_ONCE = 1000  # in that loop, which Ctrl-C cannot stop
_PRODUCT_BYTES = 32  # of temporaries, for each entry of a product


class _Ends(NamedTuple):
    """For each node, the places at which the best order enters and leaves it."""

    first: Array
    last: Array


def best_turns(distances: Distances, layout: Layout) -> Array:
    """For each merge, whether the optimal order swaps its two children."""
    n = distances.n
    root = 2 * n - 2
    table = distances.block(layout.order, layout.order)
    fill_diagonal(table, 0)
    # The root needs no paths of its own, since no merge builds on them.
    below_root = np.arange(n, root)
    is_small = _has_few_terms(layout)[below_root]

    table = to_host(table)
    small = below_root[is_small]
    for done in range(0, len(small), _NODES_AT_ONCE):
        _join_by_loops(table, layout, small[done : done + _NODES_AT_ONCE], np.empty(n))

    table = move(table, distances.xp)
    large = below_root[~is_small].tolist()
    with progress("leaf order", len(large), "merges") as advance:
        for node in large:
            _join_by_products(table, layout, node)
            advance(1)

    table = to_host(table)
    ends = _Ends(first=np.empty(root + 1, "int64"), last=np.empty(root + 1, "int64"))
    ends.first[root], ends.last[root] = _best_ends(table, layout)
    _trace_back(table, layout, ends, np.empty(n))
    return ends.first[n:] > ends.last[n:]


def _has_few_terms(layout: Layout) -> Array:
    """For each node, whether its products and all those below it are small."""
    n = len(layout.order)
    left, right = layout.children.T
    sizes = layout.sizes
    pairs_of_ends = 2 * (layout.split - layout.start) * (layout.stop - layout.split)
    terms = np.zeros(2 * n - 1)
    terms[n:] = pairs_of_ends[left] * sizes[right] + pairs_of_ends[right] * sizes[left]
    terms[n:] = subtree_heights(layout.children, terms[n:])
    return terms <= _FEW_TERMS


def _join_by_products(table: Array, layout: Layout, node: int) -> None:
    """Fill in a node's shortest paths from those of its children."""
    left, right = layout.children[node - len(table)]
    in_left, in_right = _halves(layout, node)
    shortest = table[in_left, in_right]
    _extend(table[in_right, in_left], table, layout, left, out=shortest.T)
    _extend(shortest, table, layout, right, out=shortest)


def _halves(layout: Layout, node: int) -> tuple[slice, slice]:
    """The places of a node's two children."""
    split = int(layout.split[node])
    return slice(int(layout.start[node]), split), slice(split, int(layout.stop[node]))


def _extend(lengths: Array, table: Array, layout: Layout, node: int, out: Array) -> None:
    """Extend paths that have reached each of a node's places, to each place at which they leave it.

    `lengths` and `out` have a column for each of those places, and may be the same array.
    """
    if node < len(table):
        out[...] = lengths
        return
    across = table[_halves(layout, node)]
    split = len(across)
    for rows in memory.slabs(namespace(table), _PRODUCT_BYTES * out.shape[1], len(out)):
        to_right = _min_plus(lengths[rows, :split], across.T)
        to_left = _min_plus(lengths[rows, split:], across)
        out[rows, :split] = to_left
        out[rows, split:] = to_right


def _min_plus(X: Array, Y: Array) -> Array:
    """The least of `X[i, k] + Y[j, k]` over k, for each i and j."""
    xp = namespace(X)
    X = X.copy()
    Y = xp.ascontiguousarray(Y)
    # No result exceeds its first term. This bound is about as long as the paths themselves, so
    # taking it away rounds them no more than adding them up does.
    bound = X[:, :1].max() + Y[:, :1].max()
    X -= bound
    out = xp.empty((len(X), len(Y)))
    kernels.fill(X[None], Y[None], _MIN_PLUS, out[None])
    out += bound
    return out


@sequential
def _far_ends(layout: Layout, node: int, place: int) -> tuple[int, int]:
    """The range of places at which a node's path may end, if it starts at `place`."""
    if node < len(layout.order) or place >= layout.split[node]:
        return layout.start[node], layout.split[node]
    return layout.split[node], layout.stop[node]


@sequential
def _shortest(table: Array, i: int, j: int) -> float:
    return table[min(i, j), max(i, j)]


@sequential
def _join_by_loops(table: Array, layout: Layout, nodes: Array, reached: Array) -> None:
    """`_join_by_products`, for many small nodes. `reached` is room for a length at each place."""
    for node in nodes:
        left = layout.children[node - len(table), 0]
        right = layout.children[node - len(table), 1]
        for i in range(layout.start[left], layout.stop[left]):
            low, high = _far_ends(layout, left, i)
            for entry in range(layout.start[right], layout.stop[right]):
                least = np.inf
                for k in range(low, high):
                    least = min(least, _shortest(table, i, k) + table[entry, k])
                reached[entry] = least
            for j in range(layout.start[right], layout.stop[right]):
                low, high = _far_ends(layout, right, j)
                least = np.inf
                for entry in range(low, high):
                    least = min(least, reached[entry] + _shortest(table, entry, j))
                table[i, j] = least


def _best_ends(table: Array, layout: Layout) -> tuple[int, int]:
    """The first and the last place of the shortest path through the whole tree."""
    left, right = layout.children[-1]
    left_lengths, left_ends = _shortest_from_each_place(table, layout, left)
    right_lengths, right_ends = _shortest_from_each_place(table, layout, right)
    in_left, in_right = _halves(layout, 2 * len(table) - 2)
    steps = table[in_right, in_left]
    exits = np.empty(len(steps), "int64")  # from the left child, to each place of the right one
    for rows in memory.tiles(np, 8 * steps.shape[1], len(steps)):
        exits[rows] = (steps[rows] + left_lengths).argmin(axis=1)
    lengths = left_lengths[exits] + steps[np.arange(len(steps)), exits] + right_lengths
    entry = lengths.argmin()
    return left_ends[exits[entry]], right_ends[entry]


def _shortest_from_each_place(table: Array, layout: Layout, node: int) -> tuple[Array, Array]:
    """For each of a node's places, the length of its shortest path from there, and the far end."""
    places = np.arange(layout.start[node], layout.stop[node])
    if node < len(table):
        return np.zeros(1), places
    in_left, in_right = _halves(layout, node)
    across = table[in_left, in_right]
    in_each_half = in_right.start + across.argmin(axis=1), in_left.start + across.argmin(axis=0)
    ends = np.concatenate(in_each_half)
    return table[np.minimum(places, ends), np.maximum(places, ends)], ends


@sequential
def _trace_back(table: Array, layout: Layout, ends: _Ends, from_left_end: Array) -> None:
    """Fill in the `ends` of every node from those of the root, by finding each best step again."""
    n = len(table)
    for node in range(2 * n - 2, n - 1, -1):
        left = layout.children[node - n, 0]
        right = layout.children[node - n, 1]
        i = min(ends.first[node], ends.last[node])
        j = max(ends.first[node], ends.last[node])
        best_exit, exits_stop = _far_ends(layout, left, i)
        best_entry, entries_stop = _far_ends(layout, right, j)
        exits = range(best_exit, exits_stop)
        for k in exits:
            from_left_end[k] = _shortest(table, i, k)
        least = np.inf
        for entry in range(best_entry, entries_stop):
            rest = _shortest(table, entry, j)
            for k in exits:
                length = from_left_end[k] + table[entry, k] + rest
                if length < least:
                    least = length
                    best_exit = k
                    best_entry = entry
        if ends.first[node] == i:
            ends.first[left], ends.last[left] = i, best_exit
            ends.first[right], ends.last[right] = best_entry, j
        else:
            ends.first[right], ends.last[right] = j, best_entry
            ends.first[left], ends.last[left] = best_exit, i
