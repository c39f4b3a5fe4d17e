"""Several sets of centres over one row source, with labels and sums that match them.

Restarts and values of k are sets of one batch, and so share each pass over the rows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, known_all_false
from gpuclust.data.sources import Block, nothing, overwrites
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.records import KnownLabels
from gpuclust.kmeans.geometry import Geometry
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.sums import Change, Grids, Sums, change_of_labels

_BYTES_PER_SUM_WORD = 40  # that a cluster may need, temporaries included


class Sets(NamedTuple):
    """Sets of centres, as the kernels compare rows with them."""

    centres: Array  # (s, k, d)
    sizes: Array  # (s,) int64: how many of its k places each set uses


class Batch:
    """Sets of centres, the rows' labels under each, and the sums of the clusters that those form.

    The labels stay with the blocks, in `state.labels`, so a source serves one batch at a time. A
    caller moves `centres` in place and then calls `relabel`, which updates `sums` in place.
    """

    def __init__(self, space: Space, centres: Array, sizes: np.ndarray) -> None:
        """Label the rows. Set s has the first `sizes[s]` of `centres`, which the batch now owns."""
        self.space = space
        self.centres = space.xp.ascontiguousarray(centres)
        self.sizes = sizes
        self.device_sizes = space.on_device(sizes)
        sums, self._moved = self._assign(first=True)
        self.sums = Sums(*map(space.xp.ascontiguousarray, sums))

    @property
    def labelling(self) -> kernels.Labelling:
        """What the stopping rule needs to know of the last labelling."""
        return kernels.Labelling(self.centres, self.device_sizes, self.sums.counts, self._moved)

    def relabel(self, unchanged: Array | None = None) -> None:
        """Give each row to its nearest centre. Kernels may skip the sets marked `unchanged`."""
        change, self._moved = self._assign(first=False, unchanged=unchanged)
        self.sums.add(change)

    def _assign(self, first: bool, unchanged: Array | None = None) -> Change:
        """Label every block, and add up what that changes. The `first` time, that is all rows."""
        space = self.space
        return space.source.sum(
            _assign_block, space.geometry, self._sets(), space.frame, space.grids, first, unchanged
        )

    def _sets(self, chosen: Array | None = None) -> Sets:
        centres = self.centres if chosen is None else self.centres[chosen]
        sizes = self.device_sizes if chosen is None else self.device_sizes[chosen]
        return Sets(self.space.geometry.compared(centres), sizes)

    def scatter(self, chosen: Array | None = None) -> Array:
        """Each cluster's weighted sum of deciding values, in the sets `chosen` or in all."""
        space = self.space
        return space.source.sum(_scatter, space.geometry, self._sets(chosen).centres, chosen)

    def keep_labels(self, places: Sequence[int], numbers: Sequence[int]) -> None:
        """Keep the labels of the sets at `places` in `state.final_labels`, under `numbers`."""
        self.space.source.each(_keep_labels, list(places), list(numbers))

    def narrow_to(self, staying: np.ndarray) -> None:
        """Go on with only the listed sets. The old arrays are left as they are."""
        listed = self.space.on_device(staying)
        self.centres = self.centres[listed]
        self.sizes = self.sizes[staying]
        self.device_sizes = self.device_sizes[listed]
        self.sums = self.sums.take(listed)
        self.space.source.each(_narrow_to, listed)


def stacked(space: Space, sets: Sequence[Array], room: int = 0) -> tuple[Array, np.ndarray]:
    """Sets padded with zeros to one length, at least `room`, and their sizes: a `Batch`'s input."""
    sizes = np.array([len(centres) for centres in sets])
    padded = space.xp.zeros((len(sets), max(int(sizes.max()), room), space.source.shape[1]))
    for s, centres in enumerate(sets):
        padded[s, : len(centres)] = centres
    return padded, sizes


def batches_that_fit(
    space: Space, sizes: np.ndarray, bytes_for_rows: int, most_bytes: int | None = None
) -> list[np.ndarray]:
    """The indices of `sizes`, split into batches that fit the memory budget and `most_bytes`.

    Each set needs `bytes_for_rows`, and room for its centres and sums.
    """
    places = np.arange(len(sizes))
    if len(places) == 1:
        return [places]
    per_set = bytes_for_rows + _BYTES_PER_SUM_WORD * int(sizes.max()) * space.grids.rows.size
    wanted = per_set * len(places)
    allowed = memory.budget(space.xp, min(wanted, most_bytes or wanted))
    together = max(1, allowed // per_set)
    return np.array_split(places, -(-len(places) // together))


def forget_labels(block: Block, kept: list[int]) -> None:
    """Free a block's current labels, and the final labels of all runs but those numbered `kept`."""
    block.state.labels = nothing()
    final = block.state.final_labels
    if len(final) > len(kept):  # a view would hold on to the other sets' labels
        block.state.final_labels = {number: final[number].copy() for number in kept}


@overwrites
def _assign_block(
    block: Block,
    geometry: Geometry,
    sets: Sets,
    frame: Frame,
    grids: Grids,
    first: bool,
    unchanged: Array | None,
) -> Change:
    old = None if first else block.state.labels
    new = _new_labels(block, geometry, sets, frame, unchanged)
    change = change_of_labels(block, old, new, sets.centres.shape[1], grids)
    if old is None or block.xp is np:
        block.state.labels = new
    else:  # a CUDA graph looks for the labels at the same address each time
        old[...] = new
    return change


def _new_labels(
    block: Block, geometry: Geometry, sets: Sets, frame: Frame, unchanged: Array | None
) -> Array:
    """A GPU or a stack's kernel is told which sets are `unchanged`. Else they are left out."""
    if unchanged is None or known_all_false(unchanged):
        return geometry.labels(block, sets.centres, sets.sizes, frame)
    if block.xp is not np or block.X.ndim == 3:
        known = KnownLabels(block.state.labels, unchanged)
        return geometry.labels(block, sets.centres, sets.sizes, frame, known)
    labels = block.state.labels.copy()
    changed = unchanged == 0
    labels[changed] = geometry.labels(block, sets.centres[changed], sets.sizes[changed], frame)
    return labels


def _scatter(block: Block, geometry: Geometry, centres: Array, chosen: Array | None) -> Array:
    labels = block.state.labels if chosen is None else block.state.labels[chosen]
    return geometry.scatter(block, labels, centres)


def _keep_labels(block: Block, places: list[int], numbers: list[int]) -> None:
    labels = block.state.labels
    for place, number in zip(places, numbers, strict=True):
        # If some sets go on, a view would keep all of this array alive after it is replaced.
        own = labels[place] if len(places) == len(labels) else labels[place].copy()
        block.state.final_labels[number] = own


def _narrow_to(block: Block, staying: Array) -> None:
    block.state.labels = block.state.labels[staying]
