"""Several sets of centres over one row source, with labels and sums that match them."""

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.data.sources import Block, RowSource
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.formulas.rounding import Frame
from gpuclust.kmeans.sums import Grids, Sums, grids_for, moved_sums


class Batch:
    """The labels stay with the blocks, in `state["labels"]`, a row for each set in play."""

    def __init__(self, source: RowSource, frame: Frame, centres: Array, sizes: np.ndarray) -> None:
        """Set s has the first `sizes[s]` of `centres` (s, k, d); its other clusters stay empty."""
        self.source, self.frame, self.centres, self.sizes = source, frame, centres, sizes
        self._grids, self._device_sizes = grids_for(source), move(sizes, source.xp)
        *change, _ = source.sum(_relabel, centres, self._device_sizes, frame, self._grids, True)
        self.sums = Sums(*change)

    def relabel(self, centres: Array) -> np.ndarray:
        """Give each row to its nearest centre, and return how many moved in each set."""
        fixed = self._device_sizes, self.frame, self._grids
        *change, moved = self.source.sum(_relabel, centres, *fixed, False)
        self.centres, self.sums = centres, self.sums.add(*change)
        return to_host(moved)

    def means(self) -> Array:
        """The clusters' means, as they will be stored."""
        return self.sums.means().astype(self.source.dtype, copy=False).astype("float64", copy=False)

    def fill_empty(self) -> tuple[np.ndarray, np.ndarray]:
        """Move the centres of empty clusters onto the rows that are served worst.

        Returns, per set, whether a centre moved, and whether clusters stay empty because every
        row lies on a centre. Each move lowers the objective and is final, so this ends.
        """
        changed, exhausted = np.zeros((2, len(self.centres)), dtype=bool)
        present = np.arange(self.centres.shape[1]) < self.sizes[:, None]
        while (empty := to_host(self.sums.counts == 0) & present & ~exhausted[:, None]).any():
            centres = self.centres.copy()
            for s in np.flatnonzero(empty.any(axis=1)).tolist():
                (places,) = np.nonzero(empty[s])
                rows = _worst_served(self.source, s, centres[s], len(places))
                centres[s, move(places[: len(rows)], self.source.xp)] = self.source.take(rows)
                changed[s] |= len(rows) > 0
                exhausted[s] = len(rows) == 0
            self.relabel(centres)
        return changed, exhausted

    def retire(self, done: np.ndarray, names: list[int]) -> np.ndarray:
        """Take the sets marked `done` out of play, and return their WithinSS per cluster.

        Their labels stay with the blocks, in `state["finished"]` under `names`.
        """
        leaving, staying = (move(np.flatnonzero(mask), self.source.xp) for mask in (done, ~done))
        within = self.source.sum(_retire, self.centres[leaving], leaving, staying, names)
        self.centres, self.sums = self.centres[staying], self.sums.take(staying)
        self.sizes, self._device_sizes = self.sizes[~done], self._device_sizes[staying]
        return to_host(within)


def pack(block: Block, frame: Frame) -> None:
    """Keep a packed copy of the block, if it fits."""
    n, d = block.X.shape
    if memory.is_free(namespace(block.X), 8 * n * (d + 1)):
        block.state["packed"] = kernels.pack(block.X, frame)


def _relabel(
    block: Block, centres: Array, sizes: Array, frame: Frame, grids: Grids, fresh: bool
) -> tuple[Array, ...]:
    old = None if fresh else block.state["labels"]
    new = kernels.nearest_centre(block.X, centres, frame, block.state.get("packed"), sizes)
    block.state["labels"] = new
    return moved_sums(block, old, new, centres.shape[1], grids)


def _retire(
    block: Block, centres: Array, leaving: Array, staying: Array, names: list[int]
) -> Array:
    labels = block.state["labels"]
    finished = labels[leaving] if len(staying) else labels
    block.state["labels"] = labels[staying]
    block.state.setdefault("finished", {}).update(zip(names, finished, strict=True))
    return kernels.scatter(block.X, block.weights, finished, centres)


def _worst_served(source: RowSource, s: int, centres: Array, count: int) -> np.ndarray:
    """Up to `count` rows that lie on no centre, farthest first. Their distances all differ."""
    rows, squares = map(np.concatenate, zip(*source.map(_farthest, s, centres, count), strict=True))
    return rows[np.unique(squares, return_index=True)[1][::-1][:count]]


def _farthest(block: Block, s: int, centres: Array, count: int) -> tuple[np.ndarray, np.ndarray]:
    xp, labels = namespace(block.X), block.state["labels"][s]
    rows = xp.arange(len(labels))
    squares = kernels.pairs(block.X, centres, SQEUCLIDEAN, rows, labels[:, None])[:, 0]
    if block.weights is not None:
        squares *= block.weights > 0
    (rows,) = xp.nonzero((squares >= xp.unique(squares)[-count:][0]) & (squares > 0))
    return to_host(rows) + block.start, to_host(squares[rows])
