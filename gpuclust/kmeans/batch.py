"""Several sets of centres over one row source, with labels and sums that match them."""

import numpy as np

from gpuclust.backend.arrays import Array, all_to_host, namespace, to_host
from gpuclust.data.sources import Block, overwrites
from gpuclust.formulas.rounding import Frame
from gpuclust.kmeans.space import Geometry, Space
from gpuclust.kmeans.sums import Grids, Sums, moved_sums


class Batch:
    """The labels stay with the blocks, in `state["labels"]`, a row for each set in play."""

    def __init__(self, space: Space, centres: Array, sizes: np.ndarray) -> None:
        """Set s has the first `sizes[s]` of `centres` (s, k, d); its other clusters stay empty."""
        self.space, self.sizes, self._device_sizes = space, sizes, space.on_device(sizes)
        *change, _ = self._assign(centres, fresh=True)
        self.sums = Sums(*change)
        self._filled = to_host(self._count_filled())

    def _count_filled(self) -> Array:
        return (self.sums.counts > 0).sum(axis=1)

    def _assign(self, centres: Array, fresh: bool) -> tuple[Array, ...]:
        space, self.centres = self.space, centres
        sets = space.geometry.compared(centres), self._device_sizes
        return space.source.sum(_relabel, space.geometry, sets, space.frame, space.grids, fresh)

    def relabel(self, centres: Array, *also: Array) -> list[np.ndarray]:
        """Give each row to its nearest centre, and return how many moved in each set.

        Figures per set in `also` come to the host with that count, in the same wait.
        """
        *change, moved = self._assign(centres, fresh=False)
        self.sums = self.sums.add(*change)
        self._filled, *found = all_to_host(self._count_filled(), moved, *also)
        return found

    def best_centres(self) -> Array:
        """The best centres for the current labels, as they will be stored."""
        space = self.space
        return space.stored(space.geometry.centres(space.source, self.sums, self.centres))

    def fill_empty(self) -> tuple[np.ndarray, np.ndarray]:
        """Move the centres of empty clusters onto the rows that are served worst.

        Returns, per set, whether a centre moved, and whether clusters stay empty because no row
        can be served better. Each move lowers the objective and is final, so this ends.
        """
        changed, exhausted = np.zeros((2, len(self.centres)), dtype=bool)
        while (short := (self._filled < self.sizes) & ~exhausted).any():
            centres, counts = self.centres.copy(), to_host(self.sums.counts)
            for s in np.flatnonzero(short).tolist():
                (places,) = np.nonzero(counts[s, : self.sizes[s]] == 0)
                rows = _worst_served(self.space, s, centres[s], len(places))
                exhausted[s] = len(rows) == 0
                if not exhausted[s]:
                    centres[s, self.space.on_device(places[: len(rows)])] = self.space.seeds_at(
                        rows
                    )
                    changed[s] = True
            self.relabel(centres)
        return changed, exhausted

    def retire(self, done: np.ndarray, names: list[int]) -> np.ndarray:
        """Take the sets marked `done` out of play, and return their cost per cluster.

        Their labels stay with the blocks, in `state["finished"]` under `names`.
        """
        space = self.space
        leaving, staying = (space.on_device(np.flatnonzero(mask)) for mask in (done, ~done))
        centres = space.geometry.compared(self.centres[leaving])
        within = space.source.sum(_retire, space.geometry, centres, leaving, staying, names)
        self.centres, self.sums = self.centres[staying], self.sums.take(staying)
        self.sizes, self._device_sizes = self.sizes[~done], self._device_sizes[staying]
        self._filled = self._filled[~done]
        return to_host(within) * space.geometry.cost


@overwrites
def _relabel(
    block: Block,
    geometry: Geometry,
    sets: tuple[Array, Array],
    frame: Frame,
    grids: Grids,
    fresh: bool,
) -> tuple[Array, ...]:
    old = None if fresh else block.state["labels"]
    new = block.state["labels"] = geometry.labels(block, *sets, frame)
    return moved_sums(block, old, new, sets[0].shape[1], grids)


def _retire(
    block: Block,
    geometry: Geometry,
    centres: Array,
    leaving: Array,
    staying: Array,
    names: list[int],
) -> Array:
    labels = block.state["labels"]
    finished = labels[leaving] if len(staying) else labels
    block.state["labels"] = labels[staying]
    block.state.setdefault("finished", {}).update(zip(names, finished, strict=True))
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
    xp, distances = namespace(centres), geometry.distances(block, block.state["labels"][s], centres)
    if block.weights is not None:
        distances *= block.weights > 0
    (rows,) = xp.nonzero((distances >= xp.unique(distances)[-count:][0]) & (distances > 0))
    return to_host(rows) + block.start, to_host(distances[rows])
