"""Moving the centres of empty clusters onto the rows that are served worst."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array, cast, namespace, to_host
from gpuclust.backend.errors import KernelsDisagree
from gpuclust.data.sources import ArraySource, Block, RowSource
from gpuclust.kmeans.batch import Batch
from gpuclust.kmeans.geometry import Geometry
from gpuclust.kmeans.space import Space

_LEAST_POSITIVE = 5e-324  # a row at distance 0 is on its centre already


def fill_empty_clusters(batch: Batch) -> np.ndarray:
    """Give every cluster a row. Returns, per set, whether there are too few distinct rows for that.

    A centre that is put on a row keeps that row, so each pass fills a cluster for good.
    """
    sets, k, d = batch.centres.shape
    space = batch.space
    exhausted = np.zeros(sets, dtype=bool)
    in_use = np.arange(k) < batch.sizes[:, None]
    counts = to_host(batch.sums.counts)
    for _ in range(2 * int(batch.sizes.max())):  # twice, for unit rows that round to one centre
        is_empty = (counts == 0) & in_use & ~exhausted[:, None]
        is_moved = np.zeros_like(is_empty)  # the clusters whose centres are put on rows
        seeds = []
        for s, problem in _problems(batch, np.flatnonzero(is_empty.any(axis=1))):
            empty = np.flatnonzero(is_empty[s])
            seeds.append(_worst_served(space, problem, len(empty)))
            is_moved[s, empty[: len(seeds[-1])]] = True
            exhausted[s] = len(seeds[-1]) == 0
        if not is_moved.any():
            return exhausted
        clusters = space.on_device(np.flatnonzero(is_moved))
        batch.centres.reshape(-1, d)[clusters] = space.on_device(np.concatenate(seeds))
        changed = is_moved.any(axis=1)
        batch.relabel(space.on_device((~changed).astype("int32")) if space.source.stack else None)
        counts = to_host(batch.sums.counts)
        # Each set must have filled a cluster. If one has not, trying again would not help.
        if not (is_moved & (counts > 0)).any(axis=1)[changed].all():
            break
    raise KernelsDisagree("a centre was put on a row, and the row went to another centre")


class _Problem(NamedTuple):
    """A set of centres, and the rows that it serves."""

    source: RowSource
    place: int  # of the set, in the labels that the blocks hold
    centres: Array


def _problems(batch: Batch, sets: np.ndarray) -> Iterator[tuple[int, _Problem]]:
    """Those of a stack come to the host together, as each would take launches of its own."""
    space = batch.space
    if not space.source.stack:
        yield from ((s, _Problem(space.source, s, batch.centres[s])) for s in sets.tolist())
    elif len(sets):
        (block,) = space.source.map(lambda block: block)
        listed = space.on_device(sets)
        X = to_host(cast(block.X[listed], space.source.dtype))
        labels = to_host(block.state.labels[listed])
        centres = to_host(batch.centres[listed])
        weights = space.source.weights
        for place, s in enumerate(sets.tolist()):
            source = ArraySource(X[place], None if weights is None else weights[s])
            source.blocks[0].state.labels = labels
            yield s, _Problem(source, place, centres[place])


def _worst_served(space: Space, problem: _Problem, count: int) -> np.ndarray:
    """Up to `count` different rows that lie on no centre, farthest first: float64, on the host."""
    geometry = space.geometry
    source, place, centres = problem
    found = source.map(_farthest_rows, geometry, place, geometry.compared(centres), count)
    rows, distances = map(np.concatenate, zip(*found, strict=True))
    apart = distances > geometry.storage_error(space.dtype)
    if not apart.any():
        return np.empty((0, source.shape[1]))
    rows = rows[apart]
    distances = distances[apart]
    # The `count` farthest rows may be copies of each other. So also take one row at each of the
    # greatest distinct distances, as those differ for certain, and then remove the copies.
    order = np.argsort(-distances, kind="stable")
    _, first_at_each_distance = np.unique(distances, return_index=True)
    wanted = np.isin(order, first_at_each_distance[-count:])
    wanted[:count] = True
    seeds = to_host(source.take(rows[order[wanted]])).astype("float64")
    if len(seeds) > 1:
        _, distinct = np.unique(seeds, axis=0, return_index=True)
        seeds = seeds[np.sort(distinct)]
    return seeds[:count]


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
