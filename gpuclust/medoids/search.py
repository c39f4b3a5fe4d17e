"""One run: seeds, then swaps until no single swap lowers the objective.

Candidates are taken in blocks, and each block makes its best swaps at once. A run has three stages:

1. A pass over all candidates. It shows the *promise* of each: how near it came to being swapped in.
2. A search for a better local optimum. Good medoids are rare rows, so this needs only the most
   promising. It starts afresh a few times, and then *kicks* the best medoids: it forces some swaps,
   and keeps them if the swaps that follow end lower than before.
3. Passes until every candidate has been priced against the same medoids. One is usual.
"""

from math import log

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array
from gpuclust.backend.progress import progress
from gpuclust.medoids.assignment import Assignment, assigned
from gpuclust.medoids.distances import Distances
from gpuclust.medoids.objectives import first_least
from gpuclust.medoids.swaps import BLOCK, Swaps, swaps_with

_LEAST_BLOCK = 32  # candidates
_MOST_SWAPS = 1 << 16  # of a block, whose prices are all read after each swap

# These were tuned on 10,000 rows of the generated families, where they take half of a run's time.
_PROMISING = 1 / 8  # the share of the candidates that a fresh start uses
_FRESH_STARTS = 2
_SHORTLIST = 384  # candidates for the kicks
_KICKS = 10
_SWAPS_OF_A_KICK = 6
_MOST_MEDOIDS_TO_SEARCH = 96  # with more, the faults of local optima average out


def from_seeds(k: int, weights: Array, distances: Distances, random: RandomState) -> Assignment:
    """All three stages."""
    order = random.permutation(distances.n)
    passes = _Passes(_seeded(k, weights, distances, random), order)
    passes.first_pass()
    if 1 < k <= _MOST_MEDOIDS_TO_SEARCH and passes.assignment.objective > 0:
        passes.move_to(_searched(passes.assignment, passes.ranked(), random))
    return passes.to_the_end()


def from_medoids(medoids: Array, weights: Array, distances: Distances) -> Assignment:
    """Only the passes, so that medoids which no swap improves stay as they are."""
    passes = _Passes(assigned(medoids, weights, distances), np.arange(distances.n))
    passes.first_pass()
    return passes.to_the_end()


class _Passes:
    """The best medoids so far, and what is known of each candidate."""

    def __init__(self, assignment: Assignment, order: Array) -> None:
        self.assignment = assignment
        self._order = order  # for candidates of equal promise
        self._promise = np.zeros(len(order))
        self._is_priced = np.zeros(len(order), bool)  # against the present medoids

    def ranked(self) -> Array:
        """The candidates, the most promising first."""
        return self._order[np.argsort(-self._promise[self._order], kind="stable")]

    def move_to(self, assignment: Assignment) -> None:
        if assignment is not self.assignment:
            self.assignment = assignment
            self._is_priced[:] = False

    def first_pass(self) -> None:
        """The first candidates are not grouped, so that all medoids improve from the start."""
        first = _count_promising(len(self._order))
        self._price(self._order[:first])
        self._price(self.assignment.in_order_of_label(self._order[first:]))

    def to_the_end(self) -> Assignment:
        """Most swaps are with promising candidates, so the others wait until those have none."""
        while not self._is_priced.all():
            ranked = self.ranked()
            promising = ranked[: _count_promising(len(ranked))]
            waiting = ranked if self._is_priced[promising].all() else promising
            self._price(self.assignment.in_order_of_label(waiting[~self._is_priced[waiting]]))
        return self.assignment

    def _price(self, candidates: Array) -> None:
        """Make their swaps. If they go cluster by cluster, a block can skip the far clusters."""
        with progress("swapping medoids", len(candidates), "rows") as advance:
            for block in _cut_into_blocks(candidates, self.assignment):
                swaps = swaps_with(block, self.assignment).descended()
                self.move_to(swaps.assignment)
                self._is_priced[block] = True
                self._promise[block] = swaps.savings()
                advance(len(block))


def _count_promising(n: int) -> int:
    return max(int(_PROMISING * n), 2 * BLOCK)


def _cut_into_blocks(candidates: Array, assignment: Assignment) -> list[Array]:
    size = min(max(_MOST_SWAPS // len(assignment.medoids), _LEAST_BLOCK), BLOCK)
    return [candidates[start : start + size] for start in range(0, len(candidates), size)]


@np.errstate(over="ignore", invalid="ignore")  # an overflow is refused in words
def _seeded(k: int, weights: Array, distances: Distances, random: RandomState) -> Assignment:
    """Greedy k-medoids++: each seed is the best of a few rows, drawn in proportion to cost."""
    seeds = np.empty(k, "int64")
    nearest = np.full(distances.n, np.inf)
    masses = weights
    for place in range(k):
        if not masses.any():  # every row is a copy of a seed
            seeds[place:] = np.setdiff1d(np.arange(distances.n), seeds[:place])[: k - place]
            break
        ends = masses.cumsum()
        if ends[-1] == np.inf:
            raise ValueError("The sum of these distances overflows float64. Scale them down.")
        drawn = ends.searchsorted(random.random_sample(2 + int(log(k))) * ends[-1], side="right")
        with_each = np.minimum(distances.from_all(drawn), nearest)
        best = first_least((with_each * weights).sum(axis=1))
        seeds[place] = drawn[best]
        nearest = with_each[best]
        masses = nearest * weights
        masses[seeds[: place + 1]] = 0  # under a few metrics, a row is not at 0 from itself
    return assigned(seeds, weights, distances)


def _searched(best: Assignment, ranked: Array, random: RandomState) -> Assignment:
    """The second stage. It returns `best` itself if it finds nothing better."""
    promising = ranked[: _count_promising(len(ranked))]
    ever_medoids = [best.medoids]
    for _ in range(_FRESH_STARTS):
        fresh = _seeded(len(best.medoids), best.rows.weights, best.distances, random)
        for block in _cut_into_blocks(random.permutation(promising), fresh):
            fresh = swaps_with(block, fresh).descended().assignment
        ever_medoids.append(fresh.medoids)
        if fresh.beats(best):
            best = fresh

    shortlist = np.unique(np.concatenate([*ever_medoids, ranked[:_SHORTLIST]]))
    swaps = swaps_with(shortlist, best).descended()
    for _ in range(_KICKS if len(shortlist) > len(best.medoids) else 0):
        trial = _kicked(swaps, random).descended()
        if trial.assignment.beats(swaps.assignment):
            swaps = trial
    return swaps.assignment


def _kicked(swaps: Swaps, random: RandomState) -> Swaps:
    """Replace some medoids at random, each by its best substitute."""
    k = len(swaps.assignment.medoids)
    for place in random.permutation(k)[:_SWAPS_OF_A_KICK]:
        (others,) = np.nonzero(~np.isin(swaps.block.candidates, swaps.assignment.medoids))
        swaps = swaps.after(place, others[first_least(swaps.objectives_without(place)[others])])
    return swaps
