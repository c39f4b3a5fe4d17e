"""Sets of centres on a sample: settling them by Lloyd's algorithm, and measuring their clusters.

Rows and centres stay on their device. Only figures for each cluster come to the host, once for each
settling. No set's centres or figures depend on which others are in its batch.

A row's *need* for a new centre is its cost times the root of its deciding value: for squares, its
distance cubed. By cost alone, as in k-means++, a few far rows would hide in the many of a large
cluster, whose split gains little if there are many columns.
"""

from collections.abc import Callable, Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, overwrite
from gpuclust.formulas.convergence import Pace
from gpuclust.formulas.words import join_words
from gpuclust.kmeans.batch import Sets, stacked
from gpuclust.kmeans.geometry import weighted
from gpuclust.kmeans.lloyd import Lloyd
from gpuclust.kmeans.sample import Sample, screens_second_nearest, second_nearest
from gpuclust.kmeans.shuffle import GOLDEN

_SETTLED = 0.003  # settling ends early once a smaller share of the rows changes cluster

# A new centre starts a share of the way from a centre to a drawn row. Along that line the cluster's
# rows spread by about 1 / sqrt(d) of the way, so a longer step would win only the row itself.
_SPLIT_SPREADS = 1.6
_LONGEST_SPLIT = 0.2

_KEY_SHIFTS = 1024  # ways in which the keys are laid over the rows for one run
_KEY_STRIDE = 37  # from one shift to the next; it has no factor in common with their number


class Keys(NamedTuple):
    """The random numbers of a search: a list of keys, of which each run reads its own stretches.

    A key is one over an exponential variate. Taking the row with the greatest need times key draws
    a row in proportion to its need.
    """

    values: np.ndarray
    starts: np.ndarray  # (s,) of each run's first stretch


def drawn_keys(rows: int, runs: int, random: np.random.RandomState) -> Keys:
    return Keys(1 / random.standard_exponential(rows + runs + _KEY_SHIFTS), np.arange(runs))


class Costs(NamedTuple):
    """What tells where to add centres. Both are (sets, capacity), and 0 past a set's size."""

    within: np.ndarray  # each cluster's weighted sum of deciding values
    needs: np.ndarray  # its sum of the rows' needs


class Losses(NamedTuple):
    """What tells which centres to take away. All are (sets, capacity)."""

    losses: np.ndarray  # what the cost would rise by without each centre
    heirs: np.ndarray  # its nearest other centre
    weights: np.ndarray  # of its cluster


class SettlingSets:
    """Sets of centres in one batch of a fixed shape, so that a GPU's graphs serve throughout.

    Between settlings a caller changes `centres` and `sizes` in place. Each method takes `which`,
    the rising numbers of the sets that it is for.
    """

    def __init__(self, sample: Sample, seeds: Sequence[Array], capacity: int, keys: Keys) -> None:
        space = sample.space
        self.sample = sample
        centres, self.sizes = stacked(space, seeds, capacity)
        pace = Pace(1, 0.0, _SETTLED * len(sample), space.geometry.from_sums)
        self._lloyd = Lloyd(space, centres, self.sizes, pace)
        self._batch = self._lloyd.batch
        self.centres = self._batch.centres
        # Where a new centre would split each cluster: towards a row that is drawn by its need.
        self.splits = self.centres.copy()
        self.comparisons = np.zeros(len(seeds))  # of one row with a centre, so far
        self._measured: Array | slice = slice(None)  # the sets that the next measure is of

        self._keys = keys
        self._device_keys = space.on_device(keys.values)
        self._key_starts = keys.starts.copy()  # for the last draw of each set
        self._device_key_starts = space.on_device(keys.starts).copy()
        self._draws = np.zeros(len(seeds), "int64")
        # As `kernels.draw_rows` takes them, in whole chunks.
        length = -(-len(sample) // kernels.CHUNK) * kernels.CHUNK
        self._row_needs = space.xp.zeros((len(seeds), length))
        self._row_numbers = space.xp.arange(len(sample))
        self._centre_numbers = space.on_device(
            np.tile(np.arange(capacity, dtype="int32"), (len(seeds), 1))
        )

    def settle_for_adding(self, which: np.ndarray, iterations: np.ndarray | int) -> Costs:
        """Make at most so many iterations, measure the clusters, and draw their `splits`."""
        self._draws[which] += 1
        self._key_starts = self._keys.starts + _KEY_STRIDE * self._draws % _KEY_SHIFTS
        overwrite(self._device_key_starts, self._key_starts)
        return Costs(*self._settle(which, iterations, self._costs_and_splits, waits=False))

    def settle_for_dropping(self, which: np.ndarray, iterations: int) -> Losses:
        """Settle, and measure the loss of giving each centre's rows to their second nearest."""
        losses, heirs, weights = self._settle(which, iterations, self._drop_losses, self._waits)
        self.comparisons[which] += 2 * self.sizes[which]  # about what finding those takes
        return Losses(losses, heirs.astype("int64"), weights)

    def settle_for_merging(self, which: np.ndarray, iterations: int) -> Losses:
        """Settle, and measure Ward's loss of merging each cluster with that of its heir."""
        gaps, heirs, weights = self._settle(which, iterations, self._gaps_to_heirs, self._waits)
        heirs = heirs.astype("int64")
        heirs_weights = np.take_along_axis(weights, heirs, axis=1)
        return Losses(gaps * weights * share_of(heirs_weights, weights), heirs, weights)

    def settle(self, which: np.ndarray, iterations: int) -> tuple[np.ndarray, np.ndarray, Array]:
        """Make at most so many iterations. Returns the clusters' costs, weights and exact means."""
        within, weights = self._settle(which, iterations, self._costs_and_weights, waits=False)
        return within, weights, self._batch.sums.take(self.sample.space.on_device(which)).means()

    @property
    def labels(self) -> Array:
        """(s, n), for the centres as they were last settled."""
        return self.sample.block.state.labels

    def more_splits(self, which: np.ndarray, claims: np.ndarray, count: int) -> Array:
        """Splits (sets, count, d) of clusters that are drawn in proportion to their `claims`.

        `claims` (sets, capacity) are per unit of need. The first few of a set are an even draw too.
        """
        space = self.sample.space
        n = len(self.sample)
        sets, capacity, d = self.centres.shape
        all_claims = np.zeros((sets, capacity))
        all_claims[which] = claims
        listed, firsts, row_firsts = space.on_device(
            np.array([which, which * capacity, np.arange(len(which)) * n])
        )
        clusters = self.labels.take(listed, axis=0) + firsts[:, None]  # among those of all sets
        masses = self._row_needs.take(listed, axis=0)
        masses[:, :n] *= space.on_device(all_claims).take(clusters)
        first_shares = np.exp(-1 / self._keys.values[self._key_starts[which]])  # uniform
        shares = (first_shares[:, None] + GOLDEN * np.arange(count)) % 1
        chunks = kernels.chunk_masses(masses, None)
        rows = kernels.draw_rows(masses, None, chunks, space.on_device(shares))
        parents = clusters.take(rows + row_firsts[:, None])
        return self._towards(self.centres.reshape(-1, d).take(parents, axis=0), rows)

    @property
    def _waits(self) -> bool:
        """Whether finding the second nearest centres waits for the device."""
        return screens_second_nearest(self.sample.space, self.centres.shape[1])

    def _settle(
        self,
        which: np.ndarray,
        iterations: np.ndarray | int,
        measure: Callable[[], Array],
        waits: bool,
    ) -> np.ndarray:
        """The figures of `measure`, (figures, sets, capacity)."""
        max_iter = np.zeros(len(self.sizes), "int64")
        max_iter[which] = iterations
        self._lloyd.restart(max_iter)
        # A graph has one shape, and so measures the resting sets too.
        measures_all = len(which) == len(self.sizes) or (self._lloyd.replays and not waits)
        self._measured = slice(None) if measures_all else self.sample.space.on_device(which)
        progress, figures = self._lloyd.finish(measure, waits)
        self.comparisons += progress.assignments * self.sizes
        return (figures[which] if measures_all else figures).swapaxes(0, 1)

    # The measures give (sets, figures, capacity), for the sets that are `_measured`.

    def _costs_and_splits(self) -> Array:
        costs, needs = self._row_costs_and_needs()
        labels = self.labels[self._measured]
        capacity = self.centres.shape[1]
        sums = [kernels.sum_by_label(values, labels, capacity) for values in (costs, needs)]
        self._row_needs[self._measured, : len(self.sample)] = needs
        starts = self._device_key_starts[self._measured]
        needs *= self._device_keys.take(starts[:, None] + self._row_numbers)
        drawn = kernels.argmax_by_label(needs, labels, capacity)
        self.splits[self._measured] = self._towards(self.centres[self._measured], drawn)
        return self._side_by_side(*sums)

    def _costs_and_weights(self) -> Array:
        labels = self.labels[self._measured]
        costs = weighted(self.sample.block, self._distances())
        within = kernels.sum_by_label(costs, labels, self.centres.shape[1])
        return self._side_by_side(within, self._cluster_weights())

    def _drop_losses(self) -> Array:
        space = self.sample.space
        block = self.sample.block
        sets = self._sets()
        labels = self.labels[self._measured]
        _, rises = second_nearest(space, block.X, sets, labels)
        rises -= space.geometry.distances(block, labels, sets.centres)
        losses = kernels.sum_by_label(weighted(block, rises), labels, self.centres.shape[1])
        heirs, _ = self._heirs(sets)
        return self._side_by_side(losses, heirs, self._cluster_weights())

    def _gaps_to_heirs(self) -> Array:
        heirs, gaps = self._heirs(self._sets())
        return self._side_by_side(gaps, heirs, self._cluster_weights())

    def _towards(self, centres: Array, rows: Array) -> Array:
        """New centres that would split the clusters of these, each in the direction of a row."""
        step = min(_SPLIT_SPREADS / sqrt(centres.shape[-1]), _LONGEST_SPLIT)
        return centres + step * (self.sample.space.seeds_at(rows) - centres)

    def _sets(self) -> Sets:
        centres = self.sample.space.geometry.compared(self.centres[self._measured])
        return Sets(centres, self._batch.device_sizes[self._measured])

    def _distances(self) -> Array:
        labels = self.labels[self._measured]
        return self.sample.space.geometry.distances(self.sample.block, labels, self._sets().centres)

    def _row_costs_and_needs(self) -> tuple[Array, Array]:
        space = self.sample.space
        distances = self._distances()
        costs = weighted(self.sample.block, distances)
        needs = distances * space.unit
        space.xp.sqrt(needs, out=needs)
        needs *= costs
        return costs, needs

    def _heirs(self, sets: Sets) -> tuple[Array, Array]:
        """Each centre's nearest other, and the deciding value to it."""
        own_numbers = self._centre_numbers[: len(sets.sizes)]
        return second_nearest(self.sample.space, sets.centres, sets, own_numbers)

    def _cluster_weights(self) -> Array:
        return join_words(self._batch.sums.weights[self._measured])[..., 0]

    def _side_by_side(self, *figures: Array) -> Array:
        sets, capacity = figures[0].shape
        joined = self.sample.space.xp.empty((sets, len(figures), capacity))
        for place, figure in enumerate(figures):
            joined[:, place] = figure
        return joined


def share_of(weights: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The share that `weights` have of their sums with `others`, and 0 where both are 0."""
    totals = weights + others
    return weights / np.where(totals > 0, totals, 1)
