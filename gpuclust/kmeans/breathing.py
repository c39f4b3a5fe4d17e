"""Moving centres out of poor local minima: add some where the cost is, then drop the least useful.

The idea is Fritzke's breathing k-means (arXiv 2006.15666). A breath's depth is the number of
centres that it adds and drops, and Lloyd's algorithm settles the centres after each half. Rows and
centres stay on their device: only figures per cluster come to the host, once for each half.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array
from gpuclust.data.sources import Block
from gpuclust.formulas.convergence import Pace
from gpuclust.kmeans.batch import Measure, Sets, stacked
from gpuclust.kmeans.geometry import Geometry, weighted
from gpuclust.kmeans.lloyd import Lloyd
from gpuclust.kmeans.sample import (
    Candidate,
    Sample,
    screens_second_nearest,
    second_nearest,
    stable_order,
)
from gpuclust.kmeans.schedule import GAIN, KEPT, first_depth, mark_dropped, next_depth
from gpuclust.kmeans.space import Space

_AFTER_ADDING = 3  # the most iterations of Lloyd's algorithm
_AFTER_DROPPING = 10
_SETTLED = 0.003  # they end early once a smaller share of the rows changes cluster
_OFFSETS = 1024  # ways in which one set of random numbers is laid over the rows
# A batch keeps its shape, and so its graphs, until it has this many times the sets still breathing.
_MOST_SPARE = 3


def breathe(
    sample: Sample, seeds: Sequence[Array], passes: float, random: np.random.RandomState
) -> list[Candidate]:
    """Improve each set until breaths stop helping, or it has had about `passes` of the sample."""
    depths = np.array([first_depth(len(centres), len(sample)) for centres in seeds])
    sets = _BreathingSets(sample, seeds, depths if passes else 0)
    costs_and_draws = _CostsAndDraws(sample, random)
    losses_and_heirs = _LossesAndHeirs(sample.space, *sets.centres.shape[:2])

    figures = sets.settle(_AFTER_ADDING, costs_and_draws)
    best = [sets.candidate(s, own[0]) for s, own in enumerate(figures)]
    live = np.arange(len(seeds))  # the sets that are still breathing
    while sets.passes < passes:
        (going_on,) = np.nonzero([depths[s] > 0 and best[s].cost > 0 for s in live])
        if len(going_on) == 0:
            break
        live = live[going_on]
        costs_and_draws.redraw()
        sets.add(going_on, [figures[place] for place in going_on], depths[live])
        figures = sets.settle(_AFTER_ADDING, losses_and_heirs)
        sets.passes += 3  # about what measuring the losses takes
        sets.drop(figures, depths[live])
        figures = sets.settle(_AFTER_DROPPING, costs_and_draws)
        for place, s in enumerate(live):
            within = figures[place][0]
            cost = sets.cost(within)
            depths[s] = next_depth(depths[s], cost, best[s].cost)
            if cost < best[s].cost * (1 - GAIN):
                best[s] = sets.candidate(place, within)
    costs_and_draws.return_last_draw()
    return best


class _CostsAndDraws:
    """A `Measure` of two figures: each cluster's cost, and one of its rows drawn by their costs.

    Each row has a key, one over an exponential variate. Taking the row of greatest cost times key
    draws a row in proportion to cost. The next breath adds its centres towards these rows, which
    are drawn ahead of it because the labels are at hand.
    """

    def __init__(self, sample: Sample, random: np.random.RandomState) -> None:
        self._random = random
        keys = 1 / random.standard_exponential(len(sample) + _OFFSETS)
        self._all_keys = sample.space.on_device(keys)
        self._keys = sample.space.xp.empty(len(sample))
        self.redraw()

    def redraw(self) -> None:
        """Lay the keys over the rows in a new way."""
        self._state_before = self._random.get_state()
        offset = self._random.randint(_OFFSETS)
        self._keys[...] = self._all_keys[offset : offset + len(self._keys)]

    def return_last_draw(self) -> None:
        """Undo the last `redraw` in the generator, as no breath used the rows that it drew."""
        self._random.set_state(self._state_before)

    def __call__(self, block: Block, geometry: Geometry, labels: Array, sets: Sets) -> Array:
        costs = weighted(block, geometry.distances(block, labels, sets.centres))
        k = sets.centres.shape[1]
        within = kernels.sum_by_label(costs, labels, k)
        drawn = kernels.argmax_by_label(costs * self._keys, labels, k)
        return _side_by_side(block, within, drawn)


class _LossesAndHeirs:
    """A `Measure` of two figures: what losing each centre would cost, and its nearest other."""

    def __init__(self, space: Space, sets: int, k: int) -> None:
        self._space = space
        self._own_numbers = space.on_device(np.tile(np.arange(k, dtype="int32"), (sets, 1)))

    def __call__(self, block: Block, geometry: Geometry, labels: Array, sets: Sets) -> Array:
        count, k, _ = sets.centres.shape
        _, to_second = second_nearest(self._space, block.X[None], sets, labels)
        losses = weighted(block, to_second - geometry.distances(block, labels, sets.centres))
        heirs, _ = second_nearest(self._space, sets.centres, sets, self._own_numbers[:count])
        return _side_by_side(block, kernels.sum_by_label(losses, labels, k), heirs)


def _side_by_side(block: Block, first: Array, second: Array) -> Array:
    figures = block.xp.empty((len(first), 2, first.shape[1]))
    figures[:, 0] = first
    figures[:, 1] = second
    return figures


class _Layout(NamedTuple):
    """Where the centres of a new set come from."""

    sources: np.ndarray  # for each centre, its place among the old centres of all sets
    rows: np.ndarray  # for each of the last few, the row that it moves halfway to


class _BreathingSets:
    """Sets of centres on a sample, in one array with room for the deepest breath.

    The array may have more sets than `sizes` has. Those repeat the others, so that a batch that has
    been captured as a graph keeps its shape when some sets stop breathing.
    """

    def __init__(self, sample: Sample, seeds: Sequence[Array], room: np.ndarray | int) -> None:
        self._sample = sample
        self._space = sample.space
        self._lloyd: Lloyd | None = None
        self._sizes = np.array([len(centres) for centres in seeds])
        self._capacity = int((self._sizes + room).max())
        self.centres, _ = stacked(self._space, seeds, self._capacity)
        self.passes = 0

    def settle(self, max_iter: int, measure: Measure) -> list[np.ndarray]:
        """Run Lloyd's algorithm from the centres, and return each set's figures at the end."""
        sizes = np.resize(self._sizes, len(self.centres))
        if self._lloyd is None:
            least_moved = _SETTLED * len(self._sample)
            pace = Pace(max_iter, 0.0, least_moved, self._space.geometry.from_sums)
            lloyd = Lloyd(self._space, self.centres, sizes, pace)
        else:
            lloyd = self._lloyd
            lloyd.restart(self.centres, sizes, max_iter)
        waits = screens_second_nearest(self._space, self._capacity)
        steps = lloyd.steps(np.arange(len(sizes)), measure, measure_waits=waits)
        by_number = {outcome.number: outcome for step in steps for outcome in step.ended}
        outcomes = [by_number[s] for s in range(len(self._sizes))]
        self.passes += max(outcome.assignments for outcome in outcomes)
        if lloyd.replays:  # its sets have all ended together, in its own array
            self._lloyd = lloyd
            self.centres = lloyd.batch.centres
        else:
            settled = [outcome.centres for outcome in outcomes]
            self.centres, _ = stacked(self._space, settled, self._capacity)
        return [outcome.figures for outcome in outcomes]

    def cost(self, within: np.ndarray) -> float:
        """A set's cost, from its clusters' sums of deciding values."""
        return float(within.sum() * self._space.geometry.cost)

    def candidate(self, s: int, within: np.ndarray) -> Candidate:
        """A copy of set s, which the next breath would overwrite, and its cost."""
        return Candidate(self.centres[s, : self._sizes[s]].copy(), self.cost(within))

    def add(self, chosen: np.ndarray, figures: list[np.ndarray], depths: np.ndarray) -> None:
        """Keep the `chosen` sets, each with one more centre in each of its costliest clusters."""
        layouts = []
        for s, (within, drawn), depth in zip(chosen, figures, depths, strict=True):
            costliest = stable_order(-within)[:depth]
            places = np.concatenate([np.arange(len(within)), costliest])
            layouts.append(_Layout(s * self._capacity + places, drawn[costliest].astype("int64")))
        self._rearrange(layouts)

    def drop(self, figures: list[np.ndarray], depths: np.ndarray) -> None:
        """Take from each set the centres that would be missed least."""
        layouts = []
        for s, ((losses, heirs), depth) in enumerate(zip(figures, depths, strict=True)):
            marks = np.empty(len(losses), "int64")
            mark_dropped(stable_order(losses), heirs.astype("int64"), depth, marks)
            places = np.flatnonzero(marks >= KEPT)
            layouts.append(_Layout(s * self._capacity + places, places[:0]))
        self._rearrange(layouts)

    def _rearrange(self, layouts: list[_Layout]) -> None:
        """Replace the sets by one for each layout, in one gather on the device."""
        self._sizes = np.array([len(layout.sources) for layout in layouts])
        if self._lloyd is not None and len(self.centres) <= _MOST_SPARE * len(layouts):
            layouts = [layouts[s % len(layouts)] for s in range(len(self.centres))]
        else:
            self._lloyd = None
        sources = np.array([np.resize(layout.sources, self._capacity) for layout in layouts])
        old = self.centres.reshape(-1, self.centres.shape[2])
        self.centres = old.take(self._space.on_device(sources), axis=0)
        rows = np.concatenate([layout.rows for layout in layouts])
        if len(rows):
            last_few = [
                s * self._capacity + len(layout.sources) + np.arange(-len(layout.rows), 0)
                for s, layout in enumerate(layouts)
            ]
            places = np.concatenate(last_few)
            self._move_halfway(*self._space.on_device(np.array([places, rows])))

    def _move_halfway(self, places: Array, rows: Array) -> None:
        centres = self.centres.reshape(-1, self.centres.shape[2])
        centres[places] = (centres.take(places, axis=0) + self._space.seeds_at(rows)) * 0.5
