"""Which values of k are tried: those asked for, or as few as will find the best.

By default they are 1 to 10, and then *rungs* that rise by a factor of the square root of 2 for as
long as a sample shows structure. The gaps beside the best k are halved until none is left.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array
from gpuclust.backend.settings import config
from gpuclust.selection import reasons
from gpuclust.selection.candidates import Candidate, CandidateMaker
from gpuclust.selection.coordinates import Coordinates
from gpuclust.selection.elbows import NEIGHBOURS, elbow_strengths
from gpuclust.selection.evidence.dips import held_out_dip
from gpuclust.selection.evidence.sketch import Sketch
from gpuclust.selection.evidence.weighing import Evidence, weigh_evidence, weigh_with_categories
from gpuclust.selection.outliers import count_proper
from gpuclust.selection.recommendation import Entry, Recommendation, leader, recommend
from gpuclust.selection.scoring import Scores

_FIRST_RUNG = 10  # up to which every k is tried
_ROWS_PER_CLUSTER = 8  # at the highest rung
_HIGHEST_RUNG = 1000
_HOLDS_UP = 0.8  # of the best k's silhouette
_PATIENCE = 8  # times the best k, beyond which the search climbs no further


class Search:
    """The candidates made so far.

    Only those that were asked for are scored, and may be recommended. The others, k=1 and the
    neighbours of the range, are made so that the ends of the range can show an elbow.
    """

    def __init__(
        self,
        maker: CandidateMaker,
        scorer: Callable[[Candidate], Scores],
        coordinates: Coordinates,
        random: RandomState,
    ) -> None:
        self._maker = maker
        self._scorer = scorer
        self._coordinates = coordinates
        self._sketch = Sketch(coordinates.X, random, coordinates.are_columns)
        self._n = len(coordinates.X)
        self._random = random
        self._candidates: dict[int, Candidate] = {}  # by k
        self._scores: dict[int, Scores] = {}

    @property
    def table(self) -> list[Entry]:
        """The scored candidates, by rising k."""
        ks = sorted(self._candidates)
        within = [self._candidates[k].within for k in ks]
        elbows = dict(zip(ks, elbow_strengths(np.array(ks), np.array(within)), strict=True))
        return [
            Entry(self._candidates[k], self._scores[k], elbows[k]) for k in sorted(self._scores)
        ]

    @property
    def one_cluster(self) -> Candidate:
        return self._candidates[1]

    def among(self, ks: Sequence[int]) -> Recommendation:
        """Try these ks, and recommend one."""
        self._try(ks)
        return self._with_advice(self._recommend())

    def anywhere(self) -> Recommendation:
        """Try as many ks as seem needed, and recommend one."""
        rungs = self._rungs()
        reach = self._reach(rungs)
        every_k = range(1, min(_FIRST_RUNG, max(self._n // 2, 1)) + 1)
        self._try([*every_k, *(k for k in rungs if k <= reach), *self._for_the_islands()])
        while True:
            while midpoints := self._midpoints():
                self._try(midpoints)
            recommendation = self._recommend()
            higher = [k for k in rungs if k > max(self._scores)]
            if not (higher and self._is_worth_climbing(recommendation)):
                return self._with_advice(recommendation)
            self._try(higher[:2])

    def _rungs(self) -> list[int]:
        highest = min(self._n // _ROWS_PER_CLUSTER, _HIGHEST_RUNG)
        rungs: list[int] = []
        while (k := round(_FIRST_RUNG * 2 ** (len(rungs) / 2))) <= highest:
            rungs.append(k)
        return rungs

    def _reach(self, rungs: list[int]) -> int:
        """How far it is worth fitting all rows: half as far again as the sketch shows structure.

        Every scale is looked at, since many evenly spaced clusters pass for noise at a small k.
        """
        X = self._sketch.dithered
        finest = count_proper(self._sketch.islands)
        with config(backend="numpy"):
            for k in reversed(rungs[::2]):
                if k <= finest:
                    break
                if k * _ROWS_PER_CLUSTER > len(X):
                    continue
                if held_out_dip(X, k, self._random, quick=True).is_likely:
                    finest = k
        return finest * 3 // 2

    def _for_the_islands(self) -> list[int]:
        return [max(count_proper(self._sketch.islands), 1)]

    def _midpoints(self) -> list[int]:
        """The ks halfway from the one with the highest score to those tried next to it."""
        best = leader(self.table)
        if best is None:
            return []
        gaps = [ends for ends in pairwise(sorted(self._scores)) if best.k in ends]
        return [(low + high) // 2 for low, high in gaps if high > low + 1]

    def _try(self, ks: Iterable[int]) -> None:
        """Make and score the candidates for these ks."""
        scored = {*self._scores, *ks}
        largest = max(scored)
        step = max(1, largest // _FIRST_RUNG)
        beyond = [largest + step * (i + 1) for i in range(NEIGHBOURS)]
        wanted = {1, min(scored) - 1, *scored, *beyond}
        new_ks = sorted(k for k in wanted - set(self._candidates) if 1 <= k <= self._n)
        if new_ks:
            for candidate in self._maker.candidates(new_ks, list(self._candidates.values())):
                self._candidates[candidate.k] = candidate
                self._scores.pop(candidate.k, None)
        for k in scored - set(self._scores):
            self._scores[k] = self._scorer(self._candidates[k])

    def _recommend(self) -> Recommendation:
        return recommend(self.table, self.one_cluster, self._sketch, self._weigh)

    def _weigh(self, labels: Array) -> Evidence:
        X, widths, _ = self._coordinates
        if widths is None:
            return weigh_evidence(self._sketch, labels, self._random)
        return weigh_with_categories(X, labels, widths, self._random)

    def _is_worth_climbing(self, recommendation: Recommendation) -> bool:
        """Whether the silhouette holds up at the last k, so that finer groups may yet win.

        In many dimensions, fine groups overlap too much for `_reach` to see them.
        """
        if recommendation.evidence == "none":
            return False
        last = self.table[-1]
        (best,) = (entry for entry in self.table if entry.candidate is recommendation.best)
        holds_up = last.scores.silhouette >= _HOLDS_UP * best.scores.silhouette
        return holds_up and last.k < _PATIENCE * best.k and not best.is_at_sharp_elbow

    def _may_lie_higher(self, recommendation: Recommendation) -> bool:
        """Whether there are more islands than clusters, or the best k is the last and no elbow."""
        last = self.table[-1]
        if count_proper(self._sketch.islands) > last.k:
            return True
        return recommendation.best is last.candidate and last.k > 1 and not last.is_at_sharp_elbow

    def _with_advice(self, recommendation: Recommendation) -> Recommendation:
        if not self._may_lie_higher(recommendation):
            return recommendation
        advice = reasons.try_larger(max(self._scores))
        return recommendation._replace(reason=f"{recommendation.reason} {advice}")
