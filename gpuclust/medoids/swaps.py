"""The objective after each swap of a block of candidates with each medoid.

As in FasterPAM (Schubert and Rousseeuw), one look at a candidate's distances prices its swap with
all k medoids. After a swap, the prices are mended from only those rows whose two nearest medoids
changed, which are about 3 n / k.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory, threads
from gpuclust.backend.arrays import Array, move, to_host
from gpuclust.formulas.rounding import UNIT64
from gpuclust.kernels.records import ServedRows
from gpuclust.medoids.assignment import Assignment, moved
from gpuclust.medoids.distances import Columns, Distances
from gpuclust.medoids.objectives import STEP, first_least, savings

BLOCK = 256  # candidates

_TILE_BYTES = 640 << 10  # on the host, so that distances are in the cache when they are summed
_MOST_DRIFT = STEP / 1000  # as a share of the objective


class Block(NamedTuple):
    """Some candidates, and the way to their distances."""

    candidates: Array
    columns: Columns
    distances: Distances


def _block(candidates: Array, distances: Distances) -> Block:
    return Block(candidates, distances.to(candidates), distances)


@dataclass(frozen=True, eq=False)
class Swaps:
    """The swaps that lead from an assignment. A candidate goes by its place in the block."""

    block: Block
    assignment: Assignment
    costs: Array  # (k + 1, candidates) on the host, as `kernels.add_swap_costs` sums them
    drift: float = 0.0  # the rounding error that terms which were taken out again may have left

    def objectives_without(self, place: int) -> Array:
        """After the medoid at `place` is swapped with each candidate."""
        return self.costs[place] + self.costs[-1]

    def savings(self) -> Array:
        """By how many steps each candidate's best swap lowers the objective."""
        return savings(self.costs[:-1].min(axis=0) + self.costs[-1], self.assignment.objective)

    def descended(self) -> "Swaps":
        """After making the best swap for as long as it lowers the objective."""
        swaps = self
        while (saved := swaps.savings()).max() > 0:
            candidate = int(saved.argmax())
            place = first_least(swaps.costs[:-1, candidate] + swaps.costs[-1, candidate])
            after = swaps.after(place, candidate)
            if after.assignment.objective >= swaps.assignment.objective:
                break  # only distances that are not symmetric can belie a price
            swaps = after
        return swaps

    def after(self, place: int, candidate: int) -> "Swaps":
        """After the medoid at `place` is swapped with a candidate."""
        distances = self.assignment.distances
        after, changed = self.assignment.swapped(place, self.block.candidates[candidate])
        changed = after.in_order_of_label(changed)
        before = self.assignment.rows.take(changed)
        drift = self.drift + UNIT64 * float((before.second * before.weights).sum())
        if 2 * len(changed) > distances.n or drift > _MOST_DRIFT * after.objective:
            return _priced(self.block, after)
        terms = [before._replace(weights=-before.weights), after.rows.take(changed)]
        terms = [moved(served, distances.xp) for served in terms]
        change = _summed(self.block, move(changed, distances.xp), terms, len(after.medoids))
        return Swaps(self.block, after, self.costs + change, drift)


def swaps_with(candidates: Array, assignment: Assignment) -> Swaps:
    """Price the swaps with these candidates, in one pass over the rows."""
    return _priced(_block(candidates, assignment.distances), assignment)


def _priced(block: Block, assignment: Assignment) -> Swaps:
    k = len(assignment.medoids)
    rows = assignment.all_rows
    is_far = _far_clusters(block.candidates, assignment)
    if not is_far.any():
        return Swaps(block, assignment, _summed(block, rows.numbers, [rows.served], k))
    xp = assignment.distances.xp
    rows = rows.take(xp.flatnonzero(move(~is_far, xp).take(rows.served.labels)))
    costs = _summed(block, rows.numbers, [rows.served], k)
    costs[:-1][is_far] = assignment.clusters.extra[is_far, None]
    costs[-1] += assignment.clusters.cost[is_far].sum()
    return Swaps(block, assignment, costs)


def _far_clusters(candidates: Array, assignment: Assignment) -> Array:
    """Whether each cluster is beyond the reach of all these candidates."""
    distances = assignment.distances
    if not distances.obeys_triangle_inequality:
        return np.zeros(len(assignment.medoids), bool)
    to_medoids = distances.between(candidates, assignment.medoids).min(axis=0)
    return to_medoids > assignment.clusters.reach


def sums_by_cluster(labels: Array, columns: Array, distances: Distances) -> Array:
    """The sums (k, c) of the distances from each cluster's rows to some rows, for int32 labels.

    They are the prices of swaps for rows that lie on their medoid and have no second.
    """
    n = distances.n
    xp = distances.xp
    k = int(labels.max()) + 1
    order = labels.argsort(kind="stable")
    served = moved(ServedRows(labels[order], np.zeros(n), np.full(n, np.inf), np.ones(n)), xp)
    rows = move(order, xp)
    blocks = (columns[start : start + BLOCK] for start in range(0, len(columns), BLOCK))
    sums = [_summed(_block(some, distances), rows, [served], k)[:-1] for some in blocks]
    return np.hstack(sums)


def _summed(block: Block, rows: Array, terms: Sequence[ServedRows], k: int) -> Array:
    """The sum of `kernels.add_swap_costs` for these rows, served in each of some ways."""
    distances = block.distances
    xp = distances.xp
    width = len(block.candidates)
    tile_rows = memory.tile_items(xp, 8 * width, len(rows), _TILE_BYTES)
    tile_rows = memory.tile_items(xp, distances.row_bytes, tile_rows)

    def task(start: int, stop: int) -> Array:
        costs = xp.zeros((k + 1, width))
        for top in range(start, stop, tile_rows):
            tile = slice(top, min(top + tile_rows, stop))
            found = block.columns(rows[tile])
            for served in terms:
                kernels.add_swap_costs(found, served.take(tile), costs)
        return costs

    if xp is not np or distances.holds_the_interpreter:
        return to_host(task(0, len(rows)))
    parts = threads.spans(len(rows), width * distances.cycles, each=1)
    total, *others = threads.run_calling_kernels(task, parts)
    return sum(others, total)
