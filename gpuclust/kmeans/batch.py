"""Several sets of centres over one row source, with labels and sums that match them."""

from collections.abc import Sequence

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, namespace, to_host
from gpuclust.data.sources import Block, overwrites
from gpuclust.formulas.rounding import Frame
from gpuclust.kmeans.space import Geometry, Space
from gpuclust.kmeans.sums import Grids, Sums, moved_sums


class Batch:
    """The labels stay with the blocks, in `state.labels`, a row for each set in play."""

    def __init__(self, space: Space, centres: Array, sizes: np.ndarray) -> None:
        """Set s has the first `sizes[s]` of `centres` (s, k, d); its other clusters stay empty."""
        self.space, self.sizes, self._device_sizes = space, sizes, space.on_device(sizes)
        *change, self._moved = self._assign(centres, fresh=True)
        self.sums = Sums(*change)

    def _assign(self, centres: Array, fresh: bool) -> tuple[Array, ...]:
        space, self.centres = self.space, centres
        sets = space.geometry.compared(centres), self._device_sizes
        return space.source.sum(_relabel, space.geometry, sets, space.frame, space.grids, fresh)

    def relabel(self, centres: Array) -> None:
        """Give each row to its nearest centre."""
        *change, self._moved = self._assign(centres, fresh=False)
        self.sums = self.sums.add(*change)

    def look(self, previous: Array, last: bool) -> tuple[Array, np.ndarray]:
        """The best centres for the labels, unless this look is the `last`, and their `headway`."""
        space, centres = self.space, self.centres
        best = centres if last else space.geometry.centres(space, self.sums, centres)
        return best, to_host(
            kernels.headway(best, centres, previous, self.sums.counts, self._moved)
        )

    def fill_empty(self) -> tuple[np.ndarray, np.ndarray]:
        """Move the centres of empty clusters onto the rows that are served worst.

        Returns, per set, whether a centre moved, and whether clusters stay empty because no row
        can be served better. Each move lowers the objective and is final, so this ends.
        """
        changed, exhausted = np.zeros((2, len(self.centres)), dtype=bool)
        while True:
            centres, counts = self.centres.copy(), to_host(self.sums.counts)
            if not (short := ((counts > 0).sum(axis=1) < self.sizes) & ~exhausted).any():
                return changed, exhausted
            for s in np.flatnonzero(short).tolist():
                (places,) = np.nonzero(counts[s, : self.sizes[s]] == 0)
                rows = _worst_served(self.space, s, centres[s], len(places))
                exhausted[s] = len(rows) == 0
                if not exhausted[s]:
                    places = self.space.on_device(places[: len(rows)])
                    centres[s, places], changed[s] = self.space.seeds_at(rows), True
            self.relabel(centres)

    def retire(self, done: np.ndarray, names: list[int]) -> np.ndarray:
        """Take the sets marked `done` out of play, and return their cost per cluster.

        Their labels stay with the blocks, in `state.final_labels` under `names`.
        """
        space, centres, places = self.space, self.centres, None
        if np.count_nonzero(done) < len(done):
            leaving, staying = places = [space.on_device(m.nonzero()[0]) for m in (done, ~done)]
            centres, self.centres, self.sums = (
                centres[leaving],
                centres[staying],
                self.sums.take(staying),
            )
            self.sizes, self._device_sizes = self.sizes[~done], self._device_sizes[staying]
        within = space.source.sum(
            _retire, space.geometry, space.geometry.compared(centres), places, names
        )
        return to_host(within) * space.geometry.cost


def stacked(space: Space, sets: Sequence[Array]) -> tuple[Array, np.ndarray]:
    """Sets of centres as the array and sizes of a `Batch`."""
    sizes = np.array([len(centres) for centres in sets])
    padded = space.xp.zeros((len(sets), int(sizes.max()), space.source.shape[1]))
    for s, centres in enumerate(sets):
        padded[s, : len(centres)] = centres
    return padded, sizes


@overwrites
def _relabel(
    block: Block,
    geometry: Geometry,
    sets: tuple[Array, Array],
    frame: Frame,
    grids: Grids,
    fresh: bool,
) -> tuple[Array, ...]:
    old = None if fresh else block.state.labels
    new = block.state.labels = geometry.labels(block, *sets, frame)
    return moved_sums(block, old, new, sets[0].shape[1], grids)


def _retire(
    block: Block, geometry: Geometry, centres: Array, places: list[Array] | None, names: list[int]
) -> Array:
    """`places` are those of the sets that leave and that stay, or None if all leave."""
    finished = block.state.labels
    if places:
        finished, block.state.labels = (finished[own] for own in places)
    block.state.final_labels.update(zip(names, finished, strict=True))
    return geometry.scatter(block, finished, centres)


def _worst_served(space: Space, s: int, centres: Array, count: int) -> np.ndarray:
    """Up to `count` different rows that lie on no centre, farthest first."""
    found = space.source.map(_farthest, space.geometry, s, space.geometry.compared(centres), count)
    rows, distances = map(np.concatenate, zip(*found, strict=True))
    keep = distances > space.geometry.blur(space.dtype)
    rows, distances = rows[keep], distances[keep]
    unlike = np.unique(distances, return_index=True)[1][::-1][:count]  # these differ for certain
    order = np.argsort(-distances, kind="stable")
    rows = rows[order[np.isin(order, unlike) | (np.arange(len(order)) < count)]]
    if len(rows) > 1:
        rows = rows[
            np.sort(np.unique(to_host(space.source.take(rows)), axis=0, return_index=True)[1])
        ]
    return rows[:count]


def _farthest(
    block: Block, geometry: Geometry, s: int, centres: Array, count: int
) -> tuple[np.ndarray, np.ndarray]:
    xp, distances = namespace(centres), geometry.distances(block, block.state.labels[s], centres)
    if block.weights is not None:
        distances *= block.weights > 0
    (rows,) = xp.nonzero((distances >= xp.unique(distances)[-count:][0]) & (distances > 0))
    return to_host(rows) + block.start, to_host(distances[rows])
