"""Which values of k are tried: those asked for, or a range that grows with the evidence."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array
from gpuclust.selection import reasons
from gpuclust.selection.candidates import Candidate, CandidateMaker, ExaminedRows, Scores
from gpuclust.selection.elbows import SHARP, elbow_strengths
from gpuclust.selection.recommendation import Recommendation, recommend
from gpuclust.selection.structure import compare_with_reference

# The default range of k ends at the first of these, and may double up to the second.
_FIRST_LARGEST_K = 10
_FINAL_LARGEST_K = 80
_LOOKAHEAD = 2  # values of k fitted past the end, so that the last one can show an elbow
_NEAR_END = 0.8  # of the largest k: a score that peaks beyond this may peak later still
_SMALL_CLUSTER = 20  # rows


class Search:
    """The candidates made so far, by rising k.

    Only those with `scores` are reported, and may be recommended. The others, k=1 and the
    neighbours of the range, are made so that the ends of the range can show an elbow.
    """

    def __init__(
        self,
        examined: ExaminedRows,
        maker: CandidateMaker,
        score: Callable[[Candidate], Scores],
        random: RandomState,
    ) -> None:
        self._examined = examined
        self._maker = maker
        self._score = score
        self._random = random
        self._candidates: list[Candidate] = []
        self.scores: dict[int, Scores] = {}  # by k

    @property
    def reported(self) -> list[Candidate]:
        return [candidate for candidate in self._candidates if candidate.k in self.scores]

    @property
    def _largest_k(self) -> int:
        """Of the reported candidates."""
        return max(self.scores)

    def run(self, ks: Sequence[int] | None) -> Recommendation:
        """Try these rising ks, or else as many as seem needed, and recommend one."""
        X = self._examined.X
        most_clusters = max(len(X) // 2, 1)  # which leaves two rows to a cluster
        self._try(ks or range(1, min(_FIRST_LARGEST_K, most_clusters) + 1))
        improving = self._larger_k_may_be_better()
        while improving and ks is None and self._largest_k < min(_FINAL_LARGEST_K, most_clusters):
            doubled = min(2 * self._largest_k, most_clusters)
            self._try(range(self._largest_k + 1, doubled + 1))
            improving = self._larger_k_may_be_better()

        best, reason = recommend(X, self._candidates, self._elbow_strengths(), self._random)
        if improving:
            reason = f"{reason} {reasons.still_improving(self._largest_k)}"
        return Recommendation(best, reason)

    def _try(self, ks: Sequence[int]) -> None:
        """Make and score the candidates for these ks, which lie above those reported so far."""
        neighbours = {1, ks[0] - 1, *range(ks[-1] + 1, ks[-1] + _LOOKAHEAD + 1)}
        previous = self._candidates[-1] if self._candidates else None
        made_up_to = 0 if previous is None else previous.k
        new_ks = sorted(k for k in neighbours.union(ks) if made_up_to < k <= len(self._examined.X))
        if new_ks:
            self._candidates += self._maker.candidates(new_ks, previous)
        for candidate in self._candidates:
            if candidate.k in ks:
                self.scores[candidate.k] = self._score(candidate)

    def _elbow_strengths(self) -> Array:
        """One for each candidate, and 0 for those that are not reported."""
        ks = np.array([candidate.k for candidate in self._candidates])
        within = np.array([candidate.within for candidate in self._candidates])
        strengths = elbow_strengths(ks, within, self._examined.source.shape[0])
        return np.where(np.isin(ks, list(self.scores)), strengths, 0.0)

    def _larger_k_may_be_better(self) -> bool:
        """Whether a score peaks near the largest k, and there is structure at that k."""
        last = self.reported[-1]
        if last.within == 0 or last.n_proper_clusters < 2:
            return False
        if self._latest_peak() <= _NEAR_END * last.k:
            return False
        # The lenient form of the test will do: a wrong yes costs only time.
        return compare_with_reference(self._examined.X, last, self._random, sharp_elbow=True).passed

    def _latest_peak(self) -> int:
        """The largest k at which a score that can be trusted is at its best, or 0."""
        silhouette_peak = self._peak([scores.silhouette for scores in self.scores.values()])
        strengths = self._elbow_strengths()
        elbow = self._candidates[strengths.argmax()]
        if strengths.max() >= SHARP and elbow.n_proper_clusters > 1:
            # Only a better silhouette is reason to look past a sharp elbow.
            return silhouette_peak if silhouette_peak > elbow.k else 0
        if len(self._examined.X) <= _SMALL_CLUSTER * self._largest_k:
            return silhouette_peak  # the variance ratio rises by itself once clusters are small
        ratio_peak = self._peak([scores.calinski_harabasz for scores in self.scores.values()])
        return max(silhouette_peak, ratio_peak)

    def _peak(self, values: list[float]) -> int:
        """The k that has the highest of these values, of which there is one for each reported k."""
        return list(self.scores)[np.nan_to_num(values, nan=-1).argmax()]
