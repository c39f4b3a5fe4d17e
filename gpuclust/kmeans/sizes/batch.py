"""A batch whose labels keep to limits on the clusters' sizes."""

import numpy as np

from gpuclust.backend.arrays import Array, move, to_host
from gpuclust.data.sources import Block, total
from gpuclust.formulas.rounding import Frame
from gpuclust.kmeans.batch import Batch
from gpuclust.kmeans.geometry import Geometry
from gpuclust.kmeans.sizes.border import Border
from gpuclust.kmeans.sizes.flow import cheapest_labels
from gpuclust.kmeans.sizes.limits import moves_into_limits
from gpuclust.kmeans.sizes.listing import RIVALS, ROUNDING, list_border
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.sums import Change, Grids, change_of_labels

_DWARFS = 16  # times the whole cost; the prices need never differ by more than that cost
_MOST_OPTIONS = 2 * (1 + RIVALS)  # for each row of the source, that rounds hand on to each other


class LimitedBatch(Batch):
    """One set of centres. Each cluster has from `least` to `most` rows of non-zero weight.

    The labels are the nearest centres for as long as those keep the limits. From then on `relabel`
    makes them cheaper, or else proves that none are. `finish` makes them the cheapest.
    """

    def __init__(
        self, space: Space, centres: Array, sizes: np.ndarray, least: int, most: int
    ) -> None:
        self._least = least
        self._most = most
        self._counts = np.zeros(centres.shape[1], "int64")
        self._prices = np.zeros(centres.shape[1])
        self._width = np.inf
        self._is_priced = False  # whether the limits have come into play
        self._is_cheapest = True
        super().__init__(space, centres, sizes)

    def finish(self) -> None:
        """Make the labels the cheapest for the present centres, and the sums match them."""
        if not self._is_cheapest:
            for change in self._improve(to_the_end=True):
                self.sums.add(change.sums)
        if self._is_priced and self.space.source.weights is not None:
            space = self.space
            space.source.each(_label_weightless, space.geometry, self._sets().centres, space.frame)

    def _assign(self, first: bool, unchanged: Array | None = None) -> Change:
        if self._is_priced:
            return total(self._improve(to_the_end=False) or [self._move(*_NO_MOVES)])
        change = self._counted(super()._assign(first, unchanged))
        if self._least <= self._counts.min() and self._counts.max() <= self._most:
            return change
        self._is_priced = True
        return total([change, self._move_into_limits(), *self._improve(to_the_end=True)])

    def _move_into_limits(self) -> Change:
        source = self.space.source
        labels = to_host(source.rows_of(_held_labels))
        rows = np.arange(len(labels)) if source.weights is None else np.flatnonzero(source.weights)
        places, new = moves_into_limits(labels[rows], len(self._counts), self._least, self._most)
        return self._move(rows[places], new)

    def _improve(self, to_the_end: bool) -> list[Change]:
        """Make the labels the cheapest, or else just cheaper.

        Prices that dwarf the costs are left from centres that lay far away. They could hide a
        saving in their rounding, so they prove nothing, and the rounds start again without them.
        """
        changes = self._rounds(to_the_end)
        if self._is_cheapest and np.ptp(self._prices) > _DWARFS * to_host(self.scatter()).sum():
            self._prices[:] = 0
            changes += self._rounds(to_the_end=True)
        return changes

    def _rounds(self, to_the_end: bool) -> list[Change]:
        """Make rounds until the labels are proven the cheapest, or only until some have changed.

        Each round keeps the options of those before it, and so the rounds end: at the latest when
        the last flow knew of every option that is listed.
        """
        changes: list[Change] = []
        (centres,) = self._sets().centres
        known: Border | None = None
        while to_the_end or not changes:
            border, regretful, next_width = list_border(
                self.space, centres, self._prices, self._width
            )
            if known is not None and regretful:
                border = known.joined(border)
            is_new = known is None or len(border.centres) > len(known.centres)
            self._is_cheapest = not (regretful and is_new)
            if self._is_cheapest:
                break
            self._width = next_width
            del known  # the flow needs the room
            labels = self._cheaper_labels(border)
            known = border._replace(labels=labels)
            (moving,) = np.nonzero(labels != border.labels)
            if len(moving):
                change = self._move(border.rows[moving], labels[moving])
                changes = [total([*changes, change])]  # as each is as large as the centres
                if len(border.centres) > _MOST_OPTIONS * self.space.source.shape[0]:
                    known = None  # the cost has fallen, so the rounds cannot come back here
        return changes

    def _cheaper_labels(self, border: Border) -> Array:
        """The cheapest labels among the options. The old ones stay unless they cost more."""
        counts = self._counts
        labels = cheapest_labels(border, counts - self._least, self._most - counts, self._prices)
        if self._least == self._most:  # only differences count, and small prices round least
            self._prices -= np.median(self._prices)
        moving = border.take(np.flatnonzero(labels != border.labels))
        before = moving.costs_at(moving.labels).sum()
        after = moving.costs_at(labels[labels != border.labels]).sum()
        return labels if after < before * (1 - ROUNDING) else border.labels

    def _move(self, rows: Array, labels: Array) -> Change:
        """Give new labels to the rows with these rising numbers. Both are on the host."""
        space = self.space
        k = len(self._counts)
        return self._counted(space.source.sum(_move_in_block, rows, labels, k, space.grids))

    def _counted(self, change: Change) -> Change:
        self._counts += to_host(change.sums.counts[0])
        return change


_NO_MOVES = np.empty(0, "int64"), np.empty(0, "int32")


def _held_labels(block: Block) -> Array:
    return block.state.labels[0]


def _move_in_block(block: Block, rows: Array, labels: Array, k: int, grids: Grids) -> Change:
    rows = to_host(rows) - block.start
    own = slice(*rows.searchsorted([0, len(block.X)]).tolist())
    old = block.state.labels
    new = old.copy()
    new[0, move(rows[own], block.xp)] = move(labels[own], block.xp)
    block.state.labels = new
    return change_of_labels(block, old, new, k, grids)


def _label_weightless(block: Block, geometry: Geometry, centres: Array, frame: Frame) -> None:
    """A row of weight 0 counts towards no limit, and so takes its nearest centre."""
    assert block.weights is not None
    nearest = geometry.labels(block, centres, None, frame)
    block.state.labels = block.xp.where(block.weights > 0, block.state.labels, nearest)
