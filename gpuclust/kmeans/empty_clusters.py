"""Moving the centres of empty clusters onto the rows that are served worst."""

import numpy as np

from gpuclust.backend.arrays import Array, namespace, to_host
from gpuclust.backend.errors import KernelsDisagree
from gpuclust.data.sources import Block
from gpuclust.kmeans.batch import Batch
from gpuclust.kmeans.geometry import Geometry
from gpuclust.kmeans.space import Space

_LEAST_POSITIVE = 5e-324  # a row at distance 0 is on its centre already


def fill_empty_clusters(batch: Batch) -> np.ndarray:
    """Give every cluster a row. Returns, per set, whether there are too few distinct rows for that.

    A centre that is put on a row keeps that row, so each pass fills a cluster for good.
    """
    exhausted = np.zeros(len(batch.sizes), dtype=bool)
    counts = to_host(batch.sums.counts)
    for _ in range(2 * int(batch.sizes.max())):  # twice, for unit rows that round to one centre
        moved = {}  # for each set, the clusters whose centres are put on rows
        for s in np.flatnonzero(~exhausted).tolist():
            empty = np.flatnonzero(counts[s, : batch.sizes[s]] == 0)
            if len(empty) == 0:
                continue
            rows = _worst_served(batch.space, s, batch.centres[s], len(empty))
            if len(rows) == 0:
                exhausted[s] = True
                continue
            moved[s] = empty[: len(rows)]
            batch.centres[s, batch.space.on_device(moved[s])] = batch.space.seeds_at(rows)
        if not moved:
            return exhausted
        batch.relabel()
        counts = to_host(batch.sums.counts)
        # Each set must have filled a cluster. If one has not, trying again would not help.
        if not all(counts[s, clusters].any() for s, clusters in moved.items()):
            break
    raise KernelsDisagree("a centre was put on a row, and the row went to another centre")


def _worst_served(space: Space, s: int, centres: Array, count: int) -> np.ndarray:
    """Up to `count` different rows that lie on no centre of set s, farthest first."""
    geometry = space.geometry
    found = space.source.map(_farthest_rows, geometry, s, geometry.compared(centres), count)
    rows, distances = map(np.concatenate, zip(*found, strict=True))
    apart = distances > geometry.storage_error(space.dtype)
    rows = rows[apart]
    distances = distances[apart]
    # The `count` farthest rows may be copies of each other. So also take one row at each of the
    # greatest distinct distances, as those differ for certain, and then remove the copies.
    order = np.argsort(-distances, kind="stable")
    _, first_at_each_distance = np.unique(distances, return_index=True)
    wanted = np.isin(order, first_at_each_distance[-count:])
    wanted[:count] = True
    rows = rows[order[wanted]]
    if len(rows) > 1:
        _, distinct = np.unique(to_host(space.source.take(rows)), axis=0, return_index=True)
        rows = rows[np.sort(distinct)]
    return rows[:count]


def _farthest_rows(
    block: Block, geometry: Geometry, s: int, centres: Array, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows at the block's `count` greatest distances, and those distances."""
    xp = block.xp
    (distances,) = geometry.distances(block, block.state.labels[s : s + 1], centres[None])
    if block.weights is not None:
        distances *= block.weights > 0
    threshold = max(_least_of_greatest(distances, count), _LEAST_POSITIVE)
    (rows,) = xp.nonzero(distances >= threshold)
    return to_host(rows) + block.start, to_host(distances.take(rows))


def _least_of_greatest(values: Array, count: int) -> float:
    """The least of the `count` greatest distinct values. CuPy's `unique` is slow to compile."""
    ordered = namespace(values).sort(values)
    tail = count
    while True:
        distinct = np.unique(to_host(ordered[-tail:]))
        if len(distinct) >= count or tail >= len(values):
            return float(distinct[-count:][0])
        tail *= 8
