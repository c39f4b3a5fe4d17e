"""The record of the rounds' merges, which stays on the device until the end."""

from itertools import pairwise

import numpy as np

from gpuclust.backend.arrays import Array, Namespace, move, to_host
from gpuclust.hierarchy.store import Round
from gpuclust.kernels import sequential
from gpuclust.kernels.records import Merges


class MergeLog:
    """The merges of m clusters, in the order in which they are made.

    A kernel writes the pairs that it finds straight into the log, as a draft. They count only once
    the host accepts them; until then, the next draft overwrites them.
    """

    def __init__(self, xp: Namespace, m: int) -> None:
        self._xp = xp
        self._table = xp.empty((3, m), "int64")  # see `_as_merges`
        self._length = 0
        # For each renumbering: the merges made before it, and each cluster's original number.
        self._numberings: list[tuple[int, Array]] = []

    def draft(self) -> Merges:
        """The free part of the log, where a kernel may write the next merges."""
        return _as_merges(self._table[:, self._length :])

    def accept_draft(self, count: int) -> Merges:
        """Keep the first `count` merges of the draft."""
        start = self._length
        self._length += count
        return _as_merges(self._table[:, start : self._length])

    def accept_sequence(self, merges: Merges) -> Round:
        """Keep merges from the host that may build on each other, and sort them into levels."""
        count = len(merges.kept)
        # Number the clusters that take part from 0, which keeps the work arrays small.
        named = np.concatenate([merges.kept, merges.gone])
        clusters, places = np.unique(named, return_inverse=True)
        kept = places[:count]
        gone = places[count:]
        level = np.empty(count, "int64")
        _find_levels(kept, gone, np.zeros(len(clusters), "int64"), level)
        survivor = np.arange(len(clusters))
        _find_survivors(kept, gone, survivor)

        fields = merges.kept, merges.gone, merges.cost.view("int64"), clusters[survivor[kept]]
        by_level = np.stack(fields).take(level.argsort(kind="stable"), axis=1)
        # One copy to the device moves the log's three rows, and two more for the round.
        table = move(np.vstack([by_level, np.sort(merges.gone)]), self._xp)
        self._table[:, self._length : self._length + count] = table[:3]
        ends = np.bincount(level).cumsum().tolist()
        levels = [slice(start, stop) for start, stop in pairwise([0, *ends])]
        return Round(
            self.accept_draft(count), survivors=table[3], sorted_gone=table[4], levels=levels
        )

    def renumber(self, clusters: Array) -> None:
        """From now on, these clusters go by their places in this list."""
        self._numberings.append((self._length, self.original_numbers(clusters)))

    def original_numbers(self, clusters: Array) -> Array:
        """On the host, the numbers that these clusters had at the start."""
        numbers = to_host(clusters)
        if not self._numberings:
            return numbers
        _, original_numbers = self._numberings[-1]
        return original_numbers[numbers]

    def merges(self) -> Merges:
        """On the host, all the merges, by the clusters' original numbers. This ends the log."""
        table = to_host(self._table)
        stop = self._length
        for start, original_numbers in reversed(self._numberings):
            table[:2, start:stop] = original_numbers[table[:2, start:stop]]
            stop = start
        return _as_merges(table[:, : self._length])


def _as_merges(table: Array) -> Merges:
    """One int64 array holds the kept, the gone and the bits of the costs, so one copy moves all."""
    return Merges(table[0], table[1], table[2].view("float64"))


@sequential
def _find_levels(kept: Array, gone: Array, next_level: Array, level: Array) -> None:
    """Give each merge the first level after those of the merges that it builds on."""
    for t in range(len(kept)):
        level[t] = max(next_level[kept[t]], next_level[gone[t]])
        next_level[kept[t]] = level[t] + 1


@sequential
def _find_survivors(kept: Array, gone: Array, survivor: Array) -> None:
    """Starting from the identity, map each cluster to the one that holds it after all merges."""
    for t in range(len(kept) - 1, -1, -1):
        survivor[gone[t]] = survivor[kept[t]]
