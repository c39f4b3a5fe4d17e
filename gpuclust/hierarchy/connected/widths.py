"""Which clusters of a tree are too wide: they hold two rows that are some distance apart or more.

Along a graph, the height of complete linkage is that of an edge, and says nothing of other pairs.
"""

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, to_host
from gpuclust.hierarchy.distances import Distances
from gpuclust.hierarchy.layout import layout_of

_STRIP_ROWS = 128


def narrow_merges(children: Array, made: int, distances: Distances, width: float) -> Array:
    """Whether each merge is among the first `made`, and has no two rows `width` apart."""
    n = distances.n
    layout = layout_of(children)
    # `ends[p]` is where the longest run of places from p ends that may yet lie in a narrow cluster.
    # No such run crosses the split of a merge that is not made.
    ends = np.full(n + 1, n)
    splits = layout.split[n + made :]
    ends[splits - 1] = splits
    ends = np.minimum.accumulate(ends[::-1])[::-1]

    for start in reversed(range(0, n, _STRIP_ROWS)):
        stop = min(start + _STRIP_ROWS, n)
        places = np.arange(start, stop)
        own_ends = np.minimum(ends[start:stop], ends[stop])
        for tile in memory.tiles(distances.xp, 10 * len(places), int(own_ends[-1]) - start):
            others = np.arange(tile.start, tile.stop) + start
            block = distances.block(layout.order[places], layout.order[others])
            is_far = to_host(block >= width) & (others > places[:, None])
            first_far = np.where(is_far.any(axis=1), others[is_far.argmax(axis=1)], n)
            own_ends = np.minimum(own_ends, first_far)
        ends[start:stop] = np.minimum.accumulate(own_ends[::-1])[::-1]
    return layout.stop[n:] <= ends[layout.start[n:]]
